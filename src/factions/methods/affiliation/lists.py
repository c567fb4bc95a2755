"""Communities, and moves on them, laid end to end in arrays, so that no step takes a Python call for each."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats, Ints, offsets, order_by_label
from factions.jit.kernel import inline, kernel

NONE = -1  # in place of a community's number


class Community(NamedTuple):
    nodes: Ints  # sorted
    strengths: Floats


class Rows(NamedTuple):
    """Each node's memberships, sorted by community, perhaps with room for a few more."""

    start: Ints
    n_held: Ints
    community: Ints
    strength: Floats


@inline
def strength_in(rows: Rows, node: int, community: int) -> np.float32:
    """By a search of the node's row; 0 if it is no member."""
    low = np.int64(rows.start[node])
    high = end = low + rows.n_held[node]
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if rows.community[middle] < community else (low, middle)
    return np.float32(rows.strength[low] if low < end and rows.community[low] == community else 0)


@kernel
def _transpose(
    start: Ints, count: Ints, item: Ints, value: Floats, free: Ints, owners: Ints, values: Floats
) -> None:
    """From each owner's items to each item's owners, which are written from its place in `free`."""
    for owner in range(len(count)):
        for entry in range(start[owner], start[owner] + count[owner]):
            place = free[item[entry]]
            owners[place], values[place], free[item[entry]] = owner, value[entry], place + 1


def runs(first: Ints, sizes: Ints) -> tuple[Ints, Ints]:
    """Runs of consecutive positions, laid end to end: their bounds, and the positions."""
    bounds = offsets(sizes)
    return bounds, np.arange(bounds[-1]) + (first - bounds[:-1]).repeat(sizes)


class Communities(NamedTuple):
    bounds: Ints
    nodes: Ints
    strengths: Floats

    @property
    def k(self) -> int:
        return len(self.bounds) - 1

    @property
    def sizes(self) -> Ints:
        return self.bounds[1:] - self.bounds[:-1]

    @property
    def owners(self) -> Ints:
        """For each membership, its community."""
        return np.arange(self.k).repeat(self.sizes)

    def places(self, numbers: Ints) -> tuple[Ints, Ints]:
        """The bounds that some communities would have by themselves, and where their members are here."""
        first = self.bounds[numbers]
        return runs(first, self.bounds[numbers + 1] - first)

    def taken(self, numbers: Ints) -> "Communities":
        bounds, places = self.places(numbers)
        return Communities(bounds, self.nodes[places], self.strengths[places])

    def at_least(self, size: int) -> "Communities":
        numbers = (self.sizes >= size).nonzero()[0]
        return self if len(numbers) == self.k else self.taken(numbers)

    def in_order(self) -> "Communities":
        """With the nodes of each sorted."""
        order = ((self.owners << 32) + self.nodes).argsort()
        return Communities(self.bounds, self.nodes[order], self.strengths[order])

    def summed(self, by_node: Ints) -> Ints:
        """Over each one's members."""
        running = np.zeros(len(self.nodes) + 1, by_node.dtype)
        by_node.take(self.nodes).cumsum(out=running[1:])
        return np.asarray(running[self.bounds[1:]] - running[self.bounds[:-1]])

    def rows(self, n_nodes: int, room: int = 0) -> Rows:
        counts = np.bincount(self.nodes, minlength=n_nodes)
        start = offsets(counts + room)
        entries = np.zeros(start[-1], np.uint32), np.zeros(start[-1], np.float32)
        rows = Rows(start.astype(np.uint32), counts.astype(np.uint32), *entries)
        spans = self.bounds.astype(np.uint32), self.sizes.astype(np.uint32)
        _transpose(*spans, self.nodes, self.strengths, start, *entries)
        return rows

    def matrix(self, n_nodes: int) -> sparse.csr_array:
        """Nodes by communities."""
        rows = self.rows(n_nodes)
        parts = rows.strength, rows.community.astype(np.int64), rows.start.astype(np.int64)
        return sparse.csr_array(parts, (n_nodes, self.k))

    def apart(self) -> list[Community]:
        spans = itertools.starmap(slice, itertools.pairwise(self.bounds.tolist()))
        return [Community(self.nodes[span], self.strengths[span]) for span in spans]


def unweighted(sizes: Ints, nodes: Ints) -> Communities:
    return Communities(offsets(sizes), nodes.astype(np.uint32), np.ones(len(nodes), np.float32))


def packed(communities: Sequence[Community]) -> Communities:
    nodes = np.concatenate([np.empty(0, np.uint32), *(community.nodes for community in communities)])
    strengths = np.concatenate([np.empty(0, np.float32), *(community.strengths for community in communities)])
    sizes = np.array([len(community.nodes) for community in communities], np.int64)
    return Communities(offsets(sizes), nodes, strengths)


def joined(*parts: Communities) -> Communities:
    sizes, nodes, strengths = zip(*((part.sizes, part.nodes, part.strengths) for part in parts), strict=True)
    return Communities(offsets(np.concatenate(sizes)), np.concatenate(nodes), np.concatenate(strengths))


def of_labels(labels: Ints, least_size: int) -> Communities:
    return unweighted(np.bincount(labels), order_by_label(labels)).at_least(least_size)


def of_rows(rows: Rows, sizes: Ints) -> Communities:
    bounds = offsets(sizes)
    entries = np.empty(bounds[-1], np.uint32), np.empty(bounds[-1], np.float32)
    _transpose(*rows, bounds.copy(), *entries)
    return Communities(bounds, *entries)


def of_matrix(matrix: sparse.sparray) -> Communities:
    columns = matrix.tocsc()
    return Communities(
        columns.indptr.astype(np.int64), columns.indices.astype(np.uint32), columns.data.astype(np.float32)
    )


class Moves(NamedTuple):
    """Each removes up to two communities, and adds up to two."""

    gain: Floats
    removed: Ints  # two numbers for each move
    added: Communities  # two for each move, of which either may be empty; their nodes are in no order

    def taken(self, numbers: Ints) -> "Moves":
        return Moves(self.gain[numbers], self.removed[numbers], self.added.taken(both_of(numbers)))

    def best_first(self) -> Ints:
        """The numbers of those that can be made."""
        order = (-self.gain).argsort(kind="stable")
        return order[: np.count_nonzero(self.gain > -np.inf)]


NOTHING = packed([])
NO_MOVES = Moves(np.empty(0), np.empty((0, 2), np.int64), NOTHING)


def both_of(moves: Ints) -> Ints:
    """The numbers of the communities that some moves add."""
    numbers = (2 * moves).repeat(2)
    numbers[1::2] += 1
    return numbers


def alone(numbers: Ints) -> Ints:
    """As pairs without a second."""
    pairs = np.full((len(numbers), 2), NONE)
    pairs[:, 0] = numbers
    return pairs


def adding(communities: Communities) -> Moves:
    """A move that adds each, with no estimate of its gain."""
    added = communities._replace(bounds=communities.bounds.repeat(2)[1:])
    return Moves(np.zeros(communities.k), np.full((communities.k, 2), NONE), added)


def together(*parts: Moves) -> Moves:
    parts = tuple(part for part in parts if len(part.gain)) or (NO_MOVES,)
    if len(parts) == 1:
        return parts[0]
    gains, removed, added = zip(*parts, strict=True)
    return Moves(np.concatenate(gains), np.concatenate(removed), joined(*added))
