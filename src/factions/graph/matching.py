"""Pairing the groups of one grouping with those of another."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, min_weight_full_bipartite_matching

from factions.base.arrays import Ints

_LEAST_OVERLAP = 0.1
_GROUPS_AT_ONCE = 2000  # the solver's time grows with the square of their number, even if few overlap


def _cheapest(costs: sparse.csr_array) -> Ints:
    alone = 2 * sparse.eye_array(costs.shape[0])  # each group may also stay without a partner
    partners = min_weight_full_bipartite_matching(sparse.hstack([costs, alone], format="csr"))[1]
    return np.where(partners < costs.shape[1], partners, -1).astype(np.int64)


def _cheapest_in_parts(costs: sparse.csr_array) -> Ints:
    """Groups that no chain of overlaps joins do not compete."""
    n_found, links = costs.shape[0], costs.tocoo()
    both = sparse.csr_array((links.data, (links.row, n_found + links.col)), (sum(costs.shape),) * 2)
    component = connected_components(both, directed=False)[1][:n_found]
    part = (np.bincount(component).cumsum() // _GROUPS_AT_ONCE)[component]
    order, partners = np.argsort(part, kind="stable"), np.empty(n_found, np.int64)
    for rows in np.split(order, np.flatnonzero(np.diff(part[order])) + 1):
        own = costs[rows]
        columns, places = np.unique(own.indices, return_inverse=True)
        narrow = sparse.csr_array((own.data, places, own.indptr), (len(rows), len(columns)))
        partners[rows] = np.append(columns, -1)[_cheapest(narrow)]
    return partners


def match_groups(found: sparse.csr_array, reference: sparse.csr_array) -> Ints:
    """For each found group, its partner among the reference groups or -1, so that Jaccard overlaps sum highest.

    Both are incidence matrices of nodes by groups. Groups that share no node are never paired.
    """
    if not (n_found := found.shape[1]):
        return np.empty(0, np.int64)
    costs = (found.T @ reference).tocoo()
    costs.data = 2 - costs.data / (
        found.sum(axis=0)[costs.row] + reference.sum(axis=0)[costs.col] - costs.data
    )
    return (_cheapest if n_found <= _GROUPS_AT_ONCE else _cheapest_in_parts)(costs.tocsr())


def match_successors(found: sparse.csr_array, earlier: sparse.csr_array, earlier_sizes: Ints) -> Ints:
    """Like `match_groups`, but a few strays do not make a new group the heir of one that has gone.

    `earlier` has only the nodes that remain, and `earlier_sizes` counts those that left too. Newcomers do not
    count against a pair, and leavers only where a group lost more than its share.
    """
    partners = match_groups(found, earlier)
    paired = np.flatnonzero(partners >= 0)
    remaining = earlier.sum(axis=0)
    then = np.maximum(remaining, earlier_sizes * remaining.sum() / earlier_sizes.sum())[partners[paired]]
    now = (found.T @ (earlier.sum(axis=1) > 0).astype(float))[paired]
    if len(paired):
        shared = (found.T @ earlier).tocsr()[paired, partners[paired]]
        partners[paired[shared < _LEAST_OVERLAP * (now + then - shared)]] = -1
    return partners
