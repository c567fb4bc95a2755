"""The ties as walks read them, with what each is worth on a path through a shared neighbour."""

from typing import NamedTuple

import numpy as np

from factions.base.arrays import Flags, Floats, Ints, distinct, even_spans, offsets, pair_keys
from factions.graph.observed import Observed
from factions.jit.kernel import kernel
from factions.runtime.workers import in_threads

ALLOCATED, COUNTED = 0, 2  # among the kinds of shared neighbour
_ARCS_AT_ONCE = 500_000  # a judgement between the cost of a call and a prompt stop


class Arcs(NamedTuple):
    """Each tie from both of its ends, by node."""

    starts: Ints
    ends: Ints
    strengths: Floats
    is_sent: Flags  # whether the tie runs this way, so that the pair cannot be suggested
    is_received: Flags
    # By arc and kind of shared neighbour: a path of two steps is worth the first's value times the second's.
    first: Floats
    second: Floats
    clustering: Floats  # by node
    side: Ints  # by node; a pair needs sides that add up to `sides_sum`
    sides_sum: int
    popular: Ints  # the nodes of side 0 and then of side 1, each by falling in-degree
    side_starts: Ints


@kernel
def _count_triangles(starts: Ints, ends: Ints, first: int, last: int, marks: Ints, triangles: Floats) -> None:
    """Only on arcs from the end with more ties, so that a hub's are not read again for each neighbour."""
    for node in range(first, last):
        for arc in range(starts[node], starts[node + 1]):
            marks[ends[arc]] = node
        for arc in range(starts[node], starts[node + 1]):
            other, shared = ends[arc], 0
            if starts[other + 1] - starts[other] <= starts[node + 1] - starts[node]:
                for onward in range(starts[other], starts[other + 1]):
                    shared += marks[ends[onward]] == node
            triangles[arc] = shared


def _triangles(starts: Ints, ends: Ints) -> Floats:
    """On each arc."""
    triangles = np.zeros(len(ends))

    def count(nodes: slice) -> None:
        _count_triangles(starts, ends, nodes.start, nodes.stop, np.full(len(starts), -1, np.int32), triangles)

    in_threads(count, even_spans(starts, _ARCS_AT_ONCE))
    return np.asarray(np.maximum(triangles, triangles[np.argsort(ends, kind="stable")]))


def arcs_of(data: Observed) -> Arcs:
    n_nodes, ways = data.n_nodes, ((data.sources, data.targets), (data.targets, data.sources))
    both_ways = np.concatenate([pair_keys(*way, n_nodes, True) for way in ways])
    keys = distinct(both_ways)
    places, nodes, ends = np.searchsorted(keys, both_ways), keys // n_nodes, (keys % n_nodes).astype(np.int32)
    is_sent, is_received = (np.bincount(at, minlength=len(keys)) > 0 for at in np.split(places, 2))
    if not data.directed:
        is_sent = is_received = is_sent | is_received
    degrees = np.bincount(nodes, minlength=n_nodes)
    starts, own, other = offsets(degrees), degrees[nodes], degrees[ends]
    triangles, shares = _triangles(starts, ends), 1 / own
    clustering = (np.bincount(nodes, triangles, n_nodes) + 1) / (degrees * (degrees - 1) + 2)
    kinds: list[tuple[Floats | float, Floats | float]] = [
        (1, shares),  # resource allocation
        (1, 1 / np.log(np.maximum(own, 2))),  # Adamic-Adar
        (1, 1),
        # A neighbour says more if its own neighbours are tied, and if these two are tied to most of them.
        (1, clustering[nodes]),
        ((triangles + 0.5) / other, (triangles + 0.5) * shares),
        (1 / np.maximum(other - 1 - triangles, 1), 1 / np.maximum(own - 1 - triangles, 1)),
    ]
    strengths: Floats = np.ones(len(keys))
    if data.weights is not None:
        # On a log scale, so that a few heavy ties do not drown the others.
        sizes = abs(data.weights)
        if sizes.any():
            strengths = np.bincount(places, np.tile(np.log1p(sizes / np.median(sizes[sizes > 0])), 2))
            strengths = strengths / strengths.mean()
        is_liked = np.bincount(places, np.tile(np.sign(data.weights), 2)) >= 0
        kinds += [
            (strengths, strengths * shares),
            (is_liked, is_liked * shares),
            (~is_liked, ~is_liked * shares),
        ]
    if data.directed:
        kinds += [(one, two * shares) for one in (is_sent, is_received) for two in (is_sent, is_received)]
    kinds = kinds if data.side is None else []  # two sides share no neighbour
    first, second = np.empty((2, len(keys), len(kinds)), np.float32)
    for kind, values in enumerate(kinds):
        first[:, kind], second[:, kind] = values
    side = np.zeros(n_nodes, np.int64) if data.side is None else data.side.astype(np.int64)
    return Arcs(
        starts,
        ends,
        strengths.astype(np.float32),
        is_sent,
        is_received,
        first,
        second,
        clustering,
        side,
        int(data.side is not None),
        np.lexsort((-np.bincount(ends, is_sent, n_nodes), side)).astype(np.int32),
        offsets(np.bincount(side, minlength=2)),
    )
