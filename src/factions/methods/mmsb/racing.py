"""The best fit for a number of roles, by racing several starts."""

import copy
import itertools
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats, Ints
from factions.fitting.multilevel.leiden import LARGE_NETWORK
from factions.fitting.propensities import degrees_vary
from factions.methods.mmsb.corrected import CorrectedFit
from factions.methods.mmsb.inference import Fit, Parameters
from factions.methods.mmsb.plain import PlainFit
from factions.methods.mmsb.problem import Problem, pairs_by_way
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
# Judgements between the time of a race and dropping a start that would have won: the share of its last gain that a
# start is taken to make in each sweep left of a short trial, and the share of a role that makes it the same as another.
_PACE_KEPT, _SAME_ROLE = 0.5, 0.75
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


def _strongest(share: Any) -> Ints:
    """Of a table that is dense or sparse. SciPy's own argmax loops over the rows in Python."""
    dense = (lambda rows: rows.toarray()) if sparse.issparse(share) else np.asarray
    cells = np.broadcast_to(0, share.shape)
    return np.concatenate(by_rows(lambda at: dense(share[at]).argmax(axis=1), cells))


def has_same_roles(start: sparse.csr_array, strongest: Ints) -> bool:
    """Whether each of a start's roles lies mostly within a different one of those that nodes have elsewhere."""
    k, nodes = start.shape[1], np.repeat(strongest, np.diff(start.indptr))
    common = np.bincount(start.indices * k + nodes, start.data, k * k).reshape(k, k)
    is_within = common.max(axis=1) > _SAME_ROLE * common.sum(axis=1)
    return bool(is_within.all()) and len(set(common.argmax(axis=1))) == k


def _challenge(fit: Fit, to_beat: tuple[bool, float], trial_sweeps: int) -> Fit:
    """Warm up, until the fit is too far behind to catch up in the sweeps that are left."""
    before = np.array([fit.likelihood, fit.rank()[1]])
    kept = _PACE_KEPT if trial_sweeps <= TRIAL_SWEEPS else 1.0

    def is_hopeless() -> bool:
        now = np.array([fit.likelihood, fit.rank()[1]])
        pace, before[:] = np.abs(now - before).max(), now  # in the rank, new roles can hide a gain
        return bool((True, now[1] + kept * pace * (trial_sweeps - fit.n_sweeps)) < to_beat)

    return fit.warm_up(trial_sweeps, is_hopeless, before)


def _race(problem: Problem, starts: list[Any], trial_sweeps: int, random: np.random.Generator) -> Fit:
    """The best after some sweeps. A start that has the leader's roles would only end where that did."""
    leader = new_fit(problem, starts[0], random).list_likely_pairs().warm_up(trial_sweeps)
    to_beat, strongest = leader.rank(), _strongest(leader.beliefs.share)
    for start in starts[1:]:
        if time_is_up() or has_same_roles(start, strongest):
            continue
        leader.park()
        fit = _challenge(new_fit(problem, start, random).list_likely_pairs(), to_beat, trial_sweeps)
        if fit.rank() > to_beat:
            leader, to_beat, strongest = fit, fit.rank(), _strongest(fit.beliefs.share)
        del fit  # before the next one's tables are made
    return leader.resume()


def _best_start(
    problem: Problem, k: int, trial_sweeps: int, start: Floats | None, random: np.random.Generator
) -> Fit:
    """One more start is the fit in which all blocks between roles are pooled, where that is another model."""
    data, is_large = problem.data, problem.data.n_edges >= LARGE_NETWORK
    trial_sweeps = min(_SHORT_TRIAL_SWEEPS, trial_sweeps) if is_large else trial_sweeps
    offered = _while_in_time(first_memberships(problem, k, random) if start is None else [start])
    starts: list[Any] = list(itertools.islice(offered, 2))
    # Two methods that agree have found the roles, unless these must also explain uneven degrees.
    agree = len(starts) > 1 and has_same_roles(starts[0], _strongest(starts[1]))
    agree = agree and (problem.corrected or not degrees_vary(data, pairs_by_way(data)))
    if agree:
        del starts[0]  # the second has the nodes' mixes too
    if not (agree and is_large):
        starts += offered
    pools = start is None and k > 2 and not problem.assortative and problem.role_side is None
    if pools and not agree and not time_is_up():
        # Free blocks let a start that split one large role settle there; pooled ones do not.
        simpler = copy.copy(problem)
        simpler.assortative = True
        pooled = _race(simpler, starts[:2], trial_sweeps, random).warm_up(2 * trial_sweeps)
        if time_is_up():
            return pooled
        # The first start is assortative, and has just had its turn.
        starts = [notable(pooled.beliefs.share), *starts[is_large:]]
        del pooled
    return _race(problem, starts, trial_sweeps, random).list_likely_pairs()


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
