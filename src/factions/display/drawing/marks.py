"""Discs, pies and lines: what every picture of a network is made of. Sizes and places are points on the page."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import Collection, EllipseCollection, LineCollection, PolyCollection

from factions.base.arrays import Flags, Floats, Ints
from factions.display.drawing import style
from factions.display.drawing.groups import Groups, negative_ties, stacked
from factions.graph.graph import Graph

THINNEST_SLICE = 0.03
MOST_EDGES, _MOST_ARROWS = 40_000, 1500


class Page(NamedTuple):
    """Axes whose data units are the user's positions, so that users can add to a figure."""

    ax: Axes
    room: Floats  # the width and height that may be drawn on
    scale: float  # points to a data unit
    corner: Floats  # the lower left one, in data units

    def points(self, data: Floats) -> Floats:
        return np.asarray((data - self.corner) * self.scale)

    def data(self, points: Floats) -> Any:
        return self.corner + points / self.scale


class Discs(NamedTuple):
    points: Floats
    radii: Floats
    fills: Floats


def framing(ax: Axes, shown: Floats, margin: Any, key_width: float = 0) -> Page:
    """Set the axes' limits so that these positions fill them undistorted, but for a margin and a key on the right."""
    whole = style.size_in_points(ax)
    room, low, high = whole - (key_width, 0), shown.min(axis=0), shown.max(axis=0)
    inner = np.maximum(room - 2 * np.asarray(margin), 0.3 * room)
    scale = 1 / (float(((high - low) / inner).max()) or 1.0)
    corner = (low + high) / 2 - room / 2 / scale
    far = corner + whole / scale
    ax.set(xlim=(corner[0], far[0]), ylim=(corner[1], far[1]), aspect="equal")
    return Page(ax, room, scale, corner)


def blank_page(ax: Axes, key_width: float = 0) -> Page:
    """One whose data units are points."""
    return framing(ax, np.array([(0, 0), style.size_in_points(ax) - (key_width, 0)]), 0, key_width)


def _outline(turns: Floats, is_square: Flags) -> Floats:
    """Points at these angles on a unit circle or, in the rows that ask for it, on a square of the same area."""
    points = np.stack([np.sin(turns), np.cos(turns)], axis=2)
    stretch = np.sqrt(np.pi) / 2 / abs(points).max(axis=2, keepdims=True)
    return np.asarray(points * np.where(is_square[:, None, None], stretch, 1))


def add_discs(page: Page, discs: Discs, side: Ints | None = None) -> Discs:
    """With two modes, the second side's are squares."""
    points, radii, fills = discs
    look: dict[str, Any] = {"fc": fills, "ec": "white", "lw": min(radii.min() / 9, 0.8), "zorder": 2}
    drawn: Collection
    if side is None:
        look |= {"units": "xy", "offsets": page.data(points), "offset_transform": page.ax.transData}
        widths = 2 * radii / page.scale
        drawn = EllipseCollection(widths, widths, 0, gid="nodes", **look)
    else:
        shapes = _outline(np.tile(np.linspace(0, 2 * np.pi, 33), (2, 1)), np.array([False, True]))
        drawn = PolyCollection(
            page.data(points[:, None] + radii[:, None, None] * shapes[side]), gid="nodes", **look
        )
    drawn.set_rasterized(len(points) > style.MOST_VECTORS)
    page.ax.add_collection(drawn, autolim=False)
    return discs


def _add_slices(page: Page, groups: Groups, discs: Discs) -> list[str]:
    """Pies, over the plain discs of the nodes that have several memberships."""
    node, group, value = groups.shares
    is_kept = value >= np.minimum(THINNEST_SLICE, 1 / groups.k) * np.bincount(node, value)[node]
    is_kept &= np.bincount(node, is_kept)[node] > 1
    if not is_kept.any():
        return []
    node, value = node[is_kept], value[is_kept]
    share = value / np.bincount(node, value)[node]
    turns = 2 * np.pi * (stacked(node, share)[:, None] + share[:, None] * np.linspace(0, 1, 32))
    side = groups.graph.side_of
    arcs = _outline(turns, np.zeros(len(node), bool) if side is None else side[node] == 1)
    corners = discs.points[node, None] + np.pad(
        arcs * discs.radii[node, None, None], ((0, 0), (1, 0), (0, 0))
    )
    look = {"fc": groups.colours[group[is_kept]], "lw": 0, "rasterized": len(node) > style.MOST_VECTORS}
    page.ax.add_collection(PolyCollection(page.data(corners), gid="slices", zorder=3, **look), autolim=False)
    style.stripe(page.ax, page.data(corners[groups.may_be_zero[is_kept]]))
    return ["A striped slice may be zero."] * bool(groups.may_be_zero[is_kept].any())


def add_nodes(page: Page, groups: Groups, points: Floats, radius: float) -> tuple[Discs, list[str]]:
    """Also gives the notes that the marks need."""
    fills = groups.colours[groups.strongest] if groups.k else np.tile((0.3, 0.3, 0.3, 1), (len(points), 1))
    discs = add_discs(page, Discs(points, np.full(len(points), radius), fills), groups.graph.side_of)
    return discs, _add_slices(page, groups, discs) if groups.k > 1 else []


def add_lines(
    page: Page,
    starts: Floats,
    stops: Floats,
    widths: Floats,
    is_negative: Flags,
    clearance: float | None = None,
) -> list[str]:
    """Negative ones are red and dashed. They have arrowheads, if `clearance` gives the radius of a target."""
    alpha = float(np.clip(7 / np.sqrt(len(starts) + 1), 0.06, 0.5))
    looks = [(~is_negative, "#555555", "-", "ties"), (is_negative, style.ACCENT, "--", "negative ties")]
    for some, colour, dashes, name in looks[: 1 + bool(is_negative.any())]:
        start, stop = starts[some], stops[some]
        segments = page.data(np.stack([start, stop], axis=1))
        lines = LineCollection(
            segments, colors=colour, ls=dashes, lw=widths[some], alpha=alpha, zorder=1, gid=name
        )
        lines.set_rasterized(len(start) > style.MOST_VECTORS)
        page.ax.add_collection(lines, autolim=False)
        if clearance is not None:
            along = (stop - start) / (np.hypot(*(stop - start).T)[:, None] + 1e-9)
            tips, length = stop - along * clearance, np.clip(0.75 * clearance, 3, 6.5)
            bases, across = tips - along * length, along[:, ::-1] * (0.3, -0.3) * length
            heads = page.data(np.stack([tips, bases + across, bases - across], axis=1))
            look: dict[str, Any] = {"fc": colour, "lw": 0, "alpha": alpha + 0.25, "zorder": 1}
            page.ax.add_collection(PolyCollection(heads, gid="arrows", **look), autolim=False)
    return ["Negative ties are red and dashed."] * bool(is_negative.any())


def heaviest(graphs: Iterable[Graph]) -> float:
    """The largest size of a weight; 0 if the sizes do not differ, and so need not be drawn."""
    sizes = np.concatenate([[], *(abs(graph.weights) for graph in graphs if graph.weights is not None)])
    return float(sizes.max()) if len(sizes) and np.ptp(sizes) else 0.0


def add_ties(
    page: Page, graph: Graph, points: Floats, radius: float, widest: float, most: int = MOST_EDGES
) -> list[str]:
    """`widest` is the weight of the widest line, which panels share. Gives the notes that the lines need."""
    edges, notes = np.arange(graph.n_edges), []
    if graph.n_edges > most:
        edges = np.random.default_rng(0).choice(graph.n_edges, most, replace=False)
        notes.append(f"A random {most:,} of the {graph.n_edges:,} ties are drawn.")
    widths = np.full(len(edges), np.clip(radius / 8, 0.3, 0.8))
    if graph.weights is not None and widest:
        widths *= 0.5 + 2.2 * np.sqrt(abs(graph.weights[edges]) / widest)
    has_arrows = graph.directed and graph.n_edges <= _MOST_ARROWS
    notes += ["Too many ties to show their direction."] * (graph.directed and not has_arrows)
    ends = points[graph.sources[edges]], points[graph.targets[edges]]
    return notes + add_lines(page, *ends, widths, negative_ties(graph)[edges], radius if has_arrows else None)
