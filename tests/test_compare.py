import json
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import factions as fx
from factions import models
from factions.base.arrays import pair_keys
from factions.evaluate import comparing
from factions.evaluate.common import MODELS
from factions.fitting import heldout
from factions.fitting.heldout import make_folds
from factions.fitting.running import Run
from factions.graph.observed import observe

PLANTED = {
    "sbm": models.planted_sbm(200, 2, 32, pattern="disassortative"),
    "mmsb": models.planted_mmsb(200, 3, 32, alpha=0.3, contrast=30),
    "agm": models.planted_agm(200, 4, 32),
    "bigclam": models.planted_bigclam(200, 4, 32),
}


@pytest.mark.parametrize("name", PLANTED)
def test_the_generating_model_leads(name):
    found = fx.compare(PLANTED[name].sample())
    assert name in found.leaders and "degree_only" not in found.leaders
    assert found.table.set_index("model").loc[name, "auc"] > 0.65
    assert len(found.table) == len(MODELS) + 1 and found.table["log_likelihood"].is_monotonic_decreasing


@pytest.mark.parametrize(
    ("directed", "degree", "thins"), [(False, 16, False), (True, 8, False), (True, 8, True)]
)
def test_held_out_values_cannot_affect_any_fit(directed, degree, thins, monkeypatch):
    monkeypatch.setattr(heldout, "_THINNED_EDGES", 0)
    monkeypatch.setattr(heldout, "_THINNED_DENSITY", 1)
    graph = models.planted_sbm(80, 2, degree, directed=directed).sample()
    [fold] = make_folds(observe(graph), 10, 1, np.random.default_rng(0), thins)
    assert fold.is_thinned == thins == (not len(fold.training.hidden_sources))
    held = pair_keys(fold.sources, fold.targets, 80, directed)
    sources, targets = np.divmod(np.setxor1d(pair_keys(graph.sources, graph.targets, 80, directed), held), 80)
    flipped = replace(graph, sources=sources.astype(np.int32), targets=targets.astype(np.int32))
    one, other = (comparing.predict(network, fold, "auto", "auto", Run()) for network in (graph, flipped))
    assert flipped.n_edges > graph.n_edges and len(one) == len(MODELS) + 1
    for name in one:
        assert one[name].chances.tolist() == other[name].chances.tolist()
        # Rescaled or not, each model expects about as many ties as were held out.
        expected = (one[name].chances * np.where(fold.tied, 1, fold.untied_weight)).sum()
        assert expected == pytest.approx(fold.tied.sum(), rel=0.25)


@pytest.mark.usefixtures("threads_on_small_networks_too")
def test_a_random_graph_has_no_winner_whatever_the_workers():
    graph = models.SBM([100], [[0.15]]).sample()
    one, two = (fx.compare(graph, k=1, workers=count) for count in (1, 2))
    assert one.table.drop(columns="seconds").equals(two.table.drop(columns="seconds"))
    assert one.winner is None and "no clear winner" in one.summary()


def test_a_criterion_reaches_every_fit(monkeypatch):
    asked = []

    def fit(method, data, options, run):
        asked.append(options.criterion)
        return fx.sbm(data.graph, 1)

    monkeypatch.setattr(comparing, "fit_within", fit)
    assert fx.compare(PLANTED["sbm"].sample(), "bic").n_folds * len(MODELS) == asked.count("bic")


def test_area_under_curve_counts_draws_as_half():
    assert comparing.area_under_curve(np.array([0.9, 0.5, 0.5, 0.1]), np.arange(4) < 2) == 3.5 / 4


def test_adamic_adar_is_scored_on_the_same_pairs_without_them():
    graph, areas = fx.example("karate").unweighted(), []
    for fold in make_folds(observe(graph), 5, 5, np.random.default_rng(0)):
        pairs, seen = list(zip(fold.sources, fold.targets, strict=True)), graph.to_networkx()
        seen.remove_edges_from(pairs)
        scores = np.array([score for *_, score in nx.adamic_adar_index(seen, pairs)])
        assert comparing.adamic_adar(fold) == pytest.approx(scores)
        areas.append(comparing.area_under_curve(scores, fold.tied))
    found = fx.compare(graph, k=1)
    assert found.adamic_adar_auc == pytest.approx(np.mean(areas), abs=0.005)
    assert f"(Adamic-Adar) have an AUC of {found.adamic_adar_auc:.3g}" in found.summary()


def test_bad_input_is_refused():
    with pytest.raises(fx.InputError, match="at least 10 observed ties"):
        fx.compare([(1, 2), (2, 3)])
    with pytest.raises(fx.InputError, match="criterion"):
        fx.compare(fx.example("karate"), "aic")


def test_shell(shell):
    found = json.loads(shell("compare", "--example", "karate", "-k", 1, "--json").stdout)
    assert (found["n_held_out"], len(found["table"])) == (78, len(MODELS) + 1)


@pytest.mark.parametrize("criterion", ["bic", "cv"])
def test_a_criterion_reaches_every_real_fit(criterion, monkeypatch):
    monkeypatch.setattr(comparing, "_MOST_FOLDS", 1)
    monkeypatch.setattr(heldout, "_HELD_OUT", 200)
    graph = fx.models.planted_sbm(90, 2, 16, contrast=20).sample()
    table = fx.compare(graph, criterion=criterion, k=range(1, 3)).table
    assert (table["k"].dropna()[lambda k: k > 0] == 2).sum() == len(MODELS)


def test_a_steady_gap_of_rounding_makes_no_winner(monkeypatch):
    def nearly_alike(graph, fold, *_):
        chances = heldout.degree_only_chances(fold)
        nudged = chances * np.where(fold.tied, 1 + 1e-9, 1)
        names = comparing.BASELINE, *MODELS
        return {name: comparing.Prediction(nudged if name == "sbm" else chances, 1, 0.0) for name in names}

    monkeypatch.setattr(comparing, "predict", nearly_alike)
    found = fx.compare(fx.example("karate"))
    assert found.table["model"][0] == "sbm" and len(found.leaders) == len(found.table)
