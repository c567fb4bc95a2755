"""Refitting a block model under a prior, by belief propagation."""

from dataclasses import replace

import numpy as np

from factions.base.arrays import Flags, Floats, Ints
from factions.base.errors import InputError
from factions.base.words import shown
from factions.blockmodel.estimates import Cells
from factions.blockmodel.layers import layered_problem
from factions.blockmodel.partition import Partition
from factions.blockmodel.propagation import Guide, propagate, tilts
from factions.blockmodel.ties import Problem, Rules
from factions.fitting.guiding import arrange, block_disagreements
from factions.fitting.informing.ties import TieModel
from factions.fitting.running import Run
from factions.graph.subsets import among
from factions.methods.sbm.nesting import ancestors_of_all, arbitrary_levels, with_hierarchy
from factions.methods.sbm.plan import isolated_nats
from factions.methods.sbm.result import SBMResult
from factions.priors.knowledge import NEVER, Knowledge
from factions.runtime.memory import require_memory

_WORK_FOR_MORE_STARTS = 2e7  # ties times k squared; up to here, two more starts go unnoticed
_DOUBTED, _EVENNESS = 0.02, 20.0  # of first beliefs: open enough to move; and of random ones, nearly flat


def _pins_go_beyond_degrees(free: SBMResult, knowledge: Knowledge) -> bool:
    """Whether the free groups only separate degrees, and put together nodes that the prior keeps apart."""
    rows, groups = np.nonzero(knowledge.shares > 0.5)
    found = free.group_of[knowledge.nodes[rows]]
    is_contradicted = len(set(zip(found, groups, strict=True))) > len(set(found))
    return free.options.degree_corrected == "auto" and is_contradicted and free.separates_degrees


def _check(free: SBMResult, knowledge: Knowledge) -> None:
    if "normal" in free.family and not np.isnan(knowledge.block_mean).all():
        raise InputError(
            'The prior\'s blocks are chances or mean counts. Pass family="bernoulli" or "poisson".'
        )
    if free.family == "bernoulli" and (knowledge.block_mean > 1).any():
        raise InputError(f"The prior's blocks are chances, and hold {np.nanmax(knowledge.block_mean):g}.")
    n_edges = sum(data.n_edges for data in free._relations)
    require_memory(16.0 * knowledge.k * (n_edges + 3 * free.graph.n_nodes), "A prior with this k", "Lower k.")


def _is_assortative(free: SBMResult) -> bool:
    """Free groups that are no better than none say nothing of the structure."""
    is_real = free.k > 1 and free._nats_saved > 0
    return free.structure == "assortative" and (is_real or free.options.structure == "assortative")


def tie_model(free: SBMResult) -> TieModel:
    relations = [
        replace(data, weights=None) if scheme.family == "bernoulli" and not scheme.signed else data
        for data, scheme in zip(free._relations, free._schemes, strict=True)
    ]
    return TieModel.of_relations(relations, _is_assortative(free))


def _arranged(free: SBMResult, knowledge: Knowledge, found: Floats) -> tuple[Ints, Ints]:
    """For each of the prior's groups, its column of these memberships, and its side."""
    order, side = arrange(knowledge, found, free._observed), free.graph.side_of
    if side is None:
        return order, 0 * order
    free_side = (side @ found > 0).astype(np.int64)
    rows, groups = np.nonzero(knowledge.shares > 0)
    wanted = np.full(knowledge.k, -1)
    wanted[groups] = side[knowledge.nodes[rows]]
    for group in np.flatnonzero(wanted >= 0):
        if free_side[order[group]] != wanted[group]:  # the free fit has a group to spare on the pins' side
            spare = np.argmax((free_side[order] == wanted[group]) & (wanted != wanted[group]))
            order[[group, spare]] = order[[spare, group]]
    return order, free_side[order]


def _odds(free: SBMResult, knowledge: Knowledge, side: Ints) -> Floats:
    odds = knowledge.odds_by_node()
    if free.graph.side_of is not None:
        odds[np.not_equal.outer(free.graph.side_of, side)] = NEVER
    for node in np.flatnonzero(odds.max(axis=1) <= NEVER):
        raise InputError(f"The prior leaves '{shown(free.graph.ids[node])}' no group on its side.")
    return odds


def _described(free: SBMResult, knowledge: Knowledge, nodes: Flags) -> tuple[Problem, Rules]:
    relations = [among(data, nodes) for data in free._relations]
    labels = np.unique(free.group_of[nodes], return_inverse=True)[1]
    problem = layered_problem(relations, free._searched_schemes, labels)
    is_assortative = _is_assortative(free) and knowledge.pattern is None
    return problem, problem.rules(free._correction, is_assortative, not free.options.is_classic)


def _beliefs(free: SBMResult, knowledge: Knowledge, run: Run) -> tuple[Floats, Ints, bool]:
    """Nodes by groups, in any unit; each group's side; and whether they converged."""
    k, seeds = knowledge.k, knowledge.seeds
    tables = [] if seeds is None else [seeds.beliefs]
    if not knowledge.is_informed and free.k <= k:
        tables.append(np.pad(free.membership.to_numpy(), ((0, 0), (0, k - free.k))))
    orders, (side, *_) = zip(*(_arranged(free, knowledge, table) for table in tables), strict=True)
    odds = _odds(free, knowledge, side)
    if seeds is not None and seeds.odds is not None:
        odds = np.where(odds > NEVER, odds + seeds.odds[:, orders[0]], NEVER)
    leaning, heard = np.exp(odds - odds.max(axis=1, keepdims=True)), free._fitted
    if seeds is not None and (heard & seeds.reached).any():
        heard = heard & seeds.reached
    problem, rules = _described(free, knowledge, heard)
    if not problem.n_edges:
        return leaning, side, True

    starts: list[tuple[Floats, Floats | None]] = [
        (table[:, order] + _DOUBTED / k, None) for table, order in zip(tables, orders, strict=True)
    ]
    # The free fit may be noise, where the prior is not.
    if problem.n_edges * k * k <= _WORK_FOR_MORE_STARTS and not knowledge.is_informed:
        random = run.random(3)
        starts += [(random.dirichlet(np.full(k, _EVENNESS), len(odds)), tilt) for tilt in tilts(rules, side)]
    guide, fits = Guide(odds[heard], knowledge), []
    for start, tilt in starts:
        start = (start * leaning)[heard]
        fits.append(propagate(problem, rules, start / start.sum(axis=1, keepdims=True), side, tilt, guide))
    best = max(fits, key=lambda fit: (len(np.unique(fit.probabilities.argmax(axis=1))), fit.evidence))
    leaning[~free._is_ungrouped] *= best.probabilities.sum(axis=0) + 1
    leaning[heard] = best.probabilities
    return np.where(odds > NEVER, leaning, 0.0), side, best.converged


def refit_sbm(free: SBMResult, knowledge: Knowledge, run: Run) -> SBMResult:
    if _pins_go_beyond_degrees(free, knowledge):
        free = replace(free, degree_corrected=True)
    _check(free, knowledge)
    k, isolated, fitted, schemes = knowledge.k, free._is_ungrouped, free._fitted, free._searched_schemes
    (beliefs, side, converged), (problem, rules) = (
        _beliefs(free, knowledge, run),
        _described(free, knowledge, fitted),
    )

    # Without ties, a node needs a pin or an attribute to be in a group.
    is_open = isolated & ~knowledge.speaks_of
    used = np.unique(beliefs[~is_open].argmax(axis=1))
    beliefs = beliefs[:, used] / beliefs[:, used].sum(axis=1, keepdims=True)
    labels = beliefs.argmax(axis=1)
    labels[is_open] = (beliefs[is_open] * run.random(6).random((is_open.sum(), len(used)))).argmax(
        axis=1
    )  # for the model
    nodes, groups = np.nonzero(beliefs > 1e-9)
    whole, kept = free._observed, np.ix_(used, used)
    cells, (ties, pairs) = Cells(whole, labels, assortative=False), np.zeros((2, k, k))
    ties[kept], pairs[kept] = cells.sums(whole.weights if free.family == "poisson" else None), cells.pairs
    is_shaped = knowledge.shapes_blocks and len(schemes) == 1 and not schemes[0].signed
    notes = block_disagreements(knowledge, ties, pairs, whole.directed) if is_shaped else ()
    if len(used) < k:
        notes += (f"{k - len(used)} of the {k} groups were left without members.",)
    partition, ancestors = Partition(problem, rules, np.unique(labels[fitted], return_inverse=True)[1]), None
    if free.structure == "nested":
        partition = with_hierarchy(partition, run.random(7))
        ancestors = ancestors_of_all(partition, np.unique(labels[fitted]), side[used])
    return replace(
        free,
        group_of=labels,
        share_nodes=nodes,
        share_groups=groups,
        share_values=beliefs[nodes, groups],
        ungrouped=np.flatnonzero(is_open) if is_open.any() else None,
        group_names=tuple(knowledge.names[group] for group in used),
        structure="general" if free.structure == "assortative" and not rules.assortative else free.structure,
        ancestors=ancestors,
        arbitrary_levels=arbitrary_levels(partition, run.random(8)),
        description_length=partition.description_length() + isolated_nats(fitted, isolated),
        margins={},
        labels_are_most_probable=False,
        converged=converged,
        guided_blocks=knowledge.constrain(ties, pairs)[kept] if is_shaped else None,
        prior_notes=notes,
    )
