"""Trimming a network before it is fitted. Each step leaves a note of what it dropped."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from factions.base.arrays import Flags, contains, pair_keys
from factions.base.errors import InputError, whole_number
from factions.base.words import counted
from factions.graph.build import Rows, build_graph
from factions.graph.graph import Graph
from factions.graph.ids import find
from factions.graph.unobserved import Unobserved


def _noted(graph: Graph, *notes: str, **options: Any) -> Graph:
    origin = graph.origin
    return replace(
        graph, origin=replace(origin, notes=origin.notes + notes, options={**origin.options, **options})
    )


def _truth_among(truth: Any, ids: pd.Index) -> Any:
    kept = set(ids.tolist()) if truth is not None else set()
    if isinstance(truth, dict):
        return {node: group for node, group in truth.items() if node in kept}
    return truth and [members & kept for members in truth if members & kept]


def _part(graph: Graph, nodes: Flags, edges: Flags) -> Graph:
    position, ids, hidden = (np.cumsum(nodes) - 1).astype(np.int32), graph.ids[nodes], graph.unobserved
    ends_kept = find(ids, [end for pair in hidden.pairs for end in pair]).reshape(-1, 2).min(axis=1) >= 0

    def among(named: tuple[Any, ...]) -> list[Any]:
        return [node for node, place in zip(named, find(ids, named), strict=True) if place >= 0]

    def rows(table: Any, kept: Flags) -> Any:
        if table is None or isinstance(table, np.ndarray):
            return None if table is None else table[kept]
        return table[kept].reset_index(drop=True)

    return replace(
        graph,
        ids=ids,
        sources=position[graph.sources[edges]],
        targets=position[graph.targets[edges]],
        weights=rows(graph.weights, edges),
        least_weights=rows(graph.least_weights, edges),
        edge_columns=rows(graph.edge_columns, edges),
        node_columns=rows(graph.node_columns, nodes),
        unobserved=Unobserved(
            [pair for pair, kept in zip(hidden.pairs, ends_kept, strict=True) if kept],
            among(hidden.nodes),
            among(hidden.senders),
        ),
        known_groups=_truth_among(graph.known_groups, ids),
    )


def _keep_nodes(graph: Graph, nodes: Flags, step: str, **option: Any) -> Graph:
    part = _part(graph, nodes, nodes[graph.sources] & nodes[graph.targets])
    dropped = counted(graph.n_nodes - part.n_nodes, "node"), counted(graph.n_edges - part.n_edges, "edge")
    return _noted(part, f"Kept {step}: dropped {dropped[0]} and {dropped[1]}.", **option)


def keep_largest_component(graph: Graph) -> Graph:
    largest = graph.components == np.argmax(np.bincount(graph.components))
    return _keep_nodes(graph, largest, "the largest component", largest_component=True)


def keep_weights_from(graph: Graph, least: float) -> Graph:
    if not isinstance(least, Real) or not np.isfinite(least):
        raise InputError(f"min_weight must be a number, not {least!r}.")
    if graph.weights is None:
        raise InputError(
            f"min_weight needs weights, and {graph.origin.name} has none. To count repeated rows, pass "
            "repeats='count' (--repeats count)."
        )
    part = _part(graph, np.ones(graph.n_nodes, bool), graph.weights >= least)
    dropped = counted(graph.n_edges - part.n_edges, "edge")
    return _noted(part, f"Dropped {dropped} of weight below {least:g}.", min_weight=float(least))


def keep_degrees_from(graph: Graph, least: int) -> Graph:
    """Dropping a node lowers its neighbours' degrees, so this goes on until all that remain have enough."""
    least, degrees = whole_number("min_degree", least, 0), graph.degrees.copy()
    order = np.argsort(np.r_[graph.sources, graph.targets])
    neighbours, ends = np.r_[graph.targets, graph.sources][order], np.cumsum(degrees)
    kept = degrees >= least
    leaving = np.flatnonzero(~kept)
    while len(leaving):
        counts = graph.degrees[leaving]
        entries = np.repeat(ends[leaving] - np.cumsum(counts), counts) + np.arange(counts.sum())
        touched, losses = np.unique(neighbours[entries], return_counts=True)
        degrees[touched] -= losses
        leaving = touched[kept[touched] & (degrees[touched] < least)]
        kept[leaving] = False
    if not kept.any():
        raise InputError(f"No part of {graph.origin.name} has {least} ties at every node. Lower min_degree.")
    return _keep_nodes(
        graph, kept, f"the nodes with at least {counted(least, 'tie')} among them", min_degree=least
    )


def drop_direction(graph: Graph) -> Graph:
    """As if its edges had been read with directed=False."""
    if not graph.directed:
        return graph
    columns = graph.edges.iloc[:, 2:]
    rows = Rows(graph.origin.name, graph.ids, graph.sources, graph.targets, columns, directed=False)
    rows.weight_column = "weight" if graph.weighted else None
    merged = build_graph(rows)
    hidden = graph.unobserved
    ends = find(graph.ids, [end for pair in hidden.pairs for end in pair]).reshape(-1, 2)
    ties = pair_keys(merged.sources, merged.targets, graph.n_nodes, False)
    reported = contains(ties, pair_keys(ends[:, 0], ends[:, 1], graph.n_nodes, False))
    pairs = [pair for pair, tied in zip(hidden.pairs, reported, strict=True) if not tied]
    merged = replace(
        merged,
        node_columns=graph.node_columns,
        unobserved=replace(hidden, pairs=pairs),
        known_groups=graph.known_groups,
        origin=graph.origin,
    )
    mutual = counted(graph.n_edges - merged.n_edges, "mutual pair")
    return _noted(merged, f"Dropped direction, which merged {mutual}.", directed=False)


def prepare(graph: Graph, min_weight: float | None, min_degree: int | None, largest_component: bool) -> Graph:
    graph = graph if min_weight is None else keep_weights_from(graph, min_weight)
    graph = graph if min_degree is None else keep_degrees_from(graph, min_degree)
    return keep_largest_component(graph) if largest_component else graph
