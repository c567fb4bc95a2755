"""The nested block model: its terms against a slow recomputation, and its fits on planted hierarchies."""

import itertools
import json
import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import factions as fx
from factions.blockmodel.hierarchy import Hierarchy, renumbered
from factions.blockmodel.layers import Scheme, layered_problem, relations_of
from factions.blockmodel.moves import GREEDY
from factions.blockmodel.nested import NestedPartition
from factions.blockmodel.partition import Partition
from factions.blockmodel.sampling.chain import BlockChain, Counts
from factions.fitting.posterior.chains import states
from factions.models import SBM, LayeredSBM, SignedSBM, planted_sbm

SIDES = {node: "user" if node < 24 else "item" for node in range(48)}
RATES = np.random.default_rng(0).random((8, 8)) ** 3
EVEN = (RATES + RATES.T) / 2
# A model, and how to describe each of its relations.
KINDS = {
    "plain": (SBM([6] * 8, EVEN), [Scheme("bernoulli")]),
    "directed counts": (SBM([6] * 8, 2 * RATES, family="poisson", directed=True), [Scheme("poisson")]),
    "returned weights": (
        SBM([6] * 8, RATES, family="normal", sd=1, presence=RATES, directed=True),
        [Scheme("normal", reciprocal=True)],
    ),
    "signs": (SignedSBM(SBM([6] * 8, EVEN), SBM([6] * 8, EVEN[::-1, ::-1])), [Scheme("bernoulli", True)]),
    "relations": (
        LayeredSBM({"a": SBM([6] * 8, EVEN), "b": SBM([6] * 8, RATES, directed=True)}),
        [Scheme("bernoulli")] * 2,
    ),
    "two modes": (SBM([6] * 8, EVEN).with_sides(SIDES), [Scheme("bernoulli")]),
    "directed modes": (SBM([6] * 8, RATES, directed=True).with_sides(SIDES), [Scheme("bernoulli")]),
}
LABELS = np.arange(48) // 4
ANCESTORS = np.array([[0, 0, 0, 1, 1, 2, 3, 3, 4, 4, 5, 5], [0, 0, 0, 0, 0, 1, 2, 2, 2, 2, 3, 3]])


def log_multisets(kinds, count):
    return math.log(math.comb(kinds + count - 1, count))


def slow_length(problem, rules, labels, ancestors):
    """The flat length, with its prior on block counts replaced, tie by tie."""
    nats, k = Partition(problem, rules, labels).description_length(), labels.max() + 1
    levels, side = [labels, *(row[labels] for row in ancestors), problem.side], problem.side
    k_second = len(set(labels[side == 1]))
    for data, counts, *_ in (layer for layer in problem.layers if layer.counted):
        counts = np.ones(data.n_edges, int) if counts is None else counts.astype(int)
        ways = len(set(side[data.sources])) if data.directed and k_second else 1
        flat = ways * (k - k_second) * k_second or (k * k if data.directed else k * (k + 1) // 2)
        nats += log_multisets(ways, counts.sum()) - log_multisets(flat, counts.sum())
        for lower, upper in itertools.pairwise(levels):
            sizes, cells = Counter(dict(zip(lower, upper, strict=True)).values()), Counter()
            for one, other, count in zip(upper[data.sources], upper[data.targets], counts, strict=True):
                cells[(one, other) if data.directed or one < other else (other, one)] += count
            for (one, other), count in cells.items():
                is_folded = one == other and not data.directed
                nats += log_multisets(sizes[one] * (sizes[other] + is_folded) // (1 + is_folded), count)
    for (lower, upper), own in itertools.product(itertools.pairwise(levels), set(side)):
        sizes = Counter(dict(zip(lower[side == own], upper[side == own], strict=True)).values()).values()
        n = sum(sizes)
        ways = n * math.comb(n - 1, len(sizes) - 1) * math.factorial(n)
        nats += math.log(ways) - sum(math.lgamma(size + 1) for size in sizes)
        nats -= rules.unordered * math.lgamma(len(sizes) + 1)
    return nats


@pytest.fixture(params=itertools.product(KINDS, [True, "shared"]), ids=str)
def partition(request):
    (model, schemes), correction = KINDS[request.param[0]], request.param[1]
    problem = layered_problem(relations_of(model.sample()), schemes)
    return NestedPartition(
        problem, problem.rules(correction, False, correction == "shared"), LABELS, ANCESTORS
    )


def recounted(partition, labels=None, ancestors=None):
    labels = partition.labels if labels is None else labels
    ancestors = partition.ancestors if ancestors is None else ancestors
    return NestedPartition(partition.problem, partition.rules, labels, ancestors).cost


def test_the_length_is_the_slow_one(partition):
    for ancestors in (ANCESTORS, ANCESTORS[:1], ANCESTORS[:0]):
        found = NestedPartition(partition.problem, partition.rules, LABELS, ancestors).description_length()
        assert found == pytest.approx(slow_length(partition.problem, partition.rules, LABELS, ancestors))


def test_the_length_is_graph_tools():
    graph = fx.example("karate")
    problem = layered_problem(relations_of(graph), [Scheme("bernoulli")])
    labels, ancestors = np.arange(34) % 6, np.array([[0, 0, 1, 1, 2, 2], [0, 0, 0, 0, 1, 1]])
    found = NestedPartition(problem, problem.rules(True, False), labels, ancestors).description_length()
    assert found == pytest.approx(314.402850, abs=1e-5)  # NestedBlockState.entropy() in version 2.98


def test_offers_are_exact(partition):
    nodes, merges = partition.weigh_nodes(4), partition.weigh_merges(3)
    for node, place in itertools.product(range(0, 48, 7), range(1, 4)):
        labels = np.where(np.arange(48) == node, nodes.group[node, place], LABELS)
        assert nodes.cost[node, place] == pytest.approx(recounted(partition, labels) - partition.cost)
    for group, place in itertools.product(range(12), (1, 2)):
        used, labels = np.unique(
            np.where(group == LABELS, merges.group[group, place], LABELS), return_inverse=True
        )
        change = recounted(partition, labels, ANCESTORS[:, used]) - partition.cost
        assert merges.cost[group, place] == pytest.approx(change)


def test_moves_on_every_level_keep_the_length_exact(partition):
    random = np.random.default_rng(0)
    partition.move_nodes(np.array([0.3, 1.0, GREEDY]), random)
    assert (ANCESTORS[0, partition.labels] != ANCESTORS[0, LABELS]).any()
    assert partition.cost == pytest.approx(recounted(partition))
    stirred = partition.hierarchy()._sweep(range(2), (0.05, 0.05, GREEDY), random)
    assert not np.array_equal(renumbered(stirred.ancestors), ANCESTORS)
    assert stirred.cost == pytest.approx(Hierarchy(stirred.groups, stirred.ancestors).cost)
    partition.adopt(stirred.rebuilt(random))
    slow = slow_length(partition.problem, partition.rules, partition.labels, partition.ancestors)
    assert partition.description_length() == pytest.approx(slow)


def test_a_chain_under_fixed_upper_levels_draws_from_the_posterior():
    ties = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (3, 5), (4, 5), (0, 3)]
    graph = fx.read(
        pd.DataFrame(ties).assign(weight=[3, 2, 2, 1, 2, 3, 2, 1]).rename(columns={0: "source", 1: "target"})
    )
    problem, ancestors = layered_problem(relations_of(graph), [Scheme("poisson")]), np.array([[0, 0, 1, 1]])
    rules = problem.rules(True, False, True)
    every = [np.array(labels) for labels in itertools.product(range(4), repeat=6) if len(set(labels)) == 4]
    odds = softmax([-NestedPartition(problem, rules, labels, ancestors).cost for labels in every])

    def are_kin(labels):
        return ancestors[0, labels][:, None] == ancestors[0, labels]

    chain = BlockChain(problem, rules, np.array([0, 0, 1, 2, 3, 3]), Counts(range(1, 7)), ancestors)
    steps = itertools.islice(states(chain, 0, 1, np.random.default_rng(0)), 12_000)
    drawn = np.mean([are_kin(state.labels) for state in steps], axis=0)
    exact, blind = (
        np.tensordot(odds, list(map(are_kin, every)), 1),
        np.mean(list(map(are_kin, every)), axis=0),
    )
    assert drawn == pytest.approx(exact, abs=0.04)
    assert abs(exact - blind).max() > 0.2
    assert -chain.log_posterior == pytest.approx(
        NestedPartition(problem, rules, chain.labels, ancestors).cost
    )


def planted_blocks(inside, siblings, others, families=4, each=4):
    family = np.arange(families * each) // each
    return np.where(np.eye(len(family)), inside, np.where(family[:, None] == family, siblings, others))


@pytest.fixture(scope="module")
def graph():
    return SBM([16] * 16, planted_blocks(0.8, 0.12, 0.002)).sample()


@pytest.fixture(scope="module")
def result(graph):
    return fx.sbm(graph, structure="nested", restarts=1)


def agreement(labels, size):
    return fx.score(labels.to_dict(), {node: node // size for node in labels.index}).ari


def nests(finer, coarser):
    return (coarser.groupby(finer).nunique() == 1).all()


def test_a_planted_hierarchy_is_found(graph, result):
    assert result.structure == "nested"
    assert result.levels[16].equals(result.labels.rename(16))
    assert agreement(result.levels[16], 16) == agreement(result.levels[4], 64) == 1
    assert result.description_length < fx.sbm(graph, structure="general", restarts=1).description_length - 50
    assert "The levels have 16, " in result.summary()
    assert result.n_chains > 1
    assert "upper levels held fixed" in result.methods()
    assert "Hierarchical block structures" in result.methods()


def test_it_resolves_more_cliques_than_the_flat_model():
    cliques = [(6 * c + a, 6 * c + b) for c in range(48) for a, b in itertools.combinations(range(6), 2)]
    flat, nested = (fx.sbm(cliques, structure=form, restarts=1).k for form in ("general", "nested"))
    assert flat < 35
    assert nested == 48


def test_levels_above_equal_communities_are_called_arbitrary(result):
    equal = fx.sbm(SBM([16] * 16, planted_blocks(0.8, 0.004, 0.004)).sample(), structure="nested", restarts=1)
    assert equal.k == 16
    assert equal.arbitrary_levels == tuple(equal.levels)[1:] != ()
    assert "arbitrary: other groupings" in equal.summary()
    assert 4 not in result.arbitrary_levels


def test_noise_has_no_levels():
    result = fx.sbm(SBM([200], [[0.04]]).sample(), structure="nested", restarts=1)
    assert list(result.levels) == [1]
    assert "no structure" in result.summary()
    assert result.description_length == pytest.approx(result.one_group_length)


def test_cuts_nest_and_keep_the_levels(result):
    cuts = [result.cut(k) for k in (16, 11, 10, 4, 3, 1)]
    assert [cut.k for cut in cuts] == [16, 11, 10, 4, 3, 1]
    assert all(nests(finer.labels, coarser.labels) for finer, coarser in itertools.pairwise(cuts))
    four = cuts[3]
    assert four.labels.tolist() == result.levels[4].tolist()
    assert four.levels.equals(result.levels)
    assert four.description_length > result.description_length
    assert cuts[-1].description_length == pytest.approx(result.one_group_length)
    summed = result.membership.T.groupby(four.labels.groupby(result.labels).first()).sum().T
    assert four.membership.to_numpy() == pytest.approx(summed.to_numpy())
    assert four.draws(200).eq(four.labels, axis=0).to_numpy().mean() > 0.99
    assert four.draws(5).eq(four.labels, axis=0).to_numpy().mean() > 0.99
    assert four.cut("auto").summary() == result.summary()
    assert four.cut(11).communities == cuts[1].communities
    assert result.cut(range(4, 6)).k == 4
    assert "Cut at 4 groups" in four.summary()
    assert "no structure" not in cuts[-1].summary()
    with pytest.raises(fx.InputError, match="can be cut at 1 to 16 groups"):
        result.cut(17)


def test_a_flat_fit_has_no_hierarchy():
    flat = fx.sbm(fx.example("karate"), restarts=1)
    for ask in (lambda: flat.levels, lambda: flat.cut(1), lambda: flat.plot("hierarchy")):
        with pytest.raises(fx.InputError, match=r"A flat fit|no 'hierarchy' figure"):
            ask()


def test_alignment_and_archives_keep_the_hierarchy(result, tmp_path):
    names = {node: f"g{15 - node // 16}" for node in range(256)}
    assert agreement(result.align(names).levels[4], 64) == 1
    for kept in (result.align(names), result.align(names).cut(6).align(names)):
        kept.save(tmp_path / "fit.factions")
        again = fx.load(tmp_path / "fit.factions")
        assert (again.summary(), again.methods()) == (kept.summary(), kept.methods())
        assert again.levels.equals(kept.levels)
        assert again.cut("auto").names == result.align(names).names
    for broken in (
        None,
        result.ancestors + 99,
        result.ancestors[:, 1:],
        np.arange(32).reshape(2, 16) % [[4], [3]],
    ):
        replace(result, ancestors=broken).save(tmp_path / "broken.factions")
        with pytest.raises(fx.InputError):
            fx.load(tmp_path / "broken.factions")


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_network_is_fitted_and_cut(kind):
    graph = KINDS[kind][0].sample()
    result = fx.sbm(graph, 8, structure="nested", restarts=1, unobserved=fx.Unobserved([(0, 47)], nodes=[5]))
    cut = result.cut(3)
    assert (result.k, cut.k) == (8, 3)
    assert nests(result.labels, cut.labels)
    assert graph.sides is None or nests(cut.labels, graph.sides)
    result._check()
    cut._check()
    assert "Cut at 3 groups" in cut.summary()


def test_priors_starts_checkpoints_and_time_limits(graph, result, tmp_path):
    options = {"structure": "nested", "restarts": 1}
    pinned = fx.sbm(graph, prior=fx.Prior(members={0: "first", 255: "last"}), **options)
    assert (pinned.structure, pinned.names[:2]) == ("nested", ("first", "last"))
    assert agreement(pinned.levels[4], 64) == 1
    shaped = fx.sbm(planted_sbm(60, 2, 12).sample(), 2, prior=fx.Prior(pattern="core-periphery"), **options)
    assert list(shaped.levels) == [2]
    assert fx.sbm(graph, start=result, **options).communities == result.communities
    for _ in range(2):
        assert fx.sbm(graph, checkpoint=tmp_path / "run", **options).levels.equals(result.levels)
    late = fx.sbm(graph, time_limit=1e-6, **options)
    assert late.timed_out
    assert late.levels.shape[0] == 256


@pytest.mark.usefixtures("threads_on_small_networks_too")
def test_shards_keep_the_length_exact_whatever_the_workers(graph, monkeypatch):
    monkeypatch.setattr("factions.blockmodel.partition._LEAST_SHARD", 500)
    monkeypatch.setattr("factions.blockmodel.partition._BYTES_PER_SLOT", 10**6)
    one, three = (fx.sbm(graph, structure="nested", restarts=1, workers=count) for count in (1, 3))
    assert one.levels.equals(three.levels)
    assert agreement(one.levels[4], 64) == 1


def test_the_figure_has_a_box_for_each_group(graph, result, tmp_path):
    for drawn in (result, fx.communities(graph)):
        bands = drawn.plot("hierarchy").axes[0].child_axes[0]
        assert [len(level.get_paths()) for level in bands.collections] == list(drawn.levels)
    result.cut(6).report(tmp_path / "fit.html")
    assert "Each band is a level" in (tmp_path / "fit.html").read_text(encoding="utf-8")


def test_the_shell(graph, shell, write):
    write(graph.edges.to_csv(index=False))
    words = "sbm", "ties.csv", "--restarts", 1, "--structure", "nested", "--levels", "levels.csv"
    found = json.loads(shell(*words, "--cut", 4, "--json", "--save", "fit.factions").stdout)
    assert (found["k"], found["level_counts"][0]) == (4, 16)
    assert list(pd.read_csv("levels.csv")) == ["node", *map(str, found["level_counts"])]
    assert json.loads(shell("load", "fit.factions", "--cut", 9, "--json").stdout)["k"] == 9
    refused = shell("sbm", "ties.csv", "--cut", 2)
    assert refused.exit_code == 2
    assert "--structure nested" in refused.stderr
