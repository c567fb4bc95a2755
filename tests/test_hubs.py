"""The shortcuts for nodes with very many ties or memberships, against the plain sums."""

import itertools

import numpy as np
import pytest
from naive import affiliation_objective as objective

import factions as fx
from factions.graph.observed import observe, with_unobserved
from factions.methods.affiliation import community_kernels, node_moves, sweeping
from factions.methods.affiliation.background import Background
from factions.methods.affiliation.editing import Editor
from factions.methods.affiliation.lists import Community, alone, packed
from factions.methods.affiliation.move_kernels import DELETE
from factions.methods.affiliation.problem import new_problem


def editor_of(ties, n_nodes, hidden=(), start=()):
    graph = fx.read(list(ties), nodes=list(range(n_nodes)))
    graph = with_unobserved(graph, fx.Unobserved(pairs=list(hidden))) if hidden else graph
    assert list(graph.nodes) == list(range(n_nodes))
    problem = new_problem(observe(graph), soft=True, corrected=False)
    editor = Editor(problem, problem.forms[0], np.random.default_rng(0), packed(start))
    editor.background = Background(1e-3)
    return editor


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
    start = [community(clique[: 6 - number % 2]) for number, clique in enumerate(cliques)]
    for _, strengths in start:
        strengths *= random.uniform(0.5, 1.5, len(strengths))
    editor = editor_of(sorted(set(ties_of(cliques)) - set(hidden)), 1 + 5 * len(cliques), hidden, start)
    rows = editor.listed().matrix(1 + 5 * len(cliques)).toarray()
    assert editor.rates == pytest.approx((rows @ rows.T)[tuple(editor.problem.ends)])
    rises = []

    def noting_the_rise(*arguments):
        rises.append(node_moves.move_nodes(*arguments))
        return rises[-1]

    monkeypatch.setattr(sweeping, "move_nodes", noting_the_rise)
    swept = sweeping.swept(editor, packed(start), 1)
    assert [found.nodes.tolist() for found in swept.apart()] == cliques
    rise = objective(editor, swept) - objective(editor, packed(start))
    assert sum(rises) == pytest.approx(rise, rel=1e-3)


def test_a_node_with_too_large_a_block_keeps_its_memberships(monkeypatch):
    cliques = cliques_around_a_hub(12, 5)
    start = [community(clique[:-1], 0.5) for clique in cliques]
    editor = editor_of(ties_of(cliques), 61, start=start)
    monkeypatch.setattr(sweeping, "_LARGEST_BLOCK", 12 * 60 - 1)
    swept = sweeping.swept(editor, packed(start), 3)
    assert swept.matrix(61).toarray()[0].tolist() == [0.5] * 12
    assert [found.nodes.tolist() for found in swept.apart()] == cliques
    assert objective(editor, swept) > objective(editor, packed(start))


@pytest.mark.parametrize("n_hubs", [1, 2])
def test_a_seed_with_hubs_grows_into_its_clique_at_its_true_worth(n_hubs):
    n_nodes, clique = community_kernels._HUB_SLOTS + 500, range(9)
    spokes = [(hub, leaf) for hub in range(n_hubs) for leaf in range(9, n_nodes)]
    editor = editor_of([*ties_of([clique]), *spokes], n_nodes)
    editor.reset(packed([community(range(n_nodes), 0.01)]))
    addition = editor.grown(packed([community(range(5))]))
    assert sorted(addition.added.nodes) == list(clique)
    editor.apply(addition, np.array([0]))
    worth = -editor.weighed(DELETE, editor.numbered, alone(np.array([1]))).gain
    assert addition.gain == pytest.approx(worth, abs=1e-2)
    assert not editor._work.score.any()
    assert not editor._work.strength.any()


def test_unobserved_pairs_in_a_community_stay_within_the_scratch_space():
    """Once a star's ties are listed, its last leaves still have their unobserved pairs to go through."""
    n_nodes = 120
    hidden = [(60, leaf) for leaf in range(61, n_nodes)]
    ties = [(0, leaf) for leaf in range(1, 60)] + [(n_nodes - 2, n_nodes - 1)]
    editor = editor_of(ties, n_nodes, [*hidden, *[(1, leaf) for leaf in range(2, n_nodes)]])
    work = community_kernels.new_workspace(n_nodes, editor.floors)
    room = len(work.inner_edge)
    guarded = np.zeros(room + n_nodes, np.uint32)
    editor._work = work._replace(inner_edge=guarded[:room])
    editor.fitted(packed([community(range(n_nodes))]))
    assert not guarded[room:].any()
