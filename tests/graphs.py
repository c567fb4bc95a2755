"""Seeded graphs that several tests use."""

import random
from fractions import Fraction

import networkx as nx

TIED_LENGTHS = [
    Fraction(1, 10),
    Fraction(2, 10),
    Fraction(3, 10),
    Fraction(1, 3),
    Fraction(1, 6),
    Fraction(1, 2),
]


def awkward_graph(seed, most_nodes):
    """Directed or not, often disconnected and full of ties, with exact lengths and strengths."""
    draw = random.Random(seed)
    n, directed = draw.randint(4, most_nodes), seed % 2 == 1
    shape = draw.choice(
        [
            nx.gnm_random_graph(n, draw.randint(n // 2, 2 * n), seed),
            nx.gnm_random_graph(n, draw.randint(n, 2 * n), seed),
            nx.convert_node_labels_to_integers(nx.grid_2d_graph(2 + n % 2, n // 3)),
            nx.disjoint_union(nx.cycle_graph(n // 2 + 1), nx.wheel_graph(n // 2 + 1)),
        ]
    )
    graph = nx.DiGraph() if directed else nx.Graph()
    graph.add_nodes_from(shape)
    for u, v in shape.edges:
        for pair in draw.choice([[(u, v)], [(v, u)], [(u, v), (v, u)]]):
            length = draw.choice(TIED_LENGTHS)
            graph.add_edge(*pair, exact=length, km=float(length), power=draw.randint(1, 3))
    return graph


def edge_values(graph, name):
    """By edge, in the orientation that factions uses."""
    return {
        (u, v) if graph.is_directed() else (min(u, v), max(u, v)): Fraction(data.get(name, 1))
        for u, v, data in graph.edges(data=True)
    }


def diamonds(count):
    return [(3 * i + a, 3 * i + b) for i in range(count) for a, b in ((0, 1), (0, 2), (1, 3), (2, 3))]


def groups(result):
    return sorted("".join(sorted(map(str, community))) for community in result.communities)
