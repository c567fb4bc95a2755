"""The report as a reader meets it. WebGL is off throughout."""

import gzip
import html
import io
import re
import shlex
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from browsing import (  # noqa: F401
    DESKTOP,
    PHONE,
    downloaded,
    enter,
    needs_emulation,
    pixels,
    press,
    rows,
    show_all,
    tabs,
    texts,
    visit,
)

import factions as fx
from factions.base.words import percent
from factions.display.figures import alt_text, kinds
from factions.display.palette import NO_GROUP, group_colours
from factions.display.report import embedding, levels, network, pictures, sizes

# ruff: noqa: F811 (the fixtures are imported)

COLOURS = group_colours(range(8))
HOSTILE = [
    "</script><img src=x onerror=alert(1)>",
    "$x^2$",
    "中文名字",
    "w" * 200,
    "=1+1",
    "<!--<script>",
    "__proto__",
]
both_widths = pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])


def reported(subject, folders, has_figures=False):
    """Drawing is most of a report's time, so most reports here go without."""
    path = folders.mktemp("report") / "groups.html"
    with pytest.MonkeyPatch.context() as patch:
        if not has_figures:
            patch.setattr(
                embedding, "picture", lambda _, kind: embedding.Picture(kind, kind, "data:image/png,", 1, 1)
            )
        subject.report(path)
    return subject, path


def exported(result, folder):
    result.export(folder / "expected.csv")
    return (folder / "expected.csv").read_bytes()


@pytest.fixture(scope="module")
def karate(tmp_path_factory):
    graph = fx.example("karate").unweighted()
    columns = pd.DataFrame({"side": ["left"] * 20 + ["right"] * 13 + [None], "age": np.arange(34) + 20})
    return reported(
        fx.girvan_newman(replace(graph, node_columns=columns)), tmp_path_factory, has_figures=True
    )


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    ring = list(zip(HOSTILE, HOSTILE[1:] + HOSTILE[:1], strict=True))
    graph = replace(
        fx.read(ring), node_columns=pd.DataFrame({HOSTILE[0]: HOSTILE[:1] * 4 + HOSTILE[3:4] * 3})
    )
    result = fx.girvan_newman(graph, k=2)
    names = {HOSTILE[0]: set(result.communities[0]), HOSTILE[3]: set(result.communities[1])}
    return reported(result.align(names), tmp_path_factory)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """5,000 triangles, with ids that the CSV must quote and guard, long enough that it is packed."""
    ids = [f'={node},"{"member " * 8}"' for node in range(15_000)]
    pairs = [(ids[node], ids[node - node % 3 + (node + 1) % 3]) for node in range(15_000)]
    return reported(fx.girvan_newman(pairs, k=5000), tmp_path_factory)


@pytest.fixture(scope="module")
def monks(tmp_path_factory):
    return reported(fx.mmsb(fx.example("sampson"), k=3), tmp_path_factory)


@pytest.fixture(scope="module")
def towns(tmp_path_factory):
    """Twelve groups in three regions. One node is tied to all three alike, one has no ties, and names hold commas."""
    random, town = np.random.default_rng(0), np.arange(120) // 10
    one, other = np.triu_indices(120, 1)
    chance = np.select([town[one] == town[other], town[one] // 4 == town[other] // 4], [0.75, 0.1], 0.01)
    tied = (random.random(len(one)) < chance) & (one > 0)
    tied |= (one == 0) & np.isin(other, [5, 45, 85])
    names, folder = np.array([f"Doe, {node}" for node in range(121)]), tmp_path_factory.mktemp("towns")
    pd.DataFrame({"source": names[one[tied]], "target": names[other[tied]]}).to_csv(
        folder / "ties.csv", index=False
    )
    people = {"node": names, "value": [*town, 0], "age": 20 + np.arange(121) // 3}
    pd.DataFrame(people).to_csv(folder / "people.csv", index=False)
    return fx.read(folder / "ties.csv", nodes=folder / "people.csv"), folder


@pytest.fixture(scope="module")
def communities(towns, tmp_path_factory):
    return reported(fx.communities(towns[0]), tmp_path_factory)


def find(page, query):
    page.get_by_label("Find a node").fill(query)
    page.keyboard.press("Enter")


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


@both_widths
def test_search_click_slider_sort_and_download(visit, karate, viewport, tmp_path):
    result, path = karate
    page = visit(path, viewport)
    assert page.evaluate("document.createElement('canvas').getContext('webgl')") is None
    assert [len(pixels(page, colour)) > 0 for colour in COLOURS] == [group < result.k for group in range(8)]
    assert page.locator("#picture").is_hidden() and not overflows(page)

    (alone,) = result.communities[-1]
    x, y = pixels(page, COLOURS[result.k - 1]).mean(axis=0)
    press(page, "canvas", position={"x": x, "y": y})
    assert texts(page, "#details h3") == [str(alone)]
    assert texts(page, "#details .name") == [f"Community {result.k - 1}"]

    page.get_by_label("Find a node").fill("3")
    assert texts(page, "#matches li")[:2] == ["3", "30"]
    page.click("#matches li >> nth=1")
    place = result.graph.nodes.index(30)
    assert texts(page, "#details h3") == ["30"]
    assert texts(page, "#details dd") == ["right", str(20 + place)]
    assert len(texts(page, "#details .ties .entry")) == result.graph.degrees[place]
    find(page, "nobody")
    assert texts(page, "#matches li") == ["No node matches."]

    page.click("#download", trial=True)
    assert downloaded(page, lambda: page.click("#download")) == ("groups.csv", exported(result, tmp_path))

    page.get_by_label("Cut", exact=True).fill("2")
    assert page.inner_text("#cut-figures") == f"2 communities, modularity {result.cut(2).modularity:.4f}"
    page.press("canvas", "Escape")
    assert sum(len(pixels(page, colour)) > 0 for colour in COLOURS) == 2

    counts = sorted(map(len, result.cut(2).communities))
    for expected in (counts[::-1], counts):
        page.get_by_role("button", name="Size").click()
        assert list(map(int, texts(page, "tbody td:nth-child(2)"))) == expected


def test_the_slider_gives_the_librarys_cuts(visit, karate):
    result, path = karate
    page = visit(path)
    find(page, "17")
    for k in (1, 3, 6, 13, 30, result.k):
        page.fill("#cut", str(k))
        cut = result.cut(k)
        assert list(map(int, texts(page, "#legend small"))) == list(map(len, cut.communities))
        assert texts(page, "#details .name") == [f"Community {cut.labels[17]}"]
        assert page.inner_text("#cut-figures").endswith(f"modularity {cut.modularity:.4f}")
        colours = page.eval_on_selector_all(
            "#legend .swatch", "dots => dots.map((dot) => dot.style.background)"
        )
        assert len(set(colours)) == k


def test_isolating_and_colouring(visit, karate):
    page = visit(karate[1])
    page.click("tbody button >> nth=2")
    assert page.input_value("#isolate") == "2"
    assert [len(pixels(page, colour)) > 0 for colour in COLOURS[:4]] == [False, False, True, False]
    page.select_option("#isolate", label="All")
    page.select_option("#colour", label="side")
    assert texts(page, "#legend .name") == ["left", "right", "Missing"]
    assert texts(page, "#legend small") == ["20", "13", "1"]
    assert len(pixels(page, NO_GROUP)) and not len(pixels(page, COLOURS[2]))
    page.select_option("#colour", label="age")
    assert texts(page, "#legend .name")[0] == "20 to 24"
    assert sum(map(int, texts(page, "#legend small"))) == 34


@pytest.mark.parametrize("device", ["mouse", pytest.param("fingers", marks=needs_emulation)])
def test_wheel_drag_buttons_and_pinch_move_the_view(visit, karate, device):
    result, path = karate
    page, dot = visit(path, has_touch=True), COLOURS[result.k - 1]
    start, n_in_view = pixels(page, dot), len(pixels(page, COLOURS[0]))
    page.locator("canvas").scroll_into_view_if_needed()
    frame = page.locator("canvas").bounding_box()
    x, y = start.mean(axis=0) + np.array([frame["x"], frame["y"]])

    def check_zoomed_in_place():
        assert pixels(page, dot).mean(axis=0) == pytest.approx(start.mean(axis=0), abs=3)
        assert abs(len(pixels(page, COLOURS[0])) - n_in_view) > len(start)  # other nodes have left the view

    if device == "fingers":
        touch = page.context.new_cdp_session(page)
        for kind, gap in (("touchStart", 10), ("touchMove", 20), ("touchMove", 30), ("touchEnd", 0)):
            fingers = [{"x": x + side * gap, "y": y, "id": side + 1} for side in (-1, 1) if gap]
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        check_zoomed_in_place()
        return
    page.mouse.move(x, y)
    page.mouse.wheel(0, -300)
    page.locator("canvas.zoomed").wait_for()
    check_zoomed_in_place()
    page.mouse.down()
    page.mouse.move(x - 15, y + 10)
    page.mouse.up()
    assert pixels(page, dot).mean(axis=0) - start.mean(axis=0) == pytest.approx([-15, 10], abs=3)
    assert texts(page, "#details h3") == []  # a drag chooses nothing
    page.get_by_role("button", name="Zoom out").click()
    page.get_by_role("button", name="Fit").click()
    assert pixels(page, dot).mean(axis=0) == pytest.approx(start.mean(axis=0), abs=1)


def test_everything_works_by_keyboard(visit, karate, tmp_path):
    result, path = karate
    page = visit(path)
    keys, before = page.keyboard, pixels(page, COLOURS[result.k - 1]).mean(axis=0)

    def tab_to(selector):
        for _ in range(40):
            keys.press("Tab")
            if page.evaluate("(selector) => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab never reached {selector}.")

    tab_to("#download")
    assert downloaded(page, lambda: keys.press("Enter"))[1] == exported(result, tmp_path)
    tab_to("#search")
    keys.type("2")
    keys.press("ArrowDown")
    keys.press("Enter")
    assert texts(page, "#details h3") == ["20"]
    tab_to("#cut")
    keys.press("ArrowRight")
    assert page.inner_text("#cut-figures").startswith(f"{result.k + 1} communities")
    tab_to("canvas")
    keys.press("Escape")
    keys.press("ArrowLeft")
    assert pixels(page, COLOURS[result.k - 1]).mean(axis=0) - before == pytest.approx([60, 0], abs=2)
    keys.press("n")
    assert texts(page, "#details h3") == [str(result.graph.nodes[result.graph.degrees.argmax()])]
    tab_to("th:nth-child(2) button")
    keys.press("Enter")
    keys.press(" ")
    assert texts(page, "tbody td:nth-child(2)")[0] == "1"


@pytest.mark.parametrize(
    "lack",
    [
        pytest.param({"java_script_enabled": False}, marks=needs_emulation),
        {"before": "HTMLCanvasElement.prototype.getContext = () => null"},
    ],
    ids=["scripts", "canvas"],
)
def test_a_static_picture_stands_in(visit, karate, lack, tmp_path):
    result, path = karate
    page = visit(path, **lack)
    assert page.locator("#picture img").is_visible() and page.locator("canvas").is_hidden()
    assert texts(page, "tbody td:first-child") == list(map(str, result.names))
    assert downloaded(page, lambda: page.click("#download"))[1] == exported(result, tmp_path)


def test_figures_have_their_alternative_text(visit, karate):
    result, path = karate
    alternatives = visit(path).eval_on_selector_all("img", "images => images.map((image) => image.alt)")
    assert alternatives == [alt_text(result, kind) for kind in kinds(result)]
    assert f"{result.graph.n_nodes} nodes" in alternatives[0]


@needs_emulation
def test_print_shows_the_static_picture(visit, karate):
    page = visit(karate[1], DESKTOP | {"height": 1000})  # a tab of its own, which is left in print
    page.locator("canvas").wait_for()
    page.emulate_media(media="print")
    assert page.locator("#picture img").is_visible() and page.locator("canvas").is_hidden()
    assert page.eval_on_selector_all("img", "images => images.every((image) => image.naturalWidth > 0)")


@both_widths
def test_hostile_names_stay_text(visit, hostile, viewport, tmp_path):
    result, path = hostile
    page = visit(path, viewport)
    for name in HOSTILE:
        find(page, name)
        assert texts(page, "#details h3") == [name]
        assert not overflows(page)
    assert texts(page, "tbody button") == [HOSTILE[0], HOSTILE[3]]
    page.select_option("#colour", label=HOSTILE[0])
    assert texts(page, "#legend .name") == [HOSTILE[0], HOSTILE[3]]
    assert page.locator("img:not([src^='data:image/png'])").count() == 0
    table = downloaded(page, lambda: page.click("#download"))[1]
    assert table == exported(result, tmp_path) and b"'=1+1" in table


def test_a_mixed_node_is_a_pie_of_its_memberships(visit, monks):
    result, path = monks
    page, node = visit(path), result.mixedness.idxmax()
    find(page, node.upper())
    shares = result.membership.loc[node].sort_values(ascending=False)
    shares = shares[shares >= 0.01]
    assert texts(page, "#details .name") == [f"Role {group}" for group in shares.index]
    assert [int(text.split("%")[0]) for text in texts(page, "#details .key small")] == pytest.approx(
        100 * shares.to_numpy(), abs=0.6
    )
    page.select_option("#isolate", str(shares.index[0]))
    assert len(shares) > 1 and len(pixels(page, COLOURS[shares.index[1]])) > 20


def test_a_large_network_is_a_graph_of_its_groups(visit, large, tmp_path):
    result, path = large
    page, node = visit(path), result.graph.nodes[-1]
    assert "graph of its groups" in page.inner_text("#network > p")
    find(page, node)
    assert texts(page, "#details h3") == [node] and result.labels[node] == 4999
    page.click("#details button.key")
    assert texts(page, "#details h3") == ["Community 4999"] and page.input_value("#isolate") == "4999"
    assert len(pixels(page, group_colours(range(5000))[-1]))

    assert page.locator("tbody tr").count() == 15
    page.locator("#tables").get_by_role("button", name="more of 5,000").click()
    assert page.locator("tbody tr").count() == 215
    page.dblclick("th:first-child button")
    assert page.inner_text("tbody td >> nth=0") == "4999"
    assert downloaded(page, lambda: page.click("#download")) == ("groups.csv", exported(result, tmp_path))


@needs_emulation
def test_without_scripts_a_large_table_comes_packed(visit, large, tmp_path):
    result, path = large
    plain = visit(path, java_script_enabled=False)
    name, packed = downloaded(plain, lambda: plain.click("#download"))
    assert (name, gzip.decompress(packed)) == ("groups.csv.gz", exported(result, tmp_path))


@pytest.mark.parametrize(
    ("fit", "headline", "colour"),
    [
        (lambda: fx.girvan_newman([(1, 2), (2, 3), (1, 3)], k=1), "1 community", COLOURS[0]),
        (lambda: fx.girvan_newman(np.zeros((4, 4))), "4 communities", COLOURS[3]),
        (lambda: fx.bigclam(np.zeros((4, 4))), "No communities", NO_GROUP),
        (lambda: fx.assess(fx.example("sampson"), "faction"), "'faction' explains the ties", COLOURS[2]),
    ],
    ids=["one group", "no edges", "no group", "assessment"],
)
def test_other_subjects_are_drawn(visit, fit, headline, colour, tmp_path_factory):
    page = visit(reported(fit(), tmp_path_factory)[1], PHONE)
    assert page.inner_text("h1").startswith(headline)
    assert len(pixels(page, colour)) and not overflows(page)
    page.press("canvas", "n")
    assert len(texts(page, "#details h3")) == 1
    assert "nan" not in page.inner_text("body").lower().split()


def table_in(path):
    """The cells of the table of communities as Python wrote them, without a browser."""
    body = re.search("<tbody>(.*?)</tbody>", path.read_text(encoding="utf-8"), re.DOTALL)[1]
    return [
        [html.unescape(re.sub("<.*?>", "", cell)).strip() for cell in re.findall("<td.*?</td>", row)]
        for row in body.split("<tr>")[1:]
    ]


def entries(page, part):
    show_all(page, f"#details {part}")
    return rows(page, f"#details {part} .entry")


def ties_of_group(graph, labels, group, noun="Community"):
    """By a count of the edges: the other groups and their ties with this one, the most tied first."""
    ends = graph.edges[["source", "target"]].map(labels.get).to_numpy().tolist()
    counts = Counter(a + b - group for a, b in ends if (a == group) != (b == group) and min(a, b) >= 0)
    ranked = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
    return [[f"{noun} {other}", f"{count} tie{'s' * (count > 1)}"] for other, count in ranked]


@pytest.mark.parametrize(
    "fit",
    [
        fx.girvan_newman,
        fx.communities,
        lambda graph: fx.sbm(graph, 12, structure="nested", restarts=1).cut(7),
    ],
    ids=["girvan-newman", "communities", "nested"],
)
def test_network_table_download_and_command_follow_the_slider(
    visit, towns, fit, tmp_path_factory, tmp_path, shell
):
    result, path = reported(fit(towns[0]), tmp_path_factory)
    page, commands = visit(path), texts(visit(path), "#reproduce code")
    counts = [7, 30] if result._dendrogram else [k for k in result.levels if k != result.k]
    noun = "Group" if isinstance(result, fx.SBMResult) else "Community"
    assert counts
    for k in (counts[0], counts[-1]):
        if result._dendrogram:
            enter(page, "#cut-k", str(k))
        else:
            page.select_option("#cut-k", str(k))
        cut, own_report = reported(result.cut(k), tmp_path_factory)
        show_all(page, "#tables")
        assert rows(page, "tbody tr") == table_in(own_report)
        page.click("tbody button >> nth=1")
        assert {name for name, _ in entries(page, ".members")} == cut.communities[1]
        assert entries(page, ".tied") == ties_of_group(cut.graph, cut.labels, 1, noun)
        name, table = downloaded(page, lambda: page.click("#download"))
        assert (name, table) == (f"groups-k{k}.csv", exported(cut, tmp_path))
    python, command = texts(page, "#reproduce code")
    for file in towns[1].iterdir():
        (tmp_path / file.name).write_bytes(file.read_bytes())
    assert shell(*shlex.split(command)[1:], "-o", "again.csv").exit_code == 0
    assert (tmp_path / "again.csv").read_bytes() == table and python.endswith(f").cut({k})")

    page.press("#cut", "Home")
    assert page.input_value("#cut-k") == str(result.cuts["k"].min() if result._dendrogram else min(counts))
    page.click("#recut")
    assert rows(page, "tbody tr") == table_in(path)[:20] and texts(page, "#reproduce code") == commands
    assert downloaded(page, lambda: page.click("#download")) == ("groups.csv", exported(result, tmp_path))


@pytest.mark.parametrize("holds_ties", [True, False])
def test_a_graph_of_groups_gives_the_strongest_ties(
    visit, communities, holds_ties, monkeypatch, tmp_path_factory
):
    monkeypatch.setattr(sizes, "MOST_NODES", 100)
    monkeypatch.setattr(sizes, "_MOST_TIE_NUMBERS", 10_000 * holds_ties)
    result, path = reported(communities[0], tmp_path_factory)
    page, node = visit(path), result.graph.nodes[0]
    for group in (0, result.k - 1):
        find(page, min(result.communities[group]))
        page.click("#details button.key")
        assert entries(page, ".tied") == ties_of_group(result.graph, result.labels, group)
        own = result.membership[group]
        assert {name: sure.split(",")[0] for name, sure in entries(page, ".members")} == {
            member: percent(own[member]) for member in result.communities[group]
        }
    find(page, node)
    assert len(entries(page, ".ties")) == result.graph.degrees[0] * holds_ties
    assert ("leaves out each node's ties; the other levels" in page.inner_text("#network > p")) != holds_ties
    assert page.locator("#cut").count() == holds_ties


@pytest.mark.parametrize(
    "limit", [(sizes, "MOST_NODES"), (levels, "_MOST_WORK_CUTTING")], ids=["large", "slow"]
)
def test_levels_without_their_probabilities_say_so(visit, communities, limit, monkeypatch, tmp_path_factory):
    monkeypatch.setattr(*limit, 100)
    result, path = reported(communities[0], tmp_path_factory)
    page, k = visit(path), next(k for k in result.levels if k != result.k)
    labels = result.levels[k]
    page.select_option("#cut-k", str(k))
    assert [int(row[1]) for row in rows(page, "tbody tr")] == np.bincount(labels[labels >= 0]).tolist()
    assert "leaves them empty" in page.inner_text(".slider")
    page.click("tbody button >> nth=0")
    assert entries(page, ".tied") == ties_of_group(result.graph, labels, 0)
    table = pd.read_csv(io.BytesIO(downloaded(page, lambda: page.click("#download"))[1]), index_col="node")
    assert table["community"].equals(labels) and table["membership"][labels >= 0].isna().all()


def test_codes_are_categories_until_switched(visit, communities):
    result, path = communities
    page, codes = visit(path), result.graph.attributes["value"].astype(int)
    page.select_option("#colour", label="value")
    assert dict(rows(page, "#legend .key")) == {str(code): str(n) for code, n in Counter(codes).items()}
    assert "value: median" not in page.inner_text("tbody")
    page.click("#legend .key >> nth=1")
    assert [name for name, _ in entries(page, ".members")] == codes.index[codes == 1].tolist()

    page.select_option("#reading-of", "quantities")
    assert texts(page, "#legend .name")[0] == "0" and len(texts(page, "#legend .name")) == 6
    typical = {row[-1] for row in rows(page, "tbody tr")}
    first = next(group for group in result.communities if "Doe, 5" in group)
    own = codes[list(first)]
    assert any(f"value: median {own.median():g} (all: {codes.median():g})" in text for text in typical)
    page.select_option("#colour", label="age")
    assert page.input_value("#reading-of") == "quantities"


def test_mixed_memberships_have_intervals_and_warnings(visit, monks):
    result, path = monks
    page, table = visit(path), result.intervals().set_index("node")
    members = table[table["membership"] >= result.threshold]
    doubted = members.index[members["low"] < result.threshold].unique().tolist()
    assert "Albert" in doubted and ", ".join(doubted) in page.inner_text("#doubts")
    assert "no warning" not in page.inner_text("#doubts")

    find(page, "Albert")
    own = members.loc["Albert"].sort_values("membership", ascending=False)
    assert texts(page, "#details .key small")[:2] == [
        f"{percent(share)} ({percent(low)} to {percent(high)})" + ", in doubt" * bool(low < result.threshold)
        for share, low, high in own[["membership", "low", "high"]].to_numpy()
    ]
    assert "90% interval" in page.inner_text("#details .memberships")
    for key, nodes in ("doubt", doubted), ("several", sorted(result.shared)):
        page.click(f".facts [data-nodes={key}]")
        assert [name for name, _ in entries(page, ".members")] == nodes


def test_shares_are_never_rounded_to_all_or_none(visit, karate):
    shares = {0: "0%", 1e-9: "<1%", 0.0049: "<1%", 0.006: "1%", 0.9945: "99%", 0.996: ">99%", 1: "100%"}
    assert {share: percent(share) for share in shares} == shares
    source = embedding.script().partition("function percent")[2].partition("\n}")[0]
    in_browser = f"(shares) => shares.map(function percent{source}}})"
    assert visit(karate[1]).evaluate(in_browser, list(shares)) == list(shares.values())


def test_lists_are_whole(visit, communities):
    result, path = communities
    page, chances = visit(path), result.to_frame().query("community >= 0").set_index("node")
    doubted = chances[chances["membership"] < 0.9]
    page.select_option("#isolate", "doubt")
    assert len(doubted) and entries(page, ".members") == [
        [node, f"Community {group}: {percent(chance)}, in doubt"]
        for node, group, chance in doubted.itertuples()
    ]
    page.select_option("#isolate", "none")
    assert entries(page, ".members") == [["Doe, 120", ""]]

    matches = [node for node in result.graph.nodes if ", 1" in node]
    page.fill("#search", "doe, 1")
    page.click(f"#matches >> text=Show all {len(matches)} matches")
    assert len(matches) > 20 and [name for name, _ in entries(page, ".members")] == matches
    assert set(texts(page, "tbody tr:first-child .member")) <= result.communities[0]


def test_a_short_list_in_a_sentence_leads_to_the_whole(visit, tmp_path_factory):
    cliques = [(a, b) for a in range(12) for b in range(a) if a // 6 == b // 6]
    result, path = reported(fx.communities(fx.read(cliques, nodes=range(27))), tmp_path_factory)
    page = visit(path)
    page.click("#findings >> text=and 7 more")
    assert [int(name) for name, _ in entries(page, ".members")] == list(result.unassigned)


@both_widths
def test_a_short_list_of_what_was_read_unfolds(visit, viewport, tmp_path_factory):
    strangers, waves = [f"<b>{node:02}, J." for node in range(30)], [str(wave) for wave in range(1, 13)]
    ties = [("host", name, 1 + at % 12) for at, name in enumerate(strangers)]
    graph = fx.read(pd.DataFrame(ties, columns=["source", "target", "wave"]), nodes=["host"], two_mode=False)
    page = visit(reported(fx.leiden(graph), tmp_path_factory)[1], viewport)
    for whole in strangers, waves:
        line = page.locator("#reading li", has_text=f"and {len(whole) - 8} more")
        assert not line.locator(".member").first.is_visible()
        line.locator("summary").click()
        assert line.locator(".member:visible").all_inner_texts() == whole[8:]
    assert not overflows(page)


def test_tracked_groups_list_all_their_members_and_say_that_they_scroll(visit, tmp_path_factory):
    tracked = fx.track(fx.models.planted_waves(30, 2, mean_degree=8, n_waves=4).sample(), k=2)
    page = visit(reported(tracked, tmp_path_factory)[1], PHONE)
    assert page.locator("#tables .sideways").first.is_visible() and not overflows(page)
    page.locator("tbody summary").first.click()
    ever = tracked.labels.index[(tracked.labels == 0).any(axis=1)]
    assert sorted(map(int, texts(page, "tbody tr:first-child .member:visible"))) == list(ever)


def test_a_slice_that_may_be_nothing_is_striped(visit, monks, tmp_path_factory, monkeypatch):
    result, path = monks
    table = result.intervals()
    role = table[table["low"] == 0].nlargest(1, "membership")["community"].item()
    striped = len(pixels(visit(path), COLOURS[role]))
    monkeypatch.setattr(network, "AS_GOOD_AS_ZERO", 0)
    assert striped < len(pixels(visit(reported(result, tmp_path_factory)[1]), COLOURS[role])) - 30


def test_no_node_lies_under_the_zoom_buttons(visit, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(pictures, "layout", lambda _: np.array([[0, 0], [1, 0], [1.25, 1]]))
    page = visit(reported(fx.girvan_newman([(1, 2), (2, 3), (1, 3)], k=1), tmp_path_factory)[1])
    drawn = pixels(page, COLOURS[0])
    canvas, buttons = (page.locator(part).bounding_box() for part in ("canvas", ".zoom"))
    x, y = (drawn + np.array([canvas["x"], canvas["y"]])).T
    assert x.max() > buttons["x"] and y[x > buttons["x"]].min() > buttons["y"] + buttons["height"]


def test_ties_by_strength_direction_sign_relation_and_wave(visit, tmp_path_factory):
    random = np.random.default_rng(0)
    ties = pd.DataFrame(
        [
            (a, b, kind, wave)
            for a in "abcdefgh"
            for b in "abcdefgh"
            for kind in ("trust", "work")
            for wave in (1, 2)
            if a != b
        ],
        columns=["source", "target", "relation", "wave"],
    ).sample(90, random_state=0)
    ties["weight"] = random.permutation(90) + 1.0
    ties.loc[ties["source"].isin(["a", "b"]) & (ties["target"] > "d"), "weight"] *= -1
    graph = fx.read(ties, directed=True, relation="relation", time="wave")
    page = visit(reported(fx.communities(graph, k=2), tmp_path_factory)[1])
    find(page, "a")

    def check(ties):
        expected = []
        for is_negative in (False, True):
            for own, other in ("source", "target"), ("target", "source"):
                sums = (
                    ties[(ties[own] == "a") & ((ties["weight"] < 0) == is_negative)]
                    .groupby(other)["weight"]
                    .sum()
                )
                expected += [
                    [node, f"{weight:g}"]
                    for node, weight in sums.sort_values(key=abs, ascending=False).items()
                ]
        assert [[node, remark.split(" · ")[0]] for node, remark in entries(page, ".ties")] == expected

    check(ties)
    page.select_option("#layer", label="work")
    page.select_option("#wave", label="2")
    check(ties.query("relation == 'work' and wave == 2"))
    assert {remark.split(" · ")[1] for _, remark in entries(page, ".ties")} == {"work in wave 2"}
    assert texts(page, "#details .ties h4")[0].startswith("Outgoing positive ties (")

    page.press("canvas", "Escape")
    for sign in ("negative", "positive"):
        page.select_option("#sign", sign)
        assert (len(pixels(page, "#d0021b", opaque=False)) > 0) == (sign == "negative")


def test_two_sides_can_stand_apart(visit, tmp_path_factory):
    visits = [(f"guest {a}", f"party {b}") for a in range(8) for b in range(4) if a // 4 == b // 2]
    page = visit(reported(fx.girvan_newman(fx.read(visits, two_mode=True), k=2), tmp_path_factory)[1])
    page.select_option("#arrange", label="Side")
    page.select_option("#colour", label="side")
    left, right = (pixels(page, colour)[:, 0] for colour in COLOURS[:2])
    assert np.ptp(left) < 60 and np.ptp(right) < 60 and abs(left.mean() - right.mean()) > 200


def test_a_phone_shows_what_was_found_and_can_set_the_cut(visit, karate, tmp_path_factory):
    result, path = karate
    page = visit(path, PHONE)
    enter(page, "#cut-k", "17")
    assert page.input_value("#cut") == "17" and page.locator("tbody tr").count() == 17
    press(page, "#recut")
    find(page, str(*result.communities[-1]))
    top = page.locator("canvas").bounding_box()["y"]
    membership = page.locator("#details .key").bounding_box()
    assert 0 < top + pixels(page, COLOURS[result.k - 1])[:, 1].mean() < membership["y"]
    assert membership["y"] + membership["height"] < PHONE["height"]

    path = reported(fx.assess(fx.example("sampson"), "faction"), tmp_path_factory)[1]
    for viewport in (PHONE, DESKTOP):
        page = visit(path, viewport)
        signals = "(all) => all.map((box) => [box.scrollWidth > box.clientWidth, !box.previousElementSibling.hidden])"
        is_wide, says_so = np.array(page.eval_on_selector_all("#tables .scroller", signals)).T
        assert is_wide.any() == (viewport is PHONE) and np.array_equal(is_wide, says_so)
