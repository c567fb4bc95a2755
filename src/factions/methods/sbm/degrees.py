"""Telling classes of degree from a smooth spread of degrees.

Degree correction pays for a whole histogram, which in a small network costs more than slicing a heavy tail
into groups. Such groups are reported only if they also beat the cheapest smooth description of the degrees.
"""

import math

import numpy as np
from scipy.special import gammaln, ndtri

from factions.base.arrays import Ints
from factions.blockmodel.counting import precise_log_partitions

_QUANTILES = (np.arange(200) + 0.5) / 200  # of the means; a judgement between the tail's detail and time
_LOG_NORMAL, _PARETO = ndtri(_QUANTILES), -np.log1p(-_QUANTILES)
_SPREADS = np.geomspace(0.1, 2, 14)  # nearly even to very skewed; each one more costs nats to name


def smoothness_gain(degrees: Ints) -> float:
    """The nats saved by coding degrees as Poisson with log-normal or Pareto means, not by their histogram."""
    values, counts = np.unique(degrees, return_counts=True)
    if len(values) == 1:
        return 0.0
    n_nodes = len(degrees)
    by_histogram = precise_log_partitions(np.array([degrees.sum()]), np.array([n_nodes]))
    by_histogram += gammaln(n_nodes + 1) - gammaln(counts + 1).sum()
    means = np.exp(np.concatenate([np.outer(_SPREADS, shape) for shape in (_LOG_NORMAL, _PARETO)]))
    for _ in range(5):  # the cap lowers the mean, so rescale a few times
        means = np.minimum(means * degrees.mean() / means.mean(axis=1, keepdims=True), values[-1])
    costs, log_means = np.zeros(len(means)), np.log(means)
    for value, count in zip(values, counts, strict=True):
        costs -= count * np.log(np.exp(value * log_means - means - gammaln(value + 1)).mean(axis=1) + 1e-300)
    known_total = math.log(2 * math.pi * n_nodes * degrees.var()) / 2
    return float(max(by_histogram - (min(costs) + math.log(len(costs)) - known_total), 0.0))
