"""The Louvain method for modularity (Blondel et al. 2008): a yardstick, and a start for fits."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from factions.core.arrays import Floats, Ints
from factions.core.kernel import kernel

_VISITS_PER_NODE = 30


class _Level(NamedTuple):
    """One level's graph, with ties both ways, and each node's share of the weight sent and received."""

    bounds: Ints
    neighbour: Ints
    weight: Floats
    sent: Floats
    received: Floats


class _Groups(NamedTuple):
    label: Ints
    sent: Floats
    received: Floats
    pull: Floats  # scratch: the moving node's weight to each group
    touched: Ints
    queued: Ints


@kernel
def _move_nodes(level: _Level, groups: _Groups, queue: Ints, resolution: float) -> None:
    """Move each node to its best group, and look again at the neighbours of those that move."""
    n_nodes, head, n_queued = len(queue), 0, len(queue)
    for _ in range(_VISITS_PER_NODE * n_nodes):
        if n_queued == 0:
            break
        node = queue[head]
        head, n_queued, groups.queued[node] = (head + 1) % n_nodes, n_queued - 1, 0
        home, sent, received = groups.label[node], level.sent[node], level.received[node]
        groups.touched[0], n_touched = home, 1
        for slot in range(level.bounds[node], level.bounds[node + 1]):
            if level.neighbour[slot] != node:
                group = groups.label[level.neighbour[slot]]
                groups.touched[n_touched] = group
                n_touched += (groups.pull[group] == 0) & (group != home)
                groups.pull[group] += level.weight[slot]
        groups.sent[home] -= sent
        groups.received[home] -= received
        best, best_gain = home, -np.inf
        for group in groups.touched[:n_touched]:
            expected = sent * groups.received[group] + received * groups.sent[group]
            gain, groups.pull[group] = groups.pull[group] - resolution * expected, 0.0
            if gain > best_gain + 1e-15:
                best, best_gain = group, gain
        groups.label[node] = best
        groups.sent[best] += sent
        groups.received[best] += received
        if best != home:
            for slot in range(level.bounds[node], level.bounds[node + 1]):
                other = level.neighbour[slot]
                if groups.queued[other] == 0 and groups.label[other] != best:
                    groups.queued[other], queue[(head + n_queued) % n_nodes] = 1, other
                    n_queued += 1


def louvain(
    ties: sparse.csr_array, random: np.random.Generator, resolution: float = 1.0
) -> tuple[Ints, float]:
    """Labels and their modularity, for a matrix of positive weights; an undirected one is symmetric."""
    ties = ties / (ties.sum() or 1.0)
    sent, received, ties = ties.sum(axis=1), ties.sum(axis=0), (ties + ties.T).tocsr()
    labels = np.arange(len(sent))
    while True:
        size = len(sent)
        level = _Level(
            ties.indptr.astype(np.uint32), ties.indices.astype(np.uint32), ties.data, sent, received
        )
        label, scratch = np.arange(size, dtype=np.uint32), np.ones((2, size + 1), np.uint32)
        groups = _Groups(label, sent.copy(), received.copy(), np.zeros(size), *scratch)
        _move_nodes(level, groups, random.permutation(size).astype(np.uint32), resolution)
        used, merged = np.unique(label, return_inverse=True)
        if len(used) == size:
            return labels, float(ties.diagonal().sum() / 2 - (sent * received).sum())
        labels, sent, received = merged[labels], np.bincount(merged, sent), np.bincount(merged, received)
        rows = np.repeat(merged, np.diff(ties.indptr))
        ties = sparse.csr_array((ties.data, (rows, merged[ties.indices])), shape=(len(used), len(used)))
