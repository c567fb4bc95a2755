"""Two modes as two columns, with the ties between them."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from factions.base.arrays import Floats
from factions.display.drawing import marks, naming, style
from factions.display.drawing.groups import Groups, groups_of
from factions.display.drawing.network import add_key
from factions.display.layout import layout
from factions.graph.graph import Graph

MOST_ROWS = 100  # on a side; more cannot be named on one page
_ROW, _HEADING = 9.0, 16  # points
_SWEEPS = 8  # the order changes little after a few


def inches(graph: Graph) -> tuple[float, float]:
    n_rows = int(np.bincount(np.asarray(graph.side_of)).max())
    return 7.8, max(0.6 + _ROW * (n_rows if n_rows <= MOST_ROWS else 50) / 72, 4.0)


def _depths(groups: Groups) -> Floats:
    """From 0 to 1 down each column. Groups stay together, and within that each node nears its neighbours."""
    graph, side, group = groups.graph, np.asarray(groups.graph.side_of), groups.strongest + 1
    ends, others = np.r_[graph.sources, graph.targets], np.r_[graph.targets, graph.sources]
    depth = layout(graph)[:, 0].copy()
    for sweep in range(_SWEEPS):
        nodes = np.flatnonzero(side == sweep % 2)
        pull = np.bincount(ends, depth[others], graph.n_nodes) / np.maximum(graph.degrees, 1)
        pull, own = np.where(graph.degrees > 0, pull, 1)[nodes], group[nodes]
        of_group = np.bincount(own, pull)[own] / np.bincount(own)[own]
        depth[nodes[np.lexsort((pull, own, of_group))]] = (np.arange(len(nodes)) + 0.5) / max(len(nodes), 1)
    return depth


def draw_sides(ax: Axes, subject: Any, *, labels: naming.Labels = None, legend: bool = True) -> None:
    groups = groups_of(subject)
    graph, side = groups.graph, np.asarray(groups.graph.side_of)
    names, sizes = naming.chosen_names(graph, labels), np.bincount(side, minlength=2)
    page = marks.blank_page(ax, add_key(ax, groups, shows_sides=False) if legend else 0)
    (width, height), depth = page.room - (0, _HEADING), _depths(groups)
    radius, columns, named = float(np.clip(0.42 * height / sizes.max(), 0.6, 6)), [], []
    for at in 0, 1:
        nodes = names.among(np.flatnonzero(side == at))[: naming.MOST_NAMES]
        fits = names.are_asked_for or height >= naming.SIZE * sizes[at]
        named.append({node: style.label(names.texts[node], 30) for node in nodes.tolist() if fits})
        widest = max((style.text_width(text, naming.SIZE) for text in named[at].values()), default=0)
        margin = min(max(widest + radius + 12, 45), 0.35 * width)
        columns.append(width - margin if at else margin)
    points = np.column_stack([np.take(columns, side), height * (1 - depth)])
    notes = marks.add_ties(page, graph, points, radius, marks.heaviest([graph]))
    notes += marks.add_nodes(page, groups, points, radius)[1]
    for at, (outward, align) in enumerate([(-1, "right"), (1, "left")]):
        for node, text in named[at].items():
            naming.write(page, points[node] + (outward * (radius + 3), 0), text, align)
        heading = f"{style.label(graph.side_names[at])} ({sizes[at]:,})"
        ax.text(columns[at], height + 4, heading, ha="center", **style.plain(style.TEXT))
    style.bare(ax, " ".join(notes))
