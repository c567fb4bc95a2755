"""Refitting overlapping communities under a prior."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from factions.base.arrays import offsets
from factions.graph.matching import match_groups
from factions.methods.affiliation.editing import Editor
from factions.methods.affiliation.network import Community, Problem
from factions.methods.affiliation.sweeping import sweep_matrix
from factions.priors.knowledge import NEVER, Knowledge

_ROUNDS, _SWEEPS = 4, 4


def _columns(matrix: sparse.sparray) -> list[Community]:
    columns = matrix.tocsc()
    spans = (slice(*columns.indptr[column : column + 2]) for column in range(columns.shape[1]))
    return [
        Community(columns.indices[span].astype(np.uint32), columns.data[span].astype(np.float32))
        for span in spans
    ]


def _matched(editor: Editor, found: sparse.csr_array, knowledge: Knowledge) -> list[Community]:
    """Each of the prior's groups starts from the community that holds its nodes, or else grows from them."""
    rows, groups = np.nonzero(knowledge.member_odds() > 0)
    stated = sparse.csr_array(
        (np.ones(len(rows)), (knowledge.nodes[rows], groups)), (found.shape[0], knowledge.k)
    )
    partners, communities = match_groups(stated, (found > 0).astype(float)), _columns(found)
    spare = sorted(
        set(range(len(communities))) - set(partners.tolist()),
        key=lambda column: -len(communities[column].nodes),
    )
    started = []
    for seed, partner in zip(_columns(stated), partners, strict=True):
        if partner < 0 and len(seed.nodes):
            near = np.union1d(seed.nodes, editor.problem.ties[seed.nodes].indices).astype(np.uint32)
            started.append(editor.grown(near)[0])
        else:
            started.append(
                communities[partner if partner >= 0 else spare.pop(0)] if partner >= 0 or spare else seed
            )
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
        typical = float(strengths.mean()) if len(nodes) else 0.5
        kept = ~np.isin(nodes, knowledge.nodes[odds[:, group] <= NEVER])
        added = np.setdiff1d(knowledge.nodes[odds[:, group] > 0], nodes)
        nodes, strengths = np.r_[nodes[kept], added], np.r_[strengths[kept], np.full(len(added), typical)]
        communities[group] = Community(
            np.sort(nodes).astype(np.uint32), strengths[np.argsort(nodes)].astype(np.float32)
        )
    for _ in range(_ROUNDS):
        editor.reset([community for community in communities if len(community.nodes) > 1])
        communities = _columns(sweep_matrix(problem, communities, editor.background, _SWEEPS, random))
        editor.reset([community for community in communities if len(community.nodes) > 1])
        editor.refit_rates()
        communities = editor.refitted(communities)
    return editor, communities
