"""What groups add to the rates that attributes give: a factor for each block, and the nats that those save.

Each factor has an exponential prior and is integrated out. A *layer* is one relation, or one stratum of it.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from factions.base.arrays import Flags, Floats, Ints
from factions.blockmodel.given.rates import N_STRATA

_PARTNERS = (
    8  # the likeliest merges of each group that are costed under a free matrix; more seldom find better
)


class Form(NamedTuple):
    assortative: bool  # whether all pairs between groups share one factor
    stratified: bool  # whether each stratum has its own factors


# A free matrix for each stratum is left out: it would fit as well with the labels swapped in one of two offices.
FORMS = Form(True, False), Form(True, True), Form(False, False)


class Tallies(NamedTuple):
    """By layer and ordered pair of groups. An undirected layer counts each pair both ways."""

    ties: Floats
    expected: Floats
    share: Floats  # by layer: 1 if directed, and otherwise a half
    sign: Floats  # by layer: -1 for negative ties, which groups are expected to avoid
    sizes: Ints

    def merged(self, owner: Ints) -> "Tallies":
        into = np.eye(owner.max() + 1)[owner]
        sizes = np.bincount(owner, self.sizes).astype(np.int64)
        return self._replace(
            ties=into.T @ self.ties @ into, expected=into.T @ self.expected @ into, sizes=sizes
        )


def _nats(ties: Floats, expected: Floats, mean: float = 1.0) -> Floats:
    """Of a factor with this prior mean, against a factor of 1."""
    return np.asarray(gammaln(ties + 1) - (ties + 1) * np.log(expected + 1 / mean) + expected - np.log(mean))


def label_nats(sizes: Ints) -> float:
    """To state the groups: their sizes, and their members, in no order of groups."""
    n_nodes, k = int(sizes.sum()), len(sizes)
    of_sizes = gammaln(n_nodes) - gammaln(k) - gammaln(n_nodes - k + 1) - gammaln(k + 1)
    return float(of_sizes + gammaln(n_nodes + 1) - gammaln(sizes + 1).sum())


class Evidence:
    """Of one partition, under one form. Arrays of ties and of their expectations are stacked on a first axis."""

    def __init__(self, tallies: Tallies, form: Form) -> None:
        self.form, self.sizes, self.k = form, tallies.sizes, len(tallies.sizes)
        self._step = step = 1 if form.stratified else N_STRATA
        self.cells = np.array(tallies[:2]).reshape(2, -1, step, self.k, self.k).sum(axis=2)
        self.share, self.sign = tallies.share[::step, None], tallies.sign[::step, None]
        self.inner = np.einsum("...ii->...i", self.cells) * self.share
        self.between = (
            self.cells.sum(axis=(2, 3))[..., None] * self.share - self.inner.sum(2, keepdims=True)
        ).clip(0)
        self.outer_rate = (self.between[0] + 1) / (self.between[1] + 1)
        self._inner_mean = (self.k + 1) / 2  # that of k equal groups which keep half of their ties inside

    def _inner_nats(self, inner: Floats) -> Floats:
        """An assortative group on the wrong side of the rate between groups does no better than that rate."""
        nats, rate = _nats(inner[0], inner[1], self._inner_mean), self.outer_rate
        if not self.form.assortative or self.k == 1:
            return nats
        at_rate = inner[0] * np.log(rate) - (rate - 1) * inner[1]
        return np.where(self.sign * (inner[0] - rate * inner[1]) > 0, nats, np.minimum(nats, at_rate))

    def nats(self) -> float:
        """What the factors save, less the cost of the groups."""
        outer = _nats(*self.between)
        if not self.form.assortative:
            outer = (_nats(*self.cells) * (1 - np.eye(self.k))).sum(axis=2) * self.share
        return float(self._inner_nats(self.inner).sum() + outer.sum() - label_nats(self.sizes))

    def blocks(self, random: np.random.Generator | None = None) -> Floats:
        """By layer of the tallies and two groups: the factors' posterior means, or a draw of them."""

        def factors(cells: Floats, mean: float = 1.0) -> Floats:
            return np.asarray(
                (cells[0] + 1 if random is None else random.gamma(cells[0] + 1)) / (cells[1] + 1 / mean)
            )

        inside, diagonal = factors(self.inner, self._inner_mean), np.arange(self.k)
        if self.form.assortative and self.k > 1:
            outside = factors(self.between)
            inside = np.where(self.sign * (inside - outside) > 0, inside, outside)
            blocks = outside[:, :, None] * np.ones((self.k, self.k))
        else:
            blocks = factors(self.cells)
            is_mirrored = (self.share[:, :, None] < 1) & (diagonal[:, None] > diagonal)
            blocks = np.where(is_mirrored, blocks.swapaxes(1, 2), blocks)
        blocks[:, diagonal, diagonal] = inside
        return np.repeat(blocks, self._step, axis=0)

    def _likely_merges(self, is_open: Flags) -> tuple[Ints, Ints]:
        """Under a free matrix, only groups with a like pattern of ties are worth costing."""
        if not self.form.assortative and self.k > 2 * _PARTNERS:
            excess = (
                (self.cells[0] - self.cells[1]) / np.sqrt(self.cells[1] + 1) / np.sqrt(self.sizes)[:, None]
            )
            patterns = np.hstack([*excess, *excess.swapaxes(1, 2)])
            patterns /= np.linalg.norm(patterns, axis=1, keepdims=True) + 1e-12
            likeness = np.where(is_open, patterns @ patterns.T, -np.inf)
            is_near = likeness >= np.sort(likeness, axis=1)[:, -_PARTNERS, None]
            is_open = is_open & (is_near | is_near.T)
        first, second = np.nonzero(np.triu(is_open))
        return first, second

    def merges(self, family: Ints) -> tuple[Ints, Ints, Floats]:
        """Pairs of groups of one family, best first, and about what each merge would gain."""
        one, other = self._likely_merges((family[:, None] == family) & ~np.eye(self.k, dtype=bool))
        cells, sizes, own = self.cells, self.sizes, self._inner_nats(self.inner)
        across = (cells[..., one, other] + cells[..., other, one]) * self.share
        gains = (
            self._inner_nats(self.inner[..., one] + self.inner[..., other] + across)
            - own[:, one]
            - own[:, other]
        )
        if self.form.assortative:
            gains += _nats(*(self.between - across).clip(0)) - _nats(*self.between)
        else:
            is_third = (np.arange(self.k) != one[:, None]) & (np.arange(self.k) != other[:, None])
            for rows in (cells, cells.swapaxes(2, 3)):
                apart = _nats(*rows)
                change = _nats(*(rows[:, :, one] + rows[:, :, other])) - apart[:, one] - apart[:, other]
                gains += ((change * is_third).sum(axis=2) - apart[:, one, other]) * self.share
        total = gains.sum(axis=0) + gammaln(sizes[one] + sizes[other] + 1)
        total -= gammaln(sizes[one] + 1) + gammaln(sizes[other] + 1)
        order = np.argsort(-total, kind="stable")
        return one[order], other[order], total[order]
