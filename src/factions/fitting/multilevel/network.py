"""From undirected, observed ties to a search of the assortative model."""

from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import kl_div

from factions.base.arrays import Flags, Floats
from factions.fitting.multilevel.levels import Level, first_level, without_loops
from factions.fitting.multilevel.objectives import assortative_model
from factions.fitting.multilevel.scales import Search
from factions.graph.matrices import tie_matrix
from factions.graph.observed import Observed
from factions.runtime.workers import by_rows

_IMPUTING_ROUNDS = 10  # with up to half of the pairs unobserved, degrees settle to a thousandth
_RANKS_ALLOWANCE = 1.5  # see `_top_heaviness`
LARGEST_TREE = 100  # trees pay best at about the logarithm of the number of nodes
_LEAST_DISPERSION = 1e-3  # a network that its degrees explain exactly would otherwise make rounding count


def placeable(ties: Observed, min_size: int) -> Flags:
    """The nodes whose positive ties reach enough others to make a community."""
    if ties.weights is not None:
        kept = ties.weights > 0
        ties = replace(ties, sources=ties.sources[kept], targets=ties.targets[kept])
    if min_size > 2:
        component = connected_components(tie_matrix(ties), directed=False)[1]
        return np.asarray(np.bincount(component)[component] >= min_size)
    has_tie = np.zeros(ties.n_nodes, bool)
    has_tie[ties.sources] = has_tie[ties.targets] = True
    return has_tie


def _strength_by_node(ties: Observed, weights: Floats | None) -> Floats:
    return sum(
        (np.bincount(end, weights, ties.n_nodes) for end in (ties.sources, ties.targets)),
        np.zeros(ties.n_nodes),
    )


def level_of_ties(ties: Observed) -> Level:
    """An unobserved pair gets the weight that its degrees lead one to expect, which favours no grouping."""
    if not len(ties.hidden_sources):
        return first_level(ties.n_nodes, ties.sources, ties.targets, ties.weights, side=ties.side)
    weights = np.ones(ties.n_edges) if ties.weights is None else ties.weights
    hidden = replace(ties, sources=ties.hidden_sources, targets=ties.hidden_targets)
    seen, imputed = _strength_by_node(ties, np.maximum(weights, 0)), np.zeros(hidden.n_edges)
    for _ in range(_IMPUTING_ROUNDS):
        whole = seen + _strength_by_node(hidden, imputed)
        imputed = (
            whole[hidden.sources] * whole[hidden.targets] / whole.sum() * (1 if ties.side is None else 2)
        )
    ends = np.r_[ties.sources, hidden.sources], np.r_[ties.targets, hidden.targets]
    return first_level(ties.n_nodes, *ends, np.r_[weights, imputed], side=ties.side)


def _summed_over_ties(ties: Observed, weights: Floats, by_node: Floats) -> float:
    parts = by_rows(lambda at: (weights[at] * by_node[ties.sources[at]]) @ by_node[ties.targets[at]], weights)
    return float(sum(parts))


def _top_heaviness(sizes: Floats) -> float:
    """How far the heaviest ties outweigh the typical lump, over the most that any power of distinct ranks allows.

    For those, the heaviest is under 2 lumps, and the mean of sizes weighted by their cubes is under 1.5.
    """
    squares = sizes**2
    lump, heavy = squares.sum() / sizes.sum(), (squares @ squares) / (squares @ sizes)
    return float(max(sizes.max() / 2 / lump, heavy / _RANKS_ALLOWANCE / lump, 1.0))


def _lump_by_skew(sizes: Floats, n_pairs: float) -> float:
    """The pairs' third cumulant over their second, with the same allowance for ranks.

    Where nearly all pairs have one weight, that base hides how large the few steps above it are.
    """
    mean = sizes.sum() / n_pairs
    gaps, n_untied = sizes - mean, n_pairs - len(sizes)
    second, third = gaps @ gaps + n_untied * mean**2, gaps**2 @ gaps - n_untied * mean**3
    return float(third / max(second, 1e-300) / _RANKS_ALLOWANCE)


def _lump_by_trees(sizes: Floats, n_nodes: int) -> float:
    """The least lump at which no tree of heavy ties pays for its nodes' labels.

    A tie in a small group of a large network saves nearly what a label costs, for each lump that it counts as.
    Chance makes trees of every size from the heaviest ties, as soon as there are half as many as nodes.
    Sizes count up to twice their mean, as plain ranks do. To bound their powers too would hide faint, broad groups,
    so those are set against shuffled weights.
    """
    n_lighter = max(len(sizes) - n_nodes // 2, 0)
    n_members = np.arange(2, min(n_nodes // 2, LARGEST_TREE))
    held = (n_members - 1) * min(np.partition(sizes, n_lighter)[n_lighter:].mean(), 2 * sizes.mean())
    expected = sizes.sum() * (n_members / n_nodes) ** 2
    evidence = kl_div(held, expected) * (held > expected)
    return float((evidence / (n_members * np.log(n_nodes / n_members))).max(initial=0))


def dispersion(ties: Observed) -> float:
    """The variance of a pair's weight over its mean, were there no groups: near 1 for sparse, unweighted ties.

    It is the size of the lumps that weight is taken to come in. A few ties far heavier than the rest hardly raise
    the variance, and each would pass for many lumps that fell on one pair, so the lumps grow with the heaviest.
    """
    weights = np.ones(ties.n_edges) if ties.weights is None else ties.weights
    layers = []  # the expected weight of a pair sums, over the signs, a rate times its two ends' strengths
    for sign in (1, -1)[: 1 + bool(weights.min() < 0)]:
        by_node = _strength_by_node(ties, None if ties.weights is None else np.maximum(sign * weights, 0))
        layers.append((sign * by_node.sum() / 2 / max(ties.pair_mass(by_node, by_node), 1e-300), by_node))
    squares = weights @ weights
    for rate, by_node in layers:
        squares -= 2 * rate * _summed_over_ties(ties, weights, by_node)
        squares += sum(
            rate * other * ties.pair_mass(by_node * theirs, by_node * theirs) for other, theirs in layers
        )
    lump = float(squares / abs(weights).sum())
    if ties.weights is not None:
        sizes = abs(weights)
        lump *= _top_heaviness(sizes)
        lump = max(lump, _lump_by_skew(sizes, ties.n_pairs), _lump_by_trees(sizes, ties.n_nodes))
    return max(lump, _LEAST_DISPERSION)


def new_search(ties: Observed, min_size: int = 1) -> Search:
    objective = assortative_model(ties.n_nodes, ties.n_edges, dispersion(ties))
    return Search(
        without_loops(level_of_ties(ties), ties.side is not None),
        objective._replace(min_size=float(min_size)),
    )
