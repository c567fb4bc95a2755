"""The time that each question takes with its defaults, and what `assess` finds."""

import numpy as np
import pandas as pd

import factions as fx
from benchmarks import networks
from benchmarks.harness import check, heading, row, timed

UNRELATED = 1000


def _labelled(options, name, size):
    """A title, a directed network and its known groups."""
    title, graph = networks.load(options, name, size, directed=True)
    if options.data is None:
        return title, graph, {node: node // 50 for node in graph.nodes}
    return title, graph, options.data / name / "labels.tsv"


def share_significant(graph):
    """Of groupings drawn at random, the share with p below 0.05."""
    random = np.random.default_rng(0)
    groupings = (pd.Series(random.integers(3, size=graph.n_nodes), graph.ids) for _ in range(UNRELATED))
    p_values = [
        fx.assess(graph, groups, seed=seed, workers=1).p_value for seed, groups in enumerate(groupings)
    ]
    return float(np.mean(np.array(p_values) < 0.05))


def run(options):
    email = title, graph, groups = _labelled(options, "email-Eu-core", (1_000, 30_000))
    result, divided = fx.sbm(graph), fx.girvan_newman(graph)
    heading(f"Questions on {title}, with defaults", "Question", "Seconds", "Under a minute")
    questions = {
        "assess, with its free fit": lambda: fx.assess(graph, groups).summary(),
        "stability of an SBM": lambda: fx.stability(result),
        "stability of Girvan-Newman": lambda: fx.stability(divided),
        "compare": lambda: fx.compare(graph),
        "check_fit of an SBM": lambda: fx.check_fit(result),
        "suggest_edges of an SBM": lambda: fx.suggest_edges(result),
    }
    for name, question in questions.items():
        seconds, _ = timed(question)
        row(name, seconds, "yes" if seconds < 60 else "NO")

    lazega = _labelled(options, "lazega-friends", (100, 900))
    hubs = fx.models.SBM([500], [[0.01]], propensity=np.random.default_rng(0).lognormal(0, 1, 500)).sample()
    by_degree = "hubs and no groups, by degree", hubs, (hubs.degrees > np.median(hubs.degrees)).astype(int)
    heading("What assess finds", "Network", "p", "Evidence, nats", "Share", "Explains", "As expected")
    for title, graph, groups in (lazega, email, by_degree):
        found = fx.assess(graph, groups)
        expected = check(found.explains == (graph is not hubs), f"assess on {title}")
        row(title, found.p_value, found.evidence, found.share, "yes" if found.explains else "no", expected)

    heading(f"assess on {UNRELATED:,} unrelated groupings", "Network", "Share with p < 0.05", "Within 3-7.5%")
    share = share_significant(lazega[1])
    row(lazega[0], share, check(0.03 <= share <= 0.075, "the calibration of assess"))
