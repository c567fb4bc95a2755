"""From rows to a Graph: one order for nodes, one rule for repeats, and a note of each change."""

from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from factions.base.arrays import Flags, Floats, Ints
from factions.base.errors import InputError
from factions.base.words import shown
from factions.graph.data import Origin
from factions.graph.graph import Graph
from factions.graph.ids import canonical_order
from factions.graph.merging import as_arcs, merge
from factions.graph.notes import Note, note
from factions.graph.sides import SIDE_NAMES, Sides
from factions.graph.unobserved import Unobserved
from factions.runtime.workers import filled


@dataclass
class Rows:
    """What a reader found. `sources` and `targets` are positions in `ids`, which may be in any order."""

    name: str
    ids: pd.Index
    sources: Ints
    targets: Ints
    columns: pd.DataFrame = field(default_factory=pd.DataFrame)
    weight_column: str | None = None
    directed: bool | None = None  # None where the input cannot say
    node_columns: pd.DataFrame | None = None
    notes: list[Note] = field(default_factory=list)
    unobserved: Unobserved = field(default_factory=Unobserved)
    path: str | None = None
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    takes: set[str] = field(default_factory=set)  # the options of `read` that apply to this input
    sides: Sides | None = None


def _as_number(value: Any) -> float:
    try:
        return float(value) if isinstance(value, Real | Decimal | str | np.bool_) else np.nan
    except (ValueError, OverflowError):
        return np.nan


def _as_numbers(column: pd.Series) -> Floats:
    """Whatever is not a number becomes NaN."""
    if column.dtype.kind in "mMc":
        return np.full(len(column), np.nan)
    if column.dtype == object or isinstance(column.dtype, pd.CategoricalDtype):
        return np.fromiter(map(_as_number, column), np.float64, len(column))
    numbers: Floats = pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    return numbers


def _first_fault(rows: Rows, column: str, bad: Flags) -> str:
    row = int(np.argmax(bad))
    value = rows.columns[column].iloc[row]
    found = "is missing" if pd.isna(value) is True else f"is '{shown(value)}'"
    return f"{rows.name}, {rows.place(row)}: '{shown(column)}' {found}"


def _length_faults(rows: Rows, is_tie: Flags) -> dict[str, str]:
    faults = {}
    for name, column in rows.columns.items():
        suspects = column
        if column.dtype.kind not in "iuf" and not np.isfinite(_as_numbers(column.iloc[:100])).all():
            suspects = column.iloc[:100] if is_tie[:100].all() else column  # spares parsing a column of text
        values = _as_numbers(suspects)
        bad = is_tie[: len(values)] & ~(np.isfinite(values) & (values > 0))
        if bad.any():
            faults[name] = _first_fault(rows, name, bad)
    return faults


def _checked_weights(rows: Rows) -> Floats | None:
    if rows.weight_column is None:
        return None
    weights = _as_numbers(rows.columns[rows.weight_column])
    if not np.isfinite(weights).all():
        raise InputError(
            f"{_first_fault(rows, rows.weight_column, ~np.isfinite(weights))}. A weight must be a finite "
            "number: correct it, or ignore weights (weight=None, --unweighted)."
        )
    return weights


def build_graph(rows: Rows, repeats: str = "merge") -> Graph:
    n_nodes, directed, notes = len(rows.ids), bool(rows.directed), list(rows.notes)
    if n_nodes == 0:
        raise InputError(f"{rows.name} has no nodes. Give it at least one row with a source and a target.")
    sides = rows.sides
    order = canonical_order(rows.ids) if sides is None else sides.order(rows.ids)
    position = np.empty(n_nodes, np.int32)
    position[order] = np.arange(n_nodes)

    weights, is_tie = _checked_weights(rows), rows.sources != rows.targets
    if weights is not None and repeats == "count":
        raise InputError(
            f'repeats="count" is for unweighted input, and {rows.name} has weights. '
            "Leave it out, or ignore the weights (weight=None, --unweighted)."
        )
    length_faults = _length_faults(rows, is_tie)
    if loops := int((~is_tie).sum()):
        notes.append(note("self_loops", n=loops))
    # Among signed values 0 is one more value; among strengths it says that there is no tie.
    if weights is not None and (weights >= 0).all() and (zeros := int((is_tie & (weights == 0)).sum())):
        notes.append(note("zero_weights", n=zeros))
        is_tie &= weights != 0

    def arcs_of(at: slice) -> Ints:
        arcs = as_arcs(position[rows.sources[at]], position[rows.targets[at]], n_nodes, directed)
        return np.where(is_tie[at], arcs, -1)

    others = rows.columns.drop(columns=[rows.weight_column] if rows.weight_column else [])
    if (weights is not None or repeats == "count") and "weight" in others:  # `Graph.edges` needs that name
        others = others.rename(columns={"weight": "weight (unused)"})
    ties = merge(filled(np.int64, arcs_of, is_tie), n_nodes, directed, weights, others, repeats == "count")
    if ties.weights is not None and not np.isfinite(ties.weights).all():
        raise InputError(f"{rows.name}: repeated weights add up to infinity. Scale them down.")
    notes += ties.notes
    if rows.directed is None and ties.n_mutual not in (0, len(ties.sources)):
        notes.append(note("looks_directed", mutual=ties.n_mutual, n=len(ties.sources)))
    return Graph(
        rows.ids.take(order),
        ties.sources,
        ties.targets,
        directed,
        ties.weights,
        ties.least_weights,
        ties.columns,
        None if rows.node_columns is None else rows.node_columns.iloc[order].reset_index(drop=True),
        rows.unobserved,
        origin=Origin(rows.name, tuple(notes), rows.path, rows.weight_column, length_faults),
        side_of=None if sides is None else sides.side_of[order],
        side_names=SIDE_NAMES if sides is None else sides.names,
        own_ids=None if sides is None or sides.own_ids is None else sides.own_ids.take(order),
    )
