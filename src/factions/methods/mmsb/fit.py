"""Fitting the mixed membership stochastic blockmodel."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from factions.base.arrays import Floats
from factions.base.docstrings import with_shared_parameters
from factions.base.errors import InputError
from factions.base.seeds import Seed
from factions.fitting.driver import run_method
from factions.fitting.heldout import Fold
from factions.fitting.method import Data, ModelMethod, Trial, starting_groups
from factions.fitting.options import Criterion, GroupCount
from factions.fitting.result import only_value
from factions.fitting.running import Run
from factions.graph.graph import Graph
from factions.graph.ids import find
from factions.graph.observed import Observed
from factions.graph.overlaps import incidence
from factions.graph.unobserved import Unobserved
from factions.methods.mmsb.guided import refit_mmsb
from factions.methods.mmsb.inference import Fit
from factions.methods.mmsb.options import MMSBOptions, Structure
from factions.methods.mmsb.problem import Problem, n_parameters
from factions.methods.mmsb.racing import LONG_TRIAL_SWEEPS, TRIAL_SWEEPS, best_fit
from factions.methods.mmsb.result import MMSBResult
from factions.models.base import node_rows
from factions.models.mmsb import MEMBER_FROM, check_alpha, check_sparsity
from factions.models.mmsb import MMSB as Distribution
from factions.priors.prior import Prior
from factions.runtime.files import FilePath
from factions.runtime.memory import require_memory
from factions.runtime.tasks import Shared

_AFFORDABLE_PAIRS = 50_000  # up to here, visiting every pair costs no more than setting up the series
_PAIRS_PER_TIE = 8  # a graph this dense costs little more pair by pair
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


def _given_mixes(start: Any) -> Any:
    """The start's table of memberships, if it is one."""
    if isinstance(start, Distribution | MMSBResult):
        return start.membership
    is_table = getattr(start, "ndim", 0) == 2 and np.asarray(start).dtype.kind in "biuf"
    return start if is_table and np.allclose(np.asarray(start).sum(axis=1), 1, atol=_ROW_SUM_SLACK) else None


def _starting_shares(start: Any, graph: Graph) -> Floats:
    """A node that the start leaves out begins evenly mixed."""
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
    shares[~shares.any(axis=1)] = 1.0
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def _demands(prior: Prior, options: MMSBOptions) -> MMSBOptions:
    is_general = prior.blocks is not None or prior.pattern not in (None, "assortative")
    if is_general and options.structure == "assortative":
        raise InputError('The prior\'s blocks or pattern need structure="general".')
    return options


def _candidates(given: Data, options: MMSBOptions) -> range:
    data, asked = given.observed, given.allowed(options.k)
    most = min(int(data.receives.sum()), _MOST_ROLES, math.isqrt(data.n_edges) + 1)
    allowed = asked or range(1, most + 1 if data.n_edges >= _FEWEST_TIES else 2)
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


def _problem(data: Observed, options: MMSBOptions, whole: Observed) -> Problem:
    """`whole` is the network that `data` is a part of, so that every fold takes the same form."""
    is_affordable = whole.n_pairs <= max(_AFFORDABLE_PAIRS, _PAIRS_PER_TIE * whole.n_edges)
    alpha = None if options.alpha is None else check_alpha(options.alpha, _roles(options))
    exact = is_affordable if options.exact is None else options.exact
    return Problem(data, options.structure == "assortative", alpha, options.sparsity, exact)


def _roles(options: MMSBOptions) -> int:
    return only_value(options.k) or 1


def _bic(fit: Fit) -> float:
    data = fit.problem.data
    price = n_parameters(fit.k, fit.problem.assortative, data.directed) * math.log(max(data.n_edges, 2))
    return 2 * fit.log_likelihood(fit.beliefs.share)[0] - price


def _trial(given: Data, options: MMSBOptions, run: Run, fold: Fold, place: int) -> Trial:
    problem, k = _problem(fold.training, options, given.observed), _roles(options)
    fit = best_fit(problem, k, TRIAL_SWEEPS, None, run.random(-k % 2**32, place))
    return Trial(fit.bound, _bic(fit), fold.scores(fit.chances(fold.sources, fold.targets)))


def _restart(shared: Shared[tuple[Problem, int, Floats | None]], random: np.random.Generator) -> _Outcome:
    problem, k, start = shared.value
    sweeps = LONG_TRIAL_SWEEPS if problem.data.n_edges < _LONG_TRIAL_EDGES else TRIAL_SWEEPS
    fit = best_fit(problem, k, sweeps, start, random)
    parameters = fit.membership(), fit.beliefs.gamma, fit.blocks, fit.alpha
    return _Outcome(*fit.rank(), fit.bound, _bic(fit), fit.converged, np.array(fit.trace), *parameters)


def _fit(given: Data, options: MMSBOptions, run: Run) -> MMSBResult:
    data, k = given.observed, _roles(options)
    run_bytes, problem = _run_bytes(data, k), _problem(data, options, data)
    jobs = [
        run.random(k, turn)
        for turn in range(options.n_restarts(data.n_edges, _RESTART_EDGES, _MOST_RESTARTS))
    ]
    shared = Shared((problem, k, given.start))
    outcomes = run.each("Fitting the MMSB", _restart, shared, jobs, bytes_each=run_bytes, kept_as=_Outcome)
    best = max(outcomes, key=lambda outcome: outcome[:2])
    return MMSBResult(
        graph=given.graph,
        options=options,
        seed=run.seed,
        converged=best.converged,
        tried=pd.DataFrame({"k": [k], "bound": best.bound, "bic": best.bic}),
        threshold=MEMBER_FROM,
        objective_trace=best.trace,
        mixes=best.membership,
        gamma=best.gamma,
        tie_chances=best.blocks,
        column_alpha=best.alpha,
        exact=problem.exact,
    )


MMSB = ModelMethod(
    options=MMSBOptions,
    result=MMSBResult,
    fit=_fit,
    demands=_demands,
    refit=refit_mmsb,
    run_bytes=_run_bytes,
    read_start=_starting_shares,
    candidates=_candidates,
    trial=_trial,
)


@with_shared_parameters
def mmsb(
    g: Any,
    k: GroupCount = "auto",
    *,
    structure: Structure = "general",
    alpha: ArrayLike | None = None,
    sparsity: float = 0.0,
    exact: bool | None = None,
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

    Left to itself, it takes the k of best BIC among those that held-out pairs support. That costs some tens
    of fits, so give k for a large network. Weights are set aside.

    Parameters
    ----------
    $g $k
    structure : {"general", "assortative"}, default "general"
        A free block matrix, or one chance for all ties between roles.
    alpha : float or sequence of float, optional
        The Dirichlet parameter, or one for each role: higher is more mixed. By default it is learned.
    sparsity : float, default 0
        The share of ties that go unrecorded.
    exact : bool, optional
        Whether to visit every pair, or use the bound that is linear in the edges. By default, where affordable.
    $prior $criterion $start $unobserved $restarts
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
        prior=prior,
        criterion=criterion,
        restarts=restarts,
        structure=structure,
        alpha=fixed,
        sparsity=check_sparsity(sparsity),
        exact=exact,
    )
    run = Run.of(seed, workers, progress, executor, checkpoint, time_limit)
    return run_method(MMSB, g, options, run, start, unobserved)
