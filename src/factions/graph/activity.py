"""How much of a tie's value follows from how active its two ends are."""

import numpy as np

from factions.base.arrays import Floats
from factions.graph.observed import Observed

_ROUNDS = 8  # the effects of sparse networks settle to about a hundredth in so many
_IMAGINED_TIES = 1.0  # of average value, so that a node's only tie is not explained away


def activity_effects(data: Observed, values: Floats) -> tuple[Floats, Floats]:
    """Each node's effect as sender and as receiver, on values by tie; the two are one if there is no direction.

    A tie's value is about their mean plus its two ends' effects. This is ridge regression, by alternating means.
    """
    ends, residuals = (data.sources, data.targets), values - values.mean()
    counts = [np.bincount(end, minlength=data.n_nodes) + _IMAGINED_TIES for end in ends]
    sender, receiver = np.zeros((2, data.n_nodes))
    for _ in range(_ROUNDS):
        if data.directed:
            sender = np.bincount(ends[0], residuals - receiver[ends[1]], data.n_nodes) / counts[0]
            receiver = np.bincount(ends[1], residuals - sender[ends[0]], data.n_nodes) / counts[1]
        else:
            sums = sum(
                np.bincount(own, residuals - sender[far], data.n_nodes) for own, far in (ends, ends[::-1])
            )
            # Both ends of a tie move at once, so a full step would swing.
            sender = receiver = (sender + 2 * sums / (counts[0] + counts[1] - _IMAGINED_TIES)) / 3
    return sender, receiver
