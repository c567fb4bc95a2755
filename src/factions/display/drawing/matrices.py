"""The adjacency matrix in the order of the groups, and the matrix of blocks."""

import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import FuncNorm, LinearSegmentedColormap, ListedColormap, LogNorm, Normalize, to_rgba
from matplotlib.image import AxesImage
from matplotlib.ticker import LogLocator, NullFormatter
from scipy import sparse

from factions.base.arrays import Floats, Ints
from factions.blockmodel.estimates import ratio
from factions.display.drawing import style
from factions.display.drawing.groups import Groups, groups_of, negative_ties
from factions.display.drawing.naming import Labels, Names, chosen_names, left_out, name_along
from factions.display.profiles import on_sides
from factions.fitting.result import Result
from factions.graph.graph import Graph
from factions.graph.matrices import tie_matrix
from factions.graph.observed import Observed, observe
from factions.graph.overlaps import incidence

UNOBSERVED = "#fbd9c4"
MOST_CELLS, _MOST_OUTLINED = 400, 40
_MOST_BLOCKS, _MOST_COMMUNITIES = (
    200,
    40,
)  # the blocks of a block model are the model itself, so more are shown
_MOST_OBLONG, _MOST_INCHES = (
    3.5,
    10.0,
)  # of a matrix: judgements between legible names and a page's shape
_SHADES = ListedColormap(colormaps["bone_r"](np.linspace(0.11, 0.95, 256)))
_DOTS = ListedColormap(colormaps["bone_r"](np.linspace(0.25, 1.0, 256)))
# Grey in the middle, so that signs which cancel are not taken for a blank.
SIGNS = LinearSegmentedColormap.from_list("signs", [style.ACCENT, "#d9d9d9", "#1b5e9e"])
_NEGATIVE = ListedColormap(SIGNS(np.linspace(0.45, 0, 256)))
_LARGE = (1e9, "bn"), (1e6, "M"), (1e3, "k")
SHARE, BALANCE = "Share of pairs tied", "Positive less negative ties, per pair"


class Blocks(NamedTuple):
    values: Floats  # NaN where there is none
    title: str  # what they measure
    rows: Ints  # groups
    columns: Ints

    @property
    def are_weights(self) -> bool:
        return "weight" in self.title

    @property
    def drawn(self) -> Floats:
        """Without the zeros that only say that a block is empty."""
        can_be_zero = self.are_weights or self.title == BALANCE
        return self.values if can_be_zero else np.where(self.values == 0, np.nan, self.values)


class _Edge(NamedTuple):
    """The rows or the columns of a matrix."""

    groups: Ints  # of each in turn
    nodes: Ints | None = None
    title: str = ""


def ties_and_pairs(
    data: Observed, rows: sparse.csr_array, columns: sparse.csr_array
) -> tuple[Floats, Floats]:
    """The observed ties and ordered pairs from some sets of nodes to others, given as nodes by sets."""
    ties, pairs = (rows.T @ tie_matrix(data) @ columns).toarray(), np.zeros((rows.shape[1], columns.shape[1]))
    for senders, receivers in data.ends:
        selves = np.flatnonzero(senders & receivers)
        pairs += np.outer(senders @ rows, receivers @ columns) - (rows[selves].T @ columns[selves]).toarray()
    hidden = data.hidden_sources, data.hidden_targets
    for sources, targets in (hidden, hidden[::-1])[: 2 - data.directed]:
        pairs -= (rows[sources].T @ columns[targets]).toarray()
    return ties, pairs


def balance(data: Observed, rows: sparse.csr_array, columns: sparse.csr_array) -> Floats:
    """Like the share of pairs tied, where a negative tie counts -1. NaN where there is no tie."""
    ties, pairs = ties_and_pairs(data, rows, columns)
    signs = tie_matrix(data, np.where(np.asarray(data.weights) < 0, -1.0, 1.0))
    return np.where(ties > 0, ratio((rows.T @ signs @ columns).toarray(), pairs), np.nan)


def _scale_bar(ax: Axes, image: Any, title: str, shape: tuple[int, ...]) -> None:
    (height, width), long = shape, _longer_side(shape)
    bounds = width + 0.04 * long, 0.25 * height, 0.028 * long, 0.5 * height
    bar = ax.figure.colorbar(image, cax=ax.inset_axes(bounds, transform=ax.transData))
    style.tidy(bar.ax, y=title + " (log scale)" * isinstance(image.norm, LogNorm), spines=())
    if isinstance(image.norm, LogNorm):
        is_narrow = image.norm.vmax < 100 * image.norm.vmin  # type: ignore[operator]
        bar.ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if is_narrow else (1,)))
        bar.ax.yaxis.set_minor_formatter(NullFormatter())
        bar.ax.tick_params(which="minor", length=0)
    style.readable_numbers(bar.ax.yaxis)


def signed_scale(values: Floats) -> Normalize:
    """For many small cells: even about zero, and by square roots, so that a sparse cell still shows its sign."""
    high = abs(values).max(initial=0) or 1.0
    return FuncNorm((lambda x: np.sign(x) * np.sqrt(abs(x)), lambda x: x * abs(x)), -high, high)


def _aspect(shape: tuple[int, ...]) -> float:
    """A cell's height over its width: square, unless the matrix would be a thin strip."""
    slope = max(shape[0], 1) / max(shape[1], 1)
    return float(np.clip(slope, 1 / _MOST_OBLONG, _MOST_OBLONG) / slope)


def _longer_side(shape: tuple[int, ...]) -> float:
    """In widths of a cell."""
    return max(shape[0] * _aspect(shape), shape[1], 1)


def _cell_width(ax: Axes, shape: tuple[int, ...], share: float) -> float:
    """In points, if the matrix may take this share of the axes."""
    across, down = share * style.size_in_points(ax)
    return float(min(across / max(shape[1], 1), down / (max(shape[0], 1) * _aspect(shape))))


def _frame(
    ax: Axes, groups: Groups, rows: _Edge, columns: _Edge, note: str, names: Names | None = None
) -> None:
    """Bands of colour, names and titles above and beside a matrix with a unit for each row and column."""
    shape = height, width = max(len(rows.groups), 1), max(len(columns.groups), 1)
    aspect, cell = _aspect(shape), _cell_width(ax, shape, 0.75)
    band = _longer_side(shape) * 0.022 * bool(groups.k)
    style.bare(ax).xaxis.tick_top()
    n_unnamed = 0
    for axis, edge, unit, thickness in (
        ("x", columns, cell, band / aspect),
        ("y", rows, cell * aspect, band),
    ):
        size = len(edge.groups)
        if groups.k and size:
            groups.strip(ax, axis, edge.groups, unit * size, thickness)
        if names is not None and edge.nodes is not None:
            n_asked = int(names.is_wanted[edge.nodes].sum()) * names.are_asked_for
            n_unnamed = max(n_unnamed, n_asked - name_along(ax, axis, edge.nodes, names, unit * size))
    style.note(ax, " ".join([note, *left_out(n_unnamed)]))
    ax.plot([0, width, width, 0, 0], [0, 0, height, height, 0], color=style.FAINT, lw=0.7, clip_on=False)
    right = width + 0.25 * _longer_side(shape) * bool(ax.child_axes)  # the scale bar stays within the axes
    ax.set(xlim=(-1.25 * band, right), ylim=(height, -1.25 * band / aspect), aspect=aspect)
    if rows.title:
        middle = (1.25 * band + width / 2) / (1.25 * band + right)
        ax.set_ylabel(style.label(rows.title, 40), **style.plain(style.TEXT))
        ax.set_title(style.label(columns.title, 40), x=middle, **style.plain(style.TEXT))


def _tie_colours(groups: Groups, data: Observed, rows: Ints, columns: Ints) -> Floats:
    one, other = groups.strongest[data.sources], groups.strongest[data.targets]
    colours = np.where(((one == other) & (one >= 0))[:, None], groups.colours[one], to_rgba("#555555"))
    if data.weights is not None and data.n_edges:
        if (data.weights < 0).any():  # some groups' colours are near red, so the sign alone decides
            colours = np.asarray(SIGNS(np.where(data.weights < 0, 0.0, 1.0)))
        sizes, rank = np.unique(
            abs(data.weights), return_inverse=True
        )  # by rank: a few are often far heavier
        colours[:, 3] = 0.25 + 0.75 * (rank + 1) / len(sizes)
    edges = tie_matrix(data, np.arange(1.0, data.n_edges + 1))[rows][:, columns].toarray().astype(np.int64)
    return np.asarray(np.vstack([np.zeros(4), colours])[edges])


def matrix_shape(graph: Graph) -> tuple[int, int]:
    """With two modes, the first side has the rows and the second the columns."""
    n_columns = graph.n_nodes if graph.side_of is None else int(graph.side_of.sum())
    return graph.n_nodes - n_columns * (graph.side_of is not None), n_columns


def matrix_inches(graph: Graph) -> tuple[float, float]:
    """The size of a figure: shaped like its matrix, with room to name every node if they are few."""
    shape = matrix_shape(graph)
    wanted = max(shape) * 1.05 * style.NAME_POINTS / 72
    cell = (max(wanted, 4.2) if wanted <= _MOST_INCHES else 5.0) / _longer_side(shape)
    return max(shape[1] * cell / 0.75, 4.0), max(shape[0] * cell * _aspect(shape) / 0.75, 3.0) + 0.8


def _pooled(nodes: Ints, n_nodes: int) -> tuple[sparse.csr_array, int]:
    """Nodes by the cells along an edge, and how many nodes a cell holds."""
    per_cell = 1 if len(nodes) <= MOST_CELLS else math.ceil(len(nodes) / (0.6 * MOST_CELLS))
    cells = np.arange(len(nodes)) // per_cell
    return incidence(nodes, cells, n_nodes, math.ceil(len(nodes) / per_cell)), per_cell


def draw_matrix(ax: Axes, subject: Any, *, labels: Labels = None) -> None:
    groups = groups_of(subject)
    names, has_signs = chosen_names(groups.graph, labels), bool(negative_ties(groups.graph).any())
    graph, data, order = groups.graph, observe(groups.graph), groups.order(groups.graph.degrees)
    rows, columns, titles, notes = order, order, ["", ""], ["Rows send ties to columns."] * graph.directed
    if data.side is not None:
        rows, columns, titles = (
            order[data.side[order] == 0],
            order[data.side[order] == 1],
            list(graph.side_names),
        )
        data, notes = data.undirected(), ["A tie may run either way."] * graph.directed
    (by_row, tall), (by_column, wide) = _pooled(rows, graph.n_nodes), _pooled(columns, graph.n_nodes)
    ties, pairs = ties_and_pairs(data, by_row, by_column)
    extent = 0, ties.shape[1] * wide, ties.shape[0] * tall, 0
    placing: dict[str, Any] = {"extent": extent, "interpolation": "none", "origin": "upper"}
    if graph.unobserved:
        possible = np.outer(by_row.sum(axis=0), by_column.sum(axis=0)) - (by_row.T @ by_column).toarray()
        tint = np.tile(to_rgba(UNOBSERVED), (*pairs.shape, 1))
        tint[..., 3] = ratio(possible - pairs, possible)
        ax.imshow(tint, gid="unobserved", **placing)
        notes.append("Peach cells were not observed.")
    if tall == wide == 1 and ties.size:
        ax.imshow(_tie_colours(groups, data, rows, columns), gid="ties", **placing)
        notes += ["Positive ties are blue, and negative ties red."] * has_signs
    elif data.n_edges:
        if has_signs:
            cells = np.ma.masked_invalid(balance(data, by_row, by_column))
            image = ax.imshow(cells, SIGNS, signed_scale(cells.compressed()), gid="ties", **placing)
        else:
            cells = np.ma.masked_equal(ratio(ties, pairs), 0)
            scale = LogNorm(min(np.quantile(cells.compressed(), 0.02), cells.max() / 10), cells.max())
            image = ax.imshow(cells, _DOTS, scale, gid="ties", **placing)
        _scale_bar(ax, image, BALANCE if has_signs else SHARE, matrix_shape(graph))
        notes.append(f"Each cell pools {tall:,} by {wide:,} nodes.")
    if groups.k <= _MOST_OUTLINED:
        for rule, along, across in ((ax.hlines, rows, columns), (ax.vlines, columns, rows)):
            bounds = np.flatnonzero(np.diff(groups.strongest[along])) + 1
            rule(bounds, 0, len(across), color=style.MUTED, lw=0.4, alpha=0.5)
    left, top = (
        _Edge(groups.strongest[nodes], nodes, title)
        for nodes, title in zip((rows, columns), titles, strict=True)
    )
    _frame(ax, groups, left, top, " ".join(notes), names)


def block_values(subject: Any, layer: tuple[Floats, str] | None = None) -> Blocks:
    """The fit's own value for pairs of the first groups; or else, or if that would hide signs, one from the ties.

    With two modes, rows are the groups on the first side and columns those on the second. Directed ties run
    both ways, so their matrix stays square, and a cell within one side has no value.
    """
    groups, own = (
        groups_of(subject),
        layer or (subject._block_figure() if isinstance(subject, Result) else None),
    )
    graph, most = groups.graph, _MOST_BLOCKS if own else _MOST_COMMUNITIES
    side, present = None if graph.directed else graph.side_of, on_sides(graph, groups.members, groups.k)
    rows, columns = (np.arange(groups.k) if side is None else np.flatnonzero(present[at]) for at in (0, 1))
    rows, columns = rows[:most], columns[:most]
    has_signs = layer is None and bool(negative_ties(graph).any())
    if own is None or (has_signs and "weight" not in own[1]):
        node, group, _ = groups.members
        kept = [slice(None) if side is None else side[node] == at for at in (0, 1)]
        senders, receivers = (incidence(node[some], group[some], graph.n_nodes, groups.k) for some in kept)
        ends = observe(graph), senders[:, rows], receivers[:, columns]
        if has_signs:
            return Blocks(balance(*ends), BALANCE, rows, columns)
        return Blocks(ratio(*ties_and_pairs(*ends), np.nan), SHARE, rows, columns)
    values, can_be_tied = own[0][np.ix_(rows, columns)], present[:, rows].T @ present[::-1, columns]
    return Blocks(np.where(can_be_tied, values, np.nan), own[1], rows, columns)


def short(value: float, is_roomy: bool = True) -> str:
    """A block's value. Only 0 is written as 0, and only 1 as 1."""
    if abs(value) >= 1e4:
        rounded = float(f"{value:.2g}")
        unit, mark = next(scale for scale in _LARGE if abs(rounded) >= scale[0])
        return f"{rounded / unit:g}{mark}" if abs(rounded) < 1e12 else f"{value:.0e}"
    if abs(value) >= 10:
        return f"{value:,.0f}"
    if 0 < abs(value) < (1e-4 if is_roomy else 0.005):
        return ("<.0001" if is_roomy else "<.01") if value > 0 else f"{value:.0e}"
    return style.short_of_one(value, ".2g" if is_roomy or not value else ".2f")


def shade_blocks(ax: Axes, values: Floats, has_numbers: bool, are_negative: bool = False) -> AxesImage:
    """`are_negative` says that the values are of negative ties alone."""
    k, known = max(values.shape), values[np.isfinite(values)]
    high, positive = abs(known).max(initial=0) or 1.0, known[known > 0]
    is_signed = bool((known < 0).any())
    scale = Normalize(-high if is_signed else 0, high)
    if (
        len(positive)
        and not is_signed
        and (high < 0.05 or not has_numbers)
        and high > 30 * np.median(positive)
    ):
        scale = LogNorm(max(positive.min(), high / 1e4), high)
    shades = SIGNS if is_signed else _NEGATIVE if are_negative else _SHADES
    image = ax.imshow(
        values,
        shades,
        scale,
        extent=(0, values.shape[1], len(values), 0),
        interpolation="none",
        origin="upper",
    )
    for row, column in np.argwhere(np.isfinite(values)) if has_numbers else []:
        value = values[row, column]
        look = style.plain(style.TEXT if k <= 6 else 6.5, style.ink_on(shades(scale(value))))
        ax.text(column + 0.5, row + 0.5, short(value, k <= 6), ha="center", va="center", **look)
    return image


def draw_blocks(ax: Axes, subject: Any) -> None:
    groups, blocks = groups_of(subject), block_values(subject)
    values, (_, title, rows, columns) = blocks.drawn, blocks
    _scale_bar(ax, shade_blocks(ax, values, _cell_width(ax, values.shape, 0.8) >= 19), title, values.shape)
    notes = ["Rows send ties to columns."] * groups.graph.directed
    notes += ["A blank block has no ties."] * bool(np.isnan(values).any())
    n_shown = len(np.union1d(rows, columns))
    notes += [f"The first {n_shown} of {groups.k:,} groups."] * (n_shown < groups.k)
    titles = ("", "") if groups.graph.side_of is None or groups.graph.directed else groups.graph.side_names
    _frame(ax, groups, _Edge(rows, None, titles[0]), _Edge(columns, None, titles[1]), " ".join(notes))
