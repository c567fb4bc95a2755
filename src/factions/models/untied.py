"""The mixed membership model's sum of ln(1 - x) over the observed pairs without a tie, where x = p_i' B p_j."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from factions.core.arrays import Flags, Floats, Ints, offsets
from factions.core.kernel import summing_kernel
from factions.core.observed import Observed

NO_PAIRS = np.empty(0, np.int64)
_CELLS_AT_ONCE = 1 << 20


@summing_kernel
def _dots(left: Floats, right: Floats, sources: Ints, targets: Ints, found: Floats) -> None:
    for pair in range(len(found)):
        one, other, total = left[sources[pair]], right[targets[pair]], 0.0
        for role in range(len(one)):
            total += one[role] * other[role]
        found[pair] = total


def pair_dots(left: Floats, right: Floats, sources: Ints, targets: Ints) -> Floats:
    found = np.empty(len(sources))
    left, right = (np.require(side, np.float64, ["C", "W"]) for side in (left, right))
    _dots(left, right, sources.astype(np.uint32), targets.astype(np.uint32), found)
    return found


class PairList:
    """Some ordered pairs, ready for sums over the roles at their two ends."""

    def __init__(self, n_nodes: int, sources: Ints, targets: Ints) -> None:
        self.order = np.argsort(sources, kind="stable")
        self.sources, self.targets = sources[self.order], targets[self.order]
        structure = np.ones(len(sources)), self.targets, offsets(np.bincount(sources, minlength=n_nodes))
        self._matrix = sparse.csr_array(structure, shape=(n_nodes, n_nodes))

    def weighted(self, values: Floats) -> sparse.csr_array:
        return sparse.csr_array((values, self._matrix.indices, self._matrix.indptr), shape=self._matrix.shape)

    def by_roles(self, membership: Floats, values: Floats) -> Floats:
        """The sum of value times p_i p_j'."""
        return np.asarray(membership.T @ (self.weighted(values) @ membership))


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
        selves = np.flatnonzero(data.sends)
        sources = np.r_[data.sources, data.hidden_sources, self._listed.sources]
        targets = np.r_[data.targets, data.hidden_targets, self._listed.targets]
        self._left_out = PairList(data.n_nodes, np.r_[sources, selves], np.r_[targets, selves])
        self._counts = np.r_[np.ones(len(sources)), np.full(len(selves), self._share)][self._left_out.order]

    def exact(self, membership: Floats, blocks: Floats, coupling: Floats | None = None) -> Sum:
        data, left_out = self._data, self._left_out.weighted(self._counts)
        left_out = left_out if data.directed else (left_out + left_out.T).tocsr()
        sending, receiving = membership * data.sends[:, None], membership * data.receives[:, None]
        value, slope, step = 0.0, np.zeros_like(blocks), max(_CELLS_AT_ONCE // data.n_nodes, 1)
        for first in range(0, data.n_nodes, step):
            rows = slice(first, first + step)
            cells = left_out[rows].nonzero()
            chances = sending[rows] @ (blocks if coupling is None else blocks * coupling) @ receiving.T
            if coupling is not None:
                chances /= membership[rows] @ coupling @ membership.T
            misses = np.maximum(1 - chances, 0.0)
            misses[cells] = 1.0
            value += float(np.log(misses).sum())
            misses[cells] = np.inf
            slope += sending[rows].T @ (1 / np.maximum(misses, 1e-100)) @ receiving
        return Sum(value * self._share, slope * self._share)

    def by_series(self, membership: Floats, blocks: Floats, bend: float) -> Sum:
        """Linear in the edges."""
        data, left_out = self._data, self._left_out
        sending, receiving = membership[data.sends], membership[data.receives]
        chances = pair_dots(membership @ blocks, membership, left_out.sources, left_out.targets)
        pairs = self._share * np.outer(sending.sum(axis=0), receiving.sum(axis=0))
        pairs -= left_out.by_roles(membership, self._counts)
        expected = self._share * (sending.T @ sending) @ blocks @ (receiving.T @ receiving)
        expected -= left_out.by_roles(membership, self._counts * chances)
        value = (pairs * series_terms(blocks, bend, self.listed_blocks) - bend * expected * blocks).sum()
        slope = (
            pairs * np.where(self.listed_blocks, 1.0, 1 / (1 - blocks) - 2 * bend * blocks)
            + 2 * bend * expected
        )
        if len((listed := self._listed).sources):
            misses = 1 - pair_dots(membership @ blocks, membership, listed.sources, listed.targets)
            value, slope = value + np.log(misses).sum(), slope + listed.by_roles(membership, 1 / misses)
        return Sum(float(value), slope if data.directed else (slope + slope.T) / 2)
