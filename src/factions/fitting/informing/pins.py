"""What pinned nodes say before any fit: how many groups there are, and where each begins."""

import numpy as np
from scipy import sparse

from factions.base.arrays import Flags, Floats, Ints

_SPREADING_STEPS, _ONWARD = 30, 0.9  # pins reach some ten ties away, beyond the width of most communities
_ON_PURPOSE = 2  # pins of one name in a group: one alone may be a mistake
_WOULD_BE_HIT = 3.0  # pins expected in a group, which then has none only one time in twenty


def _pins_in(found: Ints, stated: Flags) -> Floats:
    """Named groups by free groups. `stated` is nodes by named groups."""
    nodes, names = np.nonzero(stated & (found >= 0)[:, None])
    pins = np.zeros((stated.shape[1], max(found.max(), 0) + 1))
    np.add.at(pins, (names, found[nodes]), 1)
    return pins


def names_join_groups(found: Ints, stated: Flags) -> bool:
    """Whether some name has several pins in each of two groups of a free fit."""
    return bool(((_pins_in(found, stated) >= _ON_PURPOSE).sum(axis=1) > 1).any())


def unnamed_groups(found: Ints, stated: Flags) -> Ints:
    """The groups of a free fit that stay beside the prior's, largest first.

    A name claims the group that holds most of its pins, and others that hold several. If names join groups, one
    without pins is likely a part of a name too, so it stays only if the pins seem to avoid it.
    """
    pins = _pins_in(found, stated)
    # A lone name says nothing of the scale of the other groups, and would swallow them all.
    is_coarser = names_join_groups(found, stated) and stated.any(axis=0).sum() > 1
    claims, sizes = pins >= _ON_PURPOSE, np.bincount(found[found >= 0], minlength=1)
    for name in np.flatnonzero(pins.any(axis=1)):
        claims[name, pins[name].argmax()] = True
    stays = ~claims.any(axis=0) & (sizes > is_coarser * _WOULD_BE_HIT * sizes.sum() / max(pins.sum(), 1))
    return np.flatnonzero(stays)[np.argsort(-sizes[stays], kind="stable")]


def spread(links: sparse.csr_array, stated: Flags) -> Floats:
    """Each node in the group whose pins it is nearest to by a random walk, or in none if it reaches no pin."""
    scale = (links.sum(axis=1)[:, None] + 1e-9) ** -0.5
    reach = seeds = stated / np.maximum(stated.sum(axis=0), 1)
    for _ in range(_SPREADING_STEPS):
        reach = _ONWARD * scale * (links @ (scale * reach)) + (1 - _ONWARD) * seeds
    return np.asarray((reach == reach.max(axis=1, keepdims=True)) & (reach > 0), float)


def learned(points: Floats, stated: Flags) -> Floats:
    """Each node in the group that ridge regression on the pinned nodes' points gives it."""
    points = points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-30)
    is_pinned = stated.any(axis=1)
    known, wanted = points[is_pinned], stated[is_pinned] - stated[is_pinned].mean(axis=0)
    slopes = np.linalg.solve(known.T @ known + np.eye(points.shape[1]), known.T @ wanted)
    return np.asarray(np.eye(stated.shape[1])[(points @ slopes).argmax(axis=1)])


def pinned_start(links: sparse.csr_array, stated: Flags, found: Ints) -> Floats | None:
    """Groups with pins spread from them, and the others are free groups. None if there are too few of those."""
    spare, unnamed = np.flatnonzero(~stated.any(axis=0)), unnamed_groups(found, stated)
    if len(unnamed) < len(spare):
        return None
    start = spread(links, stated)
    for column, group in zip(spare, unnamed, strict=False):
        start[found == group] = np.arange(start.shape[1]) == column
    return start
