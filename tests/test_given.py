"""`given=`: the groups that remain once attributes are accounted for, and those attributes' effects."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.special import softmax

import factions as fx
from benchmarks.given import Setting, network
from factions.blockmodel.given import cells
from factions.blockmodel.given.cells import Column, coded
from factions.blockmodel.given.chance import rewired
from factions.blockmodel.given.effects import effects_on
from factions.blockmodel.given.evidence import FORMS, Evidence
from factions.blockmodel.given.model import estimate
from factions.blockmodel.given.moves import Problem, Walk
from factions.blockmodel.given.rates import Relation, first_rates
from factions.cli import main
from factions.fitting.posterior.visits import new_visits
from factions.graph.observed import observe

SMALL = Setting(120, 20, 3, 5, 2, 8)
N_NODES = 40


def tiny(directed, two_mode=False):
    """With unobserved pairs, missing values, a number, and two attributes of many categories."""
    random = np.random.default_rng(0)
    pairs = random.integers(N_NODES, size=(300, 2))
    data = observe(
        fx.read(pairs.tolist(), directed=directed, nodes=list(range(N_NODES)))
        if not two_mode
        else fx.read((pairs // 2 + [0, N_NODES // 2]).tolist(), directed=directed, two_mode=True)
    )
    hidden = np.divmod(data.untied_among(data.candidate_pairs(30, random)), N_NODES)
    values = [random.integers(count, size=N_NODES) * 1.0 for count in (12, 9, 30)]
    for column in values:
        column[random.integers(N_NODES, size=3)] = np.nan
    columns = [Column(str(place), column, place == 2) for place, column in enumerate(values)]
    return replace(data, hidden_sources=hidden[0], hidden_targets=hidden[1]), columns, np.arange(N_NODES) % 3


def with_fine_categories(columns, data):
    return [coding._replace(is_fine=coding.centres is None) for coding in coded(columns, data)]


def every_pair(data):
    sources, targets = np.indices((data.n_nodes,) * 2).reshape(2, -1)
    kept = data.is_observed(sources, targets)
    return sources[kept], targets[kept]


@pytest.mark.parametrize(("directed", "two_mode"), [(False, False), (True, False), (False, True)])
@pytest.mark.parametrize("coder", [coded, with_fine_categories])
def test_sums_by_cells_equal_sums_over_every_pair(directed, two_mode, coder):
    data, columns, labels = tiny(directed, two_mode)
    rates, (sources, targets) = first_rates(Relation(data, coder(columns, data))), every_pair(data)
    (values, strata), slow = rates.of_pairs(sources, targets), np.zeros((2, 3, 3))
    np.add.at(slow, (strata, labels[sources], labels[targets]), values)
    assert rates.tallies(labels, 3, rates.relation.values)[1] == pytest.approx(slow)
    blocks = np.random.default_rng(1).random((2, 3, 3))
    values = values * blocks[strata, labels[sources], labels[targets]]
    assert rates.row_masses(labels, blocks) @ rates.row_factor == pytest.approx(values.sum())
    for is_sent, ends, own in ((True, sources, rates.outward), (False, targets, rates.inward)):
        expected = rates.by_node(labels, blocks, rates.relation.values, is_sent)[1]
        assert expected * own == pytest.approx(np.bincount(ends, values, N_NODES))


@pytest.mark.parametrize("directed", [False, True])
def test_moves_keep_their_sums_and_merges_gain_what_they_promise(directed):
    data, columns, labels = tiny(directed)
    problem, random = (
        Problem([first_rates(Relation(data, with_fine_categories(columns, data)))], [1.0]),
        np.random.default_rng(0),
    )
    walk = Walk(problem, FORMS[1], labels, 0 * labels, 1, random)
    walk.move_nodes(new_visits(N_NODES, random), slice(0, N_NODES))
    assert (walk.labels != labels).any()
    assert walk._state.reach == pytest.approx(problem.reach(walk.labels, 3), abs=1e-9)

    tallies, errors = problem.tallies(np.arange(N_NODES) % 4), []
    for one, other, gain in zip(*Evidence(tallies, FORMS[2]).merges(np.zeros(4, int)), strict=True):
        owner = np.unique(np.where(np.arange(4) == other, one, np.arange(4)), return_inverse=True)[1]
        errors.append(Evidence(tallies.merged(owner), FORMS[2]).nats() - gain)
    assert np.ptp(errors) < 0.2  # they leave out what depends on the number of groups alone


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_a_node_moves_by_the_chances_that_every_pair_gives(directed, form):
    data, columns, labels = tiny(directed)
    relation = Relation(data, with_fine_categories(columns, data))
    rates, (sources, targets) = first_rates(relation), every_pair(data)
    ties, (expected, strata) = np.zeros((N_NODES, N_NODES)), rates.of_pairs(sources, targets)
    ties[relation.sources, relation.targets] = relation.values
    ties, problem = ties[sources, targets], Problem([rates], [1.0])
    precisions = problem.precisions[0, strata]
    for node in range(0, N_NODES, 7):
        walk, logs = Walk(problem, form, labels, 0 * labels, 1), []
        for group in range(3):
            moved = np.where(np.arange(N_NODES) == node, group, labels)
            means = expected * walk.evidence.blocks()[strata, moved[sources], moved[targets]]
            likelihood = precisions @ (ties * np.log(means) - means) / (1 if directed else 2)
            logs.append(likelihood + np.log(np.count_nonzero(moved == group)))
        visits = new_visits(N_NODES, np.random.default_rng(0)).tallying(3)
        walk.move_nodes(visits, slice(node, node + 1))
        chances = np.bincount(visits.group[node], visits.share[node], 3)
        assert chances == pytest.approx(softmax(logs), abs=2e-4)
        walk.move_nodes(visits, slice(node, node + 1), 1e6)
        assert walk.labels[node] == np.argmax(logs)


@pytest.mark.parametrize("directed", [False, True])
def test_the_model_gives_and_draws_the_chances_of_every_pair(directed, monkeypatch):
    monkeypatch.setattr(cells, "_LEAST_ROWS", 0)
    data, columns, labels = tiny(directed)
    model, (sources, targets) = (
        estimate(pd.RangeIndex(N_NODES), data, columns, labels, FORMS[1]),
        every_pair(data),
    )
    assert any(coding.is_fine for coding in model._rates.relation.codings)
    chances, tied = model._probability(sources, targets), model._probability(data.sources, data.targets)
    slow = np.log1p(-chances).sum() / (2 - directed) + np.log(tied / (1 - tied)).sum()
    assert model._log_likelihood(data) == pytest.approx(slow)
    counts = np.zeros((N_NODES, N_NODES))
    for seed in range(200):
        drawn = model.sample(seed)
        counts[drawn.sources, drawn.targets] += 1
    errors = ((counts + counts.T * (not directed))[sources, targets] - 200 * chances) / np.sqrt(
        200 * chances * (1 - chances)
    )
    assert abs(errors.mean()) < 0.12 and errors.std() < 1.1


def test_effects_equal_those_of_a_regression_over_every_pair():
    graph, given, groups = network(Setting(50, 14, 3, 3, 2, 3, 0.7), 0)
    data, office, age = observe(graph), pd.factorize(given["office"])[0], given["age"].to_numpy()
    first, second = np.triu_indices(50, 1)
    ties, labels, nodes = np.zeros((50, 50)), groups.to_numpy(), np.eye(50)
    ties[data.sources, data.targets] = 1
    design = np.column_stack(
        [
            office[first] == office[second],
            abs(age[first] - age[second]) / 10,
            labels[first] == labels[second],
            nodes[first] + nodes[second],
        ]
    )
    logs, tied = np.r_[np.zeros(3), np.full(50, -0.5)], ties[first, second]
    for _ in range(20):
        means = np.exp(design @ logs)
        inverse = np.linalg.inv(design.T * means @ design)
        logs += inverse @ design.T @ (tied - means)
    errors = np.sqrt((inverse @ (design.T * (tied - means) ** 2 @ design) @ inverse).diagonal()[:2])
    codings = coded([Column("office", office * 1.0, False), Column("age", age, True)], data)
    found = pd.DataFrame(effects_on(data, codings, labels, False))
    assert np.log(found["effect"]).tolist() == pytest.approx(logs[:2], abs=0.003)
    assert (np.log(found["high"] / found["effect"]) / 1.96).tolist() == pytest.approx(errors, rel=0.1)


def test_copies_keep_degrees_and_the_ties_between_categories():
    graph, given, _ = network(SMALL, 0)
    data, office = observe(graph), pd.factorize(given["office"])[0]
    copy = rewired(
        first_rates(Relation(data, coded([Column("office", office * 1.0, False)], data))),
        np.random.default_rng(0),
    )
    for count in (
        lambda ties: np.r_[ties.sources, ties.targets],
        lambda ties: 2 ** office[ties.sources] + 2 ** office[ties.targets],
    ):
        assert np.array_equal(np.bincount(count(copy)), np.bincount(count(data)))
    assert len(copy.untied_among(data.sources.astype(int) * data.n_nodes + data.targets)) > data.n_edges / 2


CHANGES = {
    "office": {"office": 20},
    "correlated": {"n_offices": 2, "features": ("correlated",)},
    "disassortative": {"n_offices": 2, "office": 0.1},
    "age": {"office": 1, "age": 0.3},
    "added": {"degree": 30, "office": 10, "group": 12, "features": ("additive",)},
    "returned ties, missing": {"features": ("returned ties", "missing")},
    "flows": {"n_nodes": 40, "group": 3, "features": ("flows",)},
    "layers": {"features": ("layers",)},
    "two modes": {"features": ("two modes",)},
}


@pytest.mark.parametrize(
    ("method", "case"),
    [(fx.communities, case) for case in ("office", "age", "added", "flows", "two modes")]
    + [(fx.sbm, case) for case in CHANGES if case not in ("office", "age", "added", "flows")],
)
def test_it_finds_the_groups_that_remain_and_no_others(method, case):
    setting = SMALL._replace(**CHANGES[case])
    graph, given, groups = network(setting, 0)
    result, fewest = method(graph, given=given, restarts=2), 1 + (method is fx.sbm and case == "two modes")
    assert (
        result.k == 2 * fewest
        and fx.score(result.labels[60 * (fewest - 1) :], groups[60 * (fewest - 1) :]).ari > 0.9
    )
    assert result.membership.max(axis=1).mean() > 0.95
    graph, given, _ = network(setting._replace(group=1), 0)
    assert method(graph, given=given, restarts=2).k == fewest


@pytest.mark.parametrize("seed", [3, 5])
def test_hubs_that_fill_their_office_make_no_groups(seed):
    graph, given, _ = network(Setting(degree=30, group=1, features=("hubs",)), seed)
    assert fx.communities(graph, given=given).k == 1


def test_sbm_finds_groups_that_tie_to_each_other():
    graph, given, groups = network(SMALL._replace(group=0.1), 0)
    result = fx.sbm(graph, given=given)
    assert (
        fx.score(result, groups).ari == 1 and result.blocks.iloc[0, 1] > 1.5 > 0.5 > result.blocks.iloc[0, 0]
    )


def test_teams_in_different_offices_stay_apart():
    graph, given, groups = network(Setting(n_offices=3, office=10, k=9, group=10, features=("nested",)), 0)
    assert fx.score(fx.communities(graph, given=given), groups).ari > 0.95


def test_a_few_ties_across_offices_join_the_right_teams():
    graph, given, groups = network(Setting(office=200), 1)
    assert fx.score(fx.communities(graph, given=given, restarts=2), groups).ari > 0.95


@pytest.fixture(scope="module")
def fit():
    return fx.communities(
        network(SMALL._replace(k=3, degree=14, office=3, age=0.7), 0)[0], given=["office", "age"]
    )


def test_effects_are_in_the_table_the_words_and_the_archive(fit, tmp_path):
    office, age = fit.effects.to_dict("records")
    assert office["low"] < 3 < office["high"] and age["low"] < 0.7 < age["high"] and age["step"] == 10
    words = f"the same office makes a tie {office['effect']:.1f} times as likely ({office['low']:.1f} to"
    fit.save(tmp_path / "fit.factions")
    fit.report(tmp_path / "fit.html")
    loaded = fx.load(tmp_path / "fit.factions")
    assert (
        words in fit.summary()
        and words in fit.methods()
        and words in (tmp_path / "fit.html").read_text("utf-8")
    )
    assert loaded.summary() == fit.summary() and loaded.log_likelihood == pytest.approx(fit.log_likelihood)


def test_questions_about_a_fit_account_for_the_attributes(fit):
    assert fx.stability(fit, runs=1).agreement > 0.9
    assert fx.check_fit(fit, draws=5).failures == ()
    assert fit.cut(2).k == 2 and fit.cut(2).cut("auto").labels.equals(fit.labels)
    same = fit.graph.attributes["office"] == fit.graph.attributes["office"].iloc[0]
    chances = pd.Series(fit.edge_probability([(0, node) for node in range(120)]))
    assert chances[same].mean() > 2 * chances[~same].mean()


def test_an_effect_is_finite_without_ties_across_and_unknown_if_degrees_mimic_it():
    cliques = [(a, b) for a in range(12) for b in range(a) if a // 6 == b // 6]
    result = fx.communities(cliques, given={"office": pd.Series(np.arange(12) // 6)})
    assert result.k == 1 and 1 < result.effects["low"][0] < result.effects["high"][0] < 1e4
    result = fx.communities(cliques, given={"own": pd.Series(list("abcdefghijkl"))})
    assert result.k == 2 and result.effects["effect"].isna().all() and "cannot be told" in result.summary()


def test_what_cannot_be_done_is_refused(fit):
    for call, words in (
        (lambda: fit.predict([("new", 0)]), "cannot place new nodes"),
        (lambda: fx.sbm(fit.graph, given="office", structure="nested"), "cannot be used with given"),
        (lambda: fx.sbm(fit.graph, given="office", prior=fx.Prior(members={0: "a"})), "only be on k"),
        (lambda: fx.sbm(fit.graph, given=np.random.default_rng(0).random((120, 40))), "set of features"),
        (lambda: fit.cut(50), "fit again with k=50"),
    ):
        with pytest.raises(fx.InputError, match=words):
            call()


def test_the_shell_gives_the_same_effects(fit, tmp_path):
    fit.graph.edges.to_csv(ties := tmp_path / "ties.csv", index=False)
    fit.graph.attributes.rename_axis("id").to_csv(people := tmp_path / "people.csv")
    words = ["communities", str(ties), "--nodes", str(people), "--effects", str(tmp_path / "effects.csv")]
    shown = json.loads(CliRunner().invoke(main, [*words, "--given", "office,age", "--json"]).stdout)
    for table in (pd.DataFrame(shown["effects"]), pd.read_csv(tmp_path / "effects.csv")):
        assert table["effect"].tolist() == pytest.approx(fit.effects["effect"].tolist())
    assert CliRunner().invoke(main, words).exit_code != 0
    repeated = CliRunner().invoke(main, [*words, "--given", "office", "--given", "age", "--json"])
    assert json.loads(repeated.stdout)["effects"] == shown["effects"]
