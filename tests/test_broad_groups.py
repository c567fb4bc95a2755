"""Large networks with few short cycles, whose groups are grown from dealt labels."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sameness import assert_same_result
from scipy import sparse

import factions as fx
from factions.fitting.multilevel import objectives
from factions.fitting.multilevel.levels import spread
from factions.fitting.multilevel.network import new_search
from factions.fitting.multilevel.scales import Search
from factions.fitting.multilevel.squares import cycles_at
from factions.graph.observed import observe

K, SIZE = 12, 2200


def planted(rates, n_edges=265_000):
    random = np.random.default_rng(0)
    cells = random.choice(rates.size, n_edges, p=(rates / rates.sum()).ravel())
    ends = [group * SIZE + random.integers(SIZE, size=n_edges) for group in divmod(cells, len(rates))]
    graph = fx.read(pd.DataFrame({"source": ends[0], "target": ends[1]}), directed=False)
    return graph, (graph.ids.to_numpy() // SIZE).astype(np.uint32)


def ari(labels, truth):
    return fx.score(pd.Series(np.asarray(labels)), pd.Series(truth)).ari


@pytest.fixture(scope="module")
def clear():
    return planted(np.eye(K) * 0.7 + 0.3 / K)


def test_cycles_equal_those_listed():
    data = observe(fx.read(fx.example("lesmis").edges[["source", "target"]]))
    near = [set() for _ in range(data.n_nodes)]
    for one, other in zip(data.sources, data.targets, strict=True):
        near[one].add(other), near[other].add(one)
    weight, centres = np.random.default_rng(0).random(data.n_nodes), np.arange(0, data.n_nodes, 3)
    listed = [
        sum(
            weight[[centre, one, far, other]].prod()
            for one, other in itertools.permutations(near[centre], 2)
            for far in near[one] & near[other] - {centre}
        )
        for centre in centres
    ]
    assert cycles_at(new_search(data).level, weight, centres) == pytest.approx(listed, rel=1e-4, abs=1e-4)


def test_the_mass_is_that_of_the_planted_model_and_shows_a_merged_pair(clear):
    graph, truth = clear
    search = new_search(observe(graph))
    assert search._squares.mass == pytest.approx(1 + (K - 1) * 0.7**4, rel=0.05)
    assert search.are_broad(truth) and not search.are_broad(truth // 2)
    excess = search._squares.counts(np.maximum(truth, 1) - 1, search._scratch).excess
    assert np.flatnonzero(excess).tolist() == [0]


def test_labels_spread_to_the_nodes_nearest_their_seeds(clear):
    graph, seeds = clear[0], np.array([5, 9000, 20_000])
    ties = sparse.coo_array((np.ones(graph.n_edges), (graph.sources, graph.targets)), (graph.n_nodes,) * 2)
    steps = sparse.csgraph.shortest_path(ties, directed=False, unweighted=True, indices=seeds)
    labels = np.full(graph.n_nodes, 3)
    labels[seeds] = range(3)
    labels = spread(new_search(observe(graph)).level, labels, seeds, 5000)
    reached, nearest = np.flatnonzero(labels < 3), steps.min(axis=0)
    assert len(reached) == 5000 and (steps[labels[reached], reached] == nearest[reached]).all()
    assert nearest[reached].max() <= nearest[labels == 3].min()


def test_a_tally_in_parts_equals_one_in_turn(clear, monkeypatch):
    level, labels = new_search(observe(clear[0])).level, 2 * clear[1]
    in_parts = objectives.new_groups(level, labels)
    monkeypatch.setattr(objectives, "_SLOTS_WORTH_PARTS", np.inf)
    for found, expected in zip(in_parts, objectives.new_groups(level, labels), strict=True):
        np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("method", [fx.communities, fx.sbm])
@pytest.mark.usefixtures("threads_on_small_networks_too")
def test_broad_groups_are_found_by_any_number_of_workers(clear, method, monkeypatch):
    graph, truth = clear
    monkeypatch.setattr("factions.fitting.embedding.Smoother.embed", None)
    monkeypatch.setattr("factions.fitting.multilevel.scales.leiden", None)
    one, two = (method(graph, workers=workers) for workers in (1, 2))
    assert one.k == K and ari(one.labels, truth) > 0.995
    assert one.to_frame().equals(two.to_frame())


def test_checks_after_the_sampling_equal_those_alongside_it(monkeypatch):
    alongside = fx.sbm(fx.example("lesmis"))
    monkeypatch.setattr("factions.methods.sbm.fit._MOST_EDGES_ALONGSIDE", 0)
    assert_same_result(fx.sbm(fx.example("lesmis")), alongside)


@pytest.mark.parametrize("sign", [1, -1])
def test_parts_too_faint_for_the_cycles_are_still_found(sign):
    pair = 0.4 + sign * 0.2 * np.array([[1, -1], [-1, 1]])
    graph, truth = planted(np.kron(np.eye(K // 2), pair) + 0.2 / K, 300_000)
    result = fx.sbm(graph)
    assert result.k == K and ari(result.labels, truth) > 0.85


def test_groups_that_are_not_dense_are_left_to_the_full_search():
    graph, _ = planted(np.kron(np.eye(K // 2), [[0, 1], [1, 0]]) * 0.7 + 0.3 / K)
    assert new_search(observe(graph)).broad_groups(np.random.default_rng(0)) is None


@pytest.mark.parametrize("seed", range(4))
def test_small_groups_are_not_lost_in_large_ones(seed):
    random, sizes = np.random.default_rng(0), np.array([4000, 2000, 1000, 200, 100])
    truth = np.repeat(np.arange(len(sizes)), sizes)
    sources, anywhere = random.integers(len(truth), size=(2, 45_000))
    inside = (sizes.cumsum() - sizes)[truth[sources]] + random.integers(sizes[truth[sources]])
    targets = np.where(random.random(len(sources)) < 0.3, anywhere, inside)
    graph = fx.read(pd.DataFrame({"source": sources, "target": targets}), directed=False)
    result = fx.communities(graph, restarts=1, seed=seed)
    assert result.k == len(sizes) and ari(result.labels, truth[graph.ids]) > 0.95


def test_a_search_that_collapses_is_followed_by_the_eigenvectors(clear, monkeypatch):
    graph, truth = clear

    monkeypatch.setattr(Search, "first_groups", lambda *_: truth // (K // 2))
    monkeypatch.setattr(Search, "spectral_groups", lambda *_: truth)
    # The shortest description is lost, and a sound but coarse split of the start remains.
    monkeypatch.setattr(Search, "shortest", lambda _, labels, __: labels * np.uint32(labels is truth))
    assert fx.communities(graph).k == K
