"""Running any method, with its prior, its choice of k and its checkpoint.

Under a prior or with attributes, a free fit is only the first step: `fitting.guiding` goes on from it.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import fields, replace
from typing import Any

from factions._version import __version__
from factions.base.errors import InputError, group_counts, side_counts
from factions.base.words import listed
from factions.fitting.choosing import Setting, choose_k
from factions.fitting.fitted import FittedResult, Rule
from factions.fitting.guiding import guided
from factions.fitting.heldout import tenfold
from factions.fitting.method import Data, Found, Method, ModelMethod, Own
from factions.fitting.options import FitOptions, GroupCount, Options
from factions.fitting.running import Run
from factions.graph.graph import Graph
from factions.graph.groupings import Grouping
from factions.graph.observed import observe, with_unobserved
from factions.graph.unobserved import Unobserved
from factions.io.attributes import read_attributes
from factions.io.groups import inputs_behind, opened
from factions.priors.knowledge import resolve
from factions.priors.prior import Prior
from factions.runtime.files import NO_INPUTS, Inputs, check_destination
from factions.runtime.scope import current, within
from factions.runtime.steps import on_trail

_MOST_GROUPS_CHECKED = (
    1000  # a prior is checked before the fit, in tables as wide as k; this keeps them small
)


def _allowed(k: Any, prior: Prior, graph: Graph) -> Sequence[int] | None:
    """The values of k that both the call and the prior allow."""
    stated = len(prior.k) if isinstance(prior.k, list) else prior.k
    limits: list[Sequence[int]] = []
    if isinstance(stated, Mapping):
        limits.append(
            [value for value in sorted(stated) if stated[value] and group_counts(value, graph.n_nodes)]
        )
    for value in (k, None if isinstance(stated, Mapping) else stated, prior.matrix_size):
        if value is not None and (counts := group_counts(value, graph.n_nodes)) is not None:
            limits.append(counts)
    named = prior.named_groups
    if not limits:
        n_observed = int(observe(graph).receives.sum())
        return range(len(named), max(n_observed, len(named)) + 1) if len(named) > 1 else None
    common = [value for value in limits[0] if all(value in limit for limit in limits)]
    if not common:
        raise InputError("k, the prior's k and the size of its matrices have no value in common.")
    if common[-1] < len(named):
        raise InputError(
            f"The prior names {len(named)} groups ({listed(named)}), but k is at most {common[-1]}."
        )
    common = [value for value in common if value >= len(named)]
    step = common[1] - common[0] if len(common) > 1 else 1
    return common if isinstance(stated, Mapping) else range(common[0], common[-1] + 1, step)


def require_choice_of_k(criterion: str, allowed: Sequence[int] | None) -> None:
    if criterion != "auto" and allowed is not None and len(allowed) == 1:
        raise InputError(
            f"criterion says how to choose k, and k is fixed at {allowed[0]}. Leave one of them out."
        )


def _as_k(allowed: Sequence[int] | None) -> GroupCount:
    if allowed is not None and len(allowed) == 1:
        return allowed[0]
    return allowed if isinstance(allowed, range) else "auto"


def _weighted_candidates(
    candidates: Callable[[Data, Any], range], data: Data, options: FitOptions, weighted: Sequence[int]
) -> list[int]:
    """The values of k that the prior gives a weight, and that the method can take with this start and network."""
    own = candidates(data, replace(options, k=_as_k(range(weighted[0], weighted[-1] + 1))))
    if not (common := [k for k in weighted if k in own]):
        raise InputError(
            f"{'start has' if options.start else 'This network takes'} {listed(own)} groups, and the prior's "
            f"weights on k allow only {listed(weighted)}. Change the weights, or leave them out."
        )
    return common


def _free_fit(
    method: ModelMethod[Any, Any], data: Data, options: FitOptions, run: Run, allowed: Sequence[int] | None
) -> FittedResult:
    options, has_weights = replace(options, k=_as_k(allowed)), bool(options.prior and options.prior.k_weights)
    if method.candidates is not None:
        allowed = (
            _weighted_candidates(method.candidates, data, options, allowed)
            if has_weights and allowed
            else method.candidates(data, options)
        )
    if method.prepare is not None:
        data = replace(data, prepared=method.prepare(data, options, run))
    rule: Rule = (
        options.criterion if options.criterion != "auto" else "evidence" if has_weights else "guarded"
    )
    if (allowed is not None and len(allowed) == 1) or (rule == "guarded" and method.candidates is None):
        result: FittedResult = method.fit(data, replace(options, k=_as_k(allowed)), run)
        return result
    wants_folds = rule == "cv" or (method.candidates is not None and not has_weights)
    folds = tenfold(data.observed, run.random(0), is_guarded=rule != "cv") if wants_folds else []
    fewest = 2 if method.splits_sides and data.observed.side is not None else 1
    return choose_k(
        Setting(method, data, options, run, folds), allowed or range(fewest, data.graph.n_nodes + 1), rule
    )


def _fit_model(method: ModelMethod[Any, Any], data: Data, options: FitOptions, run: Run) -> FittedResult:
    graph, prior = data.graph, Prior() if options.prior is None else options.prior
    if not isinstance(prior, Prior):
        raise InputError("prior takes fx.Prior(...), such as fx.Prior(members={node: group}).")
    if isinstance(options.k, tuple) and method.splits_sides:
        data = replace(data, side_k=side_counts(options.k, data.observed.side_sizes))
        options = replace(options, k=sum(options.k))
    options, asked = method.demands(prior, options), data.allowed(options.k)
    allowed = asked if options.prior is None else _allowed(options.k, prior, graph)
    require_choice_of_k(options.criterion, allowed)
    if prior.needs_refit:
        resolve(
            prior,
            graph.ids,
            min(allowed[-1] if allowed else graph.n_nodes, _MOST_GROUPS_CHECKED),
            graph.directed,
        )
    if prior.blocks and prior.matrix_size and not any(value != 0 for value in prior.blocks.values()):
        raise InputError("The prior's blocks are all 0, which allows no tie at all.")
    result = _free_fit(method, data, options, run, allowed)
    if prior.needs_refit or "attributes" in options.attribute_sets:

        def fitted_from(start: Any, k: int) -> FittedResult:
            seeded = replace(data, start=method.read_start(start, graph))
            return _free_fit(method, seeded, options, run, range(k, k + 1))

        has_own_rule = options.criterion == "auto" and not prior.k_weights and data.start is None
        choices = allowed or range(1, graph.n_nodes + 1)
        result = guided(method, result, prior, choices, fitted_from if has_own_rule else None, run)
    is_narrowed = isinstance(allowed, range) and (
        prior.k is not None or prior.matrix_size or asked is not None
    )
    k = _as_k(allowed) if is_narrowed and options.prior is not None else options.k
    return replace(result, options=replace(options, k=data.side_k or k))


def fit_within(method: Method[Own, Found], data: Data, options: Own, run: Run) -> Found:
    """Inside a run that has started."""
    if isinstance(method, ModelMethod) and isinstance(options, FitOptions):
        fitted: Any = _fit_model(method, data, options, run)
        return fitted  # type: ignore[no-any-return]
    return method.fit(data, options, run)


def _facts(data: Data, options: Options, run: Run) -> dict[str, Any]:
    """What a checkpoint must share with the run that resumes it."""
    graph = data.graph
    parts = [replace(part, edge_columns=None) for part in graph.parts]  # many pool to the same ties
    network = graph.ids, graph.sources, graph.targets, graph.weights, observe(graph), parts
    facts: dict[str, Any] = {"version of factions": __version__, "method": options.method}
    facts["network"] = network, [graph.lengths(column) for column in options.lengths_used]
    start = replace(data.start, inputs=NO_INPUTS) if isinstance(data.start, Grouping) else data.start
    return (
        facts
        | {entry.name: getattr(options, entry.name) for entry in fields(options)}
        | {"seed": run.seed, "start": start}
    )


def run_method(
    method: Method[Own, Found],
    network: Any,
    options: Own,
    run: Run,
    start: Any = None,
    unobserved: Unobserved | None = None,
) -> Found:
    """What every method's public function calls."""
    with run.started(network) as graph, ExitStack() as stack:
        data, start = Data(with_unobserved(graph, unobserved)), opened(start)
        known = {name: read_attributes(value, name, graph) for name, value in options.attribute_sets.items()}
        options, inputs = replace(options, **known), inputs_behind(start)
        for attributes in options.attribute_sets.values():
            inputs |= Inputs(attributes.input_paths)
        if isinstance(method, ModelMethod) and isinstance(options, FitOptions) and start is not None:
            data, options = replace(data, start=method.read_start(start, graph)), replace(options, start=True)
        if run.checkpoint is not None:
            from factions.runtime.checkpoint import Checkpoint

            check_destination(run.checkpoint, graph._inputs | inputs)
            checkpoint = stack.enter_context(closing(Checkpoint(run.checkpoint, _facts(data, options, run))))
            stack.enter_context(within(checkpoint=checkpoint))
            stack.enter_context(on_trail(checkpoint, "fit"))
        result = fit_within(method, data, options, run)
        if (deadline := current().deadline) is not None and deadline.was_met:
            result = result._cut_short()
        if method.finish is not None:
            if run.checkpoint is not None:
                checkpoint.begin_stage("finish")
                stack.enter_context(on_trail(checkpoint, "finish"))
            result = method.finish(result, run)
        return result._also_from(inputs)
