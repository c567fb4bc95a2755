import itertools

import numpy as np
import pandas as pd
import pytest

import factions as fx
from factions.graph.observed import with_unobserved
from factions.models import AGM, BigCLAM

COVER, CHANCES = [{0, 1, 2, 3}, {2, 3, 4, 5}, {3, 5}], [0.6, 0.3, 0.95]
STRENGTHS = np.array([[1, 0], [0.5, 0], [0.4, 2], [0, 0.3], [0, 1], [2.5, 0.1], [0, 0], [0, 0]])


def model_and_chance(kind, epsilon, directed):
    def by_agm(u, v):
        shared = [1 - p for members, p in zip(COVER, CHANCES, strict=True) if {u, v} <= members]
        return 1 - np.prod(shared) if shared else epsilon

    if kind == "agm":
        return AGM(COVER, CHANCES, epsilon=epsilon, nodes=range(8), directed=directed), by_agm
    model = BigCLAM(STRENGTHS, epsilon=epsilon, directed=directed)
    return model, lambda u, v: 1 - (1 - epsilon) * np.exp(-STRENGTHS[u] @ STRENGTHS[v])


@pytest.mark.parametrize(
    ("kind", "epsilon", "directed"), list(itertools.product(("agm", "bigclam"), (0, 0.2), (False, True)))
)
def test_probabilities_likelihoods_and_samples(kind, epsilon, directed):
    model, chance = model_and_chance(kind, epsilon, directed)
    pairs = list((itertools.permutations if directed else itertools.combinations)(range(8), 2))
    expected = [chance(*pair) for pair in pairs]
    assert model.edge_probability(pairs) == pytest.approx(expected)

    graph = model.sample(3)
    tied = set(graph.edges.itertuples(index=False, name=None))
    logs = {pair: np.log(chance(*pair) if pair in tied else 1 - chance(*pair)) for pair in pairs}
    assert model.log_likelihood(graph) == pytest.approx(sum(logs.values()))
    partly = with_unobserved(graph, fx.Unobserved(pairs=[(0, 1), (0, 7)], nodes=[4], senders=[2, 6]))
    seen = [
        pair
        for pair in pairs
        if pair not in [(0, 1), (0, 7), (2, 6)] and 4 not in pair and not (directed and pair[0] in (2, 6))
    ]
    assert model.log_likelihood(partly) == pytest.approx(sum(logs[pair] for pair in seen))

    counts = np.zeros((8, 8))
    for seed in range(500):
        sample = model.sample(seed)
        counts[sample.sources, sample.targets] += 1
    assert counts[tuple(np.transpose(pairs))] / 500 == pytest.approx(expected, abs=0.08)


def test_certain_and_impossible_ties():
    model = AGM([{"a", "b", "c"}], 1, epsilon=0)
    assert (model.sample().n_edges, model.sample().truth) == (3, [{"a", "b", "c"}])
    assert model.log_likelihood(model.sample()) == 0
    assert model.log_likelihood([("a", "b")]) == -np.inf
    assert model.log_likelihood([("a", "b"), ("b", "c"), ("a", "c"), ("c", "outsider")]) == -np.inf


@pytest.mark.parametrize("planted", [fx.models.planted_agm, fx.models.planted_bigclam])
def test_the_dials(planted):
    graph = planted(20_000, 100, 12, overlap=0.8, size_spread=0.7).sample()
    sizes = [len(members) for members in graph.truth]
    assert sum(sizes) == 36_000
    assert np.std(np.log(sizes)) == pytest.approx(0.55, abs=0.15)
    assert graph.degrees.mean() == pytest.approx(12, rel=0.05)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: AGM(COVER, [0.5, 1.2, 0.1]), r"p must be finite in \[0, 1\]"),
        (lambda: AGM(COVER, [0.5, 0.5]), "each of the 3 communities"),
        (lambda: AGM(COVER, 0.5, nodes=range(5)), "communities names '5'"),
        (lambda: AGM(COVER, 0.5, epsilon=-1), "epsilon"),
        (lambda: AGM(COVER, 0.5).edge_probability([(0, 9)]), "pairs names '9'"),
        (lambda: BigCLAM(-STRENGTHS), "not negative"),
        (lambda: BigCLAM([1, 2]), "a row for each node"),
        (lambda: fx.bigclam([(0, 1, -2)]), "positive weights"),
        (lambda: fx.agm([(0, 1)], start=[{0, 7}]), "start names '7'"),
    ],
)
def test_bad_parameters(make, message):
    with pytest.raises(fx.InputError, match=message):
        make()


@pytest.mark.parametrize("labelled", [dict, pd.Series])
def test_a_labelled_p_follows_the_names_of_the_communities(labelled):
    model = AGM({"b": {1, 2}, "a": {3, 4}}, labelled({"a": 0.1, "b": 0.9}))
    assert model.edge_probability([(1, 2), (3, 4)]) == pytest.approx([0.9, 0.1])


@pytest.mark.parametrize("count", [3, np.int64(3)])
def test_nodes_as_a_count(count):
    assert AGM([{1, 2}], 0.5, nodes=count).nodes == BigCLAM(np.ones((3, 1)), nodes=count).nodes == (0, 1, 2)


def test_nodes_are_refused_beside_a_mapping():
    with pytest.raises(fx.InputError, match="already name its nodes"):
        BigCLAM({"a": [1], "b": [1]}, nodes=["a", "b", "c"])
