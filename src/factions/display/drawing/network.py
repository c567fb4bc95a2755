"""The network, node by node or as a graph of its groups. Coordinates are points on the page."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import Collection, EllipseCollection, LineCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from scipy.spatial import KDTree

from factions.base.arrays import Flags, Floats, Ints
from factions.base.errors import one_of
from factions.base.seeds import Seed, drawn_seed
from factions.base.words import counted
from factions.display.drawing import style
from factions.display.drawing.groups import Groups, groups_of, stacked
from factions.display.layout import graph_of_groups, layout, main_ties, spaced
from factions.fitting.result import Result

MOST_NODES = 5000  # beyond this, a result is drawn as its groups
_MOST_EDGES, _MOST_ARROWS, _MOST_LABELS, _MOST_IN_KEY = 40_000, 1500, 80, 20
_MOST_GROUPS_SPACED = 1000
_THINNEST_SLICE = 0.03
_STRETCH = 1.4  # how far a layout may be drawn out to fill the axes
_ALL_NAMES, _HUB_NAMES = 40, 16
_FEW_GROUP_TIES = 200
_SIDES = np.array([(0, -1), (0, 1), (1, 0), (-1, 0), (1, -1), (-1, -1), (1, 1), (-1, 1)])


class _Discs(NamedTuple):
    points: Floats
    radii: Floats
    fills: Floats


def is_drawn_as_groups(subject: Any) -> bool:
    return isinstance(subject, Result) and subject.graph.n_nodes > MOST_NODES and subject.k > 1


def _add_key(ax: Axes, groups: Groups, shows_sides: bool) -> float:
    """Returns the width that it takes."""
    n_listed = min(
        groups.k, _MOST_IN_KEY, max(int(style.size_in_points(ax)[1] / 12) - 2 - 2 * shows_sides, 1)
    )
    rows = [
        (groups.colours[at], f"{style.label(groups.names[at])} ({groups.sizes[at]:,})")
        for at in range(n_listed)
    ]
    if groups.k > n_listed:
        rows.append(("none", f"{groups.k - n_listed:,} more"))
    if groups.k and (outside := int((groups.strongest < 0).sum())):
        rows.append((groups.colours[-1], f"none ({outside:,})"))
    dots = [Line2D([], [], ls="", marker="o", ms=7, mew=0, color=colour) for colour, _ in rows]
    texts = [text for _, text in rows]
    if shows_sides and groups.graph.side_of is not None:
        sizes = np.bincount(groups.graph.side_of, minlength=2)
        dots += [Line2D([], [], ls="", marker=shape, ms=6, mfc="white", color=style.INK) for shape in "os"]
        texts += [
            f"{style.label(name)} ({size:,})"
            for name, size in zip(groups.graph.side_names, sizes, strict=True)
        ]
    heading = {
        "title": "Group (nodes)" if groups.k else "Side (nodes)",
        "title_fontsize": style.SMALL,
        "alignment": "left",
    }
    style.key(ax, dots, texts, loc="center right", handlelength=1, borderaxespad=0, **heading)
    return max(max(map(style.text_width, texts)) + 22, 62)


def _fitted(points: Floats, room: Floats, margin: Floats) -> Floats:
    if not len(points):
        return points
    low, high = points.min(axis=0), points.max(axis=0)
    scales = np.maximum(room - 2 * margin, 0.3 * room) / np.maximum(high - low, 1e-9)
    return np.asarray(room / 2 + (points - (low + high) / 2) * np.minimum(scales, _STRETCH * scales.min()))


def _outline(turns: Floats, is_square: Flags) -> Floats:
    """Points at these angles on a unit circle or, in the rows that ask for it, on a square of the same area."""
    points = np.stack([np.sin(turns), np.cos(turns)], axis=2)
    stretch = np.sqrt(np.pi) / 2 / abs(points).max(axis=2, keepdims=True)
    return np.asarray(points * np.where(is_square[:, None, None], stretch, 1))


def _add_discs(ax: Axes, discs: _Discs, side: Ints | None = None) -> _Discs:
    """With two modes, the second side's are squares."""
    points, radii, fills = discs
    placing: dict[str, Any] = {"units": "xy", "offsets": points, "offset_transform": ax.transData}
    look: dict[str, Any] = {"fc": fills, "ec": "white", "lw": min(radii.min() / 9, 0.8), "zorder": 2}
    drawn: Collection
    if side is None:
        drawn = EllipseCollection(2 * radii, 2 * radii, 0, gid="nodes", **placing, **look)
    else:
        shapes = _outline(np.tile(np.linspace(0, 2 * np.pi, 33), (2, 1)), np.array([False, True]))
        corners: Any = points[:, None] + radii[:, None, None] * shapes[side]
        drawn = PolyCollection(corners, gid="nodes", **look)
    drawn.set_rasterized(len(points) > style.MOST_VECTORS)
    ax.add_collection(drawn, autolim=False)
    return discs


def _slices(ax: Axes, groups: Groups, points: Floats, radii: Floats) -> None:
    """Pies, over the plain discs of the nodes that have several memberships."""
    node, group, value = groups.shares
    kept = value >= np.minimum(_THINNEST_SLICE, 1 / groups.k) * np.bincount(node, value)[node]
    kept &= np.bincount(node, kept)[node] > 1
    node, group, value = node[kept], group[kept], value[kept]
    share = value / np.bincount(node, value)[node]
    turns = 2 * np.pi * (stacked(node, share)[:, None] + share[:, None] * np.linspace(0, 1, 32))
    side = groups.graph.side_of
    arcs = (
        _outline(turns, np.zeros(len(node), bool) if side is None else side[node] == 1)
        * radii[node, None, None]
    )
    corners: Any = points[node, None] + np.pad(arcs, ((0, 0), (1, 0), (0, 0)))
    look = {"fc": groups.colours[group], "lw": 0, "zorder": 3, "rasterized": len(node) > style.MOST_VECTORS}
    ax.add_collection(PolyCollection(corners, gid="slices", **look), autolim=False)


def _ties(
    ax: Axes,
    starts: Floats,
    stops: Floats,
    widths: Floats,
    clearance: Floats | None = None,
    is_negative: bool = False,
) -> None:
    """With arrowheads, if `clearance` gives the radius of each target."""
    alpha = float(np.clip(7 / np.sqrt(len(starts) + 1), 0.06, 0.5))
    segments: Any = np.stack([starts, stops], axis=1)
    colour, dashes, name = (style.ACCENT, "--", "negative ties") if is_negative else ("#555555", "-", "ties")
    lines = LineCollection(
        segments, colors=colour, ls=dashes, linewidths=widths, alpha=alpha, zorder=1, gid=name
    )
    lines.set_rasterized(len(starts) > style.MOST_VECTORS)
    ax.add_collection(lines, autolim=False)
    if clearance is not None:
        along = (stops - starts) / (np.hypot(*(stops - starts).T)[:, None] + 1e-9)
        tips, length = stops - along * clearance[:, None], np.clip(0.75 * clearance, 3, 6.5)[:, None]
        bases, across = tips - along * length, along[:, ::-1] * (0.3, -0.3) * length
        heads: Any = np.stack([tips, bases + across, bases - across], axis=1)
        look: dict[str, Any] = {"fc": colour, "lw": 0, "alpha": alpha + 0.25, "zorder": 1, "gid": "arrows"}
        ax.add_collection(PolyCollection(heads, **look), autolim=False)


def _name(ax: Axes, discs: _Discs, named: Ints, names: Any, room: Floats, force: bool) -> int:
    """Put each name inside its disc or on a free side of it. Returns how many found no place."""
    points, radii, fills = discs
    centres, halves, n_left_out = points, np.column_stack([radii, radii]) * 0.85, 0
    halo = [withStroke(linewidth=1.8, foreground="white", alpha=0.9)]
    for node in named.tolist():
        text = style.label(names[node], 20)
        half = np.array([style.text_width(text, 7), 7]) / 2
        place, look = points[node], style.plain(7, style.ink_on(fills[node]))
        if max(half) > 0.75 * radii[node]:
            places = place + _SIDES * (half + radii[node] * np.where(_SIDES.all(axis=1), 0.87, 1.15)[:, None])
            clashes = (abs(places[:, None] - centres) < half + halves).all(axis=2).sum(axis=1)
            clashes += 9 * ((places < half) | (places > room - half)).any(axis=1)
            if clashes.min() and not force:
                n_left_out += 1
                continue
            place, look = places[clashes.argmin()], style.plain(7) | {"path_effects": halo}
            centres, halves = np.vstack([centres, place]), np.vstack([halves, half])
        ax.text(
            place[0], place[1], text, ha="center", va="center_baseline", in_layout=False, zorder=5, **look
        )
    return n_left_out


def _draw_nodes(ax: Axes, groups: Groups, room: Floats, labels: bool | None, seed: int) -> list[str]:
    graph, notes = groups.graph, []
    n_nodes, edges = graph.n_nodes, np.arange(graph.n_edges)
    has_names = n_nodes <= _MOST_LABELS if labels is None else labels
    points = _fitted(layout(graph, seed), room, np.array([26, 22] if has_names else [10, 10]))
    nearest = np.quantile(KDTree(points).query(points, [2])[0], 0.15) if 1 < n_nodes <= MOST_NODES else 0.0
    radius = float(np.clip(0.46 * nearest if n_nodes > 1 else 11, 0.6 if n_nodes > MOST_NODES else 1.3, 11))
    radii = np.full(n_nodes, radius)
    if graph.n_edges > _MOST_EDGES:
        edges = np.random.default_rng(seed).choice(graph.n_edges, _MOST_EDGES, replace=False)
        notes.append(f"A random {_MOST_EDGES:,} of the {graph.n_edges:,} ties are drawn.")
    widths = np.full(len(edges), np.clip(radius / 8, 0.3, 0.8))
    if graph.weights is not None and (heaviest := abs(graph.weights).max(initial=0)):
        widths *= 0.5 + 2.2 * np.sqrt(abs(graph.weights[edges]) / heaviest)
    has_arrows = graph.directed and graph.n_edges <= _MOST_ARROWS
    notes += ["Too many ties to show their direction."] * (graph.directed and not has_arrows)
    negative = np.zeros(len(edges), bool) if graph.weights is None else graph.weights[edges] < 0
    notes += ["Negative ties are red and dashed."] * bool(negative.any())
    for is_negative in (False, True)[: 1 + bool(negative.any())]:
        some = negative == is_negative
        sources, targets = graph.sources[edges[some]], graph.targets[edges[some]]
        _ties(
            ax,
            points[sources],
            points[targets],
            widths[some],
            radii[targets] if has_arrows else None,
            is_negative,
        )
    fills = groups.colours[groups.strongest] if groups.k else np.tile((0.3, 0.3, 0.3, 1), (n_nodes, 1))
    discs = _add_discs(ax, _Discs(points, radii, fills), graph.side_of)
    if groups.k > 1:
        _slices(ax, groups, points, radii)
    if has_names:
        is_whole = labels or n_nodes <= _ALL_NAMES
        named = np.argsort(-graph.degrees, kind="stable")[: MOST_NODES if is_whole else _HUB_NAMES]
        n_left_out = _name(
            ax, discs, named, graph.ids if graph.own_ids is None else graph.own_ids, room, bool(labels)
        )
        if len(named) < n_nodes:
            notes.append("Only nodes with many ties are named.")
        elif n_left_out:
            notes.append(f"No room for {counted(n_left_out, 'name')}.")
    return notes


def _draw_groups(
    ax: Axes, result: Result, groups: Groups, room: Floats, labels: bool | None, seed: int
) -> list[str]:
    summary = graph_of_groups(result, seed)
    radii = np.sqrt(summary.sizes / summary.sizes.sum() * 0.16 * room.min() ** 2 / np.pi)
    radii = np.maximum(radii, 0.8)
    margin = np.full(2, radii.max() + 8)
    points = _fitted(summary.positions, room, margin)
    for _ in range(3 * (groups.k <= _MOST_GROUPS_SPACED)):
        points = _fitted(spaced(points, radii * 1.2 + 1), room, margin)
    kept, lines = np.arange(len(summary.ties)), "Wider lines stand for more ties."
    if len(kept) > _FEW_GROUP_TIES:
        kept = main_ties(summary.sources, summary.targets, 3)[:_MOST_EDGES]
        lines = "Lines join each group to the three that it has most ties with."
    widths = 0.3 + 5 * np.sqrt(summary.ties[kept] / np.r_[1, summary.ties, summary.inside].max())
    _ties(ax, points[summary.sources[kept]], points[summary.targets[kept]], widths)
    discs = _add_discs(ax, _Discs(points, radii, groups.colours[:-1]))
    if labels is not False:
        named = np.argsort(-summary.sizes, kind="stable")[: MOST_NODES if labels else _MOST_IN_KEY]
        named = named if labels else named[radii[named] > 4]
        _name(ax, discs, named, groups.names, room, bool(labels))
    return [
        f"{result.graph.n_nodes:,} nodes are too many to draw: each disc is one of the {groups.k:,} groups, "
        f"with area by size.\n{lines}"
    ]


def draw_network(
    ax: Axes, subject: Any, *, labels: bool | None = None, legend: bool = True, seed: Seed = 0
) -> None:
    one_of("labels", labels, (None, True, False))
    groups, whole, seed = groups_of(subject), style.size_in_points(ax), drawn_seed(seed)
    ax.set(xlim=(0, whole[0]), ylim=(0, whole[1]), aspect="equal")
    shows_sides = groups.graph.side_of is not None and not is_drawn_as_groups(subject)
    has_key = legend and (groups.k or shows_sides)
    room = whole - (min(_add_key(ax, groups, shows_sides), whole[0] / 2) if has_key else 0, 0)
    if is_drawn_as_groups(subject):
        notes = _draw_groups(ax, subject, groups, room, labels, seed)
    else:
        notes = _draw_nodes(ax, groups, room, labels, seed)
    notes += ["No communities were found."] * (isinstance(subject, Result) and not groups.k)
    style.bare(ax, " ".join(notes))
