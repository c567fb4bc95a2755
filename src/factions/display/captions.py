"""How to read each kind of figure."""

from typing import Any

from factions.display.drawing.fits import is_one_search
from factions.display.drawing.groups import groups_of
from factions.display.drawing.matrices import MOST_CELLS, matrix_shape
from factions.display.drawing.network import is_drawn_as_groups
from factions.fitting.result import Result
from factions.graph.graph import Graph

_CAPTIONS = {
    "matrix": "Nodes are sorted by group and then by degree. Dense squares on the diagonal "
    "are groups that keep to themselves; dense blocks elsewhere are ties between groups.",
    "layers": "A block matrix for each layer of ties, over the same groups. Each panel has its own scale.",
    "blocks": "Each cell shows how strongly the row's group is tied to the column's. A dark diagonal means "
    "that groups keep to themselves.",
    "membership": "Each bar is a node, coloured by its memberships. A bar of one colour belongs to one group.",
    "triangle": "Each corner is a group. The nearer a node lies to a corner, the more of its membership is there.",
    "dendrogram": "From left to right, the network splits as edges are removed. The curve is the modularity of "
    "each cut, and the dashed line is the cut that was taken.",
    "hierarchy": "Each band is a level, coarsest on top, and each box a group as wide as its nodes. Colours are the "
    "reported groups. Below, darker cells are more closely tied, and squares outline the upper levels' groups.",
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
    "null": "The grey bars are the evidence for labels shuffled among nodes of similar degree. A grouping explains "
    "the ties if its red line lies well to the right of them.",
    "ranking": "A longer bar to the right is a grouping that describes the ties more briefly. Grey ones do no "
    "better than shuffled labels, or only separate degrees.",
    "comparison": "Models further to the right predict hidden pairs better. Those in black cannot be told apart "
    "from the best.",
}
_PIES = {
    "whole": "",
    "probability": "; a pie shows doubt about a node's group",
    "mix": "; a pie shows a node's mix of roles",
    "strength": "; a pie is a node in several",
}


def _describe_matrix(subject: Any) -> str:
    graph, marks = groups_of(subject).graph, "Each mark is a tie from the row's node to the column's."
    order = _CAPTIONS["matrix"]
    if graph.side_of is not None:
        marks = "Rows are one side and columns the other, and each mark is a tie."
        order = (
            "Nodes are sorted by group and then by degree. A dense block is two groups that are closely tied."
        )
    if max(matrix_shape(graph)) > MOST_CELLS:
        marks = "Each cell pools several nodes, and is darker with more ties."
    return f"{marks} {'Nodes with most ties come first.' if isinstance(subject, Graph) else order}"


def describe(subject: Any, kind: str) -> str:
    if kind == "matrix":
        return _describe_matrix(subject)
    if isinstance(subject, Graph):
        return "Each dot is a node and each line a tie. Nodes with many ties among them lie close together."
    if kind == "selection" and is_one_search(subject):
        return (
            "One search added, split, merged and removed communities. Each point is its last state with that "
            "many, so a low one may only be early; the dashed line is where it ended."
        )
    if kind == "blocks" and groups_of(subject).graph.side_of is not None:
        return "Each cell shows how strongly the row's group is tied to the column's, across the two sides."
    if kind != "network":
        return _CAPTIONS[kind]
    if is_drawn_as_groups(subject):
        return (
            "The network is too large to draw node by node, so each disc is a group, with area by size. "
            "Wider lines stand for more ties."
        )
    pies = _PIES[subject._membership_is] if isinstance(subject, Result) else ""
    return f"Colours are groups{pies}. Positions come from the ties alone, never from the groups."
