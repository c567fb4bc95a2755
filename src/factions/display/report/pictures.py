"""What the viewer draws. Its marks are nodes or, in a large network, whole groups."""

import math
from typing import Any

import numpy as np
import pandas as pd

from factions.base.arrays import Floats, Ints
from factions.display.layout import GroupGraph, graph_of_groups, layout, main_ties, spaced
from factions.display.report.sizes import MOST_GROUPS, holds_ties
from factions.fitting.result import Result
from factions.graph.graph import Graph

_LINES_PER_GROUP, TIES_KEPT_PER_GROUP = 3, 30


def ties_data(sources: Ints, targets: Ints, weights: Floats | None, directed: bool) -> dict[str, Any]:
    """Each end is stored as its step from the one before, which packs far smaller."""
    steps = np.diff(np.array([sources, targets], np.int64), prepend=0).tolist()
    ties = {"sources": steps[0], "targets": steps[1], "directed": directed}
    if weights is None:
        return ties
    distinct, codes = np.unique(weights, return_inverse=True)
    short = [weight if weight % 1 == 0 else float(f"{weight:.6g}") for weight in distinct.tolist()]
    return ties | {"weights": np.array(short)[codes].tolist()}


def _unit(n_marks: int) -> float:
    """The radius of a middling mark, where the drawing is 1 wide."""
    return 0.12 / math.sqrt(n_marks)


def _marks(points: Floats, sizes: Floats) -> dict[str, Any]:
    points = points * (1, -1)  # a canvas counts downwards
    x, y = ((points - points.min(axis=0)) / (np.ptp(points, axis=0).max() or 1.0)).round(5).T
    return {"x": x.tolist(), "y": y.tolist(), "size": sizes.round(4).tolist(), "unit": _unit(len(x))}


def node_marks(graph: Graph) -> dict[str, Any]:
    return _marks(layout(graph), 0.7 + 0.9 * np.sqrt(graph.degrees / max(graph.degrees.max(), 1)))


def _strongest_ties(groups: GroupGraph) -> dict[str, Any]:
    kept = main_ties(groups.sources, groups.targets, TIES_KEPT_PER_GROUP)
    return ties_data(groups.sources[kept], groups.targets[kept], groups.ties[kept], False)


def group_picture(result: Result) -> dict[str, Any]:
    """The largest groups and their main ties. A page without the nodes' ties cannot count those between groups."""
    groups = graph_of_groups(result)
    drawn = pd.Index(np.sort(np.argsort(-groups.sizes, kind="stable")[:MOST_GROUPS]))
    sources, targets = drawn.get_indexer(groups.sources), drawn.get_indexer(groups.targets)
    kept = np.flatnonzero((sources >= 0) & (targets >= 0))
    kept = kept[main_ties(sources[kept], targets[kept], _LINES_PER_GROUP)]
    sizes = np.clip(2 * np.sqrt(groups.sizes[drawn] / groups.sizes[drawn].mean()), 0.5, 12)
    points = spaced(groups.positions[drawn], 2.4 * _unit(len(drawn)) * sizes)
    signed = np.where(2 * groups.negative > groups.ties, -groups.ties, groups.ties)
    return {
        "marks": _marks(points, sizes) | {"groups": drawn.tolist()},
        "lines": ties_data(sources[kept], targets[kept], signed[kept], False),
        "between": None if holds_ties(result.graph) else _strongest_ties(groups),
    }
