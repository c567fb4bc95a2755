"""Whether the models mistake ordinary features of networks for groups, one at a time and two at once.

Each feature is laid on a network without groups, where a model should find none, and on one with planted
groups, which it should find all the same. Every model runs with its defaults.
"""

from statistics import median
from typing import NamedTuple

import numpy as np
import pandas as pd

import factions as fx
from benchmarks.harness import heading, row
from factions.evaluate.common import MODELS


class Setting(NamedTuple):
    n_nodes: int
    k: int
    degree: float
    mixing: float  # the share of ties between groups
    strength: float  # of the features: the standard deviation of a logarithm


SETTINGS = Setting(150, 3, 16, 0.12, 0.6), Setting(600, 6, 22, 0.25, 1.1)
ALONE = "hubs", "returned ties", "skewed weights", "busy nodes", "isolated nodes", "two modes", "flows"
TOGETHER = (
    ("hubs", "returned ties"),
    ("hubs", "busy nodes"),
    ("hubs", "two modes"),
    ("returned ties", "skewed weights"),
    ("busy nodes", "two modes"),
    ("skewed weights", "isolated nodes"),
)
MOST_TRADERS = 90  # with flows every pair has a value, so the network is kept small


def planted_pairs(groups, setting, features, random):
    n_nodes, k = len(groups), groups.max() + 1
    odds = (1 - setting.mixing) * (k - 1) / setting.mixing if k > 1 else 1
    propensity = random.lognormal(0, 0.7 * setting.strength * ("hubs" in features), n_nodes)
    sources, targets = np.triu_indices(n_nodes, 1)
    rates = np.where(groups[sources] == groups[targets], odds, 1) * propensity[sources] * propensity[targets]
    if "two modes" in features:  # of unequal sizes
        rates *= (sources < 0.4 * n_nodes) & (targets >= 0.4 * n_nodes)
    tied = random.poisson(rates * setting.degree * n_nodes / (2 * rates.sum())) > 0
    return pd.DataFrame({"source": sources[tied], "target": targets[tied]})


def flows(groups, setting, random):
    """A gravity model, in which groups show only in the weights."""
    sources, targets = np.nonzero(~np.eye(len(groups), dtype=bool))
    exports, imports = random.normal(0, setting.strength, (2, len(groups)))
    logs = exports[sources] + imports[targets] + (groups[sources] == groups[targets])
    table = pd.DataFrame({"source": sources, "target": targets, "weight": random.lognormal(logs, 0.5)})
    return fx.read(table, directed=True)


def network(groups, setting, features, random):
    if "flows" in features:
        return flows(groups, setting, random)
    ties, options = planted_pairs(groups, setting, features, random), {}
    if "returned ties" in features:
        kind = random.choice(3, len(ties), p=[0.5, 0.25, 0.25])  # mutual, forward, backward
        backward = ties.rename(columns={"source": "target", "target": "source"})
        ties, options = pd.concat([ties[kind != 2], backward[kind != 1]]), {"directed": True}
    if "skewed weights" in features:
        ties = ties.assign(weight=random.lognormal(0, 2 * setting.strength, len(ties)))
    if "busy nodes" in features:
        activity = random.lognormal(0, setting.strength, len(groups))
        ties = ties.assign(weight=1 + random.poisson(4 * activity[ties["source"]] * activity[ties["target"]]))
    if "isolated nodes" in features:
        options["nodes"] = list(range(3 * len(groups)))
    return fx.read(ties, two_mode="two modes" in features, **options)


def labels_by_side(result):
    """Of the nodes with a tie. The sides themselves are no finding."""
    graph = result.graph
    labels = result.labels[graph.degrees > 0]
    return [labels] if graph.sides is None else [part for _, part in labels.groupby(graph.sides)]


def outcome(fit, setting, features, seeds):
    n_nodes = min(setting.n_nodes, MOST_TRADERS) if "flows" in features else setting.n_nodes
    groups, quiet, agreements = np.arange(n_nodes) % setting.k, 0, []
    for seed in range(seeds):
        random = np.random.default_rng(seed)
        noise, planted = (fit(network(truth, setting, features, random)) for truth in (0 * groups, groups))
        quiet += all(part[part >= 0].nunique() <= 1 for part in labels_by_side(noise))
        agreements.append(
            min(
                fx.score(part + 1, pd.Series(groups[part.index], part.index)).ari
                for part in labels_by_side(planted)
            )
        )
    return f"{quiet}/{seeds}, {median(agreements):.2f}"


def run(options):
    names = [name for name in MODELS if not options.only or name in options.only]
    for setting in SETTINGS:
        title = f"{setting.n_nodes} nodes, {setting.k} groups, mixing {setting.mixing}"
        heading(f"{title}: networks without groups that gave none, and the median ARI", "Features", *names)
        for features in [(), *((feature,) for feature in ALONE), *TOGETHER]:
            cells = [outcome(getattr(fx, name), setting, features, options.seeds) for name in names]
            row(" and ".join(features) or "none", *cells)
