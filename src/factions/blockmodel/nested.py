"""A partition whose block counts are described by a hierarchy, instead of by the flat prior."""

import math

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.blockmodel.blocks import TIES, gather_group, gather_node
from factions.blockmodel.costs import State, general_cost
from factions.blockmodel.hierarchy import Groups, Hierarchy, renumbered
from factions.blockmodel.moves import Offers
from factions.blockmodel.partition import MERGE_OPTIONS, Partition
from factions.blockmodel.terms import partition_term
from factions.blockmodel.ties import COUNTED, DIRECTIONS, Problem, Rules, as_int64
from factions.blockmodel.upper import Upper, add_upper_costs, put_back
from factions.jit.kernel import kernel


@kernel
def _flat_cost(rules: Rules, table: Floats, traits: Ints, overall: Floats, k: int, k_second: int) -> float:
    sizes = partition_term(rules, table, rules.n_nodes - rules.n_second_side, k - k_second)
    sizes += partition_term(rules, table, rules.n_second_side, k_second)
    return general_cost(rules, table, traits, overall, k, k_second) - sizes


@kernel
def _weigh_upper(state: State, upper: Upper, offers: Offers, is_merge: int) -> None:
    for mover in range(len(offers.cost)):
        options = offers.group[mover]
        if is_merge:
            gather_group(state.rules, state.blocks, mover, state.mover)
        else:
            gather_node(state.ties, state.rules, state.blocks, mover, state.mover)
        if add_upper_costs(upper, state.rules, state.mover, options, offers.cost[mover], is_merge):
            put_back(upper, state.rules, as_int64(options[0]), is_merge)


class NestedPartition(Partition):
    """Nodes move under a hierarchy that stays as it is, until `adopt` replaces it. It starts flat."""

    ancestors: Ints
    upper: Upper
    _hierarchy: Hierarchy | None

    def __init__(self, problem: Problem, rules: Rules, labels: Ints, ancestors: Ints | None = None) -> None:
        self.ancestors = np.empty((0, int(labels.max()) + 1), np.int64) if ancestors is None else ancestors
        super().__init__(problem, rules, labels)

    def groups(self) -> Groups:
        rules, own, counted = self.rules, np.arange(self.k), self.problem.ties.traits[:, COUNTED].copy()
        ends = self.blocks.ties.reshape(self.k, rules.n_channels, self.k).astype(np.uint32)
        for channel in range(rules.n_channels):  # inner ties are tallied once, in a layer's first channel
            if channel >= rules.n_directed:
                ends[own, channel, own] *= 2
            elif channel % 2:
                ends[own, channel, own] = ends[own, channel - 1, own]
        ends[:, counted == 0] = 0
        return Groups(rules, ends, self.side, counted, self.problem.tables.log_factorial)

    def hierarchy(self) -> Hierarchy:
        """To search from. Whatever comes of it must then be adopted."""
        return self._hierarchy or Hierarchy(self.groups(), self.ancestors)

    def move_nodes(self, schedule: Floats, random: np.random.Generator) -> int:
        n_moves, self._hierarchy = super().move_nodes(schedule, random), None  # its finest level is now stale
        return n_moves

    def adopt(self, hierarchy: Hierarchy) -> None:
        """Of these groups as they now are."""
        self.ancestors, self.upper = renumbered(hierarchy.ancestors), hierarchy.upper
        self._hierarchy = hierarchy
        self.cost = sum(self._parts()) - self._flat_counts() + self._directions_nats() + hierarchy.cost

    def _recount(self) -> None:
        self.adopt(Hierarchy(self.groups(), self.ancestors))

    def _flat_counts(self, fewer: int = 0, side: int = 0) -> float:
        """What the hierarchy replaces, if one side had so many groups fewer."""
        known = self.rules, self.problem.tables.log_factorial, self.problem.ties.traits, self.blocks.overall
        return _flat_cost(*known, self.k - fewer, int(self.side.sum()) - fewer * side)

    def _directions_nats(self) -> float:
        """Where ties run both ways between two sides, the roots need to know how many run each way."""
        traits, overall = self.problem.ties.traits, self.blocks.overall
        layers = [layer for layer in self.problem.first_channels if traits[layer, DIRECTIONS] == 2]
        return sum(math.log(overall[layer, TIES] + 1) for layer in layers if traits[layer, COUNTED])

    def with_labels(self, labels: Ints) -> "NestedPartition":
        other = NestedPartition(self.problem, self.rules, labels, self.ancestors_for(labels)[0])
        other.adopt(other.hierarchy().pruned())
        return other

    def ancestors_for(self, labels: Ints) -> tuple[Ints, int]:
        """Each of some other groups takes the ancestors that most of its nodes have here. Also how alike they are."""
        k = int(labels.max()) + 1
        shared = np.bincount(labels.astype(np.int64) * self.k + self.blocks.label, minlength=k * self.k)
        shared = shared.reshape(k, self.k)
        return self.ancestors[:, shared.argmax(axis=1)], int(
            shared.max(axis=0).sum() + shared.max(axis=1).sum()
        )

    def weigh_nodes(self, n_options: int) -> Offers:
        _weigh_upper(self._state, self.upper, offers := super().weigh_nodes(n_options), 0)
        return offers

    def weigh_merges(self, n_options: int = MERGE_OPTIONS) -> Offers:
        _weigh_upper(self._state, self.upper, offers := super().weigh_merges(n_options), 1)
        for side in np.flatnonzero(np.bincount(self.side) > 1).tolist():
            offers.cost[self.side == side, 1:] += self._flat_counts() - self._flat_counts(1, side)
        return offers


def new_partition(problem: Problem, rules: Rules, labels: Ints, ancestors: Ints | None) -> Partition:
    """Flat if `ancestors` is None."""
    if ancestors is None:
        return Partition(problem, rules, labels)
    return NestedPartition(problem, rules, labels, ancestors)
