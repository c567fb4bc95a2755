"""Compiled steps on one community at a time, against the rates that all the others give each tie."""

import math
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.jit.kernel import helper, inline, kernel
from factions.jit.singles import WIDTH, rough_log
from factions.jit.vectors import prefetch
from factions.methods.affiliation.gains import best_scale, rough_lift, tie_gain, vectors_for
from factions.methods.affiliation.lists import Rows, strength_in
from factions.methods.affiliation.network import SMALLEST, STRONGEST, Network

# Judgements. The first three lines trade better proposals against time.
_GROWTH_PASSES, _SETTLED = 6, 1e-3  # nats
_HUB_SLOTS, _HUB_PER_MEMBER = 5000, 20  # a member with more slots than these allow is not scanned
_POWER_STEPS, _LAZINESS = 16, 0.4  # a lazier walk is slower, but does not swing between two sides
_UNDECIDED = 0.35  # of the typical leaning; more puts more nodes in both halves
_WEAKEST = 1e-4  # a strength that is not yet none
_STREAMS = 4  # of ties, taken by turns, so that one addition to a node need not wait for the last
_LONG_ROWS = 40  # memberships of a tie's two ends, past which the longer row is searched
_AHEAD, _LINE = 4, 16  # nodes whose slots are fetched in advance; slots in a cache line

Members = tuple[Ints, Floats]  # a community's nodes, and their strengths


class Workspace(NamedTuple):
    """The ties' rates, and scratch space."""

    rate: Floats  # by edge, without the background
    floor: Floats  # by edge
    strength: Floats  # by node: its strength in the community in hand; otherwise 0
    score: Floats  # by node
    shape: Floats  # by member
    memberships: Ints  # by node
    nodes: Ints
    members: Ints
    inner_edge: Ints  # by tie inside the community in hand
    inner_ends: Ints
    inner_rate: Floats
    inner_shape: Floats
    inner_floor: Floats


def new_workspace(n_nodes: int, floor: Floats) -> Workspace:
    n_edges = len(floor)
    room = n_edges + WIDTH + 1
    return Workspace(
        np.zeros(n_edges),
        floor,
        np.zeros(n_nodes, np.float32),
        np.zeros(n_nodes, np.float32),
        np.zeros(n_nodes + 1, np.float32),
        np.zeros(n_nodes, np.int32),
        np.zeros(n_nodes + 1, np.uint32),
        np.zeros(n_nodes + 1, np.uint32),
        np.zeros(room + n_nodes, np.uint32),  # one node's unobserved pairs wait here too
        np.zeros((room, 2), np.uint32),
        np.zeros(room, np.float32),
        np.zeros(room, np.float32),
        np.zeros(room, np.float32),
    )


@inline
def _n_slots(network: Network, node: int) -> int:
    return int(network.stop[node] - network.start[node])


@inline
def _fetch_slots(network: Network, nodes: Ints, place: int) -> None:
    """A community's nodes lie far apart in a large network, so ask early for the ties of those to come."""
    prefetch(network.start, int(nodes[min(place + 2 * _AHEAD, len(nodes) - 1)]))
    prefetch(network.stop, int(nodes[min(place + 2 * _AHEAD, len(nodes) - 1)]))
    first = int(network.start[nodes[min(place + _AHEAD, len(nodes) - 1)]])
    for slot in range(first, first + 2 * _LINE, _LINE):
        prefetch(network.neighbour, slot)
        prefetch(network.edge, slot)


@inline
def _pair_mass(network: Network, total: float, second_side: float, squares: float) -> float:
    """The sum of the strengths' products over the pairs that can be tied, from their sums."""
    return (total - second_side) * second_side if network.across else (total * total - squares) / 2


@helper
def _collect(network: Network, work: Workspace, members: Members) -> tuple[int, float]:
    """List a community's inner ties. Returns their number, and the strength products of all its observed pairs."""
    nodes, strengths = members
    summed = second_side = squares = 0.0
    widest = 0  # its ties are met from their other ends, which spares the scan of a hub
    for place in range(len(nodes)):
        strength = strengths[place]
        work.strength[nodes[place]] = strength
        widest = place if _n_slots(network, nodes[place]) > _n_slots(network, nodes[widest]) else widest
        summed, squares = summed + strength, squares + float(strength) * strength
        second_side += strength * network.side[nodes[place]]
    mass, count = _pair_mass(network, summed, second_side, squares), 0
    for place in range(len(nodes)):
        _fetch_slots(network, nodes, place)
        if place == widest:
            continue
        node = nodes[place]
        own, first = work.strength[node], count
        work.strength[node] = 0.0  # so that each tie is met once
        for slot in range(network.start[node], network.stop[node]):
            work.inner_edge[np.uint64(count)] = slot
            count += work.strength[network.neighbour[slot]] > 0
        end, count = count, first
        for found in range(first, end):
            slot = work.inner_edge[found]
            other, edge, tie = network.neighbour[slot], network.edge[slot], np.uint64(count)
            if edge >= network.n_ties:
                mass -= own * work.strength[other]
                continue
            work.inner_edge[tie], work.inner_ends[tie, 0], work.inner_ends[tie, 1] = edge, node, other
            work.inner_rate[tie], work.inner_floor[tie] = work.rate[edge], work.floor[edge]
            work.inner_shape[tie] = own * work.strength[other]
            count += 1
    if len(nodes):
        work.strength[nodes[widest]] = 0.0
    for padding in range(count, vectors_for(count) * WIDTH):
        work.inner_shape[padding], work.inner_floor[padding] = 0.0, 1.0
    return count, mass


@helper
def _add_rates(work: Workspace, count: int, factor: float) -> None:
    """To the collected ties. Their inner rates are left as they are without the community."""
    for tie in range(count):
        edge = work.inner_edge[tie]
        rate = work.rate[edge] + factor * float(work.inner_shape[tie])
        work.rate[edge] = rate if rate > 1e-12 else 0.0  # rounding must not leave a rate behind
        if factor < 0:
            work.inner_rate[tie] = work.rate[edge]


@inline
def _price(network: Network, work: Workspace, nodes: Ints, is_counted: bool) -> float:
    n_alone = 0
    for node in nodes:
        n_alone += work.memberships[node] == is_counted
    return float(network.listing[len(nodes)] - network.rebate * n_alone)


@helper
def shift(network: Network, work: Workspace, members: Members, sign: int) -> float:
    """Add a community's rates to its ties, or with sign -1 take them off. Returns the objective's rise.

    With sign 0 nothing changes, and the rise is that of adding it.
    """
    nodes = members[0]
    if not len(nodes):
        return 0.0
    count, mass = _collect(network, work, members)
    _add_rates(work, count * abs(sign), float(sign))
    worth = tie_gain(work.inner_rate, work.inner_shape, work.inner_floor, vectors_for(count), 1.0)
    worth -= mass + _price(network, work, nodes, sign < 0)
    for node in nodes:
        work.memberships[node] += sign
    return -worth if sign < 0 else worth


@kernel
def fill_rates(sources: Ints, targets: Ints, rows: Rows, rate: Floats) -> None:
    """Some ties' rates from their two ends' sorted memberships: what shifting in every community would give."""
    bounds, _, community, strength = rows
    for tie in range(len(rate)):
        one, other, summed = bounds[sources[tie]], bounds[targets[tie]], 0.0
        one_end, other_end = bounds[sources[tie] + 1], bounds[targets[tie] + 1]
        if one_end - one + other_end - other > _LONG_ROWS:
            longer = targets[tie]
            if one_end - one > other_end - other:
                one, one_end, longer = other, other_end, sources[tie]
            for entry in range(one, one_end):
                summed += strength[entry] * strength_in(rows, longer, community[entry])
            one = one_end
        while one < one_end and other < other_end:
            first, second = community[one], community[other]
            summed += strength[one] * strength[other] * (first == second)
            one, other = one + np.uint32(first <= second), other + np.uint32(second <= first)
        rate[tie] = summed


@helper
def _best_rate(
    work: Workspace, strengths: Floats, count: int, mass: float, soft: bool
) -> tuple[float, float]:
    """The best factor for the strengths of the collected community, and the likelihood's rise then."""
    if count == 0:
        return _WEAKEST, -math.inf
    largest = mean = 0.0
    for strength in strengths:
        largest, mean = max(largest, strength), mean + strength / len(strengths)
    rates, shape, floors, n_vectors = work.inner_rate, work.inner_shape, work.inner_floor, vectors_for(count)
    cap = (STRONGEST / (largest if soft else mean)) ** 2
    scale = best_scale(rates, shape, floors, n_vectors, mass, min(count / mass, cap), cap)
    return max(math.sqrt(scale), _WEAKEST), tie_gain(rates, shape, floors, n_vectors, scale) - scale * mass


@inline
def _is_allowed(least_size: int, size: int, n_ties: int) -> bool:
    """A community has as many ties as members, or half of its pairs tied. A larger star or chain is
    connected but not cohesive, and only a given k can force one."""
    is_cohesive = n_ties >= min(size, size * (size - 1) / 4)
    return size >= least_size and (is_cohesive or least_size < SMALLEST)


@helper
def refit(network: Network, work: Workspace, members: Members, is_counted: bool) -> float:
    """Set a community's strengths to their best rate. Returns its worth, which is -inf if it may not be one."""
    nodes, strengths = members
    count, mass = _collect(network, work, members)
    held = -math.inf
    if is_counted:
        _add_rates(work, count, -1.0)
        held = tie_gain(work.inner_rate, work.inner_shape, work.inner_floor, vectors_for(count), 1.0) - mass
    factor, gain = _best_rate(work, strengths, count, mass, network.soft)
    is_allowed = count > 0 and _is_allowed(network.least_size, len(nodes), count)
    if is_counted and not (is_allowed and gain > held):
        factor, gain = 1.0, held
    for place in range(len(nodes)):
        strengths[place] *= np.float32(factor)
    _add_rates(work, count * is_counted, factor * factor)
    return gain - _price(network, work, nodes, is_counted) if is_allowed else -math.inf


@inline
def _slot_gain(network: Network, work: Workspace, slot: int, added: float) -> float:
    """Roughly, for a tie if its rate rises; a hidden pair just gives its cost back."""
    edge = network.edge[slot]
    if edge >= network.n_ties:
        return added
    return float(rough_log(np.float32(1) + rough_lift(added, work.rate[edge], work.floor[edge])))


@helper
def grow(
    network: Network, work: Workspace, free: Members, size: int, price_share: float
) -> tuple[int, float]:
    """From the first so many nodes of `free`, the best community nearby whose strengths follow its members' scales.

    It is written over them. Returns its size and its worth. Joining costs a share of its price.
    """
    (best, best_strengths), members, scale = free, work.members, network.scale
    for place in range(size):
        members[place] = best[place]
    best_size, best_strength, best_worth, best_ties, best_aim = 0, 0.0, -math.inf, 0, -math.inf
    for _ in range(_GROWTH_PASSES):
        summed = second_side = 0.0
        for place in range(size):
            own = work.shape[place] = scale[members[place]]
            summed, second_side = summed + own, second_side + own * network.side[members[place]]
        n_ties, mass = _collect(network, work, (members[:size], work.shape[:size]))
        strength, worth = _best_rate(work, work.shape[:size], n_ties, mass, network.soft)
        worth -= _price(network, work, members[:size], False)
        aim = worth + (1 - price_share) * network.listing[size]
        if aim <= best_aim + _SETTLED:
            break
        best_size, best_strength, best_worth, best_ties, best_aim = size, strength, worth, n_ties, aim
        rate, n_near, hub, has_hub = strength * strength, 0, _HUB_SLOTS + _HUB_PER_MEMBER * size, False
        for place in range(size):
            _fetch_slots(network, members[:size], place)
            node = best[place] = members[place]
            work.strength[node] = scale[node]
            if _n_slots(network, node) > hub:  # it brings no candidates, and counts for those of others
                has_hub = True
                continue
            for slot in range(network.start[node], network.stop[node]):
                other = network.neighbour[slot]
                work.nodes[np.uint64(n_near)] = other
                n_near += work.score[other] == 0
                gain = _slot_gain(network, work, slot, rate * scale[node] * scale[other])
                work.score[other] += gain + 1e-6  # so that it counts as met
        for node in work.nodes[: n_near * has_hub]:
            end = network.stop[node] if _n_slots(network, node) <= hub else 0
            for slot in range(network.start[node], end):
                other = network.neighbour[slot]
                if work.strength[other] > 0 and _n_slots(network, other) > hub:
                    work.score[node] += _slot_gain(network, work, slot, rate * scale[node] * scale[other])
        price = price_share * (network.listing[size + 1] - network.listing[size])
        size = 0
        for node in work.nodes[:n_near]:
            members[size] = node
            rebate = price_share * network.rebate * (work.memberships[node] == 0)
            partners = second_side if network.side[node] ^ network.across else summed - second_side
            partners -= work.strength[node] * (1 - network.across)
            size += work.score[node] > rate * scale[node] * partners + price - rebate
            work.score[node] = 0.0
        for node in best[:best_size]:
            work.strength[node] = 0.0
    for place in range(best_size):
        best_strengths[place] = scale[best[place]] * np.float32(best_strength)
    return best_size, best_worth if _is_allowed(network.least_size, best_size, best_ties) else -math.inf


@helper
def bisect(network: Network, work: Workspace, members: Members, side: Floats) -> float:
    """Turn random numbers in `side` into the two sides of a counted community: 1, -1, or 0 for both.

    Returns the share of the ties between one-sided nodes that stay within a side. This is the power method
    on the community's lazy random walk.
    """
    nodes, degree = members[0], work.shape
    count, _ = _collect(network, work, members)
    for place in range(len(nodes)):
        work.nodes[nodes[place]], degree[place] = place, 1e-9
    ends, weight, next_side = work.inner_ends, work.inner_shape, work.score
    for tie in range(count):
        weight[tie] /= work.inner_rate[tie] + work.inner_floor[tie]  # the share of the tie that it explains
        for end in range(2):
            ends[tie, end] = work.nodes[ends[tie, end]]
            degree[ends[tie, end]] += weight[tie]
    stride = np.uint64(vectors_for(count) * WIDTH // _STREAMS)
    for padding in range(count, vectors_for(count) * WIDTH):
        ends[padding, 0] = ends[padding, 1] = 0
    for _ in range(_POWER_STEPS):
        for first in range(stride):
            for stream in range(np.uint64(_STREAMS)):
                at = np.uint64(first + stream * stride)
                one, other, share = ends[at, 0], ends[at, 1], weight[at]
                next_side[one] += share * side[other]
                next_side[other] += share * side[one]
        mean = volume = 0.0
        for place in range(len(nodes)):
            side[place], next_side[place] = _LAZINESS * side[place] + next_side[place] / degree[place], 0.0
            mean, volume = mean + degree[place] * side[place], volume + degree[place]
        for place in range(len(nodes)):
            side[place] -= mean / volume
    within, whole, squares = 0.0, 1e-9, 0.0
    for place in range(len(nodes)):
        squares += side[place] ** 2 / len(nodes)
    for place in range(len(nodes)):
        side[place] = 0.0 if side[place] ** 2 < _UNDECIDED**2 * squares else 1.0 if side[place] > 0 else -1.0
    for tie in range(count):
        agreement = side[ends[tie, 0]] * side[ends[tie, 1]]
        within, whole = within + weight[tie] * (agreement > 0), whole + weight[tie] * abs(agreement)
    return within / whole
