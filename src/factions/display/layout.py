"""Where to draw each node. The layout sees only the ties, so it cannot flatter a fit.

Nodes merge with their closest neighbours, level by level; forces then settle each level from the coarsest.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from factions.base.arrays import Floats, Ints, frozen, largest_first, offsets, run_starts
from factions.base.errors import whole_number
from factions.display.forces import STACK, Springs, Tree, step
from factions.fitting.result import Result
from factions.graph.graph import Graph
from factions.graph.overlaps import incidence

# Judgements. These trade a tidier picture against time:
_COARSEST, _MOST_WEDGES = (
    12,
    5e6,
)  # nodes in the largest component; pairs of ties in which triangles are sought
_NODE_STEPS, _FEWEST_STEPS, _MOST_STEPS = 120_000, 12, 200  # of the forces, at each level
_MOST_NODES_SPACED, _SPACING_ROUNDS, _SLIGHT_OVERLAP = 3000, 40, 0.05  # the last is a share of a radius
# These trade a readable picture against one that is true to the ties:
_ROOM = 0.6  # the least distance between nodes, where evenly spread ones would be 1 apart
_AREA_PER_SQUARE = 5  # a component's area over its mean squared radius; an even disc has 2 pi
_JITTER, _SCATTER = 1.2, 0.5  # noise that breaks ties between pulls, and that parts a cluster's nodes
_ROW_WIDTH, _ROW_HEIGHTS = 1.15, 4  # in sides of a square picture; the widest ratio of heights in a row
_TIES_PER_GROUP, _FAINTEST = 6, 0.03  # the ties that place a group; the least pull, of the strongest

_layouts: WeakKeyDictionary[Graph, dict[int, Floats]] = WeakKeyDictionary()


class GroupGraph(NamedTuple):
    """Communities as nodes. A tie counts for the strongest community at each end, whatever its direction."""

    sizes: Ints  # members of each community
    inside: Ints  # ties within each
    sources: Ints  # pairs of communities with ties between them, the most tied first
    targets: Ints
    ties: Ints
    negative: Ints  # how many of those are
    positions: Floats


def _closest_merged(ties: sparse.csr_array, mass: Floats, random: np.random.Generator) -> Ints:
    """Each node's cluster, once every node has joined the neighbour that pulls it hardest for its mass."""
    rows = np.repeat(np.arange(len(mass)), np.diff(ties.indptr))
    pull = ties.data / mass[ties.indices] * random.uniform(1, _JITTER, ties.nnz)
    firsts = run_starts(rows)
    best = pull == np.repeat(np.maximum.reduceat(pull, firsts), np.diff(firsts, append=len(rows)))
    chosen = sparse.csr_array((pull[best], (rows[best], ties.indices[best])), ties.shape)
    return np.asarray(connected_components(chosen, directed=False)[1])


def _settle(ties: sparse.csr_array, mass: Floats, component: Ints, random: np.random.Generator) -> Floats:
    n_nodes, sizes = len(mass), np.bincount(component)
    points = random.standard_normal((n_nodes, 2))
    if sizes.max() > _COARSEST:  # merging at least halves each component
        cluster = _closest_merged(ties, mass, random)  # numbered by first member, so components stay in runs
        pairs = ties.tocoo()
        apart = cluster[pairs.row] != cluster[pairs.col]
        ends, firsts = (cluster[pairs.row[apart]], cluster[pairs.col[apart]]), np.unique(cluster, True)[1]
        coarse = sparse.csr_array((pairs.data[apart], ends), (len(firsts), len(firsts)))
        masses = np.bincount(cluster, mass)
        centres = _settle(coarse, masses, component[firsts], random)
        spread = _SCATTER * np.sqrt(masses[cluster] / np.bincount(component, mass)[component])
        points = centres[cluster] + points * spread[:, None]
    slots = ties.indptr.astype(np.uint32), ties.indices.astype(np.uint32), ties.data
    springs = Springs(*slots, mass, offsets(sizes))
    cells = 2 * int(sizes.max()) + 64, 4  # when they run out, a node takes its neighbour's leaf
    tree = Tree(np.zeros(cells, np.int32), np.zeros(cells), np.zeros(STACK, np.int32))
    velocity = np.zeros_like(points)
    for _ in range(int(np.clip(_NODE_STEPS // n_nodes, _FEWEST_STEPS, _MOST_STEPS))):
        step(springs, points, velocity, tree)
    return points


def _levelled(points: Floats, component: Ints) -> Floats:
    """Each component centred, with its long axis level, and with a unit of area for each node."""
    sizes = np.bincount(component)

    def mean(values: Floats) -> Floats:
        return np.asarray((np.bincount(component, values) / sizes)[component])

    plane = points[:, 0] - mean(points[:, 0]) + 1j * (points[:, 1] - mean(points[:, 1]))
    plane *= np.exp(-0.5j * np.arctan2(mean((plane**2).imag), mean((plane**2).real)))
    plane *= np.sqrt((sizes[component] - 1) / (_AREA_PER_SQUARE * mean(abs(plane) ** 2) + 1e-30))
    return np.column_stack([plane.real, plane.imag])


def spaced(points: Floats, radii: Floats) -> Floats:
    """The points, nudged until discs of these radii barely overlap."""
    points = points.copy()
    for _ in range(_SPACING_ROUNDS):
        one, other = KDTree(points).query_pairs(2 * radii.max(), output_type="ndarray").T
        gaps = points[one] - points[other]
        distances = np.hypot(*gaps.T) + 1e-12
        overlaps = np.maximum(radii[one] + radii[other] - distances, 0)
        if overlaps.max(initial=0) < _SLIGHT_OVERLAP * radii.min():
            break
        for axis, push in enumerate(gaps.T * (0.5 * overlaps / distances)):
            points[:, axis] += np.bincount(one, push, len(points)) - np.bincount(other, push, len(points))
    return points


def _packed(points: Floats, component: Ints) -> Floats:
    """Components in centred rows, the largest first."""
    firsts = run_starts(component)
    low, high = np.minimum.reduceat(points, firsts), np.maximum.reduceat(points, firsts)
    widths, heights = (high - low + 1.0).T
    ends = np.r_[0, np.cumsum(widths)]
    row_width = max(widths.max(), _ROW_WIDTH * np.sqrt(widths @ heights))
    centres, first, top = np.zeros_like(low), 0, 0.0
    while first < len(firsts):
        stop = max(int(np.searchsorted(ends, ends[first] + row_width, "right")) - 1, first + 1)
        if len(much_lower := np.flatnonzero(heights[first:stop] < heights[first] / _ROW_HEIGHTS)):
            stop = first + int(much_lower[0])
        height = heights[first:stop].max()
        centres[first:stop, 0] = ends[first:stop] + widths[first:stop] / 2 - (ends[first] + ends[stop]) / 2
        centres[first:stop, 1] = top - height / 2
        first, top = stop, top - height
    return np.asarray(points + (centres - (low + high) / 2)[component])


def _arrange(n_nodes: int, sources: Ints, targets: Ints, weights: Floats, seed: int) -> Floats:
    if not n_nodes:
        return np.zeros((0, 2))
    weights = weights / (weights.mean() if len(weights) else 1)
    ties = sparse.csr_array((weights, (sources, targets)), (n_nodes,) * 2)
    ties = (ties + ties.T).tocsr()
    component = largest_first(connected_components(ties, directed=False)[1])
    order = np.argsort(component, kind="stable")
    ties, component = ties[order][:, order], component[order]
    points = _settle(ties, ties.sum(axis=1) + 1.0, component, np.random.default_rng(seed))
    points = _packed(_levelled(points, component), component)
    if n_nodes <= _MOST_NODES_SPACED:
        points = _packed(spaced(points, np.full(n_nodes, _ROOM / 2)), component)
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    return np.asarray(points[np.argsort(order)] / (abs(points).max() or 1.0))


def _shared_neighbours(graph: Graph) -> Floats:
    """For each tie, the triangles that it closes; or zeros, where counting them would be slow."""
    if not 0 < np.square(graph.degrees, dtype=float).sum() <= _MOST_WEDGES:
        return np.zeros(graph.n_edges)
    ties = incidence(graph.sources, graph.targets, graph.n_nodes, graph.n_nodes)
    ties = (ties + ties.T).sign()
    return np.asarray(ties[graph.sources].multiply(ties[graph.targets]).sum(axis=1))


def layout(graph: Graph, seed: int = 0) -> Floats:
    """A row of x and y, from -1 to 1, for each node.

    Direction is set aside. Ties pull harder if they are heavy, or if their ends share neighbours.
    """
    known, seed = _layouts.setdefault(graph, {}), whole_number("seed", seed, 0)
    if seed not in known:
        weights = np.ones(graph.n_edges)
        if graph.weights is not None and graph.weights.max(initial=0) > 0:
            weights = np.sqrt(np.clip(graph.weights, 0, None) / graph.weights.max()).clip(_FAINTEST)
        weights = weights * np.sqrt(1 + _shared_neighbours(graph))
        known[seed] = frozen(_arrange(graph.n_nodes, graph.sources, graph.targets, weights, seed))
    return known[seed]


def main_ties(sources: Ints, targets: Ints, per_node: int) -> Ints:
    """Of ties listed strongest first, the places of those among the first few at either end."""
    ends = np.column_stack([sources, targets]).ravel()
    order = np.argsort(ends, kind="stable")
    rank = np.arange(len(ends)) - offsets(np.bincount(ends))[ends[order]]
    return np.unique(order[rank < per_node] // 2)


def _representatives(result: Result) -> tuple[Ints, Ints]:
    """A node stands for its strongest group, and for any of its others that is nobody's strongest."""
    (node, group, _), strongest = result._members, result._strongest
    is_unclaimed = np.bincount(strongest[strongest >= 0], minlength=result.k) == 0
    kept = (group == strongest[node]) | is_unclaimed[group]
    return node[kept], group[kept]


def graph_of_groups(result: Result, seed: int = 0) -> GroupGraph:
    """For a network too large to draw node by node. Positions run from -1 to 1."""
    graph, k = result.graph, result.k
    node, group = _representatives(result)
    cover = incidence(node, group, graph.n_nodes, k)
    senders, receivers = cover[graph.sources], cover[graph.targets]
    counts = (senders.T @ receivers).tocsr()
    pairs = sparse.triu(counts + counts.T, 1, format="csr").sorted_indices().tocoo()
    order = np.argsort(-pairs.data, kind="stable")
    sources, targets, ties = (values[order].astype(np.int64) for values in (pairs.row, pairs.col, pairs.data))
    negative = np.zeros_like(ties)
    if len(ties) and graph.weights is not None and (is_negative := graph.weights < 0).any():
        hostile = senders[is_negative].T @ receivers[is_negative]
        negative = (hostile + hostile.T).tocsr()[sources, targets].astype(np.int64)
    kept = main_ties(sources, targets, _TIES_PER_GROUP)  # with every faint tie, all would fall in a heap
    positions = _arrange(k, sources[kept], targets[kept], np.sqrt(ties[kept]), whole_number("seed", seed, 0))
    sizes = np.bincount(result._members.community, minlength=k)
    return GroupGraph(sizes, counts.diagonal().astype(np.int64), sources, targets, ties, negative, positions)
