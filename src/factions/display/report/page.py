"""One HTML file that explains a result, an assessment or a comparison, and works offline."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from factions._version import __version__
from factions.archive.exporting import check_format
from factions.archive.paragraph import methods, reproduce
from factions.base.arrays import run_starts
from factions.base.words import counted, shown
from factions.display.contents import Contents, community_table, contents
from factions.display.drawing.groups import groups_of
from factions.display.figures import kinds
from factions.display.rendering import TEMPLATES
from factions.display.report import embedding
from factions.display.report.network import MOST_GROUPS, MOST_LINKS_DRAWN, is_large, network_data
from factions.display.report.questions import ask_again
from factions.display.report.stated import stated_groups
from factions.display.report.tracking import write_tracking_report
from factions.evaluate.assessing import Assessment, Ranking
from factions.evaluate.tracking.result import Tracking
from factions.fitting.result import Result
from factions.runtime.files import whole_file

REPORT_FORMATS = (".html", ".htm")
_MOST_ANSWER_ROWS = 2000
_NO_DOUBTS = "The method's own checks raised no warning. That does not prove the groups real."
_TEST_FURTHER = "This is one run. 'factions stability' tests whether other starts and resampled ties agree."


def is_report(path: Path) -> bool:
    with path.open("rb") as stream:
        return b'<meta name="generator" content="factions ' in stream.read(500)


def _for_sharing(subject: Any) -> Any:
    """Assessments of files, by their bare names: a report is for sharing, and folders can be private."""
    if isinstance(subject, Ranking):
        return Ranking(tuple(map(_for_sharing, subject.assessments)))
    if isinstance(subject, Assessment):
        return replace(subject, name=subject._variable.title)
    return subject


def _network_note(groups: Result, data: dict[str, Any] | None) -> str:
    graph = groups.graph
    if not is_large(groups):
        is_mixed = len(run_starts(nodes := groups_of(groups).shares.node)) < len(nodes)
        pies = " A pie shows how its membership is divided." * is_mixed
        sample = " Only a sample of the ties is drawn; choose a node to see all of its own."
        pies += " Negative ties are red." * bool(data and "isNegative" in data["links"])
        first, second = map(shown, graph.side_names)
        marks = (
            "Each circle is a node"
            if graph.side_of is None
            else f"Circles are '{first}' and squares '{second}'"
        )
        return (
            f"{marks}, larger with more ties.{pies} "
            f"Positions come from the ties alone, never from the groups.{sample * (graph.n_edges > MOST_LINKS_DRAWN)}"
        )
    size = f"With {counted(graph.n_nodes, 'node')} and {counted(graph.n_edges, 'edge')}"
    if data is None:
        return f"{size}, the network is too large to draw node by node, and it has no groups to draw instead."
    cut_short = f" Only the {MOST_GROUPS:,} largest are drawn." * (groups.k > MOST_GROUPS)
    return (
        f"{size}, the network is too large to draw node by node, so this is a graph of its groups. Each circle "
        f"is a community, larger with more members, and lines lead to those that it has most ties with.{cut_short}"
    )


def _network(groups: Result, is_in_csv: bool) -> dict[str, Any]:
    data = network_data(groups, is_in_csv)
    parts = {"network": data, "network_note": _network_note(groups, data)}
    if data is None:
        return parts
    return parts | {
        "network_json": embedding.safe_json(data),
        "picture": embedding.picture(groups, "network"),
    }


def _html(subject: Any, page: Contents, stem: str) -> str:
    parts: dict[str, Any] = {"doubts": page.doubts or [_NO_DOUBTS], "tables": page.tables}
    if isinstance(subject, Result):
        paragraph, _, cited = methods(subject).partition("\n\nReferences\n")
        parts |= _network(subject, is_in_csv=True) | {
            "methods": paragraph,
            "cited": cited.splitlines(),
        }
        parts["doubts"] = [*parts["doubts"], *[_TEST_FURTHER] * (subject.k > 1 and subject.graph.n_edges > 0)]
    elif isinstance(subject, Assessment | Ranking):
        best = subject if isinstance(subject, Assessment) else subject[0]
        groups = stated_groups(best)
        paragraph, _, cited = subject.methods().partition("\n\nReferences\n")
        parts |= {"methods": paragraph, "cited": cited.splitlines()}
        parts |= _network(groups, is_in_csv=False)
        parts["network_note"] += f" The colours are those of '{shown(best.name)}'."
        table = community_table(groups, MOST_GROUPS)._replace(title=f"The groups of '{shown(best.name)}'")
        parts["tables"] = [table, *page.tables] if best is subject else [*page.tables, table]
    code = reproduce(subject) if isinstance(subject, Result) else ask_again(subject)
    parts["code"] = list(zip(("In Python", "In a shell"), code, strict=True))
    parts["tables"] = [table for table in parts["tables"] if table.rows]
    if page.graph is not None:
        parts["reading"] = page.graph.summary().split("\n  ")
    return TEMPLATES.get_template("report.html").render(
        parts,
        page=page,
        figures=[embedding.picture(subject, kind) for kind in kinds(subject) if kind != "network"],
        download=embedding.download(subject, stem),
        style=embedding.style(),
        script=embedding.script(),
        version=__version__,
    )


def write_report(subject: Any, path: str | os.PathLike[str]) -> None:
    check_format(path, REPORT_FORMATS)
    if isinstance(subject, Tracking):
        return write_tracking_report(subject, path)
    subject = _for_sharing(subject)
    page = contents(subject, MOST_GROUPS if isinstance(subject, Result) else _MOST_ANSWER_ROWS)
    with whole_file(path, subject._inputs) as stream:
        stream.write(_html(subject, page, Path(path).stem).encode(errors="xmlcharrefreplace"))
