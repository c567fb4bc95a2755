"""Measures of agreement between two groupings of the same nodes, all from sparse tables."""

import numpy as np
from scipy import sparse
from scipy.special import entr

from factions.base.arrays import Floats, Ints
from factions.graph.overlaps import incidence, pairs_by_shared_groups


def _cells(first: Ints, second: Ints) -> tuple[Ints, Ints, Ints]:
    """Group sizes on each side, and the sizes of their intersections. Label -1 is one more group."""
    joint = (first + 1) * (second.max() + 2) + second + 1
    return np.bincount(first + 1), np.bincount(second + 1), np.unique(joint, return_counts=True)[1]


def normalised_mutual_information(first: Ints, second: Ints) -> float:
    one, other, joint = (entr(sizes / len(first)).sum() for sizes in _cells(first, second))
    return 1.0 if one + other == 0 else float(np.clip(2 * (one + other - joint) / (one + other), 0, 1))


def adjusted_rand(first: Ints, second: Ints) -> float:
    one, other, joint = (int((sizes * (sizes - 1) // 2).sum()) for sizes in _cells(first, second))
    pairs = len(first) * (len(first) - 1) // 2
    room = (one + other) * pairs - 2 * one * other
    return 1.0 if room == 0 else 2 * (joint * pairs - one * other) / room


def pairwise_f1(first: sparse.csr_array, second: sparse.csr_array) -> sparse.coo_array:
    """The F1 of each pair of groups that share a node."""
    f1 = (first.T @ second).tocoo()
    f1.data = 2 * f1.data / (first.sum(axis=0)[f1.row] + second.sum(axis=0)[f1.col])
    return f1


def best_match_f1(first: sparse.csr_array, second: sparse.csr_array) -> float:
    """Each group's F1 with its best match, averaged on each side, and then over the two sides."""
    if not first.shape[1] or not second.shape[1]:
        return float(first.shape[1] == second.shape[1])
    f1 = pairwise_f1(first, second)
    return float((f1.max(axis=0).toarray().mean() + f1.max(axis=1).toarray().mean()) / 2)


def _entropy(shares: Floats) -> Floats:
    entropy: Floats = entr(shares) + entr(1 - shares)
    return entropy


def _explained(first: sparse.csr_array, second: sparse.csr_array) -> float:
    """The entropy of the first side's groups that their best matches on the second side remove."""
    n_nodes, sizes, other_sizes = first.shape[0], first.sum(axis=0), second.sum(axis=0)
    common = (first.T @ second).tocsr()
    # Two disjoint groups can still match, but only if together they hold half of the nodes.
    large, other_large = np.flatnonzero(4 * sizes >= n_nodes), np.flatnonzero(4 * other_sizes >= n_nodes)
    candidates = [
        common.nonzero(),
        [axis.ravel() for axis in np.meshgrid(large, np.arange(len(other_sizes)))],
        [axis.ravel() for axis in np.meshgrid(np.arange(len(sizes)), other_large)],
    ]
    rows, columns = (np.concatenate(axis) for axis in zip(*candidates, strict=True))
    if not len(rows):
        return 0.0
    both = np.asarray(common[rows, columns]).ravel()
    only_one, only_other = sizes[rows] - both, other_sizes[columns] - both
    alike = entr(both / n_nodes) + entr((n_nodes - both - only_one - only_other) / n_nodes)
    unlike = entr(only_one / n_nodes) + entr(only_other / n_nodes)
    gain = _entropy(sizes[rows] / n_nodes) + _entropy(other_sizes[columns] / n_nodes) - alike - unlike
    best = np.zeros(len(sizes))
    np.maximum.at(best, rows, np.where(alike > unlike, gain, 0.0))
    return float(best.sum())


def overlapping_nmi(first: sparse.csr_array, second: sparse.csr_array) -> float:
    """McDaid, Greene & Hurley (2011), normalised by the larger entropy."""
    most = max(_entropy(side.sum(axis=0) / side.shape[0]).sum() for side in (first, second))
    if most == 0:
        return float(first.shape[1] == second.shape[1])
    return float(np.clip((_explained(first, second) + _explained(second, first)) / 2 / most, 0, 1))


def omega_index(first: sparse.csr_array, second: sparse.csr_array) -> float:
    """Collins & Dent (1988): how often a pair shares the same number of groups, corrected for chance."""
    counts = pairs_by_shared_groups(first, second)
    pairs, common = counts.sum(), min(counts.shape)
    by_chance = (counts.sum(axis=1)[:common] * counts.sum(axis=0)[:common]).sum()
    return (
        1.0
        if by_chance == pairs**2
        else float((np.trace(counts) * pairs - by_chance) / (pairs**2 - by_chance))
    )


def as_cover(node: Ints, group: Ints, n_nodes: int) -> sparse.csr_array:
    """An incidence matrix without empty groups."""
    used, dense = np.unique(group, return_inverse=True)
    return incidence(node, dense, n_nodes, len(used))
