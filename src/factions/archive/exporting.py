"""Files for other tools."""

import json
import math
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from factions.archive.files import whole_file
from factions.archive.saving import save
from factions.core.errors import InputError
from factions.core.graph import Graph
from factions.core.ids import NUMBER
from factions.core.prior import Prior
from factions.core.result import Result
from factions.core.words import shown
from factions.io.groups import LINE_FORMATS

TABLE_FORMATS = (".csv", ".tsv", ".json")
RESULT_FORMATS = (*TABLE_FORMATS, *LINE_FORMATS, ".factions")


def check_format(path: str | os.PathLike[str], formats: Collection[str]) -> str:
    extension = Path(path).suffix.lower()
    if extension not in formats:
        raise InputError(
            f"Cannot tell what to write to {path}. End its name with one of: {', '.join(formats)}."
        )
    return extension


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("records")
    if isinstance(value, Prior):
        value = vars(value)
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple | range):
        return [entry if isinstance(entry, str | int) else _plain(entry) for entry in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def to_json(value: Any) -> str:
    """Strict JSON: an undefined number is null, and an id of any other type is its text."""
    return json.dumps(_plain(value), default=str, allow_nan=False)


def _inert(column: pd.Series) -> pd.Series:
    """A spreadsheet would run text that starts like a formula. An apostrophe keeps it text."""
    if column.dtype.kind in "biuf":
        return column
    text = column.astype("string")
    runs = (text.str.contains(r"^[=+\-@\t\r]") & ~text.str.fullmatch(NUMBER[1:-1])).fillna(False)
    return text.mask(runs, "'" + text) if runs.any() else text


def write_table(table: pd.DataFrame, path: str | os.PathLike[str], *inputs: str | None) -> None:
    extension = check_format(path, TABLE_FORMATS)
    with whole_file(path, *inputs) as stream:
        if extension == ".json":
            stream.write(to_json(table).encode())
        else:
            safe = pd.DataFrame({name: _inert(column) for name, column in table.items()})
            safe.to_csv(stream, sep="," if extension == ".csv" else "\t", index=False, lineterminator="\n")


def write_network(graph: Graph, path: str | os.PathLike[str]) -> None:
    """An edge list that reads back as the same graph. An isolated node is written as a tie to itself."""
    isolated = graph.ids[graph.degrees == 0]
    loops = pd.DataFrame(
        {"source": isolated, "target": isolated} | ({"weight": 0.0} if graph.weighted else {})
    )
    table = pd.concat([graph.edges, loops]) if len(loops) else graph.edges
    write_table(table.assign(type="directed") if graph.directed else table, path)


def _community_lines(result: Result) -> bytes:
    lines = [list(map(str, members)) for members in result._member_lists()]
    for text in (text for line in lines for text in line if "\t" in text or "\n" in text or "\r" in text):
        raise InputError(
            f"The id '{shown(text)}' holds a tab or a line break, which this format cannot. Use .csv."
        )
    return "".join("\t".join(line) + "\n" for line in lines).encode()


def export(result: Result, path: str | os.PathLike[str]) -> None:
    extension, source = check_format(path, RESULT_FORMATS), result.graph.origin.path
    if extension == ".factions":
        save(result, path)
    elif extension in (".json", *LINE_FORMATS):
        with whole_file(path, source) as stream:
            stream.write(
                to_json(result.to_dict()).encode() if extension == ".json" else _community_lines(result)
            )
    else:
        write_table(result.to_frame(), path, source)
