"""The description length against its formula, and every update against a recomputation."""

import functools
import itertools
from collections import Counter
from math import comb, lgamma, log

import numpy as np
import pytest

import factions as fx
from factions.blockmodel import counting
from factions.blockmodel.counting import rough_partitions
from factions.blockmodel.layers import new_problem
from factions.blockmodel.partition import Partition
from factions.graph.observed import observe, with_unobserved


@functools.cache
def partitions(total, parts):
    if total == 0 or parts == 0:
        return int(total == 0)
    return sum(partitions(total - part, min(part, total - part)) for part in range(1, min(parts, total) + 1))


def log_factorial(count):
    return lgamma(count + 1)


def by_the_formula(graph, labels, corrected, assortative):
    n, k, directed = graph.n_nodes, max(labels) + 1, graph.directed
    counts = [int(count) for count in graph.edges.get("weight", np.ones(graph.n_edges))]
    m, cells, degrees = sum(counts), Counter(), [Counter(), Counter()]
    for u, v, count in zip(graph.sources, graph.targets, counts, strict=True):
        cells[(labels[u], labels[v]) if directed else tuple(sorted((labels[u], labels[v])))] += count
        degrees[0][u] += count
        degrees[directed][v] += count
    inner = sum(cells[r, r] for r in range(k))
    nats = sum(map(log_factorial, counts)) - (0 if directed else inner * log(2))
    nats += log(comb(n - 1, k - 1)) + log_factorial(n) + log(n)
    if assortative and k > 1:
        nats += (m - inner) * log(k * (k - 1) / (1 if directed else 2)) - log_factorial(m - inner)
        nats += log(comb(k + inner - 1, inner) * (m + 1)) - sum(log_factorial(cells[r, r]) for r in range(k))
    else:
        nats += log(comb((k * k if directed else k * (k + 1) // 2) + m - 1, m)) - sum(
            map(log_factorial, cells.values())
        )
    for group in range(k):
        members = [node for node in range(n) if labels[node] == group]
        nats -= log_factorial(len(members))
        for way in degrees[: 1 + directed]:
            own = [way[node] for node in members]
            if corrected:
                nats += (
                    log_factorial(sum(own))
                    - sum(map(log_factorial, own))
                    + log(partitions(sum(own), len(own)))
                )
                nats += log_factorial(len(own)) - sum(map(log_factorial, Counter(own).values()))
            else:
                nats += sum(own) * log(len(own))
    return nats


def partition_of(graph, family, corrected, assortative, labels):
    problem = new_problem(observe(graph), family)
    return Partition(problem, problem.rules(corrected, assortative), np.array(labels))


def test_published_values():
    karate = fx.example("karate")
    clubs = [int(club == "Officer") for club in karate.truth.values()]
    for labels, nats in (([0] * 34, 222.890131), (clubs, 230.678371)):
        assert partition_of(karate, "bernoulli", True, False, labels).description_length() == pytest.approx(
            nats, abs=1e-6
        )


@pytest.mark.parametrize(
    "form", list(itertools.product(("bernoulli", "poisson"), *[(False, True)] * 3)), ids=str
)
def test_equals_the_formula(form):
    family, directed, corrected, assortative = form
    graph = fx.models.planted_sbm(30, 3, 4, family=family, directed=directed).sample()
    for k in (1, 4):
        labels = np.random.default_rng(k).permutation(30) % k
        found = partition_of(graph, family, corrected, assortative, labels).description_length()
        assert found == pytest.approx(
            by_the_formula(graph, labels.tolist(), corrected, assortative), abs=1e-8
        )


def test_the_approximation_of_q_is_close():
    tables = counting.new_tables(20_000)
    for total, parts in [(399, 20), (400, 20), (3000, 100), (9999, 40), (9999, 700), (9999, 9999)]:
        query = np.array([total]), np.array([parts])
        assert rough_partitions(tables, *query) == pytest.approx(
            counting.precise_log_partitions(*query), abs=0.05
        )
    across = [counting.precise_log_partitions(np.array([total]), np.array([300])) for total in (9999, 10_000)]
    assert across[1] == pytest.approx(across[0], abs=0.03)


@pytest.mark.parametrize(
    "form", list(itertools.product(("bernoulli", "poisson", "normal"), *[(False, True)] * 4)), ids=str
)
def test_every_update_equals_a_recomputation(form):
    family, directed, corrected, assortative, has_gaps = form
    random = np.random.default_rng(1)
    graph = fx.models.planted_sbm(60, 3, 16, family=family, directed=directed, degree_spread=0.4).sample()
    if has_gaps:
        graph = with_unobserved(
            graph, fx.Unobserved(pairs=random.integers(60, size=(200, 2)), senders=[3, 30])
        )
    check_every_update(
        partition_of(graph, family, corrected, assortative, random.permutation(60) % 4), random
    )


def check_every_update(partition, random):
    def recomputed(labels):
        return Partition(partition.problem, partition.rules, np.unique(labels, return_inverse=True)[1]).cost

    assert partition.move_nodes(np.array([0.2]), random) > 0
    labels = partition.labels
    assert partition.cost == pytest.approx(recomputed(labels), abs=1e-7)
    for offers, moved in ((partition.weigh_nodes(4), np.arange(60)), (partition.weigh_merges(), labels)):
        offered = np.argwhere(np.isfinite(offers.cost))
        assert len(offered) >= 4
        for mover, option in offered[:40]:
            after = recomputed(np.where(moved == mover, offers.group[mover, option], labels))
            assert offers.cost[mover, option] == pytest.approx(after - partition.cost, abs=1e-7)
