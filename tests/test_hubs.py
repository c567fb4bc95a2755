"""The shortcuts for nodes with very many ties or memberships, against the plain sums."""

import itertools

import numpy as np
import pytest

import factions as fx
from factions.graph.observed import observe, with_unobserved
from factions.methods.affiliation import community_kernels, node_moves, sweeping
from factions.methods.affiliation.editing import Editor
from factions.methods.affiliation.network import (
    BIGCLAM_PRICES,
    Community,
    as_communities,
    as_matrix,
    new_problem,
)


def problem_of(ties, n_nodes, hidden=()):
    graph = fx.read(list(ties), nodes=list(range(n_nodes)))
    graph = with_unobserved(graph, fx.Unobserved(pairs=list(hidden))) if hidden else graph
    assert list(graph.nodes) == list(range(n_nodes))
    return new_problem(observe(graph), True, BIGCLAM_PRICES)


def objective(problem, communities, background):
    data = problem.data
    strengths = as_matrix(communities, data.n_nodes).toarray().astype(float)
    rates = strengths @ strengths.T + background
    rates[data.hidden_sources, data.hidden_targets] = 0
    price = problem.network.listing[(strengths > 0).sum(axis=0)].sum()
    price -= problem.network.rebate * strengths.any(axis=1).sum()
    return np.log(np.expm1(rates[data.sources, data.targets])).sum() - np.triu(rates, 1).sum() - price


def cliques_around_a_hub(n_cliques, size):
    """Node 0 is in every clique."""
    return [[0, *range(1 + size * number, 1 + size * (number + 1))] for number in range(n_cliques)]


def ties_of(cliques):
    return [pair for clique in cliques for pair in itertools.combinations(clique, 2)]


def community(nodes, strength=1.0):
    return Community(np.array(nodes, np.uint32), np.full(len(nodes), strength, np.float32))


def test_a_crowded_row_gives_a_move_its_true_gain(monkeypatch):
    cliques, random = cliques_around_a_hub(node_moves.CROWDED + 10, 5), np.random.default_rng(0)
    hidden = [(0, clique[1]) for clique in cliques[::3]]
    problem = problem_of(sorted(set(ties_of(cliques)) - set(hidden)), 1 + 5 * len(cliques), hidden)
    start = [community(clique[: 6 - number % 2]) for number, clique in enumerate(cliques)]
    for _, strengths in start:
        strengths *= random.uniform(0.5, 1.5, len(strengths))
    rises = []

    def noting_the_rise(*arguments):
        rises.append(node_moves.move_nodes(*arguments))
        return rises[-1]

    monkeypatch.setattr(sweeping, "move_nodes", noting_the_rise)
    swept = as_communities(sweeping.sweep_matrix(problem, start, 1e-3, 1, random))
    assert [found.nodes.tolist() for found in swept] == cliques
    rise = objective(problem, swept, 1e-3) - objective(problem, start, 1e-3)
    assert sum(rises) == pytest.approx(rise, rel=1e-3)


def test_a_node_with_too_large_a_block_keeps_its_memberships(monkeypatch):
    cliques = cliques_around_a_hub(12, 5)
    problem, start = problem_of(ties_of(cliques), 61), [community(clique[:-1], 0.5) for clique in cliques]
    monkeypatch.setattr(sweeping, "_LARGEST_BLOCK", 12 * 60 - 1)
    swept = sweeping.sweep_matrix(problem, start, 1e-3, 3, np.random.default_rng(0))
    assert swept.toarray()[0].tolist() == [0.5] * 12
    assert [found.nodes.tolist() for found in as_communities(swept)] == cliques
    assert objective(problem, as_communities(swept), 1e-3) > objective(problem, start, 1e-3)


@pytest.mark.parametrize("n_hubs", [1, 2])
def test_a_seed_with_hubs_grows_into_its_clique_at_its_true_worth(n_hubs):
    n_nodes, clique = community_kernels._HUB_SLOTS + 500, range(9)
    spokes = [(hub, leaf) for hub in range(n_hubs) for leaf in range(9, n_nodes)]
    editor = Editor(problem_of([*ties_of([clique]), *spokes], n_nodes), np.random.default_rng(0))
    editor.reset([community(range(n_nodes), 0.01)])
    seed = np.arange(5, dtype=np.uint32)
    grown, worth = editor.grown(seed)
    assert grown.nodes.tolist() == list(clique)
    assert worth == pytest.approx(editor.shift(grown, 1), abs=1e-2)
    assert not editor._work.score.any()
    assert not editor._work.strength.any()


def test_unobserved_pairs_in_a_community_stay_within_the_scratch_space():
    """Once a star's ties are listed, its last leaves still have their unobserved pairs to go through."""
    n_nodes = 120
    hidden = [(60, leaf) for leaf in range(61, n_nodes)]
    ties = [(0, leaf) for leaf in range(1, 60)] + [(n_nodes - 2, n_nodes - 1)]
    problem = problem_of(ties, n_nodes, [*hidden, *[(1, leaf) for leaf in range(2, n_nodes)]])
    work = community_kernels.new_workspace(n_nodes, problem.data.n_edges)
    room = len(work.inner_edge)
    guarded = np.zeros(room + n_nodes, np.uint32)
    work = work._replace(inner_edge=guarded[:room])
    community_kernels.fit_rate(problem.network, work, *community(range(n_nodes)))
    assert not guarded[room:].any()
