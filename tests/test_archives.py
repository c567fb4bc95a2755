"""Archives survive what can be survived, and otherwise fail with one clear message."""

import io
import json
import random
import re
import subprocess
import sys
import zipfile
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sameness import assert_same_result

import factions as fx
from factions.archive import saving
from factions.archive.paragraph import reproduce
from factions.base.records import Recorded
from factions.methods.registry import OPTIONS, method_named

METHODS = ["girvan_newman", "sbm", "agm", "bigclam", "mmsb"]
ARCHIVES = Path(__file__).parent / "archives"
RELEASED = json.loads((ARCHIVES / "expected.json").read_text(encoding="utf-8"))
BILLION = {"range": [0, 10**9, 1]}
ODD_VALUES = [None, -1, 0, 10**9, 0.5, "x", True, [], {"tuple": []}, {"dict": []}, {"float": "nan"}, BILLION]
ODD_VALUES += [{"tuple": BILLION}, {"index": ["int64", BILLION]}, {"index": ["U999999999", ["a"]]}]
ODD_VALUES += [{"fraction": "1e999999999"}, {"array": 0}, {"Unobserved": {"nodes": BILLION}}]
ROUNDS = 100


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def npy(values):
    np.save(stream := io.BytesIO(), values)
    return stream.getvalue()


def places(data):
    for key in list(data) if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from places(data[key])


def flip(path, chance):
    content = bytearray(path.read_bytes())
    content[chance.randrange(len(content))] ^= 1 << chance.randrange(8)
    return bytes(content)


def truncate(path, chance):
    return path.read_bytes()[: chance.randrange(path.stat().st_size)]


def drop_member(path, chance):
    members = members_of(path)
    del members[chance.choice(list(members))]
    return zipped(members)


def edit_manifest(path, chance):
    members = members_of(path)
    manifest = json.loads(members["factions.json"])
    holder, key = chance.choice(list(places(manifest)))
    if chance.random() < 0.2:
        del holder[key]
    else:
        holder[key] = chance.choice(ODD_VALUES)
    return zipped(members | {"factions.json": json.dumps(manifest)})


def edit_array(path, chance):
    members = members_of(path)
    name = chance.choice([name for name in members if name.endswith(".npy")])
    values = np.load(io.BytesIO(members[name]))
    changed = values.copy()
    if values.size:
        changed.flat[chance.randrange(values.size)] = np.array(chance.choice([-1, 0, 1, 99, 10**9])).astype(
            values.dtype
        )
    options = [changed, changed, changed, values[1:], values[::-1], values[None], values[:0], values + 0.5]
    return zipped(
        members | {name: npy(chance.choice([*options, values.astype(np.int8), values.astype(str)]))}
    )


@pytest.mark.parametrize("method", METHODS)
def test_a_damaged_archive_is_refused_or_works(method, write):
    chance, refused = random.Random(method), 0
    for damage in [flip, truncate, drop_member] * 10 + [edit_manifest, edit_array] * ROUNDS:
        path = write(damage(ARCHIVES / f"2-{method}.factions", chance), "damaged")
        try:
            result = fx.load(path)
        except fx.InputError:
            refused += 1
            continue
        assert len(result.labels) == result.graph.n_nodes == len(set(result.to_frame().node))
        assert f"{result.graph.n_edges} edges" in result.methods()
        assert result._findings() and result.membership.shape[1] == result.k and reproduce(result)
    assert ROUNDS < refused < 2 * ROUNDS + 30  # some damage is harmless, so both outcomes were seen


@pytest.mark.parametrize("name", RELEASED)
def test_an_archive_of_format_2_opens_whole_and_saves_again(name, tmp_path):
    expected, old = RELEASED[name], fx.load(ARCHIVES / name)
    old.save(tmp_path / "saved")
    new = fx.load(tmp_path / "saved")
    assert_same_result(new, old)
    for result in (old, new):
        assert (result.labels.tolist(), list(result.names)) == (expected["labels"], expected["names"])
        np.testing.assert_allclose(result.membership, expected["membership"], atol=1e-3)
        assert (result.methods(), result.version) == (expected["methods"], "0.1.0")
        *read, shape = result.graph.summary().split("\n")
        *was_read, old_shape = expected["summary"].split("\n\n")[0].split("\n")
        assert read == was_read and re.findall(r"\d+", shape) == re.findall(r"\d+", old_shape)
        found = [
            line.split(",")[0].split(":")[0].strip(" .")
            for line in expected["summary"].split("\n")
            if line.startswith("  Found")
        ]
        assert found and all(line in result.summary() for line in found)
    if isinstance(new, fx.FittedResult):
        assert new.log_likelihood == pytest.approx(expected["log_likelihood"], abs=1e-3)


@pytest.mark.parametrize("name", ["sbm-pins", "bigclam-aligned-vanished", "sbm-unobserved", "mmsb-coupled"])
def test_an_archive_of_format_2_gives_its_report(name, tmp_path):
    fx.load(ARCHIVES / f"2-{name}.factions").report(tmp_path / "report.html")
    assert "factions 0.1.0" in (tmp_path / "report.html").read_text()


def test_renaming_a_field_is_no_change_of_format():
    @dataclass
    class Before(Recorded):
        count: Annotated[int, "k"]

    @dataclass
    class After(Recorded):
        n_groups: Annotated[int, "k"]

    assert After._from_record(Before(3)._record()) == After(3)


@pytest.mark.parametrize("name", OPTIONS)
def test_every_field_of_a_result_is_stored(name):
    kind = method_named(name).result
    assert {entry.name for entry in fields(kind) if entry.name[0] != "_"} - {
        name for name, _ in kind._stored_fields().values()
    } == {"options"}


def test_small_files_cannot_claim_much_memory(write):
    members = members_of(ARCHIVES / "2-sbm.factions")
    with pytest.raises(fx.InputError, match="would expand"):
        fx.load(write(zipped(members | {"factions.json": b" " * 20_000_000}, zipfile.ZIP_DEFLATED)))
    for shape, kind in (((10**9,), "<i8"), ((10**9,), "<U0"), ((10**9, 0), "<i8")):
        np.lib.format.write_array_header_1_0(
            header := io.BytesIO(), {"descr": kind, "fortran_order": False, "shape": shape}
        )
        with pytest.raises(fx.InputError, match="damaged"):
            fx.load(write(zipped(members | {"0.npy": header.getvalue()})))
    with pytest.raises(fx.InputError, match="damaged"):
        fx.load(write(zipped({"factions.json": "[" * 100_000})))


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_loading_runs_no_code(write, tmp_path):
    members = members_of(ARCHIVES / "2-sbm.factions") | {"0.npy": npy(np.array([Trap(tmp_path / "ran")]))}
    with pytest.raises(fx.InputError, match="damaged"):
        fx.load(write(zipped(members)))
    assert not (tmp_path / "ran").exists()


def test_a_large_archive_that_would_compress_well_opens(tmp_path):
    network = nx.path_graph(["a", "b"])
    network.nodes["a"]["note"] = "x" * (saving._MOST_COMPRESSED + 1)
    fx.girvan_newman(network).save(tmp_path / "saved")
    assert fx.load(tmp_path / "saved").graph.attributes.note.isna().tolist() == [False, True]


def test_text_is_kept_out_of_the_manifest(tmp_path):
    table = pd.DataFrame(
        {"source": [f"é{n}" for n in range(3000)], "target": "hub", "kind": ["", None, "x"] * 1000}
    ).astype("string")
    result = fx.girvan_newman(table, max_removals=0)
    result.save(tmp_path / "saved")
    assert len(members_of(tmp_path / "saved")["factions.json"]) < 2000
    pd.testing.assert_frame_equal(fx.load(tmp_path / "saved").graph.edges, result.graph.edges)


def test_columns_named_by_number_are_kept(tmp_path):
    result = fx.girvan_newman(pd.DataFrame([("a", "b", 2.0, "x"), ("b", "c", 1.0, "y")]))
    result.save(tmp_path / "saved")
    assert fx.load(tmp_path / "saved").graph.origin == result.graph.origin


def test_provenance_survives_saving_again(tmp_path, monkeypatch):
    result = fx.load(ARCHIVES / "2-sbm.factions")
    origin = replace(result.graph.origin, checksum="ab" * 32, options={"weight": None})
    replace(result, version="0.0.7", graph=replace(result.graph, origin=origin)).save(tmp_path / "saved")
    monkeypatch.setattr(saving, "__version__", "9.0")
    fx.load(tmp_path / "saved").save(tmp_path / "saved")
    copy = fx.load(tmp_path / "saved")
    assert (copy.version, copy.graph.origin, copy.settings["seed"]) == ("0.0.7", origin, 0)


@pytest.mark.parametrize(
    "mishap",
    [
        "np.lib.format.write_array = lambda *_, **__: os._exit(9)",
        "resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))",
    ],
    ids=["killed", "no room"],
)
def test_an_interrupted_save_leaves_the_earlier_file(mishap, write):
    pytest.importorskip("resource")
    path = write("earlier", "saved")
    code = "import os, resource, sys, numpy as np, factions as fx; result = fx.load(sys.argv[1])"
    command = [sys.executable, "-c", f"{code}; {mishap}; result.save(sys.argv[2])"]
    run = subprocess.run([*command, ARCHIVES / "2-agm.factions", path], capture_output=True, text=True)
    assert run.returncode == 9 or "InputError: Cannot write" in run.stderr.splitlines()[-1]
    assert path.read_text() == "earlier"
