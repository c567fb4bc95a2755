"""The rate of a pair's ties before any groups: its two ends' propensities, times a factor from their attributes.

Each set of factors in turn is scaled to match the ties that it covers (iterative proportional fitting).

Attributes and groups need not multiply: a shared office may add ties whatever the groups. So pairs fall into two
*strata*, those that the attributes favour and the rest, and groups may have other rates in each.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from factions.base.arrays import Floats, Ints, spans
from factions.blockmodel.given.cells import Coding, Pairs, both_ways, codes_of
from factions.blockmodel.given.terms import Terms
from factions.graph.observed import Observed
from factions.runtime.scope import check_for_stop

N_STRATA = 2
_IMAGINED, _IMAGINED_BY_NODE = 0.5, 0.05  # ties, which keep every pair possible
# Rounds before detail may take up what the main terms leave, and in all; and the gain in nats that ends them.
_MAIN_ROUNDS, _MOST_ROUNDS, _SETTLED = 5, 40, 0.05
_SHAPES, _MOST_JUDGED = np.geomspace(0.5, 1e4, 10)[:, None], 2000  # factors that vary by 140% to 1%; levels
_ROWS_AT_ONCE = 20_000  # bounds a table of rows by groups


class Relation:
    """One kind of tie, as ordered pairs: an undirected tie is listed both ways. Weights are positive."""

    def __init__(self, data: Observed, codings: Sequence[Coding]) -> None:
        self.data, self.codings, self.pairs = data, codings, Pairs(codings, data)
        self.sources, self.targets = both_ways(data, data.sources, data.targets)
        self.copies = 1 if data.directed else 2
        self.values = np.tile(np.ones(data.n_edges) if data.weights is None else data.weights, self.copies)
        self.tie_codes = codes_of(codings, self.sources, self.targets)

    @cached_property
    def terms(self) -> Terms:
        return Terms(self.codings, self.tie_codes, self.data.directed)

    @cached_property
    def row_levels(self) -> list[Ints]:
        return self.terms.levels(self.pairs.codes)

    @cached_property
    def tie_levels(self) -> list[Ints]:
        return self.terms.levels(self.tie_codes)


def _likeliest_shape(met: Floats, expected: Floats) -> float:
    """Of a gamma law for some levels' factors. A few large levels would mislead a search from the moments."""
    used = np.flatnonzero(expected > 1e-9)
    met, expected = (values[used[:: len(used) // _MOST_JUDGED + 1]] for values in (met, expected))
    nats = (
        gammaln(met + _SHAPES)
        - gammaln(_SHAPES)
        - _SHAPES * np.log1p(expected / _SHAPES)
        - met * np.log(expected + _SHAPES)
    )
    return float(_SHAPES[nats.sum(axis=1).argmax(), 0])


def _product(factors: Sequence[Floats], levels: Sequence[Ints]) -> Floats:
    """A pair that cannot be tied may have a level that no other has."""
    return np.asarray(math.prod(own.take(at, mode="clip") for own, at in zip(factors, levels, strict=False)))


@dataclass(frozen=True, eq=False)
class Rates:
    relation: Relation
    outward: Floats
    inward: Floats
    factors: tuple[Floats, ...]  # by term and level
    favour: tuple[
        Floats, ...
    ] = ()  # main factors whose product is over 1 in the upper stratum; none at first

    def strata(self, levels: Sequence[Ints]) -> Ints:
        return (_product(self.favour, levels) > np.ones(len(levels[0]))).astype(np.int64)

    def factor(self, levels: Sequence[Ints]) -> Floats:
        return _product(self.factors, levels)

    @cached_property
    def row_strata(self) -> Ints:
        return self.strata(self.relation.row_levels)

    @cached_property
    def tie_strata(self) -> Ints:
        return self.strata(self.relation.tie_levels)

    @cached_property
    def row_factor(self) -> Floats:
        return self.factor(self.relation.row_levels)

    @cached_property
    def tie_factor(self) -> Floats:
        return self.factor(self.relation.tie_levels)

    @cached_property
    def of_ties(self) -> Floats:
        return np.asarray(
            self.tie_factor * self.outward[self.relation.sources] * self.inward[self.relation.targets]
        )

    @cached_property
    def matrices(self) -> list[sparse.csr_array]:
        """By stratum, the factors between cells."""
        return [
            self.relation.pairs.matrix(self.row_factor * (self.row_strata == own)) for own in range(N_STRATA)
        ]

    @cached_property
    def _parts(self) -> list[tuple[sparse.csr_array, sparse.coo_array]]:
        """Of each matrix: between shared cells, and between single nodes, which need no table of groups."""
        n_shared = self.relation.pairs.n_shared
        return [(own[:n_shared, :n_shared], own[n_shared:, n_shared:].tocoo()) for own in self.matrices]

    def of_pairs(self, sources: Ints, targets: Ints) -> tuple[Floats, Ints]:
        """Their rates and their strata."""
        levels = self.relation.terms.levels(codes_of(self.relation.codings, sources, targets))
        return self.factor(levels) * self.outward[sources] * self.inward[targets], self.strata(levels)

    def tallies(self, labels: Ints, k: int, values: Floats) -> tuple[Floats, Floats]:
        """By stratum and ordered pair of groups: the ties, and those that these rates expect."""
        relation, pairs = self.relation, self.relation.pairs
        cells = (self.tie_strata * k + labels[relation.sources]) * k + labels[relation.targets]
        sending = pairs.pooled(self.outward, labels, k, True)
        receiving = pairs.pooled(self.inward, labels, k, True) if relation.data.directed else sending
        expected = np.array([sending.T @ (shared @ receiving) for shared, _ in self._parts])
        for table, (_, single) in zip(expected, self._parts, strict=True):
            amounts = single.data * self.outward[single.row] * self.inward[single.col]
            table += np.bincount(labels[single.row] * k + labels[single.col], amounts, k * k).reshape(k, k)
        return np.bincount(cells, values, N_STRATA * k * k).reshape(-1, k, k), expected.clip(0)

    def row_masses(self, labels: Ints, blocks: Floats) -> Floats:
        """By row, what its pairs expect without the attributes' factor. `blocks` is by stratum and two groups."""
        pairs, k = self.relation.pairs, blocks.shape[1]
        near, far = pairs.pooled(self.outward, labels, k) @ blocks, pairs.pooled(self.inward, labels, k)
        parts = [
            np.einsum("ij,ij->i", near[self.row_strata[at], pairs.first[at]], far[pairs.second[at]])
            for at in spans(len(pairs.first), _ROWS_AT_ONCE)
        ]
        return np.asarray(np.concatenate(parts) * pairs.sign)

    def by_node(self, labels: Ints, blocks: Floats, values: Floats, is_sent: bool) -> tuple[Floats, Floats]:
        """Each node's ties, sent or received, and what it would expect with a propensity of 1."""
        relation, data, k = self.relation, self.relation.data, blocks.shape[1]
        far, expected = self.inward if is_sent else self.outward, np.zeros(data.n_nodes)
        for matrix, table in zip(self.matrices, blocks, strict=True):
            reach = relation.pairs.reach(matrix if is_sent else matrix.T, far, labels, k)
            expected += np.einsum("ij,ij->i", reach, (table if is_sent else table.T)[labels])
        ties = np.bincount(relation.sources if is_sent else relation.targets, values, data.n_nodes)
        return ties, expected.clip(0) * (data.sends if is_sent else data.receives)

    def _with_factors(self, labels: Ints, blocks: Floats, values: Floats, n_terms: int) -> "Rates":
        relation, factors = self.relation, list(self.factors)
        masses = self.row_masses(labels, blocks) * self.row_factor / relation.copies
        for term in range(n_terms):
            rows, old = relation.row_levels[term], factors[term]
            met = np.bincount(relation.tie_levels[term], values, len(old)) / relation.copies
            expected = np.bincount(rows, masses, len(old)).clip(0) / old
            shape = _IMAGINED if term < len(relation.codings) else _likeliest_shape(met, expected)
            factors[term] = (met + shape) / (expected + shape)
            masses *= (factors[term] / old)[rows]
        return replace(self, factors=tuple(factors))

    def _with_propensity(self, labels: Ints, blocks: Floats, values: Floats, is_sent: bool) -> "Rates":
        data, old = self.relation.data, self.outward if is_sent else self.inward
        ties, expected = self.by_node(labels, blocks, values, is_sent)
        is_seen = data.sends if is_sent else data.receives
        new = is_seen * (ties + _IMAGINED_BY_NODE) / (expected + _IMAGINED_BY_NODE / old[is_seen].mean())
        if not data.directed:
            new = np.sqrt(old * new)  # both ends move at once, so each takes half the step
            return self.with_propensities(new, new)
        return self.with_propensities(*((new, self.inward) if is_sent else (self.outward, new)))

    def with_propensities(self, outward: Floats, inward: Floats) -> "Rates":
        rates = replace(self, outward=outward, inward=inward)
        vars(rates).update({name: value for name, value in vars(self).items() if name not in vars(rates)})
        vars(rates).pop("of_ties", None)  # the one cached value that depends on them
        return rates

    def improved(self, labels: Ints, blocks: Floats, values: Floats, in_detail: bool = True) -> "Rates":
        """One round, beside these groups."""
        check_for_stop()
        rates = self._with_factors(
            labels, blocks, values, len(self.factors if in_detail else self.relation.codings)
        )
        for is_sent in (True, False)[: 1 + self.relation.data.directed]:
            rates = rates._with_propensity(labels, blocks, values, is_sent)
        return rates

    def scaled(self, values: Floats) -> "Rates":
        """So that, without groups, they expect as many ties as there are."""
        met, expected = self.tallies(np.zeros(len(self.outward), np.int64), 1, values)
        root = math.sqrt((met.sum() + 1e-9) / (expected.sum() + 1e-9))
        return self.with_propensities(self.outward * root, self.inward * root)


def first_rates(relation: Relation) -> Rates:
    """Those that fit best without groups. The strata part halfway between a typical tie and a typical pair."""
    data, values, n_main = relation.data, relation.values, len(relation.codings)
    labels, blocks = np.zeros(data.n_nodes, np.int64), np.ones((N_STRATA, 1, 1))
    sent, received = (
        np.bincount(end, values, data.n_nodes) + _IMAGINED for end in (relation.sources, relation.targets)
    )
    factors = tuple(np.ones(levels.max(initial=0) + 1) for levels in relation.row_levels)
    rates, nats = (
        Rates(relation, sent * data.sends, received * data.receives, factors).scaled(values),
        -math.inf,
    )
    if not data.n_edges:
        return rates
    for turn in range(_MOST_ROUNDS):
        rates, before = rates.improved(labels, blocks, values, turn >= _MAIN_ROUNDS).scaled(values), nats
        nats = float(values @ np.log(rates.of_ties))
        if turn > _MAIN_ROUNDS and abs(nats - before) < _SETTLED:
            break
    main, masses = rates.factors[:n_main], rates.row_masses(labels, blocks)
    of_pairs = masses @ np.log(_product(main, relation.row_levels)) / masses.sum()
    of_ties = np.average(np.log(_product(main, relation.tie_levels)), weights=values)
    return replace(rates, favour=(main[0] / math.exp((of_pairs + of_ties) / 2), *main[1:]))
