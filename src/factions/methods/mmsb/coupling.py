"""Fitting the MMSB when a pair chooses its two roles together, with weights W.

A tie then has chance p_i' (W * B) p_j / p_i' W p_j. With degree correction that is its rate, before the
propensities. The roles no longer separate, so from the plain fit the posterior is climbed directly: quasi-Newton
steps for the memberships and W, and EM steps for B and the propensities.
"""

import functools
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from factions.base.arrays import Floats, Ints
from factions.fitting.heldout import make_folds, untied_pairs
from factions.fitting.propensities import best_shape, fitted_nats, posterior_mean, spread_nats
from factions.methods.mmsb.inference import Fit
from factions.methods.mmsb.plain import PlainFit
from factions.models.untied import NO_PAIRS, PairList, pair_dots
from factions.priors.knowledge import Knowledge
from factions.runtime.scope import check_for_stop, time_is_up

# Judgements. The first four lines trade a closer fit against time.
_UNTIED_PER_TIE, _AFFORDABLE_PAIRS = 20, 300_000  # the larger number of pairs without a tie is sampled
_MOST_ROUNDS, _STEPS, _BLOCK_STEPS = 25, 15, 4  # and in each round, of L-BFGS and of EM
_SETTLED_NATS = 5e-4  # for each tie
_KAPPA_STEP, _MOST_STEPS, _PARTS = 1.0, 6, 5  # the grid for kappa; one part of the pairs is held out
_LOG_WEIGHT_SPREAD = 0.5  # how far a learned ln W strays from kappa I, as a prior standard deviation
_LEAST_ALPHA = 0.2  # here alpha is all that keeps shares from fitting noise
_WIDEST_LOG_WEIGHT = 20  # keeps a wild step of the line search finite


@dataclass
class CoupledFit:
    plain: Fit
    knowledge: Knowledge
    random: np.random.Generator
    given: Floats  # ln W
    learns_matrix: bool = False
    _propensity_nats = 0.0  # what integrating them out adds to the objective

    def __post_init__(self) -> None:
        data, k = self.plain.problem.data, self.plain.k
        self._ties, self.propensity = self.plain.problem.ties, self.plain.propensities()
        self._fixed, self._imagined = self.knowledge.mixes(data.n_nodes)
        self._room = np.maximum(1 - np.nansum(self._fixed, axis=1, keepdims=True), 0.0)
        # The free parameters of ln W, as a basis of matrices.
        cells = np.eye(k * k).reshape(-1, k, k)
        if not data.directed:
            cells = (cells + cells.transpose(0, 2, 1))[np.triu(np.ones((k, k))).ravel() > 0]
        self._basis = cells if self.learns_matrix else cells[:0]
        self.blocks, self.trace, self.converged = self.plain.blocks, [], False  # type: ignore[var-annotated]
        self._point = np.r_[np.log(self.plain.membership() + 1e-9).ravel(), np.zeros(len(self._basis))]

    def _free_shares(self, point: Floats) -> Floats:
        logits = point[: self._fixed.size].reshape(self._fixed.shape)
        return np.asarray(softmax(np.where(np.isnan(self._fixed), logits, -1e9), axis=1))

    def mixes(self, point: Floats | None = None) -> Floats:
        free = self._free_shares(self._point if point is None else point)
        return np.where(np.isnan(self._fixed), free * self._room, self._fixed)

    def coupling(self, point: Floats | None = None) -> Floats:
        factors = (self._point if point is None else point)[self._fixed.size :]
        logs = self.given + np.tensordot(factors, self._basis, 1)
        return np.asarray(np.exp(np.clip(logs, -_WIDEST_LOG_WEIGHT, _WIDEST_LOG_WEIGHT)))

    @functools.cached_property
    def _others(self) -> tuple[PairList, float]:
        """A sample of the pairs without a tie, and how many each one stands for."""
        data = self.plain.problem.data
        keys = untied_pairs(data, max(_UNTIED_PER_TIE * data.n_edges, _AFFORDABLE_PAIRS), self.random)
        weight = (data.n_pairs - data.n_edges) / max(len(keys), 1)
        return PairList(data.n_nodes, *np.divmod(keys, data.n_nodes)), weight

    def _outcomes(self, pairs: PairList, means: Floats, are_tied: bool) -> tuple[float, Floats, Floats]:
        """The pairs' log-likelihood, its slope by each ln mean, and each pair's product of propensities.

        A mean is the pair's average over roles: of the chance of its outcome or, if corrected, of the rate.
        """
        problem, propensity = self.plain.problem, self.propensity
        if propensity is None:
            return float(np.log(means).sum()), np.ones(len(means)), np.ones(len(means))
        products = propensity[pairs.sources, 0] * propensity[pairs.targets, -1]
        rates = means * products
        if not are_tied:
            return -float(rates.sum()), -rates, products
        if problem.data.weights is None:
            chances = -np.expm1(-rates)
            return float(np.log(chances).sum()), rates / chances - rates, products
        counts = problem.data.weights[pairs.order]
        return float(counts @ np.log(rates) - rates.sum()), counts - rates, products

    def _likelihood(
        self, mixes: Floats, coupling: Floats, counts: Floats | None = None
    ) -> tuple[float, Floats, Floats]:
        """Also its slopes by the memberships and by ln W. It fills `counts` for `Fit.blocks_from`, if given."""
        value, by_mixes, by_coupling = 0.0, np.zeros_like(mixes), np.zeros_like(coupling)
        is_corrected = self.propensity is not None
        for pairs, weight, are_tied in ((self._ties, 1.0, True), (*self._others, False)):
            matrices = coupling * (self.blocks if are_tied or is_corrected else 1 - self.blocks), coupling
            sums = [
                pair_dots(mixes @ each, mixes, pairs.sources, pairs.targets) + 1e-300 for each in matrices
            ]
            part, slopes, products = self._outcomes(pairs, sums[0] / sums[1], are_tied)
            value += weight * part
            for matrix, total, sign in zip(matrices, sums, (weight, -weight), strict=True):
                shares = pairs.weighted(sign * slopes / total)
                met = shares @ mixes
                by_mixes += met @ matrix.T + shares.T @ (mixes @ matrix)
                by_coupling += matrix * (mixes.T @ met)
            if counts is not None:
                drawn = slopes + is_corrected * products * sums[0] / sums[1]  # meetings, or else pairs
                counts[1 - are_tied] += weight * matrices[0] * pairs.by_roles(mixes, drawn / sums[0])
                if is_corrected:
                    counts[1] += weight * coupling * pairs.by_roles(mixes, products / sums[1])
        if counts is not None and is_corrected:
            counts[1] -= counts[0]
        return value, by_mixes, by_coupling

    def _cost(self, point: Floats) -> tuple[float, Floats]:
        check_for_stop()
        free, factors, is_free = self._free_shares(point), point[self._fixed.size :], np.isnan(self._fixed)
        value, by_mixes, by_coupling = self._likelihood(self.mixes(point), self.coupling(point))
        prior = (np.maximum(self.plain.alpha, _LEAST_ALPHA) + self._imagined) * is_free
        value += (prior * np.log(free + 1e-300)).sum() - (factors**2).sum() / 2 / _LOG_WEIGHT_SPREAD**2
        pull = by_mixes * free * self._room * is_free + prior
        by_factors = np.tensordot(self._basis, by_coupling, 2) - factors / _LOG_WEIGHT_SPREAD**2
        return -value, -np.r_[(pull - free * pull.sum(axis=1, keepdims=True)).ravel(), by_factors]

    def _refit_blocks(self) -> None:
        for _ in range(_BLOCK_STEPS):
            if not time_is_up():
                if self.propensity is not None:
                    self._refit_propensities(self.propensity)
                self._likelihood(self.mixes(), self.coupling(), counts := np.zeros((2, *self.blocks.shape)))
                self.blocks = self.plain.blocks_from(counts)

    def _refit_propensities(self, propensity: Floats) -> None:
        """Coupling gives some nodes more ties, which the plain fit could only put down to their propensities."""
        mixes, coupling, (met, expected) = self.mixes(), self.coupling(), np.zeros((2, *propensity.shape))
        for pairs, weight, are_tied in ((self._ties, 1.0, True), (*self._others, False)):
            means = self._means(mixes, coupling, pairs.sources, pairs.targets)
            _, slopes, products = self._outcomes(pairs, means, are_tied)
            for way, end in ((0, pairs.sources), (-1, pairs.targets)):
                met[:, way] += np.bincount(end, slopes + means * products, len(mixes))
                expected[:, way] += (
                    weight * np.bincount(end, means * products, len(mixes)) / propensity[:, way]
                )
        self._propensity_nats = 0.0
        for way, nodes in enumerate(expected.T > 0):
            own, due = met[nodes, way], expected[nodes, way]
            due *= own.sum() / max(due.sum(), 1e-100)  # their overall level is for the blocks
            shape = best_shape(own, due)
            propensity[nodes, way] = posterior_mean(own, due, shape)
            self._propensity_nats += spread_nats(own, due, shape) - fitted_nats(
                own, due, propensity[nodes, way]
            )

    def _means(self, mixes: Floats, coupling: Floats, sources: Ints, targets: Ints) -> Floats:
        tied = pair_dots(mixes @ (coupling * self.blocks), mixes, sources, targets)
        return np.asarray(tied / pair_dots(mixes @ coupling, mixes, sources, targets))

    def run(self) -> "CoupledFit":
        while not self.converged and len(self.trace) < _MOST_ROUNDS:
            self._refit_blocks()
            if time_is_up():
                break
            settings = {"method": "L-BFGS-B", "options": {"maxiter": _STEPS}, "callback": _stop_if_late}
            found = minimize(self._cost, self._point, jac=True, **settings)
            self._point, n_ties = found.x, max(len(self._ties.sources), 1)
            objective = self._propensity_nats - float(found.fun)
            self.converged = bool(self.trace) and bool(objective - self.trace[-1] < _SETTLED_NATS * n_ties)
            self.trace.append(objective)
        return self

    def chances(self, sources: Ints, targets: Ints) -> Floats:
        """Without degree correction."""
        return self._means(self.mixes(), self.coupling(), sources, targets)


def _stop_if_late(_: Floats) -> None:
    if time_is_up():
        raise StopIteration


def _best_kappa(plain: Fit, knowledge: Knowledge, random: np.random.Generator) -> float:
    """By held-out pairs, walking out from 0. Fitted jointly, the memberships would absorb the coupling."""
    if time_is_up():
        return 0.0
    fold = make_folds(plain.problem.data, _PARTS, 1, random)[0]
    problem = replace(plain.problem, network=fold.training, listed=NO_PAIRS, listed_blocks=False)
    trained = PlainFit(problem, plain.beliefs.share, random).list_likely_pairs().warm_up()
    seed = random.integers(2**32)

    @functools.cache
    def score(steps: int) -> float:
        given = steps * _KAPPA_STEP * np.eye(plain.k)
        fit = CoupledFit(trained, knowledge, np.random.default_rng(seed), given).run()
        return float(fold.scores(fit.chances(fold.sources, fold.targets)).sum())

    best, way = 0, 1 if score(1) >= score(-1) else -1
    # A fit that the time limit cut short has no score to go by.
    while abs(best) < _MOST_STEPS and score(best + way) > score(best) and not time_is_up():
        best += way
    return best * _KAPPA_STEP


def fit_coupled(plain: Fit, knowledge: Knowledge, random: np.random.Generator) -> CoupledFit:
    given = knowledge.coupling
    if isinstance(given, np.ndarray):
        return CoupledFit(plain, knowledge, random, np.log(given)).run()
    kappa = _best_kappa(plain, knowledge, random)
    return CoupledFit(plain, knowledge, random, kappa * np.eye(plain.k), given == "estimate-matrix").run()
