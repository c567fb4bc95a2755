"""Scripts, data, figures and a table, in forms that fit inside one page."""

import base64
import gzip
import io
import struct
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from factions.archive.exporting import write_table
from factions.display.figures import alt_text, caption, plot
from factions.evaluate.tracking.result import Tracking
from factions.fitting.result import Result

_SCRIPTS = (
    "page",
    "tables",
    "download",
    "ties",
    "viewer",
    "gestures",
    "groupings",
    "arrangements",
    "profiles",
    "levels",
    "search",
    "legend",
    "panel",
    "explorer",
    "start",
)
_MOST_PLAIN_BYTES = 1_000_000
_DOTS_PER_INCH, _DOTS_PER_PIXEL = 150, 1.4


class Picture(NamedTuple):
    kind: str
    caption: str
    source: str
    width: int
    height: int
    alt: str = ""


class Download(NamedTuple):
    name: str
    source: str


def _own_text(name: str) -> str:
    return files("factions.display.report").joinpath(name).read_text(encoding="utf-8")


def style() -> Markup:
    return Markup(_own_text("report.css"))


def script() -> Markup:
    return Markup(
        "\n".join(['"use strict";', "{", *(_own_text(f"scripts/{name}.js") for name in _SCRIPTS), "}"])
    )


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _packed(content: bytes) -> str:
    return _base64(gzip.compress(content, 6, mtime=0))


def safe_json(data: Any) -> Markup:
    """JSON that cannot end its script element. Large data becomes one string, gzipped."""
    text = htmlsafe_json_dumps(data, separators=(",", ":"), allow_nan=False)
    return text if len(text) <= _MOST_PLAIN_BYTES else Markup(f'"{_packed(text.encode())}"')


def picture(subject: Any, kind: str) -> Picture:
    figure, stream = plot(subject, kind), io.BytesIO()
    figure.savefig(stream, format="png", dpi=_DOTS_PER_INCH, bbox_inches="tight", pad_inches=0.08)
    width, height = struct.unpack_from(">II", stream.getvalue(), 16)  # from the PNG's header
    source = f"data:image/png;base64,{_base64(stream.getvalue())}"
    width, height = round(width / _DOTS_PER_PIXEL), round(height / _DOTS_PER_PIXEL)
    return Picture(kind, caption(subject, kind), source, width, height, alt_text(subject, kind))


def download(subject: Any, stem: str) -> Download:
    """The very file that -o writes."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        if isinstance(subject, Result | Tracking):
            subject.export(path)
        else:
            write_table(subject.table, path)
        table = path.read_bytes()
    if len(table) <= _MOST_PLAIN_BYTES:
        return Download(f"{stem}.csv", f"data:text/csv;base64,{_base64(table)}")
    return Download(f"{stem}.csv.gz", f"data:application/gzip;base64,{_packed(table)}")
