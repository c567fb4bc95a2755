"""NumPy and SciPy matrices, and the neighbour graph of an AnnData object."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from factions.base.errors import InputError
from factions.graph.ids import as_index
from factions.graph.notes import note
from factions.graph.rows import Rows
from factions.io.matrices import MARGINS, incidence_rows, is_incidence, labelled_rows, square_rows
from factions.io.objects.dataframes import SAMPLE, read_frame
from factions.io.options import Options, ambiguous


def from_anndata(cells: Any, options: Options) -> Rows:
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


def from_array(matrix: Any, options: Options) -> Rows:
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
        if options.two_mode is False or not (is_clear or is_incidence(np.asarray(matrix[:SAMPLE], float))):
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
