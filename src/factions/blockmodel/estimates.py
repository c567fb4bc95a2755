"""The block model's parameters, given its groups: posterior means, so that no pair is ruled out.

A cell's rate has a gamma prior that is learned from the cells like it, inside groups or between them, and is worth
at most one tie. A node's propensity has a prior that is learned from all nodes.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from factions.base.arrays import Flags, Floats, Ints
from factions.blockmodel.layers import Scheme
from factions.fitting.propensities import learned_means
from factions.graph.activity import activity_effects
from factions.graph.dyads import Dyads, seen_either_way
from factions.graph.observed import Observed
from factions.graph.subsets import by_sign, hiding, with_nodes
from factions.models.layers import ReciprocalSBM, SignedSBM
from factions.models.sbm import SBM, cell_masses, cell_sums

_ROUNDS, _ACTIVITY_ROUNDS = 12, 3  # judgements between the estimates' precision and the wait for a result
_FIRST_SHARE = 0.2  # of a mutual tie, that is first put down to its sender alone; EM soon forgets it

_IMAGINED = 0.5  # ties among all the cells of a kind, as in Jeffreys's prior


def ratio(top: Floats, bottom: Floats, otherwise: Any = 0.0) -> Floats:
    return np.where(bottom > 0, top / np.where(bottom > 0, bottom, 1.0), otherwise)


class Cells:
    """Sums by the groups at a tie's two ends. In an assortative model, the cells between groups are pooled."""

    def __init__(self, data: Observed, labels: Ints, assortative: bool, has_prior: bool = True) -> None:
        self.has_prior = has_prior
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

    def posterior_rates(self, meetings: Floats, masses: Floats) -> Floats:
        """From each cell's meetings and mass; or the chances of a tie, from its ties and pairs."""
        if not self.has_prior:
            return ratio(meetings, masses)
        rates, inside = np.zeros(masses.shape), np.eye(self.k, dtype=bool)
        for kind in (inside, ~inside):
            met, mass = meetings[kind], masses[kind]
            if not mass.any():  # nothing like them was observed
                rates[kind] = (meetings.sum() + _IMAGINED) / (masses.sum() + 1)
                continue
            copies = 1 if self.data.directed or kind is inside else 2
            mean = (met.sum() / copies + _IMAGINED) / (mass.sum() / copies + 1)
            # Under the prior, the rate in a typical meeting's cell exceeds the mean by 1 / weight.
            excess = ratio(met * (met - 1), mass).sum() / max(met.sum(), 1.0) - mean
            weight = 1 / max(excess, mean)
            rates[kind] = (met + mean * weight) / (mass + weight)
        return rates

    def means_and_spreads(self, values: Floats) -> tuple[Floats, Floats]:
        """One imagined tie of the overall spread keeps a cell of equal values from having none."""
        unit = abs(values).max(initial=0.0) or 1.0  # so that squares neither overflow nor vanish
        values = values / unit
        means = ratio(self.sums(values), self.ties, values.mean() if len(values) else 0.0)
        overall = values.var() if len(values) and values.var() > 0 else 1.0
        variances = (self.sums((values - means[self.of_edges]) ** 2) + overall) / (self.ties + 1)
        return means * unit, np.sqrt(variances) * unit


def _met_and_expected(
    data: Observed, labels: Ints, meetings: Floats, rates: Floats, old: tuple[Floats, Floats]
) -> list[tuple[Floats, Floats]]:
    """As sender and as receiver, each node's meetings and those expected of it at propensity 1."""
    ways = [
        (data.sources, data.hidden_sources, data.hidden_targets, rates, old[1] * data.receives, data.sends),
        (data.targets, data.hidden_targets, data.hidden_sources, rates.T, old[0] * data.sends, data.receives),
    ]
    counts, hidden, found = [], [], []
    for ends, hiders, others, matrix, far, _ in ways:
        counts.append(np.bincount(ends, meetings, data.n_nodes))
        hidden.append(np.bincount(hiders, matrix[labels[hiders], labels[others]] * far[others], data.n_nodes))
    if not data.directed:
        counts, hidden = [counts[0] + counts[1]] * 2, [hidden[0] + hidden[1]] * 2
    side = np.zeros(data.n_nodes, np.int64) if data.side is None else data.side.astype(np.int64)
    for (*_, matrix, far, seen), count, unseen in zip(ways, counts, hidden, strict=True):
        by_side = matrix @ np.bincount(2 * labels + side, far, 2 * len(matrix)).reshape(-1, 2)
        own = matrix.diagonal()[labels] * far * (data.side is None)
        found.append((count, (by_side[labels, side ^ (data.side is not None)] - own - unseen).clip(0) * seen))
    return found


def _half_step(labels: Ints, before: Floats, met: Floats, expected: Floats, seen: Flags) -> Floats:
    """Towards the likeliest propensities, scaled to average 1 in each group. A full step could swing."""
    propensity = np.sqrt(before * ratio(met, expected * (expected > 1e-12)))
    means = ratio(np.bincount(labels, propensity * seen), np.bincount(labels, seen))[labels]
    return np.where(seen, ratio(propensity, means, 1.0), 1.0)


class _Rates:
    """A rate for each cell, and under degree correction each node's propensities, as EM improves them."""

    def __init__(self, cells: Cells, meetings: Floats, degree_corrected: bool) -> None:
        self.cells, self.meetings, self._degree_corrected = cells, meetings, degree_corrected
        self.propensities = np.ones(cells.data.n_nodes), np.ones(cells.data.n_nodes)
        self.rates = cells.posterior_rates(cells.sums(meetings), cells.pairs)

    def refit(self, meetings: Floats) -> Floats:
        """To so many meetings for each tie. Returns each tie's new rate."""
        cells, data, self.meetings = self.cells, self.cells.data, meetings
        if self._degree_corrected:
            sent, received = _met_and_expected(data, cells.labels, meetings, self.rates, self.propensities)
            self.propensities = (
                _half_step(cells.labels, self.propensities[0], *sent, data.sends),
                _half_step(cells.labels, self.propensities[1], *received, data.receives),
            )
        outward, inward = self.propensities
        self.rates = cells.posterior_rates(cells.sums(meetings), cells.masses(outward, inward))
        return np.asarray(
            self.rates[cells.of_edges] * outward[cells.data.sources] * inward[cells.data.targets]
        )

    @property
    def chances(self) -> Floats:
        is_full = (ratio(self.cells.ties, self.cells.pairs) >= 1) & (not self.cells.has_prior)
        return np.where(is_full, 1.0, -np.expm1(-self.rates))


def _meetings_of_a_tie(rates: Floats) -> Floats:
    return ratio(rates, -np.expm1(-rates), 1.0)


def _fit_returns(own: _Rates, together: _Rates, dyads: Dyads) -> None:
    """A tie comes from its sender's own meetings, or from those of the pair, which tie it both ways."""
    first, is_mutual = dyads.first_of_unrefused, dyads.reverse >= 0
    pair_of = np.full(
        len(is_mutual), len(first)
    )  # past the last for a refused tie, which had no pair's meeting
    pair_of[first] = np.arange(len(first))
    pair_of[is_mutual] = np.minimum(pair_of, pair_of[dyads.reverse])[is_mutual]
    own_meetings, joint_meetings = np.where(is_mutual, _FIRST_SHARE, 1.0), np.ones(len(first))
    for _ in range(2 * _ROUNDS):
        alone, joint = own.refit(own_meetings), np.append(together.refit(joint_meetings), 0.0)[pair_of]
        back = np.where(
            is_mutual, -np.expm1(-alone[dyads.reverse]), 1.0
        )  # the return's own chance, if needed
        chance = -np.expm1(-joint) - np.exp(-joint) * np.expm1(-alone) * back
        own_meetings = ratio(alone * (-np.expm1(-joint) + np.exp(-joint) * back), chance)
        joint_meetings = ratio(joint, chance)[first]


def _weights(cells: Cells, family: str, with_activity: bool) -> tuple[Floats, dict[str, Any], Floats]:
    """The cells' means, the model's other options for weights, and each tie's noise."""
    data, options, level = cells.data, {}, np.zeros(cells.data.n_edges)
    assert data.weights is not None
    values = np.log(data.weights) if family == "lognormal" else data.weights
    unit, left, imagined = abs(values).max(initial=0.0) or 1.0, values, 1.0
    for _ in range(_ACTIVITY_ROUNDS * with_activity):
        sent, received = (unit * end for end in activity_effects(data, left / unit, None, imagined))
        level = sent[data.sources] + received[data.targets]
        left = values - cells.means_and_spreads(values - level)[0][cells.of_edges]
        imagined = 2 * (np.var((left - level) / unit) + 1e-12) / (np.var(level / unit) + 1e-12)
        options = {"activity": sent, "in_activity": received if data.directed else None}
    means, spreads = cells.means_and_spreads(values - level)
    return (
        means,
        options | {"sd": spreads},
        (values - level - means[cells.of_edges]) / spreads[cells.of_edges],
    )


@dataclass(frozen=True)
class Estimator:
    """EM treats a tie as one or more unseen meetings."""

    ids: pd.Index
    labels: Ints
    degree_corrected: bool
    assortative: bool
    inert: Flags  # the nodes without ties that the groups leave out
    keeps_zeros: bool = False  # whether the user's prior rules some blocks out
    has_prior: bool = True  # otherwise the estimates are those of maximum likelihood

    def _cells(self, data: Observed) -> Cells:
        return Cells(with_nodes(data, ~self.inert), self.labels, self.assortative, self.has_prior)

    def _propensities(self, fitted: _Rates, data: Observed) -> list[Floats | None]:
        """For sending, and for receiving if that differs. `data` has the inert nodes too."""
        if not self.degree_corrected and not self.inert.any():
            return [None, None]
        if not self.has_prior:
            return [fitted.propensities[0], fitted.propensities[1] if data.directed else None]
        active = fitted.propensities[0] * ~self.inert, fitted.propensities[1] * ~self.inert
        ways = _met_and_expected(data, self.labels, fitted.meetings, fitted.rates, active)
        found: list[Floats | None] = [
            np.where(self.inert | self.degree_corrected, learned_means(*way), 1.0)
            for way in ways[: 1 + data.directed]
        ]
        return [*found, None][:2]

    def _unsigned(self, data: Observed, scheme: Scheme, given: Floats | None) -> SBM:
        cells, family = self._cells(data), scheme.family
        counts = data.weights if family == "poisson" and data.weights is not None else np.ones(data.n_edges)
        own = _Rates(cells, counts, self.degree_corrected)
        blocks = (
            own.rates
            if given is None
            else np.where((given > 0) | self.keeps_zeros | (not self.has_prior), given, own.rates)
        )
        options: dict[str, Any] = {"family": family}
        if scheme.reciprocal:
            dyads = Dyads.of(data)
            either_way = seen_either_way(data, dyads.first_of_unrefused)
            pairs = self._cells(either_way)
            together = _Rates(pairs, np.ones(pairs.data.n_edges), self.degree_corrected)
            _fit_returns(own, together, dyads)
            blocks = own.chances
            options |= {
                "mutual": together.chances,
                "mutual_propensity": self._propensities(together, either_way)[0],
            }
        elif self.degree_corrected:
            for _ in range(_ROUNDS):
                rates = own.refit(counts)
                counts = counts if family == "poisson" else _meetings_of_a_tie(rates)
            blocks = own.rates if family == "poisson" else own.chances
        outward, inward = self._propensities(own, data)
        options |= {"propensity": outward, "in_propensity": inward}
        blocks = blocks if family == "poisson" else np.minimum(blocks, 1.0)
        if family in ("normal", "lognormal"):
            options["presence"] = blocks
            blocks, more, noise = _weights(cells, family, scheme.activity)
            options |= more
            if scheme.reciprocal:
                there, back = noise[first := dyads.first_of_mutual], noise[dyads.reverse[first]]
                options["correlation"] = (
                    2 * there @ back / (there @ there + back @ back + 2)
                )  # an imagined pair
        groups = pd.Series(self.labels, self.ids)
        if scheme.reciprocal:
            return ReciprocalSBM(groups, blocks, **options)
        return SBM(groups, blocks, directed=data.directed, **options)

    def model(self, data: Observed, scheme: Scheme, given: Floats | None = None) -> SBM | SignedSBM:
        """Of one relation. `given` is the block matrix, where a prior has shaped it."""
        if not scheme.signed:
            return self._unsigned(data, scheme, given)
        positive, negative = by_sign(data)
        return SignedSBM(
            *(self._unsigned(part, scheme, None) for part in (positive, hiding(negative, positive)))
        )


def better_scale(cells: Cells) -> str:
    """Whether the weights within cells look more Normal as they are, or as logarithms."""
    weights = cells.data.weights
    if weights is None or (weights <= 0).any():
        return "normal"
    spreads = (cells.means_and_spreads(scale)[1] for scale in (weights, np.log(weights)))
    plain, logged = (np.log(spread[cells.of_edges]).sum() for spread in spreads)
    return "lognormal" if logged + np.log(weights).sum() < plain else "normal"
