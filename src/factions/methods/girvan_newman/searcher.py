"""Running searches from many roots on the thread pool or the cluster."""

from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.graph.adjacency import Adjacency
from factions.jit.doubles import LANES
from factions.methods.girvan_newman import hops
from factions.methods.girvan_newman.fronts import credit_by_fronts, new_front
from factions.methods.girvan_newman.hops import EVERY_PAIR, Demand, Tally, credit_by_hops
from factions.methods.girvan_newman.lengths import Metric, credit_by_length, new_route
from factions.runtime.memory import require_memory
from factions.runtime.progress import Progress
from factions.runtime.scope import current, time_is_up
from factions.runtime.steps import LoopState
from factions.runtime.tasks import Shared
from factions.runtime.workers import PerThread, Workers

NO_NODES = np.empty(0, np.uint32)
_NO_DEPTHS = np.empty(0, np.int32)
_NO_VALUES = np.empty(0)
# Judgements: more chunks balance the threads better, and each costs a tally to clear and add.
_CHUNKS, _LEAST_CHUNK, _MOST_CHUNK = 24, 1e6, 4e7  # the sizes are in edges times roots
_WORTH_SENDING = 4 * _CHUNKS  # a sum in more chunks than this takes seconds
_LENGTH_SLOWNESS = 16  # a search by length may share no work between roots
_WORTH_LANES = 12  # roots: a search in lanes costs about as much as so many single ones


class TooManyPaths(ArithmeticError):
    """Path counts by hops left the range of a float. The search by length has no such limit."""


class OutOfTime(Exception):
    """A sum over some of the roots is of no use, so the time limit abandons it."""


def pair_demand(root_weight: Floats, target_weight: Floats, kind: int = EVERY_PAIR) -> Demand:
    return Demand(kind, root_weight, target_weight, _NO_DEPTHS, _NO_DEPTHS)


def scratch_bytes(n_nodes: int, n_edges: int, has_lengths: bool = False) -> tuple[float, float]:
    """What each thread uses, and what it reserves besides: estimates from the arrays of a search and a tally."""
    return (
        350.0 + 600.0 * has_lengths
    ) * n_nodes + 64.0 * n_edges, 12.0 * LANES * n_nodes + 7.0 * LANES * n_edges


class _Pass(NamedTuple):
    """What the searches of one sum share."""

    n_nodes: int
    n_edges: int
    metric: Metric | None
    slot_length: Floats
    arcs: Adjacency
    demand: Demand
    reachable: int
    targets: Ints


def _lone_searcher(task: _Pass) -> "Searcher":
    return Searcher(task.n_nodes, task.n_edges, task.metric, Workers(1))


def _tally_elsewhere(shared: Shared[_Pass], roots: Ints) -> Tally:
    return shared.derived(_lone_searcher).tally(shared.value, roots)


@dataclass
class Searcher:
    """Searches a graph of a given size: by hops, or by length if it has a metric."""

    n_nodes: int
    n_edges: int
    metric: Metric | None
    workers: Workers

    def __post_init__(self) -> None:
        used, untouched = scratch_bytes(self.n_nodes, self.n_edges, self.metric is not None)
        count, advice = self.workers.count, "Use fewer workers, or a part of the network."
        require_memory(count * used, "Betweenness on this network", advice, count * untouched)
        self.search = PerThread(lambda: hops.new_search(self.n_nodes, self.n_edges))
        self._route = PerThread(lambda: new_route(self.n_nodes, self.n_edges))
        self._front = PerThread(lambda: new_front(self.n_nodes, self.n_edges))

    def _new_tally(self, kind: int) -> Tally:
        by_node = self.n_nodes * (kind == hops.REROUTED)
        sizes = self.n_edges, self.n_edges * (kind == hops.TAPERED), by_node, by_node
        return Tally(*(np.zeros(size) for size in sizes))

    def distances(self, arcs: Adjacency, root: int) -> Floats:
        assert self.metric is not None
        found, nothing = np.full(self.n_nodes, np.inf), np.zeros(self.n_nodes)
        roots, demand = np.array([root], np.uint32), pair_demand(nothing, nothing)
        network = arcs, self.metric, self.metric.length[arcs.edge]
        credit_by_length(network, roots, demand, self._route.get(), self._new_tally(EVERY_PAIR), found)
        return found

    def tally(self, task: _Pass, roots: Ints) -> Tally:
        arcs, demand, tally = task.arcs, task.demand, self._new_tally(task.demand.kind)
        if self.metric is not None:
            network = arcs, self.metric, task.slot_length
            if self.metric.slack and demand.kind == EVERY_PAIR and len(roots) >= _WORTH_LANES:
                scratch = self._route.get(), self._front.get(), self.search.get()
                if credit_by_fronts(network, roots, demand, scratch, tally):
                    return tally
                tally = self._new_tally(demand.kind)
            credit_by_length(network, roots, demand, self._route.get(), tally, _NO_VALUES)
        elif not credit_by_hops(arcs, roots, task.targets, task.reachable, demand, self.search.get(), tally):
            raise TooManyPaths
        return tally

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
        """Sum the credit from the roots, each of which sees about `root_cost` edges.

        A pass with `progress` is over the whole network: it goes to the cluster, and to the checkpoint.
        """
        slot_length = _NO_VALUES if self.metric is None else self.metric.length[arcs.edge]
        task = _Pass(self.n_nodes, self.n_edges, self.metric, slot_length, arcs, demand, reachable, targets)
        chunks = self._chunks(roots, np.broadcast_to(root_cost, len(roots)))
        summed, n_done = self._new_tally(demand.kind), np.zeros(1, np.int64)
        name = None if progress is None else f"scores by {'hops' if self.metric is None else 'length'}"
        state, cluster = LoopState(name, summed, n_done), current().cluster
        done, chunks = chunks[: n_done[0]], chunks[n_done[0] :]
        if progress is not None and done:
            progress.skip(sum(map(len, done)) / len(roots))
        if cluster and (progress is not None or len(chunks) > _WORTH_SENDING):
            tallies = cluster.map(_tally_elsewhere, Shared(task), chunks)
        else:
            tallies = self.workers.map(lambda chunk: self.tally(task, chunk), chunks)
        with closing(tallies):
            for chunk, tally in zip(chunks, tallies, strict=False):
                for whole, part in zip(summed, tally, strict=True):
                    whole += part
                n_done += 1
                is_late = chunk is not chunks[-1] and time_is_up()
                state.reached(is_late or chunk is chunks[-1])
                if is_late:
                    raise OutOfTime
                if progress is not None:
                    progress.advance(len(chunk) / len(roots))
        return summed

    def _chunks(self, roots: Ints, costs: Ints) -> list[Ints]:
        """Runs of roots whose bounds depend on the data alone, so that sums ignore the worker count."""
        step, slowness = LANES, 1 if self.metric is None else _LENGTH_SLOWNESS
        work = np.cumsum(costs, dtype=np.float64) * slowness
        if not len(roots) or work[-1] < 2 * _LEAST_CHUNK:
            return [roots] if len(roots) else []
        size = np.clip(work[-1] / _CHUNKS, _LEAST_CHUNK, _MOST_CHUNK)
        chunk_of_step = work[::step] // size
        return np.split(roots, (np.flatnonzero(np.diff(chunk_of_step)) + 1) * step)
