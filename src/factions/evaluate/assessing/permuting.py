"""Permutation tests, and the strata of a grouping that is tested alone: one side, and similar degree."""

from collections.abc import Callable
from contextlib import closing
from itertools import chain
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.blockmodel.estimates import Cells
from factions.blockmodel.naming import only_separates_degrees
from factions.evaluate.assessing.evidence import Evidence
from factions.fitting.running import Run
from factions.runtime.progress import Progress
from factions.runtime.scope import check_for_stop
from factions.runtime.tasks import Shared, spread

_SMALLEST_STRATUM = 8  # nodes; a judgement between matching degrees closely and having labels to swap
_ENOUGH_AS_GOOD = 20  # gives p an error of about 1 / sqrt(20) of itself; more would take more shuffles
_BATCH = 10  # shuffles to a task; a judgement between the cost of a task and the work wasted after a stop
_CLEAR_LEAD = 3.0  # nats: odds of 20 to 1, to match a test at 5%
_ROUNDING = 1e-6  # nats; a shuffle that differs only by rounding error does as well

Scorer = Callable[[Ints], Floats]  # from orders of the nodes to a score for each; it may be sent to a cluster


class Test(NamedTuple):
    p_value: float
    score: float
    shuffled: Floats  # the score of each shuffle that was tried


def _similar_degrees(degrees: Ints) -> Ints:
    """Runs of whole degree classes, from the hubs down. A short last run joins the one before."""
    _, of_node, counts = np.unique(-degrees, return_inverse=True, return_counts=True)
    strata, stratum, size = np.empty(len(counts), np.int64), 0, 0
    for place, count in enumerate(counts):
        strata[place], size = stratum, size + count
        if size >= _SMALLEST_STRATUM:
            stratum, size = stratum + 1, 0
    return np.asarray(np.minimum(strata, max(stratum - 1, 0))[of_node])


def degree_strata(evidence: Evidence, labels: Ints) -> tuple[Ints, bool]:
    """Each node's stratum, and whether the grouping only separates degrees; the strata are then exact."""
    data = evidence.data
    sent, received = (np.bincount(end, minlength=data.n_nodes) for end in (data.sources, data.targets))
    side = np.zeros(data.n_nodes, np.int8) if data.side is None else data.side
    ties = Cells(data, labels, False).ties
    ends = ties + np.diag(ties.diagonal()) * (not data.directed)
    # Among equal degrees, node order would pass for a ranking by degree.
    order = np.random.default_rng(0).permutation(data.n_nodes)
    for degrees in [sent + received, sent, received][: 3 if data.directed else 1]:
        separates = only_separates_degrees(labels[order], degrees[order], ends, side[order])
        if separates and evidence.gain_from_weights(labels) < _CLEAR_LEAD:
            return 2 * degrees + side, True
    strata = np.empty(data.n_nodes, np.int64)
    for own in np.unique(side):
        strata[side == own] = 2 * _similar_degrees((sent + received)[side == own]) + own
    return strata, False


def shuffled_orders(strata: Ints, count: int, random: np.random.Generator) -> Ints:
    """A row for each shuffle, with the node from its stratum that takes each node's place."""
    orders = np.empty((count, len(strata)), np.int64)
    orders[:, np.argsort(strata, kind="stable")] = np.argsort(strata + random.random(orders.shape))
    return orders


def gains(evidence: Evidence, labels: Ints, orders: Ints) -> Floats:
    """The evidence for the labels in each order."""
    found = []
    for order in orders:
        check_for_stop()
        found.append(evidence.gain(labels[order]))
    return np.array(found)


def _shuffles(shared: Shared[tuple[Scorer, Ints, int]], turns: range) -> list[float]:
    scores, strata, seed = shared.value
    return list(scores(shuffled_orders(strata, len(turns), np.random.default_rng([seed, turns[0]]))))


def permutation_test(scores: Scorer, strata: Ints, most: int, run: Run, rounding: float = _ROUNDING) -> Test:
    """Besag & Clifford (1991): stop once enough shuffles do as well."""
    shared, real = Shared((scores, strata, run.seed)), float(scores(np.arange(len(strata))[None])[0])
    batches = [range(first, min(first + _BATCH, most)) for first in range(0, most, _BATCH)]
    tried, n_as_good, faster = [], 0, "Ask for fewer permutations (permutations=, --permutations)."
    with (
        Progress("Permuting labels", len(batches), run.progress, faster) as bar,
        closing(spread(_shuffles, shared, batches, run.workers, bar)) as results,
    ):
        for score in chain.from_iterable(results):
            tried.append(score)
            n_as_good += int(score >= real - rounding)
            if n_as_good == _ENOUGH_AS_GOOD:
                return Test(n_as_good / len(tried), real, np.array(tried))
    return Test((n_as_good + 1) / (most + 1), real, np.array(tried))
