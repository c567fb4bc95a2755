"""Matrices, rosters, workbooks, Parquet, archives and repositories' comments."""

import gzip
import hashlib
import io
import json
import random
import tarfile
import zipfile
from datetime import datetime

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from click.testing import CliRunner

import factions as fx
from factions.cli import main

EDGES = [["Source", "Target", "Weight"], ["Zoë", "Bo", 1.5], ["Bo", "Cy Ng", 2], ["Cy Ng", "Di", 0.25]]
MATRIX = [
    ["", "Zoë", "Bo", "Cy Ng", "Di"],
    ["Zoë", 0, 1.5, 0, 0],
    ["Bo", 1.5, 0, 2, 0],
    ["Cy Ng", 0, 2, 0, 0.25],
    ["Di", 0, 0, 0.25, 0],
]
ROSTER = [["Id", "office", "age"], ["Zoë", "west", 30.5], ["Bo", "east", 41], ["Cy Ng", "west", 52]]
ROSTER += [["Di", "east", 28], ["Ed", "east", 33]]
TIES = {("Bo", "Zoë"): 1.5, ("Bo", "Cy Ng"): 2, ("Cy Ng", "Di"): 0.25}


def ties(graph):
    rows = graph.edges.itertuples()
    return {(row.source, row.target): getattr(row, "weight", 1) for row in rows}


def text(rows, separator=",", decimal="."):
    cells = [
        [cell if isinstance(cell, str) else str(cell).replace(".", decimal) for cell in row] for row in rows
    ]
    return "".join(separator.join(row) + "\r\n" for row in cells)


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([None if cell == "" else cell for cell in row])
    book.save(stream)
    return stream.getvalue()


def parquet(**columns):
    stream = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(columns), stream)
    return stream.getvalue()


def zipped(**members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name.replace("_", "."), content)
    return stream.getvalue()


def blank(rows):
    return [""] * len(rows[0])


SAVED_AS = {
    "plain": text,
    "european": lambda rows: text(rows, ";", ",").encode("cp1252"),
    "unicode text": lambda rows: text(rows, "\t").encode("utf-16"),
    "title": lambda rows: text([["Survey of 2019", *blank(rows)[1:]], blank(rows), *rows]),
    "empty rows": lambda rows: text([*rows[:2], blank(rows), *rows[2:], blank(rows), []]),
    "empty columns": lambda rows: text([[*row, "", ""] for row in rows]),
    "columns reversed": lambda rows: text([row[::-1] for row in rows]),
    "header in capitals": lambda rows: text([[cell.upper() for cell in rows[0]], *rows[1:]]),
    "workbook": lambda rows: workbook(Sheet1=rows),
    "workbook with margins": lambda rows: workbook(
        Sheet1=[["", "Survey"], [], *(["", *row] for row in rows)]
    ),
    "zip": lambda rows: zipped(ties_csv=text(rows), readme_html="<p>"),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_every_way_of_saving_gives_the_same_graph(write, save):
    for table in (EDGES, MATRIX):
        graph = fx.read(write(save(table)), nodes=write(save(ROSTER), "people.csv"))
        assert (ties(graph), graph.directed, bool(graph.unobserved)) == (TIES, False, False)
        attributes = graph.attributes.rename(columns=str.lower)
        assert attributes["age"].to_dict() == {row[0]: row[2] for row in ROSTER[1:]}
        assert attributes["office"].to_dict() == {row[0]: row[1] for row in ROSTER[1:]}


PATH = {("a", "b"): 1, ("b", "c"): 1}


@pytest.mark.parametrize(
    ("content", "expected", "directed", "note"),
    [
        (",a,b,c\na,0,1,0\nb,0,0,1\nc,0,0,0", PATH, True, "3 rows by 3"),
        (",a,b,c\na,,1,0\nb,,,1\nc,,,", PATH, False, "lower triangle is blank"),
        (",a,b,c\na\nb,1\nc,0,1", PATH, False, "upper triangle is blank"),
        (",a,b,c\na,0,NA,NA\nb,1,0,NA\nc,0,1,0", PATH, False, "upper triangle is blank"),
        (",a,b,c\na,,1,\nb,1,,1\nc,,1,", PATH, False, "2 blank cells as zero"),
        ("name,a,b,c\na,-,x,\nb,x,-,x\nc,,x,-", PATH, False, "as zero"),
        (",c,a,b\na,0,0,1\nb,1,1,0\nc,0,0,1", PATH, False, "matrix"),
        (",a,b,c\na,FALSE,TRUE,FALSE\nb,TRUE,FALSE,TRUE\nc,FALSE,TRUE,FALSE", PATH, False, "matrix"),
        ('"a" "b" "c"\n"a" 7 1 0\n"b" 1 0 1\n"c" 0 1 0', PATH, False, "1 self-loop"),
        ("a,b,c\n0,1,0\n1,0,1\n0,1,0", PATH, False, "matrix"),
        ("a,0,1,0\nb,1,0,1\nc,0,1,0", PATH, False, "matrix"),
        (",a,b,c,Total\na,0,1,0,1\nb,1,0,1,2\nc,0,1,0,1\nTotal,1,2,1,4", PATH, False, "totals"),
        (",a,b,c,Notes\na,0,1,0,late\nb,1,0,1,\nc,0,1,0,ill", PATH, False, "describe its rows: Notes"),
        ("0 1 0\n1 0 1\n0 1 0", {("1", "2"): 1, ("2", "3"): 1}, False, "matrix"),
        (",X1,X2,X3\n1,0,1,0\n2,1,0,1\n3,0,1,0", {("1", "2"): 1, ("2", "3"): 1}, False, "matrix"),
        (",A.b,C.d\nA b,0,2\nC d,2,0", {("A b", "C d"): 2}, False, "matrix"),
        ('"";"";"b"\n"";0;3\n"b";3;0', {("", "b"): 3}, False, "matrix"),
        ("1,2,3\n2,3,1\n3,1,1", {("1", "2"): 3, ("2", "3"): 1, ("1", "3"): 1}, False, "Columns"),
    ],
)
def test_matrices_as_people_write_them(write, content, expected, directed, note):
    graph = fx.read(write(content))
    assert (ties(graph), graph.directed, bool(graph.unobserved)) == (expected, directed, False)
    assert note in graph.summary()


@pytest.mark.parametrize(
    ("content", "options", "unobserved"),
    [
        (",a,b,c\na,0,1,NA\nb,1,0,1\nc,NA,1,0", {}, fx.Unobserved([("a", "c")])),
        (",a,b,c\na,0,1,\nb,1,0,1\nc,,1,0", {}, fx.Unobserved([("a", "c")])),
        (",a,b,c\na,0,1,\nb,1,0,1\nc,,1,0", {"blanks": "zero"}, fx.Unobserved()),
        (",a,b,c\na,0,1,0\nb,1,0,1\nc,NA,1,0", {}, fx.Unobserved([("c", "a")])),
        (",a,b,c\na,0,1,0\nb,NA,NA,NA\nc,1,1,0", {}, fx.Unobserved(senders=["b"])),
        (",a,b,c\na,0,NA,1\nb,NA,NA,NA\nc,1,NA,0", {}, fx.Unobserved(nodes=["b"])),
        (",a,b,c\na,0,1,1\nb,NA,0,0\nc,1,0,0", {"directed": False}, fx.Unobserved()),
        (",a,b,c\na,0,1,0\nc,1,1,0", {"format": "matrix"}, fx.Unobserved(senders=["b"])),
    ],
)
def test_gaps_in_a_matrix_are_unobserved(write, content, options, unobserved):
    assert fx.read(write(content), **options).unobserved == unobserved


@pytest.mark.parametrize("size", [5, 30, 260])
def test_random_matrices_equal_their_arrays(write, size):
    random_ = np.random.default_rng(size)
    matrix = random_.integers(0, 4, (size, size)) * (random_.random((size, size)) < 0.3)
    names = [str(number + 1) for number in range(size)]
    frame = pd.DataFrame(matrix, names, names)
    for options in ({}, {"index": False}, {"index": False, "header": False}):
        assert ties(fx.read(write(frame.to_csv(**options)))) == ties(fx.read(frame))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (",a,b,c\na,0,1,0\nb,1,0,often\nc,0,1,0", "line 3, column 'c': 'often'"),
        (",a,b,c,d\na,0,1,0,0\nb,1,0,1,0\nc,0,1,0,1", "no row for d"),
        (",a,b,c\na,0,1,0\nb,1,0,1\nc,0,1", "last row is short"),
        (",a,b,b\na,0,1,0\nb,1,0,1\nb,0,1,0", "several rows labelled 'b'"),
        (";a;b\na;0;1,234\nb;1,234;0", "could be 1234 or 1.234"),
        (",a,b,c,d\n", "no rows"),
        (",a,b,c,d\n,0,1,2,0\n,1,0,3,0\n,2,3,0,4\n,0,0,4,0", "several rows labelled"),
        ("source,weight,since\na,1,x\nb,2,y", "no target column"),
        ("a,b,1999\nb,c,2004\nc,d,2004", "years or weights"),
        ("Chief,Deputy\n" + "".join(f"ann,{name}\n" for name in "abcdefgh"), "header or a tie"),
        ("% sym unweighted\n% 1 1000000000 1000000000\n1 2", "limit"),
        (zipped(a_csv="a,b", b_csv="b,c"), "several files: a.csv, b.csv"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "old or password"),
        (parquet(source=[2**53, 2**53 + 1], target=[1, None]), "row 2: the target is missing"),
        ('{"nodes": []}', "is JSON"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "binary",
)
def test_doubtful_tables_name_the_cause(write, content, message):
    with pytest.raises(fx.InputError, match=message):
        fx.read(write(content))


def test_an_unknown_header_shows_by_the_form_of_the_ids(write):
    graph = fx.read(write("Chief,Deputy\nP01,P02\nP02,P03\nP03,P04\n"))
    assert graph.nodes == ("P01", "P02", "P03", "P04")


@pytest.mark.parametrize(
    ("content", "counts", "directed", "weighted"),
    [
        ("% sym unweighted\n% 2 4 4\n1 2\n2 3\n", (4, 2), False, False),
        ("% bip unweighted\n% 2 3 4\n1 1\n2 1\n", (7, 2), False, False),
        ("% sym dynamic\n1 2 -1 30\n1 2 +1 10\n2 3 +1 20\n", (3, 1), False, False),
        ("% asym posweighted\n1 2 3\n2 1 1\n", (2, 2), True, True),
        ("% asym unweighted\n1 2 1 1082040961\n2 1 1 1082040962\n", (2, 2), True, False),
        ("% bip unweighted\n% 3 2 2\n1 1\n1 2\n2 1\n", (4, 3), False, False),
        ("# Directed graph: votes\n# FromNodeId\tToNodeId\n1\t2\n2\t1\n2\t3\n", (3, 3), True, False),
        ("# Directed graph (each unordered pair is saved once)\n1\t2\n2\t1\n3\t3\n", (3, 1), False, False),
    ],
)
def test_konect_and_snap_say_what_they_hold(write, content, counts, directed, weighted):
    graph = fx.read(write(content, "out.network"))
    assert ((graph.n_nodes, graph.n_edges), graph.directed, graph.weighted) == (counts, directed, weighted)


def test_parquet_keeps_types_and_large_ids(write):
    graph = fx.read(write(parquet(source=[2**53, 2**53 + 1], target=[1, 1], weight=[1.0, 2.0])))
    assert ties(graph) == {(1, 2**53): 1, (1, 2**53 + 1): 2}
    assert ties(fx.read(write(parquet(dst=["b", "c"], src=["a", "b"])), directed=True)) == PATH


def test_parquet_keeps_old_times_far_in_the_future():
    table, stream = pa.table({"from": ["a"], "to": ["b"], "until": [datetime(9999, 12, 31)]}), io.BytesIO()
    pyarrow.parquet.write_table(table, stream, use_deprecated_int96_timestamps=True, store_schema=False)
    assert fx.read(io.BytesIO(stream.getvalue())).edges["until"][0].year == 9999


def test_a_workbook_finds_its_sheets(write):
    path = write(workbook(Notes=[["Read me"]], Nodes=ROSTER, Wave1=EDGES, Wave2=[["from", "to"], [1, 2.0]]))
    with pytest.raises(fx.InputError, match=r"several sheets.*layer='Wave1'.*layer='Wave2'"):
        fx.read(path)
    assert fx.read(path, layer=["Wave2", "wave1"]).layers == ("Wave2", "Wave1")
    graph = fx.read(path, layer="Wave1")
    assert ties(graph) == TIES
    assert "Ed" in graph.nodes
    assert "Wave2" in graph.summary()
    assert fx.read(path, layer="wave2", nodes=[1]).nodes == ("1", "2")
    with pytest.raises(fx.InputError, match="no sheet 'x'"):
        fx.read(path, layer="x")


def test_the_sheet_of_ties_is_told_by_its_values(write):
    people = [["Who", "Role"], *([name, "staff"] for name in ("Zoë", "Bo", "Cy Ng", "Di"))]
    calls = [["Asker", "Helper", "Weight"], *EDGES[1:]]
    assert ties(fx.read(write(workbook(About=[["Read me"]], First=people, Second=calls)))) == TIES
    faulty = [*EDGES, ["Di", "Ed", "often"]]
    with pytest.raises(fx.InputError, match="'often'"):
        fx.read(write(workbook(First=people, Second=faulty)))


def test_packed_files_standard_input_and_open_files(write):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:bz2") as archive:
        for name, content in {
            "net/README.net": b"text",
            "net/meta.net": b"k: v",
            "net/out.net": b"a b\nb c",
        }.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    for file in (
        write(stream.getvalue()),
        io.StringIO("a,b\nb,c"),
        io.BytesIO(pa.compress(b"a,b\nb,c", "zstd", asbytes=True)),
    ):
        assert ties(fx.read(file)) == PATH
    assert ties(fx.read(write(zipped(a_csv="x,y", b_csv="a,b\nb,c")), layer="b.csv")) == PATH
    facts = json.loads(
        CliRunner().invoke(main, ["info", "-", "--json"], gzip.compress(b"a,b\nb,c\nd,e", mtime=0)).stdout
    )
    assert (facts["n_edges"], facts["n_components"], facts["degrees"]["max"]) == (3, 2, 2)
    assert facts["checksum"] == hashlib.sha256(gzip.compress(b"a,b\nb,c\nd,e", mtime=0)).hexdigest()


def test_files_that_expand_without_bound_are_refused(write):
    zeros = np.zeros(30_000_000, np.int8)
    corner = openpyxl.Workbook()
    corner.active["XFD1"] = corner.active["A100000"] = "a"
    corner.save(stream := io.BytesIO())
    endless = b"a,b\n" * 28_000_000
    for content in (gzip.compress(endless, 4), parquet(source=zeros, target=zeros), stream.getvalue()):
        with pytest.raises(fx.InputError, match="expands more than 200 times"):
            fx.read(write(content))


@pytest.mark.parametrize(
    "clean",
    [
        text(MATRIX).encode(),
        text(ROSTER).encode(),
        b"% bip posweighted\n% 3 2 2\n1 1 2\n1 2 1\n2 1 4\n",
        workbook(ties=EDGES),
        parquet(source=["a", "b"], target=["b", "c"], weight=[1, 2]),
        zipped(a_csv=text(EDGES)),
    ],
    ids=["matrix", "roster", "konect", "workbook", "parquet", "zip"],
)
def test_damage_gives_a_graph_or_an_input_error(write, clean):
    draw, outcomes = random.Random(2), set()
    for trial in range(60):
        data = bytearray(clean)
        for _ in range(draw.randint(0, 3)):
            place, length = draw.randrange(len(data)), draw.randint(0, 4)
            data[place : place + length] = draw.choices(b'\n",; \t#01a.\xff', k=draw.choice([length, 0, 1]))
        path = write(bytes(data))
        try:
            graph = fx.read([("Bo", "Di")], nodes=path) if trial % 4 == 0 else fx.read(path)
            outcomes.add(graph.summary()[:4])
        except fx.InputError:
            outcomes.add("error")
    assert outcomes == {"Read", "error"}


@pytest.mark.parametrize(
    "roster",
    [
        "a\nb\nc\nd\n",
        "name\na\nb\nc\nd\n",
        "Who,Team\na,x\nb,x\nc,y\nd,y\n",
        "a,x\nb,x\nc,y\nd,y\n",
        "id,age\na,1\nb,1\nc,1\nd,1\nTotal,4\n",
        "d,y\na,x\nb,x\nc,y\n",
        "id,name\n1,a\n2,b\n3,c\n4,d\n4,d\n",
        '"","who"\n"1","a"\n"2","b"\n"3","c"\n"4","d"\n',
    ],
)
def test_rosters_as_people_write_them(write, roster):
    assert fx.read(write("a,b\nb,c"), nodes=write(roster, "people.csv")).nodes == ("a", "b", "c", "d")


def test_a_roster_of_names_with_commas_and_spaces(write):
    graph = fx.read([("Lee, A", "Bo Wu")], nodes=write("Lee, A\nBo Wu\nNg, C\n"))
    assert graph.nodes == ("Bo Wu", "Lee, A", "Ng, C")


def test_a_text_roster_matches_typed_ids(write):
    graph = fx.read(
        [(1, 2), (2, 9)], nodes=write("id,zip,region,size\n1,007,NA,3\n2,010,EU,NA\n3,020,EU,5\n")
    )
    assert graph.nodes == (1, 2, 3, 9)
    assert graph.attributes.loc[1].tolist() == ["007", "NA", 3]
    assert pd.isna(graph.attributes.loc[2, "size"])
    assert "1 node that the roster lacks: 9" in graph.summary()


@pytest.mark.parametrize(
    "roster",
    [
        pd.DataFrame({"age": [5, 6, 7]}, [1, 2, 3]),
        pd.DataFrame({"age": [5, 6, 7], "id": [1, 2, 3]}),
        pd.Series([5, 6, 7], [1, 2, 3], name="age"),
        {1: {"age": 5}, 2: {"age": 6}, 3: {"age": 7}},
        io.BytesIO(parquet(id=[1, 2, 3], age=[5, 6, 7])),
    ],
)
def test_rosters_from_memory(roster):
    assert fx.read([(1, 2)], nodes=roster).attributes["age"].to_dict() == {1: 5, 2: 6, 3: 7}


@pytest.mark.parametrize(
    ("roster", "message"),
    [
        ("id,age\nx,1\ny,2", "names none of the nodes"),
        ("id,age\na,1\na,2", "lists 'a' twice"),
        ("id,age\na,1\n,2", "line 3: the node's id is missing"),
        ("id,answered\na,no\nb,yes", "did not answer, but"),
    ],
)
def test_bad_rosters_name_the_cause(write, roster, message):
    with pytest.raises(fx.InputError, match=message):
        fx.read([("a", "b")], nodes=write(roster), directed=True)


@pytest.mark.parametrize(
    "roster",
    ["id,Responded\na,yes\nb,no", "id,answered\na,\nb,no", "id,answered\na,1\nb,", "id,no answer\na,\nb,x"],
)
def test_a_roster_marks_those_who_did_not_answer(write, roster):
    path = write(roster)
    assert fx.read([("a", "b")], nodes=path, directed=True).unobserved.senders == ("b",)
    assert not fx.read([("a", "b")], nodes=path, directed=True, responded=None).unobserved


def test_a_survey_with_non_respondents_is_directed(write):
    roster = write("id,answered\na,yes\nb,no\nc,yes", "people.csv")
    assert fx.read(write("a,b\nc,a"), nodes=roster).directed
    assert not fx.read(write("a,b\nc,a"), nodes=roster, directed=False).directed
    assert not fx.read(write("a,b\nb,c"), nodes=roster).directed


def test_gephis_node_table_by_itself_has_no_ties(write):
    graph = fx.read(write("Id,Label\na,a\nb,Bo\n"))
    assert (graph.nodes, graph.n_edges, list(graph.attributes["Label"])) == (("a", "b"), 0, ["a", "Bo"])
    assert ties(fx.read(write("id,boss\na,b\nb,c\nc,c\n"))) == PATH


def test_groups_come_from_the_same_reader(write):
    truth = {"a": 0, "b": 0, "c": 1}
    rows = [["Node", "Group"], ["a", "left"], ["b", "left"], ["c", "right"], ["d", "NA"]]
    for content in (
        workbook(s=rows),
        text(rows, ";").encode("utf-16"),
        parquet(node=list("abc"), group=[5, 5, 6]),
    ):
        assert fx.score(truth, write(content)).nmi == 1


@pytest.mark.parametrize("seed", range(5))
def test_preparation_agrees_with_networkx(seed):
    reference = nx.gnm_random_graph(60, 75, seed)
    nx.set_edge_attributes(reference, {edge: 1 + sum(edge) % 3 for edge in reference.edges}, "weight")
    nx.set_node_attributes(reference, {node: -node for node in reference}, "mirror")
    graph = fx.read(reference)
    largest = reference.subgraph(max(nx.connected_components(reference), key=len))
    for part, expected in (
        (graph.largest_component(), largest),
        (graph.with_min_degree(2), nx.k_core(reference, 2)),
    ):
        assert (part.nodes, ties(part)) == (tuple(sorted(expected)), ties(fx.read(expected)))
        assert list(-part.attributes["mirror"]) == list(part.nodes)
    assert ties(graph.with_min_weight(2)) == {
        edge: weight for edge, weight in ties(graph).items() if weight >= 2
    }


def test_preparation_is_reported_and_keeps_what_is_unobserved(write, shell):
    path = write(",a,b,c,d\na,0,2,NA,0\nb,3,0,1,NA\nc,1,0,0,0\nd,0,0,0,0")
    graph = fx.read(path).undirected()
    assert ties(graph) == {("a", "b"): 5, ("a", "c"): 1, ("b", "c"): 1} == ties(fx.read(path, directed=False))
    assert graph.unobserved == fx.Unobserved([("b", "d")])
    assert not graph.largest_component().unobserved
    printed = shell("info", path, "--undirected", "--min-weight", 2, "--largest-component").stdout
    assert "2 nodes, 1 edge" in printed
    assert "Dropped 2 edges of weight below 2" in printed
    with pytest.raises(fx.InputError, match="needs weights"):
        fx.example("karate").with_min_weight(2)
