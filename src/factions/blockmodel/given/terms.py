"""How attributes bear on a pair: each term sorts the pairs into levels, and each level has a factor.

An attribute's *main* term is whether the two nodes share a category, or how far apart their numbers are, in steps.
The other terms are detail, which is shrunk as far as the ties allow: each category's own cohesion, a table of
categories or of ranges, and each two main terms together. Pairs that both lack a value are a level of their own.
A pair in which one does needs none, since that node's propensity takes it up.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.blockmodel.given.cells import Codes, Coding

APART, BOTH_MISSING, ALIKE = range(3)  # main levels. A number's steps of distance go on from ALIKE
# Judgements between detail and noise: steps of distance among ties and among all pairs, and ranges in a table.
_STEPS, _RANGES = 10, 8


def distances(coding: Coding, first: Ints, second: Ints) -> Floats:
    """NaN if a value is missing."""
    assert coding.centres is not None
    centres = np.append(coding.centres, np.nan)
    return np.asarray(abs(centres[first] - centres[second]))


def sharing(coding: Coding, first: Ints, second: Ints) -> Ints:
    return np.where(first != second, APART, np.where(first == coding.n_values, BOTH_MISSING, ALIKE))


def _steps(coding: Coding, tied: tuple[Ints, Ints]) -> Floats:
    """They are short where the ties are many, so that a sharp fall is followed closely."""
    if coding.centres is None:
        return np.empty(0)
    samples = distances(coding, *tied), abs(coding.centres[:, None] - coding.centres).ravel()
    known = [sample[~np.isnan(sample)] for sample in samples]
    shares = np.r_[np.arange(_STEPS) / _STEPS, 1 - 0.3 / _STEPS, 1 - 0.1 / _STEPS]
    return np.unique([np.quantile(sample, shares, method="lower") for sample in known if len(sample)])


class Terms:
    def __init__(self, codings: Sequence[Coding], tied: Codes, directed: bool) -> None:
        self.codings, self._directed = codings, directed
        self._steps = list(map(_steps, codings, tied))

    def _cell(self, first: Ints, second: Ints, count: int) -> Ints:
        if not self._directed:
            first, second = np.minimum(first, second), np.maximum(first, second)
        return np.asarray(first * count + second)

    def levels(self, codes: Codes) -> list[Ints]:
        """By term, each pair's level. The main terms come first."""
        main, detail = [], []
        for coding, steps, (first, second) in zip(self.codings, self._steps, codes, strict=True):
            if coding.centres is None:
                main.append(sharing(coding, first, second))
                detail.append(np.where(first == second, first + 1, 0))
                if not coding.is_fine and (coding.n_values > 2 or self._directed):
                    detail.append(
                        np.where(first == second, 0, self._cell(first, second, coding.n_values + 1))
                    )
                continue
            gaps = distances(coding, first, second)
            main.append(np.where(np.isnan(gaps), first == second, ALIKE + np.searchsorted(steps, gaps)))
            ranges = (end * _RANGES // coding.n_values for end in (first, second))
            detail.append(self._cell(next(ranges), next(ranges), _RANGES + 1))
            detail += [2 * main[-1] + (first > second)] * self._directed
        for one, other in itertools.combinations(range(len(main)), 2):
            detail.append(main[one] * (ALIKE + len(self._steps[other]) + 1) + main[other])
        return main + detail
