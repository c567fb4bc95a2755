import igraph
import naive
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from graphs import awkward_graph, diamonds, edge_values

import factions as fx
from factions.methods.girvan_newman import searcher


def scores(g, **options):
    return {(u, v): value for u, v, value in fx.edge_betweenness(g, **options).itertuples(index=False)}


def with_lengths(pairs, lengths):
    return pd.DataFrame(
        [(*pair, km) for pair, km in zip(pairs, lengths, strict=True)], columns=["a", "b", "km"]
    )


def test_textbook_scores():
    assert list(scores(fx.example("textbook")).values()) == [5, 1, 5, 12, 4.5, 4, 4.5, 1.5, 1.5]


@pytest.mark.parametrize("length", [None, "km"])
@pytest.mark.parametrize("seed", range(30))
def test_equals_the_definition(seed, length):
    graph = awkward_graph(seed, 40 if seed < 6 else 14)
    expected = naive.betweenness(list(graph), edge_values(graph, length and "exact"), graph.is_directed())
    assert scores(graph, length=length) == pytest.approx(
        {e: float(v) for e, v in expected.items()}, rel=1e-12
    )


@pytest.mark.parametrize("length", [None, "km"])
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.usefixtures("threads_on_small_networks_too")
def test_large_graphs_agree_with_igraph_for_any_workers(directed, length):
    graph = igraph.Graph.from_networkx(nx.gnm_random_graph(1500, 3500, seed=1, directed=directed))
    graph.es["km"] = np.random.default_rng(0).integers(1, 5, graph.ecount())
    found = scores(graph, length=length, workers=1)
    assert [found[edge] for edge in graph.get_edgelist()] == pytest.approx(
        graph.edge_betweenness(weights=length)
    )
    assert found == scores(graph, length=length, workers=3)


LENGTHS = {
    "whole": lambda random, count: random.integers(1, 4, count).astype(float),
    "tenths": lambda random, count: random.integers(1, 9, count) / 10,
    "real": lambda random, count: random.lognormal(0, 2, count),
    "thirds, which tie only after rounding": lambda random, count: random.integers(1, 4, count) / 3,
}


@pytest.mark.parametrize("kind", LENGTHS)
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.usefixtures("threads_on_small_networks_too")
def test_searches_by_length_in_lanes_equal_single_ones(monkeypatch, kind, directed):
    random, outcomes, in_lanes = np.random.default_rng(0), [], searcher.credit_by_fronts
    monkeypatch.setattr(
        searcher, "credit_by_fronts", lambda *call: outcomes.append(in_lanes(*call)) or outcomes[-1]
    )
    for shape in (
        nx.grid_2d_graph(6, 40),
        nx.gnm_random_graph(150, 900, 1),
        nx.gnm_random_graph(200, 260, 1),
    ):
        pairs = random.permuted(np.array(nx.convert_node_labels_to_integers(shape).edges), axis=1)
        graph = fx.read(with_lengths(pairs, LENGTHS[kind](random, len(pairs))), directed=directed)
        monkeypatch.setattr(searcher, "_WORTH_LANES", 1)
        found = scores(graph, length="km", workers=1)
        monkeypatch.setattr(searcher, "_WORTH_LANES", np.inf)
        assert found == pytest.approx(scores(graph, length="km"), rel=1e-11)
    assert not all(outcomes) if kind.startswith("thirds") else np.mean(outcomes) > 0.5


def test_a_grid_agrees_with_igraph():
    graph = igraph.Graph.Lattice([15, 20], circular=False)
    found = scores(graph)
    assert [found[edge] for edge in graph.get_edgelist()] == pytest.approx(graph.edge_betweenness())


@pytest.mark.parametrize("count", [1024, 1100])
def test_more_paths_than_a_float_holds(count):
    found, n = scores(diamonds(count)), 3 * count + 1
    for i in range(count):
        left, right = 3 * i + 1, n - 3 * i - 3
        assert found[3 * i, 3 * i + 1] == left * right / 2 + left + 0.5
        assert found[3 * i + 2, 3 * i + 3] == left * right / 2 + right + 0.5


def test_too_many_paths_inside_one_block():
    count = 1100
    found = scores(fx.read(diamonds(count), directed=True))
    for i in range(count):
        assert found[3 * i, 3 * i + 1] == (3 * i + 1) * (1 + (3 * (count - i) - 2) / 2)


@pytest.mark.parametrize(
    ("lengths", "expected"),
    [
        ((0.1, 0.2, 0.3), [1.5, 1.5, 0.5]),
        ((1e-12, 2e-12, 3e-12), [1.5, 1.5, 0.5]),
        ((1e11, 1e11, 2e11 + 1), [2, 2, 0]),
        ((1e300, 1e300, 2e300), [1.5, 1.5, 0.5]),
    ],
)
def test_paths_tie_exactly_when_their_lengths_do(lengths, expected):
    pairs = [(0, 1), (1, 2), (0, 2)]
    found = scores(with_lengths(pairs, lengths), length="km")
    assert [found[pair] for pair in pairs] == expected


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("lengths", [(1e6, 1e-5, 1e6), (1e17, 1, 1e17)])
def test_a_short_edge_is_not_lost_beside_long_ones(lengths, directed):
    graph = fx.read(with_lengths([(0, 1), (1, 2), (2, 3)], lengths), directed=directed)
    assert list(scores(graph, length="km").values()) == [3, 4, 3]


@pytest.mark.parametrize("seed", range(12))
def test_lengths_of_wildly_different_sizes(seed):
    graph = awkward_graph(seed, 12)
    for number, (_, _, data) in enumerate(graph.edges(data=True)):
        data["km"] = [1e17, 1.0, 2.0][(number * 7 + seed) % 3]
    expected = naive.betweenness(list(graph), edge_values(graph, "km"), graph.is_directed())
    assert scores(graph, length="km") == pytest.approx({e: float(v) for e, v in expected.items()})


@pytest.mark.parametrize("bad", ["0", "-1", "nan", "inf", "", "far"])
@pytest.mark.parametrize("column", ["km", "weight"])
def test_a_bad_length_is_refused_by_its_line(write, column, bad):
    with pytest.raises(fx.InputError, match="line 3"):
        fx.edge_betweenness(write(f"source,target,{column}\na,b,1\nb,c,{bad}\nb,c,1\n"), length=column)


def test_repeated_lengths_take_the_minimum(write):
    for column in ("km", "weight"):
        path = write(f"source,target,{column}\na,b,1\nb,c,1\na,c,5\nc,a,1\n")
        assert set(scores(path, length=column).values()) == {1}


def test_an_unknown_length_lists_the_columns(write):
    with pytest.raises(fx.InputError, match=r"no column 'miles'.*km"):
        fx.edge_betweenness(write("source,target,km\na,b,1\n"), length="miles")


def test_the_four_cube_is_one_tie():
    assert set(scores(nx.hypercube_graph(4)).values()) == {8}


@pytest.mark.parametrize("length", [None, "km"])
@pytest.mark.parametrize("directed", [False, True])
def test_sampling_is_unbiased_with_honest_errors(directed, length):
    shape = nx.gnm_random_graph(400, 900, seed=2, directed=directed)
    nx.set_edge_attributes(shape, {edge: 1 + sum(edge) % 3 for edge in shape.edges}, "km")
    graph = fx.read(shape)
    exact = fx.edge_betweenness(graph, length).betweenness.to_numpy()
    runs = [fx.edge_betweenness(graph, length, samples=100, seed=seed) for seed in range(40)]
    estimates, errors = (np.array([run[name] for run in runs]) for name in ("betweenness", "standard_error"))
    assert np.abs(estimates.mean(axis=0) - exact).sum() < 0.05 * exact.sum()
    assert (errors**2).mean() == pytest.approx(estimates.var(axis=0, ddof=1).mean(), rel=0.1)
    assert (np.abs(estimates - exact) <= 2 * errors + 1e-9).mean() > 0.8
    everything = fx.edge_betweenness(graph, length, samples=400)
    assert everything.betweenness.to_numpy() == pytest.approx(exact)
    assert not everything.standard_error.any()


def test_the_textbook_explanation():
    steps = fx.explain_betweenness(fx.example("textbook"), root="E")
    assert steps.levels.to_dict() == {"E": 0, "D": 1, "F": 1, "B": 2, "G": 2, "A": 3, "C": 3}
    assert steps.path_counts.to_dict() == dict.fromkeys("ABCDEF", 1) | {"G": 2}
    assert steps.node_credits.dropna().to_dict() == {"A": 1, "C": 1, "G": 1, "B": 3, "D": 4.5, "F": 1.5}
    credits = {"".join(edge): credit for edge, credit in steps.edge_credits.items()}
    assert credits == {"BA": 1, "BC": 1, "DB": 3, "DG": 0.5, "FG": 0.5, "ED": 4.5, "EF": 1.5}
    within = steps.edges[steps.edges.kind == "within a level"]
    assert sorted(within.source + within.target) == ["AC", "DF"]


@pytest.mark.parametrize("seed", range(6))
def test_explanations_add_up_to_betweenness(seed):
    graph = fx.read(awkward_graph(seed, 14))
    summed = dict.fromkeys(scores(graph), 0.0)
    for root in graph.nodes:
        for edge, credit in fx.explain_betweenness(graph, root).edge_credits.items():
            summed[edge if graph.directed else tuple(sorted(edge))] += credit / (1 if graph.directed else 2)
    assert summed == pytest.approx(scores(graph))


def test_an_explanation_keeps_huge_counts_exact():
    assert fx.explain_betweenness(diamonds(1100), 0).path_counts[3300] == 2**1100


def test_an_unknown_root_is_refused():
    with pytest.raises(fx.InputError, match="root names 'Z'"):
        fx.explain_betweenness(fx.example("textbook"), "Z")
