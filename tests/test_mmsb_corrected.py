import functools
import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from scipy.stats import nbinom, poisson
from test_mmsb import GAPS, error, order_like

import factions as fx
from factions.fitting import propensities
from factions.fitting.heldout import make_folds
from factions.graph.observed import observe, with_unobserved
from factions.jit.kernel import summing_kernel
from factions.methods.mmsb import coupling
from factions.methods.mmsb.corrected import CorrectedFit
from factions.methods.mmsb.problem import Problem
from factions.methods.mmsb.updates import COST, linearise, new_scratch
from factions.models import MMSB, planted_mmsb
from factions.models.meetings import Exposure
from factions.priors.knowledge import resolve
from factions.runtime.scope import within

FORMS = pytest.mark.parametrize(
    ("directed", "two_modes", "family"),
    list(itertools.product((False, True), (False, True), ("bernoulli", "poisson"))),
)

compiled = summing_kernel(linearise.py_func)


def small_model(directed, two_modes, family, **options):
    random = np.random.default_rng(1)
    rows, blocks = random.dirichlet([0.6] * 4, 14), random.uniform(0.2, 0.8, (4, 4))
    side = np.arange(14) % 2
    if two_modes:
        rows *= side[:, None] == [0, 0, 1, 1]
    model = MMSB(
        rows / rows.sum(axis=1, keepdims=True),
        blocks if directed else (blocks + blocks.T) / 2,
        family=family,
        directed=directed,
        propensity=random.uniform(0.5, 2, 14),
        in_propensity=random.uniform(0.5, 2, 14) if directed else None,
        **options,
    )
    return model.with_sides(dict(enumerate(side.tolist()))) if two_modes else model


def every_pair(data):
    pairs = (itertools.permutations if data.directed else itertools.combinations)(range(data.n_nodes), 2)
    sources, targets = np.array(list(pairs)).T
    is_observed = data.is_observed(sources, targets)
    counts = np.zeros((data.n_nodes,) * 2)
    counts[data.sources, data.targets] = 1 if data.weights is None else data.weights
    return sources[is_observed], targets[is_observed], counts[sources, targets][is_observed]


def slow_likelihood(rates, counts, family):
    if family == "poisson":
        return poisson.logpmf(counts, rates).sum()
    return np.where(counts > 0, np.log(1 - np.exp(-rates)), -rates).sum()


@FORMS
@pytest.mark.parametrize("kappa", [None, 1.0])
def test_the_corrected_model_against_every_pair(directed, two_modes, family, kappa):
    model = small_model(directed, two_modes, family, sparsity=0.25, role_coupling=kappa)
    rows, weights, means = model.membership.to_numpy(), model.role_coupling, 0.75 * model.blocks
    means = means if family == "poisson" else -np.log(1 - means)
    rates = np.outer(model.propensity, model.in_propensity) * (rows @ (weights * means) @ rows.T)
    rates /= rows @ weights @ rows.T
    graph = with_unobserved(model.sample(), GAPS)
    sources, targets, counts = every_pair(observe(graph))
    assert model.log_likelihood(graph) == pytest.approx(
        slow_likelihood(rates[sources, targets], counts, family)
    )
    chances = model.edge_probability(zip(sources.tolist(), targets.tolist(), strict=True))
    assert chances == pytest.approx(1 - np.exp(-rates[sources, targets]))


@pytest.mark.parametrize(
    ("directed", "family", "kappa"), [(False, "bernoulli", None), (True, "poisson", 1.5)]
)
def test_corrected_samples_match_the_rates(directed, family, kappa):
    kinds, rows, factors = (
        np.repeat(range(3), 150),
        np.array([[1, 0], [0.5, 0.5], [0, 1]]),
        np.array([2, 1, 0.5]),
    )
    options = {"family": family, "directed": directed, "role_coupling": kappa}
    model = MMSB(rows[kinds], [[0.6, 0.2], [0.2, 0.8]], propensity=factors[kinds], **options)
    graph, totals = model.sample(), np.zeros((3, 3))
    np.add.at(totals, (kinds[graph.sources], kinds[graph.targets]), graph.weights if graph.weighted else 1)
    chances = model.edge_probability([(150 * i, 150 * j + 1) for i in range(3) for j in range(3)]).reshape(
        3, 3
    )
    pairs = 150**2 - 150 * np.eye(3)
    pairs = pairs if directed else np.triu(pairs) / (1 + np.eye(3))
    assert totals == pytest.approx(pairs * (-np.log(1 - chances) if graph.weighted else chances), rel=0.06)


def test_the_papers_model_counts_no_pair_within_a_side():
    model = MMSB(40, [[0.1, 0.02], [0.02, 0.05]], alpha=0.5).with_sides(
        {node: node % 2 for node in range(40)}
    )
    graph = model.sample()
    sources, targets, counts = every_pair(observe(graph))
    chances = model.edge_probability(zip(sources.tolist(), targets.tolist(), strict=True))
    assert model.log_likelihood(graph) == pytest.approx(np.log(np.where(counts, chances, 1 - chances)).sum())


def small_fit(directed, two_modes, family):
    model = small_model(directed, two_modes, family)
    data = observe(with_unobserved(model.sample(), GAPS))
    role_side = np.array([0, 0, 1, 1]) if two_modes else None
    problem = Problem(data, False, np.full(4, 0.7), 0.0, False, True, family == "poisson", role_side)
    return CorrectedFit(problem, model.membership.to_numpy(), np.random.default_rng(0)).warm_up(2)


@FORMS
def test_each_step_of_the_corrected_fit_against_every_pair(directed, two_modes, family):
    fit = small_fit(directed, two_modes, family)
    fit.propensity[:] = np.random.default_rng(0).uniform(0.5, 2, fit.propensity.shape)
    share, blocks, propensity = fit.beliefs.share, fit.blocks, fit.propensity
    sources, targets, counts = every_pair(fit.problem.data)
    joint = np.einsum(
        "p,pg,ph->pgh", propensity[sources, 0] * propensity[targets, -1], share[sources], share[targets]
    )
    rates = (joint * blocks).sum(axis=(1, 2))
    meetings = counts if family == "poisson" else counts * rates / (1 - np.exp(-rates))

    value, ties, rest = fit.log_likelihood(share)
    assert value == pytest.approx(slow_likelihood(rates, counts, family))
    assert ties == pytest.approx(np.tensordot(meetings / rates, joint * blocks, 1))
    fold = (lambda cells: cells) if directed else (lambda cells: cells + cells.T)
    assert fold(ties + rest) == pytest.approx(fold(joint.sum(axis=0)))

    exposure, expected = Exposure(fit.problem.data), np.zeros(propensity.shape)
    np.add.at(expected[:, 0], sources, rates)
    np.add.at(expected[:, -1], targets, rates)
    assert exposure.by_nodes(share, share @ blocks, propensity) * propensity == pytest.approx(expected)
    assert exposure.squared_rates(share, blocks, propensity) == pytest.approx(rates @ rates)

    field, scratch = fit.field(), new_scratch(4, 40)
    fit.refresh_images(field)
    for node in (0, 3, 9):
        n_items = compiled(fit.pairs(), fit.beliefs, field, node, scratch)
        sent = (joint * blocks)[sources == node].sum(axis=(0, 2))
        received = (joint * blocks)[targets == node].sum(axis=(0, 1))
        assert scratch.by_role[COST, :4] * share[node] == pytest.approx(sent + received)
        assert scratch.weights[:n_items].sum() == pytest.approx(
            meetings[(sources == node) | (targets == node)].sum()
        )


@pytest.mark.parametrize(("directed", "family"), [(False, "bernoulli"), (True, "poisson")])
def test_the_coupled_slopes_against_differences(directed, family):
    knowledge, random = resolve(fx.Prior(), pd.RangeIndex(14), 4, directed), np.random.default_rng(0)
    fit = coupling.CoupledFit(small_fit(directed, False, family), knowledge, random, np.eye(4), True)
    step = 1e-6 * random.normal(size=len(fit._point))
    rise = fit._cost(fit._point + step)[0] - fit._cost(fit._point - step)[0]
    assert rise == pytest.approx(2 * fit._cost(fit._point)[1] @ step, rel=1e-4)


def test_propensities_against_the_negative_binomial():
    random = np.random.default_rng(0)
    expected = random.uniform(2, 20, 500)
    met = random.poisson(expected * random.gamma(3, 1 / 3, 500)).astype(float)

    def gain(shape):
        return (nbinom.logpmf(met, shape, shape / (shape + expected)) - poisson.logpmf(met, expected)).sum()

    assert propensities.spread_nats(met, expected, 2.0) == pytest.approx(gain(2.0))
    best = minimize_scalar(lambda shape: -gain(shape), bounds=(0.1, 100)).x
    assert propensities.best_shape(met, expected) == pytest.approx(best, rel=0.02)


def intervals_of(result, model):
    """The share of the planted memberships that they hold, and each node's total width."""
    planted, table = model.membership.to_numpy(), result.intervals()
    order = order_like(result.membership.to_numpy(), planted)
    low, high = (table[name].to_numpy().reshape(planted.shape)[:, order] for name in ("low", "high"))
    return ((low - 0.02 <= planted) & (planted <= high + 0.02)).mean(), (high - low).sum(axis=1)


@functools.cache
def with_hubs(directed, n=600):
    plain, random = planted_mmsb(n, 3, 30, contrast=30, directed=directed), np.random.default_rng(0)
    spreads = dict(
        zip(("propensity", "in_propensity"), random.lognormal(-0.3, 0.8, (1 + directed, n)), strict=False)
    )
    model = MMSB(plain.membership, plain.blocks, directed=directed, **spreads)
    return model, fx.mmsb(model.sample(), 3)


@pytest.mark.parametrize("directed", [False, True])
def test_hubs_do_not_spoil_memberships_or_their_intervals(directed):
    model, result = with_hubs(directed)
    assert (result.degree_corrected, result.converged, result.pattern) == (True, True, "assortative")
    assert error(result, model) < 0.1
    assert np.diag(result.blocks) == pytest.approx(np.diag(model.blocks), rel=0.3)
    assert np.corrcoef(result.model.in_propensity, model.in_propensity)[0, 1] > 0.95
    (held, widths), degrees = intervals_of(result, model), result.graph.degrees
    assert held > 0.9
    assert widths[degrees > 40].mean() < 0.6 * widths[degrees < 12].mean()


def test_a_corrected_fit_is_described_saved_and_repeated(tmp_path):
    model, result = with_hubs(False)
    assert "with degree correction" in result.summary()
    assert "Karrer, B." in result.methods()
    result.save(tmp_path / "roles")
    loaded = fx.load(tmp_path / "roles")
    assert (loaded.summary(), loaded.log_likelihood) == (result.summary(), result.log_likelihood)
    assert result._options_to_repeat(result.graph).degree_corrected is True
    assert error(fx.mmsb(result.graph, start=result), result) < 0.02
    assert error(fx.mmsb(result.graph, start=model, degree_corrected=False), model) > 0.2


@pytest.mark.parametrize("pattern", ["assortative", "core-periphery"])
def test_degrees_that_roles_explain_get_the_papers_model(pattern):
    result = fx.mmsb(planted_mmsb(400, 2, 30, pattern=pattern, contrast=20).sample(), 2)
    assert (result.degree_corrected, result.pattern) == (False, pattern)
    assert "needed no correction" in result.summary()


def test_trying_the_correction_first_costs_the_papers_model_no_accuracy():
    model = planted_mmsb(200, 3, 50, pattern="ordered", contrast=20)
    result, from_truth = (
        fx.mmsb(model.sample(), 3),
        fx.mmsb(model.sample(), start=model, degree_corrected=False),
    )
    assert not result.degree_corrected
    assert error(result, model) < 1.05 * error(from_truth, model)


def test_nodes_without_ties_are_evenly_unsure_and_change_nothing():
    edges = planted_mmsb(150, 3, 16, alpha=0.02, contrast=40).sample().edges
    result = fx.mmsb(fx.read(edges, nodes=list(range(600))), 3)
    assert result.membership.loc[150:].to_numpy() == pytest.approx(1 / 3)
    assert result.unassigned == tuple(range(150, 600))
    assert result.labels[:150].equals(fx.mmsb(edges, 3, degree_corrected=True).labels)
    assert 0 < result.model.edge_probability([(0, 599)])[0] < 1e-3
    pinned = fx.mmsb(result.graph, 3, prior=fx.Prior(members={0: "a", 599: "a"}))
    assert 599 in pinned.communities[0]


def test_roles_that_show_only_in_counts_are_found():
    activity = np.random.default_rng(0).lognormal(0, 0.3, 60)
    model = MMSB(60, 8 + 12 * np.eye(3), family="poisson", propensity=activity, alpha=0.2)
    result = fx.mmsb(model.sample(), range(2, 5))
    assert (result.k, result.family) == (3, "poisson")
    assert error(result, model) < 0.06
    assert result.model.sample().weights.mean() == pytest.approx(result.graph.weights.mean(), rel=0.05)
    assert 0.85 < intervals_of(result, model)[0] < 1


@pytest.mark.parametrize("kind", ["fractions", "ratings", "busy"])
def test_other_weights_are_set_aside(kind):
    graph, random = planted_mmsb(120, 2, 12).sample(), np.random.default_rng(0)
    activity = random.lognormal(0, 1, 120)
    weights = {
        "fractions": random.lognormal(0, 1, graph.n_edges),
        "ratings": random.integers(1, 6, graph.n_edges),
        "busy": 1 + random.poisson(3 * activity[graph.sources] * activity[graph.targets]),
    }
    result = fx.mmsb(graph.edges.assign(weight=weights[kind]), 2, exact=False)
    assert result.membership.equals(fx.mmsb(graph, 2, exact=False).membership)
    assert "Weights were set aside" in result.summary()


@pytest.mark.parametrize("trap", ["hubs", "returned ties", "counts of activity", "matching"])
def test_features_that_are_not_roles(trap):
    random = np.random.default_rng(0)
    model = MMSB(np.ones((200, 1)), 0.2, propensity=random.lognormal(-0.3, 0.8, 200))
    if trap == "returned ties":
        graph = nx.gnm_random_graph(200, 1500, 0).to_directed()
    elif trap == "counts of activity":
        graph = MMSB(np.ones((200, 1)), 0.3, family="poisson", propensity=model.propensity).sample()
    else:
        graph = model.sample() if trap == "hubs" else [(2 * pair, 2 * pair + 1) for pair in range(2000)]
    assert fx.mmsb(graph).k == 1


def test_a_tie_is_held_out_with_its_return():
    data = observe(fx.example("sampson"))
    folds = make_folds(data, 10, 10, np.random.default_rng(0))
    assert sum(fold.tied.sum() for fold in folds) == data.n_edges
    for fold in folds:
        returns = set(zip(fold.targets[fold.tied], fold.sources[fold.tied], strict=True))
        assert not returns & set(zip(fold.training.sources, fold.training.targets, strict=True))


@functools.cache
def two_mode_model():
    random, rows, blocks = np.random.default_rng(0), np.zeros((240, 6)), np.zeros((6, 6))
    rows[:150, :3], rows[150:, 3:] = random.dirichlet([0.05] * 3, 150), random.dirichlet([0.05] * 3, 90)
    blocks[:3, 3:] = blocks[3:, :3] = 0.01 + 0.5 * np.eye(3)
    model = MMSB(rows, blocks, propensity=random.lognormal(0, 0.4, 240))
    return model.with_sides({node: "person" if node < 150 else "event" for node in range(240)})


def test_two_modes_keep_separate_roles(tmp_path):
    model = two_mode_model()
    graph = model.sample()
    result = fx.mmsb(graph, range(4, 9))
    assert "6 roles (3 for person, 3 for event)" in result.summary()
    assert error(result, model) < 0.06
    assert result.model.edge_probability([(0, 1), (200, 201)]).tolist() == [0, 0]
    assert result.model.sample().sides.equals(graph.sides)
    table = result.intervals()
    assert ((table.membership == 0) == (table.high == 0)).all()
    assert result.roles(0, 200).to_numpy().sum() == pytest.approx(1)
    result.save(tmp_path / "roles")
    assert fx.load(tmp_path / "roles").tie_roles.equals(result.tie_roles)
    assert fx.mmsb(graph, (2, 4), restarts=1).column_side.tolist() == [0, 0, 1, 1, 1, 1]
    spanning = dict(enumerate(model.membership.to_numpy().argmax(axis=1) % 3))
    assert error(fx.mmsb(graph, start=spanning), model) < 0.06


def test_weights_on_k_leave_out_what_two_modes_cannot_take():
    result = fx.mmsb(two_mode_model().sample(), prior=fx.Prior(k={1: 9, 2: 1, 6: 1}))
    assert (result.k, result.selection.k.tolist()) == (6, [2, 6])


@pytest.mark.parametrize("two_modes", [False, True])
@pytest.mark.usefixtures("few_folds")
def test_the_questions_use_the_corrected_model(two_modes):
    result = fx.mmsb(two_mode_model().sample(), (3, 3)) if two_modes else with_hubs(False, 300)[1]
    assert fx.stability(result, runs=1).resample_agreement > 0.8
    checks = fx.check_fit(result).table
    is_spread = checks["statistic"].str.startswith(
        "degree_spread"
    )  # shrinking propensities narrows it a little
    assert not checks["fails"][~is_spread].any()
    assert checks["drawn"][is_spread].to_numpy() == pytest.approx(checks["real"][is_spread], rel=0.15)
    assert len(fx.suggest_edges(result, top=3)) == 3


def test_pins_name_the_roles_of_either_side():
    model = two_mode_model()
    host, party = model.membership[0].idxmax(), model.membership[3].idxmax()
    result = fx.mmsb(model.sample(), (3, 3), prior=fx.Prior(members={party: "parties", host: "hosts"}))
    assert result.membership.loc[host, "hosts"] == result.membership.loc[party, "parties"] == 1
    assert result.blocks.loc["hosts"].idxmax() == "parties"
    assert error(result, model) < 0.06


def test_a_prior_holds_under_correction():
    result = with_hubs(False)[1]
    prior = fx.Prior(members={0: "a"}, blocks={("a", "a"): 0.2}, pattern="assortative")
    guided = fx.mmsb(result.graph, start=result, prior=prior)
    assert guided.degree_corrected
    assert (guided.blocks.loc["a", "a"], guided.membership.loc[0, "a"]) == (pytest.approx(0.2), 1)


@pytest.mark.parametrize("stated", [2.0, "estimate"])
def test_a_coupled_fit_heeds_the_time_limit(monkeypatch, stated):
    steps, cost = [], coupling.CoupledFit._cost
    monkeypatch.setattr(coupling.CoupledFit, "_cost", lambda *given: steps.append(1) or cost(*given))

    class AfterSomeSteps:
        seconds_left = property(lambda _: 3 - len(steps))
        was_met = False

    with within(deadline=AfterSomeSteps()):
        result = fx.mmsb(fx.example("sampson"), 3, restarts=1, prior=fx.Prior(role_coupling=stated))
    assert (result.timed_out, result.converged) == (True, False)
    assert len(steps) < 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"degree_corrected": False}, "needs a network with one mode"),
        ({"structure": "assortative"}, "needs a network with one mode"),
        ({"k": 1}, "at least 2"),
        ({"k": 2, "prior": fx.Prior(members={0: "a", 200: "a"})}, "both sides in 'a'"),
        ({"k": (1, 2), "prior": fx.Prior(members={0: "a", 1: "b"})}, r"k=\(2, 2\)"),
        ({"degree_corrected": True, "exact": True}, "Leave one of them out"),
        ({"degree_corrected": True, "prior": fx.Prior(role_coupling="estimate")}, "cannot be estimated"),
        ({"degree_corrected": "yes"}, "degree_corrected must be"),
    ],
)
def test_what_cannot_be_fitted_is_refused(options, message):
    with pytest.raises(fx.InputError, match=message):
        fx.mmsb(two_mode_model().sample(), **options)
