"""Sums over all pairs of nodes of anything that depends on their attributes, without listing the pairs.

Nodes that agree on every attribute form a cell, and a row stands for all the pairs between two cells. Numbers are
binned until the rows are few enough. An attribute with too many categories is *fine*: all that counts is whether
two nodes share it. Every pair is first counted as if it did not, and rows within each category then put that right.
Further rows, with sign -1, take out each node's pair with itself and the unobserved pairs.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats, Ints, offsets
from factions.graph.observed import Observed
from factions.runtime.memory import require_memory

# Judgements between time and detail. With 96 bins, ages in whole years are kept as they are.
_MOST_BINS, _FEWEST_BINS = 96, 4
_LEAST_ROWS, _ROWS_PER_TIE = 40_000, 2
_BYTES_PER_ROW = 60.0  # for each attribute

Codes = list[tuple[Ints, Ints]]  # of some pairs: by attribute, the codes of their two ends


class Column(NamedTuple):
    name: str
    values: Floats  # by node: a number, or the number of its category. NaN if missing
    is_number: bool


class Coding(NamedTuple):
    name: str
    codes: Ints  # by node; `n_values` if missing
    n_values: int
    centres: Floats | None  # of a number's bins
    is_fine: bool = False


def joint(columns: Sequence[Ints], length: int) -> Ints:
    """A number for each combination that occurs, in the order of the columns."""
    codes = np.zeros(length, np.int64)
    for column in columns:
        codes = np.unique(codes * (int(column.max(initial=0)) + 1) + column, return_inverse=True)[1]
    return codes


def _coded(column: Column, n_bins: int) -> Coding:
    known = ~np.isnan(column.values)
    values = column.values[known]
    levels, codes = np.unique(values, return_inverse=True)
    if column.is_number and len(levels) > n_bins:
        edges = np.quantile(values, np.arange(1, n_bins) / n_bins, method="lower")
        edges = np.minimum(
            edges, levels[-2]
        )  # so that a number which is mostly at its top still has two bins
        levels, codes = np.unique(np.searchsorted(edges, values), return_inverse=True)
    by_node = np.full(len(known), len(levels))
    by_node[known] = codes
    centres = (
        np.bincount(codes, values / np.bincount(codes)[codes])
        if column.is_number and len(levels) > 1
        else None
    )
    return Coding(column.name, by_node, len(levels), centres)


def _subsets(places: Sequence[int]) -> Iterator[tuple[int, ...]]:
    return (some for size in range(len(places) + 1) for some in itertools.combinations(places, size))


def _tiers(codings: Sequence[Coding], data: Observed) -> Iterator[tuple[tuple[int, ...], Ints, Ints, Ints]]:
    """For each set of fine attributes: each node's cell, a node of each cell, and each cell's joint category."""
    sides = [] if data.side is None else [data.side]
    coarse = joint([*sides, *(own.codes for own in codings if not own.is_fine)], data.n_nodes)
    for shared in _subsets([place for place, own in enumerate(codings) if own.is_fine]):
        category = joint([codings[place].codes for place in shared], data.n_nodes)
        cell = joint([category, coarse], data.n_nodes)
        leaders = np.unique(cell, return_index=True)[1]
        yield shared, cell, leaders, category[leaders]


def _n_rows(codings: Sequence[Coding], data: Observed) -> int:
    return sum(
        2 ** len(shared) * int(np.square(np.bincount(category)).sum())
        for shared, _, _, category in _tiers(codings, data)
    )


def coded(columns: Sequence[Column], data: Observed) -> list[Coding]:
    """In as much detail as the number of ties pays for. Whichever attribute has most values gives way first."""
    codings, bins = [_coded(column, _MOST_BINS) for column in columns], [_MOST_BINS] * len(columns)
    while (n_rows := _n_rows(codings, data)) > max(_LEAST_ROWS, _ROWS_PER_TIE * data.n_edges):
        counts = [
            0 if own.is_fine else min(own.n_values, most) for own, most in zip(codings, bins, strict=True)
        ]
        if counts[place := int(np.argmax(counts))] <= _FEWEST_BINS:
            break
        if columns[place].is_number:
            bins[place] = counts[place] * 4 // 5
            codings[place] = _coded(columns[place], bins[place])
            continue
        codings[place] = codings[place]._replace(is_fine=True)
        if _n_rows(codings, data) >= n_rows:
            codings[place], bins[place] = codings[place]._replace(is_fine=False), 0
    require_memory(_BYTES_PER_ROW * len(columns) * n_rows, "Accounting for these attributes", "Give fewer.")
    return codings


def codes_of(codings: Sequence[Coding], sources: Ints, targets: Ints) -> Codes:
    return [(own.codes[sources], own.codes[targets]) for own in codings]


def both_ways(data: Observed, sources: Ints, targets: Ints) -> tuple[Ints, Ints]:
    return (sources, targets) if data.directed else (np.r_[sources, targets], np.r_[targets, sources])


class Pairs:
    """The ordered pairs that were observed, as rows in order of their first cell.

    A node that does not send or receive is left in, and must be given a propensity of 0.
    """

    def __init__(self, codings: Sequence[Coding], data: Observed) -> None:
        cells: list[Ints] = []
        categories, parts, self.n_cells = [], [], 0
        for shared, cell, leaders, category in _tiers(codings, data):
            sizes = np.bincount(category)
            first = np.repeat(np.arange(len(leaders)), sizes[category])
            second = offsets(sizes)[category[first]] + np.arange(len(first)) - offsets(sizes[category])[first]
            if data.side is not None:
                across = data.side[leaders[first]] != data.side[leaders[second]]
                first, second = first[across], second[across]
            for kept in _subsets(shared):
                codes = codes_of(codings, leaders[first], leaders[second])
                for place, own in enumerate(codings):
                    if own.is_fine and place not in kept:
                        codes[place] = np.zeros_like(first), np.ones_like(first)  # any two that differ
                signs = np.full(len(first), (-1) ** (len(shared) - len(kept)))
                tiers = np.full(len(first), len(cells) if kept == shared else -1)
                parts.append(
                    (first + self.n_cells, second + self.n_cells, signs, tiers, *itertools.chain(*codes))
                )
            cells.append(cell + self.n_cells)
            categories.append(category[cell])
            self.n_cells += len(leaders)
        nodes = np.arange(data.n_nodes)
        hidden, loops = (
            both_ways(data, data.hidden_sources, data.hidden_targets),
            nodes[: len(nodes) * (data.side is None)],
        )
        first, second = (np.r_[loops, end] for end in hidden)
        signs, codes = np.full(len(first), -1), codes_of(codings, first, second)
        parts.append((first + self.n_cells, second + self.n_cells, signs, signs, *itertools.chain(*codes)))
        self.cells_of = np.column_stack([*cells, nodes + self.n_cells])  # each node is also a cell by itself
        self.n_shared = self.n_cells  # the cells that are not a node by itself
        self.n_cells, self._categories = self.n_cells + data.n_nodes, categories

        columns = list(map(np.concatenate, zip(*parts, strict=True)))
        order = np.argsort(columns[0], kind="stable")
        # `tier` is the column of `cells_of` for a row that gives its pairs their true codes; -1 for a correction.
        self.first, self.second, self.sign, self.tier, *ends = (column[order] for column in columns)
        self.codes: Codes = list(zip(ends[::2], ends[1::2], strict=True))
        bounds, shape = offsets(np.bincount(self.first, minlength=self.n_cells)), (self.n_cells,) * 2
        self._pattern = sparse.csr_array((self.sign.astype(float), self.second, bounds), shape)

    def tier_of(self, sources: Ints, targets: Ints) -> Ints:
        """Of the row that gives each pair its true codes: the one for all the fine attributes that it shares."""
        tiers = [tier * (own[sources] == own[targets]) for tier, own in enumerate(self._categories)]
        return np.asarray(np.max(tiers, axis=0))

    def matrix(self, values: Floats) -> sparse.csr_array:
        """Cells by cells, from a value for each row."""
        pattern = self._pattern
        return sparse.csr_array((pattern.data * values, pattern.indices, pattern.indptr), pattern.shape)

    def pooled(self, weights: Floats, labels: Ints, k: int, shared_only: bool = False) -> Floats:
        """The nodes' weights, summed by cell and group."""
        cells_of, n_cells = (
            (self.cells_of[:, :-1], self.n_shared) if shared_only else (self.cells_of, self.n_cells)
        )
        places, each = cells_of * k + labels[:, None], np.repeat(weights, cells_of.shape[1])
        return np.bincount(places.ravel(), each, n_cells * k).reshape(-1, k)

    def reach(self, matrix: sparse.sparray, weights: Floats, labels: Ints, k: int) -> Floats:
        """By node and group: the sum, over the node's pairs with that group, of their value times the far weight."""
        by_cell = matrix @ self.pooled(weights, labels, k)
        return np.asarray(sum(by_cell[cells] for cells in self.cells_of.T))
