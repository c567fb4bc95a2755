"""A summary leads in everyday words and explains its terms, and its words follow the facts."""

import re
from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import factions as fx
from factions.base.glossary import explained
from factions.base.words import figure
from factions.blockmodel.naming import name_pattern, only_separates_degrees
from factions.display.contents import contents
from factions.fitting import triangles
from factions.fitting.running import Run
from factions.graph.observed import observe
from factions.methods.registry import OPTIONS

KARATE = fx.example("karate")
# Each technical term, and words that must come with it or just after it.
TERMS = {
    r"\bnats\b": "units of evidence",
    "description length": "shorter is better",
    "log-likelihood": "higher is better",
    "modularity": "less the share that chance",
    "degree correction": "many more ties than others",
    r"\bBIC\b": "rewards a close fit",
    "held-out": "hidden from a fit",
    r"\bp [<=]": "how often chance alone",
    "R-hat": "where 1 is full agreement",
    r"\balpha\b": "tendency to mix",
    r"\bAUC\b": "a coin would get",
    r"\bdensity of": "share of pairs",
    "betweenness": "most shortest paths",
    r"\bprior\b": "stated beforehand",
    r"\bNMI\b": "how much one grouping tells",
}
JARGON = "|".join([*TERMS, "assortative|degree|posterior|stochastic|partition|matrix|poisson|periphery"])
IDENTIFIER = (
    r"(?<![.\w])[a-z]+(_[a-z]+)+(?![\w=])"  # but not `.an_attribute` or `an_option=`, which are to type
)
SUBJECTS = {
    **{name: lambda name=name: getattr(fx, name)(KARATE) for name in OPTIONS if name != "mmsb"},
    "mmsb": lambda: fx.mmsb(fx.example("sampson"), k=range(2, 5), criterion="bic", restarts=1),
    "weights": lambda: fx.sbm(fx.example("lesmis"), 6, family="lognormal", restarts=1),
    "prior": lambda: fx.communities(KARATE, prior=fx.Prior(members={0: "hi", 33: "officer"})),
    "attributes": lambda: fx.communities(KARATE, attributes="club"),
    "given": lambda: fx.communities(KARATE, given="club"),
    "compare": lambda: comparison(),
    "stability": lambda: fx.stability(subject("communities"), runs=1),
    "check": lambda: fx.check_fit(subject("sbm"), draws=5),
    "score": lambda: fx.score(subject("communities"), KARATE.truth),
}


def comparison():
    """Made up, since a real one fits every model five times."""
    figures = "log_likelihood", "standard_error", "gap", "gap_error", "auc", "adamic_adar_auc", "k", "seconds"
    table = pd.DataFrame({"model": ["sbm", "degree_only"]} | dict.fromkeys(figures, 0.5))
    return fx.Comparison(table, ("sbm", "degree_only"), 5, 78, (), KARATE, {"seed": 0})


@cache
def subject(name):
    return SUBJECTS[name]()


@pytest.mark.parametrize("name", SUBJECTS)
def test_a_summary_leads_in_everyday_words_and_explains_each_term_once(name):
    found = subject(name)
    text, is_result = found.summary(), isinstance(found, fx.Result)
    assert text.startswith("Found ") == is_result
    assert not re.search(JARGON, text.split("\n\n" if is_result else "\n")[0], re.IGNORECASE)
    assert not re.search(IDENTIFIER, text)
    prose = [line for line in text.split("\n") if not line.startswith("    ") or name == "score"]
    for term, meaning in TERMS.items():
        if uses := [at for at, line in enumerate(prose) if re.search(term, line, re.IGNORECASE)]:
            assert meaning in " ".join(prose[uses[0] : uses[0] + 2]) and text.count(meaning) == 1, term


@pytest.mark.parametrize("name", [name for name in SUBJECTS if name != "score"])
def test_a_page_leads_as_its_summary_does_and_shows_no_identifier(name):
    page, lines = contents(subject(name), 10), subject(name).summary().split("\n\n")[0].split("\n  ")
    assert page.lead == " ".join(lines) if page.lead else page.headline == lines[0]
    cells = [cell.text for table in page.tables for row in table.rows for cell in row]
    notes = [table.note for table in page.tables]
    assert not re.search(IDENTIFIER, " ".join([*page.findings, *page.doubts, *cells, *notes]))


def test_groups_without_a_tie_between_them_have_no_mean_weight():
    result = subject("weights")
    rows = result.summary().split("Mean weight of a tie, by group:\n")[1].split("\n")[1 : result.k + 1]
    assert (np.array([row.split()[1:] for row in rows]) == "-").tolist() == (
        result.density == 0
    ).to_numpy().tolist()


def test_figures_have_no_exponent_and_are_not_rounded_up_to_one():
    assert list(map(figure, (31955.2, 0.9999, 1, 0.05712, -12.34))) == [
        "31,955",
        ">0.999",
        "1",
        "0.0571",
        "-12.3",
    ]
    heavy = fx.read([("a", "b", 3059235), ("b", "c", 0.25)])
    assert "Weights 0.25 to 3,059,235." in heavy.summary()


@pytest.mark.parametrize(
    ("name", "plural"), [("communities", "communities"), ("weights", "groups"), ("mmsb", "roles")]
)
def test_a_page_calls_the_groups_what_its_summary_does(name, plural):
    page, count = contents(subject(name), 10), f"{subject(name).k} {plural}"
    assert page.headline.startswith(count) and count in page.lead and page.tables[0].title.lower() == plural


def test_a_meaning_waits_for_the_end_of_a_table():
    first, second = explained(["Density of ties:", "  0 1", "Next."], ["Density again."])
    assert (
        first[:2] == ["Density of ties:", "  0 1"] and "share of pairs" in first[2] and first[3:] == ["Next."]
    )
    assert second == ["Density again."]


def test_mixed_memberships_say_what_they_are_and_when_a_role_may_be_nothing():
    result = subject("mmsb")
    text, table = result.summary(), result.intervals().set_index("node")
    assert "share of the time" in text and "a second role may be nothing" in text.split("\n\n")[0]
    for name in result.shared[:3]:
        line = next(line for line in text.split("\n") if line.startswith(f"    {name}: "))
        second = table.loc[name].nlargest(2, "membership").iloc[1]
        assert (
            f"{second['membership']:.0%} in role {second['community']:.0f} ({second['low']:.0%} to " in line
        )
        assert ("may be nothing" in line) == (second["low"] == 0) and "100%" not in line


def test_nodes_in_doubt_come_with_their_chances_and_keep_their_commas():
    result = fx.communities([(f"Lee, {a}", f"Lee, {b}") for a, b in KARATE.edges.to_numpy()[:, :2].tolist()])
    least = result.to_frame().nsmallest(1, "membership").iloc[0]
    assert f"could belong elsewhere: {least['node']} ({least['membership']:.0%}); Lee, " in result.summary()


def named(level, size=30, group_side=None):
    level = np.array(level, float)
    return name_pattern(level, np.sqrt(level * size**2 + 1) / size**2, np.full(len(level), size), group_side)


@pytest.mark.parametrize("k", [3, 8, 60])
def test_a_ring_of_small_cliques_is_assortative(k):
    beside = np.roll(np.eye(k), 1, axis=1)
    assert named(np.eye(k) + (beside + beside.T) / 16, size=4) == "assortative"


def test_groups_that_are_closer_to_another_group_are_not_assortative():
    assert named(0.02 + 0.3 * np.eye(8) + 0.5 * np.eye(8)[::-1]) == "mixed"
    one_exception = 0.02 + np.diag([0.3] * 9 + [-0.01])
    assert named(one_exception) == "assortative" and named(one_exception[6:, 6:]) == "mixed"


@pytest.mark.parametrize("pattern", fx.models.patterns.PATTERNS)
def test_ready_made_patterns_get_their_names(pattern):
    assert named(fx.models.patterns.block_pattern(pattern, 5, 0.5, 0.02), size=100) == pattern


@pytest.mark.parametrize(
    "rectangle, pattern",
    [
        ([[0.3]], "none"),
        ([[0.5, 0.05, 0.05], [0.05, 0.5, 0.3]], "assortative"),
        ([[0.9, 0.5], [0.4, 0.05]], "core-periphery"),
        ([[0.5, 0.5, 0], [0, 0.5, 0.5], [0.5, 0, 0.5]], "mixed"),
    ],
)
def test_two_modes_are_named_by_the_rectangle(rectangle, pattern):
    shape = np.shape(rectangle)
    level = np.pad(rectangle, ((0, shape[1]), (shape[0], 0)))
    assert named(level + level.T, group_side=np.repeat([0, 1], shape)) == pattern


def test_a_small_clique_beside_a_large_one_is_more_than_a_class_of_degree():
    labels, degrees = np.repeat([0, 1], [40, 5]), np.repeat([39, 4], [40, 5])
    assert not only_separates_degrees(labels, degrees, np.array([[1560, 1], [1, 20]]))
    assert only_separates_degrees(labels, degrees, np.array([[1540, 20], [20, 0]]))


def figures(network, labels):
    return triangles.small_world_figures(observe(network), labels, np.random.default_rng(0))


@pytest.mark.parametrize("n_nodes", [200, 3000])
def test_draws_have_the_clustering_and_modularity_of_a_small_world(n_nodes):
    ring, arcs = nx.watts_strogatz_graph(n_nodes, 8, 0.15, seed=0), np.arange(n_nodes) // 20
    found = figures(fx.read(ring), arcs)
    modularity = nx.community.modularity(ring, np.arange(n_nodes).reshape(-1, 20).tolist())
    assert found["modularity"] == pytest.approx(modularity)
    assert [found["clustering"], found["drawn"]] == pytest.approx(
        [nx.average_clustering(ring), modularity], abs=0.04
    )


def test_real_groups_raise_no_doubt_even_with_closed_triangles():
    graph, random = fx.models.planted_sbm(400, 4, 10, contrast=30).sample(), np.random.default_rng(0)
    closed, labels = graph.to_networkx(), np.arange(400) // 100
    for centre in random.choice(np.flatnonzero(graph.degrees > 1), 1500).tolist():
        closed.add_edge(*random.choice(list(closed[centre]), 2, replace=False).tolist())
    assert figures(graph, labels) is None and figures(fx.read(closed), labels) is None
    assert figures(fx.read(nx.ring_of_cliques(30, 4)), np.arange(120) // 4) is None
    karate = fx.example("karate")
    assert figures(karate, np.array([club == "Officer" for club in karate.truth.values()], int)) is None


def test_the_doubt_is_stored_with_the_result(tmp_path):
    result = fx.sbm(nx.watts_strogatz_graph(100, 6, 0.1, seed=1), restarts=1)
    triangles.with_triangle_check(result, Run(0)).save(tmp_path / "ring.factions")
    assert "Closed triangles alone" in fx.load(tmp_path / "ring.factions").summary()
