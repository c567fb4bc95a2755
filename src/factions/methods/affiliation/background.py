"""The ties that no community explains: their rate, and what their weights look like."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.graph.observed import Observed
from factions.methods.affiliation.weights import N_GRADES, Tilt, fit_tilt
from factions.runtime.workers import filled, summed_by_rows

_STEPS, _SETTLED = 12, 0.05  # judgements: the likelihood is flat near its top, so a rough rate loses little
_LOWEST_FLOOR, _SURE = 1e-14, 40.0  # they keep squared odds, and odds, within single precision


class Background(NamedTuple):
    rate: float  # between two nodes of propensity 1
    tilt: Tilt | None = None  # None if weights are not used
    grading: int = 0  # which of the exposure's it tilts


def _odds(rates: Floats) -> Floats:
    """That the communities make each tie."""
    return filled(np.float32, lambda at: np.expm1(np.minimum(rates[at], _SURE, dtype=np.float32)), rates)


@dataclass(frozen=True)
class Exposure:
    """Which pairs the background ties more readily. It ties one with chance 1 - exp(-rate * product)."""

    propensity: Floats  # by node
    product: Floats  # by tie, of its ends' propensities
    untied: float  # the sum of that product over the observed pairs without a tie
    gradings: tuple[Ints, ...]  # each by tie

    @classmethod
    def of(cls, data: Observed, propensity: Floats, gradings: tuple[Ints, ...]) -> "Exposure":
        def products(at: slice) -> Floats:
            return np.asarray(propensity[data.sources[at]] * propensity[data.targets[at]])

        product = filled(np.float32, products, data.sources)
        untied = data.pair_mass(propensity, propensity) - float(product.sum(dtype=float))
        return cls(propensity, product, max(untied, 0.5), gradings)  # half a pair keeps the rate finite

    @cached_property
    def _by_grade(self) -> list[Floats]:
        """For each grading, the number of ties."""
        return [np.bincount(grades, minlength=N_GRADES) * 1.0 for grades in self.gradings]

    @cached_property
    def alone(self) -> Background:
        """The best if there are no communities."""
        return self._fitted(np.zeros(len(self.product), np.float32), None)

    def floors(self, background: Background, at: slice) -> Floats:
        """Each tie's chance from the background, times how much better its weight suits the background."""
        floor = -np.expm1(np.float32(-background.rate) * self.product[at])
        if background.tilt is not None:
            odds = (background.tilt.outside / background.tilt.inside).astype(np.float32)
            floor *= odds.take(self.gradings[background.grading][at])
        return np.asarray(np.maximum(floor, np.float32(_LOWEST_FLOOR)))

    def log_likelihood(self, background: Background, rates: Floats) -> float:
        """Less the communities' rates over all pairs, and less the price of a tilt. Weights count by how much
        better the tilt predicts their ranks than no tilt does."""

        def of(at: slice) -> tuple[float]:
            capped = np.minimum(rates[at], _SURE, dtype=np.float32)
            terms = np.log(np.expm1(capped) + self.floors(background, at)) - capped
            return (float(terms.sum(dtype=float) + rates[at].sum()),)

        total = summed_by_rows(of, rates)[0] - background.rate * self.untied
        if background.tilt is not None:
            total += self._by_grade[background.grading] @ np.log(background.tilt.inside)
            total -= math.log(len(rates))  # half of it for each of the curve's two parameters
        return float(total)

    def _improved(self, background: Background, odds: Floats, grading: int | None) -> Background:
        """A step of EM, in which the rate moves by Newton's method on its log."""

        def of(at: slice) -> tuple[float, float, Floats | float]:
            floor = self.floors(background, at)
            outside = floor / (odds[at] + floor)
            own = np.minimum(np.maximum(np.float32(background.rate) * self.product[at], _LOWEST_FLOOR), _SURE)
            share = own / np.expm1(own)
            pulls = outside * share
            by_grade = 0.0 if grading is None else np.bincount(self.gradings[grading][at], outside, N_GRADES)
            return float(pulls.sum()), float((pulls * (share + own)).sum()), by_grade

        pull, slope, n_outside = summed_by_rows(of, odds)
        step = math.log(max(pull, 0.5) / (background.rate * self.untied)) * (pull + 1e-9) / (slope + 1e-9)
        tilt = None if grading is None else fit_tilt(self._by_grade[grading], n_outside)
        return Background(background.rate * math.exp(step), tilt, background.grading)

    def _fitted(self, odds: Floats, grading: int | None) -> Background:
        def outside(at: slice) -> tuple[int, float]:
            is_outside = odds[at] == 0
            return int(np.count_nonzero(is_outside)), float(self.product[at] @ is_outside)

        # This first rate is exact if the ties' products are equal. From a far higher one, steps would stall.
        n_outside, mass = summed_by_rows(outside, odds)
        product = mass / n_outside if mass else 1.0
        rate = (
            math.log1p(max(n_outside, 0.5) * product / self.untied) / product
        )  # half a tie keeps it above 0
        background = Background(rate, None, grading or 0)
        for step in range(_STEPS):
            before, background = background, self._improved(background, odds, grading)
            is_settled = abs(math.log(background.rate / before.rate)) < _SETTLED
            if is_settled and (grading is None or step > 1):
                break
        return background

    def best(self, rates: Floats) -> Background:
        """For these rates from the communities. Weights are used only if they pay for the tilt."""
        odds = _odds(rates)
        plain = self._fitted(odds, None)
        if not self.gradings or not odds.any():
            return plain
        rivals = plain, *(self._fitted(odds, grading) for grading in range(len(self.gradings)))
        return max(rivals, key=lambda background: self.log_likelihood(background, rates))
