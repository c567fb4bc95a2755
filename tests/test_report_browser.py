"""The report as a reader meets it. WebGL is off throughout."""

import gzip
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from browsing import DESKTOP, PHONE, chromium, downloaded, pixels, texts, visit  # noqa: F401

import factions as fx
from factions.display.palette import NO_GROUP, group_colours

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


def reported(subject, folders):
    path = folders.mktemp("report") / "groups.html"
    subject.report(path)
    return subject, path


def exported(result, folder):
    result.export(folder / "expected.csv")
    return (folder / "expected.csv").read_bytes()


@pytest.fixture(scope="module")
def karate(tmp_path_factory):
    graph = fx.example("karate").unweighted()
    columns = pd.DataFrame({"side": ["left"] * 20 + ["right"] * 13 + [None], "age": np.arange(34) + 20})
    return reported(fx.girvan_newman(replace(graph, node_columns=columns)), tmp_path_factory)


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


def find(page, query):
    page.get_by_label("Find a node").fill(query)
    page.keyboard.press("Enter")


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


@both_widths
def test_search_click_slider_sort_and_download(visit, karate, viewport, tmp_path):
    result, path = karate
    page = visit(path, viewport, has_touch=viewport is PHONE)
    assert page.evaluate("document.createElement('canvas').getContext('webgl')") is None
    assert [len(pixels(page, colour)) > 0 for colour in COLOURS] == [group < result.k for group in range(8)]
    assert page.locator("#picture").is_hidden() and not overflows(page)

    (alone,) = result.communities[-1]
    x, y = pixels(page, COLOURS[result.k - 1]).mean(axis=0)
    (page.tap if viewport is PHONE else page.click)("canvas", position={"x": x, "y": y})
    assert texts(page, "#details h3") == [str(alone)]
    assert texts(page, "#details .name") == [f"Community {result.k - 1}"]

    page.get_by_label("Find a node").fill("3")
    assert texts(page, "#matches li")[:2] == ["3", "30"]
    page.click("#matches li >> nth=1")
    place = result.graph.nodes.index(30)
    assert texts(page, "#details h3") == ["30"]
    assert texts(page, "#details dd") == ["right", str(20 + place)]
    assert len(texts(page, "#details .chip")) == result.graph.degrees[place]
    find(page, "nobody")
    assert texts(page, "#matches li") == ["No node matches."]

    page.click("#download", trial=True)
    assert downloaded(page, lambda: page.click("#download")) == ("groups.csv", exported(result, tmp_path))

    page.get_by_label("Cut", exact=True).fill("2")
    assert page.inner_text("#cut-figures") == f"2 communities, modularity {result.cut(2).modularity:.4f}"
    page.press("canvas", "Escape")
    assert sum(len(pixels(page, colour)) > 0 for colour in COLOURS) == 2

    sizes = sorted(map(len, result.communities))
    for expected in (sizes[::-1], sizes):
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
    result, path = karate
    page = visit(path)
    page.fill("#cut", "2")
    page.click("tbody button >> nth=2")  # the table is of the reported cut, so it brings that back
    assert page.input_value("#cut") == str(result.k) and page.input_value("#isolate") == "2"
    assert [len(pixels(page, colour)) > 0 for colour in COLOURS[:4]] == [False, False, True, False]
    page.select_option("#isolate", label="All")
    page.select_option("#colour", label="side")
    assert texts(page, "#legend .name") == ["left", "right", "Missing"]
    assert texts(page, "#legend small") == ["20", "13", "1"]
    assert len(pixels(page, NO_GROUP)) and not len(pixels(page, COLOURS[2]))
    page.select_option("#colour", label="age")
    assert texts(page, "#legend .name")[0] == "20 to 24"
    assert sum(map(int, texts(page, "#legend small"))) == 34


def test_wheel_drag_buttons_and_pinch_move_the_view(visit, karate):
    result, path = karate
    page, dot = visit(path, has_touch=True), COLOURS[result.k - 1]
    start, n_in_view = pixels(page, dot), len(pixels(page, COLOURS[0]))
    page.locator("canvas").scroll_into_view_if_needed()
    frame = page.locator("canvas").bounding_box()
    x, y = start.mean(axis=0) + np.array([frame["x"], frame["y"]])

    def check_zoomed_in_place():
        assert pixels(page, dot).mean(axis=0) == pytest.approx(start.mean(axis=0), abs=3)
        assert abs(len(pixels(page, COLOURS[0])) - n_in_view) > len(start)  # other nodes have left the view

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

    y += page.locator("canvas").bounding_box()["y"] - frame["y"]
    touch = page.context.new_cdp_session(page)
    for kind, gap in (("touchStart", 10), ("touchMove", 20), ("touchMove", 30), ("touchEnd", 0)):
        fingers = [{"x": x + side * gap, "y": y, "id": side + 1} for side in (-1, 1) if gap]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    check_zoomed_in_place()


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
    keys.press("Space")
    assert texts(page, "tbody td:nth-child(2)")[0] == "1"


@pytest.mark.parametrize(
    "lack",
    [{"java_script_enabled": False}, {"before": "HTMLCanvasElement.prototype.getContext = () => null"}],
    ids=["scripts", "canvas"],
)
def test_a_static_picture_stands_in(visit, karate, lack, tmp_path):
    result, path = karate
    page = visit(path, **lack)
    assert page.locator("#picture img").is_visible() and page.locator("canvas").is_hidden()
    assert texts(page, "tbody td:first-child") == list(map(str, result.names))
    assert downloaded(page, lambda: page.click("#download"))[1] == exported(result, tmp_path)


def test_print_shows_the_static_picture(visit, karate):
    page = visit(karate[1])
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


def test_a_mixed_node_is_a_pie_of_its_memberships(visit, tmp_path_factory):
    result, path = reported(fx.mmsb(fx.example("sampson"), k=3), tmp_path_factory)
    page, node = visit(path), result.mixedness.idxmax()
    find(page, node.upper())
    shares = result.membership.loc[node].sort_values(ascending=False)
    shares = shares[shares >= 0.01]
    assert texts(page, "#details .name") == [f"Community {group}" for group in shares.index]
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
    page.get_by_role("button", name="more of 5,000").click()
    assert page.locator("tbody tr").count() == 215
    page.dblclick("th:first-child button")
    assert page.inner_text("tbody td >> nth=0") == "4999"
    assert downloaded(page, lambda: page.click("#download")) == ("groups.csv", exported(result, tmp_path))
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
