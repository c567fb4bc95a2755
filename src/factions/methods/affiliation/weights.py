"""What a tie's weight says about whether a community made it.

Only the ranks of weights are kept: net of how heavy each end's ties are in general, which suits counts and flows,
or as they are, which suits confidences. The search starts from the first, so that busy nodes are no community.

Ties that a community made follow one law of ranks, and the background's ties another. Both are the ranks' own law,
tilted by a logistic curve that is learned, so that weights which have nothing to do with communities change nothing.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtri

from factions.base.arrays import Floats, Ints, pair_keys
from factions.graph.activity import activity_effects
from factions.graph.observed import Observed

N_GRADES = 32  # classes of rank; a judgement: more would hardly change a smooth curve
_SCORES = ndtri((np.arange(N_GRADES) + 0.5) / N_GRADES)
_NEWTON_STEPS = 12  # enough for two parameters, even when the ranks separate the two kinds of tie
_PRECISION = 0.04  # of a Normal prior on both; it allows a steep curve, and keeps a perfect one finite


class Tilt(NamedTuple):
    """By grade: how much likelier it is than among all ties, for each kind of tie."""

    inside: Floats
    outside: Floats
    slope: float  # in log-odds of being inside, for each standard deviation of the rank's normal score


def _graded(data: Observed, values: Floats) -> Ints:
    if data.directed:  # the mean of the two ways, so that being returned adds nothing
        pair = np.unique(pair_keys(data.sources, data.targets, data.n_nodes, False), return_inverse=True)[1]
        values = np.bincount(pair, values) / np.bincount(pair)
    bounds = np.quantile(values, np.arange(1, N_GRADES) / N_GRADES)
    middle = (np.searchsorted(bounds, values, "left") + np.searchsorted(bounds, values, "right")) // 2
    return middle.astype(np.uint8)


def gradings_of(data: Observed) -> tuple[Ints, ...]:
    """For each tie of `data.undirected()`, its class of rank: net, and as it is. None if all weights are equal."""
    if data.weights is None or not data.n_edges or not np.ptp(data.weights):
        return ()
    values = np.log(data.weights)
    sender, receiver = activity_effects(data, values)
    return _graded(data, values - sender[data.sources] - receiver[data.targets]), _graded(data, values)


def fit_tilt(n_ties: Floats, n_outside: Floats) -> Tilt:
    """Logistic regression, from each grade's number of ties and how many of them only the background made."""
    design, fitted = np.column_stack([np.ones(N_GRADES), _SCORES]), np.zeros(2)
    for _ in range(_NEWTON_STEPS):
        chance = expit(design @ fitted)
        gradient = design.T @ (n_ties * (1 - chance) - n_outside) - _PRECISION * fitted
        curvature = (design.T * n_ties * chance * (1 - chance)) @ design + _PRECISION * np.eye(2)
        fitted += np.linalg.solve(curvature, gradient)
    slope = max(float(fitted[1]), 0.0)  # a weight is a strength, so a weak tie is no sign of a community
    inside, outside = (expit(sign * (fitted[0] + slope * _SCORES)) for sign in (1, -1))
    shares = n_ties / n_ties.sum()
    return Tilt(inside / (shares @ inside), outside / (shares @ outside), slope)
