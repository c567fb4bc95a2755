"""The upper levels of a nested block model: their tallies, and what they cost (Peixoto 2017).

The ties between one level's groups form a multigraph, which the next level describes by a block model of its own:
it states how many ties each of its cells holds, and any spread of those over the cell's pairs of children is as
likely as another. Level 0 holds the finest groups, and the last level one root for each side. Groups are numbered
through all the levels, and a level has some empty places for new ones.
"""

import math
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.blockmodel.blocks import Mover
from factions.blockmodel.terms import block_counts_term, members_term, partition_term
from factions.blockmodel.ties import Rules, as_int64, channel_of, mirror
from factions.jit.kernel import helper, inline, kernel

_GROUPS_PER_SPARE = 4  # more empty places let one search open more groups, and lengthen every row


class Upper(NamedTuple):
    """The last four describe what is being moved: a node, a group, or all of a group's children."""

    first: Ints  # by level, its first group; and then the end
    parent: Ints
    side: Ints
    size: Ints  # by group: its children; 1 on level 0
    counts: Ints  # by level and side: the groups that are not empty
    ends: Ints  # by group, channel, and place on its level. An inner tie has both its ends there
    counted: Ints  # by channel
    table: Floats
    carried: Ints  # by channel and group: ends of ties to it
    inner: Ints  # by channel: ends of ties inside the mover
    reached: Ints  # from each level's first place on: the groups to which it carries any
    n_reached: Ints

    def copy(self) -> "Upper":
        """For a thread. The table is never written."""
        return Upper(*(array if array is self.table else array.copy() for array in self))


def new_upper(ends: Ints, side: Ints, ancestors: Ints, counted: Ints, table: Floats) -> Upper:
    """Not yet tallied. `ancestors` has a row for each level between the finest and the roots."""
    k, n_channels, _ = ends.shape
    rows = np.vstack([np.arange(k), ancestors, side])
    widths = rows.max(axis=1) + 1
    widths[1:-1] = np.minimum(widths[1:-1] + widths[1:-1] // _GROUPS_PER_SPARE + 2, k)
    first = np.append(0, np.cumsum(widths))
    rows += first[:-1, None]
    parent, sides, size, reached = np.zeros((4, first[-1]), np.int64)
    parent[rows[:-1]], sides[rows], size[:k] = rows[1:], side, 1
    tallies = np.zeros((first[-1], n_channels, k), np.uint32)
    tallies[:k] = ends
    counts, carried = np.zeros((len(rows), 2), np.int64), np.zeros((n_channels, first[-1]), np.int64)
    mover = carried, np.zeros(n_channels, np.int64), reached, np.zeros(len(rows), np.int64)
    return Upper(first, parent, sides, size, counts, tallies, counted, table, *mover)


@inline
def _cell_cost(table: Floats, n_pairs: int, ties: int) -> float:
    return block_counts_term(table, n_pairs, ties) if ties else 0.0


@inline
def _own_cell_cost(table: Floats, directed: bool, size: int, ends: int) -> float:
    """A directed layer's two channels each pay half."""
    n_pairs, ties = (size * size, ends) if directed else (size * (size + 1) // 2, ends // 2)
    return _cell_cost(table, n_pairs, ties) * (0.5 if directed else 1.0)


@kernel
def tally_upper(upper: Upper, rules: Rules) -> float:
    """Sum each level into the next. Returns the description length of all but the finest."""
    first, parent, size, counts, ends, table = (
        upper.first, upper.parent, upper.size, upper.counts, upper.ends, upper.table
    )  # fmt: skip
    cost = 0.0
    for level in range(len(counts)):
        start, end = first[level], first[level + 1]
        for group in range(start, end):
            if not size[group]:
                continue
            counts[level, upper.side[group]] += 1
            is_root = level == len(counts) - 1
            size[parent[group]] += not is_root
            cost += members_term(table, size[group])
            for channel in range(rules.n_channels):
                for other in range(start, end):
                    ties = as_int64(ends[group, channel, other - start])
                    if ties:
                        if not is_root:
                            ends[parent[group], channel, parent[other] - end] += ties
                        if level and other == group:
                            cost += _own_cell_cost(table, channel < rules.n_directed, size[group], ties)
                        elif level:  # the other group pays the other half
                            cost += _cell_cost(table, size[group] * size[other], ties) / 2
        for side in range(2 if level else 0):
            cost += partition_term(rules, table, counts[level - 1, side], counts[level, side])
    return cost


@inline
def drop_carried(upper: Upper) -> None:
    for level in range(len(upper.n_reached)):
        for entry in range(upper.first[level], upper.first[level] + upper.n_reached[level]):
            for channel in range(len(upper.inner)):
                upper.carried[channel, upper.reached[entry]] = 0
        upper.n_reached[level] = 0


@inline
def carry(upper: Upper, lowest: int, group: int, channel: int, ends: int) -> None:
    """Add some of the mover's ties to a group, and so to each of its ancestors."""
    for level in range(lowest, len(upper.n_reached)):
        had = 0
        for any_channel in range(len(upper.inner)):
            had += upper.carried[any_channel, np.uint64(group)]
        if not had:
            upper.reached[upper.first[level] + upper.n_reached[level]] = group
            upper.n_reached[level] += 1
        upper.carried[channel, np.uint64(group)] += ends
        group = upper.parent[np.uint64(group)]


@helper
def shift_upper(upper: Upper, rules: Rules, lowest: int, group: int, children: int, sign: int) -> None:
    """Add the mover's ties and so many children to a group, or with sign -1 take them out."""
    side, ends = upper.side[group], upper.ends
    upper.counts[lowest - 1, side] += sign * children
    for level in range(lowest, len(upper.counts)):
        start = upper.first[level]
        for channel in range(rules.n_channels):
            for other in upper.reached[start : start + upper.n_reached[level]]:
                ends[group, channel, other - start] += sign * upper.carried[channel, other]
                ends[other, mirror(rules, channel), group - start] += sign * upper.carried[channel, other]
            ends[group, channel, group - start] += sign * upper.inner[channel]
        had = upper.size[group]
        upper.size[group] += sign * children
        children = as_int64((had == 0) != (upper.size[group] == 0))  # it opened or closed
        upper.counts[level, side] += sign * children
        group = upper.parent[group]


@helper
def joining_cost(upper: Upper, rules: Rules, lowest: int, group: int, children: int) -> float:
    """What `shift_upper` would add to the description length."""
    side, size, table, cost = upper.side[group], upper.size, upper.table, 0.0
    for level in range(lowest, len(upper.counts)):
        start, had, has = upper.first[level], size[group], size[group] + children
        # A group that grows has more pairs in every cell. Otherwise only the mover's cells change.
        n_others = upper.first[level + 1] - start if children else upper.n_reached[level]
        for channel in range(rules.n_channels):
            row, carried = upper.ends[group, channel], upper.carried[channel]
            for entry in range(start, start + n_others):
                other = np.uint64(entry if children else upper.reached[np.uint64(entry)])
                ties = as_int64(row[np.uint64(as_int64(other) - start)])
                if ties + carried[other] and as_int64(other) != group:
                    cost += block_counts_term(table, has * size[other], ties + carried[other])
                    cost -= _cell_cost(table, had * size[other], ties)
            ties, directed = as_int64(row[group - start]), channel < rules.n_directed
            added = carried[group] + upper.carried[mirror(rules, channel), group] + upper.inner[channel]
            cost += _own_cell_cost(table, directed, has, ties + added)
            cost -= _own_cell_cost(table, directed, had, ties)
        if children:
            n_below, n_groups, opened = upper.counts[level - 1, side], upper.counts[level, side], had == 0
            cost += partition_term(rules, table, n_below + children, n_groups + opened)
            cost -= partition_term(rules, table, n_below, n_groups)
            cost += members_term(table, has) - members_term(table, had)
            children = as_int64(opened)
        group = upper.parent[group]
    return cost


@inline
def add_upper_costs(
    upper: Upper | None, rules: Rules, mover: Mover, options: Ints, costs: Floats, is_merge: int
) -> bool:
    """Add what the upper levels pay for each of the finest groups on offer, relative to the first.

    A node's move among siblings costs them nothing. Otherwise this returns True, and the mover has been taken out
    of them, for `put_back`. Numba drops all this where `upper` is None, so a flat model compiles none of it.
    """
    if upper is None:
        return False
    k, home, one, matters = upper.first[1], upper.parent[options[0]], as_int64(1), is_merge > 0
    for option in range(1, len(costs)):
        matters |= upper.parent[options[option]] != home
    if not matters:
        return False
    drop_carried(upper)
    for column in mover.columns[: mover.sizes[0]]:
        channel = channel_of(rules, column, k)
        ends = mover.ties[column] * upper.counted[channel]
        if ends:
            carry(upper, one, upper.parent[column - k * channel], channel, ends)
    for channel in range(rules.n_channels):
        both_ends = mover.ties[rules.n_channels * k + channel]
        both_ends += mover.ties[rules.n_channels * k + mirror(rules, channel)]
        upper.inner[channel] = both_ends * upper.counted[channel]
    shift_upper(upper, rules, one, home, is_merge, -one)
    staying = joining_cost(upper, rules, one, home, is_merge)
    for option in range(1, len(costs)):
        parent = upper.parent[options[option]]
        if (is_merge or parent != home) and costs[option] < math.inf:
            costs[option] += joining_cost(upper, rules, one, parent, as_int64(0)) - staying
    return True


@inline
def put_back(upper: Upper | None, rules: Rules, group: int, is_merge: int) -> None:
    if upper is not None:
        shift_upper(upper, rules, as_int64(1), upper.parent[group], is_merge, as_int64(1))
