"""Groups as users give them: a result, a mapping of labels, a table, or a list of sets."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from factions.base.arrays import Ints, run_starts
from factions.base.errors import InputError
from factions.graph.ids import as_index, canonical_order, find, locate
from factions.runtime.files import NO_INPUTS, Inputs


@dataclass(frozen=True)
class Grouping:
    """An entry for each membership, sorted by node. `ids` may also hold nodes that are in no group."""

    ids: pd.Index
    node: Ints
    group: Ints
    names: pd.Index
    # By node: its only or strongest group, or -1. None if some node has several and no strongest.
    labels: Ints | None
    # Whether a node without a group is known to be in none. Among plain labels it is merely unknown.
    is_cover: bool
    lists_only_members: bool = False
    inputs: Inputs = NO_INPUTS
    numbers: Ints | None = None  # by group, its value in the `.labels` of the result that it came from
    next_number: int = 0  # lower numbers belonged to earlier groups, which may have gone

    @property
    def k(self) -> int:
        return len(self.names)

    def on(self, ids: pd.Index, where: str | None = None) -> "Grouping":
        """The same groups over other nodes. A node not among them is refused if `where` is given, else left out."""
        position = find(ids, self.ids) if where is None else locate(ids, self.ids, where)
        node, known = position[self.node], position >= 0
        order = np.lexsort((self.group, node))[np.count_nonzero(node < 0) :]
        labels = None
        if self.labels is not None:
            labels = np.full(len(ids), -1)
            labels[position[known]] = self.labels[known]
        return replace(self, ids=ids, node=node[order], group=self.group[order], labels=labels)


class Grouped(ABC):
    """A result, to the layers below it."""

    @property
    @abstractmethod
    def _grouping(self) -> Grouping: ...


def _numbered(values: Iterable[Any], name: str) -> tuple[Ints, pd.Index]:
    """Each value's position among the distinct values, in canonical order; -1 for a missing one."""
    try:
        codes, distinct = pd.factorize(as_index(values))
    except TypeError:
        raise InputError(f"{name} holds a value that cannot be a node or a group, such as a list.") from None
    distinct = as_index(distinct)
    order = canonical_order(distinct)
    return np.append(np.argsort(order), -1)[codes], distinct.take(order)


def _from_entries(ids: pd.Index, node: Ints, group: Ints, names: pd.Index, strength: Any = None) -> Grouping:
    kept = np.flatnonzero(group >= 0)
    keys, first = np.unique(node[kept] * len(names) + group[kept], return_index=True)
    node, group = np.divmod(keys, max(len(names), 1))
    labels = np.full(len(ids), -1)
    rising = np.arange(len(node)) if strength is None else np.lexsort((-group, strength[kept[first]]))
    labels[node[rising]] = group[rising]
    overlaps = len(run_starts(node)) < len(node)
    return Grouping(
        ids,
        node,
        group,
        names,
        None if overlaps and strength is None else labels,
        overlaps or strength is not None,
    )


def _from_columns(nodes: Any, groups: Any, name: str, strength: Any = None) -> Grouping:
    is_ours = getattr(groups, "name", None) == "community"  # a result's own labels, where -1 means none
    if is_ours:
        groups = groups.astype(object).mask(groups.isin([-1, "-1"]))
    node, ids = _numbered(nodes, name)
    if (node < 0).any():
        raise InputError(f"{name}, row {np.argmin(node) + 1}: the node is missing.")
    group, names = _numbered(groups, name)
    has_numbers = is_ours and all(str(name).isdecimal() and len(str(name)) < 10 for name in names)
    numbers = np.array([int(name) for name in names], np.int64) if has_numbers else None
    is_distinct = numbers is not None and len(set(numbers.tolist())) == len(names)
    return replace(_from_entries(ids, node, group, names, strength), numbers=numbers if is_distinct else None)


def _is_set(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str | bytes)


def _refuse_pairs(entries: Any, name: str) -> None:
    """Rows of node and group have the form of groups of two. In lists, only a repeated group betrays them."""
    if not len(entries) or not all(
        isinstance(pair, tuple | list | np.ndarray) and len(pair) == 2 for pair in entries
    ):
        return
    if isinstance(entries[0], tuple) or len({repr(group) for _, group in entries}) < len(entries):
        raise InputError(
            f"{name} is a list of pairs. If each is a node and its group, pass dict(pairs), or "
            "pd.DataFrame(pairs) where groups overlap. If each is a group of two nodes, make it a set."
        )


def _from_sets(sets: list[Any], names: pd.Index, name: str) -> Grouping:
    node, ids = _numbered((member for members in sets for member in members), name)
    if (node < 0).any():
        raise InputError(f"{name} has a missing value among its members.")
    group = np.repeat(np.arange(len(sets)), [len(members) for members in sets])
    return replace(_from_entries(ids, node, group, names), is_cover=True, lists_only_members=True)


def is_membership_matrix(value: Any) -> bool:
    if not isinstance(value, pd.DataFrame | np.ndarray) or value.ndim != 2 or not value.size:
        return False
    cells = np.asarray(value)
    return cells.dtype.kind in "bf" and bool(((cells >= 0) & (cells <= 1)).all())


def as_grouping(value: Any, name: str) -> Grouping:
    if isinstance(value, Grouping):
        return value
    if isinstance(value, Grouped):
        return value._grouping
    if is_membership_matrix(value):
        raise InputError(f"{name} is a matrix of memberships. Pass the result, or one label for each node.")
    if isinstance(value, pd.DataFrame) and value.shape[1] >= 2:
        strength = (
            pd.to_numeric(value["membership"], errors="coerce").to_numpy() if "membership" in value else None
        )
        return _from_columns(value.iloc[:, 0], value.iloc[:, 1], name, strength)
    if isinstance(value, pd.Series):
        return _from_columns(value.index, value, name)
    if isinstance(value, Mapping):
        if value and all(isinstance(entry, set | frozenset | list) for entry in value.values()):
            return _from_sets(
                list(value.values()), as_index(value), name
            )  # from a group's name to its members
        return _from_columns(value.keys(), value.values(), name)
    if hasattr(value, "is_directed") or hasattr(value, "n_edges"):
        raise InputError(f"{name} is a network, not a grouping. For an example's groups, pass its .truth.")
    if np.iterable(value) and not isinstance(value, str | bytes | pd.DataFrame):
        entries = value if isinstance(value, np.ndarray) and value.ndim == 1 else list(value)
        if all(_is_set(entry) for entry in entries):
            _refuse_pairs(entries, name)
            return _from_sets(list(entries), as_index(np.arange(len(entries))), name)
        return _from_columns(np.arange(len(entries)), entries, name)
    raise InputError(f"{name} must be a result, a mapping from node to group, or a list of sets of nodes.")
