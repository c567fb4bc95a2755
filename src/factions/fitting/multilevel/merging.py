"""Merging tied groups, those that lose least first."""

from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.fitting.multilevel.levels import SIZE, Level, Scratch, coarsened, compact, n_slots
from factions.fitting.multilevel.moves import Proposals, merge_in_turn, propose
from factions.fitting.multilevel.objectives import Objective, new_groups
from factions.runtime.scope import check_for_stop
from factions.runtime.workers import PerThread

# A round makes one merge for so many groups: fewer rounds stray from the greedy order. They are allowed
# to where each takes milliseconds, since among thousands of groups the order of most merges does not matter.
_ROUND_SHARE, _COSTLY_ROUND_SHARE, _COSTLY_SLOTS = 8, 3, 30_000


class Merges(NamedTuple):
    """A row for each merge, in order. Groups go by their first labels, and keep that of the one joined."""

    kept: Ints
    absorbed: Ints
    gain: Floats

    def labels(self, n_groups: int, n_merges: int | None = None) -> Ints:
        """By first label, the group that it is in after some of the merges. -1 stays -1."""
        owner = np.append(np.arange(n_groups), -1)
        owner[self.absorbed[:n_merges]] = self.kept[:n_merges]
        while not np.array_equal(owner, owner[owner]):
            owner = owner[owner]
        return owner[:-1]


def merge_down(level: Level, objective: Objective, scratch: PerThread[Scratch], fewest: int) -> Merges:
    """Merge a level's nodes until `fewest` are left, or no two are tied. Any below the least size go first, always."""
    names, rounds = np.arange(len(level.start)), [Merges(np.empty(0, int), np.empty(0, int), np.empty(0))]
    objective = objective._replace(keeps_count=True)
    while True:
        check_for_stop()
        nodes, is_small = np.arange(len(names), dtype=np.uint32), level.totals[:, SIZE] < objective.min_size
        groups, offers = new_groups(level, nodes, False), Proposals(nodes, nodes.copy(), np.empty(len(nodes)))
        propose(level, groups, objective, scratch.get(), offers, True)
        can_merge = offers.group != nodes
        if is_forced := (can_merge & is_small).any():
            can_merge &= is_small
        elif len(nodes) <= fewest or not can_merge.any():
            return Merges(*map(np.concatenate, zip(*rounds, strict=True)))
        order = np.flatnonzero(can_merge)[np.argsort(-offers.gain[can_merge], kind="stable")]
        share = _COSTLY_ROUND_SHARE if n_slots(level) > _COSTLY_SLOTS else _ROUND_SHARE
        order = order if is_forced else order[: min(len(order) // share + 1, len(nodes) - fewest)]
        made = Proposals(nodes[order], nodes[order], offers.gain[order])
        # A merge is weighed again when its turn comes, and must still do as well as the last one listed.
        merge_in_turn(
            level, groups, objective, scratch.get(), made, -np.inf if is_forced else _bar(made.gain[-1])
        )
        is_made = made.group != made.nodes
        rounds.append(Merges(names[made.group[is_made]], names[made.nodes[is_made]], made.gain[is_made]))
        level, names = coarsened(level, compact(groups.label), scratch), names[groups.label == nodes]


def _bar(gain: float) -> float:
    """With slack, since every merge shifts all the others a little: equal groups must not go one to a round."""
    return float(gain - abs(gain) / 2 - 1)
