"""Edge credits by length, one root at a time (Dijkstra's search; Brandes 2001).

A distance is the sum of two floats, so adding lengths loses nothing, and two paths tie only when they
differ by the rounding in the lengths themselves. A path count has an exponent of its own and cannot
overflow, so this search also takes over, with unit lengths, where counts by hops would.
"""

from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.base.errors import InputError
from factions.graph.adjacency import Adjacency
from factions.jit.kernel import helper, inline, kernel
from factions.methods.girvan_newman.hops import TAPERED, Demand, Tally

_SAME_LENGTH = 1e-15  # relative: a few roundings of the lengths as they were written
_WIDEST_RATIO = 1e24  # two floats hold about 32 digits, which leaves 8 for the shortest length
_COUNT_UNIT = 2.0**400  # the product of two counts below this is still a float
_MOST_DECIMALS = 6  # with which people write lengths
_NONE = -1


class Metric(NamedTuple):
    length: Floats  # by edge
    widest_tie: float  # paths that differ by more than this never tie
    needs_remainders: bool  # whether an edge can be too short to change the leading float of a distance
    is_whole: bool  # whether all are multiples of one unit, so that paths tie or differ by it
    slack: float  # relative: beyond any rounding in a plain sum. 0 if that could hide a whole edge


Measured = tuple[Adjacency, Metric, Floats]  # and the length of each slot


def _are_multiples(lengths: Floats, unit: float) -> bool:
    counts = lengths / unit
    return bool((abs(counts - np.rint(counts)) <= counts * _SAME_LENGTH / 2).all())


def new_metric(lengths: Floats) -> Metric:
    shortest, longest = float(lengths.min(initial=np.inf)), float(lengths.max(initial=0.0))
    if longest > shortest * _WIDEST_RATIO:
        raise InputError(
            f"The lengths run from {shortest:g} to {longest:g}; paths cannot be compared exactly past a "
            f"ratio of {_WIDEST_RATIO:g}. Cap the longest, or take logarithms."
        )
    widest_tie = 0.5 if (lengths == np.rint(lengths)).all() else shortest / 2
    exponent = -int(np.frexp(longest)[1])  # scaling by a power of two is exact, and keeps sums finite
    scaled = np.ldexp(lengths, exponent)
    needs_remainders = bool(scaled.min(initial=1.0) < 1e-14 * scaled.sum())  # ten times a tie
    # No path is longer than all the edges, nor has more roundings than there are edges.
    slack = float(4 * _SAME_LENGTH + len(scaled) * np.finfo(float).eps)
    blur = 4 * slack * scaled.sum()
    units = [np.ldexp(10.0**-digits, exponent) for digits in range(_MOST_DECIMALS + 1)]
    is_whole = any(blur < unit and _are_multiples(scaled, unit) for unit in units)
    slack *= bool(blur < scaled.min(initial=1.0))
    return Metric(scaled, float(np.ldexp(widest_tie, exponent)), needs_remainders, is_whole, slack)


class Route(NamedTuple):
    """Scratch space for one thread."""

    distance: Floats
    remainder: Floats
    path_count: Floats
    count_exponent: Ints  # a node has path_count * _COUNT_UNIT ** count_exponent paths
    credit: Floats
    order: Ints
    close_slots: Ints
    heap_key: Floats
    heap_node: Ints
    heap_place: Ints
    last_link: Ints  # each node's links to its parents form a chain
    link_before: Ints
    link_parent: Ints
    link_edge: Ints


def new_route(n_nodes: int, n_edges: int) -> Route:
    return Route(
        distance=np.full(n_nodes, np.inf),
        remainder=np.zeros(n_nodes),
        path_count=np.zeros(n_nodes),
        count_exponent=np.zeros(n_nodes, np.int32),
        credit=np.zeros(n_nodes),
        order=np.zeros(n_nodes, np.uint32),
        close_slots=np.zeros(n_nodes, np.uint32),
        heap_key=np.full(4 * n_nodes + 8, np.inf),
        heap_node=np.zeros(4 * n_nodes + 8, np.uint32),
        heap_place=np.zeros(n_nodes, np.uint32),
        last_link=np.zeros(n_nodes, np.int32),
        link_before=np.zeros(n_edges + 1, np.int32),
        link_parent=np.zeros(n_edges + 1, np.uint32),
        link_edge=np.zeros(n_edges + 1, np.uint32),
    )


@inline
def _put(route: Route, place: int, node: int, key: float) -> None:
    route.heap_key[np.uint64(place)], route.heap_node[np.uint64(place)] = key, node
    route.heap_place[node] = place


@inline
def _sift_up(route: Route, place: int, node: int, key: float) -> None:
    while place > 0:
        above = np.uint64((place - 1) >> 2)
        if route.heap_key[above] <= key:
            break
        _put(route, place, route.heap_node[above], route.heap_key[above])
        place = (place - 1) >> 2
    _put(route, place, node, key)


@inline
def _take(route: Route, place: int, size: int) -> None:
    """Remove an entry from the four-way heap, which then has `size` entries. Unused keys are infinite."""
    keys = route.heap_key
    node, key = route.heap_node[size], keys[size]
    keys[size] = np.inf
    if place == size:
        return
    while 4 * place + 1 < size:
        first = 4 * place + 1
        one, two = keys[np.uint64(first)], keys[np.uint64(first + 1)]
        three, four = keys[np.uint64(first + 2)], keys[np.uint64(first + 3)]
        left, right = min(one, two), min(three, four)
        in_right = np.int64(right < left)  # arithmetic, since a branch would be mispredicted half the time
        least = first + 2 * in_right + ((four < three) & in_right | (two < one) & ~in_right)
        _put(route, place, route.heap_node[np.uint64(least)], min(left, right))
        place = least
    _sift_up(route, place, node, key)


@inline
def _nearest_by_remainder(route: Route, size: int) -> int:
    nearest = 0
    for place in range(1, size):
        node, rival = route.heap_node[place], route.heap_node[nearest]
        if route.heap_key[place] == route.heap_key[0] and route.remainder[node] < route.remainder[rival]:
            nearest = place
    return nearest


@inline
def _in_units(count: float, exponent_gap: int) -> float:
    return count if exponent_gap == 0 else count / _COUNT_UNIT if exponent_gap == 1 else 0.0


@inline
def _sum_parents(route: Route, node: int) -> None:
    link = route.last_link[node]
    count, exponent = (1.0 if link == _NONE else 0.0), 0
    while link != _NONE:
        parent = route.link_parent[link]
        larger = max(exponent, route.count_exponent[parent])
        count = _in_units(count, larger - exponent)
        count += _in_units(route.path_count[parent], larger - route.count_exponent[parent])
        exponent, link = larger, route.link_before[link]
    if count > _COUNT_UNIT:
        count, exponent = count / _COUNT_UNIT, exponent + 1
    route.path_count[node], route.count_exponent[node] = count, exponent


@helper
def settle(arcs: Adjacency, metric: Metric, slot_length: Floats, root: int, route: Route) -> int:
    """Find distances, parents and path counts. Returns the number of nodes reached."""
    distance, remainder = route.distance, route.remainder
    distance[root], remainder[root], route.last_link[root] = 0.0, 0.0, _NONE
    _put(route, 0, root, 0.0)
    size, n_reached, n_links = 1, 0, 0
    while size:
        place = _nearest_by_remainder(route, size) if metric.needs_remainders else 0
        node = route.heap_node[place]
        size -= 1
        _take(route, place, size)
        route.order[n_reached] = node
        n_reached += 1
        _sum_parents(route, node)
        here = distance[node]
        n_close = 0
        for slot in range(arcs.start[node], arcs.stop[node]):  # a rough test first, with no branch
            route.close_slots[np.uint64(n_close)] = slot
            n_close += here + slot_length[slot] <= distance[arcs.neighbour[slot]] * (1 + 4 * _SAME_LENGTH)
        for slot in route.close_slots[:n_close]:
            child, length = arcs.neighbour[slot], slot_length[slot]
            rough = here + length
            absorbed = rough - here  # Knuth's two-sum recovers what the addition rounded away
            lost = (here - (rough - absorbed)) + (length - absorbed) + remainder[node]
            leading = rough + lost
            lost -= leading - rough
            gain = (distance[child] - leading) + (remainder[child] - lost)
            tie = min(leading * _SAME_LENGTH, metric.widest_tie)
            if gain > tie:
                is_new = distance[child] == np.inf
                _sift_up(route, size if is_new else int(route.heap_place[child]), child, leading)
                size += is_new
                distance[child], remainder[child], route.last_link[child] = leading, lost, _NONE
            if gain >= -tie:
                route.link_parent[n_links], route.link_edge[n_links] = node, arcs.edge[slot]
                route.link_before[n_links], route.last_link[child] = route.last_link[child], n_links
                n_links += 1
    return n_reached


@kernel
def credit_by_length(
    network: Measured, roots: Ints, demand: Demand, route: Route, tally: Tally, distances: Floats
) -> None:
    """Add the credit from these roots. `distances`, unless empty, receives those from the last root."""
    arcs, metric, slot_length = network
    for root in roots:
        n_reached = settle(arcs, metric, slot_length, root, route)
        root_weight = demand.root_weight[root]
        for position in range(n_reached - 1, -1, -1):
            node = route.order[position]
            own = root_weight * demand.target_weight[node]
            if demand.kind == TAPERED:
                own /= route.distance[node]
            per_path = (own + route.credit[node]) / route.path_count[node]
            link = route.last_link[node]
            while link != _NONE:
                parent, edge = route.link_parent[link], route.link_edge[link]
                gap = route.count_exponent[node] - route.count_exponent[parent]
                credit = per_path * _in_units(route.path_count[parent], gap)
                route.credit[parent] += credit
                if demand.kind == TAPERED:
                    credit *= route.distance[parent] + metric.length[edge] / 2
                    tally.squares[edge] += credit * credit / root_weight
                tally.credit[edge] += credit
                link = route.link_before[link]
            if len(distances):
                distances[node] = route.distance[node]
            route.distance[node], route.credit[node] = np.inf, 0.0
