"""Which nodes' ties look more like another group's, or like those of another value.

The groups' patterns are held fixed. Were they refitted, any node would gain by taking over a tiny group.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats, Ints
from factions.blockmodel.values import normal_scores
from factions.graph.matrices import tie_matrix
from factions.graph.observed import Observed
from factions.graph.overlaps import incidence
from factions.graph.subsets import by_sign

_CELLS_AT_ONCE = 1 << 21  # 16 MB for each table of nodes by groups
_FEWEST_CONTACTS = 3  # a judgement: with fewer, one odd tie would list both its ends
_FAR = 4.5  # median gaps, which is three standard deviations of normal ones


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


def far_from_contacts(relations: Sequence[Observed], values: Floats) -> tuple[Ints, Floats]:
    """The nodes whose value is far from what their contacts' mean predicts, worst first; and those means."""
    sums = np.zeros((len(values), 2))
    for data in relations:
        ties = tie_matrix(by_sign(data)[0])
        sums += (ties + ties.T * data.directed) @ np.c_[values, np.ones(len(values))]
    nodes = np.flatnonzero(sums[:, 1] >= _FEWEST_CONTACTS)
    if not len(nodes):
        return nodes, np.empty(0)
    means = sums[nodes, 0] / sums[nodes, 1]
    own, theirs = values[nodes] - values[nodes].mean(), means - means.mean()
    gaps = abs(own - np.linalg.lstsq(theirs[:, None], own, rcond=None)[0] * theirs)
    worst = np.argsort(-gaps, kind="stable")[
        : np.count_nonzero(gaps > _FAR * max(np.median(gaps), 1e-6 * own.std()))
    ]
    return nodes[worst], means[worst]
