"""The data behind the interactive network. Its marks are nodes or, in a large network, whole groups."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex

from factions.base.arrays import Floats, Ints, contains
from factions.display.drawing.groups import has_shares
from factions.display.drawing.network import MOST_NODES
from factions.display.layout import graph_of_groups, layout, main_ties, spaced
from factions.display.palette import NO_GROUP, group_colours
from factions.display.profiles import profiles, quantities, texts
from factions.fitting.result import Result

MOST_GROUPS, MOST_LINKS_DRAWN, _MOST_EDGES = 5000, 20_000, 500_000
_TIES_PER_GROUP = 3
_LEAST_SHARE = 0.01
_MOST_CATEGORIES, _BINS = 20, 6


def is_large(result: Result) -> bool:
    return result.graph.n_nodes > MOST_NODES or result.graph.n_edges > _MOST_EDGES


def _unit(n_marks: int) -> float:
    """The radius of a middling mark, where the drawing is 1 wide."""
    return 0.12 / math.sqrt(n_marks)


def _marks(points: Floats, sizes: Floats) -> dict[str, Any]:
    points = points * (1, -1)  # a canvas counts downwards
    x, y = ((points - points.min(axis=0)) / (np.ptp(points, axis=0).max() or 1.0)).round(5).T
    return {"x": x.tolist(), "y": y.tolist(), "size": sizes.round(4).tolist(), "unit": _unit(len(x))}


def _links(sources: Ints, targets: Ints, weights: Floats | None, directed: bool) -> dict[str, Any]:
    links = {
        "sources": sources.tolist(),
        "targets": targets.tolist(),
        "directed": directed,
        "most": MOST_LINKS_DRAWN,
    }
    if weights is not None and (weights < 0).any():
        links["isNegative"] = (weights < 0).astype(int).tolist()
    if weights is None or np.ptp(abs(weights) if len(weights) else [0]) == 0:
        return links
    return links | {"widths": (0.5 + 3 * np.sqrt(abs(weights) / abs(weights).max())).round(1).tolist()}


def _shares(result: Result) -> dict[str, list[int]]:
    """Each node's memberships, its own community first and then by falling strength."""
    (node, group, value), members = result._shares, result._members
    is_member = contains(members.node * result.k + members.community, node * result.k + group)
    kept = np.flatnonzero(is_member | (value >= _LEAST_SHARE))
    kept = kept[np.lexsort((-value[kept], group[kept] != result._strongest[node[kept]], node[kept]))]
    return {
        "counts": np.bincount(node[kept], minlength=result.graph.n_nodes).tolist(),
        "group": group[kept].tolist(),
        "thousandths": np.rint(1000 * value[kept]).astype(int).tolist(),
        "isMember": is_member[kept].astype(int).tolist(),
    }


def _keys(column: pd.Series, codes: Ints, values: list[str]) -> tuple[Ints, list[str], list[str]]:
    """Each node's entry in a legend (-1 for none), and the entries' titles and colours."""
    if (numbers := quantities(column)) is not None:
        known = np.isfinite(numbers)
        lows = np.unique(np.quantile(numbers[known], np.arange(_BINS) / _BINS, method="lower"))
        keys = np.where(known, np.searchsorted(lows, numbers, "right") - 1, -1)
        highs = [numbers[keys == key].max() for key in range(len(lows))]
        titles = [
            f"{low:g}" + f" to {high:g}" * bool(high > low) for low, high in zip(lows, highs, strict=True)
        ]
        return (
            keys,
            titles,
            [to_hex(shade) for shade in colormaps["viridis"](np.linspace(0.95, 0, len(lows)))],
        )
    commonest = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[:_MOST_CATEGORIES]
    keys = pd.Index(commonest).get_indexer(codes)
    return keys, [values[code] for code in commonest], group_colours(range(len(commonest)))


def _attribute(name: Any, column: pd.Series) -> dict[str, Any]:
    codes, distinct = pd.factorize(texts(column))
    attribute = {"name": str(name), "values": distinct.tolist(), "codes": codes.tolist()}
    is_name = len(distinct) == column.count() and quantities(column) is None  # no two nodes share a value
    if is_name:
        return attribute
    keys, titles, colours = _keys(column, codes, distinct.tolist())
    rest = "Other or missing" if (codes[keys < 0] >= 0).any() else "Missing"
    keys = np.where(keys < 0, len(titles), keys)
    legend = zip([*titles, rest], [*colours, NO_GROUP], np.bincount(keys).tolist(), strict=False)
    return attribute | {"keys": keys.tolist(), "legend": list(legend)}


def _cuts(result: Result) -> dict[str, Any] | None:
    """The joins of a dendrogram, with a colour for each cluster that it can make."""
    if result._dendrogram is None or not result.graph.n_edges:
        return None
    tree, n_nodes = result._dendrogram, result.graph.n_nodes
    if tree.fewest == tree.most:
        return None
    position, spare = result._as_labels(result._strongest), int(result._numbers.max()) + 1 - result.k
    finer = np.arange(n_nodes - result.k)  # the joins that a finer cut undoes, each making one more cluster
    position[tree.joins.absorbed[finer]] = spare + n_nodes - 1 - finer
    return {
        "kept": tree.joins.kept.tolist(),
        "absorbed": tree.joins.absorbed.tolist(),
        "fewest": tree.fewest,
        "most": tree.most,
        "modularity": tree.modularity_at(np.arange(tree.fewest, tree.most + 1)).tolist(),
        "colours": group_colours(position.tolist()),
    }


def _by_node(result: Result) -> dict[str, Any]:
    graph = result.graph
    sizes = 0.7 + 0.9 * np.sqrt(graph.degrees / max(graph.degrees.max(), 1))
    return {
        "marks": _marks(layout(graph), sizes)
        | ({} if graph.side_of is None else {"isSquare": graph.side_of.tolist()}),
        "links": _links(graph.sources, graph.targets, graph.weights, graph.directed),
        "cuts": _cuts(result),
    }


def _by_group(result: Result) -> dict[str, Any]:
    groups, largest = graph_of_groups(result), profiles(result, MOST_GROUPS)
    drawn = pd.Index([profile.community for profile in largest])
    sources, targets = drawn.get_indexer(groups.sources), drawn.get_indexer(groups.targets)
    kept = np.flatnonzero((sources >= 0) & (targets >= 0))
    kept = kept[main_ties(sources[kept], targets[kept], _TIES_PER_GROUP)]
    sizes = np.clip(2 * np.sqrt(groups.sizes[drawn] / groups.sizes[drawn].mean()), 0.5, 12)
    points = spaced(groups.positions[drawn], 2.4 * _unit(len(drawn)) * sizes)
    about = {"groups": drawn.tolist(), "topMembers": [profile.top_members for profile in largest]}
    return {
        "marks": _marks(points, sizes) | about,
        "links": _links(sources[kept], targets[kept], groups.ties[kept], False),
        "cuts": None,
    }


def network_data(result: Result, is_in_csv: bool) -> dict[str, Any] | None:
    """None for a large network without groups. If the page's CSV holds the memberships, they are not repeated."""
    graph, large = result.graph, is_large(result)
    if not (result.k if large else graph.n_nodes):
        return None
    attributes = [] if large else [_attribute(name, column) for name, column in graph.attributes.items()]
    if graph.sides is not None and not large:
        attributes.insert(0, _attribute("side", graph.sides))
    nodes: dict[str, Any] = {"degrees": graph.degrees.tolist(), "attributes": attributes}
    if large and is_in_csv:
        shares = {"counts": np.bincount(result._members.node, minlength=graph.n_nodes).tolist()}
        nodes["csvColumns"] = 2 + graph._node_table(slice(0)).shape[1]
    else:
        nodes["names"], shares = list(map(str, graph.nodes)), _shares(result)
    return (_by_group(result) if large else _by_node(result)) | {
        "nodes": nodes,
        "groups": {
            "names": list(map(str, result.names)),
            "colours": group_colours(result._numbers),
            "sizes": np.bincount(result._members.community).tolist(),
        },
        "shares": shares,
        "sharesSumToOne": has_shares(result),
        "outsiders": int((result._strongest < 0).sum()),
        "noGroup": NO_GROUP,
    }
