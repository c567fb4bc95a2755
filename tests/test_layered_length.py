"""The terms for layers, sides, activity and the shared law of degrees, each against a slow recomputation."""

import itertools
from collections import Counter
from math import comb, lgamma, log, pi

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp
from test_description_length import by_the_formula, check_every_update, log_factorial

import factions as fx
from factions.blockmodel import activity, counting, degrees
from factions.blockmodel.layers import Scheme, layered_problem, relations_of
from factions.blockmodel.partition import Partition
from factions.blockmodel.ties import Layer, stack_layers
from factions.graph.observed import observe, with_unobserved
from factions.models import SBM, LayeredSBM, planted_sbm

LABELS = np.random.default_rng(0).permutation(30) % 3


def length(graph, schemes, labels, *form):
    problem = layered_problem(relations_of(graph), schemes)
    return Partition(problem, problem.rules(*form), labels).description_length()


def of_partition(labels):
    n, sizes = len(labels), Counter(labels).values()
    return log(n * comb(n - 1, len(sizes) - 1)) + log_factorial(n) - sum(map(log_factorial, sizes))


def on_thirty(pairs, **options):
    return fx.read(pd.DataFrame(pairs, columns=["source", "target"]), nodes=list(range(30)), **options)


@pytest.mark.parametrize("form", list(itertools.product((False, True), repeat=2)), ids=str)
def test_layers_add_up_and_pay_for_one_partition(form):
    def together(graphs, labels):
        each = [by_the_formula(graph, labels.tolist(), *form) for graph in graphs]
        return sum(each) - (len(graphs) - 1) * of_partition(labels.tolist())

    models = {"a": SBM([30], [[0.2]]), "b": SBM([30], [[0.3]], directed=True)}
    graph = LayeredSBM(models | {"c": SBM([30], [[0.4]], family="poisson")}).sample()
    schemes = [Scheme("bernoulli"), Scheme("bernoulli"), Scheme("poisson")]
    expected = together([graph.layer(name) for name in "abc"], LABELS)
    assert length(graph, schemes, LABELS, *form) == pytest.approx(expected, abs=1e-8)

    arcs = list(graph.layer("b").edges.itertuples(index=False, name=None))
    mutual = on_thirty([arc for arc in arcs if arc[::-1] in arcs and arc[0] < arc[1]])
    one_way = on_thirty([arc for arc in arcs if arc[::-1] not in arcs], directed=True)
    signed = fx.read(graph.layer("a").edges.assign(weight=lambda ties: 1 - 2 * (ties.index % 2)))
    signs = [on_thirty(signed.edges.iloc[first::2, :2].to_numpy()) for first in (0, 1)]
    for whole, scheme, parts in (
        (graph.layer("b"), Scheme("bernoulli", reciprocal=True), [mutual, one_way]),
        (signed, Scheme("bernoulli", signed=True), signs),
    ):
        gain = length(whole, [scheme], LABELS, *form) - length(whole, [scheme], 0 * LABELS, *form)
        assert gain == pytest.approx(together(parts, LABELS) - together(parts, 0 * LABELS), abs=1e-8)


def test_two_modes_count_only_the_cells_between_the_sides():
    sides = {node: int(node >= 12) for node in range(30)}
    graph = SBM([30], [[0.3]]).with_sides(sides).sample()
    labels = np.r_[np.arange(12) % 2, 2 + np.arange(18) % 3]
    cells, sizes = (
        Counter(zip(labels[graph.sources], labels[graph.targets], strict=True)),
        np.bincount(labels),
    )
    expected = of_partition(labels[:12].tolist()) + of_partition(labels[12:].tolist())
    expected += log(comb(2 * 3 + graph.n_edges - 1, graph.n_edges))
    expected += sum(m * log(sizes[r] * sizes[s]) - log_factorial(m) for (r, s), m in cells.items())
    assert length(graph, [Scheme("bernoulli")], labels, False, False) == pytest.approx(expected, abs=1e-8)


def test_a_set_of_groups_has_no_order():
    graph, schemes = SBM([30], [[0.2]]).sample(), [Scheme("bernoulli")]
    ordered, unordered = (length(graph, schemes, LABELS, False, False, flag) for flag in (False, True))
    assert ordered - unordered == pytest.approx(log(6))


def test_between_groups_ties_fall_on_the_observed_pairs():
    hidden = list(itertools.product(range(5), range(20, 26)))
    graph = with_unobserved(SBM([30], [[0.3]]).sample(), fx.Unobserved(pairs=hidden))
    labels, data = np.repeat([0, 1, 2], [15, 5, 10]), observe(graph)
    inner = Counter(
        labels[u] for u, v in zip(data.sources, data.targets, strict=True) if labels[u] == labels[v]
    )
    n_inner, between = inner.total(), data.n_edges - inner.total()
    expected = of_partition(labels.tolist()) + log(comb(n_inner + 2, n_inner) * (data.n_edges + 1))
    expected += sum(m * log((labels == r).sum() ** 2 / 2) - log_factorial(m) for r, m in inner.items())
    expected += between * log(15 * 5 + 15 * 10 + 5 * 10 - len(hidden)) - log_factorial(between)
    assert length(graph, [Scheme("bernoulli")], labels, False, True) == pytest.approx(expected, abs=1e-8)


def test_the_shared_law_gives_back_the_chance_of_each_groups_total_degree():
    graph = planted_sbm(200, 4, 12, degree_spread=0.5).sample()
    law = np.bincount(graph.degrees) / 200

    def without_constants(labels):
        ends = np.sort([labels[graph.sources], labels[graph.targets]], axis=0).T
        cells, k = Counter(map(tuple, ends)), labels.max() + 1
        nats = of_partition(labels.tolist()) + log(comb(k * (k + 1) // 2 + graph.n_edges - 1, graph.n_edges))
        nats -= sum(log_factorial(m) + (r == s) * m * log(2) for (r, s), m in cells.items())
        for group in range(k):
            total, chances = graph.degrees[labels == group].sum(), [1.0]
            for _ in range((labels == group).sum()):
                chances = np.convolve(chances, law)
            nats += log_factorial(total) + log(chances[total])
        return nats

    by_degree = np.argsort(np.argsort(graph.degrees)) // 100
    partitions = 0 * by_degree, np.arange(200) // 50, by_degree
    gaps = [
        length(graph, [Scheme("bernoulli")], each, "shared", False) - without_constants(each)
        for each in partitions
    ]
    assert np.ptp(gaps) < 0.5  # the saddlepoint approximation's error, beside terms of 100 nats


def test_the_degrees_cost_about_their_entropy():
    drawn = np.random.default_rng(0).geometric(0.1, 3000)
    nats = degrees.sequence_nats(drawn, counting.new_tables(50_000))
    assert nats == pytest.approx(-stats.geom.logpmf(drawn, 0.1).sum(), abs=25)


def test_a_degree_divides_among_channels_as_a_dirichlet_multinomial():
    ends = np.random.default_rng(0).poisson([2, 5, 9], (40, 3))
    shares = ends.sum(axis=0) / ends.sum()
    chances = [
        stats.dirichlet_multinomial.logpmf(ends, urn * shares, ends.sum(axis=1)).sum()
        for urn in degrees._CONCENTRATIONS
    ]
    expected = log(len(chances)) - logsumexp(chances)
    assert degrees.division_nats(ends, np.ones(ends.shape, bool)) == pytest.approx(expected, abs=1e-4)


def test_scores_with_gains_have_a_multivariate_t_in_each_cell():
    data, random = observe(SBM([30], [[0.3]]).sample()), np.random.default_rng(0)
    scores, gains = random.normal(size=data.n_edges), random.choice([-1.0, 1.0], data.n_edges)
    layers = Layer(data), Layer(data, scores=np.column_stack([scores, scores**2]), gains=gains)
    bare, weighted = (
        Partition(problem, problem.rules(False, False), LABELS).cost
        for problem in (stack_layers([layer], 0.0) for layer in layers)
    )
    cell = np.ravel_multi_index(np.sort([LABELS[data.sources], LABELS[data.targets]], axis=0), (3, 3))
    expected = -data.n_edges * log(2 * pi) / 2
    for own in (cell == each for each in np.unique(cell)):
        shape = (np.eye(own.sum()) + np.outer(gains[own], gains[own])) / 2
        expected -= stats.multivariate_t(shape=shape, df=2).logpdf(scores[own])
    assert weighted - bare == pytest.approx(expected, abs=1e-8)


def test_activity_effects_cost_their_divergence_from_their_law():
    random = np.random.default_rng(0)
    effects, doubts = random.normal(size=50), random.uniform(0.05, 0.3, 50)
    variance = np.var(effects) + doubts.mean()
    divergence = np.log(variance / doubts) + ((effects - effects.mean()) ** 2 + doubts) / variance - 1
    found = activity._effects_nats(random.integers(1, 9, (1, 50)), effects[None], doubts[None])
    assert found == pytest.approx((divergence.sum() + lgamma(52) - lgamma(51)) / 2)


@pytest.mark.parametrize("has_gaps", [False, True])
@pytest.mark.parametrize("correction", [False, True, "shared"])
@pytest.mark.parametrize("shape", ["general", "assortative", "two modes"])
def test_every_update_of_layers_equals_a_recomputation(shape, correction, has_gaps):
    random = np.random.default_rng(1)
    layers = {
        "plain": SBM([60], [[0.2]]),
        "counts": SBM([60], [[0.3]], family="poisson", directed=True),
        "signed": SBM(
            [60], [[0.3]], family="normal", presence=0.4, directed=True, activity=random.normal(size=60)
        ),
    }
    model, labels = LayeredSBM(layers), random.permutation(60) % 4
    if shape == "two modes":
        model = model.with_sides(dict(enumerate(labels % 2)))
    gaps = fx.Unobserved(pairs=random.integers(60, size=(200, 2)), senders=[3, 30]) if has_gaps else None
    schemes = [Scheme("bernoulli"), Scheme("poisson"), Scheme("normal", True, True, True, True)]
    problem = layered_problem(relations_of(with_unobserved(model.sample(), gaps)), schemes, labels)
    assert len(problem.layers) > 12
    check_every_update(
        Partition(problem, problem.rules(correction, shape == "assortative", True), labels), random
    )


@pytest.mark.parametrize("directed", [False, True])
def test_a_later_relation_states_its_repeats_among_the_earlier_ties(directed):
    first = SBM([30], [[0.2]], directed=directed).sample().edges
    fresh = SBM([30], [[0.05]], directed=directed).sample(1).edges
    graph = fx.read({"a": first, "b": pd.concat([first[::2], fresh]).drop_duplicates()}, directed=directed)
    before, now = (set(graph.layer(name).edges.itertuples(index=False, name=None)) for name in "ab")
    earlier, pairs = (set(map(frozenset, ties)) for ties in (before, now))
    n_fresh, n_pairs = sum(frozenset(tie) not in earlier for tie in now), 30 * 29 // (2 - directed)

    # Without groups or degrees, each relation is a choice among the pairs that are open to it.
    expected = log(comb(n_pairs, n_fresh) * (len(earlier) + 1) * comb(len(earlier), len(earlier & pairs)))
    expected += log(comb(435 - len(earlier), len(pairs - earlier)) / comb(435, len(pairs - earlier)))
    seen = Counter()
    for low, high in (
        sorted(map(sorted, earlier & pairs)) * directed
    ):  # each in turn, by the rule of succession
        old, new = (((low, high) in ties, (high, low) in ties) for ties in (before, now))
        expected -= log((seen[old, new] + 1) / (seen[old] + 3))
        seen.update([old, (old, new)])
    apart, after = (
        length(graph, [Scheme("bernoulli"), Scheme("bernoulli", multiplex=flag)], 0 * LABELS, False, False)
        for flag in (False, True)
    )
    assert after - apart == pytest.approx(expected - log(comb(n_pairs, len(now))), abs=1e-6)


@pytest.mark.parametrize("has_groups", [False, True])
def test_the_link_recovers_its_curves_and_pays_for_each_further_knot(has_groups):
    random = np.random.default_rng(0)
    level, zeros = random.uniform(-1, 1, 4000), np.zeros(4000)
    cells, spread = has_groups * random.choice([-0.5, 0.5], 4000), 0.4 + 0.1 * level
    scores = activity._Scores(2 * level + cells + spread * random.normal(size=4000), zeros)
    link = activity._link(scores, level, zeros, cells, cells, 5)
    assert link.mean == pytest.approx(2 * level, abs=0.08)
    assert link.spread == pytest.approx(spread, abs=0.05)
    # Each curve has four more heights than a constant, and each height is learned from 800 ties.
    assert link.nats == pytest.approx((2 + has_groups) * 4 * log(800) / 2)
