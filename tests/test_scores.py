import itertools
from collections import Counter
from math import log

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse
from sklearn import metrics

import factions as fx
from factions.graph import matching


def slow_onmi(first, second, n):
    def h(count):
        return -count * log(count / n) if count else 0.0

    def entropy(group):
        return h(len(group)) + h(n - len(group))

    def given(x, y):
        both, one, other = len(x & y), len(x - y), len(y - x)
        alike, unlike = h(both) + h(n - both - one - other), h(one) + h(other)
        return alike + unlike - entropy(y) if alike > unlike else entropy(x)

    explained = sum(
        entropy(x) - min(given(x, y) for y in ys) for xs, ys in ((first, second), (second, first)) for x in xs
    )
    return explained / 2 / max(sum(map(entropy, first)), sum(map(entropy, second)))


def slow_f1(first, second):
    sides = (first, second), (second, first)
    return np.mean(
        [np.mean([max(2 * len(x & y) / (len(x) + len(y)) for y in ys) for x in xs]) for xs, ys in sides]
    )


def slow_omega(first, second, nodes):
    pairs = list(itertools.combinations(nodes, 2))
    one, other = (
        [sum(u in group and v in group for group in cover) for u, v in pairs] for cover in (first, second)
    )
    chance = sum(count * Counter(other)[shared] for shared, count in Counter(one).items()) / len(pairs) ** 2
    return (np.mean(np.equal(one, other)) - chance) / (1 - chance)


@pytest.mark.parametrize("seed", range(10))
def test_partitions_agree_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    first = random.integers(1 + seed, size=60)
    second = np.where(random.random(60) < 0.6, first, random.integers(1 + seed % 4, size=60))
    scores = fx.score(dict(enumerate(first)), dict(enumerate(second)))
    assert scores.nmi == pytest.approx(metrics.normalized_mutual_info_score(first, second))
    assert scores.ari == pytest.approx(metrics.adjusted_rand_score(first, second))
    assert scores.omega == pytest.approx(scores.ari)


@pytest.mark.parametrize("seed", range(30))
def test_covers_agree_with_the_definitions(seed):
    random = np.random.default_rng(seed)
    first, second = (
        [set(random.choice(50, size, replace=False).tolist()) for size in random.choice([1, 4, 12, 35], 4)]
        for _ in "12"
    )
    nodes, scores = set().union(*first, *second), fx.score(first, second, covered_only=False)
    assert scores.onmi == pytest.approx(slow_onmi(first, second, len(nodes)))
    assert scores.f1 == pytest.approx(slow_f1(first, second))
    assert scores.omega == pytest.approx(slow_omega(first, second, nodes))


def test_a_truth_that_covers_only_some_nodes():
    found = {1: "a", 2: "a", 3: "b", 4: "b", 5: "c", 6: "a"}
    by_labels = fx.score(found, {1: 1, 2: 1, 3: -1, 4: -1, 5: None, 9: 1})
    assert (by_labels.nmi, by_labels.f1, by_labels.n_nodes) == (1, 1, 4)
    by_sets = fx.score(found, [{1, 2}, {3, 4}], covered_only=False)
    assert (by_sets.nmi, by_sets.n_nodes, by_sets.f1) == (1, 6, pytest.approx(0.75))
    assert fx.score(found, [{1, 2}, {3, 4}], covered_only=True).f1 == 1


def test_a_list_of_sets_is_complete_by_default_and_both_figures_are_given():
    scores = fx.score([{1, 2, 3, 4}], [{1, 2}])
    assert (scores.f1, scores.covered_f1) == (pytest.approx(2 / 3), 1)
    assert "F1 is 1.0000" in scores.summary()


def test_the_summary_says_what_a_partial_catalogue_left_out():
    scores = fx.score(
        {1: "a", 2: "a", 3: "b", 4: "b", 5: "c", 6: "a"}, [{1, 2, 9}, {3, 4}], covered_only=True
    )
    assert (scores.f1, scores.n_nodes, scores.n_left_out, scores.n_unscored, scores.n_absent) == (
        1,
        4,
        2,
        1,
        1,
    )
    for words in ("Left out 2 nodes", "1 found group with", "Ignored 1 node", "2 of 2 known"):
        assert words in scores.summary()


def test_a_node_that_the_truth_puts_in_no_group_is_scored():
    truth = pd.DataFrame({"node": [1, 2, 3], "community": [0, 0, -1], "membership": [1, 1, 0]})
    assert fx.score([{1, 2, 3, 4}], truth).f1 == pytest.approx(0.8)
    assert fx.score([{1, 2, 3, 4}], truth, covered_only=True).f1 == 1


def test_matches_pair_every_group_with_its_best():
    found, truth = [{1, 2, 3}, {4}, {8}], {"x": {1, 2, 3, 4}, "y": {6, 7}}
    matches = fx.score(found, truth, covered_only=False).matches
    assert matches.astype(object).where(matches.notna(), None).to_numpy().tolist() == [
        ["x", 0, 4, 3, 3, 6 / 7],
        ["x", 1, 4, 1, 1, 0.4],
        ["y", None, 2, 0, 0, 0],
        [None, 2, 0, 1, 0, 0],
    ]


@pytest.mark.parametrize("seed", range(3))
def test_groups_matched_in_parts_overlap_as_much_as_the_best_assignment(seed, monkeypatch):
    monkeypatch.setattr(matching, "_GROUPS_AT_ONCE", 7)
    random, island = np.random.default_rng(seed), np.arange(400) // 20
    found, known = (np.eye(20 * k)[island * k + random.integers(k, size=400)] for k in (4, 3))
    shared = found.T @ known
    jaccard = shared / np.maximum(found.sum(axis=0)[:, None] + known.sum(axis=0) - shared, 1)
    partners = matching.match_groups(sparse.csr_array(found), sparse.csr_array(known))
    paired = np.flatnonzero(partners >= 0)
    assert len(set(partners[paired])) == len(paired)
    best = jaccard[optimize.linear_sum_assignment(jaccard, maximize=True)].sum()
    assert jaccard[paired, partners[paired]].sum() == pytest.approx(best)


def test_a_result_without_groups_matches_nothing():
    assert "0 of 1 known groups, and 0 of 0 found" in fx.score({1: None, 2: None}, [{1, 2}]).summary()


def test_overlap_has_no_nmi():
    scores = fx.score([{1, 2, 3}, {3, 4}], [{1, 2, 3}, {3, 4}])
    assert (scores.nmi, scores.onmi, scores.f1, scores.omega) == (None, pytest.approx(1), 1, 1)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("labels.tsv", "1\t0\n2\t0\n3\t1\n"),
        ("labels.txt", "1 0\n2 0\n3 1\n"),
        ("labels.csv", "Group;Node\nx;1\nx;2\ny;3\n"),
        ("communities.txt", "1\t2\n3\n"),
    ],
)
def test_files_of_groups_match_typed_ids(write, name, text):
    assert fx.score([{1, 2}, {3}], write(text, name)).f1 == 1


def test_unrelated_ids_are_refused():
    with pytest.raises(fx.InputError, match="none of the nodes"):
        fx.score({1: 0, 2: 1}, {"a": 0})


@pytest.mark.parametrize("columns", [["group", "node"], ["node", "age", "group"], ["group", "pupil"]])
def test_a_table_is_read_by_its_column_names(columns):
    table = pd.DataFrame({"node": range(4), "pupil": range(4), "age": [5, 6, 7, 8], "group": list("aabb")})
    assert fx.score([0, 0, 1, 1], table[columns]).nmi == 1


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        (np.eye(2)[[0, 0, 1, 1]], "matrix of memberships"),
        (pd.DataFrame(np.eye(2)[[0, 0, 1, 1]]), "matrix of memberships"),
        (pd.DataFrame({"node": range(4), "age": 5, "club": 1}), "needs two columns"),
        (np.array(3), "must be a result"),
    ],
)
def test_tables_that_do_not_name_groups_are_refused(truth, message):
    with pytest.raises(fx.InputError, match=message):
        fx.score([0, 0, 1, 1], truth)
