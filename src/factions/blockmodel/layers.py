"""From a network's relations to the layers that describe them.

A relation is one layer, or one for each sign. Any of those may be cut again into mutual and one-way ties, so
that a returned tie counts once and not twice; `multiplex` does the same for a pair that several relations tie.
Whatever the cut, the lengths describe the same data, and compare.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from factions.base.arrays import Floats, Ints
from factions.base.errors import InputError
from factions.blockmodel.activity import without_activity
from factions.blockmodel.multiplex import Earlier, by_overlap, earlier_of
from factions.blockmodel.ties import MOST_COUNTS, Layer, Problem, stack_layers
from factions.blockmodel.values import LEAST_DIFFERENCE, normal_scores, tally_nats, ungrouped_nats
from factions.graph.dyads import Dyads, seen_both_ways
from factions.graph.graph import Graph
from factions.graph.observed import Observed, observe
from factions.graph.subsets import by_sign, with_ties


class Scheme(NamedTuple):
    """How one relation is described."""

    family: str  # bernoulli, poisson, or normal for any other weights; of the weights' sizes, if signed
    signed: bool = False
    reciprocal: bool = False
    activity: bool = False
    multiplex: bool = False  # whether it is described after the earlier relations


def relations_of(graph: Graph) -> list[Observed]:
    return [observe(graph.layer(name)) for name in graph.layers] or [observe(graph)]


def varies(weights: Floats | None) -> bool:
    return weights is not None and len(weights) > 0 and bool(np.ptp(weights) > 0)


def are_counts(weights: Floats | None) -> bool:
    return weights is not None and bool(((weights == np.rint(weights)) & (weights > 0)).all())


def _waste(n_pairs: float, n_ties: int, n_loops: float = 0.0) -> float:
    """The nats that are lost by counting ties as if they could repeat, and as if these loops could be tied."""
    exact = gammaln(n_pairs + 1) - gammaln(max(n_pairs - n_ties, 0) + 1)
    return float(n_ties * math.log(max(n_pairs + n_loops, 1)) - exact)


def _standardised(layer: Layer) -> tuple[Layer, float]:
    """With scores of unit spread, which the prior on a cell expects; and the nats of that change of scale."""
    if layer.scores is None or not layer.data.n_edges:
        return layer, 0.0
    variance = layer.scores[:, 1].mean()
    scores = layer.scores / [math.sqrt(variance), variance]
    return layer._replace(scores=scores), layer.data.n_edges * math.log(variance) / 2


def _by_return(whole: Layer) -> tuple[list[Layer], float]:
    """A mutual pair's two weights become their sum, and their difference in a layer that only weighs ties.

    A tie whose return was not observed counts as one-way.
    """
    data, scores, dyads = whole.data, whole.scores, Dyads.of(whole.data)
    first, is_one_way = dyads.first_of_mutual, dyads.reverse < 0
    mutual, one_way = (
        whole._replace(data=seen_both_ways(data, first)),
        whole._replace(data=with_ties(data, is_one_way)),
    )
    layers = [mutual, one_way]
    if scores is not None and len(first):
        there, back = scores[first], scores[dyads.reverse[first]]
        total, gap = ((there[:, 0] + sign * back[:, 0]) / math.sqrt(2) for sign in (1, -1))
        blur = np.maximum((there[:, 1] + back[:, 1] - total**2 - gap**2) / 2, 0.0) + LEAST_DIFFERENCE
        balance = replace(with_ties(data, first), hidden_sources=first[:0], hidden_targets=first[:0])
        gains = np.ones(data.n_edges) if whole.gains is None else whole.gains
        shared = (gains[first] + gains[dyads.reverse[first]]) / 2
        layers = [
            mutual._replace(scores=np.column_stack([total, total**2 + blur]), gains=shared),
            one_way._replace(scores=scores[is_one_way], gains=gains[is_one_way]),
            Layer(balance, None, np.column_stack([gap, gap**2 + blur.mean()]), shared, counted=False),
        ]
    # One tie for a mutual pair is less waste than two, which would favour this cut in any dense network.
    loops = float(data.sends.sum()) * (data.side is None)
    nats = _waste(data.n_pairs, data.n_edges, loops) - _waste(
        data.n_pairs / 2, data.n_edges - len(first), loops / 2
    )
    parts = [_standardised(layer) for layer in layers if layer.data.n_edges]
    return [layer for layer, _ in parts], nats * whole.counted + sum(more for _, more in parts)


def _weighed(data: Observed, scheme: Scheme, labels: Ints | None) -> tuple[Layer, float]:
    weights = data.weights
    if weights is None or scheme.family == "bernoulli" or (scheme.signed and not varies(weights)):
        return Layer(data), 0.0
    if scheme.family == "poisson":
        if weights.sum() > MOST_COUNTS:
            raise InputError(
                f'The counts add up to more than {MOST_COUNTS:,}. Use family="normal" or "auto".'
            )
        return Layer(data, counts=weights), float(gammaln(weights + 1).sum())
    scores, nats = normal_scores(weights)
    nats += (tally_nats(weights) if are_counts(weights) and not scheme.signed else 0.0) - ungrouped_nats(
        len(weights)
    )
    if not scheme.activity:
        return Layer(data, scores=scores), nats
    scores, gains, more = without_activity(data, scores, labels)
    return Layer(data, scores=scores, gains=gains), nats + more


def _cut(whole: Layer, scheme: Scheme, earlier: Earlier | None) -> tuple[list[Layer], float]:
    if not scheme.multiplex or earlier is None:
        return _by_return(whole) if scheme.reciprocal else ([whole], 0.0)
    fresh, weights, layers, nats = by_overlap(whole, earlier)
    n_pairs, loops = whole.data.n_pairs, float(whole.data.sends.sum()) * (whole.data.side is None)
    loops /= 1 if whole.data.directed else 2
    nats += _waste(n_pairs, whole.data.n_edges, loops) - _waste(n_pairs, fresh.data.n_edges, loops)
    for part in (fresh, weights):
        if part is not None and part.data.n_edges:
            part, of_scale = _standardised(part)
            cut, of_cut = _cut(part, scheme, None)
            layers, nats = layers + cut, nats + of_scale + of_cut
    return layers, nats


def layers_of(
    data: Observed, scheme: Scheme, labels: Ints | None, earlier: Earlier | None
) -> tuple[list[Layer], float]:
    """One relation's layers, and the nats that no partition changes. `labels` help to fit nodes' activity."""
    layers: list[Layer] = []
    # The waste would favour the Poisson family, in which ties do repeat.
    nats = -_waste(data.n_pairs, data.n_edges) if scheme.family == "normal" or scheme.signed else 0.0
    for sign, part in enumerate(by_sign(data) if scheme.signed else [data]):
        if part.n_edges:
            whole, of_weights = _weighed(part, scheme, labels)
            whole = whole._replace(negative=sign > 0)
            cut, of_cut = _cut(whole, scheme, earlier)
            layers, nats = layers + cut, nats + of_weights + of_cut
    return layers, nats


def layered_problem(
    relations: Sequence[Observed],
    schemes: Sequence[Scheme],
    labels: Ints | None = None,
    earlier: Sequence[Earlier | None] | None = None,
) -> Problem:
    """Give `earlier` if some of the relations that come before these are not among them."""
    entries = zip(relations, schemes, earlier or earlier_of(relations), strict=True)
    parts = [layers_of(data, scheme, labels, before) for data, scheme, before in entries]
    layers = [layer for own, _ in parts for layer in own] or [Layer(with_ties(relations[0], np.arange(0)))]
    return stack_layers(layers, sum(nats for _, nats in parts))


def new_problem(data: Observed, family: str) -> Problem:
    """Of one relation, as one layer."""
    return layered_problem([data], [Scheme(family)])
