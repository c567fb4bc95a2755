"""Intervals for memberships.

Dirichlet(gamma) is far too narrow, since it counts every draw as a full look at the node's role. Instead each
share is moved from 0 to 1, with the node's other shares kept in proportion and the other nodes fixed, and the
likelihood along that line is weighed by the share's Beta prior.
"""

import math

import numpy as np
from scipy.special import betainc

from factions.base.arrays import Floats
from factions.jit.kernel import summing_kernel
from factions.jit.lines import dot, padded
from factions.methods.mmsb import updates
from factions.methods.mmsb.inference import Fit
from factions.methods.mmsb.updates import CHANCE, COST, TIED, Beliefs, Field, Pairs, Scratch

_EDGES = np.sin(np.linspace(0, np.pi / 2, 65)) ** 2  # cells of under 0.025, and finer near 0 and 1
_CELLS_AT_ONCE = 1 << 22  # 32 MB of profiles
_TEMPERING = 0.8  # for the error in the other nodes and the blocks: a judgement between coverage and width
_FACTORS_PER_LOG = 16  # a judgement: more save logarithms, and risk underflow
_Model = tuple[Pairs, Beliefs, Field]


@summing_kernel
def _profiles(
    model: _Model, scratch: Scratch, first: int, mixes: Floats, grid: Floats, found: Floats
) -> None:
    """By node from the first, role and point of the grid: the log-likelihood. The grid's second row is scratch."""
    (pairs, beliefs, field), shares, product, cost = model, grid[0], grid[1], scratch.by_role[COST]
    for place in range(len(found)):
        n_items, mix = updates.linearise(pairs, beliefs, field, first + place, scratch), mixes[place]
        for item in range(n_items):
            slot = scratch.items[item]
            chances = beliefs.image[pairs.neighbour[slot], pairs.way[slot], CHANCE]
            is_tie = pairs.kind[slot] == TIED
            for role in range(len(field.alpha)):
                scratch.values[role, item] = chances[role] if is_tie else 1 - chances[role]
            scratch.floors[item] = dot(mix, chances) if is_tie else 1 - dot(mix, chances)
        for role in range(len(field.alpha)):
            profile, rest = found[place, role], 1 / max(1 - mix[role], 1e-12)
            slope = cost[role] - (dot(mix, cost) - mix[role] * cost[role]) * rest
            for point in range(len(shares)):
                profile[point], product[point] = 0.0, 1.0
            for item in range(n_items):
                with_it = scratch.values[role, item] / scratch.floors[item]
                without = max((1 - mix[role] * with_it) * rest, 0.0)
                if scratch.weights[item] < 2:  # beyond its first meeting, a tie enters by its slope
                    slope -= (scratch.weights[item] - 1) * (with_it - without)
                    for point in range(len(shares)):
                        product[point] *= without + (with_it - without) * shares[point]
                else:
                    for point in range(len(shares)):
                        factor = without + (with_it - without) * shares[point]
                        profile[point] += scratch.weights[item] * math.log(factor + 1e-300)
                if (item + 1) % _FACTORS_PER_LOG == 0 or item == n_items - 1:
                    for point in range(len(shares)):
                        profile[point] += math.log(product[point] + 1e-300)
                        product[point] = 1.0
            for point in range(len(shares)):
                profile[point] -= slope * shares[point]


def membership_intervals(fit: Fit, level: float) -> tuple[Floats, Floats]:
    pairs, field, mixes, alpha = fit.pairs(), fit.field(), fit.membership(), fit.alpha
    if fit.k == 1:
        return mixes, mixes
    fit.refresh_images(field)
    scratch = updates.new_scratch(fit.k, int((pairs.stop - pairs.start).max()))
    grid = np.tile((_EDGES[1:] + _EDGES[:-1]) / 2, (2, 1))
    others = np.fmax(np.bincount(field.side, alpha)[field.side] - alpha, 1e-9)  # the rest of its side's
    prior = np.fmax(np.diff(betainc(alpha[:, None], others[:, None], _EDGES), axis=1), 1e-300)
    bounds, step = np.empty((2, *mixes.shape)), max(_CELLS_AT_ONCE // (fit.k * grid.shape[1]), 1)
    for first in range(0, len(mixes), step):
        profiles = np.empty((len(mixes[first : first + step]), fit.k, grid.shape[1]))
        _profiles(
            (pairs, fit.beliefs, field), scratch, first, padded(mixes[first : first + step]), grid, profiles
        )
        profiles += fit.leeway(mixes, slice(first, first + step), grid[0])
        weights = _TEMPERING * profiles + np.log(prior)
        cumulative = np.cumsum(np.exp(weights - weights.max(axis=2, keepdims=True)), axis=2)
        for side, tail in enumerate(((1 - level) / 2, (1 + level) / 2)):
            cell = (cumulative < tail * cumulative[:, :, -1:]).sum(axis=2)
            bounds[side, first : first + step] = _EDGES[cell + side]
    is_certain = (pairs.side[:, None] != field.side) | (np.bincount(field.side)[field.side] == 1)
    bounds[:, is_certain] = mixes[is_certain]
    return np.minimum(bounds[0], mixes), np.maximum(bounds[1], mixes)
