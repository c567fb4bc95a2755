"""The likeliest pairs without a recorded tie. On a large network, only candidates are scored."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from factions.base.arrays import Floats, Ints, distinct, pair_keys
from factions.base.errors import whole_number
from factions.evaluate.common import as_fitted
from factions.fitting.result import Result
from factions.graph.graph import Graph
from factions.graph.matrices import tie_matrix
from factions.graph.observed import observe
from factions.graph.unobserved import Unobserved
from factions.models.base import Model

_EXACT_NODES = 2000  # up to here every pair is scored, which costs no more than the candidates would
_CANDIDATES = 2_000_000  # of each kind; a judgement between missing a likely pair, and time and memory
_STRONGEST = 60  # nodes from each group; a judgement between depth in a block and the number of blocks
_PAIRS_AT_ONCE = 50_000  # a judgement between the memory for their neighbours and the cost of a call
_FULL_RATE = 1e9  # stands for a full block's infinite rate: above any other, and safe to multiply


def _factors(model: Model, side: Ints | None) -> tuple[sparse.csc_array, sparse.coo_array, sparse.csc_array]:
    """With two modes each group comes twice: its senders on one side with its receivers on the other."""
    sending, rates, receiving = model._factors()
    sending, cells, receiving = (
        sparse.csc_array(sending),
        sparse.coo_array(rates),
        sparse.csc_array(receiving),
    )
    cells.data = np.minimum(cells.data, _FULL_RATE)
    if side is None:
        return sending, cells, receiving
    sending, receiving = (
        sparse.hstack([factor.multiply((side == own)[:, None]) for own in order], format="csc")
        for factor, order in ((sending, (0, 1)), (receiving, (1, 0)))
    )
    for factor in (sending, receiving):
        factor.eliminate_zeros()
    return sending, sparse.block_diag([cells, cells], format="coo"), receiving


def _strongest(factor: sparse.csc_array, count: int) -> list[Ints]:
    """For each group. Among equals, those who also belong elsewhere come first: they may share two groups."""
    overall = factor.sum(axis=1)
    nodes, values = (np.split(entries, factor.indptr[1:-1]) for entries in (factor.indices, factor.data))
    return [
        some[np.lexsort((-overall[some], -part))[:count]] for some, part in zip(nodes, values, strict=True)
    ]


def _candidates(model: Model, ties: sparse.csr_array, side: Ints | None, top: int) -> Ints:
    """Pairs of the strongest nodes of the densest blocks, and the likeliest senders' nearest possible partners.

    Those are two steps away, or with two modes three.
    """
    n_nodes, width = ties.shape[0], _STRONGEST + 2 * math.isqrt(top)
    sending, cells, receiving = _factors(model, side)
    most_sent, most_received = (factor.max(axis=0).toarray().ravel() for factor in (sending, receiving))
    reach = cells.data * most_received[cells.col]
    densest = np.argsort(-reach * most_sent[cells.row], kind="stable")[: _CANDIDATES // width**2 + 1]
    senders, receivers = _strongest(sending, width), _strongest(receiving, width)
    keys = [
        pair_keys(senders[row][:, None], receivers[column][None], n_nodes, model.directed).ravel()
        for row, column in zip(cells.row[densest], cells.col[densest], strict=True)
    ]
    best_reach = np.zeros(cells.shape[0])
    np.maximum.at(best_reach, cells.row, reach)
    order = np.argsort(-(sending @ best_reach), kind="stable")
    paths = ties @ ties.sum(axis=1)
    paths = paths if side is None else ties @ paths
    sources = order[: np.searchsorted(np.cumsum(paths[order]), _CANDIDATES) + 1]
    near = (ties[sources] @ ties if side is None else ties[sources] @ ties @ ties).tocoo()
    keys.append(pair_keys(sources[near.row], near.col, n_nodes, model.directed))
    return distinct(np.concatenate(keys))


def _pair_table(graph: Graph, sources: Ints, targets: Ints) -> pd.DataFrame:
    """With two modes, an undirected pair starts on the first side, and each end has its side and own id."""
    if graph.side_of is not None and not graph.directed:
        is_turned = graph.side_of[sources] == 1
        sources, targets = np.where(is_turned, targets, sources), np.where(is_turned, sources, targets)
    ends = {"source": graph._node_table(sources), "target": graph._node_table(targets)}
    return pd.DataFrame(
        {
            end if column == "node" else f"{end}_{column}": table[column]
            for column in ends["source"]
            for end, table in ends.items()
        }
    )


def _common_neighbours(ties: sparse.csr_array, sources: Ints, targets: Ints) -> Floats:
    counts = np.empty(len(sources))
    for first in range(0, len(sources), _PAIRS_AT_ONCE):
        chunk = slice(first, first + _PAIRS_AT_ONCE)
        counts[chunk] = ties[sources[chunk]].multiply(ties[targets[chunk]]).sum(axis=1)
    return counts


def suggest_edges(r: Result, top: int = 20) -> pd.DataFrame:
    """List the likeliest pairs without a recorded tie, unobserved pairs included.

    Equal chances go by common neighbours (with two modes, by the product of degrees), and then by node order.
    Above 2,000 nodes, or 2 million pairs between two sides, only candidates are scored, so a likely pair
    can be missed.

    Parameters
    ----------
    r : FittedResult
        A result with a model.
    top : int, default 20
        The most pairs to list.

    Returns
    -------
    pandas.DataFrame
        A row for each pair, likeliest first: `source`, `target` and the model's `probability`. With two
        modes it also has each end's side and, if the sides' ids clash, its own id.

    Examples
    --------
    >>> import factions as fx
    >>> import itertools
    >>> cliques = [*itertools.combinations(range(8), 2), *itertools.combinations(range(8, 16), 2)]
    >>> fx.suggest_edges(fx.sbm(cliques[1:]), top=1)[["source", "target"]].to_numpy().tolist()
    [[0, 1]]
    """
    result, top = as_fitted(r, "suggest_edges"), whole_number("top", top, 1)
    graph, model, n_nodes = result.graph, result.model, result.graph.n_nodes
    data = observe(replace(graph, unobserved=Unobserved()))
    data = data if model.directed else data.undirected()
    ties = tie_matrix(data.undirected())
    are_few = data.n_pairs <= _EXACT_NODES**2 / (1 if data.directed else 2)
    keys = data.candidate_pairs() if are_few else _candidates(model, ties, data.side, top)
    sources, targets = np.divmod(data.untied_among(keys), n_nodes)
    chances = model._probability(sources, targets)
    level = chances.round(12)  # rounding error must not break a draw
    best = np.flatnonzero(level >= np.sort(level)[-top:].min(initial=1.0))
    if data.side is None:
        closeness = _common_neighbours(ties, sources[best], targets[best])
    else:
        closeness = graph.degrees[sources[best]] * graph.degrees[targets[best]].astype(float)
    best = best[np.lexsort((-closeness, -level[best]))[:top]]
    return _pair_table(graph, sources[best], targets[best]).assign(probability=chances[best])
