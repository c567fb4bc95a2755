"""A prior from a TOML file, or from a table of nodes and their groups."""

import dataclasses
import re
import tomllib
from pathlib import Path
from typing import Any

import pandas as pd

from factions.base.errors import InputError
from factions.io.cells import as_ids, as_labels
from factions.io.columns import node_column, plain
from factions.io.groups import names_a_node_column
from factions.io.numbers import parse_numbers
from factions.io.sources import open_source
from factions.io.tables import read_table
from factions.io.text import decode
from factions.priors.prior import Prior

_COLUMNS = ("node", "group", "share", "strength", "excluded")
_SYNONYMS = {"community": "group", "role": "group", "block": "group", "membership": "share"}


def _from_toml(text: str, name: str) -> Prior:
    try:
        entries = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{name} is not valid TOML: {error}.") from None
    known = [field.name for field in dataclasses.fields(Prior) if field.repr]
    for key in entries.keys() - known:
        raise InputError(f"{name} has the unknown key '{key}'. A prior has: {', '.join(known)}.")
    k = entries.get("k")
    if isinstance(k, str) and (span := re.fullmatch(r"(\d+)-(\d+)", k)):
        entries["k"] = range(int(span[1]), int(span[2]) + 1)
    elif isinstance(k, dict):
        entries["k"] = {int(value) if value.isdecimal() else value: weight for value, weight in k.items()}
    for key in ("blocks", "block_strength", "role_coupling"):
        rows = entries.get(key)
        if isinstance(rows, dict) and all(isinstance(row, dict) for row in rows.values()):
            entries[key] = {(row, column): value for row in rows for column, value in rows[row].items()}
    return Prior(**entries)


def _from_table(path: str) -> Prior:
    table = read_table(path, names_a_node_column, ("prior", "priors")).without_empty_columns()
    name, titles = table.name, [plain(title) for title in table.header or _COLUMNS[:2]]
    titles = [_SYNONYMS.get(title, title) for title in titles]
    if (node := node_column(titles)) is not None:
        titles[node] = "node"
    unknown = set(titles) - {*_COLUMNS, "", "note", "notes", "comment", "comments", "name", "label"}
    if (
        len(titles) != len(table.columns)
        or node is None
        or unknown
        or not {"group", "excluded"} & set(titles)
    ):
        raise InputError(
            f"{name} needs two columns, node and group, or a header from: {', '.join(_COLUMNS)}."
        )
    columns = {
        title: (as_ids if title == "node" else as_labels)(table.columns[at])
        for at, title in enumerate(titles)
        if title in _COLUMNS
    }
    for title in {"share", "strength"} & columns.keys():
        numbers = pd.Series(parse_numbers(table, titles.index(title), None))
        columns[title] = numbers.astype(object).where(numbers.notna(), columns[title])
    members: dict[Any, dict[Any, Any]] = {}
    excluded: dict[Any, list[Any]] = {}
    strength = {}
    for row in pd.DataFrame(columns).reindex(columns=_COLUMNS).dropna(how="all").itertuples():
        if pd.isna(row.node):
            raise InputError(f"{name}, {table.place(row.Index)}: the node is missing.")
        if pd.notna(row.group):
            members.setdefault(row.node, {})[row.group] = 1.0 if pd.isna(row.share) else row.share
        if pd.notna(row.strength):
            strength[row.node] = row.strength
        if pd.notna(row.excluded):
            excluded.setdefault(row.node, []).append(row.excluded)
    return Prior(members=members, excluded=excluded, strength=strength or None)


def read_prior(path: str) -> Prior:
    if Path(path).suffix.lower() != ".toml":
        return _from_table(path)
    source = open_source(path)
    return _from_toml(decode(source.data, source.name, None), source.name)
