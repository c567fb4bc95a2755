"""The data behind the interactive network, and the words that say what it shows and what it leaves out."""

from typing import Any

from factions.base.arrays import run_starts
from factions.base.words import counted, shown
from factions.display import profiles
from factions.display.drawing.groups import AS_GOOD_AS_ZERO, groups_of, omits_small_shares
from factions.display.palette import NO_GROUP
from factions.display.report.attributes import attribute_data
from factions.display.report.levels import levels_data
from factions.display.report.memberships import grouping_data, has_intervals
from factions.display.report.pictures import TIES_KEPT_PER_GROUP, group_picture, node_marks, ties_data
from factions.display.report.sizes import (
    MOST_GROUPS,
    MOST_LINKS_DRAWN,
    holds_attributes,
    holds_parts,
    holds_ties,
    is_large,
)
from factions.fitting.result import Result
from factions.graph.graph import Graph
from factions.graph.layers import end_to_end

_PIES = {
    "probability": "A pie shows doubt: each slice is the probability of a {}.",
    "mix": "A pie shows a node's mix of roles.",
    "strength": "A pie is a node in several communities.",
}


def _parts(graph: Graph) -> dict[str, Any]:
    """The ties of all layers and waves, unmerged."""
    ties, part_of = end_to_end(graph.parts)
    return {
        "ties": ties_data(ties.sources, ties.targets, ties.weights, ties.directed)
        | {"part": part_of.tolist()},
        "layers": list(map(str, graph.layers)),
        "waves": list(map(str, graph.times or ())),
        "layerOf": [part.layer for part in graph.parts],
        "waveOf": [part.wave for part in graph.parts],
    }


def _nodes(result: Result, has_names: bool) -> dict[str, Any]:
    graph = result.graph
    columns = graph.attributes.items() if holds_attributes(result) else ()
    attributes = [attribute_data(name, column) for name, column in columns]
    if graph.sides is not None:
        attributes.insert(0, attribute_data("side", graph.sides) | {"isSide": True})
    return {
        "names": list(map(str, graph.nodes)) if has_names else None,
        "degrees": graph.degrees.tolist(),
        "attributes": attributes,
        "sideOf": None if graph.side_of is None else graph.side_of.tolist(),
        "sideNames": list(map(str, graph.side_names)),
        "csvColumns": 2 + graph._node_table(slice(0)).shape[1],
    }


def _is_signed(graph: Graph) -> bool:
    return any(
        ties.weights is not None and (ties.weights < 0).any() for ties in (graph._pooled, *graph.parts)
    )


def network_data(result: Result, is_in_csv: bool) -> dict[str, Any] | None:
    """None for a large network without groups. If the page's CSV holds the memberships, they are not repeated."""
    graph, large = result.graph, is_large(result)
    if not (result.k if large else graph.n_nodes):
        return None
    ties = graph.sources, graph.targets, graph.weights, graph.directed
    return {
        "nodes": _nodes(result, has_names=not (large and is_in_csv)),
        "marks": None if large else node_marks(graph),
        "ties": ties_data(*ties) if holds_ties(graph) else None,
        "parts": _parts(graph) if holds_parts(graph) and holds_ties(graph) else None,
        "isSigned": _is_signed(graph),
        "found": grouping_data(result, large and is_in_csv) | (group_picture(result) if large else {}),
        "levels": levels_data(result),
        "sidesApart": profiles.keeps_sides_apart(result),
        "rules": {
            "topMembers": profiles.TOP_MEMBERS,
            "mostTraits": profiles.MOST_TRAITS,
            "leastShare": profiles.LEAST_SHARE,
            "leastExcess": profiles.LEAST_EXCESS,
            "asGoodAsZero": AS_GOOD_AS_ZERO,
            "mostLines": MOST_LINKS_DRAWN,
            "tiesKept": TIES_KEPT_PER_GROUP,
            "noGroup": NO_GROUP,
        },
    }


def _note_on_nodes(result: Result) -> list[str]:
    graph, nodes = result.graph, groups_of(result).shares.node
    first, second = map(shown, graph.side_names)
    marks = (
        "Each circle is a node" if graph.side_of is None else f"Circles are '{first}' and squares '{second}'"
    )
    return [
        f"{marks}, larger with more ties.",
        *(
            [_PIES[result._membership_is].format(result._called[0])]
            if len(run_starts(nodes)) < len(nodes)
            else []
        ),
        *["A striped slice may be nothing: its 90% interval starts at zero."] * has_intervals(result),
        *["Negative ties are red and dashed."] * _is_signed(graph),
        "Arranged by ties, the positions owe nothing to the groups.",
        *["Only a sample of the ties is drawn; choose a node to see all of its own."]
        * (graph.n_edges > MOST_LINKS_DRAWN),
    ]


def _note_on_groups(result: Result) -> list[str]:
    graph, (noun, plural) = result.graph, result._called
    size = f"With {counted(graph.n_nodes, 'node')} and {counted(graph.n_edges, 'edge')}"
    if not result.k:
        return [
            f"{size}, the network is too large to draw node by node, and it has no groups to draw instead."
        ]
    has_levels = len(result._levels) > 1 or result._dendrogram is not None
    finest = max([result.k, *(int(labels.max()) + 1 for labels in result._levels)])
    lacking = {
        "each node's ties": not holds_ties(graph),
        "the other levels": has_levels and not holds_ties(graph),
        "the nodes' attributes": not holds_attributes(result),
        f"each node's figures for {plural} other than its own": omits_small_shares(result)
        or len(result._shares.node) > len(result._members.node),
    }
    left_out = "; ".join(what for what, is_lacking in lacking.items() if is_lacking)
    return [
        f"{size}, the network is too large to draw node by node, so this is a graph of its groups.",
        f"Each circle is a {noun}, larger with more members, and is joined to the three that it has most ties with.",
        *["A line is red and dashed where most of its ties are negative."] * _is_signed(graph),
        *[f"Of more than {MOST_GROUPS:,} {plural}, only the largest are drawn."] * (finest > MOST_GROUPS),
        f"Every node can be searched for, and every {noun} lists all its members.",
        *[f"To keep the file small, it leaves out {left_out}."] * bool(left_out),
    ]


def network_note(result: Result) -> str:
    is_pooled = bool(result.graph.parts and result.graph.n_edges) and not holds_parts(result.graph)
    sentences = _note_on_groups(result) if is_large(result) else _note_on_nodes(result)
    return " ".join(
        sentences + ["The ties are too many to show by layer or wave, and are pooled."] * is_pooled
    )
