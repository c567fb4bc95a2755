"""Sweeps: offering each node, or each whole group, the groups on its shortlist."""

import math
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.blockmodel.blocks import gather_group, gather_node, shift
from factions.blockmodel.costs import State, group_cost, join_costs
from factions.blockmodel.screening import refresh, shortlist
from factions.blockmodel.ties import ENDS, SIZE, as_int64
from factions.blockmodel.upper import Upper, add_upper_costs, put_back
from factions.jit.chance import uniform
from factions.jit.kernel import inline, kernel

GREEDY = 1e9  # the inverse temperature at which only the cheapest option is taken
_ROUNDING, _HOPELESS = 1e-9, 10  # nats: a saving that is none, and an excess that is never drawn
# How far below the best quick score a group is still costed, in nats. Wider margins miss fewer moves and take
# longer; these are judgements. Ties widen it, since the home group's rates include the mover's own.
_MARGIN, _PER_TEMPERATURE, _PER_COLUMN, _PER_TIE = 1, 4, 0.6, 0.05


class Offers(NamedTuple):
    """A row for each mover that is weighed, or one row of scratch. The first column is where it is now."""

    group: Ints
    cost: Floats  # relative to staying; infinite where there is no such option


def new_offers(n_rows: int, n_options: int) -> Offers:
    return Offers(np.zeros((n_rows, n_options), np.uint32), np.full((n_rows, n_options), np.inf))


@inline
def choose(costs: Floats, inverse_temperature: float, seed: Ints) -> int:
    """Draw an option with odds exp(-inverse_temperature * cost)."""
    least = 0
    for option in range(1, len(costs)):
        if costs[option] < costs[least] - _ROUNDING:
            least = option
    chosen, odds = least, 1.0
    for option in range(len(costs) * (inverse_temperature < GREEDY)):
        excess = inverse_temperature * (costs[option] - costs[least])
        if option != least and excess < _HOPELESS:
            weight = math.exp(-excess)
            odds += weight
            if uniform(seed) * odds < weight:
                chosen = option
    return chosen


@inline
def transfer(state: State, group: int, sign: int) -> None:
    """Put the mover in a group, or with sign -1 take it out. Kernels loop over the sign, to inline it once."""
    ties, rules, tables, blocks, mover, _ = state
    shift(rules, blocks, mover, group, sign)
    blocks.own_cost[group] = group_cost(
        rules, tables, ties.law, blocks.totals[group], mover.totals, as_int64(0)
    )


@kernel
def move_nodes(
    state: State, scratch: Offers, first: int, end: int, schedule: Floats, seed: Ints, upper: Upper | None
) -> tuple[float, int]:
    """A pass for each inverse temperature. Returns the change in cost, and the last pass's number of moves."""
    ties, rules, tables, blocks, mover, screen = state
    options, costs, change, n_moves = scratch.group[0], scratch.cost[0], 0.0, 0
    for turn, inverse_temperature in enumerate(schedule):
        if turn:
            refresh(ties, rules, tables, blocks, screen)
        n_moves, least_margin = 0, _PER_TEMPERATURE / inverse_temperature + _MARGIN
        for node in range(first, end):
            home = as_int64(blocks.label[node])
            if blocks.totals[home, SIZE] == 1:  # only a merge may empty a group
                continue
            gather_node(ties, rules, blocks, node, mover)
            margin = least_margin + _PER_COLUMN * mover.sizes[0]
            for channel in range(rules.n_channels):  # a directed layer's two channels share a margin
                margin += (
                    _PER_TIE * mover.totals[ENDS + 2 * channel] * (0.5 if channel < rules.n_directed else 1.0)
                )
            count = shortlist(
                rules, mover, screen, home, math.inf if rules.has_hidden or rules.crowded else margin, options
            )
            if count == 1:
                continue
            chosen, is_lifted = 0, False
            for sign in (-1, 1):
                transfer(state, as_int64(options[chosen]), sign)
                if sign < 0:
                    join_costs(state, options, costs[:count])
                    is_lifted = add_upper_costs(upper, rules, mover, options, costs[:count], as_int64(0))
                    chosen = choose(costs[:count], inverse_temperature, seed)
            if is_lifted:
                put_back(upper, rules, as_int64(options[chosen]), as_int64(0))
            if chosen:
                blocks.label[node], change, n_moves = options[chosen], change + costs[chosen], n_moves + 1
    return change, n_moves


@kernel
def weigh(state: State, offers: Offers, first: int, end: int, is_merge: int) -> None:
    """The offers to some nodes, or to whole groups. One kernel serves both, as each is slow to compile."""
    for mover in range(first, end):
        home = as_int64(mover if is_merge else as_int64(state.blocks.label[mover]))
        options, costs = offers.group[mover], offers.cost[mover]
        options[0], costs[0] = home, 0.0
        if is_merge:
            gather_group(state.rules, state.blocks, home, state.mover)
        elif state.blocks.totals[home, SIZE] > 1:
            gather_node(state.ties, state.rules, state.blocks, mover, state.mover)
        else:
            continue
        count = shortlist(state.rules, state.mover, state.screen, home, math.inf, options)
        for sign in (-1, 1):
            transfer(state, home, sign)
            if sign < 0:
                join_costs(state, options, costs[:count])
