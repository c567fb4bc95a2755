"""The hierarchy above some fixed groups, and the search for the one with the shortest description.

It is held as `ancestors`: a row for each level above the finest, with each finest group's ancestor on it. The roots
are left out, so no rows stand for a flat model.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import gammaln

from factions.base.arrays import Floats, Ints
from factions.blockmodel.moves import GREEDY
from factions.blockmodel.regrouping import regroup
from factions.blockmodel.ties import Rules
from factions.blockmodel.upper import Upper, new_upper, tally_upper
from factions.runtime.scope import check_for_stop, time_is_up

# Judgements: more of each finds shorter descriptions, and takes longer. Schedules list inverse temperatures.
_OPTIONS = 10  # groups proposed to each mover
_TIDYING, _FORMING = (GREEDY,), (1.0, 1.0, 2.0, GREEDY, GREEDY)
_SHUFFLES = 8  # for the mean length of a level dealt at random; a judgement, since each costs a full tally
_ROUNDING = 1e-6  # nats


def renumbered(ancestors: Ints) -> Ints:
    """Each row with its groups numbered from 0, without gaps."""
    rows, is_used = (
        np.arange(len(ancestors))[:, None],
        np.zeros((len(ancestors), ancestors.max(initial=0) + 1), bool),
    )
    is_used[rows, ancestors] = True
    return np.asarray(is_used.cumsum(axis=1)[rows, ancestors] - 1)


@dataclass(frozen=True)
class Groups:
    """The finest groups, as the upper levels see them."""

    rules: Rules
    ends: Ints  # by group, channel and group
    side: Ints
    counted: Ints
    table: Floats


class Hierarchy:
    """`cost` is the description length of the upper levels, and of the ties between the finest groups."""

    def __init__(self, groups: Groups, ancestors: Ints) -> None:
        self.groups = groups
        self.upper: Upper = new_upper(
            groups.ends, groups.side, renumbered(ancestors), groups.counted, groups.table
        )
        self.cost, self.n_levels = tally_upper(self.upper, groups.rules), len(ancestors)

    @property
    def ancestors(self) -> Ints:
        """With gaps where groups have emptied."""
        rows = np.empty((self.n_levels, len(self.groups.side)), np.int64)
        below = np.arange(rows.shape[1])
        for level in range(self.n_levels):
            below = self.upper.parent[below]
            rows[level] = below - self.upper.first[level + 1]
        return rows

    def _sweep(self, rows: range, schedule: tuple[float, ...], random: np.random.Generator) -> Self:
        seed = random.integers(2**63, size=1, dtype=np.uint64)
        scratch = np.empty(_OPTIONS, np.int64), np.empty(_OPTIONS)
        for inverse_temperature in schedule:
            for row in rows:
                check_for_stop()
                self.cost += regroup(
                    self.upper, self.groups.rules, row + 1, inverse_temperature, *scratch, seed
                )
        return self

    def _or(self, other: "Hierarchy") -> "Hierarchy":
        return other if other.cost < self.cost - _ROUNDING else self

    def _formed(self, ancestors: Ints, row: int, random: np.random.Generator) -> "Hierarchy":
        """Another hierarchy, in which a row that starts too fine has found its groups."""
        rival = Hierarchy(self.groups, ancestors)._sweep(range(row, row + 1), _FORMING, random)
        return rival._sweep(range(row, rival.n_levels), _TIDYING, random)

    def _with_level(self, row: int, random: np.random.Generator) -> "Hierarchy":
        """A new level starts as a copy of the one below it."""
        ancestors = self.ancestors
        below = ancestors[row - 1] if row else np.arange(ancestors.shape[1])
        return self._formed(np.vstack([ancestors[:row], below, ancestors[row:]]), row, random)

    def _without_level(self, row: int) -> "Hierarchy":
        return Hierarchy(self.groups, np.delete(self.ancestors, row, axis=0))

    def _with_splits(self, row: int, random: np.random.Generator) -> "Hierarchy":
        ancestors = self.ancestors
        k = ancestors.shape[1]
        below = ancestors[row - 1] if row else np.arange(k)
        ancestors[row] = 2 * ancestors[row] + random.integers(2, size=(k,))[below]
        return self._formed(ancestors, row, random)

    def pruned(self) -> "Hierarchy":
        """Without the levels that do not pay, such as one that repeats the level below it or the roots."""
        best = self
        for row in reversed(range(self.n_levels)):
            best = best._without_level(row)._or(best)
        return best

    def tidied(self, random: np.random.Generator) -> "Hierarchy":
        """A quick search, for when the finest groups have changed a little."""
        return self._sweep(range(self.n_levels), _TIDYING, random)

    def reshaped(self, random: np.random.Generator) -> "Hierarchy":
        """Pruned, and with new levels on top for as long as they pay."""
        best = self.pruned()
        while (taller := best._or(best._with_level(best.n_levels, random))) is not best:
            best = taller
        return best

    def rebuilt(self, random: np.random.Generator) -> "Hierarchy":
        """A thorough one: each level is split, formed anew, and given another below it, where that pays."""
        best, row = self, 0
        while row < best.n_levels and not time_is_up():
            best = best._or(best._with_splits(row, random))
            best = best._or(best._without_level(row)._with_level(row, random))
            best, row = best._or(best._with_level(row, random)), row + 1
        return best.tidied(random).reshaped(random)

    def _gain_over_shuffles(self, row: int, random: np.random.Generator) -> float:
        """In nats, less the log of how many ways there are to deal the level's children out."""
        ancestors, side = renumbered(self.ancestors), self.groups.side
        below = ancestors[row - 1] if row else np.arange(len(side))
        member, costs = np.unique(below, return_index=True)[1], []
        sides, places = side[member], np.empty_like(member)
        for _ in range(_SHUFFLES):
            places[np.argsort(sides, kind="stable")] = member[np.lexsort((random.random(len(member)), sides))]
            shuffled = np.vstack([ancestors[:row], ancestors[row:, places[below]]])
            costs.append(Hierarchy(self.groups, shuffled).cost)
        ways = gammaln(np.bincount(sides) + 1).sum() - gammaln(np.bincount(ancestors[row, member]) + 1).sum()
        return float(np.mean(costs) - self.cost - ways)

    def arbitrary_levels(self, random: np.random.Generator) -> tuple[int, ...]:
        """The numbers of groups on the levels at which all other groupings together are likelier than this one.

        Equal communities are cheaper to state in batches, whichever of them share a batch.
        """
        counts = enumerate((renumbered(self.ancestors).max(axis=1) + 1).tolist())
        return tuple(count for row, count in counts if self._gain_over_shuffles(row, random) < 0)
