"""Graphs of networkx and igraph, and our own as layers."""

from typing import Any

import numpy as np
import pandas as pd

from factions.base.errors import InputError
from factions.graph.graph import Graph
from factions.graph.ids import as_index
from factions.graph.rows import Rows
from factions.graph.sides import Sides
from factions.io.attributed import attributed_rows
from factions.io.objects.dataframes import attribute_table
from factions.io.options import Options


def _check_direction(is_directed: bool, options: Options) -> None:
    if options.directed and not is_directed:
        raise InputError("The graph is undirected, so directed=True cannot apply. Convert it first.")


def from_networkx(graph: Any, options: Options) -> Rows:
    _check_direction(graph.is_directed(), options)
    position = {node: place for place, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    default = {"weight": 1} if any("weight" in data for _, _, data in edges) else {}  # networkx's own
    columns = attribute_table([{**data, **default, **data} for _, _, data in edges])
    ends = [(position[source], position[target]) for source, target, _ in edges]
    nodes = attribute_table([data for _, data in graph.nodes(data=True)])
    return attributed_rows(
        "the networkx graph", as_index(graph), ends, columns, nodes, graph.is_directed(), options
    )


def from_igraph(graph: Any, options: Options) -> Rows:
    _check_direction(graph.is_directed(), options)
    nodes = pd.DataFrame({name: graph.vs[name] for name in graph.vs.attributes()})
    ids = as_index(nodes["name"].tolist() if "name" in nodes else np.arange(graph.vcount()))
    if ids.is_unique and not ids.hasnans:
        nodes = nodes.drop(columns="name", errors="ignore")
    else:
        ids = as_index(np.arange(graph.vcount()))
    edges = attribute_table([edge.attributes() for edge in graph.es] if graph.es.attributes() else [])
    return attributed_rows(
        "the igraph graph", ids, graph.get_edgelist(), edges, nodes, graph.is_directed(), options
    )


def from_graph(graph: Graph, options: Options) -> Rows:
    """One of ours, as a layer among others."""
    _check_direction(graph.directed, options)
    ends, nodes = np.column_stack([graph.sources, graph.targets]), graph.attributes.reset_index(drop=True)
    rows = attributed_rows(
        graph.origin.name, graph.ids, ends, graph.edges.iloc[:, 2:], nodes, graph.directed, options
    )
    rows.unobserved, rows.times = (
        graph.unobserved,
        graph.times or graph.layers or None,
    )  # which `stack` refuses
    if graph.side_of is not None:
        rows.sides = Sides((graph.side_names[0], graph.side_names[1]), graph.side_of, graph.own_ids)
    return rows
