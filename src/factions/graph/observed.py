"""The part of a graph that was measured."""

from dataclasses import dataclass, replace

import numpy as np

from factions.base.arrays import Flags, Floats, Ints, contains, distinct, pair_keys
from factions.base.errors import InputError
from factions.graph.graph import Graph
from factions.graph.ids import locate
from factions.graph.unobserved import Unobserved
from factions.runtime.memory import require_memory


def _pairs_among(nodes: Ints) -> Ints:
    require_memory(40.0 * len(nodes) ** 2, "Listing the pairs of senders", "Mark them as nodes instead.")
    return nodes[np.column_stack(np.triu_indices(len(nodes), 1))]


@dataclass(frozen=True)
class Observed:
    """A pair is observed if its source sends, its target receives, and it is not hidden."""

    n_nodes: int
    directed: bool
    sources: Ints
    targets: Ints
    weights: Floats | None
    sends: Flags
    receives: Flags
    hidden_sources: Ints
    hidden_targets: Ints

    @property
    def n_edges(self) -> int:
        return len(self.sources)

    def pair_mass(self, outward: Floats, inward: Floats) -> float:
        """The sum over observed pairs of one end's factor times the other's."""
        outward, inward = outward * self.sends, inward * self.receives
        ordered = outward.sum() * inward.sum() - (outward * inward).sum()
        hidden = (outward[self.hidden_sources] * inward[self.hidden_targets]).sum()
        return float(ordered / (1 if self.directed else 2) - hidden)

    @property
    def n_pairs(self) -> float:
        return self.pair_mass(np.ones(self.n_nodes), np.ones(self.n_nodes))

    @property
    def n_unobserved_pairs(self) -> int:
        return self.n_nodes * (self.n_nodes - 1) // (1 if self.directed else 2) - round(self.n_pairs)

    def untied_among(self, keys: Ints) -> Ints:
        """The distinct keys, sorted, of those pairs that are observed and have no tie."""
        keys = distinct(keys)
        sources, targets = np.divmod(keys, self.n_nodes)
        ends = np.r_[self.sources, self.hidden_sources], np.r_[self.targets, self.hidden_targets]
        taken = contains(np.sort(pair_keys(*ends, self.n_nodes, self.directed)), keys)
        return np.asarray(keys[~taken & (sources != targets) & self.sends[sources] & self.receives[targets]])

    def undirected(self) -> "Observed":
        """A tie in either direction is a tie, and weights add. Without one, a pair that is half hidden is hidden."""
        if not self.directed:
            return self
        n_nodes = self.n_nodes
        keys, which = np.unique(pair_keys(self.sources, self.targets, n_nodes, False), return_inverse=True)
        silent = _pairs_among(np.flatnonzero(self.receives & ~self.sends))
        halves = np.concatenate([np.column_stack([self.hidden_sources, self.hidden_targets]), silent])
        hidden = distinct(pair_keys(halves[:, 0], halves[:, 1], n_nodes, False))
        hidden = hidden[~contains(keys, hidden)]
        weights = None if self.weights is None else np.bincount(which, self.weights, len(keys))
        seen = self.receives
        return Observed(
            n_nodes,
            False,
            keys // n_nodes,
            keys % n_nodes,
            weights,
            seen,
            seen,
            hidden // n_nodes,
            hidden % n_nodes,
        )

    def without_absent_nodes(self) -> "Observed":
        seen = self.receives
        return self.renumbered(np.where(seen, np.cumsum(seen) - 1, -1), int(seen.sum()))

    def renumbered(self, position: Ints, n_nodes: int) -> "Observed":
        """Over other nodes. A new node is observed and has no ties; a node at -1 must be in no pair."""
        flags = np.ones((2, n_nodes + 1), bool)
        flags[0, position], flags[1, position] = self.sends, self.receives
        ends = {
            name: position[getattr(self, name)]
            for name in ("sources", "targets", "hidden_sources", "hidden_targets")
        }
        return replace(self, n_nodes=n_nodes, sends=flags[0, :-1], receives=flags[1, :-1], **ends)


def with_unobserved(graph: Graph, unobserved: Unobserved | None) -> Graph:
    if unobserved is None:
        return graph
    if not isinstance(unobserved, Unobserved):
        raise InputError("unobserved takes fx.Unobserved(pairs=..., nodes=..., senders=...).")
    return replace(graph, unobserved=graph.unobserved | unobserved)


def observe(graph: Graph) -> Observed:
    """In an undirected graph either end can report a tie, so only pairs of two non-senders are lost."""
    n_nodes, unobserved = graph.n_nodes, graph.unobserved
    sends, receives = np.ones(n_nodes, bool), np.ones(n_nodes, bool)
    whole = Observed(
        n_nodes,
        graph.directed,
        graph.sources,
        graph.targets,
        graph.weights,
        sends,
        receives,
        *np.empty((2, 0), int),
    )
    if not unobserved:
        return whole
    absent = locate(graph.ids, unobserved.nodes, "unobserved")
    silent = locate(graph.ids, unobserved.senders, "unobserved")
    sends[absent] = receives[absent] = False
    pairs = locate(graph.ids, [end for pair in unobserved.pairs for end in pair], "unobserved").reshape(-1, 2)
    if graph.directed:
        sends[silent] = False
    else:
        pairs = np.concatenate([pairs, _pairs_among(silent)])
    pairs = pairs[sends[pairs[:, 0]] & receives[pairs[:, 1]] & (pairs[:, 0] != pairs[:, 1])]
    hidden = distinct(pair_keys(pairs[:, 0], pairs[:, 1], n_nodes, graph.directed))
    kept = sends[graph.sources] & receives[graph.targets]
    kept &= ~contains(hidden, pair_keys(graph.sources, graph.targets, n_nodes, graph.directed))
    return replace(
        whole,
        sources=graph.sources[kept],
        targets=graph.targets[kept],
        weights=None if graph.weights is None else graph.weights[kept],
        hidden_sources=hidden // n_nodes,
        hidden_targets=hidden % n_nodes,
    )
