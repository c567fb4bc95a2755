import json

import networkx as nx
import numpy as np
import pytest

import factions as fx
from factions import models
from factions.evaluate.statistics import statistics, weight_statistics
from factions.graph.observed import observe

FITS = fx.sbm, fx.mmsb, fx.agm, fx.bigclam
PLANTED = models.planted_sbm(90, 3, 14).sample()


def test_statistics_match_networkx():
    network = nx.gnp_random_graph(30, 0.15, seed=0, directed=True)
    plain = network.to_undirected()
    degrees = [degree for _, degree in plain.degree]
    assert statistics(observe(fx.read(network)), np.arange(30)) == pytest.approx(
        {
            "degree_spread": np.std(degrees),
            "largest_degree": max(degrees),
            "clustering": nx.average_clustering(plain),
            "path_length": nx.average_shortest_path_length(plain),
            "reciprocity": nx.reciprocity(network),
        }
    )


@pytest.mark.parametrize("unobserved", [None, fx.Unobserved(nodes=range(0, 90, 3), pairs=[(1, 2)])])
@pytest.mark.usefixtures("threads_on_small_networks_too")
def test_the_true_model_passes_whatever_the_workers(unobserved):
    result = fx.sbm(PLANTED, unobserved=unobserved)
    one, two = (fx.check_fit(result, draws=20, workers=count) for count in (1, 2))
    assert one.failures == () and one.to_dict() == two.to_dict()


def test_failed_assumptions_are_named():
    hubs = fx.sbm(nx.barabasi_albert_graph(200, 3, seed=0), 1, degree_corrected=False)
    assert {"degree_spread", "largest_degree"} <= set(fx.check_fit(hubs, draws=20).failures)
    ring = fx.sbm(nx.watts_strogatz_graph(100, 6, 0, seed=0), 1)
    assert fx.check_fit(ring, draws=20).failures == ("clustering", "path_length")
    mutual = nx.gnp_random_graph(60, 0.1, seed=0).to_directed()
    assert "reciprocity" in fx.check_fit(fx.sbm(mutual, 1, reciprocity=False), draws=20).advice
    assert not fx.check_fit(fx.sbm(mutual, 1), draws=20).failures
    assert "returned ties were not checked" in fx.check_fit(fx.bigclam(mutual, 2), draws=5).summary()


def test_shell(shell):
    fx.sbm(PLANTED).save("fit.factions")
    assert json.loads(shell("check-fit", "fit.factions", "--draws", 20, "--json").stdout)["failures"] == []
    fx.girvan_newman(fx.example("textbook")).save("cut.factions")
    run = shell("check-fit", "cut.factions")
    assert run.exit_code == 2 and "has no model" in run.stderr


def test_weights_that_follow_activity_are_noticed():
    random, ties = np.random.default_rng(0), PLANTED.edges
    activity = random.normal(0, 1, 90)
    plain, busy = (
        observe(fx.read(ties.assign(weight=random.lognormal(logs, 0.5, len(ties)))))
        for logs in (0, activity[ties["source"]] + activity[ties["target"]])
    )
    assert abs(weight_statistics(plain, 1.0)["weight_activity"]) < 0.15
    values, ends = np.arcsinh(busy.weights), np.column_stack([busy.sources, busy.targets])
    others = [
        sum(values[(ends == node).any(axis=1) & (np.arange(len(ends)) != tie)].mean() for node in pair)
        for tie, pair in enumerate(ends)
    ]
    assert list(weight_statistics(busy, 1.0).values()) == pytest.approx(
        [values.std(), np.corrcoef(values, others)[0, 1]]
    )


def test_weights_are_checked_if_the_model_draws_them():
    ties = PLANTED.edges
    counts = fx.read(ties.assign(weight=np.random.default_rng(0).geometric(0.1, len(ties))))
    assert "weight_spread" in fx.check_fit(fx.sbm(counts, 1, family="poisson"), draws=10).failures
    assert "weight_spread" not in fx.check_fit(fx.sbm(counts, 3, family="lognormal"), draws=10).failures
    assert "draws no weights" in fx.check_fit(fx.sbm(counts, 3, family="bernoulli"), draws=2).summary()
