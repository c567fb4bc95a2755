"""A relation's ties as observed, group by group, and the pattern that they make."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.blockmodel.activity import without_activity
from factions.blockmodel.estimates import Cells, ratio
from factions.blockmodel.layers import Scheme, varies
from factions.blockmodel.naming import levels_differ, name_pattern
from factions.blockmodel.values import normal_scores
from factions.graph.dyads import Dyads
from factions.graph.observed import Observed
from factions.graph.subsets import by_sign, with_ties

_CLEAR_CHI_SQUARE = 10  # for each cell; chance gives about 1, so by judgement ties then outrank weights


class BlockTables:
    """Of a relation, or of one of the layers into which its scheme cuts it."""

    def __init__(self, data: Observed, labels: Ints, scheme: Scheme) -> None:
        self.data, self.labels, self.scheme = data, labels, scheme
        self.cells = Cells(data, labels, assortative=False)

    @cached_property
    def parts(self) -> dict[str, "BlockTables"]:
        if self.scheme.signed:
            names, parts, scheme = (
                ("positive", "negative"),
                by_sign(self.data),
                self.scheme._replace(signed=False),
            )
        elif self.scheme.reciprocal:
            is_mutual, names = Dyads.of(self.data).reverse >= 0, ("mutual", "one-way")
            parts = with_ties(self.data, is_mutual), with_ties(self.data, ~is_mutual)
            scheme = self.scheme._replace(reciprocal=False)
        else:
            return {}
        return {name: BlockTables(part, self.labels, scheme) for name, part in zip(names, parts, strict=True)}

    def below(self, name: Any = None) -> Iterator[tuple[str, "BlockTables"]]:
        """Its parts and theirs, with names such as "advice, mutual"."""
        for own, part in self.parts.items():
            full = own if name is None else f"{name}, {own}"
            yield full, part
            yield from part.below(full)

    @property
    def has_values(self) -> bool:
        return self.scheme.signed or "normal" in self.scheme.family

    @property
    def density(self) -> Floats:
        return ratio(self.cells.ties, self.cells.pairs)

    @property
    def blocks(self) -> Floats:
        if not self.has_values and (self.scheme.family == "bernoulli" or self.data.weights is None):
            return self.density
        return ratio(
            self.cells.sums(self.data.weights), self.cells.ties if self.has_values else self.cells.pairs
        )

    def titled(self) -> Iterator[tuple[str, Floats, bool]]:
        """The tables for a summary, each with its title and whether it has a direction."""
        directed = self.data.directed
        if self.scheme.family == "poisson":
            yield "Mean count per pair", self.blocks, directed
        else:
            yield "Density of ties", self.density, directed
        if self.has_values:
            yield "Mean weight of a tie", self.figure()[0], directed

    def figure(self) -> tuple[Floats, str]:
        """A value for each cell, NaN if it has none, and what it measures."""
        cells = self.cells
        if self.has_values:
            return np.where(cells.ties > 0, self.blocks, np.nan), "Mean weight of a tie"
        title = "Mean count for a pair" if self.scheme.family == "poisson" else "Share of pairs tied"
        return np.where(cells.pairs > 0, self.blocks, np.nan), title

    @cached_property
    def _scores(self) -> tuple[Floats, Floats]:
        """Each cell's mean and variance of the weights' scores, which overall are 0 and 1."""
        cells, weights = self.cells, self.data.weights
        assert weights is not None
        scores = normal_scores(weights)[0]
        if self.scheme.activity:
            scores = without_activity(self.data, scores, self.labels)[0]
        totals, squares = (cells.sums(moment) for moment in scores.T)
        means = ratio(totals, cells.ties)
        return means, (squares - totals * means + 1) / (cells.ties + 1)

    @cached_property
    def weights_lead(self) -> bool:
        """Whether the groups differ more clearly in their ties' weights than in how many ties they have."""
        cells = self.cells
        if self.scheme.signed:
            return self.parts["positive"].weights_lead
        if not self.has_values or cells.k == 1 or not varies(self.data.weights):
            return False
        by_weights = -(cells.ties * np.log(self._scores[1])).sum()
        expected = cells.pairs * ratio(cells.ties.sum(), cells.pairs.sum())
        by_ties = ratio((cells.ties - expected) ** 2, expected).sum()
        return bool(by_weights > by_ties and by_ties < _CLEAR_CHI_SQUARE * cells.k**2)

    def pattern(self, sizes: Ints, side: Ints | None, must_differ: bool) -> str:
        """Of a signed relation, that of its positive ties, unless weights lead. `side` is by group."""
        if self.scheme.signed and not self.weights_lead:
            return self.parts["positive"].pattern(sizes, side, must_differ)
        cells = self.cells
        if self.weights_lead:
            means, variances = self._scores
            level, error = means - means[cells.pairs > 0].min(), np.sqrt(variances / (cells.ties + 1))
        else:
            counts = cells.sums(self.data.weights) if self.scheme.family == "poisson" else cells.ties
            level, error = ratio(counts, cells.pairs), ratio(np.sqrt(counts + 1), cells.pairs, 1.0)
        # The groups may differ only in their weights' spread, in which ties are returned, or in another relation.
        must_differ = must_differ or self.weights_lead or self.scheme.reciprocal
        if must_differ and not levels_differ(level[cells.pairs > 0], error[cells.pairs > 0]):
            return "mixed"
        return name_pattern(level * (cells.pairs > 0), error, sizes, side)
