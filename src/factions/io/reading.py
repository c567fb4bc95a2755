"""One way in for every kind of input."""

import os
from collections.abc import Sequence
from dataclasses import fields, replace
from datetime import date
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from factions.base.address_space import explaining_shortage
from factions.base.errors import InputError, one_of
from factions.graph.build import build_graph
from factions.graph.graph import Graph
from factions.graph.preparing import prepare
from factions.graph.rows import Rows
from factions.io.dividing import divide, read_layers
from factions.io.files import read_file
from factions.io.objects.kinds import holds_layers, read_object
from factions.io.options import Options, Picker, as_several, refuse_unused
from factions.io.rosters import add_roster
from factions.io.sides import settle_sides
from factions.io.sources import files_of, is_file, stored_source
from factions.io.times import PERIODS
from factions.runtime.scope import current, within
from factions.runtime.workers import Workers

Format = Literal[
    "edges",
    "matrix",
    "nodes",
    "adjacency",
    "sif",
    "gml",
    "graphml",
    "gexf",
    "pajek",
    "dl",
    "mtx",
    "gdf",
    "tgf",
    "metis",
]


def _read_one(data: Any, options: Options) -> Rows:
    rows = read_file(stored_source(data), options) if is_file(data) else read_object(data, options)
    settle_sides(rows, options.two_mode)
    return rows


def _read_rows(data: Any, options: Options) -> Rows:
    if not holds_layers(data):
        return _read_one(data, options)
    each = list(data.values())

    def read_layer(at: int) -> Rows:
        own = replace(
            options, picker=Picker(), relation=False, time=None if options.time is True else options.time
        )
        if isinstance(each[at], list) and not each[at]:  # a relation may have no ties
            return Rows("the list of edges", pd.Index([]), np.zeros(0, int), np.zeros(0, int))
        return _read_one(each[at], own)

    return read_layers(list(data), read_layer, "the dict of networks", options)


def _as_waves(graph: Graph) -> Graph:
    if not graph.layers or graph.times:
        found = "waves already" if graph.times else "none"
        raise InputError(f"time=True makes waves of the layers, and {graph.origin.name} has {found}.")
    parts = tuple(replace(part, layer=0, wave=part.layer) for part in graph.parts)
    return replace(graph, layers=(), times=graph.layers, parts=parts)


def read(
    data: Any,
    *,
    nodes: Any = None,
    directed: bool | None = None,
    source: str | int | None = None,
    target: str | int | Sequence[str | int] | None = None,
    split: str | Literal[False] | None = None,
    weight: str | int | None = "auto",
    repeats: Literal["merge", "count"] = "merge",
    format: Format | None = None,
    two_mode: bool | None = None,
    relation: str | int | Literal[False] | None = None,
    layer: str | int | Sequence[str | int] | None = None,
    time: str | int | bool | None = None,
    period: Literal["day", "week", "month", "quarter", "year"] | None = None,
    since: str | float | date | None = None,
    until: str | float | date | None = None,
    day_first: bool | None = None,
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
    data : path, file, graph, matrix, table, list of pairs, or dict of these
        A path ("-" is standard input) or an open file; a networkx or igraph graph; a NumPy or SciPy matrix; a
        pandas or Polars table; an AnnData object; or a list of ``(source, target)`` or
        ``(source, target, weight)``. The values of a dict are layers.
    nodes : path, table, list or dict, optional
        A roster, which adds attributes and the nodes that have no tie.
    directed : bool, optional
        Whether ties have a direction. An edge list is undirected unless it says otherwise.
    source : str or int, optional
        The column that holds the first end of each tie, or the respondents of a survey.
    target : str, int or list, optional
        The column that holds the other end, or several, such as ``["friend1", "friend2"]``.
    split : str or False, optional
        The mark between several targets in one cell. False reads each cell as one id.
    weight : str, int or None, default "auto"
        The column of tie strengths. None ignores weights.
    repeats : {"merge", "count"}, default "merge"
        "count" turns the repeated rows of an unweighted input into weights.
    format : str, optional
        "edges", "matrix", "nodes", "adjacency", "sif", "gml", "graphml", "gexf", "pajek", "dl", "mtx", "gdf",
        "tgf" or "metis". By default it is found from the content.
    two_mode : bool, optional
        Whether there are two kinds of node, such as people and events, with ties only between the kinds.
    relation : str, int or False, optional
        The column that gives each tie's layer. False pools the layers.
    layer : str, int or list, optional
        The relations, sheets or packed files to read, by name or by number from 1.
    time : str, int or bool, optional
        The column of wave numbers or dates. False pools the waves; True makes waves of the layers.
    period : {"day", "week", "month", "quarter", "year"}, optional
        The length of a wave. By default it is the shortest that gives at most 24 waves.
    since, until : str, number or date, optional
        The first and the last wave or date to keep. ``until="2024-03"`` keeps all of that month.
    day_first : bool, optional
        Whether 01/02/2024 is the first of February.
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
    given |= {name: as_several(given[name]) for name in ("target", "layer") if np.ndim(given[name])}
    for name in ("target", "layer"):
        if isinstance(given[name], list) and not given[name]:
            raise InputError(f"{name} is an empty list. Name at least one, or leave it out.")
    if not (split is None or split is False or (isinstance(split, str) and split)):
        raise InputError(f"split must be a mark, such as ';', or False, not {split!r}.")
    one_of("period", period, (None, *PERIODS))
    for name in ("directed", "header", "comments", "two_mode", "day_first"):
        one_of(name, given[name], (None, True, False))
    one_of("decimal", decimal, (None, ".", ","))
    one_of("blanks", blanks, (None, "zero", "unobserved"))
    one_of("format", format, (None, *get_args(Format)))
    one_of("repeats", repeats, ("merge", "count"))
    if isinstance(data, Graph):
        raise InputError("This is a Graph already. To read it with other options, pass its .edges.")
    settings = {field.name: given[field.name] for field in fields(Options) if field.name in given}
    options = Options(**settings, picker=Picker(as_several(layer)))
    defaults = read.__kwdefaults__ or {}
    chosen = {name: value for name, value in given.items() if value != defaults[name]}
    with explaining_shortage(), Workers(None) as workers, within(threads=current().threads or workers):
        rows = _read_rows(data, options)
        divide(rows, options)
        options.picker.require_taken(rows.name)
        if (roster := rows.roster if nodes is None else nodes) is not None:
            add_roster(rows, roster, options)
        takes = {
            *rows.takes,
            "directed",
            *["layer"] * bool(options.picker.offered),
            *["time"] * (time is True),
        }
        refuse_unused(chosen, takes, rows.name)
        graph = build_graph(rows, repeats)
    graph = _as_waves(graph) if time is True else graph
    streams = [each for each in (data, nodes) if not isinstance(each, os.PathLike)]
    streams += list(data.values()) if holds_layers(data) else []
    paths = tuple(path for stream in streams for path in files_of(stream).paths if path != graph.origin.path)
    origin = replace(
        graph.origin,
        options=chosen,
        stream_paths=paths,
        checksum=None if rows.checksum is None else rows.checksum.result(),
        has_roster=any(finding.kind == "roster" for finding in rows.notes),
    )
    if isinstance(nodes, str | os.PathLike):
        roster = Path(nodes).expanduser()
        origin = replace(origin, options={"nodes": roster.name} | chosen, roster_path=str(roster.resolve()))
    return prepare(replace(graph, origin=origin), min_weight, min_degree, largest_component)


def as_graph(data: Any) -> Graph:
    return data if isinstance(data, Graph) else read(data)
