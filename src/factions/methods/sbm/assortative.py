"""What the multilevel search adds when the structure is assortative: dense starts, and moves of whole pieces.

Single nodes and whole groups are all that the block model's own search moves. A tight piece in the wrong group
is then stuck, since each of its nodes is held by the others.
"""

from dataclasses import replace

import numpy as np

from factions.base.arrays import Ints
from factions.blockmodel.ties import Problem
from factions.fitting.multilevel.leiden import LARGE_NETWORK, improved
from factions.fitting.multilevel.levels import compact, first_level, new_scratch, without_loops
from factions.fitting.multilevel.network import new_search
from factions.fitting.multilevel.objectives import assortative_model
from factions.graph.observed import Observed
from factions.graph.subsets import among
from factions.runtime.steps import resumable


@resumable
def dense_groups(data: Observed, fewest: int, random: np.random.Generator) -> Ints:
    """The shortest description by connected communities. Nodes without ties share a group."""
    ties = replace(data.undirected(), weights=None)
    has_tie = np.bincount(np.r_[ties.sources, ties.targets], minlength=ties.n_nodes) > 0
    search, labels = new_search(among(ties, has_tie)), np.zeros(ties.n_nodes, np.int64)
    labels[has_tie] = (
        search.shortest(search.first_groups(random, fewest=min(fewest, search.n_nodes)), random) + 1
    )
    return compact(labels).astype(np.int64)


@resumable
def broad_groups(data: Observed, random: np.random.Generator) -> Ints | None:
    """Dense groups that explain the short cycles of a large network, if it has such. Every node has a tie."""
    if data.n_edges < LARGE_NETWORK or data.directed or data.weights is not None or len(data.hidden_sources):
        return None
    search = new_search(data)
    labels = search.broad_groups(random)
    return None if labels is None else search.shortest(labels, random).astype(np.int64)


class Pieces:
    """The ties of every layer together, under the likelihood of the assortative block model."""

    def __init__(self, problem: Problem) -> None:
        layers = [layer.data for layer in problem.layers if layer.counted and not layer.negative]
        sources, targets = (
            np.concatenate([np.empty(0, np.int64), *(getattr(data, end) for data in layers)])
            for end in ("sources", "targets")
        )
        self._level = without_loops(first_level(problem.n_nodes, sources, targets, None), has_sides=True)
        self._scratch = new_scratch(self._level)
        model = assortative_model(problem.n_nodes, len(sources), 1.0)
        self._objective = model._replace(keeps_count=True, is_even=True)

    def moved(self, labels: Ints, random: np.random.Generator) -> Ints:
        """As many groups, once no connected piece of one gains by joining another."""
        if not self._objective.n_edges or not labels.any():
            return labels
        found = improved(self._level, labels.astype(np.uint32), self._objective, self._scratch, random)
        return compact(found).astype(np.int64)
