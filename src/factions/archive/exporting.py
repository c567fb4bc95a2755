"""Files for other tools."""

import json
import math
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from factions.archive.cells import as_text, beside, require_distinct
from factions.archive.markup import write_gexf, write_graphml
from factions.archive.saving import save
from factions.archive.tables import write_delimited, write_parquet
from factions.archive.workbooks import require_room, write_workbook
from factions.base.errors import InputError
from factions.base.words import listed, shown
from factions.fitting.result import Result
from factions.graph.graph import Graph
from factions.graph.ids import as_index
from factions.io.groups import LINE_FORMATS
from factions.priors.prior import Prior
from factions.runtime.files import NO_INPUTS, Inputs, whole_file

_MARKUP = {".graphml": write_graphml, ".gexf": write_gexf}
_MEMBERS_LISTED = 50

TABLE_FORMATS = (".csv", ".tsv", ".json", ".xlsx", ".parquet")
NETWORK_FORMATS = (*TABLE_FORMATS, *_MARKUP)
RESULT_FORMATS = (*NETWORK_FORMATS, *LINE_FORMATS, ".factions")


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


def _require_distinct(ids: pd.Index) -> None:
    if ids.dtype == object:  # only among mixed types, such as 1 and "1"
        require_distinct(ids, as_text(pd.Series(ids)))


def write_table(table: pd.DataFrame, path: str | os.PathLike[str], inputs: Inputs = NO_INPUTS) -> None:
    extension = check_format(path, TABLE_FORMATS)
    with whole_file(path, inputs) as stream:
        if extension == ".json":
            stream.write(to_json(table).encode())
        elif extension == ".parquet":
            write_parquet(stream, table)
        elif extension == ".xlsx":
            write_workbook(stream, {"table": table})
        else:
            write_delimited(stream, table, "," if extension == ".csv" else "\t")


def _edge_list(graph: Graph) -> pd.DataFrame:
    """Ids are categories, so that each is turned into text once, however many edges it has."""
    isolated = np.flatnonzero(graph.degrees == 0).astype(graph.sources.dtype)
    ids, n_rows = pd.CategoricalDtype(graph.ids), graph.n_edges + len(isolated)
    columns: dict[str, Any] = {
        name: pd.Categorical.from_codes(np.concatenate([ends, isolated]), dtype=ids)
        for name, ends in (("source", graph.sources), ("target", graph.targets))
    }
    if graph.weights is not None:
        columns["weight"] = np.concatenate([graph.weights, np.zeros(len(isolated))])
    if graph.directed:
        columns["type"] = pd.Categorical.from_codes(np.zeros(n_rows, np.int8), pd.Index(["directed"]))
    others = graph.edge_columns
    if others is not None and len(isolated):
        whole = {
            name: column.convert_dtypes() for name, column in others.items() if column.dtype.kind in "biu"
        }
        others = pd.DataFrame(dict(others.items()) | whole).reindex(range(n_rows))
    return beside(pd.DataFrame(columns, copy=False), others, ["weight"])


def write_network(graph: Graph, path: str | os.PathLike[str]) -> None:
    """A file that reads back as the same network. In a table, an isolated node is a tie to itself."""
    extension = check_format(path, NETWORK_FORMATS)
    if extension in _MARKUP:
        with whole_file(path, graph._inputs) as stream:
            _MARKUP[extension](stream, graph)
        return
    if extension == ".xlsx":
        require_room(graph.n_edges, 2)
    if extension != ".json":
        _require_distinct(graph.ids)
    write_table(_edge_list(graph), path, graph._inputs)


def _community_lines(result: Result) -> bytes:
    lines = [list(map(str, members)) for members in result._member_lists()]
    for text in (text for line in lines for text in line if "\t" in text or "\n" in text or "\r" in text):
        raise InputError(
            f"The id '{shown(text)}' holds a tab or a line break, which this format cannot. Use .csv."
        )
    return "".join("\t".join(line) + "\n" for line in lines).encode()


def _sheets(result: Result) -> dict[str, pd.DataFrame]:
    table = result.to_frame()
    require_room(*table.shape)
    groups = result._member_lists()
    communities = {
        "community": as_index(result.names),
        "size": np.array(list(map(len, groups)), np.int64),
        "members": [listed(nodes, _MEMBERS_LISTED) for nodes in groups],
    }
    account = f"{result.summary()}\n\n{result.methods()}"
    return {
        "memberships": table,
        "communities": pd.DataFrame(communities),
        "summary": pd.DataFrame({"summary": account.split("\n")}),
    }


def export(result: Result, path: str | os.PathLike[str]) -> None:
    extension, inputs = check_format(path, RESULT_FORMATS), result._inputs
    if extension == ".factions":
        return save(result, path)
    if extension != ".json":
        _require_distinct(result.graph.ids)
        _require_distinct(as_index(result.names))
    if extension in (".csv", ".tsv", ".parquet"):
        return write_table(result.to_frame(), path, inputs)
    with whole_file(path, inputs) as stream:
        if extension in _MARKUP:
            _MARKUP[extension](stream, result.graph, result)
        elif extension == ".xlsx":
            write_workbook(stream, _sheets(result))
        else:
            stream.write(
                to_json(result.to_dict()).encode() if extension == ".json" else _community_lines(result)
            )
