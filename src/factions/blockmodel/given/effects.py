"""Each attribute's effect on the chance of a tie, beside the other attributes, the degrees and the groups.

It is a log-linear regression over pairs, so an effect is a ratio of chances. Direction is set aside by counting a
pair's ties both ways together. The interval is a sandwich estimate: a pair's variance is taken from the ties, so it
holds for dense networks and for returned ties. By the theorem of Frisch, Waugh and Lovell, each attribute enters
through what the nodes' propensities and the groups' factors cannot mimic of it.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import ndtri

from factions.base.arrays import Floats, Ints
from factions.blockmodel.given.cells import Codes, Coding
from factions.blockmodel.given.rates import Relation
from factions.blockmodel.given.terms import ALIKE, BOTH_MISSING, distances, sharing
from factions.graph.observed import Observed
from factions.runtime.scope import check_for_stop

LEVEL = 0.95
# Newton's steps: how many, the longest in logarithms, and the one, in standard errors, that ends them.
_MOST_STEPS, _LONGEST_STEP, _SETTLED = 40, 1.5, 0.01
_SCALING_ROUNDS = 4  # of the propensities between steps; a step hardly depends on how far they have settled
_MIMICKED = 1e-6  # of an attribute's information: what is left of it by rounding alone


def step_of(coding: Coding) -> float:
    """The round difference that a number's effect is stated for: at most its standard deviation."""
    assert coding.centres is not None
    values = coding.centres[coding.codes[coding.codes < coding.n_values]]
    spread = max(values.std(), np.diff(coding.centres).min(initial=np.ptp(values)), 1e-300)
    unit = 10.0 ** math.floor(math.log10(spread) + 1e-9)
    return float(f"{max(size for size in (1, 2, 5) if size * unit <= spread * (1 + 1e-6)) * unit:.1g}")


def _features(codings: Sequence[Coding], codes: Codes) -> Floats:
    """A row for each attribute, and then one for each that has missing values."""
    own, missing = [], []
    for coding, ends in zip(codings, codes, strict=True):
        levels = sharing(coding, *ends)
        own.append(
            levels == ALIKE
            if coding.centres is None
            else np.nan_to_num(distances(coding, *ends)) / step_of(coding)
        )
        missing += [levels == BOTH_MISSING] * bool(np.count_nonzero(coding.codes == coding.n_values) > 1)
    return np.array(own + missing, float)


class _Regression:
    """Sums are over ordered pairs, so each pair is in them twice."""

    def __init__(self, relation: Relation, labels: Ints, assortative: bool) -> None:
        self._relation, self._labels, self._k = relation, labels, int(labels.max()) + 1
        low, high = np.sort(np.indices((self._k, self._k)), axis=0)
        blocks = np.where(low == high, low + 1, 0) if assortative else low * self._k + high
        self._block = np.unique(blocks, return_inverse=True)[1].reshape(blocks.shape)
        self._tie_block, self._n_blocks = (
            self._block[labels[relation.sources], labels[relation.targets]],
            self._block.max() + 1,
        )
        self._rows, self._ties = (
            _features(relation.codings, codes) for codes in (relation.pairs.codes, relation.tie_codes)
        )
        self._degrees = np.bincount(relation.sources, relation.values, len(labels))
        self._propensity, self._factors = (
            self._degrees / math.sqrt(self._degrees.sum()),
            np.ones(self._n_blocks),
        )
        self._mimics = np.zeros((len(self._rows), len(labels) + self._n_blocks))
        self.logs = np.zeros(len(self._rows))

    def _expected(self, matrix: Any, far: Floats | float = 1.0) -> Floats:
        """By node and group."""
        reach = self._relation.pairs.reach(matrix, self._propensity * far, self._labels, self._k)
        return np.asarray(reach * self._propensity[:, None] * self._factors[self._block][self._labels])

    def _margins(self, table: Floats) -> Floats:
        """By node, at either end, and then by block."""
        by_block = np.bincount(self._block[self._labels].ravel(), table.ravel(), self._n_blocks)
        return np.concatenate([2 * table.sum(axis=1), by_block])

    def _rescale(self, matrix: Any) -> None:
        met = np.bincount(self._tie_block, self._relation.values, self._n_blocks)
        for _ in range(_SCALING_ROUNDS):
            self._factors *= met / np.maximum(
                self._margins(self._expected(matrix))[len(self._labels) :], 1e-100
            )
            self._propensity *= np.sqrt(
                self._degrees / np.maximum(self._expected(matrix).sum(axis=1), 1e-100)
            )

    def _mimic(self, matrix: Any, table: Floats, margins: Floats) -> None:
        """Weighted least squares of each feature on a term for each end and one for the block."""
        n_nodes, diagonal = len(self._labels), np.maximum(self._margins(table), 1e-12)

        def product(terms: Floats) -> Floats:
            near = table * (terms[:n_nodes, None] + terms[n_nodes:][self._block][self._labels])
            return self._margins(near + self._expected(matrix, terms[:n_nodes])) + 1e-10 * diagonal * terms

        system, scale = (
            LinearOperator((len(diagonal),) * 2, own, dtype=float)
            for own in (product, lambda terms: terms / diagonal)
        )
        for mimic, wanted in zip(self._mimics, margins, strict=True):
            mimic[:] = cg(system, wanted, mimic, rtol=1e-6, maxiter=200, M=scale)[0]

    def step(self) -> bool:
        """Returns whether the effects have settled."""
        check_for_stop()
        relation, n_nodes, pairs = self._relation, len(self._labels), self._relation.pairs
        factor = np.exp(np.clip(self.logs @ self._rows, -200, 200))
        self._rescale(matrix := pairs.matrix(factor))
        table = self._expected(matrix)
        margins = np.array([self._margins(self._expected(pairs.matrix(factor * row))) for row in self._rows])
        self._mimic(matrix, table, margins)
        squares = np.zeros((len(self.logs),) * 2)
        for one, other in zip(*np.triu_indices(len(self.logs)), strict=True):
            both = pairs.matrix(factor * self._rows[one] * self._rows[other])
            squares[one, other] = squares[other, one] = self._expected(both).sum()
        information = (squares - margins @ self._mimics.T) / 2
        self._information = (information + information.T) / 2
        self._scale = np.sqrt(np.maximum(squares.diagonal(), 1e-9))
        by_end = self._mimics[:, relation.sources] + self._mimics[:, relation.targets]
        self._residuals = self._ties - by_end - self._mimics[:, n_nodes + self._tie_block]
        totals = margins[:, n_nodes:].sum(axis=1)
        score = (self._residuals @ relation.values - totals + self._mimics @ self._margins(table)) / 2
        # Half an imagined tie on either side keeps a category's effect finite, and takes out its bias (Haldane 1956).
        is_flag = [own.centres is None for own in relation.codings] + [True] * (
            len(self.logs) - len(relation.codings)
        )
        score += is_flag * (0.5 - totals / table.sum())
        change = self._inverse() @ score
        self.logs += change / max(abs(change).max() / _LONGEST_STEP, 1.0)
        return bool(change @ score < _SETTLED**2)

    def _inverse(self) -> Floats:
        sizes, axes = np.linalg.eigh(self._information / np.outer(self._scale, self._scale))
        is_known = sizes > _MIMICKED
        self._is_mimicked = np.square(axes[:, ~is_known]).sum(axis=1) > 0.01
        axes = axes[:, is_known] / self._scale[:, None]
        return np.asarray(axes / sizes[is_known] @ axes.T)

    def errors(self) -> Floats:
        """Of the logarithms; NaN for an effect that the rest of the model can mimic."""
        relation, values, inverse = self._relation, self._relation.values, self._inverse()
        means = np.exp(self.logs @ self._ties) * self._factors[self._tie_block]
        for end in (
            relation.sources,
            relation.targets,
        ):  # as if the tie had not raised its own ends' propensities
            means *= self._propensity[end] * (1 - values / self._degrees[end])
        beyond_poisson = values * (values - 1 - np.minimum(means, values.max())) / 2
        spread = (
            inverse @ (self._information + (self._residuals * beyond_poisson) @ self._residuals.T) @ inverse
        )
        variances = np.maximum(spread.diagonal(), inverse.diagonal() / 100)
        return np.where(self._is_mimicked, np.nan, np.sqrt(variances))


def effects_on(
    data: Observed, codings: Sequence[Coding], labels: Ints, assortative: bool
) -> list[dict[str, Any]]:
    """A row for each attribute: its effect on a pair's weight, or without weights on the chance of a tie."""
    logs = errors = np.full(len(codings), np.nan)
    if data.n_edges and (data.weights is not None or data.n_edges < data.n_pairs):
        weights = np.ones(data.n_edges) if data.weights is None else data.weights / data.weights.max()
        ties = replace(data, weights=weights / weights.mean()).undirected()
        regression = _Regression(Relation(ties, codings), labels, assortative)
        if any(regression.step() for _ in range(_MOST_STEPS)):
            logs, errors = regression.logs, regression.errors()
    reach = ndtri((1 + LEVEL) / 2) * np.array([0.0, -1.0, 1.0])
    return [
        {"attribute": coding.name, "term": "same" if coding.centres is None else "apart"}
        | {"step": math.nan if coding.centres is None else step_of(coding)}
        | dict(
            zip(
                ("effect", "low", "high"),
                np.exp(np.clip(log + reach * error, -700, 700)).tolist(),
                strict=True,
            )
        )
        for coding, log, error in zip(codings, logs, errors, strict=False)
    ]
