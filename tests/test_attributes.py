import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import factions as fx
from factions.graph.attributes import typed
from factions.io.attributes import read_attributes

random = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("title", "values", "kind"),
    [
        ("value", np.arange(115) % 12, "categories"),
        ("x", np.arange(1000) % 400 + 1, "categories"),
        ("x", random.integers(1, 6, 100), "categories"),
        ("x", random.choice(random.integers(10_000, 99_999, 20), 300), "categories"),
        ("x", [f"{code:03}" for code in random.integers(0, 500, 100)], "categories"),
        ("age_group", random.integers(20, 60, 100), "categories"),
        ("x", pd.Categorical(random.random(100)), "categories"),
        ("x", random.integers(20, 60, 100), "quantity"),
        ("x", random.integers(18, 90, 5000).astype(str), "quantity"),
        ("x", random.permutation(100) + 1, "quantity"),
        ("x", 1000 * random.integers(20, 60, 500), "quantity"),
        ("x", random.geometric(0.05, 300), "quantity"),
        ("yearsAtFirm", np.arange(300) % 30, "quantity"),
        ("x", random.random(100), "quantity"),
        ("x", pd.date_range("2020", periods=30), "quantity"),
    ],
)
def test_codes_are_told_from_quantities(title, values, kind):
    assert typed(title, pd.Series(values)).kind == kind


@pytest.fixture(scope="module")
def graph():
    people = pd.DataFrame({"age": [31, 45, None, 28], "team": list("abab"), "firm": 1, "pay": np.nan})
    return fx.read(
        [("n1", "n2"), ("n2", "n3"), ("n3", "n4")], nodes=people.set_axis(["n1", "n2", "n3", "n4"])
    )


def test_every_form_gives_the_same_categories(graph, tmp_path):
    teams = graph.attributes["team"]
    teams.iloc[::-1].to_csv(path := tmp_path / "teams.csv")
    one_hot = np.eye(2)[[0, 1, 0, 1]]
    forms = [
        "team",
        ["team"],
        teams,
        teams.iloc[::-1].to_frame(),
        teams.reset_index(),
        dict(teams),
        list("abab"),
    ]
    for form in [*forms, {"side": teams}, path, one_hot, sparse.csr_matrix(one_hot)]:
        (found,) = read_attributes(form, "given", graph)
        assert (found.kind, found.values.tolist()) == ("categories", [0, 1, 0, 1])


def test_numbers_that_look_like_ids_stay_attributes():
    table = pd.DataFrame({"office": list("abab"), "years": [3, 1, 0, 2]})
    office, years = read_attributes(table, "given", fx.read([(0, 1), (1, 2), (2, 3)]))
    assert (office.values.tolist(), years.values.tolist()) == ([0, 1, 0, 1], [3, 1, 0, 2])


def test_a_suffix_overrules_the_guess(graph):
    age, team = read_attributes("age, team", "given", graph)
    assert (age.kind, age.known.tolist(), team.assumption) == ("quantity", [True, True, False, True], None)
    assert "'age:category'" in age.assumption
    (age,) = read_attributes("age:category", "given", graph)
    assert (age.names, age.values.tolist(), age.assumption) == ((28, 31, 45), [1, 2, -1, 0], None)


def test_a_long_table_lists_features(graph, tmp_path):
    (path := tmp_path / "words.tsv").write_text("n1\tcat\nn1\tdog\nn3\tcat\nn9\tbird\n")
    found = read_attributes(path, "attributes", graph)
    assert found.entries[0].matrix.toarray().tolist() == [[0, 1, 1], [0, 0, 0], [0, 1, 0], [0, 0, 0]]
    assert (found.names, found.input_paths) == (("words",), (str(path),))


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("height", "neither a node attribute nor a file"),
        ("firm", "the same for every node"),
        ("pay", "missing for every node"),
        (["age", "age"], "given twice"),
        ("team:number", "cannot be a number"),
        (np.ones((5, 2)), "5 rows, and the network has 4 nodes"),
        (sparse.eye(3, 50), "3 rows"),
        (pd.Series({"x": 1, "y": 2}), "names none of the network's nodes"),
        (0.5, "not a float"),
    ],
)
def test_bad_attributes_get_one_clear_error(graph, value, message):
    with pytest.raises(fx.InputError, match=message):
        read_attributes(value, "given", graph)
