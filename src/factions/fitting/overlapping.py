"""Results in which a node can be in several communities, or in none."""

import itertools
from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pandas as pd

from factions.base.arrays import Flags, Floats, Ints, offsets
from factions.base.docstrings import with_shared_parameters
from factions.base.errors import number
from factions.base.records import require, require_positions
from factions.base.words import counted, listed
from factions.fitting.fitted import FittedResult
from factions.fitting.result import Meaning, Members


@with_shared_parameters
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class OverlappingResult(FittedResult):
    """Communities of which a node can be in several, or in none.

    The fit's own groups are its *columns*. The threshold turns them into communities.

    Attributes
    ----------
    $result_attributes $fitted_attributes $overlapping_attributes

    Examples
    --------
    >>> import factions as fx
    >>> cliques = [(a, b) for low in (0, 9) for a in range(low, low + 10) for b in range(low, a)]
    >>> fx.bigclam(cliques, k=2).shared
    (9,)
    """

    _membership_is: ClassVar[Meaning] = "strength"

    threshold: Annotated[float, "threshold"]
    objective_trace: Annotated[Floats, "objective_trace"]
    column_order: Annotated[Ints | None, "column_order"] = None

    def _check(self) -> None:
        number("threshold", self.threshold, 0, 1)
        require(self.objective_trace.ndim == 1 and self.objective_trace.dtype.kind == "f")
        if (order := self.column_order) is not None:
            require_positions(order, len(order), max(self._n_columns, self.graph.n_nodes), distinct=True)
            require(self.group_names is None or len(self.group_names) == len(order))
        super()._check()

    @property
    @abstractmethod
    def _fitted(self) -> Members:
        """Every membership above zero, by column."""

    def _counts(self, fitted: Members) -> Flags:
        """Which memberships make a node a member."""
        return fitted.value >= self.threshold

    def _preference(self, members: Members) -> Floats:
        """What decides a node's strongest community."""
        return members.value

    @cached_property
    def _columns(self) -> Ints:
        """The column of each community: largest first, none empty and no two alike."""
        counts = self._counts(self._fitted)
        nodes, columns = self._fitted.node[counts], self._fitted.community[counts]
        sizes, by_column = np.bincount(columns), nodes[np.argsort(columns, kind="stable")]
        bounds, used = offsets(sizes), np.flatnonzero(sizes)
        ranked = used[np.lexsort((by_column[bounds[used]], -sizes[used]))].tolist()
        if self.column_order is not None:
            unordered = set(ranked) - set(self.column_order.tolist())
            kept = self.column_order[np.isin(self.column_order, used)].tolist()
            ranked = kept + [column for column in ranked if column in unordered]
        distinct: dict[bytes, int] = {}
        for column in ranked:
            distinct.setdefault(by_column[bounds[column] : bounds[column + 1]].tobytes(), column)
        return np.array(list(distinct.values()), np.int64)

    @property
    def names(self) -> tuple[Any, ...]:
        """A tuple with a name for each community: from a prior or an alignment, or else its number.

        Among named communities, one that only a change of threshold brought out is "other" and its column.
        """
        if self.column_order is None or self.group_names is None:
            return tuple(range(self.k))
        named = dict(zip(self.column_order.tolist(), self.group_names, strict=True))
        return tuple(named.get(column, f"other {column}") for column in self._columns.tolist())

    @property
    def _numbers(self) -> Ints:
        if self.column_order is None or self.group_numbers is None:
            return np.arange(self.k)
        known = dict(zip(self.column_order.tolist(), self.group_numbers, strict=True))
        spare = itertools.count(max(self.group_numbers, default=-1) + 1)
        return np.array(
            [known[at] if at in known else next(spare) for at in self._columns.tolist()], np.int64
        )

    def _reordered(self, order: Ints) -> Self:
        return replace(self, column_order=self._columns[order])

    def _all_columns(self, n_columns: int) -> Ints:
        """The communities' columns, then those that make no community."""
        return np.concatenate([self._columns, np.setdiff1d(np.arange(n_columns), self._columns)])

    def _by_community(self, kept: Flags | bool) -> Members:
        fitted = self._fitted
        community = np.full(int(fitted.community.max(initial=-1)) + 1, -1)
        community[self._columns] = np.arange(len(self._columns))
        entries = np.flatnonzero(kept & (community[fitted.community] >= 0))
        entries = entries[np.lexsort((community[fitted.community[entries]], fitted.node[entries]))]
        return Members(fitted.node[entries], community[fitted.community[entries]], fitted.value[entries])

    @cached_property
    def _members(self) -> Members:
        return self._by_community(self._counts(self._fitted))

    @property
    def _shares(self) -> Members:
        return self._by_community(True)

    @cached_property
    def _strongest(self) -> Ints:
        members, labels = self._members, np.full(self.graph.n_nodes, -1)
        order = np.lexsort((-self._preference(members), members.node))
        nodes, first = np.unique(members.node[order], return_index=True)
        labels[nodes] = members.community[order[first]]
        return labels

    def with_threshold(self, threshold: float) -> Self:
        """Change the membership from which a node counts as a member, without fitting again.

        Parameters
        ----------
        threshold : float
            From 0 to 1. Communities that become empty, or the same as another, are dropped.

        Returns
        -------
        OverlappingResult
            A copy of the same class.

        Examples
        --------
        >>> import factions as fx
        >>> result = fx.bigclam(fx.example("karate"), k=2)
        >>> len(result.with_threshold(0.5).unassigned) > len(result.unassigned)
        True
        """
        return replace(self, threshold=number("threshold", threshold, 0, 1))

    @property
    def trace(self) -> pd.Series:
        """A Series of the objective after each round of the search, in nats."""
        return pd.Series(self.objective_trace, name="objective", copy=True).rename_axis("round")

    @property
    def shared(self) -> tuple[Any, ...]:
        """A tuple of the nodes in several communities, those in most first."""
        counts = np.bincount(self._members.node, minlength=self.graph.n_nodes)
        return tuple(self.graph.ids.take(np.argsort(-counts, kind="stable")[: (counts > 1).sum()]).tolist())

    def _outcome(self) -> str:
        outsiders = f" and {len(self.unassigned):,} in none" if self.unassigned else ""
        overlap = f", with {counted(len(self.shared), 'node')} in several{outsiders}"
        return super()._outcome() + overlap * (self.k > 0)

    def _overlap_lines(self) -> list[str]:
        kinds = (self.shared, f"several {self._called[1]}"), (self.unassigned, "none")
        return [
            f"In {where}: {counted(len(nodes), 'node')}{': ' + listed(nodes) if nodes else ''}."
            for nodes, where in kinds
        ]

    def _figures(self) -> dict[str, Any]:
        overlap = {"threshold": self.threshold, "shared": self.shared, "unassigned": self.unassigned}
        return overlap | {"trace": self.objective_trace} | super()._figures()
