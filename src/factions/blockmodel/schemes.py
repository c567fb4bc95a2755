"""Choosing how to describe each relation: by its description length, under given groups."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from factions.base.arrays import Flags, Ints
from factions.base.errors import InputError
from factions.blockmodel.activity import may_follow_activity
from factions.blockmodel.layers import Scheme, are_counts, layered_problem, relations_of, varies
from factions.blockmodel.multiplex import SOME_REPEATS, Earlier, earlier_of, is_often_repeated
from factions.blockmodel.partition import Partition
from factions.blockmodel.ties import MOST_COUNTS, Correction, Problem
from factions.blockmodel.values import normal_scores
from factions.graph.dyads import Dyads
from factions.graph.graph import Graph
from factions.graph.observed import Observed
from factions.graph.subsets import among, by_sign
from factions.models.sbm import check_weights


class Wishes(NamedTuple):
    """What the user fixed. A feature that a relation cannot have is left out for that relation."""

    family: str = "auto"
    signs: bool = True  # whether they may be layers
    reciprocity: Literal["auto"] | bool = "auto"
    activity: Literal["auto"] | bool = "auto"
    repeats: float = SOME_REPEATS  # the least that make it worth describing a relation after the earlier ones


def _has_signs(data: Observed, wishes: Wishes) -> bool:
    weights = data.weights
    if weights is None or not wishes.signs or wishes.family != "auto":
        return False
    return bool(weights.all() and weights.min(initial=0) < 0 < weights.max(initial=0))


def plainest(data: Observed, wishes: Wishes) -> Scheme:
    family = "normal" if wishes.family == "lognormal" else wishes.family
    if family == "auto":
        family = "normal" if varies(data.weights) else "bernoulli"
    else:
        check_weights(data.weights, wishes.family)
        if family == "normal" and not data.n_edges:
            raise InputError(f"The {wishes.family} family describes weights, and no tie was observed.")
    reciprocal = wishes.reciprocity is True and data.directed
    scheme = Scheme(family, False, reciprocal, wishes.activity is True and family == "normal")
    if data.weights is not None and _has_signs(data, wishes) and not varies(abs(data.weights)):
        return Scheme("bernoulli", True, reciprocal)  # the signs are all that the weights say
    return scheme


def _is_often_returned(data: Observed) -> bool:
    """Whether more ties are returned, or their weights are more alike, than chance gives. This is quick."""
    dyads = Dyads.of(data)
    first = dyads.first_of_mutual
    if not len(first):
        return False
    expected = (2 * len(first) + dyads.is_refused.sum()) * data.n_edges / max(data.n_pairs, 1) / 2
    if len(first) > expected + 2 * np.sqrt(expected):
        return True
    if data.weights is None or not varies(data.weights):
        return False
    scores = normal_scores(data.weights)[0][:, 0]
    return bool(scores[first] @ scores[dyads.reverse[first]] > 2 * np.sqrt(len(first)))


def _may_follow_activity(data: Observed, scheme: Scheme) -> bool:
    parts = by_sign(data) if scheme.signed else [data]
    return scheme.family == "normal" and any(
        may_follow_activity(part, normal_scores(part.weights)[0])
        for part in parts
        if part.weights is not None and varies(part.weights)
    )


def _changed(
    data: Observed, scheme: Scheme, earlier: Earlier | None, wishes: Wishes, feature: str
) -> Scheme | None:
    """With one feature added or taken away, if that is open and worth costing."""
    if feature == "activity" and wishes.activity == "auto":
        is_open = scheme.activity or _may_follow_activity(data, scheme)
        return scheme._replace(activity=not scheme.activity) if is_open else None
    if (
        feature == "reciprocal"
        and wishes.reciprocity == "auto"
        and data.directed
        and scheme.family != "poisson"
    ):
        is_open = scheme.reciprocal or _is_often_returned(data)
        return scheme._replace(reciprocal=not scheme.reciprocal) if is_open else None
    if feature == "multiplex" and earlier is not None and scheme.family != "poisson":
        is_open = scheme.multiplex or is_often_repeated(data, earlier, wishes.repeats)
        return scheme._replace(multiplex=not scheme.multiplex) if is_open else None
    return None


def as_counts(data: Observed, scheme: Scheme, wishes: Wishes) -> Scheme:
    """The Poisson family, if the relation could have it."""
    is_open = wishes.family == "auto" and True not in (wishes.reciprocity, wishes.activity)
    could = data.weights is not None and are_counts(data.weights) and data.weights.sum() <= MOST_COUNTS
    return Scheme("poisson") if is_open and could and scheme.family == "normal" else scheme


class Judge(NamedTuple):
    """Given the groups and the earlier relations, each relation is judged alone."""

    wishes: Wishes
    labels: Ints
    correction: Correction
    assortative: bool = False

    def nats(self, data: Observed, scheme: Scheme, earlier: Earlier | None) -> float:
        problem = layered_problem([data], [scheme], self.labels, [earlier])
        return Partition(problem, problem.rules(self.correction, self.assortative), self.labels).cost

    def _with_features(
        self, data: Observed, scheme: Scheme, earlier: Earlier | None, nats: float | None
    ) -> tuple[float, Scheme]:
        for feature in ("activity", "reciprocal", "multiplex"):
            if (rival := _changed(data, scheme, earlier, self.wishes, feature)) is not None:
                nats = self.nats(data, scheme, earlier) if nats is None else nats
                nats, scheme = min((nats, scheme), (self.nats(data, rival, earlier), rival))
        return nats or 0.0, scheme

    def _improved(self, data: Observed, scheme: Scheme, earlier: Earlier | None) -> Scheme:
        if not _has_signs(data, self.wishes) or scheme.family != "normal":
            return self._with_features(data, scheme, earlier, None)[1]
        cuts = (scheme._replace(signed=signed) for signed in (False, True))
        return min(self._with_features(data, cut, earlier, self.nats(data, cut, earlier)) for cut in cuts)[1]

    def best(self, relations: Sequence[Observed], schemes: Sequence[Scheme]) -> tuple[Scheme, ...]:
        """Each relation's scheme, after every change of one feature that shortens it."""
        return tuple(map(self._improved, relations, schemes, earlier_of(relations)))


def first_schemes(
    relations: Sequence[Observed], wishes: Wishes, correction: Correction
) -> tuple[Scheme, ...]:
    """The best without any groups."""
    side = relations[0].side
    labels = np.zeros(relations[0].n_nodes, np.int64) if side is None else side.astype(np.int64)
    return Judge(wishes, labels, correction).best(relations, [plainest(data, wishes) for data in relations])


def problem_for(graph: Graph, kept: Flags) -> Problem:
    """The ties among some nodes, in the layers that describe them best without any groups."""
    relations = [among(data, kept) for data in relations_of(graph)]
    return layered_problem(relations, first_schemes(relations, Wishes(), "shared"))
