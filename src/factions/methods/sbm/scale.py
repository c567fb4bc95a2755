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
from factions.fitting.multilevel.strengths import undirected_ties, with_strength
from factions.fitting.running import Run
from factions.fitting.triangles import with_triangle_check
from factions.graph.observed import Observed
from factions.graph.subsets import among, with_ties
from factions.methods.sbm.result import SBMResult

# Of the groups, the most that may be left after merging. A judgement: nearer 1, two small ones that merge would count.
_CLEARLY_FEWER = 0.75
CHECKS = "bin_pieces", "n_communities", "small_world"  # the fields that they fill


def _pieces(ties: Observed) -> Ints:
    matrix = sparse.csr_array((np.ones(ties.n_edges), (ties.sources, ties.targets)), (ties.n_nodes,) * 2)
    return np.asarray(connected_components(matrix, directed=False)[1])


def pieces_of_bins(ties: Observed, labels: Ints, k: int) -> Ints:
    """By group, its connected pieces if it is a bin, and otherwise 0.

    A bin keeps most of its ties inside, yet no piece has most of its nodes. Every node has a tie.
    """
    inner = with_ties(ties, labels[ties.sources] == labels[ties.targets])
    piece = _pieces(inner)
    group, largest = homes(piece, labels), np.zeros(k, np.int64)
    np.maximum.at(largest, group, np.bincount(piece))
    all_ends = sum(np.bincount(labels[end], minlength=k) for end in (ties.sources, ties.targets))
    is_bin = (4 * np.bincount(labels[inner.sources], minlength=k) > all_ends) & (
        2 * largest <= np.bincount(labels, minlength=k)
    )
    return np.asarray(np.bincount(group, minlength=k) * is_bin)


def fewer_communities(ties: Observed, labels: Ints) -> int | None:
    """How many communities the groups of a connected network merge into, if clearly fewer.

    A community joins two sides, so there it is the side with more groups that counts.
    """
    sides = [labels] if ties.side is None else [labels[ties.side == side] for side in (0, 1)]
    k = max(np.count_nonzero(np.bincount(own)) for own in sides)
    if _CLEARLY_FEWER * k < 2:
        return None
    search, labels = new_search(ties), compact(labels)
    ladder = search.ladder(labels)
    best = int(np.argmax(search.merit(ladder.gain, ladder.entropy)))
    count, labelling = int(ladder.counts[best]), ties.n_nodes * ladder.entropy[best]
    return count if 1 < count <= _CLEARLY_FEWER * k and is_clear(ladder.gain[best], labelling) else None


def with_checks(result: SBMResult, run: Run) -> SBMResult:
    """The `finish` of the block model."""
    data = result._observed
    ties = (data if data.weights is None else with_ties(data, data.weights > 0)).undirected()
    if not ties.n_edges:
        return result
    placed = placeable(ties, 1)
    pieces = pieces_of_bins(among(ties, placed), result.group_of[placed], result.k)
    result = replace(result, bin_pieces=pieces if pieces.any() else None)
    if result.k == result._fewest:
        return result
    largest = _pieces(ties)
    largest = largest == np.bincount(largest).argmax()
    is_weighed = (data.weights is not None and data.weights.min() < 0) or result._whole.weights_lead
    ties = with_strength(undirected_ties(data), "ranks") if is_weighed else replace(ties, weights=None)
    count = fewer_communities(among(ties, largest), result.group_of[largest])
    return with_triangle_check(replace(result, n_communities=count), run)
