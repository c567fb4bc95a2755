"""Giving each draw's groups the numbers of the fit's (Peixoto 2021), and counting where each node was."""

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from factions.base.arrays import Ints
from factions.graph.matching import match_groups
from factions.graph.overlaps import incidence

_MOST_DENSE_CELLS = 100_000  # up to here, a dense table of overlaps is quicker than a sparse one
_MOST_SPREAD = 2_000_000  # entries of a membership table that may go to even shares


def narrowed(labels: Ints) -> Ints:
    """In the smallest signed type, since there are many draws to keep."""
    return labels.astype(np.min_scalar_type(-int(labels.max(initial=0)) - 1))


def aligned(labels: Ints, reference: Ints) -> Ints:
    """Groups are paired one to one, so that most nodes keep their number. The rest follow, largest first."""
    sizes, k = np.bincount(labels), int(reference.max()) + 1
    if len(sizes) * k <= _MOST_DENSE_CELLS:
        overlap = np.bincount(labels.astype(np.int64) * k + reference, minlength=len(sizes) * k).reshape(
            -1, k
        )
        own, theirs = linear_sum_assignment(overlap, maximize=True)
        number = np.full(len(sizes), -1)
        number[own] = np.where(overlap[own, theirs] > 0, theirs, -1)
    else:
        nodes = np.arange(len(labels))
        number = match_groups(
            incidence(nodes, labels, len(nodes), len(sizes)), incidence(nodes, reference, len(nodes), k)
        )
    extra = np.flatnonzero(number < 0)
    number[extra[np.argsort(-sizes[extra], kind="stable")]] = k + np.arange(len(extra))
    return np.asarray(number[labels])


def group_counts(draws: Ints, labels: Ints, side: Ints) -> sparse.csr_array:
    """By node and group of the fit, the draws that put it there. The fit counts as one more.

    A draw that puts a node in a group which the fit lacks favours none of the fit's, so it is shared evenly among
    those of the node's side: among the largest, if there are too many to store.
    """
    n_nodes, k = len(labels), int(labels.max()) + 1
    is_away = draws != labels
    rows, nodes = np.nonzero(is_away)
    groups = draws[rows, nodes]
    is_known, n_home = groups < k, len(draws) + 1 - is_away.sum(axis=0)
    parts = [
        (np.arange(n_nodes), labels, n_home),
        (nodes[is_known], groups[is_known], np.ones(is_known.sum())),
    ]
    n_elsewhere = np.bincount(nodes[~is_known], minlength=n_nodes)
    for own in (0, 1):
        if len(nodes := np.flatnonzero(n_elsewhere * (side == own))):
            sizes = np.bincount(labels[side == own])
            groups = np.argsort(-sizes, kind="stable")[
                : min(np.count_nonzero(sizes), _MOST_SPREAD // len(nodes) + 1)
            ]
            shares = np.repeat(n_elsewhere[nodes] / len(groups), len(groups))
            parts.append((np.repeat(nodes, len(groups)), np.tile(groups, len(nodes)), shares))
    nodes, groups, counts = map(np.concatenate, zip(*parts, strict=True))
    return sparse.csr_array((counts, (nodes, groups)), (n_nodes, k))
