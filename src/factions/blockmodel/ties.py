"""A network as the block model's kernels read it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from factions.base.arrays import Floats, Ints
from factions.base.errors import InputError
from factions.blockmodel.counting import Tables, new_tables
from factions.blockmodel.values import normal_scores, value_constants
from factions.graph.adjacency import adjacency
from factions.graph.observed import Observed
from factions.jit.kernel import inline

# The columns of a node's or a group's totals. Undirected, the second of each pair repeats the first.
SENT, RECEIVED, SENDERS, SIZE = range(4)
MOST_COUNTS = 2**30  # so that twice the total fits a cell's 32 bits


class Ties(NamedTuple):
    """Each node's slots hold its ties in both directions, and its unobserved pairs, which have count 0."""

    start: Ints
    stop: Ints
    neighbour: Ints
    incoming: Ints  # 1 where a directed tie comes from the neighbour
    multiplicity: Ints
    scores: Floats  # by slot: mean score and mean square; no rows without weights
    totals: Ints
    degree_class: Ints  # by node and way: one for each degree; -1 where there is no degree to describe
    value_constants: Floats


class Rules(NamedTuple):
    degree_corrected: bool
    assortative: bool
    directed: bool
    weighted: bool
    has_hidden: bool
    plain: bool  # undirected, with single ties and nothing hidden
    n_nodes: int


@inline
def mass_column(rules: Rules) -> int:
    """Where totals hold the mass with which a node sends; the next column holds that with which it receives."""
    return SENT if rules.degree_corrected else SENDERS


@inline
def inner_mass(rules: Rules, sending: float, receiving: float) -> float:
    return sending * receiving * (1.0 if rules.directed else 0.5)


@dataclass(frozen=True)
class Problem:
    data: Observed
    family: str  # bernoulli, poisson, or normal for any other weights
    ties: Ties
    slot_edge: Ints
    tables: Tables
    n_classes: int
    fixed_nats: float  # what no partition changes
    degree_nats: float  # likewise, under degree correction

    def rules(self, degree_corrected: bool, assortative: bool) -> Rules:
        data, has_hidden = self.data, len(self.data.hidden_sources) > 0
        plain = self.family == "bernoulli" and not data.directed and not has_hidden
        weighted = self.family == "normal"
        return Rules(degree_corrected, assortative, data.directed, weighted, has_hidden, plain, data.n_nodes)


def new_problem(data: Observed, family: str) -> Problem:
    n_nodes, n_hidden = data.n_nodes, len(data.hidden_sources)
    counts = data.weights if family == "poisson" and data.weights is not None else np.ones(data.n_edges)
    if counts.sum() > MOST_COUNTS:
        raise InputError(f'The counts add up to more than {MOST_COUNTS:,}. Use family="normal" or "auto".')
    sent, received = (np.bincount(end, counts, n_nodes) for end in (data.sources, data.targets))
    if not data.directed:
        sent = received = sent + received
    totals = np.column_stack([sent, received, data.sends, np.ones(n_nodes)]).astype(np.int64)
    # In- and out-degrees have a histogram each. One joint histogram would itself need describing.
    ways = 2 * totals[:, : 1 + data.directed] + np.arange(1 + data.directed)
    degree_class = np.unique(ways, return_inverse=True)[1].reshape(ways.shape)
    n_classes = int(degree_class.max()) + 1
    degree_class[~data.sends, SENT] = -1

    sources = np.concatenate([data.sources, data.hidden_sources])
    arcs = adjacency(n_nodes, sources, np.concatenate([data.targets, data.hidden_targets]), both_ways=True)
    incoming = sources[arcs.edge] == arcs.neighbour if data.directed else np.zeros(len(arcs.edge), bool)
    scores, fixed_nats = np.empty((0, 2)), float(gammaln(counts + 1).sum()) if family == "poisson" else 0.0
    if family == "normal":
        assert data.weights is not None
        scores, fixed_nats = normal_scores(data.weights)
        # Counting ties as if they could repeat wastes this much, which would favour the Poisson family.
        fixed_nats += gammaln(data.n_pairs + 1) - gammaln(data.n_pairs - data.n_edges + 1)
        fixed_nats -= data.n_edges * np.log(max(data.n_pairs, 1))
        scores = np.concatenate([scores, np.zeros((n_hidden, 2))])[arcs.edge]
    multiplicity = np.concatenate([counts, np.zeros(n_hidden)]).astype(np.int32)[arcs.edge]
    constants = value_constants(data.n_edges if family == "normal" else 0)
    ties = Ties(*arcs[:3], incoming.astype(np.uint8), multiplicity, scores, totals, degree_class, constants)
    degree_nats = -gammaln(totals[:, : 1 + data.directed] + 1).sum()
    tables = new_tables(2 * int(counts.sum()) + n_nodes)
    return Problem(data, family, ties, arcs.edge, tables, n_classes, fixed_nats, float(degree_nats))
