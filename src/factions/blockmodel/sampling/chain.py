"""The Python side of the block model's chain."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.blockmodel.blocks import finish_tally, new_blocks, tally_nodes
from factions.blockmodel.costs import State
from factions.blockmodel.nested import new_partition
from factions.blockmodel.sampling.steps import OUTSIDE, Walk, sweep
from factions.blockmodel.screening import new_screen
from factions.blockmodel.ties import Problem, Rules
from factions.fitting.posterior.visits import Visits

_SPARE_GROUPS, _SPARE_SHARE = 8, 0.25  # empty groups to grow into: each costs a little at every visit
# Judgements, at which merges and splits take about half as long as the nodes' moves.
_ATTEMPTS_PER_GROUP, _USUAL_GROUPS = 0.15, 3.0
_SMALL_NETWORK = 30  # nodes; below this, further attempts cost less than the call
_BLIND_OFFERS = 1.5  # groups offered to a node for no reason
_NEW_OFFERS, _LEAST_NEW_OFFER = 10.0, 0.02  # of an empty group: in a sweep, and to each node. Few are taken


class Counts(NamedTuple):
    """Which numbers of groups a chain may have."""

    allowed: range
    floors: tuple[int, int] = (1, 0)  # on each side
    weights: Mapping[int, float] | None = None  # of a prior

    def log_prior(self, most: int) -> Floats:
        weights = np.array(
            [(k in self.allowed) * (self.weights or {k: 1.0}).get(k, 0.0) for k in range(most + 2)]
        )
        return np.asarray(np.log(weights, out=np.full(len(weights), -np.inf), where=weights > 0))


class BlockChain:
    """A chain over partitions as sets of groups.

    A description that numbers its groups states each such partition in k! ways, and all of them count. So the
    posterior is the same whether or not the rules number them.

    Given `ancestors`, it is the posterior of a nested model's finest level, with k and the upper levels held fixed.
    """

    def __init__(
        self, problem: Problem, rules: Rules, labels: Ints, counts: Counts, ancestors: Ints | None = None
    ) -> None:
        self._problem, self._rules, self._counts = problem, rules._replace(unordered=True), counts
        self._first_k, self._owed = int(labels.max()) + 1, 0.0
        self._ancestors = ancestors
        if ancestors is not None:
            self._counts = Counts(range(self._first_k, self._first_k + 1), counts.floors)
        self._make_room(labels)

    def _make_room(self, labels: Ints) -> None:
        problem, rules, counts, n_nodes = self._problem, self._rules, self._counts, len(labels)
        partition = new_partition(problem, rules, labels, self._ancestors)
        spare = max(_SPARE_GROUPS, math.ceil(_SPARE_SHARE * partition.k))
        room = min(partition.k + spare, counts.allowed[-1], n_nodes)
        blocks, mover = new_blocks(labels, room, problem.n_classes, rules)
        tally_nodes(problem.ties, rules, blocks, mover, 0, n_nodes)
        finish_tally(rules, blocks)
        blocks.own_cost[: partition.k] = partition.blocks.own_cost
        screen = new_screen(0, 0, rules)  # only to count the groups
        screen.n_groups[:] = np.bincount(partition.side, minlength=2)
        self._state = State(problem.ties, rules, problem.tables, blocks, mover, screen)
        self._can_grow = room < min(counts.allowed[-1], n_nodes)
        members, queue, before, launch = np.full((4, n_nodes), OUTSIDE, np.int64)
        self._walk = Walk(
            log_posterior=np.array([-partition.cost]),
            log_prior=counts.log_prior(room),
            floors=np.array(counts.floors, np.int64),
            least_offer=_BLIND_OFFERS / self._first_k,
            new_offer=min(_NEW_OFFERS / n_nodes + _LEAST_NEW_OFFER, 1.0),
            usual_size=_USUAL_GROUPS * n_nodes / self._first_k,
            nodes=np.arange(n_nodes, dtype=np.int64),
            members=members,
            queue=queue,
            before=before,
            launch=launch,
            appeal=np.zeros(room, np.float32),
            options=np.zeros(room + 2, np.uint32),
            log_offer=np.zeros(room + 2),
            costs=np.zeros(room + 2),
            upper=partition.upper,
        )

    @property
    def labels(self) -> Ints:
        return self._state.blocks.label

    @property
    def log_posterior(self) -> float:
        return float(self._walk.log_posterior[0] + self._walk.log_prior[self._state.screen.n_groups.sum()])

    def move_nodes(self, visits: Visits, nodes: slice) -> None:
        sweep(self._state, self._walk, visits, nodes.start, nodes.stop, 0)

    def move_groups(self, visits: Visits) -> None:
        if self._ancestors is not None:
            return
        if self._can_grow and self._state.screen.n_groups.sum() + 2 > len(self._state.blocks.totals):
            self._make_room(np.unique(self.labels, return_inverse=True)[1])
        n_attempts, self._owed = divmod(
            self._owed + _ATTEMPTS_PER_GROUP * self._first_k + _SMALL_NETWORK / len(self.labels), 1
        )
        sweep(self._state, self._walk, visits, 0, 0, int(n_attempts))
