"""Counting pairs of nodes by how many groups they share, without visiting every pair.

Nodes with the same memberships are one class, so a partition costs only a step for each group.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats, Ints
from factions.jit.kernel import kernel

_CLASSES_PER_CALL = 2000


class _Lists(NamedTuple):
    bounds: Ints
    entries: Ints


def incidence(node: Ints, group: Ints, n_nodes: int, k: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(node)), (node, group)), shape=(n_nodes, k))


def _lists(matrix: sparse.csr_array) -> _Lists:
    return _Lists(matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32))


@kernel
def _count(
    classes: Ints,
    sizes: Floats,
    squares: Floats,
    groups: _Lists,
    members: _Lists,
    shared: Ints,
    met: Ints,
    counts: Floats,
    split: int,
) -> None:
    """`shared` has a row for each class: groups shared before the column `split`, and from it on."""
    for one in classes:
        n_met = 0
        for group in groups.entries[groups.bounds[one] : groups.bounds[one + 1]]:
            part = np.uint64(group >= split)
            for other in members.entries[members.bounds[group] : members.bounds[group + 1]]:
                if other > one:
                    break
                met[np.uint64(n_met)] = other
                n_met += shared[other, 0] + shared[other, 1] == 0
                shared[other, part] += 1
        for other in met[:n_met]:
            pairs = sizes[one] * sizes[other] if other != one else (sizes[one] ** 2 - squares[one]) / 2
            counts[shared[other, 0], shared[other, 1]] += pairs
            shared[other, 0] = shared[other, 1] = 0


def pairs_by_shared_groups(
    first: sparse.csr_array, second: sparse.csr_array | None = None, weights: Floats | None = None
) -> Floats:
    """Entry (a, b): the unordered pairs that share a groups of the first incidence matrix and b of the second.

    With `weights` by node, a pair counts as the product of its two.
    """
    n_nodes = first.shape[0]
    weights = np.ones(n_nodes) if weights is None else weights
    second = sparse.csr_array((n_nodes, 0)) if second is None else second
    both = sparse.hstack([first, second], format="csr")
    marks = np.random.default_rng(0).integers(2**63, size=both.shape[1], dtype=np.uint64)
    running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(marks[both.indices])])
    _, examples, class_of = np.unique(np.diff(running[both.indptr]), return_index=True, return_inverse=True)
    sizes, squares = (np.bincount(class_of, each).astype(float) for each in (weights, weights**2))
    groups, members = _lists(both[examples]), _lists(both[examples].T.tocsr().sorted_indices())
    counts = np.zeros([int(np.diff(matrix.indptr).max(initial=0)) + 1 for matrix in (first, second)])
    shared, met = np.zeros((len(sizes), 2), np.uint32), np.zeros(len(sizes) + 1, np.uint32)
    for begin in range(0, len(sizes), _CLASSES_PER_CALL):
        classes = np.arange(begin, min(begin + _CLASSES_PER_CALL, len(sizes)))
        _count(classes, sizes, squares, groups, members, shared, met, counts, first.shape[1])
    counts[0, 0] = max((sizes.sum() ** 2 - squares.sum()) / 2 - counts.sum(), 0.0)
    return counts
