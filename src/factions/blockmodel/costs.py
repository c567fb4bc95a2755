"""The sum of the description length's terms: whole, and as the cost of joining one group."""

import math
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.blockmodel import terms
from factions.blockmodel.blocks import (
    GAINS,
    HIDDEN,
    PAIRS,
    SCORES,
    SQUARES,
    TIES,
    Blocks,
    Inner,
    Mover,
    side_of,
    turning_inner,
)
from factions.blockmodel.counting import Tables, log_count
from factions.blockmodel.crowding import crowding_term, inner_loops
from factions.blockmodel.degrees import SharedLaw, log_chance_of_total
from factions.blockmodel.screening import Screen
from factions.blockmodel.terms import adjacency_term, members_term, unobserved_term
from factions.blockmodel.ties import (
    COUNTED,
    DIRECTIONS,
    ENDS,
    MEMBERS,
    SECOND_SIDE,
    SIZE,
    WEIGHTED,
    Rules,
    Ties,
    as_int64,
    channel_of,
    inner_mass,
    mass_column,
    mirror,
    next_layer,
)
from factions.blockmodel.values import weights_term
from factions.jit.kernel import helper, inline, kernel


class State(NamedTuple):
    """All that a sweep reads, and in the last three all that it writes."""

    ties: Ties
    rules: Rules
    tables: Tables
    blocks: Blocks
    mover: Mover
    screen: Screen


@inline
def group_cost(rules: Rules, tables: Tables, law: SharedLaw, totals: Ints, added: Ints, times: int) -> float:
    """The terms that depend only on one group's totals, after adding some."""
    table, size = tables.log_factorial, totals[SIZE] + times * added[SIZE]
    cost, total, is_shared = (
        members_term(table, size),
        as_int64(0),
        rules.degree_corrected and not rules.by_histogram,
    )
    for at in range(0, 2 * rules.n_channels, 2):
        ends = totals[np.uint64(ENDS + at)] + times * added[np.uint64(ENDS + at)]
        members = totals[np.uint64(MEMBERS + at)] + times * added[np.uint64(MEMBERS + at)]
        cost, total = cost + terms.degrees_term(rules, tables, ends, members), total + ends
        if is_shared and rules.n_channels > 1:
            cost += terms.known_count_term(table, ends)
    if is_shared:
        side = as_int64(totals[SECOND_SIDE] + times * added[SECOND_SIDE] > 0)
        cost += log_chance_of_total(law, side, size, log_count(table, size), total)
        if rules.n_channels > 1:
            cost -= terms.known_count_term(table, total)
    return cost


@helper
def general_cost(rules: Rules, table: Floats, traits: Ints, overall: Floats, k: int, k_second: int) -> float:
    """The terms that depend on the number of groups alone. An assortative structure has its own block counts."""
    n_second, layer = rules.n_second_side, as_int64(0)
    cost = terms.partition_term(rules, table, rules.n_nodes - n_second, k - k_second)
    cost += terms.partition_term(rules, table, n_second, k_second)
    while layer < rules.n_channels and not rules.assortative:
        n_cells = k * k if layer < rules.n_directed else k * (k + 1) // 2
        if n_second:
            n_cells = (k - k_second) * k_second * traits[layer, DIRECTIONS]
        cost += traits[layer, COUNTED] * terms.block_counts_term(table, n_cells, int(overall[layer, TIES]))
        layer = next_layer(rules, layer)
    return cost


@inline
def _falls_on_pairs(rules: Rules) -> bool:
    """Whether a tie between groups falls on any such pair of nodes, and not first on any pair of groups.

    Only then do hidden pairs take their own share of its room. Under degree correction the two are alike.
    """
    return rules.assortative and rules.has_hidden and not rules.degree_corrected


@helper
def _outer_ends_cost(
    rules: Rules, table: Floats, layer: int, totals: Ints, added: Ints, times: int, inner: int
) -> float:
    """The part of `group_cost` that places ties to other groups, after adding some totals."""
    cost = 0.0
    for channel in range(layer, next_layer(rules, layer)):
        ends = totals[ENDS + 2 * channel] + times * added[ENDS + 2 * channel]
        members = totals[MEMBERS + 2 * channel] + times * added[MEMBERS + 2 * channel]
        cost += (ends - inner * (1 if layer < rules.n_directed else 2)) * log_count(table, members)
    return cost


@helper
def _crowding(rules: Rules, scales: Floats, layer: int, ties: int, mass: float, is_inner: int) -> float:
    """Of a group's own cell, or of the one between groups."""
    pairs = mass * scales[layer]
    return crowding_term(ties, pairs, is_inner * inner_loops(layer < rules.n_directed))


@inline
def _between_cost(state: State, layer: int, k: int, added: Inner, pairs: float) -> float:
    """Of an assortative layer: its block counts and its one cell between groups, once `added` has turned inner."""
    network, rules, tables, blocks, _, _ = state
    if k == 1:
        return 0.0
    table, overall, inner = tables.log_factorial, blocks.overall[layer], blocks.inner[layer]
    n_ties, n_inner = int(overall[TIES]), int(inner[TIES]) + added[0]
    between, cost = n_ties - n_inner, 0.0
    if rules.plain or network.traits[layer, COUNTED]:
        cost = terms.assortative_counts_term(table, k, n_ties, n_inner) + adjacency_term(table, between)
        if _falls_on_pairs(rules):
            cost += between * math.log(max(overall[PAIRS] - inner[PAIRS] - pairs, 1.0))
        else:
            cost += terms.pooled_adjacency_term(layer < rules.n_directed, table, k, between)
    if rules.weighted and network.traits[layer, WEIGHTED]:
        scores, squares = (
            overall[SCORES] - inner[SCORES] - added[1],
            overall[SQUARES] - inner[SQUARES] - added[2],
        )
        gains = overall[GAINS] - inner[GAINS] - added[3]
        cost += weights_term(network.value_constants, between, scores, squares, gains)
    if rules.has_hidden:
        hidden = overall[HIDDEN] - inner[HIDDEN] - added[4]
        cost += unobserved_term(between, hidden, overall[PAIRS] - inner[PAIRS] - pairs)
    if rules.crowded:
        mass = overall[PAIRS] - inner[PAIRS] - pairs
        cost += _crowding(rules, network.pair_scale, layer, between, mass, as_int64(0))
    return cost


@inline
def _weights_change(
    constants: Floats, ties: int, sums: Floats, added: int, scores: float, squares: float, gains: float
) -> float:
    before = weights_term(constants, ties, sums[SCORES], sums[SQUARES], sums[GAINS])
    after = sums[SCORES] + scores, sums[SQUARES] + squares, sums[GAINS] + gains
    return weights_term(constants, ties + added, *after) - before


@helper
def _unobserved_change(rules: Rules, table: Floats, blocks: Blocks, mover: Mover, group: int) -> float:
    """A group that grows has more room in every one of its cells."""
    k, totals, change, layer = len(blocks.totals), blocks.totals, 0.0, as_int64(0)
    while layer < rules.n_channels:
        ties, _, _, _, hidden = turning_inner(mover, rules, k, layer, group)
        had, hid = blocks.ties[group, layer * k + group], blocks.sums[group, layer * k + group, HIDDEN]
        for times in range(2):  # before and after
            count, pairs = had + times * ties, inner_mass(rules, layer, totals[group], mover.totals, times)
            cost = unobserved_term(count, hid + times * hidden, pairs)
            if _falls_on_pairs(rules):
                cost -= _outer_ends_cost(rules, table, layer, totals[group], mover.totals, times, count)
            change += cost if times else -cost
        layer = next_layer(rules, layer)
    for channel in range(0 if rules.assortative else rules.n_channels):
        mass, far_mass = mass_column(rules, channel), mass_column(rules, mirror(rules, channel))
        for other in range(k):
            if other != group:
                column, own, far = channel * k + other, totals[group, mass], float(totals[other, far_mass])
                had, hid = blocks.ties[group, column], blocks.sums[group, column, HIDDEN]
                grown = (own + mover.totals[mass]) * far
                change += unobserved_term(had + mover.ties[column], hid + mover.sums[column, HIDDEN], grown)
                change -= unobserved_term(had, hid, own * far)
    return change


@inline
def _outer_change(state: State, group: int) -> float:
    """Of the group's cells with other groups."""
    network, rules, tables, blocks, mover, _ = state
    table, k, row, change = tables.log_factorial, len(blocks.totals), blocks.ties[group], 0.0
    if rules.plain:
        for column in mover.columns[: mover.sizes[0]]:
            ties = mover.ties[column] * (column != group)
            change += adjacency_term(table, row[column] + ties) - adjacency_term(table, row[column])
        return change
    for column in mover.columns[: mover.sizes[0]]:
        channel = channel_of(rules, column, k)
        ties, traits = (
            mover.ties[column] * (column != channel * k + group),
            network.traits[np.uint64(channel)],
        )
        change += adjacency_term(table, row[column] + ties * traits[COUNTED]) - adjacency_term(
            table, row[column]
        )
        if traits[WEIGHTED] and ties:
            sums, more = blocks.sums[group, column], mover.sums[column]
            change += _weights_change(
                network.value_constants, row[column], sums, ties, more[SCORES], more[SQUARES], more[GAINS]
            )
    return change


@inline
def join_costs(state: State, options: Ints, costs: Floats) -> None:
    """The description length if the mover, now in no group, joins each option; relative to the first.

    The screen counts the groups with the mover in the first option. To leave that empty is to lose a group, and
    to join an empty one is to gain one.
    """
    network, rules, tables, blocks, mover, screen = state
    table, constants, k, staying = tables.log_factorial, network.value_constants, len(blocks.totals), 0.0
    n_groups, was_alone = screen.n_groups[0] + screen.n_groups[1], blocks.totals[options[0], SIZE] == 0
    for option in range(len(costs)):
        row, totals, layer = blocks.ties[options[option]], blocks.totals[options[option]], as_int64(0)
        group, gained = as_int64(options[option]), as_int64(totals[SIZE] == 0) - as_int64(was_alone)
        cost = (
            group_cost(rules, tables, network.law, totals, mover.totals, as_int64(1))
            - blocks.own_cost[options[option]]
        )
        for entry in range(mover.sizes[1]):
            alike = blocks.histogram[mover.classes[entry, 0], group]
            cost += members_term(table, alike + mover.classes[entry, 1]) - members_term(table, alike)

        while layer < rules.n_channels:
            added, own = turning_inner(mover, rules, k, layer, group), np.uint64(layer * k + group)
            if rules.plain or network.traits[layer, COUNTED]:
                cost += adjacency_term(table, row[own] + added[0]) - adjacency_term(table, row[own])
                cost += terms.inner_adjacency_term(layer < rules.n_directed, added[0])
            if rules.weighted and network.traits[layer, WEIGHTED]:
                cost += _weights_change(constants, row[own], blocks.sums[group, own], *added[:4])
            if rules.assortative:
                pairs = 0.0
                for times in range(2 * (rules.has_hidden or rules.crowded)):  # before and after
                    mass, sign = inner_mass(rules, layer, totals, mover.totals, times), 2 * times - 1
                    pairs, count = pairs + sign * mass, row[own] + times * added[0]
                    if rules.crowded:
                        cost += sign * _crowding(rules, network.pair_scale, layer, count, mass, as_int64(1))
                cost += _between_cost(state, layer, n_groups + gained, added, pairs)
            layer = next_layer(rules, layer)

        if not rules.assortative:
            cost += _outer_change(state, group)
        if rules.has_hidden:
            cost += _unobserved_change(rules, table, blocks, mover, group)
        if gained:
            traits, k_second = network.traits, screen.n_groups[1]
            cost -= general_cost(rules, table, traits, blocks.overall, n_groups, k_second)
            k_second += gained * side_of(mover.totals)
            cost += general_cost(rules, table, traits, blocks.overall, n_groups + gained, k_second)
        staying = cost if option == 0 else staying
        costs[option] = cost - staying


@kernel
def partition_cost(state: State, parts: Floats) -> None:
    """The description length, less the terms that no partition changes. Also sets each group's own cost.

    It comes in two parts: the partition with the description of the degrees, and all the rest.
    """
    network, rules, tables, blocks, _, _ = state
    table, k, totals = tables.log_factorial, len(blocks.totals), blocks.totals
    k_second, layer, stated, cost = as_int64(0), as_int64(0), 0.0, 0.0
    for group in range(k):
        blocks.own_cost[group] = group_cost(
            rules, tables, network.law, totals[group], totals[group], as_int64(0)
        )
        stated, k_second = stated + blocks.own_cost[group], k_second + side_of(totals[group])
        for channel in range(rules.n_channels * rules.degree_corrected):
            orders = -members_term(table, totals[group, ENDS + 2 * channel])  # of the ends: part of the ties
            stated, cost = stated - orders, cost + orders
    for degree_class in range(len(blocks.histogram)):
        for group in range(k):
            stated += members_term(table, blocks.histogram[degree_class, group])
    sizes = terms.partition_term(rules, table, rules.n_nodes - rules.n_second_side, k - k_second)
    sizes += terms.partition_term(rules, table, rules.n_second_side, k_second)
    cost += general_cost(rules, table, network.traits, blocks.overall, k, k_second) - sizes

    while layer < rules.n_channels:
        directed, traits = layer < rules.n_directed, network.traits[layer]
        mass, far_mass = mass_column(rules, layer), mass_column(rules, mirror(rules, layer))
        if rules.assortative:
            cost += _between_cost(state, layer, k, (as_int64(0), 0.0, 0.0, 0.0, 0.0), 0.0)
        for group in range(k):
            inner = as_int64(blocks.ties[group, layer * k + group])
            cost += traits[COUNTED] * terms.inner_adjacency_term(directed, inner)
            if rules.crowded:
                own = inner_mass(rules, layer, totals[group], totals[group], as_int64(0))
                cost += _crowding(rules, network.pair_scale, layer, inner, own, as_int64(1))
            if _falls_on_pairs(rules):
                cost -= _outer_ends_cost(
                    rules, table, layer, totals[group], totals[group], as_int64(0), inner
                )
            for other in range(
                group if rules.assortative or not directed else 0, group + 1 if rules.assortative else k
            ):
                column = layer * k + other
                count = blocks.ties[group, column]
                cost += traits[COUNTED] * adjacency_term(table, count)
                if traits[WEIGHTED] and count:
                    sums = blocks.sums[group, column]
                    cost += weights_term(
                        network.value_constants, count, sums[SCORES], sums[SQUARES], sums[GAINS]
                    )
                if rules.has_hidden:
                    pairs = float(totals[group, mass]) * totals[other, far_mass]
                    pairs *= 0.5 if other == group and not directed else 1.0
                    cost += unobserved_term(count, blocks.sums[group, column, HIDDEN], pairs)
        layer = next_layer(rules, layer)
    parts[0], parts[1] = stated + sizes, cost
