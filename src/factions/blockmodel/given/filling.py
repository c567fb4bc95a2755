"""Guessing missing values from the ties, so that nodes which share an unrecorded office do not pass for a group.

The guesses serve the search and the model. The effects never use them, since the same ties would prove them right.
"""

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

from factions.base.arrays import Ints, spans
from factions.blockmodel.given.cells import Coding
from factions.blockmodel.given.terms import Terms
from factions.graph.observed import Observed

_MOST_TABULATED, _VALUES_AT_ONCE = 500, 2_000_000  # values for a table of their pairs; bounds on memory


def _by_table(coding: Coding, ties: sparse.csr_array, met: sparse.csr_array) -> Ints:
    """The likeliest value, if the node's ties look more like those of one that has some value than like chance."""
    observed, known = met.toarray(), coding.codes[coding.codes < coding.n_values]
    volume, every = observed.sum(axis=1) + 0.5, np.indices(observed.shape).reshape(2, -1)
    expected = np.outer(volume, volume) / volume.sum()
    tied = np.divmod(
        np.repeat(np.arange(observed.size), np.minimum(observed, 100).astype(int).ravel()), coding.n_values
    )
    level = Terms([coding], [tied], False).levels([(every[0], every[1])])[0]
    main = ((np.bincount(level, observed.ravel()) + 0.5) / (np.bincount(level, expected.ravel()) + 0.5))[
        level
    ]
    factor = main.reshape(observed.shape)
    logs, guesses = np.log(factor / (factor @ volume / volume.sum())[:, None]), []
    for rows in spans(ties.shape[0], _VALUES_AT_ONCE // coding.n_values):
        scores = ties[rows] @ logs.T + np.log(np.bincount(known) / len(known))
        guesses.append(np.where(logsumexp(scores, axis=1) > 1e-9, scores.argmax(axis=1), coding.n_values))
    return np.concatenate(guesses)


def filled(coding: Coding, data: Observed) -> Coding:
    is_missing = coding.codes == coding.n_values
    if not is_missing.any() or coding.n_values < 2:
        return coding
    near, far = np.r_[data.sources, data.targets], np.r_[data.targets, data.sources]
    ties = sparse.csr_array(
        (np.ones(len(near)), (near, coding.codes[far])), (data.n_nodes, coding.n_values + 1)
    )[:, :-1]
    own = sparse.csr_array((np.ones(data.n_nodes), (coding.codes, np.arange(data.n_nodes))))[:-1]
    codes, met, ties = coding.codes.copy(), own @ ties, ties[is_missing]
    if not met.nnz:
        return coding
    if coding.n_values <= _MOST_TABULATED:
        codes[is_missing] = _by_table(coding, ties, met)
    else:  # among so many categories, two neighbours in one are no accident
        codes[is_missing] = np.where(
            ties.max(axis=1).toarray().ravel() > 1, ties.argmax(axis=1), coding.n_values
        )
    return coding._replace(codes=codes)
