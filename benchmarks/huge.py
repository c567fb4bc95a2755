"""From ten million edges to a hundred million, in Parquet. It needs about 12 GB of memory."""

import tempfile
from pathlib import Path

import pandas as pd

from benchmarks import scale
from benchmarks.harness import heading, in_fresh_process, in_shell, row

SIZES = (1_000_000, 10_000_000)


def _write(n_nodes, path):
    graph, ids = scale.model(n_nodes).sample(), scale.shuffled(n_nodes).astype("int32")
    pd.DataFrame({"source": ids[graph.sources], "target": ids[graph.targets]}, copy=False).to_parquet(path)
    return graph.n_edges


def run(options):
    methods = [name for name in ("communities", "sbm") if not options.only or name in options.only]
    columns = "Method", "Nodes", "Edges", "Seconds", "Growth", "Peak, MB", "k", "NMI"
    heading("From Parquet to saved results, with default settings", *columns)
    with tempfile.TemporaryDirectory() as name:
        folder, before = Path(name), {}
        ties, saved = folder / "ties.parquet", folder / "fit.factions"
        for n_nodes in (30_000, *SIZES):  # the first compiles
            n_edges = in_fresh_process(_write, n_nodes, ties)[0]
            for method in methods:
                seconds, peak = in_shell(method, ties, "--save", saved, "-o", folder / "groups.csv")
                if n_nodes in SIZES:
                    growth = seconds / before[method] if method in before else None
                    k, nmi, _ = in_fresh_process(scale.quality, n_nodes, saved)[0]
                    row(method, n_nodes, n_edges, seconds, growth, peak, k, nmi)
                    before[method] = seconds
