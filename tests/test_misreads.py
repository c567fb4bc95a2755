"""Tables that resemble another kind of table: each is read rightly, or refused."""

from io import StringIO

import igraph
import networkx as nx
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
    with pytest.raises(fx.InputError, match="source=1, target=3"):
        ties(text)
    assert ties(text, source=1, target=3) == {("A", "B"), ("B", "C"), ("C", "D")}


@pytest.mark.parametrize(
    "text",
    [
        "name,friend1,friend2\nann,bo,cy\nbo,cy,ann\n",
        "id,friend1,friend2\n1,2,3\n2,9,1\n3,1,\n",
        "respondent,name1,name2,name3\na,b,c,d\nb,c,a,d\n",
        "a b c\nb c\nc a b\n",
    ],
)
def test_further_ties_in_a_row_are_not_lost(text):
    with pytest.raises(fx.InputError, match="several ties in a row"):
        ties(text)


def test_a_table_of_all_pairs_is_not_a_complete_network():
    text = "from,to,friends\na,b,1\nb,c,0\na,c,0\n"
    for data in (StringIO(text), pd.read_csv(StringIO(text))):
        with pytest.raises(fx.InputError, match=r"every pair.*friends"):
            fx.read(data)
    assert ties(text, weight="friends") == {("a", "b")}
    assert len(ties(text, weight=None)) == 3


@pytest.mark.parametrize("text", ['"from","to"\n"a","b"\n"c",NA\n"d",NA\n', "from,to\n1,2\n3,NA\n4,NA\n"])
def test_a_missing_end_from_r_is_not_a_hub(text):
    with pytest.raises(fx.InputError, match="line 3: an end of the tie is NA"):
        ties(text)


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
