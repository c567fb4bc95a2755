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


def test_arrays_of_every_library_and_lists_of_them_are_read(graph):
    teams, one_hot = graph.attributes["team"], np.eye(2)[[0, 1, 0, 1]]
    for form in (teams.array, pd.Categorical(teams), sparse.dok_matrix(one_hot)):
        (found,) = read_attributes(form, "given", graph)
        assert (found.kind, found.values.tolist()) == ("categories", [0, 1, 0, 1])
    unnamed = [one_hot, np.arange(4) / 3, teams.rename(None)]
    assert read_attributes(unnamed, "given", graph).names == ("given 1", "given 2", "given 3")
    words = pd.Series([np.array(list(text)) for text in ("ab", "b", "c", "ac")], teams.index)
    assert next(iter(read_attributes(words, "given", graph))).names == ("a", "b", "c")


def test_dates_count_from_one_origin_however_they_are_written():
    written = pd.Series(["1970-01-11", None, "1971-01-01"])
    dates = pd.to_datetime(written)
    for column in (written, dates, dates.dt.date, dates.dt.tz_localize("UTC")):
        np.testing.assert_array_equal(typed("joined", column).numbers, [10, np.nan, 365])
        assert typed("joined", column[2:]).numbers.tolist() == [365]
    assert typed("joined", written, "categories").kind == "categories"


def test_many_numbers_are_one_set_of_features_and_a_gap_takes_the_mean(graph):
    table = pd.DataFrame(100.0 + np.arange(4)[:, None] + np.zeros(31), graph.ids)
    table.iloc[0, 0] = table.iloc[3] = np.nan
    numbers, team = read_attributes(table.assign(team=list("abab")), "attributes", graph)
    assert (numbers.kind, team.kind) == ("features", "categories")
    assert numbers.matrix[0, 0] == 101.5 and numbers.known.tolist() == [True, True, True, False]


@pytest.mark.parametrize("stray", ["unknown", np.inf])
def test_a_stray_cell_does_not_turn_a_quantity_into_categories(graph, stray):
    ages = pd.Series([31, 45, stray, 28], graph.ids, name="age")
    with pytest.raises(fx.InputError, match=f"holds numbers, and also '{stray}'"):
        read_attributes(ages, "given", graph)
    for codes in (ages.rename("age:category"), ages.rename("dept")):
        assert len(next(iter(read_attributes(codes, "given", graph))).names) == 4


def test_row_numbers_are_the_ids_only_if_no_column_names_as_many_nodes():
    teams, ages = [0, 1, 1, 0], [20.5, 30.5, 40.5, 50.5]
    from_one, from_zero = fx.read([(1, 2), (2, 3), (3, 4)]), fx.read([(0, 1), (1, 2), (2, 3)])
    (age,) = read_attributes(pd.DataFrame({"lawyer": [4, 3, 2, 1], "age": ages}), "given", from_one)
    assert age.values.tolist() == ages[::-1]
    team, age = read_attributes(pd.DataFrame({"team": teams, "age": ages}), "given", from_zero)
    assert (team.values.tolist(), age.values.tolist()) == (teams, ages)
