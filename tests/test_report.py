"""What reports, notebooks and terminals say. The browser's part is in test_report_browser.py."""

import html
import re
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import factions as fx
from factions.base.showing import for_terminal
from factions.cli import output
from factions.display.profiles import profiles

TRIANGLES = "a,b\nb,c\na,c\nc,d\nd,e\ne,f\nd,f\n"


def words(page):
    page = re.sub(r"<(script|style)\b.*?</\1>", "", page, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def test_profiles_match_a_count_by_hand():
    result = fx.mmsb(fx.example("sampson"), k=3)
    edges, shares = list(zip(*result.graph.edges.to_numpy().T[:2], strict=True)), result.membership
    for profile, members in zip(profiles(result, 10), result.communities, strict=True):
        inside = {node: sum(node in edge and set(edge) <= members for edge in edges) for node in members}
        ties = sum(end in members for edge in edges for end in edge)
        assert (profile.size, profile.inside) == (len(members), pytest.approx(sum(inside.values()) / ties))
        scores = {node: inside[node] * shares.loc[node, profile.community] for node in members}
        listed = [scores[node] for node in profile.top_members]
        assert listed == sorted(scores.values(), reverse=True)[:5]


def test_typical_attributes_are_those_that_set_a_community_apart():
    cliques = [(a, b) for a in range(12) for b in range(a) if a // 6 == b // 6]
    columns = {
        "office": ["north"] * 5 + [None] + ["south"] * 6,
        "country": ["same"] * 12,
        "email": [f"{node}@example.org" for node in range(12)],
        "age": [str(20 + node) for node in range(12)],
        "empty": [np.nan] * 12,
    }
    result = fx.girvan_newman(replace(fx.read(cliques), node_columns=pd.DataFrame(columns)), k=2)
    assert [profile.traits for profile in profiles(result, 10)] == [
        "office: north (83%); age: median 22.5 (all: 25.5)",
        "office: south (100%); age: median 28.5 (all: 25.5)",
    ]


def test_a_report_opens_with_findings_and_doubts_and_names_no_folder(write, tmp_path, no_figures):
    result = fx.girvan_newman(write(TRIANGLES + "a,a\n"))
    result.report(tmp_path / "out.html")
    page = (tmp_path / "out.html").read_text(encoding="utf-8")
    text = words(page)
    expected = [
        "2 communities in ties.csv",
        "3 nodes each. 86% of the ties join nodes in the same community; about 50% would",
        *result._findings(),
        *result._doubts(),
        "Top members",
        *result.graph.summary().split("\n  "),
        "factions girvan-newman ties.csv",
        result.methods().split("\n")[0],
    ]
    places = [text.rindex(part) for part in expected]
    assert places == sorted(places)
    assert tmp_path.name not in page and "default-src 'none'" in page


@pytest.mark.usefixtures("few_folds")
def test_answers_have_reports(write, tmp_path, no_figures):
    graph = fx.example("karate")
    sides = write(pd.Series(graph.truth).rename_axis("node").rename("group").to_csv(), "sides.csv")
    ranking = fx.assess(graph, {"parity": {node: node % 2 for node in graph.nodes}, "sides": graph.truth})
    comparison = fx.compare(graph.edges.assign(weight=1 + np.arange(graph.n_edges) % 3), k=1)
    for answer, expected in [
        (fx.assess(graph, sides), ["'sides.csv' explains the ties", "Density of ties"]),
        (
            ranking,
            [
                "Of 2 attributes, 'sides' explains",
                ranking["parity"].verdict,
                "corrected for 2",
                "groups of 'sides'",
            ],
        ),
        (comparison, [comparison.verdict, "Weights were set aside.", "No groups"]),
    ]:
        answer.report(tmp_path / "out.html")
        page = (tmp_path / "out.html").read_text(encoding="utf-8")
        assert [part for part in expected if part not in words(page)] == []
        assert tmp_path.name not in page


@pytest.mark.parametrize(
    "ask",
    [
        lambda graph, sides: fx.assess(graph, sides, permutations=29, seed=3),
        lambda graph, sides: fx.assess(graph, ["half", str(sides)], permutations=29),
        lambda graph, _: fx.compare(graph, k=1, seed=2),
    ],
)
@pytest.mark.usefixtures("few_folds")
def test_an_answers_report_says_what_was_read_and_how_to_repeat_it(ask, shell, write, tmp_path, no_figures):
    pairs = [(a, b) for a in range(10) for b in range(a + 1) if a // 5 == b // 5]
    ties = write("".join(f"{a},{b}\n" for a, b in pairs))
    roster = write("node,half\n" + "".join(f"{node},{node % 2}\n" for node in range(10)), "roster.csv")
    sides = write("node,group\n" + "".join(f"{node},{node // 5}\n" for node in range(9)), "sides.csv")
    graph = fx.read(ties, nodes=roster)
    answer = ask(graph, sides)
    answer.report(tmp_path / "out.html")
    page = (tmp_path / "out.html").read_text(encoding="utf-8")
    read = words(page).partition("What was read ")[2].partition(" How to reproduce")[0]
    assert read == " ".join(graph.summary().split()) and tmp_path.name not in page

    python, command = map(html.unescape, re.findall("<pre><code>(.*?)</code>", page, re.DOTALL))
    assert shell(*shlex.split(command)[1:], "-o", "again.csv").exit_code == 0
    exec(python, names := {})
    numbers = answer.table.select_dtypes(float).drop(columns="seconds", errors="ignore")
    for again in names["result"].table, pd.read_csv("again.csv"):
        assert again[numbers.columns].to_numpy(float) == pytest.approx(numbers.to_numpy(), abs=1e-4)


def test_a_report_never_replaces_a_file_of_groups(write):
    sides = write("node,group\n" + "".join(f"{node},{node < 'd'}\n" for node in "abcdef"), "sides.html")
    with pytest.raises(fx.InputError, match="over the input"):
        fx.assess(write(TRIANGLES), sides, permutations=9).report(sides)


def test_a_large_network_without_groups_says_so(tmp_path, no_figures):
    fx.bigclam([(node, node) for node in range(5001)]).report(tmp_path / "out.html")
    page = (tmp_path / "out.html").read_text(encoding="utf-8")
    assert "no groups to draw" in page and "<canvas" not in page


def test_a_report_never_replaces_the_input(write):
    source = write(TRIANGLES, "ties.html")
    with pytest.raises(fx.InputError, match="over the input"):
        fx.girvan_newman(source).report(source)
    assert source.read_text() == TRIANGLES


def test_the_shell_writes_reports_and_figures(shell, write, tmp_path, no_figures):
    write(TRIANGLES)
    plots = "--plot", "a.svg", "--plot-kind", "matrix", "--plot", "b.pdf", "--plot-kind", "dendrogram"
    run = shell("girvan-newman", "ties.csv", "--save", "run.factions", "--report", "direct.html", *plots)
    assert run.stdout == shell("girvan-newman", "ties.csv").stdout
    assert "<svg" in (tmp_path / "a.svg").read_text() and (tmp_path / "b.pdf").read_bytes()[:4] == b"%PDF"
    for _ in range(2):  # an earlier report may be replaced
        assert shell("report", "run.factions").stdout == "Wrote run.html.\n"
    direct, later = ((tmp_path / name).read_text(encoding="utf-8") for name in ("direct.html", "run.html"))
    assert later == direct.replace("direct.csv", "run.csv")

    write("mine", "run.html")
    assert "not an earlier report" in shell("report", "run.factions").stderr
    assert (tmp_path / "run.html").read_text() == "mine"


@pytest.mark.parametrize(
    "command",
    [
        "explain-betweenness --example textbook --root E",
        "assess --example sampson --groups faction --report out.html",
        "compare --example sampson -k 2 --report out.html",
        "stability fit.factions --runs 2",
        "check-fit fit.factions --draws 20",
    ],
)
@pytest.mark.usefixtures("few_folds")
def test_answers_are_drawn_from_the_shell(shell, command, tmp_path, no_figures):
    fx.sbm(fx.example("sampson"), k=2).save(tmp_path / "fit.factions")
    run = shell(*command.split(), "--plot", "out.png", "--json", "-o", "out.csv")
    assert run.exit_code == 0 and run.stdout.startswith("{")
    assert (tmp_path / "out.png").read_bytes()[1:4] == b"PNG"
    assert (tmp_path / "out.html").exists() == ("--report" in command)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--report missing/out.html", "folder does not exist"),
        ("--report out.csv", "one of: .html"),
        ("--plot out.gif", "one of: .png"),
        ("--plot out.png --plot out.png", "Two outputs"),
        ("--plot-kind matrix", "a --plot FILE for each"),
        ("--plot out.png --plot-kind pie", "'dendrogram'"),
    ],
)
def test_destinations_are_checked_before_the_work(shell, options, message, monkeypatch):
    monkeypatch.setattr(fx, "sbm", lambda *_, **__: pytest.fail("The fit ran."))
    run = shell("sbm", "--example", "karate", *options.split())
    assert run.exit_code == 2 and message in run.stderr


def test_a_figure_that_does_not_apply_loses_no_other_output(shell, tmp_path):
    run = shell(
        *["girvan-newman", "--example", "karate", "-o", "a.csv", "--plot", "a.png", "--plot-kind", "triangle"]
    )
    assert run.exit_code == 2 and "Choose from: network" in run.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


def test_notebooks_show_every_subject_as_inert_html():
    names = {1: "<img src=x onerror=alert(1)>", 33: "$x^2$"}
    graph = fx.read(fx.example("karate").edges[["source", "target"]].map(lambda n: names.get(n, f"n{n}")))
    fit = fx.sbm(graph, k=2)
    fit = fit.align({"<b>": set(fit.communities[0]), "other": set(fit.communities[1])})
    assessment, stability, check = (
        fx.assess(graph, fit),
        fx.stability(fit, runs=2),
        fx.check_fit(fit, draws=20),
    )
    for subject, expected in [
        (graph, "34 nodes, 78 edges"),
        (fit, "<b>"),
        (fx.explain_betweenness(graph, names[1]), f"Shortest paths from {names[1]}"),
        *((answer, answer.verdict) for answer in (assessment, stability, check)),
    ]:
        page = subject._repr_html_()
        assert expected in words(page) and "<table" in page and "tex2jax_ignore" in page
        assert not re.search("<(img|b|script|style)[ >]", page)
        assert str(subject) == subject.summary()


def test_terminals_get_wrapped_prose_whole_tables_and_no_control_characters(capsys, monkeypatch):
    table = "    " + "0.25 " * 20
    summary = f"Title\n  {'word ' * 20}end\n{table}\n  a\x1b]0;title\x07b\r\u202e"
    lines = for_terminal(summary, 40).split("\n")
    assert table in lines and max(len(line) for line in lines if line != table) <= 40
    assert " ".join(lines[1:-2]).split() == ["word"] * 20 + ["end"]
    assert lines[-1] == r"  a\x1b]0;title\x07b\r\u202e"

    monkeypatch.setenv("COLUMNS", "40")
    output.say(summary)
    assert capsys.readouterr().out == summary + "\n"
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    output.say(summary)
    assert capsys.readouterr().out.splitlines() == lines
