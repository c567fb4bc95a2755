"""The degrees under one law that all groups share.

A histogram of degrees for each group is dear, and can cost more than slicing a community into hubs and others.
Here the degrees are stated once, whatever the partition. A group's block counts also give its total degree,
so each group gets back the nats of that total: the log chance that so many nodes of the pooled law add up to
it. That is never more than the cost of naming the group's members, so degrees alone cannot pay for a group.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from factions.base.arrays import Flags, Floats, Ints
from factions.blockmodel.counting import Tables, rough_partitions
from factions.jit.kernel import inline

_STEPS = 512  # of the table on each side of the mean; interpolation is then off by about 1e-6 nats a node
_MOST_PARAMETERS = 3
_TILTS = np.linspace(-1, 1, 201)
_MOST_BINS, _NEWTON_STEPS = 256, 30  # of the smooth law's range, and of its fit: detail against time
# How closely nodes keep to the channels' overall shares: from hardly at all, to as closely as chance allows.
_CONCENTRATIONS = np.append(np.geomspace(0.3, 3000, 11), 1e7)


class SharedLaw(NamedTuple):
    """A row for each side."""

    moments: Floats  # the mean degree, and a scale for departures from it
    curve: Floats  # by departure, squeezed into (-1, 1): the large-deviation rate; ln of the tilted spread


def _curve(degrees: Ints) -> tuple[Floats, Floats]:
    """The saddlepoint approximation to sums of these degrees (Daniels 1954), as a table."""
    values, counts = np.unique(degrees, return_counts=True)
    gaps, scale = values - degrees.mean(), math.sqrt(degrees.var() + 1)
    reach = 20.0 * (np.ptp(values) + 1)  # so that tilts run from negligible to all on one value
    tilts = np.sinh(_TILTS * math.asinh(10 * reach)) / reach
    exponents = np.outer(tilts, gaps) + np.log(counts / len(degrees))
    largest = exponents.max(axis=1)
    odds = np.exp(exponents - largest[:, None])
    totals = odds.sum(axis=1)
    means = np.maximum.accumulate(odds @ gaps / totals)
    variances = np.maximum(odds @ gaps**2 / totals - means**2, 1e-6)
    room = np.maximum(1 - abs(np.arange(-_STEPS, _STEPS + 2)) / _STEPS, 1e-9)
    at = np.clip(scale * np.arange(-_STEPS, _STEPS + 2) / _STEPS / room, gaps[0], gaps[-1])
    rate = np.interp(at, means, tilts) * at - np.interp(at, means, largest + np.log(totals))
    log_spread = np.log(2 * np.pi * np.interp(at, means, variances)) / 2
    return np.array([degrees.mean(), scale]), np.column_stack([rate.clip(0) * room / scale, log_spread])


def new_law(degrees_by_side: list[Ints]) -> SharedLaw:
    return SharedLaw(*map(np.array, zip(*map(_curve, degrees_by_side), strict=True)))


@inline
def log_chance_of_total(law: SharedLaw, side: int, size: int, log_size: float, total: int) -> float:
    """That the degrees of so many nodes add up to this."""
    gap = total - size * law.moments[side, 0]
    span = abs(gap) + size * law.moments[side, 1] + 1e-300
    position = (gap / span + 1) * _STEPS
    step = np.uint64(position)
    lower, upper, part = law.curve[side, step], law.curve[side, step + np.uint64(1)], position - step
    log_spread = lower[1] + (upper[1] - lower[1]) * part + log_size / 2
    return float(-span * (lower[0] + (upper[0] - lower[0]) * part) - max(log_spread, 0.0) * (size > 0))


def _fitted(features: Floats, log_widths: Floats, shares: Floats) -> Floats:
    """By bin, the log chance of each of its values under the exponential family that matches the features."""
    weights, best, log_chances = np.zeros(features.shape[1]), -math.inf, log_widths
    step = weights
    for _ in range(_NEWTON_STEPS):
        trial = features @ (weights + step)
        trial -= np.logaddexp.reduce(trial + log_widths)
        gain = shares @ trial - best
        if gain < -1e-9:  # Newton's step overshot
            step = step / 2
            continue
        weights, best, log_chances = weights + step, float(shares @ trial), trial
        if gain < 1e-7:
            break
        chances = np.exp(trial + log_widths)
        centred = features - chances @ features
        curvature = (centred.T * chances) @ centred + 1e-9 * np.eye(len(weights))
        step = np.linalg.solve(curvature, shares @ centred)
    return log_chances


def _smooth_laws(values: Ints, counts: Ints) -> list[tuple[Floats, int]]:
    """The log chance of each value under a power law, a log-normal, and that with a cutoff; and their parameters."""
    first, end = values[0], values[-1] + 1
    edges = (
        np.arange(first, end + 1)
        if end - first <= _MOST_BINS
        else np.geomspace(first + 1, end + 1, _MOST_BINS) - 1
    )
    edges = np.unique(np.rint(edges))
    middles, bins = (edges[:-1] + edges[1:] + 1) / 2, np.searchsorted(edges, values, "right") - 1
    shares, logs = np.bincount(bins, counts, len(middles)) / counts.sum(), np.log(middles)
    features = np.column_stack([logs, (logs - shares @ logs) ** 2, middles])
    features = (features - features.mean(axis=0)) / (features.std(axis=0) + 1e-12)
    return [
        (_fitted(features[:, :used], np.log(np.diff(edges)), shares)[bins], used)
        for used in range(1, _MOST_PARAMETERS + 1)
    ]


def _has_one_peak(log_chances: Floats) -> bool:
    steps = np.diff(log_chances)
    return not (np.logical_or.accumulate(steps < -1e-9) & (steps > 1e-9)).any()


def sequence_nats(degrees: Ints, tables: Tables) -> float:
    """To state the degrees in turn: by a smooth law between the least and the greatest, or else by their histogram.

    A law with two peaks is not smooth. It would take up a core and a periphery, which are groups.
    """
    values, counts = np.unique(degrees, return_counts=True)
    n_nodes, by_chance = len(degrees), math.log(2 * math.pi * len(degrees) * degrees.var() + 1) / 2
    # The block counts give the total, and each group gets back its own. So that much is not saved here.
    ways = rough_partitions(tables, np.array([degrees.sum()]), np.array([n_nodes]))
    lengths = [ways + gammaln(n_nodes + 1) - gammaln(counts + 1).sum() + by_chance]
    bounds = math.log(degrees.mean() + 1) + math.log(values[-1] + 1)
    for log_chances, n_parameters in _smooth_laws(values, counts) if len(values) > 1 else [(np.zeros(1), 1)]:
        if _has_one_peak(log_chances):  # the total also gives one of the parameters
            lengths.append(bounds - counts @ log_chances + (n_parameters - 1) * math.log(n_nodes) / 2)
    return float(math.log(1 + _MOST_PARAMETERS) - np.logaddexp.reduce(-np.array(lengths)))


def division_nats(degrees: Ints, is_open: Flags) -> float:
    """To state how each node's degree divides among the channels open to it: a Dirichlet-multinomial.

    An active node is active in most channels, so this is far cheaper than a sequence for each.
    """
    used = degrees.any(axis=0)
    if used.sum() < 2:
        return 0.0
    degrees, is_open = degrees[:, used], is_open[:, used]
    shares = degrees.sum(axis=0) / is_open.sum(axis=0)
    shares, totals = shares / shares.sum(), degrees.sum(axis=1)
    urns, room = _CONCENTRATIONS[:, None], (is_open @ shares)[totals > 0]
    lengths = gammaln(degrees + 1).sum() - gammaln(totals + 1).sum()
    # As complex numbers, pairs of a node's open share and its total can be counted by one sort.
    kinds, counts = np.unique(room + 1j * totals[totals > 0], return_counts=True)
    lengths += (gammaln(urns * kinds.real + kinds.imag) - gammaln(urns * kinds.real)) @ counts
    for share, column in zip(shares, degrees.T, strict=True):
        values, counts = np.unique(column, return_counts=True)
        lengths -= (gammaln(urns * share + values) - gammaln(urns * share)) @ counts
    return float(math.log(len(urns)) - np.logaddexp.reduce(-lengths))
