"""Whether networks that only the degrees and the attributes shape have communities as strong.

Copies are made by swapping the ends of two ties, which keeps every degree. If both ends lie in one cell, it also
keeps the ties between every two cells. Where cells are too small for that, ends in nearby cells are swapped too, with
the chance that the fitted rates give the swap (Metropolis).
"""

from dataclasses import replace

import numpy as np

from factions.base.arrays import Floats, Ints, contains, pair_keys
from factions.blockmodel.given.cells import codes_of, joint
from factions.blockmodel.given.rates import Rates, Relation, first_rates
from factions.fitting.chance import best_modularity, level_of, tested
from factions.graph.observed import Observed
from factions.runtime.scope import check_for_stop

# By round, how many cells apart the two ends of a swap may be. At 0 they share a cell, and it is always accepted.
_SPREADS = (0.0, 1.0, 0.0, 4.0, 0.0, 1.0) * 2
_ROOMY = 10  # nodes in a typical cell, from which swaps within cells mix well enough. They need no estimate
_MOST_CHANCE = 0.9  # a rate can pass 1, which has no odds


def _odds(rates: Rates, sources: Ints, targets: Ints) -> Floats:
    chances = rates.of_pairs(sources, targets)[0]
    return np.asarray(chances / (1 - np.minimum(chances, _MOST_CHANCE)))


def _factor(rates: Rates, sources: Ints, targets: Ints) -> Floats:
    relation = rates.relation
    return rates.factor(relation.terms.levels(codes_of(relation.codings, sources, targets)))


def rewired(rates: Rates, random: np.random.Generator) -> Observed:
    """An undirected copy, without weights."""
    data, codings = rates.relation.data, rates.relation.codings
    sources, targets, n_nodes, n_edges = data.sources, data.targets, data.n_nodes, data.n_edges
    sides = [] if data.side is None else [data.side]
    for spread in _SPREADS:
        check_for_stop()
        flip = random.random(n_edges) < 0.5
        sources, targets = np.where(flip, targets, sources), np.where(flip, sources, targets)
        cell = joint([*sides, *(codings[place].codes for place in random.permutation(len(codings)))], n_nodes)
        spread *= np.median(np.bincount(cell)[cell]) < _ROOMY
        order = np.argsort(cell[targets] + random.random(n_edges) * (1 + 2 * spread))
        swaps = order[: n_edges // 2 * 2].reshape(-1, 2)
        near, old, new = sources[swaps].ravel(), targets[swaps].ravel(), targets[swaps[:, ::-1]].ravel()
        proposed = pair_keys(near, new, n_nodes, False)
        keys = np.sort(np.r_[pair_keys(sources, targets, n_nodes, False), proposed])
        odds = data.is_observed(near, new) * ~contains(keys[1:][keys[1:] == keys[:-1]], proposed)
        odds = odds * (
            _odds(rates, near, new) / _odds(rates, near, old) if spread else cell[old] == cell[new]
        )
        made = swaps[random.random(len(swaps)) < odds.reshape(-1, 2).prod(axis=1)]
        targets[made] = targets[made[:, ::-1]]
    return replace(data, sources=sources, targets=targets, weights=None)


def p_value(rates: Rates, random: np.random.Generator) -> float:
    """By the modularity of the ties once each is divided by its factor. Weights are dealt out among like pairs."""
    relation, data = rates.relation, rates.relation.data
    presence = (
        rates
        if data.weights is None
        else first_rates(Relation(replace(data, weights=None), relation.codings))
    )

    def kinds(ties: Observed) -> Floats:
        levels = relation.terms.levels(codes_of(relation.codings, ties.sources, ties.targets))
        return rates.factor(levels[: len(relation.codings)])

    def measure(ties: Observed) -> float:
        weights = (1.0 if ties.weights is None else ties.weights) / _factor(rates, ties.sources, ties.targets)
        return best_modularity(level_of(replace(ties, weights=weights)), random)

    def on_a_copy() -> list[float]:
        copy = rewired(presence, random)
        if data.weights is not None:
            weights, shuffled = np.empty(data.n_edges), np.lexsort((random.random(data.n_edges), kinds(data)))
            weights[np.lexsort((random.random(data.n_edges), kinds(copy)))] = data.weights[shuffled]
            copy = replace(copy, weights=weights)
        return [measure(copy)]

    return tested(measure(data), on_a_copy)
