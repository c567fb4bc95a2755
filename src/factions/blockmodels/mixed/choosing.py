"""The best fit for a number of roles, and the choice of that number."""

import copy
import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from factions.blockmodels.mixed.inference import Fit, Problem, n_parameters
from factions.blockmodels.mixed.starts import first_memberships
from factions.core.arrays import Floats
from factions.core.progress import Progress
from factions.core.workers import Workers
from factions.fitting.choosing import search_k
from factions.fitting.heldout import degree_only_chances, standard_error, tenfold
from factions.fitting.restarts import Request

_RESTART_EDGES, _MOST_RESTARTS = 600, 4
_TRIAL_SWEEPS, _LONG_TRIAL_SWEEPS = 7, 30
_LONG_TRIAL_EDGES = 20_000


def best_fit(
    problem: Problem, k: int, trial_sweeps: int, start: Floats | None, random: np.random.Generator
) -> Fit:
    """Try every start for some sweeps, and finish the best."""

    def race(form: Problem, starts: Iterable[Floats]) -> Fit:
        trials = (Fit(form, shares, random).list_likely_pairs().warm_up(trial_sweeps) for shares in starts)
        return max(trials, key=Fit.rank)

    starts = (
        [start]
        if start is not None
        else list(first_memberships(problem.data, k, problem.assortative, random))
    )
    if start is None and k > 2 and not problem.assortative:
        # Free blocks let a start that split one large role settle there; pooled ones do not.
        simpler = copy.copy(problem)
        simpler.assortative = True
        beliefs = race(simpler, starts[:2]).warm_up(2 * trial_sweeps).beliefs
        starts.append(beliefs.share * (beliefs.share > 1e-3))
    return race(problem, starts).list_likely_pairs().warm_up().climb()


@dataclass
class Selection:
    """Scores values of k on held-out pairs and by BIC."""

    request: Request
    problem: Problem
    criterion: str
    workers: Workers
    progress: Progress
    fits: dict[int, Fit] = field(default_factory=dict)
    held_out: dict[int, list[Floats]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._n_restarts = self.request.n_restarts(_RESTART_EDGES, _MOST_RESTARTS)

    def _prepare_folds(self) -> None:
        self._folds = tenfold(self.problem.data, self.request.random(0))
        self._training = [replace(self.problem, data=fold.training) for fold in self._folds]

    def fit(self, k: int, start: Floats | None = None) -> Fit:
        if k not in self.fits:
            sweeps = _LONG_TRIAL_SWEEPS if self.problem.data.n_edges < _LONG_TRIAL_EDGES else _TRIAL_SWEEPS
            fits = self.request.run(
                lambda _, random: best_fit(self.problem, k, sweeps, start, random),
                range(self._n_restarts),
                self.workers,
                k,
            )
            self.fits[k] = max(fits, key=Fit.rank)
        return self.fits[k]

    def _score(self, k: int) -> None:
        def held_out(place: int, random: np.random.Generator) -> Floats:
            fold = self._folds[place]
            fit = best_fit(self._training[place], k, _TRIAL_SWEEPS, None, random)
            return fold.scores(fit.chances(fold.sources, fold.targets))

        self.held_out[k] = self.request.run(held_out, range(len(self._folds)), self.workers, -k % 2**32)
        self.fit(k)
        self.progress.advance()

    def _bic(self, k: int) -> float:
        fit, data = self.fits[k], self.problem.data
        count = n_parameters(k, self.problem.assortative, data.directed)
        return 2 * fit.log_likelihood(fit.beliefs.share)[0] - count * math.log(max(data.n_edges, 2))

    def _total(self, k: int) -> float:
        return float(sum(scores.sum() for scores in self.held_out[k]))

    def _error_against(self, k: int, best: int) -> float:
        gaps = [one - other for one, other in zip(self.held_out[k], self.held_out[best], strict=True)]
        return standard_error(gaps, self._folds)

    def _choice(self) -> int:
        tried = sorted(self.held_out)
        best = max(tried, key=self._bic if self.criterion == "bic" else self._total)
        if self.criterion != "auto":
            return best
        enough = next(k for k in tried if self._total(best) - self._total(k) <= self._error_against(k, best))
        return max((k for k in tried if k <= enough), key=self._bic)  # each rule guards the other's weakness

    def choose(self, allowed: range) -> int:
        self._prepare_folds()
        return search_k(allowed, self._score, self._choice)

    def table(self) -> pd.DataFrame:
        rows: list[dict[str, Any]] = [
            {"k": k, "bound": fit.bound, "bic": self._bic(k)} for k, fit in sorted(self.fits.items())
        ]
        if self.held_out:
            best = max(self.held_out, key=self._total)
            baseline = sum(fold.scores(degree_only_chances(fold)).sum() for fold in self._folds)
            for row in rows:
                row["held_out"] = self._total(row["k"])
                row["standard_error"] = standard_error(self.held_out[row["k"]], self._folds)
                row["gap_error"], row["degree_only"] = self._error_against(row["k"], best), baseline
        return pd.DataFrame(rows)
