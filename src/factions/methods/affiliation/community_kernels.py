"""Kernels on one community at a time, against the rates that all the others give each tie."""

import math
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.jit.kernel import helper, inline, kernel
from factions.jit.singles import WIDTH, rough_log
from factions.jit.vectors import prefetch
from factions.methods.affiliation.gains import best_scale, tie_gain, vectors_for
from factions.methods.affiliation.network import STRONGEST, Network

# Judgements. The first three lines trade better proposals against time.
_GROWTH_PASSES, _SETTLED = 6, 1e-3  # nats
_HUB_SLOTS, _HUB_PER_MEMBER = 5000, 20  # a member with more slots than these allow is not scanned
_POWER_STEPS, _LAZINESS = 16, 0.4  # a lazier walk is slower, but does not swing between two sides
_UNDECIDED = 0.35  # of the typical leaning; more puts more nodes in both halves
_AHEAD, _LINE = 4, 16  # nodes whose slots are fetched in advance; slots in a cache line


class Workspace(NamedTuple):
    """The ties' rates, and scratch space."""

    rate: Floats  # by edge, without the background
    background: Floats  # one number
    strength: Floats  # by node: its strength in the community in hand; otherwise 0
    score: Floats  # by node
    memberships: Ints  # by node
    nodes: Ints
    members: Ints
    inner_edge: Ints  # by tie inside the community in hand
    inner_ends: Ints
    inner_rate: Floats
    inner_shape: Floats
    inner_weight: Floats


def new_workspace(n_nodes: int, n_edges: int) -> Workspace:
    room = n_edges + WIDTH + 1
    return Workspace(
        np.zeros(n_edges),
        np.zeros(1),
        np.zeros(n_nodes, np.float32),
        np.zeros(n_nodes, np.float32),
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
        prefetch(network.weight, slot)


@helper
def _collect(network: Network, work: Workspace, nodes: Ints, strengths: Floats) -> tuple[int, float]:
    """List a community's inner ties. Returns their number, and the strength products of all its observed pairs."""
    summed = squares = 0.0
    widest = 0  # its ties are met from their other ends, which spares the scan of a hub
    for place in range(len(nodes)):
        strength = strengths[place * (len(strengths) > 1)]
        work.strength[nodes[place]] = strength
        widest = place if _n_slots(network, nodes[place]) > _n_slots(network, nodes[widest]) else widest
        summed, squares = summed + strength, squares + float(strength) * strength
    mass, count = (summed * summed - squares) / 2, 0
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
            if network.weight[slot] < 0:
                mass -= own * work.strength[other]
                continue
            work.inner_edge[tie], work.inner_ends[tie, 0], work.inner_ends[tie, 1] = edge, node, other
            work.inner_rate[tie] = work.rate[edge] + work.background[0]
            work.inner_shape[tie], work.inner_weight[tie] = own * work.strength[other], network.weight[slot]
            count += 1
    if len(nodes):
        work.strength[nodes[widest]] = 0.0
    for padding in range(count, vectors_for(count) * WIDTH):
        work.inner_weight[padding] = 0.0
    return count, mass


@kernel
def shift(network: Network, work: Workspace, nodes: Ints, strengths: Floats, sign: int) -> float:
    """Add a community's rates to its ties, or with sign -1 take them off. Returns the objective's rise."""
    count, mass = _collect(network, work, nodes, strengths)
    for tie in range(count):
        edge = work.inner_edge[tie]
        rate = work.rate[edge] + sign * float(work.inner_shape[tie])
        work.rate[edge] = rate if rate > 1e-12 else 0.0  # rounding must not leave a rate behind
        if sign < 0:
            work.inner_rate[tie] = work.rate[edge] + work.background[0]
    gain = tie_gain(work.inner_rate, work.inner_shape, work.inner_weight, vectors_for(count), 1.0)
    for node in nodes:
        gain += network.rebate * (work.memberships[node] == (sign < 0))
        work.memberships[node] += sign
    return float(sign * (gain - mass - network.listing[len(nodes)]))


@kernel
def fill_rates(
    sources: Ints, targets: Ints, bounds: Ints, community: Ints, strength: Floats, rate: Floats
) -> None:
    """Some ties' rates from their two ends' sorted memberships: what shifting in every community would give."""
    for tie in range(len(rate)):
        one, other, summed = bounds[sources[tie]], bounds[targets[tie]], 0.0
        one_end, other_end = bounds[sources[tie] + 1], bounds[targets[tie] + 1]
        while one < one_end and other < other_end:
            first, second = community[one], community[other]
            summed += strength[one] * strength[other] * (first == second)
            one, other = one + np.uint32(first <= second), other + np.uint32(second <= first)
        rate[tie] = summed


@kernel
def fit_rate(network: Network, work: Workspace, nodes: Ints, strengths: Floats) -> tuple[float, float]:
    """The best factor for the strengths of a community not yet counted, and its worth then.

    One strength stands for all members.
    """
    count, mass = _collect(network, work, nodes, strengths)
    if count == 0:
        return 0.0, -math.inf
    ties, largest = 0.0, 0.0
    for tie in range(count):
        ties += work.inner_weight[tie]
    for strength in strengths:
        largest = max(largest, strength)
    arrays = work.inner_rate, work.inner_shape, work.inner_weight, vectors_for(count)
    cap = (STRONGEST / largest) ** 2
    scale = best_scale(*arrays, mass, min(ties / mass, cap), cap)
    worth = tie_gain(*arrays, scale) - scale * mass - network.listing[len(nodes)]
    for node in nodes:
        worth += network.rebate * (work.memberships[node] == 0)
    return math.sqrt(scale), worth


@inline
def _slot_gain(network: Network, work: Workspace, slot: int, rate: float, lift: np.float32) -> float:
    """Roughly, for a tie if its rate rises; a hidden pair just gives its cost back."""
    if network.weight[slot] <= 0:
        return rate
    have = np.float32(work.rate[network.edge[slot]] + work.background[0])
    surprise = max(np.float32(1) / have + np.float32(0.5), np.float32(1))
    return float(network.weight[slot] * rough_log(np.float32(1) + lift * surprise))


@kernel
def grow(
    network: Network, work: Workspace, seed: Ints, one: Floats, price_share: float, best: Ints
) -> tuple[int, float, float]:
    """From some nodes, the best community of equal strengths nearby: its size, strength and worth.

    Its members go to `best`. Joining costs a share of its price. `one` is an array holding 1.
    """
    members, size = work.members, len(seed)
    for place in range(size):
        members[place] = seed[place]
    best_size, best_strength, best_worth, best_aim = 0, 0.0, -math.inf, -math.inf
    for _ in range(_GROWTH_PASSES):
        strength, worth = fit_rate(network, work, members[:size], one)
        aim = worth + (1 - price_share) * network.listing[size]
        if aim <= best_aim + _SETTLED:
            break
        best_size, best_strength, best_worth, best_aim = size, strength, worth, aim
        rate, n_near, hub, has_hub = strength * strength, 0, _HUB_SLOTS + _HUB_PER_MEMBER * size, False
        lift = np.float32(math.expm1(rate))
        for place in range(size):
            _fetch_slots(network, members[:size], place)
            node = best[place] = members[place]
            work.strength[node] = 1.0
            if _n_slots(network, node) > hub:  # it brings no candidates, and counts for those of others
                has_hub = True
                continue
            for slot in range(network.start[node], network.stop[node]):
                other = network.neighbour[slot]
                work.nodes[np.uint64(n_near)] = other
                n_near += work.score[other] == 0
                work.score[other] += (
                    _slot_gain(network, work, slot, rate, lift) + 1e-6
                )  # so that it counts as met
        for node in work.nodes[: n_near * has_hub]:
            end = network.stop[node] if _n_slots(network, node) <= hub else 0
            for slot in range(network.start[node], end):
                other = network.neighbour[slot]
                if work.strength[other] > 0 and _n_slots(network, other) > hub:
                    work.score[node] += _slot_gain(network, work, slot, rate, lift)
        bar = rate * size + price_share * (network.listing[size + 1] - network.listing[size])
        size = 0
        for node in work.nodes[:n_near]:
            members[size] = node
            rebate = price_share * network.rebate * (work.memberships[node] == 0)
            size += work.score[node] > bar - rate * work.strength[node] - rebate
            work.score[node] = 0.0
        for node in best[:best_size]:
            work.strength[node] = 0.0
    return best_size, best_strength, best_worth


@kernel
def bisect(
    network: Network, work: Workspace, nodes: Ints, strengths: Floats, side: Floats, degree: Floats
) -> float:
    """Turn random numbers in `side` into the two sides of a counted community: 1, -1, or 0 for both.

    Returns the share of the ties between one-sided nodes that stay within a side. This is the power method
    on the community's lazy random walk.
    """
    count, _ = _collect(network, work, nodes, strengths)
    for place in range(len(nodes)):
        work.nodes[nodes[place]], degree[place] = place, 1e-9
    ends, weight, next_side = work.inner_ends, work.inner_shape, work.score
    for tie in range(count):
        weight[tie] *= work.inner_weight[tie] / work.inner_rate[tie]  # the share of the tie that it explains
        for end in range(2):
            ends[tie, end] = work.nodes[ends[tie, end]]
            degree[ends[tie, end]] += weight[tie]
    for _ in range(_POWER_STEPS):
        for tie in range(count):
            next_side[ends[tie, 0]] += weight[tie] * side[ends[tie, 1]]
            next_side[ends[tie, 1]] += weight[tie] * side[ends[tie, 0]]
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
