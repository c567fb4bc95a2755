"""Matching a free fit's groups to a prior's, and saying where the data disagree with it."""

import itertools
from typing import Any

import numpy as np
from scipy.special import xlogy

from factions.base.arrays import Floats, Ints
from factions.base.words import shown
from factions.fitting.fitted import FittedResult
from factions.graph.matrices import tie_matrix
from factions.graph.observed import Observed
from factions.priors.knowledge import Knowledge

_CLEARLY = 3.0  # nats, or standard errors: the customary bar for strong evidence
_EVERY_ORDER = 5  # groups, whose 120 orders are all tried
_MOST_SWAPPED = 12  # groups; swaps cost the fourth power of their number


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
