"""Tie weights as a block model sees them.

Weights are replaced by their normal scores, so neither skew nor an outlier can pass for a group. Equal
weights share a slice of the normal curve, and carry that slice's mean and spread. Within a cell the scores
are Normal, with a mean and variance that are integrated out.
"""

import math
from typing import Any

import numpy as np
from scipy.special import gammaln, ndtri

from factions.base.arrays import Floats, offsets
from factions.jit.kernel import inline

# A weak normal-inverse-gamma prior: one imagined tie for the mean, and two of unit spread for the variance.
_MEAN_TIES, _SHAPE, _SCALE = 1.0, 1.0, 0.5
LEAST_DIFFERENCE = 1e-3  # in variance of scores, so that weights which repeat exactly have a finite length


def normal_scores(weights: Floats) -> tuple[Floats, float]:
    """Each tie's mean score and mean square; and the nats that describe the weights without any groups."""
    _, which, counts = np.unique(weights, return_inverse=True, return_counts=True)
    n_edges = len(weights)
    edges = np.clip(ndtri(offsets(counts) / n_edges), -40, 40)  # finite, yet of density 0 as a float
    density = np.exp(-(edges**2) / 2) / math.sqrt(2 * math.pi)
    moments = np.column_stack([-np.diff(density), counts / n_edges - np.diff(edges * density)])
    nats = gammaln(n_edges + 1) - gammaln(counts + 1).sum()  # which tie has which weight
    return (moments * (n_edges / counts)[:, None])[which], float(nats)


def tally_nats(counts: Floats) -> float:
    """To say how many ties have each count, which the Poisson family states and ranks alone do not."""
    n_edges, largest = len(counts), counts.max()
    return float(gammaln(n_edges + largest) - gammaln(n_edges + 1) - gammaln(largest) + 2 * math.log(largest))


def _constant(ties: Any) -> Any:
    prior = gammaln(_SHAPE) - _SHAPE * math.log(_SCALE)
    return prior - gammaln(_SHAPE + ties / 2) + np.log1p(ties / _MEAN_TIES) / 2


def ungrouped_nats(n_edges: int) -> float:
    """`weights_term` of all the normal scores in one cell. The ranks have already paid for this."""
    return float(_constant(n_edges) + (_SHAPE + n_edges / 2) * math.log(_SCALE + n_edges / 2))


def value_constants(n_edges: int) -> Floats:
    """By a cell's number of ties: the part of `weights_term` that their scores do not change."""
    return np.asarray(_constant(np.arange(n_edges + 1)))


@inline
def weights_term(constants: Floats, ties: int, total: float, squares: float, gains: float) -> float:
    """Minus the log marginal likelihood of one cell's scores, up to a constant for each tie.

    `gains` sums their squared gains, which average 1. So the price of the mean goes by the number of ties.
    """
    scatter = _SCALE + (squares - total * total / (_MEAN_TIES + gains)) / 2
    return float(constants[np.uint64(ties)] + (_SHAPE + ties / 2) * math.log(scatter))


@inline
def typical_score(ties: float, total: float, squares: float, gains: float) -> tuple[float, float]:
    """The mean and variance to expect of one more tie in a cell."""
    mean = total / (_MEAN_TIES + gains)
    return mean, (2 * _SCALE + squares - total * mean) / (2 * _SHAPE + ties) * (1 + 1 / (_MEAN_TIES + ties))
