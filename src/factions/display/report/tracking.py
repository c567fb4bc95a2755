"""The report of groups that were followed through waves. It needs no script."""

import os
from pathlib import Path

from factions._version import __version__
from factions.archive.provenance import reading_options
from factions.display.drawing.alluvial import alluvial_in_words
from factions.display.rendering import TEMPLATES
from factions.display.report import embedding
from factions.display.tracking import tracking_contents
from factions.evaluate.tracking.result import Tracking
from factions.runtime.files import whole_file

_MOST_ROWS = 500  # of a table; the download has every node


def _html(tracking: Tracking, stem: str) -> str:
    call = reading_options(tracking.graph)
    for name, value, default in (("k", tracking._k_asked, "auto"), ("seed", tracking.seed, 0)):
        if value != default:
            call.add(name, value)
    paragraph, _, cited = tracking.methods().partition("\n\nReferences\n")
    return TEMPLATES.get_template("tracking.html").render(
        page=tracking_contents(tracking, _MOST_ROWS),
        figure=embedding.picture(tracking, "alluvial"),
        alternative=alluvial_in_words(tracking),
        reading=tracking.graph.summary().split("\n  "),
        code=zip(("In Python", "In a shell"), call.written("track"), strict=True),
        methods=paragraph,
        cited=cited.splitlines(),
        download=embedding.download(tracking, stem),
        style=embedding.style(),
        version=__version__,
    )


def write_tracking_report(tracking: Tracking, path: str | os.PathLike[str]) -> None:
    with whole_file(path, tracking._inputs) as stream:
        stream.write(_html(tracking, Path(path).stem).encode(errors="xmlcharrefreplace"))
