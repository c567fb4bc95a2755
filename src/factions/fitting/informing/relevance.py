"""Whether an attribute has anything to do with the ties, judged against shuffles of it."""

import numpy as np
from scipy import sparse
from scipy.special import stdtr

from factions.base.arrays import Floats, Ints
from factions.fitting.informing.tokens import Tokens
from factions.runtime.scope import check_for_stop

_WIDTH, _ROUNDS = (
    48,
    4,
)  # of the leading directions, and of the products that find them; more changed no group
_SHUFFLES, _LEVEL = 16, 1e-3  # only the mean and spread of the shuffles are used, so a few will do


def directions(tokens: Tokens, random: np.random.Generator) -> Floats:
    """A row for each node, in which alike nodes are near. Rare tokens count for more, and a missing node is at 0."""
    counts = tokens.counts
    rarity = np.log1p(counts.shape[0] / (1 + counts.sum(axis=0)))
    rows = counts @ sparse.diags_array(rarity)
    rows = sparse.diags_array(((rows * rows).sum(axis=1) + 1e-12) ** -0.5) @ rows
    axes = random.standard_normal((counts.shape[1], min(_WIDTH, counts.shape[1])))
    for _ in range(_ROUNDS):
        axes = np.linalg.qr(rows.T @ (rows @ axes))[0]
    points, known = rows @ axes, tokens.attribute.known
    points[known] -= points[known].mean(axis=0)
    return np.asarray(points / np.sqrt((points**2).sum() / known.sum() + 1e-30), np.float32)


def is_related(
    points: Floats, known: Ints, ties: sparse.csr_array, groups: sparse.csr_array, random: np.random.Generator
) -> bool:
    """By how its values mix along the ties, in any pattern, or by how they differ among the groups."""

    def statistics(order: Ints) -> list[float]:
        check_for_stop()
        placed = points.copy()
        placed[known] = points[order]
        # The cube root of a sum of squares is near to normal (Wilson & Hilferty 1931).
        return [float(np.cbrt((part**2).sum())) for part in (placed.T @ (ties @ placed), groups.T @ placed)]

    real = np.array(statistics(known))
    shuffled = np.array([statistics(random.permutation(known)) for _ in range(_SHUFFLES)])
    spread = shuffled.std(axis=0, ddof=1) * np.sqrt(1 + 1 / _SHUFFLES) + 1e-4 * (1 + real)
    return bool(stdtr(_SHUFFLES - 1, (shuffled.mean(axis=0) - real) / spread).min() < _LEVEL)
