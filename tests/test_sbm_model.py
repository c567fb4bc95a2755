import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import factions as fx
from factions.models import SBM, planted_sbm

LABELS = [0, 0, 0, 1, 1, 2, 2]


def small_model(family, directed, corrected):
    random = np.random.default_rng(0)
    blocks, presence = random.uniform(0.05, 0.9, (2, 3, 3))
    if not directed:
        blocks, presence = (blocks + blocks.T) / 2, (presence + presence.T) / 2
    options = {"sd": presence + 0.2, "presence": presence} if "normal" in family else {}
    if corrected:
        options |= {"propensity": random.uniform(0.3, 2, 7)}
        options |= {"in_propensity": random.uniform(0.3, 2, 7)} if directed else {}
    return SBM(
        LABELS, blocks * (3 if family == "poisson" else 1), family=family, directed=directed, **options
    )


def all_pairs(model):
    return list((itertools.permutations if model.directed else itertools.combinations)(model.nodes, 2))


forms = pytest.mark.parametrize(
    "form", list(itertools.product(fx.models.sbm.FAMILIES, (False, True), (False, True))), ids=str
)


@forms
def test_likelihood_is_the_sum_over_observed_pairs(form):
    model = small_model(*form)
    graph = model.sample(1)
    weights = dict(
        zip(
            zip(graph.sources, graph.targets, strict=True),
            graph.edges.get("weight", np.ones(graph.n_edges)),
            strict=True,
        )
    )

    def log_chance(u, v):
        cell, product = (LABELS[u], LABELS[v]), model.propensity[u] * model.in_propensity[v]
        if model.family == "poisson":
            return stats.poisson.logpmf(weights.get((u, v), 0), model.blocks[cell] * product)
        chance = 1 - (1 - (model.blocks if model.presence is None else model.presence)[cell]) ** product
        if (u, v) not in weights or model.family == "bernoulli":
            return np.log(chance if (u, v) in weights else 1 - chance)
        mean, sd = model.blocks[cell], model.sd[cell]
        values = stats.norm(mean, sd) if model.family == "normal" else stats.lognorm(sd, scale=np.exp(mean))
        return np.log(chance) + values.logpdf(weights[u, v])

    assert model.log_likelihood(graph) == pytest.approx(sum(log_chance(*pair) for pair in all_pairs(model)))
    partly = fx.sbm(
        graph, 1, unobserved=fx.Unobserved(pairs=[(0, 1), (2, 5)], nodes=[6], senders=[3, 4])
    ).graph
    seen = [
        pair
        for pair in all_pairs(model)
        if pair not in [(0, 1), (2, 5), (3, 4)]
        and 6 not in pair
        and not (model.directed and pair[0] in (3, 4))
    ]
    assert model.log_likelihood(partly) == pytest.approx(sum(log_chance(*pair) for pair in seen))


@pytest.mark.parametrize(
    "form", list(itertools.product(("bernoulli", "poisson"), (False, True), (False, True))), ids=str
)
def test_samples_match_the_probabilities(form):
    model, seen = small_model(*form), np.zeros((7, 7))
    for seed in range(600):
        graph = model.sample(seed)
        seen[graph.sources, graph.targets] += 1
    pairs = all_pairs(model)
    assert seen[tuple(np.transpose(pairs))] / 600 == pytest.approx(model.edge_probability(pairs), abs=0.08)


def test_certain_and_impossible_ties():
    model = SBM({"a": "x", "b": "x", "c": "y"}, pd.DataFrame([[1, 0], [0, 1]], ["y", "x"], ["y", "x"]))
    graph = model.sample()
    assert (graph.edges.to_numpy().tolist(), graph.truth) == ([["a", "b"]], {"a": "x", "b": "x", "c": "y"})
    assert model.log_likelihood(graph) == 0
    assert model.log_likelihood([("a", "c")]) == -np.inf


def test_a_large_sparse_sample_has_the_mean_degree():
    model = fx.models.planted_partition(200_000, 2, mean_degree=4, gap=6)
    assert model.sample().n_edges == pytest.approx(400_000, rel=0.01)
    assert model.detectability == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("blocks", "options", "message"),
    [
        ([[0.5, 1.5], [1.5, 0.5]], {}, r"in \[0, 1\], but holds 1.5"),
        ([[0.5, np.nan], [0.1, 0.5]], {}, "finite"),
        ([[0.5, 0.1, 0.1], [0.1, 0.5, 0.1]], {}, "2 by 2"),
        ([[0.5]], {}, "2 by 2"),
        ([[0.5, 0.1], [0.2, 0.5]], {}, "symmetric"),
        ([[1, -1], [-1, 1]], {"family": "poisson"}, "not negative"),
        ([[1, 0], [0, 1]], {"sd": 1}, "only to the normal"),
        ([[1, 0], [0, 1]], {"propensity": [1, 2]}, "each of the 4 nodes"),
    ],
)
def test_bad_parameters(blocks, options, message):
    with pytest.raises(fx.InputError, match=message):
        SBM([0, 0, 1, 1], blocks, **options)


def test_generate_writes_a_network_that_reads_back_whole(shell):
    shell(
        "generate", "sbm", "-n", 300, "--mean-degree", 1, "--directed", "--family", "poisson", "-o", "net.csv"
    )
    drawn = fx.models.planted_sbm(300, 4, 1, family="poisson", directed=True).sample()
    graph = fx.read("net.csv")
    assert (graph.n_nodes, graph.directed) == (300, True)
    assert np.array_equal(graph.weights, drawn.weights)
    assert fx.score("net-truth.csv", drawn.truth).nmi == 1
    assert (
        "2.00 times"
        in shell("generate", "sbm", "-k", 2, "--mean-degree", 9, "--gap", 12, "-o", "b.csv").stdout
    )


@pytest.mark.parametrize("sizes", [[50.0, 60.0], np.array([0.25, 0.75]) * 40, [5, 0]])
def test_sizes_are_not_mistaken_for_labels(sizes):
    assert len(SBM(sizes, np.eye(2)).nodes) == sum(sizes)


@pytest.mark.parametrize(("blocks", "message"), [(np.eye(3), "3 rows, but.*2 sizes"), (0.5, "a matrix")])
def test_sizes_that_do_not_fit_the_blocks(blocks, message):
    with pytest.raises(fx.InputError, match=message):
        SBM([50, 50], blocks)


def test_log_normal_weights_cannot_be_infinite():
    with pytest.raises(fx.InputError, match="logarithms"):
        SBM([3], [[1000]], family="lognormal").sample()


@pytest.mark.parametrize("name", ["planted_mmsb", "planted_agm", "planted_bigclam", "SBM"])
@pytest.mark.parametrize("source", [lambda: None, lambda: np.random.default_rng(1)])
def test_a_drawn_seed_is_kept_and_repeats_the_model_and_its_sample(name, source):
    arguments = (90, [[0.3, 0.1], [0.1, 0.3]]) if name == "SBM" else (90, 3, 8)
    model = getattr(fx.models, name)(*arguments, seed=source())
    graph = model.sample(source())
    seed = int(graph.summary().split("(seed ")[1].split(")")[0])
    assert getattr(fx.models, name)(*arguments, seed=model.seed).sample(seed).edges.equals(graph.edges)
    assert not getattr(fx.models, name)(*arguments).sample(seed).edges.equals(graph.edges)


def test_a_planted_pattern_and_a_priors_must_agree():
    prior = fx.Prior(pattern="disassortative")
    with pytest.raises(fx.InputError, match="the prior's pattern is 'disassortative'"):
        planted_sbm(100, 3, 10, pattern="ordered", prior=prior)
    blocks = planted_sbm(100, 3, 10, pattern="disassortative", prior=prior).blocks
    assert blocks == pytest.approx(planted_sbm(100, 3, 10, pattern="disassortative").blocks)
