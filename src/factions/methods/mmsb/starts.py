"""Starting memberships of several kinds, since each block pattern hides from some of them."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats, Ints
from factions.fitting.embedding import Smoother, cluster, leading_directions
from factions.fitting.multilevel.leiden import first_resolution, leiden_of_matrix
from factions.graph.matrices import tie_matrix, ties_between
from factions.graph.observed import Observed
from factions.graph.overlaps import incidence
from factions.methods.mmsb.problem import Problem
from factions.runtime.scope import time_is_up
from factions.runtime.workers import by_rows

# Judgements between the quality of a start and its time, or between noise and detail.
_SPARE_DIRECTIONS, _STEPS, _CORNER_ROUNDS, _ROUNDS = 10, 10, 6, 10  # for the embedding; then for k-means
_CENTRES_PER_ROLE, _NODES_PER_CENTRE, _SHRINKAGE = 4, 5, 0.2  # a small cluster is more likely to be noise
_LEAST_MIX = 0.3  # of a node's largest share
_TRIES, _SMALL_GROUP = 5, 8  # resolutions; a group under 1 / this of an even share does not count
_OVERSHOOT, _RESOLUTION_POWER, _LARGEST_STEP = 1.1, 1.3, 10  # groups multiply more slowly than the resolution


def _pure(labels: Ints, k: int) -> sparse.csr_array:
    return incidence(np.arange(len(labels)), labels, len(labels), k)


def _by_rank(values: Floats, k: int) -> sparse.csr_array:
    return _pure(np.argsort(np.argsort(values)) * k // len(values), k)


def _corners(points: Floats, k: int, random: np.random.Generator) -> sparse.csr_array:
    """Mixed nodes lie between pure ones in the embedding. Find its k corners, and read off the mixes."""
    n_centres = min(_CENTRES_PER_ROLE * k, max(len(points) // _NODES_PER_CENTRE, k))
    members = _pure(cluster(points, n_centres, _CORNER_ROUNDS, random), n_centres)
    sizes = members.sum(axis=0)[:, None]
    centres = members.T @ points / (sizes + _SHRINKAGE * sizes.mean())
    left, corners = centres.copy(), []
    for _ in range(k):  # successive projection (Araujo et al. 2001)
        lengths = (left**2).sum(axis=1)
        corners.append(int(np.argmax(lengths)))
        left -= np.outer(left @ left[corners[-1]], left[corners[-1]]) / max(lengths.max(), 1e-30)
    to_mixes = np.linalg.pinv(centres[corners])

    def mixes_of(rows: slice) -> sparse.csr_array:
        mixes = np.maximum(points[rows] @ to_mixes, 0) + 1e-9
        mixes *= mixes >= _LEAST_MIX * mixes.max(axis=1, keepdims=True)
        return sparse.csr_array(mixes / mixes.sum(axis=1, keepdims=True))

    return sparse.vstack(by_rows(mixes_of, points), "csr")


def _dense_groups(ties: sparse.csr_array, data: Observed, k: int, random: np.random.Generator) -> Ints:
    """Leiden's k largest groups. Each of the rest joins the one that it has most ties to, or else any."""
    resolution = first_resolution(data.n_edges, k)
    for _ in range(_TRIES):
        labels = leiden_of_matrix(ties, data.directed, random, resolution)
        sizes = np.bincount(labels)
        if (n_large := int((sizes > len(labels) / (_SMALL_GROUP * k)).sum())) >= k:
            break
        resolution *= min((_OVERSHOOT * k / max(n_large, 1)) ** _RESOLUTION_POWER, _LARGEST_STEP)
    largest = np.argsort(-sizes, kind="stable")[:k]
    if len(sizes) == len(largest):
        return np.argsort(largest)[labels]
    between = ties_between(ties, _pure(labels, len(sizes)))
    links = (between + between.T)[:, largest].toarray() / sizes[largest]
    home = np.argmax(links + 1e-12 * random.random(links.shape), axis=1)
    home[largest] = np.arange(len(largest))
    return np.asarray(home[labels])


def first_memberships(problem: Problem, k: int, random: np.random.Generator) -> Iterator[sparse.csr_array]:
    """A node that is set aside has an empty row. With two modes, each side is divided among its own roles."""
    data, sides = problem.data, problem.sides(k)
    is_used = ~problem.is_set_aside
    if any((nodes & is_used).sum() < roles.sum() for nodes, roles in sides):
        is_used[:] = True

    def by_side(divide: Callable[[Any, int], sparse.csr_array]) -> sparse.csr_array:
        """`divide` takes a side's places among the nodes that are used, and its number of roles."""
        if len(sides) == 1 and is_used.all():
            return divide(slice(None), k)
        table = sparse.csr_array((data.n_nodes, k))
        for nodes, roles in sides:
            rows, columns = (
                _pure(np.flatnonzero(nodes & is_used), len(nodes)),
                _pure(np.flatnonzero(roles), k),
            )
            table += rows.T @ divide(nodes[is_used], int(roles.sum())) @ columns
        return table

    if k == len(sides):
        yield by_side(lambda nodes, _: _pure(np.zeros(is_used.sum(), np.int64)[nodes], 1))
        return
    ties = tie_matrix(data, data.weights)
    ties = ties if is_used.all() else ties[is_used][:, is_used]
    dense_groups = functools.cache(lambda count: _dense_groups(ties, data, count, random))
    yield by_side(lambda nodes, count: _pure(dense_groups(count)[nodes], count))
    embedding = Smoother(ties, data.directed).embed(min(k + _SPARE_DIRECTIONS, is_used.sum()), _STEPS, random)
    if time_is_up():
        return
    yield by_side(lambda nodes, count: _corners(leading_directions(embedding[nodes], count), count, random))
    if not problem.assortative:
        yield by_side(
            lambda nodes, count: _pure(
                cluster(leading_directions(embedding[nodes], count), count, _ROUNDS, random), count
            )
        )
        degrees = ties.sum(axis=0) + ties.sum(axis=1) + random.random(ties.shape[0])
        yield by_side(lambda nodes, count: _by_rank(degrees[nodes], count))
