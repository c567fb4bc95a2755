"""What there is to say about a graph, a result or an answer, for a report and a notebook alike."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import singledispatch
from itertools import groupby
from numbers import Integral, Real
from textwrap import dedent
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from factions.base.arrays import Flags
from factions.base.glossary import explained
from factions.base.words import counted, listed, percent, shown
from factions.display.palette import group_colours
from factions.display.profiles import keeps_sides_apart, negative_ties, on_sides, profiles
from factions.evaluate.assessing import Assessment, NumberAssessment, Ranking
from factions.evaluate.assessing.wording import network_lines
from factions.evaluate.checking import FitCheck
from factions.evaluate.comparing import Comparison
from factions.evaluate.refitting import Stability
from factions.fitting.result import Result
from factions.graph.graph import Graph
from factions.methods.girvan_newman.explanation import Explanation

_LONGEST_CELL = 200


class Cell(NamedTuple):
    text: str
    number: float | None = None  # what it sorts by
    group: tuple[int, str] | None = None  # the position and colour of the community that it names
    names: Sequence[str] = ()  # the nodes that it lists, which a page can set apart
    rest: Sequence[str] = ()  # further ones, which a page can unfold
    n_more: int = 0  # further ones in all


class Table(NamedTuple):
    title: str
    note: str
    columns: list[tuple[str, bool]]  # each heading, and whether it holds numbers
    rows: list[list[Cell]]
    n_rows: int  # before any were left out
    doubt_rule: str = ""


class Fact(NamedTuple):
    title: str
    value: str
    nodes: str = ""  # the viewer's name for the list of nodes that it counts


@dataclass(frozen=True)
class Contents:
    topic: str
    headline: str
    findings: Sequence[str] = ()
    doubts: Sequence[str] = ()
    tables: Sequence[Table] = ()
    facts: Sequence[Fact | tuple[str, str]] = ()
    graph: Graph | None = None
    lead: str = ""  # the answer in everyday words, if the headline is not that already
    called: tuple[str, str] = "group", "groups"


def _cell(value: Any) -> Cell:
    if isinstance(value, bool):
        return Cell("yes" if value else "no")
    if not isinstance(value, Real):
        return Cell(shown(value, _LONGEST_CELL))
    number = float(value)
    if isinstance(value, Integral):
        return Cell(f"{int(value):,}", number)
    return Cell("" if math.isnan(number) else format(number, ",.1f" if abs(number) >= 100 else ".3g"), number)


def _table(title: str, frame: pd.DataFrame, most: int, note: str = "", ids: Sequence[str] = ()) -> Table:
    """Columns among `ids` hold the user's names, which are text even if they are numbers."""
    head = frame.head(most).astype({name: object for name in ids if name in frame})
    cells = [
        [Cell(shown(value, _LONGEST_CELL)) if name in ids else _cell(value) for value in column.tolist()]
        for name, column in head.items()
    ]
    columns = [(shown(name).replace("_", " "), column.dtype.kind in "iuf") for name, column in head.items()]
    return Table(title, note, columns, [list(row) for row in zip(*cells, strict=True)], len(frame))


def _sentences(subject: Any) -> list[str]:
    """A summary's prose after its verdict, without its tables and their headings."""
    lines = subject.summary().split("\n")[1:]
    return [line.strip() for line in lines if not line.startswith("    ") and not line.endswith(":")]


def _passages(lines: list[str]) -> list[str]:
    """Each sentence alone, and the indented rows of a matrix as one passage."""
    passages = []
    for is_indented, run in groupby(lines, lambda line: line.startswith("  ")):
        own = list(run)
        is_matrix = is_indented and not all(line.endswith(".") for line in own)
        passages += [dedent("\n".join(own))] if is_matrix else [line.strip() for line in own]
    return passages


def _size(graph: Graph) -> list[tuple[str, str]]:
    sizes = [] if graph.side_of is None else np.bincount(graph.side_of, minlength=2).tolist()
    return [
        ("nodes", f"{graph.n_nodes:,}"),
        *((f"of '{shown(name)}'", f"{size:,}") for name, size in zip(graph.side_names, sizes, strict=False)),
        ("directed edges" if graph.directed else "edges", f"{graph.n_edges:,}"),
    ]


def _community_note(result: Result) -> str:
    if keeps_sides_apart(result):
        return "Top members have the most ties."
    ties = "positive ties" if negative_ties(result.graph).any() else "ties"
    return (
        f"Ties inside is the share of its members' {ties} that go to other members. "
        "Top members have the most ties inside, weighted by their membership."
    )


def community_table(result: Result, most: int, doubt: tuple[Flags, str] | None = None) -> Table:
    """`doubt` marks the memberships that are in doubt, and gives the rule."""
    found, colours, names = profiles(result, most), group_colours(result._numbers), result.names
    groups, note, rule = [profile.community for profile in found], _community_note(result), ""
    columns = {
        result._called[0].capitalize(): [
            Cell(shown(names[at], _LONGEST_CELL), group=(at, colours[at])) for at in groups
        ],
        "Size": [_cell(profile.size) for profile in found],
    }
    if keeps_sides_apart(result):
        side = on_sides(result.graph, result._members, result.k).argmax(axis=0)
        columns["Side"] = [Cell(shown(result.graph.side_names[side[at]], _LONGEST_CELL)) for at in groups]
    else:
        shares = [profile.inside for profile in found]
        columns["Ties inside"] = [Cell("" if math.isnan(s) else percent(s), round(s, 4)) for s in shares]
    if doubt is not None:
        counts = np.bincount(result._members.community[doubt[0]], minlength=result.k)
        columns["In doubt"] = list(map(_cell, counts[groups].tolist()))
        rule = f"A node is in doubt if {doubt[1]}."
    columns["Top members"] = [Cell(listed(each.top_members), names=each.top_members) for each in found]
    if any(profile.traits for profile in found):
        columns["Typical attributes"] = [Cell(profile.traits) for profile in found]
        note += " Beside a typical value is the share of members that have it."
    headings = [(title, title in ("Size", "Ties inside", "In doubt")) for title in columns]
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return Table(result._called[1].capitalize(), note, headings, rows, result.k, rule)


@singledispatch
def contents(subject: Any, most: int) -> Contents:
    """Tables keep at most `most` rows."""
    raise TypeError(f"There is no page for a {type(subject).__name__}.")


@contents.register
def _of_graph(graph: Graph, most: int) -> Contents:
    headline, *notes = graph.summary().split("\n  ")
    if names := list(graph.attributes):
        notes.append(f"Node attributes: {listed(names)}.")
    return Contents(
        "Network", headline, notes, tables=[_table("Edges", graph.edges, most, ids=("source", "target"))]
    )


@contents.register
def _of_result(result: Result, most: int) -> Contents:
    graph, (noun, plural) = result.graph, result._called
    held = np.bincount(result._members.node, minlength=graph.n_nodes)
    others = (f"in several {plural}", (held > 1).sum(), "several"), ("in none", (held == 0).sum(), "none")
    lists = [Fact(title, f"{count:,}", nodes) for title, count, nodes in others if count]
    found = counted(result.k, noun, plural) if result.k else f"No {plural}"
    findings, doubts = explained([*result._findings(), *result._pooling()], result._doubts())
    return Contents(
        result.options.title,
        f"{found} in {graph.origin.name}",
        _passages(findings),
        doubts,
        [community_table(result, most)],
        [*_size(graph), *result._facts(), *lists],
        graph,
        " ".join(result._lead()),
        result._called,
    )


_CORRELATION = "An attribute that explains the ties need not cause them: it may stand in for something else."


def _tables_of_grouping(found: Assessment, most: int) -> list[Table]:
    density = "Density is the share of pairs that are tied. Low and high bound a 95% interval."
    gain = "Gain is the log odds in favour of the better group: 3 is 20 to 1."
    return [
        _table("Density of ties", found.blocks, most, density, ("from", "to")),
        _table(
            "Nodes that would fit another group better",
            found.misfits,
            most,
            gain,
            ("node", "id", "group", "better_group"),
        ),
    ]


def _tables_of_number(found: NumberAssessment, most: int) -> list[Table]:
    ratio = "From and to bound the difference. A ratio above 1 is more ties than chance gives."
    contacts = "Contacts is the mean value of those that the node is tied to."
    return [
        _table("Ties by how far their ends differ", found.differences, most, ratio, ("layer",)),
        _table("Nodes far from their contacts", found.misfits, most, contacts, ("node", "id")),
    ]


@contents.register
def _of_assessment(found: Assessment, most: int) -> Contents:
    doubts, graph = [_CORRELATION] if found.explains else [], found._graph
    if found.n_permutations and found.p_value <= 1 / (found.n_permutations + 1):
        doubts.append(
            f"No shuffle did as well, so p is only the least that {found.n_permutations:,} can show."
        )
    if not found.testable:
        doubts.append("No test was made, so this is no sign that the attribute is unrelated to the ties.")
    facts = _size(graph)
    if found._is_scored_by_evidence:
        facts += [("groups", f"{found.k:,}"), ("of the structure captured", percent(found.share))]
        if found.evidence_against_free_fit < 0:
            doubts.append("Groups fitted freely describe the ties better than this grouping does.")
    if isinstance(found, NumberAssessment):
        topic, tables = "Test of a number", _tables_of_number(found, most)
    else:
        topic, tables = "Test of a grouping", _tables_of_grouping(found, most)
    return Contents(topic, found.verdict, _sentences(found), doubts, tables, facts, graph)


@contents.register
def _of_ranking(found: Ranking, most: int) -> Contents:
    verdicts, graph = [entry.verdict for entry in found.assessments], found._graph
    doubts = [note for note in found._notes() if note != network_lines(graph)[0]]  # the head has its size
    return Contents(
        "Test of several attributes",
        found.verdict,
        list(dict.fromkeys([*found._findings(), *verdicts])),
        doubts + [_CORRELATION] * any(entry.explains for entry in found.assessments),
        [_table("Attributes", found._overview, most, found._key)],
        _size(graph),
        graph,
    )


@contents.register
def _of_comparison(found: Comparison, most: int) -> Contents:
    doubts = [*found.notes, "The model that predicts ties best need not have the most meaningful groups."]
    tables = [_table("Models, best first", found._overview, most, " ".join(found._key))]
    return Contents(
        "Comparison of models",
        found.verdict,
        found._findings(),
        doubts,
        tables,
        _size(found._graph),
        found._graph,
    )


@contents.register
def _of_stability(found: Stability, most: int) -> Contents:
    tables = [_table("Communities", found._overview, most, ids=("community",))]
    return Contents("Stability", found.verdict, _sentences(found), tables=tables)


@contents.register
def _of_fit_check(found: FitCheck, most: int) -> Contents:
    title = f"The real network, against {found.n_draws:,} drawn from the fit"
    return Contents(
        "Fit check", found.verdict, _sentences(found), tables=[_table(title, found._overview, most)]
    )


@contents.register
def _of_explanation(found: Explanation, most: int) -> Contents:
    (headline, *steps), *rest = (part.split("\n") for part in found.summary().split("\n\n"))
    tables = [
        _table("Nodes", found.nodes.reset_index(), most, ids=("node",)),
        _table("Edges", found.edges, most, ids=("source", "target")),
    ]
    steps += [part[0] for part in rest if len(part) == 1]
    return Contents("Betweenness", headline, steps, tables=tables)
