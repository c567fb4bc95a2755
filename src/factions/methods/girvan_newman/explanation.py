"""One root's share of edge betweenness, step by step, in the form that a student works by hand."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from factions.base.docstrings import with_shared_parameters
from factions.base.showing import Plottable
from factions.base.words import counted, shown
from factions.graph.graph import Graph
from factions.graph.ids import locate
from factions.io.reading import as_graph

_ROWS_SHOWN = 100  # a judgement: any exercise worked by hand fits, and a large network floods no terminal


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Plottable):
    """One root's share of edge betweenness, step by step, as `explain_betweenness` gives it.

    Attributes
    ----------
    graph : Graph
        The network.
    root : node id
        Where the search began.
    nodes : pandas.DataFrame
        By node, nearest first: `level`, `path_count` and `credit`.
    edges : pandas.DataFrame
        Each edge's `source`, `target`, `kind` and `credit`. The kinds are "parent-to-child", "within a
        level", "unreached", and in a directed graph "back to an earlier level".

    Examples
    --------
    >>> import factions as fx
    >>> steps = fx.explain_betweenness(fx.example("textbook"), root="E")
    >>> int(steps.levels["G"]), int(steps.path_counts["G"])
    (2, 2)
    """

    graph: Graph
    root: Any
    nodes: pd.DataFrame
    edges: pd.DataFrame

    @property
    def levels(self) -> pd.Series:
        """A Series by node: its hops from the root, or -1 if the root cannot reach it."""
        return self.nodes["level"].copy()

    @property
    def path_counts(self) -> pd.Series:
        """A Series by node: the number of shortest paths to it from the root."""
        return self.nodes["path_count"].copy()

    @property
    def node_credits(self) -> pd.Series:
        """A Series by node: 1 plus the credit of the edges to its children. NaN for the root; 0 if unreached."""
        return self.nodes["credit"].copy()

    @property
    def edge_credits(self) -> pd.Series:
        """A Series by parent and child: the part of the child's credit that goes to their edge."""
        return self.edges[self.edges["kind"] == "parent-to-child"].set_index(["source", "target"])["credit"]

    def to_dict(self) -> dict[str, Any]:
        """Give the steps as plain data: what `--json` prints.

        Returns
        -------
        dict
            The root, and the rows of `nodes` and `edges` as lists of dicts.

        Examples
        --------
        >>> import factions as fx
        >>> list(fx.explain_betweenness(fx.example("textbook"), root="E").to_dict())
        ['root', 'nodes', 'edges']
        """
        nodes, edges = self.nodes.reset_index().to_dict("records"), self.edges.to_dict("records")
        return {"root": self.root, "nodes": nodes, "edges": edges}

    def summary(self) -> str:
        """Set out the steps in words and tables.

        Returns
        -------
        str
            The rules, with up to 100 rows of each table.

        Examples
        --------
        >>> import factions as fx
        >>> fx.explain_betweenness(fx.example("textbook"), root="E").summary().splitlines()[0]
        'Shortest paths from E, by hops.'
        """

        def table(rows: pd.DataFrame) -> str:
            return str(
                rows.to_string(index=False, max_rows=_ROWS_SHOWN, float_format="{:g}".format, na_rep="-")
            )

        last_step = "" if self.graph.directed else ", halved because each pair is met from both ends"
        parts = [
            f"Shortest paths from {shown(self.root)}, by hops.\n"
            "Going down, a node's path count is the sum of its parents'.\n"
            "Going up, its credit is 1 plus that of the edges to its children.",
            table(self.nodes.reset_index()),
            "A node's credit goes to the edges from its parents, in proportion to their path counts.",
            table(self.edges) if len(self.edges) else "There are no edges.",
            f"An edge's betweenness is its credit summed over every root{last_step}.",
        ]
        if unreached := int((self.nodes["level"] < 0).sum()):
            parts.append(f"Level -1 marks the {counted(unreached, 'node')} that the root cannot reach.")
        return "\n\n".join(parts)

    def __repr__(self) -> str:
        return self.summary()


def _search(neighbours: list[list[int]], root: int) -> tuple[list[int], list[int], list[float]]:
    """Levels, path counts and credits. Python's integers keep the counts exact at any size."""
    level, path_count, credit = [-1] * len(neighbours), [0] * len(neighbours), [0.0] * len(neighbours)
    level[root], path_count[root], order = 0, 1, [root]
    for node in order:
        for other in neighbours[node]:
            if level[other] < 0:
                level[other] = level[node] + 1
                order.append(other)
            if level[other] == level[node] + 1:
                path_count[other] += path_count[node]
    for node in reversed(order):
        children = (other for other in neighbours[node] if level[other] == level[node] + 1)
        credit[node] = 1 + sum(credit[child] * (path_count[node] / path_count[child]) for child in children)
    return level, path_count, credit


@with_shared_parameters
def explain_betweenness(g: Any, root: Any) -> Explanation:
    """Work out the levels, path counts and credits of a breadth-first search from one root.

    Parameters
    ----------
    $g
    root : node id
        The node to search from. Paths are measured in hops.

    Returns
    -------
    Explanation
        The steps, to print or plot.

    References
    ----------
    Leskovec, Rajaraman & Ullman (2014), Mining of Massive Datasets, chapter 10.

    Examples
    --------
    >>> import factions as fx
    >>> float(fx.explain_betweenness(fx.example("textbook"), root="E").edge_credits["E", "D"])
    4.5
    """
    graph = as_graph(g)
    start = int(locate(graph.ids, [root], "root")[0])
    ends = list(zip(graph.sources.tolist(), graph.targets.tolist(), strict=True))
    neighbours: list[list[int]] = [[] for _ in range(graph.n_nodes)]
    for source, target in ends:
        neighbours[source].append(target)
        if not graph.directed:
            neighbours[target].append(source)
    level, path_count, credit = _search(neighbours, start)

    rows = []
    for source, target in ends:
        if not graph.directed and level[source] > level[target]:
            source, target = target, source
        if level[source] < 0:
            rows.append((graph.n_nodes, source, target, "unreached", 0.0))
        elif level[target] == level[source] + 1:
            share = path_count[source] / path_count[target]
            rows.append((level[source], source, target, "parent-to-child", credit[target] * share))
        else:
            kind = "within a level" if level[target] == level[source] else "back to an earlier level"
            rows.append((level[source], source, target, kind, 0.0))
    edges = pd.DataFrame(sorted(rows), columns=["level", "source", "target", "kind", "credit"])
    for end in ("source", "target"):
        edges[end] = graph.ids.take(edges[end].to_numpy(np.int64))

    credit[start] = np.nan  # the root has no parent to pass credit to
    counts = np.array(path_count, object if max(path_count) >= 2**63 else np.int64)
    index = graph.ids.rename("node")
    columns = {"level": level, "path_count": pd.Series(counts, index, counts.dtype), "credit": credit}
    by_level = np.argsort(np.array(level) % (graph.n_nodes + 1), kind="stable")
    nodes = pd.DataFrame(columns, index).iloc[by_level]
    return Explanation(graph, graph.nodes[start], nodes, edges.drop(columns="level"))
