"""With two modes, no question, table or figure counts a pair within one side."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import factions as fx
from factions.display.drawing.matrices import block_values
from factions.evaluate.refitting import _agreement
from factions.evaluate.statistics import statistics
from factions.graph.agreement import as_cover
from factions.graph.observed import observe


def web(seed, inside, between, shape=(30, 30), directed=False):
    """Users and films, both numbered from 0, in two modules by parity."""
    rows, columns = np.indices(shape)
    tied = np.random.default_rng(seed).random(shape) < np.where((rows - columns) % 2, between, inside)
    return fx.read(
        pd.DataFrame(np.argwhere(tied), columns=["user", "film"]), two_mode=True, directed=directed
    )


def parity(graph):
    return pd.Series(graph.own_ids % 2, graph.ids)


MODULES = web(0, 0.6, 0.05, (24, 16))


@pytest.mark.usefixtures("threads_on_small_networks_too")
def test_random_classes_in_a_random_web_explain_nothing():
    p_values = []
    for seed in range(30):
        graph = web(seed, 0.2, 0.2)
        classes = graph.sides + np.random.default_rng([seed, 1]).choice(["a", "b"], graph.n_nodes)
        p_values.append(fx.assess(graph, classes, permutations=39, workers=1).p_value)
    assert np.mean(np.array(p_values) < 0.05) <= 0.15 and 0.35 < np.mean(p_values) < 0.65


def test_the_sides_themselves_are_no_evidence():
    answer = fx.assess(MODULES, MODULES.sides)
    assert (answer.p_value, answer.explains) == (1, False)


def test_labels_that_span_the_sides_are_tested_between_them():
    labels = parity(MODULES)
    labels["user 3"] = 0
    answer = fx.assess(MODULES, labels, permutations=39)
    assert answer.explains and answer.evidence > 0
    blocks = answer.blocks
    assert set(zip(blocks["from_side"], blocks["to_side"], strict=True)) == {("user", "film")}
    assert (blocks["pairs"].sum(), blocks["ties"].sum()) == (24 * 16, MODULES.n_edges)
    assert answer.misfits.iloc[0, :5].tolist() == ["user 3", "user", 3, 0, 1]
    assert block_values(answer)[0].ravel() == pytest.approx(blocks["density"])


def test_labels_on_one_side_are_tested_against_the_other_sides_modules():
    users = parity(MODULES)[MODULES.sides == "user"]
    answer = fx.assess(MODULES, users, permutations=39)
    assert answer.explains and answer.names == (0, 1, "film module 0", "film module 1")
    assert not fx.assess(MODULES, users * 0 + np.arange(24) // 12, permutations=39).explains


def test_four_cycles_match_a_walk_over_all_paths():
    graph = web(1, 0.5, 0.2, (9, 7))
    network, shares = graph.to_networkx(), []
    for node in network:
        paths = [path for path in nx.all_simple_paths(network, node, set(network), 3) if len(path) == 4]
        shares.append(np.mean([network.has_edge(node, path[-1]) for path in paths]) if paths else 0)
    found = statistics(observe(graph), np.arange(graph.n_nodes), graph.side_names)
    assert found["four_cycles"] == pytest.approx(np.mean(shares)) and "clustering" not in found
    assert found["largest_degree of film"] == graph.degrees[graph.side_of == 1].max()


@pytest.mark.parametrize("directed", [False, True])
def test_suggestions_are_the_likeliest_pairs_between_the_sides(directed):
    graph = web(0, 0.6, 0.05, (24, 16), directed)
    result = fx.sbm(graph, 4)
    table = fx.suggest_edges(result, 10_000)
    assert len(table) == 24 * 16 * (1 + directed) - graph.n_edges
    assert (table["source_side"] != table["target_side"]).all()
    assert (table["target"] == table["target_side"] + " " + table["target_id"].astype(str)).all()
    assert fx.suggest_edges(result, 20).equals(table.head(20))


def test_keeping_the_sides_apart_is_not_agreement():
    side, random = np.repeat([0, 1], 200), np.random.default_rng(0)
    one, other = (as_cover(np.arange(400), 2 * side + random.integers(2, size=400), 400) for _ in range(2))
    assert _agreement(one, other, None) > 0.3 and abs(_agreement(one, other, side)) < 0.05


def test_tables_give_back_the_side_and_the_id(tmp_path):
    result = fx.sbm(MODULES, 4)
    result.export(tmp_path / "groups.csv")
    written = pd.read_csv(tmp_path / "groups.csv")
    for table in (written, pd.DataFrame(result.to_dict()["nodes"]), fx.stability(result, runs=1).nodes):
        assert set(zip(table["side"], table["id"], strict=True)) == {
            *itertools.product(["user"], range(24)),
            *itertools.product(["film"], range(16)),
        }
    assert fx.score(result, tmp_path / "groups.csv").ari == 1


def test_figures_set_one_side_against_the_other():
    result = fx.sbm(MODULES, 4)
    ax = result.plot("matrix").axes[0]
    cells = ax.images[0].get_array()
    assert cells.shape[:2] == (24, 16) and (cells[..., 3] > 0).sum() == MODULES.n_edges
    assert (ax.get_ylabel(), ax.get_title()) == ("user", "film")
    assert sorted(int(name.get_text()) for name in ax.get_xticklabels()) == list(range(16))
    assert block_values(result)[0].shape == (2, 2)
    key = [text.get_text() for text in MODULES.plot("network").axes[0].get_legend().get_texts()]
    assert key == ["user (24)", "film (16)"]
