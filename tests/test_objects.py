import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import factions as fx

TRIPLES = [(0, 1, 2.0), (1, 2, 3.0)]
MATRIX = np.array([[0, 2, 0], [2, 0, 3], [0, 3, 0]])
COLUMNS = {"to": [1, 2], "from": [0, 1], "weight": [2, 3]}


@pytest.mark.parametrize(
    "data",
    [
        TRIPLES,
        MATRIX,
        sparse.csr_matrix(MATRIX),
        sparse.coo_array(MATRIX),
        pd.DataFrame(MATRIX),
        pd.DataFrame(TRIPLES),
        pd.DataFrame(COLUMNS),
        pl.DataFrame(COLUMNS),
        nx.from_numpy_array(MATRIX),
        nx.from_numpy_array(MATRIX).edges(data=True),
        igraph.Graph([(0, 1), (1, 2)], edge_attrs={"weight": [2, 3]}),
    ],
    ids=lambda data: type(data).__name__,
)
def test_every_kind_of_object_gives_the_same_graph(data):
    graph = fx.read(data)
    assert list(graph.edges.itertuples(index=False, name=None)) == TRIPLES
    assert [type(node) for node in graph.nodes] == [int] * 3
    assert not graph.directed
    assert not fx.read(data, weight=None).weighted


def test_an_asymmetric_matrix_is_directed():
    graph = fx.read(np.array([[0, 1], [0, 0]]))
    assert (graph.directed, graph.weighted, graph.n_edges) == (True, False, 1)


def test_a_labelled_matrix_keeps_its_labels():
    frame = pd.DataFrame(MATRIX, list("abc"), list("abc"))[["c", "a", "b"]]
    assert fx.read(frame).edges.to_numpy().tolist() == [["a", "b", 2], ["b", "c", 3]]


def test_ids_keep_their_types():
    assert fx.read([(1, "1"), ((0, 1), 2.5)]).nodes == (1, "1", 2.5, (0, 1))
    large = pd.DataFrame({"source": [2**53], "target": np.array([2**53 + 1], np.uint64)})
    assert fx.read(large).nodes == (2**53, 2**53 + 1)


def test_isolated_nodes_and_attributes_are_kept():
    shape = nx.Graph([("b", "a")])
    shape.add_node("c", age=3)
    graph = fx.read(shape)
    assert graph.nodes == ("a", "b", "c")
    assert graph.attributes.age["c"] == 3


def test_parallel_edges_add_up():
    assert fx.read(nx.MultiGraph([(0, 1, {"weight": 2}), (0, 1)])).edges.weight.tolist() == [3]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.zeros((3, 2)), "square"),
        (np.array([[0, np.nan], [np.nan, 0]]), "row 0, column 1"),
        (pd.DataFrame({"source": [1, None], "target": [2, 3]}), "row 2: the source is missing"),
        (nx.Graph([("a", "b", {"weight": np.inf})]), "edge a - b"),
        (nx.Graph(), "no nodes"),
        ([], "empty"),
        (["ab"], "Row 1"),
        (7, "Cannot make a network"),
    ],
)
def test_bad_objects(data, message):
    with pytest.raises(fx.InputError, match=message):
        fx.read(data)


def test_examples_match_their_source():
    for name, source in (("karate", nx.karate_club_graph()), ("lesmis", nx.les_miserables_graph())):
        graph = fx.example(name)
        assert graph.edges.equals(fx.read(source).edges[list(graph.edges)])
    assert fx.example("karate").truth == dict(nx.karate_club_graph().nodes(data="club"))


def test_a_multigraphs_edge_keys_are_not_weights():
    graph = fx.read(nx.MultiGraph([(1, 2), (1, 2), (2, 3)]).edges)
    assert (graph.n_edges, graph.weighted) == (2, False)


def test_an_unused_edge_attribute_is_pointed_out():
    assert "Not used as weights: value" in fx.read(nx.Graph([(1, 2, {"value": 3})])).summary()


def test_a_matrix_table_without_an_index():
    matrix = nx.to_pandas_adjacency(nx.path_graph("abcd"))
    for table in (matrix.reset_index(), matrix.reset_index(drop=True), pl.from_pandas(matrix)):
        assert fx.read(table).edges.to_numpy().tolist() == [["a", "b"], ["b", "c"], ["c", "d"]]


def test_a_cross_table_is_not_an_edge_list():
    table = pd.crosstab(pd.Series(list("abc"), name="who"), pd.Series(list("bcd"), name="whom"))
    with pytest.raises(fx.InputError, match="cross-table"):
        fx.read(table)
    assert fx.read(table.stack().reset_index(name="weight")).n_edges == 3
