"""The nats that state BigCLAM's strengths, which depend on how much the members of a community differ.

Members of a clique are alike, and their strengths cost nothing. In a large community some are far more involved
than others, and each must be stated closely. So the price is learned for each doubling of size.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from factions.base.arrays import Floats
from factions.methods.affiliation.lists import Communities
from factions.methods.affiliation.network import Network

FROM_NOISE = 0.5  # the nats that a free parameter gains, on average, where there is nothing to find
_NEVER_SURE = 1e-9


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

    def price(self, sizes: Floats) -> Floats:
        """For a member of a community of each size. It is smooth, so that no step between classes bars growth."""
        return np.asarray(np.interp(np.log(sizes), self.log_size, self.prices))


def member_gains(members: Communities, network: Network, shape: Floats) -> Floats:
    """For each membership, about the nats that its own strength gains over one in proportion to `shape`, by node.

    That is the divergence between the two chances of a tie with an average partner, times the number of partners.
    """
    nodes, k = members.nodes, members.k
    own = 2 * members.owners + network.side[nodes]
    counts, totals, shapes = (
        np.bincount(own, each, 2 * k) for each in (None, members.strengths, shape[nodes])
    )
    partner = (totals / np.maximum(counts, 1))[own ^ network.across]
    expected = shape[nodes] * (totals / np.maximum(shapes, 1e-300))[own]
    free, held = (
        np.clip(np.exp(-each * partner), _NEVER_SURE, 1 - _NEVER_SURE)
        for each in (members.strengths, expected)
    )
    n_partners = counts[own ^ network.across] - (1 - network.across)
    return np.asarray(n_partners * (rel_entr(free, held) + rel_entr(1 - free, 1 - held)))


def learn_law(members: Communities, network: Network, shapes: list[Floats]) -> StrengthLaw:
    """About whichever of the shapes predicts the strengths best. The AGM has none to state."""
    if not (network.soft and len(members.nodes)):
        return StrengthLaw(*np.zeros((3, 1)))
    gains = min((member_gains(members, network, shape) for shape in shapes), key=np.sum)
    sizes = members.sizes.repeat(members.sizes)
    doublings = np.log2(sizes).astype(np.int64)
    counts = np.bincount(doublings)
    used = np.flatnonzero(counts)
    log_size, gain = (np.bincount(doublings, each)[used] / counts[used] for each in (np.log(sizes), gains))
    return StrengthLaw(log_size, parameter_price(gain), counts[used] * 1.0)
