import itertools
from pathlib import Path

import naive
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import factions as fx
from factions.graph.observed import observe, with_unobserved
from factions.jit.kernel import kernel
from factions.methods.affiliation import climbing, lists, proposals
from factions.methods.affiliation.editing import Editor
from factions.methods.affiliation.gains import best_scale, tie_gain
from factions.methods.affiliation.prices import Code, Cover
from factions.methods.affiliation.problem import new_problem
from factions.methods.affiliation.strengths import StrengthLaw, learn_law, parameter_price
from factions.methods.affiliation.sweeping import swept
from factions.methods.affiliation.weights import N_GRADES, fit_tilt
from factions.models import AGM, SBM, BigCLAM, planted_agm, planted_bigclam

both = pytest.mark.parametrize("method", [fx.agm, fx.bigclam], ids=["agm", "bigclam"])
A, B, C = set(range(30)), set(range(24, 54)), set(range(60, 90))
THREE = AGM([A, B, C], [0.7, 0.6, 0.5], epsilon=0.002, nodes=range(100)).sample()


@pytest.mark.parametrize(
    ("move", "start", "others"),
    [
        ("add a node", [A - {0, 1, 25}, B, C], ()),
        ("remove a node", [A | {70, 71}, B, C], ()),
        ("merges", [set(range(15)), set(range(15, 30)), B, C], ("splits", "additions")),
        ("splits", [A | C, B], ("merges", "additions")),
        ("deletions", [A, B, C, set(range(60, 70))], ("merges", "splits", "additions")),
        ("additions", [A, B], ("merges", "splits")),
    ],
)
def test_each_move_is_enough_and_is_needed(move, start, others, monkeypatch):
    def fit(*disabled):
        with monkeypatch.context() as patch:
            for name in disabled:
                if name == "deletions":
                    patch.setattr(climbing, "_SLIGHT", -np.inf)
                if name == "swept":
                    patch.setattr(climbing, name, lambda editor, communities, *_: communities)
                else:
                    owner = climbing if hasattr(climbing, name) else proposals
                    patch.setattr(owner, name, lambda *_: lists.NO_MOVES)
            return set(fx.agm(THREE, range(1, 9), start=start).communities)

    truth = {frozenset(A), frozenset(B), frozenset(C)}
    whole_moves = ("merges", "splits", "additions", "deletions")
    if "node" in move:
        assert fit(*whole_moves) == truth != fit(*whole_moves, "swept")
    else:
        assert fit(*others, "swept") == truth != fit(*others, "swept", move)


@kernel
def gain_at_best(rates, shape, floor, mass):
    scale = best_scale(rates, shape, floor, 2, mass, 0.3, 50.0)
    return scale, tie_gain(rates, shape, floor, 2, scale)


@pytest.mark.parametrize("seed", range(10))
def test_the_vector_arithmetic_agrees_with_numpy(seed):
    random = np.random.default_rng(seed)
    rates = (10 ** random.uniform(-9, 1.4, 32)).astype(np.float32)
    shape = random.uniform(0.05, 1, 32).astype(np.float32)
    floor = (10 ** random.uniform(-6, -1, 32)).astype(np.float32)
    mass = float(shape.sum() * 10 ** random.uniform(0, 3))

    def gain(scale):
        before = rates.astype(float)
        return np.log((np.expm1(before + scale * shape) + floor) / (np.expm1(before) + floor)).sum()

    scale, found = gain_at_best(rates, shape, floor, mass)
    assert found == pytest.approx(gain(scale), rel=1e-4)
    assert (
        found - scale * mass > max(gain(rival) - rival * mass for rival in np.geomspace(1e-5, 50, 400)) - 0.01
    )


@pytest.mark.parametrize("two_mode", [False, True])
@pytest.mark.parametrize("corrected", [False, True])
@pytest.mark.parametrize("soft", [False, True])
def test_gains_equal_the_change_in_a_brute_force_objective(soft, corrected, two_mode):
    random, edges = np.random.default_rng(0), THREE.edges
    if two_mode:
        edges = edges[(edges.source + edges.target) % 2 == 1].apply(sorted, axis=1, key=lambda node: node % 2)
        edges = pd.DataFrame(edges.tolist(), columns=["source", "target"])
    is_inside = (edges.max(axis=1) < 32) | (edges.min(axis=1) >= 25)
    graph = fx.read(edges.assign(weight=random.lognormal(3 * is_inside)), two_mode=two_mode)
    graph = with_unobserved(graph, fx.Unobserved(pairs=random.choice(graph.nodes, (300, 2))))
    problem = new_problem(observe(graph), soft, corrected)
    editor = Editor(problem, problem.forms[0], random)
    nodes = np.r_[0:15, 10:32, 25:80]
    start = lists.unweighted(np.array([15, 22, 55]), nodes)._replace(strengths=editor.network.scale[nodes])
    editor.reset(editor.fitted(start)[0])

    def objective(communities):
        return naive.affiliation_objective(editor, communities)

    for _ in range(8):
        editor.refit_rates()
    moves = lists.together(
        proposals.deletions(editor), proposals.merges(editor), proposals.splits_and_additions(editor, 3)
    )
    before, shapes = objective(editor.listed()), set()
    for move in moves.best_first():
        (gain,), (removed,), added = moves.taken(np.array([move]))
        kept = editor.listed().taken(np.setdiff1d(editor.numbers, removed))
        assert gain == pytest.approx(objective(lists.joined(kept, added.at_least(1))) - before, abs=0.05)
        shapes.add((editor.k - kept.k, added.at_least(1).k))
    assert shapes >= {(1, 0), (2, 1), (1, 2)}
    assert objective(swept(editor, editor.listed(), 1).at_least(2)) > before

    # Moves that are made, refused or exchanged leave the rates of the communities that then stand.
    is_deletion = moves.added.sizes[::2] == 0
    queue = moves.best_first()
    editor.apply(moves, queue[moves.gain[queue] < 0])
    assert editor.k == 3
    promising = moves._replace(gain=np.ones(len(moves.gain)))
    editor.apply(promising, queue[~is_deletion[queue]], partners=queue[is_deletion[queue]])
    assert objective(editor.listed()) >= before
    editor.apply(moves, queue, slack=np.inf)
    rows = editor.listed().matrix(graph.n_nodes).toarray()
    assert editor.rates == pytest.approx((rows @ rows.T)[tuple(problem.ends)], abs=1e-5)


def test_each_community_is_offered_the_partner_that_shares_most_of_its_ties():
    random, problem = np.random.default_rng(0), new_problem(observe(THREE), True, False)
    strengths = random.random((THREE.n_nodes, 12)) * (random.random((THREE.n_nodes, 12)) < 0.2)
    editor = Editor(problem, problem.forms[0], random, lists.of_matrix(sparse.csr_array(strengths)))
    between = strengths.T @ problem.ties @ strengths
    affinity = between / np.sqrt(np.outer(between.diagonal(), between.diagonal())) * (1 - np.eye(12))
    expected = {tuple(sorted(pair)) for pair in enumerate(affinity.argmax(axis=1))}
    assert sorted(map(tuple, proposals.merges(editor).removed)) == sorted(expected)


@both
@pytest.mark.parametrize("k", ["auto", 12])
@pytest.mark.parametrize("planted", [planted_agm, planted_bigclam])
def test_planted_communities_are_recovered(planted, k, method):
    graph = planted(1200, 12, 30, overlap=0.6).sample()
    result = method(graph, k)
    assert (result.k, result.converged) == (12, True)
    assert fx.score(result, graph.truth, covered_only=False).f1 > 0.96
    assert result.trace.is_monotonic_increasing
    assert result.log_likelihood == pytest.approx(result.model.log_likelihood(graph))


@pytest.mark.parametrize(("k", "is_firm"), [(2, False), (3, True), (4, False)])
def test_a_large_network_forces_moves_unless_its_communities_are_firm(k, is_firm, monkeypatch):
    expected, forced, force = fx.bigclam(THREE, k).communities, [], climbing.Climb._force
    monkeypatch.setattr(climbing, "_SMALL_NETWORK", 0)
    monkeypatch.setattr(
        climbing.Climb, "_force", lambda *given, **named: forced.append(force(*given, **named))
    )
    assert fx.bigclam(THREE, k).communities == expected
    assert (not forced) == is_firm


def test_p_and_epsilon_are_maximum_likelihood():
    result = fx.agm(THREE)
    assert result.p.tolist() == pytest.approx([0.7, 0.6, 0.5], abs=0.06)
    for p, epsilon in ((1.02, 1), (0.98, 1), (1, 1.1), (1, 0.9)):
        rival = AGM(result.communities, result.p * p, epsilon=result.epsilon * epsilon, nodes=THREE.nodes)
        assert rival.log_likelihood(THREE) < result.log_likelihood
    assert (set(result.shared), set(result.unassigned)) == (A & B, set(range(100)) - A - B - C)
    assert (result.labels[list(result.unassigned)] == -1).all()


@pytest.mark.parametrize("across", [0, 1])
def test_the_law_of_strengths_follows_each_members_divergence(across):
    random, n_nodes = np.random.default_rng(0), THREE.n_nodes
    side, shape = np.arange(n_nodes) % 2 * across, random.uniform(0.5, 2, n_nodes)
    network = new_problem(observe(THREE), True).network._replace(side=side, across=across)
    strengths, gain = random.uniform(0.1, 1.5, n_nodes).astype(np.float32), 0.0
    for node in range(n_nodes):
        peers, partners = side == side[node], side == side[node] ^ across
        held = shape[node] * strengths[peers].sum() / shape[peers].sum()
        free, held = (np.exp(-each * strengths[partners].mean()) for each in (strengths[node], held))
        gain += (partners.sum() - 1 + across) * stats.entropy([free, 1 - free], [held, 1 - held])
    everyone = lists.packed([lists.Community(np.arange(n_nodes, dtype=np.uint32), strengths)])
    assert learn_law(everyone, network, [shape]).prices[0] == pytest.approx(
        parameter_price(gain / n_nodes), rel=1e-4
    )


def test_the_tilt_recovers_a_planted_curve():
    n_ties, scores = np.full(N_GRADES, 1e4), stats.norm.ppf((np.arange(N_GRADES) + 0.5) / N_GRADES)
    assert fit_tilt(n_ties, n_ties / (1 + np.exp(0.7 + 1.5 * scores))).slope == pytest.approx(1.5, abs=1e-3)


def test_bigclam_recovers_strengths():
    model = planted_bigclam(400, 2, 70, overlap=0.2)
    found = fx.bigclam(model.sample(), 2).model.strengths.to_numpy()
    assert min(np.abs(order - model.strengths.to_numpy()).mean() for order in (found, found[:, ::-1])) < 0.05


def test_bigclam_uses_weights():
    graph = SBM([30, 30], [[2, 0], [0, 2]], family="lognormal", sd=0.2).sample()
    assert fx.score(fx.bigclam(graph), graph.truth, covered_only=False).f1 == 1
    assert "Weights were set aside" in fx.agm(graph).summary()


def test_a_threshold_changes_members_but_not_the_fit():
    result = fx.bigclam(fx.example("lesmis"))
    strict = result.with_threshold(0.3)
    kept = {frozenset(column.index[column >= 0.3]) for _, column in result.membership.items()} - {frozenset()}
    assert set(strict.communities) == kept
    assert strict.log_likelihood == pytest.approx(result.log_likelihood)
    assert strict.membership.to_numpy() == pytest.approx(
        1 - np.exp(-(strict.model.strengths.iloc[:, : strict.k].to_numpy() ** 2))
    )
    assert result.with_threshold(1).k == 0
    assert strict.with_threshold(result.threshold).communities == result.communities


@both
@pytest.mark.parametrize("seed", range(4))
def test_random_graphs_have_nothing(method, seed):
    propensity = np.minimum(np.random.default_rng(seed).pareto(1.5, 500) + 1, 20)
    skewed = SBM([500], [[0.02]], propensity=propensity / propensity.mean()).sample(seed)
    for graph in (
        nx.gnp_random_graph(40, 0.3, seed + 6),
        nx.gnm_random_graph(100, 200, seed),
        nx.gnm_random_graph(600, 6000, seed),
        skewed,
    ):
        result = method(graph)
        assert (result.k, set(result.labels)) == (0, {-1})
        assert "no structure" in result.summary()


@both
def test_unobserved_pairs_are_not_absent_ties(method):
    graph = AGM([set(range(60))], 0.6, nodes=range(200), epsilon=0.005).sample()
    gap = set(itertools.product(range(30), range(30, 60)))
    holed = fx.read(
        [edge for edge in graph.edges.itertuples(index=False) if edge not in gap or sum(edge) % 6 == 0]
    )
    assert method(holed).k > 1
    hidden = fx.Unobserved(pairs=[pair for pair in gap if sum(pair) % 6])
    assert method(holed, unobserved=hidden).communities == (set(range(60)),)


@both
@pytest.mark.parametrize("k", ["auto", 1, 3])
@pytest.mark.parametrize(
    "shape",
    [
        nx.empty_graph(4),
        nx.star_graph(20),
        nx.complete_graph(8),
        nx.path_graph(3),
        nx.disjoint_union_all([nx.complete_graph(6), nx.complete_graph(6), nx.empty_graph(3)]),
        nx.DiGraph([(0, 1), (1, 0), (1, 2), (3, 3)]),
    ],
    ids=str,
)
def test_awkward_shapes(shape, k, method):
    result = method(shape, k)
    assert all(result.communities)
    assert len(set(result.communities)) == result.k <= (9 if k == "auto" else k)
    assert set(result.to_frame().node) == set(shape)
    assert np.isfinite(result.log_likelihood)
    assert "nan" not in result.summary()


def test_bigclam_keeps_communities_that_the_agms_code_proves():
    karate = fx.example("karate")
    result = fx.bigclam(karate)
    assert 2 <= result.k <= 4
    assert pd.crosstab(result.labels, karate.attributes["club"]).max(axis=1).sum() >= 31
    assert fx.bigclam(nx.expected_degree_graph(karate.degrees, seed=0, selfloops=False)).k == 0


@both
def test_small_cliques_and_the_karate_club(method):
    cliques = nx.disjoint_union_all([nx.complete_graph(6), nx.complete_graph(6), nx.empty_graph(3)])
    assert method(cliques).communities == method(cliques, 2).communities == (set(range(6)), set(range(6, 12)))
    assert fx.score(method(fx.example("karate"), 2), fx.example("karate").truth, covered_only=False).f1 > 0.85


@both
def test_more_communities_than_the_data_support(method):
    result = method(THREE, 7)
    assert result.k == 7
    assert "kept only to reach the number asked for" in result.summary()


@both
@pytest.mark.usefixtures("threads_on_small_networks_too")
def test_threads_change_nothing(method):
    graph = planted_bigclam(10_000, 50, 22).sample()
    one, three = (method(graph, 50, workers=count) for count in (1, 3))
    assert one.to_frame().equals(three.to_frame())
    assert fx.score(one, graph.truth, covered_only=False).f1 > 0.97


def test_one_community_to_a_line(shell):
    shell("generate", "agm", "-n", 300, "-k", 3, "-o", "net.csv")
    shell("bigclam", "net.csv", "-o", "found.txt")
    lines = Path("found.txt").read_text().splitlines()
    assert tuple(set(line.split("\t")) for line in lines) == fx.bigclam("net.csv").communities
    assert fx.score("found.txt", "net-truth.csv", covered_only=False).f1 > 0.95


@both
@pytest.mark.parametrize(("n", "density"), [(20, 0.8), (60, 0.8), (60, 0.95), (150, 0.8), (20, 1)])
def test_a_dense_random_graph_has_no_communities(n, density, method):
    graph = nx.gnp_random_graph(n, density, seed=1)
    result = method(graph)
    assert result.k == 0
    chances = result.model.edge_probability(itertools.combinations(graph, 2))
    assert chances.mean() == pytest.approx(nx.density(graph), abs=0.01)


@both
@pytest.mark.parametrize("k", ["auto", 2])
@pytest.mark.parametrize("size", [20, 30, 40])
def test_cliques_that_share_half_their_members(size, k, method):
    cliques = {frozenset(range(size)), frozenset(range(size // 2, size // 2 + size))}
    ties = {pair for clique in cliques for pair in itertools.combinations(sorted(clique), 2)}
    assert set(method(sorted(ties), k).communities) == cliques


def cliques(count, size):
    return [
        (size * number + one, size * number + other)
        for number in range(count)
        for one, other in itertools.combinations(range(size), 2)
    ]


def four_groups(seed, inside=0.8, spread=0.0):
    """Of 60 nodes each, or none if a quarter of the ties are inside."""
    random, group = np.random.default_rng(seed), np.arange(240) % 4
    size = random.lognormal(0, spread, 240)
    rates = np.where(group[:, None] == group, inside, (1 - inside) / 3) * np.outer(size, size)
    pairs = np.argwhere(np.triu(random.random(rates.shape) < rates * 20 * 240 / rates.sum(), 1))
    return pd.DataFrame(pairs, columns=["source", "target"])


def agreement(result):
    return fx.score(
        (result.labels.loc[range(240)] + 1).to_dict(), {node: node % 4 for node in range(240)}
    ).ari


@both
@pytest.mark.parametrize(("count", "size"), [(200, 3), (10, 3), (30, 4)])
def test_small_separate_cliques_are_a_community_each(count, size, method):
    expected = {frozenset(range(first, first + size)) for first in range(0, count * size, size)}
    assert set(method(cliques(count, size)).communities) == expected


@both
def test_a_clique_beside_a_large_star_is_the_only_community(method):
    assert method(cliques(1, 12) + [(12, 13 + leaf) for leaf in range(6000)]).communities == (set(range(12)),)


def test_a_node_tied_to_everyone_leaves_the_others_their_degrees():
    graph = nx.gnm_random_graph(2000, 2000, 0)
    graph.add_edges_from((2000, node) for node in range(2000))
    problem = new_problem(observe(fx.read(graph)), soft=True)
    assert problem.best_without_communities.corrected
    exposure = problem.form(corrected=True).exposure
    chances = -np.expm1(-exposure.alone.rate * np.outer(exposure.propensity, exposure.propensity))
    assert chances.sum(axis=1) - chances.diagonal() == pytest.approx(problem.degrees, rel=0.05, abs=0.3)


@both
def test_isolated_nodes_change_nothing_and_may_still_be_tied(method):
    plain, padded = (method(fx.read(four_groups(0), nodes=list(range(n)))) for n in (240, 960))
    assert agreement(plain) > 0.95 and agreement(padded) > 0.95
    assert padded.epsilon == pytest.approx(plain.epsilon, rel=0.05)
    assert 0 < padded.model.edge_probability([(0, 900)])[0] < 1e-4
    assert padded.model.sample().n_edges == pytest.approx(padded.graph.n_edges, rel=0.08)
    assert method(fx.read(four_groups(0, 0.25), nodes=list(range(960)))).k == 0


@both
def test_hubs_neither_spoil_communities_nor_join_them_all(method):
    result = method(four_groups(0, spread=0.7))
    assert result.degree_corrected and "own propensity" in result.summary()
    assert result.k == 4 and agreement(result) > 0.9 and len(result.shared) < 4
    assert not method(four_groups(0, spread=0.7), 4, degree_corrected=False).degree_corrected


@pytest.mark.parametrize("kind", ["skewed", "busy people"])
def test_weights_that_ignore_communities_neither_make_nor_hide_them(kind):
    random = np.random.default_rng(0)
    activity = random.lognormal(0, 1, 240)

    def fit(ties):
        counts = 1 + random.poisson(3 * activity[ties.to_numpy()].prod(axis=1))
        return fx.bigclam(
            ties.assign(weight=random.lognormal(0, 1.5, len(ties)) if kind == "skewed" else counts)
        )

    result = fit(four_groups(1))
    assert (result.k, result.weight_effect, fit(four_groups(1, 0.25)).k) == (4, 0, 0)
    assert agreement(result) > 0.95 and "Weights were set aside" in result.summary()


def test_confidences_tell_small_communities_from_stray_ties():
    random, real = np.random.default_rng(0), cliques(40, 4)
    stray = sorted(
        {(one, other) for one, other in np.sort(random.integers(300, size=(900, 2))) if other - one > 3}
    )
    ties = pd.DataFrame(real + stray, columns=["source", "target"])
    scores = np.r_[random.uniform(0.6, 1, len(real)), random.uniform(0.1, 0.7, len(stray))]
    result = fx.bigclam(ties.assign(weight=scores))
    truth = [set(range(first, first + 4)) for first in range(0, 160, 4)]
    assert result.weight_effect > 1 and fx.score(result, truth, covered_only=False).f1 > 0.9


@both
def test_communities_join_two_sides(method):
    def fit(inside):
        ties = four_groups(0, inside)
        return method(fx.read(ties[(ties.source < 120) & (ties.target >= 120)], two_mode=True))

    result = fit(0.9)
    assert (result.k, fit(0.25).k) == (4, 0)
    assert all(min(community) < 120 <= max(community) for community in result.communities)
    assert result.model.edge_probability([(0, 4)])[0] == 0
    assert result.model.sample().n_edges == pytest.approx(result.graph.n_edges, rel=0.1)
    suggested = fx.suggest_edges(result, 50)
    assert (suggested.source_side != suggested.target_side).all()


@both
@pytest.mark.parametrize("k", ["auto", 3])
def test_pins_that_the_ties_contradict_cost_only_their_nodes(method, k):
    graph = SBM([70, 70, 70], 0.02 + 0.23 * np.eye(3)).sample()
    result = method(graph, k, prior=fx.Prior(members={0: "a", 1: "b", 2: "c"}))
    assert fx.score(result.labels[3:].to_dict(), {node: node // 70 for node in range(3, 210)}).ari == 1
    assert sorted(map(len, result.communities)) == pytest.approx([70, 71, 71], abs=1)
    assert all(node in result.communities[result.names.index(name)] for node, name in enumerate("abc"))
    assert "disagree with the prior about 2 of its nodes" in result.summary()


def test_the_prices_are_the_changes_in_the_length_of_the_code():
    code, sizes = Code(5000, 4000), np.random.default_rng(0).integers(3, 30, 250)
    strengths = StrengthLaw(*np.zeros((3, 1)))
    listing, rebate = code.prices(cover := Cover(sizes, 3000, strengths))
    for size, n_new in (3, 3), (8, 0), (20, 10):
        rise = code.length(Cover(np.append(sizes, size), 3000 + n_new, strengths)) - code.length(cover)
        assert listing[size] - n_new * rebate == pytest.approx(rise, abs=0.3)


@pytest.mark.parametrize("two_mode", [False, True])
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("kind", ["agm", "bigclam"])
def test_models_with_propensities_agree_with_their_pairs(kind, directed, two_mode):
    random = np.random.default_rng(0)
    shared = {"epsilon": 0.05, "propensity": random.lognormal(0, 0.7, 40), "directed": directed}
    if kind == "agm":
        model = AGM([set(range(20)), set(range(15, 32))], [0.5, 0.3], nodes=40, **shared)
    else:
        model = BigCLAM(random.random((40, 2)) * (random.random((40, 2)) < 0.5), **shared)
    model = model.with_sides({node: node % 2 for node in range(40)}) if two_mode else model
    pairs = list((itertools.permutations if directed else itertools.combinations)(range(40), 2))
    graph, chances = model.sample(), model.edge_probability(pairs)
    tied = set(zip(graph.sources.tolist(), graph.targets.tolist(), strict=True))
    expected = np.log(np.where([pair in tied for pair in pairs], chances, 1 - chances)).sum()
    assert model.log_likelihood(graph) == pytest.approx(expected)
    assert np.mean([model.sample(seed).n_edges for seed in range(20)]) == pytest.approx(
        chances.sum(), rel=0.06
    )


@pytest.mark.parametrize("seed", range(4))
def test_busy_hubs_are_no_community(seed):
    random, ties = np.random.default_rng(seed), four_groups(seed, 0.25, spread=0.8)
    activity = random.lognormal(0, 1, 240) * np.bincount(ties.to_numpy().ravel(), minlength=240) ** 0.5
    assert fx.bigclam(ties.assign(weight=1 + random.poisson(activity[ties.to_numpy()].prod(axis=1)))).k == 0
