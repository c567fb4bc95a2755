"""`sbm` against graph-tool, one thread each, with the same model."""

import json
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import factions as fx
from benchmarks import networks
from benchmarks.harness import check, heading, headline, in_fresh_process, row, spread_of, timed
from factions.fitting.driver import run_method
from factions.fitting.running import Run
from factions.methods.sbm.fit import SBM

SIZES = {
    "karate": (34, 90),
    "football": (115, 700),
    "polblogs": (1_224, 17_000),
    "email-Eu-core": (986, 16_000),
    "cora": (2_708, 5_300),
    "ca-GrQc": (5_241, 14_500),
    "facebook-combined": (4_039, 88_000),
    "email-Enron": (36_692, 184_000),
}

NESTED_SIZES = {name: SIZES[name] for name in ("football", "polblogs", "email-Eu-core", "cora")}
NESTED_SIZES["digits-knn"] = 1_797, 17_000


def _search_seconds(graph, result):
    """graph-tool's time is for the search. Ours goes on to sample the posterior and to check the groups."""
    return timed(run_method, replace(SBM, finish=None), graph, result.options, Run.of(0, 1, False))[0]


def _fit(graph):
    fx.sbm(fx.example("karate"))  # loads the kernels
    automatic, _ = timed(fx.sbm, graph, workers=1)
    whole, result = timed(fx.sbm, graph, degree_corrected=True, structure="general", workers=1)
    return automatic, _search_seconds(graph, result), whole, result


def _fit_nested(graph):
    fx.sbm(fx.example("lesmis"), structure="nested")  # loads the kernels
    whole, result = timed(fx.sbm, graph, degree_corrected=True, structure="nested", workers=1)
    return _search_seconds(graph, result), whole, result


def _graph_tool(python, graph, **partition):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "network.npz"
        np.savez(file, edges=np.column_stack([graph.sources, graph.targets]), **partition)
        runs = "1" if graph.n_edges > 100_000 else "3"
        command = [python, Path(__file__).with_name("graph_tool_peer.py"), file, runs]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def _nested_table(options):
    lengths = "graph-tool, nats", "factions, nats", "Finest groups, theirs", "Our levels"
    times = "graph-tool, s", "Our search, s", "Ratio", "With probabilities, s", "Agree"
    heading("Nested block model, on the largest component, one thread each", "Network", *lengths, *times)
    ratios = []
    for _, title, whole in networks.chosen(options, NESTED_SIZES):
        graph = whole.largest_component()
        (ours, whole_fit, result), _ = in_fresh_process(_fit_nested, graph)
        theirs = nats = k = agrees = None
        if options.graph_tool:
            answer = _graph_tool(
                options.graph_tool, graph, labels=result.group_of, ancestors=result.ancestors
            )
            theirs, nats, k = answer["median"]
            agrees = check(abs(answer["ours"] / result.description_length - 1) < 1e-6, f"nats on {title}")
        fits = nats and f"{nats:,.1f}", f"{result.description_length:,.1f}", k and f"{k:.0f}"
        ratios.append(ratio := theirs / ours if theirs and graph.n_edges > 5000 else None)
        row(title, *fits, ", ".join(map(str, result.levels)), theirs, ours, ratio, whole_fit, agrees)
    headline("graph-tool", ratios)


def run(options):
    if not options.graph_tool:
        print("\nAbsent peer: graph-tool (name its Python with --graph-tool)")
    lengths = "graph-tool, nats", "factions, nats", "Groups, theirs and ours"
    times = (
        "graph-tool, s",
        "Our search, s",
        "Ratio",
        "With probabilities, s",
        "With defaults, s",
        "Peak MB",
        "Agree",
    )
    heading("Stochastic block model, one thread each", "Network", *lengths, *times)
    ratios, whole_ratios = [], []
    for _, title, graph in networks.chosen(options, SIZES):
        (automatic, ours, whole, result), peak = in_fresh_process(_fit, graph)
        theirs = nats = k = agrees = None
        if options.graph_tool:
            answer = _graph_tool(options.graph_tool, graph, labels=result.group_of)
            theirs, nats, k = answer["median"]
            agrees = check(abs(answer["ours"] / result.description_length - 1) < 1e-6, f"nats on {title}")
        fits = (
            nats and f"{nats:,.1f}",
            f"{result.description_length:,.1f}",
            f"{k:.0f}, {result.k}" if k else result.k,
        )
        ratios.append(ratio := theirs / ours if theirs and graph.n_edges > 5000 else None)
        whole_ratios += [theirs / whole] if ratio else []
        row(title, *fits, theirs, ours, ratio, whole, automatic, peak, agrees)
    headline("graph-tool", ratios)
    if whole_ratios:
        print(f"With probabilities, it is {spread_of(whole_ratios)}.")
    _nested_table(options)
