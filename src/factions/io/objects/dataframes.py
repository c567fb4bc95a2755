"""A DataFrame as a matrix, an edge list or a table of nodes."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from factions.base.arrays import Floats
from factions.base.errors import InputError
from factions.base.words import shown
from factions.graph.ids import as_index, find
from factions.graph.rows import Rows
from factions.io.columns import are_two_kinds, grids, named_ends
from factions.io.edge_tables import frame_rows
from factions.io.frames import Frame
from factions.io.marks import FLAGS
from factions.io.matrices import MARGINS, is_incidence, labelled_rows, unclear_margins
from factions.io.options import Options
from factions.io.rosters import frame_roster, lone_nodes

SAMPLE = 1000  # rows, to tell a table of flags or counts from an edge list


def attribute_table(records: list[dict[Any, Any]]) -> pd.DataFrame:
    if not any(records):
        return pd.DataFrame()
    try:
        return pd.DataFrame(records)
    except OverflowError:  # a whole number that no float can hold
        return pd.DataFrame(records, dtype=object)


def _are_numbers(frame: pd.DataFrame) -> bool:
    return all(column.dtype.kind in "biuf" for _, column in frame.iloc[:SAMPLE].infer_objects().items())


def _sampled(frame: pd.DataFrame) -> Floats:
    return np.asarray(frame.iloc[:SAMPLE].to_numpy(float, na_value=np.nan))


def _with_ticks_as_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    """Where three or more columns hold only ticks, or yes and no. Beside no explicit no, a blank is one."""

    def are_ticks(column: pd.Series) -> bool:
        return column.dtype.kind == "O" and all(str(cell).lower() in FLAGS for cell in column.dropna())

    sample = frame.iloc[:SAMPLE]
    ticked = [at for at in range(frame.shape[1]) if are_ticks(sample.iloc[:, at])]
    if len(ticked) < 3 or not all(are_ticks(frame.iloc[:, at]) for at in ticked):
        return frame
    flags = frame.iloc[:, ticked].map(lambda cell: float(FLAGS.get(str(cell).lower(), "nan"))).astype(float)
    frame = frame.copy()
    frame.isetitem(ticked, flags if (flags == 0).to_numpy().any() else flags.fillna(0))
    return frame


def _labelled_by_first_column(frame: pd.DataFrame, name: str, options: Options) -> pd.DataFrame | None:
    """A matrix that was read without index_col=."""
    titles, first = list(frame.columns), frame.iloc[:, 0]
    if len(titles) < 3 or len(frame) < 2 or not _are_numbers(frame.iloc[:, 1:]):
        return None
    if len(titles) == len(frame) + 1 and set(map(str, first)) == set(map(str, titles[1:])):
        return frame.iloc[:, 1:].set_axis(as_index(first).rename(None))
    if (
        first.dtype.kind == "O"
        and options.format is None
        and grids(titles, set(map(str, first.iloc[:SAMPLE])))
    ):
        return None  # a survey, which asks about each respondent in turn
    is_text, cells = first.dtype.kind == "O", _sampled(frame.iloc[:, 1:])
    are_labels = is_text or str(titles[0]).casefold().endswith("id")
    is_sparse = is_incidence(cells) and (is_text or np.nanmax(cells, initial=0) <= 1)
    is_asked = options.format == "matrix" or (options.two_mode and len(titles) > 4 - is_text)
    if are_labels and (is_sparse or is_asked) and first.is_unique:
        return frame.iloc[:, 1:].set_axis(as_index(first).rename(titles[0]))
    is_open = options.format is None and options.two_mode is None and str(titles[0]).casefold() != "id"
    if is_open and is_text and len(titles) > 3 and first.is_unique:
        raise unclear_margins(name)
    return None


def _is_matrix_of_numbers(frame: pd.DataFrame, is_numbered: bool, name: str, options: Options) -> bool:
    """For a table whose rows and columns are labelled differently."""
    if options.format == "matrix" or frame.columns.name is not None:
        return True
    values = _sampled(frame)
    if is_numbered:
        least_columns = 3 + (np.nanmax(values, initial=0) > 1)
        return len(frame) > 2 and frame.shape[1] >= least_columns and is_incidence(values)
    if options.two_mode or is_incidence(values):
        return True
    if frame.index.dtype.kind != "O" or not frame.index.is_unique:
        return False
    if (find(as_index(frame.index), list(frame.columns)) < 0).all():
        raise unclear_margins(name)
    return True


def _as_matrix(frame: pd.DataFrame, name: str, options: Options) -> pd.DataFrame | None:
    """The table with its row labels as the index, if it is a matrix."""
    titles, insist = list(frame.columns), options.format == "matrix"
    if frame.empty or isinstance(frame.index, pd.MultiIndex):
        return None
    has_same_margins = set(map(str, titles)) == set(map(str, frame.index[: len(titles) + 1]))
    if named_ends(titles) and not (insist or has_same_margins or frame.columns.name is not None):
        return None
    frame = _with_ticks_as_numbers(frame)
    if insist:  # attributes beside the flags are left out, as in a file
        is_cell = [
            _are_numbers(frame.iloc[:, [at]]) or title in frame.index for at, title in enumerate(titles)
        ]
        frame = frame.iloc[:, [True, *is_cell[1:]]]
    is_numbered = frame.index.name is None and frame.index.dtype.kind == "i"
    if is_numbered and (labelled := _labelled_by_first_column(frame, name, options)) is not None:
        return labelled
    is_square = frame.shape[0] == frame.shape[1]
    if is_square and set(map(str, frame.index)) == set(map(str, frame.columns)):
        # With default labels, two pairs or three triples have the shape of a matrix too.
        is_clear = insist or not is_numbered or len(frame) > 3 or not np.diagonal(frame.fillna(0)).any()
        return frame if is_clear else None
    if not _are_numbers(frame):
        return None
    may_lack_labels = is_numbered and is_square and len(frame) > 3 and not options.two_mode
    if may_lack_labels and not np.nan_to_num(_sampled(frame).diagonal()).any():
        return frame.set_axis(frame.columns)
    return frame if _is_matrix_of_numbers(frame, is_numbered, name, options) else None


def _from_matrix_frame(frame: pd.DataFrame, name: str, options: Options) -> Rows:
    axes, rows, columns = (
        (frame.index.name, frame.columns.name),
        as_index(frame.index.tolist()),
        as_index(frame.columns.tolist()),
    )
    numbers = frame.apply(pd.to_numeric, errors="coerce")
    is_pair = find(columns, rows)[:, None] != np.arange(len(columns))
    if (worded := np.argwhere((numbers.isna() & frame.notna()).to_numpy() & is_pair)).size:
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
