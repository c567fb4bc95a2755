"""Searching several forms of the block model at little more than the cost of one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from factions.blockmodels.search import MOST_GROUPS, Search
from factions.blockmodels.ties import Problem, Rules
from factions.blockmodels.values import normal_scores
from factions.core.arrays import Floats, Ints
from factions.core.progress import Progress
from factions.fitting.embedding import Smoother, cluster, tie_matrix

_WIDTH, _STEPS = 24, 8
_MOST_STARTING_GROUPS = 1200
STAGES = 4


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

    def run(self, random: np.random.Generator, progress: Progress) -> list[Search]:
        """One descent from scratch; the other forms branch off from it, and the leader is polished."""
        points = np.hstack([smoother.embed(_WIDTH, _STEPS, random) for smoother in self._smoothers])
        first, *others = searches = [
            Search(self.problem, rules, self.allowed, points, random) for rules in self.forms
        ]
        for search in searches:
            for labels in (np.zeros(len(points), np.int64), self.start):
                if labels is not None:
                    search.consider(search.partition(labels))
        progress.advance()
        waypoints = first.descend(self._first_labels(points, random))
        progress.advance()
        for search in others:
            costs = [search.partition(labels).cost for labels in waypoints]
            search.descend(waypoints[max(int(np.argmin(costs)) - 1, 0)])
        progress.advance()
        leader = min(searches, key=lambda search: search.best.rank())
        leader.polish()
        for search in searches:
            search.consider(search.partition(leader.best.labels))
        leader = min(searches, key=lambda search: search.best.rank())
        leader.settle(leader.best.labels)
        progress.advance()
        return searches
