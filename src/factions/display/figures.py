"""Which figures apply to what, and drawing or saving one."""

import inspect
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from factions.base.arrays import run_starts
from factions.base.errors import InputError
from factions.base.words import shown
from factions.display.alternatives import what_it_shows
from factions.display.captions import describe
from factions.display.drawing import (
    alluvial,
    answers,
    fits,
    hierarchy,
    layers,
    matrices,
    memberships,
    network,
    panels,
    sides,
    style,
    trees,
)
from factions.display.drawing.groups import groups_of, is_signed
from factions.display.profiles import keeps_sides_apart
from factions.evaluate.assessing import Assessment, NumberAssessment, Ranking
from factions.evaluate.checking import FitCheck
from factions.evaluate.comparing import Comparison
from factions.evaluate.refitting import Stability
from factions.evaluate.tracking.result import Tracking
from factions.fitting.fitted import FittedResult
from factions.fitting.overlapping import OverlappingResult
from factions.fitting.result import Result
from factions.graph.graph import Graph
from factions.methods.girvan_newman.explanation import Explanation
from factions.runtime.files import check_destination, whole_file

FIGURE_FORMATS = (".png", ".svg", ".pdf")
_MOST_GROUPS_IN_BARS, _MOST_GROUPS_AS_DISCS = 100, 1000  # beyond these, those figures tell little
_MOST_NODES_IN_PANELS = 1000  # and so do small pictures of more nodes


class _Kind(NamedTuple):
    draw: Callable[..., None]
    width: float  # in inches
    height: float


KINDS = {
    "network": _Kind(network.draw_network, 7.0, 5.4),
    "sides": _Kind(sides.draw_sides, 7.0, 5.4),
    **{kind: _Kind(panels.drawer(split), 7.9, 3.7) for kind, split in panels.SPLITS.items()},
    "matrix": _Kind(matrices.draw_matrix, 6.6, 5.6),
    "blocks": _Kind(matrices.draw_blocks, 6.0, 5.0),
    "layers": _Kind(layers.draw_layers, 7.0, 2.8),
    "membership": _Kind(memberships.draw_membership, 7.0, 3.4),
    "triangle": _Kind(memberships.draw_triangle, 6.2, 5.0),
    "dendrogram": _Kind(trees.draw_dendrogram, 6.5, 4.5),
    "hierarchy": _Kind(hierarchy.draw_hierarchy, 6.8, 6.0),
    "explanation": _Kind(trees.draw_explanation, 7.0, 5.0),
    "selection": _Kind(fits.draw_selection, 7.0, 3.2),
    "convergence": _Kind(fits.draw_convergence, 5.5, 3.2),
    "stability": _Kind(answers.draw_stability, 7.0, 3.2),
    "fit": _Kind(answers.draw_fit_check, 6.5, 3.6),
    "null": _Kind(answers.draw_null, 6.0, 3.2),
    "differences": _Kind(answers.draw_differences, 6.0, 3.4),
    "ranking": _Kind(answers.draw_ranking, 6.5, 2.0),
    "alluvial": _Kind(alluvial.draw_alluvial, 6.2, 4.2),
    "comparison": _Kind(answers.draw_comparison, 6.5, 2.8),
}
_FIXED_KINDS = {
    Explanation: ("explanation",),
    Stability: ("stability",),
    FitCheck: ("fit",),
    Ranking: ("ranking",),
    Tracking: ("alluvial",),
    Comparison: ("comparison",),
}


def _views(graph: Graph) -> dict[str, bool]:
    """The figures for what a plain picture of the network would pool or hide."""
    applies = {"waves": graph.times, "relations": graph.layers, "signs": is_signed(graph)}
    tells = {kind: graph.n_nodes <= _MOST_NODES_IN_PANELS for kind in applies if applies[kind]}
    if graph.side_of is not None:
        tells["sides"] = graph.n_edges > 0 and max(matrices.matrix_shape(graph)) <= sides.MOST_ROWS
    return tells


def _led_by(first: Iterable[str], tells: dict[str, bool]) -> dict[str, bool]:
    return {kind: True for kind in first if tells.get(kind)} | tells


def _graph_kinds(graph: Graph) -> dict[str, bool]:
    views = _views(graph)
    return _led_by([*views, *["matrix"] * ("sides" in views)], {"network": True, "matrix": True} | views)


def _result_kinds(result: Result) -> dict[str, bool]:
    graph, k = result.graph, result.k
    views = _views(graph)
    tells = {"network": True} | views
    if (tree := result._dendrogram) is not None and graph.n_edges:
        tells["dendrogram"] = tree.most > tree.fewest
    if k and result._levels and graph.n_edges:
        tells["hierarchy"] = len(result._levels) > 1
    tells["matrix"] = graph.n_edges > 0
    if k:
        tells["blocks"] = k > 1 and graph.n_edges > 0
        tells |= {"layers": k > 1} if result._layer_figures() else {}
        tells["membership"] = 1 < k <= _MOST_GROUPS_IN_BARS and isinstance(result, FittedResult)
    if k == 3:
        nodes = groups_of(result).shares.node
        tells["triangle"] = len(nodes) > len(run_starts(nodes))
    if isinstance(result, FittedResult) and fits.criteria(result):
        tells["selection"] = len(result.tried) > 1
    if isinstance(result, OverlappingResult):
        tells["convergence"] = len(result.objective_trace) > 1
    # A layout pulls tied nodes together, so it hides groups whose ties go elsewhere.
    is_hidden = k > 1 and (result._ties_leave_groups or keeps_sides_apart(result))
    is_crowded = graph.n_nodes > network.MOST_NODES and not 1 < k <= _MOST_GROUPS_AS_DISCS
    first = ["layers"] * bool(graph.layers) + ["hierarchy"] * (k > 0 and result._block_figure() is not None)
    first += [*views, "matrix"] if "sides" in views else ["matrix"] if is_hidden else views
    return _led_by([*first, *["matrix"] * is_crowded], tells)


def _possible(subject: Any) -> dict[str, bool]:
    """The kinds that can be drawn, and whether each has anything to tell."""
    if isinstance(subject, Result):
        return _result_kinds(subject)
    if isinstance(subject, Graph):
        return _graph_kinds(subject)
    if isinstance(subject, Assessment):
        graph = subject._ties.graph
        is_small = graph.n_nodes <= network.MOST_NODES
        test = {"differences": True} if isinstance(subject, NumberAssessment) else {}
        test = test | {"null": True} if subject.n_permutations else {}
        return test | {"blocks": True, "matrix": True, "network": is_small} | _views(graph)
    if type(subject) not in _FIXED_KINDS:
        raise InputError(f"There is no figure of a {type(subject).__name__}. Give a graph, result or answer.")
    return dict.fromkeys(_FIXED_KINDS[type(subject)], True)


def kinds(subject: Any) -> tuple[str, ...]:
    """The figures worth showing, the most telling first. `plot` also draws trivial ones, such as one block."""
    return tuple(kind for kind, tells in _possible(subject).items() if tells)


def _chosen(subject: Any, kind: str | None) -> str:
    possible = list(_possible(subject))
    if kind == "layers" and kind not in possible and "relations" in possible:
        return "relations"  # there are no blocks by layer, so the layers themselves are meant
    if kind is not None and kind not in possible:
        what = type(subject).__name__
        raise InputError(f"This {what} has no '{shown(kind)}' figure. Choose from: {', '.join(possible)}.")
    return kind or possible[0]


def caption(subject: Any, kind: str | None = None) -> str:
    """How to read the figure, in a sentence or two."""
    return describe(subject, _chosen(subject, kind))


def alt_text(subject: Any, kind: str | None = None) -> str:
    """What this very figure shows, for a reader who cannot see it."""
    kind = _chosen(subject, kind)
    return what_it_shows(subject, kind) or describe(subject, kind)


def options_of(subject: Any, kind: str | None = None) -> list[str]:
    return ["title", *list(inspect.signature(KINDS[_chosen(subject, kind)].draw).parameters)[2:]]


def first_taking(subject: Any, options: Iterable[str]) -> str | None:
    """The most telling kind that has these options, so that `pos=` alone asks for a picture of the network."""
    return next((kind for kind in kinds(subject) if set(options) <= set(options_of(subject, kind))), None)


def _new_axes(subject: Any, kind: str) -> Axes:
    _, width, height = KINDS[kind]
    if kind == "dendrogram":
        height = max(height, 2.3 + 0.09 * min(trees.n_leaves(subject), trees.MOST_LEAVES))
    elif kind == "matrix":
        width, height = matrices.matrix_inches(groups_of(subject).graph)
    elif kind == "sides":
        width, height = sides.inches(groups_of(subject).graph)
    elif kind in panels.SPLITS:
        width, height = panels.inches(groups_of(subject).graph, kind)
    elif kind == "layers":
        height *= layers.n_rows(subject)
    elif kind == "fit":
        height = max(height, 0.65 * len(subject.table))
    elif kind == "ranking":
        height = max(height, 1.0 + 0.25 * min(len(subject), answers.MOST_ROWS))
    elif kind == "explanation":
        height = float(np.clip(1.0 + 1.1 * subject.nodes["level"].max(), 3.0, 9.0))
    figure = style.NotebookFigure((width, height), facecolor="white", layout="constrained")
    # Drawing measures the axes before the layout has run, so they start near their final size.
    grid = figure.add_gridspec(left=0.01, right=0.99, bottom=0.01, top=0.99)
    return figure.add_subplot(grid[0], facecolor="white")


def plot(
    subject: Any, kind: str | None = None, ax: Axes | None = None, *, title: str | None = None, **options: Any
) -> Figure:
    """Draw one figure, into `ax` if given. Without `kind`, it is the most telling one."""
    kind = _chosen(subject, kind or first_taking(subject, options))
    draw, accepted = KINDS[kind].draw, options_of(subject, kind)
    if unknown := sorted(set(options).difference(accepted)):
        raise InputError(f"The {kind} figure has no option '{unknown[0]}'. It takes: {', '.join(accepted)}.")
    if ax is not None and not isinstance(ax, Axes):
        raise InputError(f"ax must be one Matplotlib Axes, not a {type(ax).__name__}.")
    ax = _new_axes(subject, kind) if ax is None else ax
    draw(ax, subject, **options)
    if title is not None:
        has_heading = ax.get_title() or kind in ("dendrogram", "selection", "null", "differences", "ranking")
        ax.set_title(style.label(title, 90), loc="left", pad=24 if has_heading else 6, **style.plain(11))
    return ax.figure.figure  # the whole figure, if `ax` is in a subfigure


def save_figure(subject: Any, path: str | os.PathLike[str], kind: str | None = None, **options: Any) -> None:
    """Write a figure, whole or not at all. The extension picks the format."""
    suffix = Path(path).suffix.lower()
    if suffix not in FIGURE_FORMATS:
        raise InputError(f"Cannot draw to {path}: end its name with one of {', '.join(FIGURE_FORMATS)}.")
    check_destination(path)
    figure = plot(subject, kind, **options)
    with whole_file(path) as stream:
        figure.savefig(stream, format=suffix[1:], dpi=style.DPI, bbox_inches="tight", pad_inches=0.08)


def save_figures(subject: Any, kind_of: dict[str, str | None], **options: Any) -> None:
    """Write a figure to each path. An option goes to those that take it, and is refused if none does."""
    chosen = {path: kind or first_taking(subject, options) for path, kind in kind_of.items()}
    taken = {path: set(options_of(subject, kind)) for path, kind in chosen.items()}
    unused = set(options).difference(*taken.values())
    for path, kind in chosen.items():
        save_figure(
            subject, path, kind, **{name: options[name] for name in options if name in taken[path] | unused}
        )
