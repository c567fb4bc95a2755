"""Layers and waves: pooling their ties into one network, and taking some of them out again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from factions.base.arrays import Ints, contains, pair_keys
from factions.base.errors import InputError
from factions.base.words import counted, listed, shown
from factions.graph.data import GraphData, Ties
from factions.graph.ids import as_index, find
from factions.graph.merging import Listed, as_arcs, merge
from factions.graph.unobserved import Unobserved

G = TypeVar("G", bound=GraphData)


def two_way(ties: Ties, directed: bool) -> tuple[Ints, Ints, Ints]:
    """Sources, targets and each one's row. In a directed network an undirected tie is two arcs."""
    rows = np.arange(len(ties.sources))
    if ties.directed or not directed:
        return ties.sources, ties.targets, rows
    return np.r_[ties.sources, ties.targets], np.r_[ties.targets, ties.sources], np.r_[rows, rows]


def end_to_end(parts: Sequence[Ties]) -> tuple[Ties, Ints]:
    """All the parts' ties, unmerged, and the part that each is from. Beside weights, a bare tie counts 1."""
    directed = any(part.directed for part in parts)
    sources, targets, rows = zip(*(two_way(part, directed) for part in parts), strict=True)
    weights = least = columns = None
    if any(part.weights is not None for part in parts):
        own = [np.ones(len(part.sources)) if part.weights is None else part.weights for part in parts]
        weights = np.concatenate([values[at] for values, at in zip(own, rows, strict=True)])
        if any(part.least_weights is not None for part in parts):
            own = [
                own[at] if part.least_weights is None else part.least_weights for at, part in enumerate(parts)
            ]
            least = np.concatenate([values[at] for values, at in zip(own, rows, strict=True)])
    if any(part.edge_columns is not None for part in parts):
        tables = [
            pd.DataFrame(index=at) if part.edge_columns is None else part.edge_columns.iloc[at]
            for part, at in zip(parts, rows, strict=True)
        ]
        columns = pd.concat(tables, ignore_index=True)
    ties = Ties(np.concatenate(sources), np.concatenate(targets), directed, weights, least, columns)
    return ties, np.repeat(np.arange(len(parts), dtype=np.int32), list(map(len, rows)))


def untied(pairs: Sequence[Any], ties: Ties, ids: pd.Index) -> list[Any]:
    """Those of the pairs that have no tie."""
    if not pairs:
        return []
    ends = find(ids, [end for pair in pairs for end in pair]).reshape(-1, 2)
    keys = pair_keys(ties.sources, ties.targets, len(ids), ties.directed)
    is_tied = contains(keys, pair_keys(ends[:, 0], ends[:, 1], len(ids), ties.directed))
    return [pair for pair, tied in zip(pairs, is_tied, strict=True) if not tied]


def pool(parts: Sequence[Ties], ids: pd.Index) -> Ties:
    """A tie wherever any part has one. Without one, a pair that some part did not observe is unobserved."""
    if len(parts) == 1:
        return parts[0]
    rows, _ = end_to_end(parts)
    arcs = as_arcs(rows.sources, rows.targets, len(ids), rows.directed)
    listing = Listed(arcs, rows.weights, rows.edge_columns, rows.least_weights)
    ties = merge(listing, len(ids), rows.directed, halving=False).ties
    pairs = [pair for part in parts for pair in part.unobserved.pairs]
    pairs += [
        pair[::-1] for part in parts if part.directed != ties.directed for pair in part.unobserved.pairs
    ]
    hidden = [part.unobserved for part in parts]
    nodes = [node for node in hidden[0].nodes if all(node in each.nodes for each in hidden)]
    senders = [node for node in hidden[0].senders if all(node in each.senders for each in hidden)]
    return replace(ties, unobserved=Unobserved(untied(list(dict.fromkeys(pairs)), ties, ids), nodes, senders))


def common_unobserved(graph: GraphData) -> Unobserved:
    """What is unobserved in the whole graph, and not only by way of one of its layers."""
    own = {entry for part in graph.parts for kind in vars(part.unobserved).values() for entry in kind}
    own |= {pair[::-1] for part in graph.parts if not part.directed for pair in part.unobserved.pairs}
    return Unobserved(
        *([entry for entry in kind if entry not in own] for kind in vars(graph.unobserved).values())
    )


def with_parts(graph: G, parts: Sequence[Ties]) -> G:
    """The graph of these parts alone. A single layer or wave is no longer called one."""
    layers, waves = sorted({part.layer for part in parts}), sorted({part.wave for part in parts})
    ties, wave_at = pool(parts, graph.ids), {wave: at for at, wave in enumerate(waves)}
    parts = [replace(part, layer=layers.index(part.layer), wave=wave_at[part.wave]) for part in parts]
    return graph._with_ties(
        ties,
        unobserved=common_unobserved(graph) | ties.unobserved,
        layers=tuple(graph.layers[at] for at in layers) if len(layers) > 1 else (),
        times=tuple(graph.times[at] for at in waves) if graph.times and len(waves) > 1 else None,
        parts=tuple(parts) if len(parts) > 1 else (),
    )


def position_among(names: Sequence[Any], wanted: Any, noun: str) -> int:
    if not names or (position := int(find(as_index(names), [wanted])[0])) < 0:
        known = f"It has: {listed(names)}." if names else f"It has no {noun}s."
        raise InputError(f"The network has no {noun} '{shown(wanted)}'. {known}")
    return position


def membership_columns(graph: GraphData) -> dict[Any, Any]:
    """For each pooled tie, its layers joined by bars, and its first wave, under the names that they were read by."""
    rows, part_of = end_to_end([replace(part, edge_columns=None) for part in graph.parts])
    keys = pair_keys(graph.sources, graph.targets, graph.n_nodes, True)
    own = pair_keys(rows.sources, rows.targets, graph.n_nodes, True)
    is_kept = contains(keys, own)
    edge, part_of, columns = np.searchsorted(keys, own[is_kept]), part_of[is_kept], {}
    if graph.layers:
        layer_of = np.array([part.layer for part in graph.parts])[part_of]
        codes = np.zeros(graph.n_edges, np.int64)
        names: list[Any] = [None]
        for layer, name in enumerate(graph.layers):
            edges = edge[layer_of == layer]
            earlier, renumbered = np.unique(codes[edges], return_inverse=True)
            codes[edges] = len(names) + renumbered
            names += [f"{names[code]}|{name}" if code else name for code in earlier]
        columns[graph.origin.relation_column or "layer"] = as_index([names[-1], *names[1:]]).take(codes)
    if graph.times and graph.origin.wave_column is not None:
        first = np.full(graph.n_edges, len(graph.times) - 1)
        np.minimum.at(first, edge, np.array([part.wave for part in graph.parts])[part_of])
        columns[graph.origin.wave_column] = as_index(graph.times).take(first)
    return columns


def described(graph: GraphData) -> list[str]:
    """The layers and the waves, for the graph's summary."""
    sentences, layers = [], []
    for layer, name in enumerate(graph.layers[:8]):  # as many as `listed` shows
        parts = [part for part in graph.parts if part.layer == layer]
        differences = ["undirected"] * (graph.directed and not parts[0].directed)
        differences += ["unweighted"] * (graph.weighted and parts[0].weights is None)
        size = counted(sum(len(part.sources) for part in parts), "tie")
        layers.append(f"{shown(name)} ({', '.join([size, *differences])})")
    if layers:
        more = f" and {len(graph.layers) - len(layers):,} more" * (len(graph.layers) > len(layers))
        sentences.append(f"{len(graph.layers):,} layers: {', '.join(layers)}{more}.")
    if graph.times:
        sizes = np.bincount([part.wave for part in graph.parts], [len(part.sources) for part in graph.parts])
        sentences.append(
            f"{counted(len(graph.times), 'wave')}: {listed(graph.times)}; "
            f"{sizes.min():,.0f} to {sizes.max():,.0f} ties in each."
        )
    return sentences


def pooling(graph: GraphData, keeps_layers: bool = False) -> list[str]:
    """The sentence, if one is due, by which an analysis says that it took several networks as one."""
    pooled = [counted(len(graph.layers), "layer")] * (len(graph.layers) > 1 and not keeps_layers)
    pooled += [counted(len(graph.times or ()), "wave")] * (len(graph.times or ()) > 1)
    adding = ", and their weights added" * graph.weighted
    return [f"The ties of the {' and '.join(pooled)} were pooled{adding}."] * bool(pooled)
