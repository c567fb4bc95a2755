"""The best fit for a number of roles, by racing several starts."""

import copy
import itertools
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats
from factions.fitting.multilevel.leiden import LARGE_NETWORK
from factions.methods.mmsb.inference import Fit
from factions.methods.mmsb.problem import Problem
from factions.methods.mmsb.starts import first_memberships
from factions.runtime.scope import time_is_up
from factions.runtime.workers import by_rows

# The sweeps for which each start runs before the best goes on. Longer trials pick better, and cost a share of a
# fit for each start: so they are shortest on large networks, and longest on small ones.
_SHORT_TRIAL_SWEEPS, TRIAL_SWEEPS, LONG_TRIAL_SWEEPS = 4, 7, 30
Start = TypeVar("Start")


def _while_in_time(starts: Iterable[Start]) -> Iterator[Start]:
    """The first, and the rest until time is up."""
    for start in starts:
        yield start
        if time_is_up():
            return


def _notable(share: Floats) -> sparse.csr_array:
    return sparse.vstack(by_rows(lambda at: sparse.csr_array(share[at] * (share[at] > 1e-3)), share), "csr")


def best_fit(
    problem: Problem, k: int, trial_sweeps: int, start: Floats | None, random: np.random.Generator
) -> Fit:
    """Try every start for some sweeps, and finish the best."""
    is_large = problem.data.n_edges >= LARGE_NETWORK
    trial_sweeps = _SHORT_TRIAL_SWEEPS if is_large else trial_sweeps

    def race(form: Problem, starts: Iterable[Any], warmed: Iterable[Any] = ()) -> Fit:
        """The `warmed` starts hold earlier work, so they get their turn even when time is up."""

        def trial(shares: Any) -> tuple[tuple[bool, float], Fit]:
            fit = Fit(form, shares, random).list_likely_pairs().warm_up(trial_sweeps)
            return fit.rank(), fit.park()

        entrants = itertools.chain(_while_in_time(starts), warmed)
        return max(map(trial, entrants), key=lambda entry: entry[0])[1].resume()

    starts: list[Any] = (
        [start]
        if start is not None
        else list(_while_in_time(first_memberships(problem.data, k, problem.assortative, random)))
    )
    warmed = []
    if start is None and k > 2 and not problem.assortative and not time_is_up():
        # Free blocks let a start that split one large role settle there; pooled ones do not.
        simpler = copy.copy(problem)
        simpler.assortative = True
        warmed.append(_notable(race(simpler, starts[:2]).warm_up(2 * trial_sweeps).beliefs.share))
        # The first start is assortative, and has just had its turn.
        starts = [] if time_is_up() else starts[is_large:]
    return race(problem, starts, warmed).list_likely_pairs().warm_up().climb()
