"""Splitting an undirected graph into biconnected blocks, and grouping nearby roots.

Every path between two blocks passes through the same cut nodes. So each block can be scored alone, with
each of its nodes standing for all that hang from it, and a bridge needs no search at all.
"""

from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.graph.adjacency import Adjacency, adjacency
from factions.jit.doubles import LANES
from factions.jit.kernel import kernel


class Blocks(NamedTuple):
    """A graph in which each block has its own copy of its nodes. Edges keep their numbers."""

    sources: Ints
    targets: Ints
    weight: Floats  # by copy: how many nodes it stands for
    block: Ints  # by copy


class _Walk(NamedTuple):
    entered: Ints  # when the depth-first walk first came to each node, from 1
    lowest: Ints  # the earliest node that an edge from its subtree reaches
    parent: Ints
    next_slot: Ints
    subtree: Ints
    order: Ints
    block: Ints  # the block of the edge to its parent, named by that block's first child
    hanging: Ints  # the nodes that only it connects to that block
    component_size: Ints


@kernel
def _find_blocks(arcs: Adjacency, walk: _Walk) -> None:
    """Hopcroft and Tarjan's depth-first search."""
    clock = 0
    for top in range(len(arcs.start)):
        if walk.entered[top]:
            continue
        node, began = top, clock
        walk.parent[top] = -1
        while node >= 0:
            if walk.entered[node] == 0:
                walk.order[clock] = node
                clock += 1
                walk.entered[node] = walk.lowest[node] = clock
                walk.next_slot[node] = arcs.start[node]
            if walk.next_slot[node] < arcs.stop[node]:
                other = int(arcs.neighbour[walk.next_slot[node]])
                walk.next_slot[node] += 1
                if walk.entered[other]:
                    walk.lowest[node] = min(walk.lowest[node], walk.entered[other])
                else:
                    walk.parent[other], node = node, other
            else:
                walk.subtree[node] = clock - walk.entered[node] + 1
                parent = walk.parent[node]
                if parent >= 0:
                    walk.lowest[parent] = min(walk.lowest[parent], walk.lowest[node])
                node = parent
        walk.block[top] = top
        for position in range(began + 1, clock):
            node = walk.order[position]
            parent = walk.parent[node]
            walk.component_size[node] = clock - began
            if walk.lowest[node] >= walk.entered[parent]:
                walk.block[node] = node
                walk.hanging[parent] += walk.subtree[node]
            else:
                walk.block[node] = walk.block[parent]


def split_into_blocks(n_nodes: int, sources: Ints, targets: Ints) -> Blocks:
    """Copy v is node v in the block above it; copy n_nodes + b is the top node of block b."""
    walk = _Walk(*np.zeros((len(_Walk._fields), n_nodes), np.int64))
    _find_blocks(adjacency(n_nodes, sources, targets, both_ways=True), walk)
    block = walk.block[np.where(walk.entered[sources] > walk.entered[targets], sources, targets)]
    top = walk.parent[block]
    return Blocks(
        np.where(sources == top, n_nodes + block, sources),
        np.where(targets == top, n_nodes + block, targets),
        np.concatenate([1.0 + walk.hanging, walk.component_size - walk.subtree]),
        np.concatenate([walk.block, np.arange(n_nodes)]),
    )


@kernel
def _grow_balls(arcs: Adjacency, size: int, scratch: Ints) -> int:
    """Also colours each node unlike the one that found it."""
    order, colour, placed, queue, stamp, stack = (
        scratch[0],
        scratch[1],
        scratch[2],
        scratch[3],
        scratch[4],
        scratch[5],
    )
    n_placed = n_balls = 0
    for start in range(len(arcs.start)):
        stack[0], n_stacked = start, np.int64(arcs.stop[start] > arcs.start[start])
        while n_stacked:
            n_stacked -= 1
            seed = stack[n_stacked]
            if placed[seed] == 1:
                continue
            n_balls += 1
            queue[0], stamp[seed], head, tail = seed, n_balls, 0, 1
            full, n_found = (n_placed // size + 1) * size, 0
            while head < tail and n_placed < full:
                node = queue[head]
                head += 1
                if placed[node] != 1:
                    placed[node], order[n_placed] = 1, node
                    n_placed += 1
                if n_found > 2 * size:  # enough for this ball, and to seed the next
                    continue
                for slot in range(arcs.start[node], arcs.stop[node]):
                    other = arcs.neighbour[slot]
                    if stamp[other] != n_balls:
                        stamp[other], queue[tail], colour[other] = n_balls, other, 1 - colour[node]
                        tail, n_found = tail + 1, n_found + (placed[other] != 1)
            for position in range(tail - 1, head - 1, -1):  # the next ball grows beside this one
                if placed[queue[position]] == 0:
                    placed[queue[position]], stack[n_stacked] = 2, queue[position]
                    n_stacked += 1
    return n_placed


def nearby_order(n_nodes: int, sources: Ints, targets: Ints, by_hops: bool) -> Ints:
    """The nodes that have edges, ordered so that each run of LANES lies close together.

    In a bipartite graph, such as a grid, roots of unlike colour never share a level of hops. So each run has one.
    """
    arcs, scratch = (
        adjacency(n_nodes, sources, targets, both_ways=True),
        np.zeros((6, n_nodes + 1), np.uint32),
    )
    order, colour = scratch[0, : _grow_balls(arcs, LANES, scratch)], scratch[1].copy()
    if not by_hops or len(order) <= LANES or (colour[sources] == colour[targets]).any():
        return order
    scratch[:] = 0
    _grow_balls(arcs, 2 * LANES, scratch)
    return np.asarray(order[np.argsort(colour[order], kind="stable")])
