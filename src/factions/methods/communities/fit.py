"""Finding the communities of a network."""

from typing import Any, overload

import numpy as np
import pandas as pd

from factions.base.docstrings import with_shared_parameters
from factions.base.errors import InputError
from factions.base.seeds import Seed
from factions.base.words import counted
from factions.blockmodel.given.fit import Wishes, fit_given, refuse_beside_given
from factions.blockmodel.given.result import GivenResult
from factions.fitting.chance import LEVEL
from factions.fitting.driver import run_method
from factions.fitting.method import Data, ModelMethod
from factions.fitting.multilevel.merging import Merges
from factions.fitting.multilevel.network import placeable
from factions.fitting.multilevel.scales import n_groups
from factions.fitting.multilevel.strengths import (
    undirected_ties,
)
from factions.fitting.options import Criterion, GroupCount
from factions.fitting.posterior.budget import MOST_EDGES_DRAWN
from factions.fitting.running import Run
from factions.graph.subsets import among
from factions.graph.unobserved import Unobserved
from factions.methods.communities.contest import Contest, run_bytes, worth_a_community
from factions.methods.communities.guided import refit_communities, tie_model
from factions.methods.communities.hierarchy import Hierarchy, build_hierarchy
from factions.methods.communities.options import CommunitiesOptions
from factions.methods.communities.result import CommunitiesResult, hierarchy_fields
from factions.methods.communities.sampling import CommunityTarget
from factions.priors.prior import Prior
from factions.runtime.files import FilePath
from factions.runtime.memory import require_memory
from factions.runtime.tasks import Shared


def _fit(data: Data, options: CommunitiesOptions, run: Run) -> CommunitiesResult | GivenResult:
    if options.given is not None:
        return fit_given(data, options, run, Wishes(finds_roles=False, min_size=options.min_size))
    allowed, advice = data.allowed(options.k), "Use a larger machine, or a part of the network."
    require_memory(run_bytes(data.observed, 0), "Finding the communities of this network", advice)
    ties = undirected_ties(data.observed)
    placed = placeable(ties, options.min_size)
    fields: dict[str, Any] = {"graph": data.graph, "options": options, "seed": run.seed, "converged": True}
    network = Shared((among(ties, placed), options.min_size))
    if allowed is not None and allowed[-1] > 1 and placed.any():
        placed[placed] = is_worthy = worth_a_community(network, allowed[-1], run)
        network = network if is_worthy.all() else Shared((among(ties, placed), options.min_size))
    if not placed.any() and (allowed is None or allowed[0] == 1):
        nothing = Hierarchy(np.full(len(placed), -1), Merges(*np.empty((3, 0), np.int64)), (0,))
        fields |= hierarchy_fields(nothing, 0) | {"tried": pd.DataFrame({"k": [0]})}
        return CommunitiesResult(**fields, p_value=1.0, nats_saved=0.0, strength="equal")
    chosen = None
    if placed.any():
        contest = Contest(network, data, placed, options, run)
        p = contest.p_value(run.random(2))
        if p >= LEVEL and contest.finds_missed_groups(allowed, run.random(5)):
            p = contest.p_value(run.random(2))
        chosen = contest.most_telling(allowed, p, run.random(5))
    if chosen is None:
        assert allowed is not None
        raise InputError(
            f"The ties do not make {counted(allowed[0], 'community', 'communities')} of at least "
            f"{counted(options.min_size, 'connected node')}. Lower k or min_size."
        )
    search, is_whole = contest.search, n_groups(chosen) == 1
    # One group is the top of the hierarchy above the components, which keeps every other cut connected.
    bounds = search.components if is_whole else chosen
    hierarchy = build_hierarchy(search, placed, contest.shortest, bounds, run.random(3))
    if is_whole:
        hierarchy = hierarchy._replace(
            counts=(*(count for count in hierarchy.counts if count > 1 and p < LEVEL), 1)
        )
    fields |= hierarchy_fields(hierarchy, n_groups(chosen)) | {"tried": contest.table()}
    if data.graph.n_edges > MOST_EDGES_DRAWN:
        fields["_searched"] = CommunityTarget(search.level, search.objective, chosen, search.components)
    return CommunitiesResult(
        **fields, p_value=p, nats_saved=search.gain(chosen), **contest.counting._asdict()
    )


def _demands(prior: Prior, options: CommunitiesOptions) -> CommunitiesOptions:
    refuse_beside_given(prior, options)
    unusable = ["blocks", "role_coupling"] + ["pattern"] * (prior.pattern != "assortative")
    prior.refuse("A model of dense communities", *unusable)
    return options


COMMUNITIES: ModelMethod[CommunitiesOptions, Any] = ModelMethod(
    options=CommunitiesOptions,
    result=CommunitiesResult,
    fit=_fit,
    demands=_demands,
    refit=refit_communities,
    tie_model=tie_model,
    run_bytes=run_bytes,
    takes_direction=False,
    finish=lambda result, run: result._finished(run),
    result_with_given=GivenResult,
)


@overload
def communities(
    g: Any,
    k: GroupCount = "auto",
    *,
    min_size: int = 1,
    attributes: Any = None,
    given: None = None,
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
) -> CommunitiesResult: ...
@overload
def communities(g: Any, k: GroupCount = "auto", *, given: object, **options: Any) -> GivenResult: ...
@with_shared_parameters  # type: ignore[misc]  # the second overload abridges the options
def communities(
    g: Any,
    k: GroupCount = "auto",
    *,
    min_size: int = 1,
    attributes: Any = None,
    given: Any = None,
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
) -> CommunitiesResult | GivenResult:
    """Find dense, connected communities, or that the network has none. Start here.

    It fits the degree-corrected assortative block model at every scale, and reports the most telling one. If
    random networks with the same degrees have communities as strong, the answer is one group. Weights are
    strengths, and negative ones push nodes apart. A node without ties is in no community.

    Parameters
    ----------
    $g $k
    min_size : int, default 1
        The fewest nodes in a community. A smaller group joins a neighbour; a smaller component is in none.
    $attributes
    given : str, list of str, DataFrame or array_like, optional
        Node attributes to account for first: categories, or numbers such as age. The groups are then those that
        remain, and the result is a `GivenResult`, with each attribute's effect on ties in `effects`.
    $prior $criterion $start $unobserved $restarts
    $seed $workers $executor $checkpoint $time_limit $progress

    Returns
    -------
    CommunitiesResult
        The communities, their `p_value` against chance, and the other `levels` of the hierarchy.

    References
    ----------
    Zhang & Peixoto (2020), Statistical inference of assortative community structures.

    Traag, Waltman & van Eck (2019), From Louvain to Leiden: guaranteeing well-connected communities.

    Examples
    --------
    >>> import factions as fx
    >>> [len(members) for members in fx.communities(fx.example("karate")).communities]
    [18, 16]
    """
    options = CommunitiesOptions(
        k=k,
        prior=prior,
        criterion=criterion,
        restarts=restarts,
        min_size=min_size,
        attributes=attributes,
        given=given,
    )
    run = Run.of(seed, workers, progress, executor, checkpoint, time_limit)
    result: CommunitiesResult | GivenResult = run_method(COMMUNITIES, g, options, run, start, unobserved)
    return result
