"""A block matrix's pattern, in words."""

import numpy as np
from scipy.special import xlogy

from factions.base.arrays import Floats, Ints

MEANINGS = {
    "none": "no group differs from another",
    "assortative": "ties are denser inside groups than between them",
    "disassortative": "ties are denser between groups than inside them",
    "ordered": "the groups lie in a sequence, and ties follow it",
    "core-periphery": "a well-connected core, and outer groups tied to it more than to each other",
    "mixed": "no simple pattern fits; see the block matrix",
}
WEIGHT_MEANINGS = MEANINGS | {
    "assortative": "ties are heavier inside groups",
    "disassortative": "ties are heavier between groups",
    "ordered": "the groups lie in a sequence, and the heavier ties follow it",
    "core-periphery": "ties are heaviest in a core, and lightest among the outer groups",
}
# Judgements: stricter ones name fewer patterns wrongly, and call more of them mixed.
_MOST, _MOST_CELLS = 0.75, 0.95  # the shares of nodes, and of steps away from a core, that must fit a pattern
_NOISE, _LEAST_STEP = 3.0, 10  # a difference must pass so many standard errors, and 1 / this of the range
_DOWN_PER_UP, _INSIDE_PER_DOWN = 5, 4  # in a hierarchy: the least and the most of these ratios of ties
_DEGREE_AGREEMENT, _LITTLE_INFORMATION = 0.7, 0.2  # for classes of degree: beyond chance, and nats for a tie


def _follows_a_sequence(level: Floats, error: Floats) -> bool:
    """Whether the k - 1 strongest links between groups stand out from the rest, and form a path."""
    k = len(level)
    if k < 3:
        return False
    rows, columns = np.triu_indices(k, 1)
    order = np.argsort(-level[rows, columns], kind="stable")
    rows, columns = rows[order], columns[order]
    weakest, rival = (rows[k - 2], columns[k - 2]), (rows[k - 1], columns[k - 1])
    step = level[weakest] - level[rival]
    if step <= max(
        _NOISE * np.hypot(error[weakest], error[rival]), (level.max() - level.min()) / _LEAST_STEP
    ):
        return False
    links = np.eye(k)
    links[rows[: k - 1], columns[: k - 1]] = links[columns[: k - 1], rows[: k - 1]] = 1
    counts = links.sum(axis=1)  # of a group itself and its neighbours, of which a path allows two
    return bool(counts.max() == 3 and np.linalg.matrix_rank(np.diag(counts) - links) == k - 1)


def _is_hierarchy(level: Floats) -> bool:
    """Whether ties between groups nearly all run one way along some order."""
    order = np.argsort(level.sum(axis=0) - level.sum(axis=1))
    ranked = level[np.ix_(order, order)]
    down, up = np.triu(ranked, 1).sum(), np.tril(ranked, -1).sum()
    return bool(down > _DOWN_PER_UP * up and down > np.trace(ranked) / _INSIDE_PER_DOWN)


def levels_differ(level: Floats, error: Floats) -> bool:
    return bool((level - _NOISE * error).max() > (level + _NOISE * error).min())


def name_pattern(level: Floats, error: Floats, sizes: Ints) -> str:
    """`level` is how strongly each pair of groups is tied, from 0 up, and `error` its standard error."""
    k, share = len(sizes), sizes / sizes.sum()
    if k == 1:
        return "none"
    if _is_hierarchy(level):
        return "ordered"
    level, error = (level + level.T) / 2, (error + error.T) / 2
    inside, between = level.diagonal(), ~np.eye(k, dtype=bool)
    outside = (level * between) @ share / (1 - share)

    core_first = np.ix_(*[np.argsort(-(level @ share))] * 2)
    ranked, slack = level[core_first], _NOISE * error[core_first]
    falls = ranked[:, 1:] - ranked[:, :-1] <= np.hypot(slack[:, 1:], slack[:, :-1])
    has_core = (ranked[0] - ranked[-1, -1] > np.hypot(slack[0], slack[-1, -1])).any()
    if has_core and falls.mean() >= _MOST_CELLS:
        return "core-periphery"
    # In a chain, a middle group may be tied to its neighbours as closely as to itself.
    cohesive = inside + _NOISE * np.sqrt(2) * error.diagonal() > outside
    if share[cohesive].sum() >= _MOST and _follows_a_sequence(level, error):
        return "ordered"
    if share[inside > outside].sum() >= _MOST:
        return "assortative"
    return "disassortative" if share[inside < outside].sum() >= _MOST else "mixed"


def only_separates_degrees(labels: Ints, degrees: Ints, ties: Floats) -> bool:
    """Whether ranking by degree gives nearly the same groups, and their ties say little more.

    `ties` counts the ends of ties, by the groups at both ends.
    """
    sizes = np.bincount(labels)
    if len(sizes) == 1 or not ties.any():
        return False
    by_mean = np.argsort(np.bincount(labels, degrees) / sizes)
    by_degree = np.repeat(by_mean, sizes[by_mean])
    by_chance = ((sizes / len(labels)) ** 2).sum()
    matches = (labels[np.argsort(degrees, kind="stable")] == by_degree).mean()
    joint = ties / ties.sum()
    apart = sum(xlogy(side, side).sum() for side in (joint.sum(0), joint.sum(1)))
    follows_degree = matches - by_chance >= _DEGREE_AGREEMENT * (1 - by_chance)
    return bool(follows_degree and xlogy(joint, joint).sum() - apart < _LITTLE_INFORMATION)
