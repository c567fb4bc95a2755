"""Adding a node to communities, removing it from them, and refitting its strengths.

A node's ties become the columns of a small dense block, with a row for each community that it has or might
join. Pairs without a tie enter only through the communities' total strengths, so a sweep is linear in the edges.
"""

import math
from typing import NamedTuple, cast

import numpy as np

from factions.base.arrays import Flags, Floats, Ints
from factions.jit.kernel import helper, inline, kernel
from factions.jit.singles import WIDTH, rough_log, spread, store
from factions.jit.vectors import prefetch
from factions.methods.affiliation.gains import add_scaled, best_scale, rough_lift, tie_gain, vectors_for
from factions.methods.affiliation.lists import Rows, strength_in
from factions.methods.affiliation.network import STRONGEST, Network

# Judgements. The first three trade moves that are missed against time.
CANDIDATES = 3  # new communities that a node weighs exactly
CROWDED = 60  # memberships, past which a node's row is searched rather than read
ROOM = 4  # for new memberships in each row, so that many entries of any row can be read
_WORTHWHILE, _WAKING_CHANGE = 1e-3, 0.15  # nats; the change in a strength for which neighbours are revisited
_WEAKEST_STATED = 0.3  # of a typical strength: enough to count as a member, too little to distort the rates
_AHEAD = 8  # nodes whose data are fetched in advance
# As NumPy values, since Numba would compile a helper again for each literal.
_FREELY, _FORCED = cast(tuple[bool, bool], (np.False_, np.True_))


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
    floor: Floats  # by edge


class Scratch(NamedTuple):
    """For one thread."""

    block: Floats  # by option and tie: the neighbour's strength in that community
    rates: Floats  # by tie, without the background
    floor: Floats
    option_of: Ints  # by community: 1 + its row in the block, or 0
    gain: Floats  # by community: a rough gain from joining, and the ties that it would explain
    touched: Ints
    promise: Floats  # by place in that
    met: Ints  # by membership of a neighbour: its community, and its tie's column
    met_strength: Floats
    searched: Ints  # the columns of unobserved pairs and of crowded neighbours
    community: Ints  # by option
    strength: Floats
    kept_strength: Floats
    mass: Floats
    cost: Floats
    belief: Floats  # the log-odds that a prior adds
    is_near: Flags  # whether it would pay at half price
    n_held: Ints  # one number


_Visit = tuple[int, float, float, bool]  # the vectors in use, the node's scale, the rebate, and `soft`


def new_scratch(widest: int, most_memberships: int, k: int, n_entries: int) -> Scratch:
    width, options = -(-widest // WIDTH) * WIDTH + WIDTH, most_memberships + CANDIDATES
    return Scratch(
        np.zeros((options + 1, width), np.float32),
        np.zeros(width, np.float32),
        np.zeros(width, np.float32),
        np.zeros(k, np.uint32),
        np.zeros((k, 2), np.float32),
        np.zeros(k + 1, np.uint32),
        np.zeros(k + 1, np.float32),
        np.empty((n_entries, 2), np.uint32),
        np.empty(n_entries, np.float32),
        np.empty(width, np.uint32),
        np.zeros(options, np.uint32),
        np.zeros(options),
        np.zeros(options),
        np.zeros(options),
        np.zeros(options),
        np.zeros(options),
        np.zeros(options, bool),
        np.zeros(1, np.int64),
    )


@inline
def _fetch(sweep: Sweep, nodes: Ints, place: int) -> None:
    """Ask early for what the next nodes need: their slots, then where their neighbours' rows are, then those."""
    network, rows, last = sweep.network, sweep.rows, len(nodes) - 1
    first = int(network.start[nodes[min(place + _AHEAD, last)]])
    prefetch(network.neighbour, first)
    prefetch(network.edge, first)
    node = nodes[min(place + 1, last)]
    for slot in range(network.start[node], network.stop[node]):
        entry = int(rows.start[network.neighbour[slot]])
        prefetch(rows.n_held, int(network.neighbour[slot]))
        prefetch(rows.community, entry)
        prefetch(rows.strength, entry)
        prefetch(sweep.floor, int(network.edge[slot]))


@inline
def _gather(network: Network, rows: Rows, floors: Floats, node: int, work: Scratch) -> tuple[int, int]:
    """List the neighbours' memberships end to end, so that later loops need not guess where a row ends.

    Returns their number, and that of the neighbours whose rows must be searched instead.
    """
    n_met, n_searched, first = np.uint32(0), 0, network.start[node]
    for column in range(network.stop[node] - first):
        other, edge = network.neighbour[first + column], network.edge[first + column]
        entry, n_held = rows.start[other], rows.n_held[other]
        if edge < network.n_ties:
            work.floor[column] = floors[edge]
        if edge >= network.n_ties or n_held > CROWDED:  # a tie to a node that is everywhere favours nowhere
            work.searched[n_searched] = column
            n_searched += 1
            continue
        for done in range(np.uint32(0), n_held, np.uint32(ROOM)):
            for step in range(np.uint32(ROOM)):
                read, written = np.uint32(entry + done + step), np.uint32(n_met + done + step)
                work.met[written, 0], work.met[written, 1] = rows.community[read], column
                work.met_strength[written] = rows.strength[read]
        n_met = np.uint32(n_met + n_held)
    return int(n_met), n_searched


@inline
def _offer(sweep: Sweep, work: Scratch, node: int, option: int, n_searched: int) -> None:
    """Price an option, and begin its row of the block."""
    network, totals = sweep.network, sweep.totals
    community, held, first = work.community[option], work.strength[option], network.start[node]
    others, partners = totals.size[community] - (held > 0), network.side[node] ^ network.across
    work.option_of[community] = option + 1
    work.mass[option] = totals.strength[community, partners] - held * (1 - network.across)
    work.cost[option], work.belief[option] = network.listing[others + 1] - network.listing[others], 0.0
    for vector in range(vectors_for(network.stop[node] - first)):
        store(work.block[option + 1], vector, spread(0))
    for column in work.searched[:n_searched]:
        strength = strength_in(sweep.rows, network.neighbour[first + column], community)
        if network.edge[first + column] < network.n_ties:
            work.block[option + 1, column] = strength
        else:
            work.mass[option] -= strength


@inline
def _lay_out(work: Scratch, n_met: int) -> int:
    """Move the listed memberships that are on offer into the block. Returns how many others are left."""
    n_left = np.uint32(0)
    for place in range(np.uint32(n_met)):
        community, column, strength = work.met[place, 0], work.met[place, 1], work.met_strength[place]
        row = work.option_of[community]
        work.block[row, column] = strength  # row 0 takes what is not on offer
        work.met[n_left, 0], work.met[n_left, 1], work.met_strength[n_left] = community, column, strength
        n_left = np.uint32(n_left + (row == 0))
    return int(n_left)


@inline
def _shortlist(sweep: Sweep, node: int, n_met: int, work: Scratch) -> int:
    """Put the neighbours' most promising communities after the node's own. Returns the number of options."""
    network, rows, totals = sweep.network, sweep.rows, sweep.totals
    n_options, n_touched, scale = np.int64(rows.n_held[node]), 0, network.scale[node]
    for place in range(np.uint32(n_met)):
        community, column = work.met[place, 0], work.met[place, 1]
        added = scale * totals.typical[community] * work.met_strength[place]
        lift = rough_lift(added, work.rates[column], work.floor[column])
        work.touched[np.uint64(n_touched)] = community
        n_touched += work.gain[community, 1] == 0
        work.gain[community, 0] += rough_log(np.float32(1) + lift)
        work.gain[community, 1] += lift / (np.float32(1) + lift) + np.float32(1e-20)

    partners, n_promising = network.side[node] ^ network.across, 0
    for community in work.touched[:n_touched]:
        expected = scale * totals.typical[community] * totals.strength[community, partners]
        gain, explained = work.gain[community, 0] - expected, work.gain[community, 1]
        if network.soft and explained < expected:  # it could join weakly
            gain += expected - explained - explained * rough_log(expected / explained)
        size = totals.size[community]
        # Only half the price, since a rough gain should not rule out a near miss.
        gain -= (network.listing[size + 1] - network.listing[size] - network.rebate * (n_options == 0)) / 2
        work.gain[community, 0] = work.gain[community, 1] = 0.0
        work.touched[np.uint64(n_promising)], work.promise[np.uint64(n_promising)] = community, gain
        n_promising += gain > 0
    for _ in range(min(CANDIDATES, rows.start[node + 1] - rows.start[node] - n_options, n_promising)):
        best = 0
        for place in range(n_promising):
            best = place if work.promise[place] > work.promise[best] else best
        work.community[n_options], work.strength[n_options] = work.touched[best], 0.0
        work.promise[best], n_options = 0.0, n_options + 1
    return int(n_options)


@inline
def _prepare(sweep: Sweep, node: int, n_vectors: int, work: Scratch) -> int:
    """Fill the block and the ties' rates, for the node's communities and then for others. Returns their number."""
    network, rows = sweep.network, sweep.rows
    for vector in range(n_vectors):
        store(work.rates, vector, spread(0))
        store(work.floor, vector, spread(1))
    n_met, n_searched = _gather(network, rows, sweep.floor, node, work)
    n_offered, n_options = np.int64(0), np.int64(rows.n_held[node])
    for option in range(n_options):
        entry = rows.start[node] + option
        work.community[option], work.strength[option] = rows.community[entry], rows.strength[entry]
    for turn in range(2):
        for option in range(n_offered, n_options):
            _offer(sweep, work, node, option, n_searched)
        if n_options > n_offered:
            n_met, n_offered = _lay_out(work, n_met), n_options
        if not turn:
            for option in range(n_options):
                add_scaled(work.rates, work.block[option + 1], n_vectors, work.strength[option])
            n_options = np.int64(_shortlist(sweep, node, n_met, work))
    for belief in range(network.belief_start[node], network.belief_start[node + 1]):
        row = work.option_of[network.belief_community[belief]]
        if row:
            work.belief[row - 1] = network.belief_odds[belief]
    return int(n_options)


@helper
def _reconsider(totals: Totals, work: Scratch, visit: _Visit, option: int | np.int64, forced: bool) -> float:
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
    worth = -math.inf  # a newcomer to BigCLAM is weighed only at its best strength
    if held or not soft:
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
    work.strength[option], work.is_near[option] = strength if stays else 0.0, worth > -cost / 2
    work.n_held[0] += stays - (held > 0)
    add_scaled(work.rates, shape, n_vectors, work.strength[option])
    return float(worth * stays - before)


@inline
def _wake(sweep: Sweep, node: int) -> None:
    """The node and its neighbours are due another visit, if what is proposed for it changes much."""
    network, rows, proposed, _, active, _ = sweep
    changed = rows.n_held[node] != proposed.n_held[node]
    for entry in range(rows.start[node], rows.start[node] + proposed.n_held[node]):
        strength = proposed.strength[entry]
        changed |= abs(strength - rows.strength[entry]) > _WAKING_CHANGE * strength
        changed |= proposed.community[entry] != rows.community[entry]
    if changed:
        active[node] = True
        for slot in range(network.start[node], network.stop[node]):
            active[network.neighbour[slot]] = True


@inline
def _adopt(sweep: Sweep, node: int) -> None:
    network, rows, proposed, totals, _, _ = sweep
    side, first = network.side[node], rows.start[node]
    for entry in range(first, first + rows.n_held[node]):
        totals.strength[rows.community[entry], side] -= rows.strength[entry]
        totals.size[rows.community[entry]] -= 1
    for entry in range(first, first + proposed.n_held[node]):
        community, strength = proposed.community[entry], proposed.strength[entry]
        rows.community[entry], rows.strength[entry] = community, strength
        totals.strength[community, side] += strength
        totals.size[community] += 1
    rows.n_held[node] = proposed.n_held[node]


@kernel
def adopt_rows(sweep: Sweep, nodes: Ints) -> None:
    """Make the proposed memberships the real ones."""
    rows, proposed = sweep.rows, sweep.proposed
    for place in range(len(nodes)):
        entry = int(rows.start[nodes[min(place + _AHEAD, len(nodes) - 1)]])
        prefetch(rows.community, entry)
        prefetch(rows.strength, entry)
        prefetch(proposed.community, entry)
        prefetch(proposed.strength, entry)
        _adopt(sweep, nodes[place])


@kernel
def move_nodes(sweep: Sweep, nodes: Ints, at_once: bool, work: Scratch) -> float:
    """Propose new memberships for some nodes, and adopt each if `at_once`. Returns the objective's rise."""
    (network, rows, proposed, totals, _, _), rise = sweep, 0.0
    for place in range(len(nodes)):
        node = nodes[place]
        if not at_once:
            _fetch(sweep, nodes, place)
        n_vectors = vectors_for(network.stop[node] - network.start[node])
        n_options = _prepare(sweep, node, n_vectors, work)
        visit = n_vectors, float(network.scale[node]), network.rebate, network.soft
        work.n_held[0] = n_own = np.int64(rows.n_held[node])
        for option in range(n_options):
            rise += _reconsider(totals, work, visit, option, _FREELY)
        if 0 < n_own < n_options and work.strength[n_own] == 0 and work.is_near[n_own]:
            # The best newcomer may pay only in exchange for a community that the node has.
            for option in range(n_options):
                work.kept_strength[option] = work.strength[option]
            exchange = _reconsider(totals, work, visit, n_own, _FORCED)
            for option in range(n_own + 1 if work.strength[n_own] else 0):
                exchange += _reconsider(totals, work, visit, option, _FREELY)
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
            sweep.active[node] = False
        _wake(sweep, node)
        if at_once:
            _adopt(sweep, node)
    return rise
