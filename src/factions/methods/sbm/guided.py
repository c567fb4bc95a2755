"""Refitting a block model under a prior, by belief propagation."""

from dataclasses import replace

import numpy as np

from factions.base.errors import InputError
from factions.blockmodel.estimates import Cells
from factions.blockmodel.partition import Partition
from factions.blockmodel.propagation import Guide, propagate
from factions.blockmodel.ties import new_problem
from factions.fitting.guiding import arrange, block_disagreements
from factions.fitting.running import Run
from factions.methods.sbm.result import SBMResult
from factions.priors.knowledge import NEVER, Knowledge
from factions.runtime.memory import require_memory

_WORK_FOR_MORE_STARTS = 2e7  # ties times k squared; up to here, two more starts go unnoticed


def _pins_go_beyond_degrees(free: SBMResult, knowledge: Knowledge) -> bool:
    """Whether the free groups only separate degrees, and put together nodes that the prior keeps apart."""
    rows, groups = np.nonzero(knowledge.shares > 0.5)
    found = free.group_of[knowledge.nodes[rows]]
    is_contradicted = len(set(zip(found, groups, strict=True))) > len(set(found))
    return free.options.degree_corrected == "auto" and is_contradicted and free.separates_degrees


def refit_sbm(free: SBMResult, knowledge: Knowledge, run: Run) -> SBMResult:
    if _pins_go_beyond_degrees(free, knowledge):
        free = replace(free, degree_corrected=True)
    whole, k, has_values = free._observed, knowledge.k, free.family in ("normal", "lognormal")
    if has_values and not np.isnan(knowledge.block_mean).all():
        raise InputError(
            'The prior\'s blocks are chances or mean counts. Pass family="bernoulli" or "poisson".'
        )
    if free.family == "bernoulli" and (knowledge.block_mean > 1).any():
        raise InputError(f"The prior's blocks are chances, and hold {np.nanmax(knowledge.block_mean):g}.")
    require_memory(16.0 * k * (whole.n_edges + 3 * whole.n_nodes), "A prior with this k", "Lower k.")
    seen, data = whole.receives, whole.without_absent_nodes()
    problem = new_problem(data, "normal" if has_values else free.family)
    rules = problem.rules(
        free.degree_corrected, free.structure == "assortative" and knowledge.pattern is None
    )
    odds = np.zeros((whole.n_nodes, k))
    odds[knowledge.nodes] = knowledge.log_odds()
    leaning = np.exp(odds - odds.max(axis=1, keepdims=True))

    found = np.pad(free.membership.to_numpy(), ((0, 0), (0, k - free.k)))
    starts: list[tuple[np.ndarray, np.ndarray | None]] = [
        (found[:, arrange(knowledge, found, whole)] + 0.02 / k, None)
    ]
    random = run.random(3)
    if data.n_edges * k * k <= _WORK_FOR_MORE_STARTS:  # the free fit may be noise, where the prior is not
        preferences = [1 + 4 * k * np.eye(k), 1.1 - np.eye(k)][: 1 if rules.assortative else 2]
        starts += [
            (random.dirichlet(np.full(k, 20.0), whole.n_nodes), preference) for preference in preferences
        ]
    beliefs, converged = leaning.copy(), True
    if data.n_edges:
        guide, fits = Guide(odds[seen], knowledge), []
        for start, preference in starts:
            start = (start * leaning)[seen]
            fits.append(
                propagate(problem, rules, start / start.sum(axis=1, keepdims=True), preference, guide)
            )
        best = max(fits, key=lambda fit: (len(np.unique(fit.probabilities.argmax(axis=1))), fit.evidence))
        beliefs, converged = leaning * (best.probabilities.sum(axis=0) + 1), best.converged
        beliefs[seen] = best.probabilities
    beliefs[odds <= NEVER] = 0.0

    used, labels = np.unique(beliefs.argmax(axis=1), return_inverse=True)
    beliefs = beliefs[:, used] / beliefs[:, used].sum(axis=1, keepdims=True)
    nodes, groups = np.nonzero(beliefs > 1e-9)
    cells, kept = Cells(whole, labels, assortative=False), np.ix_(used, used)
    ties, pairs = np.zeros((2, k, k))
    ties[kept], pairs[kept] = cells.sums(whole.weights if free.family == "poisson" else None), cells.pairs
    notes = block_disagreements(knowledge, ties, pairs, whole.directed) if knowledge.shapes_blocks else ()
    if len(used) < k:
        notes += (f"{k - len(used)} of the {k} groups were left without members.",)
    return replace(
        free,
        group_of=labels,
        share_nodes=nodes,
        share_groups=groups,
        share_values=beliefs[nodes, groups],
        group_names=tuple(knowledge.names[group] for group in used),
        structure="assortative" if rules.assortative else "general",
        description_length=Partition(
            problem, rules, np.unique(labels[seen], return_inverse=True)[1]
        ).description_length(),
        margins={},
        labels_are_most_probable=False,
        converged=converged,
        guided_blocks=knowledge.constrain(ties, pairs)[kept] if knowledge.shapes_blocks else None,
        prior_notes=notes,
    )
