"""Surveys as they are exported."""

from io import BytesIO, StringIO

import pandas as pd
import pytest
from test_tables import workbook

import factions as fx

ANSWERS = {
    "Ann Li": ["Bo", "Cy", "Di"],
    "Bo": ["Ann Li"],
    "Cy": ["Di", "Bo"],
    "Di": [],
    "Ed": ["Cy", "Di", "Ann Li"],
}
TIES = {(name, other) for name, named in ANSWERS.items() for other in named}
PEOPLE = pd.DataFrame({"Name": list(ANSWERS), "Team": list("xyxyx")})
TIMES = [f"4/2/2025 10:0{minute}:00" for minute in range(5)]


def ties(graph):
    return set(graph.edges[["source", "target"]].itertuples(index=False, name=None))


def in_columns(*titles, blank=None):
    cells = [[*named, blank, blank, blank][:3] for named in ANSWERS.values()]
    return PEOPLE.join(pd.DataFrame(cells, columns=titles))


def in_cells(mark, ending=""):
    return PEOPLE.assign(
        **{"Whom do you ask?": [mark.join(named) + ending * bool(named) for named in ANSWERS.values()]}
    )


def qualtrics(n_rows):
    table = pd.DataFrame({"StartDate": TIMES, "EndDate": TIMES, "Progress": 100, "ResponseId": list("pqrst")})
    table = table.join(in_columns("Q3_1", "Q3_2", "Q3_3").rename(columns={"Name": "Q1"}))
    words = [
        "Start Date",
        "End Date",
        "Progress",
        "Response ID",
        "Your name",
        "Team",
        *["Whom do you ask,\nif anyone?"] * 3,
    ]
    above = pd.DataFrame(
        [words, [f'{{"ImportId":"{title}"}}' for title in table]][:n_rows], columns=list(table)
    )
    return pd.concat([above, table], ignore_index=True)


EXPORTS = {
    "numbered": in_columns("friend1", "friend2", "friend3"),
    "ordinals": in_columns("First choice", "Second choice", "Third choice", blank="none"),
    "unknown words": in_columns("Freund", "Kumpel", "Helfer", blank="-"),
    "Google Forms": pd.DataFrame({"Timestamp": TIMES}).join(in_cells(", ")),
    "Microsoft Forms": pd.DataFrame({"ID": range(1, 6), "Start time": TIMES, "Email": "anonymous"}).join(
        in_cells(";", ";")
    ),
    "lines in a cell": in_cells("\n"),
    "Qualtrics": qualtrics(2),
    "Qualtrics for Excel": qualtrics(1),
}


@pytest.mark.parametrize("kind", EXPORTS)
def test_an_export_is_a_directed_network_with_attributes(kind):
    table = EXPORTS[kind]
    sheet = workbook(s=[list(table), *table.fillna("").to_numpy().tolist()])
    for data in (table, StringIO(table.to_csv(index=False)), BytesIO(sheet)):
        graph = fx.read(data)
        assert (ties(graph), graph.nodes, graph.directed) == (TIES, tuple(ANSWERS), True)
        assert graph.attributes["Team"].tolist() == list("xyxyx") and not graph.unobserved


@pytest.mark.parametrize("blank", ["", "0", "99", "-9", "NA"])
def test_nominees_by_number(blank):
    number = {name: str(at + 1) for at, name in enumerate(ANSWERS)}
    table = in_columns("f1", "f2", "f3", blank=blank).replace(number).assign(Team=[1, 2, 1, 2, 1])
    text = table.to_csv(index=False)
    assert ties(fx.read(StringIO(text))) == {(number[a], number[b]) for a, b in TIES}
    assert ties(fx.read(pd.read_csv(StringIO(text)))) == {(int(number[a]), int(number[b])) for a, b in TIES}


def test_those_who_are_named_but_gave_no_answers_are_unobserved():
    graph = fx.read(EXPORTS["numbered"].drop(index=2))
    assert graph.unobserved == fx.Unobserved(senders=["Cy"]) and "Di" in graph.nodes


def test_each_question_is_a_layer():
    table = in_cells("; ").assign(**{"Who asks you?": ["Ed", "Cy; Ann Li", "Ed", "Cy", None]})
    graph = fx.read(table)
    assert (
        graph.layers == ("Whom do you ask?", "Who asks you?") and ties(graph.layer(graph.layers[0])) == TIES
    )


def test_options_name_the_columns_and_the_mark(shell, write):
    assert ties(fx.read(in_cells("/"), split="/")) == TIES
    assert ties(fx.read(PEOPLE.assign(asks=list(ANSWERS.values())))) == TIES
    path = write(EXPORTS["numbered"].to_csv(index=False))
    assert fx.read(path, target=["friend1", "friend2"]).n_edges == 7
    assert "7 edges, directed" in shell("info", path, "--target", "friend1", "--target", "friend2").stdout
