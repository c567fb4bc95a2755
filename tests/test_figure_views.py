"""Places, names, signs, doubt and the views of sides, layers and waves, against values worked out from the tables."""

import itertools

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

import factions as fx
from factions.display.drawing.matrices import short
from factions.display.figures import alt_text, caption, kinds
from factions.io.positions import positions

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

MONKS = fx.example("sampson")
CAMPS = {node: node // 4 for node in range(12)}
# Three camps of friends. The first two are enemies but for one tie, and the third has no tie to the first.
FRIENDS = [(a, b, 1 + a // 4) for a, b in itertools.combinations(CAMPS, 2) if CAMPS[a] == CAMPS[b]]
SIGNED = fx.read([*FRIENDS, (3, 7, 1), (7, 8, 1), *((a, a + 4, -2) for a in range(3))])
BALANCE = np.array([[1, -2 / 16, np.nan], [-2 / 16, 1, 1 / 16], [np.nan, 1 / 16, 1]])  # of signs, per pair


def drawn(figure, gid):
    return figure.findobj(lambda artist: artist.get_gid() == gid)


def names(figure):
    return sorted(text.get_text() for text in drawn(figure, "name"))


def lines(ax, pos):
    """The ties in these axes, as pairs of the nodes at their ends."""
    node_at = {
        tuple(np.round(point, 6) + 0.0): node for node, point in zip(pos.index, pos.to_numpy(), strict=True)
    }
    segments = [
        line for gid in ("ties", "negative ties") for part in drawn(ax, gid) for line in part.get_segments()
    ]
    return sorted(tuple(node_at[tuple(np.round(end, 6) + 0.0)] for end in line) for line in segments)


def cells(figure):
    return np.ma.filled(figure.axes[0].images[0].get_array(), np.nan)


@pytest.fixture(scope="module")
def roles():
    return fx.mmsb(MONKS, k=3, restarts=1)


def test_every_form_of_pos_puts_the_nodes_there(roles, write):
    points = np.random.default_rng(0).normal(5e5, 300, (18, 2))
    table = pd.DataFrame(points, MONKS.nodes, ["x", "y"]).iloc[::-1]
    mapping = dict(zip(MONKS.nodes, points, strict=True)) | {"a stranger": (0, 0)}
    for pos in points, table[["y", "x"]], table.reset_index(names="node"), mapping, write(table.to_csv()):
        assert drawn(roles.plot(pos=pos, labels=False), "nodes")[0].get_offsets() == pytest.approx(points)


@pytest.mark.parametrize(
    "text",
    [
        "node;x;y\na;1,5;-2\nb;3;4\n",
        "Places\n\nnode,x,y\na,1.5,\u22122\n,,\nb,3,4\n",
        "sep=;\nnode;x;y\na;1.500;-2\nb;3;4\nc;NA;\n",
    ],
)
def test_a_file_of_places_is_read_as_spreadsheets_save_it(text, write):
    assert positions(fx.read([("a", "b")]), write(text))[0].tolist() == [[1.5, -2], [3, 4]]
    with pytest.raises(fx.InputError, match=r"line \d: 'about 3' is not a number"):
        positions(fx.read([("a", "b")]), write(text.replace("3", "about 3")))


def test_the_public_layout_is_the_default_and_holds_a_part_in_place():
    graph = fx.example("karate")
    pos, part = graph.layout(), graph.with_min_degree(4)
    whole, core = graph.plot(), part.plot(pos=pos)
    assert drawn(whole, "nodes")[0].get_offsets() == pytest.approx(pos.to_numpy())
    assert drawn(core, "nodes")[0].get_offsets() == pytest.approx(pos.loc[list(part.nodes)].to_numpy())
    named = fx.leiden(graph).align({node: f"the club of {name}" for node, name in graph.truth.items()})
    assert core.axes[0].axis() == graph.plot(pos=pos).axes[0].axis() == named.plot(pos=pos).axes[0].axis()


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (True, MONKS.nodes),
        (False, []),
        (["Peter", "Amand"], ["Peter", "Amand"]),
        ({"Peter": "$P$", "Basil": 7}, ["$P$", "7"]),
        (MONKS.attributes.columns[0], MONKS.truth.values()),
    ],
)
def test_labels_name_what_was_asked(roles, labels, expected):
    for kind in "network", "triangle":
        assert names(roles.plot(kind, labels=labels)) == sorted(expected)
    for kind in ("matrix", "membership") if expected else ():
        ticks = roles.plot(kind, labels=labels).axes[0].get_xticklabels()
        assert sorted(tick.get_text() for tick in ticks) == sorted(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pos": {"Peter": (0, 0)}}, "no place for 17 nodes: Albert"),
        ({"pos": np.zeros((3, 2))}, "3 rows for 18 nodes"),
        ({"pos": np.zeros((18, 3))}, "two numbers for each node"),
        ({"pos": dict.fromkeys(MONKS.nodes, "left")}, "two numbers for each node"),
        ({"pos": np.full((18, 2), np.nan)}, "finite numbers"),
        ({"pos": pd.DataFrame(np.eye(2), ["Peter"] * 2)}, "'Peter' twice"),
        ({"pos": np.zeros((18, 2)), "seed": 1}, "pos or seed"),
        ({"pos": np.zeros((18, 2)), "kind": "matrix"}, "no option 'pos'"),
        ({"labels": ["Nobody"]}, "'Nobody', which is not a node"),
        ({"labels": [["Peter"]]}, "node ids"),
        ({"labels": "age"}, "no node attribute 'age'"),
        ({"labels": 3}, "labels must be True, False"),
    ],
)
def test_bad_places_and_labels_are_refused(options, message):
    with pytest.raises(fx.InputError, match=message):
        MONKS.plot(**options)


def test_the_shell_writes_a_layout_and_draws_by_it(shell, tmp_path, monkeypatch):
    shell("info", "--example", "textbook", "--layout", "pos.csv")
    table = pd.read_csv(tmp_path / "pos.csv", index_col="node")
    pd.testing.assert_frame_equal(table, fx.example("textbook").layout())
    (-table).to_csv(tmp_path / "pos.csv")
    figures = []
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda figure, *_, **__: figures.append(figure))
    words = "leiden", "--example", "textbook", "--plot", "a.png", "--plot-pos", "pos.csv", "--plot-node", "B"
    assert shell(*words, "--plot", "b.png", "--plot-kind", "network", "--plot-kind", "blocks").exit_code == 0
    assert drawn(figures[0], "nodes")[0].get_offsets() == pytest.approx(-table.to_numpy())
    assert names(figures[0]) == ["B"]
    assert "no option 'labels'" in shell(*words, "--plot-kind", "blocks").stderr
    assert "need a --plot" in shell("info", "--example", "textbook", "--plot-labels", "all").stderr


def test_the_triangle_names_every_monk_clear_of_the_others(roles):
    figure = roles.plot("triangle")
    FigureCanvasAgg(figure).draw()
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert names(figure) == sorted(MONKS.nodes)
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_memberships_are_drawn_with_their_intervals(roles):
    table = roles.intervals()
    strongest = table[table["community"] == table["node"].map(roles.labels)].set_index("node")
    figure = roles.plot("membership")
    monks = [tick.get_text() for tick in figure.axes[0].get_xticklabels()]
    for (x, low), (_, high) in drawn(figure, "intervals")[0].get_segments():
        assert [low, high] == pytest.approx(strongest.loc[monks[int(x)], ["low", "high"]].tolist())
    corners = np.array([(0.5, 0.75**0.5, 1), (0, 0, 1), (1, 0, 1)])
    ends = np.array(drawn(roles.plot("triangle"), "intervals")[0].get_segments())
    shares = np.dstack([ends, np.ones((18, 2))]) @ np.linalg.inv(corners)
    assert shares[np.arange(18), :, strongest["community"]] == pytest.approx(
        strongest[["low", "high"]].to_numpy()
    )
    n_doubtful = ((table["low"] < 0.01) & (table["membership"] >= 0.03)).sum()
    assert len(drawn(roles.plot("network"), "stripes")[0].get_path().to_polygons()) == n_doubtful > 0
    least = strongest["membership"].idxmin()
    assert f"{least}, with {strongest['membership'].min():.0%}" in alt_text(roles, "membership")


def test_nothing_is_rounded_up_to_one_or_down_to_zero():
    assert [short(value) for value in (0.9965, 1, 0.99, 1e-9, 0)] == [">.99", "1", "0.99", "<.0001", "0"]
    assert [short(value) for value in (9876, 31955, -999_999, 2.5e9)] == ["9,876", "32k", "-1M", "2.5bn"]


def test_mean_weights_are_called_so_and_an_empty_block_is_blank():
    graph = fx.read([*FRIENDS, (3, 7, 0.5), (7, 8, 0.25)])
    result = fx.sbm(graph, prior=fx.Prior(members=CAMPS), family="lognormal", restarts=1).align(CAMPS)
    expected = [[1, 0.5, np.nan], [0.5, 2, 0.25], [np.nan, 0.25, 3]]
    assert cells(result.plot("blocks")) == pytest.approx(np.array(expected), nan_ok=True)
    assert "mean weight" in caption(result, "blocks") and "dense" not in caption(result, "blocks")
    assert "highest within group 2 (3) and lowest between groups 1 and 2 (0.25)" in alt_text(result, "blocks")
    plain = fx.assess(graph.unweighted(), CAMPS, permutations=19)
    assert np.array_equal(np.isnan(cells(plain.plot("blocks"))), np.isnan(expected))
    assert "share of pairs tied" in caption(plain, "blocks")


def test_negative_ties_differ_in_every_figure_of_ties(monkeypatch):
    stated = fx.assess(SIGNED, CAMPS, permutations=19)
    assert cells(stated.plot("blocks")) == pytest.approx(BALANCE, nan_ok=True)
    assert len(drawn(fx.explain_betweenness(SIGNED, 0).plot(), "negative ties")) > 0
    result = fx.sbm(SIGNED, prior=fx.Prior(members=CAMPS), restarts=1)
    monkeypatch.setattr("factions.display.drawing.network.MOST_NODES", 5)
    figure = result.plot("network")
    assert [len(drawn(figure, gid)[0].get_segments()) for gid in ("ties", "negative ties")] == [1, 1]
    monkeypatch.setattr("factions.display.drawing.matrices.MOST_CELLS", 5)
    pooled = cells(result.plot("matrix"))
    assert sorted(pooled[np.isfinite(pooled)]) == sorted(BALANCE[np.isfinite(BALANCE)])


def test_levels_lead_and_keep_the_signs(monkeypatch):
    result = fx.sbm(SIGNED, prior=fx.Prior(members=CAMPS), restarts=1).align(CAMPS)
    levels = [np.array(list(CAMPS.values())), np.array(list(CAMPS.values())) // 2]
    monkeypatch.setattr(type(result), "_levels", levels)
    assert kinds(result)[0] == "hierarchy"
    values = result.plot().axes[0].child_axes[1].collections[0].get_array().filled(np.nan)
    assert values == pytest.approx(BALANCE, nan_ok=True)


def test_signs_layers_and_waves_open_with_a_panel_each():
    parts = {"advice": [(0, 1), (1, 2)], "lunch": [(0, 2), (1, 2), (2, 3)]}
    dated = [(*tie, {"wave": wave}) for wave, ties in enumerate(parts.values(), 1) for tie in ties]
    by_sign = [
        sorted(row[:2] for row in SIGNED.edges.itertuples(False) if row[2] * sign > 0) for sign in (1, -1)
    ]
    for kind, graph, expected in (
        ("relations", fx.read(parts), list(parts.values())),
        ("waves", fx.read(dated), list(parts.values())),
        ("signs", SIGNED, by_sign),
    ):
        assert kinds(graph)[0] == kind
        assert [lines(panel, graph.layout()) for panel in graph.plot().axes[0].child_axes] == expected
        assert all(f", {len(ties)} ties" in alt_text(graph) for ties in expected)
    assert kinds(fx.leiden(fx.read(dated)))[0] == "waves"


def test_signs_that_cancel_when_pooled_are_still_drawn():
    graph = fx.read({"then": [(0, 1, 2), (1, 2, 1)], "now": [(0, 1, -2), (1, 2, 1)]})
    assert lines(graph.plot("signs").axes[0].child_axes[1], graph.layout()) == [(0, 1)]


def test_two_modes_open_as_two_named_columns():
    visits = pd.DataFrame({"guest": list("aabbcd"), "party": list("XYXYZZ")})
    figure = fx.read(visits, two_mode=True).plot()
    places = {text.get_text(): text.get_position() for text in drawn(figure, "name")}
    guest_at, party_at = ({round(places[node][1], 6): node for node in visits[side]} for side in visits)
    ends = [line[line[:, 0].argsort(), 1].round(6) for line in drawn(figure, "ties")[0].get_segments()]
    assert sorted((guest_at[left], party_at[right]) for left, right in ends) == sorted(
        visits.itertuples(False)
    )


def test_alternative_text_gives_the_figures_own_numbers():
    result = fx.girvan_newman(fx.example("karate"), k=2)
    edges, sizes = result.graph.edges, sorted(map(len, result.communities), reverse=True)
    inside = (edges["source"].map(result.labels) == edges["target"].map(result.labels)).mean()
    assert alt_text(result) == (
        f"A network of 34 nodes and 78 ties. It has 2 groups of {sizes[0]} and {sizes[1]} nodes, and "
        f"{inside:.0%} of ties join nodes of the same group."
    )


def test_the_longest_bar_of_a_ranking_is_the_clearest_attribute():
    club = fx.example("karate")
    ranking = fx.assess(
        club, {"lot": {node: node % 5 for node in club.nodes}, "club": club.truth}, permutations=49
    )
    ax = ranking.plot().axes[0]
    assert [name.get_text() for name in ax.get_yticklabels()] == ["club", "lot"]
    club_bar, lot_bar = (bar.get_width() for bar in ax.patches)
    assert club_bar > 4 and abs(lot_bar) < 3 and ranking["lot"].evidence < -10
