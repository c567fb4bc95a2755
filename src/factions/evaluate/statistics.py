"""The statistics by which a network is set beside those drawn from a fit."""

from collections.abc import Sequence

import numpy as np

from factions.base.arrays import Flags, Floats, Ints
from factions.graph.adjacency import Adjacency, adjacency
from factions.graph.observed import Observed
from factions.graph.sides import SIDE_NAMES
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
def _close_paths(arcs: Adjacency, nodes: Ints, shared: Ints, closed: Floats) -> None:
    """The share of the three-step paths from each node that a fourth tie closes. `shared` starts at 0."""
    for place in range(len(nodes)):
        node, paths, cycles = nodes[place], 0.0, 0.0
        near = arcs.neighbour[arcs.start[node] : arcs.stop[node]]
        for middle in near:
            for far in arcs.neighbour[arcs.start[middle] : arcs.stop[middle]]:
                if far != node:
                    paths += arcs.stop[far] - arcs.start[far] - 1.0
                    cycles += 2 * shared[far]
                    shared[far] += 1
        for middle in near:
            for far in arcs.neighbour[arcs.start[middle] : arcs.stop[middle]]:
                shared[far] = 0
        closed[place] = cycles / max(paths, 1.0)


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


def _closure(arcs: Adjacency, nodes: Ints, has_sides: bool) -> dict[str, float]:
    """Two modes have no triangles, so their shortest cycles are of four."""
    if has_sides:
        shares = np.zeros(len(nodes))
        _close_paths(arcs, nodes, np.zeros(len(arcs.start), np.int64), shares)
        return {"four_cycles": shares.mean()}
    degrees, closed = (arcs.stop - arcs.start)[nodes].astype(float), np.zeros(len(nodes), np.int64)
    _count_closed(arcs, nodes, np.zeros(len(arcs.start), bool), closed)
    return {"clustering": (2 * closed / np.maximum(degrees * (degrees - 1), 1)).mean()}


def statistics(data: Observed, nodes: Ints, side_names: Sequence[str] = SIDE_NAMES) -> dict[str, float]:
    """Cycles and paths are measured from the first of `nodes`. Only reciprocity looks at direction.

    With two modes each side has its own figures for degrees, as in "degree_spread of plant".
    """
    plain, n_nodes = data.undirected(), data.n_nodes
    found: dict[str, float] = {}
    arcs = adjacency(n_nodes, plain.sources, plain.targets, both_ways=True)
    parts = {"": nodes}
    if data.side is not None:
        parts = {f" of {name}": nodes[data.side[nodes] == own] for own, name in enumerate(side_names)}
    for where, part in parts.items():
        degrees = (arcs.stop - arcs.start)[part].astype(float)
        found |= {f"degree_spread{where}": degrees.std(), f"largest_degree{where}": degrees.max()}
    found |= _closure(arcs, nodes[:CLUSTERING_NODES].astype(np.uint32), data.side is not None)
    queue = np.empty(n_nodes, np.uint32)
    searches = [
        _sum_steps(arcs, root, np.full(n_nodes, -1, np.int32), queue) for root in nodes[:PATH_ROOTS].tolist()
    ]
    total, n_reached = np.sum(searches, axis=0)
    found["path_length"] = total / max(n_reached, 1)
    if data.directed:
        # A tie to a non-respondent is not known to be unreturned, so it is left out.
        returnable = int(data.is_observed(data.targets, data.sources).sum())
        found["reciprocity"] = 2 * (data.n_edges - plain.n_edges) / max(returnable, 1)
    return found


def weight_statistics(data: Observed, unit: float) -> dict[str, float]:
    """Of asinh(weight / unit), which is logarithmic for heavy ties, and takes zero and negative ones too.

    "weight_activity" is the correlation of a tie's weight with those of the other ties at its two ends.
    """
    if data.weights is None or not data.n_edges:
        return {}
    values, ends = np.arcsinh(data.weights / unit), (data.sources, data.targets)
    values -= values.mean()
    totals, counts = ([np.bincount(end, each, data.n_nodes) for end in ends] for each in (values, None))
    if not data.directed:
        totals, counts = [totals[0] + totals[1]] * 2, [counts[0] + counts[1]] * 2
    others = sum(
        (totals[way][end] - values) / np.maximum(counts[way][end] - 1, 1) for way, end in enumerate(ends)
    )
    spreads = values.std() * np.std(others)
    return {
        "weight_spread": values.std(),
        "weight_activity": (values * others).mean() / spreads if spreads > 1e-12 else 0.0,
    }
