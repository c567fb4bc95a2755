"""Refitting the MMSB under a prior."""

from dataclasses import replace

import numpy as np

from factions.base.errors import InputError
from factions.fitting.guiding import arrange, block_disagreements
from factions.fitting.running import Run
from factions.graph.matrices import tie_matrix
from factions.methods.mmsb.coupling import fit_coupled
from factions.methods.mmsb.inference import Fit
from factions.methods.mmsb.problem import Problem
from factions.methods.mmsb.result import MMSBResult
from factions.priors.knowledge import Knowledge


def _refit_plain(free: MMSBResult, knowledge: Knowledge, random: np.random.Generator) -> Fit:
    data = free._observed
    alpha = None if free.options.alpha is None else np.array(free.options.alpha)
    problem = Problem(
        data,
        free.options.structure == "assortative",
        alpha,
        free.options.sparsity,
        free.exact,
        knowledge=knowledge,
    )
    shares = (
        free.gamma - free.column_alpha + 1e-12 * (free.gamma == free.column_alpha).all(axis=1, keepdims=True)
    )
    starts = [shares[:, arrange(knowledge, free.mixes, data)]]
    if np.nan_to_num(knowledge.shares).any(axis=0).all():  # each role has stated nodes to spread out from
        ties, spread = tie_matrix(data), np.zeros_like(shares)
        spread[knowledge.nodes] = np.nan_to_num(knowledge.shares)
        for _ in range(2):
            spread = (spread + (ties + ties.T) @ spread) / spread.sum(axis=0)
        starts.append((spread / spread.max() + 1e-9 * random.random(spread.shape)) ** 2)
    fits = (Fit(problem, start / start.sum(axis=1, keepdims=True), random) for start in starts)
    return max((fit.list_likely_pairs().warm_up() for fit in fits), key=Fit.rank).climb()


def refit_mmsb(free: MMSBResult, knowledge: Knowledge, run: Run) -> MMSBResult:
    if (knowledge.block_mean > 1).any():
        raise InputError(f"The prior's blocks are chances, and hold {np.nanmax(knowledge.block_mean):g}.")
    if not (len(knowledge.nodes) or knowledge.shapes_blocks or knowledge.coupling is not None):
        return (
            replace(free._reordered(np.arange(free.k)), group_names=knowledge.names[: free.k])
            if knowledge.names != tuple(range(knowledge.k))
            else free
        )
    random, recorded = run.random(3), 1 - free.options.sparsity
    fit = _refit_plain(free, knowledge, random)
    ties, untied = fit.cell_counts(np.array(fit.log_likelihood(fit.beliefs.share)[1:]))
    notes = block_disagreements(knowledge, ties, (ties + untied) * recorded, free.graph.directed)
    coupled = None if knowledge.coupling is None else fit_coupled(fit, knowledge, random)
    last = coupled or fit
    result = replace(
        free,
        mixes=coupled.mixes() if coupled else fit.membership(),
        gamma=fit.beliefs.gamma,
        tie_chances=np.where(np.isinf(knowledge.block_weight), knowledge.block_mean * recorded, last.blocks),
        column_alpha=fit.alpha,
        column_coupling=coupled.coupling() if coupled else None,
        converged=last.converged,
        objective_trace=np.array(last.trace),
        prior_notes=notes,
    )
    is_named = (
        len(knowledge.nodes)
        or isinstance(knowledge.coupling, np.ndarray)
        or knowledge.shapes_blocks
        or knowledge.names != tuple(range(knowledge.k))
    )
    return replace(result, column_order=np.arange(fit.k), group_names=knowledge.names) if is_named else result
