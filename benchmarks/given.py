"""Fits with `given`: whether they find the groups that remain, none where none do, and effects with true intervals."""

import time
from typing import NamedTuple

import numpy as np
import pandas as pd

import factions as fx
from benchmarks.harness import heading, row


class Setting(NamedTuple):
    n_nodes: int = 400
    degree: float = 20
    n_offices: int = 4
    office: float = 8  # the factor for sharing one
    k: int = 3
    group: float = 8
    age: float = 1  # the factor for each 10 years apart
    features: tuple = ()


def network(setting, seed):
    """The graph, with its attributes; and the groups."""
    random, n_nodes, features = np.random.default_rng(seed), setting.n_nodes, setting.features
    office, groups = (random.permutation(n_nodes) % count for count in (setting.n_offices, setting.k))
    if "correlated" in features:
        groups = np.where(random.random(n_nodes) < 0.6, office % setting.k, groups)
    if "nested" in features:
        office = groups % setting.n_offices
    age = random.uniform(20, 65, n_nodes)
    first, second = np.triu_indices(n_nodes, 1)
    shared = np.where(office[first] == office[second], setting.office, 1.0)
    if "uneven" in features:  # each two offices have a factor of their own
        table = random.lognormal(0, 0.7, (setting.n_offices,) * 2)
        shared *= (table * table.T)[office[first], office[second]]
    near = setting.age ** (abs(age[first] - age[second]) / 10)
    near = np.where(near > setting.age**0.5, 1.0, setting.age) if "cutoff" in features else near
    inside = np.where(groups[first] == groups[second], setting.group, 1.0)
    rates = shared + near / near.mean() + inside - 2 if "additive" in features else shared * near * inside
    propensity = random.lognormal(0, 0.8 if "hubs" in features else 0.15, n_nodes)
    rates = rates * propensity[first] * propensity[second]
    if "two modes" in features:
        rates *= (first < 0.4 * n_nodes) & (second >= 0.4 * n_nodes)
    chances = rates * setting.degree * n_nodes / 2 / rates.sum()
    if "flows" in features:
        ties = pd.DataFrame(
            {"source": first, "target": second, "weight": rates * random.lognormal(0, 0.7, len(rates))}
        )
    else:
        is_tied = random.random(len(chances)) < chances
        ties = pd.DataFrame({"source": first[is_tied], "target": second[is_tied]})
    if "returned ties" in features:
        way = random.choice(3, len(ties), p=[0.15, 0.15, 0.7])
        ties = pd.concat(
            [ties[way != 0], ties[way != 1].rename(columns={"source": "target", "target": "source"})]
        )
    if "weights" in features:
        ties["weight"] = random.lognormal(0, 1, len(ties))
    if "layers" in features:
        ties = pd.concat([ties.sample(frac=0.7, random_state=random).assign(layer=name) for name in "ab"])
    people = pd.DataFrame({"office": pd.Series(office).map("office {}".format), "age": age})
    if "missing" in features:
        people = people.mask(random.random(people.shape) < 0.05)
    options = {"two_mode": True} if "two modes" in features else {"nodes": people}
    graph = fx.read(ties, directed="returned ties" in features, **options)
    return graph, people[["office"] * (setting.office != 1) + ["age"] * (setting.age != 1)], pd.Series(groups)


FEATURES = "additive", "uneven", "hubs", "returned ties", "weights", "layers", "missing", "two modes"
CASES = {
    "equal": Setting(),
    "given stronger": Setting(office=30, group=6),
    "few ties across": Setting(office=200),
    "given weaker": Setting(office=3, group=12),
    "two by two": Setting(200, n_offices=2, k=2, office=10, group=5),
    "eight groups": Setting(800, k=8, group=16),
    "disassortative given": Setting(n_offices=2, office=0.1),
    "60 offices": Setting(1200, n_offices=60, office=60),
    "300 offices": Setting(2400, n_offices=300, office=60),
    "age": Setting(office=1, age=0.2),
    "age, cut off": Setting(office=1, age=0.1, features=("cutoff",)),
    "office and age": Setting(age=0.4),
    "office and age, added": Setting(degree=40, age=0.2, group=12, features=("additive",)),
    "dense": Setting(80, 24, 2, 3, 2, 3.5),
    "correlated": Setting(n_offices=3, features=("correlated",)),
    "nested": Setting(n_offices=3, office=10, k=9, group=10, features=("nested",)),
    "flows": Setting(80, office=3, group=2, features=("flows",)),
    **{name: Setting(degree=30, group=12, features=(name,)) for name in FEATURES},
}
COVERAGE = {
    "sparse": Setting(200, 6, 4, 4, 1),
    "dense": Setting(60, 18, 3, 3, 1),
    "sparse, returned ties": Setting(200, 6, 4, 4, 1, features=("returned ties",)),
    "dense, returned ties": Setting(60, 18, 3, 3, 1, features=("returned ties",)),
    "sparse, groups": Setting(200, 10, 4, 3, 2, 8),
    "dense, groups": Setting(80, 20, 3, 2, 2, 4),
    "office and age, groups": Setting(150, 12, 3, 2, 2, 6, 0.7),
}


def _agreement(result, groups):
    """The adjusted Rand index; with two modes, on the second side."""
    labels = result.labels if result.graph.sides is None else result.labels[result.graph.side_of == 1]
    return fx.score(labels, groups[labels.index]).ari


def recovery(cases, n_seeds):
    heading("Groups that remain", "case", "method", "mean ARI", "least ARI", "none where none are", "seconds")
    for name, setting in cases.items():
        for method in (fx.communities, fx.sbm):
            scores, n_none, began = [], 0, time.process_time()
            for seed in range(n_seeds):
                graph, given, groups = network(setting, seed)
                scores.append(_agreement(method(graph, given=given, workers=1), groups))
                graph, given, _ = network(setting._replace(group=1), seed)
                n_none += method(graph, given=given, workers=1).k == 1 + (
                    method is fx.sbm and graph.sides is not None
                )
            seconds = (time.process_time() - began) / n_seeds / 2
            row(name, method.__name__, float(np.mean(scores)), min(scores), f"{n_none} of {n_seeds}", seconds)


def coverage(cases, n_seeds):
    heading(
        "95% intervals of effects", "case", "attribute", "true effect", "median estimate", "share that cover"
    )
    for name, setting in cases.items():
        fits = (
            fx.communities(graph, given=given, workers=1)
            for graph, given, _ in (network(setting, seed) for seed in range(n_seeds))
        )
        for attribute, found in pd.concat([fit.effects for fit in fits]).groupby("attribute"):
            truth = setting.office if attribute == "office" else setting.age ** (found["step"] / 10)
            covers = (found["low"] <= truth) & (truth <= found["high"])
            row(name, attribute, float(np.median(truth)), found["effect"].median(), covers.mean())


def speed(n_nodes=20_000, n_ties=200_000, k=20):
    heading(f"{n_ties:,} ties, {k} groups", "method", "given", "seconds", "ARI")
    random = np.random.default_rng(0)
    groups, office, age = (
        random.integers(k, size=n_nodes),
        random.integers(8, size=n_nodes),
        random.uniform(20, 65, n_nodes),
    )
    first, second = random.integers(n_nodes, size=(2, 150 * n_ties))
    odds = np.where(groups[first] == groups[second], 1, 1 / 40) * np.where(
        office[first] == office[second], 1, 1 / 4
    )
    tied = np.flatnonzero(random.random(len(odds)) < odds * 0.7 ** (abs(age[first] - age[second]) / 10))[
        :n_ties
    ]
    people = pd.DataFrame({"office": office, "age": age})
    graph = fx.read(pd.DataFrame({"source": first[tied], "target": second[tied]}), nodes=people)
    for method in (fx.communities, fx.sbm):
        for given in (None, "office", "office,age"):
            began = time.process_time()
            result = method(graph, given=given, workers=1)
            row(
                method.__name__,
                given or "nothing",
                time.process_time() - began,
                _agreement(result, pd.Series(groups)),
            )


def run(options):
    recovery({name: case for name, case in CASES.items() if name in (options.only or CASES)}, options.seeds)
    coverage(
        {name: case for name, case in COVERAGE.items() if name in (options.only or COVERAGE)},
        10 * options.seeds,
    )
    if not options.only:
        speed()
