"""A dendrogram, and the search from one root that explains betweenness."""

from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from factions.base.arrays import Flags, Floats, Ints, pair_keys
from factions.base.words import counted
from factions.display.drawing import style
from factions.display.drawing.groups import groups_of, negative_ties
from factions.display.drawing.naming import Labels, chosen_names
from factions.fitting.dendrogram import Dendrogram
from factions.fitting.result import Result
from factions.graph.graph import Graph
from factions.methods.girvan_newman.explanation import Explanation

MOST_LEAVES, _FEW_LEAVES = 90, 60
_MOST_EDGES, _MOST_CREDITS = 4000, 24


def _tree(result: Result) -> Dendrogram:
    assert result._dendrogram is not None
    return result._dendrogram


def n_leaves(result: Result) -> int:
    """Every piece if they can be told apart, and otherwise a cut somewhat finer than the chosen one."""
    most = _tree(result).most
    return most if most <= MOST_LEAVES else min(most, max(_FEW_LEAVES, result.k + result.k // 2))


def _branches(result: Result, depth: int) -> tuple[list[int], list[Any], list[int]]:
    """The leaves from the top down, each named by one of its nodes; then lines, and the group of each."""
    tree = _tree(result)
    rows = slice(tree.n_nodes - depth, None)
    joins = list(zip(tree.joins.kept[rows].tolist(), tree.joins.absorbed[rows].tolist(), strict=True))
    below = {leaf: [leaf] for leaf in np.unique(tree.labels(depth)).tolist()}
    group = {leaf: int(result._strongest[leaf]) for leaf in below}
    for kept, absorbed in joins:
        below[kept] += below.pop(absorbed)
    leaves = [leaf for root in sorted(below, key=group.__getitem__) for leaf in below[root]]
    tips = {leaf: (depth + 0.5, row + 0.5) for row, leaf in enumerate(leaves)}
    lines, owners = [], []

    def grow(cluster: int, x: float, y: float) -> None:
        tip_x, tip_y = tips.pop(cluster)
        turn = min(max(x, result.k), tip_x)  # a branch takes its group's colour at the cut
        lines.extend([[(tip_x, tip_y), (turn, tip_y), (turn, tip_y)], [(turn, tip_y), (x, tip_y), (x, y)]])
        owners.extend([group[cluster] if tip_x > result.k else -1, group[cluster] if x > result.k else -1])

    for done, (kept, absorbed) in enumerate(joins):
        fork = depth - done - 0.5, (tips[kept][1] + tips[absorbed][1]) / 2
        grow(kept, *fork)
        grow(absorbed, *fork)
        tips[kept] = fork
    for root in list(tips):
        grow(root, 0.85 * tree.fewest, tips[root][1])
    return leaves, lines, owners


def draw_dendrogram(ax: Axes, result: Result, *, labels: Labels = None) -> None:
    tree, depth, height = _tree(result), n_leaves(result), style.size_in_points(ax)[1]
    leaves, lines, owners = _branches(result, depth)
    sizes = np.bincount(tree.labels(depth))
    texts, is_wanted, _ = chosen_names(result.graph, labels)
    names = [
        (texts[leaf] if is_wanted[leaf] else "") if sizes[leaf] == 1 else f"{sizes[leaf]:,} nodes"
        for leaf in leaves
    ]
    share = min(0.28, 95 / height)
    curve, branches = (
        style.panel(ax, 0, 1 - share, 0.9, share),
        style.panel(ax, 0, 0, 0.9, 1 - share - 10 / height),
    )
    colours = groups_of(result).colours.copy()
    colours[-1] = 0.35, 0.35, 0.35, 1
    width = float(np.clip(120 / depth, 0.1, 1.5))
    drawn = LineCollection(lines, colors=colours[owners], linewidths=width, gid="branches")
    drawn.set_rasterized(len(lines) > style.MOST_VECTORS)
    branches.add_collection(drawn, autolim=False)
    counts = np.arange(tree.fewest, depth + 1)
    curve.plot(counts, tree.modularity_at(counts), color=style.INK, lw=1.2, marker="." if depth <= 40 else "")
    curve.plot(result.k, tree.modularity_at(result.k), "o", color=style.ACCENT, ms=5)
    curve.margins(y=0.15)
    curve.set_title(
        f"Cut at k = {result.k:,}: modularity {tree.modularity_at(result.k):.3f}",
        **style.plain(8, style.ACCENT),
    )
    style.tidy(curve, y="Modularity")
    shortened = f" (the tree is drawn as far as {depth:,})" * (depth < tree.most)
    style.tidy(branches, f"Number of communities{shortened}", spines=["bottom"])
    for part in (curve, branches):
        part.axvline(result.k, color=style.ACCENT, lw=0.8, ls="--")
        part.set_xlim(0.85 * tree.fewest, depth + 0.5)
        style.log_counts(part)
    curve.tick_params(labelbottom=False)
    branches.yaxis.tick_right()
    room = (1 - share) * height - 45
    fits = depth * style.NAME_POINTS <= room
    style.name_ticks(branches, "y", np.arange(depth * fits) + 0.5, names, depth, room)
    branches.set_ylim(depth + 0.3, 0)


def _rows(level: Ints, parents: Ints, children: Ints) -> Floats:
    """Across each level, from 0 to 1: nodes go in the order of the mean place of their parents."""
    across = np.full(len(level), 0.5)
    by_level = np.argsort(level[children], kind="stable")
    for edges in np.split(by_level, np.flatnonzero(np.diff(level[children][by_level])) + 1):
        nodes, which = np.unique(children[edges], return_inverse=True)
        wanted = np.bincount(which, across[parents[edges]]) / np.bincount(which)
        across[nodes[np.argsort(wanted, kind="stable")]] = (np.arange(len(nodes)) + 0.5) / len(nodes)
    return across


def _figure(value: Any) -> str:
    return f"{float(value):.4g}" if value < 10_000 else f"{Decimal(str(value)):.2g}"


def _are_negative(graph: Graph, edges: pd.DataFrame) -> Flags:
    sources, targets = (graph.ids.get_indexer(edges[end]) for end in ("source", "target"))
    keys = pair_keys(sources, targets, graph.n_nodes, graph.directed)
    return np.isin(
        keys, pair_keys(graph.sources, graph.targets, graph.n_nodes, graph.directed)[negative_ties(graph)]
    )


def _add_edges(ax: Axes, lines: Any, widths: Floats, is_negative: Flags, **look: Any) -> None:
    for some, own in (
        (~is_negative, look),
        (is_negative, {"colors": style.ACCENT, "ls": "--", "gid": "negative ties"}),
    ):
        if some.any():
            ax.add_collection(LineCollection(list(lines[some]), lw=widths[some], **own))


def draw_explanation(ax: Axes, explanation: Explanation) -> None:
    nodes, edges = explanation.nodes[explanation.nodes["level"] >= 0], explanation.edges
    edges = edges[edges["kind"] != "unreached"].sort_values("credit", ascending=False, kind="stable")
    sources, targets = (nodes.index.get_indexer(edges[end]) for end in ("source", "target"))
    level, credit = nodes["level"].to_numpy(), edges["credit"].to_numpy()
    is_path = (edges["kind"] == "parent-to-child").to_numpy()
    points = np.column_stack([_rows(level, sources[is_path], targets[is_path]), level])
    (width, height), counts = style.size_in_points(ax) * 0.9, np.bincount(level)
    ends, rank = (
        np.stack([points[sources], points[targets]], axis=1),
        edges.groupby(level[sources]).cumcount(),
    )
    is_drawn = is_path & ((is_path.sum() <= _MOST_EDGES) | (rank.to_numpy() <= _MOST_EDGES // len(counts)))
    paths, gaps = ends[is_drawn], width / counts[level]
    widths = 0.3 + 3 * np.sqrt(credit[is_drawn] / (credit.max(initial=0) or 1))
    alpha = float(np.clip(8 / np.sqrt(len(paths) + 1), 0.2, 0.6))
    is_negative = _are_negative(explanation.graph, edges)
    _add_edges(ax, paths, widths, is_negative[is_drawn], colors="#0072b2", alpha=alpha)
    if len(edges) <= 100:
        along = np.linspace(0, 1, 17)[:, None]
        bows = [a + (b - a) * along + (0, 1) * along * (1 - along) * abs(b - a)[0] for a, b in ends[~is_path]]
        _add_edges(
            ax, np.array(bows), np.full(len(bows), 0.6), is_negative[~is_path], colors=style.MUTED, ls=":"
        )
    is_roomy = bool(height / len(counts) >= 44)
    is_named = (gaps >= 24) & is_roomy
    areas = np.clip(np.minimum(gaps, height / len(counts)) * 0.6, 1, 7)[~is_named] ** 2
    ax.scatter(
        points[~is_named, 0],
        level[~is_named],
        s=areas,
        c=style.INK,
        lw=0,
        zorder=3,
        rasterized=len(nodes) > style.MOST_VECTORS,
    )
    for at in np.flatnonzero(is_named):
        name, count = (
            style.label(nodes.index[at], int(np.clip(gaps[at] / 5.6, 4, 24))),
            nodes["path_count"].iloc[at],
        )
        words = ("paths ", "credit ") if gaps.min() >= 56 else ("", "")
        lines = [name, words[0] + _figure(count)]
        if level[at]:
            lines.append(words[1] + _figure(round(nodes["credit"].iloc[at], 2)))
        box = {"boxstyle": "round,pad=0.3", "fc": "white", "ec": style.INK, "lw": 0.7}
        look = style.plain(8 if gaps.min() >= 56 else 6.5)
        ax.text(
            points[at, 0], level[at], "\n".join(lines), ha="center", va="center", bbox=box, zorder=4, **look
        )
    taken: list[Floats] = []
    scale, backing = (
        np.array([width, height / len(counts)]),
        {"fc": "white", "ec": "none", "pad": 0.8, "alpha": 0.85},
    )
    for (top, bottom), value in zip(paths[: _MOST_CREDITS * is_roomy], credit[is_drawn], strict=False):
        places = (top + (bottom - top) * share for share in (0.5, 0.62, 0.38))
        free = (
            spot for spot in places if all((abs(spot - other) * scale > (24, 9)).any() for other in taken)
        )
        if (place := next(free, None)) is not None:
            taken.append(place)
            look = style.plain(style.SMALL, style.ACCENT) | {"ha": "center", "va": "center", "bbox": backing}
            ax.text(place[0], place[1], _figure(round(value, 2)), **look)
    notes = ["Boxes: node, shortest paths from the root, credit. Red: an edge's credit."] * is_roomy
    if len(taken) < is_path.sum():
        notes.append("Wider edges have more credit." + " Only the highest are numbered." * bool(taken))
    if len(paths) < is_path.sum():
        notes.append(
            f"Of {is_path.sum():,} edges on shortest paths, each level shows those with most credit."
        )
    notes += ["Negative ties are red and dashed; paths use them like any other."] * bool(is_negative.any())
    if unreached := len(explanation.nodes) - len(nodes):
        notes.append(f"The root cannot reach {counted(unreached, 'node')}.")
    style.tidy(ax, y=f"Level: hops from {style.label(explanation.root)}", spines=())
    ax.set_xlabel("\n".join(notes), **style.plain(style.SMALL, style.MUTED))
    style.whole_numbers(ax.yaxis)
    ax.set(xlim=(-0.01, 1.01), ylim=(len(counts) - 0.6, -0.4), xticks=[])
