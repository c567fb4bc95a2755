"""Whether random networks like this one have communities as strong."""

import math

import numpy as np

from factions.base.arrays import Ints
from factions.fitting.chance import best_modularity, on_copies, tested
from factions.fitting.multilevel.network import level_of_ties
from factions.fitting.multilevel.scales import Search
from factions.fitting.multilevel.strengths import undirected_ties, with_strength
from factions.graph.observed import Observed

_EDGES_PER_BATCH, _LARGEST_BATCH = 100_000, 8  # copies are rewired together, to spare calls and bound memory


def p_value(ties: Observed, search: Search, labels: Ints, random: np.random.Generator) -> float:
    """`labels` are the groups that save most. Where they save much, that bounds p, and no copies are needed.

    Otherwise the test is of modularity, which has the power to see groups too few or faint to pay for their
    description, against copies that keep the degrees and shuffle the weights.
    """
    if search.clearly_pays(labels):
        return max(math.exp(-search.gain(labels)), 1e-300)
    batch = min(max(_EDGES_PER_BATCH // ties.n_edges, 1), _LARGEST_BATCH)

    def measure(network: Observed) -> float:
        """Shuffled weights must lose their ends' effects as the real ones did, and their ranks have no outliers."""
        return best_modularity(level_of_ties(with_strength(undirected_ties(network), "ranks")), random)

    return tested(measure(ties), lambda: on_copies(ties, batch, random, measure))
