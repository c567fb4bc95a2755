"""Each node's propensity to have ties, under a gamma prior of mean 1 whose shape is learned.

A node that has N meetings where its roles lead one to expect e has the posterior mean (N + shape) / (e + shape).
Where roles explain the degrees, the shape grows without bound, and every propensity is 1.
"""

import math

import numpy as np
from scipy.special import gammaln, xlogy

from factions.base.arrays import Floats, spans
from factions.graph.observed import Observed

_LEAST_SHAPE, _MOST_SHAPE = 0.05, 1e4  # propensities that vary by 450% and by 1%: beyond, nothing changes
_PROBE, _LONGEST_STEP, _NEWTON_STEPS = (
    0.3,
    1.0,
    2,
)  # in ln shape; judgements between a quick search and a safe one

# The mixture's parts vary by 35% and lie 50% apart, so that they overlap smoothly. Finer ones cost time.
_PART_SHAPE, _GRID_STEP = 8.0, 1.5
_MIXTURE_STEPS, _MOST_SAMPLED = 50, 5000  # of EM, and nodes: judgements of precision against time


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


def learned_means(met: Floats, expected: Floats) -> Floats:
    """Posterior means under a prior of any shape: a mixture of gamma laws, whose weights are learned from all nodes.

    One gamma law cannot have both a heavy tail and few nodes near 0, so it shrinks hubs or trusts chance zeros.
    """
    typical = (met.sum() + 0.5) / (expected.sum() + 0.5)
    expected = expected * typical
    lowest, highest = 0.5 / (expected.sum() + 1), ((met + 1) / (expected + 1)).max()
    means = _GRID_STEP ** np.arange(
        math.floor(math.log(lowest, _GRID_STEP)), math.log(highest, _GRID_STEP) + 1
    )
    scales = _PART_SHAPE / means

    def likelihoods(at: slice) -> Floats:
        nats = _PART_SHAPE * np.log(scales) - (met[at, None] + _PART_SHAPE) * np.log(
            expected[at, None] + scales
        )
        return np.asarray(np.exp(nats - nats.max(axis=1, keepdims=True)))

    # One imagined node, spread widely about the mean, keeps every part possible.
    imagined = means / (1 + means) ** 2
    imagined /= imagined.sum()
    sample, weights = likelihoods(slice(None, None, -(-len(met) // _MOST_SAMPLED))), imagined
    for _ in range(_MIXTURE_STEPS):
        weights = (weights * (1 / (sample @ weights) @ sample) + imagined) / (len(sample) + 1)
    found = np.empty(len(met))
    for at in spans(len(met), _MOST_SAMPLED):
        shares = likelihoods(at) * weights
        found[at] = (
            (met[at] + _PART_SHAPE)
            * (shares / (expected[at, None] + scales)).sum(axis=1)
            / shares.sum(axis=1)
        )
    return np.asarray(found * typical)
