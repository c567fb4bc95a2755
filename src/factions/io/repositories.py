"""What the opening comments of SNAP's and KONECT's edge lists say about their rows."""

import re

import numpy as np
import pandas as pd

from factions.base.arrays import pair_keys
from factions.base.errors import InputError
from factions.graph.build import Rows
from factions.graph.ids import as_index
from factions.graph.notes import note
from factions.io.options import MOST_DECLARED_NODES, Options

_KONECT = re.compile(r"% *(sym|asym|bip) +(\w+) *\n(?:% *(\d{1,18}) +(\d{1,18}) +(\d{1,18}) *\n)?")
_SNAP_DIRECTION = re.compile(r"^# (Directed|Undirected) graph\b", re.MULTILINE)
_SNAP_COUNTS = re.compile(r"^# Nodes: *\d+\s+Edges: *(\d{1,18})", re.MULTILINE)


def is_konect(head: str) -> bool:
    return _KONECT.match(head) is not None


def _note_shortfall(rows: Rows, declared: str) -> None:
    if len(rows.sources) < int(declared):
        rows.notes.append(note("shortfall", declared=int(declared), n=len(rows.sources)))


def _split_sides(rows: Rows) -> None:
    """Each side of a two-mode network counts from 1."""
    left, rows.sources = np.unique(rows.sources, return_inverse=True)
    right, targets = np.unique(rows.targets, return_inverse=True)
    rows.ids = as_index([*("left " + rows.ids[left]), *("right " + rows.ids[right])])
    rows.targets = targets + len(left)
    rows.node_columns = pd.DataFrame({"side": np.repeat(["left", "right"], [len(left), len(right)])})
    rows.notes.append(note("konect_sides"))


def _add_declared_nodes(rows: Rows, count: int) -> None:
    if count > MOST_DECLARED_NODES:
        raise InputError(f"{rows.name} declares {count:,} nodes, past the limit of {MOST_DECLARED_NODES:,}.")
    declared = pd.RangeIndex(1, count + 1).astype(rows.ids.dtype)
    if rows.ids.isin(declared).all():
        rows.ids = rows.ids.append(declared[~declared.isin(rows.ids)])


def follow_comments(rows: Rows, head: str, options: Options) -> None:
    if konect := _KONECT.match(head):
        kind, values, n_edges, n_nodes, _ = konect.groups()
        rows.notes.append(note("konect", structure=kind, values=values))
        rows.directed = kind == "asym" if options.directed is None else options.directed
        if rows.weight_column and options.weight == "auto" and (rows.columns[rows.weight_column] == 1).all():
            rows.columns, rows.weight_column = rows.columns.drop(columns=rows.weight_column), None
        if kind == "bip" and rows.sides is None:
            _split_sides(rows)
        elif n_nodes and int(n_nodes) > len(rows.ids):
            _add_declared_nodes(rows, int(n_nodes))
        if n_edges and not rows.weight_column:  # with weights, it may count each repeat
            _note_shortfall(rows, n_edges)
    elif (stated := _SNAP_DIRECTION.search(head)) and rows.directed is None:
        rows.directed = stated[1] == "Directed"
        ends, n_nodes = (rows.sources, rows.targets), len(rows.ids)
        if rows.directed and np.array_equal(
            np.sort(pair_keys(*ends, n_nodes, True)), np.sort(pair_keys(*ends[::-1], n_nodes, True))
        ):
            rows.directed = False
            rows.notes.append(note("symmetric_despite_comment"))
        else:
            rows.notes.append(note("directed_by_comment", direction=stated[1]))
    if counts := _SNAP_COUNTS.search(head):
        _note_shortfall(rows, counts[1])
