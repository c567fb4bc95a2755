"""The assortative model at every scale, and the most telling one.

The shortest description also spends groups on triangles and geometry, so it has many more than people know.
Let G be the nats that a partition saves and H the entropy of its group sizes. Among equally clear groups G grows
at least as H does, so the highest G / H^a keeps them all for any a below 1, and leaves to finer levels the
splits that add little. Both are measured from the partition into components, which nothing needs to find.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import entr

from factions.base.arrays import Floats, Ints, offsets
from factions.fitting.embedding import Smoother, cluster, leading_directions
from factions.fitting.multilevel.leiden import LARGE_NETWORK, improved, leiden
from factions.fitting.multilevel.levels import (
    INNER,
    Level,
    coarsened,
    compact,
    connected_pieces,
    homes,
    new_scratch,
    spread,
    within,
)
from factions.fitting.multilevel.merging import Merges, merge_down
from factions.fitting.multilevel.moves import moved
from factions.fitting.multilevel.objectives import Objective, inner_rates, new_groups, saving
from factions.fitting.multilevel.squares import Squares, sampled_squares
from factions.runtime.scope import time_is_up
from factions.runtime.steps import resumable

# On networks with known groups, exponents from 0.2 to 0.4 agree with them about equally well.
_LEAST_EXPONENT = 1 / 3
# The first groups must be finer than the answer, since merging is reliable and splitting is not. Modularity
# resolves groups of about the root of m / resolution ties, so this is some times the square root of that.
_START_RESOLUTION_EDGES = 256
_RESOLUTION_STEP = 4  # planted groups were found from within this factor of the best resolution
_SOUND_SHARE = (
    0.25  # of their cost, that fine groups must save; those that saved a twentieth were seen to mislead
)
SPECTRAL_WIDTH, _SPECTRAL_STEPS = (
    12,
    16,
)  # more groups than that are within Leiden's reach; steps, by judgement
_MANY_NODES = 5000  # from here, a group can be too large for the moves of single nodes to empty
_CLEAR_NATS, _CLEAR_SHARE = 10.0, 0.05  # random networks were never seen to save so much
# Labels are dealt for each unit of the squares' mass. With fewer, or at a lower resolution, two groups more often
# grow under one label, and must be dealt again. With more, two of a node's neighbours too seldom share one.
_LABELS_PER_MASS, _LABELS_PER_SQUARED_DEGREE, _RESOLUTION_PER_MASS = 12, 0.03, 0.25
_MOST_MASS, _MOST_BROAD_GROUPS, _DEALS = 150, 1000, 4  # smaller groups are soon found by Leiden
_UNEXPLAINED = 0.05  # of the mass: as much is left where small groups are dense, or degrees very uneven
_NEAR_BEST = 0.8  # greedy merges fall short of a polished fit by up to about a fifth
_POLISHED_EDGES, _MOST_POLISHED = 400_000, 12  # so many edges' worth of values of k are polished


class Fits(NamedTuple):
    """Partitions at several scales, as plain arrays."""

    labels: Ints  # a row for each partition
    gain: Floats
    entropy: Floats

    @property
    def shortest(self) -> Ints:
        return np.asarray(self.labels[np.argmax(self.gain)])


class Ladder(NamedTuple):
    """Every step of the greedy merging from some partition, the first being that partition."""

    merges: Merges
    counts: Ints
    gain: Floats
    entropy: Floats


def is_clear(gain: Any, cost: Any) -> Any:
    """The description is approximate, so a gain counts only with some nats and a share of its cost to spare."""
    return gain > _CLEAR_NATS + _CLEAR_SHARE * cost


def n_groups(labels: Ints) -> int:
    return int(labels.max()) + 1


def entropy_of(labels: Ints) -> float:
    return float(entr(np.bincount(labels) / len(labels)).sum())


def entropy_steps(merges: Merges, sizes: Floats) -> Floats:
    """What each merge takes from the entropy of the sizes."""
    shares, pairs = (sizes / sizes.sum()).tolist(), []
    for kept, absorbed in zip(merges.kept.tolist(), merges.absorbed.tolist(), strict=True):
        pairs.append((shares[kept], shares[absorbed]))
        shares[kept] += shares[absorbed]
    both = np.reshape(pairs, (-1, 2))
    return np.asarray(entr(both).sum(axis=1) - entr(both.sum(axis=1)))


def merit_of(gain: Floats, entropy: Floats, n_nodes: int) -> Floats:
    """G / H^a; or G itself if no split of the components clearly pays, and G / H if none does at all.

    The exponent is the share of the evidence for the shortest description that only pays for its labels. It
    is high in a sparse network, where fine splits are the easiest to find by chance.
    """
    entropy = np.maximum(entropy, 1e-12)
    best = np.argmax(gain)
    labelling = n_nodes * entropy[best]
    if gain[best] <= 1e-9:
        # The least loss would be that of cutting off a few nodes, so it is set against the labels' cost.
        return np.asarray(gain / (n_nodes * entropy + _CLEAR_NATS))
    if not is_clear(gain[best], labelling):
        return gain
    return np.asarray(
        np.where(entropy > 1e-9, gain, 0.0)
        / entropy ** max(labelling / (gain[best] + labelling), _LEAST_EXPONENT)
    )


class Search:
    """Of one network, in which every node has a tie."""

    def __init__(self, level: Level, objective: Objective) -> None:
        self.level, self.objective, self._scratch = level, objective, new_scratch(level)
        self.n_nodes, self.is_large = len(level.start), objective.n_edges >= LARGE_NETWORK
        # For groups that come from a polished partition. Moving their parts too would add little, at thrice the cost.
        self._adjust = moved if self.is_large else improved

    @cached_property
    def components(self) -> Ints:
        return connected_pieces(self.level, np.zeros(self.n_nodes, np.uint32))

    @cached_property
    def floor(self) -> tuple[float, float]:
        """The gain and the entropy of the components."""
        return (
            (self.gain(self.components), entropy_of(self.components)) if self.components.any() else (0.0, 0.0)
        )

    def gain(self, labels: Ints) -> float:
        evidence, cost = saving(self.level, labels, self.objective)
        return evidence - cost

    def totals(self, labels: Ints) -> Floats:
        """A row for each group."""
        groups = new_groups(self.level, labels)
        return np.asarray(groups.totals[homes(labels, groups.label)])

    def merges(self, labels: Ints, fewest: int = 1, bounds: Ints | None = None) -> Merges:
        """The greedy merges of these groups, within those of `bounds` if given."""
        coarse = coarsened(self.level, labels, self._scratch)
        if bounds is not None:
            coarse = within(coarse, homes(labels, bounds))
        return merge_down(coarse, self.objective, self._scratch, fewest)

    def ladder(self, labels: Ints) -> Ladder:
        merges, sizes = self.merges(labels), np.bincount(labels)
        gain = self.gain(labels) + np.cumsum(np.append(0.0, merges.gain))
        entropy = entropy_of(labels) - np.cumsum(np.append(0.0, entropy_steps(merges, sizes)))
        return Ladder(merges, len(sizes) - np.arange(len(gain)), gain, entropy)

    def settled(self, labels: Ints, count: int | None = None, bounds: Ints | None = None) -> Ints:
        """Connected groups of at least the least size, merged down to `count` if there are more."""
        labels = connected_pieces(self.level, labels)
        fewest = n_groups(labels) if count is None else count
        if n_groups(labels) <= fewest and np.bincount(labels).min() >= self.objective.min_size:
            return labels
        return compact(self.merges(labels, fewest, bounds).labels(n_groups(labels)))[labels]

    @resumable
    def polished(self, labels: Ints, random: np.random.Generator, count: int | None = None) -> Ints:
        """After a multilevel pass, which keeps to `count` groups if that is given."""
        objective = self.objective._replace(keeps_count=count is not None)
        search = improved if count is None else self._adjust
        return self.settled(search(self.level, labels, objective, self._scratch, random), count)

    @resumable
    def subdivided(self, labels: Ints, bounds: Ints, random: np.random.Generator) -> Ints:
        """The best groups near these that each lie within one of `bounds`."""
        inner = within(self.level, bounds)
        found = self._adjust(inner, connected_pieces(inner, labels), self.objective, self._scratch, random)
        return self.settled(found, bounds=bounds)

    def _enough_groups(self, random: np.random.Generator, resolution: float, fewest: int) -> Ints:
        """Leiden's, at a resolution that rises until there are enough."""
        # No two nodes gain by joining at a resolution above the number of ends of ties.
        while n_groups(labels := self.settled(leiden(self.level, random, resolution))) < fewest:
            if resolution > 2 * self.objective.n_edges:
                return self.settled(np.arange(self.n_nodes, dtype=np.uint32))
            resolution *= 2
        return labels

    @cached_property
    def _squares(self) -> Squares | None:
        return sampled_squares(self.level, _MOST_MASS) if self.is_large else None

    def are_broad(self, labels: Ints) -> bool:
        """Whether these groups of a large network explain its short cycles, so that none has small or strong parts."""
        if self._squares is None or n_groups(labels) > _MOST_BROAD_GROUPS:
            return False
        counts = self._squares.counts(labels, self._scratch)
        return counts.is_telling and counts.excess.sum() < _UNEXPLAINED * counts.found.sum()

    def apart(self, labels: Ints, resolution: Floats | float = 1.0) -> Level:
        """In which each group is a network of its own, as modularity sees it at resolution 1."""
        own, totals = self.totals(labels), self.level.totals.copy()
        totals[:, :INNER] *= np.sqrt(resolution * inner_rates(own))[labels, None]
        return (within(self.level, labels) if labels.any() else self.level)._replace(totals=totals)

    @resumable
    def dealt(self, labels: Ints, mass: Floats, random: np.random.Generator) -> Ints:
        """Parts of each group that is thought to have some mass of cycles, grown from labels dealt at random.

        Where short cycles are few, parts are large. Leiden's first levels would fit only noise, and take longer.
        Each label is first spread from one node. Chance alone favours no group enough among millions of nodes.
        """
        degree = 2 * self.objective.n_edges / self.n_nodes
        per_mass = min(_LABELS_PER_SQUARED_DEGREE * degree**2, _LABELS_PER_MASS)
        n_labels = np.ceil(per_mass * mass).clip(1).astype(np.int64)
        level = self.apart(labels, np.maximum(_RESOLUTION_PER_MASS * mass, 1.0))
        is_dealt = n_labels[labels] > 1
        level = level._replace(stop=np.where(is_dealt, level.stop, level.start))
        parts = offsets(n_labels)[labels] + random.integers(n_labels[labels])
        order, seeds = random.permutation(self.n_nodes), np.full(n_labels.sum(), -1)
        seeds[parts[order]] = order
        parts = spread(level, parts, seeds[seeds >= 0], int(np.count_nonzero(is_dealt)) // 2)
        parts = moved(level, parts, Objective(1.0), self._scratch, random)
        return self.settled(compact(np.where(is_dealt, n_groups(labels) + parts, labels)), bounds=labels)

    @resumable
    def broad_groups(self, random: np.random.Generator) -> Ints | None:
        """If there are such. A group with cycles to spare is dealt again."""
        if self._squares is None:
            return None
        labels, most = np.zeros(self.n_nodes, np.uint32), self.floor[0]
        for _ in range(_DEALS):
            excess = self._squares.counts(labels, self._scratch).excess
            if not excess.any() or time_is_up():
                break
            found = self._joined(self.dealt(labels, excess + (excess > 0), random), random)
            found = self.settled(moved(self.level, found, self.objective, self._scratch, random))
            if (gain := self.gain(found)) <= most or n_groups(found) > _MOST_BROAD_GROUPS:
                break
            labels, most = found, gain
        return labels if self.is_sound(labels) and (time_is_up() or self.are_broad(labels)) else None

    @resumable
    def first_groups(self, random: np.random.Generator, turn: int = 0, fewest: int = 1) -> Ints:
        """Leiden's, at a resolution that varies with the turn.

        Fine groups within a few large, faint ones are mostly noise, and merging cannot recover from that. So
        where they save little, and no later turn is sure to come, coarser ones are tried.
        """
        if not turn and (broad := self.broad_groups(random)) is not None and n_groups(broad) >= fewest:
            return broad
        usual = max(math.sqrt(self.objective.n_edges / _START_RESOLUTION_EDGES), 1.5)
        best = self._enough_groups(random, (usual, 1.0, 2 * usual, (usual + 1) / 2)[turn % 4], fewest)
        if turn or usual < _RESOLUTION_STEP**1.5 or self.is_sound(best):
            return best
        fine, most = best, self.gain(best)
        for resolution in np.geomspace(
            1, usual, math.ceil(math.log(usual, _RESOLUTION_STEP)), endpoint=False
        ):
            labels = self.settled(leiden(self.level, random, resolution))
            if n_groups(labels) >= fewest and (gain := self.gain(labels)) > most:
                best, most = labels, gain
            elif most > self.floor[0] or time_is_up():
                break
        if time_is_up() or (best is fine and most > self.floor[0]):
            return best
        found = self._freed(best, fine, random) if most > self.floor[0] else best
        found = found if self.is_sound(best) else self.unjoined(found, random)
        return found if n_groups(found) >= fewest else best

    def unjoined(self, start: Ints, random: np.random.Generator) -> Ints:
        """A coarse start joins faint groups, which no move of a node parts again.

        Among themselves a few such groups are far clearer, so each is searched alone for as long as that pays.
        """
        labels = self.shortest(start, random)
        if (most := self.gain(labels)) <= self.floor[0]:
            return start
        while not time_is_up():
            found = self.shortest(self.settled(leiden(self.apart(labels), random, 1.0)), random)
            if n_groups(found) <= n_groups(labels) or (gain := self.gain(found)) <= most:
                break
            labels, most = found, gain
        return labels

    def _freed(self, coarse: Ints, fine: Ints, random: np.random.Generator) -> Ints:
        """Coarse groups swallow small ones, which no node leaves alone. Here the fine groups in each move whole."""
        labels = moved(self.level, coarse, self.objective, self._scratch, random)
        pieces = connected_pieces(within(self.level, labels), fine)
        level = coarsened(self.level, pieces, self._scratch)
        labels = improved(level, homes(pieces, labels), self.objective, self._scratch, random)
        return self.settled(labels[pieces])

    def clearly_pays(self, labels: Ints) -> bool:
        evidence, cost = saving(self.level, labels, self.objective)
        return bool(is_clear(evidence - cost, cost))

    def is_sound(self, labels: Ints) -> bool:
        """Whether these groups save enough to be unlikely to hide better ones."""
        evidence, cost = saving(self.level, labels, self.objective)
        return evidence - cost > self.floor[0] + _SOUND_SHARE * cost

    @resumable
    def spectral_groups(self, random: np.random.Generator, allowed: Sequence[int]) -> Ints:
        """A few large groups, which show in the leading eigenvectors even where moves of nodes fit only noise."""
        level, largest = self.level, self.components == np.bincount(self.components).argmax()
        bounds, is_kept = np.append(level.start, level.stop[-1]), np.repeat(largest, level.stop - level.start)
        ties = sparse.csr_array((level.weight * is_kept, level.neighbour, bounds), (self.n_nodes,) * 2)
        points = Smoother(ties, False).embed(SPECTRAL_WIDTH, _SPECTRAL_STEPS, random)[largest]
        strengths = np.linalg.eigvalsh(points.T @ points)[::-1]
        count = allowed[0] if len(allowed) == 1 else int(np.diff(strengths[1:]).argmin()) + 2
        count, labels = min(count, len(points)), self.components + np.uint32(SPECTRAL_WIDTH)
        labels[largest] = cluster(leading_directions(points, count), count, _SPECTRAL_STEPS, random)
        count += n_groups(self.components) - 1
        return self.polished(self.settled(compact(labels), count), random, count)

    def _joined(self, labels: Ints, random: np.random.Generator) -> Ints:
        """Once no whole group gains by joining another."""
        coarse = coarsened(self.level, labels, self._scratch)
        alone = np.arange(len(coarse.start), dtype=np.uint32)
        return np.asarray(improved(coarse, alone, self.objective, self._scratch, random)[labels])

    @resumable
    def shortest(self, labels: Ints, random: np.random.Generator) -> Ints:
        """The shortest description that these groups lead to."""
        if self.n_nodes > _MANY_NODES and self.gain(labels) > self.floor[0]:
            labels = self._joined(labels, random)  # which spares melting them one node at a time
        for _ in range(1 if self.is_large else 2):
            labels = self.polished(labels, random)
        return labels

    def merit(self, gain: Floats, entropy: Floats) -> Floats:
        return merit_of(gain - self.floor[0], entropy - self.floor[1], self.n_nodes)

    def _counts_to_polish(self, ladder: Ladder, allowed: Sequence[int]) -> list[int]:
        merit = self.merit(ladder.gain, ladder.entropy)
        is_allowed = np.array([count in allowed for count in ladder.counts.tolist()])
        if not is_allowed.any():
            return []
        counts, merit = ladder.counts[is_allowed], merit[is_allowed]
        near = (
            counts[merit >= _NEAR_BEST * merit.max()] if merit.max() > 0 else counts[np.argsort(-merit)[:3]]
        )
        n_polished = min(_POLISHED_EDGES // int(self.objective.n_edges + 1), _MOST_POLISHED)
        spaced = np.geomspace(near.min(), near.max(), n_polished)
        nearest = near[abs(near - spaced[:, None]).argmin(axis=1)]
        # On the way down, polishing at each halving keeps early merges from deciding the end.
        on_the_way = near.max() * 2 ** np.arange(1, n_polished // 2 + 1)
        chosen = {
            int(counts[np.argmax(merit)]),
            *nearest.tolist(),
            *on_the_way[on_the_way < ladder.counts[0]].tolist(),
        }
        return sorted(chosen, reverse=True)

    def fits(self, start: Ints, allowed: Sequence[int], random: np.random.Generator) -> Fits:
        """The shortest description, and a polished partition for each allowed count that might be the most telling."""
        finest = self.shortest(start, random)
        labels = finest if n_groups(finest) >= allowed[0] else start
        ladder, found = self.ladder(labels), [finest]
        for place, count in enumerate(self._counts_to_polish(ladder, allowed)):
            if not place:
                labels = compact(ladder.merges.labels(n_groups(labels), n_groups(labels) - count))[labels]
            elif time_is_up() and n_groups(labels) in allowed:
                break
            is_polished = self.is_large and count == n_groups(finest)
            labels = (
                labels
                if is_polished
                else self.polished(self.settled(labels, count) if place else labels, random, count)
            )
            found.append(labels)
        gain, entropy = np.array([(self.gain(labels), entropy_of(labels)) for labels in found]).T
        return Fits(np.array(found), gain, entropy)

    def most_telling(self, runs: Sequence[Fits], allowed: Sequence[int]) -> Ints | None:
        labels = [row for fits in runs for row in fits.labels]
        merit = self.merit(*(np.concatenate([fits[column] for fits in runs]) for column in (1, 2)))
        merit[[n_groups(row) not in allowed for row in labels]] = -np.inf
        return labels[np.argmax(merit)] if np.isfinite(merit.max()) else None
