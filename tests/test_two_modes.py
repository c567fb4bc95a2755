"""Reading two kinds of node."""

from io import StringIO

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import factions as fx

RATINGS = pd.DataFrame({"user": [1, 1, 2, 10], "film": [1, 2, 2, 3], "weight": [5, 3, 4, 1]})


def test_sides_that_share_no_id_keep_their_ids():
    graph = fx.read(RATINGS.assign(film=list("abbc")), two_mode=True)
    assert graph.sides.to_dict() == {1: "user", 2: "user", 10: "user", "a": "film", "b": "film", "c": "film"}
    assert list(graph._node_table()) == ["node", "side"]


def test_ids_that_clash_are_told_apart():
    graph = fx.read(RATINGS, two_mode=True)
    assert graph.nodes == ("film 1", "film 2", "film 3", "user 1", "user 2", "user 10")
    assert graph._node_table([2, 5]).to_numpy().tolist() == [["film 3", "film", 3], ["user 10", "user", 10]]
    assert graph.n_edges == 4 and "Two modes: 3 of 'user' and 3 of 'film'." in graph.summary()


def test_preparing_keeps_the_sides():
    graph = fx.read(RATINGS, two_mode=True, directed=True)
    part = graph.undirected().largest_component().with_min_weight(4).unweighted()
    part._check()
    assert part._node_table()["id"].tolist() == [1, 2, 1, 2]
    assert part.sides.tolist() == ["film", "film", "user", "user"]


FLAGS = pd.DataFrame(
    [[1, 0, 1, 0], [0, 1, 0, 0], [1, 1, 0, 1], [0, 0, 1, 0], [0, 1, 0, 1], [1, 0, 0, 0]],
    ["ann", "bo", "cy", "di", "ed", "flo"],
    ["gala", "hike", "quiz", "swim"],
)
VISITS = FLAGS.stack().loc[lambda flags: flags > 0].index.to_frame(index=False, name=["guest", "party"])
NAMED = FLAGS.rename_axis("Name")
FORMS = {
    "frame": FLAGS,
    "frame of crosses": FLAGS.map({1: "x", 0: None}.get),
    "frame of yes and no": NAMED.map({1: "Yes", 0: "No"}.get).reset_index(),
    "booleans": FLAGS > 0,
    "frame without index": NAMED.reset_index(),
    "array": FLAGS.to_numpy(),
    "sparse": sparse.csr_array(FLAGS.to_numpy()),
    "default labels": pd.DataFrame(FLAGS.to_numpy()),
    "cross-table": pd.crosstab(VISITS.guest, VISITS.party),
    "text": FLAGS.to_csv(),
    "text without labels": FLAGS.to_csv(index=False, header=False),
    "text without row labels": FLAGS.to_csv(index=False),
    "text without a header": FLAGS.to_csv(header=False),
    "numbered rows": FLAGS.set_axis(range(1, 7)).rename_axis("id").to_csv(),
    "years": NAMED.set_axis(range(2001, 2005), axis=1).to_csv(),
    "crosses": NAMED.replace({1: "x", 0: ""}).to_csv(),
    "plus and minus": NAMED.replace({1: "+", 0: "-"}).to_csv(),
    "totals": NAMED.assign(Total=FLAGS.sum(axis=1)).to_csv(),
    "list": VISITS,
    "list in text": VISITS.to_csv(index=False),
    "list under unknown names": VISITS.set_axis(["kto", "gdzie"], axis=1),
    "lists in cells": VISITS.groupby("guest").party.agg("; ".join).to_csv(),
    "networkx": nx.bipartite.from_biadjacency_matrix(sparse.csr_array(FLAGS.to_numpy())),
    "igraph": igraph.Graph.Biadjacency(FLAGS.to_numpy().tolist()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_two_modes(form):
    data = FORMS[form]
    graph = fx.read(StringIO(data) if isinstance(data, str) else data)
    first, second = (np.flatnonzero(graph.side_of == side) for side in (0, 1))
    assert graph.to_scipy().toarray()[np.ix_(first, second)].tolist() == FLAGS.to_numpy().tolist()
    assert not graph.directed and not graph.unobserved


def numbered(*titles):
    random = np.random.default_rng(0)
    return pd.DataFrame({titles[0]: random.integers(1, 31, 300), titles[1]: random.integers(1, 16, 300)})


@pytest.mark.parametrize("titles", ["user_id item_id", "userId movieId", "customer product"])
def test_two_kinds_with_the_same_numbers_are_recognised(titles):
    assert fx.read(numbered(*titles.split())).sides.value_counts().tolist() == [30, 15]


@pytest.mark.parametrize("titles", ["pid gid", "patient_id doctor_id", "buyer seller"])
def test_two_numberings_under_other_names_are_asked_about(titles):
    table = numbered(*titles.split())
    with pytest.raises(fx.InputError, match=r"two_mode=True.*two_mode=False"):
        fx.read(table)
    assert [fx.read(table, two_mode=flag).n_nodes for flag in (True, False)] == [45, 30]


def test_sources_that_are_never_targets_stay_one_mode():
    graph = fx.read(pd.concat([VISITS] * 2).set_axis(["source", "target"], axis=1))
    assert graph.sides is None and "two_mode=True" in graph.summary()


def test_ties_within_declared_sides_make_one_mode():
    network = nx.complete_bipartite_graph(2, 2)
    network.add_edge(0, 1)
    assert fx.read(network).sides is None
    with pytest.raises(fx.InputError, match="ties within a side"):
        fx.read(network, two_mode=True)


def test_a_roster_describes_one_side():
    users = pd.DataFrame({"user": [1, 2, 3], "age": [30, 40, 50]})
    graph = fx.read(RATINGS, nodes=users)
    assert graph.attributes.age.dropna().to_dict() == {"user 1": 30, "user 2": 40, "user 3": 50}
    assert graph.edges.equals(fx.read(RATINGS).edges)
    assert fx.read(VISITS, nodes=["ann", "gus"]).sides["gus"] == "guest"
    with pytest.raises(fx.InputError, match="side is not clear"):
        fx.read(RATINGS, nodes=users.rename(columns={"user": "id"}))
