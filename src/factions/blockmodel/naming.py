"""A block matrix's pattern, in words."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.special import xlogy

from factions.base.arrays import Flags, Floats, Ints

MEANINGS = {
    "none": "no group differs from another",
    "assortative": "ties are denser inside groups than between them",
    "disassortative": "ties are denser between groups than inside them",
    "ordered": "the groups lie in a sequence, and ties follow it",
    "core-periphery": "there is a well-connected core, and the rest are tied to it more than to each other",
    "mixed": "they are tied to each other in no simple pattern",
}
WEIGHT_MEANINGS = MEANINGS | {
    "assortative": "ties are heavier inside groups",
    "disassortative": "ties are heavier between groups",
    "mixed": "they differ in how heavy their ties are, in no simple pattern",
    "ordered": "the groups lie in a sequence, and the heavier ties follow it",
    "core-periphery": "ties are heaviest in a core, and lightest among the outer groups",
}
TWO_MODE_MEANINGS = MEANINGS | {
    "none": "no group differs from another on its side",
    "assortative": "each is tied mainly to its own partners on the other side",
    "core-periphery": "the outer groups of each side are tied mainly to the other side's core",
}
_TWO_MODE_NAMES = {"assortative": "modular", "core-periphery": "nested"}
# Judgements: stricter ones name fewer patterns wrongly, and call more of them mixed.
_NEARLY_ALL = 0.85  # the share of groups, and of nodes, that must fit a pattern: one group in seven may not
_CORE_PULL = 0.5  # an outer group is tied to the core at least this densely, for each unit of its own density
_NOISE, _LEAST_STEP = 3.0, 10  # a difference must pass so many standard errors, and 1 / this of the range
_DOWN_PER_UP, _INSIDE_PER_DOWN = 5, 4  # in a hierarchy: the least and the most of these ratios of ties
_DEGREE_AGREEMENT = 0.7  # beyond chance, between groups and classes of degree
_LITTLE_NATS, _LITTLE_SHARE = (
    0.2,
    0.3,
)  # what one end's group tells of the other's: in all, and of its entropy


def pattern_line(pattern: str, has_two_modes: bool, basis: str = "") -> str:
    """The technical name of a pattern that the answer has already described."""
    alias = f", or {_TWO_MODE_NAMES[pattern]}" if has_two_modes and pattern in _TWO_MODE_NAMES else ""
    return f"The groups' pattern of ties is called {pattern}{basis}{alias}."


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


def _nearly_all(fits: Flags, sizes: Floats) -> bool:
    return bool(len(fits) and min(fits.mean(), sizes[fits].sum() / sizes.sum()) >= _NEARLY_ALL)


def _is_hierarchy(level: Floats, sizes: Floats) -> bool:
    """Whether ties between groups nearly all run one way along some order."""
    order = np.argsort(level.sum(axis=0) - level.sum(axis=1))
    ranked = level[np.ix_(order, order)]
    down, up = (way.sum(axis=0) + way.sum(axis=1) for way in (np.triu(ranked, 1), np.tril(ranked, -1)))
    is_steep = down.sum() > _DOWN_PER_UP * up.sum() and down.sum() / 2 > np.trace(ranked) / _INSIDE_PER_DOWN
    return bool(is_steep) and _nearly_all(down > up, sizes[order])


def _falls_from_core(level: Floats, error: Floats, row_sizes: Floats, column_sizes: Floats) -> bool:
    """Whether, with the busiest groups first, each row falls away from the first column."""
    rows, columns = np.argsort(-(level @ column_sizes)), np.argsort(-(row_sizes @ level))
    ranked, slack = level[np.ix_(rows, columns)], _NOISE * error[np.ix_(rows, columns)]
    falls = (np.diff(ranked) <= np.hypot(slack[:, 1:], slack[:, :-1])).all(axis=1)
    # Small groups have errors so wide that anything falls within them.
    falls &= ranked[:, 0] >= _CORE_PULL * np.where(ranked > slack / _NOISE, ranked, 0).max(axis=1)
    has_core = (ranked[0] - ranked[-1, -1] > np.hypot(slack[0], slack[-1, -1])).any()
    return bool(has_core) and _nearly_all(falls, row_sizes[rows])


def levels_differ(level: Floats, error: Floats) -> bool:
    return level.size > 0 and bool((level - _NOISE * error).max() > (level + _NOISE * error).min())


def _two_mode_pattern(level: Floats, error: Floats, row_sizes: Floats, column_sizes: Floats) -> str:
    """Of a rectangle: the groups of one side by those of the other."""
    if level.size <= 1:
        return "none"
    if _falls_from_core(level, error, row_sizes, column_sizes) and _falls_from_core(
        level.T, error.T, column_sizes, row_sizes
    ):
        return "core-periphery"
    # Each group joins its strongest partner, and so modules form.
    n_rows, k = len(level), sum(level.shape)
    partners = np.r_[n_rows + level.argmax(axis=1), level.argmax(axis=0)]
    n_modules, module = connected_components(csr_array((np.ones(k), (np.arange(k), partners)), (k, k)), False)
    is_inside = module[:n_rows, None] == module[n_rows:]
    inside, outside = np.where(is_inside, level, 0), np.where(is_inside, 0, level + error)
    fits = np.concatenate([inside.max(axis=way) > outside.max(axis=way) for way in (1, 0)])
    return "assortative" if n_modules > 1 and _nearly_all(fits, np.r_[row_sizes, column_sizes]) else "mixed"


def name_pattern(level: Floats, error: Floats, sizes: Floats, group_side: Ints | None = None) -> str:
    """The pattern that holds for nearly every group, or else "mixed". Groups without ties have no say.

    `level` is how strongly each pair of groups is tied, from 0 up, and `error` its standard error. Give
    `group_side` if each group lies on one of two sides; TWO_MODE_MEANINGS then explains the word.
    """
    if len(sizes) == 1:
        return "none"
    tied = np.flatnonzero(level.any(axis=0) | level.any(axis=1))
    if len(tied) > 1:
        level, error, sizes = level[np.ix_(tied, tied)], error[np.ix_(tied, tied)], sizes[tied]
        group_side = None if group_side is None else group_side[tied]
    if group_side is None and _is_hierarchy(level, sizes):
        return "ordered"
    level, error = (level + level.T) / 2, (error + error.T) / 2
    if group_side is not None:
        rows, columns = group_side == 0, group_side == 1
        return _two_mode_pattern(
            level[rows][:, columns], error[rows][:, columns], sizes[rows], sizes[columns]
        )
    if _falls_from_core(level, error, sizes, sizes):
        return "core-periphery"
    inside, between = level.diagonal(), level * ~np.eye(len(sizes), dtype=bool)
    outside = between @ sizes / (sizes.sum() - sizes)
    # In a chain, a middle group may be tied to its neighbours as closely as to itself.
    cohesive = inside + _NOISE * np.sqrt(2) * error.diagonal() > outside
    if _nearly_all(cohesive, sizes) and _follows_a_sequence(level, error):
        return "ordered"
    if _nearly_all(inside > between.max(axis=1), sizes):
        return "assortative"
    return "disassortative" if _nearly_all(inside < outside, sizes) else "mixed"


def _entropy(shares: Floats) -> float:
    return float(-xlogy(shares, shares).sum())


def only_separates_degrees(labels: Ints, degrees: Ints, ties: Floats, side: Ints | None = None) -> bool:
    """Whether ranking by degree gives nearly the same groups, and their ties say little more.

    `ties` counts the ends of ties, by the groups at both ends. With each node's `side`, every group lies on one
    side, and degrees are ranked within it.
    """
    sizes, side = np.bincount(labels), np.zeros(len(labels), np.int8) if side is None else side
    side_sizes, group_side = np.bincount(side), np.zeros(len(sizes), np.int8)
    group_side[labels] = side
    if len(sizes) == np.count_nonzero(side_sizes) or not ties.any():
        return False
    by_mean = np.lexsort((np.bincount(labels, degrees) / sizes, group_side))
    matches = (labels[np.lexsort((degrees, side))] == np.repeat(by_mean, sizes[by_mean])).mean()
    by_chance = (sizes**2 / side_sizes[group_side]).sum() / len(labels)
    if side.any():
        ties = (ties + ties.T)[group_side == 0][:, group_side == 1]
    joint = ties / ties.sum()
    entropies = _entropy(joint.sum(axis=0)), _entropy(joint.sum(axis=1))
    # A small group has little entropy, so its ties can say all there is to say in a few nats.
    little = min(_LITTLE_NATS, _LITTLE_SHARE * max(entropies))
    follows_degree = matches - by_chance >= _DEGREE_AGREEMENT * (1 - by_chance)
    return bool(follows_degree and sum(entropies) - _entropy(joint) < little)
