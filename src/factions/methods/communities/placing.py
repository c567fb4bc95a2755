"""Placing new nodes in communities, by a rate inside each and one between them.

Negative ties, and light and heavy ones, each get rates of their own, so they count as they did among the fit's nodes.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats, Ints
from factions.fitting.informing.ties import HEAVIER
from factions.fitting.placing.groups import Layer, place_in_groups
from factions.fitting.placing.newcomers import Newcomers, has_negative_ties
from factions.fitting.result import Members
from factions.graph.observed import Observed
from factions.graph.subsets import with_ties


def _layer(known: Observed, labels: Ints, ties: Observed) -> Layer:
    """Each node and each rate has half an imagined tie."""
    k, n_nodes = int(labels.max()) + 1, known.n_nodes
    propensity = np.bincount(np.r_[known.sources, known.targets], minlength=n_nodes) + 0.5
    group, seen = np.where(labels >= 0, labels, k), propensity * known.receives
    if known.side is None:
        masses = (np.bincount(group, seen, k + 1) ** 2 - np.bincount(group, seen**2, k + 1)) / 2
    else:
        masses = np.bincount(2 * group + known.side, seen, 2 * k + 2).reshape(-1, 2).prod(axis=1)
    everywhere = max(known.pair_mass(propensity, propensity), 1.0)
    masses[k] = max(everywhere - masses[:k].sum(), 0.0)
    cell = np.where(group[known.sources] == group[known.targets], group[known.sources], k)
    rates = (np.bincount(cell, minlength=k + 1) + 0.5) / (masses + 0.5 * everywhere / (known.n_edges + 0.5))

    def mean(far: Floats) -> Floats:
        return np.asarray(far * (rates[:k] - rates[k]) + rates[k] * far.sum(axis=1, keepdims=True))

    return Layer(
        replace(ties, weights=None), (mean, mean), (propensity, propensity), corrected=True, counted=True
    )


def place(
    newcomers: Newcomers, observed: Observed, labels: Ints, shares: Members, uses_weights: bool
) -> Floats:
    given, known = newcomers.ties(observed), observed.undirected()
    bounds = [0.0] * has_negative_ties(known)
    if known.weights is not None and (uses_weights or bounds):
        newcomers.check_weights(given, "normal")
        if uses_weights and len(positive := known.weights[known.weights > 0]):
            bounds += sorted(set(np.quantile(positive, HEAVIER, method="lower")) - {positive.max()})
    ties = given.undirected()
    old, new = (
        np.zeros(data.n_edges, int) if data.weights is None else np.searchsorted(bounds, data.weights)
        for data in (known, ties)
    )
    layers = [
        _layer(with_ties(known, old == kind), labels, with_ties(ties, new == kind))
        for kind in range(len(bounds) + 1)
    ]
    k = int(labels.max()) + 1
    chances = sparse.csr_array((shares.value, (shares.node, shares.community)), (known.n_nodes, k))
    return place_in_groups(layers, chances, np.ones((2, k)), newcomers.odds)
