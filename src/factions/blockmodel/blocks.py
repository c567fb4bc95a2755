"""A partition's tallies, and taking a node or a whole group out of them and putting it back.

Row r of a cell array describes group r: column c * k + t its ties with group t in channel c. A group's inner
ties are counted once, in its own column of the layer's first channel.
"""

from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.blockmodel.ties import (
    ENDS,
    SECOND_SIDE,
    SIZE,
    Rules,
    Ties,
    as_int64,
    channel_of,
    inner_mass,
    mass_column,
    mirror,
    next_layer,
)
from factions.jit.kernel import helper, inline, kernel

# A cell's real-valued sums: those of `Ties.scores`, and the mass of its unobserved pairs.
SCORES, SQUARES, GAINS, HIDDEN = range(4)
N_SUMS = 4
# Sums over cells add the number of ties, and the mass of all pairs.
TIES, PAIRS = 4, 5
Inner = tuple[int, float, float, float, float]


class Blocks(NamedTuple):
    label: Ints
    ties: Ints
    sums: Floats  # no columns unless there are weights or hidden pairs
    totals: Ints
    histogram: Ints  # by degree class and group; no rows unless the rules ask for histograms
    inner: Floats  # by layer, summed over the groups' own cells
    overall: Floats  # by layer, summed over all cells
    own_cost: Floats  # by group: `group_cost` of its totals


class Mover(NamedTuple):
    """What is being moved: one row like a group's, and after that its inner ties, by layer."""

    ties: Ints
    sums: Floats
    columns: Ints  # those in use, but for the inner ties
    totals: Ints
    classes: Ints  # rows of a degree class and how many of its nodes
    sizes: Ints  # the number of columns, and of classes


def new_blocks(labels: Ints, k: int, n_classes: int, rules: Rules) -> tuple[Blocks, Mover]:
    n_channels, n_classes = rules.n_channels, n_classes * rules.by_histogram
    width, n_totals = k * n_channels, ENDS + 2 * n_channels
    blocks = Blocks(
        labels.astype(np.uint32),
        np.zeros((k, width), np.int32),
        np.zeros((k, width * (rules.weighted or rules.has_hidden), N_SUMS)),
        np.zeros((k, n_totals), np.int64),
        np.zeros((n_classes, k), np.int32),
        np.zeros((n_channels, PAIRS + 1)),
        np.zeros((n_channels, PAIRS + 1)),
        np.zeros(k),
    )
    mover = Mover(
        np.zeros(width + n_channels, np.int32),
        np.zeros((width + n_channels, N_SUMS)),
        np.zeros(width + n_channels, np.uint32),
        np.zeros(n_totals, np.int64),
        np.zeros((n_classes + 1, 2), np.int64),
        np.zeros(2, np.int64),
    )
    return blocks, mover


@inline
def _clear(mover: Mover, rules: Rules) -> None:
    for channel in range(rules.n_channels):
        mover.columns[mover.sizes[0] + channel] = len(mover.ties) - 1 - channel
    for column in mover.columns[: mover.sizes[0] + rules.n_channels]:
        mover.ties[column] = 0
        if not rules.plain:
            for kind in range(N_SUMS):
                mover.sums[column, kind] = 0.0


@helper
def _gather_any(ties: Ties, rules: Rules, blocks: Blocks, node: int, mover: Mover) -> int:
    k, n_columns = len(blocks.totals), 0
    for slot in range(ties.start[node], ties.stop[node]):
        other, channel = ties.neighbour[slot], as_int64(ties.channel[slot])
        column = np.uint32(blocks.label[other] + k * channel)
        is_new = (mover.ties[column] == 0) & (mover.sums[column, HIDDEN] == 0)
        if ties.multiplicity[slot] == 0:
            far = ties.totals[other, mass_column(rules, mirror(rules, channel))]
            pair_mass = ties.totals[node, mass_column(rules, channel)] * far
            mover.sums[column, HIDDEN] += pair_mass
            is_new &= pair_mass > 0
        elif rules.weighted:
            for kind in range(HIDDEN):
                mover.sums[column, kind] += ties.scores[slot, kind]
        mover.ties[column] += ties.multiplicity[slot]
        mover.columns[np.uint64(n_columns)] = column
        n_columns += is_new
    return n_columns


@inline
def gather_node(ties: Ties, rules: Rules, blocks: Blocks, node: int, mover: Mover) -> None:
    _clear(mover, rules)
    n_columns = 0
    if rules.plain:
        for slot in range(ties.start[node], ties.stop[node]):
            column = blocks.label[ties.neighbour[slot]]
            mover.columns[np.uint64(n_columns)] = column
            n_columns += mover.ties[column] == 0
            mover.ties[column] += 1
    else:
        n_columns = _gather_any(ties, rules, blocks, node, mover)
    for kind in range(len(mover.totals)):
        mover.totals[kind] = ties.totals[node, kind]
    n_classes = 0
    for channel in range(rules.n_channels * rules.by_histogram):
        degree_class = ties.degree_class[node, channel]
        mover.classes[n_classes, 0], mover.classes[n_classes, 1] = degree_class, 1
        n_classes += degree_class >= 0
    mover.sizes[0], mover.sizes[1] = n_columns, n_classes


@helper
def gather_group(rules: Rules, blocks: Blocks, group: int, mover: Mover) -> None:
    _clear(mover, rules)
    (k, width), n_columns, n_classes = blocks.ties.shape, 0, 0
    for column in range(width):
        if blocks.ties[group, column] or (rules.has_hidden and blocks.sums[group, column, HIDDEN]):
            channel = channel_of(rules, column, k)
            is_inner = column == channel * k + group
            place = width + channel if is_inner else column
            mover.ties[place], mover.columns[n_columns] = blocks.ties[group, column], column
            n_columns += not is_inner
            for kind in range(N_SUMS * (blocks.sums.shape[1] > 0)):
                mover.sums[place, kind] = blocks.sums[group, column, kind]
    for degree_class in range(len(blocks.histogram)):
        if blocks.histogram[degree_class, group]:
            mover.classes[n_classes, 0] = degree_class
            mover.classes[n_classes, 1] = blocks.histogram[degree_class, group]
            n_classes += 1
    for kind in range(len(mover.totals)):
        mover.totals[kind] = blocks.totals[group, kind]
    mover.sizes[0], mover.sizes[1] = n_columns, n_classes


@inline
def turning_inner(mover: Mover, rules: Rules, k: int, layer: int, group: int) -> Inner:
    """The mover's ties, and each of its sums, in a layer that would lie inside a group that it joins."""
    own, inner = np.uint64(layer * k + group), np.uint64(rules.n_channels * k + layer)
    ties = mover.ties[own] + mover.ties[inner]
    if rules.plain:
        return ties, 0.0, 0.0, 0.0, 0.0
    back, directed, sums = np.uint64(mirror(rules, layer) * k + group), layer < rules.n_directed, mover.sums
    return (
        ties + directed * mover.ties[back],
        sums[own, SCORES] + sums[inner, SCORES] + directed * sums[back, SCORES],
        sums[own, SQUARES] + sums[inner, SQUARES] + directed * sums[back, SQUARES],
        sums[own, GAINS] + sums[inner, GAINS] + directed * sums[back, GAINS],
        sums[own, HIDDEN] + sums[inner, HIDDEN] + directed * sums[back, HIDDEN],
    )


@inline
def shift(rules: Rules, blocks: Blocks, mover: Mover, group: int, sign: int) -> None:
    """Add the mover to a group's tallies, or with sign -1 take it out."""
    k, has_sums, totals = len(blocks.totals), blocks.sums.shape[1] > 0, blocks.totals[group]
    for column in mover.columns[: mover.sizes[0]]:
        channel = channel_of(rules, column, k)
        other = np.uint64(column - k * channel)
        if other != group:
            image = np.uint64(group + k * mirror(rules, channel))
            blocks.ties[group, column] += sign * mover.ties[column]
            blocks.ties[other, image] = blocks.ties[group, column]
            for kind in range(N_SUMS * has_sums):
                blocks.sums[group, column, kind] += sign * mover.sums[column, kind]
                blocks.sums[other, image, kind] = blocks.sums[group, column, kind]
    layer = as_int64(0)
    while layer < rules.n_channels:
        ties, scores, squares, gains, hidden = turning_inner(mover, rules, k, layer, group)
        own, inner = np.uint64(layer * k + group), blocks.inner[np.uint64(layer)]
        blocks.ties[group, own] += sign * ties
        inner[TIES] += sign * ties
        if has_sums:
            for kind, amount in enumerate((scores, squares, gains, hidden)):
                blocks.sums[group, own, kind] += sign * amount
                inner[kind] += sign * amount
        if rules.assortative:
            inner[PAIRS] += inner_mass(rules, layer, totals, mover.totals, sign)
            inner[PAIRS] -= inner_mass(rules, layer, totals, mover.totals, as_int64(0))
        layer = next_layer(rules, layer)
    for kind in range(len(totals)):
        totals[kind] += sign * mover.totals[kind]
    for entry in range(mover.sizes[1]):
        blocks.histogram[np.uint64(mover.classes[entry, 0]), group] += sign * mover.classes[entry, 1]


@inline
def side_of(totals: Ints) -> int:
    return int(totals[SECOND_SIDE] > 0)


@kernel
def relabel(ties: Ties, rules: Rules, blocks: Blocks, mover: Mover, nodes: Ints, groups: Ints) -> int:
    """Move nodes to the given groups, unless that would empty one. Returns how many moved."""
    n_moves = 0
    for place in range(len(nodes)):
        node = nodes[place]
        if blocks.totals[blocks.label[node], SIZE] > 1:
            gather_node(ties, rules, blocks, node, mover)
            shift(rules, blocks, mover, blocks.label[node], -1)
            shift(rules, blocks, mover, groups[place], 1)
            blocks.label[node], n_moves = groups[place], n_moves + 1
    return n_moves


@kernel
def tally_nodes(ties: Ties, rules: Rules, blocks: Blocks, mover: Mover, first: int, end: int) -> None:
    """Add some nodes' ties and totals to their groups' rows."""
    has_sums = blocks.sums.shape[1] > 0
    for node in range(first, end):
        group = blocks.label[node]
        gather_node(ties, rules, blocks, node, mover)
        for column in mover.columns[: mover.sizes[0]]:
            blocks.ties[group, column] += mover.ties[column]
            for kind in range(N_SUMS * has_sums):
                blocks.sums[group, column, kind] += mover.sums[column, kind]
        for kind in range(len(mover.totals)):
            blocks.totals[group, kind] += mover.totals[kind]
        for entry in range(mover.sizes[1]):
            blocks.histogram[mover.classes[entry, 0], group] += 1


@kernel
def finish_tally(rules: Rules, blocks: Blocks) -> None:
    """Once all the nodes are tallied."""
    k, has_sums, layer = len(blocks.totals), blocks.sums.shape[1] > 0, as_int64(0)
    while layer < rules.n_channels:
        directed, inner, overall = layer < rules.n_directed, blocks.inner[layer], blocks.overall[layer]
        sending = receiving = 0.0
        for group in range(k):
            # Each inner tie was seen from both ends: halve them, or drop the incoming copy.
            own, totals = layer * k + group, blocks.totals[group]
            column, kept = (own + k, 0.0) if directed else (own, 0.5)
            blocks.ties[group, column] = int(blocks.ties[group, column] * kept)
            for kind in range(N_SUMS * has_sums):
                blocks.sums[group, column, kind] *= kept
            for column in range(layer * k if directed else own, (layer + 1) * k):
                overall[TIES] += blocks.ties[group, column]
                for kind in range(N_SUMS * has_sums):
                    overall[kind] += blocks.sums[group, column, kind]
            inner[TIES] += blocks.ties[group, own]
            for kind in range(N_SUMS * has_sums):
                inner[kind] += blocks.sums[group, own, kind]
            inner[PAIRS] += inner_mass(rules, layer, totals, totals, as_int64(0))
            sending += totals[mass_column(rules, layer)]
            receiving += totals[mass_column(rules, mirror(rules, layer))]
        overall[PAIRS] = sending * receiving * (1.0 if directed else 0.5)
        layer = next_layer(rules, layer)
