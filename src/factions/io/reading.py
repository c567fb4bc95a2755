"""One way in for every kind of input."""

import os
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Literal, get_args

from factions.base.errors import InputError, one_of
from factions.graph.build import Rows, build_graph
from factions.graph.graph import Graph
from factions.graph.notes import note
from factions.graph.preparing import prepare
from factions.io import formats
from factions.io.objects import read_frame, read_object
from factions.io.options import Options, refuse_unused
from factions.io.parquet import read_parquet
from factions.io.rosters import add_roster
from factions.io.sources import Source, files_of, is_file, open_source
from factions.io.tables import source_takes, table_text
from factions.io.text_tables import read_text_table
from factions.io.workbooks import EDGE_SHEETS, node_sheet
from factions.runtime.scope import current, within
from factions.runtime.workers import Workers

Format = Literal["edges", "matrix", "nodes", "gml", "graphml", "gexf", "pajek", "dl", "mtx"]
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
    rows.takes |= source_takes(source)
    if source.is_workbook:
        rows.notes[0] = note("sheet_table", header=rows.notes[0].facts["header"])
    return rows


def _read_rows(data: Any, nodes: Any, format: str | None, options: Options) -> tuple[Rows, Source | None]:
    source = open_source(data, options.layer) if is_file(data) else None
    if source is None:
        rows = read_object(data, options, format)
    else:
        rows = _file_rows(source, format, options)
        rows.notes[:0], rows.path = source.notes, source.path
        rows.takes |= {"format", "layer"} if source.took_layer else {"format"}
        if nodes is None and source.is_workbook and len(rows.sources) and node_sheet(source):
            nodes = source
    if nodes is not None:
        add_roster(rows, nodes, options)
    return rows, source


def read(
    data: Any,
    *,
    nodes: Any = None,
    directed: bool | None = None,
    source: str | int | None = None,
    target: str | int | None = None,
    weight: str | int | None = "auto",
    repeats: Literal["merge", "count"] = "merge",
    format: Format | None = None,
    layer: str | int | None = None,
    two_mode: bool | None = None,
    separator: str | None = None,
    header: bool | None = None,
    comments: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    blanks: Literal["zero", "unobserved"] | None = None,
    node_id: str | int | None = None,
    responded: str | None = "auto",
    min_weight: float | None = None,
    min_degree: int | None = None,
    largest_component: bool = False,
) -> Graph:
    """Read a network from a file, or from another library's graph, matrix or table.

    Most options overrule a guess, and `Graph.summary` says what was guessed. An option that cannot apply to
    the input is refused. A column is given by its name, or by its number from 1.

    Parameters
    ----------
    data : path, file, graph, matrix, table or list of pairs
        A path ("-" is standard input) or an open file; a networkx or igraph graph; a NumPy or SciPy matrix; a
        pandas or Polars table; or a list of ``(source, target)`` or ``(source, target, weight)``.
    nodes : path, table, list or dict, optional
        A roster, which adds attributes and the nodes that have no tie.
    directed : bool, optional
        Whether ties have a direction. An edge list is undirected unless it says otherwise.
    source, target : str or int, optional
        The columns that hold the two ends of each tie.
    weight : str, int or None, default "auto"
        The column of tie strengths. None ignores weights.
    repeats : {"merge", "count"}, default "merge"
        "count" turns the repeated rows of an unweighted input into weights.
    format : {"edges", "matrix", "nodes", "gml", "graphml", "gexf", "pajek", "dl", "mtx"}, optional
        By default it is found from the content.
    layer : str or int, optional
        The sheet, relation or packed file to read, by name or by number from 1.
    two_mode : bool, optional
        Whether sources and targets are two kinds of node, such as people and events.
    separator : str, optional
        One character, "tab" or "space".
    header : bool, optional
        Whether the first row names the columns.
    comments : bool, optional
        Whether lines that start with # or % are comments.
    decimal : {".", ","}, optional
        The decimal mark.
    encoding : str, optional
        The text's encoding, such as "cp1251".
    blanks : {"zero", "unobserved"}, optional
        What the blank cells of a matrix mean.
    node_id : str or int, optional
        The roster's column of ids.
    responded : str or None, default "auto"
        The roster's column that says who answered. None ignores such a column.
    min_weight : float, optional
        Drop the ties that are weaker.
    min_degree : int, optional
        Then drop nodes until each has so many ties.
    largest_component : bool, default False
        Then keep only the largest component.

    Returns
    -------
    Graph
        The network, without self-loops and with repeated rows merged.

    Raises
    ------
    InputError
        If the input is damaged or ambiguous. The message names the option that settles it.

    Examples
    --------
    >>> import factions as fx
    >>> fx.read([("ann", "bo", 2), ("bo", "cy", 1)], nodes=["ann", "bo", "cy", "di"])
    <Graph: 4 nodes, 2 edges, undirected, weighted>
    """
    given = {name: value for name, value in locals().items() if name not in ("data", "nodes")}
    for name in ("directed", "header", "comments", "two_mode"):
        one_of(name, given[name], (None, True, False))
    one_of("decimal", decimal, (None, ".", ","))
    one_of("blanks", blanks, (None, "zero", "unobserved"))
    one_of("format", format, (None, *get_args(Format)))
    one_of("repeats", repeats, ("merge", "count"))
    if isinstance(data, Graph):
        raise InputError("This is a Graph already. To read it with other options, pass its .edges.")
    options = Options(**{field.name: given[field.name] for field in fields(Options)})
    defaults = read.__kwdefaults__ or {}
    chosen = {name: value for name, value in given.items() if value != defaults[name]}
    with Workers(None) as workers, within(threads=current().threads or workers):
        rows, file = _read_rows(data, nodes, format, options)
        refuse_unused(chosen, {*rows.takes, "directed"}, rows.name)
        graph = build_graph(rows, repeats)
    streams = [given for given in (data, nodes) if not isinstance(given, os.PathLike)]
    paths = tuple(path for stream in streams for path in files_of(stream).paths if path != graph.origin.path)
    origin = replace(
        graph.origin,
        options=chosen,
        stream_paths=paths,
        checksum=None if file is None else file.checksum.result(),
        has_roster=any(finding.kind == "roster" for finding in rows.notes),
    )
    if isinstance(nodes, str | os.PathLike):
        roster = Path(nodes).expanduser()
        origin = replace(origin, options={"nodes": roster.name} | chosen, roster_path=str(roster.resolve()))
    return prepare(replace(graph, origin=origin), min_weight, min_degree, largest_component)


def as_graph(data: Any) -> Graph:
    return data if isinstance(data, Graph) else read(data)
