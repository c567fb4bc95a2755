"""The one chooser of k: by BIC, by held-out pairs, by both, or by a model's own evidence."""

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
from factions.graph.graph import Graph
from factions.graph.observed import with_unobserved
from factions.graph.unobserved import Unobserved
from factions.runtime.progress import Progress
from factions.runtime.scope import time_is_up
from factions.runtime.tasks import Shared, spread

_EVERY_K = (
    8  # a range this short is tried in full: growing steps would save few fits, and could miss the best
)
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


def _try(shared: Shared[Setting], job: tuple[int, int | None]) -> Trial:
    """Fit one k to the whole network, or to the training pairs of the fold at some place."""
    (method, data, options, run, folds), (k, place) = shared.value, job
    options, run = replace(options, k=k), run.inner()
    if place is None:
        result: FittedResult = method.fit(data, options, run)
        evidence, bic = result._merits
        return Trial(evidence, bic, np.empty(0), result)
    fold = folds[place]
    if method.trial is not None:
        return method.trial(data, options, run, fold, place)
    result = method.fit(replace(data, graph=training_graph(data.graph, fold)), options, run)
    evidence, bic = result._merits
    return Trial(evidence, bic, fold.scores(held_out_chances(result, fold)))


@dataclass
class _Selection:
    """The values of k tried so far. The BIC is that of the whole network, or the mean of the training fits."""

    setting: Setting
    rule: Rule
    judged: dict[int, Trial] = field(default_factory=dict)
    held_out: dict[int, list[Floats]] = field(default_factory=dict)

    @property
    def fits_whole(self) -> bool:
        """A fit to the whole network is spared where it would cost the most, and where quick trials are on offer."""
        method, *_, folds = self.setting
        return not folds or (len(folds) > 1 and (method.trial is None or self.rule == "bic"))

    def score(self, shared: Shared[Setting], values: list[int], bar: Progress) -> None:
        method, data, _, run, folds = self.setting
        jobs = [(k, place) for k in values for place in [None] * self.fits_whole + [*range(len(folds))]]
        run_bytes = method.run_bytes(data.observed, max(values))
        outcomes = spread(_try, shared, jobs, run.workers, bar, bytes_each=run_bytes, kept_as=Trial)
        trials: dict[int, list[Trial]] = {}
        for outcome, (k, _) in zip(outcomes, jobs, strict=False):
            trials.setdefault(k, []).append(outcome)
        for k, found in trials.items():
            evidence, bic = np.mean([trial[:2] for trial in found], axis=0).tolist()
            self.judged[k] = found[0] if self.fits_whole else Trial(evidence, bic, np.empty(0))
            if len(found) - self.fits_whole == len(folds) > 0:
                self.held_out[k] = [trial.scores for trial in found[self.fits_whole :]]

    def _total(self, k: int) -> float:
        return float(sum(scores.sum() for scores in self.held_out[k]))

    def _error_against(self, k: int, best: int) -> float:
        gaps = [one - other for one, other in zip(self.held_out[k], self.held_out[best], strict=True)]
        return standard_error(gaps, self.setting.folds)

    def _nats(self, k: int) -> float:
        """The criterion, with the log of the prior weight of k."""
        prior, outcome = self.setting.options.prior, self.judged[k]
        own = outcome.evidence if self.rule == "evidence" else outcome.bic / 2
        nats = self._total(k) if self.rule == "cv" and self.held_out else own
        return nats + math.log(prior.k_weights.get(k, 1.0) if prior else 1.0)

    def choice(self) -> int:
        tried = sorted(self.held_out or self.judged)  # time may run out before any k has all its folds
        if self.rule == "guarded" and self.held_out:  # each criterion guards the other's weakness
            best = max(tried, key=self._total)
            enough = next(
                k for k in tried if self._total(best) - self._total(k) <= self._error_against(k, best)
            )
            tried = [k for k in tried if k <= enough]
        return max(tried, key=self._nats)

    def table(self) -> pd.DataFrame:
        folds, evidence = self.setting.folds, self.setting.method.result._evidence_column
        best = max(self.held_out, key=self._total, default=0)
        baseline = sum(fold.scores(degree_only_chances(fold)).sum() for fold in folds)
        rows = []
        for k, outcome in sorted(self.judged.items()):
            row = {"k": k} | ({evidence: outcome.evidence} if evidence else {}) | {"bic": outcome.bic}
            if k in self.held_out:
                row |= {"held_out": self._total(k), "standard_error": standard_error(self.held_out[k], folds)}
                row |= {"gap_error": self._error_against(k, best), "degree_only": baseline}
            if self.rule != "guarded" and k in (self.held_out or self.judged):
                row["score"] = self._nats(k)
            rows.append(row)
        return pd.DataFrame(rows)


def choose_k(setting: Setting, allowed: Sequence[int], rule: Rule) -> FittedResult:
    method, data, options, run, folds = setting
    selection, shared = _Selection(setting, rule), Shared(setting._replace(run=run.inner()))
    n_fits = min(len(allowed), _EVERY_K) * (len(folds) + selection.fits_whole)
    with Progress("Choosing k", n_fits, run.progress, FASTER) as bar:
        k = _search(allowed, lambda values: selection.score(shared, values, bar), selection.choice)
    result = selection.judged[k].unsaved or method.fit(data, replace(options, k=k), run)
    is_unfinished = rule == "cv" and not selection.held_out
    return replace(result, tried=selection.table(), chosen_by="bic" if is_unfinished else rule)
