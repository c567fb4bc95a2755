"""Numbers, given attributes and rankings in `assess`. The full calibration is `python -m benchmarks assessing`."""

import html
import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import factions as fx
from factions.display.figures import kinds
from factions.evaluate.assessing.background import Background, smooth_ranks
from factions.evaluate.assessing.kinds import Kind
from factions.evaluate.assessing.permuting import shuffled_orders
from factions.evaluate.assessing.residuals import ResidualTest, number_columns

N = 80


def tied(random, pull, degree=10, directed=False):
    pull = pull * (1 - np.eye(len(pull)))
    is_tied = random.random(pull.shape) < pull * degree * len(pull) / pull.sum()
    return pd.DataFrame(np.argwhere(is_tied if directed else np.triu(is_tied)), columns=["source", "target"])


def gaps(values):
    return abs(values[:, None] - values)


def firm(seed):
    """Age and office make the ties. Tenure and grade only follow age, and school only follows office."""
    random = np.random.default_rng(seed)
    age, office = random.integers(22, 66, N), random.integers(3, size=N)
    people = {
        "node": range(N),
        "age": age,
        "office": office,
        "tenure": age - 20 + random.normal(0, 2, N),
        "grade": np.digitize(age + random.normal(0, 3, N), [36, 50]),
        "school": np.where(random.random(N) < 0.7, office, random.integers(3, size=N)),
    }
    return tied(random, np.exp(-gaps(age) / 7) * np.where(gaps(office), 1, 5)), pd.DataFrame(people)


TIES, PEOPLE = firm(0)
FIRM, AGE = fx.read(TIES, nodes=PEOPLE), PEOPLE["age"].to_numpy()


def ask(groups, given=None, graph=FIRM, **options):
    return fx.assess(graph, groups, given=given, **{"permutations": 99, "workers": 1} | options)


def with_columns(**columns):
    return fx.read(TIES, nodes=PEOPLE.assign(**columns))


def test_ties_by_closeness_in_age_are_explained_by_age():
    found = ask("age")
    assert (
        found.kind == "quantity" and found.verdict == "'age' explains the ties (p = 0.01): alike values tie."
    )
    real, by_chance = found.effects.loc[0, ["observed", "by_chance"]]
    assert real == pytest.approx(gaps(AGE)[TIES["source"], TIES["target"]].mean())
    shares = FIRM.degrees / FIRM.degrees.sum()
    assert by_chance == pytest.approx(shares @ gaps(AGE) @ shares, rel=0.1)  # as if ties were rewired
    table = found.differences
    assert table[["observed", "by_chance"]].sum().tolist() == pytest.approx([len(TIES)] * 2)
    assert table["ratio"].iloc[0] > 1.5 > 0.3 > table["ratio"].iloc[-1]
    assert f"differs by {real:.3g} on average" in found.summary() and "'age:category'" in found.summary()


def test_unlike_values_can_tie_and_a_wrong_value_stands_out():
    apart = fx.read(tied(np.random.default_rng(0), gaps(AGE) ** 2.0), nodes=PEOPLE)
    assert "unlike values tie" in ask("age", graph=apart).verdict and ask("age", graph=apart).misfits.empty
    young = int(AGE.argmin())
    wrong = with_columns(age=np.where(np.arange(N) == young, 65, AGE))
    assert ask("age", graph=wrong).misfits["node"][0] == young


def test_the_kind_can_be_overruled_and_labels_stay_groups(write):
    ages = PEOPLE["age"]
    file = write(PEOPLE[["node", "age"]].to_csv(index=False), "ages.csv")
    numbers = [
        "office:number",
        ages / 2,
        ages.rename("age:number"),
        f"{file}:number",
        ages * 100 + ages.index,
    ]
    numbers.append(pd.Timestamp("1960") + pd.to_timedelta(ages, "D"))
    labels = ["office", "age:category", ages.rename("x"), ages.to_dict(), file, (ages / 2).astype("category")]
    assert [ask(groups, permutations=1).kind for groups in numbers] == ["quantity"] * len(numbers)
    assert [ask(groups, permutations=1).kind for groups in labels] == ["categories"] * len(labels)
    assert "'ages.csv:number'" in ask(file, "office", permutations=1).summary()


@pytest.mark.parametrize(("second", "first"), [("school", "office"), ("tenure", "age"), ("grade", "age")])
def test_what_only_follows_a_given_attribute_has_even_p_values(second, first):
    graphs = (fx.read(ties, nodes=people) for ties, people in map(firm, range(30)))
    p = np.array([ask(second, first, graph, permutations=19).p_value for graph in graphs])
    assert (p <= 0.05).mean() <= 0.2 and 0.35 < p.mean() < 0.7
    assert ask(second, permutations=39).explains and ask(first, second, permutations=39).explains


def test_a_near_copy_of_a_given_number_is_no_more_alike_than_its_shuffles():
    side, likeness = np.zeros(N, int), []
    for random in map(np.random.default_rng, range(120)):
        first = random.normal(size=N)
        table = tied(random, np.exp(-gaps(first) / 0.4))
        ties = sparse.csr_array((np.ones(len(table), np.float32), tuple(table.to_numpy().T)), (N, N))
        degrees = ties.sum(axis=0) + ties.sum(axis=1)
        columns = number_columns(smooth_ranks(first + random.normal(0, 0.02, N), side))
        background = Background.of(side, degrees[:, None], [], [first], columns, random)
        test = ResidualTest([Kind(ties, False, degrees)], columns, background, False)
        test.calibrate(20, random)
        likeness += [*test.likeness]
    assert abs(np.mean(likeness)) < 0.25


def test_the_sums_are_those_of_a_dense_calculation():
    graph = fx.read(
        tied(np.random.default_rng(0), np.exp(-gaps(AGE) / 7), directed=True), nodes=PEOPLE, directed=True
    )
    setting = ask("grade", ["age", "office"], graph, permutations=1)._setting
    background, ties, columns = setting.background, setting.kinds[0].ties.toarray(), setting.columns
    design = np.c_[np.eye(background.strata.max() + 1)[background.strata], background.trends]
    left = np.eye(N) - design @ np.linalg.pinv(design)
    orders = shuffled_orders(background.strata, 3, np.random.default_rng(0))
    residuals, fitted = left @ columns, columns - left @ columns - columns.mean(axis=0)
    alignment = np.square(residuals.T @ residuals).sum() / np.square(residuals).sum() ** 2
    fast = ResidualTest(setting.kinds, columns, background, True)._sums(orders)[:, 0]
    for order, sums in zip(orders, fast, strict=True):
        assert (background.strata[order] == background.strata).all() and len(set(order)) == N
        moved = left @ residuals[order]
        moved *= np.linalg.norm(residuals) / np.linalg.norm(moved)
        cells = (fitted + moved).T @ ties @ (fitted + moved) - fitted.T @ ties @ fitted
        sizes, pulled = np.square(moved).sum(axis=1), (moved * (left @ (ties + ties.T) @ fitted)).sum(axis=1)
        cells /= np.sqrt(pulled @ pulled + alignment * sizes @ ties @ sizes)
        assert sums == pytest.approx([np.trace(cells), np.linalg.norm(cells)], abs=1e-3)


def test_weights_signs_layers_and_sides_can_each_hold_the_effect():
    random, every = np.random.default_rng(0), tied(np.random.default_rng(0), np.ones((N, N)), N)
    gap = gaps(AGE)[every["source"], every["target"]] + random.normal(0, 10, len(every))
    for weights in (np.exp(-gap / 10), np.where(gap < 12, 1, -1)):
        assert ask("age", "office", fx.read(every.assign(weight=weights), nodes=PEOPLE)).explains
    assert not ask("age", graph=fx.read(every, nodes=PEOPLE)).explains
    apart = tied(random, gaps(AGE) * 1.0)
    layers = fx.read(pd.concat([TIES.assign(layer="a"), apart.assign(layer="b")]), nodes=PEOPLE)
    found = ask("age", graph=layers)
    assert found.explains and (found.effects["observed"] < found.effects["by_chance"]).tolist() == [
        True,
        False,
    ]
    web = np.argwhere(random.random((50, 30)) < 0.6 * np.exp(-gaps(AGE)[:50, 50:] / 7))
    web = fx.read(pd.DataFrame(web + np.array([0, 50]), columns=["user", "film"]), two_mode=True)
    ages = pd.Series(AGE[list(web.ids)] + 0.5, web.ids)
    users = ages[web.sides == "user"]
    assert ask(ages, graph=web).explains and "share a partner" in ask(users, graph=web).summary()
    assert ask(users, graph=web).explains
    assert not ask(users + random.normal(0, 3, len(users)), users, web).explains


def test_given_takes_tables_and_matrices_and_leaves_out_the_missing():
    by_name, table = ask("tenure", ["age", "office"]), PEOPLE[["age", "office"]]
    assert ask("tenure", table).p_value == ask("tenure", table.to_numpy()).p_value == by_name.p_value
    words = sparse.csr_array(gaps(np.r_[AGE, 22:66])[:N, N:] < 6)
    assert not ask("tenure", words).explains and "main directions" in ask("tenure", words).summary()
    found = ask("tenure", "age", with_columns(age=PEOPLE["age"].mask(PEOPLE["node"] < 9)))
    assert (found.n_nodes, found.n_unlabelled) == (N - 9, 9) and "Left out 9 nodes" in found.summary()


@pytest.mark.parametrize(
    ("column", "given", "why"),
    [
        (2000.5 - AGE, "age", "only restates 'age'"),
        (AGE > 50, "age", "only restates 'age'"),
        (PEOPLE["office"] == 1, "office", "does not vary"),
        (AGE + 0.5, "tenure:category", "too few nodes"),
    ],
)
def test_it_says_when_nothing_can_be_tested(column, given, why):
    found = ask("other", given, with_columns(other=column))
    assert (found.testable, found.explains, found.p_value) == (False, False, 1) and why in found.verdict


def test_a_number_that_is_the_degree_explains_nothing():
    found = ask(pd.Series(np.sqrt(FIRM.degrees), FIRM.ids))
    assert found.separates_degrees and not found.explains


@pytest.mark.parametrize(
    ("groups", "given", "message"),
    [
        ("age", ["office", "age"], "both groups and given"),
        (["age:category", "office"], "age", "both groups and given"),
        (["age", "age:category"], None, "twice"),
        ("height:number", None, "'height' is neither"),
        ("age", "height", "'height' is neither"),
        *(case for name, says in [("one", "same for every"), ("none", "missing for every")]
          for case in [(name, None, says), ("age", name, says)]),
        ("age", np.ones((N - 1, 2)), "79 rows"),
        ("low", "high", "No node has a value for each"),
    ],
)  # fmt: skip
def test_bad_attributes_are_refused(groups, given, message):
    ages = PEOPLE["age"]
    graph = with_columns(one=7, none=np.nan, low=ages.where(ages < 40), high=ages.where(ages > 40))
    with pytest.raises(fx.InputError, match=message):
        ask(groups, given, graph)


def test_a_ranking_shows_what_each_adds_with_corrected_p_values():
    ranking = ask(["school", "grade", "office", "age"], permutations=199)
    table = ranking.table.set_index("name")
    assert table["explains"].all() and set(table.index[table["adds"]]) == {"age", "office"}
    for raw, corrected in (("p_value", "p_corrected"), ("p_beyond_rest", "p_beyond_rest_corrected")):
        rising = table.sort_values(raw)
        assert rising[corrected].tolist() == pytest.approx(
            (rising[raw] * [4, 3, 2, 1]).cummax().clip(0, 1).tolist()
        )
    assert set(ranking.beyond_rest["age"].given) == {"school", "grade", "office"}
    assert "no corrected p can be below" in ask(["age", "tenure"], permutations=19).summary()


def test_a_ranking_is_in_the_order_of_its_p_values():
    random = np.random.default_rng(0)
    noise = {"coin": random.choice(["a", "b"], N), "die": random.choice(list("abcdef"), N)}
    graph = with_columns(**noise, height=random.normal(size=N), shoe=random.normal(size=N))
    table = ask(["coin", "die", "height", "shoe", "age"], graph=graph).table
    assert table["name"].iloc[0] == "age" and table["p_value"].is_monotonic_increasing


@pytest.mark.usefixtures("threads_on_small_networks_too")
def test_the_answer_does_not_depend_on_workers_or_row_order():
    shuffled = fx.read(TIES.sample(frac=1, random_state=0), nodes=PEOPLE[::-1])
    assert ask("tenure", "age").to_dict() == ask("tenure", "age", shuffled, workers=2).to_dict()


def test_a_numbers_figure_draws_its_table():
    found = ask("age")
    assert found.plot().axes[0].lines[0].get_ydata() == pytest.approx(found.differences["ratio"].to_numpy())
    assert kinds(found)[:2] == ("differences", "null")
    assert "null" not in kinds(ask("other", "age", with_columns(other=AGE > 50)))


@pytest.mark.parametrize(
    "words",
    [
        "--groups age",
        "--groups office:number --groups tenure --given age",
        "--groups grade --given grade.csv --given office",
    ],
)
def test_the_shell_reports_each_form_with_a_command_that_repeats_it(
    words, shell, write, tmp_path, monkeypatch
):
    monkeypatch.setattr("factions.display.report.page.kinds", lambda _: ())  # drawing is slow
    write(TIES.to_csv(index=False), "ties.csv")
    write(PEOPLE.to_csv(index=False), "people.csv")
    write(PEOPLE[["node", "age"]].to_csv(index=False), "grade.csv")
    command = f"assess ties.csv --nodes people.csv --permutations 39 {words}".split()
    printed = shell(*command, "--json", "--report", "out.html", "-o", "out.csv").stdout
    page = html.unescape((tmp_path / "out.html").read_text(encoding="utf-8"))
    again = shlex.split(re.search("factions (assess [^<\n]*)", page)[1])
    assert shell(*again, "--json").stdout == printed and json.loads(printed)["verdict"] in page
    assert "Freedman & Lane" in page and "Freedman, D." in shell(*command, "--methods").stdout
    assert "by_chance" in pd.read_csv(tmp_path / "out.csv")
    if "grade.csv" in words:
        assert shell(*command, "-o", "grade.csv").exit_code == 2


def test_a_series_keeps_its_name_and_age_is_a_number():
    found = fx.assess(FIRM, PEOPLE["age"], permutations=39)
    assert found.verdict == fx.assess(FIRM, "age", permutations=39).verdict and found.kind == "quantity"
    one, other = (PEOPLE[name].rename("group") for name in ("office", "school"))
    assert fx.assess(FIRM, one, given=other, permutations=39).explains


def test_every_way_to_list_attributes_gives_one_ranking():
    names, ask = ["office", "age"], lambda groups: fx.assess(FIRM, groups, permutations=19)
    expected, table = ask(names), PEOPLE[names]
    for groups in "office,age", table, table.columns, [table["office"], table["age"]]:
        pd.testing.assert_frame_equal(ask(groups).table, expected.table)
    assert len(ask(["office,age", "school"])) == 3
    assert "age" in expected and "school" not in expected and expected[np.int64(0)] is expected[0]
    assert ask(PEOPLE[["node", "office"]]).k == ask(PEOPLE[["office"]]).k == 3


def test_an_array_is_in_the_order_of_the_nodes():
    named = fx.read(TIES.map("p{}".format), nodes=PEOPLE.assign(node=PEOPLE["node"].map("p{}".format)))
    found = fx.assess(named, named.attributes["office"].to_numpy(), permutations=9)
    assert found.blocks.equals(fx.assess(named, "office", permutations=9).blocks)
    assert "no p can be below 0.05" in found.summary()


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"])
def test_dates_are_quantities_however_written(form):
    joined = pd.Series(pd.to_datetime(AGE * 100, unit="D"))
    found = fx.assess(with_columns(joined=joined.dt.strftime(form)), "joined", permutations=19)
    assert found._setting.values.tolist() == (AGE * 100).tolist() and "counted in days" in found.summary()


def test_what_may_have_been_meant_otherwise_is_said():
    months = [f"01/{age % 12 + 1:02}/2020" for age in AGE]
    graph = with_columns(joined=months, town=np.array(["Leeds", "LEEDS", "York"])[PEOPLE["office"]])
    with pytest.raises(fx.InputError, match="the day or the month"):
        fx.assess(graph, "joined")
    assert (
        "'LEEDS' and 'Leeds' were taken as different" in fx.assess(graph, "town", permutations=19).summary()
    )


def test_a_roster_goes_by_its_index_if_its_names_are_not_the_ids():
    people = PEOPLE.drop(columns="node").assign(name=[f"person {node}" for node in range(N)])
    assert fx.read(TIES, nodes=people).attributes["age"].tolist() == AGE.tolist()
