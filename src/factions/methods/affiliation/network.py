"""A network, and overlapping communities on it, as the affiliation kernels read them.

Both models are searched in one form. The communities make a pair meet at a rate: the sum, over those that it
shares, of the product of its two strengths. Apart from that, the background ties it with some chance, its
*floor*. A tie then adds ln(exp(rate) - 1 + floor) to the log-likelihood, and every observed pair subtracts its
rate, so that pairs without a tie enter only through totals. In the AGM a member's strength is its community's,
times a scale that is fixed for the node.
"""

import math
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.graph.adjacency import adjacency
from factions.graph.observed import Observed

SMALLEST = 3  # members of a community, unless a given k needs pairs
# In a clique, strengths would grow without bound. Two members of this strength are tied with chance 0.999.
STRONGEST = math.sqrt(-math.log(1e-3))


class Network(NamedTuple):
    start: Ints
    stop: Ints
    neighbour: Ints
    edge: Ints  # by slot; from `n_ties` on, an unobserved pair
    n_ties: int
    side: Ints  # by node; all 0 with one mode
    across: int  # 1 with two modes, else 0: a node's partners are on its side, exclusive-or this
    soft: bool  # whether each member has a strength of its own, as in BigCLAM
    least_size: int  # of a community
    scale: Floats  # by node
    listing: Floats  # by size: the nats that list one more community
    rebate: float  # for each node that is in any community
    belief_start: Ints  # by node: its entries in the next two, which a prior fills
    belief_community: Ints
    belief_odds: Floats


def new_network(data: Observed, soft: bool) -> Network:
    """With equal scales, no prices and no prior."""
    n_nodes = data.n_nodes
    ends = np.r_[data.sources, data.hidden_sources], np.r_[data.targets, data.hidden_targets]
    side = np.zeros(n_nodes, np.uint8) if data.side is None else data.side.astype(np.uint8)
    return Network(
        *adjacency(n_nodes, *ends, both_ways=True),
        n_ties=data.n_edges,
        side=side,
        across=int(data.side is not None),
        soft=soft,
        least_size=SMALLEST,
        scale=np.ones(n_nodes, np.float32),
        listing=np.zeros(n_nodes + 2),
        rebate=0.0,
        belief_start=np.zeros(n_nodes + 1, np.int64),
        belief_community=np.empty(0, np.uint32),
        belief_odds=np.empty(0),
    )
