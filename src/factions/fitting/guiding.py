"""Fitting under a prior: a free fit first, whose groups are then matched to the prior's and refitted."""

import functools
import inspect
import itertools
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import xlogy

from factions.base.arrays import Floats, Ints
from factions.base.errors import InputError, group_counts, one_of
from factions.base.words import listed, shown
from factions.fitting.choosing import CRITERIA, Fitted, choose_k
from factions.fitting.knowledge import Knowledge, resolve
from factions.fitting.prior import Prior
from factions.fitting.running import INHERITED, Options
from factions.graph.graph import Graph
from factions.graph.matrices import tie_matrix
from factions.graph.observed import Observed, with_unobserved
from factions.io.reading import as_graph

_CLEARLY = 3.0  # nats, or standard errors
_EVERY_ORDER = 5
_MOST_SWAPPED = 12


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
        return range(len(named), graph.n_nodes + 1) if len(named) > 1 else None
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


def _guided(
    method: Callable[..., Fitted],
    refit: Callable[[Fitted, Knowledge], Fitted],
    g: Any,
    k: Any,
    prior: Prior | None,
    criterion: str,
    options: dict[str, Any],
) -> Fitted:
    """Run a method under a prior or another criterion. `options` are its other arguments."""
    one_of("criterion", criterion, CRITERIA)
    graph, stated = with_unobserved(as_graph(g), options.pop("unobserved")), prior or Prior()
    allowed = _allowed(k, stated, graph)
    resolve(
        stated, graph.ids, min(allowed[-1] if allowed else graph.n_nodes, 1000), graph.directed
    )  # fail early

    if stated.blocks and stated.matrix_size and not any(value != 0 for value in stated.blocks.values()):
        raise InputError("The prior's blocks are all 0, which allows no tie at all.")

    fit = functools.partial(method, **options)
    weights = stated.k if isinstance(stated.k, Mapping) else {}
    if allowed is not None and len(allowed) == 1:
        result = fit(graph, allowed[0])
    elif weights or criterion != "auto":
        result = choose_k(fit, graph, allowed or range(1, graph.n_nodes + 1), criterion, weights)
    else:
        result = fit(graph, allowed or "auto")
    if (
        stated.members
        or stated.excluded
        or stated.shapes_blocks
        or stated.role_coupling is not None
        or isinstance(stated.k, list)
    ):
        knowledge = resolve(
            stated, graph.ids, max(result._n_columns, allowed[0] if allowed else 1), graph.directed
        )
        result = refit(replace(result, settings={**result.settings, "fitted_k": knowledge.k}), knowledge)
        result = replace(result, prior_notes=(*_misplaced(result, knowledge), *result.prior_notes))
    is_bounded = isinstance(allowed, range) and (stated.k is not None or stated.matrix_size or k != "auto")
    shown_k = k if not is_bounded or allowed is None else allowed[0] if len(allowed) == 1 else allowed
    return replace(result, settings={**result.settings, "k": shown_k, "prior": prior, "criterion": criterion})


def takes_prior(
    refit: Callable[..., Any],
    demands: Callable[[Prior, dict[str, Any]], dict[str, Any] | None],
    has_criteria: bool = False,
) -> Callable[[Callable[Options, Fitted]], Callable[Options, Fitted]]:
    """Give a free fit its `prior` and, unless it has criteria of its own, its `criterion`.

    `demands` refuses what the model cannot honour, and returns the options that the prior needs.
    """

    def decorate(method: Callable[Options, Fitted]) -> Callable[Options, Fitted]:
        @functools.wraps(method)
        def run(*arguments: Options.args, **keywords: Options.kwargs) -> Fitted:
            call = inspect.signature(method).bind(*arguments, **keywords)
            call.apply_defaults()
            options = {name: value for name, value in call.arguments.items() if name not in INHERITED}
            g, k, prior, criterion = (options.pop(name) for name in ("g", "k", "prior", "criterion"))
            if prior is not None and not isinstance(prior, Prior):
                raise InputError("prior takes fx.Prior(...), such as fx.Prior(members={node: group}).")
            if prior is None and (criterion == "auto" or has_criteria):
                return method(*arguments, **keywords)
            options |= demands(prior or Prior(), options) or {}
            # A cluster finds a function by its name, so it needs the one that bears it.
            public: Callable[..., Fitted] = getattr(sys.modules[method.__module__], method.__name__)
            result: Fitted = _guided(public, refit, g, k, prior, criterion, options)
            return result

        return run

    return decorate


def arrange(knowledge: Knowledge, membership: Floats, data: Observed) -> Ints:
    """For each of the prior's groups, the column of a free fit that suits it best."""
    from scipy.optimize import linear_sum_assignment

    k, sizes = knowledge.k, membership.sum(axis=0)
    votes = (np.nan_to_num(knowledge.shares) - knowledge.excluded).T @ membership[knowledge.nodes]
    by_size = 1e-9 * np.outer(np.arange(k, 0, -1), sizes / sizes.sum())  # unnamed groups go largest first
    order: Ints = linear_sum_assignment(votes + by_size, maximize=True)[1]
    if knowledge.pattern in (None, "assortative", "disassortative") and np.isnan(knowledge.block_mean).all():
        return order
    ties, pairs = membership.T @ (tie_matrix(data) @ membership), np.outer(sizes, sizes)

    def fitness(columns: Any) -> float:
        cells = np.ix_(columns, columns)
        blocks = np.maximum(knowledge.constrain(ties[cells], pairs[cells]), 1e-9)
        likelihood = (xlogy(ties[cells], blocks) - pairs[cells] * blocks).sum()
        return float(
            likelihood + data.n_edges / len(membership) * (votes + by_size)[np.arange(k), columns].sum()
        )

    if k <= _EVERY_ORDER:
        return np.array(max(itertools.permutations(order.tolist()), key=fitness))
    if knowledge.pattern == "core-periphery":
        order = max(order, np.argsort(-ties.sum(axis=1) / (sizes + 1e-9)), key=fitness)
    for first, last in 3 * list(itertools.combinations(range(k if k <= _MOST_SWAPPED else 0), 2)):
        swapped, turned = order.copy(), order.copy()
        swapped[[first, last]], turned[first : last + 1] = order[[last, first]], order[first : last + 1][::-1]
        order = max(order, swapped, turned, key=fitness)
    return order


def _misplaced(result: Fitted, knowledge: Knowledge) -> list[str]:
    """The stated nodes whose ties are clearly likelier in another community."""
    from scipy import sparse

    members, data = result._members, result._observed
    if result.k < 2 or not len(knowledge.nodes):
        return []
    cover = sparse.csr_array((np.ones(len(members.node)), members[:2]), shape=(data.n_nodes, result.k))
    ties = tie_matrix(data)
    reach = (
        (ties + ties.T if data.directed else ties)
        @ sparse.diags_array(1 / np.maximum(cover.sum(axis=1), 1))
        @ cover
    )
    cells = (cover.T @ reach).toarray() + 0.5
    likelihood = reach[knowledge.nodes] @ np.log(cells / cells.sum(axis=1, keepdims=True)).T
    column_of = {name: column for column, name in enumerate(result.names)}
    notes = []
    for row, node in enumerate(knowledge.nodes):
        stated = [knowledge.names[group] for group in np.flatnonzero(knowledge.shares[row] >= 0.5)]
        barred = [knowledge.names[group] for group in np.flatnonzero(knowledge.excluded[row])]
        usable = [column_of[name] for name in stated or column_of if name in column_of and name not in barred]
        best = int(np.argmax(likelihood[row]))
        if usable and likelihood[row, best] - likelihood[row, usable].max() > _CLEARLY:
            notes.append(f"{shown(knowledge.ids[node])} (ties suggest {shown(result.names[best])})")
    return (
        [f"The data disagree with the prior about {len(notes):,} of its nodes: {', '.join(notes[:8])}."]
        if notes
        else []
    )


def block_disagreements(knowledge: Knowledge, ties: Floats, pairs: Floats, directed: bool) -> tuple[str, ...]:
    """The cells where the prior's value, or its pattern's, is far from what the ties alone say."""
    believed = np.where(
        np.isnan(knowledge.block_mean), knowledge.constrain(ties, pairs), knowledge.block_mean
    )
    is_far = abs(ties - believed * pairs) > _CLEARLY * np.sqrt(np.maximum(ties, believed * pairs) + 1)
    cells = [
        f"{shown(knowledge.names[row])} to {shown(knowledge.names[column])} is {believed[row, column]:.3g} "
        f"under the prior and {ties[row, column] / pairs[row, column]:.3g} in the data"
        for row, column in np.argwhere(is_far if directed else np.triu(is_far))
    ]
    return (f"The data disagree with the prior's blocks: {'; '.join(cells[:6])}.",) if cells else ()
