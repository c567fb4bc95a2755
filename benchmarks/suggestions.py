"""How many hidden ties `suggest_edges` finds, beside plain scores; whether its probabilities come true; its cost."""

import itertools
import time

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import svds

import factions as fx
from benchmarks import networks
from benchmarks.harness import check, heading, in_fresh_process, row
from factions.base.arrays import pair_keys
from factions.evaluate.comparing import area_under_curve
from factions.graph.preparing import keep_edges

STAND_INS = {"cora": (2_700, 5_300), "email-Eu-core": (1_000, 16_000), "polblogs": (1_200, 17_000)}
# The precision and AUC of a logistic regression on eight such scores.
FLOORS = {"cora": (0.091, 0.92), "email-Eu-core": (0.328, 0.96), "polblogs": (0.232, 0.96)}
BANDS = [0.01, 0.03, 0.1, 0.2, 0.4, 0.6, 0.8, 1]


def split(graph, seed, share=0.1):
    """The network without a share of its ties, and the keys of those."""
    kept = np.random.default_rng([seed, 1]).permutation(graph.n_edges) >= round(share * graph.n_edges)
    hidden = pair_keys(graph.sources[~kept], graph.targets[~kept], graph.n_nodes, graph.directed)
    return keep_edges(graph, kept), hidden


def are_hidden(table, graph, hidden):
    ends = (graph.ids.get_indexer(table[end]) for end in ("source", "target"))
    return np.isin(pair_keys(*ends, graph.n_nodes, graph.directed), hidden)


def plain_precision(seen, hidden, discount):
    """Of shared neighbours, each discounted by its degree. Pairs that draw for the last places share them."""
    ties = seen.unweighted().to_scipy().astype(float)
    paths = sparse.triu(ties @ sparse.diags_array(1 / discount(np.maximum(seen.degrees, 2))) @ ties, 1)
    paths = (paths - paths.multiply(ties)).tocoo()
    values, hits = paths.data.round(9), np.isin(pair_keys(paths.row, paths.col, seen.n_nodes, False), hidden)
    last = np.sort(values)[-len(hidden) :][0]
    above = values > last
    return (hits[above].sum() + hits[values == last].mean() * (len(hidden) - above.sum())) / len(hidden)


def measure(graph, seed, with_auc=False):
    """The precision of Adamic-Adar, of resource allocation and ours; our mean probability, AUC and seconds."""
    (seen, hidden), began = split(graph, seed), time.process_time()
    table = fx.suggest_edges(seen, seen.n_nodes**2 if with_auc else len(hidden), seed=seed, workers=1)
    seconds, hits = time.process_time() - began, are_hidden(table, seen, hidden)
    auc = area_under_curve(table["probability"].to_numpy(), hits) if with_auc else np.nan
    plain = [plain_precision(seen, hidden, discount) for discount in (np.log, np.abs)]
    return *plain, hits[: len(hidden)].mean(), table["probability"][: len(hidden)].mean(), auc, seconds


def tastes(n_people, n_items, n_ties, seed=0):
    """Two modes: people pick items by their popularity and by eight hidden traits."""
    random = np.random.default_rng(seed)
    people, items = random.normal(size=(n_people, 8)), random.normal(size=(n_items, 8))
    rates = np.exp(0.5 * people @ items.T + random.normal(size=n_items))
    rates *= (random.lognormal(0, 0.7, n_people) / rates.sum(axis=1))[:, None]
    person, item = np.nonzero(random.poisson(rates * n_ties / rates.sum()))
    return fx.read(pd.DataFrame({"person": person, "item": n_people + item}), two_mode=True)


def recalls(graph, seed):
    """The share of hidden ties in the top ten of their first side's node: by an SVD of each rank, and by us."""
    seen, hidden = split(graph.unweighted(), seed)
    first, second = (np.flatnonzero(seen.side_of == side) for side in (0, 1))
    ties, found = seen.to_scipy().astype(float)[first][:, second], []
    for rank in (2, 4, 8, 16, 32, 64):
        left, values, right = svds(ties, min(rank, min(ties.shape) - 1), random_state=0)
        best = np.argsort(1e9 * ties.toarray() - left * values @ right, axis=1)[:, :10]
        found.append(np.isin(hidden, pair_keys(first[:, None], second[best], seen.n_nodes, False)).mean())
    table = fx.suggest_edges(seen, per_node=10, nodes=seen.ids[first], seed=seed, workers=1)
    return *found, are_hidden(table, seen, hidden).sum() / len(hidden)


def ten_for_each(options):
    title, graph = networks.load(options, "com-dblp", (317_000, 1_050_000))
    fx.suggest_edges(fx.example("karate"))  # compiles
    began = time.process_time()
    n_rows = len(fx.suggest_edges(graph, per_node=10, workers=1))
    return title, n_rows, time.process_time() - began


def _precision(options):
    columns = "Splits", "Adamic-Adar", "Resource allocation", "factions", "Mean probability", "AUC", "Holds"
    heading("Hidden ties among as many suggestions, with a tenth hidden", "Network", *columns)
    names = (
        STAND_INS
        if options.data is None
        else sorted(path.parent.name for path in options.data.glob("*/edges.tsv.gz"))
    )
    for _, title, graph in networks.chosen(options, {name: STAND_INS.get(name) for name in names}):
        n_splits = 20 if graph.n_edges < 1000 else 5 if graph.n_edges < 20_000 else 1
        figures = [measure(graph, seed, title in FLOORS) for seed in range(n_splits)]
        *plain, ours, stated, auc, _ = np.mean(figures, axis=0)
        precision, least_auc = FLOORS.get(title, (0, 0))
        holds = check(
            ours >= max(0.97 * max(plain), precision) and not auc < least_auc, f"suggestions on {title}"
        )
        row(title, n_splits, *plain, ours, stated, None if np.isnan(auc) else auc, holds)


def _calibration(options):
    bands = [f"{low:g} to {high:g}" for low, high in itertools.pairwise(BANDS)]
    heading("Stated and real share of hidden ties, by band of probability", "Network", "Missing", *bands)
    for _, title, graph in networks.chosen(options, STAND_INS):
        for share in (0.1, 0.3):
            tables = []
            for seed in range(2):
                seen, hidden = split(graph, seed, share)
                table = fx.suggest_edges(seen, 20 * len(hidden), missing=share, seed=seed, workers=1)
                tables.append(table.assign(is_hidden=are_hidden(table, seen, hidden)))
            table = pd.concat(tables)
            by_band = table.groupby(pd.cut(table["probability"], BANDS), observed=False)
            cells = (
                f"{part['probability'].mean():.2f}, {part['is_hidden'].mean():.2f}"
                if len(part) >= 50
                else None
                for part in (table.iloc[by_band.indices.get(band, [])] for band in by_band.size().index)
            )
            row(title, share, *cells)


def run(options):
    _precision(options)
    _calibration(options)
    heading(
        "Two modes: hidden ties in each person's top ten",
        "Network",
        "SVD of the best rank",
        "factions",
        "Holds",
    )
    for size in ((200, 100, 2_000), (1_000, 1_500, 40_000)):
        *by_rank, ours = np.mean([recalls(tastes(*size), seed) for seed in range(3)], axis=0)
        title = "synthetic, {:,} by {:,}".format(*size)
        row(title, max(by_rank), ours, check(ours >= max(by_rank), f"suggestions on {title}"))
    heading("Ten suggestions for each node, on one thread", "Network", "Rows", "CPU seconds", "Peak MB")
    figures, peak = in_fresh_process(ten_for_each, options)
    row(*figures, peak)
