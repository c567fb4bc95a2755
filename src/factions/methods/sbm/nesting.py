"""The search of the nested model: the flat one's, with a hierarchy that follows the groups as they change."""

from dataclasses import dataclass

import numpy as np

from factions.base.arrays import Ints
from factions.blockmodel.hierarchy import renumbered
from factions.blockmodel.nested import NestedPartition
from factions.blockmodel.partition import Partition
from factions.methods.sbm.search import Search

# Judgements between a shorter description and time.
_GROUPS_PER_MERGE = 10  # fewer than in a flat search, since the length changes little near the best k
_SPLIT_CYCLES = (
    2  # with one, some planted cliques stay merged; a third gains under a thousandth of the length
)
_RESHAPING = 2.0  # the factor by which k must change before levels are added or dropped again
_MERGES_AT_ONCE = 0.25  # of those left on a level, when it is cut: more is quicker, and further from greedy


@dataclass
class NestedSearch(Search):
    groups_per_merge: int = _GROUPS_PER_MERGE
    split_cycles: int = _SPLIT_CYCLES
    latest: NestedPartition | None = None
    reshaped_k: int = 0  # at which levels were last added or dropped

    def partition(self, labels: Ints, like: Partition | None = None) -> NestedPartition:
        """Its hierarchy starts from that of `like`, the best partition or the latest, whichever is most alike."""
        known = [other for other in (like, self.found, self.latest) if isinstance(other, NestedPartition)]
        inherited = [other.ancestors_for(labels) for other in dict.fromkeys(known)]
        ancestors = max(inherited, key=lambda entry: entry[1])[0] if known else None
        self.latest = partition = NestedPartition(self.problem, self.rules, labels, ancestors)
        hierarchy = partition.hierarchy().tidied(self.random)
        if not hierarchy.n_levels or not 1 / _RESHAPING < self.reshaped_k / partition.k < _RESHAPING:
            hierarchy, self.reshaped_k = hierarchy.reshaped(self.random), partition.k
        partition.adopt(hierarchy)
        return partition

    def restored(self, labels: Ints, ancestors: Ints) -> NestedPartition:
        return NestedPartition(self.problem, self.rules, labels, ancestors)

    def _rebuild(self) -> None:
        best = self.best
        assert isinstance(best, NestedPartition)
        best.adopt(best.hierarchy().rebuilt(self.random))
        self.consider(best)

    def split_and_descend(self) -> None:
        """Forcing several merges at once can step over a sharp best k, so after the first descent only one is."""
        self._rebuild()
        self.groups_per_merge = self.best.k
        super().split_and_descend()

    def anneal(self) -> None:
        super().anneal()
        self._rebuild()


def with_hierarchy(flat: Partition, random: np.random.Generator) -> NestedPartition:
    """The same groups, under the best hierarchy that is found for them."""
    partition = NestedPartition(flat.problem, flat.rules, flat.labels)
    partition.adopt(partition.hierarchy().reshaped(random).rebuilt(random))
    return partition


def ancestors_of_all(partition: NestedPartition, present: Ints, side: Ints) -> Ints:
    """A prior can make a group of unobserved nodes alone. It goes beside the first group of its side."""
    place = np.argmax(side[:, None] == partition.side, axis=1)
    place[present] = np.arange(partition.k)
    return partition.ancestors[:, place]


def _merged_siblings(partition: NestedPartition, parent: Ints, most: int) -> Ints:
    """By group, its new one after the cheapest merges. They do not depend on `most`, so that all cuts nest."""
    offers, target = partition.weigh_merges(partition.k), np.arange(partition.k)
    movers, places = np.nonzero((parent[offers.group] == parent[:, None]) & np.isfinite(offers.cost))
    movers, places = movers[places > 0], places[places > 0]
    order = np.argsort(offers.cost[movers, places], kind="stable")
    most, used = min(most, 1 + int(_MERGES_AT_ONCE * (partition.k - parent.max() - 2))), set[int]()
    for mover, partner in zip(
        movers[order].tolist(), offers.group[movers, places][order].tolist(), strict=True
    ):
        if len(used) < 2 * most and used.isdisjoint((mover, partner)):
            target[mover], used = partner, used | {mover, partner}
    return np.unique(target, return_inverse=True)[1]


def coarsened(partition: NestedPartition, k: int) -> tuple[NestedPartition, Ints]:
    """The partition at k groups under the levels that are left, and which of those groups each of its own is in."""
    owner = np.arange(partition.k)
    while partition.k > k:  # each turn merges at least two groups
        levels = np.vstack([partition.ancestors, partition.side])
        counts = levels.max(axis=1) + 1
        whole = levels[counts >= k]  # the levels that the cut passes
        target = whole[-1] if len(whole) else _merged_siblings(partition, levels[0], partition.k - k)
        member = np.unique(target, return_index=True)[1]
        ancestors = renumbered(partition.ancestors[counts[:-1] < len(member)][:, member])
        partition = NestedPartition(partition.problem, partition.rules, target[partition.labels], ancestors)
        owner = target[owner]
    return partition, owner


def arbitrary_levels(partition: Partition, random: np.random.Generator) -> tuple[int, ...]:
    return partition.hierarchy().arbitrary_levels(random) if isinstance(partition, NestedPartition) else ()
