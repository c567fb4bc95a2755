"""The description length of a partition, whole and as the cost of joining one group.

It is the microcanonical one of Peixoto (2017), and for an assortative structure that of Zhang & Peixoto
(2020), in which all ties between groups share one cell. Unobserved pairs leave their cell's ties less room:
m ties in pairs of mass N, of which U is hidden, save m ln(1 - U / N).
"""

import math

from factions.base.arrays import Floats, Ints
from factions.blockmodel.blocks import (
    HIDDEN,
    PAIRS,
    SCORES,
    SQUARES,
    TIES,
    Blocks,
    Mover,
    finish_tally,
    inner_mass,
    mass_column,
    turning_inner,
)
from factions.blockmodel.counting import Tables, log_choose, log_count, log_factorial, log_partitions
from factions.blockmodel.ties import RECEIVED, SENDERS, SENT, SIZE, Rules, Ties
from factions.blockmodel.values import value_cost
from factions.jit.kernel import helper, inline, kernel

_LN_2 = math.log(2)


@inline
def group_cost(rules: Rules, tables: Tables, totals: Ints, added: Ints, times: int) -> float:
    """The terms that depend only on one group's totals, after adding some."""
    sent, received = totals[SENT] + times * added[SENT], totals[RECEIVED] + times * added[RECEIVED]
    senders, size = totals[SENDERS] + times * added[SENDERS], totals[SIZE] + times * added[SIZE]
    table, cost = tables.log_factorial, -log_factorial(tables.log_factorial, size)
    if not rules.degree_corrected:
        return float(
            cost + sent * log_count(table, senders) + rules.directed * received * log_count(table, size)
        )
    cost += log_factorial(table, senders) + log_factorial(table, sent) + log_partitions(tables, sent, senders)
    if rules.directed:
        cost += (
            log_factorial(table, size)
            + log_factorial(table, received)
            + log_partitions(tables, received, size)
        )
    return cost


@inline
def _room_cost(ties: float, hidden: float, pairs: float) -> float:
    return ties * math.log1p(-hidden / pairs) if ties > 0 and hidden > 0 else 0.0


@helper
def _shared_cost(
    rules: Rules,
    table: Floats,
    constants: Floats,
    blocks: Blocks,
    k: int,
    added: tuple[int, float, float, float],
    pairs: float,
) -> float:
    """The terms that depend on k, and the one cell between groups, once `added` has turned inner."""
    n_nodes, n_ties = rules.n_nodes, int(blocks.overall[TIES])
    cost = log_choose(table, n_nodes - 1, k - 1)
    if not rules.assortative or k == 1:
        return cost + log_choose(table, (k * k if rules.directed else k * (k + 1) // 2) + n_ties - 1, n_ties)
    inner = int(blocks.inner[TIES]) + added[0]
    between = n_ties - inner
    cost += log_choose(table, k + inner - 1, inner) + log_count(table, n_ties + 1)
    cost += between * (log_count(table, k) + log_count(table, k - 1) - (0 if rules.directed else _LN_2))
    cost -= log_factorial(table, between)
    if rules.weighted:
        scores = blocks.overall[SCORES] - blocks.inner[SCORES] - added[1]
        cost += value_cost(
            constants, between, scores, blocks.overall[SQUARES] - blocks.inner[SQUARES] - added[2]
        )
    if rules.has_hidden:
        hidden = blocks.overall[HIDDEN] - blocks.inner[HIDDEN] - added[3]
        cost += _room_cost(between, hidden, blocks.overall[PAIRS] - blocks.inner[PAIRS] - pairs)
    return cost


@inline
def _value_change(
    constants: Floats, ties: int, sums: Floats, added: int, scores: float, squares: float
) -> float:
    before = value_cost(constants, ties, sums[SCORES], sums[SQUARES])
    return value_cost(constants, ties + added, sums[SCORES] + scores, sums[SQUARES] + squares) - before


@helper
def _room_change(rules: Rules, blocks: Blocks, mover: Mover, group: int) -> float:
    """A group that grows has more room in every one of its cells."""
    k, mass, totals = len(blocks.totals), mass_column(rules), blocks.totals
    ties, _, _, hidden = turning_inner(mover, rules, k, group)
    sending, receiving = totals[group, mass], totals[group, mass + 1]
    had, hid = blocks.ties[group, group], blocks.sums[group, group, HIDDEN]
    pairs = inner_mass(rules, sending + mover.totals[mass], receiving + mover.totals[mass + 1])
    change = _room_cost(had + ties, hid + hidden, pairs) - _room_cost(
        had, hid, inner_mass(rules, sending, receiving)
    )
    for column in range(0 if rules.assortative else blocks.ties.shape[1]):
        way, other = int(column >= k), column % k
        if other != group:
            had, hid = blocks.ties[group, column], blocks.sums[group, column, HIDDEN]
            own, far = totals[group, mass + way], float(totals[other, mass + 1 - way])
            grown = (own + mover.totals[mass + way]) * far
            change += _room_cost(had + mover.ties[column], hid + mover.sums[column, HIDDEN], grown)
            change -= _room_cost(had, hid, own * far)
    return change


@inline
def join_cost(
    rules: Rules, tables: Tables, constants: Floats, blocks: Blocks, mover: Mover, group: int, k_after: int
) -> float:
    """The description length if the mover, now in no group, joins this one; up to a constant.

    `k_after` is the number of groups afterwards, or 0 if no choice changes it.
    """
    table, k, row = tables.log_factorial, len(blocks.totals), blocks.ties[group]
    cost = group_cost(rules, tables, blocks.totals[group], mover.totals, 1) - blocks.own_cost[group]
    for entry in range(mover.sizes[1] * rules.degree_corrected):
        alike = blocks.histogram[mover.classes[entry, 0], group]
        cost += log_factorial(table, alike) - log_factorial(table, alike + mover.classes[entry, 1])

    added = turning_inner(mover, rules, k, group)
    cost += log_factorial(table, row[group]) - log_factorial(table, row[group] + added[0])
    cost -= 0.0 if rules.directed else added[0] * _LN_2
    if rules.weighted:
        cost += _value_change(constants, row[group], blocks.sums[group, group], added[0], added[1], added[2])
    for column in mover.columns[: 0 if rules.assortative else mover.sizes[0]]:
        ties = mover.ties[column] * ((column != group) & (column != group + k))
        cost += log_factorial(table, row[column]) - log_factorial(table, row[column] + ties)
        if rules.weighted and ties:
            scores, squares = mover.sums[column, SCORES], mover.sums[column, SQUARES]
            cost += _value_change(constants, row[column], blocks.sums[group, column], ties, scores, squares)

    if rules.has_hidden:
        cost += _room_change(rules, blocks, mover, group)
    if rules.assortative or k_after:
        mass = mass_column(rules)
        sending, receiving = blocks.totals[group, mass], blocks.totals[group, mass + 1]
        pairs = inner_mass(rules, sending + mover.totals[mass], receiving + mover.totals[mass + 1])
        pairs -= inner_mass(rules, sending, receiving)
        cost += _shared_cost(rules, table, constants, blocks, k_after or k, added, pairs)
    return float(cost)


@kernel
def partition_cost(ties: Ties, rules: Rules, tables: Tables, blocks: Blocks, is_new: bool) -> float:
    """The description length, less the terms that no partition changes. Also sets each group's own cost."""
    if is_new:
        finish_tally(rules, blocks)
    table, k, mass, totals = tables.log_factorial, len(blocks.totals), mass_column(rules), blocks.totals
    nothing = (k - k, 0.0, 0.0, 0.0)
    cost = _shared_cost(rules, table, ties.value_constants, blocks, k, nothing, 0.0)
    cost += log_factorial(table, rules.n_nodes) + log_count(table, rules.n_nodes)
    if rules.weighted:  # `Problem.fixed_nats` has described the weights as one group
        overall = blocks.overall
        cost -= value_cost(ties.value_constants, int(overall[TIES]), overall[SCORES], overall[SQUARES])
    for group in range(k):
        blocks.own_cost[group] = group_cost(rules, tables, totals[group], totals[group], 0)
        cost += blocks.own_cost[group] - (0.0 if rules.directed else blocks.ties[group, group] * _LN_2)
        first = group if rules.assortative or not rules.directed else 0
        for other in range(first, group + 1 if rules.assortative else k):
            count = blocks.ties[group, other]
            cost -= log_factorial(table, count)
            if rules.weighted and count:
                sums = blocks.sums[group, other]
                cost += value_cost(ties.value_constants, count, sums[SCORES], sums[SQUARES])
            if rules.has_hidden:
                pairs = float(totals[group, mass]) * totals[other, mass + 1]
                pairs *= 0.5 if other == group and not rules.directed else 1.0
                cost += _room_cost(count, blocks.sums[group, other, HIDDEN], pairs)
    for degree_class in range(len(blocks.histogram) * rules.degree_corrected):
        for group in range(k):
            cost -= log_factorial(table, blocks.histogram[degree_class, group])
    return float(cost)


@kernel
def rough_partitions(tables: Tables, totals: Ints, parts: Ints) -> float:
    """The sum of ln q as the search counts it."""
    summed = 0.0
    for group in range(len(totals)):
        summed += log_partitions(tables, totals[group], parts[group])
    return summed
