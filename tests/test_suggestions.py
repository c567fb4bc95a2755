import itertools
import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import factions as fx
from factions import models
from factions.base.arrays import pair_keys
from factions.evaluate.suggesting import blend, learning, listing, walks
from factions.evaluate.suggesting.arcs import arcs_of
from factions.evaluate.suggesting.lowrank import LowRank
from factions.evaluate.suggesting.scores import Scorer
from factions.evaluate.suggesting.walks import Reach
from factions.fitting.running import Run
from factions.graph.observed import observe
from factions.graph.preparing import keep_edges

KARATE = fx.example("karate")
CLIQUES = [*itertools.combinations(range(8), 2), *itertools.combinations(range(8, 16), 2)]


@pytest.fixture(autouse=True)
def few_folds(monkeypatch):
    monkeypatch.setattr(learning, "_MOST_FOLDS", 3)


def pairs_of(table):
    return list(zip(table["source"], table["target"], strict=True))


def split(graph, share):
    kept = np.random.default_rng(0).random(graph.n_edges) >= share
    return keep_edges(graph, kept), set(pairs_of(graph.edges[~kept]))


def are_in(table, hidden):
    return np.array([pair in hidden for pair in pairs_of(table)])


def explored(graph, reach, quota):
    scorer = Scorer(observe(graph), None, reach, np.random.default_rng(0))
    return scorer.explore(np.arange(graph.n_nodes), np.full(graph.n_nodes, quota))


def test_walks_match_powers_of_the_matrix():
    graph = KARATE.unweighted()
    found, ties, degrees = explored(graph, Reach(6, 10**6), 34), graph.to_scipy().toarray(), graph.degrees
    steps = [np.linalg.matrix_power(ties / degrees[:, None], count) for count in range(7)]
    paths = np.linalg.matrix_power(ties / np.sqrt(degrees)[:, None], 3)
    shared = [ties / discount @ ties for discount in (degrees, np.log(np.maximum(degrees, 2)), 1)]
    assert len(found.sources) == 34 * 33 - 2 * 78
    for column, matrix in enumerate([steps[3], steps[4], steps[5] + steps[6], paths, *shared]):
        assert found.scores[:, column] == pytest.approx(matrix[found.sources, found.targets], rel=1e-4)


def test_clustering_counts_each_triangle():
    triangles, degrees = nx.triangles(KARATE.to_networkx()), KARATE.degrees
    closed = arcs_of(observe(KARATE)).clustering * (degrees * (degrees - 1) + 2) - 1
    assert closed == pytest.approx([2 * triangles[node] for node in range(34)])


def test_a_budget_only_leaves_walks_out():
    exact, cut = (explored(KARATE, Reach(4, budget), 34) for budget in (10**6, 40))
    exact, cut = (found.scores[np.lexsort((found.targets, found.sources))] for found in (exact, cut))
    assert (cut <= exact + 1e-5).all() and 0.3 < cut[:, walks.THIRD].sum() / exact[
        :, walks.THIRD
    ].sum() < 0.95
    assert cut[:, walks.N_WALK_SCORES :] == pytest.approx(exact[:, walks.N_WALK_SCORES :])


@pytest.mark.parametrize("options", [{}, {"directed": True}, {"two_mode": True}])
def test_a_matrix_of_low_rank_is_recovered(options):
    graph = fx.read([(a, b) for a in range(12) for b in range(12, 32) if a % 2 == b % 2], **options)
    sources, targets = np.divmod(np.arange(12 * 32), 32)
    sources, targets = sources[targets >= 12], targets[targets >= 12]
    sums, _ = LowRank.of(observe(graph), np.random.default_rng(0)).scores(sources, targets)
    assert sums[-1] == pytest.approx(graph.to_scipy().toarray()[sources, targets], abs=0.01)


@pytest.mark.parametrize("missing", [0.1, 0.3])
def test_probabilities_come_true(missing, monkeypatch):
    monkeypatch.undo()  # every fold, as users get
    seen, hidden = split(fx.read(nx.random_geometric_graph(300, 0.12, seed=0).edges), missing)
    table = fx.suggest_edges(seen, 10**9, missing=missing)
    chances, hits = table["probability"].to_numpy(), are_in(table, hidden)
    assert chances.sum() == pytest.approx(seen.n_edges * missing / (1 - missing), rel=0.05)
    for low, high in itertools.pairwise([0.01, 0.1, 0.5, 1]):
        band = (low < chances) & (chances <= high)
        assert band.sum() > 50 and hits[band].mean() == pytest.approx(
            chances[band].mean(), abs=0.02 + high / 10
        )


def test_rare_pairs_are_sampled_when_untied_as_well_as_when_hidden():
    network = nx.gnm_random_graph(1000, 20_000, seed=0)
    network.add_nodes_from(range(1000, 1020))
    data, random = observe(fx.read(network)), np.random.default_rng(0)
    scorer = Scorer(data, None, Reach.of(data), random)
    found, _, weights = learning._sample(scorer, np.arange(1000, 1020), np.empty(0, np.int64), random)
    both_alone = weights[scorer.degrees[found.targets] == 0]
    assert len(both_alone) >= 5 and both_alone.sum() == pytest.approx(20 * 19 / 2, rel=0.5)


def test_the_stated_share_changes_the_level_and_not_the_order():
    few, many = (fx.suggest_edges(KARATE, missing=share) for share in (0.02, 0.4))
    assert pairs_of(few) == pairs_of(many) and (few["probability"] < many["probability"]).all()


def test_it_learns_where_shared_neighbours_mislead():
    seen, _ = split(models.SBM([40, 40], [[0.01, 0.5], [0.5, 0.01]]).sample(), 0.1)
    assert all((source < 40) != (target < 40) for source, target in pairs_of(fx.suggest_edges(seen, 80)))


@pytest.mark.parametrize(("noises", "share"), [((0, 3), 0.9), ((3, 0), 0.1), ((1, 1), 0.5)])
def test_the_plain_score_gets_the_say_that_it_earns_at_the_top(noises, share):
    random = np.random.default_rng(0)
    truth = random.normal(-5, 2, 20_000)
    plain, learned = (truth + random.normal(0, noise, len(truth)) for noise in noises)
    is_hidden = random.logistic(size=len(truth)) < truth
    examples = blend.Examples(plain[None], is_hidden, np.ones(len(truth)), np.arange(len(truth)))
    assert blend.learn_plain_share(learned, examples) == pytest.approx(share, abs=0.1)


def test_a_model_that_learned_the_noise_is_not_trusted():
    graph = models.SBM([100], [[0.1]]).sample()
    chances = fx.suggest_edges(fx.sbm(graph, 30), 50)["probability"]
    assert chances.mean() < 4 * 0.1 / 9


def test_no_score_of_a_hidden_tie_depends_on_it():
    graph, edges = KARATE.unweighted(), np.array([5, 30])
    seen, fitted = keep_edges(graph, ~np.isin(np.arange(78), edges)), fx.sbm(graph, 4)
    other = fx.read([*pairs_of(seen.edges), (20, 26), (14, 16)])
    theirs = np.flatnonzero(~np.isin(*(pair_keys(g.sources, g.targets, 34, False) for g in (other, seen))))
    settings = fitted._options_to_repeat(graph), Reach(4, 1000), Run()
    one, two = (
        learning._examples(learning.Shared((network, *settings)), (0, hidden))
        for network, hidden in ((graph, edges), (other, theirs))
    )
    columns = [{tuple(column) for column in examples.scores.T.round(4)} for examples in (one, two)]
    assert one.is_hidden.sum() == 4 and len(columns[0] ^ columns[1]) <= 8


def test_the_return_of_a_tie_is_found_where_ties_are_returned():
    pairs = pairs_of(models.SBM([60], [[0.1]]).sample().edges)
    seen, hidden = split(fx.read([*pairs, *(pair[::-1] for pair in pairs)], directed=True), 0.1)
    assert are_in(fx.suggest_edges(seen, len(hidden)), hidden).mean() > 0.75


@pytest.mark.parametrize("directed", [False, True])
def test_every_list_is_a_part_of_the_whole(directed):
    graph = models.planted_sbm(30, 2, 6, directed=directed).sample()
    whole = fx.suggest_edges(graph, 10**30)
    every = (itertools.permutations if directed else itertools.combinations)(range(30), 2)
    assert sorted(pairs_of(whole)) == sorted(set(every) - set(pairs_of(graph.edges)))
    assert whole["probability"].is_monotonic_decreasing and fx.suggest_edges(graph).equals(whole.head(20))
    both = (
        whole
        if directed
        else pd.concat([whole, whole.rename(columns={"source": "target", "target": "source"})])
    )
    both = both.sort_values(["source", "probability"], ascending=[True, False])
    each, expected = fx.suggest_edges(graph, per_node=3), both.groupby("source").head(3)
    assert pairs_of(each) == pairs_of(expected)
    assert each["probability"].tolist() == pytest.approx(expected["probability"].tolist(), rel=1e-3)
    some = fx.suggest_edges(graph, per_node=3, nodes=["7", 2, 7])
    assert pairs_of(some) == pairs_of(each[each["source"].isin([2, 7])])
    assert pairs_of(fx.suggest_edges(graph, 3, nodes=[7])) == pairs_of(each[each["source"] == 7])


@pytest.mark.usefixtures("threads_on_small_networks_too")
def test_shortlists_hold_the_best_pairs_whatever_the_workers(monkeypatch):
    graph = fx.read(nx.random_geometric_graph(300, 0.13, seed=0).edges, nodes=range(302))
    exact = fx.suggest_edges(graph, 50)
    monkeypatch.setattr(listing, "_PAIRS", 0)
    monkeypatch.setattr(listing, "_PAIRS_AT_ONCE", 2000)
    assert graph.n_edges > 2000 and set(pairs_of(fx.suggest_edges(graph, 50))) == set(pairs_of(exact))
    one, three = (fx.suggest_edges(graph, per_node=4, workers=count) for count in (1, 3))
    assert one.equals(three) and len(one) == 4 * 302


@pytest.mark.parametrize(
    "method", ["communities", "leiden", "sbm", "mmsb", "agm", "bigclam", "girvan_newman"]
)
def test_every_kind_of_result_suggests(method):
    assert pairs_of(fx.suggest_edges(getattr(fx, method)(CLIQUES[1:]), 1)) == [(0, 1)]


@pytest.mark.parametrize(
    "network",
    [
        [(a, b, 1 + a * b) for a, b in CLIQUES[1:]],
        [(a, b, 1.0 if a < 8 else -2.0) for a, b in CLIQUES[1:]],
        {"work": CLIQUES[1::2], "play": CLIQUES[2::2]},
    ],
    ids=["weighted", "signed", "layered"],
)
def test_every_kind_of_tie_informs(network):
    assert pairs_of(fx.suggest_edges(network, 1)) == [(0, 1)]


def test_two_modes_get_partners_from_their_own_block_of_the_other_side():
    visits = fx.read([(a, b) for a in range(30) for b in range(30, 60) if a % 2 == b % 2], two_mode=True)
    seen, hidden = split(visits, 0.1)
    assert are_in(fx.suggest_edges(seen, len(hidden)), hidden).mean() > 0.9
    table = fx.suggest_edges(seen, per_node=2)
    assert len(table) == 120
    assert (table["source_side"] != table["target_side"]).all()


def test_a_fit_without_groups_suggests_as_its_graph_does():
    result = fx.bigclam(nx.path_graph(12))
    assert result.k == 0 and fx.suggest_edges(result).equals(fx.suggest_edges(result.graph))


def test_gaps_are_found_where_every_node_has_the_same_degree():
    visits = [(a, b) for a in range(20) for b in range(20, 40) if a % 2 == b % 2 and (a + b) % 20]
    table = fx.suggest_edges(fx.read(visits, two_mode=True))
    assert ((table["source"] + table["target"]) % 20 == 0).mean() > 0.9


def test_tiny_networks():
    assert pairs_of(fx.suggest_edges([("a", "b"), ("b", "c"), ("x", "y")]))[0] == ("a", "c")
    assert list(fx.suggest_edges([(1, 2)])) == ["source", "target", "probability"]
    assert fx.suggest_edges(fx.sbm(nx.complete_graph(6)), per_node=2).empty
    for network in (nx.empty_graph(4), nx.star_graph(12), list(nx.complete_graph(9).edges)[1:]):
        chances = fx.suggest_edges(network)["probability"]
        assert len(chances) and chances.between(0, 1, inclusive="neither").all()


def test_unobserved_pairs_get_the_chance_of_a_tie():
    graph = models.SBM([80], [[0.2]], directed=True).sample()
    unobserved = fx.Unobserved(pairs=[(a, a + 1) for a in range(10, 70)], senders=[0], nodes=[1])
    table = fx.suggest_edges(fx.sbm(graph, 1, unobserved=unobserved), 10**6)
    assert not set(pairs_of(table)) & set(pairs_of(graph.edges))
    is_silent = table["source"].isin([0, 1]) | (table["target"] == 1)
    is_unasked = are_in(table, set(unobserved.pairs))
    means = [table["probability"][some].mean() for some in (is_silent, is_unasked, ~is_silent & ~is_unasked)]
    assert means == pytest.approx([0.22, 0.22, 0.028], rel=0.25)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"top": 0}, "top must be a whole number"),
        ({"per_node": 1.5}, "per_node must be a whole number"),
        ({"top": 5, "per_node": 2}, "Give one of them"),
        ({"nodes": [0, "nobody"]}, "'nobody', which is not a node"),
        ({"nodes": "ann"}, "takes a list"),
        ({"nodes": []}, "nodes is empty"),
        ({"missing": 1}, "above 0 and below 1"),
    ],
)
def test_bad_input_is_refused(options, words):
    with pytest.raises(fx.InputError, match=words):
        fx.suggest_edges(KARATE, **options)


def test_shell(shell):
    fx.leiden(KARATE).save("saved")
    KARATE.export("ties.csv")
    for source in (["saved"], ["ties.csv", "--unweighted"], ["--example", "karate"]):
        rows = json.loads(shell("suggest-edges", *source, "--per-node", 2, "--node", 5, "--json").stdout)
        assert [str(row["source"]) for row in rows] == ["5", "5"]
    text = shell("suggest-edges", "saved", "--missing", 0.25).stdout
    assert text.startswith("The likeliest missing tie is ") and "if 25% of ties are missing" in text
    run = shell("suggest-edges", "saved", "--directed")
    assert run.exit_code == 2 and "Leave out the reading options" in run.stderr
