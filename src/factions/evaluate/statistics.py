"""The statistics by which a network is set beside those drawn from a fit."""

import numpy as np

from factions.base.arrays import Flags, Ints
from factions.graph.adjacency import Adjacency, adjacency
from factions.graph.observed import Observed
from factions.jit.kernel import kernel

CLUSTERING_NODES, PATH_ROOTS = 1000, 40  # sample sizes: a judgement between noise and the time of each draw


@kernel
def _count_closed(arcs: Adjacency, nodes: Ints, is_near: Flags, closed: Ints) -> None:
    """The ties among each node's neighbours. A hub's are met from their other ends."""
    for place in range(len(nodes)):
        near, count = arcs.neighbour[arcs.start[nodes[place]] : arcs.stop[nodes[place]]], 0
        widest, most = nodes[place], 0
        for other in near:
            is_near[other] = True
            if arcs.stop[other] - arcs.start[other] > most:
                widest, most = other, arcs.stop[other] - arcs.start[other]
        for other in near:
            if other != widest:
                is_near[other] = False
                for slot in range(arcs.start[other], arcs.stop[other]):
                    count += is_near[arcs.neighbour[slot]]
        is_near[widest], closed[place] = False, count


@kernel
def _sum_steps(arcs: Adjacency, root: int, steps: Ints, queue: Ints) -> tuple[int, int]:
    """The total distance to the nodes that a root reaches, and their number. `steps` starts at -1."""
    steps[root], queue[0], head, tail, total = 0, root, 0, 1, 0
    while head < tail < len(steps):
        node, head = queue[head], head + 1
        for slot in range(arcs.start[node], arcs.stop[node]):
            other = arcs.neighbour[slot]
            if steps[other] < 0:
                steps[other], queue[tail] = steps[node] + 1, other
                tail, total = tail + 1, total + steps[other]
    return total, tail - 1


def statistics(data: Observed, nodes: Ints) -> dict[str, float]:
    """Clustering and paths are measured from the first of `nodes`. Only reciprocity looks at direction."""
    plain, n_nodes, some = data.undirected(), data.n_nodes, nodes[:CLUSTERING_NODES].astype(np.uint32)
    arcs = adjacency(n_nodes, plain.sources, plain.targets, both_ways=True)
    degrees, closed = (arcs.stop - arcs.start).astype(float), np.zeros(len(some), np.int64)
    _count_closed(arcs, some, np.zeros(n_nodes, bool), closed)
    queue = np.empty(n_nodes, np.uint32)
    searches = [
        _sum_steps(arcs, root, np.full(n_nodes, -1, np.int32), queue) for root in nodes[:PATH_ROOTS].tolist()
    ]
    total, n_reached = np.sum(searches, axis=0)
    found = {
        "degree_spread": degrees[nodes].std(),
        "largest_degree": degrees.max(),
        "clustering": (2 * closed / np.maximum(degrees[some] * (degrees[some] - 1), 1)).mean(),
        "path_length": total / max(n_reached, 1),
    }
    if data.directed:
        found["reciprocity"] = 2 * (data.n_edges - plain.n_edges) / max(data.n_edges, 1)
    return found
