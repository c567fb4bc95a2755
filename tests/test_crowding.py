"""Dense networks, in which it matters that ties cannot repeat."""

from math import log, perm

import numpy as np
import pytest
from test_description_length import check_every_update

import factions as fx
from factions.blockmodel.crowding import crowding_term, inner_loops
from factions.blockmodel.layers import Scheme, layered_problem, relations_of
from factions.blockmodel.partition import Partition
from factions.models import SBM, LayeredSBM


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(("size", "share"), [(2, 1), (5, 0.5), (5, 1), (30, 0.1), (30, 0.9)])
def test_a_cell_gets_back_the_chance_that_its_ties_fall_on_different_pairs(size, share, directed):
    pairs, room = size**2 / (2 - directed), size * (size - 1) // (2 - directed)
    ties = round(share * room)
    found = crowding_term.py_func(ties, pairs, inner_loops.py_func(directed))
    assert found == pytest.approx(log(perm(room, ties)) - ties * log(pairs), abs=0.03)


def test_every_update_equals_a_recomputation_and_one_group_costs_the_same():
    random = np.random.default_rng(0)
    layers = {"a": SBM([60], [[0.5]]), "b": SBM([60], [[0.3]], directed=True), "c": SBM([60], [[0.05]])}
    problem = layered_problem(relations_of(LayeredSBM(layers).sample()), [Scheme("bernoulli")] * 3)
    assert np.count_nonzero(problem.ties.pair_scale) == 3
    plain = problem.rules("shared", True, True)
    crowded = plain._replace(crowded=True)
    check_every_update(Partition(problem, crowded, random.permutation(60) % 4), random)
    one, other = (Partition(problem, rules, problem.side).cost for rules in (plain, crowded))
    assert one == pytest.approx(other)


def test_groups_in_a_small_dense_network_are_found():
    graph = SBM([15, 15], [[0.7, 0.25], [0.25, 0.7]]).sample(1)
    assert fx.sbm(graph, degree_corrected=True).k == 1
    result = fx.sbm(graph)
    assert result.crowded
    assert fx.score(result, graph.truth).ari > 0.85


@pytest.mark.parametrize("spread", [0, 0.4])
@pytest.mark.parametrize("density", [0.3, 0.6])
def test_a_dense_random_network_has_no_groups(density, spread):
    propensity = np.random.default_rng(0).lognormal(0, spread, 60)
    assert fx.sbm(SBM([60], [[density]], propensity=propensity).sample()).k == 1
