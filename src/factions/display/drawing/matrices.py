"""The adjacency matrix in the order of the groups, and the matrix of blocks."""

import math
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm, Normalize, to_rgba
from matplotlib.ticker import LogLocator, NullFormatter

from factions.base.arrays import Floats, Ints
from factions.blockmodel.estimates import ratio
from factions.display.drawing import style
from factions.display.drawing.groups import Groups, groups_of
from factions.fitting.result import Result
from factions.graph.matrices import tie_matrix
from factions.graph.observed import Observed, observe
from factions.graph.overlaps import incidence

UNOBSERVED = "#fbd9c4"
MOST_CELLS, _MOST_OUTLINED = 400, 40
_MOST_BLOCKS, _MOST_COMMUNITIES = (
    200,
    40,
)  # the blocks of a block model are the model itself, so more are shown
_SHADES = ListedColormap(colormaps["bone_r"](np.linspace(0.06, 0.95, 256)))
_DOTS = ListedColormap(colormaps["bone_r"](np.linspace(0.25, 1.0, 256)))


def ties_and_pairs(data: Observed, node: Ints, part: Ints, n_parts: int) -> tuple[Floats, Floats]:
    """The observed ties and ordered pairs from each set of nodes to each. Sets may overlap."""
    cover = incidence(node, part, data.n_nodes, n_parts)
    ties = (cover.T @ tie_matrix(data) @ cover).toarray()
    hidden = (cover[data.hidden_sources].T @ cover[data.hidden_targets]).toarray()
    selves = cover[np.flatnonzero(data.sends & data.receives)]
    pairs = np.outer(data.sends @ cover, data.receives @ cover) - (selves.T @ selves).toarray()
    return ties, pairs - (hidden if data.directed else hidden + hidden.T)


def _scale_bar(ax: Axes, image: Any, title: str, size: int) -> None:
    bounds = 1.04 * size, 0.25 * size, 0.028 * size, 0.5 * size
    bar = ax.figure.colorbar(image, cax=ax.inset_axes(bounds, transform=ax.transData))
    style.tidy(bar.ax, y=title, spines=())
    if isinstance(image.norm, LogNorm):
        is_narrow = image.norm.vmax < 100 * image.norm.vmin  # type: ignore[operator]
        bar.ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if is_narrow else (1,)))
        bar.ax.yaxis.set_minor_formatter(NullFormatter())
        bar.ax.tick_params(which="minor", length=0)
    style.readable_numbers(bar.ax.yaxis)


def _frame(ax: Axes, groups: Groups, ordered: Ints, names: Any, note: str) -> None:
    """Bands of colour above and beside a square with a unit for each entry of `ordered`."""
    size, room = max(len(ordered), 1), 0.75 * style.size_in_points(ax).min()
    band = size * 0.022 * bool(groups.k)
    style.bare(ax, note).xaxis.tick_top()
    for side in "xy":
        if groups.k:
            groups.strip(ax, side, ordered, room, band)
        if names is not None and size * 6.3 <= room:
            style.name_ticks(ax, side, np.arange(size) + 0.5, names, size, room)
    ax.plot([0, size, size, 0, 0], [0, 0, size, size, 0], color=style.FAINT, lw=0.7, clip_on=False)
    right = size * (1.25 if ax.child_axes else 1)  # the scale bar stays within the axes
    ax.set(xlim=(-1.25 * band, right), ylim=(size, -1.25 * band), aspect="equal")


def _tie_colours(groups: Groups, data: Observed, place: Ints) -> Floats:
    one, other = groups.strongest[data.sources], groups.strongest[data.targets]
    colours = np.where(((one == other) & (one >= 0))[:, None], groups.colours[one], to_rgba("#555555"))
    if data.weights is not None and (heaviest := abs(data.weights).max(initial=0)):
        colours[:, 3] = 0.25 + 0.75 * np.sqrt(abs(data.weights) / heaviest)
    cells = np.zeros((data.n_nodes, data.n_nodes, 4))
    cells[place[data.sources], place[data.targets]] = colours
    if not data.directed:
        cells[place[data.targets], place[data.sources]] = colours
    return cells


def draw_matrix(ax: Axes, subject: Any) -> None:
    groups = groups_of(subject)
    graph, data, order = groups.graph, observe(groups.graph), groups.order(groups.graph.degrees)
    n_nodes, place = graph.n_nodes, np.argsort(order)
    per_cell = 1 if n_nodes <= MOST_CELLS else math.ceil(n_nodes / (0.6 * MOST_CELLS))
    counts = np.bincount(place // per_cell)
    ties, pairs = ties_and_pairs(data, np.arange(n_nodes), place // per_cell, len(counts))
    reach = len(counts) * per_cell
    placing: dict[str, Any] = {"extent": (0, reach, reach, 0), "interpolation": "none", "origin": "upper"}
    notes = ["Rows send ties to columns."] * graph.directed
    if graph.unobserved:
        possible = np.outer(counts, counts) - np.diag(counts)
        tint = np.tile(to_rgba(UNOBSERVED), (*pairs.shape, 1))
        tint[..., 3] = ratio(possible - pairs, possible)
        ax.imshow(tint, gid="unobserved", **placing)
        notes.append("Peach cells were not observed.")
    if per_cell == 1:
        ax.imshow(_tie_colours(groups, data, place), gid="ties", **placing)
    elif data.n_edges:
        density = np.ma.masked_equal(ratio(ties, pairs), 0)
        high = density.max()
        scale = LogNorm(min(np.quantile(density.compressed(), 0.02), high / 10), high)
        _scale_bar(
            ax, ax.imshow(density, _DOTS, scale, gid="ties", **placing), "Share of pairs tied", n_nodes
        )
        notes.append(f"Each cell pools {per_cell:,} by {per_cell:,} nodes.")
    if groups.k <= _MOST_OUTLINED:
        bounds = np.flatnonzero(np.diff(groups.strongest[order])) + 1
        for rule in (ax.hlines, ax.vlines):
            rule(bounds, 0, n_nodes, color=style.MUTED, lw=0.4, alpha=0.5)
    _frame(ax, groups, groups.strongest[order], graph.ids.take(order), " ".join(notes))


def block_values(subject: Any) -> tuple[Floats, str]:
    """For the first groups: a value for each pair of them, NaN if there is none, and what it measures."""
    if isinstance(subject, Result) and (own := subject._block_figure()):
        return own[0][:_MOST_BLOCKS, :_MOST_BLOCKS], own[1]
    groups = groups_of(subject)
    node, group, _ = groups.members
    k = min(groups.k, _MOST_COMMUNITIES)
    kept = group < k
    return ratio(
        *ties_and_pairs(observe(groups.graph), node[kept], group[kept], k), np.nan
    ), "Share of pairs tied"


def _short(value: float) -> str:
    if abs(value) >= 10:
        return f"{value:.0f}" if abs(value) < 1e4 else f"{value:.0e}"
    return "0" if value == 0 else "<.01" if 0 < value < 0.005 else f"{value:.2f}"


def draw_blocks(ax: Axes, subject: Any) -> None:
    groups, (values, title) = groups_of(subject), block_values(subject)
    k, known = len(values), values[np.isfinite(values)]
    high, positive = abs(known).max(initial=0) or 1.0, known[known > 0]
    has_numbers, is_signed = 0.8 * style.size_in_points(ax).min() / k >= 19, bool((known < 0).any())
    scale = Normalize(-high if is_signed else 0, high)
    if (
        len(positive)
        and not is_signed
        and (high < 0.05 or not has_numbers)
        and high > 30 * np.median(positive)
    ):
        scale = LogNorm(max(positive.min(), high / 1e4), high)
    shades = colormaps["RdBu"] if is_signed else _SHADES
    image = ax.imshow(values, shades, scale, extent=(0, k, k, 0), interpolation="none", origin="upper")
    _scale_bar(ax, image, title, k)
    for row, column in np.argwhere(np.isfinite(values)) if has_numbers else []:
        value = values[row, column]
        ink = style.ink_on(shades(scale(value))) if value else style.INK
        look = style.plain(style.TEXT if k <= 6 else 6.5, ink)
        text = f"{value:.2g}" if k <= 6 and abs(value) < 10 else _short(value)
        ax.text(column + 0.5, row + 0.5, text, ha="center", va="center", **look)
    notes = ["Rows send ties to columns."] * groups.graph.directed
    notes += [f"The first {k} of {groups.k:,} groups."] * (k < groups.k)
    _frame(ax, groups, np.arange(k), None, " ".join(notes))
