"""The degree-corrected mixed membership model's sums over all observed pairs, in time linear in the edges.

Nodes i and j meet a Poisson number of times, at the rate t_i t_j p_i' B p_j. The rate is linear in each end, so its
sum over all pairs comes from sums over nodes, less the few pairs that are hidden or of a node with itself.
"""

import numpy as np

from factions.base.arrays import Floats, spans
from factions.graph.observed import Observed
from factions.models.untied import PairList, pair_dots
from factions.runtime.workers import by_rows

_CELLS_AT_ONCE = 1 << 20  # 8 MB of pairs


class Exposure:
    """`propensity` is nodes by ways: one column if ties have no direction, and otherwise sending and receiving."""

    def __init__(self, data: Observed) -> None:
        self._data, self._ends, self._share = data, data.ends, 1.0 if data.directed else 0.5
        selves = np.flatnonzero(data.sends & (data.side is None))
        ends = np.r_[data.hidden_sources, selves], np.r_[data.hidden_targets, selves]
        self._left_out = PairList(data.n_nodes, *ends)
        self._times = np.where(self._left_out.sources == self._left_out.targets, self._share, 1.0)

    def _left_out_products(self, propensity: Floats) -> Floats:
        return np.asarray(propensity[self._left_out.sources, 0] * propensity[self._left_out.targets, -1])

    def by_roles(self, membership: Floats, propensity: Floats) -> Floats:
        """The sum of t_i t_j p_i p_j'. Times the block matrix, it gives the meetings expected of each cell."""
        ordered = sum(
            np.outer((propensity[:, 0] * senders) @ membership, (propensity[:, -1] * receivers) @ membership)
            for senders, receivers in self._ends
        )
        left_out = self._left_out.by_roles(membership, self._times * self._left_out_products(propensity))
        return np.asarray(self._share * ordered - left_out)

    def by_nodes(self, membership: Floats, sent: Floats, propensity: Floats) -> Floats:
        """The meetings expected of each node each way, were its own propensity 1. `sent` is membership @ B."""
        pairs, expected = self._left_out, np.zeros(propensity.shape)
        for senders, receivers in self._ends:
            expected[:, 0] += senders * (sent @ ((propensity[:, -1] * receivers) @ membership))
            if self._data.directed:
                expected[:, 1] += receivers * (membership @ ((propensity[:, 0] * senders) @ sent))
        rates = self._times * pair_dots(sent, membership, pairs.sources, pairs.targets)
        expected[:, 0] -= np.bincount(pairs.sources, rates * propensity[pairs.targets, -1], len(sent))
        expected[:, -1] -= np.bincount(pairs.targets, rates * propensity[pairs.sources, 0], len(sent))
        return np.maximum(expected, 0.0)

    def coupled_rates(
        self, membership: Floats, blocks: Floats, coupling: Floats, propensity: Floats
    ) -> float:
        """The sum of the rates when roles are coupled. They are then no longer linear, so every pair is visited."""
        sent, weighed, ordered = membership @ (blocks * coupling), membership @ coupling, 0.0
        for rows in spans(len(sent), max(_CELLS_AT_ONCE // len(sent), 1)):
            means = sent[rows] @ membership.T / (weighed[rows] @ membership.T)
            for senders, receivers in self._ends:
                ordered += (propensity[rows, 0] * senders[rows]) @ means @ (propensity[:, -1] * receivers)
        ends = self._left_out.sources, self._left_out.targets
        means = pair_dots(sent, membership, *ends) / pair_dots(weighed, membership, *ends)
        return float(self._share * ordered - self._times @ (means * self._left_out_products(propensity)))

    def squared_rates(self, membership: Floats, blocks: Floats, propensity: Floats) -> float:
        def gram(factor: Floats) -> Floats:
            parts = by_rows(lambda at: membership[at].T * factor[at] ** 2 @ membership[at], membership)
            return np.asarray(sum(parts))

        ordered = sum(
            (gram(propensity[:, 0] * senders) @ blocks @ gram(propensity[:, -1] * receivers) * blocks).sum()
            for senders, receivers in self._ends
        )
        rates = pair_dots(membership @ blocks, membership, self._left_out.sources, self._left_out.targets)
        return float(self._share * ordered - self._times @ (rates * self._left_out_products(propensity)) ** 2)
