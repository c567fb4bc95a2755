"""The block model's parameters, given its groups."""

from typing import Any

import numpy as np
import pandas as pd

from factions.base.arrays import Floats, Ints
from factions.graph.observed import Observed
from factions.models.sbm import SBM, cell_masses, cell_sums

_ROUNDS = 12  # of EM for the propensities: a judgement between their precision and the wait for a result


def ratio(top: Floats, bottom: Floats, otherwise: Any = 0.0) -> Floats:
    return np.where(bottom > 0, top / np.where(bottom > 0, bottom, 1.0), otherwise)


class Cells:
    """Sums by the groups at a tie's two ends. In an assortative model, the cells between groups are pooled."""

    def __init__(self, data: Observed, labels: Ints, assortative: bool) -> None:
        self.data, self.labels, self.k, self._assortative = data, labels, int(labels.max()) + 1, assortative
        self.of_edges = labels[data.sources], labels[data.targets]
        self.ties = self.sums(None)
        self.pairs = self.masses(np.ones(data.n_nodes), np.ones(data.n_nodes))

    def _pooled(self, sums: Floats) -> Floats:
        between = ~np.eye(self.k, dtype=bool)
        return np.where(between, sums[between].mean(), sums) if self._assortative and self.k > 1 else sums

    def sums(self, values: Floats | None) -> Floats:
        data = self.data
        return self._pooled(cell_sums(self.labels, self.k, data.sources, data.targets, values, data.directed))

    def masses(self, outward: Floats, inward: Floats) -> Floats:
        return self._pooled(cell_masses(self.data, self.labels, self.k, outward, inward))

    def means_and_spreads(self, values: Floats) -> tuple[Floats, Floats]:
        """One imagined tie of the overall spread keeps a cell of equal values from having none."""
        unit = abs(values).max(initial=0.0) or 1.0  # so that squares neither overflow nor vanish
        values = values / unit
        means = ratio(self.sums(values), self.ties, values.mean() if len(values) else 0.0)
        overall = values.var() if len(values) and values.var() > 0 else 1.0
        variances = (self.sums((values - means[self.of_edges]) ** 2) + overall) / (self.ties + 1)
        return means * unit, np.sqrt(variances) * unit


def _propensities(
    cells: Cells, meetings: Floats, rates: Floats, old: tuple[Floats, Floats]
) -> tuple[Floats, Floats]:
    """Each node's meetings over those expected at propensity 1, scaled to average 1 in its group."""
    data, labels, new = cells.data, cells.labels, []
    ways = [
        (data.sources, data.hidden_sources, data.hidden_targets, rates, old[1] * data.receives, data.sends),
        (data.targets, data.hidden_targets, data.hidden_sources, rates.T, old[0] * data.sends, data.receives),
    ]
    counts, hidden = [], []
    for ends, hiders, others, matrix, far, _ in ways:
        counts.append(np.bincount(ends, meetings, data.n_nodes))
        hidden.append(np.bincount(hiders, matrix[labels[hiders], labels[others]] * far[others], data.n_nodes))
    if not data.directed:
        counts, hidden = [counts[0] + counts[1]] * 2, [hidden[0] + hidden[1]] * 2
    for (*_, matrix, far, seen), count, unseen, before in zip(ways, counts, hidden, old, strict=True):
        expected = (matrix @ np.bincount(labels, far))[labels] - matrix.diagonal()[labels] * far - unseen
        full_step = ratio(count, expected * (expected > 1e-12))
        propensity = np.sqrt(before * full_step)  # a half step, which cannot swing
        means = ratio(np.bincount(labels, propensity * seen), np.bincount(labels, seen))[labels]
        new.append(np.where(seen, ratio(propensity, means, 1.0), 1.0))
    return new[0], new[1]


def estimate(ids: pd.Index, cells: Cells, family: str, degree_corrected: bool, given: Floats | None) -> SBM:
    """Maximum likelihood. Under degree correction, EM treats a tie as one or more unseen meetings."""
    data = cells.data
    counts = data.weights if family == "poisson" and data.weights is not None else np.ones(data.n_edges)
    rates = chances = ratio(cells.sums(counts), cells.pairs) if given is None else given
    options: dict[str, Any] = {"family": family, "directed": data.directed}
    if degree_corrected:
        sides, meetings = (np.ones(data.n_nodes), np.ones(data.n_nodes)), counts
        for _ in range(_ROUNDS):
            sides = _propensities(cells, meetings, rates, sides)
            rates = ratio(cells.sums(meetings), cells.masses(*sides))
            if family != "poisson":
                expected = rates[cells.of_edges] * sides[0][data.sources] * sides[1][data.targets]
                meetings = ratio(expected, -np.expm1(-expected), 1.0)
        chances = np.where(chances < 1, -np.expm1(-rates), 1.0)
        options |= {"propensity": sides[0], "in_propensity": sides[1] if data.directed else None}
    blocks = rates if family == "poisson" else np.minimum(chances, 1.0)
    if family in ("normal", "lognormal") and data.weights is not None:
        options["presence"] = blocks
        values = np.log(data.weights) if family == "lognormal" else data.weights
        blocks, options["sd"] = cells.means_and_spreads(values)
    return SBM(pd.Series(cells.labels, ids), blocks, **options)


def better_scale(cells: Cells) -> str:
    """Whether the weights within cells look more Normal as they are, or as logarithms."""
    weights = cells.data.weights
    if weights is None or (weights <= 0).any():
        return "normal"
    spreads = (cells.means_and_spreads(scale)[1] for scale in (weights, np.log(weights)))
    plain, logged = (np.log(spread[cells.of_edges]).sum() for spread in spreads)
    return "lognormal" if logged + np.log(weights).sum() < plain else "normal"
