"""What words and pins add on citation networks: any in the data folder that has `words.tsv.gz` (node, word)."""

import numpy as np
import pandas as pd

import factions as fx
from benchmarks.harness import heading, row, timed

SEEDS, PINS = range(5), 20


def _networks(options):
    """A title, a graph, its classes, and a table of node and word."""
    if options.data is None:
        graph, random = fx.models.planted_sbm(2100, 7, 4, contrast=20).sample(), np.random.default_rng(0)
        classes = pd.Series(graph.truth)
        rates = 0.01 + 0.02 * (np.arange(700) % 7 == classes.to_numpy()[:, None])
        nodes, words = np.nonzero(random.random(rates.shape) < rates)
        yield "synthetic", graph, classes, pd.DataFrame({"node": classes.index[nodes], "word": words})
        return
    for file in sorted(options.data.glob("*/words.tsv.gz")):
        edges, labels, words = (
            pd.read_csv(file.with_name(name), sep="\t", names=columns)
            for name, columns in (
                ("edges.tsv.gz", ["source", "target"]),
                ("labels.tsv", ["node", "group"]),
                (file.name, ["node", "word"]),
            )
        )
        graph, classes = fx.read(edges, nodes=labels.node, directed=False), labels.set_index("node").group
        yield file.parent.name, graph, classes, words
        core = graph.largest_component()
        yield f"{file.parent.name}, largest component", core, classes[core.ids], words


def _figures(method, graph, classes, words, seed):
    """Without words, with them, and with each node's words given to another: the ARI, then the accuracy with pins."""
    random, k = np.random.default_rng(seed), classes.nunique()
    swapped = pd.Series(random.permutation(graph.ids), graph.ids)
    choices = None, words, words.assign(node=words.node.map(swapped)).dropna()
    pins = classes.groupby(classes).sample(PINS, random_state=seed)
    prior, rest = fx.Prior(members=pins.astype(str)), classes.drop(pins.index).astype(str)
    runs = [timed(method, graph, k, attributes=each, seed=seed, workers=1, seconds=1e-9) for each in choices]
    pinned = [method(graph, k, attributes=each, prior=prior, seed=seed, workers=1) for each in choices]
    named = [result.to_frame().set_index("node").community.astype(str) for result in pinned]
    agreements = [fx.score(result.labels, classes).ari for _, result in runs]
    return *agreements, *((groups[rest.index] == rest).mean() for groups in named), runs[1][0]


def run(options):
    columns = "ARI", "with words", "shuffled", f"Accuracy with {PINS} pins a class", "with words", "shuffled"
    heading(
        f"Words and pins, mean of {len(SEEDS)} seeds", "Network", "Method", *columns, "Seconds with words"
    )
    for title, *network in _networks(options):
        for method in (fx.communities, fx.sbm):
            figures = np.mean([_figures(method, *network, seed) for seed in SEEDS], axis=0)
            row(title, f"`{method.__name__}`", *figures.tolist())
