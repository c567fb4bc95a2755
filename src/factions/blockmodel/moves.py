"""Sweeps: offering each node, or each whole group, the groups on its shortlist."""

import math
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.blockmodel.blocks import Blocks, Mover, gather_group, gather_node, shift
from factions.blockmodel.costs import group_cost, join_cost
from factions.blockmodel.counting import Tables
from factions.blockmodel.screening import Screen, refresh, shortlist
from factions.blockmodel.ties import SENT, SIZE, Rules, Ties
from factions.jit.kernel import inline, kernel

MOVE_NODES, WEIGH_NODES, WEIGH_MERGES = range(3)
GREEDY = 1e9


class Offers(NamedTuple):
    """A row for each mover that is weighed, or one row of scratch. The first column is where it is now."""

    group: Ints
    cost: Floats  # relative to staying; infinite where the shortlist has ended


def new_offers(n_rows: int, n_options: int) -> Offers:
    return Offers(np.zeros((n_rows, n_options), np.uint32), np.full((n_rows, n_options), np.inf))


@inline
def _uniform(state: Ints) -> float:
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(state[0] >> np.uint64(11)) * 2.0**-53


@inline
def _choose(costs: Floats, count: int, coldness: float, state: Ints) -> int:
    """Draw an option with odds exp(-coldness * cost)."""
    least = 0
    for option in range(1, count):
        if costs[option] < costs[least] - 1e-9:
            least = option
    chosen, odds = least, 1.0
    for option in range(count * (coldness < GREEDY)):
        excess = coldness * (costs[option] - costs[least])
        if option != least and excess < 10:
            weight = math.exp(-excess)
            odds += weight
            if _uniform(state) * odds < weight:
                chosen = option
    return chosen


@kernel
def sweep(
    ties: Ties,
    rules: Rules,
    tables: Tables,
    blocks: Blocks,
    mover: Mover,
    screen: Screen,
    offers: Offers,
    task: int,
    schedule: Floats,
    state: Ints,
    first: int,
    end: int,
    refreshes: bool,
) -> tuple[float, int]:
    """One pass over some movers for each coldness in the schedule.

    Returns the change in description length, and the number of moves in the last pass.
    """
    k, change, n_moves = len(blocks.totals), 0.0, 0
    for coldness in schedule:
        if refreshes:
            refresh(rules, tables, blocks, screen)
        n_moves = 0
        for visited in range(first, end):
            home = visited if task == WEIGH_MERGES else int(blocks.label[visited])
            row = 0 if task == MOVE_NODES else visited
            options, costs = offers.group[row], offers.cost[row]
            if task == WEIGH_MERGES:
                gather_group(rules, blocks, visited, mover)
            elif blocks.totals[home, SIZE] > 1:
                gather_node(ties, rules, blocks, visited, mover)
            else:  # only a merge may empty a group
                options[0], costs[0] = home, 0.0
                continue
            # A quick score flatters the home group, whose rates include the mover's own ties.
            margin = 4 / coldness + 1 + 0.6 * mover.sizes[0] + 0.05 * mover.totals[SENT]
            if task != MOVE_NODES or rules.has_hidden:
                margin = math.inf
            count = shortlist(rules, mover, screen, home, k, margin, options)
            if count == 1 and task == MOVE_NODES:
                continue

            group, chosen = home, 0
            for sign in (-1, 1):
                shift(rules, blocks, mover, group, sign)
                blocks.own_cost[group] = group_cost(rules, tables, blocks.totals[group], mover.totals, 0)
                if sign < 0:
                    staying = 0.0
                    for option in range(count):
                        k_after = (k - (option > 0)) * (task == WEIGH_MERGES)
                        cost = join_cost(
                            rules, tables, ties.value_constants, blocks, mover, options[option], k_after
                        )
                        staying = cost if option == 0 else staying
                        costs[option] = cost - staying
                    chosen = _choose(costs, count, coldness, state) if task == MOVE_NODES else 0
                    group = int(options[chosen])
            if chosen:
                blocks.label[visited] = group
                change, n_moves = change + costs[chosen], n_moves + 1
    return change, n_moves
