"""The best fit for a number of roles, by racing several starts."""

import copy
import itertools
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats
from factions.fitting.multilevel.leiden import LARGE_NETWORK
from factions.methods.mmsb.corrected import CorrectedFit
from factions.methods.mmsb.inference import Fit, Parameters
from factions.methods.mmsb.plain import PlainFit
from factions.methods.mmsb.problem import Problem
from factions.methods.mmsb.starts import first_memberships
from factions.runtime.scope import time_is_up
from factions.runtime.workers import by_rows

# The sweeps for which each start runs before the best goes on. Longer trials pick better, and cost a share of a
# fit for each start: so they are shortest on large networks, and longest on small ones.
_SHORT_TRIAL_SWEEPS, TRIAL_SWEEPS, LONG_TRIAL_SWEEPS = 4, 7, 30
# A fit that is only scored has these for each start, for the warm-up of the best, and for its climb. They are
# judgements: the last sweeps of a full fit move its held-out score by far less than that score's standard error.
# With fewer than three for each start, the pooled one has not settled, and loses races that it should win.
_QUICK_TRIAL_SWEEPS, _QUICK_SWEEPS, _QUICK_CLIMB = 3, 12, 5
# One that starts from merged roles has only these. Twice as many gave no better held-out scores on five networks.
_MERGED_SWEEPS, _MERGED_CLIMB = 3, 1
Start = TypeVar("Start")


def new_fit(
    problem: Problem, start: Any, random: np.random.Generator, known: Parameters | None = None
) -> Fit:
    return (CorrectedFit if problem.corrected else PlainFit)(problem, start, random, known)


def _while_in_time(starts: Iterable[Start]) -> Iterator[Start]:
    """The first, and the rest until time is up."""
    for start in starts:
        yield start
        if time_is_up():
            return


def notable(share: Floats) -> sparse.csr_array:
    return sparse.vstack(by_rows(lambda at: sparse.csr_array(share[at] * (share[at] > 1e-3)), share), "csr")


def _best_start(
    problem: Problem, k: int, trial_sweeps: int, start: Floats | None, random: np.random.Generator
) -> Fit:
    """One more start is the fit in which all blocks between roles are pooled, where that is another model."""
    pools = start is None and k > 2 and not problem.assortative and problem.role_side is None
    is_large = problem.data.n_edges >= LARGE_NETWORK
    trial_sweeps = min(_SHORT_TRIAL_SWEEPS, trial_sweeps) if is_large else trial_sweeps

    def race(form: Problem, starts: Iterable[Any], warmed: Iterable[Any] = ()) -> Fit:
        """The `warmed` starts hold earlier work, so they get their turn even when time is up."""

        def trial(shares: Any) -> tuple[tuple[bool, float], Fit]:
            fit = new_fit(form, shares, random).list_likely_pairs().warm_up(trial_sweeps)
            return fit.rank(), fit.park()

        entrants = itertools.chain(_while_in_time(starts), warmed)
        return max(map(trial, entrants), key=lambda entry: entry[0])[1].resume()

    starts: list[Any] = (
        [start] if start is not None else list(_while_in_time(first_memberships(problem, k, random)))
    )
    warmed = []
    if pools and not time_is_up():
        # Free blocks let a start that split one large role settle there; pooled ones do not.
        simpler = copy.copy(problem)
        simpler.assortative = True
        warmed.append(notable(race(simpler, starts[:2]).warm_up(2 * trial_sweeps).beliefs.share))
        # The first start is assortative, and has just had its turn.
        starts = [] if time_is_up() else starts[is_large:]
    return race(problem, starts, warmed).list_likely_pairs()


def best_fit(
    problem: Problem, k: int, trial_sweeps: int, start: Floats | None, random: np.random.Generator
) -> Fit:
    """Try every start for some sweeps, and finish the best."""
    return _best_start(problem, k, trial_sweeps, start, random).warm_up().climb()


def continued_fit(problem: Problem, start: Any, known: Parameters, random: np.random.Generator) -> Fit:
    """From memberships and parameters that are nearly settled, and only to be scored."""
    return (
        new_fit(problem, start, random, known)
        .list_likely_pairs()
        .warm_up(_MERGED_SWEEPS)
        .climb(_MERGED_CLIMB)
    )


def quick_fit(problem: Problem, k: int, random: np.random.Generator) -> Fit:
    """A rougher one, which is only to be scored."""
    fit = _best_start(problem, k, _QUICK_TRIAL_SWEEPS, None, random)
    return fit.warm_up(_QUICK_SWEEPS).climb(_QUICK_CLIMB)
