"""The ties of every wave as the model counts them.

A *cell* is a node in a wave, a *channel* is a layer's ties of one sign, and a *sheet* is a channel in a wave.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats, Ints, offsets
from factions.fitting.multilevel.network import dispersion
from factions.fitting.multilevel.strengths import (
    Counting,
    as_counted,
    has_hubs,
    undirected_ties,
)
from factions.graph.graph import Graph
from factions.graph.layers import common_unobserved
from factions.graph.observed import Observed, observe
from factions.graph.subsets import by_sign
from factions.runtime.scope import check_for_stop

# Where degrees explain nearly all of a wave, what little is left would otherwise count without limit.
_LEAST_DISPERSION = 0.25

Parts = dict[tuple[int, int], Observed]  # by wave and layer, those that have ties


class Sheet(NamedTuple):
    """Undirected ties, sorted. Their weights are scaled to vary as counts of independent ties would."""

    wave: int
    channel: int
    sources: Ints
    targets: Ints
    weights: Floats


class Slots(NamedTuple):
    """Each tie at both ends, in a row for each cell and channel."""

    start: Ints
    cell: Ints
    weight: Floats


class Waves:
    """Only waves with ties are here: `places` are their positions among the graph's times."""

    def __init__(
        self, sheets: Sequence[Sheet], n_nodes: int, places: Ints, signs: Floats, side: Ints | None
    ) -> None:
        self.sheets, self.places, self.signs, self.side = sheets, places, signs, side
        self.n_nodes, self.n_waves, self.n_channels = n_nodes, len(places), len(signs)
        self.n_ties = sum(len(sheet.sources) for sheet in sheets)
        self.whole = np.zeros((self.n_waves, self.n_channels))
        # Scaled so that, without groups, a pair expects the product of its ends' propensities.
        self.propensity = np.zeros((n_nodes, self.n_waves, self.n_channels))
        for wave, channel, sources, targets, weights in sheets:
            degree = np.bincount(sources, weights, n_nodes) + np.bincount(targets, weights, n_nodes)
            self.whole[wave, channel] = whole = degree.sum() / 2
            pairs = whole**2 if side is not None else 2 * whole**2 - degree @ degree / 2
            self.propensity[:, wave, channel] = degree * np.sqrt(whole / pairs)
        self.is_present = np.asarray(self.propensity.any(axis=2))
        self.own_side = np.zeros(n_nodes, np.int64) if side is None else side.astype(np.int64)

    def reweighted(self, sheets: Sequence[Sheet]) -> "Waves":
        return Waves(sheets, self.n_nodes, self.places, self.signs, self.side)

    def one_group(self) -> Ints:
        return self.is_present.astype(np.int32) - 1

    @cached_property
    def slots(self) -> Slots:
        counts = np.zeros(self.propensity.shape, np.int32)
        for wave, channel, sources, targets, _ in self.sheets:
            counts[:, wave, channel] = np.bincount(np.r_[sources, targets], minlength=self.n_nodes)
        start = offsets(counts.ravel())
        slots = Slots(start, np.empty(start[-1], np.uint32), np.empty(start[-1], np.float32))
        for sheet in self.sheets:
            ties = self.matrix([sheet])
            ties = ties + ties.T
            firsts = start[:-1].reshape(counts.shape)[:, sheet.wave, sheet.channel]
            at = np.repeat(firsts - ties.indptr[:-1], np.diff(ties.indptr)) + np.arange(ties.nnz)
            slots.cell[at] = ties.indices.astype(np.int64) * self.n_waves + sheet.wave
            slots.weight[at] = abs(ties.data)
        return slots

    @cached_property
    def earlier(self) -> Ints:
        """For each cell, the last wave before it in which its node had a tie, or -1."""
        return last_seen(self.is_present)

    def during(self, window: range) -> list[Sheet]:
        return [sheet for sheet in self.sheets if sheet.wave in window]

    def matrix(self, sheets: Sequence[Sheet]) -> sparse.csr_array:
        """Their ties added up, each listed once and with its sign."""
        ends = [np.concatenate([sheet[end] for sheet in sheets]) for end in (2, 3)]
        weights = np.concatenate([sheet.weights * np.float32(self.signs[sheet.channel]) for sheet in sheets])
        return sparse.csr_array((weights, tuple(ends)), (self.n_nodes,) * 2)

    def pooled(self, window: range) -> Observed:
        matrix = self.matrix(self.during(window))
        matrix.eliminate_zeros()
        ties, everyone, none = matrix.tocoo(), np.ones(self.n_nodes, bool), np.empty(0, np.int64)
        weights = ties.data.astype(float)
        return Observed(
            self.n_nodes, False, ties.row, ties.col, weights, everyone, everyone, none, none, self.side
        )

    def windows(self, count: int) -> list[range]:
        """So many runs of waves, of about equal length."""
        return [range(self.n_waves * at // count, self.n_waves * (at + 1) // count) for at in range(count)]

    @property
    def window_counts(self) -> list[int]:
        """From one window of all the waves, by doubling, to one for each."""
        return [*(2**power for power in range((self.n_waves - 1).bit_length())), self.n_waves]


def last_seen(is_present: Ints) -> Ints:
    waves = np.where(is_present, np.arange(is_present.shape[1], dtype=np.int32), np.int32(-1))
    earlier = np.full_like(waves, -1)
    earlier[:, 1:] = np.maximum.accumulate(waves, axis=1)[:, :-1]
    return earlier


def labels_before(labels: Ints, earlier: Ints | None = None) -> Ints:
    """For each cell, its node's group when last seen, or -1."""
    earlier = last_seen(labels >= 0) if earlier is None else earlier
    return np.where(earlier >= 0, np.take_along_axis(labels, earlier, axis=1), -1)


def undirected_parts(graph: Graph) -> Parts:
    everywhere = common_unobserved(graph)
    parts: Parts = {}
    for part in (part for part in graph.parts if len(part.sources)):
        check_for_stop()
        ties = undirected_ties(observe(graph._with_ties(part, unobserved=everywhere | part.unobserved)))
        parts |= {(part.wave, part.layer): ties} if ties.n_edges else {}
    return parts


def waves_of(parts: Parts, counting: Counting) -> Waves:
    found = {}
    for (wave, layer), ties in parts.items():
        counted = as_counted(ties, Counting(counting.strength, counting.discounts_hubs and has_hubs(ties)))
        for sign, own in zip((1, -1), by_sign(counted), strict=True):
            if own.n_edges:
                weights = np.ones(own.n_edges) if own.weights is None else own.weights / own.weights.mean()
                weights /= max(dispersion(replace(own, weights=weights)), _LEAST_DISPERSION)
                ends = own.sources.astype(np.int32, copy=False), own.targets.astype(np.int32, copy=False)
                found[wave, (layer, sign)] = *ends, weights.astype(np.float32)
    places, channels = sorted({wave for wave, _ in found}), sorted({channel for _, channel in found})
    sheets = [Sheet(places.index(key[0]), channels.index(key[1]), *found[key]) for key in sorted(found)]
    signs = np.array([sign for _, sign in channels], float)
    return Waves(sheets, ties.n_nodes, np.array(places, np.int64), signs, ties.side)
