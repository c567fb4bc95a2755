"""Searching for the partition with the shortest description.

A descent starts from too many groups and merges them, a share at a time, with sweeps of node moves
between. Polishing anneals the best partition, then splits its groups and descends again while that pays.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from factions.base.arrays import Flags, Floats, Ints
from factions.blockmodel.moves import GREEDY
from factions.blockmodel.partition import Partition
from factions.blockmodel.ties import Problem, Rules
from factions.fitting.multilevel.leiden import LARGE_NETWORK
from factions.methods.sbm.assortative import Pieces
from factions.runtime.scope import time_is_up

MOST_GROUPS = 2000  # every partition holds tables of k by k
# Judgements: a slower, longer search finds shorter descriptions. Schedules list inverse temperatures.
_FIRST_ROUND, _ROUND = np.array([1.0, 1.0, 1.0, GREEDY]), np.array([1.0, 1.0, GREEDY])  # between merges
_COOLING, _FINAL_SWEEPS = np.append(1 / np.linspace(1.0, 0.15, 30), GREEDY), 50
_RESTLESS = 1e-3  # of the nodes, moving in one sweep
_SHRINK = 0.75  # the share of groups that a round of merges keeps, far from the best k
_GROUPS_PER_MERGE, _FASTEST_PACE = 25, 8  # near it, a round forces one merge for so many, times the pace
_OFFERS_PER_GROUP, _FEWEST_OFFERS = 3, 20  # of the cheapest merges, those that a round looks at
_STARVED = 0.25  # of the merges that a round may make: with fewer, the rounds would number about k, not ln k
_PATIENCE, _CLEAR_LOSS = 2, 0.05  # a descent ends after so many rounds that lose this share of the best gain
_NEAR_BEST = 1.3  # times the best k: the last round or two of a descent
_SPLIT_CYCLES = 3  # of splitting the best groups and descending again
_WAYPOINT_RATIO = 1.7  # of k at one waypoint to k at the next: about two rounds


def _compact(labels: Ints) -> Ints:
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def _merged(partition: Partition, fewest: int, floors: tuple[int, int], forced: int) -> Ints:
    """Labels after the cheapest merges: those that pay, or else the few that cost least. Always at least one."""
    offers, k, side = partition.weigh_merges(), partition.k, partition.side
    spare = np.bincount(side, minlength=2) - floors
    costs = np.where(spare[side, None] > 0, offers.cost[:, 1:], np.inf).ravel()
    order = np.argsort(costs, kind="stable")[: max(_OFFERS_PER_GROUP * k, _FEWEST_OFFERS)]
    order, room, sides = order[np.isfinite(costs[order])], spare.tolist(), side.tolist()
    most = min(k - fewest, max(k - int(k * _SHRINK), 1))
    target, used, n_merged = np.arange(k), [False] * k, 0
    movers, partners = order // (offers.cost.shape[1] - 1), offers.group[:, 1:].ravel()[order]
    cheapest = list(zip(movers.tolist(), partners.tolist(), costs[order].tolist(), strict=True))
    # A cost holds only while both groups are unchanged. But groups that are all alike, such as a star's
    # leaves, shortlist the same few partners, and then have to share them.
    for may_share in (False, True):
        for mover, partner, cost in cheapest:
            if n_merged == most or (cost >= 0 and n_merged >= forced):
                return _compact(target)[partition.blocks.label]
            if not used[mover] and (may_share or not used[partner]) and room[sides[mover]]:
                room[sides[mover]] -= 1
                target[mover], used[mover], used[partner] = target[partner], True, True
                n_merged += 1
        if n_merged >= _STARVED * most:
            break
    return _compact(target)[partition.blocks.label]


def _without_idle_splits(partition: Partition) -> Ints:
    """Labels after every merge that pays, of two groups that are each other's best partner."""
    offers, groups = partition.weigh_merges(), np.arange(partition.k)
    partner = offers.group[groups, offers.cost.argmin(axis=1)]
    return _compact(np.where(partner[partner] == groups, np.minimum(groups, partner), groups))[
        partition.blocks.label
    ]


def split_groups(
    labels: Ints, along: Floats, most: int, random: np.random.Generator, among: Flags | bool = True
) -> Ints:
    """Halve groups, or those `among` some, at their mean of some value, until there are at most `most`."""
    sizes, most = np.bincount(labels), min(most, MOST_GROUPS)
    upper = along > (np.bincount(labels, along) / sizes)[labels]
    even = np.bincount(labels, upper) % sizes == 0  # its nodes are all alike, so any half will do
    upper = np.where(even[labels], random.random(len(labels)) < 0.5, upper)
    chosen = np.argsort(np.argsort(-sizes * among * random.random(len(sizes)))) < most - len(sizes)
    chosen &= among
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
    floors: tuple[int, int] = (1, 0)  # the fewest groups on each side; `allowed` starts at their sum or above
    pieces: Pieces | None = None
    groups_per_merge: int = _GROUPS_PER_MERGE
    split_cycles: int = _SPLIT_CYCLES

    @property
    def best(self) -> Partition:
        assert self.found is not None
        return self.found

    def partition(self, labels: Ints, like: Partition | None = None) -> Partition:
        """`like` is another search's partition, from which a nested one can take its upper levels."""
        return Partition(self.problem, self.rules, labels)

    def restored(self, labels: Ints, ancestors: Ints) -> Partition:
        """One that a search found earlier."""
        return self.partition(labels)

    def consider(self, partition: Partition) -> None:
        if partition.k in self.allowed and not self._lacking(partition.side).any():
            if partition.keeps_its_structure():
                self.seen[partition.k] = min(partition.cost, self.seen.get(partition.k, math.inf))
            if self.found is None or partition.rank() < self.found.rank():
                self.found = partition

    def _lacking(self, side: Ints) -> Flags:
        """By group, whether its side has too few."""
        return np.asarray((np.bincount(side, minlength=2) < self.floors)[side])

    def _with_enough_groups(self, labels: Ints) -> Ints:
        while True:
            side = np.minimum(np.bincount(labels, self.problem.side), 1).astype(np.int64)
            if (lacking := self._lacking(side)).any():
                short = int(np.maximum(self.floors - np.bincount(side, minlength=2), 0).sum())
                is_full = len(side) >= MOST_GROUPS
                labels = self.problem.side if is_full else self._split(labels, len(side) + short, lacking)
            elif len(side) < self.allowed[0]:
                labels = self._split(labels, self.allowed[0])
            else:
                return labels

    def _split(self, labels: Ints, most: int, among: Flags | bool = True) -> Ints:
        direction = self.random.standard_normal(self.points.shape[1], np.float32)
        return split_groups(labels, self.points @ direction, most, self.random, among)

    def _fewer(self, partition: Partition, at_least: int = 1) -> Ints:
        fewest, k = self.allowed[0], partition.k
        below = min(self.allowed[-1], k - 1 - (k - 1 - fewest) % self.allowed.step)
        fewest = fewest if self.allowed.step == 1 else below
        return _merged(partition, fewest, self.floors, max(k - below, at_least))

    def _with_pieces_moved(self, partition: Partition) -> Partition:
        """Only near the best so far: further off, merges would undo the work."""
        is_near = self.found is None or self.found.k == 1 or partition.k <= _NEAR_BEST * self.found.k
        if self.pieces is None or not is_near or partition.k > _NEAR_BEST * self.allowed[-1]:
            return partition
        other = self.partition(self.pieces.moved(partition.labels, self.random))
        other.move_nodes(np.array([GREEDY]), self.random)
        return min(partition, other, key=Partition.rank)

    def descend(self, labels: Ints, one_group: float | None = None) -> list[Ints]:
        """Returns the labels at each halving of k, from which searches under other rules can begin.

        Groups that fit only noise can resist each single merge. Given the cost of one group, the descent
        forces its way on until it has clearly lost real structure.
        """
        labels = self._with_enough_groups(labels)
        schedule, lowest, rounds_since, waypoints, waypoint_k = _FIRST_ROUND, math.inf, 0, [], math.inf
        # In a large network, the parts of one group resist every merge until nodes have followed it. So the
        # pace quickens for as long as that pays, and a step too far is taken back. Every other step lowers k.
        pace, previous = int(self.problem.n_edges >= LARGE_NETWORK), None
        while True:
            partition = self.partition(labels)
            partition.move_nodes(schedule, self.random)
            partition = self._with_pieces_moved(partition)
            if pace and previous is not None and previous.k in self.allowed:
                if partition.cost < previous.cost:
                    pace = min(2 * pace, _FASTEST_PACE)
                elif pace > 1:
                    partition, pace = previous, 1
            previous = partition
            self.consider(partition)
            if partition.k <= waypoint_k / _WAYPOINT_RATIO:
                waypoints.append(partition.labels)
                waypoint_k = partition.k
            if partition.k in self.allowed:
                rounds_since = 0 if partition.cost < lowest else rounds_since + 1
                lowest = min(lowest, partition.cost)
            has_lost = one_group is None or partition.cost - lowest > _CLEAR_LOSS * (one_group - lowest) > 0
            is_late = self.found is not None and time_is_up()
            if partition.k == self.allowed[0] or (rounds_since >= _PATIENCE and has_lost) or is_late:
                return waypoints
            is_stuck = one_group is not None and (rounds_since >= _PATIENCE or partition.cost > one_group)
            forced = partition.k if is_stuck else partition.k // self.groups_per_merge * max(pace, 1)
            labels, schedule = self._fewer(partition, forced), _ROUND

    def adopt(self, labels: Ints, schedule: Floats = _ROUND) -> None:
        partition = self.partition(labels)
        partition.move_nodes(schedule, self.random)
        self.consider(self._with_pieces_moved(partition))

    def split_and_descend(self) -> None:
        self.descend(self._split(self.best.labels, 2 * self.best.k))

    def split_along(self, along: Floats) -> None:
        """Halve every group, and go on from the halves that pay."""
        k = self.best.k
        halves = self.partition(split_groups(self.best.labels, along, 2 * k, self.random))
        halves.move_nodes(_ROUND, self.random)
        if (labels := _without_idle_splits(halves)).max() >= k:
            self.descend(labels)

    def is_restless(self) -> bool:
        """Whether enough nodes are in doubt for annealing to find anything."""
        moved = self.partition(self.best.labels).move_nodes(np.ones(1), self.random)
        return moved > _RESTLESS * self.problem.n_nodes

    def anneal(self) -> None:
        self.adopt(self.best.labels, _COOLING)

    def settle(self, labels: Ints) -> None:
        """Move nodes until none wants to; then dissolve one more group, for as long as that pays."""
        greedy, settled = np.array([GREEDY]), None
        while self.found is not settled or settled is None:  # each turn after the first has fewer groups
            partition = self.partition(labels)
            self.converged = any(not partition.move_nodes(greedy, self.random) for _ in range(_FINAL_SWEEPS))
            self.consider(partition)
            settled = self.best
            if settled.k > self.allowed[0] and not time_is_up():
                self.adopt(self._fewer(settled), np.full(len(_ROUND), GREEDY))
            labels = self.best.labels
