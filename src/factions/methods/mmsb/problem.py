"""A network as the mixed membership kernels read it."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from factions.base.arrays import Flags, Floats, Ints, offsets
from factions.graph.adjacency import adjacency
from factions.graph.observed import Observed
from factions.methods.mmsb.colouring import independent_classes
from factions.methods.mmsb.updates import LEFT_OUT, TIED, UNTIED, Pairs
from factions.models.untied import NO_PAIRS, PairList, Untied
from factions.priors.knowledge import Knowledge
from factions.runtime.memory import require_memory

_BYTES_PER_PAIR = 70.0  # an estimate of the peak while every pair is listed, most of it 64-bit indices


def _list_pairs(data: Observed, exact: bool, listed: Ints) -> Pairs:
    n_nodes, n_pairs = data.n_nodes, (1 + data.directed) * data.n_nodes**2
    ends = [(data.sources, data.targets, TIED), (data.hidden_sources, data.hidden_targets, LEFT_OUT)]
    if exact:
        require_memory(_BYTES_PER_PAIR * n_pairs, "The exact form", "Pass exact=False (--no-exact).")
        kinds = np.where(np.outer(data.sends, data.receives), UNTIED, LEFT_OUT).astype(np.uint8)
        np.fill_diagonal(kinds, LEFT_OUT)
        for sources, targets, kind in ends:
            kinds[sources, targets] = kind
        kinds = np.stack([kinds, kinds.T] if data.directed else [np.minimum(kinds, kinds.T)], axis=1)
        node, way, neighbour = np.nonzero(kinds != LEFT_OUT)
        slot_kind = kinds[node, way, neighbour]
        bounds = offsets(np.bincount(node, minlength=n_nodes)).astype(np.uint32)
        start, stop = bounds[:-1], bounds[1:]
    else:
        selves = np.flatnonzero(data.sends)
        ends += [(*np.divmod(listed, n_nodes), UNTIED), (selves, selves, LEFT_OUT)]
        sources = np.concatenate([np.asarray(part[0], np.uint32) for part in ends])
        targets = np.concatenate([np.asarray(part[1], np.uint32) for part in ends])
        start, stop, neighbour, edge = adjacency(n_nodes, sources, targets, both_ways=True)
        slot_kind = np.concatenate([np.full(len(part), kind, np.uint8) for part, _, kind in ends])[edge]
        way = sources[edge] == neighbour if data.directed else np.zeros(len(edge), bool)
        # A node's pair with itself ends its slots, twice over: once for each way, or once too often.
        if data.directed:
            way[stop[selves] - 2] = False
        else:
            stop[selves] -= 1
    draws = data.sends * (data.receives.sum() - 1.0)
    draws += data.directed * data.receives * (data.sends.sum() - data.sends)
    draws -= np.bincount(np.r_[data.hidden_sources, data.hidden_targets], minlength=n_nodes)
    slots = neighbour.astype(np.uint32), way.astype(np.uint8), slot_kind.astype(np.uint8)
    takes_part = np.column_stack([data.sends, data.receives])
    return Pairs(start, stop, *slots, takes_part, draws, exact, *np.empty((2, 0, 0)))


def n_parameters(k: int, assortative: bool, directed: bool) -> int:
    """Alpha and the blocks."""
    return k + (k + (k > 1) if assortative else k * k if directed else k * (k + 1) // 2)


@dataclass
class Problem:
    data: Observed
    assortative: bool
    alpha: Floats | None  # None to learn it
    sparsity: float
    exact: bool
    listed: Ints = field(default_factory=lambda: NO_PAIRS)
    listed_blocks: Flags | bool = False
    knowledge: Knowledge | None = None

    def __post_init__(self) -> None:
        data = self.data
        self.pairs = _list_pairs(data, self.exact, self.listed)
        self.untied = Untied(data, self.listed, self.listed_blocks)
        self.degrees = np.bincount(np.r_[data.sources, data.targets], minlength=data.n_nodes)
        self.n_pairs = max(data.n_pairs, 1.0)
        self.density = max(data.n_edges, 0.5) / self.n_pairs

    @cached_property
    def ties(self) -> PairList:
        return PairList(self.data.n_nodes, self.data.sources, self.data.targets)

    @cached_property
    def classes(self) -> list[Ints]:
        return independent_classes(self.pairs)
