"""What each tie counts for, once direction is set aside."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from factions.base.arrays import Floats, offsets
from factions.graph.activity import activity_effects
from factions.graph.observed import Observed

# What a tie counts for: a power of the rank of its weight, so that no outlier can make a group. Signs stay.
Strength = Literal["ranks", "strongest", "few", "equal"]

# At 4, the heaviest quarter of the ties has 3/4 of the say; at 16, the heaviest twelfth has.
_POWERS = {"ranks": 1, "strongest": 4, "few": 16, "equal": 0}
_LEAST_SIZE = 1e-6  # so that the lightest tie still connects its ends, in single precision
_HUBS_SHARE = 0.1  # of all ties. Hubs that hold fewer hide no groups, and a search without them is spared


class Counting(NamedTuple):
    strength: Strength
    discounts_hubs: bool = False


def _ranks(values: Floats) -> Floats:
    """From 0 to 1. Equal values share the middle of their range."""
    _, which, counts = np.unique(values.round(9), return_inverse=True, return_counts=True)
    return np.asarray((offsets(counts)[:-1] + counts / 2)[which] / len(values))


def _less_effects(data: Observed, values: Floats) -> Floats:
    """Each is rounded to the nearest of the values, as none is known more finely than those were recorded.

    Slight effects would otherwise part equal counts by their ends, and the ranks of those would make groups.
    """
    sender, receiver = activity_effects(data, values)
    left, levels = values - sender[data.sources] - receiver[data.targets], np.unique(values)
    return np.asarray(levels[np.searchsorted((levels[:-1] + levels[1:]) / 2, left)])


def undirected_ties(data: Observed, keeps_effects: bool = False) -> Observed:
    """A returned tie counts both ways. Positive weights lose the part that follows how busy their two ends are."""
    weights = data.weights
    if not keeps_effects and weights is not None and len(weights) and 0 < weights.min() < weights.max():
        logs = _less_effects(data, np.log(weights))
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
