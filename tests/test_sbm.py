import itertools
import json

import networkx as nx
import numpy as np
import pytest

import factions as fx
from factions.models import SBM, planted_partition, planted_sbm
from factions.priors.prior import PATTERNS


@pytest.mark.parametrize(
    ("pattern", "family", "directed"),
    list(itertools.product(PATTERNS, ("bernoulli", "poisson", "normal"), (False, True))),
)
def test_planted_patterns_are_recovered(pattern, family, directed):
    k = 2 if pattern == "core-periphery" else 3
    graph = planted_sbm(300, k, 70, pattern=pattern, family=family, directed=directed).sample()
    result = fx.sbm(graph, restarts=1)
    assert (result.k, result.pattern, result.family) == (k, pattern, family)
    assert fx.score(result, graph.truth).nmi > 0.95
    assert (
        result.log_likelihood
        > planted_sbm(300, k, 70, pattern=pattern, family=family, directed=directed).log_likelihood(graph) - 5
    )


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("presence", [0.08, 1])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_groups_that_differ_only_in_their_weights(pattern, presence, directed):
    blocks = fx.models.block_pattern(pattern, 3, 11, 5)
    size = 40 if presence == 1 else 100
    graph = SBM([size] * 3, blocks, family="normal", presence=presence, directed=directed).sample()
    result = fx.sbm(graph, restarts=1)
    assert (result.k, result.pattern) == (3, pattern)
    assert fx.score(result, graph.truth).nmi > 0.95
    assert fx.sbm(graph, family="bernoulli").k == 1


def test_groups_that_differ_only_in_the_spread_of_their_weights():
    graph = SBM([100, 100], np.zeros((2, 2)), family="normal", sd=[[1, 4], [4, 1]], presence=0.2).sample()
    result = fx.sbm(graph)
    assert fx.score(result, graph.truth).nmi > 0.95
    assert "mixed by weight" in result.summary()


@pytest.mark.parametrize("offset", [-50, 0, 100])
def test_a_hierarchy_of_weights_is_ordered_wherever_their_zero_lies(offset):
    blocks = offset + 3 * np.triu(np.ones((3, 3)), 1)
    result = fx.sbm(SBM([40] * 3, blocks, family="normal", presence=0.4, directed=True).sample())
    assert (result.k, result.pattern) == (3, "ordered")
    assert "heavier ties" in result.summary()


@pytest.mark.parametrize("seed", range(5))
def test_a_chain_as_dense_between_neighbours_as_inside_is_ordered(seed):
    blocks = [[0.3, 0.3, 0.01], [0.3, 0.3, 0.3], [0.01, 0.3, 0.3]]
    assert fx.sbm(SBM([60] * 3, blocks).sample(seed)).pattern == "ordered"


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_unit_of_the_weights_does_not_matter(unit):
    edges = planted_sbm(60, 2, 15, family="normal").sample().edges
    plain, scaled = fx.sbm(edges), fx.sbm(edges.assign(weight=edges.weight * unit))
    assert (scaled.communities, scaled.family) == (plain.communities, plain.family)
    assert scaled.model.sd / unit == pytest.approx(plain.model.sd)


def test_a_core_that_is_nothing_but_higher_degrees_is_still_found():
    graph = SBM([250, 750], [[0.1, 0.02], [0.02, 0.004]]).sample()
    result = fx.sbm(graph)
    assert (result.k, result.pattern, result.separates_degrees) == (2, "core-periphery", True)


def test_more_groups_than_the_square_root_of_the_edges():
    assert fx.sbm(nx.ring_of_cliques(300, 6)).k == 300


def test_degree_correction_is_chosen_when_degrees_vary():
    model = planted_sbm(1500, 3, 20, degree_spread=0.9)
    graph = model.sample()
    result = fx.sbm(graph)
    assert (result.k, result.degree_corrected) == (3, True)
    assert np.corrcoef(result.model.propensity, model.propensity)[0, 1] > 0.95
    assert result.model.sample().n_edges == pytest.approx(graph.n_edges, rel=0.03)
    assert not fx.sbm(planted_sbm(600, 3, 20).sample()).degree_corrected


@pytest.mark.parametrize("kind", ["plain", "heavy", "ratings", "geometric", "lognormal", "cauchy"])
def test_random_graphs_have_one_group(kind):
    for seed in range(4):
        random = np.random.default_rng(seed)
        propensity = random.pareto(1.5, 200) + 1 if kind == "heavy" else np.ones(200)
        graph = SBM([200], [[0.05]], propensity=np.minimum(propensity / propensity.mean(), 4.4)).sample(seed)
        size = graph.n_edges
        weights = {
            "ratings": random.integers(1, 6, size),
            "geometric": random.geometric(0.3, size),
            "lognormal": random.lognormal(0, 1.5, size),
            "cauchy": random.standard_cauchy(size),
        }
        result = fx.sbm(graph.edges.assign(weight=weights[kind]) if kind in weights else graph)
        assert result.k == 1
        assert "no structure" in result.summary()


def test_probabilities_are_honest_near_the_limit():
    graph = planted_partition(4000, 2, 8, 1.35 * 2 * 8**0.5).sample()
    result = fx.sbm(graph, k=2)
    right = np.mean(result.labels == list(graph.truth.values()))
    assert max(right, 1 - right) > 0.8
    assert result.membership.max(axis=1).mean() == pytest.approx(max(right, 1 - right), abs=0.04)
    assert "faint" in result.summary()


@pytest.mark.parametrize("k", ["auto", 3, 12])
def test_the_long_table_has_the_probability_of_each_label(k):
    result = fx.sbm(planted_sbm(300, 3, 7).sample(), k)
    assert result.membership.sum(axis=1).to_numpy() == pytest.approx(1)
    of_labels = result.membership.to_numpy()[np.arange(len(result.labels)), result.labels]
    assert (of_labels == result.to_frame().membership).all() and of_labels.min() > 0


def test_complete_bipartite():
    assert set(fx.sbm(nx.complete_bipartite_graph(10, 10), k=2).communities) == {
        frozenset(range(10)),
        frozenset(range(10, 20)),
    }


def test_karate_says_that_it_only_separates_degrees():
    karate = fx.example("karate")
    result = fx.sbm(karate)
    assert (result.communities[1], result.degree_corrected) == ({0, 1, 2, 32, 33}, False)
    assert "only separate nodes with many ties from those with few" in result.summary()
    assert fx.score(result.assortative_alternative, karate.truth).nmi > 0.65


@pytest.mark.parametrize("corrected", [False, True])
@pytest.mark.parametrize("directed", [False, True])
def test_unobserved_pairs_are_not_absent_ties(directed, corrected):
    graph = SBM([120], [[0.3]], directed=directed).sample()
    gap = list(itertools.product(range(40), range(40, 80)))
    hidden = set(gap)
    with_hole = fx.read(
        [edge for edge in graph.edges.itertuples(index=False) if edge not in hidden], directed=directed
    )
    assert fx.sbm(with_hole, degree_corrected=corrected).k > 1
    result = fx.sbm(with_hole, degree_corrected=corrected, unobserved=fx.Unobserved(pairs=gap))
    assert result.k == 1
    assert result.model.edge_probability(gap).mean() == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize("corrected", [False, True])
def test_non_respondents_are_placed_by_the_ties_they_receive(corrected):
    graph = planted_sbm(200, 2, 25, directed=True).sample()
    silent = list(range(0, 200, 4))
    answers = fx.read(graph.edges[~graph.edges.source.isin(silent)], directed=True)
    result = fx.sbm(answers, degree_corrected=corrected, unobserved=fx.Unobserved(senders=silent, nodes=[1]))
    assert result.k == 2
    assert fx.score(result, {node: graph.truth[node] for node in silent}).nmi == 1
    assert result.membership.loc[1].tolist() == pytest.approx([0.5, 0.5], abs=0.01)


def test_the_values_of_unobserved_pairs_do_not_matter():
    edges = fx.example("lesmis").edges
    hidden = fx.Unobserved(pairs=edges.iloc[::5, :2])
    changed = edges.assign(weight=np.where(edges.index % 5, edges.weight, 99))
    assert fx.sbm(edges, unobserved=hidden).membership.equals(fx.sbm(changed, unobserved=hidden).membership)


def test_a_start_is_never_made_worse():
    first = fx.sbm(fx.example("lesmis"), restarts=12)
    assert (
        fx.sbm(fx.example("lesmis"), start=first, restarts=1, seed=5).description_length
        <= first.description_length + 1e-6
    )


@pytest.mark.usefixtures("threads_on_small_networks_too")
def test_workers_and_row_order_change_nothing():
    edges = fx.example("lesmis").edges
    assert fx.sbm(edges, workers=1).membership.equals(fx.sbm(edges[::-1], workers=3).membership)


def test_the_edge_of_a_range_is_flagged():
    graph = planted_sbm(400, 4, 30).sample()
    assert "a larger one may" in fx.sbm(graph, range(2, 4)).summary()
    assert "a smaller one may" in fx.sbm(graph, range(6, 9)).summary()
    result = fx.sbm(graph, range(2, 9, 2))
    assert (result.k, "edge of the range" in result.summary()) == (4, False)
    assert result.selection.k[result.selection.description_length.idxmin()] == 4


@pytest.mark.parametrize("k", ["auto", 1, 2, "all"])
@pytest.mark.parametrize("structure", ["auto", "assortative"])
@pytest.mark.parametrize(
    "shape",
    [
        nx.empty_graph(4),
        nx.path_graph(2),
        nx.star_graph(30),
        nx.complete_graph(6),
        list(nx.complete_bipartite_graph(5, 5).edges),
        nx.DiGraph([(0, 1), (0, 2), (3, 3)]),
        [(0, 1, -1.5), (1, 2, 1e30), (3, 4, 0)],
        [(0, 1, 2), (1, 2, 10**6)],
    ],
    ids=str,
)
def test_no_input_gives_nan(shape, structure, k):
    graph = fx.read(shape)
    result = fx.sbm(graph, graph.n_nodes if k == "all" else k, structure=structure, restarts=1)
    assert k == "auto" or result.k == (graph.n_nodes if k == "all" else k)
    numbers = [
        result.description_length,
        result.log_likelihood,
        *result.membership.to_numpy().flat,
        *result.blocks.to_numpy().flat,
    ]
    assert np.isfinite(numbers).all()
    assert "nan" not in result.summary()


@pytest.mark.parametrize(
    ("weight", "options", "message"),
    [
        (1, {"k": 4}, "more than the network's 3 nodes"),
        (-1, {"family": "poisson"}, "-1 is negative"),
        (0.5, {"family": "poisson"}, "0.5 is fractional"),
        (1, {"family": "gamma"}, "family must be one of"),
        (1, {"unobserved": fx.Unobserved(nodes=["z"])}, "unobserved names 'z'"),
        (1, {"family": "normal", "unobserved": fx.Unobserved(nodes=["b"])}, "no tie was observed"),
        (1, {"start": {"z": 0}}, "start names 'z'"),
    ],
)
def test_bad_requests(weight, options, message):
    with pytest.raises(fx.InputError, match=message):
        fx.sbm([("a", "b", weight), ("b", "c", 2)], **options)


def test_start_and_unobserved_from_files(shell, write):
    shell("generate", "sbm", "-n", 200, "-k", 2, "--directed", "-o", "net.csv")
    write("target,source\n1,0\n*,5\n,7\n", "gaps.csv")
    run = shell(
        "sbm", "net.csv", "--start", "net-truth.csv", "--unobserved", "gaps.csv", "--save", "fit", "--json"
    )
    assert json.loads(run.stdout)["k"] == 2
    assert fx.load("fit").graph.unobserved == fx.Unobserved([("0", "1")], ["7"], ["5"])
    assert json.loads(shell("score", "fit", "net-truth.csv", "--json").stdout)["nmi"] > 0.9


@pytest.mark.usefixtures("threads_on_small_networks_too")
def test_a_given_k_does_not_join_two_faint_groups_and_split_another():
    result = fx.sbm(planted_sbm(2000, 4, 5).sample(seed=7), 4, seed=7, workers=1)
    assert result.labels[result.labels >= 0].value_counts().between(400, 600).all()
