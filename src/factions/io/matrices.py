"""A matrix, from memory or from a table, as rows for a graph. NaN marks a pair that was not observed."""

from typing import Any

import numpy as np
import pandas as pd

from factions.base.arrays import Flags, Floats
from factions.base.errors import InputError
from factions.base.words import listed, shown
from factions.graph.ids import as_index, find
from factions.graph.notes import Note, note
from factions.graph.rows import Rows
from factions.graph.sides import join_sides
from factions.graph.unobserved import Unobserved
from factions.io.numbering import united
from factions.io.options import MOST_DECLARED_NODES, Options, ambiguous
from factions.runtime.memory import require_memory

MARGINS = ("row", "column")  # the sides of a table that does not name them
_ROUNDING = 1e-12  # a correlation matrix is symmetric only up to this, or up to a few steps of its type


def is_incidence(values: Floats) -> bool:
    """Flags, or counts with many zeros in nearly every column. Ids, times and attributes are neither."""
    is_empty = np.isnan(values) | (values == 0)
    if min(values.shape) < 2 or (is_empty | (values == 1)).all():
        return bool(min(values.shape) >= 2)
    is_sparse = is_empty.mean() >= 0.3 and np.mean(is_empty.mean(axis=0) >= 0.15) >= 0.85
    return bool(values.shape[1] > 2 and is_sparse)


def unclear_margins(name: str) -> InputError:
    readings = {
        "ties between its rows and its columns": {"two_mode": True},
        "a table of nodes": {"format": "nodes"},
        "an edge list": {"format": "edges"},
    }
    return ambiguous(name, "it is a table of numbers whose rows and columns have different labels", readings)


def _cells(matrix: Any, name: str) -> tuple[Any, Any]:
    """The ties and the unobserved pairs, as two sparse arrays."""
    from scipy import sparse

    if max(matrix.shape) > MOST_DECLARED_NODES and matrix.size < max(matrix.shape):
        raise InputError(
            f"{name} has {max(matrix.shape):,} nodes, most of them empty. Pass its ties as a table."
        )
    ties = sparse.csr_array(matrix.astype(np.float64))
    ties.sum_duplicates()
    is_nan = np.isnan(ties.data)
    hidden = (
        sparse.csr_array((is_nan, ties.indices, ties.indptr), ties.shape, copy=True)
        if is_nan.any()
        else sparse.csr_array(ties.shape, dtype=bool)
    )
    ties.data[is_nan] = 0
    ties.eliminate_zeros()
    hidden.eliminate_zeros()
    return ties, hidden


def _rows(
    cells: Any, ids: pd.Index, first_column: int, name: str, directed: bool | None, options: Options
) -> Rows:
    sources, targets = cells.row, cells.col + first_column
    rows = Rows(name, ids, sources, targets, directed=directed, takes={"blanks", "two_mode"})
    if (cells.data[sources != targets] != 1).any():
        rows.columns, rows.weight_column = pd.DataFrame({"weight": cells.data}), options.weight and "weight"
    rows.place = lambda cell: f"row {shown(ids[sources[cell]])}, column {shown(ids[targets[cell]])}"
    return rows


def _as_unobserved(hidden: Any, ids: pd.Index, directed: bool) -> Unobserved:
    """Whole rows and columns go by their node, and only the rest by pair."""
    cells, n = hidden.tocoo(), len(ids)
    sources, targets = (end[cells.data & (cells.row != cells.col)] for end in (cells.row, cells.col))
    silent = (np.bincount(sources, minlength=n) == n - 1) & (n > 2)
    absent = silent & (np.bincount(targets, minlength=n) == n - 1)
    rest = ~silent[sources] & ~absent[targets] & (directed | (sources < targets))
    pairs = zip(ids[sources[rest]].tolist(), ids[targets[rest]].tolist(), strict=True)
    return Unobserved(pairs, ids[absent].tolist(), ids[silent & ~absent].tolist())


def square_rows(matrix: Any, ids: pd.Index, name: str, options: Options) -> Rows:
    from scipy import sparse

    rounding = max(_ROUNDING, 16 * float(np.finfo(matrix.dtype).eps)) if matrix.dtype.kind == "f" else 0
    ties, hidden = _cells(matrix, name)
    with np.errstate(invalid="ignore"):  # infinity is refused later, by its place
        symmetric = not (abs(ties - ties.T) > rounding * abs(ties)).nnz
    directed = (
        not symmetric or bool((hidden != hidden.T).nnz) if options.directed is None else options.directed
    )
    halved = symmetric and not directed and np.isfinite(ties.data).all()
    rows = _rows((sparse.triu(ties) if halved else ties).tocoo(), ids, 0, name, directed, options)
    if hidden.nnz:  # without direction, a tie that either end reports is a tie
        hidden = hidden if directed else (hidden + hidden.T) > ((ties != 0) + (ties.T != 0))
        rows.unobserved = _as_unobserved(hidden, ids, directed)
    return rows


def incidence_rows(
    matrix: Any, margins: tuple[pd.Index, pd.Index], names: tuple[str, str], name: str, options: Options
) -> Rows:
    (ids, sides), (ties, hidden), n_rows = join_sides(*margins, names), _cells(matrix, name), len(margins[0])
    rows = _rows(ties.tocoo(), ids, n_rows, name, bool(options.directed), options)
    sources, targets = hidden.nonzero()
    rows.sides, rows.unobserved = (
        sides,
        Unobserved(zip(ids[sources].tolist(), ids[n_rows + targets].tolist(), strict=True)),
    )
    return rows


def _mirror(values: Floats, blank: Flags, options: Options) -> list[Note]:
    """Fill a triangle that holds nothing from the other. The diagonal is no pair."""
    np.fill_diagonal(values, np.nan_to_num(values.diagonal(), posinf=0, neginf=0))
    np.fill_diagonal(blank, False)
    upper = np.triu(np.ones(values.shape, bool), 1)
    for side, empty in (("upper", upper), ("lower", upper.T)):
        if not options.directed and np.isnan(values[empty]).all() and not np.isnan(values[empty.T]).all():
            values[empty], blank[empty] = values.T[empty], blank.T[empty]
            return [note("mirrored", side=side)]
    return []


def fill_gaps(
    values: Floats, blank: Flags | None, is_square: bool, name: str, options: Options
) -> list[Note]:
    """Make the blanks 0 if they mean no tie. A matrix from memory has no `blank` cells, only NaN."""
    has_zeros, gaps = bool((values == 0).any()), np.isnan(values) if blank is None else blank
    notes = _mirror(values, gaps, options) if is_square else []
    blanks = options.blanks or ("unobserved" if has_zeros or blank is None else "zero")
    if blank is None and options.blanks is None and not has_zeros and gaps.mean() > 0.5:
        readings = {
            "no tie, as after a pivot": {"blanks": "zero"},
            "pairs that were not measured": {"blanks": "unobserved"},
        }
        raise ambiguous(name, "most cells are NaN, and none is 0", readings)
    if marked := int((np.isnan(values) & ~gaps).sum()):
        notes.append(note("na_cells", n=marked))
    if gaps.any():
        kind = "nan_cells" if blank is None else "blanks_as_asked" if options.blanks else f"blanks_{blanks}"
        notes.append(note(kind, n=gaps.sum(), meaning=blanks))
    if blanks == "zero":
        values[gaps] = 0
    return notes


def _has_two_modes(values: Floats, rows: pd.Index, columns: pd.Index, name: str, options: Options) -> bool:
    """For labels that are not the same on both margins."""
    in_rows, in_columns = find(rows, columns) >= 0, find(columns, rows) >= 0
    if in_rows.any():
        if options.format == "matrix" or options.two_mode is False:
            return False
        # Rows and columns that are merely numbered. Were they the same nodes, these cells would be self-loops.
        own = np.nan_to_num(values[find(rows, columns)[in_rows], in_rows])
        if (
            all(str(label).isdecimal() for label in (*rows, *columns))
            and 0 < np.count_nonzero(own) < len(own)
            and is_incidence(values)
        ):
            return True
        lacking = {"row": columns[~in_rows], "column": rows[~in_columns]}
        faults = " and ".join(
            f"no {line} for {listed(labels)}" for line, labels in lacking.items() if len(labels)
        )
        readings = {
            "one kind of node, with the missing cells unobserved": {"format": "matrix"},
            "two kinds": {"two_mode": True},
        }
        raise ambiguous(name, f"the matrix has {faults}. It may be truncated, or a label misspelt", readings)
    if (
        options.two_mode is None
        and options.format is None
        and len(rows) == len(columns) > 3
        and not np.nan_to_num(values.diagonal()).any()
    ):
        readings = {
            "two kinds of node": {"two_mode": True},
            "the same nodes in the same order": {"two_mode": False},
        }
        raise ambiguous(
            name, "its rows and columns have different labels, but its diagonal is empty", readings
        )
    return options.two_mode is None or len(rows) != len(columns)


def labelled_rows(
    values: Floats,
    blank: Flags | None,
    rows: pd.Index,
    columns: pd.Index,
    names: tuple[str, str],
    name: str,
    options: Options,
) -> Rows:
    """A dense matrix, which is overwritten. Columns are matched to rows by label, unless they are other nodes."""
    for line, labels in (("rows", rows), ("columns", columns)):
        if not labels.is_unique:
            raise InputError(
                f"{name} has several {line} labelled '{shown(labels[labels.duplicated()][0])}'. Give each its own."
            )
    at = find(rows, columns)
    is_matched = len(rows) == len(columns) and (at >= 0).all()
    if options.two_mode or (not is_matched and _has_two_modes(values, rows, columns, name, options)):
        notes = fill_gaps(values, blank, False, name, options)
        found = incidence_rows(values, (rows, columns), names, name, options)
    else:
        ids, at = rows, at if (at >= 0).any() else np.arange(len(rows))
        if (at < 0).any():
            ids = united([rows, columns[at < 0]])[0]
            at[at < 0] = np.arange(len(rows), len(ids))
        if len(ids) != len(at) or len(ids) != len(rows) or (at != np.arange(len(at))).any():
            require_memory(40.0 * len(ids) ** 2, f"The matrix in {name}", "List its ties a row each.")
            square, gaps = np.full((len(ids),) * 2, np.nan, values.dtype), np.zeros((len(ids),) * 2, bool)
            square[: len(rows), at], gaps[: len(rows), at] = values, False if blank is None else blank
            values, blank = square, None if blank is None else gaps
        notes = fill_gaps(values, blank, True, name, options)
        found = square_rows(values, as_index(ids), name, options)
    found.notes = notes
    return found
