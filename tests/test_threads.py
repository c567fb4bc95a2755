"""The forms of each fit that threads share, forced onto small networks."""

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import factions as fx
from factions.blockmodel import partition
from factions.blockmodel.layers import new_problem
from factions.fitting.multilevel import levels, moves
from factions.graph import matrices
from factions.graph.observed import observe, with_unobserved
from factions.methods.affiliation import editing, lists, sweeping
from factions.methods.affiliation.problem import new_problem as affiliation_problem
from factions.methods.mmsb import inference, racing
from factions.methods.mmsb.plain import PlainFit
from factions.methods.mmsb.problem import Problem
from factions.runtime import workers
from factions.runtime.scope import within

pytestmark = pytest.mark.usefixtures("threads_on_small_networks_too")


@pytest.fixture(autouse=True)
def everything_is_large(monkeypatch):
    for module, limits in {
        partition: {"_LEAST_SHARD": 500, "_BYTES_PER_SLOT": 1000},
        inference: {"_LARGE_SWEEP": 0, "_WORK_PER_CHUNK": 10_000},
        moves: {"_SLOTS_WORTH_BATCHES": 1000, "SLOTS_PER_CHUNK": 500},
        levels: {"SLOTS_PER_CHUNK": 500},
        matrices: {"_ENTRIES_AT_ONCE": 2000},
        editing: {"LARGE_NETWORK": 0},
        sweeping: {"_SLOTS_PER_CHUNK": 200},
        workers: {"_CELLS_AT_ONCE": 1500},
    }.items():
        for name, value in limits.items():
            monkeypatch.setattr(module, name, value)


def planted(**options):
    return fx.models.planted_sbm(600, 4, 16, contrast=20, **options).sample()


@pytest.mark.parametrize("method", ["communities", "sbm", "mmsb", "agm", "bigclam"])
@pytest.mark.parametrize("directed", [False, True])
def test_shared_fits_find_the_groups_and_ignore_the_worker_count(method, directed, monkeypatch):
    graph, submit, shared = planted(directed=directed), workers.Workers._submit, []
    monkeypatch.setattr(workers.Workers, "_submit", lambda *call: shared.append(1) or submit(*call))
    one, three = (getattr(fx, method)(graph, 4, restarts=1, workers=count) for count in (1, 3))
    assert shared, "no work went to a thread"
    assert one.to_frame().equals(three.to_frame())
    assert one.log_likelihood == three.log_likelihood
    assert fx.score(one, graph.truth).f1 > 0.9


@pytest.mark.parametrize("family", ["bernoulli", "poisson", "normal"])
@pytest.mark.parametrize("directed", [False, True])
def test_shards_keep_the_tallies_true(monkeypatch, family, directed):
    hidden = fx.Unobserved(pairs=[(node, node + 7) for node in range(100)], senders=[3, 4])
    problem = new_problem(observe(with_unobserved(planted(family=family, directed=directed), hidden)), family)
    rules, random = problem.rules(True, False), np.random.default_rng(0)
    shared = partition.Partition(problem, rules, np.arange(600) % 40)
    before = shared.cost
    assert len(shared._shards) > 4
    shared.move_nodes(np.array([1.0, 1.0, 1e9]), random)
    monkeypatch.setattr(partition, "_LEAST_SHARD", 10**9)
    plain = partition.Partition(problem, rules, shared.labels)
    assert shared.cost == pytest.approx(plain.cost, abs=1e-6)
    assert shared.cost < before
    assert np.array_equal(shared.blocks.ties, plain.blocks.ties)
    assert shared.weigh_nodes(3).cost == pytest.approx(plain.weigh_nodes(3).cost, abs=1e-6)


def test_classes_hold_no_tie_so_the_bound_never_falls():
    graph, random = planted(directed=True), np.random.default_rng(0)
    problem, colour = Problem(observe(graph), False, None, 0.0, False), np.full(graph.n_nodes, -1)
    for number, nodes in enumerate(problem.classes):
        colour[nodes] = number
    assert colour.min() == 0
    assert (colour[graph.sources] != colour[graph.targets]).all()
    fit = PlainFit(problem, random.dirichlet(np.ones(4), 600), random).warm_up(3)
    shares = fit.beliefs.share.copy()
    assert np.array_equal(fit.park().resume().beliefs.share, shares)
    assert (np.diff(fit.climb().trace) >= 0).all()


@pytest.mark.parametrize("directed", [False, True])
def test_leiden_in_batches_ignores_the_worker_count_and_reports_its_true_modularity(directed):
    graph = planted(directed=directed)
    one, three = (fx.leiden(graph, workers=count) for count in (1, 3))
    assert one.labels.equals(three.labels) and fx.score(one, graph.truth).nmi > 0.95
    assert one.modularity == pytest.approx(nx.community.modularity(graph.to_networkx(), one.communities))


def test_rates_filled_at_once_equal_rates_counted_in_turn():
    random = np.random.default_rng(0)
    problem = affiliation_problem(observe(planted()), soft=True)
    filled, counted = (editing.Editor(problem, problem.forms[0], random) for _ in range(2))
    nodes = [np.flatnonzero(random.random(600) < 0.4).astype(np.uint32) for _ in range(6)]
    filled.reset(
        lists.packed([lists.Community(each, random.random(len(each), np.float32)) for each in nodes])
    )
    counted.apply(lists.adding(filled.listed()), np.arange(6), slack=np.inf)
    assert filled.rates == pytest.approx(counted.rates)


def test_a_product_in_blocks_equals_the_whole_one(monkeypatch):
    monkeypatch.setattr(matrices, "_ENTRIES_AT_ONCE", 500)
    ties = matrices.tie_matrix(observe(planted())).astype(np.float32)
    points = np.random.default_rng(0).random((600, 21), np.float32)
    assert matrices.times(matrices.row_blocks(ties), points) == pytest.approx(ties @ points, rel=1e-5)


@pytest.mark.parametrize("n_sweeps", [3, 9, 12])
def test_a_time_limit_keeps_the_work_of_the_assortative_trials(monkeypatch, n_sweeps):
    graph, random = planted(), np.random.default_rng(0)
    noise = random.dirichlet(np.ones(4), 600)
    starts = map(sparse.csr_array, [np.eye(4)[np.arange(600) // 150], noise, noise])
    monkeypatch.setattr(racing, "LARGE_NETWORK", 0)
    monkeypatch.setattr(racing, "first_memberships", lambda *_: starts)
    sweeps = []

    class AfterSomeSweeps:
        seconds_left = property(lambda _: n_sweeps - len(sweeps))

    with within(deadline=AfterSomeSweeps(), advance=sweeps.append):
        fit = racing.best_fit(Problem(observe(graph), False, None, 0.0, False), 4, 4, None, random)
    assert fx.score(fit.membership().argmax(axis=1), graph.truth).nmi > 0.9
