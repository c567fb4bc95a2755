"""Refitting overlapping communities under a prior."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from factions.base.arrays import offsets
from factions.graph.matching import match_groups
from factions.methods.affiliation.editing import Editor
from factions.methods.affiliation.lists import Communities, Community, of_matrix, packed, unweighted
from factions.methods.affiliation.problem import Problem
from factions.methods.affiliation.sweeping import swept
from factions.priors.knowledge import NEVER, Knowledge
from factions.runtime.scope import within

_ROUNDS, _SWEEPS = 4, 4  # a judgement between time and how far the prior's effect can spread
_FIRST_STRENGTH = 0.5  # in a group without members; a middling guess, which the rounds refit


def _matched(editor: Editor, found: sparse.csr_array, knowledge: Knowledge) -> list[Community]:
    """Each of the prior's groups starts from the community that holds its nodes.

    A group that is left without one grows from its nodes, or takes a spare community if that is worth more. So
    names that the ties do not bear out cost their nodes, and no community.
    """
    from scipy.optimize import linear_sum_assignment

    rows, groups = np.nonzero(knowledge.member_odds() > 0)
    stated = sparse.csr_array(
        (np.ones(len(rows)), (knowledge.nodes[rows], groups)), (found.shape[0], knowledge.k)
    )
    partners, communities = match_groups(stated, (found > 0).astype(float)), of_matrix(found).apart()
    editor.reset(of_matrix(found).at_least(2))
    seeds, started, offers = of_matrix(stated).apart(), {}, []
    for group, (seed, partner) in enumerate(zip(seeds, partners, strict=True)):
        started[group] = communities[partner] if partner >= 0 else seed
        if partner < 0 and len(seed.nodes):
            near = np.union1d(seed.nodes, editor.problem.ties[seed.nodes].indices)
            with within(deadline=None):
                grown = editor.grown(unweighted(np.array([len(near)]), near))
            started[group] = grown.added.in_order().apart()[0]
            offers.append((float(grown.gain[0]), group))
        elif partner < 0:
            offers.append((-math.inf, group))
    worths = np.append(-editor.refit_rates().gain, -math.inf)[editor.numbers_of(of_matrix(found))].tolist()
    spare = [(worths[column], column) for column in np.setdiff1d(np.arange(len(worths)), partners).tolist()]
    # The best spare communities displace the worst grown ones.
    pairs = zip(sorted(offers), sorted(spare, reverse=True), strict=False)
    taken = [(group, column) for (own, group), (worth, column) in pairs if worth > own]
    takers, columns = sorted(group for group, _ in taken), [column for _, column in taken]
    columns.sort(key=lambda column: -len(communities[column].nodes))
    if taken:
        ties = (stated[:, takers].T @ editor.problem.ties @ (found[:, columns] > 0)).toarray()
        by_size = 1e-9 * np.eye(len(taken))  # groups without ties to any go largest first
        for row, place in zip(*linear_sum_assignment(ties + by_size, maximize=True), strict=True):
            started[takers[row]] = communities[columns[place]]
    return list(started.values())


def refit_under(
    problem: Problem, found: sparse.csr_array, knowledge: Knowledge, seed: int
) -> tuple[Editor, Communities]:
    """Node moves in which the prior's odds join each membership's price. Communities keep the prior's order."""
    random, odds, n_nodes = np.random.default_rng([seed, 3]), knowledge.member_odds(), problem.data.n_nodes
    rows, groups = np.nonzero(odds)
    beliefs: dict[str, Any] = {
        "belief_start": offsets(np.bincount(knowledge.nodes[rows], minlength=n_nodes)),
        "belief_community": groups.astype(np.uint32),
        "belief_odds": odds[rows, groups],
    }
    problem = replace(problem, network=problem.network._replace(**beliefs))
    editor = Editor(problem, problem.forms[0], random)
    communities = _matched(editor, found, knowledge)
    for group, (nodes, strengths) in enumerate(communities):
        scale = editor.network.scale
        typical = float(strengths.mean() / scale[nodes].mean()) if len(nodes) else _FIRST_STRENGTH
        kept = ~np.isin(nodes, knowledge.nodes[odds[:, group] <= NEVER])
        added = np.setdiff1d(knowledge.nodes[odds[:, group] > 0], nodes)
        nodes, strengths = np.r_[nodes[kept], added], np.r_[strengths[kept], typical * scale[added]]
        order = np.argsort(nodes)
        communities[group] = Community(nodes[order].astype(np.uint32), strengths[order].astype(np.float32))
    current = packed(communities)
    for _ in range(_ROUNDS):
        editor.reset(current.at_least(2))
        current = swept(editor, current, _SWEEPS)
        editor.reset(current.at_least(2))
        editor.refit_rates()
        current = editor.refitted(current)
    return editor, current
