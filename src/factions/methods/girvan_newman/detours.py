"""Updating scores by hops after one edge is removed, without any table of distances.

Removing u -> v changes only pairs (s, t) in which s had a shortest path to v through the edge, and t one
from u. Searches from u and v in the *new* graph tell, for each such pair, the length and number of the
lost paths. Their share of the pair's traffic moves evenly onto the pair's present shortest paths: one
search for each node of the smaller side. The lost paths all ran to u and on from v, so their credit
comes off in one sweep from each.
"""

from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.graph.adjacency import Adjacency
from factions.jit.kernel import helper
from factions.methods.girvan_newman.hops import FAR, MOST_PATHS


class Probe(NamedTuple):
    """A breadth-first search from one end of the removed edge."""

    depth: Ints
    path_count: Floats
    order: Ints
    arc_parent: Ints
    arc_slot: Ints
    sizes: Ints  # nodes reached, arcs recorded
    side: Ints  # the nodes whose paths to the other end used the edge
    traffic: Floats  # by node: how much of its traffic used the edge


def new_probe(n_nodes: int, n_edges: int) -> Probe:
    return Probe(
        depth=np.full(n_nodes, FAR, np.int32),
        path_count=np.zeros(n_nodes),
        order=np.zeros(n_nodes + 1, np.uint32),
        arc_parent=np.zeros(n_edges + 1, np.uint32),
        arc_slot=np.zeros(n_edges + 1, np.uint32),
        sizes=np.zeros(2, np.int64),
        side=np.zeros(n_nodes + 1, np.uint32),
        traffic=np.zeros(n_nodes),
    )


@helper
def explore(arcs: Adjacency, root: int, reachable: int, probe: Probe) -> None:
    depth, path_count, order = probe.depth, probe.path_count, probe.order
    for position in range(probe.sizes[0]):
        node = order[position]
        depth[node], path_count[node], probe.traffic[node] = FAR, 0.0, 0.0
    depth[root], path_count[root], order[0] = 0, 1.0, root
    level, begin, n_reached, n_arcs = 0, 0, 1, 0
    while begin < n_reached < reachable:
        first_arc, end = n_arcs, n_reached
        for position in range(begin, end):
            node = order[position]
            for slot in range(arcs.start[node], arcs.stop[node]):
                probe.arc_parent[np.uint64(n_arcs)] = node
                probe.arc_slot[np.uint64(n_arcs)] = slot
                n_arcs += depth[arcs.neighbour[slot]] == FAR
        level, begin = level + 1, end
        for arc in range(np.uint64(first_arc), np.uint64(n_arcs)):
            child = arcs.neighbour[probe.arc_slot[arc]]
            order[np.uint64(n_reached)] = child
            n_reached += depth[child] == FAR
            depth[child] = level
            path_count[child] += path_count[probe.arc_parent[arc]]
    probe.sizes[0], probe.sizes[1] = n_reached, n_arcs


@helper
def list_side(probe: Probe, other_depth: Ints) -> int:
    """List the nodes nearer to this end than to the other. Returns their number, or -1 on overflow."""
    count = 0
    for position in range(probe.sizes[0]):
        node = probe.order[position]
        if probe.path_count[node] > MOST_PATHS:
            return -1
        probe.side[count] = node
        count += probe.depth[node] < other_depth[node]
    return count


@helper
def withdraw(arcs: Adjacency, probe: Probe, scores: Floats) -> None:
    """Take each node's traffic off its shortest paths to the probe's root."""
    per_path = probe.traffic
    for position in range(probe.sizes[0]):
        per_path[probe.order[position]] /= probe.path_count[probe.order[position]]
    for arc in range(probe.sizes[1] - 1, -1, -1):
        parent, slot = probe.arc_parent[np.uint64(arc)], probe.arc_slot[np.uint64(arc)]
        from_child = per_path[arcs.neighbour[slot]]
        per_path[parent] += from_child
        scores[arcs.edge[slot]] -= probe.path_count[parent] * from_child
