"""Edge credits by hops, from 32 roots at once (Brandes 2001, in lanes).

Each node has a row with one lane for each root. A *visit* is a node at one level, with the mask of the
roots that reach it there, so nearby roots share most of their work. On the way down a row gathers path
counts. On the way up it is overwritten by the node's credit for each path, which is all its parents need.
"""

from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.graph.adjacency import Adjacency
from factions.jit.doubles import LANES, Lanes, below, lane_rows, lanes_in, load, spread, store, total, where
from factions.jit.kernel import helper, inline, kernel

MOST_PATHS = 1e280  # past this, the reciprocal of a count starts to lose digits
FAR = 1 << 29  # the depth of a node that was not reached

# What a pair of nodes sends along its shortest paths:
EVERY_PAIR = 0  # the product of their weights
TAPERED = 1  # the same, but an edge gets less of it the nearer it is to the root; for sampling
REROUTED = 2  # the share of their paths that used an edge which has just been removed

_WEIGHT, _DEPTH, _SENT = range(3)


class Demand(NamedTuple):
    """For REROUTED, the weights are path counts and the depths are hops, to the removed edge's ends."""

    kind: int
    root_weight: Floats
    target_weight: Floats
    root_depth: Ints
    target_depth: Ints


class Tally(NamedTuple):
    credit: Floats  # by edge
    squares: Floats  # by edge, for TAPERED: the sum over roots of the squared credit
    sent: Floats  # by root, for REROUTED: its total demand
    received: Floats  # by target, likewise


class Search(NamedTuple):
    """Scratch space for one thread."""

    rows: Floats
    root_rows: Floats
    seen: Ints
    arriving: Ints
    visit_node: Ints
    visit_mask: Ints
    visit_arcs: Ints  # where each visit's arcs to its children begin
    level_visits: Ints  # where each level's visits begin
    arc_slot: Ints
    arc_mask: Ints


def new_search(n_nodes: int, n_edges: int) -> Search:
    # Sized for roots that share nothing. Pages that are never touched cost no memory.
    visits, arcs = LANES * n_nodes + 2, LANES * n_edges + 1
    return Search(
        lane_rows(n_nodes),
        lane_rows(3),
        np.zeros(n_nodes, np.uint32),
        np.zeros(n_nodes, np.uint32),
        np.empty(visits, np.uint32),
        np.empty(visits, np.uint32),
        np.empty(visits, np.int64),
        np.empty(n_nodes + 2, np.int64),
        np.empty(arcs, np.uint32),
        np.empty(arcs, np.uint32),
    )


@helper
def _count_paths(arcs: Adjacency, roots: Ints, reachable: int, search: Search) -> int:
    """Search down from the roots, recording visits and parent-to-child arcs. Returns the number of levels."""
    rows, seen, arriving = search.rows, search.seen, search.arriving
    for lane in range(len(roots)):
        rows[roots[lane], lane] = 1.0
        seen[roots[lane]] = search.visit_mask[lane] = 1 << lane
        search.visit_node[lane] = roots[lane]
    unreached = (reachable - 1) * len(roots)
    level, begin, n_visits, n_arcs = 0, 0, len(roots), 0
    while begin < n_visits:
        search.level_visits[level], end = begin, n_visits
        for visit in range(begin, end):
            search.visit_arcs[visit] = first_arc = n_arcs
            if unreached == 0:
                continue
            node, mask = search.visit_node[visit], search.visit_mask[visit]
            # Write every arc and keep the useful ones: a branch here would be a coin toss.
            for slot in range(arcs.start[node], arcs.stop[node]):
                fresh = mask & ~seen[arcs.neighbour[slot]]
                search.arc_slot[np.uint64(n_arcs)] = slot
                search.arc_mask[np.uint64(n_arcs)] = fresh
                n_arcs += fresh != 0
            path_counts = load(rows, node)
            for arc in range(np.uint64(first_arc), np.uint64(n_arcs)):
                child, fresh = arcs.neighbour[search.arc_slot[arc]], search.arc_mask[arc]
                row, earlier = load(rows, child), arriving[child]
                store(rows, child, where(fresh, where(earlier, row, spread(0.0)) + path_counts, row))
                search.visit_node[np.uint64(n_visits)] = child
                n_visits += earlier == 0
                arriving[child] = earlier | fresh
        for visit in range(end, n_visits):
            node = search.visit_node[visit]
            search.visit_mask[visit] = arriving[node]
            seen[node] |= arriving[node]
            unreached -= lanes_in(arriving[node])
            arriving[node] = 0
        level, begin = level + 1, end
    search.level_visits[level], search.visit_arcs[n_visits] = n_visits, n_arcs
    return level


@inline
def _rerouted_share(
    node: int, mask: int, level: int, path_counts: Lanes, demand: Demand, search: Search, tally: Tally
) -> Lanes:
    """The removed edge carried all of a pair's paths if its route was shorter, and some if it was as long."""
    root_depth, spare_hops = load(search.root_rows, _DEPTH), level - demand.target_depth[node]
    affected = mask & below(root_depth, spread(spare_hops))
    if affected == 0:
        return spread(0.0)
    lost = load(search.root_rows, _WEIGHT) * spread(demand.target_weight[node])
    shorter = below(root_depth, spread(spare_hops - 1))
    share = where(affected, where(shorter, spread(1.0), lost / (lost + path_counts)), spread(0.0))
    store(search.root_rows, _SENT, load(search.root_rows, _SENT) + share)
    tally.received[node] += total(share)
    return share


@helper
def pass_credit(arcs: Adjacency, n_levels: int, demand: Demand, search: Search, tally: Tally) -> bool:
    """Credit the recorded arcs from the bottom up. Returns whether the path counts were in range."""
    rows, too_many = search.rows, 0
    for level in range(n_levels - 1, -1, -1):
        for visit in range(search.level_visits[level + 1] - 1, search.level_visits[level] - 1, -1):
            node, mask = search.visit_node[visit], search.visit_mask[visit]
            path_counts, per_path = load(rows, node), spread(0.0)
            too_many |= mask & below(spread(MOST_PATHS), path_counts)
            for arc in range(np.uint64(search.visit_arcs[visit]), np.uint64(search.visit_arcs[visit + 1])):
                slot = search.arc_slot[arc]
                from_child = where(search.arc_mask[arc], load(rows, arcs.neighbour[slot]), spread(0.0))
                per_path = per_path + from_child
                credit = from_child * path_counts
                if demand.kind == TAPERED:
                    credit = credit * spread(level)
                    tally.squares[arcs.edge[slot]] += total(credit * credit / load(search.root_rows, _WEIGHT))
                tally.credit[arcs.edge[slot]] += total(credit)
            if demand.kind == REROUTED:
                own = _rerouted_share(node, mask, level, path_counts, demand, search, tally)
            else:
                weight = demand.target_weight[node]
                if demand.kind == TAPERED:
                    weight = weight / (level - 1) if level > 1 else 0.0
                own = load(search.root_rows, _WEIGHT) * spread(weight)
            store(rows, node, where(mask, per_path + own / path_counts, path_counts))
    return too_many == 0


@inline
def weigh_roots(batch: Ints, demand: Demand, search: Search) -> None:
    store(search.root_rows, _WEIGHT, spread(1.0))
    store(search.root_rows, _SENT, spread(0.0))
    for lane in range(len(batch)):
        search.root_rows[_WEIGHT, lane] = demand.root_weight[batch[lane]]
        if demand.kind == REROUTED:
            search.root_rows[_DEPTH, lane] = demand.root_depth[batch[lane]]


@kernel
def credit_by_hops(
    arcs: Adjacency, roots: Ints, targets: Ints, reachable: int, demand: Demand, search: Search, tally: Tally
) -> bool:
    """Add the credit from these roots. Returns False, with the tally spoilt, if path counts overflowed.

    No root reaches more than `reachable` nodes. `targets` lists, for REROUTED, the nodes that a root
    may have lost its last path to.
    """
    for first in range(0, len(roots), LANES):
        batch = roots[first : first + LANES]
        weigh_roots(batch, demand, search)
        n_levels = _count_paths(arcs, batch, reachable, search)
        in_range = pass_credit(arcs, n_levels, demand, search, tally)
        if demand.kind == REROUTED:
            for target in targets:
                cut_off = ((1 << len(batch)) - 1) & ~np.int64(search.seen[target])
                sent = load(search.root_rows, _SENT)
                store(search.root_rows, _SENT, where(cut_off, sent + spread(1.0), sent))
                tally.received[target] += lanes_in(cut_off)
            for lane in range(len(batch)):
                tally.sent[batch[lane]] += search.root_rows[_SENT, lane]
        for visit in range(search.level_visits[n_levels]):
            search.seen[search.visit_node[visit]] = 0
        if not in_range:
            return False
    return True
