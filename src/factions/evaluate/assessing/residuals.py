"""The test of a number, and of anything beyond other attributes: are tied nodes alike in what is left over?

The attribute becomes a few columns, and those are split into what the background accounts for and a residual. Only
the residuals are shuffled, inside strata (Freedman & Lane 1983), so a shuffle follows the given attributes as closely
as the real one does. The trends are taken out of each shuffle again, as they were taken out of the real residuals.
Each sum over ties is divided by its own standard error, since hubs or nodes near a boundary can vary more.
"""

from collections.abc import Sequence

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.evaluate.assessing.background import Background
from factions.evaluate.assessing.kinds import Kind
from factions.evaluate.assessing.permuting import shuffled_orders
from factions.runtime.scope import check_for_stop

_COSINES = 8  # they tell apart values an eighth of the ranks apart; each more costs as much as the first
_MOST_COLUMNS = 16  # beyond so many groups, random directions stand for them: time against a little power
# Of all patterns, likeness is much the commonest. Any other must be stronger by so many standard deviations, which
# is a judgement: it moves power from one to the other, and leaves the p-value valid.
_HEAD_START = 0.5
_LEAST_VARIANCE = (
    0.01  # of a sum whose usual variance is 1: where shuffles change nothing, rounding must not count
)
_BATCH, _CELLS_AT_ONCE = 25, 1 << 20  # shuffles; and 4 MB for each table of nodes by columns


def number_columns(ranks: Floats) -> Floats:
    """The product of two nodes' rows falls with the distance between their ranks: this is its cosine series."""
    turns = np.arange(1, _COSINES + 1)
    return np.asarray(2 * np.cos(np.pi * ranks[:, None] * turns) / (np.pi * turns), np.float32)


def group_columns(labels: Ints, random: np.random.Generator) -> Floats:
    """The product of two nodes' rows is 1 in one group, and otherwise 0, or 0 on average."""
    k = labels.max() + 1
    rows = np.eye(k) if k <= _MOST_COLUMNS else random.normal(size=(k, _MOST_COLUMNS))
    return np.asarray((rows / np.linalg.norm(rows, axis=1, keepdims=True))[labels], np.float32)


class ResidualTest:
    """A score is in standard deviations of the shuffles. With `any_pattern`, likeness is not all that counts."""

    def __init__(
        self, kinds: Sequence[Kind], columns: Floats, background: Background, any_pattern: bool
    ) -> None:
        self.kinds, self.background, self.any_pattern = kinds, background, any_pattern
        self.residuals = background.residuals(columns)
        fitted = columns - self.residuals - columns.mean(axis=0)
        # A node that departs from its background is tied to those for whom its value is the usual one.
        self._pulls = [
            [background.residuals(way @ fitted) for way in (kind.ties, kind.ties.T)] for kind in kinds
        ]
        self._squares = [kind.ties.power(2) for kind in kinds]
        spread = self.residuals.T.astype(float) @ self.residuals
        self.size = float(np.trace(spread))
        self._alignment = float(np.square(spread).sum()) / max(self.size**2, np.finfo(float).tiny)

    def calibrate(self, n_shuffles: int, random: np.random.Generator) -> None:
        """Put the sums on one scale, by shuffles of its own. Their error costs a little power, and no validity."""
        strata, counts = self.background.strata, np.diff([*range(0, n_shuffles, _BATCH), n_shuffles])
        pilot = np.concatenate([self._sums(shuffled_orders(strata, count, random)) for count in counts])
        self._centre, self._scale = pilot.mean(axis=0), np.sqrt(pilot.var(axis=0) + _LEAST_VARIANCE)

    def _sums(self, orders: Ints) -> Floats:
        """For each order and kind of tie: how alike tied nodes are, and how strong a pattern of any form is."""
        step = max(_CELLS_AT_ONCE // self.residuals.size, 1)
        return np.concatenate(
            [self._sums_at_once(orders[at : at + step]) for at in range(0, len(orders), step)]
        )

    def _sums_at_once(self, orders: Ints) -> Floats:
        check_for_stop()
        n_nodes, shape = len(self.residuals), (*orders.T.shape, self.residuals.shape[1])
        moved = self.background.off_trend(self.residuals.take(orders.T, axis=0).reshape(n_nodes, -1))
        rows = moved.reshape(shape)  # nodes by orders by columns
        sizes = np.einsum("noc,noc->no", rows, rows)
        growth = np.sqrt(self.size / np.maximum(sizes.sum(axis=0), 1e-12))  # makes up for the trends
        sums = np.zeros((len(orders), len(self.kinds), 2))
        for place, (kind, (outward, inward)) in enumerate(zip(self.kinds, self._pulls, strict=True)):
            each, far = rows.transpose(1, 2, 0), (kind.ties @ moved).reshape(shape).transpose(1, 0, 2)
            cells = (each @ far) * growth[:, None, None] + each @ outward + (each @ inward).swapaxes(1, 2)
            pulled = (rows @ (outward + inward)[:, :, None])[..., 0]
            paired = np.einsum("no,no->o", sizes, self._squares[place] @ sizes)
            variance = np.square(pulled).sum(axis=0) + self._alignment * paired * growth**2
            cells /= np.sqrt(np.maximum(variance, 1e-12))[:, None, None]
            sums[:, place, 0] = np.trace(cells, axis1=1, axis2=2)
            if self.any_pattern:
                pattern = cells if kind.directed else (cells + cells.swapaxes(1, 2)) / 2
                sums[:, place, 1] = np.linalg.norm(pattern, axis=(1, 2))
        return sums

    def _standard(self, orders: Ints) -> Floats:
        return np.asarray((self._sums(orders) - self._centre) / self._scale)

    def scores(self, orders: Ints) -> Floats:
        standard = self._standard(orders)
        likeness, pattern = standard[..., 0], np.maximum(standard[..., 1] - _HEAD_START, 0)
        # Slight unlikeness still counts a little, or many shuffles would tie at 0.
        either_way = np.maximum(likeness, np.maximum(-likeness - _HEAD_START, -likeness / 10))
        return np.asarray(np.maximum(np.linalg.norm(either_way, axis=1), np.linalg.norm(pattern, axis=1)))

    @property
    def likeness(self) -> Floats:
        """For each kind of tie, in standard deviations: positive if alike nodes tie."""
        return self._standard(np.arange(len(self.residuals))[None])[0, :, 0]
