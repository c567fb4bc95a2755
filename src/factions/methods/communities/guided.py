"""Communities that pins or attributes have informed."""

from dataclasses import replace

import numpy as np

from factions.base.arrays import Flags, Floats, Ints
from factions.fitting.informing.ties import Layer, TieModel
from factions.fitting.multilevel.levels import compact
from factions.fitting.multilevel.network import new_search
from factions.fitting.multilevel.strengths import Counting, as_counted, undirected_ties
from factions.fitting.result import only_value
from factions.fitting.running import Run
from factions.graph.observed import Observed
from factions.graph.subsets import among, by_sign
from factions.methods.communities.hierarchy import build_hierarchy
from factions.methods.communities.result import CommunitiesResult, hierarchy_fields
from factions.priors.knowledge import Knowledge


def _counted_ties(free: CommunitiesResult) -> Observed:
    return as_counted(undirected_ties(free._observed), Counting(free.strength, free.discounts_hubs))


def tie_model(free: CommunitiesResult) -> TieModel:
    ties = _counted_ties(free)
    precision = new_search(ties).objective.precision if ties.n_edges else 1.0
    layers = [
        Layer.of(part, precision * (1.0 if part.weights is None else part.weights), bool(is_negative))
        for is_negative, part in enumerate(by_sign(ties))
        if part.n_edges
    ]
    return TieModel(layers, assortative=True)


def _likeliest(beliefs: Floats, is_named: Flags, min_size: int) -> Ints:
    """The members of a group below the least size take their next choice, unless the prior names it."""
    beliefs = beliefs.copy()
    while True:
        sizes = np.bincount(labels := beliefs.argmax(axis=1), minlength=len(is_named))
        small = np.flatnonzero((sizes > 0) & (sizes < min(min_size, len(labels))) & ~is_named)
        if not len(small):
            return np.asarray(labels)
        beliefs[:, small[sizes[small].argmin()]] = -1.0
        is_named = is_named | (beliefs.max(axis=0) < 0)


def refit_communities(free: CommunitiesResult, knowledge: Knowledge, run: Run) -> CommunitiesResult:
    if not len(knowledge.nodes) and knowledge.seeds is None:
        return replace(free, group_names=knowledge.names[: free.k])
    stated, k = knowledge.stated, knowledge.k
    placed = (free._strongest >= 0) | stated.any(axis=1) | (knowledge.speaks_of & knowledge.is_informed)
    beliefs = np.exp(knowledge.odds_by_node()) if knowledge.seeds is None else knowledge.seeds.beliefs
    labels = _likeliest(beliefs[placed], np.asarray(stated.any(axis=0)), free.options.min_size)
    search, used, chosen = new_search(among(_counted_ties(free), placed)), np.unique(labels), compact(labels)
    finest = compact(free._labels_at(free.level_counts[0])[placed] + 1)
    fields = hierarchy_fields(build_hierarchy(search, placed, finest, chosen, run.random(3)), len(used))
    result = replace(free, **fields, nats_saved=search.gain(chosen), prior_groups=used, _searched=None)
    places = np.empty(len(used), np.int64)
    places[result._strongest[placed]] = chosen
    is_short = len(used) < k and (only_value(free.options.k) is not None or len(knowledge.nodes) > 0)
    notes = (f"{k - len(used)} of the {k} groups were left without members.",) * is_short
    return replace(
        result, places=places, group_names=tuple(knowledge.names[group] for group in used), prior_notes=notes
    )
