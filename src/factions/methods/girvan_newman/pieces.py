"""The shrinking graph: its live edges, its connected pieces, and which edge goes next.

Each piece owns a run of the node list and a run of the edge list, and enters its best edge in a
tournament tree. So a removal costs nothing outside its own piece.
"""

from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints, offsets
from factions.graph.adjacency import Adjacency, adjacency
from factions.jit.kernel import helper, kernel
from factions.methods.girvan_newman.scores import Edges

TIE = 1e-10  # scores this close, relative to their size, are equal; wide enough that rescoring is rare
_OUT = -1.0  # the priority of an edge that is not in the tournament

PIECE = np.dtype(
    [
        ("first_node", np.int64),
        ("end_node", np.int64),
        ("first_edge", np.int64),
        ("end_edge", np.int64),
        ("peak", np.float64),  # its highest betweenness
        ("drift", np.float64),  # a bound on the rounding error in its scores
    ]
)


class Pieces(NamedTuple):
    outward: Adjacency
    inward: Adjacency  # the same arrays, in an undirected graph
    directed: bool
    sources: Ints
    targets: Ints
    scores: Floats
    weakness: Floats  # by edge: the least strength in the graph over its own
    nodes: Ints
    edges: Ints
    piece_of: Ints
    piece: Ints
    n_pieces: Ints  # one number
    tournament: Floats
    queue: Ints


def new_pieces(graph: Edges, components: Ints, weakness: Floats) -> Pieces:
    n_nodes, sources, targets = graph.n_nodes, graph.sources, graph.targets
    outward = adjacency(n_nodes, sources, targets, both_ways=not graph.directed)
    count = int(components.max()) + 1
    piece = np.zeros(n_nodes, PIECE)
    for kind, owners in (("node", components), ("edge", components[sources])):
        bounds = offsets(np.bincount(owners, minlength=count))
        piece[f"first_{kind}"][:count], piece[f"end_{kind}"][:count] = bounds[:-1], bounds[1:]
    return Pieces(
        outward,
        adjacency(n_nodes, targets, sources, both_ways=False) if graph.directed else outward,
        graph.directed,
        sources.astype(np.uint32),
        targets.astype(np.uint32),
        np.zeros(len(sources)),
        weakness,
        np.argsort(components, kind="stable").astype(np.uint32),
        np.argsort(components[sources], kind="stable").astype(np.uint32),
        components.astype(np.uint32),
        piece,
        np.array([count]),
        np.full(2 << len(sources).bit_length(), _OUT),
        np.zeros(n_nodes, np.uint32),
    )


@helper
def _enter(tournament: Floats, edge: int, priority: float) -> None:
    place = len(tournament) // 2 + edge
    tournament[place] = priority
    while place > 1:
        place //= 2
        tournament[place] = max(tournament[2 * place], tournament[2 * place + 1])


@helper
def next_edge(tournament: Floats, least_priority: float) -> int:
    """The first edge among those that tie for the top, or -1 if the top is too low."""
    if tournament[1] < least_priority * (1 - TIE):
        return -1
    place, bar = 1, tournament[1] * (1 - TIE)
    while place < len(tournament) // 2:
        place = 2 * place + (tournament[2 * place] < bar)
    return place - len(tournament) // 2


@kernel
def nominate(graph: Pieces, number: int) -> bool:
    """Enter a piece's best edge. Refuses, returning False, if rounding errors could have chosen it."""
    piece = graph.piece[number]
    edges = graph.edges[piece.first_edge : piece.end_edge]
    top = runner_up = peak = weakest = 0.0
    winner = len(graph.scores)
    for edge in edges:
        score, weakness = graph.scores[edge], graph.weakness[edge]
        peak, weakest = max(peak, score), max(weakest, weakness)
        if score * weakness >= top * (1 - TIE):  # rare once a high score has been seen
            runner_up = max(runner_up, min(top, score * weakness))
            if score * weakness > top:
                top, winner = score * weakness, int(edge)
    if piece.drift * weakest > top * TIE / 4:  # two scores' errors together stay within half a tie
        return False
    if runner_up >= top * (1 - TIE):
        for edge in edges:
            if edge < winner and graph.scores[edge] * graph.weakness[edge] >= top * (1 - TIE):
                winner = int(edge)
    piece.peak = peak
    if len(edges):
        _enter(graph.tournament, winner, top)
    return True


@helper
def _drop_arc(arcs: Adjacency, node: int, edge: int) -> None:
    arcs.stop[node] -= 1
    last = arcs.stop[node]
    for slot in range(arcs.start[node], last):
        if arcs.edge[slot] == edge:
            arcs.edge[slot], arcs.neighbour[slot] = arcs.edge[last], arcs.neighbour[last]
            break


@kernel
def unlink(graph: Pieces, edge: int) -> None:
    _drop_arc(graph.outward, graph.sources[edge], edge)
    _drop_arc(graph.inward, graph.targets[edge], edge)
    _enter(graph.tournament, edge, _OUT)
    piece = graph.piece[graph.piece_of[graph.sources[edge]]]
    piece.end_edge -= 1
    place = piece.first_edge
    while graph.edges[place] != edge:
        place += 1
    graph.edges[place] = graph.edges[piece.end_edge]


@helper
def split(graph: Pieces, edge: int) -> bool:
    """If nothing now joins the ends of an unlinked edge, give its source's side a new piece."""
    source, new = graph.sources[edge], graph.n_pieces[0]
    old = graph.piece_of[source]
    graph.piece_of[source], graph.queue[0] = new, source
    head, tail = 0, 1
    while head < tail and graph.piece_of[graph.targets[edge]] == old:
        node = graph.queue[head]
        head += 1
        for way in range(1 + graph.directed):
            arcs = graph.inward if way else graph.outward
            for slot in range(arcs.start[node], arcs.stop[node]):
                if graph.piece_of[arcs.neighbour[slot]] == old:
                    graph.piece_of[arcs.neighbour[slot]], graph.queue[tail] = new, arcs.neighbour[slot]
                    tail += 1
    if graph.piece_of[graph.targets[edge]] == new:
        for position in range(tail):
            graph.piece_of[graph.queue[position]] = old
        return False

    kept, parted = graph.piece[old], graph.piece[new]
    parted.first_node, parted.first_edge, parted.drift = kept.first_node, kept.first_edge, kept.drift
    nodes, edges = graph.nodes, graph.edges
    for place in range(kept.first_node, kept.end_node):
        if graph.piece_of[nodes[place]] == new:
            nodes[place], nodes[kept.first_node] = nodes[kept.first_node], nodes[place]
            kept.first_node += 1
    for place in range(kept.first_edge, kept.end_edge):
        if graph.piece_of[graph.sources[edges[place]]] == new:
            edges[place], edges[kept.first_edge] = edges[kept.first_edge], edges[place]
            kept.first_edge += 1
    parted.end_node, parted.end_edge = kept.first_node, kept.first_edge
    graph.n_pieces[0] += 1
    return True
