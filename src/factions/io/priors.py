"""A prior from a TOML file, or from a table of nodes and their groups."""

import dataclasses
import re
import tomllib
from pathlib import Path
from typing import Any

import pandas as pd

from factions.core.errors import InputError
from factions.core.prior import Prior
from factions.io.columns import plain
from factions.io.delimited import read_delimited
from factions.io.groups import id_cells, names_a_node_column
from factions.io.numbers import parse_numbers
from factions.io.text import decode, read_bytes

_COLUMNS = ("node", "group", "share", "strength", "excluded")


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


def _from_table(text: str, name: str) -> Prior:
    table = read_delimited(text, name, None, None, None, names_a_node_column)
    titles = [plain(title) for title in table.header] if table.header else list(_COLUMNS[:2])
    titles = [
        {"id": "node", "community": "group", "membership": "share"}.get(title, title) for title in titles
    ]
    if len(titles) != len(table.columns) or "node" not in titles or not set(titles) <= {*_COLUMNS, ""}:
        raise InputError(
            f"{name} needs two columns, node and group, or a header from: {', '.join(_COLUMNS)}."
        )
    columns = {title: id_cells(table, at) for at, title in enumerate(titles) if title}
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
    file = Path(path).expanduser()
    text = decode(read_bytes(file), file.name, None)
    return _from_toml(text, file.name) if file.suffix.lower() == ".toml" else _from_table(text, file.name)
