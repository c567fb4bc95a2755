"""What each tie counts for, once direction is set aside."""

import math
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import chdtri

from factions.base.arrays import Floats, offsets
from factions.graph.activity import activity_effects
from factions.graph.observed import Observed

# What a tie counts for: a power of the rank of its weight, so that no outlier can make a group. Signs stay.
Strength = Literal["ranks", "strongest", "few", "equal"]

# At 4, the heaviest quarter of the ties has 3/4 of the say; at 16, the heaviest twelfth has.
_POWERS = {"ranks": 1, "strongest": 4, "few": 16, "equal": 0}
_EFFECTS_LEVEL = 0.01  # effects too faint for this test are too faint to make a group
_LEAST_SIZE = 1e-6  # so that the lightest tie still connects its ends, in single precision
_HUBS_SHARE = 0.1  # of all ties. Hubs that hold fewer hide no groups, and a search without them is spared


class Counting(NamedTuple):
    strength: Strength
    discounts_hubs: bool = False


def _ranks(values: Floats) -> Floats:
    """From 0 to 1. Equal values share the middle of their range."""
    _, which, counts = np.unique(values.round(9), return_inverse=True, return_counts=True)
    return np.asarray((offsets(counts)[:-1] + counts / 2)[which] / len(values))


def _has_effects(data: Observed, values: Floats) -> bool:
    """Whether the nodes' means differ by more than chance has them, by a chi-square."""
    ends = np.r_[data.sources, data.targets + data.n_nodes * data.directed]
    counts, sums = np.bincount(ends), np.bincount(ends, np.tile(values - values.mean(), 2))
    n_means = np.count_nonzero(counts)
    return bool(sums**2 @ (1 / np.maximum(counts, 1)) >= values.var() * chdtri(n_means, _EFFECTS_LEVEL))


def _less_effects(data: Observed, values: Floats) -> Floats:
    """Quantile normalisation: a value is ranked among ties whose ends are as busy, and takes that quantile of all.

    Subtracting the effects would not do. Quiet pairs' counts stop at 1, so what is left has another spread and
    skew than busy pairs' has, and its ranks would make groups of the quiet and the busy.
    """
    sender, receiver = activity_effects(data, values)
    n_strata = math.isqrt(len(values))
    stratum = (_ranks(sender[data.sources] + receiver[data.targets]) * n_strata).astype(np.int64)
    sizes = np.bincount(stratum)
    place = _ranks(stratum + _ranks(values)) * len(values) - offsets(sizes)[stratum]
    return np.asarray(np.sort(values)[(place / sizes[stratum] * len(values)).astype(np.int64)])


def undirected_ties(data: Observed, keeps_effects: bool = False) -> Observed:
    """A returned tie counts both ways. Positive weights lose the part that follows how busy their two ends are."""
    weights = data.weights
    if not keeps_effects and weights is not None and len(weights) and 0 < weights.min() < weights.max():
        logs = np.log(weights)
        logs = _less_effects(data, logs) if _has_effects(data, logs) else logs
        weights = np.exp(np.maximum(logs - logs.max(), -30))
    elif weights is not None:
        weights = weights / abs(weights).max(initial=1e-300)
    ties = replace(
        data, weights=np.ones(data.n_edges) if weights is None and data.directed else weights
    ).undirected()
    if ties.weights is None or ties.weights.all():
        return ties
    kept = ties.weights != 0
    return replace(ties, sources=ties.sources[kept], targets=ties.targets[kept], weights=ties.weights[kept])


def strengths_to_try(ties: Observed) -> tuple[Strength, ...]:
    if ties.weights is None or not ties.n_edges or np.ptp(sizes := abs(ties.weights)) <= 1e-9 * sizes.max():
        return ("equal",)
    return ("ranks", "strongest", "equal")


def has_ties_to_spare(ties: Observed) -> bool:
    """Whether the few heaviest ties would still leave a node about one."""
    return 2 * ties.n_edges >= _POWERS["few"] * ties.n_nodes


def _hub_discounts(ties: Observed) -> Floats:
    """By node. A hub's degree is past the geometric mean of the average and of the most that is possible.

    Two such nodes expect more than one tie between them, so no product of degrees describes them. The further
    past it a hub is, the less it weighs in all.
    """
    degree = sum(np.bincount(end, minlength=ties.n_nodes) for end in (ties.sources, ties.targets))
    squared_limit: Floats | float = 2.0 * ties.n_edges
    if ties.side is not None:
        n_alike = np.bincount(ties.side)[ties.side]
        squared_limit = ties.n_edges * (ties.n_nodes - n_alike) / n_alike
    return np.asarray(np.minimum(squared_limit / np.maximum(degree, 1.0) ** 2, 1.0))


def has_hubs(ties: Observed) -> bool:
    is_hub = _hub_discounts(ties) < 1
    return bool(is_hub.any() and np.mean(is_hub[ties.sources] | is_hub[ties.targets]) > _HUBS_SHARE)


def as_counted(ties: Observed, counting: Counting) -> Observed:
    ties = with_strength(ties, counting.strength)
    if not counting.discounts_hubs:
        return ties
    discount = _hub_discounts(ties)
    weights = discount[ties.sources] * discount[ties.targets] * (1 if ties.weights is None else ties.weights)
    return replace(ties, weights=weights / abs(weights).mean())


def with_strength(ties: Observed, strength: Strength) -> Observed:
    if ties.weights is None or (strength == "equal" and (ties.weights > 0).all()):
        return replace(ties, weights=None)
    sizes = np.maximum(_ranks(np.log(abs(ties.weights))) ** _POWERS[strength], _LEAST_SIZE)
    return replace(ties, weights=np.sign(ties.weights) * sizes / sizes.mean())
