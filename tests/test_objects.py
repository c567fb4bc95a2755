from collections import Counter
from types import SimpleNamespace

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
        (np.array([[1, 2], [2, 3], [3, 4]]), "format='edges'"),
        (np.array([[0, np.inf], [np.inf, 0]]), "row 0, column 1"),
        ({"a": ["b", "c"]}, "Cannot make a network"),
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


def test_a_cross_table_of_one_kind_of_node():
    table = pd.crosstab(pd.Series(list("abc"), name="who"), pd.Series(list("bcd"), name="whom"))
    graph = fx.read(table)
    assert graph.edges.to_numpy().tolist() == [["a", "b"], ["b", "c"], ["c", "d"]]
    assert graph.sides is None and not graph.unobserved


@pytest.mark.parametrize("store", [np.array, np.ma.masked_invalid, pd.DataFrame, sparse.csr_array])
def test_nan_in_a_matrix_is_an_unobserved_pair(store):
    matrix = store(np.array([[0, 1, np.nan], [1, np.nan, 1], [np.nan, 1, 0]]))
    graph = fx.read(matrix)
    assert (graph.n_edges, graph.directed, graph.unobserved) == (2, False, fx.Unobserved([(0, 2)]))
    assert not fx.read(matrix, blanks="zero").unobserved
    assert fx.read(matrix).unobserved, "the caller's matrix is unchanged"


def test_a_pivot_that_is_mostly_nan_is_asked_about():
    table = pd.DataFrame({"user": list("abc"), "item": list("xyz"), "n": 2}).pivot_table("n", "user", "item")
    with pytest.raises(fx.InputError, match="blanks='zero'"):
        fx.read(table)
    assert fx.read(table, blanks="zero").n_edges == 3


def test_correlations_in_single_precision_are_symmetric():
    assert not fx.read(np.corrcoef(np.random.default_rng(1).random((20, 6)), dtype="f4")).directed


@pytest.mark.parametrize(
    ("data", "weights"),
    [
        ([{"to": 1, "from": 0}, {"from": 1, "to": 2}], None),
        (Counter([(0, 1), (0, 1), (1, 2)]), [2, 1]),
        (Counter([(0, 1), (0, 1), (1, 2)]).most_common(), [2, 1]),
        (list(nx.MultiGraph([(0, 1), (0, 1), (1, 2)]).edges), None),
    ],
)
def test_other_ways_to_list_edges(data, weights):
    graph = fx.read(data)
    assert graph.edges[["source", "target"]].to_numpy().tolist() == [[0, 1], [1, 2]]
    assert (graph.weights.tolist() if graph.weighted else None) == weights


def test_cells_are_read_through_their_neighbour_graph():
    obs = pd.DataFrame({"batch": [1, 1, 2]}, ["c1", "c2", "c3"])
    cells = SimpleNamespace(obs=obs, obs_names=obs.index, obsp={})
    with pytest.raises(fx.InputError, match=r"scanpy\.pp\.neighbors"):
        fx.read(cells)
    cells.obsp = {
        "distances": sparse.csr_matrix(np.triu(MATRIX)),
        "connectivities": sparse.csr_matrix(MATRIX),
    }
    graph = fx.read(cells)
    assert graph.edges.to_numpy().tolist() == [["c1", "c2", 2], ["c2", "c3", 3]]
    assert graph.attributes["batch"].tolist() == [1, 1, 2] and fx.read(cells, layer="distances").directed
