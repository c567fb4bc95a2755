"""Files for other tools."""

import json
import math
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from factions.archive.adapters import listing, part_columns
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
from factions.io import manifest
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


def require_distinct_ids(ids: pd.Index) -> None:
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
    """Ids are categories, so that each is turned into text once, however many edges it has.

    A tie of a node to itself stands for an isolated node, or for a layer without ties.
    """
    ties, nodes = listing(graph), graph._node_table()
    empty = np.array([at for at, part in enumerate(graph.parts) if not len(part.sources)], np.int64)
    loops = np.r_[np.flatnonzero(graph.degrees == 0), np.zeros_like(empty)].astype(graph.sources.dtype)
    ends = {"source": np.concatenate([ties.sources, loops]), "target": np.concatenate([ties.targets, loops])}
    n_rows = len(ends["source"])
    if graph.side_of is not None and not graph.directed:  # the first side goes on the left
        is_turned = graph.side_of[ends["source"]] == 1
        ends = {
            end: np.where(is_turned, ends[other], ends[end])
            for end, other in zip(ends, reversed(ends), strict=True)
        }
    columns: dict[str, Any] = {}
    for suffix, labels in (("", nodes.get("id", nodes["node"])), ("_side", nodes.get("side"))):
        if labels is not None:
            codes, values = pd.factorize(labels) if graph.side_of is not None else (None, graph.ids)
            for end, at in ends.items():
                columns[end + suffix] = pd.Categorical.from_codes(
                    at if codes is None else codes[at], as_index(values)
                )
    part_of = np.zeros(n_rows, np.int8)
    if ties.part_of is not None:
        part_of = np.r_[ties.part_of, np.zeros(len(loops) - len(empty), np.int32), empty]
    if graph.weighted:
        has_weights = np.array([part.weights is not None for part in graph.parts or [graph._pooled]])
        padding = np.where(has_weights[part_of[len(ties.sources) :]], 0.0, np.nan)
        columns["weight"] = np.concatenate([ties.values["weight"], padding])
    told_apart = part_columns(graph, part_of)
    if graph.directed:
        columns["type"] = pd.Categorical.from_codes(np.zeros(n_rows, np.int8), pd.Index(["directed"]))
    others = ties.values.iloc[:, graph.weighted + len(told_apart) :]
    if len(loops):
        whole = {
            name: column.convert_dtypes() for name, column in others.items() if column.dtype.kind in "biu"
        }
        others = pd.DataFrame(dict(others.items()) | whole).reindex(range(n_rows))
    return beside(pd.DataFrame(columns | told_apart, copy=False), others, ["weight"])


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
        require_distinct_ids(graph.ids)
    if extension != ".xlsx":
        return write_table(_edge_list(graph), path, graph._inputs)
    sheets = {
        "table": _edge_list(graph),
        manifest.KEY: pd.DataFrame({manifest.KEY: manifest.in_cells(graph)}),
    }
    with whole_file(path, graph._inputs) as stream:
        write_workbook(stream, sheets, hidden=manifest.KEY)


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
        require_distinct_ids(result.graph.ids)
        require_distinct_ids(as_index(result.names))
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
