"""Groups that show only in relations, signs, returns or weights; and those features where there are no groups."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import factions as fx
from factions.models import SBM, LayeredSBM, ReciprocalSBM, SignedSBM, block_pattern, planted_sbm

HALVES = [40, 40]
INSIDE, BETWEEN = block_pattern("assortative", 2, 0.25, 0.03), block_pattern("disassortative", 2, 0.25, 0.03)
ACTIVITY = np.random.default_rng(0).normal(size=80)
SIDES = {node: "user" if node < 60 else "item" for node in range(140)}
MODELS = {
    "relations": LayeredSBM({"ally": SBM(HALVES, INSIDE), "rival": SBM(HALVES, BETWEEN)}),
    "signs": SignedSBM(SBM(HALVES, INSIDE), SBM(HALVES, BETWEEN)),
    "returns": ReciprocalSBM(HALVES, 0.25 * (1 - np.eye(2)), 0.25 * np.eye(2)),
    "weights": SBM(HALVES, 0.7 * np.eye(2), family="lognormal", sd=0.5, presence=0.4, activity=ACTIVITY),
    "unlike relations": LayeredSBM(
        {"meets": SBM(HALVES, INSIDE), "mails": SBM(HALVES, 5 * BETWEEN, family="poisson", directed=True)}
    ),
    "two modes": SBM([30, 30, 40, 40], np.kron(1 - np.eye(2), 1.5 * INSIDE)).with_sides(SIDES),
}
# What is left of each when its feature is set aside.
BLINDED = {
    "relations": {"layered": False},
    "signs": {"family": "bernoulli"},
    "returns": {"reciprocity": False},
    "weights": {"family": "bernoulli"},
}


def reciprocity(graph):
    return 2 * (1 - graph.undirected().n_edges / graph.n_edges)


@pytest.mark.parametrize("feature", BLINDED)
def test_groups_that_show_in_one_feature_alone(feature):
    graph = MODELS[feature].sample()
    assert fx.score(fx.sbm(graph), graph.truth).ari >= 0.95
    assert fx.score(fx.sbm(graph, **BLINDED[feature]), graph.truth).ari < 0.2
    assert fx.assess(graph, graph.truth, permutations=20).explains


def test_each_relation_has_its_own_direction_family_and_blocks():
    graph = MODELS["unlike relations"].sample()
    result = fx.sbm(graph)
    forms = {name: (layer.family, layer.directed) for name, layer in result.model.layers.items()}
    assert forms == {"meets": ("bernoulli", False), "mails": ("poisson", True)}
    assert result.layer_blocks["meets"].to_numpy() == pytest.approx(INSIDE, abs=0.04)
    assert result.layer_blocks["mails"].to_numpy() == pytest.approx(5 * BETWEEN, abs=0.1)
    assert result.model.log_likelihood(graph) == pytest.approx(result.log_likelihood)
    assert result.log_likelihood > MODELS["unlike relations"].log_likelihood(graph)
    assert "pooled" not in result.summary() + result.methods()
    assert "were pooled" in fx.sbm(graph, layered=False).summary()
    with pytest.raises(fx.InputError, match="must have the same"):
        result.model.log_likelihood(graph.pooled())


def test_a_relation_without_observed_ties_changes_nothing():
    graph = fx.read({"ally": SBM(HALVES, INSIDE).sample().edges, "rare": [(0, 79)]})
    result = fx.sbm(graph, unobserved=fx.Unobserved(pairs=[(0, 79)]))
    assert result.k == 2
    assert "nan" not in result.summary()
    assert not fx.check_fit(result, draws=10).failures


def test_a_prior_and_an_unobserved_node_together():
    prior, gaps = fx.Prior(members={0: "first", 79: "last"}), fx.Unobserved(nodes=[5])
    assert fx.sbm(MODELS["relations"].sample(), prior=prior, unobserved=gaps, restarts=1).k == 2


def test_a_relation_without_observed_pairs_has_no_pattern():
    graph = fx.read({"a": fx.read([(0, 2), (1, 2)], directed=True), "b": fx.read([(0, 1), (1, 2)])})
    assert fx.sbm(graph, 2, unobserved=fx.Unobserved(pairs=[(0, 2)], nodes=[1])).pattern == "mixed"


def test_returned_ties_make_no_groups_and_are_drawn_again():
    graph = ReciprocalSBM([150], [[0.015]], 0.05).sample()
    result = fx.sbm(graph)
    assert (result.k, result.reciprocity) == (1, True)
    assert reciprocity(result.model.sample(1)) == pytest.approx(reciprocity(graph), abs=0.04)
    assert not fx.sbm(planted_sbm(150, 3, 12, directed=True).sample()).reciprocity


def test_busy_nodes_make_no_groups_and_are_drawn_again():
    graph = SBM([80], [[0]], family="lognormal", sd=0.5, presence=0.3, activity=ACTIVITY).sample()
    result, blind = fx.sbm(graph), fx.sbm(graph, activity=False)
    assert (result.k, result.activity, blind.k > 1) == (1, True, True)
    assert np.corrcoef(result.model.activity, ACTIVITY)[0, 1] > 0.98
    assert not fx.check_fit(result, draws=20).failures
    assert "weight_activity" in fx.check_fit(fx.sbm(graph, 1, activity=False), draws=20).failures
    assert not fx.assess(graph, dict(enumerate(ACTIVITY > 0)), permutations=20).explains


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.usefixtures("few_folds")
def test_every_question_takes_the_fit(name, tmp_path):
    graph = MODELS[name].sample()
    result = fx.sbm(graph, restarts=1)
    assert fx.score(result, graph.truth).ari >= 0.95
    assert not fx.check_fit(result, draws=10).failures
    assert fx.stability(result, runs=1).agreement > 0.9
    assert len(fx.suggest_edges(result, 5)) == 5
    assert fx.sbm(graph, start=result, restarts=1).communities == result.communities
    assert fx.sbm(graph, unobserved=fx.Unobserved(pairs=[(0, 70)], nodes=[5]), restarts=1).k == result.k
    pinned = fx.sbm(graph, prior=fx.Prior(members={0: "first", 79: "last"}), restarts=1)
    assert fx.score(pinned, result).ari >= 0.95
    aligned = result.align(pinned)
    assert aligned.names == pinned.names
    aligned.save(tmp_path / "fit.factions")
    again = fx.load(tmp_path / "fit.factions")
    assert (again.summary(), again.methods()) == (aligned.summary(), aligned.methods())
    assert again.log_likelihood == pytest.approx(result.log_likelihood)


def test_layers_in_checks_figures_and_the_report(tmp_path):
    result = fx.sbm(MODELS["relations"].sample())
    assert "clustering in rival" in set(fx.check_fit(result, draws=5).table.statistic)
    panels = result.plot("layers").axes[0].child_axes
    assert [panel.get_title().split("\n")[0] for panel in panels] == ["ally", "rival"]
    result.report(tmp_path / "fit.html")
    assert "for each layer of ties" in (tmp_path / "fit.html").read_text(encoding="utf-8")


def test_relations_from_a_file(shell, write):
    graph = MODELS["relations"].sample()
    ties = pd.concat(graph.layer(name).edges.assign(layer=name) for name in graph.layers)
    write(ties.to_csv(index=False), "camps.csv")
    found = json.loads(shell("sbm", "camps.csv", "--json").stdout)
    assert (found["k"], set(found["layer_blocks"])) == (2, {"ally", "rival"})


def test_the_sides_stay_apart(shell, write):
    graph = MODELS["two modes"].sample()
    for k, counts in (("auto", [2, 2]), ((3, 4), [3, 4]), ((1, 2), [1, 2])):
        result = fx.sbm(graph, k, restarts=1)
        assert result.labels.groupby(graph.sides).nunique()[["user", "item"]].tolist() == counts
        assert result.k == sum(counts)
    for pairs in (result.model.sample().edges, fx.suggest_edges(result, 200)):
        assert (pairs.source.map(SIDES) != pairs.target.map(SIDES)).all()
    write(graph.edges.set_axis(["user_id", "item_id"], axis=1).to_csv(index=False), "seen.csv")
    assert "7 groups (3 of 'user" in shell("sbm", "seen.csv", "--two-mode", "-k", "3,4").stdout


def test_the_sides_are_no_finding():
    result = fx.sbm(SBM([140], [[0.15]]).with_sides(SIDES).sample())
    assert (result.k, result.pattern) == (2, "none")
    assert result.density.iloc[0, 1] == pytest.approx(result.graph.n_edges / (60 * 80))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reciprocity": True}, "for directed ties"),
        ({"activity": True}, "has none"),
        ({"degree_law": "shared", "degree_corrected": False}, "turned off"),
        ({"k": (2, 2)}, "has one mode"),
    ],
)
def test_options_that_cannot_apply(options, message):
    with pytest.raises(fx.InputError, match=message):
        fx.sbm(nx.cycle_graph(8), **options)


@pytest.mark.parametrize("kind", ["plain", "directed", "signed", "weighted", "copied"])
@pytest.mark.parametrize("k", [1, 3])
def test_relations_that_tie_the_same_pairs_make_no_groups(kind, k):
    graph, random = planted_sbm(150, k, 16, contrast=12).sample(), np.random.default_rng(0)
    ties, strength = graph.edges, random.normal(size=graph.n_edges)

    def relation():
        if kind == "copied":
            return ties.assign(weight=np.exp(strength))
        weights = {"signed": np.sign(strength), "weighted": np.exp(random.normal(strength, 0.3))}
        kept = (ties.assign(weight=weights[kind]) if kind in weights else ties)[
            random.random(len(ties)) < 0.7
        ]
        if kind == "directed":
            kept = pd.concat([kept, kept.set_axis(["target", "source"], axis=1)]).sample(
                frac=0.7, random_state=random
            )
        return kept

    result = fx.sbm(fx.read({name: relation() for name in "abc"}, directed=kind == "directed"), restarts=1)
    assert result.k == k
    assert k == 1 or fx.score(result, graph.truth).ari > 0.9


def test_groups_that_show_only_in_which_ties_another_relation_repeats():
    ties = SBM([120], [[0.15]]).sample().edges
    is_close = np.random.default_rng(0).random(len(ties)) < np.where(
        ties.source % 2 == ties.target % 2, 0.85, 0.15
    )
    result = fx.sbm(fx.read({"all": ties, "close": ties[is_close]}))
    assert fx.score(result, {node: node % 2 for node in range(120)}).ari >= 0.95
