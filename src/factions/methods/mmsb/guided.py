"""Refitting the MMSB under a prior."""

from dataclasses import replace

import numpy as np

from factions.base.arrays import Ints
from factions.base.errors import InputError
from factions.base.words import shown
from factions.fitting.guiding import arrange, block_disagreements
from factions.fitting.informing.ties import TieModel
from factions.fitting.running import Run
from factions.methods.mmsb.coupling import fit_coupled
from factions.methods.mmsb.inference import Fit, held_shares
from factions.methods.mmsb.racing import new_fit
from factions.methods.mmsb.result import MMSBResult
from factions.priors.knowledge import NEVER, Knowledge


def tie_model(free: MMSBResult) -> TieModel:
    data = free._observed if free.family == "poisson" else replace(free._observed, weights=None)
    return TieModel.of_relations([data], free.options.structure == "assortative")


def _sides_of_groups(free: MMSBResult, knowledge: Knowledge, column_side: Ints) -> Ints:
    """A group is on the side of the nodes that the prior puts in it. The rest fill the first side, then the second."""
    node_side = np.asarray(free._observed.side)[knowledge.nodes]
    is_on = np.array([(knowledge.shares[node_side == side] > 0).any(axis=0) for side in (0, 1)])
    for group in np.flatnonzero(is_on.all(axis=0)):
        raise InputError(
            f"The prior puts nodes of both sides in '{shown(knowledge.names[group])}', but each side has roles of "
            "its own. Give that group a name on each side."
        )
    fitted, named = np.bincount(column_side), is_on.sum(axis=1)
    if (named > fitted).any():
        raise InputError(
            f"The prior names {named[0]} and {named[1]} groups on the two sides, which have {fitted[0]} and "
            f"{fitted[1]} roles. Give k as a pair, such as k={tuple(np.maximum(named, fitted).tolist())}."
        )
    sides: Ints = is_on[1].astype(np.int64)
    sides[~is_on.any(axis=0)] = np.repeat([0, 1], fitted - named)
    is_own = node_side[:, None] == sides
    is_open = np.isnan(knowledge.shares) & ~knowledge.excluded & is_own
    for node in knowledge.nodes[~is_open.any(axis=1) & (np.nansum(knowledge.shares, axis=1) < 1 - 1e-9)]:
        raise InputError(f"The prior leaves '{shown(knowledge.ids[node])}' no role on its own side.")
    if (knowledge.block_mean[sides[:, None] == sides] > 0).any():
        raise InputError("The prior's blocks give ties to two roles of one side, which cannot be tied.")
    return sides


def _refit_plain(free: MMSBResult, knowledge: Knowledge, random: np.random.Generator) -> Fit:
    data, role_side = free._observed, None
    seeds = knowledge.seeds if knowledge.is_informed else None
    order = arrange(knowledge, free.mixes if seeds is None else seeds.beliefs, data)
    if (column_side := free.column_side) is not None:
        if seeds is not None:
            column_side = (np.asarray(data.side) @ seeds.beliefs > 0).astype(np.int64)
        role_side = _sides_of_groups(free, knowledge, column_side)
        astray = np.flatnonzero(column_side[order] != role_side)
        by_side = astray[np.argsort(role_side[astray], kind="stable")]
        order[by_side] = order[np.roll(by_side, len(by_side) // 2)]  # as many are astray on either side
    alpha = None if free.options.alpha is None else np.array(free.options.alpha)
    starts = [
        held_shares(free.gamma, free.column_alpha)[:, order] if seeds is None else seeds.beliefs[:, order]
    ]
    if seeds is not None and seeds.odds is not None:
        odds = seeds.odds[:, order]
        if role_side is not None:
            odds = np.where(np.equal.outer(np.asarray(data.side), role_side), odds, NEVER)
        knowledge = replace(knowledge, seeds=seeds._replace(odds=odds))
    elif knowledge.seeds is not None:
        starts.append(knowledge.seeds.beliefs[:, arrange(knowledge, knowledge.seeds.beliefs, data)])
    problem = free._problem(alpha, role_side, knowledge)
    for start in starts:
        start *= 1 if role_side is None else problem.pairs.side[:, None] == role_side
    fits = (new_fit(problem, start / start.sum(axis=1, keepdims=True), random) for start in starts)
    return max((fit.list_likely_pairs().warm_up() for fit in fits), key=Fit.rank).climb()


def refit_mmsb(free: MMSBResult, knowledge: Knowledge, run: Run) -> MMSBResult:
    if (knowledge.block_mean > 1).any():
        raise InputError(f"The prior's blocks are chances, and hold {np.nanmax(knowledge.block_mean):g}.")
    if not (knowledge.speaks_of.any() or knowledge.shapes_blocks or knowledge.coupling is not None):
        return (
            replace(free._reordered(np.arange(free.k)), group_names=knowledge.names[: free.k])
            if knowledge.names != tuple(range(knowledge.k))
            else free
        )
    random, recorded = run.random(3), 1 - free.options.sparsity
    fit = _refit_plain(free, knowledge, random)
    ties, untied = fit.cell_counts(np.array(fit.log_likelihood(fit.beliefs.share)[1:]))
    pairs = ties + untied
    ties = fit.as_chances(ties / np.maximum(pairs, 1e-100)) * pairs
    notes = block_disagreements(knowledge, ties, pairs * recorded, free.graph.directed)
    coupled = None if knowledge.coupling is None else fit_coupled(fit, knowledge, random)
    last, is_fixed = coupled or fit, np.isinf(knowledge.block_weight)
    result = replace(
        free,
        mixes=coupled.mixes() if coupled else fit.membership(),
        gamma=fit.beliefs.gamma,
        tie_chances=np.where(is_fixed, knowledge.block_mean * recorded, fit.as_chances(last.blocks)),
        propensities=coupled.propensity if coupled else fit.propensities(),
        column_side=fit.problem.role_side,
        column_alpha=fit.alpha,
        column_coupling=coupled.coupling() if coupled else None,
        converged=last.converged,
        objective_trace=np.array(last.trace or fit.trace),
        prior_notes=notes,
    )
    is_named = (
        len(knowledge.nodes)
        or isinstance(knowledge.coupling, np.ndarray)
        or knowledge.shapes_blocks
        or knowledge.names != tuple(range(knowledge.k))
    )
    return replace(result, column_order=np.arange(fit.k), group_names=knowledge.names) if is_named else result
