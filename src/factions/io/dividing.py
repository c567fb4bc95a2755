"""Layers: from a column of relations, or from several networks laid over one set of nodes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from factions.base.arrays import Ints
from factions.base.errors import InputError
from factions.base.words import shown
from factions.graph.ids import as_index
from factions.graph.notes import Note, note
from factions.graph.rows import Layer, Rows
from factions.graph.sides import Sides, join_sides
from factions.io.columns import plain
from factions.io.manifest import Manifest
from factions.io.numbering import labelled, united
from factions.io.options import MOST_PARTS, Options
from factions.io.times import divide_by_time


def _stated_direction(rows: Rows, at: Any) -> bool | None:
    """What Gephi's Type column says of some rows."""
    if rows.direction_column is None:
        return None
    kinds = {plain(kind) for kind in rows.columns[rows.direction_column][at].dropna().unique()}
    if len(kinds) > 1:
        raise InputError(
            f"{rows.name} mixes directed and undirected ties in its '{rows.direction_column}' column. "
            "Pass directed=True or False (--directed, --undirected)."
        )
    return kinds == {"directed"} if kinds else None


def _divide_by_relation(rows: Rows, manifest: Manifest, options: Options) -> None:
    """Every node stays in every layer. A layer whose weights are all blank has none."""
    title, weight = rows.relation_column, rows.weight_column
    codes, names = labelled(rows.columns[title], list(manifest.layers))
    if codes.min(initial=0) < 0:
        codes, names = np.where(codes < 0, len(names), codes), [*names, "(blank)"]
    if len(names) > MOST_PARTS:
        raise InputError(
            f"relation: '{shown(title)}' has {len(names):,} values, too many to be kinds of tie."
        )
    chosen = options.picker.pick(names, "relation", None) or list(range(len(names)))
    if len(names) < 2:
        return
    has_weight = np.ones(len(names), bool)
    if weight is not None and rows.columns[weight].hasnans:
        has_weight = np.bincount(codes, rows.columns[weight].notna(), len(names)) > 0
        rows.columns = rows.columns.copy(deep=False)
        rows.columns[weight] = rows.columns[weight].where(has_weight[codes] | ~has_weight.any(), 1)

    def layer_at(at: int) -> Layer:
        known = manifest.layers.get(names[at], Layer(names[at], None, False))
        if not (is_own := codes == at).any():
            return known._replace(directed=known.directed if options.directed is None else None)
        is_weighted = bool(has_weight[at] or not has_weight.any())
        return known._replace(directed=_stated_direction(rows, is_own), weighted=is_weighted)

    rows.layers = list(map(layer_at, chosen))
    position = np.full(len(names), -1, np.int32)
    position[chosen] = range(len(chosen))
    rows.layer_of, rows.columns = position[codes], rows.columns.drop(columns=[title])
    if rows.direction_column is not None and rows.directed is None:
        rows.directed = False
    if len(chosen) < len(names):
        rows.keep(np.flatnonzero(rows.layer_of >= 0))
        rows.notes.append(note("layers", names=[names[at] for at in chosen], n=len(names)))
    if len(chosen) == 1:
        (layer,), rows.layers, rows.layer_of = rows.layers, [], None
        rows.directed = rows.directed if layer.directed is None else layer.directed
        rows.unobserved |= layer.unobserved
        if weight is not None and not layer.weighted:
            rows.columns, rows.weight_column = rows.columns.drop(columns=[weight]), None


def divide(rows: Rows, options: Options) -> None:
    """Follow the columns that give each tie's relation, direction and time."""
    manifest = Manifest.restored(rows)
    if rows.relation_column is not None and not rows.layers:
        _divide_by_relation(rows, manifest, options)
    if not rows.layers and rows.directed is None:
        rows.directed = _stated_direction(rows, slice(None))
    if rows.time_column is not None:
        divide_by_time(rows, options, manifest.times)


def _common_nodes(layers: Sequence[Rows], name: str) -> tuple[pd.Index, list[Ints], Sides | None]:
    sides = [rows.sides for rows in layers if rows.sides is not None]
    if not sides:
        return *united([rows.ids for rows in layers]), None
    if len(sides) < len(layers):
        raise InputError(
            f"Only some layers of {name} have two modes. Pass two_mode=True or False (--two-mode, --one-mode)."
        )
    own = [
        rows.ids if side.own_ids is None else side.own_ids for rows, side in zip(layers, sides, strict=True)
    ]
    side_of = [side.side_of ^ (side.names == sides[0].names[::-1]) for side in sides]
    (first, in_first), (second, in_second) = (
        united([as_index(ids[of == number]) for ids, of in zip(own, side_of, strict=True)])
        for number in (0, 1)
    )
    positions = [np.empty(len(ids), np.int32) for ids in own]
    for position, of, at_first, at_second in zip(positions, side_of, in_first, in_second, strict=True):
        position[of == 0], position[of == 1] = at_first, len(first) + at_second
    ids, joined = join_sides(first, second, sides[0].names)
    return ids, positions, joined


def _layer_notes(layers: Mapping[Any, Rows]) -> list[Note]:
    """What holds for all is said once."""
    first, *others = layers.values()
    common = [finding for finding in first.notes if all(finding in rows.notes for rows in others)]
    own = (
        (name, finding) for name, rows in layers.items() for finding in rows.notes if finding not in common
    )
    return common + [
        replace(finding, facts={**finding.facts, "in_layer": str(name)}) for name, finding in own
    ]


def stack(layers: Mapping[Any, Rows], name: str) -> Rows:
    """Each keeps its direction, weights and unobserved pairs. A node's attributes are from the first that has them."""
    each = list(layers.values())
    for title, rows in layers.items():
        if rows.layers or rows.times:
            raise InputError(
                f"'{shown(title)}' in {name} has layers or waves of its own. Pass its .pooled()."
            )
    ids, positions, sides = _common_nodes(each, name)
    is_weighted, tables = any(rows.weight_column is not None for rows in each), []
    time = next((rows.time_column for rows in each if rows.time_column is not None), None)
    for rows in each:
        table = rows.columns.reindex(range(len(rows.sources))).rename(columns={rows.time_column: time})
        weights = 1.0 if rows.weight_column is None else table.pop(rows.weight_column)
        tables.append(
            table.rename(columns={"weight": "weight (unused)"}).assign(weight=weights)
            if is_weighted
            else table
        )
    stacked = Rows(
        name,
        ids,
        np.concatenate([at[rows.sources] for rows, at in zip(each, positions, strict=True)]),
        np.concatenate([at[rows.targets] for rows, at in zip(each, positions, strict=True)]),
        pd.concat(tables, ignore_index=True),
        "weight" if is_weighted else None,
        notes=_layer_notes(layers),
        takes=set.union(*(rows.takes for rows in each)) - {"relation"},
        sides=sides,
        time_column=time,
    )
    stacked.layer_of = layer_of = np.repeat(np.arange(len(each)), [len(rows.sources) for rows in each])
    for (title, rows), at in zip(layers.items(), positions, strict=True):
        directed = _stated_direction(rows, slice(None)) if rows.directed is None else rows.directed
        hidden = rows.unobserved._renamed(rows.ids, ids.take(at))
        stacked.layers.append(Layer(title, directed, rows.weight_column is not None, hidden))
    stacked.directed = False if all(layer.directed is not None for layer in stacked.layers) else None

    def place(row: int) -> str:
        at = layer_of[row]
        return f"'{shown(list(layers)[at])}', {each[at].place(row - int(np.searchsorted(layer_of, at)))}"

    stacked.place = place
    known = [
        rows.node_columns.set_axis(at)
        for rows, at in zip(each, positions, strict=True)
        if rows.node_columns is not None
    ]
    if known:
        stacked.node_columns = pd.concat(known).groupby(level=0).first().reindex(range(len(ids)))
    return stacked


def read_layers(titles: Sequence[Any], read: Callable[[int], Rows], name: str, options: Options) -> Rows:
    """The relations that `layer=` picks, or else all of them. Titles may be blank or repeat."""
    if len(titles) > MOST_PARTS:
        raise InputError(f"{name} has {len(titles):,} relations, and the limit is {MOST_PARTS:,}.")
    names = [
        at + 1 if title == "" else f"{title} ({at + 1})" if title in titles[:at] else title
        for at, title in enumerate(titles)
    ]
    chosen = options.picker.pick(names, "relation", None) or list(range(len(names)))
    rows = read(chosen[0]) if len(chosen) == 1 else stack({names[at]: read(at) for at in chosen}, name)
    if len(chosen) < len(names):
        rows.notes.insert(0, note("layers", names=[names[at] for at in chosen], n=len(names)))
    return rows
