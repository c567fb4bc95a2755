import json

import numpy as np
import pytest
from scipy.optimize import minimize

import factions as fx
from factions.fitting.choosing import held_out_chances, training_graph
from factions.fitting.heldout import make_folds
from factions.graph.observed import observe
from factions.models import MMSB, SBM, planted_mmsb, planted_partition, planted_sbm
from factions.priors.knowledge import resolve
from factions.priors.prior import PATTERNS, Prior

every_model = pytest.mark.parametrize(
    "method", [fx.sbm, fx.mmsb, fx.agm, fx.bigclam], ids=lambda method: method.__name__
)
block_models = pytest.mark.parametrize("method", [fx.sbm, fx.mmsb], ids=["sbm", "mmsb"])
CLEAR = planted_sbm(150, 3, 24, contrast=25).sample()  # nodes 0-49, 50-99 and 100-149
ANCHORS = {100: "c", 101: "c", 0: "a", 1: "a", 50: "b", 51: "b"}


@every_model
def test_pins_and_exclusions_hold_and_name_the_groups(method, tmp_path):
    result = method(CLEAR, prior=Prior(members=ANCHORS | {2: "b"}, excluded={60: "b"}))
    assert result.names == ("c", "a", "b")
    c, a, b = result.communities
    assert (2 in b, 60 in b, 25 in a, 125 in c) == (True, False, True, True)
    if method in (fx.sbm, fx.mmsb):
        assert (result.membership.loc[2, "b"], result.membership.loc[60, "b"]) == (1, 0)
    assert "2 (ties suggest a)" in result.summary()
    assert "60 (ties suggest b)" in result.summary()
    result.save(tmp_path / "saved")
    copy = fx.load(tmp_path / "saved")
    assert (copy.summary(), copy.settings) == (result.summary(), result.settings)
    assert "disagree" not in method(CLEAR, prior=Prior(members=ANCHORS)).summary()


@every_model
def test_a_stronger_belief_moves_the_fit_further(method):
    def share(strength):
        prior = Prior(k=3, members=ANCHORS | {2: "b"}, strength={2: strength})
        return method(CLEAR, prior=prior).membership.loc[2, "b"]

    weak, strong = share(0.3), share(400)
    assert weak < 0.1  # the ties overrule it
    assert strong > weak + (0.02 if method is fx.bigclam else 0.8)


def test_pinning_the_two_leaders_finds_the_two_clubs():
    karate = fx.example("karate")
    result = fx.sbm(karate, prior=Prior(members={0: "Mr. Hi", 33: "Officer"}))
    assert sum(result.names[label] == karate.truth[node] for node, label in result.labels.items()) >= 32


def test_pooled_undirected_blocks_equal_the_density():
    result = fx.sbm(CLEAR, prior=Prior(members=CLEAR.truth, pattern="disassortative"))
    assert result.blocks.to_numpy() == pytest.approx(CLEAR.n_edges / (150 * 149 / 2))


def test_a_given_coupling_keeps_its_order():
    weights = [[5, 1, 1], [1, 2, 1], [1, 1, 9]]
    assert fx.mmsb(
        fx.example("sampson"), prior=Prior(role_coupling=weights)
    ).role_coupling.to_numpy() == pytest.approx(np.array(weights))


def test_stability_refits_at_the_priors_k():
    result = fx.agm(fx.example("karate"), prior=Prior(k=list("abcdef")))
    assert len(fx.stability(result, runs=2).runs) == 4


def test_a_partial_vector_fixes_only_its_own_shares():
    result = fx.mmsb(CLEAR, prior=Prior(members=ANCHORS | {2: {"b": 0.3}, 3: {"a": 0.5, "c": 0.5}}))
    assert result.membership.loc[2].tolist() == pytest.approx([0, 0.7, 0.3], abs=0.01)
    assert (result.membership.loc[2, "b"], *result.membership.loc[3]) == (0.3, 0.5, 0.5, 0)
    assert result.intervals().query("node == 3").eval("high - low").max() == 0


def test_pins_reveal_groups_below_the_detectability_limit():
    graph = planted_partition(4000, 2, 8, 0.9 * 2 * 8**0.5).sample()
    result = fx.sbm(graph, prior=Prior(members={node: graph.truth[node] for node in range(0, 4000, 10)}))
    assert np.mean([label == graph.truth[node] for node, label in result.labels.items() if node % 10]) > 0.65


@block_models
def test_fixed_cells_hold_and_believed_ones_pull(method):
    def blocks(**options):
        return method(CLEAR, prior=Prior(members=ANCHORS, blocks={("a", "b"): 0.06}, **options)).blocks

    free = method(CLEAR, prior=Prior(members=ANCHORS)).blocks
    assert blocks().loc["b", "a"] == 0.06
    assert blocks().loc["c", "c"] == pytest.approx(free.loc["c", "c"], abs=0.03)
    assert (
        free.loc["a", "b"]
        < blocks(block_strength=300).loc["a", "b"]
        < blocks(block_strength=30_000).loc["a", "b"]
        < 0.06
    )
    assert (
        "a to b is 0.06 under the prior"
        in method(CLEAR, prior=Prior(members=ANCHORS, blocks={("a", "b"): 0.06})).summary()
    )


@block_models
def test_a_matrix_sets_k_and_the_order(method):
    graph = SBM([30, 90], [[0.7, 0.02], [0.02, 0.2]]).sample()
    result = method(graph, prior=Prior(blocks=[[0.7, None], [None, np.nan]]))
    assert result.labels.tolist() == [0] * 30 + [1] * 90
    assert result.model.edge_probability([(1, 2)])[0] == pytest.approx(0.7, abs=0.05)


@block_models
@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_pattern_is_a_constraint(method, pattern):
    graph = planted_sbm(240, 3, 60, pattern="ordered").sample()
    result = method(graph, 3, prior=Prior(pattern=pattern))
    blocks, slack = result.blocks.to_numpy(), 1e-6
    rows = [(row, blocks[row]) for row in range(result.k)]
    holds = {
        "assortative": all(cells[row] >= cells.max() - slack for row, cells in rows),
        "disassortative": all(cells[row] <= cells.min() + slack for row, cells in rows),
        "ordered": all(
            (np.diff(cells[row:]) <= slack).all() and (np.diff(cells[: row + 1]) >= -slack).all()
            for row, cells in rows
        ),
        "core-periphery": (np.diff(blocks) <= slack).all(),
    }
    assert holds[pattern]
    if pattern == "ordered":
        assert fx.score(result, graph.truth).nmi > 0.9


def test_the_constrained_blocks_are_the_likeliest():
    random = np.random.default_rng(0)
    pairs = random.integers(50, 500, (3, 3)).astype(float)
    ties = pairs * random.uniform(0.1, 0.6, (3, 3))
    found = resolve(Prior(pattern="core-periphery"), CLEAR.ids, 3, True).constrain(ties, pairs)
    falls = {
        "type": "ineq",
        "fun": lambda cells: (
            -np.r_[np.diff(cells.reshape(3, 3)).ravel(), np.diff(cells.reshape(3, 3).T).ravel()]
        ),
    }
    best = minimize(
        lambda cells: (
            -(ties.ravel() * np.log(cells) + (pairs - ties).ravel() * np.log1p(-cells)).sum() / 1000
        ),
        np.full(9, 0.3),
        constraints=falls,
        bounds=[(0.01, 0.99)] * 9,
        tol=1e-12,
    )
    assert found.ravel() == pytest.approx(best.x, abs=1e-4)


@every_model
def test_k_from_a_prior_or_a_criterion(method):
    assert method(CLEAR, prior=Prior(k={2: 1, 3: 1, 5: 1})).k == 3
    assert method(CLEAR, prior=Prior(k={3: 1e-300, 4: 1e300})).k == 4
    assert method(CLEAR, prior=Prior(k=range(1, 3))).k == 2
    for criterion in ("bic", "cv"):
        result = method(CLEAR, range(2, 4), criterion=criterion, restarts=1)
        assert (result.k, result.selection.k.tolist()) == (3, [2, 3])


def test_coupled_roles_in_the_model():
    rows, blocks, weights = (
        np.array([[1, 0], [0.5, 0.5], [0.2, 0.8]]),
        np.array([[0.03, 0.002], [0.002, 0.02]]),
        np.exp(np.eye(2)),
    )
    expected = rows @ (weights * blocks) @ rows.T / (rows @ weights @ rows.T)
    kinds = np.repeat(range(3), 400)
    for scale in (0.3, 20):
        model = MMSB(rows[kinds], blocks * scale, role_coupling=1, directed=True)
        assert model.edge_probability([(400, 800)]) == pytest.approx(scale * expected[1, 2])
        graph, counts = model.sample(), np.zeros((3, 3))
        np.add.at(counts, (kinds[graph.sources], kinds[graph.targets]), 1)
        assert counts / 160_000 == pytest.approx(scale * expected, rel=0.15)
    untied = 160_000 - 400 * np.eye(3) - counts
    assert model.log_likelihood(graph) == pytest.approx(
        (counts * np.log(20 * expected) + untied * np.log1p(-20 * expected)).sum()
    )


def test_coupled_data_are_predicted_better_by_the_coupled_model():
    graph = planted_mmsb(240, 4, 25, alpha=0.2, contrast=60, prior=Prior(role_coupling=3)).sample()
    fold = make_folds(observe(graph), 5, 1, np.random.default_rng(0))[0]
    fits = [
        fx.mmsb(training_graph(graph, fold), 4, prior=Prior(role_coupling=coupling), restarts=1)
        for coupling in (None, 0, 3, "estimate", "estimate-matrix")
    ]
    plain, uncoupled, *coupled = (fold.scores(held_out_chances(fit, fold)).sum() for fit in fits)
    assert fits[0].membership.equals(fits[1].membership)
    assert plain == uncoupled < min(coupled)
    assert 0.9 < np.log(fits[3].role_coupling.iloc[0, 0]) < 6


@pytest.mark.parametrize(
    "planted", [planted_sbm, planted_mmsb, fx.models.planted_agm, fx.models.planted_bigclam]
)
def test_models_keep_what_is_known(planted):
    truth = planted(90, 3, 8, prior=Prior(members={0: 2, 89: 0}, excluded={1: [0, 1]})).sample().truth
    groups = (
        [{node for node in truth if truth[node] == group} for group in range(3)]
        if planted is planted_sbm
        else truth
    )
    assert (0 in groups[2], 89 in groups[0], 1 in groups[0] | groups[1]) == (True, True, False)


def test_a_model_draws_the_rest():
    prior = Prior(k=["x", "y"], members={0: "y"}, blocks={("x", "y"): 0.25})
    first, second = (SBM(60, np.eye(2) / 2, prior=prior, seed=seed) for seed in (0, 1))
    assert (first.groups[0], second.groups[0], first.blocks.tolist()) == (
        "y",
        "y",
        [[0.5, 0.25], [0.25, 0.5]],
    )
    assert not first.groups.equals(second.groups)


@pytest.mark.parametrize(
    "method", [fx.girvan_newman, fx.sbm, fx.mmsb, fx.agm, fx.bigclam], ids=lambda method: method.__name__
)
def test_align(method):
    result = method(CLEAR, 3)
    aligned = result.align({node: "zyx"[group] for node, group in CLEAR.truth.items() if group < 2})
    assert (aligned.names, aligned.labels[[60, 5, 120]].tolist()) == (("y", "z", 2), [0, 1, 2])
    assert set(aligned.communities) == set(result.communities)
    assert aligned.align(result).membership.equals(result.membership)
    assert aligned.to_frame().query("node == 5").community.tolist() == ["z"]


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        (fx.sbm, {"members": {999: "a"}}, "names '999'"),
        (fx.sbm, {"k": ["a", "b"], "members": {0: "z"}}, "unknown group 'z'"),
        (fx.sbm, {"members": {0: "a"}, "excluded": {1: "z"}}, "unknown group 'z'"),
        (fx.sbm, {"k": 2, "members": ANCHORS}, "names 3 groups"),
        (fx.sbm, {"members": [(0, "a"), (0, "b")]}, "'0' twice"),
        (fx.sbm, {"members": {0: ["a", "b"]}}, "for '0' add up to 2"),
        (fx.agm, {"members": {0: "a"}, "excluded": {0: "a"}}, "both puts '0' in 'a'"),
        (fx.mmsb, {"k": 2, "excluded": {0: [0, 1]}}, "leaves '0' no group"),
        (fx.mmsb, {"blocks": [[2, None], [None, None]]}, "are chances"),
        (fx.sbm, {"blocks": [[0.1, 0.5], [0.5, None]], "pattern": "assortative"}, "contradict"),
        (fx.sbm, {"blocks": [[0.1, 0.5], [0.2, None]]}, "mirror image"),
        (fx.sbm, {"k": 3, "blocks": np.eye(2)}, "no value in common"),
        (fx.sbm, {"role_coupling": 1}, "cannot use the prior's role_coupling"),
        (fx.bigclam, {"pattern": "ordered"}, "cannot use the prior's pattern"),
        (fx.sbm, {"k": 2, "members": {0: "a"}, "excluded": {"0": "a"}}, "both puts"),
        (fx.sbm, {"members": {0: [[1]]}}, "cannot be"),
        (fx.sbm, {"blocks": {(0, 1): [1, 2]}}, "finite number"),
        (fx.sbm, {"blocks": {(0, 1): 0.1}, "block_strength": {(0, 2): 5}}, "gives no value"),
        (fx.agm, {"strength": 2}, "has none"),
    ],
)
def test_bad_priors_name_the_entry(method, options, message):
    with pytest.raises(fx.InputError, match=message):
        method(CLEAR, prior=Prior(**options))


def test_priors_and_alignment_in_the_shell(shell, write):
    write('k = ["x", "y"]\n[members]\n0 = "y"\n1 = { x = 1.0 }\n[blocks]\nx.y = 0.01\n', "known.toml")
    write("Node;Group;Strength;Excluded\n0;y;;\n1;x;2,5;\n199;;;x\n", "known.csv")
    shell("generate", "sbm", "-n", 200, "--prior", "known.toml", "-o", "net.csv")
    found = json.loads(shell("sbm", "net.csv", "--prior", "known.toml", "--save", "fit", "--json").stdout)
    assert (found["names"], found["blocks"][0][1], "0" in found["communities"][1]) == (["x", "y"], 0.01, True)
    assert json.loads(shell("mmsb", "net.csv", "-k", 2, "--prior", "known.csv", "--json").stdout)[
        "names"
    ] == ["y", "x"]
    assert json.loads(shell("agm", "net.csv", "--align", "fit", "--json").stdout)["names"] == ["x", "y"]
    assert "over the input" in shell("sbm", "net.csv", "--prior", "known.csv", "-o", "known.csv").stderr
