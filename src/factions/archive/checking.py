"""What an archive's contents must satisfy. Compiled loops trust their indices, so none goes unchecked."""

import math
import types
import typing
from collections.abc import Mapping
from typing import Any

import numpy as np

from factions.base.arrays import Array, pair_keys
from factions.base.errors import group_counts, number, one_of, whole_number
from factions.fitting.prior import Prior
from factions.fitting.result import Result
from factions.graph.graph import Graph
from factions.graph.ids import locate

_ROWS_AT_ONCE = 1 << 20
_METHODS = {
    "GirvanNewmanResult": "girvan_newman",
    "SBMResult": "sbm",
    "MMSBResult": "mmsb",
    "AGMResult": "agm",
    "BigCLAMResult": "bigclam",
}


def require(condition: Any) -> None:
    if not condition:
        raise ValueError("the archive contradicts itself")


def _is_a(value: Any, hint: Any) -> bool:
    kind, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if kind in (typing.Union, types.UnionType):
        return any(_is_a(value, part) for part in parts)
    if hint == Array:
        return isinstance(value, np.ndarray)
    if kind is tuple and parts[-1] is ...:
        return isinstance(value, tuple) and all(_is_a(entry, parts[0]) for entry in value)
    if kind is Mapping:
        return isinstance(value, Mapping) and all(_is_a(entry, parts[1]) for entry in value.values())
    return kind is Any or isinstance(value, (int, float) if kind is float else kind)


def check_fields(kind: type, fields: Mapping[str, Any]) -> None:
    """Before a constructor sees them: each is of its declared type."""
    hints = typing.get_type_hints(kind)
    for name, value in fields.items():
        require(_is_a(value, hints[name]))


def _positions(values: Array, length: int, limit: int) -> None:
    require(values.dtype in (np.int32, np.int64) and values.shape == (length,))
    require(not length or (values.min() >= 0 and values.max() < limit))


def _distinct_positions(values: Array, length: int, limit: int) -> None:
    _positions(values, length, limit)
    require(np.bincount(values).max(initial=0) <= 1)


def _numbers(
    values: Array | None, shape: tuple[int, ...], low: float = -math.inf, high: float = math.inf
) -> None:
    if values is not None:
        require(values.dtype in (np.float32, np.float64) and values.shape == shape)
        require(np.isfinite(values).all() and ((values >= low) & (values <= high + 1e-6)).all())


def _sorted_pairs(first: Array, second: Array, n_second: int) -> None:
    for start in range(0, len(first), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE + 1)
        require((np.diff(pair_keys(first[rows], second[rows], n_second, directed=True)) > 0).all())


def _graph(graph: Graph) -> None:
    n_nodes, n_edges, unobserved = graph.n_nodes, graph.n_edges, graph.unobserved
    require(n_nodes and len(graph.ids.unique()) == n_nodes)
    _positions(graph.sources, n_edges, n_nodes)
    _positions(graph.targets, n_edges, n_nodes)
    require((graph.sources != graph.targets if graph.directed else graph.sources < graph.targets).all())
    _sorted_pairs(graph.sources, graph.targets, n_nodes)
    _numbers(graph.weights, (n_edges,))
    _numbers(graph.least_weights, (n_edges,))
    for table, length in ((graph.node_columns, n_nodes), (graph.edge_columns, n_edges)):
        require(table is None or len(table) == length or not table.shape[1])
    if unobserved:
        ends = (end for pair in unobserved.pairs for end in pair)
        locate(graph.ids, [*unobserved.nodes, *unobserved.senders, *ends], "unobserved")


def _girvan_newman(result: Any) -> None:
    settings, n_removed = result.settings, len(result.removed_edges)
    one_of("recompute", settings["recompute"], (True, False))
    number("threshold", 0 if settings["threshold"] is None else settings["threshold"], 0)
    whole_number("max_removals", 0 if settings["max_removals"] is None else settings["max_removals"], 0)
    group_counts(settings.get("cut", "auto"), result.graph.n_nodes)
    _distinct_positions(result.removed_edges, n_removed, result.graph.n_edges)
    _numbers(result.removed_betweenness, (n_removed,))
    require(result._dendrogram.fewest <= result.n_groups <= result._dendrogram.most)
    if result.places is not None:
        _distinct_positions(result.places, result.n_groups, result.n_groups)


def _fit(result: Any) -> None:
    settings = result.settings
    one_of("start", settings["start"], (True, False))
    one_of("criterion", settings.get("criterion", "auto"), ("auto", "cv", "bic"))
    whole_number("restarts", 1 if settings["restarts"] is None else settings["restarts"], 1)
    require(isinstance(settings.get("prior"), Prior | None) and len(result.tried))
    require(result.tried["k"].dtype.kind == "i" and ("score" not in result.tried or "criterion" in settings))


def _entries(nodes: Array, groups: Array, n_nodes: int, k: int) -> None:
    _positions(nodes, len(nodes), n_nodes)
    _positions(groups, len(nodes), k)


def _sbm(result: Any) -> None:
    from factions.models.sbm import FAMILIES, check_weights

    n_nodes = result.graph.n_nodes
    _positions(result.group_of, n_nodes, n_nodes)
    k = len(sizes := np.bincount(result.group_of))
    _entries(result.share_nodes, result.share_groups, n_nodes, k)
    _numbers(result.share_values, result.share_nodes.shape, 0, 1)
    _numbers(result.guided_blocks, (k, k), 0)
    require(sizes.all() and np.array_equal(result._members.node, np.arange(n_nodes)))
    one_of("family", result.family, FAMILIES)
    one_of("structure", result.structure, ("general", "assortative"))
    check_weights(result._observed.weights, result.family)
    require({"family", "structure", "degree_corrected"} <= set(result.settings))


def _overlapping(result: Any) -> None:
    number("threshold", result.threshold, 0, 1)
    require(result.objective_trace.ndim == 1 and result.objective_trace.dtype.kind == "f")
    if (order := result.column_order) is not None:
        _distinct_positions(order, len(order), max(result._n_columns, result.graph.n_nodes))
        require(result.group_names is None or len(result.group_names) == len(order))


def _mmsb(result: Any) -> None:
    from factions.models.mmsb import check_alpha, check_sparsity

    settings, k = result.settings, len(result.column_alpha)
    _numbers(result.column_alpha, (k,), 1e-300)
    _numbers(result.mixes, (result.graph.n_nodes, k), 0, 1)
    _numbers(result.gamma, result.mixes.shape, 0)
    _numbers(result.tie_chances, (k, k), 0, 1)
    _numbers(result.column_coupling, (k, k), 0)
    require(np.allclose(result.mixes.sum(axis=1), 1, atol=1e-3) and "criterion" in settings)
    one_of("structure", settings["structure"], ("general", "assortative"))
    check_sparsity(settings["sparsity"])
    require(result.model.k == k)  # the model checks its matrices
    if settings["alpha"] is not None:
        require(isinstance(settings["alpha"], float | tuple))
        check_alpha(settings["alpha"], k)


def _affiliation(result: Any) -> None:
    n_nodes, nodes = result.graph.n_nodes, result.member_nodes
    _entries(nodes, result.member_columns, n_nodes, n_nodes + len(nodes))
    _sorted_pairs(nodes, result.member_columns, n_nodes + len(nodes))
    _numbers(result.member_strengths, nodes.shape, 0, 1e100)
    number("epsilon", result.epsilon, 0, 1)


_CHECKS = {
    "girvan_newman": (_girvan_newman,),
    "sbm": (_fit, _sbm),
    "mmsb": (_fit, _mmsb, _overlapping),
    "agm": (_fit, _affiliation, _overlapping),
    "bigclam": (_fit, _affiliation, _overlapping),
}


def check_result(result: Result) -> None:
    """Raises if the parts do not fit together."""
    method = _METHODS[type(result).__name__]
    require(result.settings["method"] == method)
    _graph(result.graph)
    whole_number("seed", result.settings["seed"], 0)
    group_counts(result.settings["k"], result.graph.n_nodes)
    for check in _CHECKS[method]:
        check(result)
    require(result.group_names is None or len(set(result.names)) == len(result.names) == result.k)
