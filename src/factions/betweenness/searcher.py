"""Running searches from many roots on the thread pool."""

from dataclasses import dataclass

import numpy as np

from factions.betweenness.hops import (
    EVERY_PAIR,
    REROUTED,
    TAPERED,
    Demand,
    Tally,
    credit_by_hops,
    new_search,
)
from factions.betweenness.lengths import Ruler, credit_by_length, new_route
from factions.core.adjacency import Adjacency
from factions.core.arrays import Floats, Ints
from factions.core.lanes import LANES
from factions.core.memory import require_memory
from factions.core.progress import Progress
from factions.core.workers import PerThread, Workers

NO_NODES = np.empty(0, np.uint32)
_NO_DEPTHS = np.empty(0, np.int32)
_NO_VALUES = np.empty(0)
_CHUNKS = 24
_LEAST_CHUNK, _MOST_CHUNK = 1e6, 4e7  # in edges times roots


class TooManyPaths(ArithmeticError):
    """Path counts by hops left the range of a float. The search by length has no such limit."""


def pair_demand(root_weight: Floats, target_weight: Floats, kind: int = EVERY_PAIR) -> Demand:
    return Demand(kind, root_weight, target_weight, _NO_DEPTHS, _NO_DEPTHS)


@dataclass
class Searcher:
    """Searches a graph of a given size: by hops, or by length if it has a ruler."""

    n_nodes: int
    n_edges: int
    ruler: Ruler | None
    workers: Workers

    def __post_init__(self) -> None:
        require_memory(
            self.workers.count * (350 * self.n_nodes + 64 * self.n_edges),
            "Betweenness on this network",
            "Use fewer workers, or a part of the network.",
        )
        self.search = PerThread(lambda: new_search(self.n_nodes, self.n_edges))
        self._route = PerThread(lambda: new_route(self.n_nodes, self.n_edges))

    def _new_tally(self, kind: int) -> Tally:
        by_node = self.n_nodes * (kind == REROUTED)
        sizes = self.n_edges, self.n_edges * (kind == TAPERED), by_node, by_node
        return Tally(*(np.zeros(size) for size in sizes))

    def distances(self, arcs: Adjacency, root: int) -> Floats:
        assert self.ruler is not None
        found, nothing = np.full(self.n_nodes, np.inf), np.zeros(self.n_nodes)
        roots, demand = np.array([root], np.uint32), pair_demand(nothing, nothing)
        tally, slot_length = self._new_tally(EVERY_PAIR), self.ruler.length[arcs.edge]
        credit_by_length(arcs, self.ruler, slot_length, roots, demand, self._route.get(), tally, found)
        return found

    def credit(
        self,
        arcs: Adjacency,
        roots: Ints,
        demand: Demand,
        root_cost: Ints | int,
        reachable: int,
        targets: Ints = NO_NODES,
        progress: Progress | None = None,
    ) -> Tally:
        """Sum the credit from the roots, each of which sees about `root_cost` edges."""
        slot_length = _NO_VALUES if self.ruler is None else self.ruler.length[arcs.edge]

        def run(chunk: Ints) -> Tally:
            tally = self._new_tally(demand.kind)
            if self.ruler is not None:
                route = self._route.get()
                credit_by_length(arcs, self.ruler, slot_length, chunk, demand, route, tally, _NO_VALUES)
            elif not credit_by_hops(arcs, chunk, targets, reachable, demand, self.search.get(), tally):
                raise TooManyPaths
            return tally

        chunks = self._chunks(roots, np.broadcast_to(root_cost, len(roots)))
        summed = self._new_tally(demand.kind)
        for chunk, tally in zip(chunks, self.workers.map(run, chunks), strict=True):
            for whole, part in zip(summed, tally, strict=True):
                whole += part
            if progress is not None:
                progress.advance(len(chunk) / len(roots))
        return summed

    def _chunks(self, roots: Ints, costs: Ints) -> list[Ints]:
        """Runs of roots whose bounds depend on the data alone, so that sums ignore the worker count."""
        step, slowness = (LANES, 1) if self.ruler is None else (1, 16)
        work = np.cumsum(costs, dtype=np.float64) * slowness
        if not len(roots) or work[-1] < 2 * _LEAST_CHUNK:
            return [roots] if len(roots) else []
        size = np.clip(work[-1] / _CHUNKS, _LEAST_CHUNK, _MOST_CHUNK)
        chunk_of_step = work[::step] // size
        return np.split(roots, (np.flatnonzero(np.diff(chunk_of_step)) + 1) * step)
