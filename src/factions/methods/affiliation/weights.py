"""What a tie's weight says about whether a community made it.

Only the ranks of weights are kept: net of how heavy each end's ties are in general, which suits counts and flows,
or as they are, which suits confidences.

Ties that a community made follow one law of ranks, and the background's ties another. Both are the ranks' own law,
tilted by a logistic curve that is learned, so that weights which have nothing to do with communities change nothing.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtri

from factions.base.arrays import Floats, Ints, members_by_label, pair_keys
from factions.graph.activity import activity_effects
from factions.graph.observed import Observed
from factions.jit.kernel import kernel

N_GRADES = 32  # classes of rank; a judgement: more would hardly change a smooth curve
_SCORES = ndtri((np.arange(N_GRADES) + 0.5) / N_GRADES)
_TIES_PER_STRATUM, _MOST_STRATA = (
    100,
    32,
)  # judgements: finer strata follow activity better, and rank fewer ties
_NEWTON_STEPS = 12  # enough for two parameters, even when the ranks separate the two kinds of tie
_PRECISION = 0.04  # of a Normal prior on both; it allows a steep curve, and keeps a perfect one finite


class Tilt(NamedTuple):
    """By grade: how much likelier it is than among all ties, for each kind of tie."""

    inside: Floats
    outside: Floats
    slope: float  # in log-odds of being inside, for each standard deviation of the rank's normal score


def _by_pair(data: Observed, values: Floats) -> Floats:
    """The mean of the two ways, so that being returned adds nothing."""
    if not data.directed:
        return values
    pair = np.unique(pair_keys(data.sources, data.targets, data.n_nodes, False), return_inverse=True)[1]
    return np.asarray(np.bincount(pair, values) / np.bincount(pair))


def _classes(values: Floats, count: int) -> Ints:
    """Of about equal size, by rank. Equal values share the middle one of theirs."""
    bounds = np.interp(
        np.arange(1, count) / count * (len(values) - 1), np.arange(len(values)), np.sort(values)
    )
    middle = (np.searchsorted(bounds, values, "left") + np.searchsorted(bounds, values, "right")) // 2
    return middle.astype(np.uint8)


def gradings_of(data: Observed) -> tuple[Ints, ...]:
    """For each tie of `data.undirected()`, its class of rank: net, and as it is. Neither if weights are all equal."""
    if data.weights is None or not data.n_edges or not np.ptp(data.weights):
        return ()
    values = np.log(data.weights)
    sender, receiver = activity_effects(data, values)
    values, expected = (
        _by_pair(data, each) for each in (values, sender[data.sources] + receiver[data.targets])
    )
    # Activity need not act in a straight line, so a tie is ranked among those of about as busy ends.
    n_strata = min(max(len(values) // _TIES_PER_STRATUM, 1), _MOST_STRATA)
    net = np.zeros(len(values), np.uint8)
    for ties in members_by_label(_classes(expected, n_strata).astype(np.int64), 1):
        net[ties] = _classes((values[ties] - expected[ties]), N_GRADES)
    return net, _classes(values, N_GRADES)


@kernel
def _logistic_curve(scores: Floats, n_ties: Floats, n_outside: Floats) -> tuple[float, float]:
    """Its level and slope, by Newton's method."""
    level = slope = 0.0
    for _ in range(_NEWTON_STEPS):
        level_pull, slope_pull = -_PRECISION * level, -_PRECISION * slope
        level_bend, slope_bend, joint_bend = _PRECISION, _PRECISION, 0.0
        for grade in range(len(scores)):
            score = scores[grade]
            outside = 1 / (1 + math.exp(level + slope * score))
            pull, bend = n_ties[grade] * outside - n_outside[grade], n_ties[grade] * outside * (1 - outside)
            level_pull, slope_pull = level_pull + pull, slope_pull + pull * score
            level_bend, joint_bend = level_bend + bend, joint_bend + bend * score
            slope_bend += bend * score * score
        determinant = level_bend * slope_bend - joint_bend * joint_bend
        level += (slope_bend * level_pull - joint_bend * slope_pull) / determinant
        slope += (level_bend * slope_pull - joint_bend * level_pull) / determinant
    return level, slope


def fit_tilt(n_ties: Floats, n_outside: Floats) -> Tilt:
    """Logistic regression, from each grade's number of ties and how many of them only the background made."""
    level, slope = _logistic_curve(_SCORES, n_ties, n_outside)
    slope = max(slope, 0.0)  # a weight is a strength, so a weak tie is no sign of a community
    log_odds = level + slope * _SCORES
    inside, outside = expit(log_odds), expit(-log_odds)
    shares = n_ties / n_ties.sum()
    return Tilt(inside / (shares @ inside), outside / (shares @ outside), slope)
