"""Reading two kinds of node."""

import pandas as pd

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
