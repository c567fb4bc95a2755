"""Ties that have columns, and graphs whose nodes and edges are listed apart, each with its attributes."""

from typing import Any

import numpy as np
import pandas as pd

from factions.base.arrays import Ints
from factions.base.errors import InputError
from factions.base.words import shown
from factions.graph.build import as_numbers
from factions.graph.ids import as_index
from factions.graph.notes import note
from factions.graph.rows import Rows
from factions.graph.sides import SIDE_NAMES, Sides
from factions.io.choosing.profiles import Profile, profiled
from factions.io.choosing.roles import SIGNS, Roles, choose_roles, states_direction
from factions.io.columns import WEIGHTS, plain
from factions.io.options import Options

_SIDE_ATTRIBUTES = ("bipartite", "type")  # networkx's and igraph's


def _signed(rows: Rows, roles: Roles) -> pd.Series:
    codes, marks = pd.factorize(rows.columns[roles.sign])
    signs = np.array([*(SIGNS.get(str(mark).casefold(), np.nan) for mark in marks), np.nan])[codes]
    if roles.weight is None:
        return (
            pd.Series(signs).astype(object).mask(np.isnan(signs), rows.columns[roles.sign])
            if np.isnan(signs).any()
            else pd.Series(signs)
        )
    return pd.Series(signs * np.abs(as_numbers(rows.columns[roles.weight])))


def give_roles(rows: Rows, roles: Roles, profiles: list[Profile], options: Options) -> None:
    """Tell the rows which of their columns are the weight, the relation, the time and the direction."""
    rows.weight_column, rows.relation_column, rows.time_column = roles.weight, roles.relation, roles.time
    rows.takes |= {"weight", "repeats", "two_mode", "relation", "time"}
    if roles.sign is not None:
        rows.weight_column = roles.sign if roles.weight is None else roles.weight
        rows.columns = rows.columns.copy(deep=False)
        rows.columns[rows.weight_column] = _signed(rows, roles)
    if options.directed is None:
        rows.direction_column = (
            next((p.title for p in profiles if p.n_values and states_direction(p)), None)
            if any(p.name == "type" for p in profiles)
            else None
        )
    numeric = [
        title
        for title, column in rows.columns.items()
        if column.dtype.kind in "iuf" and title not in roles and not plain(title).endswith("id")
    ]
    if rows.weight_column is None and numeric:
        rows.notes.append(note("unused_numbers", columns=numeric))
    rows.columns = rows.columns.rename(
        columns={end: f"{end} (unused)" for end in ("source", "target") if end not in roles}
    )


def attributed_rows(
    name: str,
    ids: pd.Index,
    ends: Any,
    edges: pd.DataFrame,
    nodes: pd.DataFrame,
    directed: bool,
    options: Options,
) -> Rows:
    sources, targets = np.array(ends, np.int64).reshape(-1, 2).T
    rows = Rows(name, ids, sources, targets, edges)
    profiles = profiled(list(edges), [column for _, column in edges.items()])
    roles = choose_roles(profiles, (), name, options, WEIGHTS[:3])
    give_roles(rows, roles, profiles if roles.relation is not None else [], options)
    rows.directed = directed if options.directed is None else options.directed
    rows.node_columns = nodes if len(nodes.columns) else None
    rows.place = lambda row: f"edge {shown(ids[sources[row]])} - {shown(ids[targets[row]])}"
    if options.two_mode is not False:
        rows.sides = _declared_sides(rows, nodes, bool(options.two_mode))
    return rows


def divides(rows: Rows, side_of: Ints) -> bool:
    """Whether there are two sides, and every tie but a self-loop joins them."""
    within = (side_of[rows.sources] == side_of[rows.targets]) & (rows.sources != rows.targets)
    return 0 < side_of.sum() < len(side_of) and not within.any()


def _declared_sides(rows: Rows, nodes: pd.DataFrame, insist: bool) -> Sides | None:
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
