"""Placing new nodes from their ties."""

import itertools
import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import factions as fx
from factions.models import (
    AGM,
    MMSB,
    SBM,
    LayeredSBM,
    ReciprocalSBM,
    SignedSBM,
    block_pattern,
    planted_agm,
    planted_bigclam,
    planted_mmsb,
    planted_sbm,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

QUICK = {"restarts": 1, "workers": 1}
HALVES = [40, 40]
INSIDE, BETWEEN = (block_pattern(pattern, 2, 0.3, 0.03) for pattern in ("assortative", "disassortative"))
ACTIVITY = np.random.default_rng(0).normal(size=80)
SIDES = {node: "user" if node < 80 else "item" for node in range(160)}
# In each, the groups show in one feature alone.
FEATURES = {
    "direction": SBM(HALVES, [[0.2, 0.38], [0.02, 0.2]], directed=True),
    "counts": SBM(HALVES, 3 + 3 * np.eye(2), family="poisson"),
    "weights": SBM(HALVES, 0.7 * np.eye(2), family="lognormal", sd=0.5, presence=0.4, activity=ACTIVITY),
    "signs": SignedSBM(SBM(HALVES, INSIDE), SBM(HALVES, BETWEEN)),
    "returns": ReciprocalSBM(HALVES, 0.25 * (1 - np.eye(2)), 0.25 * np.eye(2)),
    "layers": LayeredSBM({"ally": SBM(HALVES, INSIDE), "rival": SBM(HALVES, BETWEEN)}),
    "unlike layers": LayeredSBM(
        {"meets": SBM(HALVES, INSIDE), "mails": SBM(HALVES, 5 * BETWEEN, family="poisson", directed=True)}
    ),
    "sides": SBM([40] * 4, np.kron(1 - np.eye(2), 1.5 * INSIDE)).with_sides(SIDES),
}
METHODS = fx.communities, fx.sbm, fx.mmsb, fx.agm, fx.bigclam


def held_out(graph, every=10):
    """The network without some of its nodes, and those nodes' ties."""
    if graph.layers:
        parts = {name: held_out(graph.layer(name), every) for name in graph.layers}
        return fx.read({name: old for name, (old, _) in parts.items()}), {
            name: ties for name, (_, ties) in parts.items()
        }
    edges = graph.edges
    is_new = (edges.source % every == 0) | (edges.target % every == 0)
    two_mode = graph.sides is not None
    return fx.read(edges[~is_new], directed=graph.directed, two_mode=two_mode), edges[is_new]


def planted(model):
    table, truth = model.truth_table(), np.zeros((len(model.nodes), model.k))
    truth[table.node, table.group] = table.get("membership", 1)
    return truth


def in_planted_order(table, result, truth):
    own = result.membership
    return table.iloc[:, (own.to_numpy().T @ truth[own.index] / own.sum().to_numpy()[:, None]).argmax(axis=0)]


@cache
def fit_of(feature):
    old, ties = held_out(FEATURES[feature].sample(), 5)
    options = {"family": "poisson"} if feature == "counts" else {}
    return fx.sbm(old, (2, 2) if feature == "sides" else 2, **options, **QUICK), ties


@cache
def two_cliques(method):
    return method(
        [(a, b) for low in (0, 10) for a in range(low, low + 10) for b in range(low, a)], 2, **QUICK
    )


@pytest.mark.parametrize(
    ("method", "model"),
    [
        (fx.communities, planted_sbm(1500, 4, 12)),
        (fx.sbm, planted_sbm(1500, 4, 9)),
        (fx.mmsb, planted_mmsb(1000, 3, 24)),
        (fx.agm, planted_agm(1000, 5, 20)),
        (fx.bigclam, planted_bigclam(1000, 5, 24)),
    ],
)
def test_a_held_out_tenth_is_placed_as_well_as_by_a_refit(method, model):
    graph, truth = model.sample(), planted(model)
    old, ties = held_out(graph)
    result, refit = method(old, model.k, **QUICK), method(graph, model.k, **QUICK)
    before, placed = result.membership, result.predict(ties)
    assert list(placed) == list(before) and result.membership.equals(before)
    assert set(placed.index) == set(ties.source) - set(old.nodes) | set(ties.target) - set(old.nodes)

    def accuracy(table, fit):
        found, right = in_planted_order(table, fit, truth).to_numpy(), truth[table.index]
        if method in (fx.agm, fx.bigclam):
            return ((found > (0.5 if method is fx.agm else fit.threshold)) == right).mean()
        return (found.argmax(axis=1) == right.argmax(axis=1)).mean()

    assert accuracy(placed, result) >= max(accuracy(refit.membership.loc[placed.index], refit) - 0.02, 0.9)


@pytest.mark.parametrize("feature", FEATURES)
def test_the_block_model_uses_every_feature(feature):
    result, ties = fit_of(feature)
    truth, placed = planted(FEATURES[feature]), result.predict(ties)
    assert (in_planted_order(placed, result, truth) * truth[placed.index]).sum(axis=1).mean() > 0.95
    assert np.allclose(placed.sum(axis=1), 1)


@pytest.mark.parametrize(
    ("method", "feature"),
    [(fx.communities, "signs"), (fx.communities, "weights"), (fx.mmsb, "direction"), (fx.mmsb, "counts")]
    + [(method, "sides") for method in METHODS if method is not fx.sbm],
)
def test_the_other_models_use_the_features_that_they_have(method, feature):
    old, ties = held_out(FEATURES[feature].sample(), 5)
    result = method(old, (2, 2) if (method, feature) == (fx.mmsb, "sides") else 2, **QUICK)
    found = result.predict(ties).idxmax(axis=1)
    assert (found == result.labels[found.index + 1].to_numpy()).mean() > 0.8


@pytest.mark.parametrize("family", ["bernoulli", "poisson", "normal"])
@pytest.mark.parametrize("directed", [False, True])
def test_chances_follow_bayes_rule_on_the_whole_likelihood(family, directed):
    options = {"presence": 1.5 * INSIDE + 0.3} if family == "normal" else {}
    graph = SBM([50, 30], [[0.9, 0.1], [0.1, 0.7]], family=family, directed=directed, **options).sample()
    plain = {"reciprocity": False} if directed and family != "poisson" else {}
    plain |= {"activity": False} if family == "normal" else {}
    result = fx.sbm(graph, 2, family=family, degree_corrected=False, **plain, **QUICK)
    ties = pd.DataFrame({"source": [80, 3, 80, 70], "target": [1, 80, 60, 80]})
    ties = ties if family == "bernoulli" else ties.assign(weight=[1, 2, 1, 3])
    whole, model, nats = fx.read(pd.concat([graph.edges, ties]), directed=directed), result.model, []
    for group, size in enumerate(np.bincount(result.labels)):
        options = {"presence": model.presence, "sd": model.sd, "family": family, "directed": directed}
        groups = dict(enumerate([*result.labels, group]))
        nats.append(SBM(groups, model.blocks, **options).log_likelihood(whole) + np.log(size + 1))
    assert np.log(result.predict(ties).loc[80]).tolist() == pytest.approx(np.log(softmax(nats)), abs=0.05)


@pytest.mark.parametrize("corrected", [False, True])
def test_chances_come_true(corrected):
    propensity = np.random.default_rng(0).gamma(2, 0.5, 4000) if corrected else None
    model = SBM([1000] * 4, block_pattern("assortative", 4, 0.008, 0.001), propensity=propensity)
    old, ties = held_out(model.sample(1).largest_component(), 3)
    result, truth = fx.sbm(old, 4, degree_corrected=corrected, **QUICK), planted(model)
    placed = in_planted_order(result.predict(ties), result, truth)
    stated, real = placed.to_numpy().ravel(), truth[placed.index].ravel()
    for low, high in itertools.pairwise([0, 0.1, 0.5, 0.9, 1.01]):
        band = (low <= stated) & (stated < high)
        assert real[band].mean() == pytest.approx(stated[band].mean(), abs=0.07)


@pytest.mark.parametrize("method", METHODS)
def test_ties_among_new_nodes_reach_those_without_a_known_neighbour(method):
    result = two_cliques(method)
    near = [f"near {number}" for number in range(6)]
    ties = [*itertools.product(near, range(10)), *itertools.combinations([*near, "far"], 2)]
    assert set(result.predict(ties).idxmax(axis=1)) == {result.labels[0]}


@pytest.mark.parametrize("method", METHODS)
def test_text_ids_match_and_ties_among_known_nodes_are_not_used(method, write):
    result, ties = two_cliques(method), [("new", node) for node in range(10, 18)]
    path = write("source,target\n0,19\n" + "".join(f"{new},{old}\n" for new, old in ties))
    pd.testing.assert_frame_equal(result.predict(path), result.predict(ties))
    assert result.predict(ties).loc["new"].idxmax() == result.labels[10]


@pytest.mark.parametrize("method", METHODS)
def test_columns_follow_an_alignment(method):
    result = two_cliques(method).align({node: "b" if node < 10 else "a" for node in range(20)})
    assert result.predict([("new", node) for node in range(8)]).idxmax(axis=1).tolist() == ["b"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("linked", [False, True])
def test_new_nodes_may_outnumber_the_known(method, linked):
    model = planted_sbm(1200, 3, 45)
    edges, truth = model.sample().edges, planted(model)
    n_known = 1 * (edges.source % 4 == 0) + (edges.target % 4 == 0)
    result = method(edges[n_known == 2], 3, **QUICK)
    placed = in_planted_order(result.predict(edges[n_known >= (not linked)]), result, truth)
    assert (placed.to_numpy().argmax(axis=1) == truth[placed.index].argmax(axis=1)).mean() > 0.97


def test_absent_ties_tell_the_periphery_from_the_core():
    graph = SBM([20, 60], [[0.9, 0.3], [0.3, 0.02]]).sample()
    result = fx.sbm(graph, 2, degree_corrected=False, **QUICK)
    placed = result.predict([("new", node) for node in range(5)])
    assert placed.loc["new", result.labels[79]] > 0.99


def test_a_node_can_join_more_communities_than_are_weighed_together():
    graph = AGM([set(range(low, low + 12)) for low in range(0, 144, 12)], 0.9, epsilon=0.002).sample()
    placed = fx.agm(graph, 12, **QUICK).predict([("hub", node) for node in range(108)])
    assert sorted(placed.loc["hub"].round()) == [0] * 3 + [1] * 9


@pytest.mark.parametrize("corrected", [False, True])
def test_a_mixed_node_gets_its_mix(corrected):
    rows = np.r_[[[0.7, 0.3]], np.repeat(np.eye(2), 150, axis=0)]
    old, ties = held_out(MMSB(rows, block_pattern("assortative", 2, 0.5, 0.02)).sample(), 1000)
    result = fx.mmsb(old, 2, degree_corrected=corrected, **QUICK)
    assert result.predict(ties).loc[0, result.labels[1]] == pytest.approx(0.7, abs=0.08)


def test_sides_that_share_ids():
    edges = FEATURES["sides"].sample().edges
    table = pd.DataFrame({"user": edges.source, "item": edges.target - 80})
    result = fx.sbm(fx.read(table[table.user > 0], two_mode=True), (2, 2), **QUICK)
    ties = table[table.user == 0]
    for given in (ties, ties[["item", "user"]], [("user 0", f"item {item}") for item in ties["item"]]):
        assert result.predict(given).idxmax(axis=1).to_dict() == {"user 0": result.labels["user 1"]}


def test_ties_of_one_layer():
    result, ties = fit_of("layers")[0], pd.DataFrame({"source": "new", "target": [1, 2, 3, 4]})
    for name, like in (("ally", 1), ("rival", 79)):
        for given in (ties.assign(layer=name), {name: ties}):
            assert result.predict(given).loc["new"].idxmax() == result.labels[like]


@pytest.mark.parametrize(
    ("feature", "ties", "message"),
    [
        ("direction", [(1, 2)], "no new node"),
        ("direction", [("a", 1), ("x", "y")], "2 new nodes to a node of the fit: x, y"),
        ("direction", fx.read([("a", 1)]), "directed=True"),
        ("direction", [("a", 1, -1)], "no negative"),
        ("counts", [("a", 1, 2), ("a", 2, 1.5)], "counts, and the tie 2 - a has 1.5"),
        ("counts", [("a", 1, -2)], "the tie 1 - a has -2"),
        ("counts", [("a", 1)], "these ties have none"),
        ("signs", [("a", 1)], "these ties have none"),
        ("layers", [("a", 1)], r"layers apart \(ally, rival\)"),
        ("layers", {"ally": [("a", 1)], "kin": [("a", 2)]}, "no layer 'kin'"),
        ("layers", [("a", 1, {"layer": "kin"})], "no layer 'kin'"),
        ("sides", [("a", 1), ("a", 81)], "within one side"),
        ("sides", [("a", 1), ("b", 2), ("a", "b")], "a - b would lie within one side"),
    ],
)
def test_ties_that_the_fit_cannot_take(feature, ties, message):
    with pytest.raises(fx.InputError, match=message):
        fit_of(feature)[0].predict(ties)


def test_the_shell(shell, write):
    result = two_cliques(fx.sbm)
    result.save("fit.factions")
    write("who;whom\nann;1\nann;2\nann;3\n")
    assert (
        "1 new node"
        in shell("predict", "fit.factions", "ties.csv", "--separator", ";", "-o", "new.csv").stdout
    )
    assert np.allclose(pd.read_csv("new.csv", index_col="node"), result.predict("ties.csv"))
    assert json.loads(shell("predict", "fit.factions", "ties.csv", "--json").stdout)[0]["node"] == "ann"
    (row,) = json.loads(shell("edge-probability", "fit.factions", "--pair", 0, 19, "--json").stdout)
    assert row["probability"] == pytest.approx(result.edge_probability([(0, 19)])[0])
    assert shell("predict", "fit.factions", "ties.csv", "-o", "ties.csv").exit_code == 2
    fx.leiden(result.graph).save("plain.factions")
    assert "no fitted model" in shell("predict", "plain.factions", "ties.csv").stderr
