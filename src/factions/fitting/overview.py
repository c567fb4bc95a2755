"""What any grouping says at a glance: how large its groups are, and how far the ties stay inside them."""

import numpy as np

from factions.base.arrays import Flags, Ints
from factions.base.words import counted, percent
from factions.graph.graph import Graph


def _inside_and_by_chance(graph: Graph, labels: Ints, ties: Flags) -> tuple[float, float]:
    sources, targets, k = graph.sources[ties], graph.targets[ties], int(labels.max()) + 1
    one, other = labels[sources], labels[targets]
    if graph.side_of is not None:  # then chance keeps each end of a tie on its side
        one, other = np.where(graph.side_of[sources] == 0, (one, other), (other, one))
    sent, received = (np.bincount(end[end >= 0], minlength=k) / len(end) for end in (one, other))
    is_ordered = graph.directed or graph.side_of is not None
    chance = sent @ received if is_ordered else np.square((sent + received) / 2).sum()
    return float(np.mean((one == other) & (one >= 0))), float(chance)


def overview(graph: Graph, labels: Ints, sizes: Ints, noun: str, plural: str) -> list[str]:
    """`labels` gives each node's strongest group, and `sizes` counts all the members of each."""
    if len(sizes) < 2:
        return []
    span = f"{sizes.min():,} to " * bool(sizes.min() < sizes.max()) + counted(int(sizes.max()), "node")
    lines = [f"The {plural} have {span} each."]
    is_negative = np.zeros(graph.n_edges, bool) if graph.weights is None else graph.weights < 0
    if is_negative.all():
        return lines
    share, chance = _inside_and_by_chance(graph, labels, ~is_negative)
    if not chance:  # no group joins the two sides, so no tie can be inside one
        return lines
    same = "with the same strongest" if sizes.sum() > (labels >= 0).sum() else "in the same"
    lines.append(
        f"{percent(share)} of the {'positive ' * bool(is_negative.any())}ties join nodes {same} {noun}; "
        f"about {percent(chance)} would if the ties were rewired at random."
    )
    if is_negative.any():
        inside = _inside_and_by_chance(graph, labels, is_negative)[0]
        lines.append(f"Of the negative ties, {percent(inside)} are inside one.")
    return [" ".join(lines)]
