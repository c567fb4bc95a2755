"""The fitted distribution: a pair meets at the rate that its attributes give, times its block's factor."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from factions.base.arrays import Floats, Ints, distinct, pair_keys, spans
from factions.blockmodel.given.cells import Column, coded
from factions.blockmodel.given.evidence import Evidence, Form, Tallies
from factions.blockmodel.given.filling import filled
from factions.blockmodel.given.rates import N_STRATA, Rates, Relation, first_rates
from factions.fitting.propensities import learned_means
from factions.graph.observed import Observed
from factions.models.base import Model
from factions.runtime.memory import require_memory

_ROUNDS = 20  # of EM; the expected number of ties is then right to about a hundredth
_VALUES_AT_ONCE, _BYTES_PER_MEETING = 1_000_000, 100.0


def _pick(odds: Floats, random: np.random.Generator) -> Ints:
    """A column for each row."""
    ends = odds.cumsum(axis=1)
    return np.asarray((ends < ends[:, -1:] * (1 - random.random((len(odds), 1)))).sum(axis=1))


class GivenModel(Model):
    """A pair is tied if it meets at all. It models no weights, and a tie's return is independent of it."""

    _title = "block model with node attributes"
    _ignores_direction = True

    def __init__(self, ids: pd.Index, rates: Rates, labels: Ints, blocks: Floats) -> None:
        super().__init__(ids, rates.relation.data.directed, 0)
        self._rates, self._groups, self._labels, self._blocks = rates, labels, np.maximum(labels, 0), blocks
        self.k = blocks.shape[1]

    def _pair_rates(self, sources: Ints, targets: Ints) -> Floats:
        rates, strata = self._rates.of_pairs(sources, targets)
        return np.asarray(rates * self._blocks[strata, self._labels[sources], self._labels[targets]])

    def _probability(self, sources: Ints, targets: Ints) -> Floats:
        return -np.expm1(-self._pair_rates(sources, targets))

    def _over(self, data: Observed) -> Rates:
        """The same rates, on the pairs that were observed there."""
        own = self._rates
        relation = Relation(data, own.relation.codings)
        relation.terms = own.relation.terms
        return replace(
            own, relation=relation, outward=own.outward * data.sends, inward=own.inward * data.receives
        )

    def _log_likelihood(self, data: Observed) -> float:
        data = data if self.directed else data.undirected()
        rates, tied = self._over(data), self._pair_rates(data.sources, data.targets)
        expected = rates.tallies(self._labels, self.k, rates.relation.values)[1]
        untied = (expected * self._blocks).sum() / rates.relation.copies - tied.sum()
        return float(np.log(-np.expm1(-tied)).sum() - max(untied, 0.0))

    def _members(self, propensity: Floats, cells: Ints, groups: Ints, random: np.random.Generator) -> Ints:
        """A node of each of these cells and groups, drawn by propensity."""
        cells_of = self._rates.relation.pairs.cells_of
        pools = (cells_of * self.k + self._labels[:, None]).ravel()
        nodes, ordered = np.argsort(pools, kind="stable") // cells_of.shape[1], np.sort(pools)
        first, end = (np.searchsorted(ordered, cells * self.k + groups, side) for side in ("left", "right"))
        ends = np.append(0.0, np.cumsum(propensity[nodes]))
        places = np.searchsorted(ends, random.uniform(ends[first], ends[end]), "right") - 1
        return np.asarray(nodes[places.clip(first, end - 1)])

    def _draw(self, random: np.random.Generator) -> tuple[Ints, Floats | None]:
        """Each row draws meetings for all its pairs, and keeps those of pairs that no finer row stands for."""
        rates, pairs, n_nodes = self._rates, self._rates.relation.pairs, len(self._ids)
        means = rates.row_masses(self._labels, self._blocks) * rates.row_factor * (pairs.tier >= 0)
        require_memory(_BYTES_PER_MEETING * means.sum(), "This sample", "Use a larger machine.")
        rows = np.repeat(np.arange(len(means)), random.poisson(means / rates.relation.copies))
        near, far = (pairs.pooled(end, self._labels, self.k) for end in (rates.outward, rates.inward))
        onward, groups = far @ self._blocks.swapaxes(1, 2), np.empty((2, len(rows)), np.int64)
        for at in spans(len(rows), _VALUES_AT_ONCE // self.k):
            first, second, strata = pairs.first[rows[at]], pairs.second[rows[at]], rates.row_strata[rows[at]]
            groups[0, at] = _pick(near[first] * onward[strata, second], random)
            groups[1, at] = _pick(self._blocks[strata, groups[0, at]] * far[second], random)
        sources = self._members(rates.outward, pairs.first[rows], groups[0], random)
        targets = self._members(rates.inward, pairs.second[rows], groups[1], random)
        kept = (sources != targets) & (pairs.tier_of(sources, targets) == pairs.tier[rows])
        return distinct(pair_keys(sources[kept], targets[kept], n_nodes, self.directed)), None

    def _truth(self) -> Any:
        return {
            node: group for node, group in zip(self.nodes, self._groups.tolist(), strict=True) if group >= 0
        }


def estimate(
    ids: pd.Index, data: Observed, columns: Sequence[Column], groups: Ints, form: Form
) -> GivenModel:
    """By EM, in which a tie is one or more unseen meetings. A node in no group is taken to be in the first."""
    codings = [filled(coding, data) for coding in coded(columns, data)]
    relation, labels = Relation(replace(data, weights=None), codings), np.maximum(groups, 0)
    rates, meetings, sizes = first_rates(relation), relation.values, np.bincount(labels)
    shares, signs = np.full(N_STRATA, 1 / relation.copies), np.ones(N_STRATA)
    for _ in range(_ROUNDS):
        blocks = Evidence(
            Tallies(*rates.tallies(labels, len(sizes), meetings), shares, signs, sizes), form
        ).blocks()
        rates = rates.improved(labels, blocks, meetings)
        tied = rates.of_ties * blocks[rates.tie_strata, labels[relation.sources], labels[relation.targets]]
        meetings = tied / -np.expm1(-tied)
    outward = learned_means(*rates.by_node(labels, blocks, meetings, True))
    inward = learned_means(*rates.by_node(labels, blocks, meetings, False)) if data.directed else outward
    return GivenModel(ids, rates.with_propensities(outward, inward), groups, blocks)
