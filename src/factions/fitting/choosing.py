"""Choosing k in the same way for every model: by BIC, or on held-out pairs."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from factions.base.arrays import Floats
from factions.fitting.fitted import FittedResult
from factions.fitting.heldout import Fold, degree_only_chances, standard_error, tenfold
from factions.fitting.restarts import FASTER
from factions.graph.graph import Graph
from factions.graph.observed import observe, with_unobserved
from factions.graph.unobserved import Unobserved
from factions.runtime.progress import Progress
from factions.runtime.scope import time_is_up
from factions.runtime.tasks import Shared, spread

Fitted = TypeVar("Fitted", bound=FittedResult)

CRITERIA = ("auto", "cv", "bic")
_EVERY_K = 8  # a range this short is tried in full
_DOUBT = 0.02  # the weight of degrees alone in a prediction, so that no held-out tie is impossible


def search_k(allowed: Sequence[int], score: Callable[[list[int]], None], choice: Callable[[], int]) -> int:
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
        n_more = 2 + (choice() == 1) - sum(allowed[tried] > choice() for tried in places)
    while not time_is_up():
        at = allowed.index(choice())
        sides = places[max(places.index(at) - 1, 0) : places.index(at) + 2]
        farthest = max(sides, key=lambda side: abs(side - at))
        if abs(farthest - at) <= 1:
            break
        places = sorted([*places, (farthest + at) // 2])
        score([allowed[(farthest + at) // 2]])
    return choice()


class HeldOut(NamedTuple):
    scores: Floats


def training_graph(graph: Graph, fold: Fold) -> Graph:
    pairs = zip(graph.ids.take(fold.sources).tolist(), graph.ids.take(fold.targets).tolist(), strict=True)
    return with_unobserved(graph, Unobserved(pairs=pairs))


def held_out_chances(result: FittedResult, fold: Fold) -> Floats:
    chances, data = result.model._probability(fold.sources, fold.targets), fold.training
    if data.directed and not result.model.directed:  # it predicts a tie either way
        chances = chances * data.n_edges / max(2 * data.undirected().n_edges, 1)
    return np.asarray((1 - _DOUBT) * chances + _DOUBT * degree_only_chances(fold))


def _held_out(
    shared: Shared[tuple[Callable[..., FittedResult], Graph, list[Fold]]], job: tuple[int, int]
) -> HeldOut:
    (fit, graph, folds), (k, place) = shared.value, job
    fold = folds[place]
    return HeldOut(fold.scores(held_out_chances(fit(training_graph(graph, fold), k, progress=False), fold)))


def choose_k(
    fit: "functools.partial[Fitted]",
    graph: Graph,
    allowed: Sequence[int],
    criterion: str,
    weights: Mapping[int, float],
) -> Fitted:
    """The criterion, in nats, is added to the log of the prior weight of each k."""
    rows: dict[int, dict[str, float]] = {}
    fits: dict[int, Fitted] = {}
    seed, workers = fit.keywords["seed"], fit.keywords["workers"]
    folds = tenfold(observe(graph), np.random.default_rng([seed, 1])) if criterion == "cv" else []
    shared: Shared[Any] = Shared((fit, graph, folds))

    def score(values: list[int]) -> None:
        for k in values:
            if rows and time_is_up():
                return
            fits[k] = fit(graph, k)
            row = {"k": k, "bic": fits[k].bic}
            nats = fits[k].bic / 2 if criterion == "bic" else fits[k]._evidence
            if folds:
                jobs = [(k, place) for place in range(len(folds))]
                held = spread(_held_out, shared, jobs, workers, bar, kept_as=lambda _: HeldOut)
                scores = [part.scores for part in held]
                if rows and len(scores) < len(folds):
                    return
                nats = float(np.concatenate(scores).sum())
                row |= {"held_out": nats, "standard_error": standard_error(scores, folds[: len(scores)])}
            rows[k] = row | {"score": nats + math.log(weights.get(k, 1.0))}
            bar.advance()

    n_fits = min(len(allowed), _EVERY_K) * (len(folds) + 1)
    with Progress("Choosing k", n_fits, False, FASTER) as bar:  # each fit shows its own bar
        best = search_k(allowed, score, lambda: max(sorted(rows), key=lambda k: rows[k]["score"]))
    return replace(fits[best], tried=pd.DataFrame([rows[k] for k in sorted(rows)]))
