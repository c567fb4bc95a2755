"""Which nodes' ties look more like another group's.

The groups' patterns are held fixed. Were they refitted, any node would gain by taking over a tiny group.
"""

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats, Ints
from factions.blockmodel.values import normal_scores
from factions.graph.matrices import tie_matrix
from factions.graph.observed import Observed
from factions.graph.overlaps import incidence

_CELLS_AT_ONCE = 1 << 21  # 16 MB for each table of nodes by groups


def _by_far_group(data: Observed, values: Floats | None, members: sparse.csr_array) -> sparse.csr_array:
    """Each node's sums over its ties, by the group at the other end: sent and then, if directed, received."""
    ties = tie_matrix(data, values)
    return sparse.hstack([way @ members for way in (ties, ties.T)[: 1 + data.directed]], format="csr")


def better_groups(data: Observed, labels: Ints, weighted: bool) -> tuple[Ints, Floats]:
    """For each node, its likeliest group, and the log odds of that group against its own. It stays on its side."""
    sizes = np.bincount(labels)
    members = incidence(np.arange(data.n_nodes), labels, data.n_nodes, len(sizes))
    counts = _by_far_group(data, None, members)
    values = normal_scores(data.weights)[0][:, 0] if weighted and data.weights is not None else None
    scores = 0 * counts if values is None else _by_far_group(data, values, members)
    cell_ties, cell_scores = ((members.T @ sums).toarray() for sums in (counts, scores))
    # About one imagined tie to a cell pulls a small group's pattern towards the whole network's.
    imagined = (cell_ties.sum(axis=0) + 1) / (cell_ties.sum(axis=0) + 1).mean()

    def terms(ties: Floats, score_sums: Floats) -> tuple[Floats, Floats]:
        """The log-likelihood that a tie adds, and that each unit of its weight's normal score adds."""
        shares = (ties + imagined).reshape(len(ties), -1, len(sizes))
        means = score_sums / (ties + 1)
        return np.log(shares / shares.sum(axis=2, keepdims=True)).reshape(ties.shape) - means**2 / 2, means

    per_tie, per_score = terms(cell_ties, cell_scores)
    best, gains = labels.copy(), np.zeros(data.n_nodes)
    step = _CELLS_AT_ONCE // counts.shape[1]
    for first in range(0, data.n_nodes, step):
        rows = slice(first, first + step)
        own, ties, sums = labels[rows], counts[rows].toarray(), scores[rows].toarray()
        fits = counts[rows] @ per_tie.T + scores[rows] @ per_score.T + np.log(sizes)
        own_tie, own_score = terms(cell_ties[own] - ties, cell_scores[own] - sums)  # without the node itself
        at_home = (ties * own_tie + sums * own_score).sum(axis=1) + np.log(sizes[own])
        if data.side is not None:
            fits[data.side[rows, None] != (data.side @ members > 0)] = -np.inf
        fits[np.arange(len(own)), own] = at_home
        best[rows], gains[rows] = fits.argmax(axis=1), fits.max(axis=1) - at_home
    return best, gains.round(9)
