"""The part of a graph that was measured."""

from dataclasses import dataclass, replace

import numpy as np

from factions.base.arrays import Flags, Floats, Ints, contains, distinct, pair_keys
from factions.base.errors import InputError
from factions.graph.graph import Graph
from factions.graph.ids import locate
from factions.graph.unobserved import Unobserved
from factions.runtime.memory import require_memory


def pairs_among(nodes: Ints, side: Ints | None) -> Ints:
    """Those that can be tied, a row for each."""
    first, second = (nodes, nodes) if side is None else (nodes[side[nodes] == 0], nodes[side[nodes] == 1])
    require_memory(
        40.0 * len(first) * len(second), "Listing the pairs of senders", "Mark them as nodes instead."
    )
    if side is None:
        return nodes[np.column_stack(np.triu_indices(len(nodes), 1))]
    return np.column_stack([np.repeat(first, len(second)), np.tile(second, len(first))])


def can_be_tied(sources: Ints, targets: Ints, side: Ints | None) -> Flags:
    """A tie joins two different nodes and, with two modes, the two sides."""
    return np.asarray(sources != targets if side is None else side[sources] != side[targets])


@dataclass(frozen=True)
class Observed:
    """A pair is observed if it can be tied, its source sends, its target receives, and it is not hidden.

    With two modes, only pairs from different sides can be tied: in either direction, if ties have one.
    """

    n_nodes: int
    directed: bool
    sources: Ints
    targets: Ints
    weights: Floats | None
    sends: Flags
    receives: Flags
    hidden_sources: Ints
    hidden_targets: Ints
    side: Ints | None = None  # with two modes, 0 or 1 for each node

    @property
    def n_edges(self) -> int:
        return len(self.sources)

    @property
    def side_sizes(self) -> list[int] | None:
        """With two modes, how many nodes of each side were observed."""
        return None if self.side is None else np.bincount(self.side[self.receives], minlength=2).tolist()

    @property
    def ends(self) -> list[tuple[Flags, Flags]]:
        """Senders and receivers. Every observed pair, and its reverse if undirected, is in exactly one product."""
        if self.side is None:
            return [(self.sends, self.receives)]
        return [(self.sends & (self.side == side), self.receives & (self.side != side)) for side in (0, 1)]

    def pair_mass(self, outward: Floats, inward: Floats) -> float:
        """The sum over observed pairs of one end's factor times the other's."""
        outward, inward = outward * self.sends, inward * self.receives
        if self.side is None:
            ordered = outward.sum() * inward.sum() - (outward * inward).sum()
        else:
            ordered = np.bincount(self.side, outward, 2) @ np.bincount(self.side, inward, 2)[::-1]
        hidden = (outward[self.hidden_sources] * inward[self.hidden_targets]).sum()
        return float(ordered / (1 if self.directed else 2) - hidden)

    @property
    def n_pairs(self) -> float:
        return self.pair_mass(np.ones(self.n_nodes), np.ones(self.n_nodes))

    @property
    def n_unobserved_pairs(self) -> int:
        """Of those that can be tied."""
        n_nodes = self.n_nodes
        ordered = (
            n_nodes * (n_nodes - 1) if self.side is None else 2 * np.bincount(self.side, minlength=2).prod()
        )
        return int(ordered) // (1 if self.directed else 2) - round(self.n_pairs)

    def is_observed(self, sources: Ints, targets: Ints) -> Flags:
        """Whether each pair can be tied and was measured."""
        hidden = np.sort(pair_keys(self.hidden_sources, self.hidden_targets, self.n_nodes, self.directed))
        is_hidden = contains(hidden, pair_keys(sources, targets, self.n_nodes, self.directed))
        is_open = can_be_tied(sources, targets, self.side) & self.sends[sources] & self.receives[targets]
        return np.asarray(is_open & ~is_hidden)

    def candidate_pairs(self, wanted: int | None = None, random: np.random.Generator | None = None) -> Ints:
        """The keys of so many pairs of `ends`, drawn evenly, or else of all. `untied_among` sifts them."""
        products = [(np.flatnonzero(senders), np.flatnonzero(receivers)) for senders, receivers in self.ends]
        if wanted is None or random is None:
            pairs = [[axis.ravel() for axis in np.meshgrid(*product)] for product in products]
        else:
            sizes = np.array([len(senders) * len(receivers) for senders, receivers in products], float)
            counts = random.multinomial(wanted, sizes / sizes.sum())
            pairs = [
                [random.choice(nodes, count) for nodes in product]
                for product, count in zip(products, counts, strict=True)
            ]
        return np.concatenate(
            [pair_keys(sources, targets, self.n_nodes, self.directed) for sources, targets in pairs]
        )

    def untied_among(self, keys: Ints) -> Ints:
        """The distinct keys, sorted, of those pairs that are observed and have no tie."""
        keys = distinct(keys)
        tied = contains(np.sort(pair_keys(self.sources, self.targets, self.n_nodes, self.directed)), keys)
        return np.asarray(keys[~tied & self.is_observed(*np.divmod(keys, self.n_nodes))])

    def undirected(self) -> "Observed":
        """A tie in either direction is a tie, and weights add. Without one, a pair that is half hidden is hidden."""
        if not self.directed:
            return self
        n_nodes = self.n_nodes
        keys, which = np.unique(pair_keys(self.sources, self.targets, n_nodes, False), return_inverse=True)
        silent = pairs_among(np.flatnonzero(self.receives & ~self.sends), self.side)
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
            self.side,
        )

    def without_absent_nodes(self) -> "Observed":
        seen = self.receives
        return self.renumbered(np.where(seen, np.cumsum(seen) - 1, -1), int(seen.sum()))

    def renumbered(self, position: Ints, n_nodes: int, side: Ints | None = None) -> "Observed":
        """Over other nodes. A new node is observed and has no ties; a node at -1 must be in no pair.

        Nodes keep their sides, and new ones are on side 0, unless `side` gives them all.
        """
        if side is None and self.side is not None:
            side = np.zeros(n_nodes, np.int8)
            side[position[position >= 0]] = self.side[position >= 0]
        flags = np.ones((2, n_nodes + 1), bool)
        flags[0, position], flags[1, position] = self.sends, self.receives
        ends = {
            name: position[getattr(self, name)]
            for name in ("sources", "targets", "hidden_sources", "hidden_targets")
        }
        return replace(self, n_nodes=n_nodes, sends=flags[0, :-1], receives=flags[1, :-1], side=side, **ends)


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
        np.empty(0, int),
        np.empty(0, int),
        graph.side_of,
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
        pairs = np.concatenate([pairs, pairs_among(silent, graph.side_of)])
    pairs = pairs[whole.is_observed(pairs[:, 0], pairs[:, 1])]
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
