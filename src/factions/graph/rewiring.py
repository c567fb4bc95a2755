"""Random simple graphs with given degrees, by swapping the ends of edges (Maslov & Sneppen 2002)."""

import numpy as np

from factions.base.arrays import Ints, contains, pair_keys
from factions.graph.graph import Graph
from factions.graph.observed import Observed, can_be_tied

_ROUNDS = 10


def rewired(graph: Graph | Observed, copies: int, random: np.random.Generator) -> tuple[Ints, Ints]:
    """Sources and targets, with a row for each copy. Every round tries to swap each edge once.

    With two modes, every tie stays between the sides.
    """
    side = graph.side if isinstance(graph, Observed) else graph.side_of
    n_edges, span = graph.n_edges, graph.n_nodes * copies
    shift = np.arange(copies)[:, None] * graph.n_nodes  # the copies are rewired together, as one graph
    sources, targets = (graph.sources + shift).ravel(), (graph.targets + shift).ravel()
    edges = np.arange(copies * n_edges).reshape(copies, n_edges)
    side = None if side is None else np.tile(side, copies)
    for _ in range(_ROUNDS):
        if not graph.directed:
            flip = random.random(len(sources)) < 0.5 if side is None else side[sources] == 1
            sources, targets = np.where(flip, targets, sources), np.where(flip, sources, targets)
        pairs = random.permuted(edges, axis=1)[:, : n_edges // 2 * 2].reshape(-1, 2)
        new_targets = targets[pairs[:, ::-1]]
        proposed = pair_keys(sources[pairs].ravel(), new_targets.ravel(), span, graph.directed)
        keys = np.sort(np.concatenate([pair_keys(sources, targets, span, graph.directed), proposed]))
        clashes = contains(keys[1:][keys[1:] == keys[:-1]], proposed).reshape(-1, 2)
        allowed = (~clashes & can_be_tied(sources[pairs], new_targets, side)).all(axis=1)
        targets[pairs[allowed]] = new_targets[allowed]
    return sources.reshape(copies, -1) - shift, targets.reshape(copies, -1) - shift
