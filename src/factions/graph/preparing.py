"""Trimming a network before it is fitted. Each step leaves a note of what it dropped."""

from dataclasses import replace
from numbers import Real
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from factions.base.arrays import Flags, contains, pair_keys
from factions.base.errors import InputError, whole_number
from factions.graph.data import GraphData
from factions.graph.ids import find
from factions.graph.merging import as_arcs, merge
from factions.graph.notes import Note, note
from factions.graph.unobserved import Unobserved

G = TypeVar("G", bound=GraphData)


def _noted(graph: G, finding: Note, **options: Any) -> G:
    origin = graph.origin
    origin = replace(origin, findings=(*origin.findings, finding), options={**origin.options, **options})
    return replace(graph, origin=origin)


def _truth_among(truth: Any, ids: pd.Index) -> Any:
    kept = set(ids.tolist()) if truth is not None else set()
    if isinstance(truth, dict):
        return {node: group for node, group in truth.items() if node in kept}
    return truth and [members & kept for members in truth if members & kept]


def _part(graph: G, nodes: Flags, edges: Flags) -> G:
    position, ids, hidden = (np.cumsum(nodes) - 1).astype(np.int32), graph.ids[nodes], graph.unobserved
    ends_kept = find(ids, [end for pair in hidden.pairs for end in pair]).reshape(-1, 2).min(axis=1) >= 0

    def among(named: tuple[Any, ...]) -> list[Any]:
        return [node for node, place in zip(named, find(ids, named), strict=True) if place >= 0]

    def rows(table: Any, kept: Flags) -> Any:
        if table is None or isinstance(table, np.ndarray | pd.Index):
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
        side_of=rows(graph.side_of, nodes),
        own_ids=rows(graph.own_ids, nodes),
        unobserved=Unobserved(
            [pair for pair, kept in zip(hidden.pairs, ends_kept, strict=True) if kept],
            among(hidden.nodes),
            among(hidden.senders),
        ),
        known_groups=_truth_among(graph.known_groups, ids),
    )


def _keep_nodes(graph: G, nodes: Flags, option: str, value: int) -> G:
    part = _part(graph, nodes, nodes[graph.sources] & nodes[graph.targets])
    n_nodes, n_edges = graph.n_nodes - part.n_nodes, graph.n_edges - part.n_edges
    return _noted(part, note(option, least=value, nodes=n_nodes, edges=n_edges), **{option: value})


def keep_largest_component(graph: G) -> G:
    largest = graph.components == np.argmax(np.bincount(graph.components))
    return _keep_nodes(graph, largest, "largest_component", True)


def keep_weights_from(graph: G, least: float) -> G:
    if not isinstance(least, Real) or not np.isfinite(least):
        raise InputError(f"min_weight must be a number, not {least!r}.")
    if graph.weights is None:
        raise InputError(
            f"min_weight needs weights, and {graph.origin.name} has none. To count repeated rows, pass "
            "repeats='count' (--repeats count)."
        )
    part = _part(graph, np.ones(graph.n_nodes, bool), graph.weights >= least)
    dropped = note("min_weight", edges=graph.n_edges - part.n_edges, least=float(least))
    return _noted(part, dropped, min_weight=float(least))


def keep_degrees_from(graph: G, least: int) -> G:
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
    return _keep_nodes(graph, kept, "min_degree", least)


def drop_direction(graph: G) -> G:
    """As if its edges had been read with directed=False."""
    if not graph.directed:
        return graph
    arcs = as_arcs(graph.sources, graph.targets, graph.n_nodes, False)
    merged = merge(arcs, graph.n_nodes, False, graph.weights, graph.edge_columns)
    hidden = graph.unobserved
    ends = find(graph.ids, [end for pair in hidden.pairs for end in pair]).reshape(-1, 2)
    ties = pair_keys(merged.sources, merged.targets, graph.n_nodes, False)
    reported = contains(ties, pair_keys(ends[:, 0], ends[:, 1], graph.n_nodes, False))
    pairs = [pair for pair, tied in zip(hidden.pairs, reported, strict=True) if not tied]
    undirected = replace(
        graph,
        sources=merged.sources,
        targets=merged.targets,
        directed=False,
        weights=merged.weights,
        least_weights=merged.least_weights,
        edge_columns=merged.columns,
        unobserved=replace(hidden, pairs=pairs),
    )
    return _noted(undirected, note("direction_dropped", n=merged.n_mutual), directed=False)


def prepare(graph: G, min_weight: float | None, min_degree: int | None, largest_component: bool) -> G:
    graph = graph if min_weight is None else keep_weights_from(graph, min_weight)
    graph = graph if min_degree is None else keep_degrees_from(graph, min_degree)
    return keep_largest_component(graph) if largest_component else graph
