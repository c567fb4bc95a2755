"""Searching several forms of the block model at little more than the cost of one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from factions.blockmodels.search import MOST_GROUPS, Search, split_groups
from factions.blockmodels.ties import SENDERS, Problem, Rules
from factions.blockmodels.values import normal_scores
from factions.core.arrays import Floats, Ints
from factions.core.progress import Progress
from factions.fitting.embedding import Smoother, cluster, tie_matrix

_WIDTH, _STEPS = 24, 8
_MOST_STARTING_GROUPS = 1200
_IN_REACH = 0.05  # of what the first form gains over one group
_FEW_GROUPS = 8  # up to here, every form is worth a search
_SPLIT_CYCLES = 3
STAGES = 4


def leading(searches: Sequence[Search]) -> Search:
    return min(searches, key=lambda search: search.best.rank())


def _share(leader: Search, searches: Sequence[Search]) -> Search:
    """Score the leader's partition under the other forms too, and return whichever leads then."""
    for search in searches:
        if search is not leader:
            search.consider(search.partition(leader.best.labels))
    return leading(searches)


@dataclass
class Contest:
    """The forms to try for one family of edges, the most flexible first."""

    problem: Problem
    forms: Sequence[Rules]
    allowed: range
    start: Ints | None

    def __post_init__(self) -> None:
        data = self.problem.data
        views = [data.weights if self.problem.family == "poisson" else None]
        if self.problem.family == "normal" and data.weights is not None:
            views.append(normal_scores(data.weights)[0][:, 0])  # groups may differ in their weights alone
        self._smoothers = [Smoother(tie_matrix(data, values), data.directed) for values in views]

    def _first_labels(self, points: Floats, random: np.random.Generator) -> Ints:
        """A block model cannot resolve many more groups than the square root of its edges."""
        if self.start is not None:
            return self.start
        data = self.problem.data
        k = min(
            3 * math.sqrt(data.n_edges),
            data.n_nodes / 3,
            _MOST_STARTING_GROUPS,
            max(8 * self.allowed[-1], 64),
        )
        return cluster(points, int(min(max(k, 2 * self.allowed[0]), data.n_nodes, MOST_GROUPS)), 2, random)

    def _branch(
        self, search: Search, first: Search, waypoints: list[Ints], one_group: float, gain: float
    ) -> None:
        """Try a form on the first descent's partitions, and search further if it comes close."""
        nearest = int(np.argmin([search.partition(labels).cost for labels in waypoints]))
        search.consider(search.partition(first.best.labels))
        search.adopt(waypoints[nearest])
        behind = search.best.cost - first.best.cost
        if behind > _IN_REACH * gain and first.best.k > _FEW_GROUPS:
            return
        labels = waypoints[max(nearest - 1, 0)]
        if search.rules.degree_corrected != first.rules.degree_corrected:  # now degrees can make groups
            degrees = self.problem.ties.totals[:, :SENDERS].sum(axis=1)
            labels = split_groups(waypoints[nearest], degrees, MOST_GROUPS, search.random)
        search.descend(labels, one_group)

    def run(self, random: np.random.Generator, progress: Progress) -> list[Search]:
        """One descent from scratch; the other forms branch off from it, and the leader is polished."""
        points = np.hstack([smoother.embed(_WIDTH, _STEPS, random) for smoother in self._smoothers])
        first, *others = searches = [
            Search(self.problem, rules, self.allowed, points, random) for rules in self.forms
        ]
        wholes = [search.partition(np.zeros(len(points), np.int64)) for search in searches]
        for search, whole in zip(searches, wholes, strict=True):
            search.consider(whole)
            if self.start is not None:
                search.consider(search.partition(self.start))
        progress.advance()
        waypoints = first.descend(self._first_labels(points, random), wholes[0].cost)
        progress.advance()
        for search, whole in zip(others, wholes[1:], strict=True):
            self._branch(search, first, waypoints, whole.cost, wholes[0].cost - first.best.cost)
        progress.advance()
        cycles, leader = 0, leading(searches)
        while cycles < _SPLIT_CYCLES:
            k = leader.best.k
            leader.split_and_descend()
            leader = _share(leader, searches)
            cycles += leader.best.k < 1.2 * k  # while k is still growing, the start had too few groups
        leader.anneal()
        leader = _share(leader, searches)
        leader.settle(leader.best.labels)
        progress.advance()
        return searches
