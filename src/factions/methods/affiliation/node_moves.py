"""Adding a node to communities, removing it from them, and refitting its strengths.

A node's ties become the columns of a small dense block, with a row for each community that it has or might
join. Pairs without a tie enter only through the communities' total strengths, so a sweep is linear in the edges.
"""

import math
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Flags, Floats, Ints
from factions.jit.kernel import helper, inline, kernel
from factions.jit.singles import WIDTH, load, rough_log, spread, store
from factions.methods.affiliation.gains import add_scaled, best_scale, tie_gain, vectors_for
from factions.methods.affiliation.network import STRONGEST, Network

CANDIDATES = 3
CROWDED = 200  # memberships, past which a node's row is searched rather than read
_WEAKEST_STATED = 0.3  # of a typical strength
_WORTHWHILE = 1e-3
_CUBIC_HOLDS = 2.0  # the rate up to which a cubic can stand in for expm1


class Rows(NamedTuple):
    """Each node's memberships, with room for a few more."""

    start: Ints
    n_held: Ints
    community: Ints
    strength: Floats


class Totals(NamedTuple):
    """By community."""

    strength: Floats
    size: Ints
    typical: Floats  # a member's strength: in the AGM, every member's


class Desk(NamedTuple):
    """Scratch space for one thread."""

    block: Floats  # by option and tie: the neighbour's strength in that community
    rates: Floats  # by tie, without the background
    without: Floats
    weight: Floats
    option_of: Ints  # by community: 1 + its row in the block, or 0
    promise: Floats  # by community: a rough gain from joining, and the ties that it would explain
    touched: Ints
    community: Ints  # by option
    strength: Floats
    kept_strength: Floats
    mass: Floats
    cost: Floats
    n_held: Ints  # one number


def new_desk(widest: int, most_memberships: int, k: int) -> Desk:
    width, options = -(-widest // WIDTH) * WIDTH + WIDTH, most_memberships + CANDIDATES
    return Desk(
        np.zeros((options + 1, width), np.float32),
        np.zeros(width, np.float32),
        np.zeros(width, np.float32),
        np.zeros(width, np.float32),
        np.zeros(k, np.uint32),
        np.zeros((k, 2), np.float32),
        np.zeros(k + 1, np.uint32),
        np.zeros(options, np.uint32),
        np.zeros(options),
        np.zeros(options),
        np.zeros(options),
        np.zeros(options),
        np.zeros(1, np.int64),
    )


@inline
def _offer(
    network: Network, totals: Totals, desk: Desk, option: int, community: int, strength: float
) -> None:
    others = totals.size[community] - (strength > 0)
    desk.community[option], desk.strength[option], desk.option_of[community] = community, strength, option + 1
    desk.mass[option] = totals.strength[community] - strength
    desk.cost[option] = network.listing[others + 1] - network.listing[others]


@helper
def _shortlist(
    network: Network, rows: Rows, totals: Totals, node: int, background: float, soft: bool, desk: Desk
) -> int:
    """Offer the node its own communities, then its neighbours' most promising. Returns the number of options."""
    n_options, n_touched = int(rows.n_held[node]), 0
    for option in range(n_options):
        entry = rows.start[node] + option
        _offer(network, totals, desk, option, rows.community[entry], rows.strength[entry])
    for slot in range(network.start[node], network.stop[node]):
        other, weight = network.neighbour[slot], network.weight[slot]
        if weight < 0 or rows.n_held[other] > CROWDED:  # a tie to a node that is everywhere favours nowhere
            continue
        first, end, rate = rows.start[other], rows.start[other] + rows.n_held[other], background
        for entry in range(first, end):
            option = desk.option_of[rows.community[entry]]
            rate += desk.strength[np.uint32(max(option, 1) - 1)] * rows.strength[entry] * (option > 0)
        surprise = np.float32(1 / rate + 0.5 if rate < 2 else 1.0)  # about 1 over the tie's chance
        for entry in range(first, end):
            community = rows.community[entry]
            added = totals.typical[community] * rows.strength[entry]
            lift = added * (np.float32(1) + added * (np.float32(0.5) + added * np.float32(0.25)))
            if added > _CUBIC_HOLDS:
                lift = np.float32(math.expm1(added))
            lift *= surprise
            desk.touched[np.uint64(n_touched)] = community
            n_touched += desk.promise[community, 1] == 0
            desk.promise[community, 0] += weight * rough_log(np.float32(1) + lift)
            desk.promise[community, 1] += weight * lift / (np.float32(1) + lift) + np.float32(1e-20)

    for community in desk.touched[:n_touched]:
        expected, explained = (
            totals.typical[community] * totals.strength[community],
            desk.promise[community, 1],
        )
        gain = desk.promise[community, 0] - expected
        if soft and explained < expected:  # it could join weakly
            gain += expected - explained - explained * rough_log(expected / explained)
        size = totals.size[community]
        gain -= (network.listing[size + 1] - network.listing[size] - network.rebate * (n_options == 0)) / 2
        desk.promise[community, 0] = gain if desk.option_of[community] == 0 else 0.0
    room = min(CANDIDATES, rows.start[node + 1] - rows.start[node] - n_options)
    for _ in range(room if n_touched else 0):
        best = desk.touched[0]
        for community in desk.touched[:n_touched]:
            best = community if desk.promise[community, 0] > desk.promise[best, 0] else best
        if desk.promise[best, 0] <= 0:
            break
        _offer(network, totals, desk, n_options, best, 0.0)
        desk.promise[best, 0], n_options = 0.0, n_options + 1
    for community in desk.touched[:n_touched]:
        desk.promise[community, 0] = desk.promise[community, 1] = 0.0
    for belief in range(network.belief_start[node], network.belief_start[node + 1]):
        row = desk.option_of[network.belief_community[belief]]
        if row:
            desk.cost[row - 1] -= network.belief_odds[belief]
    return n_options


@inline
def _search(ordered: Ints, first: int, count: int, wanted: int) -> int:
    """Its position among so many sorted entries, or -1."""
    low, high = np.int64(first), np.int64(first + count - 1)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ordered[middle] < wanted else (low, middle)
    return int(low) if ordered[low] == wanted else -1


@helper
def _lay_out(network: Network, rows: Rows, node: int, n_options: int, desk: Desk) -> int:
    """Fill the block and the ties' rates. Returns the number of vectors in use."""
    n_vectors, n_ties = vectors_for(network.stop[node] - network.start[node]), 0
    for vector in range(n_vectors):
        store(desk.rates, vector, spread(0))
        store(desk.weight, vector, spread(0))
        for option in range(n_options):
            store(desk.block[option + 1], vector, spread(0))
    for slot in range(network.start[node], network.stop[node]):
        other, is_tie = network.neighbour[slot], network.weight[slot] > 0
        first, n_held = int(rows.start[other]), int(rows.n_held[other])
        for turn in range(n_options if n_held > CROWDED else n_held):
            entry = (
                _search(rows.community, first, n_held, desk.community[turn])
                if n_held > CROWDED
                else first + turn
            )
            if entry < 0:
                continue
            row = desk.option_of[rows.community[np.uint64(entry)]]
            if is_tie:
                desk.block[row, np.uint64(n_ties)] = rows.strength[entry]  # row 0 takes what is not on offer
            elif row:
                desk.mass[row - 1] -= rows.strength[entry]
        if is_tie:
            desk.weight[np.uint64(n_ties)] = network.weight[slot]
            n_ties += 1
    for option in range(n_options):
        add_scaled(desk.rates, desk.block[option + 1], n_vectors, desk.strength[option])
    return n_vectors


@helper
def _reconsider(
    totals: Totals,
    desk: Desk,
    option: int,
    n_vectors: int,
    background: float,
    rebate: float,
    soft: bool,
    forced: bool,
) -> float:
    """Give the node its best strength in one community, perhaps none. Returns the objective's rise."""
    shape, held, mass, cost = (
        desk.block[option + 1],
        desk.strength[option],
        desk.mass[option],
        desk.cost[option],
    )
    if desk.n_held[0] == (held > 0):
        cost -= rebate
    add_scaled(desk.rates, shape, n_vectors, -held)
    for vector in range(n_vectors):
        store(desk.without, vector, load(desk.rates, vector) + spread(background))
    strength = held if held else float(totals.typical[desk.community[option]])
    worth = tie_gain(desk.without, shape, desk.weight, n_vectors, strength) - strength * mass - cost
    before = worth if held else 0.0
    if soft:
        rival = best_scale(desk.without, shape, desk.weight, n_vectors, mass, strength, STRONGEST)
        if desk.cost[option] < 0:  # a prior holds the node here, and a member cannot have no strength
            rival = max(rival, _WEAKEST_STATED * totals.typical[desk.community[option]])
        rival_worth = tie_gain(desk.without, shape, desk.weight, n_vectors, rival) - rival * mass - cost
        if rival_worth > worth:
            strength, worth = rival, rival_worth
    stays = worth > (-cost / 2 if forced else -_WORTHWHILE if held else _WORTHWHILE) and (
        mass > 1e-6 or desk.cost[option] < 0
    )
    desk.strength[option] = strength if stays else 0.0
    desk.n_held[0] += stays - (held > 0)
    add_scaled(desk.rates, shape, n_vectors, desk.strength[option])
    return float(worth * stays - before)


@kernel
def adopt_rows(
    nodes: Ints, network: Network, proposed: Rows, rows: Rows, totals: Totals, active: Flags
) -> None:
    """Make the proposed memberships the real ones, and wake the neighbours of nodes that changed much."""
    for node in nodes:
        first, changed = rows.start[node], rows.n_held[node] != proposed.n_held[node]
        for entry in range(first, first + rows.n_held[node]):
            totals.strength[rows.community[entry]] -= rows.strength[entry]
            totals.size[rows.community[entry]] -= 1
        for entry in range(first, first + proposed.n_held[node]):
            community, strength = proposed.community[entry], proposed.strength[entry]
            changed |= (
                community != rows.community[entry] or abs(strength - rows.strength[entry]) > 0.15 * strength
            )
            rows.community[entry], rows.strength[entry] = community, strength
            totals.strength[community] += strength
            totals.size[community] += 1
        rows.n_held[node], active[node] = proposed.n_held[node], changed
        for slot in range(network.start[node], network.stop[node] if changed else network.start[node]):
            active[network.neighbour[slot]] = True


@kernel
def move_nodes(
    nodes: Ints,
    network: Network,
    rows: Rows,
    proposed: Rows,
    totals: Totals,
    active: Flags,
    background: float,
    soft: bool,
    at_once: bool,
    desk: Desk,
) -> float:
    """Propose new memberships for some nodes, and adopt each if `at_once`. Returns the objective's rise."""
    rise = 0.0
    for place in range(len(nodes)):
        node = nodes[place]
        n_options, n_own = (
            _shortlist(network, rows, totals, node, background, soft, desk),
            int(rows.n_held[node]),
        )
        n_vectors, desk.n_held[0] = _lay_out(network, rows, node, n_options, desk), n_own
        for option in range(n_options):
            rise += _reconsider(totals, desk, option, n_vectors, background, network.rebate, soft, False)
        if 0 < n_own < n_options and desk.strength[n_own] == 0:
            # The best newcomer may pay only in exchange for a community that the node has.
            for option in range(n_options):
                desk.kept_strength[option] = desk.strength[option]
            exchange = _reconsider(totals, desk, n_own, n_vectors, background, network.rebate, soft, True)
            for option in range(n_own + 1 if desk.strength[n_own] else 0):
                exchange += _reconsider(
                    totals, desk, option, n_vectors, background, network.rebate, soft, False
                )
            rise += exchange * (exchange > _WORTHWHILE)
            for option in range(n_options * (exchange <= _WORTHWHILE)):
                desk.strength[option] = desk.kept_strength[option]

        entry = rows.start[node]
        for option in range(n_options):
            desk.option_of[desk.community[option]] = 0
            if desk.strength[option]:
                at = np.int64(entry)  # a row stays sorted by community
                while at > rows.start[node] and proposed.community[at - 1] > desk.community[option]:
                    proposed.community[at], proposed.strength[at] = (
                        proposed.community[at - 1],
                        proposed.strength[at - 1],
                    )
                    at -= 1
                proposed.community[at], proposed.strength[at] = desk.community[option], desk.strength[option]
                entry += 1
        proposed.n_held[node] = entry - rows.start[node]
        if at_once:
            adopt_rows(nodes[place : place + 1], network, proposed, rows, totals, active)
    return rise
