"""Each node's propensity to have ties, under a gamma prior of mean 1 whose shape is learned.

A node that has N meetings where its roles lead one to expect e has the posterior mean (N + shape) / (e + shape).
Where roles explain the degrees, the shape grows without bound, and every propensity is 1.
"""

import math

import numpy as np
from scipy.special import gammaln, xlogy

from factions.base.arrays import Floats
from factions.graph.observed import Observed

_LEAST_SHAPE, _MOST_SHAPE = 0.05, 1e4  # propensities that vary by 450% and by 1%: beyond, nothing changes
_PROBE, _LONGEST_STEP, _NEWTON_STEPS = (
    0.3,
    1.0,
    2,
)  # in ln shape; judgements between a quick search and a safe one


def spread_nats(met: Floats, expected: Floats, shape: float) -> float:
    """How much likelier the nodes' meetings are with propensities, integrated out, than with all of them 1."""
    terms = gammaln(met + shape) - (met + shape) * np.log(expected + shape) + expected
    return float(terms.sum() + len(met) * (shape * math.log(shape) - math.lgamma(shape)))


def fitted_nats(met: Floats, expected: Floats, propensity: Floats) -> float:
    """The same for propensities that are taken as known, and so cost nothing."""
    return float((xlogy(met, propensity) - expected * (propensity - 1)).sum())


def first_shape(met: Floats, expected: Floats) -> float:
    """By the variance beyond a Poisson count's."""
    excess = ((met - expected) ** 2 - met).sum() / max(expected @ expected, 1e-100)
    return float(np.clip(1 / max(excess, 1 / _MOST_SHAPE), _LEAST_SHAPE, _MOST_SHAPE))


def better_shape(met: Floats, expected: Floats, shape: float) -> float:
    """One Newton step towards the likeliest."""
    below, at, above = (spread_nats(met, expected, shape * math.exp(step)) for step in (-_PROBE, 0, _PROBE))
    step = _PROBE * (above - below) / 2 / max(2 * at - above - below, 1e-9)
    return min(
        max(shape * math.exp(min(max(step, -_LONGEST_STEP), _LONGEST_STEP)), _LEAST_SHAPE), _MOST_SHAPE
    )


def best_shape(met: Floats, expected: Floats) -> float:
    shape = first_shape(met, expected)
    for _ in range(_NEWTON_STEPS):
        shape = better_shape(met, expected, shape)
    return shape


def most_nats(met: Floats, expected: Floats) -> float:
    return max(spread_nats(met, expected, best_shape(met, expected)), 0.0)


def posterior_mean(met: Floats, expected: Floats, shape: float) -> Floats:
    return (met + shape) / (expected + shape)


def pays(nats: float, data: Observed) -> bool:
    """Whether propensities that gain so much are worth their shapes, one for each way, by BIC."""
    return 2 * nats > (1 + data.directed) * math.log(max(data.n_edges, 2))


def degrees_vary(data: Observed, pairs: Floats) -> bool:
    """Whether propensities pay when there is one role. `pairs` counts each node's observed pairs, by way."""
    density = data.n_edges / max(data.n_pairs, 1.0)
    if not 0 < density < 1:
        return False
    degrees = [np.bincount(end, minlength=data.n_nodes) for end in (data.sources, data.targets)]
    nats = 0.0
    for way, met in enumerate(degrees if data.directed else [degrees[0] + degrees[1]]):
        # On this scale, a binomial count has the variance of a Poisson one.
        nats += most_nats(met / (1 - density), pairs[:, way] * density / (1 - density))
    return pays(nats, data)
