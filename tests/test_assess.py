import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import gammaln

import factions as fx
from factions.evaluate.assessing.evidence import Evidence
from factions.fitting.running import Run
from factions.models import SBM, planted_sbm

PLANTED = planted_sbm(90, 3, mean_degree=14).sample()


def hubs(seed, directed=False):
    propensity = np.random.default_rng(seed).lognormal(0, 1, 200)
    return SBM([200], [[0.03]], propensity=propensity, directed=directed).sample(seed)


def test_evidence_is_the_textbook_formula():
    graph = SBM([20, 20], [[0.1, 0.05], [0.6, 0.1]], directed=True).sample()
    labels, m = np.repeat([0, 1], 20), graph.n_edges
    cells = np.bincount(2 * labels[graph.sources] + labels[graph.targets]).reshape(2, 2)
    given_cells = gammaln(cells.sum(0) + 1).sum() + gammaln(cells.sum(1) + 1).sum() - gammaln(cells + 1).sum()
    of_cells = gammaln(m + 4) - gammaln(m + 1) - gammaln(4)
    evidence = Evidence(graph, np.ones(40, bool), Run())
    assert evidence.gain(labels) == pytest.approx(gammaln(m + 1) - given_cells - of_cells)


def test_planted_groups_explain_and_a_mislabelled_node_stands_out():
    found = fx.assess(PLANTED, PLANTED.truth | {0: 2}, permutations=99)
    assert found.explains and found.p_value == 0.01
    assert 0.8 < found.share < 1
    assert found.misfits.iloc[0, :3].tolist() == [0, 2, 0]
    blocks = found.blocks
    assert blocks["ties"].sum() == PLANTED.n_edges and blocks["pairs"].sum() == 90 * 89 / 2
    assert ((blocks["low"] < blocks["density"]) & (blocks["density"] < blocks["high"])).all()


@pytest.mark.usefixtures("threads_on_small_networks_too")
def test_unrelated_groupings_have_even_p_values():
    graph, random = fx.example("karate"), np.random.default_rng(0)
    p = np.array(
        [
            fx.assess(
                graph,
                pd.Series(random.integers(3, size=34), graph.ids),
                permutations=29,
                seed=seed,
                workers=1,
            ).p_value
            for seed in range(150)
        ]
    )
    assert 0.05 < (p <= 0.1).mean() < 0.16 and 0.4 < (p <= 0.5).mean() < 0.6


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("cuts", [[0.5], [0.9], [0.25, 0.5, 0.75]])
def test_a_grouping_by_degree_explains_nothing(cuts, directed):
    graph = hubs(1, directed)
    found = fx.assess(graph, np.digitize(graph.degrees, np.quantile(graph.degrees, cuts)))
    assert found.separates_degrees and not found.explains
    assert (found.p_value, found.share) == (1, 0)


def test_weights_alone_can_explain():
    graph = SBM([10, 10], [[9, 5], [5, 9]], family="normal").sample()
    found = fx.assess(graph, graph.truth | {0: 1}, permutations=99)
    assert found.explains and found.misfits["node"].tolist() == [0]


def test_unlabelled_nodes_are_left_out_and_counted():
    found = fx.assess(
        PLANTED, {node: group for node, group in PLANTED.truth.items() if node % 9}, permutations=39
    )
    assert (found.n_nodes, found.n_unlabelled) == (80, 10)
    assert found.share == pytest.approx(1, abs=0.05)
    assert "Left out 10 nodes" in found.summary()


@pytest.mark.usefixtures("threads_on_small_networks_too")
def test_ranking_does_not_depend_on_workers():
    groupings = {"parity": {node: node % 2 for node in range(90)}, "truth": PLANTED.truth}
    one, two = (fx.assess(PLANTED, groupings, permutations=99, workers=count) for count in (1, 2))
    assert one.to_dict() == two.to_dict()
    assert one[0] is one["truth"] and not one["parity"].explains


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ("rank", "neither a node attribute nor a file"),
        (dict.fromkeys(range(90), "a"), "1 group"),
        ([{0, 1}, {1, 2}], "several groups"),
        ({0: "a", 1: "b", "nobody": "a"}, "nobody"),
    ],
)
def test_bad_groupings_are_refused(groups, message):
    with pytest.raises(fx.InputError, match=message):
        fx.assess(PLANTED, groups)


def test_shell_ranks_an_attribute_and_a_file_which_it_never_overwrites(shell, write):
    write("node,group\n" + "".join(f"{node},{node % 2}\n" for node in range(34)), "parity.csv")
    words = (
        "assess",
        "--example",
        "karate",
        "--groups",
        "parity.csv",
        "--groups",
        "club",
        "--permutations",
        99,
    )
    found = json.loads(shell(*words, "--json").stdout)["assessments"]
    assert [(entry["name"], entry["explains"]) for entry in found] == [("club", True), ("parity.csv", False)]
    assert shell(*words, "-o", "parity.csv").exit_code == 2
