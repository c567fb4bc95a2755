"""How to read each figure. The words follow what is drawn: a density is not a weight, nor a doubt a mix."""

from collections.abc import Callable
from typing import Any

import numpy as np

from factions.base.words import listed
from factions.display.drawing import alluvial
from factions.display.drawing.fits import is_one_search
from factions.display.drawing.groups import groups_of, is_signed, negative_ties
from factions.display.drawing.layers import layer_blocks
from factions.display.drawing.marks import THINNEST_SLICE, heaviest
from factions.display.drawing.matrices import BALANCE, MOST_CELLS, Blocks, block_values, matrix_shape
from factions.display.drawing.memberships import MOST_RANGES
from factions.display.drawing.network import is_drawn_as_groups
from factions.fitting.result import Result
from factions.graph.graph import Graph

_CAPTIONS = {
    "alluvial": alluvial.CAPTION,
    "dendrogram": "From left to right, the network splits as edges are removed. The curve is the modularity of "
    "each cut, and the dashed line is the cut that was taken.",
    "explanation": "Nodes hang below the root by their distance from it. Path counts add up going down, and credit "
    "flows back up, shared among a node's parents by their path counts.",
    "selection": "Each point is a number of groups that was tried, and the dashed line is the one chosen. Where "
    "the curve is flat, other numbers fit about as well.",
    "convergence": "The objective after each round of the search. A curve that levels off has little left to gain.",
    "stability": "Left: how much of each community the refits found again. Right: how far each refit agrees with "
    "the result, where 1 is identical and 0 is chance; the red line is their mean.",
    "fit": "Each mark is the real network, and each band holds 95% of the networks drawn from the model. A red "
    "cross is a feature that the model misses by a clear margin. A ring is outside the band but no fault: it is "
    "close, or the real degrees are merely more even than drawn ones.",
    "null": "The grey bars are what shuffles gave, among nodes of similar degree that are alike in any given "
    "attributes. The attribute explains the ties if its red line lies well to the right of them. "
    "Where the scale is in nats, 3 are odds of 20 to 1.",
    "differences": "Each point is a range of differences. Above the dashed line, nodes that differ by so much are "
    "tied more often than chance gives. A line that falls means that alike values tie.",
    "ranking": "The further right a bar reaches, the more clearly the attribute beats its own shuffles; chance "
    "seldom passes 2 or 3. Red ones still explain the ties once the others are accounted for. Grey ones do no "
    "better than shuffles, or only separate degrees.",
    "comparison": "Models further to the right predict hidden pairs better. Those in black cannot be told apart "
    "from the best.",
}
_PIES = {
    "probability": "A pie shows the chance of each group, where a node's is in doubt.",
    "mix": "A pie shows a node's mix of roles.",
    "strength": "A pie is a node in several.",
}
_BARS = {
    "whole": "in the colour of its group",
    "probability": "divided by the chance that it is in each group; the more of one colour, the surer",
    "mix": "divided by its mix of roles",
    "strength": "with a piece for each of its groups, taller for a stronger membership",
}
_PANELS = {
    "relations": "each relation",
    "signs": "the positive ties and one for the negative",
    "waves": "each wave",
}
_SIGNS = "Blue is more positive ties than negative, red the reverse, and grey as many of each."


def _without_intervals(subject: Any) -> str:
    """A probability says how sure it is. A mix or a strength does not."""
    is_estimate = isinstance(subject, Result) and subject._membership_is in ("mix", "strength")
    return "These are best estimates; how sure they are is not shown." * is_estimate


def _nodes(subject: Any) -> str:
    groups = groups_of(subject)
    node, _, value = groups.shares
    if not groups.k:
        return ""
    if np.bincount(node, value >= THINNEST_SLICE * np.bincount(node, value)[node]).max() < 2:
        return "Colours are groups."
    sureness = (
        _without_intervals(subject)
        if groups.intervals is None
        else "A striped slice may be zero: its 90% interval starts there."
    )
    pies = f"{_PIES[subject._membership_is]} Shares under {THINNEST_SLICE:.0%} may be too thin to draw."
    return f"Colours are groups. {pies} {sureness}"


def _lines(graph: Graph) -> str:
    wider = ", wider if heavier" * (heaviest([graph]) > 0)
    return f"Each line is a tie{wider}{'; negative ones are red and dashed' * is_signed(graph)}."


def _network(subject: Any) -> str:
    graph = groups_of(subject).graph
    if is_drawn_as_groups(subject):
        red = ", and are red and dashed if most are negative" * bool(negative_ties(graph).any())
        return (
            "The network is too large to draw node by node, so each disc is a group, with area by size. "
            f"Wider lines stand for more ties{red}."
        )
    dots = "Each dot is a node." if graph.side_of is None else "Circles are one side and squares the other."
    places = "Nodes with many ties among them lie close together."
    places = (
        places if isinstance(subject, Graph) else "Positions come from the ties alone, never from the groups."
    )
    return f"{dots} {_lines(graph)} {_nodes(subject)} {places}"


def _sides(subject: Any) -> str:
    groups = groups_of(subject)
    order = (
        "Each group's nodes lie together" if groups.k else "Nodes lie across from those that they are tied to"
    )
    return f"Each column is one side. {_lines(groups.graph)} {_nodes(subject)} {order}."


def _matrix(subject: Any) -> str:
    graph = groups_of(subject).graph
    has_signs = bool(negative_ties(graph).any())
    ends = (
        "from the row's node to the column's" if graph.directed else "between the row's node and the column's"
    )
    marks = (
        f"Each mark is a tie {ends}"
        if graph.side_of is None
        else "Rows are one side and columns the other, and each mark is a tie"
    )
    marks += ", darker if heavier" * (heaviest([graph]) > 0)
    marks += ": blue if positive, red if negative." if has_signs else "."
    if max(matrix_shape(graph)) > MOST_CELLS:
        marks = "Each cell pools several nodes" + (
            f". {_SIGNS}" if has_signs else ", and is darker with more ties."
        )
    if not groups_of(subject).k:
        return f"{marks} Nodes with most ties come first."
    blocks = "A square on the diagonal holds the ties within a group." * (graph.side_of is None)
    return f"{marks} Nodes are sorted by group, and then by their number of ties. {blocks}"


def _shading(blocks: Blocks, has_diagonal: bool) -> str:
    if blocks.title == BALANCE:
        return _SIGNS
    if blocks.are_weights:
        colours = "Blue is positive and red negative" if (blocks.values < 0).any() else "Darker is heavier"
        return f"{colours}. That says how strong the ties are, and not how many there are."
    return "Darker is more." + " A dark cell on the diagonal is a group that is dense inside." * has_diagonal


def _blocks(subject: Any) -> str:
    graph, blocks = groups_of(subject).graph, block_values(subject)
    ends = (
        "from the row's group to the column's"
        if graph.directed
        else "between the row's group and the column's"
    )
    measure = (
        "positive less negative ties for each pair of nodes"
        if blocks.title == BALANCE
        else blocks.title.lower()
    )
    blank = "A blank cell has no ties." * bool(np.isnan(blocks.drawn).any())
    across = ", across the two sides" * (graph.side_of is not None)
    return f"Each cell gives the {measure}, {ends}{across}. {_shading(blocks, graph.side_of is None)} {blank}"


def _layers(result: Result) -> str:
    layers = layer_blocks(result)
    has_red = "negative" in layers or any((blocks.values < 0).any() for blocks in layers.values())
    weights = "A mean weight says how strong ties are, and not how many there are."
    return (
        f"A block matrix for each layer of ties ({listed(layers)}), over the same groups. "
        "Each panel has its own measure and scale, given above it: "
        f"darker is more{', and red is negative' * has_red}. A blank cell has no ties. "
        + weights
        * any(blocks.are_weights for blocks in layers.values())
    )


def _hierarchy(result: Result) -> str:
    shading = (
        _SIGNS if negative_ties(result.graph).any() else "A darker cell has a larger share of its pairs tied."
    )
    return (
        "Each band is a level, coarsest on top, and each box a group as wide as its nodes. Colours are the "
        f"reported groups. Below are the ties, where squares outline the upper levels' groups. {shading}"
    )


def _membership(result: Result) -> str:
    sureness = (
        "The line is a 90% interval for the height of its strongest role. A striped piece may be zero: its "
        "interval starts there."
    )
    sureness = _without_intervals(result) if groups_of(result).intervals is None else sureness
    return f"Each bar is a node, {_BARS[result._membership_is]}. {sureness}"


def _triangle(result: Result) -> str:
    is_chance = result._membership_is == "probability"
    meaning = "the likelier it is to be in that group" if is_chance else "the more of its membership is there"
    sureness = "The coloured line through a dot is a 90% interval for its strongest share."
    if result.graph.n_nodes > MOST_RANGES or groups_of(result).intervals is None:
        sureness = _without_intervals(result)
    return f"Each corner is a group. The nearer a node lies to a corner, {meaning}. {sureness}"


def _selection(result: Any) -> str:
    if is_one_search(result):
        return (
            "One search added, split, merged and removed communities. Each point is its last state with that "
            "many, so a low one may only be early; the dashed line is where it ended."
        )
    return _CAPTIONS["selection"]


_BY_SUBJECT: dict[str, Callable[[Any], str]] = {
    "network": _network,
    "sides": _sides,
    "matrix": _matrix,
    "blocks": _blocks,
    "layers": _layers,
    "hierarchy": _hierarchy,
    "membership": _membership,
    "triangle": _triangle,
    "selection": _selection,
}


def describe(subject: Any, kind: str) -> str:
    if kind in _PANELS:
        lines = _lines(groups_of(subject).graph)
        text = f"A panel for {_PANELS[kind]}, with every node in the same place. {lines} {_nodes(subject)}"
    else:
        text = _BY_SUBJECT[kind](subject) if kind in _BY_SUBJECT else _CAPTIONS[kind]
    return " ".join(text.split())
