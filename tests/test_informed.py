"""Attributes and pins that inform the groups."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import sparse

import factions as fx
from factions.cli import main
from factions.fitting import guiding
from factions.fitting.informing.joint import Joint
from factions.fitting.informing.ties import TieModel
from factions.fitting.informing.tokens import Tokens
from factions.graph.attributes import typed
from factions.graph.observed import observe

METHODS = [fx.communities, fx.sbm, fx.mmsb]


def planted(k=3, n_nodes=300, inside=0.05, between=0.012, seed=0, chances=None, **reading):
    random, truth = np.random.default_rng(seed), np.arange(n_nodes) % k
    chances = between + (inside - between) * np.eye(k) if chances is None else chances
    pairs = np.argwhere(np.triu(random.random((n_nodes, n_nodes)) < chances[truth][:, truth], 1))
    people = pd.DataFrame(
        {
            "team": np.array(list("abcdefgh"))[
                np.where(random.random(n_nodes) < 0.7, truth, random.permutation(truth))
            ],
            "age": 30 + 8 * truth + random.normal(0, 5, n_nodes),
            "noise": random.choice(list("xyz"), n_nodes),
            "height": random.normal(170, 8, n_nodes),
        }
    )
    return fx.read(pairs.tolist(), nodes=people, directed=False, **reading), truth


def words_of(truth, random):
    rates = 0.02 + 0.1 * (np.arange(120) % 6 == truth[:, None])
    return sparse.csr_array(random.poisson(rates))


def agreement(result, truth):
    return fx.score(result.labels, dict(enumerate(truth))).ari


@pytest.fixture(scope="module")
def faint():
    return planted()


def test_a_node_is_scored_by_rates_learned_without_it():
    random = np.random.default_rng(0)
    codes, beliefs = random.integers(0, 3, 10), random.dirichlet([1, 1], 10)  # so each node is a fold
    imagined = 0.5 * (np.bincount(codes) + 1) / (np.bincount(codes) + 1).mean()
    expected = np.zeros((10, 2))
    for node, group in np.ndindex(10, 2):
        others = np.arange(10) != node
        uses = np.bincount(codes[others], beliefs[others, group], 3) + imagined
        expected[node, group] = np.log(uses[codes[node]] / uses.sum())
    scores = Tokens(typed("x", pd.Series(codes))).scores(beliefs)
    assert scores == pytest.approx(expected - expected.mean(axis=1, keepdims=True))


def test_messages_and_plain_beliefs_agree_where_ties_are_many(monkeypatch):
    graph, truth = planted(inside=0.12, between=0.04)
    model, start = TieModel.of_relations([observe(graph)], assortative=False), np.eye(3)[truth]
    with_messages = Joint(model, [], start, 0.0).settle()
    monkeypatch.setattr("factions.fitting.informing.ties._MOST_MESSAGES", 0)
    without = Joint(model, [], start, 0.0).settle()
    assert abs(with_messages.beliefs - without.beliefs).mean() < 0.03
    assert without.evidence == pytest.approx(with_messages.evidence, rel=0.25)


@pytest.mark.parametrize("method", METHODS)
def test_attributes_sharpen_faint_groups_and_unrelated_ones_are_ignored(method, faint, tmp_path):
    graph, truth = faint
    plain, informed = method(graph, 3), method(graph, 3, attributes=["team", "age", "noise", "height"])
    assert agreement(informed, truth) > max(agreement(plain, truth) + 0.15, 0.75)
    assert (informed.attribute_trust.trust > 0.5).tolist() == [True, True, False, False]
    teams = informed.traits.query("attribute == 'team'")
    assert sorted(teams.value) == ["a", "b", "c"] and teams.community.nunique() == 3
    assert "were ignored: noise, height" in informed.summary() and "Newman & Clauset" in informed.methods()
    unrelated = method(graph, 3, attributes=["noise", "height"])
    assert unrelated.membership.equals(plain.membership)

    informed.save(tmp_path / "fit.factions")
    opened = fx.load(tmp_path / "fit.factions")
    assert opened.summary() == informed.summary() and opened.traits.equals(informed.traits)
    new = pd.DataFrame({"team": ["a", "c"], "age": [29, 47]}, ["ann", "bob"])
    ties = [(name, node) for name in new.index for node in (0, 1, 2)]  # one into each group
    homes = [informed.labels[truth == group].mode()[0] for group in (0, 2)]
    placed = opened.predict(ties, new)
    assert placed.idxmax(axis=1).tolist() == homes
    assert placed.equals(opened.predict(ties, nodes=new)) and not placed.equals(opened.predict(ties))


@pytest.mark.parametrize("method", [fx.communities, fx.sbm])
def test_words_reveal_groups_and_their_number_where_ties_alone_cannot(method):
    graph, truth = planted(n_nodes=600, inside=0.016, between=0.005)
    words = words_of(truth, np.random.default_rng(1))
    assert method(graph).k == 1
    result = method(graph, attributes=words)
    assert result.k == 3 and agreement(result, truth) > 0.6
    assert result.labels.min() == 0 or not words[result.labels.to_numpy() < 0].nnz
    marks = result.traits.assign(truth=lambda table: table.value % 6).groupby("community").truth.nunique()
    assert marks.tolist() == [1, 1, 1]
    sure = result.membership.to_numpy()[np.arange(600), result.labels]
    right = result.align(dict(enumerate(truth))).labels == truth
    assert abs(sure.mean() - right.mean()) < 0.05
    # The same words on other nodes still cluster, but not as the ties do.
    assert method(graph, attributes=words[np.random.default_rng(2).permutation(600)]).k == 1
    assert result.predict([("new", 0), ("new", 1)], words[[1]] * 3).idxmax(axis=1).item() == result.labels[1]


def test_missing_values_measurements_and_other_patterns():
    graph, truth = planted(chances=0.035 - 0.032 * np.eye(3))
    random = np.random.default_rng(0)
    measured = random.normal(0.35 * random.normal(size=(3, 40))[truth])
    measured[::3] = np.nan
    result = fx.sbm(graph, 3, attributes=measured)
    assert result.pattern == "disassortative" and agreement(result, truth) > 0.7


@pytest.mark.parametrize("method", METHODS)
def test_one_side_of_two_may_have_attributes(method):
    random, truth = np.random.default_rng(0), np.arange(240) % 2
    chances = np.where(truth[:160, None] == truth[160:], 0.06, 0.012)
    ties = pd.DataFrame(np.argwhere(random.random(chances.shape) < chances) + np.array([0, 160]))
    graph = fx.read(ties.set_axis(["person", "event"], axis=1), two_mode=True)
    kind = pd.Series(np.where(random.random(160) < 0.92, truth[:160], 1 - truth[:160]), name="kind")
    k, people = 2 if method is fx.communities else (2, 2), [node for node in graph.nodes if node < 160]
    scores = [
        fx.score(result.labels[people], {node: truth[node] for node in people}).ari
        for result in (method(graph, k), method(graph, k, attributes=kind))
    ]
    assert scores[1] > max(scores[0] + 0.05, 0.6)


@pytest.mark.parametrize("method", METHODS)
def test_pins_steer_the_number_of_groups(method):
    graph, truth = planted(k=4, n_nodes=120, inside=0.4, between=0.02)
    k = range(1, 6)
    joined = method(graph, k, prior=fx.Prior(members={node: "ab"[node % 2] for node in range(12)}))
    assert joined.k == 2 and agreement(joined, truth % 2) > 0.95
    named = method(graph, k, prior=fx.Prior(members={0: "a", 1: "b"}))
    assert named.k == 4 and agreement(named, truth) > 0.95


def test_pins_and_attributes_combine():
    graph, truth = planted(k=4, n_nodes=200, inside=0.15, between=0.01)
    prior = fx.Prior(members={node: "ab"[node % 2] for node in range(16)})
    result = fx.communities(graph, attributes="team", prior=prior)
    assert result.names == ("a", "b") and result.trust[0] > 0.5 and agreement(result, truth % 2) > 0.9


def test_a_component_that_no_pin_reaches_is_unsure():
    ties = planted(k=2, n_nodes=60, inside=0.4, between=0.02)[0].edges.to_numpy().tolist()
    result = fx.sbm([*ties, (60, 61), (61, 62), (60, 62)], 2, prior=fx.Prior(members={0: "a", 1: "b"}))
    assert result.membership.loc[60].tolist() == pytest.approx([0.5, 0.5], abs=0.05)


def test_the_shell_takes_names_and_files(faint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph, _ = faint
    graph.edges.to_csv("ties.csv", index=False)
    graph.attributes[["team"]].to_csv("people.csv")
    graph.attributes[["age"]].to_csv("ages.csv")
    command = "communities ties.csv --nodes people.csv -k 3 --attributes team,ages.csv"
    assert CliRunner().invoke(main, f"{command} --traits traits.csv").exit_code == 0
    assert set(pd.read_csv("traits.csv").attribute) == {"team", "age"}
    assert "with --attributes" in CliRunner().invoke(main, "communities ties.csv --traits none.csv").output
    assert "over the input" in CliRunner().invoke(main, f"{command} -o ages.csv").output


def test_attributes_do_not_raise_k_beyond_what_the_options_allow(faint):
    graph, _ = faint
    assert fx.communities(fx.example("karate"), k=1).k == 1
    assert fx.communities(fx.example("karate"), k=1, attributes="club").k == 1
    assert fx.communities(graph, min_size=101, attributes=["team", "age"]).k <= 2


def test_attributes_on_too_many_groups_are_refused_unless_k_is_given_or_none_is_kept(monkeypatch):
    monkeypatch.setattr(guiding, "_MOST_INFORMED", 2)
    monkeypatch.setattr(guiding, "_MOST_CELLS", 100)
    graph = planted(inside=0.12)[0]
    with pytest.raises(fx.InputError, match="3 groups of 300 nodes, which is too many for attributes"):
        fx.communities(graph, attributes="team")
    assert fx.communities(graph, 3, attributes="team").k == fx.communities(graph, attributes="noise").k == 3


def test_a_date_marks_groups_and_places_a_single_newcomer(faint):
    graph, truth = faint
    joined = pd.Timestamp("2000-01-01") + pd.to_timedelta(graph.attributes["age"] * 50, unit="D")
    result = fx.communities(graph, k=3, attributes=joined.rename("joined"))
    assert "joined 200" in result.summary()
    placed = result.predict([("new", 0), ("new", 2)], pd.DataFrame({"joined": [joined.max()]}, ["new"]))
    assert placed.loc["new"].idxmax() == pd.Series(result.labels)[truth == 2].mode()[0]


def test_a_lone_name_that_joins_two_groups_leaves_the_others():
    graph, truth = planted(k=4, n_nodes=80, inside=0.6, between=0.02)
    result = fx.communities(graph, prior=fx.Prior(members=dict.fromkeys([0, 4, 1, 5], "joined")))
    assert agreement(result, np.maximum(truth, 1)) == 1


@pytest.mark.filterwarnings("error")
def test_pins_hold_where_every_pair_is_tied():
    clique = [(one, other) for one in range(5) for other in range(one)]
    assert fx.communities(clique, prior=fx.Prior(members={0: "a", 4: "b"})).names == ("a", "b")


@pytest.mark.parametrize("gathered", [list, lambda parts: dict(zip(("words", "age"), parts, strict=True))])
def test_several_matrices_place_a_newcomer_as_they_informed_the_fit(gathered, faint):
    graph, truth = faint
    words, ages = words_of(truth, np.random.default_rng(0)), graph.attributes["age"].to_numpy()
    result, ties = fx.communities(graph, k=3, attributes=gathered([words, ages])), [("new", 0), ("new", 1)]
    placed = result.predict(ties, gathered([words[truth == 2].max(axis=0).reshape(1, -1), np.array([50.0])]))
    assert placed.loc["new"].idxmax() == pd.Series(result.labels)[truth == 2].mode()[0]
