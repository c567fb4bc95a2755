"""One way in for every kind of input."""

import os
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from factions.base.errors import InputError, one_of
from factions.graph.build import Rows, build_graph
from factions.graph.graph import Graph
from factions.graph.preparing import prepare
from factions.io import formats
from factions.io.objects import read_frame, read_object
from factions.io.options import Options
from factions.io.parquet import read_parquet
from factions.io.rosters import add_roster
from factions.io.sources import Source, files_of, is_file, open_source
from factions.io.tables import table_text
from factions.io.text_tables import read_text_table
from factions.io.workbooks import EDGE_SHEETS, node_sheet
from factions.runtime.scope import current, within
from factions.runtime.workers import Workers

_TABLE_FORMATS = ("edges", "matrix", "nodes")
_HEAD = 1 << 16


def _file_rows(source: Source, format: str | None, options: Options) -> Rows:
    if source.is_parquet:
        return read_frame(read_parquet(source), source.name, options, format)
    if format is None and not source.is_workbook:
        # The keywords that mark a format are ASCII, in UTF-16 too once its zero bytes are gone.
        head = source.data[:_HEAD].replace(b"\0", b"").lstrip(b"\xff\xfe\xef\xbb\xbf")
        format = formats.recognise("\n".join(head.decode("latin-1").splitlines()))
    if format in formats.FORMATS:
        return formats.read_format(str(format), source.data, source.name, options)
    text, options = table_text(source, options, EDGE_SHEETS)
    if not source.is_workbook:
        source.data = b""  # a large file should not be held twice
    rows = read_text_table(text, source.name, options, format)
    if source.is_workbook:
        rows.notes[0] = rows.notes[0].replace("Tab-separated", "An Excel sheet")
    return rows


def _read_file(file: Any, nodes: Any, format: str | None, options: Options, repeats: str) -> Graph:
    source = open_source(file, options.layer)
    rows = _file_rows(source, format, options)
    rows.notes[:0], rows.path = source.notes, source.path
    if nodes is None and source.is_workbook and len(rows.sources) and node_sheet(source):
        nodes = source
    if nodes is not None:
        add_roster(rows, nodes, options)
    graph = build_graph(rows, repeats)
    return replace(graph, origin=replace(graph.origin, checksum=source.checksum.result()))


def read(
    data: Any,
    *,
    nodes: Any = None,
    directed: bool | None = None,
    source: str | int | None = None,
    target: str | int | None = None,
    weight: str | int | None = "auto",
    repeats: str = "merge",
    format: str | None = None,
    layer: str | int | None = None,
    separator: str | None = None,
    header: bool | None = None,
    comments: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    blanks: str | None = None,
    node_id: str | int | None = None,
    responded: str | None = "auto",
    min_weight: float | None = None,
    min_degree: int | None = None,
    largest_component: bool = False,
) -> Graph:
    """Read a network from a file ("-" is standard input), or from another library's graph, matrix or table.

    `nodes` adds a roster, with attributes and isolated nodes. The last three options trim the network. Each
    other one overrules a guess, and `Graph.summary()` says what was guessed. Columns go by name, or by
    number from 1. `weight=None` ignores weights; `repeats="count"` makes them from repeated rows.

    >>> import factions as fx
    >>> fx.read([("ann", "bo", 2), ("bo", "cy", 1)], nodes=["ann", "bo", "cy", "di"])
    <Graph: 4 nodes, 2 edges, undirected, weighted>
    """
    given = {name: value for name, value in locals().items() if name not in ("data", "nodes")}
    for name in ("directed", "header", "comments"):
        one_of(name, given[name], (None, True, False))
    one_of("decimal", decimal, (None, ".", ","))
    one_of("blanks", blanks, (None, "zero", "unobserved"))
    one_of("format", format, (None, *_TABLE_FORMATS, *formats.FORMATS))
    if isinstance(data, Graph):
        raise InputError("This is a Graph already. To read it with other options, pass its .edges.")
    options = Options(**{field.name: given[field.name] for field in fields(Options)})
    with Workers(None) as workers, within(threads=current().threads or workers):
        if is_file(data):
            graph = _read_file(data, nodes, format, options, repeats)
        else:
            rows = read_object(data, options, format)
            if nodes is not None:
                add_roster(rows, nodes, options)
            graph = build_graph(rows, repeats)
    defaults = read.__kwdefaults__ or {}
    chosen = {name: value for name, value in given.items() if value != defaults[name]}
    streams = [given for given in (data, nodes) if not isinstance(given, os.PathLike)]
    paths = tuple(path for stream in streams for path in files_of(stream).paths if path != graph.origin.path)
    origin = replace(graph.origin, options=chosen, stream_paths=paths)
    if isinstance(nodes, str | os.PathLike):
        roster = Path(nodes).expanduser()
        origin = replace(origin, options={"nodes": roster.name} | chosen, roster_path=str(roster.resolve()))
    return prepare(replace(graph, origin=origin), min_weight, min_degree, largest_component)


def as_graph(data: Any) -> Graph:
    return data if isinstance(data, Graph) else read(data)
