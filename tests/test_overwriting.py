"""No output ever replaces a file that the run, or the run behind its archive, read."""

import os
import shutil
import subprocess
import sys

import pytest

import factions as fx

KARATE = fx.example("karate")
FILES = {
    "ties.csv": KARATE.edges.to_csv(index=False),
    "roster.csv": "node\n" + "".join(f"{node}\n" for node in KARATE.nodes),
    "start.csv": "node,group\n" + "".join(f"{node},{node % 2}\n" for node in KARATE.nodes),
    "align.csv": "node,group\n" + "".join(f"{node},{node // 17}\n" for node in KARATE.nodes),
    "prior.csv": "node,group\n0,a\n33,b\n",
    "unobserved.csv": "3,20\n",
}
FIT = ["sbm", "ties.csv", "-k", 2, "--nodes", "roster.csv"]
FIT += [word for name in ("start", "align", "prior", "unobserved") for word in (f"--{name}", f"{name}.csv")]


@pytest.fixture
def files(write, tmp_path):
    paths = {name: write(text, name) for name, text in FILES.items()}
    yield paths
    assert {name: (tmp_path / name).read_text() for name in FILES} == FILES


def test_no_subcommand_replaces_what_an_archive_read(files, shell):
    assert shell(*FIT, "--save", "saved").exit_code == 0
    for name in FILES:
        for words in (
            [*FIT, "-o"],
            [*FIT, "--checkpoint"],
            ["load", "saved", "--membership"],
            ["load", "saved", "--save"],
            ["suggest-edges", "saved", "-o"],
            ["check-fit", "saved", "-o"],
            ["stability", "saved", "-o"],
            ["score", "saved", "saved", "--matches"],
            ["agm", "--example", "karate", "--start", "saved", "-o"],
        ):
            run = shell(*words, name)
            assert (run.exit_code, "over the input" in run.stderr) == (2, True), (words, name, run.stderr)


def test_python_knows_every_file_behind_a_result(files, tmp_path):
    graph = fx.read(files["ties.csv"], nodes=files["roster.csv"])
    first = fx.sbm(graph, 2, start=files["start.csv"]).align(files["align.csv"])
    first.save(tmp_path / "saved")
    for result in (
        first,
        fx.load(tmp_path / "saved"),
        fx.agm(KARATE, 2, start=first),
        fx.agm(KARATE, 2).align(first),
    ):
        for name in ("ties.csv", "roster.csv", "start.csv", "align.csv"):
            for write in (result.export, result.save):
                with pytest.raises(fx.InputError, match="over the input"):
                    write(files[name])


def test_a_stream_or_a_link_does_not_hide_the_input(files, tmp_path):
    with files["ties.csv"].open() as ties, files["roster.csv"].open() as roster:
        graph = fx.read(ties, nodes=roster)
    os.link(files["ties.csv"], tmp_path / "hard.csv")
    (tmp_path / "soft.csv").symlink_to(files["ties.csv"])
    for name in ("ties.csv", "roster.csv", "hard.csv", "soft.csv"):
        with pytest.raises(fx.InputError, match="over the input"):
            graph.export(tmp_path / name)


@pytest.mark.parametrize("is_piped", [False, True])
def test_standard_input_is_known_by_its_file_or_its_contents(is_piped, files):
    command = [sys.executable, "-m", "factions", "info", "-", "-o", files["ties.csv"]]
    with files["ties.csv"].open("rb") as stream:
        given = {"input": stream.read()} if is_piped else {"stdin": stream}
        run = subprocess.run(command, capture_output=True, **given)
    assert run.returncode == 2 and b"over the input" in run.stderr


def test_a_folder_that_moved_keeps_its_network(tmp_path):
    (before := tmp_path / "before").mkdir()
    (before / "ties.csv").write_text(FILES["ties.csv"])
    fx.girvan_newman(before / "ties.csv").save(before / "saved")
    after = before.rename(tmp_path / "after")
    with pytest.raises(fx.InputError, match="over the input"):
        fx.load(after / "saved").export(after / "ties.csv")


def test_a_read_only_file_is_kept(write, shell):
    path = write("precious", "groups.csv")
    path.chmod(0o444)
    with pytest.raises(fx.InputError, match="read-only"):
        fx.girvan_newman(KARATE).export(path)
    assert "read-only" in shell("girvan-newman", "--example", "karate", "-o", path).stderr
    assert path.read_text() == "precious"


@pytest.mark.parametrize("option", ["-o", "--save", "--membership", "--removals", "--checkpoint"])
def test_an_unwritable_folder_is_reported_before_the_work(option, shell, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("pathlib.Path.touch", refuse)  # root can write to any real folder
    monkeypatch.setattr(fx, "girvan_newman", lambda *_, **__: pytest.fail("the work began"))
    run = shell("girvan-newman", "--example", "karate", option, "out.csv")
    assert (run.exit_code, run.stderr) == (2, "Error: Cannot write out.csv: Permission denied.\n")


@pytest.mark.parametrize("carry", [shutil.copytree, shutil.move])
def test_inputs_are_still_known_in_a_moved_or_copied_folder(carry, shell, tmp_path, monkeypatch):
    (first := tmp_path / "first").mkdir()
    for name, text in FILES.items():
        (first / name).write_text(text)
    monkeypatch.chdir(first)
    assert shell(*FIT, "-o", "fit.factions").exit_code == 0
    monkeypatch.chdir(tmp_path)
    carry(first, tmp_path / "second")
    for name, text in FILES.items():
        assert "over the input" in shell("load", "second/fit.factions", "-o", f"second/{name}").stderr
        assert (tmp_path / "second" / name).read_text() == text


def test_a_free_fit_knows_the_groups_that_were_assessed(files):
    with pytest.raises(fx.InputError, match="over the input"):
        fx.assess(KARATE, files["align.csv"], permutations=19).free_fit.export(files["align.csv"])


@pytest.mark.parametrize("option", ["--save", "--membership", "--align", "--start", "--levels", "-o"])
@pytest.mark.parametrize("path", ["", "new/"])
def test_a_path_that_names_no_file_is_refused(option, path, shell, tmp_path):
    assert shell("communities", "--example", "karate", option, path).exit_code == 2
    assert not list(tmp_path.iterdir())


def test_a_figure_that_does_not_apply_costs_no_other_output(shell, tmp_path):
    wrong = ["--plot", "p.png", "--plot-kind", "stability", "-o", "table.csv"]
    run = shell("assess", "--example", "karate", "--groups", "club", "--permutations", 19, *wrong)
    assert run.exit_code == 2 and "club" in run.stdout and (tmp_path / "table.csv").exists()
    assert shell("info", "--example", "karate", "-o", "a.csv", "-o", "b.bad").exit_code == 2
    assert not (tmp_path / "a.csv").exists()
