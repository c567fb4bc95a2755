"""What a test holds fixed: each node's side, its degree, and the attributes that were given.

Nodes that are alike in all of those form a stratum. A number still varies inside a stratum, and whatever follows it
closely varies with it, so the strata are joined by smooth trends. What neither accounts for is the residual.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.interpolate import PchipInterpolator
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

from factions.base.arrays import Floats, Ints

# These trade power against how much can be held fixed. `python -m benchmarks assessing` measures both.
_SMALLEST_HALF = 4  # nodes, in each half of a stratum that is cut
_NODES_PER_CELL = 3  # on average; a category that would leave fewer is a trend, and divides no stratum
_MOST_LEVELS_IN_A_TREND = 12
_NODES_PER_TREND, _MOST_TRENDS, _MOST_DEGREE_TRENDS = 5, 64, 6
_MOST_WAVES = 10  # a few more than a number has columns
_KNOTS = np.array([0, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 1])  # closer in the tails, where outliers lie
_MINOR = 0.3  # the span of degrees, or of a category, beside that of a given number
_LANDMARKS = 200  # nodes from which the trends are learned; more would only refine the last of them
_FAINTEST = 1e-6  # of the strongest direction's variance; anything fainter is left to the strata


def ranks(values: Floats, side: Ints) -> Floats:
    """Between 0 and 1 on each side, and equal for equal values."""
    found = np.empty(len(values))
    for own in np.unique(side):
        found[side == own] = (rankdata(values[side == own]) - 0.5) / np.count_nonzero(side == own)
    return found


def smooth_ranks(values: Floats, side: Ints) -> Floats:
    """Ranks along a smooth curve through a few quantiles.

    True ranks carry the chance gaps between values. Both the ties and whatever follows a number feel those gaps,
    and would seem to agree beyond it.
    """
    found = ranks(values, side)
    for on_side in (side == own for own in np.unique(side)):
        own = values[on_side] / max(abs(values[on_side]).max(), np.finfo(float).tiny)
        knots = np.argsort(own)[np.rint(_KNOTS * (len(own) - 1)).astype(np.int64)]
        at, first = np.unique(own[knots], return_index=True)
        if len(at) == len(_KNOTS):  # with many equal values, the true ranks are regular enough
            found[on_side] = PchipInterpolator(at, found[on_side][knots[first]])(own)
    return found


def _crossed(cells: Ints, labels: Ints) -> Ints:
    return np.unique(cells * (labels.max() + 1) + labels, return_inverse=True)[1]


def _cells(side: Ints, categories: Sequence[Ints]) -> tuple[Ints, list[Ints]]:
    """The combinations of as many categories as leave nodes to swap, finest first; and the other categories."""
    cells, others = _crossed(side, side), []
    for place, labels in enumerate(sorted(categories, key=lambda labels: -labels.max())):
        finer = _crossed(cells, labels)
        has_room = _NODES_PER_CELL * (finer.max() + 1) <= len(side)
        if place == 0 or has_room or labels.max() >= _MOST_LEVELS_IN_A_TREND:
            cells = finer
        else:
            others.append(labels)
    return cells, others


def _means(strata: Ints) -> sparse.csr_array:
    """Strata by nodes. Its product with a table is each stratum's mean."""
    sizes = np.bincount(strata)
    return sparse.csr_array(((1 / sizes[strata]).astype(np.float32), (strata, np.arange(len(strata)))))


def _halved(strata: Ints, positions: Floats) -> Ints:
    """Each stratum is cut at its mean, the way in which it varies most, for as long as the halves are large enough."""
    nodes = np.arange(len(strata))
    while True:
        means, sizes = _means(strata), np.bincount(strata)[:, None]
        offsets = positions - (means @ positions)[strata]
        is_above = offsets > _FAINTEST
        n_above = np.rint((means @ is_above) * sizes)
        spread = (means @ offsets**2) * (np.minimum(n_above, sizes - n_above) >= _SMALLEST_HALF)
        if not spread.any():
            return strata
        is_moved = is_above[nodes, spread.argmax(axis=1)[strata]] & spread.any(axis=1)[strata]
        strata = _crossed(strata, is_moved.astype(np.int64))


def _leading(columns: Floats, most: int) -> Floats:
    """Orthonormal columns that span the strongest directions of these."""
    strengths, directions = np.linalg.eigh(columns.T @ columns)
    kept = np.flatnonzero(strengths > _FAINTEST * strengths.max(initial=1))[::-1][:most]
    return np.asarray(columns @ (directions[:, kept] / np.sqrt(strengths[kept])))


def _smoothest(
    positions: Floats, categories: Sequence[Ints], most: int, random: np.random.Generator
) -> Floats:
    """The smoothest functions of the nodes, interactions included: a kernel's leading eigenvectors."""
    landmarks = random.permutation(len(positions))[:_LANDMARKS]
    kernel = cdist(positions, positions[landmarks], "cityblock")
    for labels in categories:
        kernel += _MINOR * (labels[:, None] != labels[landmarks])
    np.exp(np.negative(kernel, out=kernel), out=kernel)
    return _leading(kernel @ np.linalg.eigh(kernel[landmarks])[1][:, ::-1][:, :most], most)


def _standard(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=0)
    return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=0), np.finfo(float).tiny))


def _blend(predictors: Floats, tested: Floats) -> Floats:
    """The weighted sum of the predictors that the tested columns follow most closely: a propensity score.

    Among several attributes, no few trends can follow every interaction. Those of this sum matter most.
    """
    own, theirs = (_leading(_standard(part), part.shape[1]) for part in (predictors, tested))
    if not own.size or not theirs.size:
        return np.zeros(len(predictors))
    return np.asarray(own @ np.linalg.svd(own.T @ theirs, full_matrices=False)[0][:, 0]).round(9)


@dataclass(frozen=True)
class Background:
    strata: Ints
    means: sparse.csr_array
    trends: Floats  # nodes by orthonormal columns, each with a mean of 0 in every stratum

    @classmethod
    def of(
        cls,
        side: Ints,
        degrees: Floats,
        categories: Sequence[Ints],
        numbers: Sequence[Floats],
        tested: Floats,
        random: np.random.Generator,
    ) -> "Background":
        """`degrees` has the total first, and then a column for each kind of tie. `tested` has any columns."""
        cells, others = _cells(side, categories)
        flags = [np.eye(labels.max() + 1)[labels] for labels in others]
        numbers = list(numbers)
        if (numbers or others) and len(numbers) + len(categories) > 1:
            small = [np.eye(own.max() + 1)[own] for own in categories if own.max() < _MOST_LEVELS_IN_A_TREND]
            predictors = np.column_stack(
                [side, *small, *numbers, *(smooth_ranks(own, side) for own in numbers)]
            )
            followed = [_blend(predictors, tested)]
            ranked = [ranks(own, side) for own in (*numbers, *followed)]
        else:
            followed, ranked = numbers, [ranks(own, side) for own in numbers]
        # A number that follows the blend, or the one given number, has nearly these cosines for its own columns.
        turns = np.arange(1, min(len(side) // (2 * _NODES_PER_TREND), _MOST_WAVES) + 1)
        waves = [
            wave for own in followed for wave in np.cos(np.pi * turns[:, None] * smooth_ranks(own, side))
        ]
        positions = np.column_stack([*ranked, _MINOR * ranks(degrees[:, 0], side)])
        strata = _halved(cells, np.column_stack([positions, *(_MINOR * flag for flag in flags)]))
        means, most = _means(strata), len(side) // _NODES_PER_TREND

        def inside_strata(columns: Floats) -> Floats:
            scaled = _standard(columns)
            return np.asarray(scaled - (means @ scaled)[strata])

        # Each side has its own trend in degree.
        by_side = np.column_stack([degrees * (side == own)[:, None] for own in np.unique(side)])
        parts = [
            _leading(inside_strata(by_side), min(most // 2, _MOST_DEGREE_TRENDS)),
            *flags,
            *ranked,
            *waves,
        ]
        if numbers:
            room = min(max(most - len(waves) // 2 - sum(labels.max() for labels in others), 2), _MOST_TRENDS)
            parts.append(_smoothest(positions, [side, *categories], room, random))
        columns = inside_strata(np.column_stack(parts))
        return cls(strata, means, _leading(columns, columns.shape[1]).astype(np.float32))

    @property
    def freedom(self) -> int:
        """How many ways a residual can vary."""
        return int(len(self.strata) - self.means.shape[0] - self.trends.shape[1])

    def off_trend(self, table: Floats) -> Floats:
        return np.asarray(table - self.trends @ (self.trends.T @ table))

    def residuals(self, table: Floats) -> Floats:
        return self.off_trend(table - (self.means @ table)[self.strata])
