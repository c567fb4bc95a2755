"""Other libraries' graphs, matrices and tables. None of those libraries is imported here."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from factions.base.errors import InputError
from factions.base.words import shown
from factions.graph.graph import Graph
from factions.graph.ids import as_index, find
from factions.graph.notes import note
from factions.graph.rows import Rows
from factions.graph.sides import Sides
from factions.io.attributed import attributed_rows
from factions.io.columns import are_two_kinds, named_ends
from factions.io.frames import Frame, frame_rows
from factions.io.matrices import MARGINS, incidence_rows, is_incidence, labelled_rows, square_rows
from factions.io.options import Options, ambiguous
from factions.io.rosters import frame_roster, lone_nodes

_SAMPLE = 1000  # rows, to tell a table of flags or counts from an edge list


def _comes_from(value: Any, library: str) -> bool:
    return any(kind.__module__.split(".")[0] == library for kind in type(value).__mro__)


def _check_direction(is_directed: bool, options: Options) -> None:
    if options.directed and not is_directed:
        raise InputError("The graph is undirected, so directed=True cannot apply. Convert it first.")


def _attribute_table(records: list[dict[Any, Any]]) -> pd.DataFrame:
    if not any(records):
        return pd.DataFrame()
    try:
        return pd.DataFrame(records)
    except OverflowError:  # a whole number that no float can hold
        return pd.DataFrame(records, dtype=object)


def _from_networkx(graph: Any, options: Options) -> Rows:
    _check_direction(graph.is_directed(), options)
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
    _check_direction(graph.is_directed(), options)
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


def _from_graph(graph: Graph, options: Options) -> Rows:
    """One of ours, as a layer among others."""
    _check_direction(graph.directed, options)
    ends, nodes = np.column_stack([graph.sources, graph.targets]), graph.attributes.reset_index(drop=True)
    rows = attributed_rows(
        graph.origin.name, graph.ids, ends, graph.edges.iloc[:, 2:], nodes, graph.directed, options
    )
    rows.unobserved, rows.times = (
        graph.unobserved,
        graph.times or graph.layers or None,
    )  # which `stack` refuses
    if graph.side_of is not None:
        rows.sides = Sides((graph.side_names[0], graph.side_names[1]), graph.side_of, graph.own_ids)
    return rows


def _from_anndata(cells: Any, options: Options) -> Rows:
    """Through the neighbour graph that Scanpy leaves in it."""
    keys, name = list(cells.obsp), "the AnnData object"
    picked = options.picker.pick(keys, "matrix")
    options.picker.require_taken(name)
    graphs = [keys[at] for at in picked] or sorted((k for k in keys if k.endswith("connectivities")), key=len)
    if not graphs:
        raise InputError(f"{name} has no neighbour graph. Run scanpy.pp.neighbors on it first.")
    if len(graphs) > 1 and graphs[0] != "connectivities":
        raise ambiguous(
            name, "it has several neighbour graphs", {f"'{key}'": {"layer": key} for key in graphs}
        )
    if not (ids := as_index(cells.obs_names)).is_unique:
        raise InputError(f"{name} has cells with the same name. Call its obs_names_make_unique() first.")
    rows = square_rows(cells.obsp[graphs[0]], ids, name, options)
    rows.node_columns = cells.obs.reset_index(drop=True) if len(cells.obs.columns) else None
    rows.notes.append(note("neighbour_graph", key=graphs[0]))
    return rows


def _from_array(matrix: Any, options: Options) -> Rows:
    name, is_dense = "the matrix", isinstance(matrix, np.ndarray)
    if matrix.ndim != 2:
        raise InputError(
            f"A matrix has two dimensions, and this one has shape {matrix.shape}. For layers, pass a dict."
        )
    n_rows, n_columns = matrix.shape
    if is_dense and (options.format == "edges" or (matrix.dtype.kind in "OU" and n_rows != n_columns)):
        matrix = matrix.T if n_rows == 2 < n_columns - 2 else matrix  # as PyTorch Geometric has them
        table = pd.DataFrame(matrix).infer_objects()
        if matrix.dtype.kind == "f" and n_columns > 1 and (matrix[:, :2] % 1 == 0).all():
            table = table.astype({0: np.int64, 1: np.int64})
        return read_frame(table, "the array of edges", replace(options, format="edges"))
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"An adjacency matrix must hold real numbers, not {matrix.dtype}.")
    if np.ma.is_masked(matrix):
        matrix = matrix.astype(np.float64).filled(np.nan)
    margins = as_index(np.arange(n_rows)), as_index(np.arange(n_columns))
    if n_rows != n_columns:
        is_clear = options.two_mode or options.format or not is_dense or min(matrix.shape) > 4
        if options.two_mode is False or not (is_clear or is_incidence(np.asarray(matrix[:_SAMPLE], float))):
            readings = {"two kinds of node": {"two_mode": True}, "an edge in each row": {"format": "edges"}}
            raise ambiguous(name, f"its shape {matrix.shape} is not square", readings)
        options = replace(options, two_mode=True)
    if is_dense and matrix.dtype.kind == "f" and np.isnan(matrix).any():
        rows = labelled_rows(np.array(matrix), None, *margins, MARGINS, name, options)
    else:
        if not is_dense and options.blanks == "zero":
            matrix = matrix.tocsr().copy()
            matrix.data[np.isnan(matrix.data)] = 0
        rows = (
            incidence_rows(matrix, margins, MARGINS, name, options)
            if options.two_mode
            else square_rows(matrix, margins[0], name, options)
        )
    rows.takes |= {"format"} if options.format == "matrix" else set()
    return rows


def _are_numbers(frame: pd.DataFrame) -> bool:
    return all(column.dtype.kind in "biuf" for _, column in frame.iloc[:_SAMPLE].infer_objects().items())


def _as_matrix(frame: pd.DataFrame, name: str, options: Options) -> pd.DataFrame | None:
    """The table with its row labels as the index, if it is a matrix."""
    titles, insist = list(frame.columns), options.format == "matrix"
    if (
        frame.empty
        or isinstance(frame.index, pd.MultiIndex)
        or (
            named_ends(titles)
            and not insist
            and frame.columns.name is None
            and set(map(str, titles)) != set(map(str, frame.index[: len(titles) + 1]))
        )
    ):
        return None
    is_numbered = frame.index.name is None and frame.index.dtype.kind == "i"
    if insist:  # attributes beside the flags are left out, as in a file
        frame = frame.iloc[
            :,
            [
                at
                for at in range(len(titles))
                if not at or _are_numbers(frame.iloc[:, [at]]) or titles[at] in frame.index
            ],
        ]
        titles = list(frame.columns)
    if is_numbered and len(titles) > 2 and len(frame) > 1 and _are_numbers(frame.iloc[:, 1:]):
        first = frame.iloc[:, 0]  # as read without index_col=
        is_margin = len(titles) == len(frame) + 1 and set(map(str, first)) == set(map(str, titles[1:]))
        are_labels = first.dtype.kind == "O" or str(titles[0]).casefold().endswith("id")
        flags = frame.iloc[:_SAMPLE, 1:].to_numpy(float, na_value=np.nan)
        is_sparse = is_incidence(flags) and (first.dtype.kind == "O" or np.nanmax(flags, initial=0) <= 1)
        if is_margin or (
            are_labels and (insist or is_sparse or (options.two_mode and len(titles) > 4)) and first.is_unique
        ):
            return frame.iloc[:, 1:].set_axis(as_index(first).rename(None if is_margin else titles[0]))
    is_square = frame.shape[0] == frame.shape[1]
    if is_square and set(map(str, frame.index)) == set(map(str, titles)):
        # With default labels, two pairs or three triples have the shape of a matrix too.
        return (
            frame
            if insist or not is_numbered or len(frame) > 3 or not np.diagonal(frame.fillna(0)).any()
            else None
        )
    if not _are_numbers(frame):
        return None
    values = frame.iloc[:_SAMPLE].to_numpy(float, na_value=np.nan)
    if (
        is_numbered
        and is_square
        and len(frame) > 3
        and not options.two_mode
        and not np.nan_to_num(values.diagonal()).any()
    ):
        return frame.set_axis(frame.columns)
    if (
        insist
        or frame.columns.name is not None
        or (not is_numbered and (options.two_mode or is_incidence(values)))
    ):
        return frame
    if is_numbered:
        return (
            frame
            if len(frame) > 2
            and len(titles) > 2 + (np.nanmax(values, initial=0) > 1)
            and is_incidence(values)
            else None
        )
    if frame.index.dtype.kind != "O" or not frame.index.is_unique:
        return None
    if (find(as_index(frame.index), titles) < 0).all():
        readings = {
            "ties between its rows and its columns": {"two_mode": True},
            "an edge list": {"format": "edges"},
        }
        raise ambiguous(
            name, "it is a table of numbers whose rows and columns have different labels", readings
        )
    return frame


def _from_matrix_frame(frame: pd.DataFrame, name: str, options: Options) -> Rows:
    axes, rows, columns = (
        (frame.index.name, frame.columns.name),
        as_index(frame.index.tolist()),
        as_index(frame.columns.tolist()),
    )
    numbers = frame.apply(pd.to_numeric, errors="coerce")
    if (
        worded := np.argwhere(
            (numbers.isna() & frame.notna()).to_numpy()
            & (find(columns, rows)[:, None] != np.arange(len(columns)))
        )
    ).size:
        row, column = worded[0]
        raise InputError(
            f"{name}, row {shown(rows[row])}, column {shown(columns[column])}: '{shown(frame.iat[row, column])}' "
            "is not a number. Write a number, or NaN if it is unknown."
        )
    values = np.array(
        numbers.to_numpy(np.float32 if (frame.dtypes == np.float32).all() else np.float64, na_value=np.nan)
    )
    if options.two_mode is None and None not in axes:  # a cross-table
        if are_two_kinds(*axes):
            options = replace(options, two_mode=True)
        elif (find(rows, columns) >= 0).any() and (rows.dtype.kind == "O" or named_ends(axes)):
            nodes = rows.union(columns, sort=False)  # it leaves out those who send or receive nothing
            values = np.array(pd.DataFrame(values, rows, columns).reindex(nodes, columns=nodes, fill_value=0))
            rows = columns = nodes
    names = tuple(
        default if axis in (None, "Unnamed: 0") else str(axis)
        for axis, default in zip(axes, MARGINS, strict=True)
    )
    return labelled_rows(values, None, rows, columns, (names[0], names[1]), name, options)


def read_frame(frame: pd.DataFrame, name: str, options: Options) -> Rows:
    rows, format = None, options.format
    if (
        format in (None, "matrix")
        and not options.names_ends
        and (matrix := _as_matrix(frame, name, options)) is not None
    ):
        rows = _from_matrix_frame(matrix, name, options)
    elif format not in (None, "edges", "nodes"):
        raise InputError(f"{name} cannot be read with format='{format}'. A matrix holds only numbers.")
    elif format != "nodes":
        asked = {options.source, *([options.target] if isinstance(options.target, str) else [])} - {None}
        table = frame.reset_index(drop=not (named_ends(frame.index.names) or asked & set(frame.index.names)))
        titles = list(table.columns)
        header = None if titles == list(range(len(titles))) else titles
        rows = frame_rows(Frame(name, header, [table.iloc[:, at] for at in range(len(titles))]), options)
    rows = rows or lone_nodes(frame_roster(frame, pd.Index([]), name, options), name, options)
    rows.takes.add("format")
    return rows


def _are_edge_keys(rows: list[Any]) -> bool:
    """A multigraph's edges end in a count of the earlier edges between the same nodes."""
    seen: Counter[Any] = Counter()
    for row in rows:
        if len(row) != 3 or not isinstance(row[2], Integral) or row[2] != seen[repr(row[:2])]:
            return False
        seen[repr(row[:2])] += 1
    return True


def _from_pairs(pairs: list[Any], options: Options) -> Rows:
    name = "the list of edges"
    if not pairs:
        raise InputError("The list of edges is empty. Give it at least one (source, target) pair.")
    if all(isinstance(pair, Mapping) for pair in pairs):
        return read_frame(_attribute_table(pairs), name, options)
    for number, pair in enumerate(pairs, 1):
        if isinstance(pair, str | bytes) or not hasattr(pair, "__len__") or len(pair) not in (2, 3):
            raise InputError(
                f"Row {number} is {shown(repr(pair))}; expected (source, target) or (source, target, weight)."
            )
    pairs = list(map(tuple, pairs))
    if all(
        len(row) == 2 and isinstance(row[0], tuple) and len(row[0]) == 2 and isinstance(row[1], Real)
        for row in pairs
    ):
        pairs = [(*ends, count) for ends, count in pairs]  # the items of a Counter
    elif _are_edge_keys(pairs):
        pairs = [row[:2] for row in pairs]
    records = []
    for source, target, *rest in pairs:
        data = {} if not rest else rest[0] if isinstance(rest[0], Mapping) else {"weight": rest[0]}
        records.append({**data, "source": source, "target": target})
    frame = pd.DataFrame(records, dtype=object)
    if frame.shape == (3, 3) and set(map(str, frame.to_numpy().flat)) <= {"0", "1", "0.0", "1.0"}:
        raise InputError("The list is a matrix of 0s and 1s, not a list of edges. Pass it as np.array(rows).")
    values = frame.columns.drop(["source", "target"])
    with suppress(OverflowError):  # a whole number that no float can hold
        frame[values] = frame[values].infer_objects()
    options = replace(
        options,
        source=options.source or (None if options.target else "source"),
        target=options.target or (None if options.source else "target"),
    )
    rows = read_frame(frame, name, replace(options, split=options.split or False))
    rows.notes = [finding for finding in rows.notes if finding.kind != "columns"]  # their names are ours
    return rows


def holds_layers(value: Any) -> bool:
    """Whether it is a dict of networks, and not one of counts or of neighbours."""
    if not isinstance(value, Mapping) or _comes_from(value, "networkx") or not value:
        return False
    lists = [entry for entry in value.values() if isinstance(entry, list | tuple | set)]
    are_pairs = all(isinstance(row, tuple | list | Mapping) for entry in lists for row in entry)
    return are_pairs and not any(isinstance(entry, Real | dict) for entry in value.values())


def read_object(value: Any, options: Options) -> Rows:
    if isinstance(value, Graph):
        return _from_graph(value, options)
    if _comes_from(value, "networkx") and hasattr(value, "is_directed"):
        return _from_networkx(value, options)
    if _comes_from(value, "igraph") and hasattr(value, "get_edgelist"):
        return _from_igraph(value, options)
    if hasattr(value, "obs_names") and hasattr(value, "obsp"):
        return _from_anndata(value, options)
    if isinstance(value, np.ndarray) or (_comes_from(value, "scipy") and hasattr(value, "tocsr")):
        return _from_array(value, options)
    if _comes_from(value, "polars") and hasattr(value, "to_pandas"):
        value = value.to_pandas()
    if isinstance(value, pd.DataFrame):
        return read_frame(value, "the table", options)
    if _comes_from(value, "networkx") and isinstance(value, Mapping) and callable(value):
        value = value()  # uncalled, a multigraph's edges end in keys, which would pass for weights
    if isinstance(value, Mapping) and not _comes_from(value, "networkx"):
        value = value.items() if all(isinstance(key, tuple) for key in value) else value
    if isinstance(value, Iterable) and (
        _comes_from(value, "networkx") or not isinstance(value, Mapping | bytes)
    ):
        return _from_pairs(list(value), options)
    raise InputError(
        f"Cannot make a network from a {type(value).__name__}. Pass a path, a networkx or igraph graph, an "
        "adjacency matrix, an edge table, a list of pairs, or a dict of any of these."
    )
