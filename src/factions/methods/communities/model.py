"""The degree-corrected assortative model as a distribution, in memory linear in the nodes for any k."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from factions.base.arrays import Floats, Ints
from factions.fitting.propensities import learned_means
from factions.graph.observed import Observed
from factions.models.affiliation import _Affiliations

_ROUNDS = 12  # of EM; the expected number of ties is then right to about a hundredth


class AssortativeModel(_Affiliations):
    """Ties meet at a rate of both ends' propensities times their group's factor, or the factor between groups.

    So it is a model of affiliations with a community of everyone, and one more for each group.
    """

    _title = "assortative block model"

    def __init__(
        self, ids: pd.Index, labels: Ints, propensity: Floats, inside: Floats, between: float
    ) -> None:
        nodes, placed, k = np.arange(len(ids)), np.flatnonzero(labels >= 0), len(inside)
        entries = (
            np.r_[propensity[placed], propensity],
            (np.r_[placed, nodes], np.r_[labels[placed], 0 * nodes + k]),
        )
        rates = np.append(np.maximum(inside - between, 0.0), between)
        super().__init__(
            ids, sparse.csr_array(entries, (len(ids), k + 1)), rates, 0.0, directed=False, seed=0
        )
        self._labels = labels

    def _probability(self, sources: Ints, targets: Ints) -> Floats:
        return -np.expm1(-self._shared(sources, targets, self._rates))

    def _truth(self) -> Any:
        return {
            node: group for node, group in zip(self.nodes, self._labels.tolist(), strict=True) if group >= 0
        }


def estimate(ids: pd.Index, data: Observed, labels: Ints) -> AssortativeModel:
    """By EM, in which a tie is one or more unseen meetings. Half an imagined tie keeps every pair possible."""
    n_nodes, k = data.n_nodes, int(labels.max()) + 1
    group = np.where(labels >= 0, labels, k)
    side = np.zeros(n_nodes, np.int64) if data.side is None else data.side.astype(np.int64)
    far_side = side if data.side is None else 1 - side

    def partners(propensity: Floats) -> tuple[Floats, Floats]:
        """By node, the propensity of all that it could be tied to: in its group, and anywhere."""
        seen, hidden = propensity * data.receives, (data.hidden_sources, data.hidden_targets)
        sums, own = np.bincount(2 * group + side, seen, 2 * k + 2).reshape(-1, 2), seen * (data.side is None)
        near, anywhere = sums[group, far_side] - own, sums.sum(axis=0)[far_side] - own
        for node, other in (hidden, hidden[::-1]):
            near -= np.bincount(node, seen[other] * (group[node] == group[other]), n_nodes)
            anywhere -= np.bincount(node, seen[other], n_nodes)
        return np.maximum(near, 0) * (group < k) * data.receives, np.maximum(anywhere, 0) * data.receives

    def by_node(values: Floats) -> Floats:
        return np.bincount(data.sources, values, n_nodes) + np.bincount(data.targets, values, n_nodes)

    cell = np.where(group[data.sources] == group[data.targets], group[data.sources], k)
    meetings = np.ones(data.n_edges)
    propensity = by_node(meetings) + 0.5
    for _ in range(_ROUNDS):
        near, anywhere = partners(propensity)
        masses = np.bincount(group, propensity * near, k + 1) / 2
        masses[k] = max(propensity @ anywhere / 2 - masses.sum(), 0.0)
        overall = (meetings.sum() + 0.5) / max(masses.sum(), 1.0)
        rates = (np.bincount(cell, meetings, k + 1) + 0.5) / (masses + 0.5 / overall)
        rates[k] = min(rates[k], overall)
        rates = np.maximum(rates, rates[k])
        expected = rates[group] * near + rates[k] * (anywhere - near)
        typical = propensity[data.receives].mean()
        # A half step, which cannot swing. A node that was never observed is taken to be typical.
        wanted = np.where(data.receives, (by_node(meetings) + 0.05) / (expected + 0.05 / typical), typical)
        propensity = np.sqrt(propensity * wanted)
        rate_of_tie = rates[cell] * propensity[data.sources] * propensity[data.targets]
        meetings = rate_of_tie / -np.expm1(-rate_of_tie)
    near, anywhere = partners(propensity)
    propensity = learned_means(by_node(meetings), rates[group] * near + rates[k] * (anywhere - near))
    return AssortativeModel(ids, labels, propensity, rates[:k], float(rates[k]))
