"""The modularity that a graph's degrees allow by chance alone."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats
from factions.fitting.louvain import louvain
from factions.graph.graph import Graph
from factions.graph.rewiring import rewired

_EDGES_TO_REWIRE = 100_000
_FEWEST_COPIES, _MOST_COPIES = 3, 20


class Chance(NamedTuple):
    mean: float
    ceiling: float  # about the most that chance reaches: two standard deviations above the mean
    copies: int


def chance_modularity(graph: Graph, strengths: Floats | None, seed: int) -> Chance:
    """Louvain's modularity on rewired copies, with the strengths dealt out at random.

    Louvain usually scores a little above Girvan-Newman, so the comparison errs towards doubt.
    """
    random = np.random.default_rng(seed)
    copies = int(np.clip(_EDGES_TO_REWIRE // graph.n_edges, _FEWEST_COPIES, _MOST_COPIES))
    weights = np.ones(graph.n_edges) if strengths is None else strengths / strengths.max()
    found = []
    for ends in zip(*rewired(graph, copies, random), strict=True):
        ties = sparse.csr_array((random.permutation(weights), ends), shape=(graph.n_nodes, graph.n_nodes))
        found.append(louvain(ties if graph.directed else ties + ties.T, graph.directed, random)[1])
    return Chance(float(np.mean(found)), float(np.mean(found) + 2 * np.std(found, ddof=1)), copies)
