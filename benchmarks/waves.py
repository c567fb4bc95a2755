"""Following groups through planted waves: accuracy, false change, events, calibration and scale.

`--only` takes any of accuracy, stillness, events and scale.
"""

import time

import numpy as np
import pandas as pd

import factions as fx
from benchmarks.harness import check, heading, in_fresh_process, row
from factions.models import planted_waves

# k, mean degree and contrast at which one wave of 400 nodes is near the limit of what can be found alone.
FAINT = [(2, 8, 3.05), (3, 10, 3.3), (4, 8, 4.7), (4, 16, 2.9), (8, 12, 6.8)]
BINS = [0, 0.02, 0.2, 0.5, 0.8, 0.98, 1]


def _ari(found, truth):
    """Over all the cells at once, so that a group must keep its number."""
    found, truth = np.ravel(found), np.ravel(truth)
    return fx.score(pd.Series(found[found >= 0]), pd.Series(truth[found >= 0])).ari


def _accuracy(seeds):
    heading(
        "Six faint waves, one node in twenty moving",
        "k",
        "Degree",
        "Alone, k given",
        "Pooled",
        "track",
        "k right",
    )
    stated, real = [], []
    for k, degree, contrast in FAINT:
        scores = []
        for seed in seeds:
            planted = planted_waves(400, k, degree, contrast=contrast, seed=seed)
            graph, truth = planted.sample(seed), planted.labels.to_numpy()
            found, pooled = fx.track(graph), np.tile(fx.communities(graph, k).labels, (6, 1)).T
            alone = _ari(fx.communities(graph.wave(1), k).labels, truth[:, 0])
            scores.append((alone, _ari(pooled, truth), _ari(found.labels, truth), found.k == k))
            stated.append(found.move_probability.to_numpy()[:, 1:])
            real.append(truth[:, 1:] != truth[:, :-1])
        row(k, degree, *np.mean(scores, axis=0))
    heading(
        "The chance that a node moved, in the same runs",
        "Stated",
        "Cases",
        "Mean stated",
        "Real",
        "Within 0.05",
    )
    table = pd.DataFrame({"stated": np.ravel(stated), "real": np.ravel(real)}).dropna()
    for span, cases in table.groupby(pd.cut(table.stated, BINS, include_lowest=True), observed=True):
        agrees = check(abs(cases.stated.mean() - cases.real.mean()) < 0.05, f"the chance of a move in {span}")
        row(f"to {span.right:g}", len(cases), cases.stated.mean(), cases.real.mean(), agrees)


def _stillness(seeds):
    heading("No change", "Waves", "Said to change", "Nodes said to move", "k right", "Under 1%")
    cases = {
        "faint": {"n": 400, "k": 4, "mean_degree": 8, "contrast": 5.2},
        "faint, two waves": {"n": 400, "k": 2, "mean_degree": 8, "contrast": 3.5, "n_waves": 2},
        "hubs and absences": {"n": 400, "k": 4, "mean_degree": 8, "degree_spread": 1, "absent": 0.1},
        "lasting ties": {"n": 400, "k": 4, "mean_degree": 8, "lasting": 0.7},
        "a class of 30": {"n": 30, "k": 2, "mean_degree": 4, "n_waves": 4, "lasting": 0.5, "directed": True},
        "no groups, lasting ties": {"n": 400, "k": 1, "mean_degree": 6, "lasting": 0.7},
    }
    for title, options in cases.items():
        runs = [fx.track(planted_waves(**options, moving=0, seed=seed).sample(seed)) for seed in seeds]
        figures = [
            (run.changed, run.moves.node.nunique() / options["n"], run.k == options["k"]) for run in runs
        ]
        changed, moved, right = np.mean(figures, axis=0)
        row(title, changed, moved, right, check(moved < 0.01, f"false moves in {title}"))


def _events(seeds):
    heading(
        "One event at wave 4: the share of runs that find it there, and no other", "Event", "Faint", "Clear"
    )
    for event in ("split", "merge", "birth", "end", "reshuffle"):
        shares = []
        for contrast in (5.2, 10):
            models = (
                planted_waves(400, 4, 8, contrast=contrast, events={4: event}, seed=seed) for seed in seeds
            )
            tables = (fx.track(model.sample(seed)).events for seed, model in zip(seeds, models, strict=True))
            shares.append(
                np.mean([table[["time", "event"]].to_numpy().tolist() == [[4, event]] for table in tables])
            )
        row(event, *shares)


def _large_run(k, n_waves):
    fx.track(planted_waves(100, 2, 10).sample())  # so that compiling is not timed
    planted = planted_waves(100_000, k, 20, n_waves=n_waves, contrast=2 * k)
    graph, began = planted.sample(), time.process_time()
    found = fx.track(graph, workers=1)
    return time.process_time() - began, found.k, _ari(found.labels, planted.labels)


def _scale(_):
    heading("A million ties in each wave", "k", "Waves", "CPU seconds", "k found", "ARI", "Peak MB")
    for k, n_waves in ((500, 3), (500, 6), (500, 12), (10, 12)):
        figures, peak = in_fresh_process(_large_run, k, n_waves)
        row(k, n_waves, *figures, peak)


def run(options):
    for part in (_accuracy, _stillness, _events, _scale):
        if not options.only or part.__name__[1:] in options.only:
            part(range(options.seeds))
