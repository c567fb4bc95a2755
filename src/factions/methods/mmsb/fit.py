"""Fitting the mixed membership stochastic blockmodel."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from factions.base.arrays import Floats
from factions.base.docstrings import with_shared_parameters
from factions.base.errors import InputError
from factions.base.seeds import Seed
from factions.fitting.driver import run_method
from factions.fitting.method import Data, ModelMethod, starting_groups
from factions.fitting.options import Criterion, GroupCount
from factions.fitting.running import Run
from factions.graph.graph import Graph
from factions.graph.ids import find, locate
from factions.graph.observed import Observed
from factions.graph.overlaps import incidence
from factions.graph.unobserved import Unobserved
from factions.methods.mmsb.corrected import CorrectedFit
from factions.methods.mmsb.forms import (
    check_two_modes,
    has_poisson_counts,
    may_be_plain,
    n_roles,
    new_problem,
    starts_plain,
)
from factions.methods.mmsb.guided import refit_mmsb, tie_model
from factions.methods.mmsb.options import MMSBOptions, Structure
from factions.methods.mmsb.problem import Problem, count_ties
from factions.methods.mmsb.racing import LONG_TRIAL_SWEEPS, TRIAL_SWEEPS, best_fit
from factions.methods.mmsb.result import MMSBResult
from factions.methods.mmsb.trials import FoldTrials, guess_k
from factions.models.base import node_rows
from factions.models.mmsb import MEMBER_FROM, check_alpha, check_sparsity
from factions.models.mmsb import MMSB as Distribution
from factions.priors.prior import Prior
from factions.runtime.files import FilePath
from factions.runtime.memory import require_memory
from factions.runtime.scope import time_is_up
from factions.runtime.tasks import Shared

_MOST_ROLES = 100  # that "auto" tries, since each value costs a table of nodes by roles and some fits
_FEWEST_TIES = 10  # with which each of ten folds holds one out
_RESTART_EDGES, _MOST_RESTARTS = (
    600,
    4,
)  # each fit races several starts already, so only tiny networks get more
_LONG_TRIAL_EDGES = 20_000  # below this, a fit takes under a second however long its trials
_SHARED_BYTES_PER_TIE, _RUN_BYTES_PER_TIE = 50.0, 50.0  # at the peak of a fit
_TABLES_HELD = 5  # of nodes by roles: gamma, p, its images, and the memberships
_ROW_SUM_SLACK = 0.05  # memberships that were rounded for printing still count as such


class _Outcome(NamedTuple):
    """A finished fit, as plain arrays."""

    keeps_structure: bool
    merit: float
    bound: float
    bic: float
    converged: bool
    trace: Floats
    membership: Floats
    gamma: Floats
    blocks: Floats
    alpha: Floats
    propensities_pay: bool
    propensities: Floats


def _given_mixes(start: Any) -> Any:
    """The start's table of memberships, if it is one."""
    if isinstance(start, Distribution | MMSBResult):
        return start.membership
    is_table = getattr(start, "ndim", 0) == 2 and np.asarray(start).dtype.kind in "biuf"
    return start if is_table and np.allclose(np.asarray(start).sum(axis=1), 1, atol=_ROW_SUM_SLACK) else None


def _starting_shares(start: Any, graph: Graph) -> Floats:
    """A node that the start leaves out begins evenly mixed."""
    is_open: Any = 1.0
    if (mixes := _given_mixes(start)) is not None:
        ids, rows = node_rows("start", mixes, graph.ids if isinstance(mixes, np.ndarray) else None)
        position = find(ids, graph.ids)
        if (position < 0).all():
            raise InputError("start names none of the network's nodes. Check that both use the same ids.")
        shares = rows[position] * (position >= 0)[:, None]
    else:
        groups = starting_groups(start, graph)
        require_memory(
            24.0 * graph.n_nodes * groups.k, "The MMSB from this start", "Start from fewer groups."
        )
        shares = incidence(groups.node, groups.group, graph.n_nodes, groups.k).toarray()
    if graph.side_of is not None:  # a group that spans the two sides becomes a role on each
        sides = [(graph.side_of == side)[:, None] for side in (0, 1)]
        parts = [(shares * nodes)[:, (shares * nodes).any(axis=0)] for nodes in sides]
        parts = [part if part.size else 1.0 * nodes for part, nodes in zip(parts, sides, strict=True)]
        is_open = np.hstack(
            [np.broadcast_to(nodes, part.shape) for part, nodes in zip(parts, sides, strict=True)]
        )
        shares = np.hstack(parts)
    shares = np.where(shares.any(axis=1, keepdims=True), shares, is_open)
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def _demands(prior: Prior, options: MMSBOptions) -> MMSBOptions:
    is_general = prior.blocks is not None or prior.pattern not in (None, "assortative")
    if is_general and options.structure == "assortative":
        raise InputError('The prior\'s blocks or pattern need structure="general".')
    return options


def _totals_for_two_modes(given: Data, options: MMSBOptions, allowed: range, is_asked: bool) -> range:
    """Both sides get as many roles, where there is a choice. More on one side would only be mixes of the rest."""
    if is_asked and len(allowed) == 1:
        if allowed[0] == 1:
            raise InputError("Each of the two sides has roles of its own, so k is at least 2: k=(1, 1).")
        return allowed
    side, named = np.asarray(given.observed.side), [set[Any](), set[Any]()]
    stated = options.prior.members if options.prior else {}
    for place, shares in zip(
        locate(given.graph.ids, list(stated), "The prior"), stated.values(), strict=True
    ):
        named[side[place]] |= {name for name, share in shares.items() if share}
    least, most = 2 * max(1, *map(len, named)), 2 * int(np.bincount(side).min())
    even = [k for k in allowed if k % 2 == 0 and least <= k <= most]
    if not even:
        return range(max(allowed[-1], 2), max(allowed[-1], 2) + 1)
    return range(even[0], even[-1] + 1, even[1] - even[0] if len(even) > 1 else 1)


def _candidates(given: Data, options: MMSBOptions) -> range:
    data, asked = given.observed, given.allowed(options.k)
    # Roles can predict a held-out tie only if both its ends have another, as no tie of a star or a matching does.
    has_another = count_ties(data) > 1
    n_telling = int((has_another[data.sources] & has_another[data.targets]).sum())
    most = min(int(data.receives.sum()), _MOST_ROLES, math.isqrt(data.n_edges) + 1)
    allowed = asked or range(1, most + 1 if n_telling >= _FEWEST_TIES else 2)
    if data.side is not None:
        check_two_modes(options)
        allowed = _totals_for_two_modes(given, options, allowed, is_asked=asked is not None)
    if given.start is not None:
        k = given.start.shape[1]
        if asked is not None and k not in asked:
            raise InputError(f"start has {k} groups, which k does not allow. Leave k out to use them.")
        if options.criterion != "auto":
            raise InputError(
                f"criterion says how to choose k, and start fixes it at {k}. Leave one of them out."
            )
        allowed = range(k, k + 1)
    if isinstance(options.alpha, tuple) and len(allowed) > 1:
        raise InputError("An alpha for each role needs a single k. Give k, or one number for alpha.")
    if data.n_edges > (1 - options.sparsity) * data.n_pairs:
        tied = f"{data.n_edges / data.n_pairs:.0%} of the pairs are tied"
        raise InputError(f"sparsity {options.sparsity:g} is impossible: {tied}. Lower it.")
    return allowed


def _run_bytes(data: Observed, k: int) -> float:
    """Also refuses a k that cannot fit."""
    tables = (_TABLES_HELD + 2 * data.directed) * k * (data.n_nodes + k)
    run_bytes = 8.0 * tables + _RUN_BYTES_PER_TIE * data.n_edges
    require_memory(
        run_bytes + _SHARED_BYTES_PER_TIE * data.n_edges,
        f"The MMSB with k = {k:,} on this network",
        "Lower k, or use a method that keeps no table of nodes by groups.",
    )
    return run_bytes


def _restart(shared: Shared[tuple[Problem, int, Floats | None]], random: np.random.Generator) -> _Outcome:
    problem, k, start = shared.value
    sweeps = LONG_TRIAL_SWEEPS if problem.data.n_edges < _LONG_TRIAL_EDGES else TRIAL_SWEEPS
    fit = best_fit(problem, k, sweeps, start, random)
    parameters = fit.membership(), fit.beliefs.gamma, fit.as_chances(fit.blocks), fit.alpha
    correction = (
        (fit.propensities_pay(), fit.propensities())
        if isinstance(fit, CorrectedFit)
        else (False, np.empty(0))
    )
    return _Outcome(
        *fit.rank(), fit.bound, fit.bic(), fit.converged, np.array(fit.trace), *parameters, *correction
    )


def _fit(given: Data, options: MMSBOptions, run: Run) -> MMSBResult:
    data, k = given.observed, n_roles(options)
    run_bytes = _run_bytes(data, k)

    def best_of(n_restarts: int, problem: Problem, start: Floats | None) -> _Outcome:
        jobs, shared = [run.random(k, turn) for turn in range(n_restarts)], Shared((problem, k, start))
        outcomes = run.each(
            "Fitting the MMSB", _restart, shared, jobs, bytes_each=run_bytes, kept_as=_Outcome
        )
        return max(outcomes, key=lambda outcome: outcome[:2])

    problem = new_problem(given, options, not starts_plain(given, options))
    best = best_of(options.n_restarts(data.n_edges, _RESTART_EDGES, _MOST_RESTARTS), problem, given.start)
    # The two forms' bounds are not comparable, so every k is judged by the form that it began in.
    tried = pd.DataFrame({"k": [k], "bound": best.bound, "bic": best.bic})
    if problem.corrected and not best.propensities_pay and may_be_plain(given, options) and not time_is_up():
        problem = new_problem(given, options, corrected=False)
        # From the strongest roles alone: alpha creeps up in a warm-up, and would go on from where that one left it.
        best = best_of(1, problem, np.eye(k)[best.gamma.argmax(axis=1)])
    return MMSBResult(
        graph=given.graph,
        options=options,
        seed=run.seed,
        converged=best.converged,
        tried=tried,
        threshold=MEMBER_FROM,
        objective_trace=best.trace,
        mixes=best.membership,
        gamma=best.gamma,
        tie_chances=best.blocks,
        column_alpha=best.alpha,
        exact=problem.exact,
        family="poisson" if problem.has_counts else "bernoulli",
        propensities=best.propensities if problem.corrected else None,
        column_side=None if problem.role_side is None else problem.role_side.astype(np.int64),
    )


MMSB = ModelMethod(
    options=MMSBOptions,
    result=MMSBResult,
    fit=_fit,
    demands=_demands,
    refit=refit_mmsb,
    tie_model=tie_model,
    run_bytes=_run_bytes,
    read_start=_starting_shares,
    splits_sides=True,
    prepare=has_poisson_counts,
    candidates=_candidates,
    trials=FoldTrials,
    guess_k=guess_k,
)


@with_shared_parameters
def mmsb(
    g: Any,
    k: GroupCount = "auto",
    *,
    degree_corrected: Literal["auto"] | bool = "auto",
    structure: Structure = "general",
    alpha: ArrayLike | None = None,
    sparsity: float = 0.0,
    exact: bool | None = None,
    attributes: Any = None,
    prior: Prior | None = None,
    criterion: Criterion = "auto",
    start: Any = None,
    unobserved: Unobserved | None = None,
    restarts: int | None = None,
    seed: Seed = 0,
    workers: int | None = None,
    executor: Any = None,
    checkpoint: FilePath | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> MMSBResult:
    """Find the mix of roles that each node plays, by fitting a mixed membership stochastic blockmodel.

    Left to itself, it corrects for degree where roles do not explain the degrees, and takes the k of best BIC
    among those that held-out pairs support. Weights are used if they are counts that vary as Poisson counts do.
    With two modes each side has its own roles, and `k` may be a pair.

    Parameters
    ----------
    $g $k
    degree_corrected : "auto" or bool, default "auto"
        Whether each node has its own propensity to have ties, so that roles need not explain hubs. False is the
        model of the paper, which takes neither counts nor two modes.
    structure : {"general", "assortative"}, default "general"
        A free block matrix, or one chance for all ties between roles.
    alpha : float or sequence of float, optional
        The Dirichlet parameter, or one for each role: higher is more mixed. By default it is learned.
    sparsity : float, default 0
        The share of ties that go unrecorded.
    exact : bool, optional
        Without degree correction: whether to visit every pair, or use the bound that is linear in the edges. By
        default, where affordable. True implies no correction.
    $attributes $prior $criterion $start $unobserved $restarts
    $seed $workers $executor $checkpoint $time_limit $progress

    Returns
    -------
    MMSBResult
        Each node's mix of roles, with intervals, and the block matrix.

    References
    ----------
    Airoldi, Blei, Fienberg & Xing (2008), Mixed membership stochastic blockmodels.

    Examples
    --------
    >>> import factions as fx
    >>> fx.mmsb(fx.example("sampson")).k
    3
    """
    fixed: float | tuple[float, ...] | None = None
    if alpha is not None:
        values = check_alpha(alpha, np.size(alpha) or 1).tolist()
        fixed = tuple(values) if np.ndim(alpha) else values[0]
    options = MMSBOptions(
        k=k,
        attributes=attributes,
        prior=prior,
        criterion=criterion,
        restarts=restarts,
        degree_corrected=degree_corrected,
        structure=structure,
        alpha=fixed,
        sparsity=check_sparsity(sparsity),
        exact=exact,
    )
    run = Run.of(seed, workers, progress, executor, checkpoint, time_limit)
    return run_method(MMSB, g, options, run, start, unobserved)
