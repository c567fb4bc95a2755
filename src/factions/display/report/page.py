"""One HTML file that explains a result or an answer, and works offline."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from factions._version import __version__
from factions.archive.exporting import check_format
from factions.archive.paragraph import reproduce
from factions.base.words import shown
from factions.display import tracking as tracking  # which registers its contents
from factions.display.contents import Contents, Fact, community_table, contents
from factions.display.figures import kinds
from factions.display.rendering import TEMPLATES
from factions.display.report import embedding
from factions.display.report.memberships import doubted_nodes, in_doubt, interval_doubts
from factions.display.report.network import network_data, network_note
from factions.display.report.questions import ask_again, track_again
from factions.display.report.reading import what_was_read
from factions.display.report.sizes import MOST_GROUPS
from factions.display.report.stated import stated_groups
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


def _network(groups: Result, is_in_csv: bool) -> dict[str, Any]:
    data = network_data(groups, is_in_csv)
    parts = {"network": data, "network_note": network_note(groups)}
    if data is None:
        return parts
    return parts | {
        "network_json": embedding.safe_json(data),
        "picture": embedding.picture(groups, "network"),
    }


def _with_sureness(page: Contents, result: Result) -> Contents:
    """A report takes the time to find who is in doubt, which a notebook's view does not."""
    if not (count := len(doubted_nodes(result))):
        return page
    return replace(
        page,
        facts=[*page.facts, Fact("in doubt", f"{count:,}", "doubt")],
        doubts=[*page.doubts, *interval_doubts(result)],
        tables=[community_table(result, MOST_GROUPS, in_doubt(result)), *page.tables[1:]],
    )


def _code(subject: Any) -> tuple[str, str]:
    if isinstance(subject, Result):
        return reproduce(subject)
    return track_again(subject) if isinstance(subject, Tracking) else ask_again(subject)


def _html(subject: Any, page: Contents, stem: str) -> str:
    parts: dict[str, Any] = {"doubts": page.doubts or [_NO_DOUBTS], "tables": page.tables}
    if isinstance(subject, Result):
        parts |= _network(subject, is_in_csv=True)
        parts["doubts"] = [*parts["doubts"], *[_TEST_FURTHER] * (subject.k > 1 and subject.graph.n_edges > 0)]
    elif isinstance(subject, Assessment | Ranking):
        best = subject if isinstance(subject, Assessment) else subject[0]
        groups = stated_groups(best)
        parts |= _network(groups, is_in_csv=False)
        parts["network_note"] += f" The colours are those of '{shown(best.name)}'."
        table = community_table(groups, MOST_GROUPS)._replace(title=f"The groups of '{shown(best.name)}'")
        parts["tables"] = [table, *page.tables] if best is subject else [*page.tables, table]
    if isinstance(subject, Result | Assessment | Ranking | Tracking):
        paragraph, _, cited = subject.methods().partition("\n\nReferences\n")
        parts |= {"methods": paragraph, "cited": cited.splitlines()}
    parts["code"] = list(zip(("In Python", "In a shell"), _code(subject), strict=True))
    parts["tables"] = [table for table in parts["tables"] if table.rows]
    if page.graph is not None:
        parts["reading"] = what_was_read(page.graph)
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
    subject = _for_sharing(subject)
    page = contents(subject, MOST_GROUPS if isinstance(subject, Result) else _MOST_ANSWER_ROWS)
    page = _with_sureness(page, subject) if isinstance(subject, Result) else page
    with whole_file(path, subject._inputs) as stream:
        stream.write(_html(subject, page, Path(path).stem).encode(errors="xmlcharrefreplace"))
