"""A graph as other libraries hold it."""

import importlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from factions.archive.cells import beside
from factions.base.arrays import Ints
from factions.base.errors import InputError
from factions.graph.graph import Graph
from factions.graph.ids import as_index
from factions.graph.layers import end_to_end


def _library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise InputError(f"to_{name}() needs {name}. Install it with: pip install {name}") from None


class Listing(NamedTuple):
    """A row for each tie of each layer and wave."""

    sources: Ints
    targets: Ints
    values: pd.DataFrame  # weight, layer, wave, direction and the other columns
    part_of: Ints | None = None


def part_columns(graph: Graph, part_of: Ints) -> dict[str, Any]:
    """What tells the parts apart, for rows from these parts. `type` is Gephi's column."""

    def column(labels: Sequence[Any], by_part: list[int]) -> pd.Categorical:
        return pd.Categorical.from_codes(np.array(by_part)[part_of], as_index(labels))

    columns, parts = {}, graph.parts
    if graph.layers:
        columns["layer"] = column(graph.layers, [part.layer for part in parts])
    if graph.times:
        columns["wave"] = column(graph.times, [part.wave for part in parts])
    if any(part.directed != graph.directed for part in parts):
        columns["type"] = column(["undirected", "directed"], [int(part.directed) for part in parts])
    return columns


def listing(graph: Graph) -> Listing:
    """A layer without weights has blanks for them. In a directed graph, an undirected layer has both arcs."""
    ties, part_of = end_to_end(graph.parts) if graph.parts else (graph._pooled, None)
    own: dict[str, Any] = {} if ties.weights is None else {"weight": ties.weights}
    if part_of is not None:
        is_bare = np.array([part.weights is None for part in graph.parts])[part_of]
        own = {name: np.where(is_bare, np.nan, weights) for name, weights in own.items()} | part_columns(
            graph, part_of
        )
    # Other tools would take an unused column called "weight" for the weights.
    values = beside(
        pd.DataFrame(own, pd.RangeIndex(len(ties.sources)), copy=False), ties.edge_columns, ["weight"]
    )
    return Listing(ties.sources, ties.targets, values, part_of)


def node_values(graph: Graph, flag: str = "bipartite") -> pd.DataFrame:
    """The attributes. Two modes add the side by name, by number under `flag`, and any id that had to change."""
    own, users = graph._node_table().drop(columns="node").rename(columns={"id": "own_id"}), graph.node_columns
    if graph.side_of is not None:
        own[flag] = graph.side_of.astype(bool if flag == "type" else np.int64)
        if users is not None:
            users = users.drop(
                columns=[t for t in own if t in users and users[t].tolist() == own[t].tolist()]
            )
    return users if users is not None and own.empty else beside(own, users)


def _records(table: pd.DataFrame) -> Iterator[dict[Any, Any]]:
    """A dict for each row, without its missing values."""
    records: list[dict[Any, Any]] = [{} for _ in range(len(table))]
    for name, column in table.items():
        present = column.notna().to_numpy()
        for row, value in zip(np.flatnonzero(present).tolist(), column[present].tolist(), strict=True):
            records[row][name] = value
    return iter(records)


def to_networkx(graph: Graph) -> Any:
    """A multigraph if some pair is tied in several layers or waves."""
    networkx, ties = _library("networkx"), listing(graph)
    kind = "Multi" * (len(ties.sources) > graph.n_edges) + "Di" * graph.directed + "Graph"
    network, ids = getattr(networkx, kind)(), np.fromiter(graph.nodes, object, graph.n_nodes)
    network.add_nodes_from(zip(ids, _records(node_values(graph).reindex(range(graph.n_nodes))), strict=True))
    network.add_edges_from(zip(ids[ties.sources], ids[ties.targets], _records(ties.values), strict=True))
    return network


def to_igraph(graph: Graph) -> Any:
    """An igraph Graph whose vertex i is `graph.nodes[i]`, with that id as its `name`."""
    network = _library("igraph").Graph(n=graph.n_nodes, directed=graph.directed)
    ties = listing(graph)
    network.add_edges(np.column_stack([ties.sources, ties.targets]))
    nodes = beside(pd.DataFrame({"name": pd.Series(graph.ids)}), node_values(graph, "type"))
    if graph.weighted:  # igraph has no default
        ties.values["weight"] = ties.values["weight"].fillna(1.0)
    for sequence, table in ((network.vs, nodes), (network.es, ties.values)):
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
