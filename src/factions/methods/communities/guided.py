"""Refitting communities under a prior, by mean-field steps in which its odds join each node's evidence."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.special import softmax

from factions.base.arrays import Floats, Ints
from factions.fitting.multilevel.levels import NEGATIVE, RECEIVED, SENT, compact
from factions.fitting.multilevel.network import new_search
from factions.fitting.multilevel.scales import Search
from factions.fitting.multilevel.strengths import Counting, as_counted, undirected_ties
from factions.fitting.running import Run
from factions.graph.matching import match_groups
from factions.graph.matrices import tie_matrix
from factions.graph.observed import Observed
from factions.graph.overlaps import incidence
from factions.graph.subsets import among
from factions.methods.communities.hierarchy import build_hierarchy
from factions.methods.communities.result import CommunitiesResult, hierarchy_fields
from factions.priors.knowledge import NEVER, Knowledge
from factions.runtime.memory import require_memory
from factions.runtime.scope import check_for_stop, time_is_up

_SPREADING_STEPS, _ONWARD = 30, 0.9  # pins reach some ten ties away, beyond the width of most communities
_MOST_STEPS, _SETTLED = 60, 1e-3  # the mean change of a node's probabilities at which labels no longer move
_TABLES_HELD = 6  # of nodes by groups


def _matched(found: Ints, stated: Floats) -> Floats:
    """The free communities, each in the column of the prior's group that it shares most nodes with."""
    k, placed = stated.shape[1], np.flatnonzero(found >= 0)
    free = incidence(placed, found[placed], len(found), max(int(found.max()) + 1, k))
    partners = match_groups(sparse.csr_array(stated, dtype=float), free)
    partners[partners < 0] = np.setdiff1d(np.arange(free.shape[1]), partners)[
        : np.count_nonzero(partners < 0)
    ]
    return np.asarray(free[:, partners].toarray())


def _spread(positive: sparse.csr_array, stated: Floats) -> Floats:
    """Each node in the group whose stated members it is nearest to, by a random walk."""
    scale = (positive.sum(axis=1)[:, None] + 1e-9) ** -0.5
    reach = seeds = stated / stated.sum(axis=0)
    for _ in range(_SPREADING_STEPS):
        reach = _ONWARD * scale * (positive @ (scale * reach)) + (1 - _ONWARD) * seeds
    return np.asarray((reach == reach.max(axis=1, keepdims=True)) & (reach > 0), float)


def _settle(search: Search, ties: Observed, beliefs: Floats, odds: Floats) -> Ints:
    weights, totals = np.ones(ties.n_edges) if ties.weights is None else ties.weights, search.level.totals
    layers = [
        (
            tie_matrix(ties, np.maximum(sign * weights, 0)),
            totals[:, first + SENT],
            totals[:, first + RECEIVED],
            sign,
        )
        for first, sign in ((0, 1), (NEGATIVE, -1))[: 1 + (totals.shape[1] > NEGATIVE)]
    ]
    beliefs = softmax(np.log(beliefs + 1e-3) + odds, axis=1)
    for _ in range(_MOST_STEPS):
        check_for_stop()
        evidence = np.zeros_like(beliefs)
        for matrix, sent, received, sign in layers:
            near, sending, receiving = matrix @ beliefs, sent @ beliefs, received @ beliefs
            inner, expected, whole = (
                (near * beliefs).sum(axis=0) / 2,
                sending * receiving,
                sent.sum() * received.sum(),
            )
            between = (max(whole - inner.sum(), 0) + 0.5) / (max(whole - expected.sum(), 0) + 0.5)
            inside = (np.maximum if sign > 0 else np.minimum)((inner + 0.5) / (expected + 0.5), between)
            evidence += near * np.log(inside / between)
            evidence -= (np.outer(sent, receiving) + np.outer(received, sending)) * (inside - between)
        new = softmax(search.objective.precision * evidence + np.log(beliefs.sum(axis=0) + 1) + odds, axis=1)
        change, beliefs = (
            abs(new - beliefs).sum(axis=1).mean(),
            (beliefs + new) / 2,
        )  # a half step cannot swing
        if change < _SETTLED or time_is_up():
            break
    return np.asarray(np.where(odds > NEVER, beliefs, -1.0).argmax(axis=1))


def refit_communities(free: CommunitiesResult, knowledge: Knowledge, run: Run) -> CommunitiesResult:
    n_nodes, k = free.graph.n_nodes, knowledge.k
    if not len(knowledge.nodes):
        return replace(free, group_names=knowledge.names[: free.k])
    require_memory(8.0 * _TABLES_HELD * n_nodes * k, "A prior with this k", "Lower k, or raise min_size.")
    odds, stated = np.zeros((2, n_nodes, k))
    odds[knowledge.nodes], stated[knowledge.nodes] = knowledge.log_odds(), np.nan_to_num(knowledge.shares) > 0
    placed = (free._strongest >= 0) | stated.any(axis=1)
    counting = Counting(free.strength, free.discounts_hubs)
    ties = among(as_counted(undirected_ties(free._observed), counting), placed)
    odds, stated = odds[placed], stated[placed]
    search, starts = new_search(ties), [_matched(free._strongest[placed], stated)]
    if stated.any(axis=0).all():
        starts.append(
            _spread(tie_matrix(ties, None if ties.weights is None else np.maximum(ties.weights, 0)), stated)
        )
    fits = [_settle(search, ties, start, odds) for start in starts]
    labels = max(
        fits,
        key=lambda fit: (
            len(np.unique(fit)),
            search.gain(compact(fit)) + odds[np.arange(len(fit)), fit].sum(),
        ),
    )
    used, chosen = np.unique(labels), compact(labels)
    finest = compact(free._labels_at(free.level_counts[0])[placed] + 1)
    fields = hierarchy_fields(build_hierarchy(search, placed, finest, chosen, run.random(3)), len(used))
    result = replace(free, **fields, nats_saved=search.gain(chosen), prior_groups=used, _searched=None)
    places = np.empty(len(used), np.int64)
    places[result._strongest[placed]] = chosen
    notes = (f"{k - len(used)} of the {k} groups were left without members.",) * (len(used) < k)
    return replace(
        result, places=places, group_names=tuple(knowledge.names[group] for group in used), prior_notes=notes
    )
