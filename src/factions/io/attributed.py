"""Ties that have columns, and graphs whose nodes and edges are listed apart, each with its attributes."""

from typing import Any

import numpy as np
import pandas as pd

from factions.base.words import shown
from factions.graph.build import as_numbers
from factions.graph.notes import note
from factions.graph.rows import Rows
from factions.io.choosing.profiles import Profile, profiled
from factions.io.choosing.roles import SIGNS, Roles, choose_roles, states_direction
from factions.io.columns import WEIGHTS, plain
from factions.io.options import Options
from factions.io.sides import declared_sides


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
    if unused := [end for end in ("source", "target") if end not in roles and end in rows.columns]:
        rows.columns = rows.columns.rename(columns={end: f"{end} (unused)" for end in unused})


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
        rows.sides = declared_sides(rows, nodes, bool(options.two_mode))
    return rows
