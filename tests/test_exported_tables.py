"""One network as forms, logs and spreadsheets write it, in several languages."""

import csv
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from test_layouts import printed_options

import factions as fx

NAMED = {
    "Ines": ["Omar", "Tariq", "Wen"],
    "Omar": ["Ines"],
    "Tariq": ["Sofia", "Lukas"],
    "Wen": ["Tariq", "Sofia"],
    "Sofia": ["Omar", "Wen", "Lukas"],
    "Lukas": ["Ines", "Tariq"],
}
PEOPLE = list(NAMED)
TIES = [(name, other) for name, named in NAMED.items() for other in named]
STAMP = "2025/09/10 1:10:07 PM GMT+2"


def code(name):
    return str(101 + PEOPLE.index(name))


def full(name):
    return f"{name} {name[::-1].title()}son"


def padded(name, written=str, blank=""):
    return [*map(written, NAMED[name]), blank, blank][:3]


def grid(name, yes, no=""):
    return [yes if other in NAMED[name] else no for other in PEOPLE]


def text(*rows):
    csv.writer(stream := StringIO()).writerows(rows)
    return stream.getvalue()


def survey(titles, row):
    return text(titles, *map(row, PEOPLE))


def qualtrics(titles, questions, row):
    titles = ["StartDate", "EndDate", "Duration (in seconds)", "ResponseId", "RecipientEmail", *titles]
    questions = [
        "Start Date",
        "End Date",
        "Duration (in seconds)",
        "Response ID",
        "Recipient Email",
        *questions,
    ]
    rows = ([STAMP, STAMP, 60 + 7 * at, f"R_{at}x", "", *row(name)] for at, name in enumerate(PEOPLE))
    return text(titles, questions, [f'{{"ImportId":"{title}"}}' for title in titles], *rows)


def log(titles, row):
    return text(*[titles] * bool(titles), *(row(at, *tie) for at, tie in enumerate(TIES)))


def ties(graph):
    return set(graph.edges[["source", "target"]].itertuples(index=False, name=None))


EACH = ["Q1", *(f"Q2_{at + 1}" for at in range(6))], ["Name", *(f"Your friends - {name}" for name in PEOPLE)]
SURVEYS = {
    "German form": (
        full,
        survey(
            ["Zeitstempel", "Wie heißt du?", "Mit wem arbeitest du gern?"],
            lambda name: ["10.09.2025 10:10:00", full(name), ", ".join(map(full, NAMED[name]))],
        ),
    ),
    "Spanish choices": (
        str,
        survey(
            ["Primera opción", "Segunda opción", "Tercera opción", "Nombre"],
            lambda name: [*padded(name), name],
        ),
    ),
    "Google grid": (
        str,
        survey(
            ["Timestamp", "Your name", *(f"Whom do you ask? [{name}]" for name in PEOPLE)],
            lambda name: [STAMP, name, *grid(name, "Yes", "No")],
        ),
    ),
    "Microsoft grid": (
        str,
        survey(
            ["ID", "Start time", "Name", *PEOPLE],
            lambda name: [code(name), STAMP, name, *grid(name, "Yes", "No")],
        ),
    ),
    "Qualtrics ticks": (str, qualtrics(*EACH, lambda name: [name, *grid(name, 1)])),
    "Qualtrics names": (
        str,
        qualtrics(*EACH, lambda name: [name, *(other * (other in NAMED[name]) for other in PEOPLE)]),
    ),
    "Qualtrics numbers": (
        code,
        qualtrics(
            ["Q1", "Q2"], ["Name", "Friends"], lambda name: [code(name), ",".join(map(code, NAMED[name]))]
        ),
    ),
    "first and last names": (
        full,
        survey(
            ["Given", "Family", "Friend 1", "Friend 2", "Friend 3"],
            lambda name: [*full(name).split(), *padded(name, full)],
        ),
    ),
    "as many columns as rows": (
        code,
        survey(
            ["id", "sex", "age", "bf1", "bf2", "bf3"],
            lambda name: [code(name), 1, 12, *padded(name, code, 999)],
        ),
    ),
    "lettered choices": (
        code,
        survey(["id", "friend_a", "friend_b", "friend_c"], lambda name: [code(name), *padded(name, code)]),
    ),
    "commas and semicolons": (
        str,
        survey(["pupil", "friends"], lambda name: [name, ", ".join(NAMED[name]).replace(", W", "; W")]),
    ),
    "slashes": (str, survey(["pupil", "plays with"], lambda name: [name, " / ".join(NAMED[name])])),
    "prose": (
        str,
        survey(
            ["pupil", "friends"], lambda name: [name, " and ".join(", ".join(NAMED[name]).rsplit(", ", 1))]
        ),
    ),
    "Python lists": (str, survey(["user", "follows"], lambda name: [name, NAMED[name]])),
    "JSON numbers": (
        code,
        survey(["id", "friends"], lambda name: [code(name), [int(code(other)) for other in NAMED[name]]]),
    ),
    "spaced numbers": (
        code,
        survey(["id", "friends"], lambda name: [code(name), " ".join(map(code, NAMED[name]))]),
    ),
}
LOGS = {
    "seconds first": (code, log(None, lambda at, one, other: [20 * (at // 2), code(one), code(other)])),
    "German": (str, log(["Von", "Nach"], lambda at, *ends: ends)),
    "years from and to": (
        str,
        log(["Person A", "Person B", "from", "to"], lambda at, *ends: [*ends, 2000 + at, 2020]),
    ),
    "observer": (
        str,
        log(
            ["Observer", "Focal", "Act", "Partner"],
            lambda at, one, other: ["KJ"[at % 2], one, "groom", other],
        ),
    ),
    "French errors": (str, text(["from", "to"], *TIES, ["Ines", "#NOM?"], ["#NOM?", "Wen"])),
    "LibreOffice errors": (str, text(["from", "to"], *TIES, ["Ines", "Err:502"])),
    "bare total": (str, text(["from", "to", "n"], *([*tie, 2] for tie in TIES), ["", "", 2 * len(TIES)])),
    "double colons": (code, "".join(f"{code(one)}::{code(other)}\n" for one, other in TIES)),
    "counts first": (PEOPLE.index, text([6, len(TIES)], *(map(PEOPLE.index, tie) for tie in TIES))),
}


@pytest.mark.parametrize("kind", SURVEYS | LOGS)
def test_it_is_the_same_network(kind):
    written, content = (SURVEYS | LOGS)[kind]
    graph = fx.read(StringIO(content), directed=None if kind in SURVEYS else True)
    assert ties(graph) == {(str(written(one)), str(written(other))) for one, other in TIES}
    assert graph.directed and graph.n_nodes == 6 and not graph.layers


def test_a_grid_of_ratings_gives_weights_and_each_question_a_layer():
    titles = ["Name", *(f"{question} [{name}]" for question in ("Trust", "Help") for name in PEOPLE)]
    graph = fx.read(StringIO(survey(titles, lambda name: [name, *grid(name, 3, 0), *grid(name, "x")])))
    assert graph.layers == ("Trust", "Help") and ties(graph.layer("Help")) == set(TIES)
    assert graph.layer("Trust").weights.tolist() == [3] * len(TIES)
    with pytest.raises(fx.InputError, match=r"answers to 'Trust' are words: .*Often"):
        fx.read(StringIO(survey(titles[:7], lambda name: [name, *grid(name, "Often", "Never")])))


def test_the_other_columns_of_a_matrix_are_attributes():
    graph = fx.read(
        StringIO(
            survey(["name", "team", "age", *PEOPLE], lambda name: [name, name[0], 30, *grid(name, 1, 0)])
        )
    )
    assert ties(graph) == set(TIES) and graph.attributes.loc["Wen"].tolist() == ["W", 30]


def test_friends_who_gave_no_answers_are_not_tied_to_each_other():
    graph = fx.read(StringIO("name,friend1,friend2\nAnn,Xi,Yo\nBo,Yo,Zed\nCy,Xi,Wu\n"))
    assert {source for source, _ in ties(graph)} == {"Ann", "Bo", "Cy"} and graph.n_edges == 6


def test_a_name_with_and_in_it_stays_whole():
    graph = fx.read(
        StringIO('state,allies\nPeru,"Chad, Trinidad and Tobago"\nChad,"Peru, Mali"\nMali,Peru\n')
    )
    assert set(graph.nodes) == {"Chad", "Mali", "Peru", "Trinidad and Tobago"}


@pytest.mark.parametrize("marks", ["ja nein", "oui non", "sí no", "WAHR FALSCH", "• ", "✓ ", "* "])
def test_ticks_in_any_language_give_two_modes(marks):
    yes, no = marks.split(" ")
    rows = ([name, *(yes if at % step else no for step in (2, 3, 4))] for at, name in enumerate(PEOPLE))
    graph = fx.read(StringIO(text(["Name", "Gala", "Hike", "Quiz"], *rows)))
    assert graph.sides.value_counts().tolist() == [6, 3] and graph.n_edges == 11


def test_a_narrow_table_of_counts_is_not_a_list_of_weighted_ties():
    graph = fx.read(StringIO("3 0 1\n2 5 0\n0 1 4\n0 0 2\n7 0 0\n"))
    assert graph.sides.value_counts().tolist() == [5, 3] and graph.weights.sum() == 25


RATINGS = np.random.default_rng(0).integers(1, [21, 41, 6], (300, 3))
SCALE = np.random.default_rng(0).choice(["agree", "unsure", "disagree"], (6, 3))


@pytest.mark.parametrize(
    ("content", "options", "n_nodes"),
    [
        (text(*RATINGS), {"two_mode": True}, 60),
        (text(["name", "pay", "hours", "food"], *np.column_stack([PEOPLE, SCALE])), {"format": "nodes"}, 6),
        (
            log(["source", "drug", "target"], lambda at, one, other: ["AB"[at % 2], one, code(other) + "p"]),
            {"source": "drug", "target": "target"},
            12,
        ),
    ],
    ids=["ratings without titles", "answers on a scale", "the source of a claim"],
)
def test_what_could_be_either_is_asked_about(content, options, n_nodes):
    with pytest.raises(fx.InputError) as refusal:
        fx.read(StringIO(content))
    assert options in printed_options(refusal.value)
    assert fx.read(StringIO(content), **options).n_nodes == n_nodes


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("DIMACS", "c a path\np edge 3 2\ne 1 2\ne 2 3\n"),
        ("LEDA", "LEDA.GRAPH\nstring\nint\n"),
        ("VNA", "*Node data\nID age\na 1\n"),
        ("Tulip", '(tlp "2.0"\n(nodes 0 1)\n)\n'),
    ],
)
def test_other_formats_are_refused_by_name(name, content):
    with pytest.raises(fx.InputError, match=f"is {name}, in no network format"):
        fx.read(StringIO(content))


def test_a_slip_among_signs_is_named_and_the_signs_are_not_dropped():
    with pytest.raises(fx.InputError, match="line 3: 'sign' is 'unsure'"):
        fx.read(StringIO("from,to,sign\na,b,1\nb,c,unsure\nc,d,-1\n"))


def test_a_relation_is_one_layer_however_its_accent_is_stored():
    graph = fx.read(StringIO("from,to,relation\na,b,caf\u00e9\nb,c,cafe\u0301\nc,d,work\n"))
    assert graph.layers == ("café", "work")


def test_a_separator_may_end_each_line_of_a_table_of_counts():
    graph = fx.read(
        StringIO("Plant,Bee,Fly,Moth,\nAster,3,0,1,\nBriar,0,5,0,\nClover,2,0,4,\nDaisy,0,0,2,\n")
    )
    assert graph.sides.value_counts().tolist() == [4, 3]


def test_a_form_without_answers_is_not_a_tie():
    with pytest.raises(fx.InputError, match="a header but no rows"):
        fx.read(StringIO("Timestamp,Your name,Whom do you ask?\n"))


def test_events_may_be_named_by_their_dates():
    graph = fx.read(StringIO("woman,event\nAnn,6/27\nAnn,3/2\nBo,6/27\nCy,3/2\nCy,4/12\n"))
    assert graph.sides.value_counts().to_dict() == {"woman": 3, "event": 3} and graph.n_edges == 5


def test_plain_lists_of_numbers_stay_as_they_are():
    assert fx.read(StringIO("a,b\n1,2\n2,2\n2,3\n3,1\n")).n_nodes == 3
    with pytest.raises(fx.InputError, match="source=1, target=2"):  # a tree, or numbered rows
        fx.read(StringIO("1 0 2\n2 1 3\n3 2 1\n4 2 4\n5 3 1\n"))


def test_a_few_nameless_triples_are_ties_with_weights():
    graph = fx.read(StringIO("0 1 2\n0 2 4\n0 3 2\n1 2 3\n1 3 1\n"))
    assert graph.n_nodes == 4 and graph.weights.tolist() == [2, 4, 2, 3, 1]


@pytest.mark.parametrize("mark", [" & ", " und ", " y ", "\u3001", "\uff0c"])
def test_a_list_is_split_at_what_stands_between_the_names(mark):
    graph = fx.read(StringIO(text(["Name", "Freunde"], *([name, mark.join(NAMED[name])] for name in PEOPLE))))
    assert ties(graph) == set(TIES)


def test_two_numbers_in_the_only_other_column_are_no_fraction():
    graph = fx.read(StringIO('member,knows\n1,"2,3"\n2,1\n3,"4,1"\n4,2\n'))
    assert (graph.n_nodes, graph.n_edges) == (4, 6)


def test_a_last_choice_that_names_only_node_1_is_no_flag():
    graph = fx.read(StringIO("pupil,nom1,nom2,nom3\n1,2,3,\n2,3,4,1\n3,4,5,1\n4,5,2,\n5,1,,\n"))
    assert graph.n_edges == 11


def test_unknown_titles_over_a_few_rows_are_never_a_tie():
    rows = "Ann,Bob\nBob,Cyd\nCyd,Ann\nCyd,Dee\n"
    assert fx.read(StringIO("wer,wen\n" + rows)).n_nodes == 4
    with pytest.raises(fx.InputError, match="header=True"):
        fx.read(StringIO("Kuka,Kenelle\n" + rows))


@pytest.mark.parametrize("mark", ["NULL", "null", "nan"])
def test_a_null_among_names_is_no_hub(mark):
    assert set(fx.read(StringIO(text(["from", "to"], *TIES, ["Ines", mark]))).nodes) == set(PEOPLE)


def test_a_null_among_words_is_a_word():
    assert "null" in fx.read(StringIO("from,to\nvoid,null\nnull,empty\n")).nodes


def test_words_between_the_ends_are_relations_unless_they_describe_an_end():
    def read(word):
        rows = ([one, word(at, one), other] for at, (one, other) in enumerate(TIES))
        return fx.read(StringIO(text(["Quelle", "Merkmal", "Ziel"], *rows)))

    assert read(lambda at, _: ["hilft", "mag"][at % 2]).layers == ("hilft", "mag")
    assert not read(lambda _, name: "mw"[len(name) % 2]).layers


@pytest.mark.parametrize("last", ["Total,Total,6", "TOTAL,-,6"])
def test_a_row_of_totals_may_fill_both_ends(last):
    assert fx.read(StringIO(f"from,to,weight\na,b,1\nb,c,2\nc,a,3\n{last}\n")).n_nodes == 3


def test_printed_tuples_are_ties():
    graph = fx.read(StringIO("('ann', 'bo', 2)\n('bo', 'cy', 1.5)\n"))
    assert list(graph.nodes) == ["ann", "bo", "cy"] and graph.weights.sum() == 3.5


COMMUNITIES = [range(10 * at, 10 * at + size) for at, size in enumerate([3, 5, 8, 2, 6, 9, 4])]
REGULAR = [[node, *((node + step) % 7 for step in (1, 2, 3, 5))] for node in range(7)]
VISITS = pd.DataFrame(
    {"plant": PEOPLE, "Apis": [1, 3, 0, 12, 1, 3], "Bombus": 2, "Musca": [3, 1, 12, 0, 3, 1]}
)


@pytest.mark.parametrize(
    ("data", "options", "n_edges"),
    [
        (text(*COMMUNITIES), {"format": "adjacency"}, 30),
        ("ann bo cy di\ned flo gus\nhal ida\n", {"format": "adjacency"}, 6),
        ("0 1 2 3\n1 2\n2 3\n", {"format": "adjacency"}, 5),
        (text(*REGULAR), {"format": "adjacency"}, 21),
        ("3 1 1 0\n2 5 0 1\n0 1 4 2\n7 0 2 2\n1 3 0 1\n2 2 1 0\n", {"format": "matrix"}, 18),
        (VISITS, {"two_mode": True}, 16),
        ("drug,target,source\na,P,x\nb,Q,y\na,Q,x\nc,R,z\n", {"source": "drug", "target": "target"}, 4),
    ],
    ids=[
        "communities",
        "largest first",
        "few neighbours",
        "even neighbours",
        "dense counts",
        "counts by name",
        "few claims",
    ],
)
def test_the_question_offers_the_reading(data, options, n_edges):
    def read(**given):
        return fx.read(StringIO(data) if isinstance(data, str) else data, **given)

    with pytest.raises(fx.InputError) as refusal:
        read()
    assert options in printed_options(refusal.value)
    assert read(**options).n_edges == n_edges


def test_a_long_adjacency_list_needs_no_option():
    rows = [[node, *((node + 400 + step) % 900 for step in range(1 + node % 4))] for node in range(900)]
    assert fx.read(StringIO(text(*rows))).n_edges == 2250


@pytest.mark.parametrize(
    "target", [lambda node: (7 * node + 3) % 40, lambda node: node // 3], ids=["even", "tree"]
)
def test_one_numbering_is_not_asked_about(target):
    rows = ([node, target(node)] for node in range(1, 40))
    assert fx.read(StringIO(text(["page", "link"], *rows))).sides is None


@pytest.mark.parametrize("options", [{}, {"source": "pupil", "target": ["nom1", "nom2", "nom3"]}])
def test_nominees_that_pandas_wrote_as_floats_are_the_respondents(options):
    rows = [[int(code(name)), *padded(name, lambda other: int(code(other)), np.nan)] for name in PEOPLE]
    written = pd.DataFrame(rows, columns=["pupil", "nom1", "nom2", "nom3"]).to_csv(index=False)
    assert "104.0" in written
    assert ties(fx.read(StringIO(written), **options)) == {(code(one), code(other)) for one, other in TIES}
