"""Reading `attributes=` and `given=`: names, files, tables and matrices."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray
from scipy import sparse

from factions.base.arrays import Ints
from factions.base.errors import InputError
from factions.base.words import counted, listed, shown
from factions.graph.attributes import (
    FEW_VALUES,
    SUFFIXES,
    Attribute,
    Attributes,
    Kind,
    features,
    kind_by_title,
    listed_features,
    stray_value,
    texts,
    typed,
)
from factions.graph.graph import Graph
from factions.graph.groupings import Grouped
from factions.graph.ids import as_index, find
from factions.io.groups import inputs_behind, opened, read_grouping_on
from factions.io.marks import DAY
from factions.io.rosters import names_nodes, nodes_named, roster_of
from factions.io.times import written_days

# More columns of numbers than this are one set of features, such as words: too many to report one by one.
_MOST_SEPARATE = 30


def split_suffix(text: str) -> tuple[str, Kind | None]:
    name, _, suffix = text.rpartition(":")
    return (name, SUFFIXES[suffix]) if name and suffix in SUFFIXES else (text, None)


def _is_file(text: str) -> bool:
    return os.path.exists(Path(text).expanduser())  # noqa: PTH110 (any text, however long)


def _is_blank(attribute: Attribute) -> bool:
    if attribute.kind == "features":
        rows = attribute.matrix[attribute.known]
        return not rows.nnz or not (rows.max(axis=0) - rows.min(axis=0)).nnz
    return len(np.unique(attribute.values[attribute.known])) < 2


def _with_dates(name: str, column: pd.Series) -> pd.Series:
    """Dates that are written as in a log of ties, such as 31/03/2024, become dates."""
    if column.dtype.kind not in "OUT" or isinstance(column.dtype, pd.CategoricalDtype) or not column.count():
        return column
    if not all(
        texts(cells).str.fullmatch(f"(?i){DAY}").all() for cells in (column.dropna().head(1), column.dropna())
    ):
        return column
    try:
        dates = written_days(texts(column), name, None)
    except InputError:
        if column.nunique() <= FEW_VALUES:
            return column
        raise InputError(
            f"The dates in '{shown(name)}' could begin with the day or the month. Write them as 2024-03-31, "
            f"or write '{shown(name)}:category' if they are codes."
        ) from None
    return dates if dates.count() == column.count() else column


def _column(name: str, column: pd.Series, kind: Kind | None) -> Attribute:
    found = typed(name, column if kind == "categories" else _with_dates(name, column), kind)
    if kind is None and found.kind == "categories" and (stray := stray_value(name, column)) is not None:
        raise InputError(
            f"'{shown(name)}' holds numbers, and also '{shown(stray)}'. Leave such cells blank, or write "
            f"'{shown(name)}:category' if its values are codes."
        )
    return found


def _columns(table: pd.DataFrame, name: str, kind: Kind | None = None) -> list[Attribute]:
    """Of a table that is in the order of the nodes."""
    is_number, found = np.array([dtype.kind in "biuf" for dtype in table.dtypes], bool), []
    if is_number.sum() > _MOST_SEPARATE:
        many, table = table.loc[:, is_number], table.loc[:, ~is_number]
        is_sparse = all(isinstance(dtype, pd.SparseDtype) for dtype in many.dtypes)
        values = many.sparse.to_coo() if is_sparse else many.to_numpy(np.float64, na_value=np.nan)
        found = [features(name, values, tuple(many.columns))]
    titles = [split_suffix(str(title)) for title in table.columns]
    return found + [_column(title, table.iloc[:, at], own or kind) for at, (title, own) in enumerate(titles)]


def _as_table(matrix: Any, name: str) -> pd.DataFrame:
    table = pd.DataFrame(matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)).infer_objects()
    return table.add_prefix(f"{name} ") if table.shape[1] > 1 else table.set_axis([name], axis=1)


def _require_rows(matrix: Any, name: str, n_nodes: int) -> None:
    if matrix.ndim not in (1, 2) or matrix.shape[0] != n_nodes:
        size = counted(matrix.shape[0], "row") if matrix.ndim in (1, 2) else f"{matrix.ndim} dimensions"
        raise InputError(
            f"{name} has {size}, and the network has {counted(n_nodes, 'node')}. "
            "It needs a row for each node, in the order of g.nodes."
        )


def _of_matrix(matrix: Any, name: str, n_nodes: int) -> list[Attribute]:
    _require_rows(matrix, name, n_nodes)
    matrix = matrix.reshape(n_nodes, -1)
    if matrix.dtype.kind in "biuf":
        whole = features(name, matrix, tuple(range(matrix.shape[1])))
        if whole.kind == "categories" or matrix.shape[1] > _MOST_SEPARATE:
            return [whole]
    found = _columns(_as_table(matrix, name), name)
    return [entry for entry in found if not _is_blank(entry)] or found[:1]


def _of_table(table: pd.DataFrame, name: str, graph: Graph, kind: Kind | None = None) -> list[Attribute]:
    """Indexed by id. One that repeats its nodes lists their features, perhaps with an amount."""
    nodes = find(graph.ids, table.index)
    if not (nodes >= 0).any():
        raise InputError(f"{name} names none of the network's nodes. Check that both use the same ids.")
    if table.index.is_unique:
        rows = np.full(graph.n_nodes, -1)
        rows[nodes[nodes >= 0]] = np.flatnonzero(nodes >= 0)
        return _columns(table.reset_index(drop=True).reindex(rows), name, kind)
    if table.shape[1] == 1 or (table.shape[1] == 2 and table.dtypes.iloc[1].kind in "iuf"):
        amounts = table.iloc[:, 1].to_numpy(np.float64, na_value=1.0) if table.shape[1] == 2 else 1.0
        return [listed_features(name, graph.n_nodes, nodes, table.iloc[:, 0], amounts)]
    twice = table.index[table.index.duplicated()][0]
    raise InputError(
        f"{name} lists '{shown(twice)}' twice. Give a row for each node, or rows of node, feature and amount."
    )


def _of_groups(groups: Any, name: str, graph: Graph) -> list[Attribute]:
    grouping = read_grouping_on(groups, name, graph.ids)
    return [
        listed_features(name, graph.n_nodes, grouping.node, pd.Series(grouping.names.take(grouping.group)))
    ]


def _of_text(text: str, option: str, graph: Graph) -> list[Attribute]:
    columns = {str(title): column for title, column in graph.attributes.items()}
    name, kind = (text, None) if text in columns else split_suffix(text)
    if name in columns:
        return [_column(name, columns[name], kind)]
    if not _is_file(name):
        raise InputError(
            f"{option}: '{shown(name)}' is neither a node attribute nor a file. "
            f"The attributes are: {listed(list(columns), 20) or 'none'}."
        )
    title = Path(name).name.partition(".")[0]
    if isinstance(saved := opened(name), Grouped):
        return _of_groups(saved, title, graph)
    return _of_table(roster_of(name, graph.ids), title, graph, kind)


def _by_node(table: Any, graph: Graph) -> pd.DataFrame:
    """An index that names nodes holds the ids, unless it only counts the rows of a table with a column of ids."""
    if not isinstance(table, pd.DataFrame) or not (n_named := nodes_named(graph.ids, table.index)):
        return roster_of(table, graph.ids)
    if table.index.name is not None or table.index.dtype.kind != "i":
        return table
    rivals = (column for title, column in table.items() if kind_by_title(str(title)) != "quantity")
    if any(nodes_named(graph.ids, column) >= max(n_named, 2) for column in rivals):
        return roster_of(table, graph.ids)
    # A title such as "team" may head ids or an attribute. Here no column names every node, and the index does.
    if n_named == len(table) == graph.n_nodes:
        return table
    is_long = table.shape[1] <= 3 and not (table.index.is_unique and len(table) <= graph.n_nodes)
    return roster_of(table, graph.ids) if is_long or names_nodes(list(map(str, table.columns))) else table


def _is_named(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_matrix(value: Any) -> bool:
    return isinstance(value, np.ndarray) or sparse.issparse(value)


def _is_by_node(value: Mapping[Any, Any], graph: Graph) -> bool:
    return bool(len(value) and (find(graph.ids, value) >= 0).any())


def _titles(parts: Sequence[Any], name: str) -> list[str]:
    """For the parts of a list, in case they have no names of their own."""
    are_several = sum(not _is_named(part) for part in parts) > 1
    return [f"{name} {at + 1}" if are_several else name for at in range(len(parts))]


def _holds_columns(value: Any) -> bool:
    kinds = Mapping | pd.Series | np.ndarray | ExtensionArray | Grouped
    return isinstance(value, kinds) or sparse.issparse(value) or isinstance(value, pd.DataFrame)


def _read(value: Any, name: str, graph: Graph) -> list[Attribute]:
    if _is_named(value):
        return _of_text(os.fspath(value), name, graph)
    if isinstance(value, Grouped):
        return _of_groups(value, name, graph)
    if _is_matrix(value):  # one kind of sparse matrix is a mapping too
        return _of_matrix(value, name, graph.n_nodes)
    if isinstance(value, ExtensionArray):
        _require_rows(value, name, graph.n_nodes)
        return _columns(pd.DataFrame({name: value}), name)
    if isinstance(value, Mapping):
        if not _is_by_node(value, graph) and all(
            _holds_columns(part) or isinstance(part, list) for part in value.values()
        ):
            return [entry for title, part in value.items() for entry in _renamed(part, str(title), graph)]
        if all(isinstance(part, Mapping) for part in value.values()):
            return _of_table(pd.DataFrame(list(value.values()), as_index(value)), name, graph)
        value = pd.Series(list(value.values()), as_index(value))
    if isinstance(value, pd.Series):
        return _of_table(value.to_frame(name if value.name is None else value.name), name, graph)
    if isinstance(value, pd.DataFrame) or hasattr(value, "to_pandas"):
        return _of_table(_by_node(value, graph), name, graph)
    if not isinstance(value, list | tuple | pd.Index):
        raise InputError(
            f"{name} takes names of node attributes, a table by node or a matrix, not a {type(value).__name__}."
        )
    are_parts = all(_is_named(part) or _holds_columns(part) for part in value)
    if are_parts and (len(value) != graph.n_nodes or _asked(value, graph)):
        parts = zip(_titles(value, name), value, strict=True)
        return [entry for title, part in parts for entry in _read(part, title, graph)]
    return _of_matrix(pd.DataFrame(list(value)).to_numpy(), name, graph.n_nodes)


def _renamed(value: Any, title: str, graph: Graph) -> list[Attribute]:
    """A Series takes the name that it was listed under."""
    found = _read(value.rename(title) if isinstance(value, pd.Series) else value, title, graph)
    return [replace(found[0], name=split_suffix(title)[0])] if len(found) == 1 else found


def _is_known(text: str, graph: Graph) -> bool:
    titles = set(map(str, graph.attributes))
    return any(name in titles or _is_file(name) for name in (text, split_suffix(text)[0]))


def without_commas(value: Any, graph: Graph) -> Any:
    """Text that lists several names, as the shell gives them, becomes a list; also within a list of names."""
    parts = [value] if isinstance(value, str) else value
    if not isinstance(parts, list | tuple) or not all(isinstance(part, str) for part in parts):
        return value
    if len(parts) == graph.n_nodes > 1:
        return value  # a label for each node
    names = [
        name
        for part in parts
        for name in ([part] if "," not in part or _is_known(part, graph) else map(str.strip, part.split(",")))
    ]
    return names if len(names) > len(parts) else value


def _asked(value: Any, graph: Graph) -> tuple[str, ...] | None:
    """The names and paths, if it consists of such."""
    parts = value if isinstance(value, list | tuple) else [value]
    if all(_is_named(part) and _is_known(os.fspath(part), graph) for part in parts):
        return tuple(map(os.fspath, parts))
    return None


def _faults(entries: list[Attribute], option: str) -> Iterator[str]:
    names = [entry.name for entry in entries]
    for entry in entries:
        name = f"{option}: '{shown(entry.name)}'"
        if not entry.known.any():
            yield f"{name} is missing for every node. Leave it out."
        elif _is_blank(entry):
            yield f"{name} is the same for every node that has it, so it can tell nothing. Leave it out."
        elif names.count(entry.name) > 1:
            yield f"{name} is given twice."


def read_attributes(value: Any, option: str, graph: Graph) -> Attributes | None:
    """None if there are none."""
    if isinstance(value, Attributes):
        if value.entries[0].n_nodes != graph.n_nodes:
            raise InputError(f"{option} was read for another network.")
        return value
    value = without_commas(value, graph)
    if value is None or (isinstance(value, list | tuple | Mapping) and not len(value)):
        return None
    if not (entries := _read(value, option, graph)):
        raise InputError(f"{option} has no columns besides the nodes' ids.")
    for fault in _faults(entries, option):
        raise InputError(fault)
    asked = _asked(value, graph)
    parts = [split_suffix(part)[0] for part in asked or ()] or (value if isinstance(value, list) else [value])
    files = [part for part in parts if not (isinstance(part, str) and part in graph.attributes)]
    paths = tuple(path for part in files for path in inputs_behind(part).paths)
    return Attributes(tuple(entries), asked, paths)


def _of_new_matrix(matrix: Any, name: str, fitted: Attributes, n_new: int) -> list[Attribute]:
    """It is read as the fit's was: as one attribute, or as one for each column."""
    if matrix.ndim not in (1, 2) or matrix.shape[0] != n_new:
        raise InputError(f"{name} needs a row for each of the {counted(n_new, 'new node')}.")
    matrix = matrix.reshape(n_new, -1)
    is_alone = len(fitted) == 1 and not fitted.names[0].startswith(f"{name} ")
    entry = next((each for each in fitted if is_alone or each.name == name), None)
    if entry is None or entry.kind == "quantity" or matrix.shape[1] == 1:
        return _columns(_as_table(matrix, name), name)
    if entry.kind == "features" and matrix.shape[1] != len(entry.names):
        raise InputError(f"{name} has {matrix.shape[1]:,} columns, and the fit {len(entry.names):,}.")
    own = entry.names if entry.kind == "features" else tuple(range(matrix.shape[1]))
    return [features(entry.name, matrix, own)]


def _of_new(value: Any, name: str, fitted: Attributes, graph: Graph, nodes: Ints) -> list[Attribute]:
    """A matrix has rows for the new nodes alone, also in a list or under a name."""
    if _is_matrix(value):
        return _of_new_matrix(value, name, fitted, len(nodes))
    if isinstance(value, list | tuple) and any(map(_is_matrix, value)):
        parts = zip(_titles(value, name), value, strict=True)
        return [entry for title, part in parts for entry in _of_new(part, title, fitted, graph, nodes)]
    if isinstance(value, dict) and not _is_by_node(value, graph) and any(map(_is_matrix, value.values())):
        return [
            entry
            for title, part in value.items()
            for entry in (
                _of_new_matrix(part, split_suffix(str(title))[0], fitted, len(nodes))
                if _is_matrix(part)
                else _of_new({title: part}, name, fitted, graph, nodes)
            )
        ]
    return [entry.take(nodes) for entry in _read(value, name, graph)]


def attributes_of_new(value: Any, fitted: Attributes, graph: Graph, rank: Ints) -> dict[str, Attribute]:
    """By name, for the nodes of this graph that are new. `rank` numbers those from 0, and is negative for others."""
    nodes, names = np.flatnonzero(rank >= 0), fitted.names
    if value is None:
        columns = {str(name): column for name, column in graph.attributes.items()}
        return {
            name: typed(name, _with_dates(name, columns[name])).take(nodes)
            for name in names
            if name in columns
        }
    found = _of_new(value, "attributes", fitted, graph, nodes)
    if len(found) == len(names) == 1:
        found = [replace(found[0], name=names[0])]
    if not any(entry.name in names for entry in found):
        raise InputError(f"attributes has none of those that the fit was given: {listed(names)}.")
    return {entry.name: entry for entry in found}
