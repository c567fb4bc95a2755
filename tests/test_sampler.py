"""The chains' frequencies against the posterior from enumerating every partition."""

import itertools
import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import factions as fx
from factions.blockmodel.layers import Scheme, layered_problem, relations_of
from factions.blockmodel.partition import Partition
from factions.blockmodel.sampling.chain import BlockChain, Counts
from factions.fitting.multilevel.network import new_search
from factions.fitting.posterior.visits import new_visits
from factions.graph.observed import observe, with_unobserved
from factions.methods.communities.sampling import CommunityChain

PAIRS = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (3, 5), (4, 5)]
WEIGHTS = [5, 7, 6, 1, 2, 2, 3]


def partitions(n_nodes):
    rows = [(0,)]
    for _ in range(n_nodes - 1):
        rows = [(*row, group) for row in rows for group in range(max(row) + 2)]
    return rows


def as_a_set(labels):
    numbers = {}
    return tuple(numbers.setdefault(label, len(numbers)) for label in labels)


def frequencies(chain, n_sweeps, nodes=True, groups=True, key=as_a_set):
    """Nodes are visited at uneven rates, which must not matter."""
    n_nodes, seen = len(chain.labels), Counter()
    visits = new_visits(n_nodes, np.random.default_rng(0))
    visits.rate[::2] = 0.5
    for _ in range(n_sweeps):
        if nodes:
            chain.move_nodes(visits, slice(0, n_nodes))
        if groups:
            chain.move_groups(visits)
        seen[tuple(chain.labels.tolist())] += 1
    shares = Counter()
    for labels, count in seen.items():
        shares[key(labels)] += count / n_sweeps
    return shares


def errors(shares, log_chances):
    """The total variation, and the largest error in the chance of a number of groups or of a pair's sharing one."""
    assert set(shares) <= set(log_chances)
    rows = np.array(list(log_chances))
    gaps = softmax(list(log_chances.values())) - [shares[row] for row in log_chances]
    together = np.tensordot(gaps, rows[:, :, None] == rows[:, None, :], 1)
    return abs(gaps).sum() / 2, max(abs(np.bincount(rows.max(axis=1), gaps)).max(), abs(together).max())


def weighted(weights, **options):
    return fx.read([(*pair, weight) for pair, weight in zip(PAIRS, weights, strict=True)], **options)


def networks():
    arcs = fx.read([*PAIRS, (1, 0), (2, 0), (5, 4)], directed=True)
    modes = pd.DataFrame({"person": list("aabbcc"), "event": list("xyxyyz")})
    return {
        "plain": (fx.read(PAIRS), [Scheme("bernoulli")]),
        "directed": (arcs, [Scheme("bernoulli")]),
        "reciprocal": (arcs, [Scheme("bernoulli", reciprocal=True)]),
        "counts": (weighted([3, 2, 2, 1, 1, 1, 2]), [Scheme("poisson")]),
        "weights": (weighted(WEIGHTS), [Scheme("normal")]),
        "activity": (weighted(WEIGHTS), [Scheme("normal", activity=True)]),
        "signs": (weighted([1, 1, 1, -1, 1, -1, 1]), [Scheme("bernoulli", signed=True)]),
        "unobserved": (
            with_unobserved(fx.read(PAIRS), fx.Unobserved([(0, 5), (1, 3)])),
            [Scheme("bernoulli")],
        ),
        "relations": (fx.read({"a": fx.read(PAIRS), "b": fx.read(PAIRS[2:5])}), [Scheme("bernoulli")] * 2),
        "two modes": (fx.read(modes, two_mode=True), [Scheme("bernoulli")]),
    }


NETWORKS = networks()
FORMS = list(itertools.product([False, True, "shared"], [False, True]))
# Every form on plain ties; and each other kind of network under two forms, in rotation.
CASES = [("plain", *form) for form in FORMS] + [
    (name, FORMS[(2 * place + turn) % 6][0], bool(turn) and name != "two modes")
    for place, name in enumerate(list(NETWORKS)[1:])
    for turn in (0, 3)
]


def exact(problem, rules, counts):
    """The numbered description, once for each numbering."""
    log_chances = {}
    log_prior = counts.log_prior(problem.n_nodes)
    for row in partitions(problem.n_nodes):
        labels = np.array(row)
        if problem.within_sides(labels).max() == labels.max() and log_prior[labels.max() + 1] > -np.inf:
            partition = Partition(problem, rules, labels)
            numberings = sum(math.lgamma(count + 1) for count in np.bincount(partition.side))
            log_chances[row] = numberings - partition.description_length() + log_prior[partition.k]
    return log_chances


def block_chain(graph, schemes, correction, assortative, counts=None, start=None, crowded=False):
    problem = layered_problem(relations_of(graph), schemes)
    counts = counts or Counts(range(1, problem.n_nodes + 1), (1, int(problem.side.any())))
    start = problem.side if start is None else np.array(start)
    rules = problem.rules(correction, assortative)._replace(crowded=crowded)
    return BlockChain(problem, rules, start, counts), exact(problem, rules, counts)


@pytest.mark.parametrize(("name", "correction", "assortative"), CASES)
def test_each_form_of_the_block_model_is_sampled_exactly(name, correction, assortative):
    chain, log_chances = block_chain(*NETWORKS[name], correction, assortative)
    variation, largest = errors(frequencies(chain, 5000), log_chances)
    assert variation < 0.12 and largest < 0.05
    assert chain.log_posterior == pytest.approx(log_chances[as_a_set(chain.labels)])


def test_ties_that_cannot_repeat_are_sampled_exactly():
    chain, log_chances = block_chain(*NETWORKS["plain"], "shared", True, crowded=True)
    assert errors(frequencies(chain, 5000), log_chances)[1] < 0.05
    assert chain.log_posterior == pytest.approx(log_chances[as_a_set(chain.labels)])


@pytest.mark.parametrize("moves", ["nodes", "groups"])
def test_each_kind_of_move_is_exact_by_itself(moves):
    chain, log_chances = block_chain(*NETWORKS["plain"], "shared", False)
    shares = frequencies(chain, 15_000, nodes=moves == "nodes", groups=moves == "groups")
    assert errors(shares, log_chances)[1] < 0.05


@pytest.mark.parametrize("counts", [Counts(range(2, 3)), Counts(range(2, 5), weights={2: 1, 3: 10, 4: 30})])
def test_limits_and_weights_on_k_are_kept(counts):
    chain, log_chances = block_chain(*NETWORKS["plain"], False, False, counts, [0, 1] * 3)
    assert errors(frequencies(chain, 5000), log_chances)[1] < 0.05


def test_a_chain_makes_room_for_more_groups():
    cliques = fx.read(
        [pair for at in range(0, 200, 10) for pair in itertools.combinations(range(at, at + 10), 2)]
    )
    problem = layered_problem([observe(cliques)], [Scheme("bernoulli")])
    chain = BlockChain(problem, problem.rules("shared", True), np.arange(200) // 100, Counts(range(1, 201)))
    frequencies(chain, 2000)
    labels = np.unique(chain.labels, return_inverse=True)[1]
    assert labels.max() >= 14 and (labels.reshape(20, 10) == labels[::10, None]).mean() > 0.98
    assert chain.log_posterior == pytest.approx(
        -Partition(problem, problem.rules("shared", True, True), labels).cost
    )


@pytest.mark.parametrize(
    ("name", "k", "min_size"),
    [("plain", 2, 1), ("plain", 4, 1), ("weights", 2, 2), ("signs", 3, 1), ("two modes", 3, 1)],
)
def test_communities_are_sampled_exactly_at_their_own_k(name, k, min_size):
    search = new_search(observe(NETWORKS[name][0]), min_size)
    rows = [row for row in partitions(6) if max(row) == k - 1 and np.bincount(row).min() >= min_size]
    log_chances = {row: search.gain(np.array(row)) for row in rows}
    chain = CommunityChain(search, np.array(rows[0]), np.zeros(6, np.uint32), np.empty((0, 0)))
    assert errors(frequencies(chain, 10_000), log_chances)[1] < 0.05
    assert chain.log_posterior == pytest.approx(log_chances[as_a_set(chain.labels)], abs=1e-4)


def test_communities_weigh_the_odds_of_a_prior():
    search, odds = new_search(observe(NETWORKS["plain"][0])), np.zeros((6, 2))
    odds[0, 0], odds[2, 1] = 3.0, 1.5
    rows = [row for row in itertools.product((0, 1), repeat=6) if len(set(row)) == 2]
    log_chances = {row: search.gain(np.array(row)) + odds[np.arange(6), row].sum() for row in rows}
    chain = CommunityChain(search, np.array(rows[0]), np.zeros(6, np.uint32), odds)
    assert errors(frequencies(chain, 20_000, key=tuple), log_chances)[0] < 0.06
