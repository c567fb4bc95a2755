"""Reversible steps over partitions: a node's move, and the merge, split or new division of groups.

The target is exp(-description length) over partitions as sets of groups. The tallies keep some groups empty,
and which of those a new group takes makes no difference.

A node is taken out, and each group is offered to it by a chance that depends only on the other nodes. Its own
group is always among the options, and each option's odds are divided by its chance of being offered. That is a
Gibbs step given the offers, so nothing is ever rejected.

Merges and splits are those of Jain & Neal (2004), with the joint merge-split of Peixoto (2020). Two anchor nodes
are drawn without a look at the partition. The other members of their groups are divided afresh, and the last
sweep of that division is the proposal, whose chance is known.
"""

import math
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.blockmodel.blocks import gather_group, gather_node, side_of
from factions.blockmodel.costs import State, join_costs
from factions.blockmodel.moves import transfer
from factions.blockmodel.ties import COUNTED, ENDS, SECOND_SIDE, SIZE, Ties, as_int64, channel_of, mirror
from factions.blockmodel.upper import Upper, add_upper_costs, put_back
from factions.fitting.posterior.visits import Visits, draw_option, is_due
from factions.jit.chance import below, uniform
from factions.jit.kernel import helper, inline, kernel

# How a scan treats a node: it may go anywhere; it chooses between two groups; it seems to choose, but goes where
# it is wanted; it just goes there; or it stays, and the cost of merging its whole group is weighed.
_FREE, _CHOOSING, _FORCED, _PLACED, _WEIGHED = range(5)
# These trade the cost of a step against how far it moves. None of them changes the target.
_OFFERS = 4.0  # groups offered to a node for their ties to its neighbours
_LAUNCH_SWEEPS, _LONGEST_WALK, _FAR_ANCHOR = 2, 4, 0.1
_UNREACHED, OUTSIDE = -1, -2


class Walk(NamedTuple):
    """What a chain needs beside the search's state."""

    log_posterior: Floats  # one number
    log_prior: Floats  # by number of groups; minus infinity where it is not allowed
    floors: Ints  # the fewest groups on each side
    least_offer: float  # the chance that a group is offered although nothing speaks for it
    new_offer: float  # and that an empty one is
    usual_size: float  # larger unions of groups are divided less often, which bounds the work
    nodes: Ints  # all of them, in order
    members: Ints  # the rest is scratch: the two anchors, and then the other members of their groups
    queue: Ints
    before: Ints  # by node
    launch: Ints  # by node; OUTSIDE between steps
    appeal: Floats  # by group
    options: Ints
    log_offer: Floats  # by option
    costs: Floats  # by option
    upper: Upper | None  # of a nested model, whose chain moves only nodes


@inline
def _empty_group(totals: Ints) -> int:
    for group in range(len(totals)):
        if totals[group, SIZE] == 0:
            return group
    return -1


@inline
def _offer(state: State, walk: Walk, home: int, seed: Ints) -> int:
    """Fill in the options of a mover that is in no group. Returns how many."""
    network, rules, _, blocks, mover, _ = state
    k, appeal, side, total = len(blocks.totals), walk.appeal, side_of(mover.totals), 1e-9
    for group in range(k):
        appeal[group] = 0.0
    for column in mover.columns[: mover.sizes[0]]:
        channel = channel_of(rules, column, k)
        other, image = column - k * channel, mirror(rules, channel)
        ties = mover.ties[column] * network.traits[channel, COUNTED]
        if rules.assortative:
            appeal[other] += ties
        else:  # the groups to which the neighbour's group is tied
            weight = np.float32(ties / (blocks.totals[other, ENDS + 2 * image] + 1))
            row = blocks.ties[other, image * k :]
            for group in range(k):
                appeal[group] += weight * np.float32(row[group])
        total += ties
    count, scale, is_alone = as_int64(1), _OFFERS / total, blocks.totals[home, SIZE] == 0
    walk.options[0], walk.log_offer[0] = home, math.log(walk.new_offer)
    for group in range(k):
        chance = walk.least_offer + scale * appeal[group]
        if uniform(seed) >= chance and group != home:
            continue
        if blocks.totals[group, SIZE] and side_of(blocks.totals[group]) == side:
            place = 0 if group == home else count
            walk.options[place], walk.log_offer[place] = group, math.log(chance) if chance < 1 else 0.0
            count += group != home
    if not is_alone and uniform(seed) < walk.new_offer:
        empty = _empty_group(blocks.totals)
        walk.options[count], walk.log_offer[count] = empty, math.log(walk.new_offer)
        count += empty >= 0
    return int(count)


@inline
def _prior_change(walk: Walk, n_groups: Ints, side: int, gained: int) -> float:
    if n_groups[side] + gained < walk.floors[side]:
        return -math.inf
    return float(
        walk.log_prior[n_groups[0] + n_groups[1] + gained] - walk.log_prior[n_groups[0] + n_groups[1]]
    )


@helper
def _scan(
    state: State, walk: Walk, visits: Visits, nodes: Ints, how: int, one: int, other: int, wanted: Ints
) -> float:
    """Visit some nodes. Returns the log chance of the choices between `one` and `other`, or a merge's cost.

    Every kind of visit is here so that the costs, which are slow to compile, are inlined only once.
    """
    network, rules, _, blocks, mover, screen = state
    options, costs, log_chance = walk.options, walk.costs, 0.0
    for node in nodes:
        home = as_int64(blocks.label[node])
        if (how == _FREE and not is_due(visits, node)) or (how == _PLACED and wanted[node] == home):
            continue
        if how == _WEIGHED:
            gather_group(rules, blocks, home, mover)
        else:
            gather_node(network, rules, blocks, node, mover)
        options[0], options[1], chosen, side = home, one + other - home, 0, side_of(mover.totals)
        is_lifted = False
        for sign in (-1, 1):
            transfer(state, as_int64(options[chosen]), sign)
            if sign > 0:
                break
            count = _offer(state, walk, home, visits.seed) if how == _FREE else 2
            is_alone, costs[0] = as_int64(blocks.totals[home, SIZE] == 0), 0.0
            if count > 1:
                join_costs(state, options, costs[:count])
                is_lifted = add_upper_costs(walk.upper, rules, mover, options, costs[:count], as_int64(0))
            if how == _FREE:
                weights = walk.log_offer
                for option in range(count):
                    weights[option] = -costs[option] - weights[option]
                    gained = as_int64(blocks.totals[options[option], SIZE] == 0) - is_alone
                    if gained:
                        weights[option] += _prior_change(walk, screen.n_groups, side, gained)
                chosen = draw_option(visits, node, options, weights, count)
            elif how == _PLACED:
                chosen = 1
            elif how == _WEIGHED:
                log_chance = costs[1]
            else:
                odds, cheaper = math.exp(-abs(costs[1])), int(costs[1] < 0)
                chosen = cheaper ^ int(uniform(visits.seed) * (1 + odds) < odds)
                chosen = int(wanted[node] != home) if how == _FORCED else chosen
                log_chance -= math.log(1 + odds) + abs(costs[1]) * (chosen != cheaper)
            screen.n_groups[side] += as_int64(blocks.totals[options[chosen], SIZE] == 0) - is_alone
        if is_lifted:
            put_back(walk.upper, rules, as_int64(options[chosen]), as_int64(0))
        blocks.label[node] = options[chosen]
        walk.log_posterior[0] -= costs[chosen]
    return log_chance


@inline
def _second_anchor(network: Ties, first: int, seed: Ints) -> int:
    """Mostly the end of a short random walk, since groups that might merge are near each other."""
    node = first
    for _ in range(1 + below(seed, as_int64(_LONGEST_WALK))):
        n_slots = as_int64(network.stop[node]) - as_int64(network.start[node])
        if n_slots:
            node = as_int64(network.neighbour[as_int64(network.start[node]) + below(seed, n_slots)])
    return below(seed, len(network.start)) if node == first or uniform(seed) < _FAR_ANCHOR else node


@helper
def _divide(network: Ties, walk: Walk, members: Ints, one: int, other: int, seed: Ints) -> None:
    """A first division, into `launch`: by the nearer anchor, which suits dense groups, or at random."""
    launch, queue, n_queued = walk.launch, walk.queue, 2
    for node in members:
        launch[node] = _UNREACHED
    launch[members[0]], launch[members[1]], queue[0], queue[1] = one, other, members[0], members[1]
    for place in range(len(members) * (uniform(seed) < 2 / 3)):
        if place < n_queued:
            for slot in range(network.start[queue[place]], network.stop[queue[place]]):
                near = network.neighbour[slot]
                if launch[near] == _UNREACHED:
                    launch[near], queue[n_queued], n_queued = launch[queue[place]], near, n_queued + 1
    for node in members:
        if launch[node] == _UNREACHED:
            launch[node] = one if uniform(seed) < 0.5 else other


@kernel
def sweep(state: State, walk: Walk, visits: Visits, first: int, end: int, n_attempts: int) -> None:
    """Visit a run of nodes, and then attempt so many merges and splits."""
    network, blocks, seed, launch, before = state.ties, state.blocks, visits.seed, walk.launch, walk.before
    choosing, forced = as_int64(_CHOOSING), as_int64(_FORCED)
    placed, weighed = as_int64(_PLACED), as_int64(_WEIGHED)
    _scan(state, walk, visits, walk.nodes[first:end], as_int64(_FREE), first, first, launch)
    for _ in range(n_attempts):
        anchor = below(seed, len(launch))
        second = _second_anchor(network, anchor, seed)
        one, other = as_int64(blocks.label[anchor]), as_int64(blocks.label[second])
        side, was_split = network.totals[anchor, SECOND_SIDE], one != other
        gained = 0 if uniform(seed) < 0.5 else -1 if was_split else 1
        size = blocks.totals[one, SIZE] + was_split * blocks.totals[other, SIZE]
        if anchor == second or side != network.totals[second, SECOND_SIDE] or not (gained or was_split):
            continue
        other = other if was_split else _empty_group(blocks.totals)
        if other < 0 or uniform(seed) * size > walk.usual_size:
            continue
        # The step is taken if its log odds pass this bar, which most merges can be seen to miss at once.
        bar = math.log(1 - uniform(seed)) - _prior_change(walk, state.screen.n_groups, side, as_int64(gained))
        members, start = walk.members[:size], walk.log_posterior[0]
        members[0], members[1], n_listed = anchor, second, 2
        if bar == math.inf:
            continue
        if gained < 0 and -_scan(state, walk, visits, members[:1], weighed, one, other, launch) < bar:
            continue
        for node in range(len(launch)):
            if (
                (blocks.label[node] == one or blocks.label[node] == other)
                and node != anchor
                and node != second
            ):
                members[n_listed], n_listed = node, n_listed + 1
        for node in members:
            before[node] = blocks.label[node]

        _divide(network, walk, members, one, other, seed)
        _scan(state, walk, visits, members, placed, one, other, launch)
        for _ in range(_LAUNCH_SWEEPS):
            _scan(state, walk, visits, members[2:], choosing, one, other, launch)
        for node in members:
            launch[node] = one if gained < 0 else blocks.label[node]
        log_odds = _scan(state, walk, visits, members[2:], forced, one, other, before) if was_split else 0.0
        _scan(state, walk, visits, members, placed, one, other, launch)
        if gained >= 0:
            log_odds -= _scan(state, walk, visits, members[2:], choosing, one, other, launch)
        if not log_odds + walk.log_posterior[0] - start > bar:
            _scan(state, walk, visits, members, placed, one, other, before)
            walk.log_posterior[0] = start
        for node in members:
            launch[node] = OUTSIDE
