"""The mixed membership model's sum of ln(1 - x) over the observed pairs without a tie, where x = p_i' B p_j."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from factions.base.arrays import Flags, Floats, Ints, frozen, offsets, pair_keys
from factions.graph.observed import Observed
from factions.jit.kernel import summing_kernel
from factions.jit.vectors import prefetch
from factions.runtime.workers import by_rows, summed_by_rows

NO_PAIRS = np.empty(0, np.int64)
_CELLS_AT_ONCE = 1 << 20  # pairs in one matrix product: fewer calls against temporaries that leave the cache
_AHEAD = 4  # pairs whose rows are fetched in advance: enough to hide the wait, and few enough to stay cached
_CACHE_LINE = 8  # doubles


@summing_kernel
def _dots(left: Floats, right: Floats, sources: Ints, targets: Ints, found: Floats) -> None:
    for pair in range(len(found)):
        one, other, total = left[sources[pair]], right[targets[pair]], 0.0
        for role in range(len(one)):
            total += one[role] * other[role]
        found[pair] = total


def pair_dots(left: Floats, right: Floats, sources: Ints, targets: Ints) -> Floats:
    found = np.empty(len(sources))
    left, right = (frozen(np.ascontiguousarray(side, np.float64)) for side in (left, right))
    _dots(left, right, sources.astype(np.uint32), targets.astype(np.uint32), found)
    return found


class Moments(NamedTuple):
    """Of some nodes' memberships p: the sums of p and of p p'."""

    first: Floats
    second: Floats


def moments(membership: Floats, nodes: Flags) -> Moments:
    def of(rows: slice) -> Moments:
        part = membership[rows] if nodes[rows].all() else membership[rows][nodes[rows]]
        return Moments(np.ones(len(part)) @ part, part.T @ part)

    return Moments(*summed_by_rows(of, membership))


@summing_kernel
def _weigh_partners(
    left: Floats,
    right: Floats,
    bounds: Ints,
    targets: Ints,
    counts: Floats,
    tied: Flags,
    sums: Floats,
    chances: Floats,
) -> None:
    """Sum each source's partners' rows three ways: over the chance of a tie, plainly, and times the chance."""
    width = right.shape[1]
    for source in range(len(left)):
        own, over, plain, times = left[source], sums[0, source], sums[1, source], sums[2, source]
        for pair in range(bounds[source], bounds[source + 1]):
            coming = int(targets[min(pair + _AHEAD, len(targets) - 1)]) * width
            for line in range(0, width, _CACHE_LINE):
                prefetch(right, coming + line)
            other, chance = right[targets[pair]], 0.0
            for role in range(width):
                chance += own[role] * other[role]
            inverse, count = 1 / chance if tied[pair] else 0.0, counts[pair]
            chances[pair - bounds[0]] = chance if tied[pair] else 1.0
            for role in range(width):
                over[role] += inverse * other[role]
                plain[role] += count * other[role]
                times[role] += count * chance * other[role]


@summing_kernel
def _sum_partners(bounds: Ints, targets: Ints, values: Floats, rows: Floats, sums: Floats) -> None:
    """A sparse product. On a small network, building SciPy's matrix would cost more than using it."""
    for source in range(len(sums)):
        for pair in range(bounds[source], bounds[source + 1]):
            summed, other = sums[source], rows[targets[pair]]
            for role in range(len(other)):
                summed[role] += values[pair] * other[role]


class PairList:
    """Some ordered pairs, ready for sums over the roles at their two ends."""

    def __init__(self, n_nodes: int, sources: Ints, targets: Ints) -> None:
        self.order = np.argsort(sources, kind="stable").astype(np.int32)
        self.sources, self.targets = (end[self.order].astype(np.uint32) for end in (sources, targets))
        self.bounds = offsets(np.bincount(sources, minlength=n_nodes))

    def weighted(self, values: Floats) -> sparse.csr_array:
        n_nodes = len(self.bounds) - 1
        structure = self.targets.view(np.int32), self.bounds.astype(np.int32)
        return sparse.csr_array((values, *structure), shape=(n_nodes, n_nodes))

    def by_roles(self, membership: Floats, values: Floats) -> Floats:
        """The sum of value times p_i p_j'."""
        table = frozen(np.ascontiguousarray(membership))

        def of(rows: slice) -> Floats:
            sums = np.zeros(table[rows].shape)
            _sum_partners(self.bounds[rows.start : rows.stop + 1], self.targets, values, table, sums)
            return np.asarray(table[rows].T @ sums)

        return np.asarray(sum(by_rows(of, table)))


class Sum(NamedTuple):
    value: float
    slope: Floats  # minus its derivative by each cell of B


def series_terms(blocks: Floats, bend: float, listed: Flags | bool) -> Floats:
    """M, such that ln(1 - x) is about p_i' M p_j - bend * x^2.

    That is exact between nodes of one role each, however dense their block. With a bend of 1/2 it is also
    exact to second order between mixed nodes. In a block whose own pairs are listed only small x is left,
    which the plain Taylor series suits better.
    """
    return np.where(listed, -blocks, np.log1p(-blocks) + bend * blocks**2)


class Untied:
    """Sums over all ordered pairs, then takes off those that are tied, hidden or of a node with itself."""

    def __init__(self, data: Observed, listed: Ints = NO_PAIRS, listed_blocks: Flags | bool = False) -> None:
        """`listed` holds the keys of pairs without a tie that the series is to treat exactly."""
        self._listed = PairList(data.n_nodes, *np.divmod(listed, data.n_nodes))
        self.listed_blocks = listed_blocks
        self._data, self._share = data, 1.0 if data.directed else 0.5
        selves = np.flatnonzero(data.sends & (data.side is None))
        sources = np.r_[data.sources, data.hidden_sources, self._listed.sources]
        targets = np.r_[data.targets, data.hidden_targets, self._listed.targets]
        self._left_out = PairList(data.n_nodes, np.r_[sources, selves], np.r_[targets, selves])
        self._counts = np.r_[np.ones(len(sources)), np.full(len(selves), self._share)][self._left_out.order]
        self._counts, self._tied = self._counts.astype(np.float32), self._left_out.order < data.n_edges

    @cached_property
    def _left_out_cells(self) -> Ints:
        """Their sorted positions in the matrix of all ordered pairs."""
        ends, data = (self._left_out.sources, self._left_out.targets), self._data
        ways = [pair_keys(*way, data.n_nodes, directed=True) for way in (ends, ends[::-1])]
        return np.sort(ways[0] if data.directed else np.concatenate(ways))

    def exact(self, membership: Floats, blocks: Floats, coupling: Floats | None = None) -> Sum:
        data = self._data
        sending, receiving = membership * data.sends[:, None], membership * data.receives[:, None]
        value, slope, step = 0.0, np.zeros_like(blocks), max(_CELLS_AT_ONCE // data.n_nodes, 1)
        for first in range(0, data.n_nodes, step):
            rows = slice(first, first + step)
            low, high = self._left_out_cells.searchsorted(
                [first * data.n_nodes, (first + step) * data.n_nodes]
            )
            cells = self._left_out_cells[low:high] - first * data.n_nodes
            chances = sending[rows] @ (blocks if coupling is None else blocks * coupling) @ receiving.T
            if data.side is not None:
                chances *= data.side[rows, None] != data.side
            if coupling is not None:
                chances /= membership[rows] @ coupling @ membership.T
            misses = np.maximum(1 - chances, 0.0)
            misses.ravel()[cells] = 1.0
            value += float(np.log(misses).sum())
            misses.ravel()[cells] = np.inf
            if data.side is not None:
                misses[data.side[rows, None] == data.side] = np.inf
            # The floor keeps the slope finite where the model is certain of a tie that is absent.
            slope += sending[rows].T @ (1 / np.maximum(misses, 1e-100)) @ receiving
        return Sum(value * self._share, slope * self._share)

    def _left_out_sums(self, membership: Floats, blocks: Floats) -> tuple[float, Floats]:
        """The ties' log-likelihood, and the sums of p_i p_j' under the three weights of `_weigh_partners`."""
        pairs = self._left_out

        def of(rows: slice) -> tuple[float, Floats]:
            part, bounds = membership[rows], pairs.bounds[rows.start : rows.stop + 1]
            sums, chances = np.zeros((3, *part.shape)), np.empty(bounds[-1] - bounds[0])
            arrays = bounds, pairs.targets, self._counts, self._tied
            _weigh_partners(part @ blocks, frozen(membership), *arrays, sums, chances)
            return float(np.log(chances).sum()), part.T @ sums

        value, sums = summed_by_rows(of, membership)
        return value, sums

    def tied(self, membership: Floats, blocks: Floats) -> Sum:
        """The sum of ln x over the ties."""
        value, sums = self._left_out_sums(np.ascontiguousarray(membership, float), blocks)
        return Sum(value, -sums[0])

    def by_series(self, membership: Floats, blocks: Floats, bend: float) -> tuple[Sum, Sum]:
        """Linear in the edges. It meets every tie on the way, so it returns their sum of ln x first."""
        data, membership = self._data, np.ascontiguousarray(membership, float)
        tied_value, (over_chance, plain, times_chance) = self._left_out_sums(membership, blocks)
        pairs, expected = -plain, -times_chance
        for senders, receivers in data.ends:
            sending = moments(membership, senders)
            receiving = sending if np.array_equal(senders, receivers) else moments(membership, receivers)
            pairs += self._share * np.outer(sending.first, receiving.first)
            expected += self._share * sending.second @ blocks @ receiving.second
        value = (pairs * series_terms(blocks, bend, self.listed_blocks) - bend * expected * blocks).sum()
        slope = (
            pairs * np.where(self.listed_blocks, 1.0, 1 / (1 - blocks) - 2 * bend * blocks)
            + 2 * bend * expected
        )
        if len((listed := self._listed).sources):
            misses = 1 - pair_dots(membership @ blocks, membership, listed.sources, listed.targets)
            value, slope = value + np.log(misses).sum(), slope + listed.by_roles(membership, 1 / misses)
        return Sum(tied_value, -over_chance), Sum(
            float(value), slope if data.directed else (slope + slope.T) / 2
        )
