"""Where a user wants each node drawn: from a mapping, a table, an array or a file."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from factions.base.arrays import Floats
from factions.base.errors import InputError
from factions.base.words import counted, listed, shown
from factions.graph.graph import Graph
from factions.graph.ids import as_index, find
from factions.io.cells import as_ids, as_text
from factions.io.delimited import Table
from factions.io.marks import NO_NUMBER
from factions.io.numbers import parse_numbers
from factions.io.tables import read_table

_FORMS = "a mapping from node to (x, y), a table by node with columns x and y, or an array of such rows"


def _column(names: Sequence[Any], wanted: str) -> int | None:
    return next((at for at, name in enumerate(names) if str(name).casefold() == wanted), None)


def _names_axes(cells: Sequence[str]) -> bool:
    return all(_column(cells, name) is not None for name in "xy")


def _coordinates(table: Table, column: int) -> Floats:
    """NaN where a cell says that there is none."""
    cells = as_text(table.columns[column])
    numbers = parse_numbers(table, column, None if cells.str.contains(",").any() else ".")
    if len(words := np.flatnonzero(np.isnan(numbers) & cells.notna() & ~cells.isin(NO_NUMBER))):
        row = int(words[0])
        raise InputError(f"pos: {table.name}, {table.place(row)}: '{shown(cells[row])}' is not a number.")
    return numbers


def read_positions(path: str | os.PathLike[str]) -> pd.DataFrame:
    """A file's columns x and y, by its column `node` or else its first."""
    table = read_table(path, _names_axes).without_empty_rows().without_empty_columns()
    node, x, y = (_column(table.header or [], name) for name in ("node", "x", "y"))
    if x is None or y is None or (node or 0) in (x, y):
        raise InputError(
            f"pos: {path} needs the columns node, x and y, as 'factions info --layout' writes them."
        )
    if (ids := as_ids(table.columns[node or 0])).hasnans:
        raise InputError(
            f"pos: {table.name}, {table.place(int(np.argmax(ids.isna())))}: the node is missing."
        )
    return pd.DataFrame({"x": _coordinates(table, x), "y": _coordinates(table, y)}, as_index(ids))


def _ids_and_rows(pos: Any) -> tuple[pd.Index | None, Any]:
    if isinstance(pos, pd.DataFrame):
        if (node := _column(list(pos), "node")) is not None:
            pos = pos.set_index(pos.columns[node])
        axes = [at for name in "xy" if (at := _column(list(pos), name)) is not None]
        return as_index(pos.index), pos.iloc[:, axes] if len(axes) == 2 else pos
    if isinstance(pos, Mapping | pd.Series):
        return as_index(pos.keys()), [point for _, point in pos.items()]
    return None, pos


def positions(graph: Graph, pos: Any) -> tuple[Floats, Floats]:
    """A row of x and y for each node; and every point that was given, since other nodes' may set the frame."""
    ids, rows = _ids_and_rows(read_positions(pos) if isinstance(pos, str | os.PathLike) else pos)
    try:
        given = np.array(rows, np.float64)
    except (TypeError, ValueError):
        given = np.zeros(0)
    if given.ndim != 2 or given.shape[1] != 2:
        raise InputError(f"pos needs two numbers for each node: {_FORMS}. graph.layout() gives one.")
    points = given
    if ids is None and len(given) != graph.n_nodes:
        raise InputError(
            f"pos has {counted(len(given), 'row')} for {counted(graph.n_nodes, 'node')}. "
            "Give one for each, in the order of graph.nodes."
        )
    if ids is not None:
        if ids.has_duplicates:
            raise InputError(
                f"pos lists '{shown(ids[ids.duplicated()][0])}' twice. Give each node one place."
            )
        row = find(ids, graph.ids)
        if len(missing := graph.ids[row < 0]):
            raise InputError(f"pos has no place for {counted(len(missing), 'node')}: {listed(missing)}.")
        points = given[row]
    if len(unplaced := graph.ids[~np.isfinite(points).all(axis=1)]):
        raise InputError(f"pos needs finite numbers, and lacks them for: {listed(unplaced)}.")
    return points, given[np.isfinite(given).all(axis=1)]
