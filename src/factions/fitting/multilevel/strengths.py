"""What each tie counts for, once direction is set aside."""

from dataclasses import replace
from typing import Literal

import numpy as np

from factions.base.arrays import Floats, offsets
from factions.graph.activity import activity_effects
from factions.graph.observed import Observed

# What a tie counts for: a power of the rank of its weight, so that no outlier can make a group. Signs stay.
Strength = Literal["ranks", "strongest", "equal"]

_POWERS = {
    "ranks": 1,
    "strongest": 4,
    "equal": 0,
}  # at 4, the heaviest quarter of the ties has 3/4 of the say


def _ranks(values: Floats) -> Floats:
    """From 0 to 1. Equal values share the middle of their range."""
    _, which, counts = np.unique(values.round(9), return_inverse=True, return_counts=True)
    return np.asarray((offsets(counts)[:-1] + counts / 2)[which] / len(values))


def undirected_ties(data: Observed) -> Observed:
    """A returned tie counts both ways. Positive weights lose the part that follows how busy their two ends are."""
    weights = data.weights
    if weights is not None and len(weights) and weights.min() > 0 and weights.min() < weights.max():
        sender, receiver = activity_effects(data, logs := np.log(weights))
        logs = logs - sender[data.sources] - receiver[data.targets]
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


def with_strength(ties: Observed, strength: Strength) -> Observed:
    if ties.weights is None or (strength == "equal" and (ties.weights > 0).all()):
        return replace(ties, weights=None)
    sizes = _ranks(np.log(abs(ties.weights))) ** _POWERS[strength]
    return replace(ties, weights=np.sign(ties.weights) * sizes / sizes.mean())
