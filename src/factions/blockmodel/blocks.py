"""A partition's tallies, and taking a node or a whole group out of them and putting it back.

Row r of a cell array describes group r: column t its ties to group t, and in a directed graph column
k + t its ties from t. A group's inner ties are counted once, in its own column.
"""

from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.blockmodel.ties import SIZE, Rules, Ties, inner_mass, mass_column
from factions.jit.kernel import helper, inline, kernel

# A cell's real-valued sums: scores, squared scores, and the mass of its unobserved pairs.
SCORES, SQUARES, HIDDEN = range(3)
# Sums over cells add the number of ties, and the mass of all pairs.
TIES, PAIRS = 3, 4


class Blocks(NamedTuple):
    label: Ints
    ties: Ints
    sums: Floats  # no columns unless there are weights or hidden pairs
    totals: Ints
    histogram: Ints  # by degree class and group
    inner: Floats  # summed over the groups' own cells
    overall: Floats  # summed over all cells
    own_cost: Floats  # by group: `group_cost` of its totals


class Mover(NamedTuple):
    """What is being moved: one row like a group's, whose last column holds its inner ties."""

    ties: Ints
    sums: Floats
    columns: Ints  # those in use, but for the last
    totals: Ints
    classes: Ints  # rows of a degree class and how many of its nodes
    sizes: Ints  # the number of columns, and of classes


def new_blocks(labels: Ints, k: int, n_classes: int, rules: Rules) -> tuple[Blocks, Mover]:
    width = k * (1 + rules.directed)
    blocks = Blocks(
        labels.astype(np.uint32),
        np.zeros((k, width), np.int32),
        np.zeros((k, width * (rules.weighted or rules.has_hidden), 3)),
        np.zeros((k, 4), np.int64),
        np.zeros((n_classes, k), np.int32),
        np.zeros(5),
        np.zeros(5),
        np.zeros(k),
    )
    mover = Mover(
        np.zeros(width + 1, np.int32),
        np.zeros((width + 1, 3)),
        np.zeros(width + 1, np.uint32),
        np.zeros(4, np.int64),
        np.zeros((n_classes, 2), np.int64),
        np.zeros(2, np.int64),
    )
    return blocks, mover


@inline
def _clear(mover: Mover, rules: Rules) -> None:
    mover.columns[mover.sizes[0]] = len(mover.ties) - 1
    for column in mover.columns[: mover.sizes[0] + 1]:
        mover.ties[column] = 0
        if not rules.plain:
            mover.sums[column, SCORES] = mover.sums[column, SQUARES] = mover.sums[column, HIDDEN] = 0.0


@helper
def _gather_any(ties: Ties, rules: Rules, blocks: Blocks, node: int, mover: Mover) -> int:
    k, mass, n_columns = len(blocks.totals), mass_column(rules), 0
    for slot in range(ties.start[node], ties.stop[node]):
        other, way = ties.neighbour[slot], int(ties.incoming[slot])
        column = np.uint32(blocks.label[other] + k * way)
        is_new = (mover.ties[column] == 0) & (mover.sums[column, HIDDEN] == 0)
        if ties.multiplicity[slot] == 0:
            pair_mass = ties.totals[node, mass + way] * ties.totals[other, mass + 1 - way]
            mover.sums[column, HIDDEN] += pair_mass
            is_new &= pair_mass > 0
        elif rules.weighted:
            mover.sums[column, SCORES] += ties.scores[slot, SCORES]
            mover.sums[column, SQUARES] += ties.scores[slot, SQUARES]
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
    for kind in range(4):
        mover.totals[kind] = ties.totals[node, kind]
    n_classes = 0
    for degree_class in ties.degree_class[node]:
        mover.classes[n_classes, 0], mover.classes[n_classes, 1] = degree_class, 1
        n_classes += degree_class >= 0
    mover.sizes[0], mover.sizes[1] = n_columns, n_classes


@helper
def gather_group(rules: Rules, blocks: Blocks, group: int, mover: Mover) -> None:
    _clear(mover, rules)
    n_columns = n_classes = 0
    for column in range(blocks.ties.shape[1]):
        if blocks.ties[group, column] or (rules.has_hidden and blocks.sums[group, column, HIDDEN]):
            place = len(mover.ties) - 1 if column == group else column
            mover.ties[place], mover.columns[n_columns] = blocks.ties[group, column], column
            n_columns += column != group
            for kind in range(3 * (blocks.sums.shape[1] > 0)):
                mover.sums[place, kind] = blocks.sums[group, column, kind]
    for degree_class in range(len(blocks.histogram)):
        if blocks.histogram[degree_class, group]:
            mover.classes[n_classes, 0] = degree_class
            mover.classes[n_classes, 1] = blocks.histogram[degree_class, group]
            n_classes += 1
    for kind in range(4):
        mover.totals[kind] = blocks.totals[group, kind]
    mover.sizes[0], mover.sizes[1] = n_columns, n_classes


@inline
def turning_inner(mover: Mover, rules: Rules, k: int, group: int) -> tuple[int, float, float, float]:
    """The mover's ties, scores, squares and hidden mass that would lie inside a group that it joins."""
    last = len(mover.ties) - 1
    ties = mover.ties[group] + mover.ties[last]
    if rules.plain:
        return ties, 0.0, 0.0, 0.0
    back, sums = group + k * rules.directed, mover.sums
    return (
        ties + rules.directed * mover.ties[back],
        sums[group, SCORES] + sums[last, SCORES] + rules.directed * sums[back, SCORES],
        sums[group, SQUARES] + sums[last, SQUARES] + rules.directed * sums[back, SQUARES],
        sums[group, HIDDEN] + sums[last, HIDDEN] + rules.directed * sums[back, HIDDEN],
    )


@inline
def shift(rules: Rules, blocks: Blocks, mover: Mover, group: int, sign: int) -> None:
    """Add the mover to a group's tallies, or with sign -1 take it out."""
    k, has_sums, mass = len(blocks.totals), blocks.sums.shape[1] > 0, mass_column(rules)
    for column in mover.columns[: mover.sizes[0]]:
        other = np.uint64(column - k * (column >= k))
        if other != group:
            mirror = np.uint64(group + k * (rules.directed and column < k))
            blocks.ties[group, column] += sign * mover.ties[column]
            blocks.ties[other, mirror] = blocks.ties[group, column]
            for kind in range(3 * has_sums):
                blocks.sums[group, column, kind] += sign * mover.sums[column, kind]
                blocks.sums[other, mirror, kind] = blocks.sums[group, column, kind]
    ties, scores, squares, hidden = turning_inner(mover, rules, k, group)
    blocks.ties[group, group] += sign * ties
    blocks.inner[TIES] += sign * ties
    if has_sums:
        for kind, amount in enumerate((scores, squares, hidden)):
            blocks.sums[group, group, kind] += sign * amount
            blocks.inner[kind] += sign * amount
    blocks.inner[PAIRS] -= inner_mass(rules, blocks.totals[group, mass], blocks.totals[group, mass + 1])
    for kind in range(4):
        blocks.totals[group, kind] += sign * mover.totals[kind]
    blocks.inner[PAIRS] += inner_mass(rules, blocks.totals[group, mass], blocks.totals[group, mass + 1])
    for entry in range(mover.sizes[1]):
        blocks.histogram[np.uint64(mover.classes[entry, 0]), group] += sign * mover.classes[entry, 1]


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
            for kind in range(3 * has_sums):
                blocks.sums[group, column, kind] += mover.sums[column, kind]
        for kind in range(4):
            blocks.totals[group, kind] += mover.totals[kind]
        for entry in range(mover.sizes[1]):
            blocks.histogram[mover.classes[entry, 0], group] += 1


@kernel
def finish_tally(rules: Rules, blocks: Blocks) -> None:
    """Once all the nodes are tallied."""
    k, mass, has_sums = len(blocks.totals), mass_column(rules), blocks.sums.shape[1] > 0
    sending = receiving = 0.0
    for group in range(k):
        # Each inner tie was seen from both ends: halve them, or drop the incoming copy.
        column, kept = (group + k, 0.0) if rules.directed else (group, 0.5)
        blocks.ties[group, column] = int(blocks.ties[group, column] * kept)
        for kind in range(3 * has_sums):
            blocks.sums[group, column, kind] *= kept
        for other in range(0 if rules.directed else group, k):
            blocks.overall[TIES] += blocks.ties[group, other]
            for kind in range(3 * has_sums):
                blocks.overall[kind] += blocks.sums[group, other, kind]
        blocks.inner[TIES] += blocks.ties[group, group]
        for kind in range(3 * has_sums):
            blocks.inner[kind] += blocks.sums[group, group, kind]
        blocks.inner[PAIRS] += inner_mass(rules, blocks.totals[group, mass], blocks.totals[group, mass + 1])
        sending, receiving = sending + blocks.totals[group, mass], receiving + blocks.totals[group, mass + 1]
    blocks.overall[PAIRS] = inner_mass(rules, sending, receiving)
