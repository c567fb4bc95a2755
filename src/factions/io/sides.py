"""Sides that an input states, by an attribute of its nodes or by columns beside its ties."""

import numpy as np
import pandas as pd

from factions.base.arrays import Ints, distinct
from factions.base.errors import InputError
from factions.graph.ids import as_index
from factions.graph.notes import note
from factions.graph.rows import Rows
from factions.graph.sides import SIDE_NAMES, Sides, join_sides
from factions.io.columns import plain

_SIDE_ATTRIBUTES = ("bipartite", "type")  # networkx's and igraph's
SIDE_COLUMNS = ("source_side", "target_side")  # as our own edge tables have them


def divides(rows: Rows, side_of: Ints) -> bool:
    """Whether there are two sides, and every tie but a self-loop joins them."""
    within = (side_of[rows.sources] == side_of[rows.targets]) & (rows.sources != rows.targets)
    return 0 < side_of.sum() < len(side_of) and not within.any()


def declared_sides(rows: Rows, nodes: pd.DataFrame, insist: bool) -> Sides | None:
    """By an attribute with two values. `side` and `own_id` are what our own exports add."""
    declared = [title for title in _SIDE_ATTRIBUTES if title in nodes]
    for title in (*declared, *(nodes if insist else ())):
        codes, values = pd.factorize(nodes[title].astype(str).mask(nodes[title].isna()), sort=True)
        are_flags = {plain(value) for value in values} <= {"0", "1", "00", "10", "false", "true"}
        if len(values) != 2 or codes.min() < 0 or not (are_flags or insist or title == "bipartite"):
            continue
        if not divides(rows, codes):
            rows.notes += [note("ties_within_sides", attribute=title)] * (title == "bipartite")
            continue
        names, own = SIDE_NAMES if are_flags else tuple(values), None
        if (
            "side" in nodes
            and nodes["side"].astype(str).nunique() == 2
            and nodes["side"].astype(str).groupby(codes).nunique().max() == 1
        ):
            names, ours = tuple(nodes["side"].astype(str).groupby(codes).first()), ["side"]
            if "own_id" in nodes:
                own, ours = as_index(nodes["own_id"].tolist()), ["side", "own_id"]
            rows.node_columns = nodes.drop(columns=ours)
        return Sides((names[0], names[1]), codes.astype(np.int8), own)
    return None


def follow_side_columns(rows: Rows) -> None:
    """Our own edge tables give each end's id and side. The first row's source is on the first side."""
    stated = [rows.columns[title].astype(str) for title in SIDE_COLUMNS]
    names = list(dict.fromkeys(name for column in stated for name in column.unique()))
    if len(names) != 2:
        return
    on_second = [np.asarray(column == names[1]) for column in stated]
    keys = [
        second * len(rows.ids) + end
        for second, end in zip(on_second, (rows.sources, rows.targets), strict=True)
    ]
    if ((on_second[0] == on_second[1]) & (rows.sources != rows.targets)).any():
        return
    nodes = distinct(np.concatenate(keys))
    side, own = np.divmod(nodes, len(rows.ids))
    rows.ids, rows.sides = join_sides(
        rows.ids[own[side == 0]], rows.ids[own[side == 1]], (names[0], names[1])
    )
    rows.sources, rows.targets = (np.searchsorted(nodes, end) for end in keys)
    rows.columns = rows.columns.drop(columns=list(SIDE_COLUMNS))


def settle_sides(rows: Rows, two_mode: bool | None) -> None:
    """`two_mode=` has the last word, also where the input says nothing of sides."""
    if two_mode is False:
        rows.sides = None
    elif two_mode and rows.sides is None and "two_mode" in rows.takes:
        side_of = np.full(len(rows.ids), -1, np.int8)
        side_of[rows.sources], side_of[rows.targets] = 0, 1
        if side_of.min() < 0 or not divides(rows, side_of):
            raise InputError(
                f"two_mode: {rows.name} does not say which side each node is on, or has ties within a side. Give "
                "the nodes an attribute 'bipartite' of 0 and 1, or pass a table with a column for each side."
            )
        rows.sides = Sides(SIDE_NAMES, side_of)
