"""How soon a time limit returns, and what an interrupted fit loses."""

import signal
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import factions as fx
from benchmarks import scale
from benchmarks.harness import check, heading, row

METHODS = ("leiden", "communities", "sbm", "mmsb", "bigclam", "agm")


def _seconds(method, graph, **options):
    began = time.perf_counter()
    result = method(graph, progress=False, **options)
    return time.perf_counter() - began, result


def _interrupted(method, graph, after, **options):
    began = time.perf_counter()
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, after)
    with suppress(KeyboardInterrupt):
        method(graph, progress=False, **options)
    signal.setitimer(signal.ITIMER_REAL, 0)
    return time.perf_counter() - began


def run(options):
    small, graph, large = (scale.model(n_nodes).sample(5) for n_nodes in (30_000, 100_000, 300_000))
    columns = "Unbroken, s", "Until stopped, s", "Resumed, s", "Share lost", "Same answer"
    heading("A time limit, and a fit stopped halfway", "Method", "With `time_limit=1`, s", *columns)
    for name in (name for name in METHODS if not options.only or name in options.only):
        method, given = getattr(fx, name), {} if name == "leiden" else {"k": scale.K}
        method(small, progress=False, **given)  # loads the kernels
        limited = _seconds(method, graph, time_limit=1, **given)[0]
        whole, expected = _seconds(method, large, **given)
        with tempfile.TemporaryDirectory() as folder:
            given["checkpoint"] = Path(folder) / "run"
            first = _interrupted(method, large, whole / 2, **given)
            rest, result = _seconds(method, large, **given)
        same = check(result.to_frame().equals(expected.to_frame()), f"{name} resumed")
        row(name, limited, whole, first, rest, (first + rest) / whole - 1, same)
