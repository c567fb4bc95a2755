"""Every method on shapes in which most nodes are alike, on both sides of each size at which the code changes."""

import math

import numpy as np
import pytest

import factions as fx
from factions.blockmodel.layers import new_problem
from factions.blockmodel.partition import Partition
from factions.graph.observed import observe
from factions.methods.sbm import search

# Values that put a network of 120 ties on the far side of each threshold.
LOWERED = {
    "blockmodel.counting._LARGEST_TABLE": 50,
    "blockmodel.counting._EXACT_TOTAL": 50,
    "blockmodel.partition._VISITS_PER_CALL": 16,
    "blockmodel.posterior._MOST_WORK": 0,
    "methods.sbm.contest._MOST_STARTING_GROUPS": 6,
    "methods.sbm.search.LARGE_NETWORK": 0,
    "methods.mmsb.forms._AFFORDABLE_PAIRS": 0,
    "methods.mmsb.fit._LONG_TRIAL_EDGES": 0,
    "methods.mmsb.inference._SLOTS_PER_CALL": 100,
    "methods.mmsb.racing.LARGE_NETWORK": 0,
    "methods.affiliation.climbing._SMALL_NETWORK": 0,
    "methods.affiliation.editing.LARGE_NETWORK": 0,
    "methods.affiliation.proposals.LARGE_NETWORK": 0,
    "methods.affiliation.proposals._SAMPLE": 10,
    "methods.affiliation.sweeping._LARGEST_BLOCK": 20,
    "methods.girvan_newman.searcher._LEAST_CHUNK": 100,
}
ON_THREADS = {
    "blockmodel.partition._LEAST_SHARD": 20,
    "blockmodel.partition._BYTES_PER_SLOT": 10**6,
    "blockmodel.partition._MANY_NODES": 0,
    "methods.mmsb.inference._LARGE_SWEEP": 0,
    "methods.mmsb.inference._WORK_PER_CHUNK": 2000,
    "methods.affiliation.sweeping._SLOTS_PER_CHUNK": 2,
}


@pytest.fixture(params=[{}, LOWERED, LOWERED | ON_THREADS], ids=["small", "large", "on threads"])
def thresholds(request, monkeypatch):
    for name, value in request.param.items():
        monkeypatch.setattr(f"factions.{name}", value)


def stars(n_hubs, n_ties):
    return [(leaf % n_hubs, n_hubs + leaf) for leaf in range(n_ties)]


def bipartite(left, right):
    return [(one, left + other) for one in range(left) for other in range(right)]


def shape(name, n_ties):
    """The ties, and how many of the first nodes are hubs or one side."""
    side = math.isqrt(n_ties)
    return {
        "star": (stars(1, n_ties), 1),
        "double star": ([(0, 1), *stars(2, n_ties)], 2),
        "two stars": (stars(2, n_ties), 2),
        "ten stars": (stars(10, n_ties), 10),
        "two by many": (bipartite(2, n_ties // 2), 2),
        "complete bipartite": (bipartite(side, side), side),
        "path": ([(node, node + 1) for node in range(n_ties)], 0),
        "matching": ([(2 * pair, 2 * pair + 1) for pair in range(n_ties)], 0),
    }[name]


SHAPES = [
    "star",
    "double star",
    "two stars",
    "ten stars",
    "two by many",
    "complete bipartite",
    "path",
    "matching",
]
each_shape = pytest.mark.parametrize("name", SHAPES)


def groups(result):
    return sorted(sorted(community) for community in result.communities)


def hubs_and_the_rest(ties, n_hubs):
    nodes = list(range(np.max(ties) + 1))
    return [nodes[:n_hubs], nodes[n_hubs:]] if n_hubs else [nodes]


@each_shape
def test_the_block_model_tells_hubs_from_leaves(name, thresholds):
    ties, n_hubs = shape(name, 120)
    assert groups(fx.sbm(ties, restarts=1)) == hubs_and_the_rest(ties, n_hubs)


@pytest.mark.parametrize("name", SHAPES[:6])
def test_the_block_model_ends_on_groups_whose_quick_scores_are_clipped(name):
    ties, n_hubs = shape(name, 12_000)
    assert groups(fx.sbm(ties, restarts=1)) == hubs_and_the_rest(ties, n_hubs)


@pytest.mark.parametrize("corrected", [False, True])
@pytest.mark.parametrize("k", [2, 3, 16, 17])
def test_every_group_is_offered_every_merge_that_there_is_room_for(corrected, k):
    problem = new_problem(observe(fx.read(stars(1, 12_000))), "bernoulli")
    labels = np.r_[0, 1 + np.arange(12_000) % (k - 1)]
    offers = Partition(problem, problem.rules(corrected, False), labels).weigh_merges()
    assert np.isfinite(offers.cost).all()
    assert all(len(set(row)) == len(row) for row in offers.group.tolist())


def test_groups_that_are_all_alike_merge_a_share_at_a_time():
    problem = new_problem(observe(fx.read(stars(1, 4000))), "bernoulli")
    partition = Partition(problem, problem.rules(True, False), np.r_[0, 1 + np.arange(4000) % 399])
    labels = search._merged(partition, 1, (1, 0), partition.k)
    assert labels.max() + 1 == 300
    assert (labels == labels[0]).sum() == 1


@each_shape
def test_a_given_k_is_reached_however_little_it_explains(name):
    graph = fx.read(shape(name, 20)[0], directed=True)
    assert groups(fx.sbm(graph, graph.n_nodes, restarts=1)) == [[node] for node in range(graph.n_nodes)]


@each_shape
def test_mixed_membership_tells_hubs_from_leaves(name, thresholds):
    ties, n_hubs = shape(name, 120)
    result = fx.mmsb(ties, 2 if n_hubs else range(1, 3), restarts=1)
    if name in ("double star", "two stars"):  # each hub has a role, or both have the same
        assert result.log_likelihood > fx.mmsb(ties, 1).log_likelihood + 50
    else:
        labels = np.asarray(result.membership).argmax(axis=1)
        assert (labels[:n_hubs, None] != labels[n_hubs:]).all() and len(set(labels)) == 1 + bool(n_hubs)


@each_shape
@pytest.mark.parametrize("method", ["agm", "bigclam"])
def test_a_network_without_triangles_has_no_overlapping_communities(name, method, thresholds):
    assert getattr(fx, method)(shape(name, 120)[0], restarts=1).k == 0


@pytest.mark.parametrize("method", ["agm", "bigclam"])
@pytest.mark.parametrize("n_leaves", [100, 6000])
def test_a_clique_is_found_beside_a_hub_that_is_scanned_or_not(method, n_leaves):
    clique = list(range(1, 13))
    ties = [(one, other) for one in clique for other in clique if one < other]
    ties += [(0, 13 + leaf) for leaf in range(n_leaves)]
    assert clique in groups(getattr(fx, method)(ties, 2))


@each_shape
@pytest.mark.parametrize(
    "n_ties", [20, 120, 3600]
)  # under one batch of roots, several, and past threads' worth
def test_girvan_newman_cuts_between_hubs(name, n_ties):
    ties, n_hubs = shape(name, n_ties)
    result = fx.girvan_newman(ties)
    if name == "path":  # into runs, about the square root of its length in number
        assert all(group == list(range(group[0], group[-1] + 1)) for group in groups(result))
        assert 0.5 < result.k / math.sqrt(n_ties) < 2
    elif name == "matching":
        assert groups(result) == list(map(list, ties))
    elif "star" in name:
        leaves = [list(range(n_hubs + hub, n_hubs + n_ties, n_hubs)) for hub in range(n_hubs)]
        assert groups(result) == [[hub, *leaves[hub]] for hub in range(n_hubs)]
    else:
        assert result.k == 1


@each_shape
def test_lengths_that_are_all_equal_change_nothing(name, thresholds):
    ties = shape(name, 60)[0]
    measured = fx.girvan_newman([(*tie, 0.1) for tie in ties], length="weight")
    assert groups(measured) == groups(fx.girvan_newman(ties))
