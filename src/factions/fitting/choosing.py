"""The one chooser of k: by BIC, by held-out pairs, by both, or by a model's own evidence."""

import bisect
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from factions.base.arrays import Floats
from factions.fitting.fitted import FittedResult, Rule
from factions.fitting.heldout import Fold, degree_only_chances, standard_error
from factions.fitting.method import Data, ModelMethod, Trial
from factions.fitting.options import FitOptions
from factions.fitting.running import FASTER, Run
from factions.graph.data import Ties
from factions.graph.graph import Graph
from factions.graph.observed import with_unobserved
from factions.graph.unobserved import Unobserved
from factions.runtime.progress import Progress
from factions.runtime.scope import time_is_up
from factions.runtime.tasks import Shared, spread

_EVERY_K = (
    8  # a range this short is tried in full: growing steps would save few fits, and could miss the best
)
# For a search by merging, all judgements between the number of fits and a missed k. It begins a fifth above its
# guess, rises by a third where that was too low, and falls by at most a sixth, which a few sweeps can absorb.
_MARGIN, _RISE, _FALL = 5, 3, 6
_ALWAYS_FRESH = (
    3  # of the smallest values, where a merge changes so much that it often ends in a poor optimum
)
# Nodes times groups, up to which "auto" rises past where it began. Many small components would lead it on without end.
_AFFORDABLE_CELLS = 1_000_000
_FIRST_FOLDS = 2  # the rest are used only if these leave the choice open
_PLAIN_ERRORS, _OVERFIT_ERRORS = 2.5, 0.5  # standard errors by which a smaller k, and a larger, plainly lose
_CLEAR_BIC = 10.0  # the customary gap for very strong evidence (Kass & Raftery 1995)
_NOTHING = np.empty(0)
_DOUBT = 0.02  # the weight of degrees alone in a prediction: small, but no held-out tie is then impossible


def _search(allowed: Sequence[int], score: Callable[[list[int]], None], choice: Callable[[], int]) -> int:
    """Score k in growing steps until past the best, then fill the gaps beside it.

    Values that are sure to be needed are scored together, so that they can run side by side.
    """
    if len(allowed) <= _EVERY_K or not isinstance(allowed, range):
        score(list(allowed))
        return choice()
    places, last, n_more = [0], len(allowed) - 1, 2
    while n_more > 0 and places[-1] < last:
        n_scored = len(places) if len(places) > 1 else 0
        while n_more and places[-1] < last:
            places.append(min(places[-1] + 1 + places[-1] // 4, last))
            n_more -= 1
        score([allowed[place] for place in places[n_scored:]])
        if time_is_up():
            return choice()
        n_more = 2 + (choice() == allowed[0]) - sum(allowed[tried] > choice() for tried in places)
    while not time_is_up():
        at = allowed.index(choice())
        sides = places[max(places.index(at) - 1, 0) : places.index(at) + 2]
        farthest = max(sides, key=lambda side: abs(side - at))
        if abs(farthest - at) <= 1:
            break
        places = sorted([*places, (farthest + at) // 2])
        score([allowed[(farthest + at) // 2]])
    return choice()


def training_graph(graph: Graph, fold: Fold) -> Graph:
    if fold.is_thinned:
        kept = fold.training
        ties = Ties(kept.sources, kept.targets, kept.directed, kept.weights)
        return graph._with_ties(ties, unobserved=graph.unobserved, parts=(), layers=(), times=None)
    pairs = zip(graph.ids.take(fold.sources).tolist(), graph.ids.take(fold.targets).tolist(), strict=True)
    return with_unobserved(graph, Unobserved(pairs=pairs))


def held_out_chances(result: FittedResult, fold: Fold) -> Floats:
    chances, data = result.model._probability(fold.sources, fold.targets), fold.training
    if data.directed and not result.model.directed:  # it predicts a tie either way
        chances = chances * data.n_edges / max(2 * data.undirected().n_edges, 1)
    return np.asarray((1 - _DOUBT) * chances + _DOUBT * degree_only_chances(fold))


class Setting(NamedTuple):
    method: ModelMethod[Any, Any]
    data: Data
    options: FitOptions
    run: Run
    folds: list[Fold]


_Job = tuple[int, int | None, Floats | None]  # k, the fold's place if any, and the ending to start from


def _quick_trials(setting: Setting, place: int) -> Callable[[int, Floats | None], Trial]:
    method, data, options, run, folds = setting
    assert method.trials is not None
    return method.trials(data, options, run, folds[place], place)


def _try(shared: Shared[Setting], job: _Job) -> Trial:
    """Fit one k to the whole network, or to the training pairs of the fold at some place."""
    (method, data, options, run, folds), (k, place, above) = shared.value, job
    options, run = replace(options, k=k), run.inner()
    if place is None:
        result: FittedResult = method.fit(data, options, run)
        evidence, bic = result._merits
        return Trial(evidence, bic, _NOTHING, _NOTHING, result)
    fold = folds[place]
    if method.trials is not None:
        return shared.derived(_quick_trials, place)(k, above)
    result = method.fit(replace(data, graph=training_graph(data.graph, fold)), options, run)
    evidence, bic = result._merits
    return Trial(evidence, bic, fold.scores(held_out_chances(result, fold)), _NOTHING)


@dataclass
class _Selection:
    """The values of k tried so far. The BIC is that of the whole network, or the mean of the training fits."""

    setting: Setting
    rule: Rule
    run_jobs: Callable[[list[_Job]], list[Trial]]
    n_folds: int  # that are in use
    judged: dict[int, Trial] = field(default_factory=dict)
    by_fold: dict[int, list[Trial]] = field(default_factory=dict)

    @property
    def fits_whole(self) -> bool:
        """A fit to the whole network is spared where it would cost the most, and where quick trials are on offer."""
        method, *_, folds = self.setting
        return not folds or (len(folds) > 1 and (method.trials is None or self.rule == "bic"))

    @property
    def folds(self) -> list[Fold]:
        return self.setting.folds[: self.n_folds]

    def score(self, values: list[int], afresh: bool = True) -> None:
        """On the folds in use that these values have not had yet. Unless afresh, from the nearest larger k."""
        jobs = list[_Job]()
        trials = {k: list(self.by_fold.get(k, [])) for k in values}
        for k in values:
            above = None if afresh else self.by_fold[min(other for other in self.by_fold if other > k)]
            places = range(len(trials[k]), self.n_folds)
            jobs += [(k, None, None)] * self.fits_whole
            jobs += [(k, place, above[place].ending if above else None) for place in places]
        for outcome, (k, *_) in zip(self.run_jobs(jobs), jobs, strict=False):
            trials[k].append(outcome)
        for k in filter(trials.get, values):
            self._keep(k, trials[k])

    def _keep(self, k: int, found: list[Trial]) -> None:
        evidence, bic = np.mean([trial[:2] for trial in found], axis=0).tolist()
        self.judged[k] = found[0] if self.fits_whole else Trial(evidence, bic, _NOTHING, _NOTHING)
        if len(found) - self.fits_whole == self.n_folds > 0:
            self.by_fold[k] = found[self.fits_whole :]

    def refit_afresh(self, k: int) -> None:
        """Merging can end in a poor optimum. If a fresh fit does better on the first fold, the others get one too."""
        found = list(self.by_fold[k])
        for places in (range(1), range(1, len(found))):
            for place, fresh in zip(places, self.run_jobs([(k, at, None) for at in places]), strict=False):
                # A merged fit has had more sweeps, which flatter its BIC: so each criterion takes its own best.
                better = max(found[place], fresh, key=lambda trial: trial.scores.sum())
                found[place] = better._replace(bic=max(found[place].bic, fresh.bic))
            first, merged = found[0], self.by_fold[k][0]
            if max(first.bic - merged.bic, 2 * (first.scores - merged.scores).sum()) < _CLEAR_BIC:
                break
        self._keep(k, found)

    def _scores(self, k: int) -> list[Floats]:
        return [trial.scores for trial in self.by_fold[k]]

    def _total(self, k: int) -> float:
        return float(sum(scores.sum() for scores in self._scores(k)))

    def _error_against(self, k: int, best: int) -> float:
        return standard_error(list(map(np.subtract, self._scores(k), self._scores(best))), self.folds)

    def trails(self, k: int, other: int, errors: float) -> bool:
        """On held-out pairs, by more than so many standard errors."""
        return self._total(other) - self._total(k) > errors * self._error_against(k, other)

    def is_plain(self) -> bool:
        """Whether more folds are unlikely to change the choice. Too many groups lose far less than too few."""
        choice = self.choice()
        margins = {k: _PLAIN_ERRORS if k < choice else _OVERFIT_ERRORS for k in self.by_fold if k != choice}
        return all(self.trails(k, choice, errors) for k, errors in margins.items())

    def _nats(self, k: int) -> float:
        """The criterion, with the log of the prior weight of k."""
        prior, outcome = self.setting.options.prior, self.judged[k]
        own = outcome.evidence if self.rule == "evidence" else outcome.bic / 2
        nats = self._total(k) if self.rule == "cv" and self.by_fold else own
        return nats + math.log(prior.k_weights.get(k, 1.0) if prior else 1.0)

    def choice(self) -> int:
        tried = sorted(self.by_fold or self.judged)  # time may run out before any k has all its folds
        if self.rule == "guarded" and self.by_fold:  # each criterion guards the other's weakness
            best = max(tried, key=self._total)
            enough = next(k for k in tried if not self.trails(k, best, 1))
            tried = [k for k in tried if k <= enough]
        return max(tried, key=self._nats)

    def table(self) -> pd.DataFrame:
        folds, evidence = self.folds, self.setting.method.result._evidence_column
        best = max(self.by_fold, key=self._total, default=0)
        baseline = sum(fold.scores(degree_only_chances(fold)).sum() for fold in folds)
        rows = []
        for k, outcome in sorted(self.judged.items()):
            row = {"k": k} | ({evidence: outcome.evidence} if evidence else {}) | {"bic": outcome.bic}
            if k in self.by_fold:
                row |= {"held_out": self._total(k), "standard_error": standard_error(self._scores(k), folds)}
                row |= {"gap_error": self._error_against(k, best), "degree_only": baseline}
            if self.rule != "guarded" and k in (self.by_fold or self.judged):
                row["score"] = self._nats(k)
            rows.append(row)
        return pd.DataFrame(rows)


def _next_place(selection: _Selection, allowed: Sequence[int], places: list[int], guess: int) -> int | None:
    """Long steps down until past the choice, then up if that is too near the top, and then the gaps beside it."""
    choice, last = selection.choice(), len(allowed) - 1
    at = places.index(allowed.index(choice))
    gaps = [(low, high) for low, high in itertools.pairwise(places) if high - low > 1]
    beside = [gap for gap in gaps if places[at] in gap or last < _EVERY_K][::-1]
    is_open = at > 0 and not selection.trails(allowed[places[at - 1]], choice, _PLAIN_ERRORS)
    further = [(low, high) for low, high in gaps if is_open and high == places[at - 1]]
    wide = [(low, high) for low, high in beside + further if high - low > 1 + high // _FALL]
    is_rising = at == len(places) - 1 or (
        at == len(places) - 2 and selection.trails(choice, allowed[places[-1]], 0)
    )
    if is_rising and places[-1] < last and not wide:
        return min(places[-1] + places[-1] // _RISE + 2, last)
    for low, high in wide + beside:
        step = max(high - 1 - high // _FALL, (low + high) // 2)
        return max(step, min(guess + 1, high - 1)) if high >= guess else step  # never over the guess
    return None


def _search_by_merging(selection: _Selection, allowed: Sequence[int]) -> tuple[int, _Selection]:
    """Each fit starts from that of the nearest larger k, and so takes few sweeps. Only the first starts afresh."""
    (method, data, options, run, folds), top, guess = selection.setting, len(allowed) - 1, len(allowed)
    if len(allowed) > _EVERY_K and method.guess_k is not None:
        guess = bisect.bisect_left(allowed, method.guess_k(data, allowed[-1], run))
        top = min(max(guess + guess // _MARGIN + 2, 3), top)
        if options.k == "auto":
            allowed = allowed[: max(top + 1, bisect.bisect(allowed, _AFFORDABLE_CELLS / data.graph.n_nodes))]
    places, fresh, may_refit = [0, top], {*range(_ALWAYS_FRESH if len(folds) > 1 else 1), top}, True
    # The value below a choice gets a fresh fit, unless the guess agrees with the choice or a cap made it.
    beyond_doubt = {guess - 1, len(allowed) - 2 if options.k == "auto" else 0}
    selection.n_folds = min(len(folds), _FIRST_FOLDS) if selection.rule == "guarded" else len(folds)
    selection.score([allowed[place] for place in places])
    while not time_is_up():
        if (place := _next_place(selection, allowed, places, guess)) is not None:
            fresh |= {place} if place > places[-1] else set()
            bisect.insort(places, place)
            selection.score([allowed[place]], place in fresh)
        elif selection.n_folds < len(folds) and not selection.is_plain():
            wider = replace(selection, n_folds=len(folds), judged={}, by_fold=dict(selection.by_fold))
            for place in itertools.takewhile(lambda _: not time_is_up(), places[::-1]):
                wider.score([allowed[place]], place in fresh)
            selection = selection if time_is_up() else wider
        elif (
            may_refit and (rival := max(allowed.index(selection.choice()) - 1, 0)) not in fresh | beyond_doubt
        ):
            fresh.add(rival)
            selection.refit_afresh(allowed[rival])
            may_refit = selection.choice() <= allowed[rival] and rival > guess
        else:
            break
    return selection.choice(), selection


def _select(setting: Setting, allowed: Sequence[int], rule: Rule) -> tuple[int, _Selection]:
    method, data, _, run, folds = setting
    shared = Shared(setting._replace(run=run.inner()))

    def run_jobs(jobs: list[_Job]) -> list[Trial]:
        run_bytes = method.run_bytes(data.observed, max((k for k, *_ in jobs), default=1))
        return list(spread(_try, shared, jobs, run.workers, bar, bytes_each=run_bytes, kept_as=Trial))

    selection = _Selection(setting, rule, run_jobs, len(folds))
    n_fits = min(len(allowed), _EVERY_K) * (len(folds) + selection.fits_whole)
    with Progress("Choosing k", n_fits, run.progress, FASTER) as bar:
        if method.trials is None or selection.fits_whole:
            return _search(allowed, selection.score, selection.choice), selection
        return _search_by_merging(selection, allowed)


def choose_k(setting: Setting, allowed: Sequence[int], rule: Rule) -> FittedResult:
    (method, data, options, run, _), (k, selection) = setting, _select(setting, allowed, rule)
    tried, result = selection.table(), selection.judged[k].unsaved
    chosen_by = "bic" if rule == "cv" and not selection.by_fold else rule
    del selection  # and with it the folds' tables, before the largest fit
    result = result or method.fit(data, replace(options, k=k), run)
    return replace(result, tried=tried, chosen_by=chosen_by)
