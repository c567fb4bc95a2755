"""An option of `read` is used or refused, for every kind of input."""

import inspect
from decimal import Decimal
from io import BytesIO, StringIO

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from test_tables import parquet, workbook, zipped

import factions as fx

TIES = "from,to,km\na,x,1\nb,x,2\nb,y,3\n"
FRAME = pd.read_csv(StringIO(TIES))
NETWORK = nx.from_pandas_edgelist(FRAME, "from", "to", "km")
nx.set_node_attributes(NETWORK, {"a": 0, "b": 0, "x": 1, "y": 1}, "bipartite")
MATRIX = [["", "a", "b", "c"], ["a", 0, 1, 0], ["b", 1, 0, 2], ["c", 0, 2, 0]]
OPTIONS = {
    "source": 1,
    "target": 2,
    "weight": "km",
    "repeats": "count",
    "format": "edges",
    "layer": 1,
    "two_mode": True,
    "separator": ",",
    "header": True,
    "comments": True,
    "decimal": ".",
    "encoding": "utf-8",
    "blanks": "zero",
    "node_id": 1,
    "responded": None,
    "split": False,
    "relation": False,
    "time": False,
    "period": "month",
    "since": 2001,
    "until": 2002,
    "day_first": True,
}
TIED = "weight repeats two_mode relation time"
LISTED, CELLS = f"{TIED} source target split format", "header comments decimal"
INPUTS = {
    "text": (TIES.encode(), f"{LISTED} {CELLS} separator encoding"),
    "zip": (zipped(a_csv=TIES), f"{LISTED} {CELLS} separator encoding layer"),
    "workbook": (workbook(s=[list(FRAME), *FRAME.to_numpy().tolist()]), f"{LISTED} {CELLS} layer"),
    "parquet": (parquet(**FRAME.to_dict("list")), LISTED),
    "frame": (FRAME, LISTED),
    "pairs": ([("a", "x", {"km": 1}), ("b", "x", {"km": 2})], LISTED),
    "networkx": (NETWORK, TIED),
    "igraph": (igraph.Graph.from_networkx(NETWORK), TIED),
    "graphml": ("\n".join(nx.generate_graphml(NETWORK)).encode(), f"{TIED} layer encoding"),
    "gml": ("\n".join(nx.generate_gml(NETWORK)).encode(), f"{TIED} layer encoding"),
    "array": (nx.to_numpy_array(NETWORK), "blanks two_mode"),
    "text matrix": (
        "\n".join(",".join(map(str, row)) for row in MATRIX).encode(),
        f"{CELLS} separator encoding blanks two_mode",
    ),
    "sheet matrix": (workbook(s=MATRIX), f"{CELLS} layer blanks two_mode"),
    "node table": (b"Id,Label\na,Ann\nb,Bo\n", f"{CELLS} separator encoding node_id"),
}
# These make a table of another kind into an edge list, and a wrong format or column is refused in its own words.
FORCING = {
    *(
        (kind, option)
        for kind in ("text matrix", "sheet matrix", "node table")
        for option in ("source", "target", "format")
    ),
    *((kind, "format") for kind in ("graphml", "gml")),
    ("array", "format"),
    ("node table", "weight"),
    ("node table", "two_mode"),
}


def test_every_option_is_tried():
    universal = {"data", "nodes", "directed", "min_weight", "min_degree", "largest_component"}
    assert set(inspect.signature(fx.read).parameters) == universal | set(OPTIONS)


@pytest.mark.parametrize("kind", INPUTS)
def test_an_option_applies_or_is_refused(kind):
    data, applying = INPUTS[kind]
    refused = set()
    tried = {option for option in OPTIONS if (kind, option) not in FORCING}
    for option in tried:
        try:
            fx.read(BytesIO(data) if isinstance(data, bytes) else data, **{option: OPTIONS[option]})
        except fx.InputError as error:
            assert f"{option}= (--{option.replace('_', '-')}) does not apply" in str(error)
            refused.add(option)
    assert tried - refused == set(applying.split())


def test_a_roster_brings_its_own_options():
    roster = BytesIO("id;age\na;1,5\nÅsa;2\n".encode("cp1252"))
    graph = fx.read(FRAME, nodes=roster, node_id="id", responded=None, decimal=",", encoding="cp1252")
    assert graph.attributes.age[["a", "Åsa"]].tolist() == [1.5, 2]
    with pytest.raises(fx.InputError, match=r"node_id=.*does not apply"):
        fx.read(FRAME, nodes=["a"], node_id="id")


@pytest.mark.parametrize("words", ["--layer x", "--directed", "--weight w", "--two-mode", "--nodes n.csv"])
def test_the_shell_refuses_what_an_example_cannot_take(shell, words):
    run = shell("info", "--example", "karate", *words.split())
    assert run.exit_code == 2 and "does not apply to the karate example" in run.stderr


def weighted_objects(weight):
    yield nx.Graph([("a", "b", {"weight": weight}), ("b", "c")])
    yield igraph.Graph([(0, 1), (1, 2)], edge_attrs={"weight": [weight, 1]})
    yield [("a", "b", {"weight": weight}), ("b", "c", 1)]
    yield pd.DataFrame({"from": ["a", "b"], "to": ["b", "c"], "weight": pd.Series([weight, 1], dtype=object)})


@pytest.mark.parametrize(
    "weight",
    ["strong", "", None, [1], [1, [2]], {"a": 1}, 1j, b"x", 10**400, np.ones(2), pd.Timestamp(0), object()],
    ids=lambda weight: type(weight).__name__,
)
def test_a_weight_that_is_no_number_is_named(weight):
    for data in weighted_objects(weight):
        with pytest.raises(fx.InputError, match="A weight must be a finite number"):
            fx.read(data)
        assert fx.read(data, weight=None).n_edges == 2


@pytest.mark.parametrize("weight", ["3", Decimal(3), np.float32(3)])
def test_a_number_of_any_type_is_a_weight(weight):
    assert [fx.read(data).weights.tolist() for data in weighted_objects(weight)] == [[3, 1]] * 4
