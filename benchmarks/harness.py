"""Timing, peak memory and tables."""

import importlib
import multiprocessing
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import geometric_mean

import psutil

disagreements: list[str] = []


def check(agrees, what):
    if not agrees:
        disagreements.append(what)
    return "yes" if agrees else "NO"


def peer(name):
    """The peer's module, or None, with a line that says it is absent."""
    try:
        return importlib.import_module(name)
    except ImportError:
        print(f"\nAbsent peer: {name}")
        return None


def timed(function, *arguments, seconds=2, **options):
    """The best of up to five runs (fewer once so many seconds are spent), and the answer."""
    times = []
    while len(times) < 5 and sum(times) < seconds:
        began = time.perf_counter()
        answer = function(*arguments, **options)
        times.append(time.perf_counter() - began)
    return min(times), answer


def peak_memory():
    """Of this process so far, in MB."""
    status = Path("/proc/self/status")
    if status.exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    memory = psutil.Process().memory_info()
    return getattr(memory, "peak_wset", memory.rss) / 1e6


def _with_peak(function, arguments):
    return function(*arguments), peak_memory()


def in_shell(*words, folder=None, patience=None, environment=None):
    """The seconds and peak MB of one `factions` command."""
    script = (
        "import sys; from factions.cli import main; status = main(standalone_mode=False);"
        "isinstance(status, int) and status and sys.exit(status);"
        f"sys.path.append({str(Path(__file__).parents[1])!r});"
        "from benchmarks.harness import peak_memory; print(peak_memory())"
    )
    command, began = [sys.executable, "-c", script, *map(str, words)], time.perf_counter()
    try:
        run = subprocess.run(
            command, cwd=folder, env=environment, timeout=patience, capture_output=True, text=True
        )
    except subprocess.TimeoutExpired:
        return f"over {patience}"
    if run.returncode:
        raise RuntimeError(f"factions {words} failed: {run.stderr}")
    return time.perf_counter() - began, float(run.stdout.split()[-1])


def in_fresh_process(function, *arguments):
    """The answer, and the whole process's peak memory in MB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, arguments).result()


def heading(title, *columns):
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def _text(cell):
    if isinstance(cell, float):
        return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.3g}"
    return "" if cell is None else f"{cell:,}" if isinstance(cell, int) else str(cell)


def row(*cells):
    print(f"| {' | '.join(map(_text, cells))} |", flush=True)


def spread_of(ratios):
    mean, low, high = map(_text, (geometric_mean(ratios), min(ratios), max(ratios)))
    return (
        f"{mean} (geometric mean of {len(ratios)}, from {low} to {high})"
        if ratios[1:]
        else f"{mean} (one network)"
    )


def headline(peer, ratios):
    """Sum up a table's ratios, the peer's time over ours; None stands for an absent peer.

    The geometric mean gives each network an equal say. A ratio of total times would follow the slowest.
    """
    ratios = [float(ratio) for ratio in ratios if ratio is not None]
    if ratios:
        print(f"\nTimes as fast as {peer}: {spread_of(ratios)}.", flush=True)
