"""A fitted block model, as the layers by which new nodes are placed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats, Ints
from factions.fitting.placing.groups import Layer, Values, by_table, place_in_groups
from factions.fitting.placing.newcomers import Newcomers
from factions.fitting.result import Members
from factions.graph.observed import Observed
from factions.graph.subsets import by_sign, hiding
from factions.models.layers import LayeredSBM, ReciprocalSBM, SignedSBM
from factions.models.sbm import SBM

_CERTAIN = 30.0  # a rate at which a tie fails once in 10^13 pairs, for a block that a prior fixed at 1


def _layer(model: SBM, ties: Observed, corrected: bool) -> Layer:
    counted = model.family == "poisson"
    rates = model._rates if counted else np.minimum(model._rates, _CERTAIN)
    layer = Layer(ties, by_table(rates), (model._outward, model._inward), corrected, counted)
    if counted:
        return layer._replace(squares=by_table(rates**2))
    if model.sd is not None and ties.weights is not None:
        weights = np.log(ties.weights) if model.family == "lognormal" else ties.weights
        values = Values(rates, model.blocks, model.sd, (model._sent, model._received))
        layer = layer._replace(ties=replace(ties, weights=weights), values=values)
    return (
        layer._replace(mutual=_layer(model.mutual, ties, corrected))
        if isinstance(model, ReciprocalSBM)
        else layer
    )


def _layers(newcomers: Newcomers, model: SBM | SignedSBM, ties: Observed, corrected: bool) -> Iterator[Layer]:
    parts = [(model, ties)]
    if isinstance(model, SignedSBM):
        newcomers.check_weights(ties, "normal")
        positive, negative = by_sign(ties)
        parts = list(zip(model.layers.values(), (positive, hiding(negative, positive)), strict=True))
    for part, own in parts:
        assert isinstance(part, SBM)
        newcomers.check_weights(own, part.family)
        yield _layer(part, own, corrected)


def place(
    newcomers: Newcomers,
    model: SBM | SignedSBM | LayeredSBM,
    relations: Sequence[Observed],
    shares: Members,
    corrected: bool,
    group_side: Ints | None,
) -> Floats:
    models = model.layers if isinstance(model, LayeredSBM) else {None: model}
    layers = [
        layer
        for (name, own), known in zip(models.items(), relations, strict=True)
        for layer in _layers(newcomers, own, newcomers.ties(known, name), corrected)
    ]
    # A node that the fit left out of the groups for lack of ties tells nothing of its neighbours'.
    side = (
        np.zeros(relations[0].n_nodes, int)
        if newcomers.side is None
        else newcomers.side[: relations[0].n_nodes]
    )
    allowed = np.ones((2, model.k)) if group_side is None else 1.0 * (group_side == np.arange(2)[:, None])
    chances = sparse.csr_array((shares.value, (shares.node, shares.community)), (len(side), model.k))
    usual = sparse.csr_array((sizes := chances.sum(axis=0) * allowed) / sizes.sum(axis=1, keepdims=True))
    left_out = np.flatnonzero(chances.sum(axis=1) == 0)
    chances += sparse.csr_array((np.ones(len(left_out)), (left_out, side[left_out])), (len(side), 2)) @ usual
    return place_in_groups(layers, chances, allowed, newcomers.odds)
