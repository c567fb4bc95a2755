"""The posterior of the block matrix: for each draw of the groups, a draw of every cell's rate."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.graph.observed import Observed
from factions.graph.subsets import with_nodes
from factions.models.sbm import cell_masses, cell_sums
from factions.runtime.memory import require_memory
from factions.runtime.scope import check_for_stop

Measure = Literal[
    "density", "count", "weight"
]  # the share of pairs tied, a pair's mean count, a tie's mean weight
# Draws of the rates: the first places a 5% quantile to a tenth of a standard deviation, and the second caps the work.
_RATE_DRAWS, _MOST_VALUES = 1000, 5_000_000


def _pairs_and_sums(data: Observed, labels: Ints, k: int, *values: Floats | None) -> list[Floats]:
    """By cell of the first k groups."""
    labels, ones = np.where((labels < 0) | (labels > k), k, labels.astype(np.int64)), np.ones(data.n_nodes)
    sums = [cell_sums(labels, k + 1, data.sources, data.targets, terms, data.directed) for terms in values]
    return [table[:k, :k] for table in (cell_masses(data, labels, k + 1, ones, ones), *sums)]


def _rates(
    data: Observed, labels: Ints, k: int, measure: Measure, n_draws: int, random: np.random.Generator
) -> Floats:
    """Under Jeffreys's prior, and for a mean weight the usual t. NaN for a cell that these groups say nothing of."""
    size = n_draws, k, k
    if measure == "weight" and data.weights is not None:
        unit = abs(data.weights).max(initial=0.0) or 1.0  # so that squares neither overflow nor vanish
        weights = data.weights / unit
        _, ties, sums, squares = _pairs_and_sums(data, labels, k, None, weights, weights**2)
        counts = np.maximum(ties, 1)
        # One imagined tie of the overall spread gives a cell of a single tie some.
        errors = np.sqrt((np.maximum(squares - sums**2 / counts, 0) + weights.var()) / counts**2)
        return np.where(ties > 0, unit * (sums / counts + errors * random.standard_t(counts, size)), np.nan)
    pairs, ties = _pairs_and_sums(data, labels, k, data.weights if measure == "count" else None)
    if measure == "count":
        rates = random.gamma(ties + 0.5, size=size) / np.maximum(pairs, 1)
    else:
        rates = random.beta(ties + 0.5, np.maximum(pairs - ties, 0) + 0.5, size)
    return np.where(pairs > 0, rates, np.nan)


def block_quantiles(
    data: Observed,
    labels: Ints,
    draws: Ints,
    measure: Measure,
    shares: Sequence[float],
    random: np.random.Generator,
) -> tuple[Ints, Ints, Floats]:
    """The rows and columns of the cells that have pairs, and each one's quantiles over the draws that have it."""
    k, data = int(labels.max()) + 1, with_nodes(data, labels >= 0)
    each = max(min(_RATE_DRAWS, _MOST_VALUES // max(k * k, 1)) // len(draws), 1)
    require_memory(24.0 * each * len(draws) * k * k, "Intervals for so many groups", "Ask for fewer groups.")
    has_pairs = _pairs_and_sums(data, labels, k)[0] > 0
    rows, columns = np.nonzero(has_pairs if data.directed else np.triu(has_pairs))
    parts = []
    for draw in draws:
        check_for_stop()
        parts.append(_rates(data, draw, k, measure, each, random)[:, rows, columns])
    rates = np.sort(np.concatenate(parts), axis=0)  # NaN goes last
    last = np.maximum(np.count_nonzero(~np.isnan(rates), axis=0) - 1, 0)
    return rows, columns, np.take_along_axis(rates, np.rint(np.outer(shares, last)).astype(np.int64), 0)
