"""Whether random networks like this one have communities as strong."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from factions.fitting.chance import best_modularity, on_copies, tested
from factions.fitting.multilevel.network import level_of_ties
from factions.fitting.multilevel.strengths import undirected_ties, with_strength
from factions.graph.cores import in_core
from factions.graph.matrices import tie_matrix
from factions.graph.observed import Observed
from factions.graph.subsets import among

_EDGES_PER_BATCH, _LARGEST_BATCH = 100_000, 8  # copies are rewired together, to spare calls and bound memory


def p_by_modularity(recorded: Observed, random: np.random.Generator) -> float:
    """It sees groups too few or faint to pay for their description. Copies keep the degrees and shuffle the weights.

    Those are the weights as recorded, so that each copy loses its ends' effects just as the network does.
    """
    if connected_components(tie_matrix(recorded), directed=False)[0] == 1:
        # Sparse copies fall apart, and any connected network would beat them. Its 2-core has no such advantage.
        recorded = among(recorded, in_core(recorded.n_nodes, recorded.sources, recorded.targets, 2))
    if not recorded.n_edges:
        return 1.0
    batch = min(max(_EDGES_PER_BATCH // recorded.n_edges, 1), _LARGEST_BATCH)

    def measure(network: Observed) -> float:
        return best_modularity(level_of_ties(with_strength(undirected_ties(network), "ranks")), random)

    return tested(measure(recorded), lambda: on_copies(recorded, batch, random, measure))
