"""Each node's neighbours, laid out for kernels."""

from typing import NamedTuple

import numpy as np

from factions.base.arrays import Ints, offsets
from factions.jit.kernel import kernel
from factions.runtime.workers import by_owner


class Adjacency(NamedTuple):
    """A node's arcs fill the slots from `start[node]` up to `stop[node]`.

    The arrays are unsigned, which spares kernels the test for a negative index.
    """

    start: Ints
    stop: Ints
    neighbour: Ints
    edge: Ints


@kernel
def _fill(sources: Ints, targets: Ints, both_ways: bool, arcs: Adjacency, first: int, end: int) -> None:
    for edge in range(len(sources)):
        node, other = sources[edge], targets[edge]
        for _ in range(1 + both_ways):
            if first <= node < end:
                arcs.neighbour[arcs.stop[node]] = other
                arcs.edge[arcs.stop[node]] = edge
                arcs.stop[node] += 1
            node, other = other, node


def adjacency(n_nodes: int, sources: Ints, targets: Ints, both_ways: bool) -> Adjacency:
    degrees = np.bincount(sources, minlength=n_nodes)
    if both_ways:
        degrees += np.bincount(targets, minlength=n_nodes)
    bounds = offsets(degrees).astype(np.uint32)
    neighbour, edge = np.empty(bounds[-1], np.uint32), np.empty(bounds[-1], np.uint32)
    arcs = Adjacency(bounds[:-1], bounds[:-1].copy(), neighbour, edge)
    ends = sources.astype(np.uint32), targets.astype(np.uint32)
    by_owner(lambda nodes: _fill(*ends, both_ways, arcs, nodes.start, nodes.stop), bounds)
    return arcs
