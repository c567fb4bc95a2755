"""The best fit for a number of roles, and the choice of that number."""

import copy
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from factions.base.arrays import Floats
from factions.fitting.choosing import search_k
from factions.fitting.heldout import Fold, degree_only_chances, standard_error, tenfold
from factions.fitting.louvain import LARGE_NETWORK
from factions.fitting.restarts import FASTER, Request
from factions.graph.observed import Observed
from factions.methods.mmsb.inference import Fit
from factions.methods.mmsb.problem import Problem, n_parameters
from factions.methods.mmsb.starts import first_memberships
from factions.runtime.memory import require_memory
from factions.runtime.progress import Progress
from factions.runtime.scope import time_is_up
from factions.runtime.tasks import Shared, spread
from factions.runtime.workers import by_rows

_RESTART_EDGES, _MOST_RESTARTS = 600, 4
_SHORT_TRIAL_SWEEPS, _TRIAL_SWEEPS, _LONG_TRIAL_SWEEPS = 4, 7, 30
_LONG_TRIAL_EDGES = 20_000
_TYPICAL_TRIES = 8
_BYTES_PER_TIE, _RUN_BYTES_PER_TIE = 50.0, 50.0
_TABLES_HELD = 5  # of nodes by roles: gamma, p, its images, and the memberships

Start = TypeVar("Start")


def _while_in_time(starts: Iterable[Start]) -> Iterator[Start]:
    """The first, and the rest until time is up."""
    for start in starts:
        yield start
        if time_is_up():
            return


def _notable(share: Floats) -> sparse.csr_array:
    return sparse.vstack(by_rows(lambda at: sparse.csr_array(share[at] * (share[at] > 1e-3)), share), "csr")


def best_fit(
    problem: Problem, k: int, trial_sweeps: int, start: Floats | None, random: np.random.Generator
) -> Fit:
    """Try every start for some sweeps, and finish the best."""
    is_large = problem.data.n_edges >= LARGE_NETWORK
    trial_sweeps = _SHORT_TRIAL_SWEEPS if is_large else trial_sweeps

    def race(form: Problem, starts: Iterable[Any], warmed: Iterable[Any] = ()) -> Fit:
        """The `warmed` starts hold earlier work, so they get their turn even when time is up."""

        def trial(shares: Any) -> tuple[tuple[bool, float], Fit]:
            fit = Fit(form, shares, random).list_likely_pairs().warm_up(trial_sweeps)
            return fit.rank(), fit.park()

        entrants = itertools.chain(_while_in_time(starts), warmed)
        return max(map(trial, entrants), key=lambda entry: entry[0])[1].resume()

    starts: list[Any] = (
        [start]
        if start is not None
        else list(_while_in_time(first_memberships(problem.data, k, problem.assortative, random)))
    )
    warmed = []
    if start is None and k > 2 and not problem.assortative and not time_is_up():
        # Free blocks let a start that split one large role settle there; pooled ones do not.
        simpler = copy.copy(problem)
        simpler.assortative = True
        warmed.append(_notable(race(simpler, starts[:2]).warm_up(2 * trial_sweeps).beliefs.share))
        # The first start is assortative, and has just had its turn.
        starts = [] if time_is_up() else starts[is_large:]
    return race(problem, starts, warmed).list_likely_pairs().warm_up().climb()


class Setting(NamedTuple):
    """All that the fits of one call share."""

    data: Observed
    assortative: bool
    alpha: Floats | None
    sparsity: float
    exact: bool
    start: Floats | None
    seed: int


class Outcome(NamedTuple):
    """A finished fit, as plain arrays."""

    keeps_structure: bool
    merit: float
    bound: float
    bic: float
    converged: bool
    trace: Floats
    membership: Floats
    gamma: Floats
    blocks: Floats
    alpha: Floats


class _Trial(NamedTuple):
    """A fit to one fold's training pairs."""

    scores: Floats
    bound: float
    bic: float


class _Job(NamedTuple):
    k: int
    fold: int | None  # None for the whole network
    random: np.random.Generator


def _folds(setting: Setting) -> list[Fold]:
    return tenfold(setting.data, np.random.default_rng([setting.seed, 0]))


def _problem(setting: Setting, data: Observed | None = None) -> Problem:
    return Problem(data or setting.data, setting.assortative, setting.alpha, setting.sparsity, setting.exact)


def _training(setting: Setting) -> list[tuple[Fold, Problem]]:
    return [(fold, _problem(setting, fold.training)) for fold in _folds(setting)]


def _bic(fit: Fit) -> float:
    data = fit.problem.data
    price = n_parameters(fit.k, fit.problem.assortative, data.directed) * math.log(max(data.n_edges, 2))
    return 2 * fit.log_likelihood(fit.beliefs.share)[0] - price


def _run(shared: Shared[Setting], job: _Job) -> Outcome | _Trial:
    setting, data = shared.value, shared.value.data
    if job.fold is not None:
        fold, problem = shared.derived(_training)[job.fold]
        fit = best_fit(problem, job.k, _TRIAL_SWEEPS, None, job.random)
        return _Trial(fold.scores(fit.chances(fold.sources, fold.targets)), fit.bound, _bic(fit))
    sweeps = _LONG_TRIAL_SWEEPS if data.n_edges < _LONG_TRIAL_EDGES else _TRIAL_SWEEPS
    fit = best_fit(shared.derived(_problem), job.k, sweeps, setting.start, job.random)
    parameters = fit.membership(), fit.beliefs.gamma, fit.blocks, fit.alpha
    return Outcome(*fit.rank(), fit.bound, _bic(fit), fit.converged, np.array(fit.trace), *parameters)


class Selection:
    """Scores values of k on held-out pairs and by BIC. With a single fold, its training fit gives both."""

    def __init__(self, request: Request, setting: Setting, criterion: str, workers: int | None) -> None:
        self.request, self.criterion, self.workers = request, criterion, workers
        self.fits: dict[int, Outcome] = {}
        self._judged: dict[int, Outcome | _Trial] = {}
        self.held_out: dict[int, list[Floats]] = {}
        self._shared, self._folds = Shared(setting), list[Fold]()
        self._n_restarts = request.n_restarts(_RESTART_EDGES, _MOST_RESTARTS)

    def _require_memory(self, k: int) -> float:
        """Returns the bytes that each fit takes."""
        data = self._shared.value.data
        tables = (_TABLES_HELD + 2 * data.directed) * k * (data.n_nodes + k)
        run_bytes = 8.0 * tables + _RUN_BYTES_PER_TIE * data.n_edges
        require_memory(
            run_bytes + _BYTES_PER_TIE * data.n_edges * (not self.fits),
            f"The MMSB with k = {k:,} on this network",
            "Lower k, or use bigclam or sbm, which keep no table of nodes by groups.",
        )
        return run_bytes

    def _score(self, values: list[int], folds: list[Fold], progress: Progress) -> None:
        random, jobs = self.request.random, []
        for k in values:
            jobs += [_Job(k, None, random(k, turn)) for turn in range(self._n_restarts * (len(folds) != 1))]
            jobs += [_Job(k, fold, random(-k % 2**32, fold)) for fold in range(len(folds))]
        outputs = spread(
            _run,
            self._shared,
            jobs,
            self.workers,
            progress,
            bytes_each=self._require_memory(max(values)),
            kept_as=lambda job: Outcome if job.fold is None else _Trial,
        )
        scores: dict[int, list[Floats]] = {k: [] for k in values}
        for output, job in zip(outputs, jobs, strict=False):
            if isinstance(output, _Trial):
                scores[job.k].append(output.scores)
                self._judged.setdefault(job.k, output)
            elif job.k not in self.fits or output[:2] > self.fits[job.k][:2]:
                self.fits[job.k] = output
        self._judged |= {} if len(self._folds) == 1 else self.fits
        self.held_out |= {k: parts for k, parts in scores.items() if len(parts) == len(folds) > 0}

    def _bic(self, k: int) -> float:
        return self._judged[k].bic

    def _total(self, k: int) -> float:
        return float(sum(scores.sum() for scores in self.held_out[k]))

    def _error_against(self, k: int, best: int) -> float:
        gaps = [one - other for one, other in zip(self.held_out[k], self.held_out[best], strict=True)]
        return standard_error(gaps, self._folds)

    def _choice(self) -> int:
        if not self.held_out:  # k was given, or time ran out first
            return max(self.fits, key=self._bic)
        tried = sorted(self.held_out)
        best = max(tried, key=self._bic if self.criterion == "bic" else self._total)
        if self.criterion != "auto":
            return best
        enough = next(k for k in tried if self._total(best) - self._total(k) <= self._error_against(k, best))
        return max((k for k in tried if k <= enough), key=self._bic)  # each rule guards the other's weakness

    def best(self, allowed: range, progress: bool | None) -> Outcome:
        self._require_memory(allowed[0])
        if len(allowed) > 1:
            self._folds = _folds(self._shared.value)
        n_fits = min(len(allowed), _TYPICAL_TRIES) * (
            self._n_restarts * (len(self._folds) != 1) + len(self._folds)
        )
        with Progress("Fitting the MMSB", n_fits, progress, FASTER) as bar:
            k = search_k(allowed, lambda values: self._score(values, self._folds, bar), self._choice)
            if k not in self.fits:
                self._score([k], [], bar)
            return self.fits[k]

    def table(self) -> pd.DataFrame:
        rows: list[dict[str, Any]] = [
            {"k": k, "bound": fit.bound, "bic": self._bic(k)} for k, fit in sorted(self._judged.items())
        ]
        if self.held_out:
            best = max(self.held_out, key=self._total)
            baseline = sum(fold.scores(degree_only_chances(fold)).sum() for fold in self._folds)
            for row in (row for row in rows if row["k"] in self.held_out):
                row["held_out"] = self._total(row["k"])
                row["standard_error"] = standard_error(self.held_out[row["k"]], self._folds)
                row["gap_error"], row["degree_only"] = self._error_against(row["k"], best), baseline
        return pd.DataFrame(rows)
