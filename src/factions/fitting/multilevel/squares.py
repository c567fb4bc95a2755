"""Cycles of four ties, which tell how much structure a large network has before any is found.

Let each node of degree d on a cycle weigh 1 / (d - 1). Under any degree-corrected block model, the cycles then sum
to the trace of the fourth power of the chances of stepping from group to group. That *mass* is 1 without groups,
and each group adds up to 1. A group with more cycles than its ties with the others explain has parts, of whatever
pattern. A sample of the nodes is enough to count them.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats, Ints, spans
from factions.fitting.multilevel.levels import (
    INNER,
    RECEIVED,
    SENT,
    Level,
    Scratch,
    coarsened,
    compact,
    homes,
)
from factions.runtime.workers import PerThread, in_threads

_CYCLES_PER_MASS = 2000  # in the sample: a group's count is then good to about 5%
_PILOT, _FEWEST_CENTRES = 200, 2000
_MOST_WALKS_PER_SLOT, _WALKS_AT_ONCE = 5, 2_000_000  # a longer count would cost more than it spares
# An excess counts past so many standard errors, plus the share that a few misplaced nodes would cause.
_ERRORS, _ALLOWANCE = 4.0, 0.1


class Counts(NamedTuple):
    """By group, the mass of the cycles at its nodes."""

    found: Floats
    expected: Floats
    margin: Floats  # the largest excess that chance explains

    @property
    def excess(self) -> Floats:
        """0 where it may be chance."""
        return np.where(self.found - self.expected > self.margin, self.found - self.expected, 0.0)

    @property
    def is_telling(self) -> bool:
        """Whether, for the typical group, two taken for one would show: they have twice the cycles."""
        return bool(np.average(self.margin < self.expected / 2, weights=self.expected) > 0.5)


class Squares(NamedTuple):
    level: Level
    weight: Floats  # by node
    centres: Ints
    cycles: Floats  # by centre, in both directions

    @property
    def mass(self) -> float:
        return float(self.cycles.mean() * len(self.weight))

    def counts(self, labels: Ints, scratch: PerThread[Scratch]) -> Counts:
        """What is expected is that of the block model with these groups, and a rate for each pair of them."""
        level, degree = self.level, (self.level.stop - self.level.start).astype(float)
        blocks = compact(2 * labels + (level.totals[:, RECEIVED] > level.totals[:, SENT]))  # by side
        coarse, volume = coarsened(level, blocks, scratch), np.bincount(blocks, degree)
        ends = np.diag(2 * coarse.totals[:, INNER])
        for block, slots in enumerate(map(slice, coarse.start, coarse.stop)):
            ends[block, coarse.neighbour[slots]] = coarse.weight[slots]

        def at_centres(weight: Floats) -> Floats:
            through = degree * (degree - 1) * weight / np.maximum(volume, 1)[blocks] ** 2
            steps = ends * np.bincount(blocks, through)
            closing = np.diag(steps @ steps @ steps @ ends)
            return np.asarray(closing * np.bincount(blocks[self.centres], through[self.centres], len(ends)))

        share, group = len(self.centres) / len(degree), homes(blocks, labels)
        expected = np.bincount(group, at_centres(self.weight))
        # Each cycle is met in two directions, and again at each of its other corners that was drawn.
        variance = np.bincount(group, at_centres(self.weight**2)) * 2 * (1 + 3 * share)
        found = np.bincount(labels[self.centres], self.cycles, len(expected))
        margin = _ERRORS * np.sqrt(variance) + _ALLOWANCE * expected
        return Counts(found / share, expected / share, margin / share)


def cycles_at(level: Level, weight: Floats, centres: Ints) -> Floats:
    """Pairs of two-step walks from a centre that end together, less those that are one walk twice."""
    bounds, shape = np.append(level.start, level.stop[-1]).astype(np.int32), (len(weight),) * 2
    ties = sparse.csr_array((level.weight, level.neighbour.view(np.int32), bounds), shape)

    def counted(part: slice) -> Floats:
        first = ties[own := centres[part]]
        first.data = weight[first.indices].astype(np.float32)
        met, twice = first @ ties, first.copy()
        met.data = np.where(
            met.indices == np.repeat(own, np.diff(met.indptr)), 0.0, met.data.astype(float) ** 2
        )
        onward = ties[first.indices]
        onward.data = weight[onward.indices]
        beyond = onward.sum(axis=1) - np.repeat(weight[own], np.diff(first.indptr))
        twice.data = first.data.astype(float) ** 2 * beyond
        return np.asarray(weight[own] * (met @ weight - twice.sum(axis=1)))

    n_at_once = _WALKS_AT_ONCE / np.square(np.diff(bounds), dtype=float).mean()
    return np.concatenate(in_threads(counted, spans(len(centres), int(n_at_once))))


def sampled_squares(level: Level, most_mass: float) -> Squares | None:
    """Of a first level. None if its ties have weights, the mass is higher, or a count would take too long."""
    degree, n_slots = (level.stop - level.start).astype(float), len(level.neighbour)
    if len(level.negative) or n_slots >= 2**31 or not level.weight.min() == level.weight.max() == 1:
        return None
    wanted = 2 * _CYCLES_PER_MASS * len(degree) / degree.mean() ** 4
    n_centres = min(max(int(wanted), _FEWEST_CENTRES), len(degree))
    if n_centres * np.square(degree).mean() > _MOST_WALKS_PER_SLOT * n_slots:
        return None
    weight = (degree > 1) / np.maximum(degree - 1, 1)
    drawn = np.random.default_rng(0).choice(len(degree), n_centres, replace=False)
    for centres, limit in ((drawn[:_PILOT], 10 * most_mass), (drawn, most_mass)):
        squares = Squares(level, weight, centres, cycles_at(level, weight, centres))
        if squares.mass > limit:
            return None
    return squares
