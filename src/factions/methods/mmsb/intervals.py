"""Intervals for memberships.

Dirichlet(gamma) is far too narrow, since it counts every pair as a full look at the node's role. Instead each
share is moved from 0 to 1, with the node's other shares kept in proportion and the other nodes fixed, and the
likelihood along that line is weighed by the share's Beta prior.
"""

import math

import numpy as np
from scipy.special import betainc

from factions.base.arrays import Floats
from factions.jit.kernel import summing_kernel
from factions.methods.mmsb.inference import Fit
from factions.methods.mmsb.updates import (
    CHANCE,
    COST,
    TIED,
    Beliefs,
    Desk,
    Field,
    Pairs,
    dot,
    new_desk,
    survey,
)

_EDGES = np.sin(np.linspace(0, np.pi / 2, 65)) ** 2  # finer near 0 and 1
_CELLS_AT_ONCE = 1 << 22
_DOUBT = 0.8  # tempers the likelihood, for the error in the other nodes and in the blocks


@summing_kernel
def _profiles(
    first: int,
    pairs: Pairs,
    beliefs: Beliefs,
    field: Field,
    desk: Desk,
    mixes: Floats,
    grid: Floats,
    product: Floats,
    found: Floats,
) -> None:
    """By node, role and point of the grid: the log-likelihood."""
    for place in range(len(found)):
        node = first + place
        n_items, mix, cost = survey(pairs, beliefs, field, node, desk), mixes[node], desk.by_role[COST]
        for item in range(n_items):
            slot = desk.items[item]
            chances, is_tie = (
                beliefs.image[pairs.neighbour[slot], pairs.way[slot], CHANCE],
                pairs.kind[slot] == TIED,
            )
            for role in range(len(mix)):
                desk.values[role, item] = chances[role] if is_tie else 1 - chances[role]
            desk.floors[item] = dot(mix, chances) if is_tie else 1 - dot(mix, chances)
        for role in range(len(mix)):
            profile, rest = found[place, role], 1 / max(1 - mix[role], 1e-12)
            slope = cost[role] - (dot(mix, cost) - mix[role] * cost[role]) * rest
            for point in range(len(grid)):
                profile[point], product[point] = -slope * grid[point], 1.0
            for item in range(n_items):
                with_it = desk.values[role, item] / desk.floors[item]
                without = max((1 - mix[role] * with_it) * rest, 0.0)
                for point in range(len(grid)):
                    product[point] *= without + (with_it - without) * grid[point]
                if item % 16 == 15 or item == n_items - 1:  # one logarithm serves sixteen factors
                    for point in range(len(grid)):
                        profile[point], product[point] = (
                            profile[point] + math.log(product[point] + 1e-300),
                            1.0,
                        )


def membership_intervals(fit: Fit, level: float) -> tuple[Floats, Floats]:
    pairs, field, mixes, alpha = fit.problem.pairs, fit.field(), fit.membership(), fit.alpha
    if fit.k == 1:
        return mixes, mixes
    fit.refresh_images(field)
    desk, grid = new_desk(fit.k, int((pairs.stop - pairs.start).max())), (_EDGES[1:] + _EDGES[:-1]) / 2
    prior = np.fmax(np.diff(betainc(alpha[:, None], alpha.sum() - alpha[:, None], _EDGES), axis=1), 1e-300)
    bounds, step = np.empty((2, *mixes.shape)), max(_CELLS_AT_ONCE // (fit.k * len(grid)), 1)
    for first in range(0, len(mixes), step):
        profiles = np.empty((len(mixes[first : first + step]), fit.k, len(grid)))
        _profiles(first, pairs, fit.beliefs, field, desk, mixes, grid, np.empty(len(grid)), profiles)
        weights = _DOUBT * profiles + np.log(prior)
        cumulative = np.cumsum(np.exp(weights - weights.max(axis=2, keepdims=True)), axis=2)
        for side, tail in enumerate(((1 - level) / 2, (1 + level) / 2)):
            cell = (cumulative < tail * cumulative[:, :, -1:]).sum(axis=2)
            bounds[side, first : first + step] = _EDGES[cell + side]
    return np.minimum(bounds[0], mixes), np.maximum(bounds[1], mixes)
