"""The levels of a hierarchy as bands, over the ties in the same order."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LogNorm

from factions.base.arrays import Floats, Ints, run_starts
from factions.base.words import counted
from factions.display.drawing import style
from factions.display.drawing.groups import groups_of, negative_ties
from factions.display.drawing.matrices import BALANCE, SHARE, SIGNS, signed_scale
from factions.fitting.result import Result

_MOST_CELLS = 300  # along one side; more would be smaller than a pixel
_BAND, _NARROWEST_GAP = 15.0, 3.0  # points: a band's height, and the least box that gets a white edge
_SPANNING = 0.78, 0.78, 0.78, 1.0  # the colour of a box that holds several of the reported groups


def _bounds(labels: Ints) -> Ints:
    return np.append(run_starts(labels), len(labels))


def _draw_bands(ax: Axes, result: Result, levels: list[Ints], reported: Ints, width: float) -> None:
    groups, scale = groups_of(result), width / len(reported)
    for row, labels in enumerate(levels):
        bounds = _bounds(labels)
        is_group = labels[bounds[:-1]] >= 0
        left, right = bounds[:-1][is_group], bounds[1:][is_group]
        is_within = reported[left] == reported[right - 1]
        colours = np.where(is_within[:, None], groups.colours[reported[left]], _SPANNING)
        edges, level = 1.0 * ((right - left) * scale >= _NARROWEST_GAP), np.full(len(left), row)
        corners = style.rectangles(left, right, level + 0.06, level + 0.94)
        boxes = PolyCollection(corners, fc=colours, ec="white", linewidths=edges, gid="level")
        boxes.set_rasterized(len(left) > style.MOST_VECTORS)
        ax.add_collection(boxes, autolim=False)
        for box in np.flatnonzero((right - left) * scale > style.SMALL) if len(left) == result.k else ():
            name = style.label(groups.names[reported[left[box]]], 12)
            if style.text_width(name, 6.5) + 2 < (right[box] - left[box]) * scale:
                look = style.plain(6.5, style.ink_on(colours[box]))
                ax.text((left[box] + right[box]) / 2, row + 0.48, name, ha="center", va="center", **look)
    style.bare(ax).set(xlim=(0, len(reported)), ylim=(0, len(levels)))
    counts = [counted(int(labels.max()) + 1, "group") for labels in levels]
    ax.set_yticks(np.arange(len(levels)) + 0.5, counts, **style.plain())
    ax.tick_params(length=0)


def _density(result: Result, order: Ints, bounds: Ints, counts: Floats | None = None) -> Floats:
    """For each pair of cells, its ties over its pairs. `counts` is what each tie adds, if not 1."""
    graph, sizes, cell = result.graph, np.diff(bounds), np.full(result.graph.n_nodes, len(bounds) - 1)
    cell[order] = np.repeat(np.arange(len(sizes)), sizes)
    ties = np.bincount(
        cell[graph.sources] * len(bounds) + cell[graph.targets], counts, minlength=len(bounds) ** 2
    )
    ties = ties.reshape(len(bounds), -1)[:-1, :-1]
    pairs = np.maximum(np.outer(sizes, sizes) - np.diag(sizes), 1)
    return np.asarray((ties if graph.directed else ties + ties.T) / pairs)


def draw_hierarchy(ax: Axes, result: Result) -> None:
    placed = np.flatnonzero(result._levels[0] >= 0)
    # The reported groups may lie between two levels, so they take their place among the keys.
    keys = sorted([*result._levels, result._strongest], key=lambda labels: -labels.max())
    order = placed[np.lexsort([labels[placed] % (len(labels) + 1) for labels in keys])]
    levels = [labels[order] for labels in {int(labels.max()): labels for labels in keys}.values()]
    width, height = style.size_in_points(ax)
    share = min(_BAND * len(levels) / height, 0.4)
    bands, matrix = (
        style.panel(ax, 0.12, 1 - share, 0.76, share),
        style.panel(ax, 0.12, 0, 0.76, 0.99 - share),
    )
    _draw_bands(bands, result, levels, result._strongest[order], 0.76 * width)

    coarse = [bounds for bounds in map(_bounds, levels) if len(bounds) <= _MOST_CELLS + 1]
    even = np.unique(np.linspace(0, len(order), _MOST_CELLS + 1).astype(np.int64))
    cells = coarse[0] if coarse else even
    density, is_negative = _density(result, order, cells), negative_ties(result.graph)
    most = density.max() or 1.0
    look: dict[str, Any] = {
        "norm": LogNorm(density[density > 0].min(initial=most) / 3, most),
        "cmap": "Blues",
    }
    values, title = density, f"{SHARE} (log scale)"
    if is_negative.any():
        values, title = _density(result, order, cells, 1.0 - 2 * is_negative), BALANCE
        look = {"norm": signed_scale(values), "cmap": SIGNS}
    mesh = matrix.pcolormesh(cells, cells, np.ma.masked_where(density == 0, values), rasterized=True, **look)
    for bounds in coarse[1:]:
        squares = style.rectangles(bounds[:-1], bounds[1:], bounds[:-1], bounds[1:])
        matrix.add_collection(PolyCollection(squares, fc="none", ec=style.INK, lw=0.6), autolim=False)
    style.tidy(matrix, spines=("left", "right", "top", "bottom"))
    matrix.set(xlim=(0, len(order)), ylim=(len(order), 0), xticks=[], yticks=[])
    matrix.set_xlabel(
        f"{counted(len(order), 'node')}, in the order of the hierarchy", **style.plain(style.TEXT)
    )
    bar = ax.figure.colorbar(mesh, cax=style.panel(ax, 0.9, 0, 0.02, 0.99 - share))
    style.tidy(bar.ax, y=title, spines=())
    style.readable_numbers(bar.ax.yaxis)
    bar.minorticks_off()
