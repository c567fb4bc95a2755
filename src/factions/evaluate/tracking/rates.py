"""How ties fall, given the groups.

A pair expects the product of its ends' propensities in that wave, times its group's own factor or one factor
for all pairs between groups. A sheet's *cohesion* is the share of its ties that seek the own group, or for
negative ties another. Cohesions vary about their channel's, and factors about what the cohesion implies, each
as far as the data show. So a small group or a thin wave borrows from the rest.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from factions.base.arrays import Floats, Ints
from factions.evaluate.tracking.waves import Waves
from factions.fitting.propensities import best_shape, posterior_mean, spread_nats

SQUARES = 2  # in `Tally.mass`, after the two sides
_COHESION_VARIANCES = np.geomspace(1e-6, 0.25, 10)  # from waves that are alike to waves that share nothing
# Of a channel's strongest cohesion. Without a floor, groups would fit a wave that has none, and one group that
# splits would pass for two that were always there. The value is a judgement of what counts as the same groups.
_LEAST_OF_STRONGEST = 0.2


class Tally(NamedTuple):
    """By wave and group, and then by channel."""

    size: Ints
    inner: Floats  # the weight of the ties inside
    mass: Floats  # the propensities on each side, and their squares


class Rates(NamedTuple):
    inside: Floats  # by wave, group and channel
    between: Floats  # by wave and channel
    evidence: Floats  # by wave: the nats gained over one group


def tally_of(waves: Waves, labels: Ints) -> Tally:
    k, (nodes, times) = int(labels.max()) + 1, np.nonzero(waves.is_present)
    shape, place = (waves.n_waves, k, waves.n_channels), times * k + labels[nodes, times]
    size = np.bincount(place, minlength=waves.n_waves * k).reshape(-1, k)
    tally = Tally(size, np.zeros(shape), np.zeros((*shape, 3)))
    for wave, channel, sources, targets, weights in waves.sheets:
        group, propensity = np.maximum(labels[:, wave], 0), waves.propensity[:, wave, channel]
        first = group[sources]
        tally.inner[wave, :, channel] = np.bincount(first, weights * (first == group[targets]), k)
        mass = tally.mass[wave, :, channel]
        mass[:, :SQUARES] = np.bincount(2 * group + waves.own_side, propensity, 2 * k).reshape(k, 2)
        mass[:, SQUARES] = np.bincount(group, propensity**2, k)
    return tally


def expected_inside(waves: Waves, mass: Floats) -> Floats:
    """Were there no groups."""
    if waves.side is not None:
        return np.asarray(np.maximum(mass[..., 0] * mass[..., 1], 0))
    return np.asarray(np.maximum(mass[..., 0] ** 2 - mass[..., SQUARES], 0) / 2)


def _shrunk(estimates: Floats, precisions: Floats) -> tuple[Floats, Floats]:
    """Each sheet's posterior mean under a normal law for its channel, and the nats that state it."""
    variances = _COHESION_VARIANCES[:, None, None]
    weights = precisions / (1 + variances * precisions)
    total = weights.sum(axis=1, keepdims=True)
    centres = (weights * estimates).sum(axis=1, keepdims=True) / np.maximum(total, 1e-12)
    widths = np.log1p(variances * precisions) + np.log1p(total) * weights / np.maximum(total, 1e-12)
    best = (weights * (estimates - centres) ** 2 + widths).sum(axis=1).argmin(axis=0)[None, None]
    shifts = variances * weights * (estimates - centres)
    means, costs = centres + shifts, (widths + shifts**2 / variances) / 2
    return np.take_along_axis(means, best, 0)[0], np.take_along_axis(costs, best, 0)[0]


def rates_of(waves: Waves, tally: Tally) -> Rates:
    whole, is_positive = np.maximum(waves.whole, 1e-9), waves.signs > 0
    inner, expected = np.maximum(tally.inner, 0), expected_inside(waves, tally.mass)
    tied, chance = inner.sum(axis=1), expected.sum(axis=1)
    apart = np.maximum(whole - chance, 0)
    is_split = (apart > 1e-6 * whole) & (chance > 1e-6 * whole) & (waves.whole > 0)
    room = np.maximum(np.where(is_positive, apart, chance), 1e-9)
    precisions = is_split * room**2 / (chance * apart / whole + 0.5)
    cohesion, costs = _shrunk(waves.signs * (tied - chance) / room, precisions)
    least = _LEAST_OF_STRONGEST * np.clip(cohesion * is_split, 0, 1).max(axis=0)
    cohesion = np.clip(cohesion, least, 1 - 0.5 / (room + 1)) * is_split
    # Ties that seek their own group are the denser there, the smaller it is.
    crowding = 1 / (tally.mass[..., :SQUARES].sum(axis=3) + 1 / np.sqrt(whole)[:, None])
    crowding *= (whole / np.maximum((expected * crowding).sum(axis=1), 1e-12))[:, None]
    usual = 1 - cohesion[:, None] + cohesion[:, None] * crowding * is_positive
    between = 1 - cohesion + cohesion * whole / np.maximum(apart, 1e-9) * ~is_positive
    evidence = xlogy(inner, usual).sum(axis=1) + xlogy(np.maximum(whole - tied, 0), between) - costs
    evidence, expected = evidence.sum(axis=1), expected * usual
    varies = (expected > 1e-9) & (is_split[:, None] & (cohesion[:, None] > 0))
    if varies.any():
        shape = best_shape(inner[varies], expected[varies])
        usual = usual * np.where(varies, posterior_mean(inner, expected, shape), 1.0)
        evidence += spread_nats(inner[varies], expected[varies], shape) / len(evidence)
    return Rates(usual, between, evidence)
