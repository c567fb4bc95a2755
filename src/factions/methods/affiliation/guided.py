"""Refitting overlapping communities under a prior."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from factions.base.arrays import offsets
from factions.graph.matching import match_groups
from factions.methods.affiliation.editing import Editor
from factions.methods.affiliation.network import Community, Problem, as_communities
from factions.methods.affiliation.sweeping import sweep_matrix
from factions.priors.knowledge import NEVER, Knowledge

_ROUNDS, _SWEEPS = 4, 4  # a judgement between time and how far the prior's effect can spread
_FIRST_STRENGTH = 0.5  # in a group without members; a middling guess, which the rounds refit


def _matched(editor: Editor, found: sparse.csr_array, knowledge: Knowledge) -> list[Community]:
    """Each of the prior's groups starts from the community that holds its nodes, or else grows from them."""
    rows, groups = np.nonzero(knowledge.member_odds() > 0)
    stated = sparse.csr_array(
        (np.ones(len(rows)), (knowledge.nodes[rows], groups)), (found.shape[0], knowledge.k)
    )
    partners, communities = match_groups(stated, (found > 0).astype(float)), as_communities(found, 0)
    unmatched = set(range(len(communities))) - set(partners.tolist())
    spare = sorted(unmatched, key=lambda column: -len(communities[column].nodes))
    started = []
    for seed, partner in zip(as_communities(stated, 0), partners, strict=True):
        if partner < 0 and len(seed.nodes):
            near = np.union1d(seed.nodes, editor.problem.ties[seed.nodes].indices).astype(np.uint32)
            started.append(editor.grown(near)[0])
        elif partner < 0:
            started.append(communities[spare.pop(0)] if spare else seed)
        else:
            started.append(communities[partner])
    return started


def refit_under(
    problem: Problem, found: sparse.csr_array, knowledge: Knowledge, seed: int
) -> tuple[Editor, list[Community]]:
    """Node moves in which the prior's odds join each membership's price. Communities keep the prior's order."""
    random, odds, n_nodes = np.random.default_rng([seed, 3]), knowledge.member_odds(), problem.data.n_nodes
    rows, groups = np.nonzero(odds)
    beliefs: dict[str, Any] = {
        "belief_start": offsets(np.bincount(knowledge.nodes[rows], minlength=n_nodes)),
        "belief_community": groups.astype(np.uint32),
        "belief_odds": odds[rows, groups] * (float(problem.weight.mean()) if problem.data.n_edges else 1.0),
    }
    problem = replace(problem, network=problem.network._replace(**beliefs))
    editor = Editor(problem, random)
    communities = _matched(editor, found, knowledge)
    for group, (nodes, strengths) in enumerate(communities):
        typical = float(strengths.mean()) if len(nodes) else _FIRST_STRENGTH
        kept = ~np.isin(nodes, knowledge.nodes[odds[:, group] <= NEVER])
        added = np.setdiff1d(knowledge.nodes[odds[:, group] > 0], nodes)
        nodes, strengths = np.r_[nodes[kept], added], np.r_[strengths[kept], np.full(len(added), typical)]
        order = np.argsort(nodes)
        communities[group] = Community(nodes[order].astype(np.uint32), strengths[order].astype(np.float32))
    for _ in range(_ROUNDS):
        editor.reset([community for community in communities if len(community.nodes) > 1])
        swept = sweep_matrix(problem, communities, editor.background, _SWEEPS, random)
        communities = as_communities(swept, 0)
        editor.reset([community for community in communities if len(community.nodes) > 1])
        editor.refit_rates()
        communities = editor.refitted(communities)
    return editor, communities
