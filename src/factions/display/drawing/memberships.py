"""Each node's memberships: as a stacked bar, or as a point in a triangle."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from factions.display.drawing import style
from factions.display.drawing.groups import groups_of, has_shares, omits_small_shares, stacked
from factions.fitting.result import Result

_MOST_BARS, _MOST_NAMED, _LEAST_SHOWN = 600, 12, 0.002
CORNERS = np.array([(0.5, np.sqrt(0.75)), (0.0, 0.0), (1.0, 0.0)])


def draw_membership(ax: Axes, result: Result) -> None:
    groups, graph = groups_of(result), result.graph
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

    top, room = max(total[order].max(), 1.0), 0.88 * style.size_in_points(ax)[0]
    sample = f" ({n_bars} of {graph.n_nodes:,}, evenly spaced)" * (n_bars < graph.n_nodes)
    sample += ". Blank is shares too small for membership" * is_partial
    title = "Probability of each group" if result._membership_is == "probability" else "Share of memberships"
    style.tidy(
        ax, f"Nodes, by strongest group{sample}", title if is_whole else "Memberships, stacked", ["left"]
    )
    groups.strip(ax, "x", groups.strongest[order], room, 0.04 * top)
    if n_bars * 6.3 <= room:
        above = ax.secondary_xaxis("top")
        above.spines["top"].set_visible(False)
        above.tick_params(length=0)
        above.set_ticks(ax.get_xticks(), [tick.get_text() for tick in ax.get_xticklabels()], **style.plain())
        for tick in above.get_xticklabels():
            tick.set_rotation(ax.get_xticklabels()[0].get_rotation())
        style.name_ticks(ax, "x", np.arange(n_bars) + 0.5, graph.ids.take(order), n_bars, room)
    ax.set(xlim=(0, n_bars), ylim=(-0.05 * top, top))
    ax.spines["left"].set_bounds(0, top)
    if top > 2:
        style.whole_numbers(ax.yaxis)


def draw_triangle(ax: Axes, result: Result) -> None:
    groups = groups_of(result)
    node, group, value = groups.shares
    mixes = np.zeros((result.graph.n_nodes, 3))
    mixes[node, group] = value
    placed = np.flatnonzero(mixes.any(axis=1))
    mixes = mixes[placed] / mixes[placed].sum(axis=1, keepdims=True)
    points, strongest = mixes @ CORNERS, groups.strongest[placed]
    ax.fill(*CORNERS.T, fc="none", ec=style.MUTED, lw=0.8)
    for corner, (one, other) in enumerate([(1, 2), (0, 2), (0, 1)]):
        for share in (0.25, 0.5, 0.75):
            ax.plot(*(share * CORNERS[corner] + (1 - share) * CORNERS[[one, other]]).T, c=style.FAINT, lw=0.5)
        name = groups.names[corner]
        text = f"{'Group ' * isinstance(name, int)}{style.label(name, 18)} ({groups.sizes[corner]:,} nodes)"
        x, y = CORNERS[corner] + [(0, 0.06), (-0.03, -0.07), (0.03, -0.07)][corner]
        ax.text(x, y, text, ha=("center", "left", "right")[corner], va="center", **style.plain(style.TEXT))
    _, first, counts = np.unique(np.round(points * 100) @ (1, 1000), return_index=True, return_counts=True)
    areas = np.clip(2500 / len(first), 8, 36) * (1 + (counts - 1) * min(0.6, 12 / counts.max()))
    look: dict[str, Any] = {
        "ec": "white",
        "lw": 0.4,
        "alpha": 0.9,
        "zorder": 3,
        "clip_on": False,
        "gid": "nodes",
    }
    ax.scatter(points[first, 0], points[first, 1], s=areas, c=groups.colours[strongest[first]], **look)
    scale = style.size_in_points(ax).min() / 1.15
    taken: list[tuple[float, float, float]] = []
    alone = first[counts == 1]
    for at in alone[np.argsort(mixes[alone].max(axis=1), kind="stable")[:_MOST_NAMED]]:
        text = style.label(result.graph.ids[placed[at]], 20)
        side, half = -1 if points[at, 0] > 0.8 else 1, style.text_width(text) / 2
        x, y = points[at] * scale + (side * (half + 5), 5)
        is_free = all(abs(x - left) > half + width or abs(y - up) > 9 for left, up, width in taken)
        hides_dots = (abs(points[first] * scale - (x, y)) < (half + 2, 6)).all(axis=1).any()
        if mixes[at].max() < 0.9 and is_free and not hides_dots:
            taken.append((x, y, half))
            ax.text(x / scale, y / scale, text, ha="center", va="center", **style.plain())
    notes = ["A larger dot holds several nodes."] * bool(counts.max() > 1)
    notes += ["Nodes in no group are left out."] * (len(placed) < result.graph.n_nodes)
    style.bare(ax, " ".join(notes)).set(xlim=(-0.07, 1.07), ylim=(-0.11, 0.97), aspect="equal")
