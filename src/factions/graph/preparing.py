"""Trimming a network before it is fitted. Each step leaves a note of what it dropped."""

from dataclasses import replace
from itertools import groupby
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from factions.base.arrays import Flags, Ints, contains, pair_keys
from factions.base.errors import InputError, whole_number
from factions.graph.cores import in_core
from factions.graph.data import Ties
from factions.graph.layers import G, common_unobserved, pool, position_among, untied, with_parts
from factions.graph.merging import Listed, as_arcs, merge_waves
from factions.graph.notes import Note, note


def _noted(graph: G, finding: Note, **options: Any) -> G:
    origin = graph.origin
    origin = replace(origin, findings=(*origin.findings, finding), options={**origin.options, **options})
    return replace(graph, origin=origin)


def _truth_among(truth: Any, ids: pd.Index) -> Any:
    kept = set(ids.tolist()) if truth is not None else set()
    if isinstance(truth, dict):
        return {node: group for node, group in truth.items() if node in kept}
    return truth and [members & kept for members in truth if members & kept]


def _rows(table: Any, kept: Flags) -> Any:
    if table is None or isinstance(table, np.ndarray | pd.Index):
        return None if table is None else table[kept]
    return table[kept].reset_index(drop=True)


def _ties_among(ties: Ties, kept: Flags, position: Ints, ids: pd.Index) -> Ties:
    return replace(
        ties,
        sources=position[ties.sources[kept]],
        targets=position[ties.targets[kept]],
        weights=_rows(ties.weights, kept),
        least_weights=_rows(ties.least_weights, kept),
        edge_columns=_rows(ties.edge_columns, kept),
        unobserved=ties.unobserved._among(ids),
    )


def _part(graph: G, nodes: Flags, edges: Flags) -> G:
    """Each layer and wave keeps the ties that the pooled network keeps."""
    position, ids, n_nodes = (np.cumsum(nodes) - 1).astype(np.int32), graph.ids[nodes], graph.n_nodes
    keys = pair_keys(graph.sources[edges], graph.targets[edges], n_nodes, True) if graph.parts else position

    def survivors(part: Ties) -> Ties:
        kept = contains(keys, pair_keys(part.sources, part.targets, n_nodes, True))
        if part.directed != graph.directed:
            kept |= contains(keys, pair_keys(part.targets, part.sources, n_nodes, True))
        return _ties_among(part, kept, position, ids)

    return graph._with_ties(
        _ties_among(graph._pooled, edges, position, ids),
        ids=ids,
        node_columns=_rows(graph.node_columns, nodes),
        side_of=_rows(graph.side_of, nodes),
        own_ids=_rows(graph.own_ids, nodes),
        known_groups=_truth_among(graph.known_groups, ids),
        parts=tuple(map(survivors, graph.parts)),
    )


def keep_edges(graph: G, edges: Flags) -> G:
    """Without a note, for copies that only an analysis sees."""
    return _part(graph, np.ones(graph.n_nodes, bool), edges)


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
    part = keep_edges(graph, graph.weights >= least)
    dropped = note("min_weight", edges=graph.n_edges - part.n_edges, least=float(least))
    return _noted(part, dropped, min_weight=float(least))


def keep_degrees_from(graph: G, least: int) -> G:
    least = whole_number("min_degree", least, 0)
    kept = in_core(graph.n_nodes, graph.sources, graph.targets, least)
    if not kept.any():
        raise InputError(f"No part of {graph.origin.name} has {least} ties at every node. Lower min_degree.")
    return _keep_nodes(graph, kept, "min_degree", least)


def drop_direction(graph: G) -> G:
    """As if its edges had been read with directed=False."""
    if not graph.directed:
        return graph
    parts = []
    for _, layer in groupby(graph.parts or [graph._pooled], lambda part: part.layer):
        waves = list(layer)
        rows = [
            Listed(
                as_arcs(old.sources, old.targets, graph.n_nodes, False),
                old.weights,
                old.edge_columns,
                old.least_weights,
            )
            for old in waves
        ]
        for old, (new, *_) in zip(waves, merge_waves(rows, graph.n_nodes, False), strict=True):
            hidden = replace(old.unobserved, pairs=untied(old.unobserved.pairs, new, graph.ids))
            parts.append(replace(new, unobserved=hidden, layer=old.layer, wave=old.wave))
    ties = pool(parts, graph.ids)
    undirected = graph._with_ties(ties)
    if graph.parts:
        common = common_unobserved(graph)
        hidden = replace(common, pairs=untied(common.pairs, ties, graph.ids)) | ties.unobserved
        undirected = replace(undirected, parts=tuple(parts), unobserved=hidden)
    return _noted(undirected, note("direction_dropped", n=graph.n_edges - undirected.n_edges), directed=False)


def drop_weights(graph: G) -> G:
    parts = tuple(replace(part, weights=None, least_weights=None) for part in graph.parts)
    return replace(graph, weights=None, least_weights=None, parts=parts)


def keep_layer(graph: G, name: Any) -> G:
    layer = position_among(graph.layers, name, "layer")
    chosen = with_parts(graph, [part for part in graph.parts if part.layer == layer])
    return _noted(chosen, note("layers", names=[graph.layers[layer]], n=len(graph.layers)), layer=name)


def keep_wave(graph: G, time: Any) -> G:
    wave = position_among(graph.times or (), time, "wave")
    chosen = with_parts(graph, [part for part in graph.parts if part.wave == wave])
    return _noted(chosen, note("wave", time=time, n=len(graph.times or ())), since=time, until=time)


def prepare(graph: G, min_weight: float | None, min_degree: int | None, largest_component: bool) -> G:
    graph = graph if min_weight is None else keep_weights_from(graph, min_weight)
    graph = graph if min_degree is None else keep_degrees_from(graph, min_degree)
    return keep_largest_component(graph) if largest_component else graph
