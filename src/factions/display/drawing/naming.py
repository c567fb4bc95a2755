"""Which nodes a figure names, by what text, and where each name goes."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.patheffects import withStroke

from factions.base.arrays import Flags, Floats, Ints
from factions.base.errors import InputError
from factions.base.words import counted, listed, shown
from factions.display.drawing import style
from factions.display.drawing.marks import Discs, Page
from factions.graph.graph import Graph
from factions.graph.ids import locate

Labels = bool | str | Collection[Any] | Mapping[Any, Any] | None

SIZE, MOST_NAMES = 7, 5000
_MOST_LED = 150  # with more names than this, lines that lead to them only add to the crowd
_GAPS = 0, 7, 14, 22, 32  # points between a disc and its name, nearest first
_SIDES = np.array([(0, -1), (0, 1), (1, 0), (-1, 0), (1, -1), (-1, -1), (1, 1), (-1, 1)])


class Names(NamedTuple):
    texts: Any  # by node
    is_wanted: Flags
    are_asked_for: bool  # and so none is left out for lack of room

    def among(self, nodes: Ints) -> Ints:
        return nodes[self.is_wanted[nodes]]

    def text(self, node: int) -> str:
        return style.label(self.texts[node], 20)


def chosen_names(graph: Graph, labels: Any) -> Names:
    """What `labels=` means."""
    ids = graph.ids if graph.own_ids is None else graph.own_ids
    if labels is None or isinstance(labels, bool | np.bool_):
        return Names(ids, np.full(graph.n_nodes, labels is None or bool(labels)), labels is not None)
    if isinstance(labels, str):
        if labels not in graph.attributes:
            known = (
                f"It has: {listed(list(graph.attributes))}." if graph.attributes.shape[1] else "It has none."
            )
            raise InputError(
                f"labels: the network has no node attribute '{shown(labels)}'. {known} To name some nodes, give a list."
            )
        column = graph.attributes[labels].convert_dtypes()  # so that a code is 2, not 2.0
        return Names(column.to_numpy(object), column.notna().to_numpy(), True)
    if not isinstance(labels, Collection) or isinstance(labels, bytes) or getattr(labels, "ndim", 1) != 1:
        raise InputError(
            "labels must be True, False, a list of nodes, a mapping from node to text, or a node attribute's "
            f"name, not {shown(repr(labels))}."
        )
    texts, is_wanted = ids.to_numpy(object, copy=True), np.zeros(graph.n_nodes, bool)
    if isinstance(labels, Mapping | pd.Series):
        nodes = _located(graph, list(labels.keys()))
        texts[nodes] = np.fromiter((text for _, text in labels.items()), object)
    else:
        nodes = _located(graph, list(labels))
    is_wanted[nodes] = ~pd.isna(texts[nodes])
    return Names(texts, is_wanted, True)


def _located(graph: Graph, nodes: list[Any]) -> Ints:
    try:
        set(nodes)
    except TypeError:
        raise InputError("labels must list node ids, not lists of them.") from None
    return locate(graph.ids, nodes, "labels")


def write(page: Page, place: Floats, text: str, ha: str = "center", ink: str | None = None) -> None:
    """In `ink` on a disc; otherwise with a halo, so that it reads over lines."""
    halo = {} if ink else {"path_effects": [withStroke(linewidth=1.8, foreground="white", alpha=0.9)]}
    look: dict[str, Any] = style.plain(SIZE, ink or style.INK) | halo | {"ha": ha, "va": "center_baseline"}
    x, y = page.data(place)
    page.ax.text(x, y, text, in_layout=False, zorder=5, gid="name", **look)


def lead(page: Page, lines: list[Any]) -> None:
    """Lines from marks to their names: dotted, so that they are not taken for ties."""
    if lines:
        drawn = LineCollection(
            page.data(np.array(lines)), colors=style.INK, lw=0.6, ls=":", zorder=1.5, gid="leaders"
        )
        page.ax.add_collection(drawn, autolim=False)


def place_names(
    page: Page, discs: Discs, named: Ints, names: Names, taken: Floats | None = None
) -> list[str]:
    """Put each name inside its disc, on a free side of it, or further off with a line to it.

    `taken` has rows of x, y, half width and half height, for other text. Gives a note if some found no place.
    """
    points, radii, fills = discs
    boxes = np.column_stack([points, 0.85 * radii, 0.85 * radii])
    boxes = boxes if taken is None else np.vstack([boxes, taken])
    gaps = np.repeat(_GAPS if len(named) <= _MOST_LED else [0], len(_SIDES))
    sides = np.resize(_SIDES, (len(gaps), 2))
    n_left_out, lines, beside = max(len(named) - MOST_NAMES, 0), [], []
    for node in named[:MOST_NAMES].tolist():
        text = names.text(node)
        half = np.array([style.text_width(text, SIZE), SIZE + 1]) / 2
        if max(half) <= 0.85 * radii[node]:
            write(page, points[node], text, ink=style.ink_on(fills[node]))
            continue
        reach = (radii[node] + gaps) * np.where(sides.all(axis=1), 0.87, 1.15)
        places = points[node] + sides * (half + reach[:, None])
        clashes = (abs(places[:, None] - boxes[:, :2]) < half + boxes[:, 2:]).all(axis=2).sum(axis=1)
        clashes += 9 * ((places < half) | (places > page.room - half)).any(axis=1)
        if clashes[best := clashes.argmin()] and not names.are_asked_for:
            n_left_out += 1
            continue
        write(page, places[best], text)
        boxes = np.vstack([boxes, [*places[best], *half]])
        beside.append(node)
        if gaps[best]:
            lines.append([points[node], places[best] - sides[best] * half])
    lead(page, lines)
    if 0 < 2 * len(beside) < len(points) and taken is None:  # in a crowd, a ring says whose name it is
        rings = (2 * radii[beside] + 1) / page.scale
        look: dict[str, Any] = {"offsets": page.data(points[beside]), "offset_transform": page.ax.transData}
        drawn = EllipseCollection(
            rings, rings, 0, units="xy", fc="none", ec=style.INK, lw=0.8, zorder=4, **look
        )
        page.ax.add_collection(drawn, autolim=False)
    return left_out(n_left_out)


def name_along(ax: Any, side: str, nodes: Ints, names: Names, room: float) -> int:
    """Name nodes that lie a unit apart on an axis: all of them if all fit, or those asked for. Gives how many."""
    places = np.flatnonzero(names.is_wanted[nodes])
    if not len(places) or not (names.are_asked_for or room >= style.NAME_POINTS * len(nodes)):
        return 0
    style.name_ticks(ax, side, places + 0.5, names.texts.take(nodes[places]), len(nodes), room)
    return len(ax.get_xticks() if side == "x" else ax.get_yticks())


def left_out(n_names: int) -> list[str]:
    return [f"No room for {counted(n_names, 'name')}."] * (n_names > 0)
