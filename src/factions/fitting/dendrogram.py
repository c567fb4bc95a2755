"""From a list of removals to the splits that they cause, and the modularity of every cut."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.graph.adjacency import Adjacency, adjacency
from factions.graph.graph import Graph
from factions.jit.kernel import kernel


class _Clusters(NamedTuple):
    """Disjoint sets of nodes, each a ring, named by one of its members."""

    owner: Ints
    next_member: Ints
    size: Ints
    out_strength: Floats
    in_strength: Floats


class Joins(NamedTuple):
    """A row for each edge that joined two clusters."""

    position: Ints  # of the edge, in the order given
    kept: Ints
    absorbed: Ints
    gain: Floats  # in modularity


@kernel
def _join(arcs: Adjacency, ends: Ints, share: Floats, clusters: _Clusters, joins: Joins) -> int:
    owner, count = clusters.owner, 0
    for position in range(len(ends)):
        kept, absorbed = owner[ends[position, 0]], owner[ends[position, 1]]
        if kept == absorbed:
            continue
        if clusters.size[kept] < clusters.size[absorbed]:
            kept, absorbed = absorbed, kept
        between, node = 0.0, absorbed
        for _ in range(clusters.size[absorbed]):
            for slot in range(arcs.start[node], arcs.stop[node]):
                if owner[arcs.neighbour[slot]] == kept:
                    between += share[arcs.edge[slot]]
            node = clusters.next_member[node]
        for _ in range(clusters.size[absorbed]):
            owner[node], node = kept, clusters.next_member[node]
        ring, outs, ins = clusters.next_member, clusters.out_strength, clusters.in_strength
        joins.position[count], joins.kept[count], joins.absorbed[count] = position, kept, absorbed
        joins.gain[count] = between - outs[kept] * ins[absorbed] - outs[absorbed] * ins[kept]
        ring[kept], ring[absorbed] = ring[absorbed], ring[kept]
        clusters.size[kept] += clusters.size[absorbed]
        outs[kept] += outs[absorbed]
        ins[kept] += ins[absorbed]
        count += 1
    return count


@dataclass(frozen=True)
class Dendrogram:
    """Built from the bottom up: put the edges back, the last removed first, and watch the pieces join."""

    n_nodes: int
    joins: Joins
    modularity: Floats  # after each number of joins, from none
    removals: Ints  # the fewest removals that undo each join; 0 if it was never undone

    @property
    def fewest(self) -> int:
        return self.n_nodes - len(self.removals)

    @property
    def most(self) -> int:
        return self.fewest + int(np.count_nonzero(self.removals))

    def modularity_at(self, k: Ints | int) -> Floats:
        return np.asarray(self.modularity[self.n_nodes - k])

    def removals_for(self, k: int) -> int:
        return 0 if k == self.fewest else int(self.removals[self.n_nodes - k])

    def labels(self, k: int) -> Ints:
        owner = np.arange(self.n_nodes)
        owner[self.joins.absorbed[: self.n_nodes - k]] = self.joins.kept[: self.n_nodes - k]
        while not np.array_equal(owner, owner[owner]):
            owner = owner[owner]
        return owner

    def linkage(self) -> Floats:
        """SciPy's format. Separate components join last; a join's height is its rank."""
        components = np.unique(self.labels(self.fewest)).tolist()
        pairs = list(zip(self.joins.kept.tolist(), self.joins.absorbed.tolist(), strict=True))
        pairs += [(components[0], other) for other in components[1:]]
        cluster, size = list(range(self.n_nodes)), [1] * self.n_nodes
        rows = []
        for rank, (kept, absorbed) in enumerate(pairs):
            size[kept] += size[absorbed]
            rows.append((*sorted((cluster[kept], cluster[absorbed])), rank + 1, size[kept]))
            cluster[kept] = self.n_nodes + rank
        return np.array(rows, np.float64).reshape(-1, 4)


def build_dendrogram(graph: Graph, strengths: Floats | None, removed: Ints) -> Dendrogram:
    n_nodes, n_edges = graph.n_nodes, graph.n_edges
    share = np.ones(n_edges) if strengths is None else strengths / strengths.max(initial=0.0)
    share /= share.sum() or 1.0
    outs, ins = (np.bincount(end, share, n_nodes).astype(float) for end in (graph.sources, graph.targets))
    if not graph.directed:
        outs, ins = (outs + ins) / 2, (outs + ins) / 2
    alone = -float((outs * ins).sum()) if n_edges else np.nan

    remains = np.ones(n_edges, bool)
    remains[removed] = False
    order = np.concatenate([np.flatnonzero(remains), removed[::-1]])
    ends = np.column_stack([graph.sources[order], graph.targets[order]])
    clusters = _Clusters(np.arange(n_nodes), np.arange(n_nodes), np.ones(n_nodes, np.int64), outs, ins)
    joins = Joins(*(np.zeros(n_nodes, kind) for kind in (np.int64, np.int64, np.int64, np.float64)))
    count = _join(
        adjacency(n_nodes, graph.sources, graph.targets, both_ways=True), ends, share, clusters, joins
    )
    joins = Joins(*(column[:count] for column in joins))
    removals = n_edges - joins.position
    modularity = np.round(alone + np.concatenate([[0.0], np.cumsum(joins.gain)]), 13) + 0.0
    return Dendrogram(n_nodes, joins, modularity, np.where(removals <= len(removed), removals, 0))
