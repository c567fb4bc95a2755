"""A network as the block model's kernels read it.

A network is one or more *layers* of ties among the same nodes. A node meets a layer's ties through a *channel*:
an undirected layer has one, and a directed layer has two, out and then in. Directed layers come first.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.special import gammaln

from factions.base.arrays import Floats, Ints
from factions.blockmodel.counting import Tables, new_tables
from factions.blockmodel.crowding import is_crowded, pairs_per_mass, ungrouped_crowding
from factions.blockmodel.degrees import SharedLaw, division_nats, new_law, sequence_nats
from factions.blockmodel.values import value_constants
from factions.graph.adjacency import adjacency
from factions.graph.observed import Observed
from factions.jit.kernel import inline

# The columns of a node's or a group's totals: its nodes, and those on the second side. Then come two for each
# channel: its ends of ties, and its nodes that could have one.
SIZE, SECOND_SIDE, ENDS, MEMBERS = range(4)
# The columns of a channel's traits. With two modes, the last counts the directions in which its ties run.
COUNTED, WEIGHTED, DIRECTIONS = range(3)
MOST_COUNTS = 2**30  # so that twice the total fits a cell's 32 bits
# True is a histogram of degrees for each group, and "shared" one law for all.
Correction = bool | Literal["shared"]
as_int64: Any = (
    np.int64
)  # in kernels: any other type of integer, or a literal, would compile the helpers again


class Layer(NamedTuple):
    data: Observed
    counts: Floats | None = None  # by tie, if ties can repeat
    scores: Floats | None = None  # by tie: the mean and mean square of its weight's score
    gains: Floats | None = None  # by tie: how much of its cell's mean enters its score; otherwise all
    counted: bool = True  # False if another layer says where these ties are, and this one only weighs them
    negative: bool = False  # whether its ties are enmities, which lie between groups where others lie inside


class Ties(NamedTuple):
    """Each node's slots hold its ties in every channel, and its unobserved pairs, which have count 0."""

    start: Ints
    stop: Ints
    neighbour: Ints
    channel: Ints
    multiplicity: Ints
    scores: Floats  # by slot: its score times its gain, its mean square, and its squared gain; no rows without weights
    totals: Ints
    degree_class: Ints  # by node and channel: one for each degree; -1 where there is no degree to describe
    value_constants: Floats
    traits: Ints
    law: SharedLaw
    pair_scale: Floats  # by channel: its `pairs_per_mass` if it is crowded, and otherwise 0


class Rules(NamedTuple):
    degree_corrected: bool
    by_histogram: bool  # whether each group has its own histogram of degrees
    assortative: bool
    unordered: bool  # whether the groups are a set, whose order need not be stated
    weighted: bool
    has_hidden: bool
    plain: bool  # one undirected layer, with single ties and nothing hidden
    n_channels: int
    n_directed: int  # channels
    n_nodes: int
    n_second_side: int  # 0 with one mode
    crowded: bool = False  # whether dense layers get the term of `crowding`

    @property
    def correction(self) -> Correction:
        return "shared" if self.degree_corrected and not self.by_histogram else self.degree_corrected


@inline
def mirror(rules: Rules, channel: int) -> int:
    """The channel through which the other end meets the same tie."""
    return channel ^ (channel < rules.n_directed)


@inline
def next_layer(rules: Rules, layer: int) -> int:
    """A layer goes by the number of its first channel."""
    return layer + 1 + (layer < rules.n_directed)


@inline
def channel_of(rules: Rules, column: int, k: int) -> int:
    return 0 if rules.n_channels == 1 else np.int64(np.uint32(column) // np.uint32(k))  # type: ignore[return-value]


@inline
def mass_column(rules: Rules, channel: int) -> int:
    """Where totals hold the mass with which nodes draw a channel's ties."""
    return (ENDS if rules.degree_corrected else MEMBERS) + 2 * channel


@inline
def inner_mass(rules: Rules, layer: int, totals: Ints, added: Ints, times: int) -> float:
    """Of the pairs inside a group, after adding some totals to it."""
    own, far = mass_column(rules, layer), mass_column(rules, mirror(rules, layer))
    product = float(totals[own] + times * added[own]) * float(totals[far] + times * added[far])
    return product * (0.5 if own == far else 1.0)


@dataclass(frozen=True, eq=False)
class Problem:
    layers: tuple[Layer, ...]
    ties: Ties
    slot_edge: Ints
    tables: Tables
    n_classes: int
    fixed_nats: float  # what no partition changes

    @property
    def n_nodes(self) -> int:
        return len(self.ties.totals)

    @property
    def n_edges(self) -> int:
        return sum(layer.data.n_edges for layer in self.layers)

    @property
    def side(self) -> Ints:
        """By node; all 0 with one mode. These are also the labels of no structure."""
        return self.ties.totals[:, SECOND_SIDE]

    @property
    def degrees(self) -> Ints:
        """By node, over all channels."""
        return np.asarray(self.ties.totals[:, ENDS::2].sum(axis=1))

    @cached_property
    def first_channels(self) -> list[int]:
        return np.cumsum([0, *(1 + layer.data.directed for layer in self.layers)])[:-1].tolist()  # type: ignore[no-any-return]

    @cached_property
    def stub_nats(self) -> float:
        """Under degree correction, the order of a node's ends of ties does not matter."""
        return -float(gammaln(self.ties.totals[:, ENDS::2] + 1).sum())

    @cached_property
    def law_nats(self) -> float:
        """To state every degree under the shared law."""
        by_side = [self.ties.totals[self.side == side] for side in np.unique(self.side)]
        parts = [(totals[:, ENDS::2], totals[:, MEMBERS::2] > 0) for totals in by_side]
        return sum(
            sequence_nats(ends.sum(axis=1), self.tables) + division_nats(ends, is_open)
            for ends, is_open in parts
        )

    @cached_property
    def crowding_nats(self) -> float:
        return -sum(ungrouped_crowding(layer.data) for layer in self.layers if _is_crowded(layer))

    def within_sides(self, labels: Ints) -> Ints:
        """The same groups, with any that spans two sides cut in two."""
        return np.unique(2 * labels + self.side, return_inverse=True)[1]

    def rules(self, correction: Correction, assortative: bool, unordered: bool = False) -> Rules:
        layers = self.layers
        has_hidden = any(len(layer.data.hidden_sources) for layer in layers)
        weighted, n_channels = any(layer.scores is not None for layer in layers), len(self.ties.traits)
        plain = n_channels == 1 and layers[0].counts is None and not weighted and not has_hidden
        n_directed = 2 * sum(layer.data.directed for layer in layers)
        sizes = n_channels, n_directed, self.n_nodes, int(self.side.sum())
        return Rules(
            bool(correction), correction is True, assortative, unordered, weighted, has_hidden, plain, *sizes
        )


def _is_crowded(layer: Layer) -> bool:
    return layer.counted and layer.counts is None and is_crowded(layer.data)


def _totals(layers: Sequence[Layer]) -> Ints:
    n_nodes, side = layers[0].data.n_nodes, layers[0].data.side
    columns: list[Floats] = [np.ones(n_nodes), np.zeros(n_nodes) if side is None else side]
    for data, counts, _, _, counted, _ in layers:
        sent, received = (np.bincount(end, counts, n_nodes) for end in (data.sources, data.targets))
        own = [sent, data.sends, received, data.receives] if data.directed else [sent + received, data.sends]
        columns += [column * counted for column in own]
    return np.column_stack(columns).astype(np.int64)


def _traits(layer: Layer) -> list[tuple[int, int, int]]:
    data, directions = layer.data, 1
    if data.directed and data.side is not None:
        directions = max(len(np.unique(data.side[data.sources])), 1)
    return [(layer.counted, layer.scores is not None, directions)] * (1 + data.directed)


def _joined(parts: list[Ints]) -> Ints:
    parts = [part for part in parts if len(part)] or parts
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def stack_layers(layers: Sequence[Layer], fixed_nats: float) -> Problem:
    layers = sorted(layers, key=lambda layer: not layer.data.directed)
    totals, traits = _totals(layers), np.array([row for layer in layers for row in _traits(layer)], np.int64)
    n_nodes, n_channels, ends = len(totals), len(traits), totals[:, ENDS::2]
    # Each channel has its own histogram. One joint histogram would itself need describing.
    degree_class = np.unique(n_channels * ends + np.arange(n_channels), return_inverse=True)[1].reshape(
        ends.shape
    )
    n_classes = int(degree_class.max()) + 1
    degree_class[totals[:, MEMBERS::2] == 0] = -1

    datas = [layer.data for layer in layers]
    sources = _joined([end for data in datas for end in (data.sources, data.hidden_sources)])
    targets = _joined([end for data in datas for end in (data.targets, data.hidden_targets)])
    arcs = adjacency(n_nodes, sources, targets, both_ways=True)
    weighted, first = bool(traits[:, WEIGHTED].any()), 0
    multiplicity, scores = np.zeros(len(sources), np.int32), np.zeros((len(sources) * weighted, 3))
    channel, is_directed, number = np.zeros(len(sources), np.uint16), np.zeros(len(sources), bool), 0
    for data, counts, own_scores, gains, _, _ in layers:
        tied, end = slice(first, first + data.n_edges), first + data.n_edges + len(data.hidden_sources)
        multiplicity[tied] = 1 if counts is None else counts
        if own_scores is not None:
            gains = np.ones(data.n_edges) if gains is None else gains
            scores[tied] = np.column_stack([gains * own_scores[:, 0], own_scores[:, 1], gains**2])
        channel[first:end], is_directed[first:end] = number, data.directed
        first, number = end, number + 1 + data.directed
    if n_channels == 1:
        channel = np.zeros(len(arcs.edge), np.uint16)
    else:
        channel = channel[arcs.edge] + (is_directed[arcs.edge] & (sources[arcs.edge] == arcs.neighbour))

    side, degrees = totals[:, SECOND_SIDE], ends.sum(axis=1)
    law = new_law([degrees[side == value] for value in range(side.max() + 1)])
    constants = value_constants(max(data.n_edges for data in datas) * weighted)
    by_slot = channel, multiplicity[arcs.edge], scores[arcs.edge] if weighted else scores
    scales = [pairs_per_mass(layer.data) if _is_crowded(layer) else 0.0 for layer in layers]
    pair_scale = np.repeat(scales, [1 + data.directed for data in datas])
    ties = Ties(*arcs[:3], *by_slot, totals, degree_class, constants, traits, law, pair_scale)
    tables = new_tables(2 * int(multiplicity.sum()) + n_nodes)
    return Problem(tuple(layers), ties, arcs.edge, tables, n_classes, fixed_nats)
