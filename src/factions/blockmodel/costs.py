"""The sum of the description length's terms: whole, and as the cost of joining one group."""

from typing import NamedTuple

from factions.base.arrays import Floats, Ints
from factions.blockmodel import terms
from factions.blockmodel.blocks import HIDDEN, PAIRS, SCORES, SQUARES, TIES, Blocks, Mover, turning_inner
from factions.blockmodel.counting import Tables, log_count, log_factorial, log_partitions
from factions.blockmodel.screening import Screen
from factions.blockmodel.terms import adjacency_term, members_term, unobserved_term
from factions.blockmodel.ties import RECEIVED, SENDERS, SENT, SIZE, Rules, Ties, inner_mass, mass_column
from factions.blockmodel.values import weights_term
from factions.jit.kernel import helper, inline, kernel

Inner = tuple[int, float, float, float]  # as `turning_inner` gives them


class State(NamedTuple):
    """All that a sweep reads, and in the last three all that it writes."""

    ties: Ties
    rules: Rules
    tables: Tables
    blocks: Blocks
    mover: Mover
    screen: Screen


@inline
def group_cost(rules: Rules, tables: Tables, totals: Ints, added: Ints, times: int) -> float:
    """The terms that depend only on one group's totals, after adding some."""
    sent, received = totals[SENT] + times * added[SENT], totals[RECEIVED] + times * added[RECEIVED]
    senders, size = totals[SENDERS] + times * added[SENDERS], totals[SIZE] + times * added[SIZE]
    cost = members_term(tables.log_factorial, size) + terms.degrees_term(rules, tables, sent, senders)
    return cost + terms.degrees_term(rules, tables, received, size) if rules.directed else cost


@helper
def _shared_cost(
    rules: Rules, table: Floats, constants: Floats, blocks: Blocks, k: int, added: Inner, pairs: float
) -> float:
    """The terms that depend on k, and the one cell between groups, once `added` has turned inner."""
    overall, inner = blocks.overall, blocks.inner
    n_ties, n_inner = int(overall[TIES]), int(inner[TIES]) + added[0]
    cost = terms.partition_term(table, rules.n_nodes, k)
    cost += terms.block_counts_term(rules, table, k, n_ties, n_inner)
    if not rules.assortative or k == 1:
        return cost
    between = n_ties - n_inner
    cost = cost + terms.pooled_adjacency_term(rules, table, k, between) + adjacency_term(table, between)
    if rules.weighted:
        scores = overall[SCORES] - inner[SCORES] - added[1]
        cost += weights_term(constants, between, scores, overall[SQUARES] - inner[SQUARES] - added[2])
    if rules.has_hidden:
        hidden = overall[HIDDEN] - inner[HIDDEN] - added[3]
        cost += unobserved_term(between, hidden, overall[PAIRS] - inner[PAIRS] - pairs)
    return cost


@inline
def _weights_change(
    constants: Floats, ties: int, sums: Floats, added: int, scores: float, squares: float
) -> float:
    before = weights_term(constants, ties, sums[SCORES], sums[SQUARES])
    return weights_term(constants, ties + added, sums[SCORES] + scores, sums[SQUARES] + squares) - before


@helper
def _unobserved_change(rules: Rules, blocks: Blocks, mover: Mover, group: int) -> float:
    """A group that grows has more room in every one of its cells."""
    k, mass, totals = len(blocks.totals), mass_column(rules), blocks.totals
    ties, _, _, hidden = turning_inner(mover, rules, k, group)
    sending, receiving = totals[group, mass], totals[group, mass + 1]
    had, hid = blocks.ties[group, group], blocks.sums[group, group, HIDDEN]
    pairs = inner_mass(rules, sending + mover.totals[mass], receiving + mover.totals[mass + 1])
    change = unobserved_term(had + ties, hid + hidden, pairs)
    change -= unobserved_term(had, hid, inner_mass(rules, sending, receiving))
    for column in range(0 if rules.assortative else blocks.ties.shape[1]):
        way, other = int(column >= k), column % k
        if other != group:
            had, hid = blocks.ties[group, column], blocks.sums[group, column, HIDDEN]
            own, far = totals[group, mass + way], float(totals[other, mass + 1 - way])
            grown = (own + mover.totals[mass + way]) * far
            change += unobserved_term(had + mover.ties[column], hid + mover.sums[column, HIDDEN], grown)
            change -= unobserved_term(had, hid, own * far)
    return change


@inline
def join_costs(state: State, options: Ints, costs: Floats, k_before: int) -> None:
    """The description length if the mover, now in no group, joins each option; relative to the first.

    `k_before` is the number of groups if the mover was all of the first, and otherwise 0.
    """
    network, rules, tables, blocks, mover, _ = state
    table, constants, k, staying = tables.log_factorial, network.value_constants, len(blocks.totals), 0.0
    for option in range(len(costs)):
        group, row, k_after = options[option], blocks.ties[options[option]], max(k_before - (option > 0), 0)
        cost = group_cost(rules, tables, blocks.totals[group], mover.totals, 1) - blocks.own_cost[group]
        for entry in range(mover.sizes[1] * rules.degree_corrected):
            alike = blocks.histogram[mover.classes[entry, 0], group]
            cost += members_term(table, alike + mover.classes[entry, 1]) - members_term(table, alike)

        added = turning_inner(mover, rules, k, group)
        cost += adjacency_term(table, row[group] + added[0]) - adjacency_term(table, row[group])
        cost += terms.inner_adjacency_term(rules, added[0])
        if rules.weighted:
            cost += _weights_change(constants, row[group], blocks.sums[group, group], *added[:3])
        for column in mover.columns[: 0 if rules.assortative else mover.sizes[0]]:
            ties = mover.ties[column] * ((column != group) & (column != group + k))
            cost += adjacency_term(table, row[column] + ties) - adjacency_term(table, row[column])
            if rules.weighted and ties:
                sums, more = blocks.sums[group, column], mover.sums[column]
                cost += _weights_change(constants, row[column], sums, ties, more[SCORES], more[SQUARES])

        if rules.has_hidden:
            cost += _unobserved_change(rules, blocks, mover, group)
        if rules.assortative or k_after:
            mass = mass_column(rules)
            sending, receiving = blocks.totals[group, mass], blocks.totals[group, mass + 1]
            pairs = inner_mass(rules, sending + mover.totals[mass], receiving + mover.totals[mass + 1])
            pairs -= inner_mass(rules, sending, receiving)
            cost += _shared_cost(rules, table, constants, blocks, k_after or k, added, pairs)
        staying = cost if option == 0 else staying
        costs[option] = cost - staying


@kernel
def partition_cost(rules: Rules, tables: Tables, constants: Floats, blocks: Blocks) -> float:
    """The description length, less the terms that no partition changes. Also sets each group's own cost."""
    table, k, mass, totals = tables.log_factorial, len(blocks.totals), mass_column(rules), blocks.totals
    nothing, overall = (k - k, 0.0, 0.0, 0.0), blocks.overall  # a literal 0 would compile the helper again
    cost = _shared_cost(rules, table, constants, blocks, k, nothing, 0.0)
    cost += log_factorial(table, rules.n_nodes) + log_count(table, rules.n_nodes)  # the members, and k
    if rules.weighted:  # `Problem.fixed_nats` has described the weights as one group
        cost -= weights_term(constants, int(overall[TIES]), overall[SCORES], overall[SQUARES])
    for group in range(k):
        blocks.own_cost[group] = group_cost(rules, tables, totals[group], totals[group], 0)
        cost += blocks.own_cost[group] + terms.inner_adjacency_term(rules, blocks.ties[group, group])
        first = group if rules.assortative or not rules.directed else 0
        for other in range(first, group + 1 if rules.assortative else k):
            count = blocks.ties[group, other]
            cost += adjacency_term(table, count)
            if rules.weighted and count:
                sums = blocks.sums[group, other]
                cost += weights_term(constants, count, sums[SCORES], sums[SQUARES])
            if rules.has_hidden:
                pairs = float(totals[group, mass]) * totals[other, mass + 1]
                pairs *= 0.5 if other == group and not rules.directed else 1.0
                cost += unobserved_term(count, blocks.sums[group, other, HIDDEN], pairs)
    for degree_class in range(len(blocks.histogram) * rules.degree_corrected):
        for group in range(k):
            cost += members_term(table, blocks.histogram[degree_class, group])
    return float(cost)


@kernel
def rough_partitions(tables: Tables, totals: Ints, parts: Ints) -> float:
    """The sum of ln q as the search counts it."""
    summed = 0.0
    for group in range(len(totals)):
        summed += log_partitions(tables, totals[group], parts[group])
    return summed
