"""Exports open again in other tools, with everything in them."""

import csv
import json
import sys
from pathlib import Path

import igraph
import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest

import factions as fx
from factions.archive import cells, workbooks
from factions.archive.adapters import to_igraph, to_networkx, to_scipy
from factions.archive.exporting import write_network, write_table

METHODS = ["girvan_newman", "sbm", "agm", "bigclam", "mmsb"]
READERS = {".graphml": nx.read_graphml, ".gexf": nx.read_gexf}
ODD_IDS = [
    "=1+1",
    "007",
    "<b>",
    "a&b",
    'say "hi"',
    "#N/A",
    "a,b",
    " pad ",
    "a\nb",
    "a\rb",
    "a\tb",
    "a b",
    "é😀",
]


@pytest.fixture(scope="module", params=METHODS)
def result(request):
    return fx.load(Path(__file__).parent / "archives" / f"2-{request.param}.factions")


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(cells, "_CELLS_AT_ONCE", 300)


def path_of(ids):
    return fx.girvan_newman(nx.path_graph(ids), k=2)


def described(directed):
    network = nx.DiGraph() if directed else nx.Graph()
    network.add_edge("a", "b", weight=0.1 + 0.2, kind="x<y", year=2001)
    network.add_edge("c", "b", weight=2.0, year=2**40)
    network.add_node("a", age=3.5, club="=x", paid=True)
    network.add_node("alone", age=float("inf"), paid=False)
    return network


def memberships(result):
    table = result.to_frame().query("community != -1")
    return {(str(node), community): value for node, community, value in table.itertuples(index=False)}


def listed_in(nodes):
    return {
        (node, community): value
        for node, data in nodes
        for community, value in zip(
            json.loads(data["communities"]), json.loads(data["memberships"]), strict=True
        )
    }


@pytest.mark.parametrize("extension", READERS)
def test_networkx_reopens_every_node_and_membership(result, extension, tmp_path):
    result.export(path := tmp_path / f"out{extension}")
    network = READERS[extension](path)
    assert list(network) == list(map(str, result.graph.nodes))
    assert listed_in(network.nodes(data=True)) == memberships(result)
    assert [data["community"] for _, data in network.nodes(data=True)] == result.labels.tolist()
    assert np.array_equal(nx.to_numpy_array(network), to_scipy(result.graph).toarray())
    columns = {
        (node, number): data[f"membership_{number}"]
        for node, data in network.nodes(data=True)
        for number in range(result.k)
        if f"membership_{number}" in data
    }
    assert columns == memberships(result)


def test_exported_networks_read_back(result, tmp_path):
    for extension in READERS:
        result.export(path := tmp_path / f"out{extension}")
        graph = fx.read(path)
        assert (to_scipy(graph) != to_scipy(result.graph)).nnz == 0
        assert graph.attributes["community"].tolist() == result.labels.tolist()


def test_igraph_reopens_every_node_and_membership(result, tmp_path):
    result.export(tmp_path / "out.graphml")
    network = igraph.Graph.Read_GraphML(str(tmp_path / "out.graphml"))
    assert network.vs["name"] == list(map(str, result.graph.nodes))
    assert listed_in((node["name"], node) for node in network.vs) == memberships(result)
    assert network.get_edgelist() == list(zip(result.graph.sources, result.graph.targets, strict=True))


def test_tables_hold_the_long_table(result, tmp_path):
    for name, read in (
        ("out.parquet", pd.read_parquet),
        ("out.xlsx", pd.read_excel),
        ("out.csv", pd.read_csv),
    ):
        result.export(tmp_path / name)
        pd.testing.assert_frame_equal(
            read(tmp_path / name), result.to_frame(), check_dtype="xlsx" not in name
        )
    sheets = pd.read_excel(tmp_path / "out.xlsx", sheet_name=None)
    assert list(sheets) == ["memberships", "communities", "summary"]
    assert sheets["communities"]["size"].tolist() == list(map(len, result.communities))
    assert sheets["summary"]["summary"][0] == result.summary().split("\n")[0]


def test_a_partition_goes_into_modularity():
    for method in ("sbm", "girvan_newman"):
        result = fx.load(Path(__file__).parent / "archives" / f"2-{method}.factions")
        quality = nx.community.modularity(to_networkx(result.graph), result.communities)
        assert quality > 0.2
    assert quality == pytest.approx(result.modularity)


def test_thousands_of_groups_stay_small(tmp_path):
    result = fx.girvan_newman([(2 * pair, 2 * pair + 1) for pair in range(5000)], max_removals=0)
    result.export(tmp_path / "out.graphml")
    assert result.k == 5000
    assert (tmp_path / "out.graphml").stat().st_size < 300 * result.graph.n_nodes


@pytest.mark.parametrize("extension", READERS)
def test_odd_ids_and_names_stay_text_in_xml(extension, tmp_path):
    result = path_of(ODD_IDS)
    result = result.align({node: f'"<{label}>", &' for node, label in result.labels.items()})
    result.export(path := tmp_path / f"out{extension}")
    network = READERS[extension](path)
    assert all(node == data["label"] == data["name"] for node, data in network.nodes(data=True))
    assert listed_in(network.nodes(data=True)) == memberships(result)
    if extension == ".graphml":
        assert igraph.Graph.Read_GraphML(str(path)).vs["name"] == list(result.graph.nodes)


def test_characters_that_xml_forbids_are_spelt_out(tmp_path):
    path_of(["a\x01", "a\x02", "a\uffff"]).export(tmp_path / "out.graphml")
    assert set(nx.read_graphml(tmp_path / "out.graphml")) == {r"a\x01", r"a\x02", r"a\uffff"}
    with pytest.raises(fx.InputError, match="written alike"):
        path_of(["a\x01", r"a\x01"]).export(tmp_path / "out.gexf")


@pytest.mark.parametrize("extension", [".csv", ".txt", ".xlsx", ".parquet", *READERS])
def test_ids_are_never_merged(extension, tmp_path):
    with pytest.raises(fx.InputError, match="written alike"):
        path_of([1, "1", 2]).export(tmp_path / f"out{extension}")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("extension", READERS)
def test_clashing_attributes_are_all_kept(extension, tmp_path):
    network = nx.Graph([(1, 2, {"key": "k", "id": "e"}), (2, 3)])
    network.add_node(1, name="Ann", name_2="Annie", Community="x", label="A", id=7)
    fx.girvan_newman(network, k=1).export(path := tmp_path / f"out{extension}")
    back = READERS[extension](path)
    expected = {
        "name": "1",
        "name_3": "Ann",
        "name_2": "Annie",
        "community": 0,
        "Community_2": "x",
        "id_2": 7,
    }
    assert back.nodes["1"].items() >= (expected | {"label": "A"}).items()
    assert back.nodes["2"]["label"] == "2"
    assert back.edges["1", "2"].items() >= {"key_2": "k", "id_2": "e"}.items()


@pytest.mark.parametrize("directed", [False, True])
def test_networks_keep_their_attributes(directed, tmp_path):
    original = described(directed)
    graph = fx.read(original)
    assert nx.utils.graphs_equal(to_networkx(graph), original)
    assert np.array_equal(to_scipy(graph).toarray(), nx.to_numpy_array(original, graph.nodes))
    other = to_igraph(graph)
    assert (other.is_directed(), other.vs["name"]) == (directed, list(graph.nodes))
    assert (other.vs["club"], other.es["weight"]) == (["=x", None, None, None], [0.1 + 0.2, 2.0])
    for extension, read in READERS.items():
        write_network(graph, path := tmp_path / f"net{extension}")
        back = read(path)
        assert (back.is_directed(), set(back), back.size()) == (directed, set(original), 2)
        assert all(back.nodes[node].items() >= data.items() for node, data in original.nodes(data=True))
        assert all(back[one][two].items() >= data.items() for one, two, data in original.edges(data=True))
    assert igraph.Graph.Read_GraphML(str(tmp_path / "net.graphml")).vs["age"][:2] == [3.5, float("inf")]


@pytest.mark.parametrize("directed", [False, True])
def test_networks_read_back(directed, tmp_path):
    graph = fx.read(described(directed))
    for extension in ("csv", "tsv", "parquet", "xlsx", "graphml", "gexf"):
        graph.export(tmp_path / f"net.{extension}")
        back = fx.read(tmp_path / f"net.{extension}")
        assert (back.nodes, back.directed) == (graph.nodes, directed)
        assert back.weights.tolist() == [0.3 if extension == "xlsx" else 0.1 + 0.2, 2.0]  # Excel rounds
    assert pd.read_excel(tmp_path / "net.xlsx").year.tolist()[:2] == [2001, 2**40]


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "igraph", None)
    with pytest.raises(fx.InputError, match="pip install igraph"):
        to_igraph(fx.example("karate"))


def test_text_stays_text_in_excel(tmp_path):
    def written(ids):
        write_table(pd.DataFrame({"node": ids}), tmp_path / "out.xlsx")
        column = openpyxl.load_workbook(tmp_path / "out.xlsx").worksheets[0]["A"][1:]
        assert {cell.data_type for cell in column} == {"s"}
        return [cell.value for cell in column]

    assert written(ODD_IDS) == [node.replace("\r", "_x000D_") for node in ODD_IDS]
    assert written([1, 2**53 + 1]) == ["1", "9007199254740993"]
    assert written(["\x01", "_x0001_"]) == ["_x0001_", "_x005F_x0001_"]


def test_excel_limits_are_refused(tmp_path, monkeypatch):
    with pytest.raises(fx.InputError, match="32,767 characters"):
        path_of(["a" * 40_000, "b"]).export(tmp_path / "out.xlsx")
    with pytest.raises(fx.InputError, match="1,048,576 rows"):
        write_table(pd.DataFrame({"node": range(workbooks.MOST_ROWS)}), tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("ids", [[1, 2**53 + 1], ["007", "=1+1"], [0.5, 0.1 + 0.2], [b"a", b"\xff"]])
def test_parquet_keeps_typed_ids(ids, tmp_path):
    result = path_of(ids)
    result.export(tmp_path / "out.parquet")
    assert tuple(pd.read_parquet(tmp_path / "out.parquet").node) == result.graph.nodes


def test_csv_agrees_with_the_standard_reader(tmp_path):
    random = np.random.default_rng(0)
    text = [*ODD_IDS[1:], "'=1", None] * 30
    numbers = random.normal(size=len(text)) * 10.0 ** random.integers(-30, 30, len(text))
    write_table(pd.DataFrame({"a,b": text, 0: numbers, "whole": 1.0}), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as stream:
        header, *rows = csv.reader(stream)
    assert header == ["a,b", "0", "whole"]
    assert [row[0] for row in rows] == [*ODD_IDS[1:], "''=1", ""] * 30
    assert [(float(row[1]), row[2]) for row in rows] == [(value, "1.0") for value in numbers]


@pytest.mark.parametrize("extension", [".csv", ".xlsx", ".parquet", *READERS])
def test_a_network_without_edges(extension, tmp_path):
    result = fx.girvan_newman(nx.empty_graph(3))
    result.export(path := tmp_path / f"out{extension}")
    readers = READERS | {".csv": pd.read_csv, ".xlsx": pd.read_excel, ".parquet": pd.read_parquet}
    assert len(readers[extension](path)) == 3


def test_neither_input_is_overwritten(write):
    ties, roster = write("a,b\nb,c\n"), write("node,age\na,3\n", "people.csv")
    graph = fx.read(ties, nodes=roster)
    for path in (ties, roster):
        with pytest.raises(fx.InputError, match="over the input"):
            write_network(graph, path)


def held(graph):
    """All that a file must keep, with the ids as text."""

    def ties(part):
        columns = ["source", "target", *["weight"] * part.weighted]
        return part.directed, [tuple(map(str, row)) for row in part.edges[columns].itertuples(index=False)]

    layers = {name: graph.layer(name) for name in graph.layers} or {None: graph}
    parts = {
        (name, time): ties(layer.wave(time) if time else layer)
        for name, layer in layers.items()
        for time in layer.times or [None]
    }
    return graph._node_table().astype(str).to_numpy().tolist(), graph.times, parts


RATINGS = pd.DataFrame({"user": [1, 1, 2], "film": [1, 2, 2], "weight": [5, 3, 4]})
GAPS = np.array([[0, 1, np.nan, 0], [0, 0, 1, 0], [1, 0, 0, 0], [np.nan] * 4])
RICH = {
    "clashing sides": lambda: fx.read(RATINGS, nodes=pd.DataFrame({"film": [1, 9]})),
    "directed sides": lambda: fx.read(RATINGS.assign(film=list("abb")), directed=True),
    "layers": lambda: fx.read(
        {"b": nx.DiGraph([(2, 1), (1, 3)]), "a": [(1, 2, 0.5)], "none": nx.empty_graph(2)}
    ),
    "waves": lambda: fx.read(
        RATINGS.assign(relation=list("xyx"), day=["2024-01-09", "2024-01-10", "2024-03-01"]), period="month"
    ),
    "unobserved": lambda: fx.read(
        GAPS, nodes={0: {"label": "Ann"}, 1: {"label": "Bo"}, 2: {"label": "Cy"}, 3: {"label": "Di"}}
    ),
    "unobserved in a layer": lambda: fx.read({1: GAPS, 2: np.ones((4, 4))}),
    "escapes": lambda: fx.read([("a_x0041_b", "two\nlines"), ("007", "=1+1")]),
}


@pytest.mark.parametrize("kind", RICH)
def test_exports_and_archives_keep_sides_layers_waves_and_gaps(kind, tmp_path):
    graph = RICH[kind]()
    for extension in ("csv", "parquet", "xlsx", "graphml", "gexf"):
        graph.export(path := tmp_path / f"net.{extension}")
        back = fx.read(path)
        assert held(back) == held(graph), extension
        if extension not in ("csv", "parquet"):
            assert (back.nodes, back.layers, back.unobserved) == (graph.nodes, graph.layers, graph.unobserved)
            assert all(back.layer(name).unobserved == graph.layer(name).unobserved for name in graph.layers)
    assert nx.read_graphml(tmp_path / "net.graphml").order() == nx.read_gexf(tmp_path / "net.gexf").order()
    assert igraph.Graph.Read_GraphML(str(tmp_path / "net.graphml")).vcount() == graph.n_nodes
    fx.girvan_newman(graph, max_removals=0).save(tmp_path / "saved")
    assert held(fx.load(tmp_path / "saved").graph) == held(graph)


@pytest.mark.parametrize("kind", ["clashing sides", "directed sides", "waves"])
def test_other_libraries_get_the_sides_layers_and_waves(kind):
    graph = RICH[kind]()
    assert held(fx.read(graph.to_networkx())) == held(fx.read(graph.to_igraph())) == held(graph)
