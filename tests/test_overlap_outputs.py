"""What a user sees of shared and unassigned nodes, in summaries, exports and the shell."""

import networkx as nx
import pandas as pd
import pytest
from click.testing import CliRunner

import factions as fx
from factions.cli import main


@pytest.fixture(scope="module")
def result():
    graph = fx.example("lesmis")
    return fx.bigclam(fx.read(graph.edges, nodes=[*graph.nodes, "Hermit"]))


def shell(*words):
    return CliRunner().invoke(main, list(map(str, words)))


@pytest.mark.parametrize("kind", ["shared", "unassigned"])
def test_the_shell_lists_nodes(result, tmp_path, kind):
    result.save(tmp_path / "fit.factions")
    listed = shell("load", tmp_path / "fit.factions", "--list", kind).stdout.splitlines()
    assert listed and listed == list(getattr(result, kind))
    refused = shell("load", tmp_path / "fit.factions", "--list", kind, "--json")
    assert refused.exit_code == 2 and "--list only prints the nodes" in refused.stderr


@pytest.mark.parametrize("extension", ["csv", "json", "xlsx", "parquet"])
def test_the_shell_writes_matches(write, tmp_path, extension):
    found, truth = write("a b c\nx y z\n", "found.txt"), write("a b c d\np q r\n", "truth.txt")
    path = tmp_path / f"matches.{extension}"
    assert shell("score", found, truth, "--covered-only", "--matches", path).exit_code == 0
    table = getattr(pd, f"read_{extension.replace('xlsx', 'excel')}")(path)
    assert (table["common"].tolist(), table["found"].isna().tolist()) == ([3, 0], [False, True])


def test_the_export_counts_each_nodes_communities(result, tmp_path):
    result.export(tmp_path / "fit.graphml")
    counts = dict(nx.read_graphml(tmp_path / "fit.graphml").nodes(data="n_communities"))
    assert counts == {node: sum(node in group for group in result.communities) for node in result.graph.nodes}


def test_the_summary_names_a_threshold_only_if_it_leaves_something_out(result):
    assert "threshold" not in result.with_threshold(1e-11).summary()
    core = result.with_threshold(0.5)
    n_weak = (result.membership > 0).sum().sum() - sum(map(len, core.communities))
    assert f"threshold of 0.5 leaves out {n_weak} weaker" in core.summary()
