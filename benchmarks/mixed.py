"""`mmsb` against svinet (assortative) and R's lda (a full block matrix), one thread each."""

import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import factions as fx
from benchmarks import networks
from benchmarks.harness import heading, headline, row, timed

# Nodes, groups and mean degree. Those named ca- have no known groups, and are scored on held-out pairs.
SIZES = {
    "mmsb1000": (1_000, 10, 31),
    "lfr1000": (1_000, 28, 30),
    "mmsb5000": (5_000, 25, 31),
    "fb-ego-0": (333, 24, 15),
    "fb-ego-1912": (747, 46, 80),
    "cora": (2_708, 7, 4),
    "ca-GrQc": (5_241, 50, 6),
    "ca-AstroPh": (18_771, 20, 21),
}
LDA = """library(lda); edges <- as.matrix(read.table("edges.txt")) + 1; n <- max(edges); k <- {k}
ties <- matrix(FALSE, n, n); ties[edges] <- TRUE; ties <- ties | t(ties); set.seed(1)
prior <- list(matrix(5, k, k) - diag(4.9, k), diag(5, k) + 0.01)
took <- system.time(fit <- mmsb.collapsed.gibbs.sampler(ties, k, 500, 0.1, prior))[["elapsed"]]
cat(took, apply(fit$document_sums, 2, which.max))"""


def _time_after_start(command, folder):
    """svinet fills a fixed table for seconds as it starts. The clock runs from its first iteration."""
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process:
        printed = b""
        while b"iteration" not in printed and (more := process.stdout.read1()):
            printed += more
        began = time.perf_counter()
        process.stdout.read()
    return time.perf_counter() - began


def _svinet(program, graph, k):
    """Its time, each node's memberships, and each group's chance of a tie."""
    with tempfile.TemporaryDirectory() as folder:
        networks.write_edges(graph, folder)
        options = f"-file edges.txt -n {np.count_nonzero(graph.degrees)} -k {k} -link-sampling -force"
        seconds = _time_after_start([Path(program).resolve(), *options.split()], folder)
        gamma, counts = (np.loadtxt(next(Path(folder).glob(f"*/{name}.txt"))) for name in ("gamma", "lambda"))
    membership = np.full((graph.n_nodes, k), 1 / k)
    membership[gamma[:, 1].astype(int)] = gamma[:, 2:] / gamma[:, 2:].sum(axis=1, keepdims=True)
    return seconds, membership, counts[:, 1] / counts[:, 1:].sum(axis=1)


def _hold_out(graph):
    """A graph without 2% of the edges, and those with as many other pairs, between nodes that keep a tie."""
    random = np.random.default_rng(0)
    kept = random.random(graph.n_edges) > 0.02
    training = replace(graph, sources=graph.sources[kept], targets=graph.targets[kept], weights=None)
    ties = np.column_stack([graph.sources, graph.targets])
    known = set(map(tuple, ties.tolist()))
    others = np.sort(random.integers(graph.n_nodes, size=((~kept).sum(), 2)))
    others = np.array([(u, v) for u, v in others.tolist() if u != v and (u, v) not in known])
    return training, *(pairs[training.degrees[pairs].all(axis=1)] for pairs in (ties[~kept], others))


def _auc(tied, untied):
    untied = np.sort(untied)
    return float(
        np.mean(np.searchsorted(untied, tied) + np.searchsorted(untied, tied, "right")) / 2 / len(untied)
    )


def _compare(options, name):
    title, graph, truth = networks.with_truth(options, name, SIZES[name])
    k, hidden = SIZES[name][1], None
    if name.startswith("ca-"):
        graph, *held = _hold_out(graph)
        named = [np.array(graph.nodes, object)[pairs] for pairs in held]
        hidden = fx.Unobserved(pairs=np.concatenate(named))
    ours, result = timed(fx.mmsb, graph, k, structure="assortative", unobserved=hidden, workers=1)
    quality = [_auc(*map(result.model.edge_probability, named)) if hidden else fx.score(result, truth).f1]
    theirs = None
    if options.svinet:
        theirs, membership, chances = _svinet(options.svinet, graph, k)
        if hidden:
            quality.insert(0, _auc(*(membership[pairs].prod(axis=1) @ chances for pairs in held)))
        else:
            quality.insert(
                0, fx.score([set(graph.ids[members]) for members in (membership > 0.2).T], truth).f1
            )
    scores = f"{'AUC' if hidden else 'F1'} {', '.join(f'{value:.3f}' for value in quality)}"
    ratio = theirs and theirs / ours
    row(title, k, theirs, ours, ratio, scores)
    return ratio


def _cost_of_choosing(options, name):
    title, graph, _ = networks.with_truth(options, name, SIZES[name])
    in_all, result = timed(fx.mmsb, graph, workers=1)
    one_fit, _ = timed(fx.mmsb, graph, result.k, workers=1)
    row(title, result.k, len(result.selection), in_all, one_fit, in_all / one_fit - 1)


def _against_lda(options):
    title, graph, truth = networks.with_truth(options, "football", (115, 8, 10))
    heading(
        "`mmsb` with a full block matrix",
        "Network",
        "R's lda, s",
        "factions, s",
        "Ratio",
        "NMI, theirs and ours",
    )
    ours, result = timed(fx.mmsb, graph, len(truth), workers=1)
    theirs, found = None, [result]
    if options.rscript:
        with tempfile.TemporaryDirectory() as folder:
            networks.write_edges(graph, folder)
            printed = subprocess.check_output(
                [options.rscript, "-e", LDA.format(k=len(truth))], cwd=folder
            ).split()
        theirs, found = (
            float(printed[0]),
            [dict(zip(graph.nodes, map(int, printed[1:]), strict=True)), result],
        )
    labels = {node: group for group, nodes in enumerate(truth) for node in nodes}
    ratio = theirs and theirs / ours
    row(title, theirs, ours, ratio, ", ".join(f"{fx.score(one, labels).nmi:.3f}" for one in found))
    headline("R's lda", [ratio])


def run(options):
    for peer, program in (("svinet", options.svinet), ("R's lda", options.rscript)):
        if not program:
            print(f"\nAbsent peer: {peer}")
    fx.mmsb(fx.example("sampson"), 3)  # loads the kernels
    heading(
        "`mmsb`, assortative", "Network", "k", "svinet, s", "factions, s", "Ratio", "Quality, theirs and ours"
    )
    names = [name for name in SIZES if not options.only or name in options.only]
    headline("svinet", [_compare(options, name) for name in names])
    columns = "Chosen k", "Values tried", "In all, s", "With that k given, s", "The choice, in fits"
    heading("`mmsb`, choosing k", "Network", *columns)
    for name in names:
        _cost_of_choosing(options, name)
    _against_lda(options)
