"""Other libraries' graphs, matrices and tables. None of those libraries is imported here."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from factions.base.errors import InputError
from factions.base.words import shown
from factions.graph.build import Rows
from factions.graph.ids import as_index
from factions.io.attributed import attributed_rows
from factions.io.columns import assign_roles, named_ends
from factions.io.frames import distinct_names, frame_rows, refuse_indicator_table, refuse_other_layouts
from factions.io.matrices import matrix_rows
from factions.io.options import Options
from factions.io.rosters import frame_roster, lone_nodes


def _comes_from(value: Any, library: str) -> bool:
    return any(kind.__module__.split(".")[0] == library for kind in type(value).__mro__)


def _check_direction(graph: Any, options: Options) -> None:
    if options.directed and not graph.is_directed():
        raise InputError("The graph is undirected, so directed=True cannot apply. Convert it first.")


def _attribute_table(records: list[dict[Any, Any]]) -> pd.DataFrame:
    if not any(records):
        return pd.DataFrame()
    try:
        return pd.DataFrame(records)
    except OverflowError:  # a whole number that no float can hold
        return pd.DataFrame(records, dtype=object)


def _from_networkx(graph: Any, options: Options) -> Rows:
    _check_direction(graph, options)
    position = {node: place for place, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    default = {"weight": 1} if any("weight" in data for _, _, data in edges) else {}  # networkx's own
    columns = _attribute_table([{**data, **default, **data} for _, _, data in edges])
    ends = [(position[source], position[target]) for source, target, _ in edges]
    nodes = _attribute_table([data for _, data in graph.nodes(data=True)])
    return attributed_rows(
        "the networkx graph", as_index(graph), ends, columns, nodes, graph.is_directed(), options
    )


def _from_igraph(graph: Any, options: Options) -> Rows:
    _check_direction(graph, options)
    nodes = pd.DataFrame({name: graph.vs[name] for name in graph.vs.attributes()})
    ids = as_index(nodes["name"].tolist() if "name" in nodes else np.arange(graph.vcount()))
    if ids.is_unique and not ids.hasnans:
        nodes = nodes.drop(columns="name", errors="ignore")
    else:
        ids = as_index(np.arange(graph.vcount()))
    edges = _attribute_table([edge.attributes() for edge in graph.es] if graph.es.attributes() else [])
    return attributed_rows(
        "the igraph graph", ids, graph.get_edgelist(), edges, nodes, graph.is_directed(), options
    )


def _with_row_labels(frame: pd.DataFrame) -> pd.DataFrame:
    """A matrix that was read without index_col= has its row labels in a first column, or none."""
    names = list(frame.columns)
    if not isinstance(frame.index, pd.RangeIndex) or len(frame) < 3 or named_ends(names):
        return frame
    if len(names) == len(frame) + 1 and set(map(str, frame.iloc[:, 0])) == set(map(str, names[1:])):
        return frame.iloc[:, 1:].set_axis(frame.iloc[:, 0].tolist())
    numeric = all(kind.kind in "biuf" for kind in frame.dtypes)
    if len(names) == len(frame) > 3 and numeric and not np.diagonal(frame.fillna(0)).any():
        return frame.set_axis(frame.columns)
    return frame


def _is_matrix(frame: pd.DataFrame) -> bool:
    if frame.shape[0] != frame.shape[1] or frame.empty or not frame.index.is_unique:
        return False
    if set(map(str, frame.index)) != set(map(str, frame.columns)):
        return False
    # With default labels, two pairs or three triples have the shape of a matrix too.
    return not isinstance(frame.index, pd.RangeIndex) or len(frame) > 3 or not np.diagonal(frame).any()


def _from_frame(frame: pd.DataFrame, name: str, options: Options) -> Rows:
    titles = list(frame.columns)
    if options.source is None and options.target is None:
        if frame.index.name is not None and frame.columns.name is not None and not named_ends(titles):
            raise InputError(
                f"{name} is a cross-table whose rows and columns have different labels. To list its ties a "
                "row each, pass its .stack().reset_index(name='weight')."
            )
        refuse_indicator_table(frame, name)
    roles = assign_roles(titles, name, options.source, options.target, options.weight)
    for end, wanted, at in (
        ("source", options.source, roles.source),
        ("target", options.target, roles.target),
    ):
        if wanted is None and len(titles) > 2 and frame.dtypes.iloc[at].kind == "M":
            raise InputError(
                f"{name}: '{shown(titles[at])}' holds times, so it is hardly the {end}. Name the two ends "
                "with source= and target= (--source, --target)."
            )
    unnamed = titles == list(range(len(titles)))
    if unnamed and options.weight == "auto" and len(titles) > 2 and frame[2].dtype.kind in "iuf":
        roles = roles._replace(weight=None if 2 in roles[:2] else 2)
    frame = frame.set_axis(distinct_names([""] * len(titles) if unnamed else titles), axis=1)
    rows = frame_rows(frame, roles, name, options)
    refuse_other_layouts(frame, roles, rows, options)
    return rows


def _from_pairs(pairs: Iterable[Any], options: Options) -> Rows:
    records = []
    for number, pair in enumerate(pairs, 1):
        if isinstance(pair, str | bytes) or not hasattr(pair, "__len__") or len(pair) not in (2, 3):
            raise InputError(
                f"Row {number} is {shown(repr(pair))}; expected (source, target) or (source, target, weight)."
            )
        source, target, *rest = pair
        data = {} if not rest else rest[0] if isinstance(rest[0], Mapping) else {"weight": rest[0]}
        records.append({**data, "source": source, "target": target})
    if not records:
        raise InputError("The list of edges is empty. Give it at least one (source, target) pair.")
    frame = pd.DataFrame(records, dtype=object)
    if frame.shape == (3, 3) and set(map(str, frame.to_numpy().flat)) <= {"0", "1", "0.0", "1.0"}:
        raise InputError("The list is a matrix of 0s and 1s, not a list of edges. Pass it as np.array(rows).")
    values = frame.columns.drop(["source", "target"])
    with suppress(OverflowError):  # a whole number that no float can hold
        frame[values] = frame[values].infer_objects()
    rows = _from_frame(frame, "the list of edges", options)
    rows.notes.pop(0)  # the columns' names are ours, not the user's
    return rows


def read_frame(frame: pd.DataFrame, name: str, options: Options, format: str | None) -> Rows:
    if format == "nodes":
        return lone_nodes(frame_roster(frame, pd.Index([]), name, options), name, options)
    ends_given = options.source is not None or options.target is not None or format == "edges"
    if not ends_given and format in (None, "matrix") and _is_matrix(matrix := _with_row_labels(frame)):
        aligned = matrix.rename(columns=str)[list(map(str, matrix.index))]
        values = aligned.apply(pd.to_numeric, errors="coerce").to_numpy(float)
        return matrix_rows(values, as_index(matrix.index), name, options.directed, options.weight)
    if format not in (None, "edges"):
        raise InputError(
            f"{name} cannot be read with format='{format}'. A matrix has the same labels on both axes."
        )
    if named_ends(frame.index.names):
        frame = frame.reset_index()
    return _from_frame(frame, name, options)


def read_object(value: Any, options: Options, format: str | None) -> Rows:
    is_array = isinstance(value, np.ndarray) or (_comes_from(value, "scipy") and hasattr(value, "tocsr"))
    if _comes_from(value, "polars") and hasattr(value, "to_pandas"):
        value = value.to_pandas()
    rows = (
        matrix_rows(value, None, "the matrix", options.directed, options.weight)
        if is_array
        else _read(value, options, format)
    )
    if isinstance(value, pd.DataFrame) or format == (
        "matrix" if is_array else "edges" if "source" in rows.takes else None
    ):
        rows.takes.add("format")
    return rows


def _read(value: Any, options: Options, format: str | None) -> Rows:
    if _comes_from(value, "networkx") and hasattr(value, "is_directed"):
        return _from_networkx(value, options)
    if _comes_from(value, "igraph") and hasattr(value, "get_edgelist"):
        return _from_igraph(value, options)
    if isinstance(value, pd.DataFrame):
        return read_frame(value, "the table", options, format)
    if _comes_from(value, "networkx") and isinstance(value, Mapping) and callable(value):
        value = value()  # uncalled, a multigraph's edges end in keys, which would pass for weights
    if isinstance(value, Iterable) and (
        _comes_from(value, "networkx") or not isinstance(value, Mapping | bytes)
    ):
        return _from_pairs(value, options)
    raise InputError(
        f"Cannot make a network from a {type(value).__name__}. Pass a path, a networkx or igraph graph, an "
        "adjacency matrix, an edge table or a list of pairs."
    )
