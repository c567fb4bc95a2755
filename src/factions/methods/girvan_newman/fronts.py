"""Edge credits by length, from 32 nearby roots at once.

Far from the roots, their searches reach the nodes in nearly the same order. So nodes are taken in the order of one
root's search, and whenever a step improves an earlier node, the front goes back to it; in a small world, it
waits for the next pass. Distances are plain floats. That is exact for whole numbers, and for other lengths as long
as no two paths nearly tie.
"""

from typing import NamedTuple, cast

import numpy as np

from factions.base.arrays import Flags, Floats, Ints
from factions.graph.adjacency import Adjacency
from factions.jit.doubles import LANES, below, lane_rows, load, spread, store, where
from factions.jit.kernel import helper, inline, kernel
from factions.methods.girvan_newman.hops import Demand, Search, Tally, pass_credit, weigh_roots
from factions.methods.girvan_newman.lengths import Measured, Route, settle

_MOST_VISITS = 16  # to each node, on average; by then a search from each root alone is as quick
_UNRANKED = -1
_FIRST = cast(int, np.int64(0))  # a literal would compile the helpers again
# In a small world, ties join nodes whose ranks differ by more than this share, and going back would never end.
_WIDEST_FRONT = 0.1


class Front(NamedTuple):
    """Scratch space for one thread."""

    distances: Floats  # a row of lanes for each node
    n_parents: Floats  # likewise: those whose paths have yet to arrive
    rank: Ints  # by node
    ranked: Ints  # by rank
    is_due: Flags  # by rank
    tight: Ints  # by slot: the lanes in which it lies on a shortest path


def new_front(n_nodes: int, n_edges: int) -> Front:
    by_node = np.full(n_nodes, _UNRANKED, np.int32), np.zeros(n_nodes, np.uint32), np.zeros(n_nodes, bool)
    return Front(lane_rows(n_nodes), lane_rows(n_nodes), *by_node, np.zeros(2 * n_edges, np.uint32))


@helper
def _rank_nodes(network: Measured, roots: Ints, route: Route, front: Front, search: Search) -> int:
    """Also clears the rows of all that the roots reach. Returns their number."""
    (arcs, metric, slot_length), n_ranked = network, 0
    for root in roots:
        n_reached = settle(arcs, metric, slot_length, root, route) if front.rank[root] < 0 else 0
        for node in route.order[:n_reached]:
            route.distance[node] = np.inf
            if front.rank[node] < 0:
                front.rank[node], front.ranked[n_ranked] = n_ranked, node
                store(front.distances, node, spread(np.inf))
                store(front.n_parents, node, spread(0.0))
                store(search.rows, node, spread(0.0))
                n_ranked += 1
    return n_ranked


@inline
def _reach(arcs: Adjacency, n_ranked: int, front: Front) -> int:
    """How many ranks the front may go back: all or none."""
    gaps, n_slots = 0, 0
    for node in front.ranked[:n_ranked]:
        for slot in range(arcs.start[node], arcs.stop[node]):
            gaps, n_slots = gaps + abs(front.rank[node] - front.rank[arcs.neighbour[slot]]), n_slots + 1
    return n_ranked * (gaps < _WIDEST_FRONT * n_ranked * n_slots)


@inline
def _call(front: Front, node: int, is_called: bool, place: int, earliest: int) -> int:
    """Returns where the front goes on. A node ranked before `earliest` waits for the next pass."""
    rank = front.rank[node]
    front.is_due[np.uint64(rank)] |= is_called
    return min(place, rank if is_called & (rank >= earliest) else place)


@inline
def _next_due(front: Front, place: int, n_ranked: int) -> int:
    """Its rank, or `n_ranked` if there is none."""
    for ahead in range(n_ranked):
        rank = place + ahead - n_ranked * (place + ahead >= n_ranked)
        if front.is_due[np.uint64(rank)]:
            front.is_due[np.uint64(rank)] = False
            return rank
    return n_ranked


@helper
def _find_distances(
    arcs: Adjacency, slot_length: Floats, roots: Ints, n_ranked: int, reach: int, front: Front
) -> bool:
    """False if that takes too long."""
    place, visits_left = _FIRST, _MOST_VISITS * n_ranked
    for lane in range(len(roots)):
        front.distances[roots[lane], lane] = 0.0
        front.is_due[front.rank[roots[lane]]] = True
    while True:
        rank = _next_due(front, place, n_ranked)
        if rank == n_ranked:
            break
        node, place = front.ranked[np.uint64(rank)], rank + 1
        visits_left -= 1
        if visits_left > 0:
            here = load(front.distances, node)
            for slot in range(arcs.start[node], arcs.stop[node]):
                child = arcs.neighbour[slot]
                offered, held = here + spread(slot_length[slot]), load(front.distances, child)
                shorter = below(offered, held)
                if shorter or reach:  # a branch pays only where most offers fail
                    store(front.distances, child, where(shorter, offered, held))
                    place = _call(front, child, shorter != 0, place, rank - reach)
    return visits_left > 0


@helper
def _find_parents(arcs: Adjacency, slot_length: Floats, slack: float, n_ranked: int, front: Front) -> int:
    """Returns the lanes in which some node has several."""
    several = 0
    for node in front.ranked[:n_ranked]:
        here = load(front.distances, node)
        for slot in range(arcs.start[node], arcs.stop[node]):
            child = arcs.neighbour[slot]
            bound = load(front.distances, child) * spread(1 + slack)
            front.tight[slot] = tight = below(here + spread(slot_length[slot]), bound)
            if tight:
                n_parents = load(front.n_parents, child)
                several |= tight & below(spread(0.5), n_parents)
                store(front.n_parents, child, where(tight, n_parents + spread(1.0), n_parents))
    return several


@helper
def _count_paths(
    arcs: Adjacency, roots: Ints, n_ranked: int, reach: int, front: Front, search: Search
) -> None:
    """Visit a node for the lanes in which all its parents have been visited. The visits are one level."""
    place, n_visits, n_arcs = _FIRST, 0, 0
    for lane in range(len(roots)):
        search.rows[roots[lane], lane], search.arriving[roots[lane]] = 1.0, 1 << lane
        front.is_due[front.rank[roots[lane]]] = True
    while True:
        rank = _next_due(front, place, n_ranked)
        if rank == n_ranked:
            break
        node, place = front.ranked[np.uint64(rank)], rank + 1
        mask, search.arriving[node], path_counts = search.arriving[node], 0, load(search.rows, node)
        search.visit_node[n_visits], search.visit_mask[n_visits] = node, mask
        search.visit_arcs[n_visits], first_arc, n_visits = n_arcs, n_arcs, n_visits + 1
        for slot in range(arcs.start[node], arcs.stop[node]):
            tight = mask & front.tight[slot]
            search.arc_slot[np.uint64(n_arcs)], search.arc_mask[np.uint64(n_arcs)] = slot, tight
            n_arcs += tight != 0
        for arc in range(np.uint64(first_arc), np.uint64(n_arcs)):
            child, lanes = arcs.neighbour[search.arc_slot[arc]], search.arc_mask[arc]
            row, n_parents = load(search.rows, child), load(front.n_parents, child)
            store(search.rows, child, where(lanes, row + path_counts, row))
            store(front.n_parents, child, where(lanes, n_parents + spread(-1.0), n_parents))
            ready = lanes & below(n_parents, spread(1.5))
            search.arriving[child] |= ready
            place = _call(front, child, ready != 0, place, rank - reach)
    search.level_visits[0], search.level_visits[1], search.visit_arcs[n_visits] = 0, n_visits, n_arcs


@kernel
def credit_by_fronts(
    network: Measured, roots: Ints, demand: Demand, scratch: tuple[Route, Front, Search], tally: Tally
) -> bool:
    """Add the credit from these roots. Returns False, with the tally spoilt, if each root needs its own search."""
    (arcs, metric, slot_length), (route, front, search) = network, scratch
    for first in range(0, len(roots), LANES):
        batch = roots[first : first + LANES]
        n_ranked = _rank_nodes(network, batch, route, front, search)
        reach = _reach(arcs, n_ranked, front)
        is_sound = _find_distances(arcs, slot_length, batch, n_ranked, reach, front)
        if is_sound:
            is_sound = _find_parents(arcs, slot_length, metric.slack, n_ranked, front) == 0 or metric.is_whole
        if is_sound:
            _count_paths(arcs, batch, n_ranked, reach, front, search)
            weigh_roots(batch, demand, search)
            is_sound = pass_credit(arcs, 1, demand, search, tally)
        for node in front.ranked[:n_ranked]:
            front.rank[node] = _UNRANKED
        if not is_sound:
            return False
    return True
