import itertools
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.special import digamma, gammaln, logsumexp

import factions as fx
from benchmarks.mixed_recovery import with_hubs
from factions.fitting import choosing, heldout
from factions.fitting.driver import run_method
from factions.fitting.heldout import make_folds
from factions.fitting.method import Trial
from factions.fitting.running import Run
from factions.graph.observed import observe, with_unobserved
from factions.methods.mmsb import inference, racing, trials
from factions.methods.mmsb.fit import MMSB as METHOD
from factions.methods.mmsb.plain import PlainFit
from factions.methods.mmsb.problem import Problem
from factions.methods.mmsb.trials import merged_roles
from factions.models import MMSB, planted_mmsb
from factions.models.untied import Untied
from factions.priors.prior import PATTERNS

GAPS = fx.Unobserved(pairs=[(0, 1), (2, 5)], nodes=[6], senders=[3, 4])


def observed_pairs(n, directed, has_gaps):
    pairs = (itertools.permutations if directed else itertools.combinations)(range(n), 2)
    return [
        pair
        for pair in pairs
        if not has_gaps
        or not (pair in [(0, 1), (2, 5), (3, 4)] or 6 in pair or (directed and pair[0] in (3, 4)))
    ]


def order_like(found, planted):
    return linear_sum_assignment(np.abs(planted[:, :, None] - found[:, None, :]).sum(axis=0))[1]


def error(one, other):
    found, planted = one.membership.to_numpy(), other.membership.to_numpy()
    return np.abs(found[:, order_like(found, planted)] - planted).sum(axis=1).mean() / 2


@pytest.mark.parametrize("directed", [False, True])
def test_the_model_against_brute_force(directed):
    blocks = np.array([[0.9, 0.2], [0.4 if directed else 0.2, 0.6]])
    model = MMSB(9, blocks, alpha=0.5, sparsity=0.25, directed=directed)
    graph, rows = model.sample(), model.membership.to_numpy()
    tied, chances = set(graph.edges.itertuples(index=False, name=None)), 0.75 * rows @ blocks @ rows.T
    assert model.edge_probability([(0, 1), (8, 2)]) == pytest.approx([chances[0, 1], chances[8, 2]])
    for has_gaps in (False, True):
        expected = sum(
            np.log(chances[pair] if pair in tied else 1 - chances[pair])
            for pair in observed_pairs(9, directed, has_gaps)
        )
        assert model.log_likelihood(with_unobserved(graph, GAPS if has_gaps else None)) == pytest.approx(
            expected
        )


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("densest", [0.05, 0.9], ids=["thinned", "pair by pair"])
def test_samples_match_the_probabilities(densest, directed):
    kinds = np.repeat(range(3), 100)
    rows = np.array([[1, 0], [0.5, 0.5], [0, 1]])
    blocks = densest * np.array([[1, 0.1], [0.1, 0.3]])
    model, counts = MMSB(rows[kinds], blocks, directed=directed), np.zeros((3, 3))
    for seed in range(60):
        graph = model.sample(seed)
        np.add.at(counts, (kinds[graph.sources], kinds[graph.targets]), 1)
    pairs = 10_000 - 100 * np.eye(3)
    pairs = pairs if directed else np.triu(pairs) / (1 + np.eye(3))
    assert counts / 60 == pytest.approx(pairs * (rows @ blocks @ rows.T), rel=0.05)


@pytest.mark.parametrize("directed", [False, True])
def test_the_series_against_every_pair(directed):
    model = planted_mmsb(200, 3, 6, directed=directed)
    untied, rows = Untied(observe(with_unobserved(model.sample(), GAPS))), model.membership.to_numpy()
    assert untied.by_series(rows, model.blocks, 0.5)[1].value == pytest.approx(
        untied.exact(rows, model.blocks).value, rel=1e-3
    )
    pure, dense = np.eye(3)[rows.argmax(axis=1)], model.blocks * 12
    assert untied.by_series(pure, dense, 0.5)[1].value == pytest.approx(untied.exact(pure, dense).value)


def textbook_bound(graph, pairs, gamma, alpha, blocks):
    """The expected log joint less the expected log of q, with each pair's table of roles written out."""
    expected_log = digamma(gamma) - digamma(gamma.sum(axis=1, keepdims=True))
    tied, bound = set(graph.edges.itertuples(index=False, name=None)), 0.0
    for i, j in pairs:
        joint = expected_log[i][:, None] + expected_log[j] + np.log(blocks if (i, j) in tied else 1 - blocks)
        log_phi = joint - logsumexp(joint)
        bound += (np.exp(log_phi) * (joint - log_phi)).sum()
    for parameters, sign in ((np.broadcast_to(alpha, gamma.shape), 1), (gamma, -1)):
        bound += sign * (
            gammaln(parameters.sum(axis=1)).sum()
            - gammaln(parameters).sum()
            + ((parameters - 1) * expected_log).sum()
        )
    return bound


def bound_and_blocks(graph, k, alpha):
    """A fit's last bound, with the blocks at which it was taken."""
    random = np.random.default_rng(0)
    problem = Problem(observe(graph), False, alpha and np.array(alpha), 0.0, True)
    fit = PlainFit(problem, random.dirichlet(np.ones(k), graph.n_nodes), random).warm_up(4)
    blocks = fit.blocks
    fit._step(monotone=True)
    return fit, blocks


@pytest.mark.parametrize(
    ("directed", "has_gaps", "alpha"), list(itertools.product((False, True), (False, True), (None, 0.7)))
)
def test_the_bound_equals_the_textbook_one(directed, has_gaps, alpha):
    graph = with_unobserved(planted_mmsb(14, 3, 4, directed=directed).sample(), GAPS if has_gaps else None)
    fit, blocks = bound_and_blocks(graph, 3, alpha)
    pairs = observed_pairs(14, directed, has_gaps)
    assert fit.bound == pytest.approx(
        textbook_bound(graph, pairs, fit.beliefs.gamma, fit.alpha, blocks), abs=1e-7
    )


@pytest.mark.parametrize("alpha", [0.1, 0.8])
def test_the_bound_lies_below_the_marginal_likelihood(alpha):
    graph = fx.read([(0, 1), (2, 3), (1, 2)])
    fit, blocks = bound_and_blocks(graph, 2, alpha)
    pairs, terms = observed_pairs(4, False, False), []
    for roles in itertools.product(itertools.product((0, 1), repeat=2), repeat=len(pairs)):
        counts, term = np.zeros((4, 2)), 0.0
        for (i, j), (g, h) in zip(pairs, roles, strict=True):
            counts[i, g] += 1
            counts[j, h] += 1
            term += np.log(blocks[g, h] if j == i + 1 else 1 - blocks[g, h])
        terms.append(
            term
            + (gammaln(counts + alpha) - gammaln(alpha)).sum()
            + 4 * (gammaln(2 * alpha) - gammaln(3 + 2 * alpha))
        )
    assert logsumexp(terms) - 4 < fit.bound <= logsumexp(terms)


@pytest.mark.parametrize("seed", range(12))
def test_the_exact_bound_never_falls(seed):
    graph = planted_mmsb(50, 3, 12, pattern=PATTERNS[seed % 4], alpha=0.3, directed=seed % 3 == 0).sample(
        seed
    )
    random = np.random.default_rng(seed)
    problem = Problem(observe(graph), seed % 5 == 0, None, 0.3 * (seed % 2), True)
    trace = PlainFit(problem, random.dirichlet(np.ones(3), 50), random).warm_up(1).climb().trace
    assert len(trace) > 3
    assert np.diff(trace).min() > -1e-8
    assert np.diff(fx.mmsb(graph, 3).trace).min() > -1e-8


@pytest.mark.parametrize("seed", range(10))
def test_the_monks(seed):
    monks = fx.example("sampson")
    result = fx.mmsb(monks, "auto" if seed < 3 else 3, seed=seed, restarts=None if seed < 3 else 1)
    assert (monks.n_nodes, monks.n_edges, result.k, result.degree_corrected) == (18, 88, 3, False)
    assert fx.score(result, monks.truth).nmi == pytest.approx(1)
    assert "Amand" in result.mixedness.nlargest(3)


@pytest.mark.parametrize(
    ("pattern", "directed", "n"), list(itertools.product(PATTERNS, (False, True), (200, 700)))
)
def test_planted_memberships_in_both_forms(pattern, directed, n):
    model = planted_mmsb(
        n, 2 if pattern == "core-periphery" else 3, 55, pattern=pattern, contrast=20, directed=directed
    )
    graph = model.sample()
    result = fx.mmsb(graph, model.k)
    assert (result.pattern, result.converged) == (pattern, True)
    assert error(result, model) < min(1.1 * error(fx.mmsb(graph, start=model), model), 0.14)
    assert result.alpha.mean() == pytest.approx(0.1, abs=0.06)
    if n == 200:
        assert error(fx.mmsb(graph, model.k, exact=False), result) < 0.02


@pytest.mark.parametrize(("seed", "directed"), list(itertools.product(range(4), (False, True))))
def test_roles_of_very_unequal_sizes(seed, directed):
    model = MMSB(500, 0.114 * np.eye(3) + 0.006, alpha=[0.2, 0.05, 0.02], directed=directed, seed=seed)
    graph = model.sample(seed)
    assert error(fx.mmsb(graph, 3), model) < 1.2 * error(
        fx.mmsb(graph, start=model.membership.round(3)), model
    )


def test_a_dense_block_between_roles_in_the_linear_form():
    result = fx.mmsb(nx.complete_bipartite_graph(10, 490), 2)
    assert (result.exact, result.blocks.max(axis=None)) == (False, pytest.approx(1, abs=1e-3))


def test_intervals_hold_the_truth_and_narrow_with_degree():
    widths = []
    for degree in (15, 90):
        model = planted_mmsb(800, 3, degree, contrast=30)
        result, planted = fx.mmsb(model.sample(), 3), model.membership.to_numpy()
        table, order = result.intervals(), order_like(result.membership.to_numpy(), planted)
        found, low, high = (
            table[name].to_numpy().reshape(-1, 3)[:, order] for name in ("membership", "low", "high")
        )
        holds, middling = (low - 0.02 <= planted) & (planted <= high + 0.02), (found > 0.1) & (found < 0.9)
        assert holds.mean() > 0.85
        assert holds[middling].mean() > 0.8
        widths.append((high - low)[middling].mean())
    assert widths[1] < 0.6 * widths[0]


def test_roles_follow_bayes_rule():
    result = fx.mmsb(fx.example("sampson"), 3)
    joint = np.outer(result.membership.loc["Amand"], result.membership.loc["Basil"]) * result.blocks
    assert result.roles("Amand", "Basil").to_numpy() == pytest.approx(
        joint.to_numpy() / joint.to_numpy().sum()
    )
    for source, target, sent, received, probability in result.tie_roles[::9].itertuples(index=False):
        assert (
            result.roles(source, target).loc[sent, received]
            == probability
            == result.roles(source, target).max(axis=None)
        )


def test_choosing_k():
    graph = planted_mmsb(400, 4, 30, alpha=0.05, contrast=30).sample()
    result = fx.mmsb(graph)
    assert result.k == 4
    assert (result.selection.standard_error[1:] > 0).all()
    assert "a larger one may" in fx.mmsb(graph, range(2, 4), criterion="bic").summary()
    assert "no structure" in fx.mmsb(nx.gnm_random_graph(400, 4000, 0)).summary()


def test_a_start_and_weights_on_k_must_agree():
    monks = fx.example("sampson")
    assert fx.mmsb(monks, start=monks.truth, restarts=1, prior=fx.Prior(k={2: 9, 3: 1})).k == 3
    with pytest.raises(
        fx.InputError, match="start has 3 groups, and the prior's weights on k allow only 2, 4"
    ):
        fx.mmsb(monks, start=monks.truth, prior=fx.Prior(k={2: 1, 3: 0, 4: 1}))


@pytest.mark.parametrize("thins", [False, True])
def test_held_out_scores_are_weighted_back_to_all_pairs(thins, monkeypatch):
    monkeypatch.setattr(heldout, "_THINNED_EDGES", 0)
    monkeypatch.setattr(heldout, "_THINNED_DENSITY", 1)
    data = observe(fx.read(nx.gnm_random_graph(500, 2000, 0)))
    folds, density = make_folds(data, 10, 10, np.random.default_rng(0), thins), 2000 / data.n_pairs
    fitted = [np.full(len(fold.tied), fold.training.n_edges / fold.training.n_pairs) for fold in folds]
    summed = sum(fold.scores(chances).sum() for fold, chances in zip(folds, fitted, strict=True))
    assert summed == pytest.approx(
        2000 * np.log(density) + (data.n_pairs - 2000) * np.log1p(-density), rel=1e-5
    )


def test_options_hold():
    graph = planted_mmsb(200, 3, 12, directed=True).sample()
    result = fx.mmsb(graph, 3, structure="assortative", alpha=0.2, sparsity=0.5)
    assert len(set(result.blocks.to_numpy()[~np.eye(3, dtype=bool)])) == 1
    assert (result.alpha == 0.2).all()
    assert result.blocks.to_numpy() == pytest.approx(
        2 * fx.mmsb(graph, 3, structure="assortative", alpha=0.2).blocks.to_numpy()
    )
    assert sum(map(len, result.with_threshold(1).communities)) == 200
    with pytest.raises(fx.InputError, match="same members"):
        result.with_threshold(0)


@pytest.mark.parametrize("exact", [False, True])
def test_unobserved_ties_neither_count_nor_pass_for_absent(exact):
    model = planted_mmsb(200, 2, 30, directed=True, alpha=0.02)
    graph, silent = model.sample(), list(range(0, 200, 3))
    answers = fx.read(graph.edges[~graph.edges.source.isin(silent)], directed=True)
    whole, partial = (
        fx.mmsb(g, 2, exact=exact, unobserved=fx.Unobserved(senders=silent)) for g in (graph, answers)
    )
    assert whole.membership.equals(partial.membership)
    assert error(partial, model) < 0.05
    assert partial.blocks.max(axis=None) == pytest.approx(model.blocks.max(), rel=0.1)


@pytest.mark.usefixtures("threads_on_small_networks_too")
def test_workers_change_nothing():
    one, three = (fx.mmsb(fx.example("karate"), range(1, 4), workers=count) for count in (1, 3))
    assert one.membership.equals(three.membership)
    assert one.selection.equals(three.selection)


def test_a_fit_that_did_not_converge_says_so(monkeypatch):
    monkeypatch.setattr(inference, "MOST_SWEEPS", 1)
    monkeypatch.setattr(inference, "_SETTLED_NATS", -1)
    result = fx.mmsb(fx.example("karate"), 2)
    assert not result.converged
    assert "did not converge" in result.summary()


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("k", ["auto", 1, 3])
@pytest.mark.parametrize(
    "shape",
    [
        nx.empty_graph(4),
        nx.star_graph(12),
        nx.complete_graph(6),
        nx.path_graph(3),
        nx.DiGraph([(0, 1), (0, 2), (1, 2), (3, 3)]),
    ],
    ids=str,
)
def test_awkward_shapes_get_finite_memberships(shape, k, exact):
    result = fx.mmsb(shape, k, exact=exact)
    assert result.membership.sum(axis=1).to_numpy() == pytest.approx(1)
    assert np.isfinite(
        [result.log_likelihood, *result.trace, *result.intervals().iloc[:, 2:].to_numpy().flat]
    ).all()
    assert "nan" not in result.summary()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: MMSB(5, np.eye(2), alpha=0), "alpha must be above 0"),
        (lambda: MMSB(5, np.eye(2), sparsity=1), "below 1"),
        (lambda: MMSB([[0.5, 0.4]], np.eye(2)), "sum to 0.9"),
        (lambda: MMSB([[1.5, -0.5]], np.eye(2)), "not negative"),
        (lambda: MMSB([[0.5, 0.5]], np.eye(3)), "2 by 2"),
        (lambda: fx.mmsb(fx.example("sampson"), 3, sparsity=0.9), "29% of the pairs"),
        (lambda: fx.mmsb(fx.example("sampson"), start=MMSB(5, np.eye(2))), "none of the network's nodes"),
        (lambda: fx.mmsb([(0, 1)], 2, alpha=-1), "alpha must be above 0"),
        (lambda: fx.mmsb([(0, 1)], 2, sparsity=-0.1), "at least 0"),
        (lambda: fx.mmsb([(0, 1), (1, 2)], 3, start=[{0}, {1, 2}]), "start has 2 groups"),
    ],
)
def test_bad_parameters(make, message):
    with pytest.raises(fx.InputError, match=message):
        make()


def test_the_roles_most_alike_merge_first_and_never_across_sides():
    kinds = np.array([0, 1, 0, 2, 1, 0])
    blocks, sizes = (0.01 + np.eye(3))[np.ix_(kinds, kinds)], np.arange(1.0, 7)
    assert merged_roles(blocks, sizes, 0 * kinds, np.array([3])).tolist() == [0, 1, 0, 2, 1, 0]
    assert merged_roles(blocks, sizes, np.arange(6) // 3, np.array([2, 3])).tolist() == [0, 1, 0, 2, 3, 4]


def test_choosing_many_roles_takes_few_fresh_fits(monkeypatch):
    fresh, quick_fit = [], trials.quick_fit
    monkeypatch.setattr(trials, "quick_fit", lambda *given: fresh.append(given[1]) or quick_fit(*given))
    result = fx.mmsb(planted_mmsb(450, 9, 26, alpha=0.03, contrast=60).sample())
    assert result.k == 9 and {8, 10} <= set(result.selection.k) and len(fresh) <= 3


@pytest.mark.parametrize("guess", [1, 12])
def test_a_wrong_guess_at_k_costs_only_time(guess):
    graph = planted_mmsb(400, 6, 26, alpha=0.03, contrast=60).sample()
    method = replace(METHOD, guess_k=lambda *_: guess)
    assert run_method(method, graph, method.options(), Run()).k == 6


def test_roles_are_the_same_under_any_names_but_not_once_merged_or_split():
    labels = np.arange(40) // 10
    start = sparse.csr_array(np.eye(4)[labels])
    assert racing.has_same_roles(start, np.roll(3 - labels, 1))
    assert not racing.has_same_roles(start, np.maximum(labels, 1))
    assert not racing.has_same_roles(start, np.roll(labels, 5))


def test_a_search_that_its_budget_stopped_says_so(monkeypatch):
    graph = fx.read(nx.caveman_graph(40, 5))
    monkeypatch.setattr(choosing, "_AFFORDABLE_CELLS", 6 * graph.n_nodes)
    result = run_method(replace(METHOD, guess_k=lambda *_: 1), graph, METHOD.options(), Run())
    assert result.k == 6 and "the most that was tried" in result.summary()


def test_a_fresh_fit_that_predicts_better_replaces_a_merged_one_of_higher_bic():
    merged, fresh = (Trial(0.0, bic, np.array([score]), np.empty(0)) for bic, score in ((0, -50), (-9, -20)))
    setting = choosing.Setting(METHOD, None, METHOD.options(), Run(), [None])
    selection = choosing._Selection(
        setting, "guarded", lambda jobs: [fresh] * len(jobs), 1, {}, {5: [merged]}
    )
    selection.refit_afresh(5)
    assert (selection._total(5), selection.judged[5].bic) == (-20, 0)


@pytest.mark.parametrize("corrected", [False, True])
def test_dropping_starts_ends_as_high_as_running_them_all(corrected, monkeypatch):
    graph = with_hubs(3, 30, 30, 0.8, 0).sample(0)
    quick = fx.mmsb(graph, 3, degree_corrected=corrected)
    monkeypatch.setattr(racing, "has_same_roles", lambda *_: False)
    monkeypatch.setattr(racing, "_challenge", lambda fit, _, sweeps: fit.warm_up(sweeps))
    assert quick.trace.iloc[-1] == pytest.approx(
        fx.mmsb(graph, 3, degree_corrected=corrected).trace.iloc[-1], rel=2e-3
    )
