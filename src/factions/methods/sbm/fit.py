"""Fitting the stochastic block model."""

from dataclasses import replace
from typing import Any, Literal, overload

import numpy as np

from factions.base.arrays import Flags, Ints, largest_first
from factions.base.docstrings import with_shared_parameters
from factions.base.errors import InputError
from factions.base.families import Family
from factions.base.seeds import Seed
from factions.blockmodel.given.fit import Wishes, fit_given, refuse_beside_given
from factions.blockmodel.given.result import GivenResult
from factions.fitting.chance import level_of
from factions.fitting.driver import run_method
from factions.fitting.method import Data, ModelMethod
from factions.fitting.multilevel.leiden import leiden, usual_iterations
from factions.fitting.options import Criterion, GroupCount
from factions.fitting.running import Run
from factions.graph.observed import Observed
from factions.graph.unobserved import Unobserved
from factions.methods.sbm.assortative import broad_groups, dense_groups
from factions.methods.sbm.guided import refit_sbm, tie_model
from factions.methods.sbm.options import DegreeLaw, SBMOptions, Structure
from factions.methods.sbm.plan import Plan, new_plan, seen_and_tied
from factions.methods.sbm.result import SBMResult
from factions.methods.sbm.rounds import BYTES_PER_NODE, Rounds
from factions.methods.sbm.scale import CHECKS, with_checks
from factions.methods.sbm.search import MOST_GROUPS
from factions.methods.sbm.verdict import best_result
from factions.priors.prior import Prior
from factions.runtime.files import FilePath
from factions.runtime.memory import require_memory
from factions.runtime.tasks import Shared
from factions.runtime.workers import alongside

# Small networks have many close optima and cheap searches, so they get the work of one search on 5,000 edges.
_RESTART_EDGES, _MOST_RESTARTS = 5000, 8
_BYTES_PER_TIE, _BROAD_SHARE = 130.0, 0.5  # at the peak of a fit; and the part of it that broad groups need
# Sampling and checking at once saves a little time, but their memory adds up.
_MOST_EDGES_ALONGSIDE = 20_000_000


def _as_start(labels: Ints, given: Data, fitted: Flags) -> Ints:
    """Nodes that the labels leave out begin together in a group of their own. A group on two sides is cut in two."""
    labels, side = largest_first(labels[fitted]), given.observed.side
    if side is None:
        return np.minimum(labels, MOST_GROUPS - 1)
    return largest_first(2 * np.minimum(labels, MOST_GROUPS // 2 - 1) + side[fitted])


def _modular_start(given: Data, plan: Plan, run: Run) -> Ints:
    data = given.observed
    labels = leiden(level_of(data), run.random(), 1.0, usual_iterations(data.n_edges))
    return _as_start(largest_first(labels), given, plan.fitted)


def _broad_start(given: Data, plan: Plan, run: Run) -> Ints | None:
    """Without degree correction, degrees alone make groups, which cycles do not show."""
    if given.start is not None or plan.nested or len(plan.relations) > 1 or not plan.forms[0][0]:
        return None
    data = plan.relations[0]
    if not seen_and_tied([data])[1].all() or (labels := broad_groups(data, run.random(9))) is None:
        return None
    labels = largest_first(labels if data.side is None else 2 * labels + data.side)
    return labels if labels.max() + 1 in plan.allowed and plan.floors in ((1, 0), (1, 1)) else None


def _starts(given: Data, options: SBMOptions, plan: Plan, run: Run) -> list[Ints | None]:
    """None stands for clusters of an embedding, which suit any pattern."""
    if given.start is not None:
        if given.start.labels is None:
            raise InputError("start puts a node in several groups, and the SBM gives each node one.")
        return [_as_start(given.start.labels, given, plan.fitted)]
    data = given.observed
    if options.structure != "assortative" or not data.n_edges:
        return [None]
    dense = dense_groups(data, plan.allowed[0], run.random(6))
    return [_modular_start(given, plan, run), _as_start(largest_first(dense), given, plan.fitted), None]


def _run_bytes(data: Observed, k: int) -> float:
    return BYTES_PER_NODE * data.n_nodes + _BYTES_PER_TIE * (data.n_edges + len(data.hidden_sources))


def _demands(prior: Prior, options: SBMOptions) -> SBMOptions:
    """The form of model in which a prior's blocks have a meaning."""
    prior.refuse("The SBM", "role_coupling")
    refuse_beside_given(prior, options)
    demands: dict[str, Any] = {}
    if prior.blocks is not None or prior.pattern == "core-periphery":
        demands["degree_corrected"] = False
    if prior.blocks is not None or prior.pattern not in (None, "assortative"):
        demands["structure"] = "nested" if options.structure == "nested" else "general"
    elif prior.pattern == "assortative" and options.structure == "auto":
        demands["structure"] = "assortative"  # the refit frees the cells between groups
    for name, value in demands.items():
        if (asked := getattr(options, name)) not in ("auto", value):
            raise InputError(f"The prior's blocks or pattern need {name}={value!r}, not {asked!r}.")
    if prior.blocks is not None:  # they are the chances of a tie of any kind
        if options.reciprocity is True:
            raise InputError("The prior's blocks are one matrix, so they need reciprocity=False.")
        demands |= {"layered": False, "reciprocity": False}
    if demands.get("degree_corrected") is False:
        demands["degree_law"] = "auto"
    return replace(options, **demands)


def _wishes_under_given(options: SBMOptions, has_sides: bool) -> Wishes:
    """That model corrects for degree, and has one way each to take weights and returned ties."""
    usable = {
        "family": ("bernoulli",),
        "degree_corrected": (True,),
        "degree_law": (),
        "structure": ("general",) if has_sides else ("general", "assortative"),
        "reciprocity": (),
        "activity": (),
    }
    for name, values in usable.items():
        if (value := getattr(options, name)) not in ("auto", *values):
            raise InputError(f"{name}={value!r} cannot be used with given. Leave one of them out.")
    structures = (
        (options.structure == "assortative",) if has_sides or options.structure != "auto" else (True, False)
    )
    return Wishes(True, structures, options.layered, options.family == "auto")


def _fit(given: Data, options: SBMOptions, run: Run) -> SBMResult | GivenResult:
    if options.given is not None:
        return fit_given(given, options, run, _wishes_under_given(options, given.observed.side is not None))
    plan = new_plan(given, options)
    needed = sum(_run_bytes(data, 0) for data in plan.relations)
    refusal = "The SBM on this network", "Use a larger machine, or a part of the network."
    require_memory(_BROAD_SHARE * needed, *refusal)
    n_restarts = options.n_restarts(
        sum(data.n_edges for data in plan.relations), _RESTART_EDGES, _MOST_RESTARTS
    )
    rounds = Rounds(Shared(plan), run)
    broad = _broad_start(given, plan, run) if n_restarts == 1 else None
    if broad is None:
        require_memory(needed, *refusal)
    rounds.play(
        _starts(given, options, plan, run) if broad is None else [broad], n_restarts, broad is not None
    )
    if (
        options.structure == "auto"
        and given.start is None
        and n_restarts < _MOST_RESTARTS
        and rounds.may_be_stuck()
    ):
        rounds.try_start(_modular_start(given, plan, run))
    return best_result(given, options, run, plan, rounds.entries)


def _finish(result: SBMResult | GivenResult, run: Run) -> SBMResult | GivenResult:
    """Labels that are each node's most probable group keep the probabilities that chose them."""
    if isinstance(result, GivenResult):
        return result._finished(run)
    if result.k == result._fewest or result.labels_are_most_probable:
        return with_checks(result, run)
    if result.graph.n_edges > _MOST_EDGES_ALONGSIDE:
        return with_checks(result._sampled(run, result._sampling()), run)
    sampled, checked = alongside(
        lambda: result._sampled(run, result._sampling()), lambda: with_checks(result, run)
    )
    return replace(sampled, **{name: getattr(checked, name) for name in CHECKS})


SBM: ModelMethod[SBMOptions, Any] = ModelMethod(
    options=SBMOptions,
    result=SBMResult,
    fit=_fit,
    finish=_finish,
    result_with_given=GivenResult,
    demands=_demands,
    refit=refit_sbm,
    tie_model=tie_model,
    run_bytes=_run_bytes,
    splits_sides=True,
)


@overload
def sbm(
    g: Any,
    k: GroupCount = "auto",
    *,
    family: Literal["auto", Family] = "auto",
    degree_corrected: Literal["auto"] | bool = "auto",
    degree_law: Literal["auto", DegreeLaw] = "auto",
    structure: Literal["auto", Structure] = "auto",
    layered: bool = True,
    reciprocity: Literal["auto"] | bool = "auto",
    activity: Literal["auto"] | bool = "auto",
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
) -> SBMResult: ...
@overload
def sbm(g: Any, k: GroupCount = "auto", *, given: object, **options: Any) -> GivenResult: ...
@with_shared_parameters  # type: ignore[misc]  # the second overload abridges the options
def sbm(
    g: Any,
    k: GroupCount = "auto",
    *,
    family: Literal["auto", Family] = "auto",
    degree_corrected: Literal["auto"] | bool = "auto",
    degree_law: Literal["auto", DegreeLaw] = "auto",
    structure: Literal["auto", Structure] = "auto",
    layered: bool = True,
    reciprocity: Literal["auto"] | bool = "auto",
    activity: Literal["auto"] | bool = "auto",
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
) -> SBMResult | GivenResult:
    """Find groups of nodes with the same pattern of ties, by fitting a stochastic block model.

    A group need not be dense: it may be a core, a periphery, or one side of an exchange. Whatever is left as
    "auto" is chosen by the shortest description of the network. With two modes each group lies on one side: `k`
    counts the groups of both, and `k=(3, 4)` gives each side's.

    Parameters
    ----------
    $g $k
    family : {"auto", "bernoulli", "poisson", "normal", "lognormal"}, default "auto"
        Ties as present or absent; weights as counts; or whether a tie exists apart from its weight.
    degree_corrected : bool or "auto", default "auto"
        Whether each node has a propensity of its own, so that hubs do not form a group.
    degree_law : {"auto", "shared", "histogram"}, default "auto"
        How degree correction states the degrees: by one law for all groups, or by a histogram for each, as
        Peixoto (2017) does. "auto" is the histogram if `degree_corrected` is True, and otherwise the shared law.
    structure : {"auto", "general", "assortative", "nested"}, default "auto"
        A free block matrix; one rate for all ties between groups; or a free matrix that further block models
        describe, level on level, which resolves smaller groups and gives `levels`. "auto" is one of the first two.
    layered : bool, default True
        Whether each relation has its own block matrix, and each sign can. False pools them.
    reciprocity : bool or "auto", default "auto"
        Whether mutual ties and one-way ties each have their own block matrix.
    activity : bool or "auto", default "auto"
        Whether a weight also follows how active its sender and its receiver are.
    $attributes
    given : str, list of str, DataFrame or array_like, optional
        Node attributes to account for first: categories, or numbers such as age. The groups are then those that
        remain, and the result is a `GivenResult`, with each attribute's effect on ties in `effects`.
    $prior $criterion $start $unobserved $restarts
    $seed $workers $executor $checkpoint $time_limit $progress

    Returns
    -------
    SBMResult
        The groups, each node's probabilities, and the block matrix with its pattern.

    References
    ----------
    Peixoto (2014), Hierarchical block structures and high-resolution model selection in large networks.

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
        attributes=attributes,
        prior=prior,
        criterion=criterion,
        restarts=restarts,
        family=family,
        degree_corrected=degree_corrected,
        degree_law=degree_law,
        structure=structure,
        layered=layered,
        reciprocity=reciprocity,
        activity=activity,
        given=given,
    )
    run = Run.of(seed, workers, progress, executor, checkpoint, time_limit)
    result: SBMResult | GivenResult = run_method(SBM, g, options, run, start, unobserved)
    return result
