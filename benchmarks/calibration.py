"""Whether the probabilities of `sbm` and `communities` come true, and how fast the chain mixes."""

import itertools
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

import factions as fx
from benchmarks.harness import heading, headline, row
from benchmarks.networks import chosen
from factions.blockmodel.layers import new_problem
from factions.blockmodel.sampling.chain import BlockChain, Counts
from factions.fitting.posterior.chains import states
from factions.graph.observed import observe

BANDS, SURE, DEGREE = (0.0, 0.5, 0.7, 0.9, 0.99), 0.99, 10
TITLES = ("Under 50%", "50 to 70%", "70 to 90%", "90 to 99%", "99% or more")
GROUPS, TIMES_THE_LIMIT = (2, 5, 10, 30), (1.3, 1.6, 2.2)
FEWEST_NODES = 200  # in a band, for its accuracy to be known to about 0.03
STABILITY = {"cora": (2708, 5278), "digits-knn": (1797, 17109)}
MIXING = {"karate": (34, 78), "football": (115, 613), "email-Eu-core": (986, 16064), "cora": (2708, 5278)}
SECONDS = 4


def keeps_its_match(labels, other):
    """By node, whether its groups in the two are a pair, when groups are paired one to one."""
    overlap = np.zeros((labels.max() + 2, other.max() + 2))
    np.add.at(overlap, (labels + 1, other + 1), 1)
    partner = np.full(len(overlap), -1)
    own, theirs = linear_sum_assignment(overlap, maximize=True)
    partner[own] = theirs
    return partner[labels + 1] == other + 1


def outcomes(result, truth):
    """A row for each node in a group: the stated chance of its label, and whether that is right."""
    labels = result.labels.to_numpy()
    return np.column_stack([result.to_frame()["membership"], keeps_its_match(labels, truth)])[labels >= 0]


def by_band(rows):
    """The stated and the real accuracy; NaN in a band with too few nodes."""
    band = np.digitize(rows[:, 0], BANDS) - 1
    parts = [rows[band == number] for number in range(len(BANDS))]
    return np.array([part.mean(axis=0) if len(part) >= FEWEST_NODES else [np.nan] * 2 for part in parts])


def band_cells(curve):
    cells = [None if np.isnan(stated) else f"{stated:.2f}, {real:.2f}" for stated, real in curve]
    return *cells, f"{np.nanmax(abs(curve[:, 0] - curve[:, 1])):.3f}"


def planted(title, n_nodes, cases, seeds):
    """With k left to the fit, one that finds at most half of the groups is counted apart: it missed the structure.

    The last column has those fits in too.
    """
    columns = "Fit", "Graphs", "Missed", *TITLES, "Largest gap", "With the missed"
    heading(f"{title}: stated and real accuracy", *columns)
    graphs = [
        (k, fx.models.planted_partition(n_nodes, k, DEGREE, ratio * k * DEGREE**0.5).sample(seed))
        for (k, ratio), seed in itertools.product(cases, range(seeds))
    ]
    curves = {}
    for method, is_given in itertools.product((fx.sbm, fx.communities), (False, True)):
        name, rows, missed = f"{method.__name__}(g{', k' * is_given})", [], []
        for k, graph in graphs:
            result = method(graph, k if is_given else "auto")
            truth = np.array(list(map(graph.truth.get, graph.nodes)))
            (rows if 2 * result.k > k else missed).append(outcomes(result, truth))
        curves[name] = by_band(np.concatenate(rows))
        with_missed = band_cells(by_band(np.concatenate(rows + missed)))[-1]
        row(f"`{name}`", len(graphs), len(missed), *band_cells(curves[name]), with_missed)
    return curves


def draw(curves, path):
    from matplotlib.figure import Figure

    figure = Figure((5, 4.6), layout="constrained")
    axis, line = figure.subplots(), np.array([0.1, 1.0])
    axis.fill_between(line, line - 0.05, line + 0.05, color="#E8E8E8", label="Within 0.05")
    styles = zip("osD^", ("#0072B2", "#56B4E9", "#D55E00", "#E69F00"), strict=True)
    for (name, curve), (marker, colour) in zip(curves.items(), styles, strict=True):
        axis.plot(*curve.T, marker=marker, markersize=5, linewidth=1, color=colour, label=f"fx.{name}")
    axis.set(xlabel="Stated probability of a node's label", ylabel="Share of those nodes that are right")
    axis.set(xlim=(0.1, 1.02), ylim=(0.1, 1.02), aspect="equal")
    axis.spines[["top", "right"]].set_visible(False)
    axis.legend(frameon=False, loc="upper left")
    figure.savefig(path, dpi=130)


def other_seeds(options, n_seeds=6):
    heading(
        "Nodes called 99% sure, under another seed", "Network", "Fit", "Share so called", "Keep their group"
    )
    for (_, title, graph), method in itertools.product(chosen(options, STABILITY), (fx.sbm, fx.communities)):
        results = [method(graph, seed=seed) for seed in range(n_seeds)]
        pairs = itertools.permutations(results, 2)
        rows = np.concatenate([outcomes(one, other.labels.to_numpy()) for one, other in pairs])
        is_sure = rows[:, 0] >= SURE
        row(title, f"`{method.__name__}`", is_sure.mean(), rows[is_sure, 1].mean())


def effective_draws(trace):
    """By Geyer's initial positive sequence, after dropping the first fifth."""
    trace = np.array(trace[len(trace) // 5 :])
    spectrum = abs(np.fft.rfft(trace - trace.mean(), 2 * len(trace))) ** 2
    covariance = np.fft.irfft(spectrum)[: len(trace) // 2 * 2]
    pairs = covariance.reshape(-1, 2).sum(axis=1) / covariance[0]
    return len(trace) / max(2 * pairs[np.logical_and.accumulate(pairs > 0)].sum() - 1, 1)


def our_trace(graph, labels):
    problem = new_problem(observe(graph), "bernoulli")
    chain = BlockChain(problem, problem.rules(True, False), labels, Counts(range(1, graph.n_nodes + 1)))
    trace, end = [], time.process_time() + SECONDS
    for state in states(chain, 100, 1, np.random.default_rng(0)):
        trace.append(state.log_posterior)
        if time.process_time() > end:
            break
    return trace


def their_trace(python, graph, labels):
    """Small networks get several sweeps to a call, so that Python's overhead is not held against it."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(
            saved := Path(folder, "network.npz"), labels=labels, edges=np.c_[graph.sources, graph.targets]
        )
        script, sweeps = Path(__file__).with_name("graph_tool_sampler.py"), max(300 // graph.n_nodes, 1)
        command = [python, *map(str, (script, saved, SECONDS, sweeps))]
        return json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout)


def mixing(options):
    heading("Effective draws of the log-posterior a second", "Network", "graph-tool", "factions", "Ratio")
    ratios = []
    for _, title, graph in chosen(options, MIXING):
        labels = fx.sbm(graph, degree_corrected=True, structure="general").group_of
        ours, theirs = effective_draws(our_trace(graph, labels)) / SECONDS, None
        if options.graph_tool:
            theirs = effective_draws(their_trace(options.graph_tool, graph, labels)) / SECONDS
        ratios.append(theirs and ours / theirs)
        row(title, theirs, ours, ratios[-1])
    headline("graph-tool's merge-split chain", ratios)


def run(options):
    curves = planted("Planted groups, 2,000 nodes", 2000, list(itertools.product(GROUPS, TIMES_THE_LIMIT)), 2)
    if options.reliability:
        draw(curves, options.reliability)
    planted("Planted groups, 40,000 nodes", 40_000, [(2, 1.8), (10, 1.6), (10, 2.0), (30, 1.6), (30, 2.2)], 1)
    other_seeds(options)
    mixing(options)
