"""The nats that state BigCLAM's strengths, which depend on how much the members of a community differ.

Members of a clique are alike, and their strengths cost nothing. In a large community some are far more involved
than others, and each must be stated closely. So the price is learned for each doubling of size.
"""

from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats
from factions.methods.affiliation.lists import Communities
from factions.methods.affiliation.network import Network

FROM_NOISE = 0.5  # the nats that a free parameter gains, on average, where there is nothing to find
_LEAST_RATE, _MOST_RATE = np.float32(1e-9), np.float32(20.7)  # no tie is ruled out, and none is sure


def parameter_price(gain: Floats) -> Floats:
    """The nats for each of many parameters that gain so much on average, under a Normal law learned from them.

    This is Zellner's g-prior at the best g. Parameters that gain no more than noise would must give it all back.
    """
    return np.asarray(np.minimum(gain, FROM_NOISE) + FROM_NOISE * np.log(np.maximum(gain / FROM_NOISE, 1)))


class StrengthLaw(NamedTuple):
    """For each class of size that is in use."""

    log_size: Floats
    prices: Floats
    n_members: Floats

    @property
    def length(self) -> float:
        return float(self.prices @ self.n_members)

    @property
    def excess(self) -> float:
        """The nats for each member beyond what noise would cost: how much members really differ."""
        return float(np.maximum(self.prices - FROM_NOISE, 0) @ self.n_members / max(self.n_members.sum(), 1))

    def price(self, log_sizes: Floats) -> Floats:
        """For a member of a community of each size. It is smooth, so that no step between classes bars growth."""
        return np.asarray(np.interp(log_sizes, self.log_size, self.prices))


def _strength_gains(members: Communities, network: Network, shapes: list[Floats]) -> Floats:
    """For each community, about the nats that its own strengths gain over ones in proportion to the best shape.

    For a member, that is the divergence between the two chances of a tie with an average partner, times the
    number of partners.
    """
    nodes, n_parts, own = members.nodes.astype(np.intp), 2 * members.k, 2 * members.owners
    if network.across:
        own += network.side[nodes]
    counts, totals = np.bincount(own, None, n_parts), np.bincount(own, members.strengths, n_parts)
    other = np.arange(n_parts) ^ network.across
    partner, n_partners = (totals / np.maximum(counts, 1))[other], counts[other] - (1 - network.across)

    def rates(strengths: Floats, factor: Floats) -> Floats:
        product = np.multiply(strengths, factor[own], dtype=np.float32)
        return np.asarray(np.minimum(np.maximum(product, _LEAST_RATE), _MOST_RATE))

    free = rates(members.strengths, partner)
    tied, untied = -np.expm1(-free), np.exp(-free)

    def gains(shape: Floats) -> Floats:
        held = rates(shape, partner * totals / np.maximum(np.bincount(own, shape, n_parts), 1e-30))
        each = untied * (held - free) + tied * np.log(tied / -np.expm1(-held))
        return np.asarray(n_partners * np.bincount(own, each, n_parts))

    best = min((gains(shape[nodes]) for shape in shapes), key=np.ndarray.sum)
    return np.asarray(best[::2] + best[1::2])


def learn_law(members: Communities, network: Network, shapes: list[Floats]) -> StrengthLaw:
    """About whichever of the shapes, by node, predicts the strengths best. The AGM has none to state."""
    if not (network.soft and len(members.nodes)):
        return StrengthLaw(*np.zeros((3, 1)))
    sizes = members.sizes
    doublings, log_sizes = np.frexp(sizes)[1], np.log(np.maximum(sizes, 1))
    counts = np.bincount(doublings, sizes)
    used = counts.nonzero()[0]
    log_size, gain = (
        np.bincount(doublings, each)[used] / counts[used]
        for each in (sizes * log_sizes, _strength_gains(members, network, shapes))
    )
    return StrengthLaw(log_size, parameter_price(gain), counts[used])
