"""Solving for one node's memberships at a time.

With the two roles of each pair summed out, the variational bound is the log-likelihood at memberships
p = exp(digamma(gamma)), normalised, plus a term for each node that is about (alpha - 1/2) ln p. The textbook
update counts every pair without a tie as evidence for the present belief, and so crawls. Here those pairs
enter as a cost that is linear in p, and each step solves for p with one Lagrange multiplier.

The degree-corrected form differs only in that cost, which is then exactly linear, and in what a tie weighs.
"""

import math
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Flags, Floats, Ints
from factions.jit.kernel import helper, inline, kernel, summing_kernel
from factions.jit.vectors import prefetch

TIED, LEFT_OUT, UNTIED = range(3)
CHANCE, SERIES = range(2)
# Judgements. The first two lines trade the accuracy of a node's update against its time.
_LIKELY, _NEGLIGIBLE = 0.3, 1e-6  # an untied pair this likely is not linearised; a share that adds no cost
_MOST_STEPS, _SETTLED, _MOST_NEWTON_STEPS, _SUMS_TO_ONE = 10, 2e-3, 50, 1.0001  # for EM; for its multiplier
_ENTRY_NATS, _VANISHING_TIES = 0.5, 0.02  # a role enters above this slope and leaves below so much of a tie
_INERTIA = 0.01  # ties imagined at the present shares, which keep a node without any from swinging
_AHEAD, _LINE = 3, 8  # slots whose partners' images are fetched in advance; doubles in a cache line


class Pairs(NamedTuple):
    """The exact form lists every observed pair. The linear form lists ties, likely ties and hidden pairs."""

    start: Ints
    stop: Ints
    neighbour: Ints
    way: Ints  # 1 where the neighbour is the sender
    kind: Ints
    tie: Ints  # in the corrected form, the slot's place in `meetings`
    takes_part: Flags  # by node and way
    side: Ints  # by node; all 0 with one mode
    draws: Floats  # by node: how many roles it draws, one for each observed pair or, if corrected, each tie
    exact: bool
    corrected: bool
    meetings: Floats  # in the corrected form, by tie
    propensity: Floats  # in the corrected form, by node and way
    fixed: Floats  # by node and role: a share that a prior fixes, or NaN. One such row stands for all
    imagined: Floats  # likewise: the ties in each role that a prior belief is worth


class Beliefs(NamedTuple):
    gamma: Floats
    share: Floats  # p
    image: Floats  # by node, way and kind: B p, or M p for the series, as a partner sees it
    # Where every block is sparse, M is -B to a few parts in 10^5, and the second kind is left out.


class Field(NamedTuple):
    """What stays fixed during a sweep. Matrices go by way."""

    alpha: Floats
    at_rest: Floats  # by role: exp(digamma), and the rest of the node's term, when gamma is alpha
    side: Ints  # by role: that of the nodes who can play it
    matrices: Floats  # by way and kind: B and M, with the partner's role first
    summed: Floats  # M p, over all partners; in the corrected form, t B p
    curvature: Floats  # the sum of (B p)(B p)' over all partners, times twice the next
    quadratic: float  # the series' coefficient of the squared chance


class Scratch(NamedTuple):
    by_role: Floats
    roles: Ints
    items: Ints  # the slots that enter in full
    values: Floats  # by role and item
    weights: Floats
    floors: Floats
    ratios: Floats


COST, _PULL, _SPREAD, _SHARE, _COUNT, _GAMMA, _NEW = range(7)


def new_scratch(k: int, widest: int) -> Scratch:
    by_item = np.zeros((k, widest + 1)), np.ones(widest + 1), np.zeros(widest + 1), np.zeros(widest + 1)
    return Scratch(np.zeros((7, k)), np.zeros(k, np.uint32), np.zeros(widest + 1, np.uint32), *by_item)


@helper
def _digamma(value: float) -> float:
    shifted = 0.0
    while value < 12:  # from there, the asymptotic series is good to a double's precision
        shifted, value = shifted - 1 / value, value + 1
    inverse = 1 / (value * value)
    series = 1 / 12 - inverse * (1 / 120 - inverse * (1 / 252 - inverse * (1 / 240 - inverse / 132)))
    return shifted + math.log(value) - 0.5 / value - inverse * series


@helper
def node_term(gamma: Floats, field: Field, side: int, draws: float, share: Floats) -> float:
    """Fill in p, and return the node's own term of the bound, but for the prior's constant."""
    term = scale = total = prior_total = 0.0
    for role in range(len(gamma)):
        if field.side[role] != side:
            share[role] = 0.0
            continue
        share[role], own = field.at_rest[0, role], field.at_rest[1, role]
        if gamma[role] != field.alpha[role]:
            digamma = _digamma(gamma[role])
            share[role] = math.exp(digamma)
            own = math.lgamma(gamma[role]) + (field.alpha[role] - gamma[role]) * digamma
        term, scale = term + own, scale + share[role]
        total, prior_total = total + gamma[role], prior_total + field.alpha[role]
    for role in range(len(gamma)):
        share[role] /= scale
    term = term + draws * math.log(scale) - math.lgamma(total)
    return term + (total - prior_total - draws) * _digamma(total)


@helper
def to_gamma(share: Floats, alpha: Floats, draws: float, gamma: Floats) -> None:
    """For large gamma, exp(digamma(gamma)) is gamma - 1/2. A role without a share rests at alpha."""
    scale = draws
    for role in range(len(share)):
        scale += (alpha[role] - 0.5) * (share[role] > 0)
    for role in range(len(share)):
        has_share = share[role] > 0 and draws > 0
        gamma[role] = max(share[role] * scale + 0.5, alpha[role]) if has_share else alpha[role]


@kernel
def restate(pairs: Pairs, beliefs: Beliefs, field: Field, from_shares: bool, first: int, end: int) -> float:
    """Recompute p from gamma, after first setting gamma from p if asked. Returns the nodes' terms."""
    terms = 0.0
    for node in range(first, end):
        if from_shares:
            to_gamma(beliefs.share[node], field.alpha, pairs.draws[node], beliefs.gamma[node])
        terms += node_term(
            beliefs.gamma[node], field, pairs.side[node], pairs.draws[node], beliefs.share[node]
        )
    return terms


@inline
def dot(one: Floats, other: Floats) -> float:
    total = 0.0
    for place in range(len(one)):
        total += one[place] * other[place]
    return total


@inline
def add(total: Floats, part: Floats, factor: float) -> None:
    for place in range(len(total)):
        total[place] += factor * part[place]


@inline
def _fetch_ahead(pairs: Pairs, beliefs: Beliefs, node: int, slot: int) -> None:
    if slot + _AHEAD < pairs.stop[node] and not pairs.exact:
        _, n_ways, n_kinds, k = beliefs.image.shape
        coming = int(pairs.neighbour[slot + _AHEAD]) * n_ways + pairs.way[slot + _AHEAD]
        for line in range(0, n_kinds * k, _LINE):
            prefetch(beliefs.image, coming * n_kinds * k + line)


@summing_kernel
def _list_meetings(pairs: Pairs, beliefs: Beliefs, field: Field, node: int, scratch: Scratch) -> int:
    """`linearise` for the corrected form, where the cost is the meetings that each role would expect."""
    share, by_role, own = beliefs.share[node], scratch.by_role, pairs.propensity[node]
    cost, pull, spread, n_items = by_role[COST], by_role[_PULL], by_role[_SPREAD], 0
    for way in range(len(own)):
        add(cost, field.summed[way], own[way] * pairs.takes_part[node, way])
    for slot in range(pairs.start[node], pairs.stop[node]):
        other, way = pairs.neighbour[slot], pairs.way[slot]
        _fetch_ahead(pairs, beliefs, node, slot)
        rates = beliefs.image[other, way, CHANCE]
        if pairs.kind[slot] == LEFT_OUT:
            add(cost, rates, -own[way] * pairs.propensity[other, len(own) - 1 - way])
            continue
        meetings, slope = pairs.meetings[pairs.tie[slot]], 1 / dot(share, rates)
        for role in range(len(share)):
            surplus = slope * rates[role] - 1
            pull[role] += meetings * surplus
            spread[role] += meetings * surplus * surplus
        scratch.items[n_items], scratch.weights[n_items] = slot, meetings
        n_items += 1
    return n_items


@summing_kernel
def linearise(pairs: Pairs, beliefs: Beliefs, field: Field, node: int, scratch: Scratch) -> int:
    """List the node's informative pairs with their pull on each role, and linearise the rest as a cost."""
    share, by_role = beliefs.share[node], scratch.by_role
    cost, pull, spread = by_role[COST], by_role[_PULL], by_role[_SPREAD]
    k, n_items, n_kinds = len(share), 0, beliefs.image.shape[2]
    sign = 1.0 if n_kinds > SERIES else -1.0
    for role in range(k):
        cost[role] = pull[role] = spread[role] = 0.0
    if pairs.corrected:
        return _list_meetings(pairs, beliefs, field, node, scratch)
    for way in range(0 if pairs.exact else len(field.summed)):
        if pairs.takes_part[node, way]:
            add(cost, field.summed[way], -1.0)
            for role in range(k):
                if share[role] > _NEGLIGIBLE:
                    add(cost, field.curvature[way, role], share[role])
    for slot in range(pairs.start[node], pairs.stop[node]):
        other, way, kind = pairs.neighbour[slot], pairs.way[slot], pairs.kind[slot]
        _fetch_ahead(pairs, beliefs, node, slot)
        chances = beliefs.image[other, way, CHANCE]
        chance = dot(share, chances)
        if not pairs.exact:
            series, bent = beliefs.image[other, way, n_kinds - 1], 2 * field.quadratic * chance
            for role in range(k):
                cost[role] += sign * series[role] - bent * chances[role]
        if kind == TIED or (kind == UNTIED and chance > _LIKELY):
            base, slope = (0.0, 1 / chance) if kind == TIED else (1 / (1 - chance), -1 / (1 - chance))
            for role in range(k):
                surplus = base + slope * chances[role] - 1
                pull[role], spread[role] = pull[role] + surplus, spread[role] + surplus * surplus
            scratch.items[n_items] = slot
            n_items += 1
        elif kind == UNTIED:
            add(cost, chances, 1 / (1 - chance))
    return n_items


@helper
def _normalise(counts: Floats, costs: Floats, n_roles: int) -> None:
    """Turn counts into the shares count / (cost + multiplier) that sum to one."""
    multiplier = -math.inf
    for role in range(n_roles):
        multiplier = max(multiplier, counts[role] - costs[role])
    total = 1.0
    for _ in range(_MOST_NEWTON_STEPS):
        total = slope = 0.0
        for role in range(n_roles):
            inverse = 1 / max(multiplier + costs[role], counts[role])
            total, slope = total + counts[role] * inverse, slope + counts[role] * inverse * inverse
        if total < _SUMS_TO_ONE:
            break
        multiplier += total * (total - 1) / slope
    total = 0.0
    for role in range(n_roles):
        counts[role] /= max(multiplier + costs[role], counts[role])
        total += counts[role]
    for role in range(n_roles):
        counts[role] /= total


@summing_kernel
def _solve(pairs: Pairs, beliefs: Beliefs, field: Field, node: int, n_items: int, scratch: Scratch) -> bool:
    """EM over the roles that the node has, or that would raise its likelihood. False if there is only one."""
    share, by_role, roles = beliefs.share[node], scratch.by_role, scratch.roles
    cost, pull, shares, counts = by_role[COST], by_role[_PULL], by_role[_SHARE], by_role[_COUNT]
    row = node * (len(pairs.fixed) > 1)
    fixed, imagined = pairs.fixed[row], pairs.imagined[row]
    present_cost, n_roles, total, room = dot(share, cost), 0, 0.0, 1.0
    for role in range(len(share)):
        if field.side[role] != pairs.side[node]:
            continue
        if not math.isnan(fixed[role]):
            room -= fixed[role]
            continue
        gain, holds = pull[role] - cost[role] + present_cost, beliefs.gamma[node, role] > field.alpha[role]
        if holds or gain > _ENTRY_NATS or field.alpha[role] + imagined[role] >= 0.5:
            entry = min(max(gain / (by_role[_SPREAD, role] + 1), 1 / (n_items + 2)), 0.5)
            roles[n_roles], shares[n_roles] = role, share[role] if holds else entry
            n_roles, total = n_roles + 1, total + shares[n_roles]
    if n_roles < 2:
        return False
    for item in range(n_items):
        slot, least = scratch.items[item], math.inf
        chances = beliefs.image[pairs.neighbour[slot], pairs.way[slot], CHANCE]
        tied = pairs.kind[slot] == TIED
        for place in range(n_roles):
            scratch.values[place, item] = chances[roles[place]] if tied else 1 - chances[roles[place]]
            least = min(least, scratch.values[place, item])
        scratch.floors[item] = least  # what every role shares says nothing, and would only slow EM down
        for place in range(n_roles):
            scratch.values[place, item] -= least
        if room < 1:  # the free shares are solved as if they summed to one
            for role in range(len(share)):
                if fixed[role] > 0:
                    chance = chances[role] if tied else 1 - chances[role]
                    scratch.floors[item] += fixed[role] * chance / room
    for place in range(n_roles):
        shares[place] /= total

    ratios, costs = scratch.ratios[:n_items], pull
    vanishing = min(max(0.5 / pairs.draws[node], _VANISHING_TIES / (n_items + 1)), 0.5 / n_roles)
    for _ in range(_MOST_STEPS):
        for item in range(n_items):
            ratios[item] = scratch.floors[item]
        for place in range(n_roles):
            add(ratios, scratch.values[place], shares[place])
        for item in range(n_items):
            ratios[item] = scratch.weights[item] / ratios[item]
        for place in range(n_roles):
            lean = field.alpha[roles[place]] + imagined[roles[place]] - 0.5
            ties = dot(ratios, scratch.values[place]) + _INERTIA
            counts[place] = shares[place] * ties + max(lean, 0.0) + 1e-12
            costs[place] = room * cost[roles[place]] - min(lean, 0.0) / max(shares[place], 1e-12)
        _normalise(counts, costs, n_roles)
        change = 0.0
        for place in range(n_roles):
            change += abs(counts[place] - shares[place])
            lean = field.alpha[roles[place]] + imagined[roles[place]] - 0.5
            shares[place] = counts[place] if counts[place] > vanishing or lean >= 0 else 0.0
        if change < _SETTLED:
            break
    new, total = by_role[_NEW], 0.0
    for role in range(len(new)):
        new[role] = fixed[role] if fixed[role] > 0 else 0.0
    for place in range(n_roles):
        total += shares[place]
    for place in range(n_roles):
        new[roles[place]] = room * shares[place] / total
    return True


@summing_kernel
def _likelihood_rise(pairs: Pairs, beliefs: Beliefs, node: int, new: Floats, cost: Floats) -> float:
    old = beliefs.share[node]
    rise = 0.0 if pairs.exact else dot(old, cost) - dot(new, cost)
    for role in range(len(new) * (len(pairs.imagined) > 1)):
        if pairs.imagined[node, role] > 0:
            rise += pairs.imagined[node, role] * math.log(new[role] / old[role])
    for slot in range(pairs.start[node], pairs.stop[node]):
        if pairs.kind[slot] != LEFT_OUT:
            chances = beliefs.image[pairs.neighbour[slot], pairs.way[slot], CHANCE]
            before, after = dot(old, chances), dot(new, chances)
            if pairs.corrected:
                rise += pairs.meetings[pairs.tie[slot]] * math.log(after / before)
            elif pairs.exact or pairs.kind[slot] == TIED or before > _LIKELY:  # the cost has the others
                rise += math.log(after / before if pairs.kind[slot] == TIED else (1 - after) / (1 - before))
    return rise


@kernel
def sweep(
    nodes: Ints, pairs: Pairs, beliefs: Beliefs, field: Field, monotone: bool, scratch: Scratch
) -> float:
    """Update some nodes in turn. Returns the total variation that their memberships moved by."""
    moved, new, gamma = 0.0, scratch.by_role[_NEW], scratch.by_role[_GAMMA]
    row = beliefs.image[0].size
    for place in range(len(nodes)):
        node, coming = nodes[place], nodes[min(place + 1, len(nodes) - 1)]
        for slot in range(pairs.start[coming], min(pairs.stop[coming], pairs.start[coming] + _AHEAD)):
            for line in range(0, row * (not pairs.exact), _LINE):
                prefetch(beliefs.image, int(pairs.neighbour[slot]) * row + line)
        if not _solve(pairs, beliefs, field, node, linearise(pairs, beliefs, field, node, scratch), scratch):
            continue
        share, side, draws = beliefs.share[node], pairs.side[node], pairs.draws[node]
        to_gamma(new, field.alpha, draws, gamma)
        rise = node_term(gamma, field, side, draws, new)
        if monotone:
            rise += _likelihood_rise(pairs, beliefs, node, new, scratch.by_role[COST])
            if not rise - node_term(beliefs.gamma[node], field, side, draws, share) > 1e-7:  # over rounding
                continue
        for role in range(len(new)):
            step = new[role] - share[role]
            moved, share[role], beliefs.gamma[node, role] = moved + abs(step) / 2, new[role], gamma[role]
            for way in range(len(field.matrices) * (step != 0)):
                for kind in range(beliefs.image.shape[2] * (pairs.exact or abs(step) > 1e-12)):
                    add(beliefs.image[node, way, kind], field.matrices[way, kind, role], step)
    return moved
