"""From rows to a Graph: one order for nodes, one rule for repeats, and a note of each change."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from factions.base.arrays import Flags, Floats, Ints, pair_keys
from factions.base.errors import InputError, one_of
from factions.base.words import counted, shown
from factions.graph.graph import Graph, Origin
from factions.graph.ids import canonical_order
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
    notes: list[str] = field(default_factory=list)
    unobserved: Unobserved = field(default_factory=Unobserved)
    path: str | None = None
    place: Callable[[int], str] = lambda row: f"row {row + 1}"


def _as_numbers(column: pd.Series) -> Floats:
    """Whatever is not a number becomes NaN."""
    if column.dtype.kind in "mM":
        return np.full(len(column), np.nan)
    numbers: Floats = pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    return numbers


def _first_fault(rows: Rows, column: str, bad: Flags) -> str:
    row = int(np.argmax(bad))
    value = rows.columns[column].iloc[row]
    found = "is missing" if np.ndim(value) == 0 and pd.isna(value) else f"is '{shown(value)}'"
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


def _least(columns: pd.DataFrame, starts: Ints) -> pd.DataFrame:
    """One row for each run of repeats. The least value is right for a length, and ignores row order."""
    if len(starts) == len(columns):
        return columns.reset_index(drop=True)
    merged = {}
    for name, column in columns.items():
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufmM":
            merged[name] = np.fmin.reduceat(column.to_numpy(), starts)
        elif isinstance(column.dtype, pd.DatetimeTZDtype):
            least = np.fmin.reduceat(column.dt.tz_convert(None).to_numpy(), starts)
            merged[name] = pd.DatetimeIndex(least, tz="UTC").tz_convert(column.dtype.tz)
        else:
            keys = column.map(str, na_action="ignore") if column.dtype == object else column
            ranks, distinct = pd.factorize(keys, sort=True)
            ranks[ranks < 0] = len(distinct)
            example = np.zeros(len(distinct) + 1, np.int64)
            example[ranks] = np.arange(len(ranks))
            merged[name] = column.array.take(example[np.minimum.reduceat(ranks, starts)])
    return pd.DataFrame(merged)


def _run_sums(values: Floats, starts: Ints) -> Floats:
    """Sums that do not depend on the order within a run, to the last bit."""
    if (values != np.rint(values)).any() and np.diff(starts, append=len(values)).max() > 2:
        run = np.searchsorted(starts, np.arange(len(values)), side="right")
        values = values[np.lexsort((values, run))]
    with np.errstate(over="ignore"):
        return np.add.reduceat(values, starts)


def _merge_weights(
    weights: Floats, forward: Flags | None, starts: Ints, notes: list[str], counting: bool
) -> Floats:
    repeats = len(weights) - len(starts)
    if forward is not None and 2 * forward.sum() == len(forward):
        one_way, other_way = _run_sums(weights * forward, starts), _run_sums(weights * ~forward, starts)
        if np.array_equal(one_way, other_way):
            notes.append("Every tie was listed both ways with equal weights: kept one copy.")
            if extra := repeats - len(starts):
                notes.append(f"Merged {counted(extra, 'further repeated row')} by adding weights.")
            return one_way
    how = "by counting them as weights" if counting else "by adding their weights"
    notes.append(f"Merged {counted(repeats, 'repeated row')} {how}.")
    return _run_sums(weights, starts)


def _direction_note(arcs: Ints, n_edges: int) -> list[str]:
    """Some ties listed both ways and others not is the mark of a directed network."""
    mutual = np.count_nonzero(arcs[1:] != arcs[:-1]) + 1 - n_edges
    if mutual in (0, n_edges):
        return []
    return [
        f"It looks directed: {mutual:,} of {counted(n_edges, 'tie')} are listed both ways. "
        "If so, pass directed=True (--directed)."
    ]


def build_graph(rows: Rows, repeats: str = "merge", **known: Any) -> Graph:
    """`known` holds further fields of the Graph, such as its planted groups."""
    one_of("repeats", repeats, ("merge", "count"))
    n_nodes, directed, notes = len(rows.ids), bool(rows.directed), list(rows.notes)
    if n_nodes == 0:
        raise InputError(f"{rows.name} has no nodes. Give it at least one row with a source and a target.")
    order = canonical_order(rows.ids)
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
        notes.append(f"Dropped {counted(loops, 'self-loop')}.")
    # Among signed values 0 is one more value; among strengths it says that there is no tie.
    if weights is not None and (weights >= 0).all() and (zeros := int((is_tie & (weights == 0)).sum())):
        notes.append(f"Read {counted(zeros, 'row')} of weight 0 as no tie.")
        is_tie &= weights != 0

    def arcs_of(at: slice) -> Ints:
        """The lowest bit says which way a row runs, so that one sort also brings mutual ties together."""
        sources, targets = position[rows.sources[at]], position[rows.targets[at]]
        return np.where(
            is_tie[at], 2 * pair_keys(sources, targets, n_nodes, directed) + (sources < targets), -1
        )

    arcs = filled(np.int64, arcs_of, is_tie)
    n_dropped = len(arcs) - np.count_nonzero(is_tie)
    if len(rows.columns.columns):
        kept = np.argsort(arcs)[n_dropped:]
        arcs = arcs[kept]
    else:
        arcs.sort()
        kept, arcs = np.empty(0, np.int64), arcs[n_dropped:]
    is_first = np.ones(len(arcs), bool)
    is_first[1:] = filled(bool, lambda at: arcs[1:][at] ^ arcs[:-1][at] > 1, arcs[1:])
    n_edges = int(np.count_nonzero(is_first))
    repeated = len(arcs) - n_edges
    starts = np.flatnonzero(is_first) if len(rows.columns.columns) or repeats == "count" else kept

    least_weights = None
    if weights is not None or repeats == "count":
        weights = np.ones(len(arcs)) if weights is None else weights[kept]
        if repeated:
            least_weights = np.minimum.reduceat(weights, starts) if rows.weight_column else None
            forward = None if directed else arcs & 1 == 1
            weights = _merge_weights(weights, forward, starts, notes, repeats == "count")
            if not np.isfinite(weights).all():
                raise InputError(f"{rows.name}: repeated weights add up to infinity. Scale them down.")
    elif repeated:
        notes.append(f'Merged {counted(repeated, "repeated row")}; repeats="count" would make them weights.')
    if repeated and rows.directed is None:
        notes += _direction_note(arcs, n_edges)

    others = rows.columns.drop(columns=[rows.weight_column] if rows.weight_column else [])
    if weights is not None and "weight" in others:  # `Graph.edges` needs that name for the weight in use
        others = others.rename(columns={"weight": "weight (unused)"})
    keys = arcs[is_first] if repeated else arcs
    return Graph(
        rows.ids.take(order),
        filled(np.int32, lambda at: (keys[at] >> 1) // n_nodes, keys),
        filled(np.int32, lambda at: (keys[at] >> 1) % n_nodes, keys),
        directed,
        weights,
        least_weights,
        _least(others.iloc[kept], starts) if len(others.columns) else None,
        None if rows.node_columns is None else rows.node_columns.iloc[order].reset_index(drop=True),
        origin=Origin(rows.name, tuple(notes), rows.path, rows.weight_column, length_faults),
        **({"unobserved": rows.unobserved} | known),
    )
