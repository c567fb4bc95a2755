"""Starting groups of nodes that have the same pattern of ties, whatever that pattern is.

Random vectors are smoothed along the edges. Nodes with the same neighbours end close together, whether
they are tied to each other or, as on one side of a bipartite graph, never are.
"""

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats, Ints, spans
from factions.graph.matrices import row_blocks, times
from factions.runtime.scope import check_for_stop, time_is_up
from factions.runtime.steps import resumable
from factions.runtime.workers import by_rows, in_threads

_FIRST_WIDTH, _COUNTING_STEPS = 12, 6  # judgements between the time of a count and missing weak directions
_ROWS_AT_ONCE = 4096  # a judgement between the overhead of calls and the size of a table of rows by centres


def _unit_rows(points: Floats) -> Floats:
    scaled: Floats = points / np.sqrt(np.einsum("ij,ij->i", points, points) + 1e-30)[:, None]
    return scaled


def _gram(points: Floats) -> Floats:
    parts = by_rows(lambda rows: points[rows].T @ points[rows], points)
    return np.asarray(np.sum(parts, axis=0), float)


def _turned(points: Floats, axes: Floats) -> Floats:
    turned, axes = np.empty((len(points), axes.shape[1]), points.dtype), axes.astype(np.float32)
    by_rows(lambda rows: np.matmul(points[rows], axes, out=turned[rows]), points)
    return turned


class Smoother:
    """The tie matrix scaled by degrees. A constant added to them stops small dangling parts from dominating."""

    def __init__(self, ties: sparse.csr_array, directed: bool) -> None:
        sizes = abs(ties) if ties.data.min(initial=0) < 0 else ties
        outward, inward = (sizes.sum(axis=axis).astype(float) for axis in (1, 0))
        padding = outward.mean() / 2 + 1e-9  # a judgement: more would also blur the groups of low degree
        values, padded = np.empty(len(ties.data), np.float32), inward + padding
        for rows, block in row_blocks(ties):  # all at once, this would be the peak of a large fit's memory
            products = np.repeat(outward[rows] + padding, np.diff(block.indptr)) * padded[block.indices]
            values[ties.indptr[rows.start] : ties.indptr[rows.stop]] = block.data / np.sqrt(products)
        scaled = sparse.csr_array((values, ties.indices, ties.indptr), shape=ties.shape)
        self._forward = row_blocks(scaled)
        self._backward = row_blocks(scaled.T.tocsr()) if directed else self._forward
        self._directed, self._n_nodes = directed, ties.shape[0]
        self._scales = (outward / np.sqrt(outward + padding)).astype(np.float32)
        # The largest singular value of the noise in a random graph with these degrees.
        spreads = [np.linalg.norm(degrees / (degrees + padding)) for degrees in (outward, inward)]
        self._noise = sum(spreads) / max(outward.sum(), 1e-9) ** 0.5

    def n_clear_directions(self, most: int, random: np.random.Generator) -> int:
        """How many singular values stand above the noise, up to some limit."""
        width = _FIRST_WIDTH
        while True:
            points = self.embed(min(width, most, self._n_nodes), _COUNTING_STEPS, random)
            points = points[:, : points.shape[1] // (1 + self._directed)]
            count = int((np.linalg.eigvalsh(_gram(points)) > self._noise**2).sum())
            if count < 0.75 * width or width >= most or time_is_up():
                return count
            width *= 3

    @resumable
    def embed(self, width: int, steps: int, random: np.random.Generator) -> Floats:
        """A row for each node, near the span of the leading singular vectors after some steps."""
        points = random.standard_normal((self._n_nodes, width), np.float32)
        for _ in range(steps):
            points = times(self._forward, times(self._backward, points))
            # Whitening keeps the columns from all turning towards the strongest direction.
            scales, axes = np.linalg.eigh(_gram(points))
            points = _turned(points, axes / np.maximum(scales, 1e-9 * scales[-1] + 1e-30) ** 0.5)
            check_for_stop()
            if time_is_up():
                break
        received = times(self._backward, points)
        return np.hstack([received, times(self._forward, received)]) if self._directed else received

    @resumable
    def beyond(self, labels: Ints, steps: int, random: np.random.Generator) -> Floats:
        """A value for each node, along the strongest direction in its group that the groups do not explain."""
        along, explained = random.standard_normal(self._n_nodes, np.float32), self._scales
        norms = np.bincount(labels, explained**2) + 1e-30
        for _ in range(steps):
            along = times(self._forward, times(self._backward, along))
            along -= explained * (np.bincount(labels, along * explained) / norms).astype(np.float32)[labels]
            along *= ((np.bincount(labels, along**2) + 1e-30) ** -0.5).astype(np.float32)[labels]
            check_for_stop()
            if time_is_up():
                break
        return np.asarray(along)


def leading_directions(points: Floats, k: int) -> Floats:
    """An embedding's k strongest directions, each at unit scale."""
    scales, axes = np.linalg.eigh(_gram(points))
    return _turned(points, axes[:, -k:] / np.sqrt(np.maximum(scales[-k:], 1e-30)))


def _nearest(points: Floats, centres: Floats) -> Ints:
    pieces = spans(len(points), _ROWS_AT_ONCE)
    return np.concatenate(in_threads(lambda rows: (points[rows] @ centres.T).argmax(axis=1), pieces))


def cluster(points: Floats, k: int, rounds: int, random: np.random.Generator) -> Ints:
    """Spherical k-means from random centres. Every group gets at least one node."""
    points = _unit_rows(points)
    seeds = random.choice(len(points), k, replace=False)
    centres = points[seeds]
    for remaining in range(rounds - 1, -1, -1):
        labels = _nearest(points, centres)
        if remaining:
            members = sparse.csc_array(
                (np.ones(len(points), np.float32), labels, np.arange(len(points) + 1)), (k, len(points))
            )
            centres = _unit_rows(members @ points)
    while len(
        empty := np.flatnonzero(np.bincount(labels, minlength=k) == 0)
    ):  # each turn pins a seed for good
        labels[seeds[empty]] = empty
    return labels
