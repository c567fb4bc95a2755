"""The network, node by node or as a graph of its groups."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from scipy.spatial import KDTree

from factions.base.arrays import Floats
from factions.base.errors import InputError
from factions.base.seeds import Seed, drawn_seed
from factions.display.drawing import marks, style
from factions.display.drawing.groups import Groups, groups_of, negative_ties
from factions.display.drawing.naming import Labels, Names, chosen_names, place_names
from factions.display.layout import graph_of_groups, layout, main_ties, spaced
from factions.fitting.result import Result
from factions.graph.graph import Graph
from factions.io.positions import positions

MOST_NODES = 5000  # beyond this, a result is drawn as its groups
_MOST_IN_KEY, _MOST_GROUPS_SPACED, _FEW_GROUP_TIES = 20, 1000, 200
_STRETCH = 1.4  # how far a graph of groups may be drawn out to fill the axes
ALL_NAMES, _MOST_WITH_NAMES, _HUB_NAMES = 40, 200, 16  # nodes: all are named; the hubs are; how many hubs
_KEY_WIDTH = 80  # points; most keys fit


class Places(NamedTuple):
    """In data units."""

    nodes: Floats
    frame: Floats  # what the axes must hold


def places_of(graph: Graph, pos: Any, seed: Seed) -> Places:
    if pos is None:
        return Places(points := layout(graph, drawn_seed(seed)), points)
    if seed != 0:
        raise InputError("Give pos or seed, not both: each says where the nodes go.")
    return Places(*positions(graph, pos))


def is_drawn_as_groups(subject: Any) -> bool:
    return isinstance(subject, Result) and subject.graph.n_nodes > MOST_NODES and subject.k > 1


def add_key(ax: Axes, groups: Groups, shows_sides: bool = True, is_fixed: bool = False) -> float:
    """Returns the width that it takes. If fixed, that is the same with any key or none, so that nodes stay put."""
    width = style.size_in_points(ax)[0]
    least = min(_KEY_WIDTH, width / 2)
    shows_sides = shows_sides and groups.graph.side_of is not None
    if not groups.k and not shows_sides:
        return float(least * is_fixed)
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
    if shows_sides:
        sizes = np.bincount(np.asarray(groups.graph.side_of), minlength=2)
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
    taken = least if is_fixed else float(np.clip(max(map(style.text_width, texts)) + 22, least, width / 2))
    placing = {"loc": "center left", "bbox_to_anchor": (1 - taken / width, 0.5), "borderaxespad": 0}
    style.key(ax, dots, texts, handlelength=1, **placing, **heading)
    return float(taken)


def draw_nodes(
    ax: Axes,
    groups: Groups,
    places: Places,
    names: Names,
    ties: Graph,
    *,
    key_width: float = 0,
    widest: float | None = None,
    most_ties: int = marks.MOST_EDGES,
) -> list[str]:
    """The groups' nodes with the ties of this graph, which may be one layer of theirs. Gives the notes to go below."""
    graph, n_nodes = groups.graph, groups.graph.n_nodes
    page = marks.framing(ax, places.frame, np.minimum((26, 22), 0.07 * style.size_in_points(ax)), key_width)
    points = page.points(places.nodes)
    radius = 0.6 if n_nodes > MOST_NODES else min(11, page.room.max() / 38)
    if 1 < n_nodes <= MOST_NODES:
        share = 0.46 if n_nodes <= ALL_NAMES or n_nodes > _MOST_WITH_NAMES else 0.36  # leaves room for names
        radius = max(min(share * float(np.quantile(KDTree(points).query(points, [2])[0], 0.15)), radius), 1.3)
    notes = marks.add_ties(
        page, ties, points, radius, marks.heaviest([ties]) if widest is None else widest, most_ties
    )
    discs, of_pies = marks.add_nodes(page, groups, points, radius)
    named = names.among(np.argsort(-graph.degrees, kind="stable"))
    if not names.are_asked_for and n_nodes > ALL_NAMES:
        named = named[: _HUB_NAMES * (n_nodes <= _MOST_WITH_NAMES)]
        place_names(page, discs, named, names)
        return notes + of_pies + ["Only nodes with many ties are named, and ringed."] * (len(named) > 0)
    return notes + of_pies + place_names(page, discs, named, names)


def _fitted(points: Floats, room: Floats, margin: Floats) -> Floats:
    if not len(points):
        return points
    low, high = points.min(axis=0), points.max(axis=0)
    scales = np.maximum(room - 2 * margin, 0.3 * room) / np.maximum(high - low, 1e-9)
    return np.asarray(room / 2 + (points - (low + high) / 2) * np.minimum(scales, _STRETCH * scales.min()))


def _draw_groups(page: marks.Page, result: Result, groups: Groups, labels: Labels, seed: int) -> list[str]:
    summary, room = graph_of_groups(result, seed), page.room
    radii = np.sqrt(summary.sizes / summary.sizes.sum() * 0.16 * room.min() ** 2 / np.pi)
    radii = np.maximum(radii, 0.8)
    margin = np.full(2, radii.max() + 8)
    points = _fitted(summary.positions, room, margin)
    for _ in range(3 * (groups.k <= _MOST_GROUPS_SPACED)):
        points = _fitted(spaced(points, radii * 1.2 + 1), room, margin)
    kept, lines = np.arange(len(summary.ties)), "Wider lines stand for more ties."
    if len(kept) > _FEW_GROUP_TIES:
        kept = main_ties(summary.sources, summary.targets, 3)[: marks.MOST_EDGES]
        lines = "Lines join each group to the three that it has most ties with."
    widths = 0.3 + 5 * np.sqrt(summary.ties[kept] / np.r_[1, summary.ties, summary.inside].max())
    ends = points[summary.sources[kept]], points[summary.targets[kept]]
    marks.add_lines(page, *ends, widths, 2 * summary.negative[kept] > summary.ties[kept])
    discs = marks.add_discs(page, marks.Discs(points, radii, groups.colours[:-1]))
    if labels is not False:
        named = np.argsort(-summary.sizes, kind="stable")[: None if labels else _MOST_IN_KEY]
        named = named if labels else named[radii[named] > 4]
        place_names(page, discs, named, Names(groups.names, np.ones(groups.k, bool), bool(labels)))
    return [
        f"{result.graph.n_nodes:,} nodes are too many to draw: each disc is one of the {groups.k:,} groups, "
        f"with area by size. {lines}",
        *["A line is red and dashed if most of its ties are negative."]
        * bool(negative_ties(result.graph).any()),
    ]


def draw_network(
    ax: Axes, subject: Any, *, pos: Any = None, labels: Labels = None, legend: bool = True, seed: Seed = 0
) -> None:
    groups = groups_of(subject)
    names = chosen_names(groups.graph, labels)
    as_groups = is_drawn_as_groups(subject) and pos is None and isinstance(labels, bool | None)
    key_width = add_key(ax, groups, not as_groups, pos is not None) if legend else 0
    if as_groups:
        notes = _draw_groups(marks.blank_page(ax, key_width), subject, groups, labels, drawn_seed(seed))
    else:
        places = places_of(groups.graph, pos, seed)
        notes = draw_nodes(ax, groups, places, names, groups.graph, key_width=key_width)
    notes += ["No communities were found."] * (isinstance(subject, Result) and not groups.k)
    style.bare(ax, " ".join(notes))
