"""Probabilities that come true, and all that a result offers from its draws."""

import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import connected_components

import factions as fx
from factions.fitting.posterior import chains, sampled
from factions.fitting.posterior.alignment import aligned, group_counts
from factions.fitting.posterior.diagnosis import is_serious_rival, r_hat, rival_modes

METHODS = pytest.mark.parametrize("method", [fx.sbm, fx.communities])


def planted(n_nodes=600, k=4, ratio=1.8, seed=0, **options):
    return fx.models.planted_partition(n_nodes, k, 10, ratio * k * 10**0.5, **options).sample(seed)


@pytest.fixture(scope="module", params=[fx.sbm, fx.communities])
def result(request):
    return request.param(planted(240, 3, 2.2))


def stated_and_real(result):
    """Over the nodes in doubt, and over the sure ones."""
    truth = np.array([result.graph.truth[node] for node in result.graph.nodes])
    stated, is_right = result.to_frame()["membership"], aligned(result.labels.to_numpy(), truth) == truth
    return [(stated[band].mean(), is_right[band].mean()) for band in (stated < 0.9, stated >= 0.99)]


@METHODS
@pytest.mark.parametrize("most_edges", [10**6, 0], ids=["chains", "one short chain"])
def test_probabilities_come_true(method, most_edges, monkeypatch):
    monkeypatch.setattr(sampled, "MOST_EDGES_DRAWN", most_edges)
    result = method(planted(2000, 10, 1.7))
    (stated, real), (_, of_the_sure) = stated_and_real(result)
    assert result.k == 10 and (result.drawn is None) == (most_edges == 0)
    assert abs(stated - real) < 0.08 and of_the_sure > 0.985
    assert np.allclose(result.membership.sum(axis=1), 1)


def test_memberships_are_the_frequencies_of_the_draws(result):
    draws = result.draws(len(result.drawn))
    assert draws.index.equals(result.labels.index)
    for group in range(result.k):
        assert np.allclose((draws == group).mean(axis=1), result.membership[group], atol=0.04)


@pytest.mark.usefixtures("threads_on_small_networks_too")
def test_more_draws_than_were_kept_are_sampled_alike_on_any_threads(result):
    draws = result.draws(301, workers=1)
    assert draws.shape == (240, 301) and draws.equals(result.draws(301, workers=2))
    assert abs((draws == 0).mean(axis=1) - result.membership[0]).mean() < 0.02


def test_draws_follow_an_alignment(result):
    turned = result.align({node: f"g{(label + 1) % 3}" for node, label in result.labels.items()})
    assert not turned.labels.equals(result.labels)
    for draws in (turned.draws(20), turned.draws(200)):
        assert draws.eq(turned.labels, axis=0).mean().min() > 0.9
    assert np.allclose(turned.together(), result.together())


def test_together_and_k_count_the_draws(result):
    draws, nodes = result.draws(len(result.drawn)), [5, 200, 17]
    for one, other in itertools.product(nodes, repeat=2):
        assert result.together(nodes).loc[one, other] == (draws.loc[one] == draws.loc[other]).mean()
    assert result.k_posterior.to_dict() == draws.nunique().value_counts(normalize=True).to_dict()


def test_block_intervals_hold_the_planted_rates():
    gap, inside = 2.2 * 4 * 10**0.5, []
    for seed in range(4):
        table = fx.sbm(planted(400, 4, 2.2, seed), k=4).block_intervals(0.8)
        rate = (10 - gap / 4 + gap * (table["source"] == table["target"])) / 400
        inside += list((table["low"] < rate) & (rate < table["high"]))
    assert len(inside) == 40 and 0.65 <= np.mean(inside) <= 0.95


@pytest.mark.parametrize("family", ["poisson", "normal"])
def test_block_intervals_are_of_what_blocks_holds(family):
    result = fx.sbm(fx.models.planted_sbm(120, 2, 30, family=family, directed=True).sample(), family=family)
    table = result.block_intervals()
    observed = result.blocks.to_numpy()[table["source"], table["target"]]
    assert len(table) == 4 and ((table["low"] < observed) & (observed < table["high"])).all()


def test_an_archive_keeps_the_posterior(result, tmp_path):
    result.save(tmp_path / "kept.factions")
    loaded = fx.load(tmp_path / "kept.factions")
    assert loaded.draws(30).equals(result.draws(30)) and loaded.summary() == result.summary()
    assert loaded.block_intervals().equals(result.block_intervals())
    with pytest.raises(ValueError, match="contradicts"):
        replace(result, drawn=result.drawn[:, 1:])._check()


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).with_name("archives").glob("2-sbm*")), ids=lambda path: path.stem
)
def test_format_2_archives_offer_draws(path):
    result = fx.load(path)
    assert result.draws(6).shape == (result.graph.n_nodes, 6)


@METHODS
def test_pins_hold_in_every_draw(method):
    graph = fx.example("karate")
    pins = {graph.nodes[0]: "left", graph.nodes[33]: "right", graph.nodes[32]: "left"}
    result = method(graph, k=2, prior=fx.Prior(members=pins)).align(graph.truth)
    for draws in (result.draws(20), result.draws(200)):
        assert draws.loc[list(pins)].eq(result.labels[list(pins)], axis=0).all(axis=None)


@METHODS
def test_a_node_in_no_group_is_in_none_in_any_draw(method):
    result = method(fx.read(planted(120, 2, 2.8).edges, nodes=range(121)))
    assert (result.draws(5).loc[120] == -1).all() and not result.together([120, 0]).loc[120].any()


def test_each_group_keeps_to_its_side():
    ties = [
        (f"p{one}", f"e{other}")
        for one in range(30)
        for other in range(12)
        if (one % 3 == other % 3) != (one == other)
    ]
    result = fx.sbm(fx.read(pd.DataFrame(ties, columns=["person", "event"]), two_mode=True))
    assert result.k > 2
    for _, draw in result.draws(20).items():
        assert (result.graph.sides.groupby(draw).nunique() == 1).all()


def test_a_cut_has_probabilities_of_its_own():
    cut = fx.communities(fx.example("karate")).cut(3)
    assert cut.k_posterior.to_dict() == {3: 1.0} and np.allclose(cut.membership.sum(axis=1), 1)


def test_rival_explanations_are_shown():
    """Four cliques in a ring pair off in two ways, equally well."""
    cliques = [range(at, at + 8) for at in range(0, 32, 8)]
    ties = [pair for clique in cliques for pair in itertools.combinations(clique, 2)]
    result = fx.communities(ties + [(node, (node + 8) % 32) for node in range(32)], k=2)
    assert "2 rival explanations" in result.summary() and result.rivals.shape == (32, 2)
    assert {rival[0] == rival[8] for _, rival in result.rivals.items()} == {True, False}
    assert 0.15 < result.together([0, 8]).loc[0, 8] < 0.85


def test_one_mode_has_no_rivals_and_a_summary_starts_no_chain(result, monkeypatch):
    monkeypatch.setattr(sampled, "run_chains", None)
    assert "rival" not in result.summary() and result.rivals.shape == (240, 0)
    assert "rival" not in result._without_posterior().summary()


def test_refits_do_not_pay_for_sampling(result, monkeypatch):
    monkeypatch.setattr(chains, "_move_nodes", None)
    assert fx.stability(result, runs=2).summary()


def test_alignment_pairs_groups_one_to_one():
    fitted = np.array([0, 0, 0, 1, 1, 1, 1, 1])
    draw = aligned(np.array([7, 7, 7, 2, 2, 2, 4, 4]), fitted)
    assert draw.tolist() == [0, 0, 0, 1, 1, 1, 2, 2]
    assert group_counts(draw[None], fitted, 0 * fitted).toarray()[[0, 7]].tolist() == [[2, 0], [0.5, 1.5]]
    many = np.arange(1200) // 3
    assert np.array_equal(aligned(399 - many, many), many)


def test_diagnoses():
    random = np.random.default_rng(0)
    traces = random.normal(size=(4, 200))
    assert r_hat(traces) < 1.02 and r_hat(traces + 3 * np.arange(4)[:, None]) > 3 and r_hat(0 * traces) == 1
    halves, stripes = np.arange(100) // 50, np.arange(100) % 2
    draws = np.array([halves] * 36 + [stripes] * 12) ^ (random.random((48, 100)) < 0.05)
    rows, shares = rival_modes(draws)
    assert (
        rows[0] < 36 <= rows[1]
        and np.allclose(shares, [0.75, 0.25], atol=0.05)
        and not len(rival_modes(draws[:36])[0])
    )
    assert is_serious_rival(stripes, halves, 10, 100) and not is_serious_rival(stripes, halves, 40, 100)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda result: result.draws(0), "at least 1"),
        (lambda result: result.draws(10**12), "Ask for fewer"),
        (lambda result: result.together(["nobody"]), "not a node"),
        (lambda result: result.together(3), "list of node ids"),
        (lambda result: result.block_intervals(90), "between 0 and 1"),
    ],
)
def test_bad_input_gets_one_clear_error(result, call, words):
    with pytest.raises(fx.InputError, match=words):
        call(result)


def test_the_shell_has_it_all(shell):
    assert shell("sbm", "--example", "karate", "--save", "s.factions", "--draws", "d.csv").exit_code == 0
    tables = "--draws n.csv -n 7 --together t.csv --node 0 --node 33 --block-intervals b.csv --rivals r.csv"
    run = shell("posterior", "s.factions", *tables.split())
    assert run.exit_code == 0 and "probability" in run.stdout
    assert [pd.read_csv(f"{name}.csv").shape for name in "dntb"] == [(34, 101), (34, 8), (2, 3), (3, 5)]
    assert "-n applies only to --draws" in shell("posterior", "s.factions", "-n", "7").stderr
    shell("leiden", "--example", "karate", "--save", "l.factions")
    assert "has no posterior" in shell("posterior", "l.factions").stderr


def test_a_few_unsure_nodes_are_no_rival_explanation():
    assert "rival" not in fx.communities(fx.example("karate")).summary()


@pytest.mark.parametrize(("k", "is_given"), [(2, True), (10, False), (30, False)])
def test_communities_too_faint_to_pay_are_found_and_their_probabilities_come_true(k, is_given):
    graph = planted(2000, k, 1.3, 6)
    result = fx.communities(graph, k if is_given else "auto", restarts=1)
    labels = result.labels.to_numpy()
    truth = np.array(list(map(graph.truth.get, graph.nodes)))
    real = np.mean(aligned(labels, truth) == truth)
    assert real > 0.7 and result.to_frame()["membership"].mean() == pytest.approx(real, abs=0.05)
    ties = graph.to_scipy()
    assert all(connected_components(ties[labels == own][:, labels == own])[0] == 1 for own in range(result.k))
