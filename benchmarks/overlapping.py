"""`bigclam` and `agm` against SNAP's programs, one thread each, at the true k if known; and protein complexes."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import factions as fx
from benchmarks import networks
from benchmarks.harness import heading, headline, in_fresh_process, row, timed

# Nodes, groups and mean degree.
SIZES = {
    "football": (115, 8, 10),
    "fb-ego-0": (333, 23, 15),
    "fb-ego-348": (224, 8, 28),
    "fb-ego-414": (150, 7, 22),
    "fb-ego-698": (61, 6, 9),
    "fb-ego-1912": (747, 10, 80),
    "facebook-combined": (4_039, 193, 20),
    "com-amazon-top5000sub": (16_716, 1_517, 6),
    "agm10k": (8_649, 200, 19),
    "lfr1000": (1_000, 20, 60),
    "netscience": (1_461, 100, 4),
    "cora": (2_708, 200, 4),
    "ca-GrQc": (5_241, 200, 6),
    "pgp": (10_680, 200, 5),
}
# Its known groups are a few broad topics, so it is fitted at the number above and not scored.
UNSCORED = ("cora",)
OTHERS = {"yeast-collins": (1_622, 145, 11), "com-dblp": (317_080, 5_000, 7)}
AGM_TABLE = ("football", "fb-ego-698", "fb-ego-414", "fb-ego-348")
MATCHING_OVERLAP = 0.25  # from which a community matches a complex (Nepusz, Yu & Paccanaro 2012)


def _snap(program, flags, graph, k):
    with tempfile.TemporaryDirectory() as folder:
        networks.write_edges(graph, folder)
        command = [Path(program).resolve(), "-i:edges.txt", f"-c:{k}", *flags]
        seconds, _ = timed(subprocess.run, command, cwd=folder, capture_output=True, check=True)
        lines = next(Path(folder).glob("*cmtyvv.txt")).read_text().splitlines()
    return seconds, [{graph.nodes[int(node)] for node in line.split()} for line in lines if line.strip()]


def _quality(found, truth, graph):
    """Over all the graph's nodes, whichever were placed."""
    if truth is None:
        return np.nan, np.nan
    rows = [(node, group) for group, nodes in enumerate(found) for node in nodes] + [
        (node, None) for node in graph.nodes
    ]
    scores = fx.score(pd.DataFrame(rows, dtype=object), truth)
    return scores.f1, scores.onmi


def _pair(theirs, ours):
    return None if np.isnan(ours) else f"{ours:.3f}" if np.isnan(theirs) else f"{theirs:.3f}, {ours:.3f}"


def _table(options, method, program, flags, names):
    if not program:
        print(f"\nAbsent peer: SNAP's {method.__name__}")
    columns = "Network", "k", "SNAP, s", "factions, s", "Ratio", "F1, theirs and ours", "Overlapping NMI"
    heading(f"`{method.__name__}`, one thread each", *columns)
    method(fx.example("karate"))  # loads the kernels
    ratios, averaged = [], []
    only_egos = method is fx.bigclam
    for name in (name for name in names if not options.only or name in options.only):
        title, graph, truth = networks.with_truth(options, name, SIZES[name])
        truth = None if name in UNSCORED else truth
        k = SIZES[name][1] if truth is None else len(truth)
        ours, result = timed(method, graph, k, workers=1)
        theirs, found = _snap(program, flags, graph, k) if program else (None, None)
        quality = _quality(found, truth if found else None, graph), _quality(result.communities, truth, graph)
        ratios.append(theirs and theirs / ours)
        row(title, k, theirs, ours, ratios[-1], *map(_pair, *quality))
        if truth is not None and ("ego" in name or not only_egos):
            averaged.append(quality)
    if averaged:
        title = f"mean quality{' of the ego networks' * only_egos}"
        row(title, None, None, None, None, *map(_pair, *np.mean(averaged, axis=0)))
    headline("SNAP", ratios)


def _over_seeds(options):
    """On small networks, quality varies with the seed by about as much as the methods differ."""
    egos = [networks.with_truth(options, name, size)[1:] for name, size in SIZES.items() if "ego" in name]
    heading("`bigclam` on the ego networks, over 20 seeds", "Score", "Mean", "Standard deviation")
    runs = [
        [_quality(fx.bigclam(g, len(truth), seed=seed).communities, truth, g) for g, truth in egos]
        for seed in range(20)
    ]
    for title, scores in zip(("F1", "Overlapping NMI"), np.mean(runs, axis=1).T, strict=True):
        row(title, float(scores.mean()), float(scores.std()))


def matching(found, known):
    """The maximum matching ratio, and the share of communities that match a complex; of three or more members."""
    found, known = ([group for group in groups if len(group) >= 3] for groups in (found, known))
    if not found:
        return 0.0, 0.0
    overlap = np.array(
        [[len(one & other) ** 2 / (len(one) * len(other)) for other in found] for one in known]
    )
    best = overlap[linear_sum_assignment(overlap, maximize=True)]
    return float(best.sum() / len(known)), float((overlap.max(axis=0) >= MATCHING_OVERLAP).mean())


def _complexes(options, name="yeast-collins"):
    if options.only and name not in options.only:
        return
    title, graph, truth = networks.with_truth(options, name, OTHERS[name])
    heading(
        f"Default `bigclam` on {title}", "Seed", "k", "Maximum matching ratio", "Share that match a complex"
    )
    for seed in range(5):
        result = fx.bigclam(graph, seed=seed)
        row(seed, result.k, *matching(result.communities, truth))


def _fit(method, graph, k):
    getattr(fx, method)(fx.example("karate"))
    return timed(getattr(fx, method), graph, k)


def run(options):
    _table(options, fx.bigclam, options.bigclam, ["-nt:1"], SIZES)
    if not options.only:
        _over_seeds(options)
    _complexes(options)
    _table(options, fx.agm, options.agmfit, ["-l:", "-s:1"], AGM_TABLE)
    columns = "Method", "Network", "k given", "k", "Time, s", "Peak MB", "Converged", "F1", "Overlapping NMI"
    heading("Further fits, on all cores", *columns)
    runs = [("bigclam", name, True) for name in OTHERS]
    runs += [
        (method, name, given)
        for method in ("bigclam", "agm")
        for name in ("agm10k", "lfr1000")
        for given in (True, False)
    ]
    for method, name, given in (run for run in runs if not options.only or run[1] in options.only):
        title, graph, truth = networks.with_truth(options, name, (SIZES | OTHERS)[name])
        k = len(truth) if given else "auto"
        (seconds, result), peak = in_fresh_process(_fit, method, graph, k)
        row(
            method,
            title,
            k,
            result.k,
            seconds,
            peak,
            str(result.converged),
            *_quality(result.communities, truth, graph),
        )
