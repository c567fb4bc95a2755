"""Adding a node to communities, removing it from them, and refitting its strengths.

A node's ties become the columns of a small dense block, with a row for each community that it has or might
join. Pairs without a tie enter only through the communities' total strengths, so a sweep is linear in the edges.
"""

from typing import NamedTuple

import numpy as np

from factions.base.arrays import Flags, Floats, Ints
from factions.jit.kernel import helper, inline, kernel
from factions.jit.singles import WIDTH, rough_log, spread, store
from factions.methods.affiliation.gains import add_scaled, best_scale, rough_lift, tie_gain, vectors_for
from factions.methods.affiliation.lists import Rows
from factions.methods.affiliation.network import STRONGEST, Network

# Judgements. The first three trade moves that are missed against time.
CANDIDATES = 3  # new communities that a node weighs exactly
CROWDED = 200  # memberships, past which a node's row is searched rather than read
_WORTHWHILE, _WAKING_CHANGE = 1e-3, 0.15  # nats; the change in a strength for which neighbours are revisited
_WEAKEST_STATED = 0.3  # of a typical strength: enough to count as a member, too little to distort the rates


class Totals(NamedTuple):
    """By community."""

    strength: Floats  # and by side
    size: Ints
    typical: Floats  # the strength of a member of scale 1: in the AGM, of every such member


class Sweep(NamedTuple):
    """What the threads share."""

    network: Network
    rows: Rows
    proposed: Rows
    totals: Totals
    active: Flags  # by node: whether it is due a visit
    floor: Floats  # by slot; negative for an unobserved pair


class Scratch(NamedTuple):
    """For one thread."""

    block: Floats  # by option and tie: the neighbour's strength in that community
    rates: Floats  # by tie, without the background
    floor: Floats
    option_of: Ints  # by community: 1 + its row in the block, or 0
    gain: Floats  # by community: a rough gain from joining, and the ties that it would explain
    touched: Ints
    community: Ints  # by option
    strength: Floats
    kept_strength: Floats
    mass: Floats
    cost: Floats
    belief: Floats  # the log-odds that a prior adds
    n_held: Ints  # one number


_Visit = tuple[int, float, float, bool]  # the vectors in use, the node's scale, the rebate, and `soft`


def new_scratch(widest: int, most_memberships: int, k: int) -> Scratch:
    width, options = -(-widest // WIDTH) * WIDTH + WIDTH, most_memberships + CANDIDATES
    return Scratch(
        np.zeros((options + 1, width), np.float32),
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
        np.zeros(options),
        np.zeros(1, np.int64),
    )


@inline
def _offer(
    network: Network, totals: Totals, work: Scratch, node: int, option: int, community: int, held: float
) -> None:
    others, partners = totals.size[community] - (held > 0), network.side[node] ^ network.across
    work.community[option], work.strength[option], work.option_of[community] = community, held, option + 1
    work.mass[option] = totals.strength[community, partners] - held * (1 - network.across)
    work.cost[option], work.belief[option] = network.listing[others + 1] - network.listing[others], 0.0


@helper
def _shortlist(network: Network, rows: Rows, totals: Totals, floors: Floats, node: int, work: Scratch) -> int:
    """Offer the node its own communities, then its neighbours' most promising. Returns the number of options."""
    n_options, n_touched, scale = int(rows.n_held[node]), 0, network.scale[node]
    for option in range(n_options):
        entry = rows.start[node] + option
        _offer(network, totals, work, node, option, rows.community[entry], rows.strength[entry])
    for slot in range(network.start[node], network.stop[node]):
        other, floor = network.neighbour[slot], floors[slot]
        if floor < 0 or rows.n_held[other] > CROWDED:  # a tie to a node that is everywhere favours nowhere
            continue
        first, end, rate = rows.start[other], rows.start[other] + rows.n_held[other], 0.0
        for entry in range(first, end):
            option = work.option_of[rows.community[entry]]
            rate += work.strength[np.uint32(max(option, 1) - 1)] * rows.strength[entry] * (option > 0)
        for entry in range(first, end):
            community = rows.community[entry]
            lift = rough_lift(scale * totals.typical[community] * rows.strength[entry], rate, floor)
            work.touched[np.uint64(n_touched)] = community
            n_touched += work.gain[community, 1] == 0
            work.gain[community, 0] += rough_log(np.float32(1) + lift)
            work.gain[community, 1] += lift / (np.float32(1) + lift) + np.float32(1e-20)

    partners = network.side[node] ^ network.across
    for community in work.touched[:n_touched]:
        expected = scale * totals.typical[community] * totals.strength[community, partners]
        gain, explained = work.gain[community, 0] - expected, work.gain[community, 1]
        if network.soft and explained < expected:  # it could join weakly
            gain += expected - explained - explained * rough_log(expected / explained)
        size = totals.size[community]
        # Only half the price, since a rough gain should not rule out a near miss.
        gain -= (network.listing[size + 1] - network.listing[size] - network.rebate * (n_options == 0)) / 2
        work.gain[community, 0] = gain if work.option_of[community] == 0 else 0.0
    room = min(CANDIDATES, rows.start[node + 1] - rows.start[node] - n_options)
    for _ in range(room if n_touched else 0):
        best = work.touched[0]
        for community in work.touched[:n_touched]:
            best = community if work.gain[community, 0] > work.gain[best, 0] else best
        if work.gain[best, 0] <= 0:
            break
        _offer(network, totals, work, node, n_options, best, 0.0)
        work.gain[best, 0], n_options = 0.0, n_options + 1
    for community in work.touched[:n_touched]:
        work.gain[community, 0] = work.gain[community, 1] = 0.0
    for belief in range(network.belief_start[node], network.belief_start[node + 1]):
        row = work.option_of[network.belief_community[belief]]
        if row:
            work.belief[row - 1] = network.belief_odds[belief]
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
def _lay_out(network: Network, rows: Rows, floors: Floats, node: int, n_options: int, work: Scratch) -> int:
    """Fill the block and the ties' rates. Returns the number of vectors in use."""
    n_vectors, n_ties = vectors_for(network.stop[node] - network.start[node]), 0
    for vector in range(n_vectors):
        store(work.rates, vector, spread(0))
        store(work.floor, vector, spread(1))
        for option in range(n_options):
            store(work.block[option + 1], vector, spread(0))
    for slot in range(network.start[node], network.stop[node]):
        other, is_tie = network.neighbour[slot], floors[slot] > 0
        first, n_held = int(rows.start[other]), int(rows.n_held[other])
        for turn in range(n_options if n_held > CROWDED else n_held):
            entry = first + turn
            if n_held > CROWDED:
                entry = _search(rows.community, first, n_held, work.community[turn])
            if entry < 0:
                continue
            row = work.option_of[rows.community[np.uint64(entry)]]
            if is_tie:
                work.block[row, np.uint64(n_ties)] = rows.strength[entry]  # row 0 takes what is not on offer
            elif row:
                work.mass[row - 1] -= rows.strength[entry]
        if is_tie:
            work.floor[np.uint64(n_ties)] = floors[slot]
            n_ties += 1
    for option in range(n_options):
        add_scaled(work.rates, work.block[option + 1], n_vectors, work.strength[option])
    return n_vectors


@helper
def _reconsider(totals: Totals, work: Scratch, visit: _Visit, option: int, forced: bool) -> float:
    """Give the node its best strength in one community, perhaps none. Returns the objective's rise."""
    n_vectors, scale, rebate, soft = visit
    shape, held, mass = work.block[option + 1], work.strength[option], work.mass[option]
    cost = work.cost[option] - rebate * (work.n_held[0] == (held > 0))
    if soft:  # a membership of no strength must not be rewarded
        cost = max(cost, 2 * _WORTHWHILE)
    cost, is_stated = cost - work.belief[option], work.belief[option] > max(cost, 0.0)
    add_scaled(work.rates, shape, n_vectors, -held)
    typical = float(scale * totals.typical[work.community[option]])
    strength = held if held else typical
    worth = tie_gain(work.rates, shape, work.floor, n_vectors, strength) - strength * mass - cost
    before = worth if held else 0.0
    if soft:
        rival = best_scale(work.rates, shape, work.floor, n_vectors, mass, strength, STRONGEST)
        if is_stated:  # a prior holds the node here, and a member cannot have no strength
            rival = max(rival, _WEAKEST_STATED * typical)
        rival_worth = tie_gain(work.rates, shape, work.floor, n_vectors, rival) - rival * mass - cost
        if rival_worth > worth:
            strength, worth = rival, rival_worth
    bar = -cost / 2 if forced else -_WORTHWHILE if held else _WORTHWHILE  # forced, it joins at half price
    stays = worth > bar and (mass > 1e-6 or is_stated)  # not alone, unless a prior says so
    work.strength[option] = strength if stays else 0.0
    work.n_held[0] += stays - (held > 0)
    add_scaled(work.rates, shape, n_vectors, work.strength[option])
    return float(worth * stays - before)


@kernel
def adopt_rows(sweep: Sweep, nodes: Ints) -> None:
    """Make the proposed memberships the real ones, and wake the neighbours of nodes that changed much."""
    network, rows, proposed, totals, active, _ = sweep
    for node in nodes:
        side = network.side[node]
        first, changed = rows.start[node], rows.n_held[node] != proposed.n_held[node]
        for entry in range(first, first + rows.n_held[node]):
            totals.strength[rows.community[entry], side] -= rows.strength[entry]
            totals.size[rows.community[entry]] -= 1
        for entry in range(first, first + proposed.n_held[node]):
            community, strength = proposed.community[entry], proposed.strength[entry]
            has_moved = abs(strength - rows.strength[entry]) > _WAKING_CHANGE * strength
            changed |= community != rows.community[entry] or has_moved
            rows.community[entry], rows.strength[entry] = community, strength
            totals.strength[community, side] += strength
            totals.size[community] += 1
        rows.n_held[node], active[node] = proposed.n_held[node], changed
        for slot in range(network.start[node], network.stop[node] if changed else network.start[node]):
            active[network.neighbour[slot]] = True


@kernel
def move_nodes(sweep: Sweep, nodes: Ints, at_once: bool, work: Scratch) -> float:
    """Propose new memberships for some nodes, and adopt each if `at_once`. Returns the objective's rise."""
    (network, rows, proposed, totals, _, floors), rise = sweep, 0.0
    for place in range(len(nodes)):
        node = nodes[place]
        n_options = _shortlist(network, rows, totals, floors, node, work)
        n_vectors = _lay_out(network, rows, floors, node, n_options, work)
        visit = n_vectors, float(network.scale[node]), network.rebate, network.soft
        work.n_held[0] = n_own = int(rows.n_held[node])
        for option in range(n_options):
            rise += _reconsider(totals, work, visit, option, False)
        if 0 < n_own < n_options and work.strength[n_own] == 0:
            # The best newcomer may pay only in exchange for a community that the node has.
            for option in range(n_options):
                work.kept_strength[option] = work.strength[option]
            exchange = _reconsider(totals, work, visit, n_own, True)
            for option in range(n_own + 1 if work.strength[n_own] else 0):
                exchange += _reconsider(totals, work, visit, option, False)
            rise += exchange * (exchange > _WORTHWHILE)
            for option in range(n_options * (exchange <= _WORTHWHILE)):
                work.strength[option] = work.kept_strength[option]

        entry = rows.start[node]
        for option in range(n_options):
            work.option_of[work.community[option]] = 0
            if work.strength[option]:
                at = np.int64(entry)  # a row stays sorted by community
                while at > rows.start[node] and proposed.community[at - 1] > work.community[option]:
                    proposed.community[at] = proposed.community[at - 1]
                    proposed.strength[at] = proposed.strength[at - 1]
                    at -= 1
                proposed.community[at], proposed.strength[at] = work.community[option], work.strength[option]
                entry += 1
        proposed.n_held[node] = entry - rows.start[node]
        if at_once:
            adopt_rows(sweep, nodes[place : place + 1])
    return rise
