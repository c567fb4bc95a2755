"""An adjacency matrix, from memory or from a table, as rows for a graph."""

from typing import Any

import numpy as np
import pandas as pd

from factions.base.arrays import Flags, Floats
from factions.base.errors import InputError
from factions.base.words import shown
from factions.graph.build import Rows
from factions.graph.ids import as_index
from factions.graph.notes import Note, note
from factions.graph.unobserved import Unobserved
from factions.io.options import MOST_DECLARED_NODES, Options

_ROUNDING = 1e-12  # a correlation matrix is symmetric only up to this


def matrix_rows(matrix: Any, ids: pd.Index | None, name: str, directed: bool | None, weight: Any) -> Rows:
    from scipy import sparse

    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"An adjacency matrix must be square, and this one has shape {matrix.shape}. "
            "For an array of edges, pass its .tolist()."
        )
    if matrix.shape[0] > MOST_DECLARED_NODES and matrix.size < matrix.shape[0]:
        raise InputError(
            f"{name} has {matrix.shape[0]:,} rows, most of them empty. Pass its ties as a table."
        )
    if np.ma.is_masked(matrix):
        raise InputError("The matrix has masked cells. Fill them with 0, and pass them as unobserved=.")
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"An adjacency matrix must hold real numbers, not {matrix.dtype}.")
    ties = sparse.csr_array(matrix.astype(np.float64))
    ties.sum_duplicates()
    ties.eliminate_zeros()
    labels = as_index(np.arange(matrix.shape[0])) if ids is None else ids
    with np.errstate(invalid="ignore"):  # NaN and infinity are refused later, by their place
        symmetric = not (abs(ties - ties.T) > _ROUNDING * abs(ties)).nnz
    directed = not symmetric if directed is None else directed
    halved = symmetric and not directed and np.isfinite(ties.data).all()
    cells = (sparse.triu(ties) if halved else ties).tocoo()
    rows = Rows(name, labels, cells.row, cells.col, directed=directed)
    if (cells.data[cells.row != cells.col] != 1).any():
        rows.columns, rows.weight_column = pd.DataFrame({"weight": cells.data}), weight and "weight"
    rows.place = lambda cell: f"row {shown(labels[cells.row[cell]])}, column {shown(labels[cells.col[cell]])}"
    return rows


def _as_unobserved(hidden: Flags, ids: pd.Index, directed: bool) -> Unobserved:
    """Whole rows and columns go by their node, and only the rest by pair."""
    with_diagonal = hidden | np.eye(len(ids), dtype=bool)
    silent = np.asarray(with_diagonal.all(axis=1)) & (len(ids) > 2)
    absent = silent & with_diagonal.all(axis=0)
    rest = hidden & ~silent[:, None] & ~absent
    sources, targets = np.nonzero(rest if directed else np.triu(rest))
    pairs = list(zip(ids[sources].tolist(), ids[targets].tolist(), strict=True))
    return Unobserved(pairs, ids[absent].tolist(), ids[silent & ~absent].tolist())


def _mirror(values: Floats, blank: Flags, options: Options, notes: list[Note]) -> None:
    """Fill a triangle that holds nothing from the other."""
    upper = np.triu(np.ones(values.shape, bool), 1)
    for side, empty in (("upper", upper), ("lower", upper.T)):
        if not options.directed and np.isnan(values[empty]).all() and not np.isnan(values[empty.T]).all():
            values[empty], blank[empty] = values.T[empty], blank.T[empty]
            notes.append(note("mirrored", side=side))


def gappy_matrix_rows(values: Floats, blank: Flags, ids: pd.Index, name: str, options: Options) -> Rows:
    """For a matrix whose NaN cells are either `blank` or marked as missing."""
    notes: list[Note] = []
    blanks = options.blanks or ("unobserved" if (values == 0).any() else "zero")
    np.fill_diagonal(values, np.nan_to_num(values.diagonal(), posinf=0, neginf=0))
    np.fill_diagonal(blank, False)
    _mirror(values, blank, options, notes)
    if marked := int((np.isnan(values) & ~blank).sum()):
        notes.append(note("na_cells", n=marked))
    if blank.any():
        kind = "blanks_as_asked" if options.blanks else f"blanks_{blanks}"
        notes.append(note(kind, n=blank.sum(), meaning=blanks))
    if blanks == "zero":
        values[blank] = 0
    hidden = np.isnan(values)
    values[hidden] = 0
    directed = True if options.directed is None and (hidden != hidden.T).any() else options.directed
    rows = matrix_rows(values, ids, name, directed, options.weight)
    if not rows.directed:  # a tie that either end reports is a tie
        hidden = (hidden | hidden.T) & (values == 0) & (values.T == 0)
    rows.unobserved = _as_unobserved(hidden, ids, bool(rows.directed))
    rows.notes += notes
    rows.takes.add("blanks")
    return rows
