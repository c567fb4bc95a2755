"""A network, and overlapping communities on it, as the affiliation kernels read them.

Both models are searched in one form. A pair meets at a rate: a background, plus the product of the two
nodes' strengths in each community that they share. In the AGM all members of a community have the same
strength. A tie of weight y (scaled to at most 1) adds y ln(exp(rate) - 1) to the log-likelihood, and every
observed pair subtracts its rate. The objective is that, less the nats needed to list each community.
"""

import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from factions.base.arrays import Floats, Ints, offsets
from factions.graph.adjacency import adjacency
from factions.graph.observed import Observed

STRONGEST = math.sqrt(
    -math.log(1e-3)
)  # in a clique, strengths would grow without bound; this is chance 0.999
HIDDEN = -1.0  # in place of a weight
_FULL_TIE = 0.9  # the quantile of the weights at which a tie counts in full: a judgement against outliers


class Prices(NamedTuple):
    """What a community costs, in nats. Most nodes have a community, and few have many."""

    naming: float  # times the nats that name its members, its size and its rate
    first: float  # for each member that is in no other community
    further: float  # for each of the rest


# Judgements: lower prices find smaller communities and more overlap, and also more that are false.
AGM_PRICES = Prices(1.0, -0.6, 1.0)
BIGCLAM_PRICES = Prices(1.0, 0.0, 2.0)
# With k given, the price need not rule out false communities, so it can lean less against small ones.
BIGCLAM_PRICES_FOR_GIVEN_K = Prices(0.6, 0.5, 4.0)


class Network(NamedTuple):
    start: Ints
    stop: Ints
    neighbour: Ints
    edge: Ints
    weight: Floats  # by slot; HIDDEN for an unobserved pair
    listing: Floats  # by size: the nats that list a community
    rebate: float  # for each node that is in any community
    belief_start: Ints  # by node: its entries in the next two, which a prior fills
    belief_community: Ints
    belief_odds: Floats


class Community(NamedTuple):
    nodes: Ints  # sorted
    strengths: Floats


@dataclass(frozen=True)
class Problem:
    data: Observed
    network: Network
    weight: Floats  # by edge
    ties: sparse.csr_array
    soft: bool  # whether each member has a strength of its own, as in BigCLAM
    n_pairs: float
    ends: Ints  # the sources, and the targets


def _tie_matrix(network: Network) -> sparse.csr_array:
    bounds, n_nodes = np.append(network.start, len(network.neighbour)).astype(np.int32), len(network.start)
    parts = np.maximum(network.weight, 0, dtype=float), network.neighbour.view(np.int32), bounds
    has_hidden = bool(network.weight.min(initial=0) < 0)
    ties = sparse.csr_array(parts, (n_nodes, n_nodes), copy=has_hidden)
    if has_hidden:
        ties.eliminate_zeros()
    return ties


def new_problem(data: Observed, soft: bool, prices: Prices) -> Problem:
    """Weights count only if `soft`."""
    weight = np.ones(data.n_edges, np.float32)
    if soft and data.weights is not None and data.n_edges:
        weight[:] = np.clip(data.weights / np.quantile(data.weights, _FULL_TIE), 1e-6, 1)
    ends = np.r_[data.sources, data.hidden_sources], np.r_[data.targets, data.hidden_targets]
    arcs = adjacency(data.n_nodes, *ends, both_ways=True)
    by_edge = np.r_[weight, np.full(len(data.hidden_sources), HIDDEN, np.float32)]
    by_slot = np.ones(len(arcs.edge), np.float32) if (by_edge == 1).all() else by_edge[arcs.edge]

    n_nodes = data.n_nodes
    size = np.minimum(np.arange(n_nodes + 2), n_nodes // 2)  # past half, joining would be rewarded
    listing = gammaln(n_nodes + 1) - gammaln(size + 1) - gammaln(n_nodes - size + 1)
    listing[1:] += math.log(n_nodes)  # its size and its rate
    listing = prices.naming * listing + prices.further * np.arange(n_nodes + 2)
    # Partial ties carry less likelihood but no less evidence, so the cost shrinks with them.
    scale = float(weight.mean()) if data.n_edges else 1.0
    no_prior = np.zeros(n_nodes + 1, np.int64), np.empty(0, np.uint32), np.empty(0)
    network = Network(*arcs, by_slot, listing * scale, (prices.further - prices.first) * scale, *no_prior)
    tie_ends = np.array([data.sources, data.targets], np.uint32)
    return Problem(data, network, weight, _tie_matrix(network), soft, data.n_pairs, tie_ends)


def as_matrix(communities: list[Community], n_nodes: int) -> sparse.csc_array:
    """Nodes by communities."""
    nodes = np.concatenate([np.empty(0, np.uint32), *(community.nodes for community in communities)])
    strengths = np.concatenate([np.empty(0, np.float32), *(community.strengths for community in communities)])
    bounds = offsets(np.array([len(community.nodes) for community in communities], np.int64))
    return sparse.csc_array((strengths, nodes.astype(np.int64), bounds), shape=(n_nodes, len(communities)))


def as_communities(matrix: sparse.sparray, least_size: int = 2) -> list[Community]:
    columns = matrix.tocsc()
    nodes, strengths = columns.indices.astype(np.uint32), columns.data.astype(np.float32)
    spans = [slice(*ends) for ends in itertools.pairwise(columns.indptr.tolist())]
    return [Community(nodes[span], strengths[span]) for span in spans if span.stop - span.start >= least_size]
