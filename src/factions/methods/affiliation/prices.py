"""The nats that describe a set of communities.

The code states, in turn:

1. Which of the linked nodes are in any community, each with the same chance.
2. How many communities each of those is in, by a Poisson law without its zero.
3. The communities' sizes, by a heavy-tailed law from three up. A pair costs as much as three.
4. Which memberships go to which community. Every way of dealing M memberships into those sizes is equally
   likely, and the k communities have no order.
5. Each community's rate, to the precision that its pairs allow, and in BigCLAM each member's strength.

The laws are learned. So where there are many small communities one more is cheap, and where there is much overlap
a further membership is cheap. While the laws hold still, the length changes by a price for each community's size,
less a rebate for each node that is in any. That is all that the kernels need.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, lambertw

from factions.base.arrays import Floats, Ints
from factions.methods.affiliation.network import SMALLEST
from factions.methods.affiliation.strengths import StrengthLaw

# The laws never rule out an outsider or an overlap, or a search that starts from a partition could not leave it.
# Judgements: a perfect partition pays 0.07 nats a node for them, and lower ones make the first of each dearer.
FEWEST_OUTSIDERS, LEAST_OVERLAP = 0.02, 0.1
_MEDIANS = 2.0 ** np.arange(-4, 20, 0.5)  # to choose from, of a community's members beyond the smallest size


class Cover(NamedTuple):
    """All that the length depends on."""

    sizes: Ints
    n_covered: int  # the nodes in any community
    strengths: StrengthLaw


class Laws(NamedTuple):
    covered: float  # the chance that a linked node is in any community
    overlap: float  # the Poisson parameter of such a node's number of communities
    median: float  # of the sizes, less the smallest
    n_members: int  # that are charged for


def _poisson_parameter(mean: float) -> float:
    """At which a Poisson law without its zero has this mean. It is 0 at 1, where Lambert's function branches."""
    return mean + float(lambertw(-mean * math.exp(-mean)).real) if mean > 1 + 1e-3 else 0.0


def _size_nats(extra: Floats | float, median: Floats | float) -> Floats:
    """The chance of at least so many extra members is median / (median + extra)."""
    return np.asarray(np.log((median + extra) * (median + extra + 1) / median))


def _rebate(laws: Laws) -> float:
    """The nats that a node saves by being in any community, apart from the price of each membership."""
    return math.log(laws.covered / (1 - laws.covered) / -math.expm1(-laws.overlap)) - laws.overlap


@dataclass(frozen=True)
class Code:
    n_nodes: int
    n_linked: int
    learns_overlap: bool = True  # if not, the law of overlap stays at its least
    _by_median: dict[float, Floats] = field(default_factory=dict, init=False, repr=False, compare=False)

    @cached_property
    def _by_size(self) -> tuple[Floats, Floats, Floats]:
        """The members that a community is charged for, and their log; and its rate, less the order of its members."""
        size = np.maximum(np.arange(self.n_nodes + 2.0), SMALLEST)
        return size, np.log(size), np.log(size * (size - 1) / 2) / 2 - gammaln(size + 1)

    @cached_property
    def _imagined(self) -> Floats:
        """By median. An imagined community, of the root of n more members, stands in where there are few."""
        return _size_nats(math.sqrt(self.n_linked), _MEDIANS)

    def laws(self, sizes: Ints, n_covered: int) -> Laws:
        """The likeliest."""
        counts = np.bincount(np.maximum(sizes - SMALLEST, 0))
        extra = counts.nonzero()[0]
        counts = counts[extra]
        n_members = int(counts @ extra) + SMALLEST * len(sizes)
        covered = min(max(n_covered, SMALLEST) / max(self.n_linked, 1), 1 - FEWEST_OUTSIDERS)
        overlap = _poisson_parameter(n_members / max(n_covered, 1)) if self.learns_overlap else 0.0
        median = _MEDIANS[(_size_nats(extra * 1.0, _MEDIANS[:, None]) @ counts + self._imagined).argmin()]
        return Laws(covered, max(overlap, LEAST_OVERLAP), float(median), n_members)

    def _own_nats(self, median: float) -> Floats:
        """By size: what a community costs, but for its memberships and its place in the order."""
        if median not in self._by_median:
            size, _, own = self._by_size
            self._by_median[median] = own + _size_nats(size - SMALLEST, median)
        return self._by_median[median]

    def length(self, cover: Cover) -> float:
        """Beyond that of having no communities."""
        if not (k := len(cover.sizes)):
            return 0.0
        laws = self.laws(cover.sizes, cover.n_covered)
        n_covered, n_members = cover.n_covered, laws.n_members
        nodes = -self.n_linked * math.log1p(-laws.covered) - n_covered * _rebate(laws)
        dealing = math.lgamma(n_members + 1) - math.lgamma(k + 1)
        # k has chance 1 / (k (k + 1)). Each law costs half the log of the cases that it is learned from.
        n_cases = (1 + max(min(n_covered, self.n_linked - n_covered), 0)) * (1 + n_members - n_covered) * k
        stated = math.log(k * (k + 1)) + math.log(n_cases) / 2
        listing = self._own_nats(laws.median)[cover.sizes].sum() - n_members * math.log(laws.overlap)
        return float(nodes + listing + dealing + stated + cover.strengths.length)

    def prices(self, cover: Cover) -> tuple[Floats, float]:
        """What one more community adds to the length, by its size, and the rebate for each node newly covered."""
        laws, (size, log_size, _) = self.laws(cover.sizes, cover.n_covered), self._by_size
        listing = cover.strengths.price(log_size) + math.log(max(laws.n_members, SMALLEST) / laws.overlap)
        listing *= size
        listing += self._own_nats(laws.median)
        listing -= math.log(max(len(cover.sizes), 1))
        return listing, _rebate(laws)
