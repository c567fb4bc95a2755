"""The ties as a few matrices: for each layer, who is tied, and how heavily."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsmr

from factions.base.arrays import Floats
from factions.blockmodel.layers import varies
from factions.blockmodel.values import normal_scores
from factions.graph.observed import Observed

_SOLVER_STEPS = 50  # enough for activities to settle, except along long chains, where they matter little
_LEAST_LEFT = 0.01  # of the weights' spread; if activity leaves less, the rest is the solver's error


class Kind(NamedTuple):
    ties: sparse.csr_array  # each listed once
    directed: bool
    activity: Floats  # by node, how many ties it has or how heavy they are; sent and received apart


def _activity(data: Observed, scores: Floats) -> tuple[Floats, Floats]:
    """Each node's share in the weights of its ties, by least squares; and what is left of each weight.

    A node's mean weight would not do: it also reflects its contacts, so holding it fixed makes them look unlike it.
    """
    ends = np.r_[data.sources, data.targets.astype(np.int64) + data.n_nodes * data.directed]
    shape = data.n_edges, data.n_nodes * (1 + data.directed)
    scale = 1 / np.sqrt(np.maximum(np.bincount(ends, minlength=shape[1]), 1))  # makes the solver quick
    design = sparse.csr_array((scale[ends], (np.tile(np.arange(data.n_edges), 2), ends)), shape)
    solution = lsmr(design, scores, maxiter=_SOLVER_STEPS)[0]
    return (scale * solution).reshape(-1, data.n_nodes).T, scores - design @ solution


def kinds_of(data: Observed) -> Iterator[Kind]:
    if not data.n_edges:
        return

    def matrix(values: Floats, if_hidden: float) -> sparse.csr_array:
        """A pair that was not observed counts as an average one, and not as one without a tie."""
        ends = np.r_[data.sources, data.hidden_sources], np.r_[data.targets, data.hidden_targets]
        values = np.r_[values, np.full(len(data.hidden_sources), if_hidden)]
        return sparse.csr_array((values, ends), (data.n_nodes, data.n_nodes), np.float32)

    ties = matrix(np.ones(data.n_edges), data.n_edges / data.n_pairs)
    sent, received = ties.sum(axis=1), ties.sum(axis=0)
    yield Kind(ties, data.directed, np.c_[sent, received] if data.directed else sent + received)
    if data.weights is not None and varies(data.weights):
        activity, left = _activity(data, normal_scores(data.weights)[0][:, 0])
        if left.std() > _LEAST_LEFT:
            yield Kind(matrix(left, 0), data.directed, activity)
