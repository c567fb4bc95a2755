"""Fitting the MMSB when a pair chooses its two roles together, with weights W.

A tie then has chance p_i' (W * B) p_j / p_i' W p_j. The roles no longer separate, so from the plain fit the
posterior is climbed directly: quasi-Newton steps for the memberships and W, and EM steps for B.
"""

import functools
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from factions.base.arrays import Floats, Ints
from factions.fitting.heldout import make_folds, untied_pairs
from factions.methods.mmsb.inference import Fit
from factions.models.untied import NO_PAIRS, PairList, pair_dots
from factions.priors.knowledge import Knowledge
from factions.runtime.scope import check_for_stop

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

    def __post_init__(self) -> None:
        data, k = self.plain.problem.data, self.plain.k
        keys = untied_pairs(data, max(_UNTIED_PER_TIE * data.n_edges, _AFFORDABLE_PAIRS), self.random)
        self._ties = self.plain.problem.ties
        self._others = PairList(data.n_nodes, *np.divmod(keys, data.n_nodes))
        self._other_weight = (data.n_pairs - data.n_edges) / max(len(keys), 1)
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

    def _likelihood(self, mixes: Floats, coupling: Floats) -> tuple[float, Floats, Floats, list[Floats]]:
        """Also its slopes by the memberships and by ln W, and each block's expected pairs with and without a tie."""
        value, by_mixes, by_coupling, counts = 0.0, np.zeros_like(mixes), np.zeros_like(coupling), []
        kinds = (self._ties, self.blocks, 1.0), (self._others, 1 - self.blocks, self._other_weight)
        for pairs, outcome, weight in kinds:
            for matrix, factor in ((coupling * outcome, weight), (coupling, -weight)):
                sent = mixes @ matrix
                sums = pair_dots(sent, mixes, pairs.sources, pairs.targets) + 1e-300
                shares = pairs.weighted(factor / sums)
                met = shares @ mixes
                value += factor * np.log(sums).sum()
                by_mixes = by_mixes + met @ matrix.T + shares.T @ sent
                counts.append(matrix * (mixes.T @ met))
                by_coupling += counts[-1]
        return value, by_mixes, by_coupling, counts[::2]

    def _cost(self, point: Floats) -> tuple[float, Floats]:
        check_for_stop()
        free, factors, is_free = self._free_shares(point), point[self._fixed.size :], np.isnan(self._fixed)
        value, by_mixes, by_coupling, _ = self._likelihood(self.mixes(point), self.coupling(point))
        prior = (np.maximum(self.plain.alpha, _LEAST_ALPHA) + self._imagined) * is_free
        value += (prior * np.log(free + 1e-300)).sum() - (factors**2).sum() / 2 / _LOG_WEIGHT_SPREAD**2
        pull = by_mixes * free * self._room * is_free + prior
        by_factors = np.tensordot(self._basis, by_coupling, 2) - factors / _LOG_WEIGHT_SPREAD**2
        return -value, -np.r_[(pull - free * pull.sum(axis=1, keepdims=True)).ravel(), by_factors]

    def _refit_blocks(self) -> None:
        for _ in range(_BLOCK_STEPS):
            self.blocks = self.plain.blocks_from(np.array(self._likelihood(self.mixes(), self.coupling())[3]))

    def run(self) -> "CoupledFit":
        while not self.converged and len(self.trace) < _MOST_ROUNDS:
            self._refit_blocks()
            found = minimize(
                self._cost, self._point, jac=True, method="L-BFGS-B", options={"maxiter": _STEPS}
            )
            self._point, n_ties = found.x, max(len(self._ties.sources), 1)
            self.converged = bool(self.trace) and bool(-found.fun - self.trace[-1] < _SETTLED_NATS * n_ties)
            self.trace.append(-float(found.fun))
        return self

    def chances(self, sources: Ints, targets: Ints) -> Floats:
        mixes, coupling = self.mixes(), self.coupling()
        tied = pair_dots(mixes @ (coupling * self.blocks), mixes, sources, targets)
        return np.asarray(tied / pair_dots(mixes @ coupling, mixes, sources, targets))


def _best_kappa(plain: Fit, knowledge: Knowledge, random: np.random.Generator) -> float:
    """By held-out pairs, walking out from 0. Fitted jointly, the memberships would absorb the coupling."""
    fold = make_folds(plain.problem.data, _PARTS, 1, random)[0]
    problem = replace(plain.problem, data=fold.training, listed=NO_PAIRS, listed_blocks=False)
    trained = Fit(problem, plain.beliefs.share, random).list_likely_pairs().warm_up()
    seed = random.integers(2**32)

    @functools.cache
    def score(steps: int) -> float:
        given = steps * _KAPPA_STEP * np.eye(plain.k)
        fit = CoupledFit(trained, knowledge, np.random.default_rng(seed), given).run()
        return float(fold.scores(fit.chances(fold.sources, fold.targets)).sum())

    best, way = 0, 1 if score(1) >= score(-1) else -1
    while abs(best) < _MOST_STEPS and score(best + way) > score(best):
        best += way
    return best * _KAPPA_STEP


def fit_coupled(plain: Fit, knowledge: Knowledge, random: np.random.Generator) -> CoupledFit:
    given = knowledge.coupling
    if isinstance(given, np.ndarray):
        return CoupledFit(plain, knowledge, random, np.log(given)).run()
    kappa = _best_kappa(plain, knowledge, random)
    return CoupledFit(plain, knowledge, random, kappa * np.eye(plain.k), given == "estimate-matrix").run()
