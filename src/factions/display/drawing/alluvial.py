"""Groups as bars in each wave, joined by ribbons of the nodes that pass between them."""

import itertools

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array

from factions.base.arrays import Floats, Ints
from factions.base.words import counted, listed
from factions.display.drawing import style
from factions.display.palette import NO_GROUP, group_colours
from factions.evaluate.tracking import wording
from factions.evaluate.tracking.result import Tracking

CAPTION = (
    "Each bar is a group in one wave, as tall as it has members. Pale ribbons are the nodes that stay, and darker "
    "ones those that go to another group. Where no ribbon meets a bar, nodes arrived or left."
)
_MOST_GROUPS = 40  # the others share one grey bar, since theirs would be too thin to follow
_GAPS, _BAR_POINTS = 0.18, 15.0  # all the gaps of a wave over its nodes; and a bar's width
_STAYING, _MOVING = 0.3, 0.7  # opacities


def _order(tracking: Tracking) -> list[int]:
    """Of the groups drawn, from the top. One that splits off or merges lies beside its kin."""
    order = np.sort(np.argsort(-tracking._sizes.max(axis=0), kind="stable")[:_MOST_GROUPS]).tolist()
    family_of = {group: [group] for group in order}
    for _, _, source, target, _ in tracking._events:
        upper, lower = family_of.get(source), family_of.get(target)
        if upper and lower and upper is not lower:
            upper = upper[::-1] if 2 * upper.index(source) < len(upper) - 1 else upper
            lower = lower[::-1] if 2 * lower.index(target) > len(lower) - 1 else lower
            family_of |= dict.fromkeys(upper + lower, upper + lower)
    return list(dict.fromkeys(member for group in order for member in family_of[group]))


def _tops(sizes: Ints) -> Floats:
    """By wave and bar, downwards from 0. Each wave is centred."""
    counts = np.count_nonzero(sizes, axis=1)
    heights = sizes + (sizes > 0) * sizes.sum(axis=1).max() * _GAPS / max(counts.max() - 1, 3)
    totals = heights.sum(axis=1, keepdims=True)
    return np.asarray(heights.cumsum(axis=1) - heights + (totals.max() - totals) / 2)


def _ribbons(left: Floats, right: Floats, counts: Ints, x: tuple[float, float]) -> Floats:
    along = np.linspace(0, 1, 24)
    upper = left[:, None] + (right - left)[:, None] * along**2 * (3 - 2 * along)
    heights = np.hstack([upper, (upper + counts[:, None])[:, ::-1]])
    places = x[0] + (x[1] - x[0]) * np.r_[along, along[::-1]]
    return np.stack([np.broadcast_to(places, heights.shape), heights], axis=2)


def draw_alluvial(ax: Axes, tracking: Tracking) -> None:
    order, (n_waves, k) = _order(tracking), tracking._sizes.shape
    n_bars, bar_of = len(order) + 1, np.full(k, len(order))
    bar_of[order] = np.arange(len(order))
    sizes = np.array([np.bincount(bar_of, row, n_bars) for row in tracking._sizes])
    tops, colours = _tops(sizes), to_rgba_array([*group_colours(order), NO_GROUP])
    (width, height), span = style.size_in_points(ax), float((tops + sizes).max())
    half = min(_BAR_POINTS * (n_waves - 0.6) / width, 0.4) / 2
    for earlier, wave in itertools.pairwise(np.flatnonzero(sizes.any(axis=1)).tolist()):
        left, joined, counts = tracking._flows(earlier, wave)
        both, table = (left >= 0) & (joined >= 0), np.zeros((n_bars, n_bars))
        np.add.at(table, (bar_of[left[both]], bar_of[joined[both]]), counts[both])
        source, target = np.nonzero(table)
        by_size = np.lexsort((-table[source, target], source != target))  # so that thin ribbons lie on top
        cells = source, target = source[by_size], target[by_size]
        starts = (tops[earlier, :, None] + table.cumsum(axis=1) - table)[cells]
        ends = (tops[wave] + table.cumsum(axis=0) - table)[cells]
        tints = colours[source]
        tints[:, 3] = np.where(source == target, _STAYING, _MOVING)
        shapes = _ribbons(starts, ends, table[cells], (earlier + half, wave - half))
        is_many = len(shapes) * n_waves > style.MOST_VECTORS
        ax.add_collection(PolyCollection(list(shapes), facecolors=tints, linewidths=0, rasterized=is_many))

    waves, bars = np.nonzero(sizes)
    corners = style.rectangles(waves - half, waves + half, tops[waves, bars], (tops + sizes)[waves, bars])
    ax.add_collection(PolyCollection(corners, facecolors=colours[bars], linewidths=0))
    has_room = (sizes * height / span > style.SMALL + 1) & (2 * half * width / n_waves > style.SMALL)
    for wave, bar in zip(*np.nonzero(has_room[:, :-1]), strict=True):
        look = style.plain(style.SMALL if order[bar] < 100 else 5.5, style.ink_on(colours[bar]))
        ax.text(
            wave, tops[wave, bar] + sizes[wave, bar] / 2, str(order[bar]), ha="center", va="center", **look
        )
    kinds: dict[int, dict[str, None]] = {}
    for event in tracking._events:
        kinds.setdefault(event.wave, {})[event.kind] = None
    marked = np.array(sorted(kinds))
    for wave in marked[style.spread_out(marked * width / n_waves, style.text_width("reshuffle"))].tolist():
        look = style.plain(style.SMALL, style.ACCENT)
        ax.text(wave - 0.5, -0.01 * span, "\n".join(kinds[wave]), ha="center", va="bottom", **look)
    headroom = (1.3 * style.SMALL * max(map(len, kinds.values()), default=0) + 3) * span / height
    ax.set(xlim=(-0.2, n_waves - 0.8), ylim=(1.02 * span, -headroom), yticks=[])
    rest = f" (grey: {counted(k - len(order), 'smaller group')})" * (k > len(order))
    style.tidy(ax, f"Wave{rest}", spines=())
    style.name_ticks(ax, "x", np.arange(float(n_waves)), tracking.times, n_waves - 0.6, width)


def alluvial_in_words(tracking: Tracking) -> str:
    """For a reader who cannot see it."""
    filled = np.flatnonzero(tracking._sizes.any(axis=1))
    first, last = ([f"{size:,}" for size in sizes[sizes > 0]] for sizes in tracking._sizes[filled[[0, -1]]])
    course = (
        f"Bars and ribbons. The groups have {listed(first)} nodes at first, and {listed(last)} at the end."
    )
    return " ".join([course, tracking.verdict, *wording.event_lines(tracking)])
