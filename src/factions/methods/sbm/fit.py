"""Fitting the stochastic block model."""

import itertools
import os
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from factions.base.arrays import Ints, largest_first
from factions.base.errors import InputError, one_of
from factions.blockmodel.partition import Partition
from factions.blockmodel.ties import MOST_COUNTS, Problem, Rules, new_problem
from factions.fitting.guiding import takes_prior
from factions.fitting.prior import Prior
from factions.fitting.restarts import FASTER, Request, check_request
from factions.fitting.running import long_running
from factions.graph.observed import Observed
from factions.graph.unobserved import Unobserved
from factions.methods.sbm.contest import Contest, Standings, leading, smoothers
from factions.methods.sbm.guided import refit_sbm
from factions.methods.sbm.result import SBMResult
from factions.methods.sbm.search import MOST_GROUPS, Search
from factions.methods.sbm.verdict import best_result
from factions.models.sbm import FAMILIES, check_weights
from factions.runtime.memory import require_memory
from factions.runtime.progress import Progress
from factions.runtime.scope import time_is_up
from factions.runtime.tasks import Shared, spread

_RESTART_EDGES, _MOST_RESTARTS = 5000, 8
_POISSON_IN_REACH = 1.03  # it gets a search of its own if it comes this close on the other family's groups
_BYTES_PER_TIE, _BYTES_PER_NODE = 130.0, 700.0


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


def _starting_labels(request: Request) -> Ints | None:
    """Nodes that the start leaves out begin together in a group of their own."""
    if request.start is None:
        return None
    labels = request.start.labels
    if labels is None:
        raise InputError("start puts a node in several groups, and the SBM gives each node one.")
    labels = largest_first(labels[request.data.receives])
    return np.minimum(labels, MOST_GROUPS - 1)


def _demands(prior: Prior, options: dict[str, Any]) -> dict[str, Any]:
    """The form of model in which a prior's blocks have a meaning."""
    prior.refuse("The SBM", "role_coupling")
    demands: dict[str, Any] = {}
    if prior.blocks is not None or prior.pattern == "core-periphery":
        demands["degree_corrected"] = False
    if prior.blocks is not None or prior.pattern not in (None, "assortative"):
        demands["structure"] = "general"
    elif prior.pattern == "assortative" and options["structure"] == "auto":
        demands["structure"] = "assortative"  # the refit frees the cells between groups
    for name, value in demands.items():
        if options[name] not in ("auto", value):
            raise InputError(f"The prior's blocks or pattern need {name}={value!r}, not {options[name]!r}.")
    return demands


@long_running
@takes_prior(refit_sbm, _demands)
def sbm(
    g: Any,
    k: int | range | str = "auto",
    *,
    family: str = "auto",
    degree_corrected: bool | str = "auto",
    structure: str = "auto",
    prior: Prior | None = None,
    criterion: str = "auto",
    start: Any = None,
    unobserved: Unobserved | None = None,
    restarts: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Any = None,
    checkpoint: str | os.PathLike[str] | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> SBMResult:
    """Find groups of nodes with the same pattern of ties, by fitting a stochastic block model.

    Whatever is left as "auto" is chosen by the shortest description of the network: `k`, the `family` of
    edges ("bernoulli", "poisson", "normal" or "lognormal"), `degree_corrected`, and `structure` ("general"
    or "assortative").

    >>> import factions as fx
    >>> result = fx.sbm([(a, b) for a in range(10) for b in range(10, 20)])
    >>> result.k, result.pattern
    (2, 'disassortative')

    Peixoto (2017), Nonparametric Bayesian inference of the microcanonical stochastic block model.
    """
    one_of("family", family, ("auto", *FAMILIES))
    one_of("degree_corrected", degree_corrected, ("auto", True, False))
    one_of("structure", structure, ("auto", "general", "assortative"))
    request = check_request("sbm", g, k, start, unobserved, restarts, seed)
    request.settings.update(family=family, degree_corrected=degree_corrected, structure=structure)
    data = request.data.without_absent_nodes()
    allowed = request.allowed or range(1, data.n_nodes + 1)
    if allowed[0] > MOST_GROUPS:
        raise InputError(f"The SBM takes at most {MOST_GROUPS:,} groups, not {allowed[0]:,}.")
    allowed = range(allowed[0], min(allowed[-1], MOST_GROUPS) + 1, allowed.step)
    corrections = (True, False) if degree_corrected == "auto" else (bool(degree_corrected),)
    structures = (False, True) if structure == "auto" else (structure == "assortative",)
    n_restarts = request.n_restarts(_RESTART_EDGES, _MOST_RESTARTS)

    shared, labels = Shared(data), _starting_labels(request)
    run_bytes = _BYTES_PER_NODE * data.n_nodes
    require_memory(
        run_bytes + _BYTES_PER_TIE * (data.n_edges + len(data.hidden_sources)),
        "The SBM on this network",
        "Use a larger machine, or a part of the network.",
    )

    def search(problem: Problem, stage: int) -> list[Search]:
        forms = [problem.rules(*form) for form in itertools.product(corrections, structures)]
        # Every other restart is enough for the simpler forms.
        jobs = [
            _Restart(
                problem.family, forms[:1] if turn % 2 else forms, allowed, labels, request.random(stage, turn)
            )
            for turn in range(n_restarts)
        ]
        with Progress("Fitting the block model", n_restarts, progress, FASTER) as bar:
            runs = spread(
                _restart, shared, jobs, workers, bar, bytes_each=run_bytes, kept_as=lambda _: Standings
            )
            return [
                entry for run in runs for entry in run.searches(problem, forms, allowed, request.random(4))
            ]

    searches = search(shared.derived(new_problem, _first_family(data, family)), 0)
    leader = leading(searches)
    if family == "auto" and leader.rules.weighted and _could_be_counts(data) and not time_is_up():
        counts = shared.derived(new_problem, "poisson")
        rules = leader.rules._replace(weighted=False)
        rival = replace(leader, problem=counts, rules=rules, found=None, seen={})
        rival.consider(Partition(counts, rules, leader.best.labels))
        in_reach = rival.best.cost < leader.best.cost * _POISSON_IN_REACH
        if in_reach:
            rival.settle(leader.best.labels)
        searches += [rival, *(search(counts, 1) if in_reach else [])]
    return best_result(request, searches)
