import random

import igraph
import naive
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from graphs import awkward_graph, diamonds, edge_values, groups
from scipy.cluster import hierarchy

import factions as fx
from factions.graph.rewiring import rewired

TRIANGLES = [(0, 1), (1, 2), (0, 2), (3, 4), (4, 5), (3, 5)]


@pytest.mark.parametrize("recompute", [True, False])
@pytest.mark.parametrize("seed", range(48))
def test_removals_equal_the_reference(seed, recompute):
    graph = awkward_graph(seed, 11)
    length, weight = [None, "km"][seed // 2 % 2], [None, "power"][seed // 4 % 2]
    lengths, strengths = edge_values(graph, length and "exact"), edge_values(graph, weight)
    expected = naive.removals(list(graph), lengths, strengths, graph.is_directed(), recompute)
    result = fx.girvan_newman(
        fx.read(graph, weight=weight), directed=graph.is_directed(), length=length, recompute=recompute
    )
    found = result.removals
    assert list(zip(found.source, found.target, strict=True)) == [edge for edge, _ in expected]
    assert found.betweenness.tolist() == pytest.approx([float(score) for _, score in expected], rel=1e-10)

    for k, removals, modularity in result.cuts.itertuples(index=False):
        left = graph.copy()
        left.remove_edges_from(edge for edge, _ in expected[:removals])
        communities = result.cut(k).communities
        assert set(communities) == set(map(frozenset, nx.connected_components(left.to_undirected())))
        assert modularity == pytest.approx(
            nx.community.modularity(graph, communities, weight=weight), abs=1e-12
        )
    assert result.modularity == result.cuts.modularity.max()


def assert_each_removal_had_the_top_score(graph, removals, every, length=None):
    peer = igraph.Graph.from_networkx(graph)
    for step, (source, target, betweenness) in enumerate(removals.itertuples(index=False)):
        edge = peer.get_eid(source, target)
        if step % every == 0:
            scores = peer.edge_betweenness(weights=length)
            assert scores[edge] == pytest.approx(max(scores), rel=1e-9)
            assert scores[edge] == pytest.approx(betweenness, rel=1e-9)
        peer.delete_edges([edge])


@pytest.mark.parametrize("length", [None, "km"])
@pytest.mark.parametrize("directed", [False, True])
def test_a_long_run_does_not_drift(directed, length):
    graph = nx.gnm_random_graph(200, 600, seed=3, directed=directed)
    nx.set_edge_attributes(graph, {edge: 1 + sum(edge) % 3 for edge in graph.edges}, "km")
    assert_each_removal_had_the_top_score(
        graph, fx.girvan_newman(graph, directed=directed, length=length).removals, 11, length
    )


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.usefixtures("threads_on_small_networks_too")
def test_threaded_steps_are_right_and_ignore_the_worker_count(directed):
    graph = nx.gnm_random_graph(2500, 9000, seed=4, directed=directed)
    one, three = (
        fx.girvan_newman(graph, directed=directed, max_removals=6, workers=count).removals for count in (1, 3)
    )
    pd.testing.assert_frame_equal(one, three, check_exact=True)
    assert_each_removal_had_the_top_score(graph, one, 5)


def test_removals_survive_too_many_paths():
    edges = diamonds(1000)
    for source, target, betweenness in fx.girvan_newman(edges, max_removals=3).removals.itertuples(
        index=False
    ):
        assert betweenness == pytest.approx(fx.edge_betweenness(edges).betweenness.max(), rel=1e-10)
        edges.remove((source, target))


@pytest.mark.parametrize(
    ("threshold", "expected"),
    [
        (12, ["ABC", "DEFG"]),
        (5, ["AC", "B", "DEFG"]),
        (4.5, ["AC", "B", "DEFG"]),
        (4, ["AC", "B", "D", "EFG"]),
        (13, ["ABCDEFG"]),
    ],
)
def test_the_textbook_scored_once(threshold, expected):
    assert groups(fx.girvan_newman(fx.example("textbook"), recompute=False, threshold=threshold)) == expected


def test_a_threshold_stops_rescoring_when_the_top_falls_below_it():
    result = fx.girvan_newman(fx.example("textbook"), threshold=4)
    assert groups(result) == ["ABC", "DEFG"]
    assert len(result.removals) == 1


def test_a_threshold_applies_to_betweenness_over_strength():
    assert groups(fx.girvan_newman([(0, 1, 2), (1, 2, 10), (2, 3, 10)], threshold=1.5)) == ["0", "123"]


def test_a_weak_tie_goes_first():
    assert groups(fx.girvan_newman([(0, 1, 1), (1, 2, 10), (2, 3, 10)], k=2)) == ["0", "123"]


def test_a_length_is_never_also_the_weight():
    result = fx.girvan_newman([(0, 1, 1), (1, 2, 10), (2, 3, 10)], k=2, length="weight")
    assert groups(result) == ["01", "23"]
    assert result.modularity == pytest.approx(1 / 6)


def test_the_four_cube_goes_as_one_tie():
    assert fx.girvan_newman(nx.hypercube_graph(4), recompute=False, threshold=8).k == 16


def test_row_order_changes_nothing():
    rows = fx.example("textbook").edges.to_numpy().tolist()
    expected = fx.girvan_newman(rows, k=3)
    for seed in range(10):
        draw = random.Random(seed)
        result = fx.girvan_newman([draw.sample(row, 2) for row in draw.sample(rows, len(rows))], k=3)
        assert result.communities == expected.communities
        assert result.removals.equals(expected.removals)


def test_the_uncut_graph_can_be_best():
    result = fx.girvan_newman(TRIANGLES)
    assert (groups(result), result.modularity) == (["012", "345"], 0.5)
    assert fx.girvan_newman(nx.complete_graph(5)).k == 1


def test_no_edges():
    result = fx.girvan_newman(nx.empty_graph(3))
    assert groups(result) == ["0", "1", "2"]
    assert np.isnan(result.modularity)
    assert "Modularity is undefined" in result.summary()


def test_the_summary_compares_with_chance():
    assert "chance does as well" in fx.girvan_newman(nx.gnm_random_graph(100, 200, seed=0)).summary()
    assert "stronger than chance" in fx.girvan_newman(fx.example("karate")).summary()


@pytest.mark.parametrize("directed", [False, True])
def test_rewiring_keeps_degrees_and_stays_simple(directed):
    shape = nx.gnm_random_graph(30, 90, seed=0, directed=directed)
    for sources, targets in zip(*rewired(fx.read(shape), 3, np.random.default_rng(0)), strict=True):
        copy = type(shape)(zip(sources.tolist(), targets.tolist(), strict=True))
        assert dict(copy.degree) == dict(shape.degree)
        assert not nx.number_of_selfloops(copy)
        assert sum(shape.has_edge(*edge) for edge in copy.edges) < 40


@pytest.mark.parametrize("recompute", [True, False])
def test_a_small_k_stops_early(recompute):
    result = fx.girvan_newman(fx.example("karate"), k=2, recompute=recompute)
    whole = fx.girvan_newman(fx.example("karate"), recompute=recompute)
    assert result.communities == whole.cut(2).communities
    assert len(result.removals) == whole.cuts.removals[1]
    with pytest.raises(fx.InputError, match="stopped at 2"):
        result.cut(3)


def test_a_range_takes_its_best_cut():
    assert fx.girvan_newman(fx.example("karate"), k=range(2, 9)).k == 5
    assert fx.girvan_newman(fx.example("karate"), k=range(2, 5)).k == 4


def test_scipy_reads_the_linkage():
    result = fx.girvan_newman(nx.disjoint_union(nx.karate_club_graph(), nx.path_graph(3)))
    assert hierarchy.is_valid_linkage(result.linkage)
    for k in (2, 3, 7):
        clusters = hierarchy.fcluster(result.linkage, k, "maxclust")
        assert {frozenset(np.flatnonzero(clusters == c)) for c in set(clusters)} == set(
            result.cut(k).communities
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 1}, "has 2 components"),
        ({"k": 7}, "more than the network's 6 nodes"),
        ({"k": 0}, "at least 1"),
        ({"k": 2.5}, "whole number"),
        ({"k": 2, "threshold": 1}, "not both"),
        ({"threshold": float("nan")}, "finite"),
        ({"max_removals": -1}, "at least 0"),
        ({"workers": 0}, "workers"),
    ],
)
@pytest.mark.usefixtures("threads_on_small_networks_too")
def test_impossible_requests(options, message):
    with pytest.raises(fx.InputError, match=message):
        fx.girvan_newman(TRIANGLES, **options)


def test_negative_strengths_are_refused():
    with pytest.raises(fx.InputError, match="b - c has -1"):
        fx.girvan_newman([("a", "b", 1), ("b", "c", -1)])
