"""Choosing k in the same way for every model: by BIC, or on held-out pairs."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from factions.core.arrays import Floats
from factions.core.graph import Graph
from factions.core.observed import observe, with_unobserved
from factions.core.unobserved import Unobserved
from factions.fitting.heldout import Fold, degree_only_chances, standard_error, tenfold
from factions.fitting.result import FittedResult

Fitted = TypeVar("Fitted", bound=FittedResult)

CRITERIA = ("auto", "cv", "bic")
_EVERY_K = 8  # a range this short is tried in full
_DOUBT = 0.02  # the weight of degrees alone in a prediction, so that no held-out tie is impossible


def search_k(allowed: Sequence[int], score: Callable[[int], None], choice: Callable[[], int]) -> int:
    """Score k in growing steps until past the best, then fill the gaps beside it."""
    is_short, places = len(allowed) <= _EVERY_K or not isinstance(allowed, range), [0]
    while True:
        place = places[-1]
        score(allowed[place])
        n_beyond = sum(allowed[tried] > choice() for tried in places)
        if place == len(allowed) - 1 or (not is_short and n_beyond >= 2 + (choice() == 1)):
            break
        places.append(min(place + 1 + (0 if is_short else place // 4), len(allowed) - 1))
    while True:
        at = allowed.index(choice())
        sides = places[max(places.index(at) - 1, 0) : places.index(at) + 2]
        farthest = max(sides, key=lambda side: abs(side - at))
        if abs(farthest - at) <= 1:
            return choice()
        places = sorted([*places, (farthest + at) // 2])
        score(allowed[(farthest + at) // 2])


def training_graph(graph: Graph, fold: Fold) -> Graph:
    pairs = zip(graph.ids.take(fold.sources).tolist(), graph.ids.take(fold.targets).tolist(), strict=True)
    return with_unobserved(graph, Unobserved(pairs=pairs))


def held_out_chances(result: FittedResult, fold: Fold) -> Floats:
    chances, data = result.model._probability(fold.sources, fold.targets), fold.training
    if data.directed and not result.model.directed:  # it predicts a tie either way
        chances = chances * data.n_edges / max(2 * data.undirected().n_edges, 1)
    return np.asarray((1 - _DOUBT) * chances + _DOUBT * degree_only_chances(fold))


def choose_k(
    fit: Callable[[Graph, Any], Fitted],
    graph: Graph,
    allowed: Sequence[int],
    criterion: str,
    weights: Mapping[int, float],
    seed: int,
) -> Fitted:
    """The criterion, in nats, is added to the log of the prior weight of each k."""
    rows: dict[int, dict[str, float]] = {}
    fits: dict[int, Fitted] = {}
    folds = tenfold(observe(graph), np.random.default_rng([seed, 1])) if criterion == "cv" else []

    def score(k: int) -> None:
        fits[k] = fit(graph, k)
        rows[k] = {"k": k, "bic": fits[k].bic}
        nats = fits[k].bic / 2 if criterion == "bic" else fits[k]._evidence
        if folds:
            scores = [
                fold.scores(held_out_chances(fit(training_graph(graph, fold), k), fold)) for fold in folds
            ]
            nats = float(np.concatenate(scores).sum())
            rows[k] |= {"held_out": nats, "standard_error": standard_error(scores, folds)}
        rows[k]["score"] = nats + math.log(weights.get(k, 1.0))

    best = search_k(allowed, score, lambda: max(sorted(rows), key=lambda k: rows[k]["score"]))
    return replace(fits[best], tried=pd.DataFrame([rows[k] for k in sorted(rows)]))
