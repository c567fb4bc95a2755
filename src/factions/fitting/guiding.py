"""From a free fit to one under a prior or with attributes; and saying where the data disagree with the prior.

Pins and attributes may change the number of groups, and they seed the search. The method then refits from there.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy

from factions.base.arrays import Floats, Ints
from factions.base.errors import InputError
from factions.base.words import joined, shown
from factions.fitting.fitted import FittedResult
from factions.fitting.informing.seeding import Seeding
from factions.fitting.method import ModelMethod
from factions.fitting.running import Run
from factions.graph.matrices import tie_matrix
from factions.graph.observed import Observed
from factions.priors.knowledge import Knowledge, resolve
from factions.priors.prior import Prior
from factions.runtime.memory import require_memory

_STREAM = 20  # of the run's random numbers
_CLEARLY = 3.0  # nats, or standard errors: the customary bar for strong evidence
_EVERY_ORDER = 5  # groups, whose 120 orders are all tried
_MOST_SWAPPED = 12  # groups; swaps cost the fourth power of their number
# Past both, a fit with attributes takes many minutes. Cells are nodes times groups.
_MOST_INFORMED, _MOST_CELLS = 100, 10_000_000
_TABLES_OF_BLOCKS = 4  # of groups by groups, while a prior is resolved


def arrange(knowledge: Knowledge, membership: Floats, data: Observed) -> Ints:
    """For each of the prior's groups, the column of a free fit that suits it best."""
    from scipy.optimize import linear_sum_assignment

    k, sizes = knowledge.k, membership.sum(axis=0)
    is_seeded = knowledge.seeds is not None and membership is knowledge.seeds.beliefs
    if is_seeded and data.side is None and knowledge.stated.any(axis=0).all():
        return np.arange(k)  # each grew from its pins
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


def misplaced(result: FittedResult, knowledge: Knowledge) -> list[str]:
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
        [f"The data disagree with the prior about {len(notes):,} of its nodes: {joined(notes)}."]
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


def _largest_first(result: FittedResult) -> FittedResult:
    """For groups that no prior has named or ordered."""
    sizes = np.bincount(result._members.community)
    return replace(result._reordered(np.argsort(-sizes, kind="stable")), group_names=None)


def _refuse_many_groups(n_nodes: int, k: int) -> None:
    if k > _MOST_INFORMED and n_nodes * k > _MOST_CELLS:
        raise InputError(
            f"The ties alone give {k:,} groups of {n_nodes:,} nodes, which is too many for attributes to inform. "
            "Ask for fewer (k=20, -k 20), or leave out attributes."
        )


def guided(
    method: ModelMethod[Any, Any],
    free: FittedResult,
    prior: Prior,
    allowed: Sequence[int],
    fitted_from: Callable[[Any, int], FittedResult] | None,
    run: Run,
) -> FittedResult:
    """`fitted_from` makes a free fit from a start with another k. It is None if k must stay as it was chosen."""
    graph, attributes = free.graph, list(free.options.attribute_sets.get("attributes", ()))

    def knowing(k: int) -> Knowledge:
        require_memory(8.0 * _TABLES_OF_BLOCKS * k * k, f"A prior on {k:,} groups", "Give a lower k.")
        return resolve(prior, graph.ids, k, graph.directed)

    k, seeding, seeds = max(free._n_columns, allowed[0]), None, None
    is_wanted = attributes or prior.members or prior.excluded
    model = method.tie_model(free) if method.tie_model and is_wanted else None
    if model is not None and model.layers:
        seeding = Seeding(model, free._strongest, attributes, run.random(_STREAM))
    if seeding is not None and seeding.has_attributes:
        if len(allowed) > 1:
            _refuse_many_groups(graph.n_nodes, k)
    elif not prior.needs_refit:
        return replace(free, trust=np.zeros(len(attributes)))
    knowledge = knowing(k)
    if model is not None and seeding is not None:
        if fitted_from is not None and len(allowed) > 1 and model.side is None:
            if knowledge.stated.any():
                k = seeding.steered_k(knowing, k, allowed, len(prior.named_groups))
            elif seeding.has_attributes:
                k = seeding.raised_k(knowing, k, allowed)
        seeds = seeding.seeds(knowing(k))
        if seeds is not None and k != knowledge.k and fitted_from is not None:
            labels = seeds.beliefs.argmax(axis=1)
            labels[seeds.beliefs.argmax(axis=0)] = np.arange(k)  # a start has every group
            try:
                free = replace(fitted_from(pd.Series(labels, graph.ids), k), tried=free.tried)
                knowledge = knowing(k)
            except InputError:  # an option, such as a least size, rules out a k that nobody asked for
                seeds = seeding.seeds(knowledge)
    trust = np.zeros(len(attributes)) if seeds is None else seeds.trust
    result: FittedResult = replace(free, trust=trust if attributes else None)
    if not prior.needs_refit and seeds is None:
        return result
    refit: FittedResult = method.refit(
        replace(result, guided_k=knowledge.k), replace(knowledge, seeds=seeds), run
    )
    if not prior.needs_refit:
        return _largest_first(refit)
    return replace(refit, prior_notes=(*misplaced(refit, knowledge), *refit.prior_notes))
