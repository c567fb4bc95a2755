"""What the opening comments of SNAP's and KONECT's edge lists say about their rows."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from factions.base.arrays import pair_keys
from factions.base.errors import InputError
from factions.graph.build import as_numbers
from factions.graph.notes import note
from factions.graph.rows import Rows
from factions.graph.sides import join_sides
from factions.io.options import MOST_DECLARED_NODES, Options

_KONECT = re.compile(r"% *(sym|asym|bip) +(\w+) *\n(?:% *(\d{1,18}) +(\d{1,18}) +(\d{1,18}) *\n)?")
_SNAP_DIRECTION = re.compile(
    r"^(?:# |\A(?=[A-Z]{8}))(Directed|Undirected|DIRECTED|UNDIRECTED)(?: graph|\t|$)", re.MULTILINE
)
_SNAP_COUNTS = re.compile(r"^# Nodes: *\d+\s+Edges: *(\d{1,18})", re.MULTILINE)


def konect_options(head: str, options: Options) -> Options:
    """Its first two columns are the ends, whatever they hold."""
    if not (konect := _KONECT.match(head)) or options.format not in (None, "edges"):
        return options
    two_mode = konect[1] == "bip" or bool(options.two_mode)
    return replace(
        options, format="edges", source=options.source or 1, target=options.target or 2, two_mode=two_mode
    )


def _note_shortfall(rows: Rows, declared: str) -> None:
    if len(rows.sources) < int(declared):
        rows.notes.append(note("shortfall", declared=int(declared), n=len(rows.sources)))


def _declared(ids: pd.Index, count: int, name: str) -> pd.Index:
    """With the nodes that the comment counts and no tie names."""
    if count > MOST_DECLARED_NODES:
        raise InputError(f"{name} declares {count:,} nodes, past the limit of {MOST_DECLARED_NODES:,}.")
    if count <= len(ids):
        return ids
    declared = pd.RangeIndex(1, count + 1).astype(ids.dtype)
    return ids.append(declared[~declared.isin(ids)]) if ids.isin(declared).all() else ids


def _add_declared_nodes(rows: Rows, counts: list[int], is_bipartite: bool) -> None:
    """Each side of a two-mode network counts from 1, and its ids always begin with its name."""
    if rows.sides is None:
        rows.ids = _declared(rows.ids, counts[0] * (not is_bipartite), rows.name)
        return
    names, side_of, own_ids = rows.sides
    known = [(rows.ids if own_ids is None else own_ids)[side_of == side] for side in (0, 1)]
    first, second = (
        _declared(ids, count * is_bipartite, rows.name) for ids, count in zip(known, counts, strict=True)
    )
    rows.ids, rows.sides = join_sides(first, second, names, always_lead=True)
    rows.targets = rows.targets + (len(first) - len(known[0]))
    rows.node_columns = pd.DataFrame({"side": np.array(names)[rows.sides.side_of]})


def _apply_removals(rows: Rows) -> None:
    """In a dynamic network, +1 adds a tie and -1 removes it. Rows are in order of time unless they carry one."""
    changes = as_numbers(rows.columns[rows.weight_column])
    order = (
        np.argsort(as_numbers(rows.columns.iloc[:, 1]), kind="stable")
        if rows.columns.shape[1] > 1
        else np.arange(len(changes))
    )
    keys = pd.Series(pair_keys(rows.sources, rows.targets, len(rows.ids), bool(rows.directed))[order])
    last = order[~keys.duplicated(keep="last")]
    rows.columns, rows.weight_column = rows.columns.drop(columns=rows.weight_column), None
    rows.keep(last[changes[last] > 0])
    rows.notes.append(note("removed_ties", n=len(changes) - len(rows.sources)))


def follow_comments(rows: Rows, head: str, options: Options) -> None:
    if konect := _KONECT.match(head):
        kind, values, n_edges, *counts = konect.groups()
        rows.notes.append(note("konect", structure=kind, values=values))
        rows.directed = kind == "asym" if options.directed is None else options.directed
        if rows.weight_column and options.weight == "auto" and (rows.columns[rows.weight_column] == 1).all():
            rows.columns, rows.weight_column = rows.columns.drop(columns=rows.weight_column), None
        _add_declared_nodes(rows, [int(count or 0) for count in counts], kind == "bip")
        if values == "dynamic" and rows.weight_column and options.weight == "auto":
            return _apply_removals(rows)
        if n_edges and not rows.weight_column:  # with weights, it may count each repeat
            _note_shortfall(rows, n_edges)
    elif (stated := _SNAP_DIRECTION.search(head)) and rows.directed is None:
        rows.directed = stated[1].lower() == "directed"
        ends, n_nodes = (rows.sources, rows.targets), len(rows.ids)
        if rows.directed and np.array_equal(
            np.sort(pair_keys(*ends, n_nodes, True)), np.sort(pair_keys(*ends[::-1], n_nodes, True))
        ):
            rows.directed = False
            rows.notes.append(note("symmetric_despite_comment"))
        else:
            rows.notes.append(note("directed_by_comment", direction=stated[1].capitalize()))
    if declared := _SNAP_COUNTS.search(head):
        _note_shortfall(rows, declared[1])
