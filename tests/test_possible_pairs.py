"""Which pairs can be tied, against a list of them all."""

import itertools

import numpy as np
import pandas as pd
import pytest

import factions as fx
from factions.fitting.heldout import untied_pairs
from factions.graph.observed import observe, with_unobserved
from factions.graph.rewiring import rewired
from factions.models.sampling import Pools, draw_meetings

SIDES = {node: "plant" if node % 3 else "insect" for node in range(24)}


def web(directed):
    return fx.models.SBM([24], [[0.3]], directed=directed).with_sides(SIDES).sample(1)


@pytest.mark.parametrize("directed", [False, True])
def test_pairs_are_counted_and_sampled_between_the_sides(directed):
    unobserved = fx.Unobserved(pairs=[(0, 1), (1, 2)], nodes=[5], senders=[3, 4, 7])
    data, random = observe(with_unobserved(web(directed), unobserved)), np.random.default_rng(0)
    every = list((itertools.permutations if directed else itertools.combinations)(range(24), 2))
    across = [(a, b) for a, b in every if SIDES[a] != SIDES[b]]
    seen = [
        (a, b)
        for a, b in across
        if (a, b) != (0, 1) and 5 not in (a, b) and not {a, a if directed else b} <= {3, 4, 7}
    ]
    factor = random.random(24)
    assert data.pair_mass(factor, factor) == pytest.approx(sum(factor[a] * factor[b] for a, b in seen))
    assert data.n_unobserved_pairs == len(across) - len(seen)
    assert list(itertools.compress(every, data.is_observed(*np.transpose(every)))) == seen
    untied = {a * 24 + b for a, b in set(seen) - set(zip(data.sources, data.targets, strict=True))}
    assert set(untied_pairs(data, 1000, random)) == untied
    assert set(data.untied_among(data.candidate_pairs(5000, random))) == untied
    assert data.without_absent_nodes().n_pairs == len(seen)
    assert data.undirected().n_pairs <= 7 * 16 + 8


@pytest.mark.parametrize("directed", [False, True])
def test_rewiring_keeps_ties_between_the_sides(directed):
    graph = web(directed)
    for sources, targets in zip(*rewired(observe(graph), 3, np.random.default_rng(0)), strict=True):
        assert (graph.side_of[sources] != graph.side_of[targets]).all()
        assert np.array_equal(np.bincount(np.r_[sources, targets], minlength=24), graph.degrees)
        assert np.mean(graph.to_scipy().toarray()[sources, targets]) < 0.7


def test_a_model_with_sides_draws_two_modes():
    graph = web(False)
    graph._check()
    assert graph.sides.equals(pd.Series(SIDES))
    with pytest.raises(fx.InputError, match="two sides"):
        fx.models.SBM([3], [[0.5]]).with_sides({0: "a", 1: "b"})


@pytest.mark.parametrize("rate", [0.5, 30.0])
def test_meetings_between_sides_keep_their_rate(rate):
    side, zero = (np.arange(90) % 3 == 0).astype(np.int8), np.zeros(1, int)
    pool = Pools(np.zeros(90, int), np.arange(90), np.ones(90), 1)
    patches = zero, zero, np.array([rate])
    keys, counts = draw_meetings(pool, pool, patches, 90, False, np.random.default_rng(0), side)
    assert (side[keys // 90] != side[keys % 90]).all()
    assert counts.sum() == pytest.approx(rate * 30 * 60, rel=0.1)
