"""A fit rules out no pair, and its chances come true on pairs that it did not see."""

import itertools

import numpy as np
import pytest

import factions as fx
from factions.models import SBM, block_pattern

QUICK = {"restarts": 1, "workers": 1}
CLIQUES = [(a, b) for low in (0, 8, 16) for a in range(low, low + 8) for b in range(low, a)]
NODES = list(range(30))


@pytest.mark.parametrize("method", [fx.communities, fx.sbm, fx.mmsb, fx.agm, fx.bigclam])
def test_empty_blocks_and_nodes_without_ties_keep_a_small_chance(method):
    result = method(fx.read(CLIQUES, nodes=NODES), 3, **QUICK)
    assert result.edge_probability(itertools.combinations(NODES, 2)).min() > 0
    inside, between, lone, itself = result.edge_probability([(0, 1), (0, 8), (0, 29), (0, 0)])
    assert inside > 0.8 and max(between, lone) < 0.05 and itself == 0
    assert result.log_likelihood == pytest.approx(result.model.log_likelihood(result.graph))


@pytest.mark.parametrize("corrected", [False, True])
@pytest.mark.parametrize(
    ("ties", "options"),
    [
        ([(a, b, 1 + a % 3) for a, b in CLIQUES], {"family": "poisson"}),
        ([(a, b, 1.5 + a % 3) for a, b in CLIQUES], {"family": "normal"}),
        ([(a, b, 1) for a, b in CLIQUES] + [(0, 8, -1), (1, 9, -1)], {}),
        (CLIQUES + [(b, a) for a, b in CLIQUES[::2]], {"reciprocity": True}),
        ({"work": CLIQUES, "kin": CLIQUES[:5]}, {}),
        (CLIQUES, {"prior": fx.Prior(pattern="assortative")}),
    ],
)
def test_no_layer_rules_a_pair_out(ties, options, corrected):
    graph = fx.read(ties, nodes=NODES, directed="reciprocity" in options)
    model = fx.sbm(graph, 3, degree_corrected=corrected, **options, **QUICK).model
    for layer in [model, *getattr(model, "layers", {}).values()]:
        assert layer.edge_probability(itertools.permutations(NODES, 2)).min() > 0


def test_an_empty_block_expects_under_half_a_tie():
    result = fx.sbm(CLIQUES[:56], 2, degree_corrected=False, **QUICK)
    assert 0.25 < 64 * result.edge_probability([(0, 8)])[0] < 0.5


def test_chances_come_true_on_held_out_pairs_of_a_heavy_tailed_graph():
    random = np.random.default_rng(0)
    propensity = (1 + random.pareto(1.8, 600)) / 2.2
    graph = SBM([200] * 3, block_pattern("assortative", 3, 0.035, 0.002), propensity=propensity).sample()
    pairs = np.column_stack(np.triu_indices(600, 1))
    pairs = pairs[random.random(len(pairs)) < 0.2]
    result = fx.sbm(graph, 3, unobserved=fx.Unobserved(pairs.tolist()), **QUICK)
    chances, is_tied = result.edge_probability(pairs.tolist()), graph.to_scipy().toarray()[tuple(pairs.T)]
    assert chances.min() > 0
    degrees = graph.degrees - np.bincount(pairs[is_tied > 0].ravel(), minlength=600)
    assert is_tied[degrees[pairs].min(axis=1) == 0].any()  # some nodes had all their ties hidden
    for band in np.array_split(np.argsort(degrees[pairs].min(axis=1), kind="stable"), 6):
        expected = chances[band].sum()
        assert abs(is_tied[band].sum() - expected) < 3 * np.sqrt(expected) + 0.1 * expected
