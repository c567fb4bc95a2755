"""Searching for the partition with the shortest description.

A descent starts from too many groups and merges them, a share at a time, with sweeps of node moves
between. Polishing anneals the best partition, then splits its groups and descends again while that pays.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from factions.blockmodels.moves import GREEDY
from factions.blockmodels.partition import Partition
from factions.blockmodels.ties import Problem, Rules
from factions.core.arrays import Floats, Ints

MOST_GROUPS = 2000
_SHRINK = 0.75  # the share of groups that a round of merges keeps, far from the best k
_PATIENCE = 2  # rounds past the best k before a descent gives up
_ROUND = np.array([1.0, 1.0, GREEDY])  # the sweeps between merges, by coldness
_FIRST_ROUND = np.array([1.0, 1.0, 1.0, GREEDY])
_COOLING = np.append(1 / np.linspace(1.0, 0.15, 30), GREEDY)
_SPLIT_CYCLES = 2
_FINAL_SWEEPS = 50


def _compact(labels: Ints) -> Ints:
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def _merged(partition: Partition, fewest: int, forced: int) -> Ints:
    """Labels after the cheapest merges: those that pay, or else the few that cost least."""
    offers, k = partition.weigh_merges(), partition.k
    costs = offers.cost[:, 1:].ravel()
    order = np.argsort(costs, kind="stable")[: max(3 * k, 20)]
    most, least = min(k - fewest, max(k - int(k * _SHRINK), 1)), max(k // 25, forced, 1)
    target, used, n_merged = np.arange(k), [False] * k, 0
    movers, partners = order // (offers.cost.shape[1] - 1), offers.group[:, 1:].ravel()[order]
    for mover, partner, cost in zip(movers.tolist(), partners.tolist(), costs[order].tolist(), strict=True):
        if n_merged == most or (cost >= 0 and n_merged >= least) or cost == math.inf:
            break
        if not (used[mover] or used[partner]):  # a cost holds only while both groups are unchanged
            target[mover], used[mover], used[partner] = partner, True, True
            n_merged += 1
    return _compact(target)[partition.blocks.label]


def split_groups(labels: Ints, points: Floats, most: int, random: np.random.Generator) -> Ints:
    """Halve groups along a random direction of the embedding, until there are at most `most`."""
    sizes = np.bincount(labels)
    along = points @ random.standard_normal(points.shape[1], np.float32)
    along -= (np.bincount(labels, along) / sizes)[labels]
    upper = along > 0
    even = np.bincount(labels, upper) % sizes == 0  # its nodes are all alike, so any half will do
    upper = np.where(even[labels], random.random(len(labels)) < 0.5, upper)
    chosen = np.argsort(np.argsort(-sizes * random.random(len(sizes)))) < most - len(sizes)
    return _compact(2 * labels + (upper & chosen[labels]))


@dataclass
class Search:
    """One search under one set of rules. It keeps the best partition, and the lowest cost seen for each k."""

    problem: Problem
    rules: Rules
    allowed: range
    points: Floats
    random: np.random.Generator
    found: Partition | None = None
    seen: dict[int, float] = field(default_factory=dict)
    converged: bool = True

    @property
    def best(self) -> Partition:
        assert self.found is not None
        return self.found

    def partition(self, labels: Ints) -> Partition:
        return Partition(self.problem, self.rules, labels)

    def consider(self, partition: Partition) -> None:
        if partition.k in self.allowed:
            if partition.keeps_its_structure():
                self.seen[partition.k] = min(partition.cost, self.seen.get(partition.k, math.inf))
            if self.found is None or partition.rank() < self.found.rank():
                self.found = partition

    def _split(self, labels: Ints, most: int) -> Ints:
        return split_groups(labels, self.points, min(most, MOST_GROUPS), self.random)

    def descend(self, labels: Ints) -> list[Ints]:
        """Returns the labels at each halving of k, from which searches under other rules can begin."""
        fewest, most = self.allowed[0], self.allowed[-1]
        while labels.max() + 1 < fewest:
            labels = self._split(labels, fewest)
        schedule, lowest, rounds_since, waypoints, waypoint_k = _FIRST_ROUND, math.inf, 0, [], math.inf
        while True:
            partition = self.partition(labels)
            partition.move_nodes(schedule, self.random)
            self.consider(partition)
            if partition.k <= waypoint_k / 1.7:
                waypoints.append(partition.labels)
                waypoint_k = partition.k
            if partition.k in self.allowed:
                rounds_since = 0 if partition.cost < lowest else rounds_since + 1
                lowest = min(lowest, partition.cost)
            if partition.k == fewest or rounds_since == _PATIENCE:
                return waypoints
            below = min(most, partition.k - 1 - (partition.k - 1 - fewest) % self.allowed.step)
            floor = fewest if self.allowed.step == 1 else below
            labels, schedule = _merged(partition, floor, partition.k - below), _ROUND

    def adopt(self, labels: Ints, schedule: Floats = _ROUND) -> None:
        partition = self.partition(labels)
        partition.move_nodes(schedule, self.random)
        self.consider(partition)

    def polish(self) -> None:
        cycles = 0
        while cycles < _SPLIT_CYCLES:
            k = self.best.k
            self.descend(self._split(self.best.labels, 2 * k))
            cycles += self.best.k < 1.2 * k  # while k is still growing, the start had too few groups
        self.adopt(self.best.labels, _COOLING)

    def settle(self, labels: Ints) -> None:
        """Move nodes until none wants to."""
        partition, greedy = self.partition(labels), np.array([GREEDY])
        self.converged = any(not partition.move_nodes(greedy, self.random) for _ in range(_FINAL_SWEEPS))
        self.consider(partition)
