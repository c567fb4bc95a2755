"""How many groups the block model gives by default, and what its summary says of them."""

import networkx as nx
import numpy as np
import pytest

import factions as fx
from factions.models import SBM, planted_partition, planted_sbm

FINER, BIN, TRIANGLES = "finer than the communities", "of unconnected pieces", "Closed triangles alone"


def test_communities_are_not_sliced_by_degree():
    lfr = nx.LFR_benchmark_graph(
        1000, 2.5, 1.5, 0.2, average_degree=15, max_degree=50, min_community=20, max_community=100, seed=0
    )
    planted = {frozenset(lfr.nodes[node]["community"]) for node in lfr}
    result = fx.sbm(list(lfr.edges))
    assert result.degree_corrected
    assert abs(result.k - len(planted)) <= 1
    assert fx.score(result, list(planted)).ari > 0.95
    assert not any(words in result.summary() for words in (FINER, BIN, TRIANGLES))


@pytest.mark.parametrize("sizes", [[15, 45], [50, 150]], ids=str)
def test_a_core_and_its_periphery_stay_groups(sizes):
    graph = SBM(sizes, np.array([[12, 4], [4, 0.8]]) / sizes[0]).sample()
    result = fx.sbm(graph)
    assert (result.k, result.pattern) == (2, "core-periphery")
    assert fx.score(result, graph.truth).ari > 0.9
    assert BIN not in result.summary()


def test_the_earlier_model_can_be_asked_for():
    result = fx.sbm(fx.example("karate"), 1, degree_law="histogram", degree_corrected=True)
    assert result.description_length == pytest.approx(222.890131)


@pytest.mark.parametrize(("count", "size"), [(30, 4), (200, 4), (200, 3)])
def test_separate_cliques_are_a_group_each(count, size):
    assert fx.sbm(nx.caveman_graph(count, size), restarts=1).k == count


def test_cliques_are_assortative():
    assert fx.sbm(nx.ring_of_cliques(30, 4)).pattern == "assortative"
    unequal = nx.disjoint_union(nx.complete_graph(40), nx.complete_graph(5))
    unequal.add_edge(0, 40)
    result = fx.sbm(unequal)
    assert (result.k, result.pattern, result.separates_degrees) == (2, "assortative", False)


def test_groups_that_are_tied_more_to_another_are_not_assortative():
    blocks = np.kron(np.eye(2), [[0.3, 0.7], [0.7, 0.3]]) + 0.02
    result = fx.sbm(SBM([30] * 4, blocks).sample())
    assert (result.k, result.pattern, result.n_communities) == (4, "mixed", 2)
    assert FINER in result.summary()


def test_nodes_without_ties_are_in_no_group():
    result = fx.sbm(fx.read(planted_sbm(90, 3, 15).sample().edges, nodes=list(range(93))))
    assert (result.k, result.unassigned) == (3, (90, 91, 92))
    assert result.membership.loc[90].tolist() == pytest.approx([1 / 3] * 3)


def test_a_bin_is_named_wherever_it_moves(tmp_path):
    network = nx.planted_partition_graph(3, 40, 0.3, 0.02, seed=0)
    network.add_edges_from((200 + 2 * pair, 201 + 2 * pair) for pair in range(40))
    result = fx.sbm(list(network.edges)).align({0: "first", 200: "pairs"})
    result.save(tmp_path / "fit.factions")
    assert f"Group pairs is a bin {BIN}, 40 in all" in fx.load(tmp_path / "fit.factions").summary()
    assert BIN not in fx.sbm(nx.complete_bipartite_graph(10, 10)).summary()


def test_slices_of_correlated_variables_point_to_their_communities():
    random = np.random.default_rng(0)
    values = 0.7 * random.normal(size=(200, 3))[:, np.arange(60) % 3] + random.normal(size=(200, 60))
    correlations = np.triu(np.corrcoef(values.T), 1)
    result = fx.sbm(correlations + correlations.T)
    assert (result.n_communities or result.k) == 3


def test_a_small_world_is_said_to_be_one():
    assert TRIANGLES in fx.sbm(nx.watts_strogatz_graph(300, 8, 0.1, seed=0), restarts=1).summary()


def test_a_small_margin_is_inconclusive():
    results = [fx.sbm(planted_partition(40, 2, 6, 9).sample(seed), restarts=1) for seed in range(16)]
    close = [result for result in results if result.runner_up[1] < 4]
    assert {result.k for result in close} == {1, 2}
    for result in close:
        assert "inconclusive" in result.summary()
        assert "no structure" not in result.summary()
        assert f"{result.runner_up[0]} group" in result.summary()
        assert any(f"k={result.runner_up[0]}" in doubt for doubt in result.to_dict()["doubts"])
