"""Fitting the stochastic block model."""

import itertools
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np

from factions.base.arrays import Ints, largest_first
from factions.base.docstrings import with_shared_parameters
from factions.base.errors import InputError
from factions.base.seeds import Seed
from factions.blockmodel.partition import Partition
from factions.blockmodel.ties import MOST_COUNTS, Problem, Rules, new_problem
from factions.fitting.driver import run_method
from factions.fitting.method import Data, ModelMethod
from factions.fitting.options import Criterion, GroupCount
from factions.fitting.running import Run
from factions.graph.observed import Observed
from factions.graph.unobserved import Unobserved
from factions.methods.sbm.contest import Contest, Standings, leading, smoothers
from factions.methods.sbm.guided import refit_sbm
from factions.methods.sbm.options import Family, SBMOptions, Structure
from factions.methods.sbm.result import SBMResult
from factions.methods.sbm.search import MOST_GROUPS, Search
from factions.methods.sbm.verdict import best_result
from factions.models.sbm import check_weights
from factions.priors.prior import Prior
from factions.runtime.files import FilePath
from factions.runtime.memory import require_memory
from factions.runtime.scope import time_is_up
from factions.runtime.tasks import Shared

# Small networks have many close optima and cheap searches, so they get the work of one search on 5,000 edges.
_RESTART_EDGES, _MOST_RESTARTS = 5000, 8
_POISSON_IN_REACH = 1.03  # it gets a search of its own if it comes this close on the other family's groups
_BYTES_PER_TIE, _BYTES_PER_NODE = 130.0, 700.0  # at the peak of a fit


class _Restart(NamedTuple):
    family: str
    forms: list[Rules]
    allowed: range
    start: Ints | None
    random: np.random.Generator


def _restart(shared: Shared[Observed], job: _Restart) -> Standings:
    problem, views = shared.derived(new_problem, job.family), shared.derived(smoothers, job.family)
    return Contest(problem, job.forms, job.allowed, job.start, views).run(job.random)


def _first_family(data: Observed, family: str) -> str:
    if family != "auto":
        check_weights(data.weights, family)
        if family in ("normal", "lognormal") and not data.n_edges:
            raise InputError(f"The {family} family describes weights, and no tie was observed.")
        return "normal" if family == "lognormal" else family
    return "bernoulli" if data.weights is None or len(np.unique(data.weights)) < 2 else "normal"


def _could_be_counts(data: Observed) -> bool:
    weights = data.weights
    return weights is not None and bool(
        ((weights == np.rint(weights)) & (weights > 0)).all() and weights.sum() <= MOST_COUNTS
    )


def _starting_labels(given: Data) -> Ints | None:
    """Nodes that the start leaves out begin together in a group of their own."""
    if given.start is None:
        return None
    if given.start.labels is None:
        raise InputError("start puts a node in several groups, and the SBM gives each node one.")
    return np.minimum(largest_first(given.start.labels[given.observed.receives]), MOST_GROUPS - 1)


def _run_bytes(data: Observed, k: int) -> float:
    return _BYTES_PER_NODE * data.n_nodes + _BYTES_PER_TIE * (data.n_edges + len(data.hidden_sources))


def _demands(prior: Prior, options: SBMOptions) -> SBMOptions:
    """The form of model in which a prior's blocks have a meaning."""
    prior.refuse("The SBM", "role_coupling")
    demands: dict[str, Any] = {}
    if prior.blocks is not None or prior.pattern == "core-periphery":
        demands["degree_corrected"] = False
    if prior.blocks is not None or prior.pattern not in (None, "assortative"):
        demands["structure"] = "general"
    elif prior.pattern == "assortative" and options.structure == "auto":
        demands["structure"] = "assortative"  # the refit frees the cells between groups
    for name, value in demands.items():
        if (asked := getattr(options, name)) not in ("auto", value):
            raise InputError(f"The prior's blocks or pattern need {name}={value!r}, not {asked!r}.")
    return replace(options, **demands)


def _fit(given: Data, options: SBMOptions, run: Run) -> SBMResult:
    data = given.observed.without_absent_nodes()
    allowed = given.allowed(options.k) or range(1, data.n_nodes + 1)
    if allowed[0] > MOST_GROUPS:
        raise InputError(f"The SBM takes at most {MOST_GROUPS:,} groups, not {allowed[0]:,}.")
    allowed = range(allowed[0], min(allowed[-1], MOST_GROUPS) + 1, allowed.step)
    corrections = (True, False) if options.degree_corrected == "auto" else (bool(options.degree_corrected),)
    structures = (False, True) if options.structure == "auto" else (options.structure == "assortative",)
    n_restarts = options.n_restarts(given.observed.n_edges, _RESTART_EDGES, _MOST_RESTARTS)

    shared, labels = Shared(data), _starting_labels(given)
    require_memory(
        _run_bytes(data, 0), "The SBM on this network", "Use a larger machine, or a part of the network."
    )

    def search(problem: Problem, stage: int) -> list[Search]:
        forms = [problem.rules(*form) for form in itertools.product(corrections, structures)]
        # Every other restart is enough for the simpler forms.
        jobs = [
            _Restart(
                problem.family, forms[:1] if turn % 2 else forms, allowed, labels, run.random(stage, turn)
            )
            for turn in range(n_restarts)
        ]
        own_bytes = _BYTES_PER_NODE * data.n_nodes  # restarts share the ties
        contests = run.each(
            "Fitting the block model", _restart, shared, jobs, bytes_each=own_bytes, kept_as=Standings
        )
        return [
            entry for found in contests for entry in found.searches(problem, forms, allowed, run.random(4))
        ]

    searches = search(shared.derived(new_problem, _first_family(data, options.family)), 0)
    leader = leading(searches)
    if options.family == "auto" and leader.rules.weighted and _could_be_counts(data) and not time_is_up():
        counts = shared.derived(new_problem, "poisson")
        rules = leader.rules._replace(weighted=False)
        rival = replace(leader, problem=counts, rules=rules, found=None, seen={})
        rival.consider(Partition(counts, rules, leader.best.labels))
        in_reach = rival.best.cost < leader.best.cost * _POISSON_IN_REACH
        if in_reach:
            rival.settle(leader.best.labels)
        searches += [rival, *(search(counts, 1) if in_reach else [])]
    return best_result(given, options, run, searches)


SBM = ModelMethod(
    options=SBMOptions, result=SBMResult, fit=_fit, demands=_demands, refit=refit_sbm, run_bytes=_run_bytes
)


@with_shared_parameters
def sbm(
    g: Any,
    k: GroupCount = "auto",
    *,
    family: Literal["auto", Family] = "auto",
    degree_corrected: Literal["auto"] | bool = "auto",
    structure: Literal["auto", Structure] = "auto",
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
) -> SBMResult:
    """Find groups of nodes with the same pattern of ties, by fitting a stochastic block model.

    A group need not be dense: it may be a core, a periphery, or one side of an exchange. Whatever is left as
    "auto" is chosen by the shortest description of the network.

    Parameters
    ----------
    $g $k
    family : {"auto", "bernoulli", "poisson", "normal", "lognormal"}, default "auto"
        Ties as present or absent; weights as counts; or whether a tie exists apart from its weight.
    degree_corrected : bool or "auto", default "auto"
        Whether each node has a propensity of its own, so that hubs do not form a group.
    structure : {"auto", "general", "assortative"}, default "auto"
        A free block matrix, or one rate for all ties between groups.
    $prior $criterion $start $unobserved $restarts
    $seed $workers $executor $checkpoint $time_limit $progress

    Returns
    -------
    SBMResult
        The groups, each node's probabilities, and the block matrix with its pattern.

    References
    ----------
    Peixoto (2017), Nonparametric Bayesian inference of the microcanonical stochastic block model.

    Examples
    --------
    >>> import factions as fx
    >>> result = fx.sbm([(a, b) for a in range(10) for b in range(10, 20)])
    >>> result.k, result.pattern
    (2, 'disassortative')
    """
    options = SBMOptions(
        k=k,
        prior=prior,
        criterion=criterion,
        restarts=restarts,
        family=family,
        degree_corrected=degree_corrected,
        structure=structure,
    )
    run = Run.of(seed, workers, progress, executor, checkpoint, time_limit)
    return run_method(SBM, g, options, run, start, unobserved)
