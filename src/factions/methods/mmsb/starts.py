"""Starting memberships of several kinds, since each block pattern hides from some of them."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats, Ints
from factions.fitting.embedding import Smoother, cluster, leading_directions
from factions.fitting.louvain import first_resolution, louvain
from factions.graph.matrices import tie_matrix, ties_between
from factions.graph.observed import Observed
from factions.graph.overlaps import incidence
from factions.runtime.workers import by_rows

_SPARE_DIRECTIONS, _STEPS = 10, 10


def _pure(labels: Ints, k: int) -> sparse.csr_array:
    return incidence(np.arange(len(labels)), labels, len(labels), k)


def _corners(points: Floats, k: int, random: np.random.Generator) -> sparse.csr_array:
    """Mixed nodes lie between pure ones in the embedding. Find its k corners, and read off the mixes."""
    n_centres = min(4 * k, max(len(points) // 5, k))
    members = incidence(np.arange(len(points)), cluster(points, n_centres, 6, random), len(points), n_centres)
    sizes = members.sum(axis=0)[:, None]
    centres = members.T @ points / (sizes + 0.2 * sizes.mean())  # a small cluster is more likely to be noise
    left, corners = centres.copy(), []
    for _ in range(k):  # successive projection (Araujo et al. 2001)
        lengths = (left**2).sum(axis=1)
        corners.append(int(np.argmax(lengths)))
        left -= np.outer(left @ left[corners[-1]], left[corners[-1]]) / max(lengths.max(), 1e-30)
    to_mixes = np.linalg.pinv(centres[corners])

    def mixes_of(rows: slice) -> sparse.csr_array:
        mixes = np.maximum(points[rows] @ to_mixes, 0) + 1e-9
        mixes *= mixes >= 0.3 * mixes.max(axis=1, keepdims=True)
        return sparse.csr_array(mixes / mixes.sum(axis=1, keepdims=True))

    return sparse.vstack(by_rows(mixes_of, points), "csr")


def _dense_groups(ties: sparse.csr_array, data: Observed, k: int, random: np.random.Generator) -> Ints:
    """Louvain's k largest groups. Each of the rest joins the one that it has most ties to, or else any."""
    resolution = first_resolution(data.n_edges, k)
    for _ in range(5):
        labels = louvain(ties, data.directed, random, resolution)[0]
        sizes = np.bincount(labels)
        if (n_large := int((sizes > len(labels) / (8 * k)).sum())) >= k:
            break
        resolution *= min((1.1 * k / max(n_large, 1)) ** 1.3, 10)
    members = incidence(np.arange(len(labels)), labels, len(labels), len(sizes))
    largest = np.argsort(-sizes, kind="stable")[:k]
    if len(sizes) == len(largest):
        return np.argsort(largest)[labels]
    between = ties_between(ties, members)
    links = (between + between.T)[:, largest].toarray() / sizes[largest]
    home = np.argmax(links + 1e-12 * random.random(links.shape), axis=1)
    home[largest] = np.arange(len(largest))
    return np.asarray(home[labels])


def first_memberships(
    data: Observed, k: int, assortative: bool, random: np.random.Generator
) -> Iterator[sparse.csr_array]:
    if k == 1:
        yield _pure(np.zeros(data.n_nodes, np.int64), 1)
        return
    ties = tie_matrix(data)
    yield _pure(_dense_groups(ties, data, k, random), k)
    embedding = Smoother(ties, data.directed).embed(min(k + _SPARE_DIRECTIONS, data.n_nodes), _STEPS, random)
    points = leading_directions(embedding, k)
    del embedding
    yield _corners(points, k, random)
    if not assortative:
        yield _pure(cluster(points, k, 10, random), k)
        degrees = ties.sum(axis=0) + ties.sum(axis=1) + random.random(data.n_nodes)
        yield _pure(np.argsort(np.argsort(degrees)) * k // data.n_nodes, k)
