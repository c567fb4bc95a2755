"""What every method's result promises."""

import dataclasses
import datetime
import json
import pickle
import zipfile
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

import factions as fx
from factions.archive.exporting import RESULT_FORMATS
from factions.methods.registry import OPTIONS

METHODS = list(OPTIONS)


@pytest.fixture(scope="module", params=METHODS)
def result(request):
    return getattr(fx, request.param)(fx.example("lesmis"))


def test_the_views_agree(result):
    sizes = [len(community) for community in result.communities]
    assert sizes == sorted(sizes, reverse=True)
    assert len(set(result.communities)) == result.k == len(result.names)
    assert tuple(result.labels.index) == result.graph.nodes
    assert all(label < 0 or node in result.communities[label] for node, label in result.labels.items())
    membership, table = result.membership, result.to_frame()
    assert membership.shape == (result.graph.n_nodes, result.k)
    assert ((membership >= 0) & (membership <= 1 + 1e-9)).all(axis=None)
    assert set(table.node) == set(result.graph.nodes)
    for node, community, value in table[table.community >= 0].itertuples(index=False):
        assert node in result.communities[community]
        assert membership.loc[node, community] == value


def test_a_result_is_immutable(result):
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.graph = None
    with pytest.raises(TypeError):
        result.settings["k"] = 1
    labels = result.labels
    labels[:] = -5
    assert result.labels.min() > -5


def test_copies_are_whole(result, tmp_path):
    result.save(tmp_path / "saved")
    for copy in (fx.load(tmp_path / "saved"), pickle.loads(pickle.dumps(result))):
        assert (copy.communities, copy.settings) == (result.communities, result.settings)
        assert copy.summary() == result.summary()
        assert copy.membership.equals(result.membership)
        assert copy.graph.edges.equals(result.graph.edges)


def test_the_shell_gives_the_same_result(result, shell):
    command = result.settings["method"].replace("_", "-")
    run = shell(command, "--example", "lesmis", "-o", "out.csv", "--save", "out.factions", "--json")
    assert tuple(map(frozenset, json.loads(run.stdout)["communities"])) == result.communities
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), result.to_frame(), check_dtype=False)
    assert shell("load", "out.factions").stdout == result.summary() + "\n"


@pytest.mark.parametrize("extension", RESULT_FORMATS)
def test_every_export_is_the_same_from_python_and_the_shell(result, shell, extension):
    result.save("saved.factions")
    result.export(f"python{extension}")
    assert shell("load", "saved.factions", "-o", f"shell{extension}").exit_code == 0
    if extension in (".xlsx", ".factions"):  # zip files, which hold the time
        assert (
            zipfile.ZipFile(f"python{extension}").namelist()
            == zipfile.ZipFile(f"shell{extension}").namelist()
        )
    else:
        assert Path(f"python{extension}").read_bytes() == Path(f"shell{extension}").read_bytes()


def test_every_result_can_be_shown_and_described(result, shell):
    result.save("saved.factions")
    assert shell("load", "saved.factions", "--plot", "out.svg", "--report", "out.html").exit_code == 0
    run = shell("load", "saved.factions", "--methods")
    assert " ".join(run.stdout.split()) == " ".join(result.methods().split())
    assert result.version == fx.__version__ and result.version in result.methods()
    assert result.plot().axes and "<svg" in Path("out.svg").read_text(encoding="utf-8")
    assert "Valjean" in Path("out.html").read_text(encoding="utf-8") and "Valjean" in result._repr_html_()
    assert result.to_dict()["k"] == result.k and str(result) == result.summary()
    assert result.converged and not result.timed_out


@pytest.mark.usefixtures("few_folds")
def test_every_result_can_be_aligned_scored_and_questioned(result):
    backwards = {f"g{place}": set(nodes) for place, nodes in reversed(list(enumerate(result.communities)))}
    aligned = result.align(backwards)
    assert (aligned.names, aligned.communities) == (tuple(backwards), result.communities[::-1])
    assert fx.score(aligned, result).f1 == pytest.approx(1)
    assert len(fx.stability(result, runs=1).nodes) == result.graph.n_nodes
    if isinstance(result, fx.FittedResult):
        assert result.model.log_likelihood(result.graph) == pytest.approx(result.log_likelihood)
        assert len(result.selection) and len(fx.suggest_edges(result, 3)) == 3
        assert fx.check_fit(result, draws=3).n_draws == 3


def test_an_archive_keeps_every_type(tmp_path):
    shape = nx.Graph()
    nx.add_path(shape, [1, "1", (2, "x"), 2.5, frozenset({3}), datetime.date(2020, 1, 2), 2**70, b"x"], km=2)
    shape.nodes[1].update(tags=["a", None], when=pd.Timestamp("2020-01-01", tz="UTC"), note="hi")
    result = fx.girvan_newman(shape, k=range(2, 4), length="km")
    result.save(tmp_path / "saved")
    copy = fx.load(tmp_path / "saved")
    assert [(node, type(node)) for node in copy.graph.nodes] == [
        (node, type(node)) for node in result.graph.nodes
    ]
    pd.testing.assert_frame_equal(copy.graph.attributes, result.graph.attributes)
    assert copy.settings == result.settings


def test_bad_archives(write, tmp_path):
    fx.girvan_newman(fx.example("karate")).save(tmp_path / "saved")
    with pytest.raises(fx.InputError, match="damaged"):
        fx.load(write((tmp_path / "saved").read_bytes()[:-200]))
    for manifest, message in (
        ({"format": 99, "version": "9"}, "newer format"),
        ({"format": 1, "result": {"Popen": {"args": "true"}}}, "damaged"),
    ):
        with zipfile.ZipFile(tmp_path / "odd", "w") as archive:
            archive.writestr("factions.json", json.dumps(manifest))
        with pytest.raises(fx.InputError, match=message):
            fx.load(tmp_path / "odd")


def test_a_failed_write_leaves_the_earlier_file(write, tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    path = write("earlier", "out.csv")
    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(fx.InputError, match="No space"):
        fx.girvan_newman([(1, 2)]).export(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_formulas_stay_text_in_a_spreadsheet(tmp_path):
    fx.girvan_newman([("=1+1", "@x"), ("@x", "-3")]).export(tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv").node.tolist() == ["-3", "'=1+1", "'@x"]
