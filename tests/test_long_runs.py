import itertools
import json
import multiprocessing
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress

import numpy as np
import pandas as pd
import pytest
from sameness import assert_same_result

import factions as fx
from factions.runtime import checkpoint, memory, progress, scope
from factions.runtime.checkpoint import Checkpoint
from factions.runtime.workers import Workers

pytestmark = pytest.mark.usefixtures("threads_on_small_networks_too")

KARATE = fx.example("karate")
MODELS = [fx.sbm, fx.mmsb, fx.agm, fx.bigclam]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="signals, fork and limits differ elsewhere")


def planted(n_nodes, mean_degree=10):
    return fx.models.planted_sbm(n_nodes, 4, mean_degree=mean_degree, contrast=20).sample()


def records(path):
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as database:
        return [name for (name,) in database.execute("SELECT name FROM records")]
    return []


@pytest.fixture
def clock(monkeypatch):
    """Makes a time limit count how often the time is asked, so that a run stops at a chosen step."""

    def seconds_left(deadline):
        return deadline.limit - next(deadline.asked)

    def begin(deadline, seconds):
        deadline.limit, deadline.asked, deadline.was_met = seconds, itertools.count(), False

    monkeypatch.setattr(scope.Deadline, "__init__", begin)
    monkeypatch.setattr(scope.Deadline, "seconds_left", property(seconds_left))


@on_linux
@pytest.mark.parametrize(
    ("command", "n_nodes", "options", "how"),
    [
        ("girvan-newman", 700, {}, "SIGKILL"),
        ("sbm", 400, {"restarts": 16}, "SIGINT"),
        ("mmsb", 120, {"k": "2-4"}, "SIGKILL"),
        ("bigclam", 400, {"restarts": 12}, "SIGKILL"),
    ],
)
def test_a_killed_run_resumes_to_the_same_result(shell, tmp_path, command, n_nodes, options, how):
    planted(n_nodes).edges.to_csv("ties.csv", index=False)
    flags = [f"-k{value}" if name == "k" else f"--{name}={value}" for name, value in options.items()]
    words = [command, "ties.csv", *flags]
    shell(*words, "--save", "whole.factions")
    # Every pause is saved, so that the test need not wait for one.
    program = (
        "from unittest.mock import patch; from factions.cli import main;"
        "patch('factions.runtime.steps._SECONDS_BETWEEN_STATES', 0).start(); main()"
    )
    with subprocess.Popen([sys.executable, "-c", program, *words, "--checkpoint=run", "--workers=1"]) as run:
        while len(records(tmp_path / "run")) < 2 and run.poll() is None:
            time.sleep(0.005)
        run.send_signal(getattr(signal, how))
    assert run.returncode == {"SIGKILL": -9, "SIGINT": 130}[how]
    assert shell(*words, "--checkpoint=run", "--save", "resumed.factions").exit_code == 0
    assert_same_result(fx.load("resumed.factions"), fx.load("whole.factions"))


@pytest.mark.parametrize(
    ("method", "options"),
    [
        *((model, {"restarts": 2}) for model in (fx.sbm, fx.agm, fx.bigclam)),
        (fx.mmsb, {"k": range(2, 4), "restarts": 1}),
        (fx.sbm, {"k": range(2, 4), "criterion": "cv", "restarts": 1}),
        (fx.bigclam, {"prior": fx.Prior(k=2, members={KARATE.nodes[0]: "club"}), "restarts": 2}),
    ],
)
def test_a_search_cut_short_resumes_and_repeats_no_finished_task(
    clock, tmp_path, monkeypatch, method, options
):
    expected, path, written = method(KARATE, **options), tmp_path / "run", []
    write = Checkpoint.write
    monkeypatch.setattr(Checkpoint, "write", lambda *call: (written.append(call[1]), write(*call)))
    monkeypatch.setattr(checkpoint, "_FREE_SECONDS", 1e9)
    for limit in (3**power for power in itertools.count(1)):
        result = method(KARATE, checkpoint=path, time_limit=limit, workers=1, **options)
        if not result.timed_out:
            break
        assert not result.converged
        assert "time limit" in result.summary()
    assert limit > 3
    assert_same_result(result, expected)
    assert_same_result(method(KARATE, checkpoint=path, **options), expected)
    assert len(written) == len(set(written)) > 1


class Killed(Exception):
    pass


@pytest.mark.parametrize(
    ("method", "options"),
    [
        (fx.leiden, {}),
        (fx.communities, {"restarts": 1}),
        (fx.sbm, {"restarts": 1, "k": 4}),
        (fx.bigclam, {"restarts": 1}),
        (fx.agm, {"restarts": 1, "k": 5}),
        *((fx.mmsb, {"restarts": 1, "k": 4, "degree_corrected": form}) for form in (False, True)),
    ],
)
def test_a_single_fit_resumes_from_its_last_step(tmp_path, monkeypatch, method, options):
    monkeypatch.setattr("factions.runtime.steps._WORTH_SAVING", 0)
    monkeypatch.setattr("factions.runtime.steps._SECONDS_BETWEEN_STATES", 0)
    monkeypatch.setattr("factions.fitting.multilevel.moves._SLOTS_WORTH_BATCHES", 1000)
    monkeypatch.setattr("factions.fitting.multilevel.moves._SWEEPS_PER_STEP", 2)
    monkeypatch.setattr("factions.blockmodel.partition._LEAST_SHARD", 300)
    monkeypatch.setattr(checkpoint, "_FREE_SECONDS", 1e9)
    graph, write, written = planted(300), Checkpoint.write, []

    def write_some(*call):
        write(*call)
        written.append((call[1], checkpoint.fingerprint(call[2])))
        if len(written) in (2, 7, 12, 20) and "/" in call[1]:
            raise Killed

    monkeypatch.setattr(Checkpoint, "write", write_some)
    result, n_runs = None, 0
    while result is None:
        n_runs += 1
        with suppress(Killed):
            result = method(graph, checkpoint=tmp_path / "run", workers=1, **options)
    assert n_runs >= 4 and len(written) == len(set(written))
    assert_same_result(result, method(graph, **options))
    assert len(records(tmp_path / "run")) < len(written) / 2  # those inside a finished step are dropped


@pytest.mark.parametrize("method", [fx.agm, fx.bigclam])
def test_rejected_splits_are_recalled_with_their_step(tmp_path, monkeypatch, method):
    monkeypatch.setattr("factions.runtime.steps._WORTH_SAVING", 0)
    monkeypatch.setattr(checkpoint, "_FREE_SECONDS", 1e9)
    graph, write = planted(200), Checkpoint.write

    def write_steps_only(self, name, *rest):
        if "/" not in name:
            raise Killed
        write(self, name, *rest)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Checkpoint, "write", write_steps_only)
        method(graph, 7, restarts=1, checkpoint=tmp_path / "run")
    resumed = method(graph, 7, restarts=1, checkpoint=tmp_path / "run")
    assert_same_result(resumed, method(graph, 7, restarts=1))


@pytest.mark.parametrize("kind", ["hops", "directed", "length"])
def test_girvan_newman_in_instalments(clock, tmp_path, kind):
    edges = planted(120 if kind == "length" else 600).edges
    edges["km"] = np.random.default_rng(0).integers(1, 5, len(edges))
    graph = fx.read(edges, directed=kind == "directed", weight=None)
    options = {
        "length": "km" if kind == "length" else None,
        "max_removals": 300 if kind != "directed" else None,
    }
    expected, counts = fx.girvan_newman(graph, **options), []
    for limit in (2**power for power in itertools.count()):
        result = fx.girvan_newman(graph, checkpoint=tmp_path / "run", time_limit=limit, **options)
        if result.converged:
            break
        counts.append(len(result.removed_edges))
        assert result.removed_edges.tolist() == expected.removed_edges[: counts[-1]].tolist()
        assert "incomplete" in result._doubts()[0]
    assert 0 < max(counts) <= len(expected.removed_edges)
    assert_same_result(result, expected)


def test_a_checkpoint_of_another_run_is_refused_and_kept(tmp_path, monkeypatch):
    path = tmp_path / "run"
    fx.sbm(KARATE, 2, start=KARATE.truth, checkpoint=path)
    before, same = path.read_bytes(), {"g": KARATE, "k": 2, "start": KARATE.truth, "checkpoint": path}
    for difference, change in {
        "network": {"g": KARATE.edges[1:]},
        "k": {"k": 3},
        "seed": {"seed": 1},
        "prior": {"prior": fx.Prior(k=2)},
        "start": {"start": {node: place % 2 for place, node in enumerate(KARATE.nodes)}},
    }.items():
        with pytest.raises(fx.InputError, match=f"different {difference},"):
            fx.sbm(**same | change)
    with pytest.raises(fx.InputError, match="different start"):
        fx.sbm(**same | {"start": None})
    with pytest.raises(fx.InputError, match="different method"):
        fx.agm(**same)
    monkeypatch.setattr("factions.fitting.driver.__version__", "0.0.0")
    with pytest.raises(fx.InputError, match="different version"):
        fx.sbm(**same)
    assert path.read_bytes() == before


def test_a_checkpoint_of_the_same_ties_in_other_relations_is_refused(tmp_path):
    def in_relations(n_groups):
        rows = [(a, b, "xy"[a % n_groups == b % n_groups]) for a in range(18) for b in range(a)]
        return fx.read(pd.DataFrame(rows, columns=["source", "target", "relation"]))

    for _ in range(2):
        assert fx.sbm(in_relations(2), checkpoint=tmp_path / "run").k == 2
    with pytest.raises(fx.InputError, match="different network"):
        fx.sbm(in_relations(3), checkpoint=tmp_path / "run")


def test_other_files_are_never_taken_for_a_checkpoint(tmp_path, write, shell):
    with closing(sqlite3.connect(tmp_path / "other.db")) as database:
        database.execute("CREATE TABLE people (name)")
    for path in (write("a,b\nb,c\n"), write("x", "x"), tmp_path / "other.db"):
        before = path.read_bytes()
        with pytest.raises(fx.InputError, match="is not a checkpoint"):
            fx.girvan_newman(KARATE, checkpoint=path)
        assert path.read_bytes() == before
    with pytest.raises(fx.InputError, match="folder does not exist"):
        fx.sbm(KARATE, checkpoint=tmp_path / "nowhere" / "run")
    assert "Two outputs" in shell("sbm", "ties.csv", "--checkpoint", "run", "--save", "run").stderr


def test_a_damaged_checkpoint_is_refused(tmp_path):
    path = tmp_path / "run"
    fx.sbm(KARATE, checkpoint=path)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(fx.InputError, match="damaged"):
        fx.sbm(KARATE, checkpoint=path)


@pytest.mark.parametrize("k", ["auto", 5, range(3, 20, 2)])
@pytest.mark.parametrize("model", MODELS)
def test_no_time_at_all_still_gives_an_allowed_k(model, k, tmp_path):
    result = model(planted(300), k, time_limit=0)
    assert not result.converged
    assert k == "auto" or result.k in (k if isinstance(k, range) else [k])
    assert np.isfinite(result.log_likelihood)
    result.save(tmp_path / "fit.factions")
    assert "the time limit stopped it" in fx.load(tmp_path / "fit.factions").summary()


@pytest.mark.parametrize("command", ["sbm", "mmsb", "agm", "bigclam"])
def test_a_time_limit_ends_a_long_search(shell, command):
    words = command, "--example", "karate", "-k", 2, "--json"
    assert shell(*words, "--time-limit", 1000).stdout == shell(*words).stdout
    began = time.monotonic()
    found = json.loads(shell(*words, "--restarts", 20_000, "--time-limit", 0.2).stdout)
    assert time.monotonic() - began < 10
    assert (found["k"], found["converged"], found["timed_out"]) == (2, False, True)


@pytest.mark.parametrize("limit", [-1, "soon", float("nan"), True])
def test_a_bad_time_limit(limit):
    with pytest.raises(fx.InputError, match="time_limit must be"):
        fx.sbm(KARATE, time_limit=limit)


def test_the_forecast_follows_the_pace_after_the_first_step(monkeypatch, capsys):
    now = [0.0]
    monkeypatch.setattr(progress, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    for total in (300, 1082):
        bar = progress.Progress("Work", total, False, "Try less.")
        for seconds in (100, 10, 10):
            now[0] += seconds
            bar.advance()
    assert capsys.readouterr().err == "factions: at this pace the run may take about 3 hours. Try less.\n"


@pytest.mark.parametrize(
    ("run", "choice"),
    [
        (lambda: fx.girvan_newman(planted(900), max_removals=3), "recompute=False"),
        (lambda: fx.edge_betweenness(planted(900)), "samples="),
        *((lambda model=model: model(KARATE, 2), "Fewer restarts") for model in MODELS),
    ],
)
def test_a_long_run_names_a_faster_choice_once(monkeypatch, capsys, run, choice):
    monkeypatch.setattr(progress, "_SECONDS_TO_FORECAST", 0)
    monkeypatch.setattr(progress, "_LONG_SECONDS", 0)
    run()
    assert capsys.readouterr().err.count(choice) == 1


def test_a_pool_inside_a_task_is_serial_unless_the_task_is_alone():
    def uses_other_threads(_):
        return threading.get_ident() not in set(pool.map(lambda _: threading.get_ident(), range(9)))

    with Workers(2) as pool:
        assert list(pool.map(uses_other_threads, range(6))) == [False] * 6
        assert list(pool.map(uses_other_threads, range(1))) == [True]


@on_linux
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fits_after_a_fork():
    expected = fx.sbm(KARATE, workers=2), fx.girvan_newman(KARATE, workers=2)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        for method, result in zip((fx.sbm, fx.girvan_newman), expected, strict=True):
            assert_same_result(pool.apply_async(method, (KARATE,), {"workers": 2}).get(60), result)


@pytest.mark.parametrize(
    ("line", "folder", "names"),
    [
        ("0::/jobs/one", "jobs", ("memory.max", "memory.current", "inactive_file")),
        (
            "4:memory:/one",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
)
def test_a_containers_limit_counts(tmp_path, write, monkeypatch, line, folder, names):
    (tmp_path / folder / "one").mkdir(parents=True)
    write("max\n", f"{folder}/one/{names[0]}")
    write("500000000\n", f"{folder}/{names[0]}")
    write("400000000\n", f"{folder}/{names[1]}")
    write(f"{names[2]} 100000000\n", f"{folder}/memory.stat")
    monkeypatch.setattr(memory, "_OWN_CGROUPS", write(f"{line}\n", "cgroup"))
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    assert memory.how_many_fit(90e6) == 2
    with pytest.raises(
        fx.InputError, match=r"This needs about 0\.30 GB of memory, and 0\.20 GB is free\. Less"
    ):
        memory.require_memory(300e6, "This", "Less.")


CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))
import factions as fx
from factions.cli import main

for command in "girvan-newman", "sbm", "mmsb", "agm", "bigclam":
    main([command, "--example=karate", "-k2", "--workers=64", "--save=fit.factions"], standalone_mode=False)
print("Large work:")
large = fx.models.planted_sbm(200_000, 4, mean_degree=4, contrast=20).sample()
print(len(fx.edge_betweenness(large, samples=4, workers=2)) == large.n_edges)
for work in (
    lambda: fx.mmsb(large, 2000),
    lambda: fx.mmsb(large, 250),
    lambda: fx.mmsb(large, 2, exact=True),
    lambda: fx.compare(large, k=2000),
    lambda: fx.models.SBM([20_000], [[0.2]]).sample(),
):
    try:
        work()
    except fx.InputError as error:
        print(error)
"""


@on_linux
def test_under_a_cap_of_2_gb_ordinary_work_runs_and_huge_work_is_refused(tmp_path):
    run = subprocess.run([sys.executable, "-c", CAPPED], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    ordinary, large = run.stdout.split("Large work:\n")
    lines = large.splitlines()
    assert (ordinary.count("Communities:"), lines[0]) == (5, "True")
    assert ["GB of memory, and" in line for line in lines[1:]] == [True] * 5, lines
