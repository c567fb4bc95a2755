"""Tables that resemble another kind of table: each is read rightly, or refused."""

import re
from io import StringIO

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import factions as fx
from factions.graph.groupings import as_grouping


def ties(text, **options):
    edges = fx.read(StringIO(text), **options).edges
    return set(zip(edges["source"], edges["target"], strict=True))


@pytest.mark.parametrize("separator", [" ", "\t"])
def test_a_relation_is_not_a_target(separator):
    text = "A pp B\nB pp C\nC pd D\n".replace(" ", separator)
    assert fx.read(StringIO(text)).layers == ("pd", "pp")
    assert ties(text) == ties(text, source=1, target=3) == {("A", "B"), ("B", "C"), ("C", "D")}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("name,friend1,friend2\na,b,c\nb,c,a\n", "ab ac ba bc"),
        ("id,friend1,friend2\n1,2,3\n2,7,1\n3,1,\n", "12 13 21 27 31"),
        ("respondent,name1,name2,name3\na,b,c,d\nb,c,a,d\n", "ab ac ad ba bc bd"),
        ("a b c\nb c\nc a b\n", "ab ac bc"),
        ("a b c\nb c a\nc d b", "ab ac bc cd"),
        ("a,b,c,\nb,c,,\nc,d,a,e\nd,e,,\n", "ab ac bc cd ce de"),
        ("node,neighbours\na,b,c\nb,c\nc,d,a,e\n", "ab ac bc cd ce"),
        ("1: 2 3\n2: 0\n3: 1 2 4\n", "02 12 13 23 34"),
        ("a binds b c\nb blocks c\nc binds d\ne\n", "ab ac bc cd"),
        ("from,to,cc\na,b,c\na,b; d,\n", "ab ac ad"),
    ],
)
def test_further_ties_in_a_row_are_not_lost(text, expected):
    assert ties(text) == set(map(tuple, expected.split()))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("1 2 3\n2 4\n3 4 5\n4 5\n", "format='adjacency'"),
        ("gene,target,source\na,x,lab\na,y,lab\nb,x,web\nc,y,web\n", "source='gene', target='target'"),
        ('paper,by\np,"a, b"\nq,"b, c, d"\nr,"a, b, c"\ns,"a, d"\n', "split=','"),
        ('name,likes\n"Li, A","Wu, B, Ng, C"\n"Wu, B","Li, A"\n', "semicolons"),
        ("name,sex,e1,e2,e3\na,f,1,0,0\nb,m,0,1,1\nc,f,1,1,0\nd,m,0,0,1\ne,f,1,0,1\n", "format='matrix'"),
        ("name,age,floor,desk\na,31,2,14\nb,45,3,15\nc,28,2,19\n", "format='nodes'"),
    ],
)
def test_two_plausible_readings_are_asked_about(text, options):
    with pytest.raises(fx.InputError, match=re.escape(options)):
        ties(text)


@pytest.mark.parametrize(
    "text",
    [
        "year,home,away,winner\n1990,a,b,a\n1990,b,c,c\n1991,a,b,b\n",
        "sex1,sex2,groomer,groomed\nf,m,a,b\nm,m,b,c\nf,m,a,b\n",
        "Bird A,Bird B,start,end\na,b,09:00,09:10\nb,c,09:05,09:20\n",
        "SUID,name,interaction\n7,a (pp) b,pp\n8,b (pp) c,pp\n",
        "Entrez A,Entrez B,Symbol A,Symbol B,Score\n11,-,a,b,-\n-,13,b,c,-\n11,-,a,b,0.5\n",
        "from,to,weight\na,b,1\nb,c,2\nTotal,,3\n",
        "a\tb;\nb\tc;\n",
    ],
)
def test_the_ends_are_found_among_other_columns(text):
    assert ties(text) == {("a", "b"), ("b", "c")}


def test_a_long_table_is_judged_by_a_sample_as_it_is_whole(monkeypatch):
    random = np.random.default_rng(0)
    ends = pd.DataFrame(random.integers(3000, size=(6000, 2)), columns=["asker", "helper"])
    for table in (ends, "n" + ends.astype(str)):
        table = table.sort_values("asker").assign(row=range(6000), desk=random.choice(list("xyz"), 6000))
        table = table[["row", "desk", "asker", "helper"]]
        whole = fx.read(table, two_mode=False).edges
        with monkeypatch.context() as patch:
            patch.setattr("factions.io.choosing.profiles._RUN_LENGTH", 60)
            assert fx.read(table, two_mode=False).edges.equals(whole) and len(whole) > 5900


def test_a_table_of_all_pairs_is_not_a_complete_network():
    text = "from,to,friends\na,b,1\nb,c,0\na,c,0\n"
    for data in (StringIO(text), pd.read_csv(StringIO(text))):
        with pytest.raises(fx.InputError, match=r"every pair.*friends"):
            fx.read(data)
    assert ties(text, weight="friends") == {("a", "b")}
    assert len(ties(text, weight=None)) == 3


@pytest.mark.parametrize(
    "text",
    [
        '"from","to"\n"a","b"\n"c",NA\n"d",NA\n',
        *(f"from,to\n1,2\n3,{mark}\n{mark},4\n" for mark in ("NA", "NULL", "-", "None", "\\N", "#N/A")),
        *(f"a,b\nc,{mark}\n{mark},d\n" for mark in ("#N/A", "#REF!", "#VALUE!", "-")),
    ],
)
def test_a_missing_end_is_not_a_hub(text):
    graph = fx.read(StringIO(text))
    assert (graph.n_nodes, graph.n_edges) == (4, 1)
    assert "Dropped 2 ties with a missing end" in graph.summary()


def test_a_name_in_rs_spelling_is_pointed_out():
    assert "as R writes them: Ann Lee, Ann.Lee." in fx.read([("Ann Lee", "Bo"), ("Bo", "Ann.Lee")]).summary()


@pytest.mark.parametrize("text", ['"from","to"\n"NA","ZA"\n"BW","ZA"\n', "NA,ZA\nBW,ZA\n"])
def test_namibia_is_a_node(text):
    assert ties(text) == {("NA", "ZA"), ("BW", "ZA")}


@pytest.mark.parametrize(
    "header",
    [
        "Actor,Recipient",
        "Focal,Partner",
        "student,nominee",
        "regulator,gene",
        "Bird A,Bird B",
        "otu_1,otu_2",
        "Official Symbol Interactor A,Official Symbol Interactor B",
    ],
)
def test_a_header_is_not_a_tie(header):
    assert ties(f"{header}\nann,bo\ncy,di\n") == {("ann", "bo"), ("cy", "di")}


def test_words_that_recur_are_nodes():
    assert len(ties("host,donor\ndonor,gift\ngift,host\n")) == 3


def test_a_matrix_as_nested_lists_is_not_three_edges():
    with pytest.raises(fx.InputError, match=r"np\.array"):
        fx.read([[0, 1, 1], [1, 0, 0], [1, 0, 0]])


def test_ids_of_one_series_are_not_a_header():
    assert len(ties("otu_1,otu_2\notu_3,otu_4\notu_4,otu_5\n")) == 3


def test_neighbours_on_the_lines_below_are_refused(tmp_path):
    graph = igraph.Graph([(0, 1), (1, 2), (0, 2)], vertex_attrs={"name": list("abc")})
    graph.es["weight"] = [2, 3, 0.5]
    graph.write_lgl(str(tmp_path / "lgl"))
    nx.write_multiline_adjlist(nx.karate_club_graph(), tmp_path / "multiline")
    for name in ("lgl", "multiline"):
        with pytest.raises(fx.InputError, match="lines below"):
            fx.read(tmp_path / name)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,.5,0\n.5,1,.3\n0,.3,1\n", {("1", "2"), ("2", "3")}),
        ("0,1,2\n0,1,0\n1,0,1\n0,1,0\n", {("0", "1"), ("1", "2")}),
        ("0,1,2,3\n0,5,0,0\n5,0,0,0\n0,0,0,2\n0,0,2,0\n", {("0", "1"), ("2", "3")}),
        ("0,1,2,3\n1,0,1,0\n2,1,0,1\n3,0,1,0\n", {("1", "2"), ("2", "3")}),
        ('"V1","V2","V3"\n1,2,1\n2,3,1\n1,3,2\n', {("1", "2"), ("2", "3"), ("1", "3")}),
    ],
)
def test_small_matrices_and_edge_lists_are_told_apart(text, expected):
    assert ties(text) == expected


def test_pairs_of_node_and_group_are_not_groups_of_two():
    pairs = [("a", "x"), ("b", "x"), ("c", "y")]
    for value in (pairs, dict(pairs).items(), [list(pair) for pair in pairs]):
        with pytest.raises(fx.InputError, match="list of pairs"):
            as_grouping(value, "truth")
    for value in (dict(pairs), pd.DataFrame(pairs), [{"a", "b"}, {"c", "d"}], [["a", "b"], ["c", "d"]]):
        assert as_grouping(value, "truth").k == 2
