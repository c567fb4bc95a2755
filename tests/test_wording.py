"""The words of a summary follow the facts: the pattern's name, and doubts about degrees and triangles."""

import networkx as nx
import numpy as np
import pytest

import factions as fx
from factions.blockmodel.naming import name_pattern, only_separates_degrees
from factions.fitting import triangles
from factions.fitting.running import Run
from factions.graph.observed import observe


def named(level, size=30, group_side=None):
    level = np.array(level, float)
    return name_pattern(level, np.sqrt(level * size**2 + 1) / size**2, np.full(len(level), size), group_side)


@pytest.mark.parametrize("k", [3, 8, 60])
def test_a_ring_of_small_cliques_is_assortative(k):
    beside = np.roll(np.eye(k), 1, axis=1)
    assert named(np.eye(k) + (beside + beside.T) / 16, size=4) == "assortative"


def test_groups_that_are_closer_to_another_group_are_not_assortative():
    assert named(0.02 + 0.3 * np.eye(8) + 0.5 * np.eye(8)[::-1]) == "mixed"
    one_exception = 0.02 + np.diag([0.3] * 9 + [-0.01])
    assert named(one_exception) == "assortative" and named(one_exception[6:, 6:]) == "mixed"


@pytest.mark.parametrize("pattern", fx.models.patterns.PATTERNS)
def test_ready_made_patterns_get_their_names(pattern):
    assert named(fx.models.patterns.block_pattern(pattern, 5, 0.5, 0.02), size=100) == pattern


@pytest.mark.parametrize(
    "rectangle, pattern",
    [
        ([[0.3]], "none"),
        ([[0.5, 0.05, 0.05], [0.05, 0.5, 0.3]], "assortative"),
        ([[0.9, 0.5], [0.4, 0.05]], "core-periphery"),
        ([[0.5, 0.5, 0], [0, 0.5, 0.5], [0.5, 0, 0.5]], "mixed"),
    ],
)
def test_two_modes_are_named_by_the_rectangle(rectangle, pattern):
    shape = np.shape(rectangle)
    level = np.pad(rectangle, ((0, shape[1]), (shape[0], 0)))
    assert named(level + level.T, group_side=np.repeat([0, 1], shape)) == pattern


def test_a_small_clique_beside_a_large_one_is_more_than_a_class_of_degree():
    labels, degrees = np.repeat([0, 1], [40, 5]), np.repeat([39, 4], [40, 5])
    assert not only_separates_degrees(labels, degrees, np.array([[1560, 1], [1, 20]]))
    assert only_separates_degrees(labels, degrees, np.array([[1540, 20], [20, 0]]))


def figures(network, labels):
    return triangles.small_world_figures(observe(network), labels, np.random.default_rng(0))


@pytest.mark.parametrize("n_nodes", [200, 3000])
def test_draws_have_the_clustering_and_modularity_of_a_small_world(n_nodes):
    ring, arcs = nx.watts_strogatz_graph(n_nodes, 8, 0.15, seed=0), np.arange(n_nodes) // 20
    found = figures(fx.read(ring), arcs)
    modularity = nx.community.modularity(ring, np.arange(n_nodes).reshape(-1, 20).tolist())
    assert found["modularity"] == pytest.approx(modularity)
    assert [found["clustering"], found["drawn"]] == pytest.approx(
        [nx.average_clustering(ring), modularity], abs=0.04
    )


def test_real_groups_raise_no_doubt_even_with_closed_triangles():
    graph, random = fx.models.planted_sbm(400, 4, 10, contrast=30).sample(), np.random.default_rng(0)
    closed, labels = graph.to_networkx(), np.arange(400) // 100
    for centre in random.choice(np.flatnonzero(graph.degrees > 1), 1500).tolist():
        closed.add_edge(*random.choice(list(closed[centre]), 2, replace=False).tolist())
    assert figures(graph, labels) is None and figures(fx.read(closed), labels) is None
    assert figures(fx.read(nx.ring_of_cliques(30, 4)), np.arange(120) // 4) is None
    karate = fx.example("karate")
    assert figures(karate, np.array([club == "Officer" for club in karate.truth.values()], int)) is None


def test_the_doubt_is_stored_with_the_result(tmp_path):
    result = fx.sbm(nx.watts_strogatz_graph(100, 6, 0.1, seed=1), restarts=1)
    triangles.with_triangle_check(result, Run(0)).save(tmp_path / "ring.factions")
    assert "Closed triangles alone" in fx.load(tmp_path / "ring.factions").summary()
