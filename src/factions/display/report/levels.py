"""The other levels of a hierarchy, from which the page makes their network, table, download and command."""

from typing import Any, cast

import numpy as np
import pandas as pd

from factions.archive.paragraph import reproduce
from factions.base.arrays import Ints, largest_first
from factions.base.errors import InputError
from factions.display.palette import group_colours
from factions.display.report.memberships import grouping_data
from factions.display.report.pictures import group_picture
from factions.display.report.sizes import holds_ties, is_large
from factions.display.report.stated import labelled
from factions.fitting.dendrogram import Dendrogram
from factions.fitting.result import Result
from factions.graph.matching import match_successors
from factions.graph.overlaps import incidence

# Edges times levels. A cut may sample its probabilities anew, which at this size was measured at about a second.
_MOST_WORK_CUTTING = 350_000
_LARGE_CUTS = 8  # of a large network's dendrogram, since each needs its own picture


def _every_cut(result: Result, tree: Dendrogram) -> dict[str, Any]:
    """The joins of a dendrogram, with a colour for each cluster that it can make."""
    n_nodes = result.graph.n_nodes
    position, spare = result._as_labels(result._strongest), int(result._numbers.max()) + 1 - result.k
    finer = np.arange(n_nodes - result.k)  # the joins that a finer cut undoes, each making one more cluster
    position[tree.joins.absorbed[finer]] = spare + n_nodes - 1 - finer
    joins = {"kept": tree.joins.kept.tolist(), "absorbed": tree.joins.absorbed.tolist()}
    return {
        "counts": list(range(tree.fewest, tree.most + 1)),
        "joins": joins | {"colours": group_colours(position.tolist())},
    }


def _colours(level: Result, reported: Result) -> list[str]:
    """A group keeps the colour of its counterpart among the reported ones."""
    own, theirs = (incidence(*each._members[:2], each.graph.n_nodes, each.k) for each in (level, reported))
    partners = match_successors(own, theirs, np.bincount(reported._members.community))
    spare = reported._numbers.max() + np.cumsum(partners < 0)
    return group_colours(np.where(partners < 0, spare, reported._numbers[partners]).tolist())


def _cuts(result: Result, counts: list[int]) -> dict[int, Result]:
    """The results that `cut` gives, with their probabilities, if that is quick."""
    if is_large(result) or result.graph.n_edges * len(counts) > _MOST_WORK_CUTTING:
        return {}
    try:
        return {count: cast(Any, result).cut(count) for count in counts}
    except InputError:
        return {}


def _pieces(levels: list[Ints]) -> Ints:
    """Each node's set of those that are together on every level. The levels are stored by these."""
    piece = np.zeros(len(levels[0]), np.int64)
    for labels in levels:
        piece = pd.factorize(piece * (labels.max() + 2) + labels + 1)[0]
    return piece


def _some_levels(result: Result, levels: list[Ints]) -> dict[str, Any] | None:
    by_count = {int(labels.max()) + 1: labels for labels in levels}
    others = {count: labels for count, labels in by_count.items() if count not in (0, result.k)}
    if not others:
        return None
    cuts, piece, stored = _cuts(result, list(others)), _pieces(list(others.values())), {}
    firsts = np.unique(piece, return_index=True)[1]
    for count, labels in others.items():
        level = cuts[count] if cuts else labelled(result.graph, labels)
        own = grouping_data(level) if cuts else {"groupOfPiece": labels[firsts].tolist()}
        own |= group_picture(level) if is_large(result) else {}
        stored[count] = own | {"names": None, "colours": _colours(level, result)}
    return {
        "counts": sorted([*others, result.k]),
        "stored": stored,
        "pieceOf": None if cuts else piece.tolist(),
        "lackProbabilities": not cuts and result._membership_is != "whole",
    }


def levels_data(result: Result) -> dict[str, Any] | None:
    """None if there is only one level, or if the page lacks the ties from which it would describe another."""
    tree = result._dendrogram
    if not (result.k and result.graph.n_edges and holds_ties(result.graph)):
        return None
    if tree is None:
        data = _some_levels(result, result._levels)
    elif is_large(result):
        counts = np.unique(np.geomspace(tree.fewest, tree.most, _LARGE_CUTS).round().astype(int))
        data = _some_levels(result, [largest_first(tree.labels(count)) for count in counts])
    else:
        data = _every_cut(result, tree) if tree.fewest < tree.most else None
    if data is not None and tree is not None:
        data["modularity"] = tree.modularity_at(np.array(data["counts"])).tolist()
    return data and data | {"code": reproduce(result, adjusted=False)}
