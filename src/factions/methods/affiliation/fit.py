"""Fitting the affiliation graph model and BigCLAM."""

from typing import Any, Literal

from factions.base.docstrings import with_shared_parameters
from factions.base.seeds import Seed
from factions.fitting.driver import run_method
from factions.fitting.method import Data, ModelMethod, OwnFit
from factions.fitting.options import Criterion, GroupCount
from factions.fitting.running import Run
from factions.graph.unobserved import Unobserved
from factions.methods.affiliation.estimates import refit_affiliation, result_fields
from factions.methods.affiliation.options import AGMOptions, BigCLAMOptions
from factions.methods.affiliation.restarts import highest_climb, run_bytes
from factions.methods.affiliation.result import AGMResult, BigCLAMResult
from factions.priors.prior import Prior
from factions.runtime.files import FilePath


def _demands(prior: Prior, options: OwnFit) -> OwnFit:
    prior.refuse("A model of overlapping communities", "blocks", "pattern", "role_coupling")
    return options


def _fit_agm(data: Data, options: AGMOptions, run: Run) -> AGMResult:
    climb = highest_climb(data, options, run, soft=False)
    return AGMResult(**result_fields(data, options, run, climb))


def _fit_bigclam(data: Data, options: BigCLAMOptions, run: Run) -> BigCLAMResult:
    data.graph.strengths("BigCLAM")
    climb = highest_climb(data, options, run, soft=True)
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
    degree_corrected: Literal["auto"] | bool = "auto",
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
    degree_corrected : "auto" or bool, default "auto"
        Whether each node has its own propensity for ties, inside communities and outside. By default it has if
        that shortens the description. False is the model of the paper.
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
    options = AGMOptions(
        k=k, prior=prior, criterion=criterion, restarts=restarts, degree_corrected=degree_corrected
    )
    run = Run.of(seed, workers, progress, executor, checkpoint, time_limit)
    return run_method(AGM, g, options, run, start, unobserved)


@with_shared_parameters
def bigclam(
    g: Any,
    k: GroupCount = "auto",
    *,
    degree_corrected: Literal["auto"] | bool = "auto",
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

    Left to itself, it keeps as many communities as pay for listing their members. Direction is set aside.
    Weights must be positive, and count as far as heavier ties prove to lie inside communities.

    Parameters
    ----------
    $g $k
    degree_corrected : "auto" or bool, default "auto"
        Whether each node has its own propensity for the ties that no community explains. By default it has if
        degrees are uneven. False is the model of the paper.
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
    options = BigCLAMOptions(
        k=k, prior=prior, criterion=criterion, restarts=restarts, degree_corrected=degree_corrected
    )
    run = Run.of(seed, workers, progress, executor, checkpoint, time_limit)
    return run_method(BIGCLAM, g, options, run, start, unobserved)
