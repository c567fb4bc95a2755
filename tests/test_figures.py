"""Figures show the right numbers, survive odd input, and leave Matplotlib as they found it."""

import gc
import io
import itertools
import re
import subprocess
import sys
import weakref
from types import SimpleNamespace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.text import Text
from scipy import sparse
from scipy.spatial.distance import pdist

import factions as fx
from factions.display import forces
from factions.display.drawing import style, trees
from factions.display.drawing.matrices import block_values, ties_and_pairs
from factions.display.figures import FIGURE_FORMATS, alt_text, caption, kinds, plot, save_figure
from factions.display.layout import graph_of_groups, layout
from factions.display.palette import NO_GROUP, group_colours
from factions.evaluate.checking import FitCheck
from factions.fitting.result import Members
from factions.graph.observed import observe
from factions.graph.overlaps import incidence

pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # missing glyphs, collapsed layouts

ODD = [
    "</script><img onerror=alert(1)>",
    "$x^2$",
    r"$\nonsense{$",
    "派系",
    "n" * 200,
    "_under",
    "\U00013000\n",
]


def rendered(figure):
    figure.savefig(io.BytesIO(), format="raw", dpi=30)
    return figure


def texts(figure):
    return [text.get_text() for text in figure.findobj(Text)]


def part(figure, gid):
    return figure.findobj(lambda artist: artist.get_gid() == gid)[0]


def cliques(count, size):
    pairs = itertools.combinations(range(size), 2)
    inside = [(size * group + one, size * group + other) for one, other in pairs for group in range(count)]
    return inside + [(size * group, size * group + size + 1) for group in range(count - 1)]


@pytest.fixture(scope="module")
def roles():
    return fx.mmsb(fx.example("sampson"), k=3)


@pytest.fixture(scope="module")
def odd_subjects():
    names = ODD + list("abcdefghijk")
    graph = fx.read([(names[one], names[other]) for one, other in cliques(3, 6)])
    truth = {name: ODD[1 + place // 6] for place, name in enumerate(names)}
    blocks = fx.sbm(graph, k=range(2, 5)).align(truth)
    ranking = fx.assess(graph, dict.fromkeys(ODD, truth), permutations=19)
    return [
        graph,
        blocks,
        fx.mmsb(graph, k=3).align(truth),
        fx.girvan_newman(graph).align(truth),
        fx.explain_betweenness(graph, ODD[2]),
        fx.stability(blocks, runs=1),
        fx.check_fit(blocks, draws=3),
        ranking,
        ranking[ODD[2]],
        fx.compare(graph, k=1),
    ]


def test_a_group_keeps_its_colour_however_many_there_are():
    many = group_colours(range(5000))
    assert group_colours(range(0)) == [] and group_colours(range(30)) == many[:30]
    assert len(set(many[:500])) == 500 and NO_GROUP not in many
    assert all(to_hex(colour) == colour for colour in many)


def test_tree_forces_are_close_to_exact_ones():
    random, n = np.random.default_rng(0), 300
    points, mass = random.normal(size=(n, 2)), random.uniform(1, 5, n)
    gaps = points[:, None] - points
    push = mass / ((gaps**2).sum(axis=2) + np.diag(np.full(n, np.inf))) / mass.sum()
    exact = ((push[..., None] * gaps).sum(axis=1) - forces._GRAVITY * points) / (
        push.sum(axis=1) + forces._GRAVITY
    )[:, None]
    springs = forces.Springs(
        np.zeros(n + 1, np.uint32), np.zeros(0, np.uint32), np.zeros(0), mass, np.array([0, n])
    )
    tree = forces.Tree(np.zeros((2 * n, 4), np.int32), np.zeros((2 * n, 4)), np.zeros(forces.STACK, np.int32))
    moves = np.zeros((n, 2))
    forces.step(springs, points, moves, tree)
    assert np.linalg.norm(moves - exact) < 0.1 * np.linalg.norm(exact)


def test_layout_is_seeded_and_ignores_row_order():
    pairs = cliques(4, 6)
    graph = fx.read(pairs)
    assert layout(graph) is layout(graph)
    assert np.array_equal(layout(graph), layout(fx.read(pairs[::-1])))
    assert not np.allclose(layout(graph), layout(graph, seed=1))


def test_layout_keeps_cliques_together_and_nodes_apart():
    matrix = sparse.coo_array((np.ones(123), np.transpose(cliques(8, 6)[:123])), (70, 70))
    points = layout(fx.read(matrix + matrix.T))  # several components, and 22 isolated nodes
    centres = points[:48].reshape(8, 6, 2).mean(axis=1)
    assert (np.linalg.norm(points[:48, None] - centres, axis=2).argmin(axis=1) == np.arange(48) // 6).all()
    assert pdist(points).min() > 0.05 and abs(points).max() == 1


def test_graph_of_groups_counts_every_tie():
    result = fx.girvan_newman(fx.example("karate"))
    groups, labels = graph_of_groups(result), result.labels
    ends = [tuple(sorted(labels[[row.source, row.target]])) for row in result.graph.edges.itertuples()]
    found = dict(zip(zip(groups.sources, groups.targets, strict=True), groups.ties, strict=True))
    found |= {(group, group): count for group, count in enumerate(groups.inside) if count}
    assert found == {pair: ends.count(pair) for pair in ends}
    assert groups.sizes.tolist() == [len(community) for community in result.communities]


def test_a_group_that_is_nobodys_strongest_keeps_its_ties():
    members = Members(np.array([0, 1, 1, 2, 3]), np.array([0, 0, 2, 1, 1]), np.ones(5))
    graph = fx.read([(0, 1), (1, 2), (1, 3), (2, 3)])
    groups = graph_of_groups(
        SimpleNamespace(graph=graph, k=3, _members=members, _strongest=np.array([0, 0, 1, 1]))
    )
    found = dict(zip(zip(groups.sources, groups.targets, strict=True), groups.ties, strict=True))
    assert found == {(0, 1): 2, (1, 2): 2, (0, 2): 1}


def test_a_fit_check_tells_inside_from_excused_from_failed():
    rows = {
        "statistic": ["clustering", "degree_spread", "path_length"],
        "real": [2, 0, 9],
        "fails": [False, False, True],
    }
    figure = FitCheck(pd.DataFrame(rows).assign(drawn=2, low=1, high=3), ("path_length",), 20, (), 0).plot()
    marks = [part(figure, name) for name in rows["statistic"]]
    assert [(mark.get_marker(), mark.get_mfc() == "white") for mark in marks] == [
        ("o", False),
        ("o", True),
        ("X", False),
    ]
    assert "real, off but passes" in texts(figure)


def test_every_kind_draws_odd_names_into_a_given_axes(odd_subjects):
    before, seen = dict(matplotlib.rcParams.copy()), set()
    for subject in odd_subjects:
        for kind in kinds(subject):
            figure = Figure((11, 4))
            mine, other = figure.subplots(1, 2)
            place = other.get_position().bounds
            assert subject.plot(kind, ax=mine) is rendered(figure)
            assert figure.axes == [mine, other] and other.get_position().bounds == place
            assert mine.has_data() or mine.child_axes
            assert not any(text.get_parse_math() for text in figure.findobj(Text) if "$" in text.get_text())
            assert caption(subject, kind).endswith(".")
            assert re.search(r"\d|best", alt_text(subject, kind)) and alt_text(subject, kind) != caption(
                subject, kind
            )
            seen.add(kind)
    assert len(seen) == 14
    assert dict(matplotlib.rcParams.copy()) == before


def test_names_appear_as_written(odd_subjects):
    shown = texts(odd_subjects[1].plot("matrix"))
    assert {"$x^2$", "_under", "n" * 21 + "...", "</script><img onerror..."} <= set(shown)
    assert "$x^2$ (6)" in texts(odd_subjects[1].plot("network"))
    assert style.label("派系") in ("派系", r"\u6d3e\u7cfb")


def test_pies_and_bars_have_the_areas_of_the_memberships(roles):
    def areas(collection):
        found = np.zeros(3)
        for path, colour in zip(collection.get_paths(), collection.get_facecolor(), strict=True):
            x, y = path.vertices.T
            found[group_colours(range(3)).index(to_hex(colour))] += abs(x @ np.roll(y, 1) - y @ np.roll(x, 1))
        return found / found.sum()

    mixes = roles.membership.to_numpy()
    assert areas(part(roles.plot("membership"), "bars")) == pytest.approx(mixes.mean(axis=0), abs=0.005)
    network, mixed = roles.plot("network"), mixes[(mixes >= 0.03).sum(axis=1) > 1]
    assert areas(part(network, "slices")) == pytest.approx(mixed.mean(axis=0), abs=0.02)
    assert [to_hex(c) for c in part(network, "nodes").get_facecolor()] == [
        group_colours(range(3))[g] for g in roles.labels
    ]
    assert len(part(network, "arrows").get_paths()) == roles.graph.n_edges


def test_matrix_marks_each_tie_and_each_unobserved_pair():
    graph = fx.example("sampson")
    result = fx.sbm(graph, k=3, unobserved=fx.Unobserved(senders=["Peter"], pairs=[("Mark", "Basil")]))
    figure = result.plot("matrix")
    order = [tick.get_text() for tick in figure.axes[0].get_yticklabels()]

    def marked(gid):
        return {
            (order[row], order[column]) for row, column in np.argwhere(part(figure, gid).get_array()[..., 3])
        }

    hidden = {("Peter", other) for other in order if other != "Peter"} | {("Mark", "Basil")}
    assert result.labels[order].is_monotonic_increasing
    assert marked("unobserved") == hidden
    assert marked("ties") == set(zip(graph.edges["source"], graph.edges["target"], strict=True)) - hidden
    assert block_values(result)[0] == pytest.approx(result.density.to_numpy())


def test_ties_and_pairs_of_overlapping_sets():
    graph, sets = fx.read(cliques(2, 4)), [range(5), range(3, 8)]
    tied = {frozenset(pair) for pair in cliques(2, 4)}
    cover = incidence(np.r_[0:5, 3:8], np.repeat([0, 1], 5), 8, 2)
    ties, pairs = ties_and_pairs(observe(graph), cover, cover)
    for row, column in np.ndindex(2, 2):
        listed = [
            frozenset(pair) for pair in itertools.product(sets[row], sets[column]) if pair[0] != pair[1]
        ]
        assert (ties[row, column], pairs[row, column]) == (sum(pair in tied for pair in listed), len(listed))


@pytest.mark.parametrize("options", [{}, {"k": 3}, {"max_removals": 1}])
def test_each_cut_crosses_as_many_branches_as_it_has_communities(options):
    result = fx.girvan_newman(fx.example("karate"), **options)
    lines = np.array(trees._branches(result, trees.n_leaves(result))[1])
    for k in result.cuts["k"]:
        assert ((lines[:, 1, 0] <= k) & (k < lines[:, 0, 0])).sum() == k
    assert f"Cut at k = {result.k}: modularity {result.modularity:.3f}" in texts(
        rendered(result.plot("dendrogram"))
    )


def test_explanation_shows_the_textbook_numbers():
    shown = texts(fx.explain_betweenness(fx.example("textbook"), root="E").plot())
    assert {"D\npaths 1\ncredit 4.5", "G\npaths 2\ncredit 1", "4.5", "1.5", "0.5"} <= set(shown)
    assert trees._figure(2**1100) == "1.4e+331"


def test_the_null_figure_shows_the_shuffles_that_were_tested():
    karate = fx.example("karate")
    real = fx.assess(karate, karate.truth, permutations=99)
    idle = fx.assess(karate, {node: place % 2 for place, node in enumerate(karate.nodes)})
    assert real._shuffled.max() < real.evidence and real.n_permutations == 99
    assert (idle._shuffled >= idle.evidence - 1e-6).mean() == idle.p_value
    for found in real, idle:
        bars = found.plot("null").axes[0].patches
        edges = [bar.get_x() for bar in bars] + [np.inf]
        assert [bar.get_height() for bar in bars] == np.histogram(found._shuffled, edges)[0].tolist()


def test_large_mixed_memberships_are_drawn_without_listing_every_share(monkeypatch, tmp_path):
    result = fx.mmsb(fx.example("sampson"), k=4, restarts=1)
    # First, as its import would otherwise copy a patched limit, and keep it for later tests.
    monkeypatch.setattr("factions.display.report.sizes.MOST_NODES", 10)
    for limit, value in ("groups._MOST_SHARES", 10), ("network.MOST_NODES", 10):
        monkeypatch.setattr(f"factions.display.drawing.{limit}", value)
    monkeypatch.setattr("factions.methods.mmsb.result._QUICK_NODES", 10)
    monkeypatch.setattr(type(result), "_shares", property(lambda _: pytest.fail("Listed every share.")))
    result.report(tmp_path / "out.html")
    heights = [np.ptp(path.vertices[:, 1]) for path in part(result.plot("membership"), "bars").get_paths()]
    assert sorted(heights) == pytest.approx(sorted(result.to_frame()["membership"]))


@pytest.mark.parametrize("method", [fx.girvan_newman, fx.sbm, fx.agm])
def test_a_graph_with_no_edges(method):
    result = method(fx.read(np.zeros((5, 5))))
    figures = {kind: rendered(result.plot(kind)) for kind in kinds(result)}
    assert len(part(figures["network"], "nodes").get_offsets()) == 5 and "matrix" not in figures
    assert ("No communities were found." in texts(figures["network"])) == (result.k == 0)


def test_trivial_figures_are_drawn_but_not_offered():
    result = fx.sbm(fx.example("karate"), k=1)
    assert kinds(result) == ("network", "matrix")
    assert "0.14" in texts(rendered(result.plot("blocks")))


def test_five_thousand_groups_are_drawn_as_groups():
    result = fx.girvan_newman(
        pd.DataFrame(np.arange(10_000).reshape(-1, 2), columns=["source", "target"]), k=5000
    )
    figures = {kind: rendered(result.plot(kind)) for kind in kinds(result)}
    assert len(part(figures["network"], "nodes").get_offsets()) == 5000
    assert "each disc is one of the 5,000 groups" in figures["network"].axes[0].get_xlabel()
    assert kinds(result)[0] == "matrix"
    assert "too large" in caption(result, "network") and "pools" in caption(result, "matrix")
    assert max(part(figures["matrix"], "ties").get_array().shape) <= 400


def test_groups_that_a_layout_would_hide_open_with_the_matrix():
    two_sides = fx.models.SBM([15, 15], [[0.02, 0.7], [0.7, 0.02]]).sample()
    assert kinds(fx.sbm(two_sides, k=2))[0] == "matrix"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "dendrogram"}, "Choose from: network, matrix, blocks, membership, triangle"),
        ({"colour": "red"}, "It takes: title, pos, labels, legend, seed"),
        ({"ax": [1]}, "one Matplotlib Axes"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_wrong_requests_name_the_right_ones(roles, options, message):
    with pytest.raises(fx.InputError, match=message):
        plot(roles, **options)


def test_saving(odd_subjects, tmp_path):
    for suffix, start in zip(FIGURE_FORMATS, (b"\x89PNG", b"<?xml", b"%PDF"), strict=True):
        save_figure(odd_subjects[1], tmp_path / f"figure{suffix}", "matrix")
        assert (tmp_path / f"figure{suffix}").read_bytes().startswith(start)
    with pytest.raises(fx.InputError, match=r"\.png, \.svg, \.pdf"):
        save_figure(odd_subjects[1], tmp_path / "figure.gif")
    assert len(list(tmp_path.iterdir())) == 3


def test_figures_show_in_notebooks_and_are_freed(roles):
    figure = roles.plot("triangle")
    assert figure._repr_png_()[0].startswith(b"\x89PNG")
    alive = weakref.ref(figure)
    del figure
    gc.collect()
    assert alive() is None


def test_pyplot_is_never_loaded():
    code = "import sys, factions as fx; fx.example('karate').plot(); assert 'matplotlib.pyplot' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_enmity_is_drawn_unlike_alliance():
    graph = fx.read([("a", "b", 1), ("b", "c", -1), ("a", "c", -1)])
    drawn = {part.get_gid(): part for part in graph.plot("network").axes[0].collections}
    assert [len(drawn[name].get_segments()) for name in ("ties", "negative ties")] == [1, 2]
    cells = graph.plot("matrix").axes[0].images[0].get_array()
    assert (cells[0, 1] != cells[0, 2]).any() and (cells[1, 2] == cells[0, 2]).all()
