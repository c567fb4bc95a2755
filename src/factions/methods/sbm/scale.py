"""Whether a block model's groups are what someone who wants communities expects.

Two things surprise. Pieces too small to pay for a group each end in one bin, and a community is cut into roles.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from factions.base.arrays import Ints
from factions.fitting.multilevel.levels import compact, homes
from factions.fitting.multilevel.network import new_search, placeable
from factions.fitting.multilevel.scales import is_clear
from factions.fitting.running import Run
from factions.fitting.triangles import with_triangle_check
from factions.graph.observed import Observed
from factions.graph.subsets import among, with_ties
from factions.methods.sbm.result import SBMResult

# Of the groups, the most that may be left after merging. A judgement: nearer 1, two small ones that merge would count.
_CLEARLY_FEWER = 0.75


def pieces_of_bins(ties: Observed, labels: Ints) -> Ints:
    """By group, its connected pieces if it is a bin, and otherwise 0.

    A bin keeps most of its ties inside, yet no piece has most of its nodes. Every node has a tie.
    """
    is_inner = labels[ties.sources] == labels[ties.targets]
    ends, k = (ties.sources[is_inner], ties.targets[is_inner]), int(labels.max()) + 1
    inner = sparse.csr_array((np.ones(len(ends[0]), bool), ends), (ties.n_nodes,) * 2)
    piece = connected_components(inner, directed=False)[1]
    group, largest = homes(piece, labels), np.zeros(k, np.int64)
    np.maximum.at(largest, group, np.bincount(piece))
    all_ends = sum(np.bincount(labels[end], minlength=k) for end in (ties.sources, ties.targets))
    is_bin = (4 * np.bincount(labels[ends[0]], minlength=k) > all_ends) & (2 * largest <= np.bincount(labels))
    return np.asarray(np.bincount(group, minlength=k) * is_bin)


def fewer_communities(ties: Observed, labels: Ints, k: int) -> int | None:
    """How many communities the groups merge into at the most telling scale, if clearly fewer than k."""
    if _CLEARLY_FEWER * k < 2:
        return None
    search, labels = new_search(ties), compact(labels)
    ladder = search.ladder(labels)
    best = int(np.argmax(search.merit(ladder.gain, ladder.entropy)))
    count, labelling = int(ladder.counts[best]), ties.n_nodes * ladder.entropy[best]
    return count if 1 < count <= _CLEARLY_FEWER * k and is_clear(ladder.gain[best], labelling) else None


def with_checks(result: SBMResult, run: Run) -> SBMResult:
    """Only the positive ties count, without their direction or weights."""
    data, side = result._observed, result._group_side
    data = data if data.weights is None else with_ties(data, data.weights > 0)
    ties = replace(data, weights=None).undirected()
    placed = placeable(ties, 1)
    if result.k == result._fewest or not placed.any():
        return result
    ties, labels = among(ties, placed), result.group_of[placed]
    pieces = np.pad(pieces_of_bins(ties, labels), (0, result.k - 1 - labels.max()))
    k = result.k if side is None else int(np.bincount(side).max())
    result = replace(
        result, bin_pieces=pieces if pieces.any() else None, n_communities=fewer_communities(ties, labels, k)
    )
    return with_triangle_check(result, run)
