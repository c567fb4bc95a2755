"""The networks to time: from a data folder, or seeded stand-ins of the same size.

A data folder has a folder for each network, holding `edges.tsv.gz` and perhaps `labels.tsv` (node, group)
or `communities.txt.gz` (a group to a line).
"""

import numpy as np
import pandas as pd
from scipy.spatial import Delaunay

import factions as fx
from factions.io.groups import read_grouping


def planted(n_nodes, n_edges, seed=0, directed=False):
    """Groups of about 50 with skewed degrees, and a fifth of the edges between groups."""
    random = np.random.default_rng(seed)
    activity = random.pareto(2.5, n_nodes) + 0.3
    sources, targets = random.choice(n_nodes, (2, n_edges), p=activity / activity.sum())
    inside = np.minimum(sources // 50 * 50 + targets % 50, n_nodes - 1)
    targets = np.where(random.random(n_edges) < 0.8, inside, targets)
    return fx.read(pd.DataFrame({"source": sources, "target": targets}), directed=directed)


def grid(side):
    cells = np.arange(side * side).reshape(side, side)
    ends = [(cells[:-1], cells[1:]), (cells[:, :-1], cells[:, 1:])]
    return fx.read([pair for left, right in ends for pair in zip(left.flat, right.flat, strict=True)])


def roads(n_nodes):
    """Random places, each joined to its natural neighbours."""
    places = np.random.default_rng(0).random((n_nodes, 2))
    corners = Delaunay(places).simplices
    ends = np.unique(np.sort(np.r_[corners[:, :2], corners[:, 1:], corners[:, ::2]]), axis=0).T
    km = np.hypot(*(places[ends[0]] - places[ends[1]]).T)
    return fx.read(pd.DataFrame({"source": ends[0], "target": ends[1], "km": km}), weight=None)


def tree(n_nodes):
    return fx.read(list(enumerate(np.random.default_rng(0).integers(np.arange(1, n_nodes)), 1)))


def with_lengths(graph):
    lengths = np.random.default_rng(0).uniform(1, 10, graph.n_edges)
    return fx.read(graph.edges.assign(km=lengths), directed=graph.directed)


def load(options, name, size, directed=False):
    """A title and a simple, unweighted graph without isolated nodes. `size` is the stand-in's."""
    if options.data is None:
        return f"synthetic, as {name}", planted(*size, directed=directed)
    graph = fx.read(options.data / name / "edges.tsv.gz", weight=None, directed=directed)
    return name, fx.read(graph.edges[["source", "target"]], directed=directed)


def with_truth(options, name, size):
    """A title, a graph with its weights, and its known groups as sets of linked nodes (None if it has none).

    `size` is the stand-in's nodes, groups and mean degree.
    """
    if options.data is None:
        graph = fx.models.planted_bigclam(*size).sample()
        return f"synthetic, as {name}", graph, graph.truth
    graph = fx.read(options.data / name / "edges.tsv.gz")
    for file in ("communities.txt.gz", "labels.tsv"):
        if (options.data / name / file).exists():
            known = read_grouping(options.data / name / file, name).on(graph.ids)
            members = pd.Series(graph.ids.take(known.node)).groupby(known.group)
            return name, graph, [set(nodes) for _, nodes in members]
    return name, graph, None


def chosen(options, sizes):
    """The networks of a table that the command line asks for."""
    for name, size in sizes.items():
        if not options.only or name in options.only:
            yield name, *load(options, name, size)


def to_igraph(igraph, graph):
    return igraph.Graph(
        graph.n_nodes, np.column_stack([graph.sources, graph.targets]), directed=graph.directed
    )


def write_edges(graph, folder):
    """For a peer's program: `edges.txt`, with nodes as their positions."""
    np.savetxt(f"{folder}/edges.txt", np.column_stack([graph.sources, graph.targets]), "%d", "\t")
