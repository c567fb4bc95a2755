"""From one million edges to ten million: whole commands from the file to saved results, and each step's growth."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import factions as fx
from benchmarks import networks
from benchmarks.harness import heading, in_fresh_process, in_shell, peer, row

K, MEAN_DEGREE, BETWEEN = 50, 20, 0.3
SIZES = (100_000, 1_000_000)
FITS = dict.fromkeys(("communities", "sbm", "mmsb", "bigclam", "agm"), K)
FITS |= {f"{method}, k left to it": "auto" for method in ("communities", "sbm")}


def model(n_nodes):
    inside, between = (1 - BETWEEN) * K, BETWEEN * K / (K - 1)
    return fx.models.planted_partition(n_nodes, K, MEAN_DEGREE, MEAN_DEGREE * (inside - between))


def _seconds(function, *arguments):
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def _sample(n_nodes, _):
    return _seconds(model(n_nodes).sample)


def shuffled(n_nodes):
    return np.random.default_rng(0).permutation(n_nodes)


def _write(n_nodes, folder):
    """Ids in the order of the groups would flatter the processor's caches."""
    graph, ids = model(n_nodes).sample(), shuffled(n_nodes)
    ties = pd.DataFrame({"source": ids[graph.sources], "target": ids[graph.targets]})
    fx.read(ties).export(folder / "ties.csv")
    ("user" + ties.astype("string[pyarrow]")).to_csv(folder / "names.csv", index=False)


def _read(_, folder):
    return _seconds(fx.read, folder / "ties.csv")


def _read_names(_, folder):
    return _seconds(fx.read, folder / "names.csv")


def _truth(n_nodes):
    return pd.Series(np.arange(n_nodes) * K // n_nodes, shuffled(n_nodes))


def _score(n_nodes, folder):
    return _seconds(
        lambda found: fx.score(found, _truth(n_nodes)).to_dict(), fx.load(folder / "sbm.factions")
    )


def _export(_, folder):
    result = fx.load(folder / "sbm.factions")
    return sum(_seconds(result.export, folder / name) for name in ("groups.csv", "groups.graphml"))


def quality(n_nodes, path):
    found = fx.load(path)
    scores = fx.score(found, _truth(n_nodes))
    return found.k, fx.score(found.labels, _truth(n_nodes)).nmi, scores.f1


def _leiden(n_nodes, folder):
    began, graph = time.perf_counter(), fx.read(folder / "ties.csv")
    labels = networks.to_igraph(peer("igraph"), graph).community_leiden("modularity").membership
    seconds, scores = (
        time.perf_counter() - began,
        fx.score(dict(zip(graph.nodes, labels, strict=True)), _truth(n_nodes)),
    )
    return seconds, max(labels) + 1, scores.nmi, scores.f1


def warm_up(folder):
    in_fresh_process(_write, 30_000, folder)
    for method in ("communities", "sbm", "mmsb", "bigclam", "agm"):
        in_shell(method, folder / "ties.csv", "-k", 3)


def run(options):
    fits = {title: k for title, k in FITS.items() if not options.only or title in options.only}
    steps = {"sampling": _sample, "reading": _read, "reading text ids": _read_names}
    steps |= {"scoring": _score, "export to CSV and GraphML": _export} if "sbm" in fits else {}
    costs = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        warm_up(folder)
        for n_nodes in SIZES:
            in_fresh_process(_write, n_nodes, folder)
            title = (
                f"{n_nodes:,} nodes and {n_nodes * MEAN_DEGREE // 2:,} edges, from the file to saved results"
            )
            heading(title, "Method", "Seconds", "Times as fast as Leiden", "Peak, MB", "k", "NMI", "F1")
            theirs = None
            if peer("igraph"):
                (theirs, *scores), peak = in_fresh_process(_leiden, n_nodes, folder)
                row("igraph's Leiden, nothing saved", theirs, None, peak, *scores)
            for title, k in fits.items():
                saved = folder / f"{title}.factions"
                words = "-k", k, "--save", saved, "-o", folder / "groups.csv"
                costs[title, n_nodes] = ours, peak = in_shell(
                    title.split(",")[0], folder / "ties.csv", *words
                )
                row(
                    title, ours, theirs and theirs / ours, peak, *in_fresh_process(quality, n_nodes, saved)[0]
                )
            for title, step in steps.items():
                costs[title, n_nodes] = min(in_fresh_process(step, n_nodes, folder) for _ in range(3))
    heading(
        "Growth for ten times the edges", "Step", "Seconds, small", "Seconds, large", "Time", "Peak memory"
    )
    for title in [*steps, *fits]:
        small, large = (costs[title, n_nodes] for n_nodes in SIZES)
        row(title, small[0], large[0], f"{large[0] / small[0]:.1f}x", f"{large[1] / small[1]:.1f}x")
