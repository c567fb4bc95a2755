"""How much of a tie's value follows from how active its two ends are."""

import numpy as np

from factions.base.arrays import Floats
from factions.graph.observed import Observed

_ROUNDS = 8  # the effects of sparse networks settle to about a hundredth in so many
_IMAGINED_TIES = 1.0  # of average value, so that a node's only tie is not explained away


def activity_effects(
    data: Observed, values: Floats, precision: Floats | None = None, imagined: Floats | float = _IMAGINED_TIES
) -> tuple[Floats, Floats]:
    """Each node's effect as sender and as receiver, on values by tie; the two are one if there is no direction.

    A tie's value is about their mean plus its two ends' effects. This is ridge regression, by alternating means.
    Each tie counts as much as its `precision`. The `imagined` ties may differ by end and node.
    """
    ends, residuals = (data.sources, data.targets), values - np.average(values, weights=precision)
    real, imagined = np.ones(data.n_edges) if precision is None else precision, imagined + np.zeros((2, 1))
    counts = [np.bincount(end, real, data.n_nodes) for end in ends]
    sender, receiver = np.zeros((2, data.n_nodes))

    def unexplained(end: int, far_effects: Floats) -> Floats:
        return np.bincount(ends[end], real * (residuals - far_effects[ends[1 - end]]), data.n_nodes)

    for _ in range(_ROUNDS):
        if data.directed:
            sender = unexplained(0, receiver) / (counts[0] + imagined[0])
            receiver = unexplained(1, sender) / (counts[1] + imagined[1])
        else:
            sums = unexplained(0, sender) + unexplained(1, sender)
            # Both ends of a tie move at once, so a full step would swing.
            sender = receiver = (sender + 2 * sums / (counts[0] + counts[1] + imagined[0])) / 3
    return sender, receiver
