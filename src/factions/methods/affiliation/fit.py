"""Fitting the affiliation graph model and BigCLAM."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import xlogy

from factions.fitting.guiding import takes_prior
from factions.fitting.prior import Prior
from factions.fitting.restarts import check_request
from factions.fitting.running import long_running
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
from factions.methods.affiliation.restarts import Restart, best_restart, highest_climb
from factions.methods.affiliation.result import AGMResult, BigCLAMResult
from factions.runtime.scope import time_is_up
from factions.runtime.tasks import Shared

_PROPENSITY_NATS = 0.55  # a little more than a free parameter gains from noise
_CLEAR_LEAD = 3.0  # nats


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


def _demands(prior: Prior, _: dict[str, Any]) -> None:
    prior.refuse("A model of overlapping communities", "blocks", "pattern", "role_coupling")


@long_running
@takes_prior(refit_affiliation, _demands)
def agm(
    g: Any,
    k: int | range | str = "auto",
    *,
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
) -> AGMResult:
    """Find overlapping communities with yes-or-no members, each tying its members with its own chance p.

    >>> import itertools, factions as fx
    >>> cliques = [*itertools.combinations(range(12), 2), *itertools.combinations(range(10, 22), 2)]
    >>> fx.agm(cliques).shared
    (10, 11)

    Yang & Leskovec (2012), Community-affiliation graph model for overlapping network community detection.
    """
    request = check_request("agm", g, k, start, unobserved, restarts, seed)
    shared, form = Shared(replace(request.data.undirected(), weights=None)), (False, AGM_PRICES)
    climb = highest_climb(request, shared, form, workers, progress)
    if request.allowed is None and climb.editor.communities and not time_is_up():
        # Where members differ in strength, the AGM mimics that with extra communities. BigCLAM then caps k.
        graded = highest_climb(request, shared, (True, BIGCLAM_PRICES), workers, progress)
        groups = [community.nodes for community in graded.editor.listed()]
        if not (_beats_chance(climb) or _beats_chance(graded)):
            _forget(climb)
        elif len(groups) < len(climb.editor.communities) and graded.trace[-1][1] > climb.trace[-1][1]:
            climb = best_restart(
                shared, [Restart(form, 0, len(groups), groups, request.random(2), workers)], progress
            )
    return AGMResult(**result_fields(request, climb))


@long_running
@takes_prior(refit_affiliation, _demands)
def bigclam(
    g: Any,
    k: int | range | str = "auto",
    *,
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
) -> BigCLAMResult:
    """Find overlapping communities in which each member has a strength of its own.

    >>> import factions as fx
    >>> planted = fx.models.planted_bigclam(600, 6, mean_degree=30).sample()
    >>> fx.bigclam(planted).k
    6

    Yang & Leskovec (2013), Overlapping community detection at scale.
    """
    request = check_request("bigclam", g, k, start, unobserved, restarts, seed)
    request.graph.strengths("BigCLAM")
    prices = BIGCLAM_PRICES_FOR_GIVEN_K if len(request.allowed or ()) == 1 else BIGCLAM_PRICES
    climb = highest_climb(request, Shared(request.data.undirected()), (True, prices), workers, progress)
    if request.allowed is None and climb.editor.communities and not _beats_chance(climb):
        _forget(climb)
    return BigCLAMResult(**result_fields(request, climb))
