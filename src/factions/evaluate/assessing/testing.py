"""Which test an attribute gets, and when none can be made."""

from functools import partial
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.base.words import shown
from factions.evaluate.assessing.labelling import split_by_side
from factions.evaluate.assessing.permuting import Test, degree_strata, gains, permutation_test
from factions.evaluate.assessing.residuals import ResidualTest
from factions.evaluate.assessing.setting import Setting

_LEAST_FREEDOM = 4  # with fewer nodes to swap, even the clearest effect could not reach p = 0.05
_PILOT = 40, 200  # shuffles, a fifth of the test's; with more, p depends less on the seed
_ROUNDING = 1e-3  # in single precision: of a score, and of a residual's size


class Outcome(NamedTuple):
    test: Test = Test(1.0, 0.0, np.empty(0))
    separates_degrees: bool = False
    obstacle: str = ""  # why no test could be made
    likeness: float = 0.0  # of the kind of tie that says most: positive if alike nodes tie


def _of_residuals(setting: Setting, most: int) -> Outcome:
    run, variable, values = setting.ties.run, setting.variable, setting.values
    if not setting.kinds:
        return Outcome(obstacle="no two of its nodes share a partner")
    if all(np.ptp(values[setting.side == side]) == 0 for side in np.unique(setting.side)):
        return Outcome(obstacle="it only tells the two sides apart")
    if variable.is_number and any(setting.restates(degrees) for degrees in _degrees(setting)):
        return Outcome(separates_degrees=True)
    for other in setting.given:
        if other.is_number and setting.restates(np.nan_to_num(other.values[setting.nodes])):
            return Outcome(obstacle=f"it only restates '{shown(other.title)}'")
    if setting.background.freedom < _LEAST_FREEDOM:
        alike = "alike in those" if setting.given else "of similar degree"
        return Outcome(obstacle=f"too few nodes are {alike} to be compared")
    residuals = ResidualTest(setting.kinds, setting.columns, setting.background, not variable.is_number)
    if residuals.size < _ROUNDING**2 * len(values):
        return Outcome(obstacle="it does not vary among nodes that are otherwise alike")
    residuals.calibrate(int(np.clip(most // 5, *_PILOT)), run.random(1, 5))
    test = permutation_test(residuals.scores, setting.background.strata, most, run, _ROUNDING)
    return Outcome(test, likeness=float(max(residuals.likeness, key=abs)))


def _degrees(setting: Setting) -> list[Floats]:
    data = setting.ties.data
    ends = (data.sources, data.targets) if data.directed else ()
    return [setting.degrees, *(np.bincount(end, minlength=data.n_nodes)[setting.tested] for end in ends)]


def outcome_of(setting: Setting, labels: Ints, most: int) -> Outcome:
    """A grouping alone is scored by its evidence. That would also credit it with what the given attributes do."""
    if setting.variable.is_number:
        return _of_residuals(setting, most)
    ties = setting.ties
    blocks = split_by_side(labels, ties.data.side)
    strata, separates = degree_strata(ties, blocks)
    if setting.given:
        return Outcome(separates_degrees=True) if separates else _of_residuals(setting, most)
    strata = np.where(setting.tested, strata, -1 - labels)  # modules are not under test, so they stay
    return Outcome(permutation_test(partial(gains, ties, blocks), strata, most, ties.run), separates)
