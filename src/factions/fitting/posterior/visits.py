"""What every chain does at a node: decide whether to visit it, and draw its group from a few options.

Most nodes are never in doubt, so a chain visits each at a rate of its own. Any rates leave the posterior as it
is, as long as they stay fixed.
"""

import math
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.jit.chance import new_seed, uniform
from factions.jit.kernel import helper, inline

NEGLIGIBLE = 30.0  # nats below the best option: a chance of 1e-13
_LEAST_TALLIED = 1e-4  # smaller chances would only crowd a node's row
# Judgements: the doubt from which a node is visited in every sweep, and the rate of one that has shown none.
_FULL_DOUBT, _LEAST_RATE = 0.1, 0.1


class Visits(NamedTuple):
    """By node, but for the seed."""

    rate: Floats
    n_made: Floats
    doubt: Floats  # summed over its visits: the chance of any group but the likeliest
    group: Ints  # a row of its likeliest groups; no rows unless chances are tallied
    share: Floats  # their chances, summed over its visits
    seed: Ints

    def focus(self, least: float = _LEAST_RATE) -> None:
        """From now on, visit each node by the doubt that it has shown."""
        doubt = np.where(self.n_made > 0, self.doubt / np.maximum(self.n_made, 1), 1.0)
        self.rate[:] = np.sqrt(doubt / _FULL_DOUBT).clip(least, 1.0)

    def tallying(self, width: int) -> "Visits":
        shape = len(self.rate), width
        return self._replace(group=np.zeros(shape, np.int32), share=np.zeros(shape, np.float32))


def new_visits(n_nodes: int, random: np.random.Generator) -> Visits:
    rate, n_made, doubt = np.ones(n_nodes, np.float32), *np.zeros((2, n_nodes), np.float32)
    return Visits(
        rate, n_made, doubt, np.zeros((0, 1), np.int32), np.zeros((0, 1), np.float32), new_seed(random)
    )


@inline
def is_due(visits: Visits, node: int) -> bool:
    return bool(uniform(visits.seed) < visits.rate[node])


@helper
def _tally(groups: Ints, shares: Floats, group: int, chance: float) -> None:
    """In a full row, the least likely group gives way."""
    least = 0
    for place in range(len(groups)):
        if groups[place] == group and shares[place] > 0:
            shares[place] += chance
            return
        if shares[place] < shares[least]:
            least = place
    if shares[least] < chance:
        groups[least], shares[least] = group, chance


@inline
def draw_option(visits: Visits, node: int, options: Ints, weights: Floats, count: int) -> int:
    """`weights` come as logarithms, and are overwritten."""
    largest, total = -math.inf, 0.0
    for option in range(count):
        largest = max(largest, weights[option])
    for option in range(count):
        gap = weights[option] - largest
        weights[option] = 1.0 if gap == 0 else math.exp(gap) if gap > -NEGLIGIBLE else 0.0
        total += weights[option]
    visits.n_made[node] += 1
    visits.doubt[node] += 1 - 1 / total
    left, chosen = uniform(visits.seed) * total, 0
    for option in range(count):
        if left >= 0 and weights[option] > 0:
            left, chosen = left - weights[option], option
        if len(visits.group) and weights[option] > _LEAST_TALLIED * total:
            _tally(visits.group[node], visits.share[node], options[option], weights[option] / total)
    return chosen
