"""Reading relations, signs and time."""

from io import StringIO

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import factions as fx
from factions.archive.provenance import reading_options
from factions.graph.layers import pooling

LOG = "when,from,to\n2024-01-05,a,b\n2024-01-20 23:30:00+09:00,b,c\n2024-02-29,a,b\n2024-04-01,c,d\n"


def ties(graph):
    return {(row.source, row.target): getattr(row, "weight", 1) for row in graph.edges.itertuples()}


def random_rows(seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.integers(12, size=(90, 2)), columns=["from", "to"])
    return table.assign(
        weight=random.integers(1, 5, 90),
        relation=random.choice(list("xyz"), 90),
        wave=random.integers(1, 4, 90),
    )


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_each_part_is_what_its_rows_give_alone(seed, directed):
    table = random_rows(seed)
    graph = fx.read(table, directed=directed)
    graph._check()
    assert (graph.layers, graph.times) == (("x", "y", "z"), (1, 2, 3))
    assert ties(graph) == ties(fx.read(table, directed=directed, relation=False, time=False))
    for (relation, wave), rows in table.groupby(["relation", "wave"]):
        alone = ties(fx.read(rows.iloc[:, :3], directed=directed))
        assert ties(graph.layer(relation).wave(wave)) == ties(graph.wave(wave).layer(relation)) == alone
        assert ties(fx.read(table, directed=directed, layer=relation, since=wave, until=wave)) == alone
    assert fx.read(table[::-1], directed=directed).edges.equals(graph.edges)


def test_preparing_keeps_the_parts_in_step():
    table = random_rows(0)
    graph = fx.read(table, directed=True).undirected()
    assert ties(graph.layer("y")) == ties(fx.read(table).layer("y"))
    trimmed = graph.with_min_weight(6).with_min_degree(2).largest_component().unweighted()
    trimmed._check()
    assert {tie for name in trimmed.layers for tie in ties(trimmed.layer(name))} == set(ties(trimmed))


def test_layer_picks_one_or_several(shell, write):
    path = write(random_rows(1).rename(columns={"relation": "how"}).to_csv(index=False))
    assert not fx.read(path).layers and "Not used as relations: how" in fx.read(path).summary()
    assert (
        fx.read(path, layer=["Z", "x"]).layers
        == fx.read(path, relation="how", layer=[3, 1]).layers
        == ("z", "x")
    )
    with pytest.raises(fx.InputError, match=r"no relation 'w'.*x, y, z"):
        fx.read(path, relation="how", layer=["x", "w"])
    graph = fx.read(path, relation="how", layer=["z", "x"], time=False, directed=False)
    assert shell("info", *reading_options(graph).shell).stdout == graph.summary() + "\n"


def test_a_dict_of_graphs_keeps_each_ones_direction_and_weights():
    graph = fx.read({"advice": nx.DiGraph([("b", "a")]), "lunch": [("a", "b", 2), ("b", "c", 3)], "feud": []})
    assert ties(graph) == {("a", "b"): 2, ("b", "a"): 3, ("b", "c"): 3, ("c", "b"): 3}
    advice, lunch = graph.layer("advice"), graph.layer("lunch")
    assert (advice.directed, advice.weighted, lunch.directed, lunch.weighted) == (True, False, False, True)
    assert graph.edges["layer"].tolist() == ["lunch", "advice|lunch", "lunch", "lunch"]
    assert "3 layers: advice (1 tie, unweighted), lunch (2 ties, undirected)" in graph.summary()
    with pytest.raises(fx.InputError, match="layers or waves of its own"):
        fx.read({"all": graph, "one": advice})


def test_layers_can_be_waves():
    graph = fx.read({"before": fx.example("textbook"), "after": [("A", "H")]}, time=True)
    assert (graph.layers, graph.times, graph.wave("after").n_edges) == ((), ("before", "after"), 1)


def test_one_symmetric_wave_is_not_halved_alone():
    rows = [("a", "b", {"wave": 1}), ("b", "a", {"wave": 1}), ("a", "b", {"wave": 2})]
    assert ties(fx.read(rows, repeats="count").wave(1)) == {("a", "b"): 2}


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        ("from,to,sign\na,b,1\nb,c,-1", [1, -1]),
        ("from,to,Sign\na,b,+\nb,c,-", [1, -1]),
        ("from,to,sign\na,b,2.5\nb,c,-3", [2.5, -3]),
        ("from,to,weight,sign\na,b,2,positive\nb,c,3,Negative", [2, -3]),
        ("a,b,+\nb,c,-", [1, -1]),
    ],
)
def test_a_sign_is_a_signed_weight(text, weights):
    assert fx.read(StringIO(text)).weights.tolist() == weights
    assert not fx.read(StringIO(text), weight=None).weighted


@pytest.mark.parametrize(
    ("period", "times"),
    [
        (None, ("2024-01-05", "2024-01-20", "2024-02-29", "2024-04-01")),
        ("week", ("2024-01-01", "2024-01-15", "2024-02-26", "2024-04-01")),
        ("month", ("2024-01", "2024-02", "2024-04")),
        ("quarter", ("2024Q1", "2024Q2")),
        ("year", (2024,)),
    ],
)
def test_dates_give_waves(period, times):
    assert fx.read(StringIO(LOG), time="when", period=period).times == times


@pytest.mark.parametrize(
    "form", ["%d/%m/%Y %H:%M", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%Y%m%d", "%Y/%m/%d", 1, 1000, None]
)
def test_dates_in_any_form(form):
    days = pd.Series(pd.to_datetime(["2024-01-05", "2024-01-20", "2024-03-02"]))
    if isinstance(form, int):
        days = (days - pd.Timestamp(0)) // pd.Timedelta(seconds=1) * form
    table = pd.DataFrame({"from": list("abc"), "to": list("bcd")})
    table["on"] = days.dt.strftime(form) if isinstance(form, str) else days
    for data in (table, StringIO(table.to_csv(index=False))):
        assert fx.read(data, period="month").times == ("2024-01", "2024-03")


def test_the_order_of_day_and_month_is_never_guessed():
    text = "from,to,on\na,b,01/02/2024\nb,c,03/02/2024"
    with pytest.raises(fx.InputError, match="day_first=True"):
        fx.read(StringIO(text), period="month")
    assert fx.read(StringIO(text), period="month", day_first=False).times == ("2024-01", "2024-03")
    assert fx.read(StringIO(text), period="month", day_first=True).times == ("2024-02",)


def test_a_range_of_dates():
    graph = fx.read(StringIO(LOG), since="2024-01-10", until="2024-02")
    assert (set(ties(graph)), graph.nodes, graph.times) == ({("a", "b"), ("b", "c")}, ("a", "b", "c"), None)
    for options, message in (
        ({"since": 2030}, "run from 2024-01-05"),
        ({"until": "03/04/2024"}, "not a time"),
    ):
        with pytest.raises(fx.InputError, match=message):
            fx.read(StringIO(LOG), **options)
    with pytest.raises(fx.InputError, match="line 4: 'when' is '2024-02-31', not a date"):
        fx.read(StringIO(LOG.replace("02-29", "02-31")), period="month")


@pytest.mark.usefixtures("threads_on_small_networks_too")
def test_an_analysis_that_pools_says_so():
    ties = fx.example("karate").edges[["source", "target"]]
    graph = fx.read(ties.assign(relation=["a", "b"] * 39, wave=[1, 2, 3] * 26))
    said = "The ties of the 2 layers and 3 waves were pooled."
    result = fx.girvan_newman(graph, max_removals=0)
    assessed = fx.assess(graph, {node: node % 2 for node in graph.nodes}, permutations=19)
    assert all(said in text for text in (result.summary(), result.methods()))
    assert said in fx.stability(result, runs=1, workers=1).summary()
    assert said in fx.check_fit(fx.communities(graph, workers=1), draws=2, workers=1).summary()
    assert "The ties of the 3 waves were pooled." in assessed.summary()
    assert "pooled" not in fx.girvan_newman(graph.pooled(), max_removals=0).summary()
    assert pooling(graph, keeps_layers=True) == ["The ties of the 3 waves were pooled."]
