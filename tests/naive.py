"""Slow, obvious references for the fast code. Those for betweenness are in exact fractions."""

from fractions import Fraction
from itertools import product

import numpy as np


def betweenness(nodes, lengths, directed):
    """`lengths` maps each edge to a Fraction. Straight from the definition, over all pairs."""
    arcs = [(u, v, (u, v)) for u, v in lengths] + [(v, u, (u, v)) for u, v in lengths if not directed]
    distance = {(v, v): Fraction(0) for v in nodes} | {(u, v): lengths[edge] for u, v, edge in arcs}
    for via, s, t in product(nodes, repeat=3):
        if (s, via) in distance and (via, t) in distance:
            through = distance[s, via] + distance[via, t]
            distance[s, t] = min(distance.get((s, t), through), through)
    paths = {}
    for s, t in sorted(distance, key=distance.get):
        parents = [
            u for u, v, edge in arcs if v == t and distance.get((s, u)) == distance[s, t] - lengths[edge]
        ]
        paths[s, t] = 1 if s == t else sum(paths[s, u] for u in parents)
    scores = dict.fromkeys(lengths, Fraction(0))
    for (u, v, edge), (s, t) in product(arcs, distance):
        reaches = (s, u) in distance and (v, t) in distance
        if reaches and distance[s, u] + lengths[edge] + distance[v, t] == distance[s, t]:
            scores[edge] += Fraction(paths[s, u] * paths[v, t], paths[s, t] * (1 if directed else 2))
    return scores


def removals(nodes, lengths, strengths, directed, recompute):
    """Each edge and its betweenness, in removal order. A tie goes to the first edge."""
    left, order = dict(lengths), []
    scores = betweenness(nodes, left, directed)
    while left:
        edge = max(sorted(left), key=lambda edge: scores[edge] / strengths[edge])
        order.append((edge, scores[edge]))
        del left[edge]
        if recompute:
            scores = betweenness(nodes, left, directed)
    return order


def affiliation_objective(editor, communities):
    """Pair by pair, at the editor's background and prices, and but for terms that those fix."""
    data, network = editor.problem.data, editor.network
    strengths = np.zeros((data.n_nodes, communities.k))
    for column, (nodes, values) in enumerate(communities.apart()):
        strengths[nodes, column] = values
    rates = strengths @ strengths.T
    pairs = np.triu_indices(data.n_nodes, 1)
    ties = np.log(np.expm1(rates[data.sources, data.targets]) + editor.floors).sum()
    price = network.listing[(strengths > 0).sum(axis=0)].sum() - network.rebate * strengths.any(axis=1).sum()
    return ties - rates[pairs] @ data.is_observed(*pairs) - price
