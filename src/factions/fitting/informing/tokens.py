"""Every kind of attribute as counts of tokens, and what those say of each group.

A category is one token. A quantity is shared between the two quantiles nearest to it, so that a group may have
any distribution. Each group draws tokens at its own rates. A node is scored by rates that were learned without
it, or a large vocabulary would only confirm the group that it is already in.
"""

from functools import cached_property

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats, Ints
from factions.graph.attributes import MOSTLY_SET, Attribute, with_names

_FOLDS = 10  # more would learn from more of the nodes, in larger tables
_IMAGINED = 0.5  # uses of each token in each group, on average: Jeffreys's prior
_FEWEST_KNOTS, _MOST_KNOTS = 3, 24  # between these, the cube root of the count, as for a histogram


def _between_knots(values: Floats, knots: Floats) -> sparse.csr_array:
    nodes = np.flatnonzero(~np.isnan(values))
    place = np.interp(values[nodes], knots, np.arange(len(knots)))
    lower = np.minimum(place.astype(np.int64), len(knots) - 2)
    cells = np.r_[nodes, nodes], np.r_[lower, lower + 1]
    return sparse.csr_array((np.r_[lower + 1 - place, place - lower], cells), (len(values), len(knots)))


class Tokens:
    def __init__(self, attribute: Attribute) -> None:
        self.attribute, known = attribute, attribute.values[~np.isnan(attribute.values)]
        if attribute.kind == "quantity":
            n_knots = int(np.clip(np.cbrt(len(known)) + 1, _FEWEST_KNOTS, _MOST_KNOTS))
            self._knots = np.unique(np.quantile(known, np.linspace(0, 1, n_knots)))
        elif attribute.kind == "features":
            rows = attribute.matrix[attribute.known]
            self._is_measured = rows.nnz > MOSTLY_SET * np.prod(rows.shape)
            self._is_signed, self._unit = known.min() < 0, np.median(abs(known))
            self._mean = rows.mean(axis=0)
            self._spread = np.sqrt(np.maximum((rows * rows).mean(axis=0) - self._mean**2, 0)) + 1e-12
        self.counts = self.of(attribute)

    def of(self, other: Attribute) -> sparse.csr_array:
        """Nodes by tokens, for the same attribute of any nodes."""
        if self.attribute.kind == "quantity":
            return _between_knots(other.numbers, self._knots)
        matrix = with_names(other, self.attribute.names)
        if self.attribute.kind == "categories":
            return matrix
        if self._is_measured:
            matrix = sparse.csr_array((matrix.toarray() - self._mean) / self._spread * other.known[:, None])
        else:
            matrix = matrix / self._unit
        if self._is_measured or self._is_signed:
            matrix = sparse.hstack([matrix.maximum(0), (-matrix).maximum(0)], format="csr")
        return sparse.csr_array(
            abs(matrix).log1p() / np.log(2)
        )  # a word's second use tells less than its first

    @cached_property
    def _by_fold(self) -> sparse.csr_array:
        """Each fold has columns of its own, so that one product counts them all."""
        counts, (n_nodes, width) = self.counts, self.counts.shape
        fold: Ints = np.random.default_rng(0).permutation(n_nodes) % _FOLDS
        columns = counts.indices + width * np.repeat(fold, np.diff(counts.indptr))
        return sparse.csr_array((counts.data, columns, counts.indptr), (n_nodes, _FOLDS * width))

    def table_bytes(self, k: int) -> float:
        return 8.0 * k * int(self.counts.shape[0] + 3 * _FOLDS * self.counts.shape[1])

    @cached_property
    def _imagined(self) -> Floats:
        overall = self.counts.sum(axis=0) + 1
        return np.asarray(_IMAGINED * overall[:, None] / overall.mean())

    def _log_rates(self, uses: Floats) -> Floats:
        uses = uses + self._imagined
        return np.asarray(np.log(uses / uses.sum(axis=-2, keepdims=True) / self._imagined))

    def scores(self, beliefs: Floats) -> Floats:
        """Nodes by groups: the log-likelihood of each node's tokens, less its mean over the groups."""
        uses = (self._by_fold.T @ beliefs).reshape(_FOLDS, -1, beliefs.shape[1])
        rates = self._log_rates(np.maximum(uses.sum(axis=0) - uses, 0)).reshape(-1, beliefs.shape[1])
        return np.asarray(self._by_fold @ (rates - rates.mean(axis=1, keepdims=True)))

    def scores_of(self, other: Attribute, beliefs: Floats) -> Floats:
        """The same for new nodes."""
        return np.asarray(self.of(other) @ self._log_rates(self.counts.T @ beliefs))
