"""Each node's memberships: as a stacked bar, or as a point in a triangle."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from factions.base.arrays import Floats, Ints
from factions.display.drawing import marks, naming, style
from factions.display.drawing.groups import Groups, groups_of, has_shares, omits_small_shares, stacked
from factions.display.drawing.network import ALL_NAMES
from factions.fitting.result import Result

_MOST_BARS, _MOST_NAMED, _LEAST_SHOWN = 600, 12, 0.002
MOST_RANGES = 150  # in a triangle, more intervals than this hide the dots
_AT_CORNER, _LINE = (
    0.88,
    9.5,
)  # the share from which a node is named in its corner's list; points to a line there
CORNERS = np.array([(0.5, np.sqrt(0.75)), (0.0, 0.0), (1.0, 0.0)])


def draw_membership(ax: Axes, result: Result, *, labels: naming.Labels = None) -> None:
    groups, graph = groups_of(result), result.graph
    names = naming.chosen_names(graph, labels)
    node, group, value = groups.shares
    is_whole = has_shares(result) or graph.n_nodes > _MOST_BARS  # hubs' stacks would dwarf the rest
    is_partial = omits_small_shares(result)
    if is_whole and not is_partial:
        value = value / np.bincount(node, value)[node]
    is_own = group == groups.strongest[node]
    own, total = (np.bincount(node, part, graph.n_nodes) for part in (value * is_own, value))
    order = groups.order(own if is_whole else -total)
    n_bars = min(graph.n_nodes, _MOST_BARS)
    order = order[np.linspace(0, graph.n_nodes - 1, n_bars).round().astype(int)]
    bar_of = np.full(graph.n_nodes, -1)
    bar_of[order] = np.arange(n_bars)
    kept = np.flatnonzero((bar_of[node] >= 0) & (value >= _LEAST_SHOWN))
    kept = kept[np.lexsort((~is_own[kept], node[kept]))]
    left, bottom = bar_of[node[kept]], stacked(node[kept], value[kept])
    gap = 0.07 * (n_bars <= 120)
    corners = style.rectangles(left + gap, left + 1 - gap, bottom, bottom + value[kept])
    bars = PolyCollection(corners, fc=groups.colours[group[kept]], lw=0, antialiased=bool(gap), gid="bars")
    bars.set_rasterized(len(kept) > style.MOST_VECTORS)
    ax.add_collection(bars, autolim=False)
    style.stripe(ax, corners[groups.may_be_zero[kept]])
    if groups.intervals is not None:
        lowest = kept[is_own[kept]]  # each bar starts with its strongest share
        low, high = (end[lowest] for end in groups.intervals)
        look: dict[str, Any] = {
            "lw": min(40 / n_bars, 1.2),
            "color": style.INK,
            "zorder": 4,
            "gid": "intervals",
        }
        ax.vlines(bar_of[node[lowest]] + 0.5, low, high, **look)

    top, room = max(total[order].max(), 1.0), 0.88 * style.size_in_points(ax)[0]
    sample = f" ({n_bars} of {graph.n_nodes:,}, evenly spaced)" * (n_bars < graph.n_nodes)
    sample += ". Blank is shares too small for membership" * is_partial
    if groups.intervals is not None:
        sample += "\nLine: 90% interval of the strongest share. Striped: a share that may be zero"
    title = "Probability of each group" if result._membership_is == "probability" else "Share of memberships"
    style.tidy(ax, f"Nodes, by group{sample}", title if is_whole else "Memberships, stacked", ["left"])
    groups.strip(ax, "x", groups.strongest[order], room, 0.04 * top)
    places, ticks = ax.get_xticks(), [(tick.get_text(), tick.get_rotation()) for tick in ax.get_xticklabels()]
    n_named = naming.name_along(ax, "x", order, names, room)
    missing = naming.left_out(int(names.is_wanted.sum()) * names.are_asked_for - n_named)
    ax.xaxis.label.set_text("\n".join([ax.get_xlabel(), *missing]))
    if n_named:  # the groups' names make way
        above = ax.secondary_xaxis("top")
        above.spines["top"].set_visible(False)
        above.tick_params(length=0)
        above.set_ticks(places, [text for text, _ in ticks], rotation=ticks[0][1], **style.plain())
    ax.set(xlim=(0, n_bars), ylim=(-0.05 * top, top))
    ax.spines["left"].set_bounds(0, top)
    if top > 2:
        style.whole_numbers(ax.yaxis)


def _add_ranges(ax: Axes, groups: Groups, mixes: Floats) -> None:
    """For each node, the line that its dot would follow as its strongest share ran over its interval."""
    assert groups.intervals is not None
    node, group, _ = groups.shares
    is_own = group == groups.strongest[node]
    node, group = node[is_own], group[is_own]
    corner = np.eye(3)[group]
    rest = (mixes[node] + 1e-12) * (1 - corner)
    rest /= rest.sum(axis=1, keepdims=True)
    ends = [(rest + (corner - rest) * end[is_own, None]) @ CORNERS for end in groups.intervals]
    lines: Any = np.stack(ends, axis=1)
    ax.add_collection(
        LineCollection(
            lines, colors=groups.colours[group], lw=min(100 / len(node), 4.5), alpha=0.3, gid="intervals"
        )
    )


def _list_at_corners(page: marks.Page, points: Floats, lists: list[Ints], names: naming.Names) -> Floats:
    """Nodes that crowd a corner are named in a column beside it. Gives the boxes that the names take."""
    boxes, lines = [], []
    for corner, (nodes, way) in enumerate(zip(lists, [(1, -1), (-1, 1), (1, 1)], strict=True)):
        # The top corner's column runs down, and so must slant to clear the triangle.
        start = page.points(CORNERS[corner]) + way[0] * np.array([34 if corner == 0 else 14, 0])
        for row, node in enumerate(nodes.tolist()):
            place = start + _LINE * row * np.array([0.58 * (corner == 0), way[1]])
            text = names.text(node)
            naming.write(page, place, text, "left" if way[0] > 0 else "right")
            half = style.text_width(text, naming.SIZE) / 2
            boxes.append([place[0] + way[0] * half, place[1], half, _LINE / 2])
            lines.append([points[node], place - (1.5 * way[0], 0)])
    naming.lead(page, lines)
    return np.reshape(boxes, (-1, 4))


def _name_dots(page: marks.Page, discs: marks.Discs, mixes: Floats, names: naming.Names) -> list[str]:
    purity = mixes.max(axis=1)
    named = names.among(np.flatnonzero(purity > 0))
    named = named[np.argsort(purity[named], kind="stable")]
    if not names.are_asked_for and len(named) > ALL_NAMES:
        naming.place_names(page, discs, named[purity[named] < _AT_CORNER][:_MOST_NAMED], names)
        return ["Only the most mixed nodes are named."]
    at_corner = np.where(purity[named] >= _AT_CORNER, mixes[named].argmax(axis=1), -1)[::-1]
    n_lines = int(0.5 * page.scale * CORNERS[0, 1] / _LINE) + 1
    lists = [named[::-1][at_corner == corner][:n_lines] for corner in range(3)]
    outline = page.points(np.linspace(CORNERS, np.roll(CORNERS, 1, axis=0), 60).reshape(-1, 2))
    taken = np.vstack([_list_at_corners(page, discs.points, lists, names), np.pad(outline, ((0, 0), (0, 2)))])
    return naming.place_names(page, discs, named[~np.isin(named, np.concatenate(lists))], names, taken)


def draw_triangle(ax: Axes, result: Result, *, labels: naming.Labels = None) -> None:
    groups, names = groups_of(result), naming.chosen_names(result.graph, labels)
    node, group, value = groups.shares
    mixes = np.zeros((result.graph.n_nodes, 3))
    mixes[node, group] = value
    placed = np.flatnonzero(mixes.any(axis=1))
    mixes[placed] /= mixes[placed].sum(axis=1, keepdims=True)
    points, listed = mixes @ CORNERS, names.among(placed)
    listed = listed[: ALL_NAMES * (names.are_asked_for or len(listed) <= ALL_NAMES)]
    widest = max((style.text_width(names.text(node), naming.SIZE) for node in listed), default=0)
    page = marks.framing(ax, CORNERS, (widest + 18, 26))
    ax.fill(*CORNERS.T, fc="none", ec=style.MUTED, lw=0.8)
    for corner, (one, other) in enumerate([(1, 2), (0, 2), (0, 1)]):
        for share in (0.25, 0.5, 0.75):
            ax.plot(*(share * CORNERS[corner] + (1 - share) * CORNERS[[one, other]]).T, c=style.FAINT, lw=0.5)
        name = groups.names[corner]
        text = f"{'Group ' * isinstance(name, int)}{style.label(name, 18)} ({groups.sizes[corner]:,} nodes)"
        x, y = CORNERS[corner] + np.array([(0, 17), (-10, -20), (10, -20)][corner]) / page.scale
        ax.text(x, y, text, ha=("center", "left", "right")[corner], va="center", **style.plain(style.TEXT))
    _, first, counts = np.unique(
        np.round(points[placed] * 100) @ (1, 1000), return_index=True, return_counts=True
    )
    area, dots = float(np.clip(2500 / len(first), 8, 36)), placed[first]
    areas = area * (1 + (counts - 1) * min(0.6, 12 / counts.max()))
    look: dict[str, Any] = {"ec": "white", "lw": 0.4, "alpha": 0.9, "zorder": 3, "clip_on": False}
    fills = groups.colours[groups.strongest]
    ax.scatter(points[dots, 0], points[dots, 1], s=areas, c=fills[dots], gid="nodes", **look)
    notes = ["A larger dot holds several nodes."] * bool(counts.max() > 1)
    if len(mixes) <= MOST_RANGES and groups.intervals is not None:
        _add_ranges(ax, groups, mixes)
        notes.append("Coloured lines: 90% interval of the strongest share.")
    notes += _name_dots(
        page, marks.Discs(page.points(points), np.full(len(mixes), np.sqrt(area) / 2), fills), mixes, names
    )
    style.bare(ax, " ".join(notes + ["Nodes in no group are left out."] * (len(placed) < len(mixes))))
