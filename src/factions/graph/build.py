"""From rows to a Graph: one order for nodes, one rule for repeats, and a note of each change."""

from dataclasses import replace
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from factions.base.arrays import Flags, Floats, Ints, members_by_label
from factions.base.errors import InputError
from factions.base.words import shown
from factions.graph.data import Origin
from factions.graph.graph import Graph
from factions.graph.ids import canonical_order
from factions.graph.layers import pool
from factions.graph.merging import Listed, Merged, as_arcs, merge_waves
from factions.graph.notes import Note, note
from factions.graph.rows import Layer, Rows
from factions.graph.sides import SIDE_NAMES
from factions.runtime.workers import filled


def _as_number(value: Any) -> float:
    try:
        return float(value) if isinstance(value, Real | Decimal | str | np.bool_) else np.nan
    except (ValueError, OverflowError):
        return np.nan


def as_numbers(column: pd.Series) -> Floats:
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
        if column.dtype.kind not in "iuf" and not np.isfinite(as_numbers(column.iloc[:100])).all():
            suspects = column.iloc[:100] if is_tie[:100].all() else column  # spares parsing a column of text
        values = as_numbers(suspects)
        bad = is_tie[: len(values)] & ~(np.isfinite(values) & (values > 0))
        if bad.any():
            faults[name] = _first_fault(rows, name, bad)
    return faults


def _checked_weights(rows: Rows) -> Floats | None:
    if rows.weight_column is None:
        return None
    weights = as_numbers(rows.columns[rows.weight_column])
    if not np.isfinite(weights).all():
        raise InputError(
            f"{_first_fault(rows, rows.weight_column, ~np.isfinite(weights))}. A weight must be a finite "
            "number: correct it, or ignore weights (weight=None, --unweighted)."
        )
    return weights


def _rows_by_wave(rows: Rows) -> list[dict[int, Ints | slice]]:
    """For each layer, the rows of each of its waves. A layer without rows still has a first wave."""
    if rows.layer_of is None and rows.wave_of is None:
        return [{0: slice(None)}]
    n_waves = len(rows.times or [None])
    part_of = sum(
        codes * step for codes, step in ((rows.layer_of, n_waves), (rows.wave_of, 1)) if codes is not None
    )
    layers: list[dict[int, Ints | slice]] = [{} for _ in range(len(rows.layers) or 1)]
    for members in members_by_label(np.asarray(part_of)):
        layer, wave = divmod(int(np.asarray(part_of)[members[0]]), n_waves)
        layers[layer][wave] = members
    return [waves or {0: slice(0)} for waves in layers]


def _merging_notes(merged: list[Merged], counting: bool) -> list[Note]:
    halved, others = ([part for part in merged if part.is_halved == flag] for flag in (True, False))
    notes = [
        note("both_ways" if not any(len(part.ties.sources) for part in others) else "both_ways_in_layer")
    ] * bool(halved)
    if further := sum(part.n_repeats - len(part.ties.sources) for part in halved):
        notes.append(note("further_repeats", n=further))
    for kind, weighted in (
        ("repeats_dropped", False),
        ("repeats_counted" if counting else "repeats_added", True),
    ):
        if n := sum(part.n_repeats for part in others if (part.ties.weights is not None) == weighted):
            notes.append(note(kind, n=n))
    return notes


def build_graph(rows: Rows, repeats: str = "merge") -> Graph:
    n_nodes, counting, notes = len(rows.ids), repeats == "count", list(rows.notes)
    if n_nodes == 0:
        raise InputError(f"{rows.name} has no nodes. Give it at least one row with a source and a target.")
    sides = rows.sides
    order = canonical_order(rows.ids) if sides is None else sides.order(rows.ids)
    position = np.empty(n_nodes, np.int32)
    position[order] = np.arange(n_nodes)

    weights, is_tie = _checked_weights(rows), rows.sources != rows.targets
    if weights is not None and counting:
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

    others = rows.columns.drop(columns=[rows.weight_column] if rows.weight_column else [])
    if (weights is not None or counting) and "weight" in others:  # `Graph.edges` needs that name
        others = others.rename(columns={"weight": "weight (unused)"})

    def listing(chosen: Ints | slice, layer: Layer) -> Listed:
        sources, targets, ties = rows.sources[chosen], rows.targets[chosen], is_tie[chosen]

        def arcs_of(at: slice) -> Ints:
            arcs = as_arcs(position[sources[at]], position[targets[at]], n_nodes, bool(layer.directed))
            return np.where(ties[at], arcs, -1)

        return Listed(
            filled(np.int64, arcs_of, ties),
            weights[chosen] if weights is not None and layer.weighted else None,
            others.iloc[chosen] if len(others.columns) else None,
        )

    merged, parts = [], []
    layers = rows.layers or [Layer(None, rows.directed, True)]
    for number, (layer, waves) in enumerate(zip(layers, _rows_by_wave(rows), strict=True)):
        layer = layer._replace(directed=rows.directed) if layer.directed is None else layer
        listings = [listing(chosen, layer) for chosen in waves.values()]
        for wave, part in zip(
            waves, merge_waves(listings, n_nodes, bool(layer.directed), counting), strict=True
        ):
            merged.append(part)
            parts.append(replace(part.ties, unobserved=layer.unobserved, layer=number, wave=wave))
    del listings
    ids = rows.ids.take(order)
    ties = pool(parts, ids)
    if ties.weights is not None and not np.isfinite(ties.weights).all():
        raise InputError(f"{rows.name}: repeated weights add up to infinity. Scale them down.")
    notes += _merging_notes(merged, counting)
    n_mutual, n_ties = sum(part.n_mutual for part in merged), sum(len(part.sources) for part in parts)
    if rows.directed is None and n_mutual not in (0, n_ties):
        notes.append(note("looks_directed", mutual=n_mutual, n=n_ties))
    origin = Origin(rows.name, tuple(notes), rows.path, rows.weight_column, length_faults)
    wave_column = None if rows.time_column in others else rows.time_column
    return Graph(
        ids,
        ties.sources,
        ties.targets,
        ties.directed,
        ties.weights,
        ties.least_weights,
        ties.edge_columns,
        None if rows.node_columns is None else rows.node_columns.iloc[order].reset_index(drop=True),
        rows.unobserved | ties.unobserved,
        origin=replace(origin, relation_column=rows.relation_column, wave_column=wave_column),
        side_of=None if sides is None else sides.side_of[order],
        side_names=SIDE_NAMES if sides is None else sides.names,
        own_ids=None if sides is None or sides.own_ids is None else sides.own_ids.take(order),
        layers=tuple(layer.name for layer in rows.layers),
        times=rows.times,
        parts=tuple(parts) if rows.layers or rows.times else (),
    )
