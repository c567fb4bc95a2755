"""A graph as other libraries hold it."""

import importlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from factions.archive.cells import beside
from factions.base.errors import InputError
from factions.graph.graph import Graph


def _library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise InputError(f"to_{name}() needs {name}. Install it with: pip install {name}") from None


def edge_values(graph: Graph) -> pd.DataFrame:
    """Weights and the other columns, a row for each edge."""
    own = pd.DataFrame({"weight": graph.weights} if graph.weighted else {}, pd.RangeIndex(graph.n_edges))
    # Other tools would take an unused column called "weight" for the weights.
    return beside(own, graph.edge_columns, ["weight"])


def _records(table: pd.DataFrame) -> Iterator[dict[Any, Any]]:
    """A dict for each row, without its missing values."""
    records: list[dict[Any, Any]] = [{} for _ in range(len(table))]
    for name, column in table.items():
        present = column.notna().to_numpy()
        for row, value in zip(np.flatnonzero(present).tolist(), column[present].tolist(), strict=True):
            records[row][name] = value
    return iter(records)


def to_networkx(graph: Graph) -> Any:
    """A networkx Graph or DiGraph, with ids, weights, edge columns and node attributes."""
    networkx = _library("networkx")
    network = networkx.DiGraph() if graph.directed else networkx.Graph()
    ids = np.fromiter(graph.nodes, object, graph.n_nodes)
    network.add_nodes_from(zip(ids, _records(graph.attributes), strict=True))
    network.add_edges_from(
        zip(ids[graph.sources], ids[graph.targets], _records(edge_values(graph)), strict=True)
    )
    return network


def to_igraph(graph: Graph) -> Any:
    """An igraph Graph whose vertex i is `graph.nodes[i]`, with that id as its `name`."""
    network = _library("igraph").Graph(n=graph.n_nodes, directed=graph.directed)
    network.add_edges(np.column_stack([graph.sources, graph.targets]))
    nodes = beside(pd.DataFrame({"name": pd.Series(graph.ids)}), graph.node_columns)
    for sequence, table in ((network.vs, nodes), (network.es, edge_values(graph))):
        for name, column in table.items():
            sequence[name] = column.astype(object).where(column.notna(), None).tolist()
    return network


def to_scipy(graph: Graph) -> Any:
    """The adjacency matrix as a csr_array, in the order of `graph.nodes`. A row holds the ties sent."""
    from scipy import sparse

    rows, columns = graph.sources, graph.targets
    values = np.ones(graph.n_edges) if graph.weights is None else graph.weights
    if not graph.directed:  # a sum with the transpose would drop ties of weight 0
        rows, columns, values = np.r_[columns, rows], np.r_[rows, columns], np.r_[values, values]
    return sparse.csr_array((values, (rows, columns)), shape=(graph.n_nodes, graph.n_nodes))
