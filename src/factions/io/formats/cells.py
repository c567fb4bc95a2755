"""The cells of an adjacency matrix as ties. NaN marks a cell that was not observed."""

import numpy as np
import pandas as pd

from factions.base.arrays import Floats, Ints, pair_keys, run_starts
from factions.base.errors import InputError
from factions.graph.notes import Note, note
from factions.io.formats.network import DAMAGED, Nodes, Ties, serial_ids
from factions.io.options import Options


def check_count(found: int, declared: int, what: str, name: str) -> None:
    if found != declared:
        raise InputError(f"{name} should hold {declared:,} {what}, and has {found:,}. {DAMAGED}")


def weight_column(
    sources: Ints, targets: Ints, values: Floats, directed: bool, options: Options
) -> pd.DataFrame:
    """Values that are all 1 say no more than the ties do, unless repeats add them up."""
    if options.weight in ("auto", None) and not (values[sources != targets] != 1).any():
        n_nodes = int(max(sources.max(initial=0), targets.max(initial=0))) + 1
        keys = np.sort(pair_keys(sources, targets, n_nodes, directed))
        if len(run_starts(keys)) == len(keys):
            return pd.DataFrame()
    return pd.DataFrame({"weight": values})


def is_symmetric(rows: Ints, columns: Ints, values: Floats | None) -> bool:
    from scipy import sparse

    if (rows < columns).sum() != (rows > columns).sum():
        return False
    size = int(max(rows.max(initial=0), columns.max(initial=0))) + 1
    cells = np.ones(len(rows)) if values is None else np.where(np.isnan(values), np.inf, values)
    matrix = sparse.csr_array((cells, (rows, columns)), (size, size))
    return not (matrix != matrix.T).nnz


def cell_ties(
    rows: Ints, columns: Ints, values: Floats | None, shape: str, options: Options, notes: list[Note]
) -> Ties:
    """`shape` is "full", "half" (of a symmetric matrix) or "two-mode" (columns numbered after the rows)."""
    if values is not None and not values.all():
        rows, columns, values = rows[values != 0], columns[values != 0], values[values != 0]
    directed = False
    if shape != "two-mode" and is_symmetric(rows, columns, values):
        if not options.directed:
            notes.append(note("symmetric"))
            upper = rows <= columns
            rows, columns, values = rows[upper], columns[upper], None if values is None else values[upper]
        shape = "full"
    elif shape == "full":
        directed = True
    ties = Ties(rows, columns, directed)
    if values is not None:
        missing = np.isnan(values)
        ties.unobserved = np.column_stack([rows[missing], columns[missing]])[(rows != columns)[missing]]
        if shape == "half" and options.directed:
            ties.unobserved = np.concatenate([ties.unobserved, ties.unobserved[:, ::-1]])
        ties.sources, ties.targets = rows[~missing], columns[~missing]
        ties.columns = weight_column(ties.sources, ties.targets, values[~missing], True, options)
    if shape == "half":
        ties.both_ways = np.ones(len(ties.sources), bool)
    return ties


def triangle(size: int, upper: bool, diagonal: bool) -> tuple[Ints, Ints]:
    """The cells of half a matrix, row by row."""
    skip = 0 if diagonal else 1
    rows, columns = np.triu_indices(size, skip) if upper else np.tril_indices(size, -skip)
    return rows, columns


def two_mode_nodes(n_rows: int, n_columns: int) -> Nodes:
    return Nodes(serial_ids(n_rows, prefix="r").append(serial_ids(n_columns, prefix="c")), n_first=n_rows)
