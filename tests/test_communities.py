"""`communities` and `leiden`, and the multilevel search under both."""

import itertools
import math
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import factions as fx
from factions.blockmodel.layers import new_problem
from factions.blockmodel.partition import Partition
from factions.fitting.chance import chance_modularity
from factions.fitting.multilevel.leiden import leiden
from factions.fitting.multilevel.levels import RECEIVED, SENT, coarsened, compact, new_scratch
from factions.fitting.multilevel.moves import Proposals, propose
from factions.fitting.multilevel.network import new_search
from factions.fitting.multilevel.objectives import new_groups, saving
from factions.fitting.multilevel.strengths import with_strength
from factions.graph.observed import observe
from factions.methods.sbm.assortative import Pieces

KARATE = fx.example("karate")


def network(pairs, weights=None, **options):
    table = pd.DataFrame(pairs, columns=["source", "target"])
    return fx.read(table if weights is None else table.assign(weight=weights), **options)


def cliques(count, size, ring=False):
    pairs = [
        pair for at in range(count) for pair in itertools.combinations(range(at * size, (at + 1) * size), 2)
    ]
    return pairs + [(at * size, ((at + 1) * size + 1) % (count * size)) for at in range(count * ring)]


def pairs_of(graph):
    return np.column_stack([graph.sources, graph.targets])


def noise(seed, n=120, degree=10, spread=0.0):
    propensity = np.random.default_rng(seed).lognormal(0, spread, n)
    return fx.models.SBM([n], [[degree / n]], propensity=propensity / propensity.mean()).sample(seed)


def agreement(result, groups):
    return fx.score(result, dict(enumerate(groups))).ari


def assert_connected(result):
    whole = result.graph.to_networkx().to_undirected()
    assert result.k and all(nx.is_connected(whole.subgraph(members)) for members in result.communities)


def small_search(kind, random):
    pairs = pairs_of(fx.models.planted_sbm(40, 4, 10).sample(int(random.integers(99))))
    pairs = pairs[pairs.sum(axis=1) % 2 == 1] if kind == "two modes" else pairs
    weights = {"weighted": random.uniform(0.2, 2, len(pairs)), "signed": random.normal(1, 1, len(pairs))}.get(
        kind
    )
    pairs = np.where(pairs[:, :1] % 2, pairs, pairs[:, ::-1])
    ties = observe(network(pairs, weights, two_mode=kind == "two modes"))
    return ties, new_search(ties)


def slow_evidence(ties, level, labels):
    """Pair by pair, from Poisson likelihoods."""
    weights = np.zeros((ties.n_nodes,) * 2)
    weights[ties.sources, ties.targets] = 1 if ties.weights is None else ties.weights
    above, same = np.triu(np.ones(weights.shape, bool), 1), labels[:, None] == labels

    def gain(values, expected, cell, sign):
        tied, chance = values[cell].sum(), expected[cell].sum()
        is_allowed = sign * (tied - chance) > 0
        return (tied * math.log(tied / chance) if tied else 0) - tied + chance if is_allowed else 0

    expected = np.outer(level.totals[:, SENT], level.totals[:, RECEIVED])
    expected, positive, negative = expected + expected.T, np.maximum(weights, 0), np.maximum(-weights, 0)
    assert expected[above].sum() == pytest.approx(positive.sum())
    np.testing.assert_allclose(
        expected.sum(axis=1) - expected.diagonal(), (positive + positive.T).sum(axis=1), 0.01
    )
    total = sum(gain(positive, expected, above & same & (labels == group), 1) for group in set(labels))
    total += gain(positive, expected, above & ~same, -1)
    if negative.any():
        by_node = (negative + negative.T).sum(axis=1)
        expected = np.outer(by_node, by_node) / by_node.sum() / 2
        total += gain(negative, expected, same, -1) + gain(negative, expected, ~same, 1)
    return total


@pytest.mark.parametrize("kind", ["plain", "weighted", "signed", "two modes"])
def test_the_gain_and_every_move_match_a_full_recomputation(kind):
    random = np.random.default_rng(0)
    ties, search = small_search(kind, random)
    level, objective, scratch = search.level, search.objective, new_scratch(search.level)
    pieces = search.first_groups(random, fewest=12)
    evidence = saving(level, pieces, objective)[0]
    assert evidence / objective.precision == pytest.approx(slow_evidence(ties, level, pieces), rel=1e-5)
    for part in (level, coarsened(level, pieces, scratch)):
        nodes = np.arange(len(part.start), dtype=np.uint32)
        groups = new_groups(part, compact(random.integers(5, size=len(nodes))))
        offers = Proposals(nodes, nodes.copy(), np.empty(len(nodes)))
        propose(part, groups, objective, scratch.get(), offers, True)
        before = np.subtract(*saving(part, groups.label, objective))
        assert np.isfinite(offers.gain).sum() > len(nodes) / 2
        for node in nodes[np.isfinite(offers.gain)]:
            after = np.where(nodes == node, offers.group, groups.label)
            assert np.subtract(*saving(part, after, objective)) - before == pytest.approx(
                offers.gain[node], abs=1e-4
            )
    ladder = search.ladder(pieces)
    for step, gain in enumerate(ladder.gain):
        labels = compact(ladder.merges.labels(pieces.max() + 1, step))[pieces]
        assert search.gain(labels) == pytest.approx(gain, abs=1e-3)


def test_the_karate_club_and_the_monks():
    monks = fx.example("sampson")
    clubs, factions = fx.communities(KARATE), fx.communities(monks)
    assert clubs.k == 2 and clubs.p_value < 0.01 and fx.score(clubs, KARATE.truth).ari > 0.85
    assert factions.k == 3 and fx.score(factions, monks.truth).ari > 0.8
    assert "33, 32, " in clubs.summary() and "nodes: 0, 1, " in clubs.summary()  # the most central come first


@pytest.mark.parametrize(
    ("count", "size", "ring"), [(30, 4, False), (200, 4, False), (200, 3, False), (200, 5, True)]
)
def test_equal_cliques_stay_apart(count, size, ring):
    assert agreement(fx.communities(cliques(count, size, ring)), np.arange(count * size) // size) == 1


def test_a_thousand_planted_groups():
    random, groups = np.random.default_rng(0), np.arange(15_000) // 15
    inside = np.array(cliques(1000, 15))
    pairs = np.r_[inside[random.random(len(inside)) < 0.6], random.integers(15_000, size=(12_000, 2))]
    result = fx.communities(network(pairs))
    assert result.k == 1000 and agreement(result, groups) > 0.99


@pytest.mark.parametrize(("inside", "near", "far"), [(0.4, 0.06, 0.005), (0.3, 0.03, 0.01)])
def test_both_levels_of_a_hierarchy(inside, near, far):
    blocks = np.where(
        np.eye(16), inside, np.where(np.arange(16)[:, None] // 4 == np.arange(16) // 4, near, far)
    )
    result = fx.communities(fx.models.SBM([40] * 16, blocks).sample())
    levels = result.levels
    assert (
        agreement(levels[16], np.arange(640) // 40) > 0.97
        and agreement(levels[4], np.arange(640) // 160) > 0.97
    )
    assert levels[result.k].equals(result.labels.rename(result.k))
    for finer, coarser in itertools.pairwise(levels):
        assert finer > coarser and (levels.groupby(finer)[coarser].nunique() == 1).all()
    for k in (1, 2, 3, 5, 16, 20):
        assert result.cut(k).k == k
        assert_connected(result.cut(k))
    assert result.cut(5).cut("auto").labels.equals(result.labels)
    with pytest.raises(fx.InputError, match="fit again with k=600"):
        result.cut(600)


@pytest.mark.parametrize("kind", ["plain", "tiny", "sparse", "hubs", "skewed", "busy", "returned"])
def test_noise_is_one_group(kind):
    def graph(seed):
        sizes = {"tiny": {"n": 30, "degree": 5}, "sparse": {"degree": 2}, "hubs": {"spread": 1.0}}
        random, pairs = np.random.default_rng(seed), pairs_of(noise(seed, **sizes.get(kind, {})))
        if kind == "returned":
            return network(np.r_[pairs, pairs[random.random(len(pairs)) < 0.6, ::-1]], directed=True)
        busy = 1 + random.poisson(3 * random.lognormal(0, 1, 120)[pairs].prod(axis=1))
        return network(pairs, {"skewed": random.lognormal(0, 1.5, len(pairs)), "busy": busy}.get(kind))

    found = [fx.communities(graph(seed)) for seed in range(10)]
    assert sum(result.k == 1 for result in found) >= 9
    assert "no structure" in min(found, key=lambda result: result.k).summary()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "draw",
    [
        lambda seed: nx.random_labeled_tree(2000, seed=seed),
        lambda seed: nx.barabasi_albert_graph(500, 1, seed=seed),
        lambda seed: noise(seed, 2000, 2).largest_component(),
    ],
    ids=["tree", "grown tree", "giant component"],
)
def test_being_connected_is_no_evidence_of_groups(draw, seed):
    assert fx.communities(draw(seed)).k == 1


def test_separate_stars_are_separate_groups():
    assert fx.communities(nx.disjoint_union_all([nx.star_graph(15)] * 8)).k == 8


@pytest.mark.parametrize(("n", "degree"), [(300, 10), (1000, 5), (1000, 20)])
def test_ties_returned_by_chance_make_no_groups(n, degree):
    assert fx.communities(nx.fast_gnp_random_graph(n, degree / n, seed=0, directed=True)).k == 1


@pytest.mark.parametrize(("share", "heavy"), [(0.01, 2), (0.02, 10), (0.1, 2)])
def test_rare_heavy_ties_make_no_groups(share, heavy):
    pairs = pairs_of(noise(0, 1000, 10))
    weights = np.where(np.random.default_rng(0).random(len(pairs)) < share, heavy, 1)
    assert fx.communities(network(pairs, weights)).k == 1


@pytest.mark.parametrize("spread", [0, 0.3, 0.7])
@pytest.mark.parametrize("rate", [0.05, 0.4, 3])
@pytest.mark.parametrize("is_complete", [True, False])
def test_small_counts_among_busy_and_quiet_nodes_make_no_groups(is_complete, rate, spread):
    random, pairs = np.random.default_rng(0), np.array(cliques(1, 60)) if is_complete else pairs_of(noise(0))
    activity = random.lognormal(0, spread, 120)[pairs].prod(axis=1)
    assert fx.communities(network(pairs, 1 + random.poisson(rate * activity))).k == 1


def test_a_chance_tree_of_heavy_ties_does_not_pay_in_a_large_network():
    ties = observe(noise(0, 100_000))
    counts = np.random.default_rng(0).geometric(0.6, ties.n_edges).astype(float)
    search = new_search(with_strength(replace(ties, weights=counts), "ranks"), min_size=3)
    random = np.random.default_rng(0)
    labels = search.polished(search.settled(leiden(search.level, random, 2500)), random)
    assert search.gain(labels) <= search.floor[0]


def test_the_strongest_ties_must_beat_shuffled_weights():
    pairs = pairs_of(noise(0, 30_000, 12))
    assert fx.communities(network(pairs, np.random.default_rng(0).lognormal(0, 1.5, len(pairs)))).k == 1


def test_groups_too_faint_to_pay_are_not_reported_as_single_nodes():
    pairs = np.array(cliques(1, 30))
    counts = 1 + np.random.default_rng(1).poisson(np.where(np.ptp(pairs % 6, axis=1), 0.1, 0.8))
    assert fx.communities(network(pairs, counts)).k <= 15


@pytest.mark.parametrize("k", [15, range(10, 20)])
def test_a_given_k_is_kept_when_time_runs_out(k):
    graph = fx.models.planted_partition(10_000, 15, 10, 1.35 * 15 * 10**0.5).sample(1)
    assert fx.communities(graph, k, time_limit=1e-3).k in np.atleast_1d(k)


def test_a_given_k_is_fitted_and_flagged_in_noise():
    result = fx.communities(noise(0), 3)
    assert result.k == 3 and "Chance does as well" in result.summary()
    assert_connected(result)


def test_groups_that_show_only_in_weights_or_only_in_signs():
    random, groups = np.random.default_rng(0), np.arange(120) % 3
    pairs = pairs_of(noise(0, degree=40))
    is_inner = groups[pairs[:, 0]] == groups[pairs[:, 1]]
    activity = random.lognormal(0, 1, 120)[pairs].prod(axis=1)
    assert (
        agreement(fx.communities(network(pairs, activity * random.lognormal(is_inner, 0.4))), groups) > 0.95
    )
    # Friends are chosen at random, and enemies only from other groups.
    is_friend = random.random(len(pairs)) < 0.3
    kept = is_friend | ~is_inner
    assert agreement(fx.communities(network(pairs[kept], np.where(is_friend, 1.0, -1.0)[kept])), groups) > 0.9


@pytest.mark.parametrize("n_rows", [200, 2000])
def test_three_factors_in_a_correlation_matrix(n_rows):
    random = np.random.default_rng(0)
    table = 0.7 * np.repeat(random.normal(size=(n_rows, 3)), 20, axis=1) + random.normal(size=(n_rows, 60))
    assert agreement(fx.communities(np.corrcoef(table.T)), np.arange(60) // 20) == 1


@pytest.mark.parametrize(("n_hubs", "reach"), [(2, 1.0), (8, 0.3)])
def test_hubs_that_reach_every_group_hide_none(n_hubs, reach, tmp_path):
    random, groups = np.random.default_rng(0), np.arange(400) // 50
    plain = pairs_of(fx.models.SBM([50] * 8, 0.002 + 0.11 * np.eye(8)).sample())
    spokes = np.argwhere(random.random((n_hubs, 400)) < reach) + np.array([400, 0])
    result = fx.communities(network(np.r_[plain, spokes]))
    assert agreement(result.labels.drop(range(400, 400 + n_hubs)).to_dict(), groups) > 0.9
    result.save(tmp_path / "saved")
    assert "hubs counted for less" in fx.load(tmp_path / "saved").summary()
    guided = fx.communities(result.graph, 8, prior=fx.Prior(members={0: "a", 50: "b"}))
    assert fx.score(guided, result).ari > 0.9
    assert fx.communities(network(np.r_[pairs_of(noise(0, 400, 6)), spokes])).k == 1


def test_a_few_heavy_ties_among_many_light_ones():
    pairs = np.array(cliques(1, 100))
    weights = 1 + np.random.default_rng(0).poisson(np.where(np.ptp(pairs // 5, axis=1), 1, 50))
    result = fx.communities(network(pairs, weights))
    assert result.strength == "few" and agreement(result, np.arange(100) // 5) == 1


@pytest.mark.parametrize("seed", range(3))
def test_mostly_equal_weights_make_no_groups(seed):
    pairs = cliques(1, 60)
    assert fx.communities(network(pairs, 1 + np.random.default_rng(seed).poisson(0.1, len(pairs)))).k == 1


def test_small_groups_join_a_neighbour_and_small_components_are_in_none():
    core = pairs_of(fx.models.SBM([25] * 3, 0.02 + 0.5 * np.eye(3)).sample()).tolist()
    paths = [
        pair for at in range(8) for pair in itertools.pairwise([9 * at, *range(75 + 3 * at, 78 + 3 * at)])
    ]
    graph = network([*core, *paths, (100, 101)], nodes=list(range(105)))
    result = fx.communities(graph, min_size=5)
    assert result.k == 3 and result.unassigned == (99, 100, 101, 102, 103, 104)
    assert result.levels.apply(lambda level: level[level >= 0].value_counts().min()).min() >= 5
    assert fx.communities(graph).unassigned == (99, 102, 103, 104)
    assert fx.communities(graph, 3).labels.equals(result.labels)
    with pytest.raises(fx.InputError, match="Lower k or min_size"):
        fx.communities(graph, 30, min_size=5)


def test_a_network_without_ties_has_no_communities(tmp_path):
    result = fx.communities(network([(0, 0)], nodes=[0, 1, 2]))
    result.save(tmp_path / "saved")
    assert (
        fx.load(tmp_path / "saved").k == 0
        and set(result.labels) == {-1}
        and "no communities" in result.summary()
    )


def test_unobserved_pairs_are_not_absent():
    graph = noise(0, n=60, degree=24)
    hidden = fx.Unobserved(pairs=list(itertools.product(range(30), range(30, 60))))
    halves = graph.edges[(graph.edges.source < 30) == (graph.edges.target < 30)]
    assert (fx.communities(halves).k, fx.communities(halves, unobserved=hidden).k) == (2, 1)


def test_pins_name_the_groups_and_cost_no_others():
    graph = fx.models.SBM([30] * 3, 0.03 + 0.4 * np.eye(3)).sample()
    result = fx.communities(graph, prior=fx.Prior(members={60: "c", 0: "a", 30: "b", 1: "b"}))
    assert result.names == ("c", "a", "b") and result.cut(2).k == 2
    assert result.labels.tolist() == [1, 2, *[1] * 28, *[2] * 30, *[0] * 30]
    assert "disagree with the prior about 1 of its nodes" in result.summary()
    with pytest.raises(fx.InputError, match="cannot use the prior's pattern"):
        fx.communities(graph, prior=fx.Prior(pattern="ordered"))


def test_the_model_gives_back_the_rates_that_were_planted():
    planted = fx.models.SBM([60, 40, 20], 0.03 + np.diag([0.2, 0.4, 0.8]))
    model = fx.communities(planted.sample()).model
    pairs = np.array(list(itertools.combinations(range(120), 2)))
    real, fitted = planted.edge_probability(pairs), model.edge_probability(pairs)
    for chance in np.unique(real):
        assert fitted[real == chance].mean() == pytest.approx(chance, rel=0.15)
    assert fx.score(fx.communities(drawn := model.sample()), drawn.truth).ari > 0.95


@pytest.mark.parametrize("seed", range(5))
def test_leiden_is_connected_and_no_merge_or_move_improves_it(seed):
    random = np.random.default_rng(seed)
    pairs, resolution = pairs_of(noise(seed, 60, 4)), (0.5, 1, 2, 1, 3)[seed]
    graph = network(pairs, random.uniform(0.1, 3, len(pairs)), directed=seed > 2)
    result, other = fx.leiden(graph, resolution, seed=seed), graph.to_networkx()

    def modularity(groups):
        return nx.community.modularity(other, [group for group in groups if group], resolution=resolution)

    assert_connected(result)
    assert result.modularity == pytest.approx(modularity(result.communities), abs=1e-6)
    for one, two in itertools.combinations(result.communities, 2):
        rest = [group for group in result.communities if group not in (one, two)]
        assert modularity([one | two, *rest]) < result.modularity + 1e-6
        assert modularity([one - {min(one)}, two | {min(one)}, *rest]) < result.modularity + 1e-6


def test_leiden_says_when_chance_does_as_well():
    assert "chance does as well" in fx.leiden(noise(0)).summary()
    assert "stronger than chance" in fx.leiden(KARATE).summary()
    assert fx.leiden(KARATE, 0).k == 1 and fx.leiden(KARATE, 1000).k == 34
    for bad, message in ((network([(0, 1)], [-1.0]), "positive weights"), (KARATE, "resolution")):
        with pytest.raises(fx.InputError, match=message):
            fx.leiden(bad, -1 if bad is KARATE else 1)


def test_a_sample_of_a_large_network_shows_what_chance_reaches(monkeypatch):
    data = observe(noise(0, 2000, 8, 0.6))
    whole = chance_modularity(data, 0)
    monkeypatch.setattr("factions.fitting.chance._EDGES_TO_REWIRE", 12_000)
    assert chance_modularity(data, 0).mean == pytest.approx(whole.mean, abs=0.02)


def test_girvan_newman_sets_direction_aside_unless_told(shell, write):
    graph = fx.models.SBM([20] * 3, 0.02 + 0.18 * np.eye(3), directed=True).sample()
    forth, back = (
        fx.girvan_newman(network(pairs, directed=True))
        for pairs in (pairs_of(graph), pairs_of(graph)[:, ::-1])
    )
    assert forth.labels.equals(back.labels) and fx.score(forth, graph.truth).ari > 0.85
    assert "Direction was set aside" in forth.summary() and forth.graph.directed
    following = fx.girvan_newman(graph, directed=True)
    assert len(following.removals) == graph.n_edges > len(forth.removals)
    path = write(graph.edges.to_csv(index=False))
    assert "Paths follow direction" in shell("girvan-newman", path, "--directed", "--follow-arcs").stdout
    assert "no arcs to follow" in shell("girvan-newman", path, "--follow-arcs").stderr


@pytest.mark.parametrize(("k", "degree", "contrast"), [(2, 10, 6), (20, 20, 15)])
def test_large_faint_groups_are_found_by_a_single_search(k, degree, contrast):
    graph = fx.models.planted_sbm(8000, k, degree, contrast=contrast, degree_spread=0.5).sample()
    result = fx.communities(graph.largest_component(), restarts=1)
    assert result.k == k and fx.score(result, graph.truth).ari > 0.85


def test_moving_pieces_follows_the_block_models_description():
    random = np.random.default_rng(0)
    graph = fx.models.planted_sbm(300, 6, 8, contrast=12, degree_spread=0.4).sample().largest_component()
    problem = new_problem(observe(graph), "bernoulli")
    pieces, labels = Pieces(problem), compact(random.integers(6, size=graph.n_nodes))
    nodes, groups = np.arange(graph.n_nodes, dtype=np.uint32), new_groups(pieces._level, labels)
    offers = Proposals(nodes, nodes.copy(), np.empty(len(nodes)))
    propose(pieces._level, groups, pieces._objective, pieces._scratch.get(), offers, True)

    def length(labels):
        return Partition(problem, problem.rules("shared", True), compact(labels).astype(np.int64)).cost

    tried = nodes[np.isfinite(offers.gain)][:60]
    exact = [length(groups.label) - length(np.where(nodes == at, offers.group, groups.label)) for at in tried]
    # It leaves out the priors on degrees and on block counts, so the search checks each outcome exactly.
    assert np.std(offers.gain[tried] - exact) < 0.25 * np.std(exact)


def test_the_assortative_block_model_is_no_longer_than_from_leidens_groups():
    graph = fx.read(nx.connected_caveman_graph(40, 5))
    own, guided = (
        fx.sbm(graph, structure="assortative", start=s, restarts=1) for s in (None, fx.leiden(graph))
    )
    assert own.description_length <= guided.description_length


@pytest.mark.parametrize(("times_the_limit", "k", "least"), [(1.8, "auto", 0.75), (1.4, 2, 0.4)])
def test_two_faint_groups_are_not_lost_for_a_few_nodes_cut_off(times_the_limit, k, least):
    graph = fx.models.planted_partition(2000, 2, 8, times_the_limit * 2 * 8**0.5, seed=1).sample(1)
    assert fx.score(fx.communities(graph.largest_component(), k), graph.truth).ari > least


@pytest.mark.parametrize(
    ("n_nodes", "k", "times_the_limit"),
    [(8000, 10, 1.6), (10_000, 15, 1.5), (10_000, 15, 1.35), (10_000, 30, 1.35)],
    ids=["joined by a coarse start", "beyond the eigenvectors", "unseen by modularity", "one cut off"],
)
def test_many_faint_groups_are_all_found(n_nodes, k, times_the_limit):
    graph = fx.models.planted_partition(n_nodes, k, 10, times_the_limit * k * 10**0.5).sample(1)
    result = fx.communities(graph)
    assert result.k == k and result.p_value < 1e-6 and fx.score(result, graph.truth).ari > 0.65


def test_a_range_from_one_finds_faint_groups_too():
    graph = fx.models.planted_partition(10_000, 15, 10, 1.35 * 15 * 10**0.5).sample(1)
    assert fx.communities(graph, range(1, 40)).k == 15
