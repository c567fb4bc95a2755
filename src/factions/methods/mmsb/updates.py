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
from factions.jit.kernel import helper, inline, summing_kernel
from factions.jit.lines import LINE, add, dot, least, load, padded_zeros, spread, store
from factions.jit.vectors import prefetch

TIED, LEFT_OUT, UNTIED = range(3)
CHANCE, SERIES = range(2)
# Judgements. The first two lines trade the accuracy of a node's update against its time.
_LIKELY, _NEGLIGIBLE = 0.3, 1e-6  # an untied pair this likely is not linearised; a share that adds no cost
_MOST_STEPS, _SETTLED, _MOST_NEWTON_STEPS, _SUMS_TO_ONE = 10, 2e-3, 50, 1.0001  # for EM; for its multiplier
_ENTRY_NATS, _VANISHING_TIES = 0.5, 0.02  # a role enters above this slope and leaves below so much of a tie
_INERTIA = 0.01  # ties imagined at the present shares, which keep a node without any from swinging
_AHEAD = 8  # slots whose partners' images are fetched in advance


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
    """What stays fixed during a sweep. Matrices go by way, and like the images have rows of whole lines."""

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


COST, _PULL, _SCATTER, _OLD, _SHARE, _COUNT, _GAMMA, _NEW = range(8)


def new_scratch(k: int, widest: int) -> Scratch:
    by_item = padded_zeros(k, widest + 1), *padded_zeros(3, widest + 1)
    return Scratch(
        padded_zeros(_NEW + 1, k), np.zeros(k, np.uint32), np.zeros(widest + 1, np.uint32), *by_item
    )


@helper
def _digamma(value: float) -> float:
    shifted = 0.0
    while value < 12:  # from there, the asymptotic series is good to a double's precision
        shifted, value = shifted - 1 / value, value + 1
    inverse = 1 / (value * value)
    series = 1 / 12 - inverse * (1 / 120 - inverse * (1 / 252 - inverse * (1 / 240 - inverse / 132)))
    return shifted + math.log(value) - 0.5 / value - inverse * series


@inline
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


@summing_kernel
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
def _fetch(pairs: Pairs, beliefs: Beliefs, node: int, slot: int) -> None:
    if slot < pairs.stop[node] and not pairs.exact:
        _, n_ways, n_kinds, k = beliefs.image.shape
        first = (int(pairs.neighbour[slot]) * n_ways + pairs.way[slot]) * n_kinds * k
        for line in range(first, first + n_kinds * k, LINE):
            prefetch(beliefs.image, line)
        if pairs.corrected:
            prefetch(pairs.meetings, int(pairs.tie[slot]))


@inline
def _note_item(
    scratch: Scratch, item: int, slot: int, weight: float, chances: Floats, base: float, slope: float
) -> None:
    """A pair that enters in full. Each role makes it base + slope * chance times as likely as it is now."""
    pull, scatter = scratch.by_role[_PULL], scratch.by_role[_SCATTER]
    for line in range(len(pull) // LINE):
        surplus = spread(slope) * load(chances, line) + spread(base - 1)
        weighted = spread(weight) * surplus
        store(pull, line, load(pull, line) + weighted)
        store(scatter, line, load(scatter, line) + weighted * surplus)
    scratch.items[item], scratch.weights[item] = slot, weight


@inline
def _begin(pairs: Pairs, beliefs: Beliefs, field: Field, node: int, by_role: Floats) -> None:
    """Take up the node's shares, and its cost as if all its pairs were observed and had no tie."""
    share, cost = by_role[_OLD], by_role[COST]
    for line in range(3 * len(share) // LINE):  # the next two rows as well
        store(cost, line, spread(0.0))
    for role in range(len(field.alpha)):
        share[role] = beliefs.share[node, role]
    for way in range(0 if pairs.exact else len(field.summed)):
        if pairs.takes_part[node, way]:
            add(cost, field.summed[way], pairs.propensity[node, way] if pairs.corrected else -1.0)
            for role in range(0 if pairs.corrected else len(field.alpha)):
                if share[role] > _NEGLIGIBLE:
                    add(cost, field.curvature[way, role], share[role])


@inline
def linearise(pairs: Pairs, beliefs: Beliefs, field: Field, node: int, scratch: Scratch) -> int:
    """List the node's informative pairs with their pull on each role, and linearise the rest as a cost.

    In the corrected form, that cost is the meetings that each role would expect.
    """
    _begin(pairs, beliefs, field, node, scratch.by_role)
    share, cost, n_items = scratch.by_role[_OLD], scratch.by_role[COST], 0
    _, n_ways, n_kinds, _ = beliefs.image.shape
    for slot in range(pairs.start[node], pairs.stop[node]):
        other, way, kind = pairs.neighbour[slot], pairs.way[slot], pairs.kind[slot]
        _fetch(pairs, beliefs, node, slot + _AHEAD)
        chances = beliefs.image[other, way, CHANCE]
        if pairs.corrected and kind == LEFT_OUT:
            add(cost, chances, -pairs.propensity[node, way] * pairs.propensity[other, n_ways - 1 - way])
            continue
        chance, factor = dot(share, chances), 0.0
        if not (pairs.exact or pairs.corrected):  # the sum over all nodes counted this pair by the series
            factor = -2 * field.quadratic * chance - (n_kinds <= SERIES)
            if n_kinds > SERIES:
                add(cost, beliefs.image[other, way, SERIES], 1.0)
        if kind == TIED or (kind == UNTIED and chance > _LIKELY):
            base, slope = (0.0, 1 / chance) if kind == TIED else (1 / (1 - chance), -1 / (1 - chance))
            weight = pairs.meetings[pairs.tie[slot]] if pairs.corrected else 1.0
            _note_item(scratch, n_items, slot, weight, chances, base, slope)
            n_items += 1
        elif kind == UNTIED:
            factor += 1 / (1 - chance)
        if factor:
            add(cost, chances, factor)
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


@inline
def _tabulate(
    pairs: Pairs, beliefs: Beliefs, n_items: int, n_roles: int, fixed: Floats, room: float, scratch: Scratch
) -> int:
    """The chance of each item's outcome under each role in play. Returns the number of lines that they fill."""
    values, floors, roles, n_lines = scratch.values, scratch.floors, scratch.roles, -(-n_items // LINE)
    for item in range(n_lines * LINE):
        slot = scratch.items[min(item, n_items - 1)]  # the padding repeats the last, with no weight
        chances = beliefs.image[pairs.neighbour[slot], pairs.way[slot], CHANCE]
        base, sign = (0.0, 1.0) if pairs.kind[slot] == TIED else (1.0, -1.0)
        for place in range(n_roles):
            values[roles[place], item] = base + sign * chances[roles[place]]
        floors[item] = 0.0
        if item >= n_items:
            scratch.weights[item] = 0.0
        for role in range(
            len(fixed) if room < 1 else 0
        ):  # the free shares are solved as if they summed to one
            if fixed[role] > 0:
                floors[item] += fixed[role] * (base + sign * chances[role]) / room
    for line in range(n_lines):
        shared = spread(math.inf)  # what every role shares says nothing, and would only slow EM down
        for place in range(n_roles):
            shared = least(shared, load(values[roles[place]], line))
        for place in range(n_roles):
            store(values[roles[place]], line, load(values[roles[place]], line) - shared)
        store(floors, line, load(floors, line) + shared)
    return n_lines


@inline
def _solve(pairs: Pairs, beliefs: Beliefs, field: Field, node: int, n_items: int, scratch: Scratch) -> bool:
    """EM over the roles that the node has, or that would raise its likelihood. False if there is only one."""
    share, by_role, roles = beliefs.share[node], scratch.by_role, scratch.roles
    cost, pull, shares, counts = by_role[COST], by_role[_PULL], by_role[_SHARE], by_role[_COUNT]
    row = node * (len(pairs.fixed) > 1)
    fixed, imagined = pairs.fixed[row], pairs.imagined[row]
    present_cost, n_roles, total, room = dot(by_role[_OLD], cost), 0, 0.0, 1.0
    for role in range(len(share)):
        if field.side[role] != pairs.side[node]:
            continue
        if not math.isnan(fixed[role]):
            room -= fixed[role]
            continue
        gain, holds = pull[role] - cost[role] + present_cost, beliefs.gamma[node, role] > field.alpha[role]
        if holds or gain > _ENTRY_NATS or field.alpha[role] + imagined[role] >= 0.5:
            entry = min(max(gain / (by_role[_SCATTER, role] + 1), 1 / (n_items + 2)), 0.5)
            roles[n_roles], shares[n_roles] = role, share[role] if holds else entry
            n_roles, total = n_roles + 1, total + shares[n_roles]
    if n_roles < 2:
        return False
    n_lines = _tabulate(pairs, beliefs, n_items, n_roles, fixed, room, scratch)
    for place in range(n_roles):
        shares[place] /= total

    ratios, costs = scratch.ratios[: n_lines * LINE], pull
    vanishing = min(max(0.5 / pairs.draws[node], _VANISHING_TIES / (n_items + 1)), 0.5 / n_roles)
    for _ in range(_MOST_STEPS):
        for line in range(n_lines):
            chances = load(scratch.floors, line)
            for place in range(n_roles):
                chances = chances + spread(shares[place]) * load(scratch.values[roles[place]], line)
            store(ratios, line, load(scratch.weights, line) / chances)
        for place in range(n_roles):
            lean = field.alpha[roles[place]] + imagined[roles[place]] - 0.5
            ties = dot(ratios, scratch.values[roles[place]]) + _INERTIA
            counts[place] = shares[place] * ties + max(lean, 0.0) + 1e-12
            costs[place] = room * cost[roles[place]] - min(lean, 0.0) / max(shares[place], 1e-12)
        _normalise(counts, costs, n_roles)
        change, n_left = 0.0, 0
        for place in range(n_roles):
            change += abs(counts[place] - shares[place])
            roles[n_left], shares[n_left] = roles[place], counts[place]
            n_left += (counts[place] > vanishing) | (
                field.alpha[roles[place]] + imagined[roles[place]] >= 0.5
            )
        n_roles = n_left
        if change < _SETTLED or n_roles == 1:
            break
    new, total = by_role[_NEW], 0.0
    for role in range(len(share)):
        new[role] = fixed[role] if fixed[role] > 0 else 0.0
    for place in range(n_roles):
        total += shares[place]
    for place in range(n_roles):
        new[roles[place]] = room * shares[place] / total
    return True


@inline
def _likelihood_rise(pairs: Pairs, beliefs: Beliefs, node: int, by_role: Floats) -> float:
    old, new, cost = by_role[_OLD], by_role[_NEW], by_role[COST]
    rise = 0.0 if pairs.exact else dot(old, cost) - dot(new, cost)
    for role in range(pairs.imagined.shape[1] * (len(pairs.imagined) > 1)):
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


@summing_kernel
def sweep(
    nodes: Ints, pairs: Pairs, beliefs: Beliefs, field: Field, monotone: bool, scratch: Scratch
) -> float:
    """Update some nodes in turn. Returns the total variation that their memberships moved by."""
    k = len(field.alpha)
    moved, new, gamma = 0.0, scratch.by_role[_NEW, :k], scratch.by_role[_GAMMA, :k]
    for place in range(len(nodes)):
        node, coming = nodes[place], nodes[min(place + 1, len(nodes) - 1)]
        prefetch(pairs.neighbour, int(pairs.start[nodes[min(place + 2, len(nodes) - 1)]]))
        n_items = linearise(pairs, beliefs, field, node, scratch)
        for slot in range(pairs.start[coming], pairs.start[coming] + _AHEAD):
            _fetch(pairs, beliefs, coming, slot)
        for line in range(int(coming) * k, (int(coming) + 1) * k, LINE):
            prefetch(beliefs.share, line)
            prefetch(beliefs.gamma, line)
        if not _solve(pairs, beliefs, field, node, n_items, scratch):
            continue
        share, side, draws = beliefs.share[node], pairs.side[node], pairs.draws[node]
        to_gamma(new, field.alpha, draws, gamma)
        rise = node_term(gamma, field, side, draws, new)
        if monotone:
            rise += _likelihood_rise(pairs, beliefs, node, scratch.by_role)
            if not rise - node_term(beliefs.gamma[node], field, side, draws, share) > 1e-7:  # over rounding
                continue
        for role in range(len(new)):
            step = new[role] - share[role]
            moved, share[role], beliefs.gamma[node, role] = moved + abs(step) / 2, new[role], gamma[role]
            for way in range(len(field.matrices) * (step != 0)):
                for kind in range(beliefs.image.shape[2] * (pairs.exact or abs(step) > 1e-12)):
                    add(beliefs.image[node, way, kind], field.matrices[way, kind, role], step)
    return moved
