"""Searching several forms of the block model at little more than the cost of one."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from factions.base.arrays import Flags, Floats, Ints
from factions.blockmodel.ties import Problem, Rules, stack_layers
from factions.fitting.embedding import Smoother, cluster
from factions.graph.matrices import tie_matrix
from factions.methods.sbm.assortative import Pieces
from factions.methods.sbm.nesting import NestedSearch
from factions.methods.sbm.search import MOST_GROUPS, Search, split_groups
from factions.runtime.scope import advance_task, time_is_up

# Judgements: more of each finds shorter descriptions, and takes longer.
_WIDTH, _STEPS, _K_MEANS_ROUNDS = 24, 8, 2  # the embedding's columns and smoothing steps; its clustering
_STEPS_BEYOND = 12  # for one direction in each group
_GROUPS_PER_ROOT_EDGE, _NODES_PER_GROUP, _MOST_STARTING_GROUPS = 3, 3, 1200  # limits on the first k
_SURPLUS, _AMPLE_GROUPS = 8, 64  # it need not pass both so many times the largest k allowed, and this
_IN_REACH, _ALL_FORMS_UP_TO_K = 0.05, 8  # a form is searched within this share of the first's gain, or this k
_STILL_GROWING = 1.2  # a cycle of splits that multiplies k by this does not count; few can
_FEWEST_CUTS = 4  # of a group that ties alone give, for the weights to judge
_STAGE = 0.25  # of a run, which has four


def leading(searches: Sequence[Search]) -> Search:
    return min(searches, key=lambda search: search.best.rank())


def _share(leader: Search, searches: Sequence[Search]) -> Search:
    """Score the leader's partition under the other forms too, and return whichever leads then."""
    for search in searches:
        if search is not leader:
            search.consider(search.partition(leader.best.labels, leader.best))
    return leading(searches)


class Standings(NamedTuple):
    """What a contest found, as plain arrays: a row for each search, then one for each k that a search saw."""

    form: Ints
    labels: Ints
    cost: Floats
    converged: Flags
    seen: Floats  # the form, k and the lowest cost
    ancestors: Ints  # of nested searches: the form, and then a finest group's ancestor, level after level

    @classmethod
    def of(cls, searches: Sequence[Search]) -> "Standings":
        found = {form: search for form, search in enumerate(searches) if search.found is not None}
        seen = [(form, *entry) for form, search in found.items() for entry in search.seen.items()]
        rows = [(form, s.best.blocks.label, s.best.cost, s.converged) for form, s in found.items()]
        form, labels, cost, converged = map(np.array, zip(*rows, strict=True))
        above = {own: s.best.ancestors for own, s in found.items() if s.best.ancestors is not None}
        ancestors = [(own, group) for own, levels in above.items() for group in levels.flat]
        return cls(
            form,
            labels,
            cost,
            converged,
            np.reshape(seen, (-1, 3)),
            np.array(ancestors, np.int64).reshape(-1, 2),
        )

    def searches(self, contest: "Contest", random: np.random.Generator) -> Iterator[Search]:
        """They have no embedding, so they can settle but not split."""
        for form, labels, cost, converged in zip(*self[:4], strict=True):
            search = contest.search(contest.forms[form], np.empty((0, 0)), random)
            ancestors = self.ancestors[self.ancestors[:, 0] == form, 1].reshape(-1, int(labels.max()) + 1)
            search.found = best = search.restored(labels, ancestors)
            best.cost = float(cost)
            search.seen = {int(k): nats for owner, k, nats in self.seen.tolist() if owner == form}
            search.converged = bool(converged)
            yield search


def smoothers(problem: Problem) -> list[Smoother]:
    """A view of each layer's ties, and one of its weights, since groups may differ in those alone."""
    views = [
        (layer.data, np.ones(layer.data.n_edges, np.float32) if layer.counts is None else layer.counts)
        for layer in problem.layers
        if layer.counted
    ]
    views += [(layer.data, layer.scores[:, 0]) for layer in problem.layers if layer.scores is not None]
    return [Smoother(tie_matrix(data, values), data.directed) for data, values in views]


@dataclass
class Contest:
    """The forms to try for one set of layers, the most flexible first."""

    problem: Problem
    forms: Sequence[Rules]
    allowed: range
    floors: tuple[int, int]
    start: Ints | None
    nested: bool = False

    def search(self, rules: Rules, points: Floats, random: np.random.Generator) -> Search:
        kind = NestedSearch if self.nested else Search
        return kind(self.problem, rules, self.allowed, points, random, floors=self.floors)

    @property
    def _most_groups(self) -> float:
        """Tallies grow with the channels, and get no more room than those of one directed layer."""
        return _MOST_STARTING_GROUPS / math.sqrt(max(self.forms[0].n_channels / 2, 1))

    def _first_labels(self, points: Floats, random: np.random.Generator) -> Ints:
        """A block model cannot resolve many more groups than the square root of its edges."""
        if self.start is not None:
            return self.start
        problem = self.problem
        n_edges = max(
            layer.data.n_edges * layer.counted for layer in problem.layers
        )  # each layer pays for its own block matrix
        k = min(_GROUPS_PER_ROOT_EDGE * math.sqrt(n_edges), problem.n_nodes / _NODES_PER_GROUP)
        k = min(k, self._most_groups, max(_SURPLUS * self.allowed[-1], _AMPLE_GROUPS))
        k = min(max(k, 2 * self.allowed[0]), problem.n_nodes, MOST_GROUPS)
        if not problem.side.any():
            return cluster(points, int(k), _K_MEANS_ROUNDS, random)
        labels, roots = np.empty(problem.n_nodes, np.int64), np.sqrt(np.bincount(problem.side))
        counts = self.floors + ((k - sum(self.floors)) * roots / roots.sum()).astype(np.int64)
        for side, count in enumerate(counts):
            own = problem.side == side
            labels[own] = cluster(points[own], min(count, own.sum()), _K_MEANS_ROUNDS, random)
        return problem.within_sides(labels)

    def _coarsened(self, labels: Ints, views: list[Floats], random: np.random.Generator) -> Ints:
        """The first merges are the dearest, so they leave out the layers that only weigh ties.

        The groups that they give are then cut by the views of the weights.
        """
        counted, rules = [layer for layer in self.problem.layers if layer.counted], self.forms[0]
        if self.start is not None or len(counted) == len(self.problem.layers):
            return labels
        problem = stack_layers(counted, 0.0)
        rules = problem.rules(rules.correction, rules.assortative, rules.unordered)
        search = replace(self, problem=problem).search(rules, np.hstack(views), random)
        search.descend(labels, search.partition(problem.side).cost)
        n_cuts = max(_AMPLE_GROUPS // 2 // search.best.k, _FEWEST_CUTS)
        if n_cuts * search.best.k > labels.max():
            return labels
        cuts = cluster(np.hstack(views[len(counted) :]), n_cuts, _K_MEANS_ROUNDS, random)
        return np.unique(search.best.labels * n_cuts + cuts, return_inverse=True)[1]

    def _as_components(self) -> Ints | None:
        """If none has most of the nodes. Many small ones can each pay for a group, where no descent has so many."""
        problem = self.problem
        whole = sum(
            (tie_matrix(layer.data) for layer in problem.layers[1:]), tie_matrix(problem.layers[0].data)
        )
        labels = connected_components(whole, directed=False)[1]
        if 2 * np.bincount(labels).max() >= len(labels):
            return None
        labels = problem.within_sides(labels)
        return labels if labels.max() < self._most_groups else None

    def _branch(
        self, search: Search, first: Search, waypoints: list[Ints], one_group: float, gain: float
    ) -> None:
        """Try a form on the first descent's partitions, and search further if it comes close."""
        nearest = int(np.argmin([search.partition(labels).cost for labels in waypoints]))
        search.consider(search.partition(first.best.labels, first.best))
        search.adopt(waypoints[nearest])
        behind = search.best.cost - first.best.cost
        if behind > _IN_REACH * gain and first.best.k > _ALL_FORMS_UP_TO_K:
            return
        labels = waypoints[max(nearest - 1, 0)]
        if search.rules.degree_corrected != first.rules.degree_corrected:  # now degrees can make groups
            labels = split_groups(waypoints[nearest], self.problem.degrees, MOST_GROUPS, search.random)
        search.descend(labels, one_group)

    def finish(self, view: Callable[[], Smoother], random: np.random.Generator) -> Standings:
        """From broad groups. They hide no strong structure, so one try at faint parts stands for the whole search."""
        assert self.start is not None
        searches = [
            self.search(rules, np.empty((self.problem.n_nodes, 0), np.float32), random)
            for rules in self.forms
        ]
        first = searches[0]
        first.consider(first.partition(self.problem.side))
        first.consider(first.partition(self.start))
        advance_task(_STAGE)
        k = 0
        while k < first.best.k < self.allowed[-1] and not time_is_up():
            k = first.best.k
            first.split_along(view().beyond(first.best.labels, _STEPS_BEYOND, random))
        advance_task(_STAGE)
        leader = _share(first, searches)
        if leader.is_restless() and not time_is_up():
            leader.anneal()
        advance_task(_STAGE)
        leader.settle(leader.best.labels)
        advance_task(_STAGE)
        return Standings.of(searches)

    def run(self, views: list[Smoother], random: np.random.Generator) -> Standings:
        """One descent from scratch; the other forms branch off from it, and the leader is polished."""
        embedded = [smoother.embed(_WIDTH, _STEPS, random) for smoother in views]
        points = np.hstack(embedded)
        searches = [self.search(rules, points, random) for rules in self.forms]
        first, *others = searches
        if first.rules.assortative:
            pieces = Pieces(self.problem)
            for search in searches:
                search.pieces = pieces
        wholes = [search.partition(self.problem.side) for search in searches]
        for search, whole in zip(searches, wholes, strict=True):
            search.consider(whole)
            if self.start is not None:
                search.consider(search.partition(self.start))
        advance_task(_STAGE)
        waypoints = first.descend(
            self._coarsened(self._first_labels(points, random), embedded, random), wholes[0].cost
        )
        advance_task(_STAGE)
        for search, whole in zip(others, wholes[1:], strict=True):
            if time_is_up():
                return Standings.of(searches)
            self._branch(search, first, waypoints, whole.cost, wholes[0].cost - first.best.cost)
        if first.best.k <= _ALL_FORMS_UP_TO_K and (components := self._as_components()) is not None:
            for search in searches:
                search.consider(search.partition(components))
        advance_task(_STAGE)
        cycles, leader = 0, leading(searches)
        while cycles < leader.split_cycles and not time_is_up():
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
