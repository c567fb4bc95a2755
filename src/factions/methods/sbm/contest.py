"""Searching several forms of the block model at little more than the cost of one."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Flags, Floats, Ints
from factions.blockmodel.partition import Partition
from factions.blockmodel.ties import SENDERS, Problem, Rules
from factions.blockmodel.values import normal_scores
from factions.fitting.embedding import Smoother, cluster
from factions.graph.matrices import tie_matrix
from factions.graph.observed import Observed
from factions.methods.sbm.search import MOST_GROUPS, Search, split_groups
from factions.runtime.scope import advance_task, time_is_up

# Judgements: more of each finds shorter descriptions, and takes longer.
_WIDTH, _STEPS, _K_MEANS_ROUNDS = 24, 8, 2  # the embedding's columns and smoothing steps; its clustering
_GROUPS_PER_ROOT_EDGE, _NODES_PER_GROUP, _MOST_STARTING_GROUPS = 3, 3, 1200  # limits on the first k
_SURPLUS, _AMPLE_GROUPS = 8, 64  # it need not pass both so many times the largest k allowed, and this
_IN_REACH, _ALL_FORMS_UP_TO_K = 0.05, 8  # a form is searched within this share of the first's gain, or this k
_SPLIT_CYCLES, _STILL_GROWING = 3, 1.2  # a cycle that multiplies k by this does not count; few can
_STAGE = 0.25  # of a run, which has four


def leading(searches: Sequence[Search]) -> Search:
    return min(searches, key=lambda search: search.best.rank())


def _share(leader: Search, searches: Sequence[Search]) -> Search:
    """Score the leader's partition under the other forms too, and return whichever leads then."""
    for search in searches:
        if search is not leader:
            search.consider(search.partition(leader.best.labels))
    return leading(searches)


class Standings(NamedTuple):
    """What a contest found, as plain arrays: a row for each search, then one for each k that a search saw."""

    form: Ints
    labels: Ints
    cost: Floats
    converged: Flags
    seen: Floats  # the form, k and the lowest cost

    @classmethod
    def of(cls, searches: Sequence[Search]) -> "Standings":
        found = {form: search for form, search in enumerate(searches) if search.found is not None}
        seen = [(form, *entry) for form, search in found.items() for entry in search.seen.items()]
        rows = [(form, s.best.blocks.label, s.best.cost, s.converged) for form, s in found.items()]
        form, labels, cost, converged = map(np.array, zip(*rows, strict=True))
        return cls(form, labels, cost, converged, np.reshape(seen, (-1, 3)))

    def searches(
        self, problem: Problem, forms: Sequence[Rules], allowed: range, random: np.random.Generator
    ) -> Iterator[Search]:
        """They have no embedding, so they can settle but not split."""
        for form, labels, cost, converged in zip(*self[:4], strict=True):
            best = Partition(problem, forms[form], labels)
            best.cost = float(cost)
            seen = {int(k): nats for owner, k, nats in self.seen.tolist() if owner == form}
            yield Search(problem, forms[form], allowed, np.empty((0, 0)), random, best, seen, bool(converged))


def smoothers(data: Observed, family: str) -> list[Smoother]:
    views = [data.weights if family == "poisson" else None]
    if family == "normal" and data.weights is not None:
        views.append(normal_scores(data.weights)[0][:, 0])  # groups may differ in their weights alone
    return [Smoother(tie_matrix(data, values), data.directed) for values in views]


@dataclass
class Contest:
    """The forms to try for one family of edges, the most flexible first."""

    problem: Problem
    forms: Sequence[Rules]
    allowed: range
    start: Ints | None
    smoothers: list[Smoother]

    def _first_labels(self, points: Floats, random: np.random.Generator) -> Ints:
        """A block model cannot resolve many more groups than the square root of its edges."""
        if self.start is not None:
            return self.start
        data = self.problem.data
        k = min(_GROUPS_PER_ROOT_EDGE * math.sqrt(data.n_edges), data.n_nodes / _NODES_PER_GROUP)
        k = min(k, _MOST_STARTING_GROUPS, max(_SURPLUS * self.allowed[-1], _AMPLE_GROUPS))
        k = min(max(k, 2 * self.allowed[0]), data.n_nodes, MOST_GROUPS)
        return cluster(points, int(k), _K_MEANS_ROUNDS, random)

    def _branch(
        self, search: Search, first: Search, waypoints: list[Ints], one_group: float, gain: float
    ) -> None:
        """Try a form on the first descent's partitions, and search further if it comes close."""
        nearest = int(np.argmin([search.partition(labels).cost for labels in waypoints]))
        search.consider(search.partition(first.best.labels))
        search.adopt(waypoints[nearest])
        behind = search.best.cost - first.best.cost
        if behind > _IN_REACH * gain and first.best.k > _ALL_FORMS_UP_TO_K:
            return
        labels = waypoints[max(nearest - 1, 0)]
        if search.rules.degree_corrected != first.rules.degree_corrected:  # now degrees can make groups
            degrees = self.problem.ties.totals[:, :SENDERS].sum(axis=1)
            labels = split_groups(waypoints[nearest], degrees, MOST_GROUPS, search.random)
        search.descend(labels, one_group)

    def run(self, random: np.random.Generator) -> Standings:
        """One descent from scratch; the other forms branch off from it, and the leader is polished."""
        points = np.hstack([smoother.embed(_WIDTH, _STEPS, random) for smoother in self.smoothers])
        searches = [Search(self.problem, rules, self.allowed, points, random) for rules in self.forms]
        first, *others = searches
        wholes = [search.partition(np.zeros(len(points), np.int64)) for search in searches]
        for search, whole in zip(searches, wholes, strict=True):
            search.consider(whole)
            if self.start is not None:
                search.consider(search.partition(self.start))
        advance_task(_STAGE)
        waypoints = first.descend(self._first_labels(points, random), wholes[0].cost)
        advance_task(_STAGE)
        for search, whole in zip(others, wholes[1:], strict=True):
            if time_is_up():
                return Standings.of(searches)
            self._branch(search, first, waypoints, whole.cost, wholes[0].cost - first.best.cost)
        advance_task(_STAGE)
        cycles, leader = 0, leading(searches)
        while cycles < _SPLIT_CYCLES and not time_is_up():
            k = leader.best.k
            leader.split_and_descend()
            leader = _share(leader, searches)
            cycles += leader.best.k < _STILL_GROWING * k  # otherwise the start had too few groups
        if time_is_up():
            return Standings.of(searches)
        leader.anneal()
        leader = _share(leader, searches)
        leader.settle(leader.best.labels)
        advance_task(_STAGE)
        return Standings.of(searches)
