"""From a graph and a method's wishes to the relations that a fit under `given` describes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from factions.base.arrays import Ints
from factions.base.errors import InputError
from factions.base.words import shown
from factions.blockmodel.given.cells import Coding, Column, coded
from factions.blockmodel.given.effects import effects_on
from factions.blockmodel.given.filling import filled
from factions.blockmodel.given.moves import Problem
from factions.blockmodel.given.rates import Relation, first_rates
from factions.blockmodel.layers import relations_of, varies
from factions.fitting.multilevel.strengths import undirected_ties, with_strength
from factions.graph.attributes import Attributes
from factions.graph.graph import Graph
from factions.graph.observed import Observed, observe
from factions.graph.subsets import among, by_sign, with_ties

Counted = Literal["equal", "ranks"]  # what a tie counts for


def columns_of(given: Attributes) -> list[Column]:
    for entry in given:
        if entry.kind == "features":
            raise InputError(
                f"given takes categories and numbers, and '{shown(entry.name)}' is a set of features. "
                "Give a few columns, each with one value for a node."
            )
    return [
        Column(own.name, np.where(own.known, own.values, np.nan), own.kind == "quantity") for own in given
    ]


class _Part(NamedTuple):
    name: Any  # of its relation; None if there is only one
    sign: float
    data: Observed


def _signed(name: Any, data: Observed) -> list[_Part]:
    parts = [_Part(name, sign, part) for sign, part in zip((1.0, -1.0), by_sign(data), strict=True)]
    return [part for part in parts if part.data.n_edges]


class Network:
    """Among the nodes that have ties. With `finds_roles`, direction counts and each group keeps to one side."""

    def __init__(
        self, graph: Graph, given: Attributes, finds_roles: bool, keeps_layers: bool, uses_weights: bool
    ) -> None:
        relations = relations_of(graph) if keeps_layers else [observe(graph)]
        relations = [data if uses_weights else replace(data, weights=None) for data in relations]
        ends = [end for data in relations for end in (data.sources, data.targets)]
        self.placed = np.bincount(np.concatenate(ends), minlength=graph.n_nodes) > 0
        if not self.placed.any():
            raise InputError(
                "The network has no observed ties, so there is nothing for given to account for."
            )
        self.finds_roles, self.relations = finds_roles, [among(data, self.placed) for data in relations]
        self._names = graph.layers if keeps_layers else (None,)
        self._columns = [column._replace(values=column.values[self.placed]) for column in columns_of(given)]
        self._fullest, side = max(self.relations, key=lambda data: data.n_edges), self.relations[0].side
        self.family = (
            side.astype(np.int64)
            if finds_roles and side is not None
            else np.zeros(self.placed.sum(), np.int64)
        )

    @cached_property
    def codings(self) -> list[Coding]:
        return coded(self._columns, self._fullest)

    @cached_property
    def _ties(self) -> list[Observed]:
        if self.finds_roles:
            return [
                data
                if data.weights is None
                else replace(data, weights=np.where(data.weights, data.weights, 1e-300))
                for data in self.relations
            ]
        return [
            ties if (ties := undirected_ties(data)).n_edges else replace(data, weights=None).undirected()
            for data in self.relations
        ]

    @property
    def countings(self) -> Sequence[Counted]:
        has_sizes = any(
            data.weights is not None and varies(abs(data.weights).round(9)) for data in self._ties
        )
        return ("equal", "ranks") if has_sizes else ("equal",)

    def problem(self, counted: Counted) -> Problem:
        parts = [part for data in self._ties for part in _signed(None, with_strength(data, counted))]
        codings = [filled(coding, self._fullest) for coding in self.codings]
        rates = [first_rates(Relation(part.data, codings)) for part in parts]
        return Problem(rates, [part.sign for part in parts])

    def effects(self, labels: Ints, assortative: bool) -> pd.DataFrame:
        """Of each relation: on whether a pair is tied, and if weights vary, on the weight that it can expect."""
        rows = []
        for name, sign, data in (
            part for entry in zip(self._names, self.relations, strict=True) for part in _signed(*entry)
        ):
            outcomes = {"tie": replace(data, weights=None)}
            if data.weights is not None and varies(data.weights):
                outcomes["weight"] = with_ties(data, data.weights > 0)
            for outcome, ties in outcomes.items():
                title = {} if name is None else {"relation": name}
                title["outcome"] = "negative " * (sign < 0) + outcome
                found = effects_on(ties, self.codings, labels, assortative)
                rows += [{"attribute": row["attribute"], **title, **row} for row in found]
        return pd.DataFrame(rows)
