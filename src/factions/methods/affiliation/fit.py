"""Fitting the affiliation graph model and BigCLAM."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import xlogy

from factions.base.docstrings import with_shared_parameters
from factions.base.seeds import Seed
from factions.fitting.driver import run_method
from factions.fitting.method import Data, ModelMethod, OwnFit
from factions.fitting.options import Criterion, GroupCount
from factions.fitting.result import only_value
from factions.fitting.running import Run
from factions.graph.unobserved import Unobserved
from factions.methods.affiliation.climbing import Climb
from factions.methods.affiliation.editing import Editor
from factions.methods.affiliation.estimates import refit_affiliation, result_fields
from factions.methods.affiliation.network import (
    AGM_PRICES,
    BIGCLAM_PRICES,
    BIGCLAM_PRICES_FOR_GIVEN_K,
    Problem,
    as_matrix,
)
from factions.methods.affiliation.options import AGMOptions, BigCLAMOptions
from factions.methods.affiliation.restarts import Restart, best_restart, highest_climb, run_bytes
from factions.methods.affiliation.result import AGMResult, BigCLAMResult
from factions.priors.prior import Prior
from factions.runtime.files import FilePath
from factions.runtime.scope import time_is_up
from factions.runtime.tasks import Shared

_PROPENSITY_NATS = 0.55  # a little more than a free parameter gains from noise
_CLEAR_LEAD = 3.0  # nats, or odds of 20 to 1


def _by_degrees_alone(problem: Problem) -> float:
    """The objective if ties only follow each node's own propensity, less the nats to state those."""
    data, weight = problem.data, problem.weight
    by_node = problem.ties.sum(axis=1)
    rates = by_node[data.sources] * by_node[data.targets] * weight.sum() / data.pair_mass(by_node, by_node)
    likelihood = (xlogy(weight, -np.expm1(-rates)) + weight * rates).sum() - weight.sum()
    return float(likelihood - _PROPENSITY_NATS * weight.mean() * np.count_nonzero(by_node))


def _beats_chance(climb: Climb) -> bool:
    rival = max(Editor(climb.problem, climb.random).objective(), _by_degrees_alone(climb.problem))
    if not climb.problem.soft:  # its reward for placing a node guides the search, but is no evidence
        rival -= AGM_PRICES.first * np.count_nonzero(
            as_matrix(climb.editor.listed(), climb.problem.data.n_nodes).sum(axis=1)
        )
    return bool(climb.trace[-1][1] > rival + _CLEAR_LEAD * climb.problem.weight.mean())


def _forget(climb: Climb) -> None:
    climb.editor.reset([])
    climb.trace[:] = [(0, climb.editor.objective())]


def _demands(prior: Prior, options: OwnFit) -> OwnFit:
    prior.refuse("A model of overlapping communities", "blocks", "pattern", "role_coupling")
    return options


def _fit_agm(data: Data, options: AGMOptions, run: Run) -> AGMResult:
    shared, form = Shared(replace(data.observed.undirected(), weights=None)), (False, AGM_PRICES)
    climb = highest_climb(data, options, run, shared, form)
    if options.k == "auto" and climb.editor.communities and not time_is_up():
        # Where members differ in strength, the AGM mimics that with extra communities. BigCLAM then caps k.
        graded = highest_climb(data, options, run, shared, (True, BIGCLAM_PRICES))
        groups = [community.nodes for community in graded.editor.listed()]
        if not (_beats_chance(climb) or _beats_chance(graded)):
            _forget(climb)
        elif len(groups) < len(climb.editor.communities) and graded.trace[-1][1] > climb.trace[-1][1]:
            climb = best_restart(shared, [Restart(form, 0, len(groups), groups, run.random(2))], run)
    return AGMResult(**result_fields(data, options, run, climb))


def _fit_bigclam(data: Data, options: BigCLAMOptions, run: Run) -> BigCLAMResult:
    data.graph.strengths("BigCLAM")
    prices = BIGCLAM_PRICES if only_value(options.k) is None else BIGCLAM_PRICES_FOR_GIVEN_K
    climb = highest_climb(data, options, run, Shared(data.observed.undirected()), (True, prices))
    if options.k == "auto" and climb.editor.communities and not _beats_chance(climb):
        _forget(climb)
    return BigCLAMResult(**result_fields(data, options, run, climb))


AGM = ModelMethod(
    options=AGMOptions,
    result=AGMResult,
    fit=_fit_agm,
    demands=_demands,
    refit=refit_affiliation,
    run_bytes=run_bytes,
    takes_direction=False,
)
BIGCLAM = ModelMethod(
    options=BigCLAMOptions,
    result=BigCLAMResult,
    fit=_fit_bigclam,
    demands=_demands,
    refit=refit_affiliation,
    run_bytes=run_bytes,
    takes_direction=False,
)


@with_shared_parameters
def agm(
    g: Any,
    k: GroupCount = "auto",
    *,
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
) -> AGMResult:
    """Find overlapping communities with yes-or-no members, each tying its members with its own chance p.

    Left to itself, it keeps as many communities as pay for listing their members. Direction and weights
    are set aside.

    Parameters
    ----------
    $g $k
    $prior $criterion $start $unobserved $restarts
    $seed $workers $executor $checkpoint $time_limit $progress

    Returns
    -------
    AGMResult
        The communities, their chances `p`, and the nodes in several or in none.

    References
    ----------
    Yang & Leskovec (2012), Community-affiliation graph model for overlapping network community detection.

    Examples
    --------
    >>> import itertools, factions as fx
    >>> cliques = [*itertools.combinations(range(12), 2), *itertools.combinations(range(10, 22), 2)]
    >>> fx.agm(cliques).shared
    (10, 11)
    """
    options = AGMOptions(k=k, prior=prior, criterion=criterion, restarts=restarts)
    run = Run.of(seed, workers, progress, executor, checkpoint, time_limit)
    return run_method(AGM, g, options, run, start, unobserved)


@with_shared_parameters
def bigclam(
    g: Any,
    k: GroupCount = "auto",
    *,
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
) -> BigCLAMResult:
    """Find overlapping communities in which each member has a strength of its own.

    Left to itself, it keeps as many communities as pay for listing their members. Direction is set aside,
    and weights must be positive.

    Parameters
    ----------
    $g $k
    $prior $criterion $start $unobserved $restarts
    $seed $workers $executor $checkpoint $time_limit $progress

    Returns
    -------
    BigCLAMResult
        The communities, the strength of each membership, and the nodes in several or in none.

    References
    ----------
    Yang & Leskovec (2013), Overlapping community detection at scale.

    Examples
    --------
    >>> import factions as fx
    >>> planted = fx.models.planted_bigclam(600, 6, mean_degree=30).sample()
    >>> fx.bigclam(planted).k
    6
    """
    options = BigCLAMOptions(k=k, prior=prior, criterion=criterion, restarts=restarts)
    run = Run.of(seed, workers, progress, executor, checkpoint, time_limit)
    return run_method(BIGCLAM, g, options, run, start, unobserved)
