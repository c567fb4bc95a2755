"""A network as the mixed membership kernels read it."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from factions.base.arrays import Flags, Floats, Ints, offsets
from factions.graph.adjacency import adjacency
from factions.graph.observed import Observed
from factions.methods.mmsb.colouring import independent_classes
from factions.methods.mmsb.updates import LEFT_OUT, TIED, UNTIED, Pairs
from factions.models.meetings import Exposure
from factions.models.untied import NO_PAIRS, PairList, Untied
from factions.priors.knowledge import Knowledge
from factions.runtime.memory import require_memory

_BYTES_PER_PAIR = 70.0  # an estimate of the peak while every pair is listed, most of it 64-bit indices
_NO_TIES, _NO_VALUES, _NO_TABLE = np.empty(0, np.uint32), np.empty(0), np.empty((0, 0))

_Slots = tuple[Ints, Ints, Ints, Ints, Ints, Ints]  # the first fields of `Pairs`


def _every_pair(data: Observed) -> _Slots:
    n_pairs = (1 + data.directed) * data.n_nodes**2
    require_memory(_BYTES_PER_PAIR * n_pairs, "The exact form", "Pass exact=False (--no-exact).")
    kinds = np.where(np.outer(data.sends, data.receives), UNTIED, LEFT_OUT).astype(np.uint8)
    np.fill_diagonal(kinds, LEFT_OUT)
    kinds[data.sources, data.targets], kinds[data.hidden_sources, data.hidden_targets] = TIED, LEFT_OUT
    kinds = np.stack([kinds, kinds.T] if data.directed else [np.minimum(kinds, kinds.T)], axis=1)
    node, way, neighbour = np.nonzero(kinds != LEFT_OUT)
    bounds = offsets(np.bincount(node, minlength=data.n_nodes)).astype(np.uint32)
    slots = neighbour.astype(np.uint32), way.astype(np.uint8), kinds[node, way, neighbour]
    return bounds[:-1], bounds[1:], *slots, _NO_TIES


def _some_pairs(data: Observed, ties: Observed | PairList, listed: Ints) -> _Slots:
    """The ties in the order given, the listed pairs, and those that a sum over all nodes counts wrongly."""
    selves = np.flatnonzero(data.sends & (data.side is None))
    ends = [(ties.sources, ties.targets, TIED), (data.hidden_sources, data.hidden_targets, LEFT_OUT)]
    ends += [(*np.divmod(listed, data.n_nodes), UNTIED), (selves, selves, LEFT_OUT)]
    sources = np.concatenate([np.asarray(part[0], np.uint32) for part in ends])
    targets = np.concatenate([np.asarray(part[1], np.uint32) for part in ends])
    start, stop, neighbour, edge = adjacency(data.n_nodes, sources, targets, both_ways=True)
    kind = np.concatenate([np.full(len(part), kind, np.uint8) for part, _, kind in ends])[edge]
    way = sources[edge] == neighbour if data.directed else np.zeros(len(edge), bool)
    # A node's pair with itself ends its slots, twice over: once for each way, or once too often.
    if data.directed:
        way[stop[selves] - 2] = False
    else:
        stop[selves] -= 1
    return start, stop, neighbour, way.astype(np.uint8), kind, edge


def pairs_by_way(data: Observed) -> Floats:
    """With one mode, the number of each node's observed pairs: in all, or as sender and as receiver."""
    ways = [data.sends * (data.receives.sum() - 1.0), data.receives * (data.sends.sum() - 1.0 * data.sends)]
    pairs = np.column_stack(ways[: 1 + data.directed])
    pairs[:, 0] -= np.bincount(data.hidden_sources, minlength=data.n_nodes)
    pairs[:, -1] -= np.bincount(data.hidden_targets, minlength=data.n_nodes)
    return pairs


def count_ties(data: Observed, weights: Floats | None = None) -> Floats:
    """By node, both ways together."""
    sent, received = (np.bincount(end, weights, data.n_nodes) for end in (data.sources, data.targets))
    return np.asarray(sent + received, float)


def n_parameters(k: int, assortative: bool, directed: bool, role_side: Ints | None) -> int:
    """Alpha and the blocks."""
    if role_side is not None:
        return k + (1 + directed) * int(np.bincount(role_side).prod())
    return k + (k + (k > 1) if assortative else k * k if directed else k * (k + 1) // 2)


def _without(data: Observed, nodes: Flags) -> Observed:
    """Those nodes, which have no ties, are then in no observed pair."""
    kept = ~(nodes[data.hidden_sources] | nodes[data.hidden_targets])
    sources, targets = data.hidden_sources[kept], data.hidden_targets[kept]
    sends, receives = data.sends & ~nodes, data.receives & ~nodes
    return replace(data, sends=sends, receives=receives, hidden_sources=sources, hidden_targets=targets)


@dataclass
class Problem:
    """What a fit is given. Its `data` is the part of the network that the form uses."""

    network: Observed
    assortative: bool
    alpha: Floats | None  # None to learn it
    sparsity: float
    exact: bool
    corrected: bool = False
    has_counts: bool = False  # whether the weights are numbers of meetings
    role_side: Ints | None = None  # with two modes, 0 or 1 for each role
    listed: Ints = field(default_factory=lambda: NO_PAIRS)
    listed_blocks: Flags | bool = False
    knowledge: Knowledge | None = None

    def __post_init__(self) -> None:
        data = self.network if self.has_counts else replace(self.network, weights=None)
        self.degrees = count_ties(data, data.weights)
        # A node without ties says nothing about roles, and many of them would distort the propensities' prior.
        self.is_set_aside = (self.degrees == 0) & data.receives & self.corrected
        self.data = data = _without(data, self.is_set_aside) if self.is_set_aside.any() else data
        self.n_pairs = max(data.n_pairs, 1.0)
        self.density = max(data.n_edges, 0.5) / self.n_pairs
        if self.corrected:
            slots, draws = _some_pairs(data, self.ties, NO_PAIRS), self.degrees
            self.exposure = Exposure(data)
        else:
            slots = (
                _every_pair(data) if self.exact else (*_some_pairs(data, data, self.listed)[:-1], _NO_TIES)
            )
            draws, self.untied = pairs_by_way(data).sum(axis=1), Untied(data, self.listed, self.listed_blocks)
        side = np.zeros(data.n_nodes, np.uint8) if data.side is None else data.side.astype(np.uint8)
        by_node = np.column_stack([data.sends, data.receives]), side, draws
        self.pairs = Pairs(*slots, *by_node, self.exact, self.corrected, _NO_VALUES, *[_NO_TABLE] * 3)

    def sides(self, k: int) -> list[tuple[Flags, Flags]]:
        """The nodes and the roles of each side. One mode is one side."""
        if self.role_side is None:
            return [(np.ones(self.data.n_nodes, bool), np.ones(k, bool))]
        return [(self.pairs.side == side, self.role_side == side) for side in (0, 1)]

    @cached_property
    def ties(self) -> PairList:
        return PairList(self.data.n_nodes, self.data.sources, self.data.targets)

    @cached_property
    def classes(self) -> list[Ints]:
        return independent_classes(self.pairs)
