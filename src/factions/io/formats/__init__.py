"""The file formats of network programs, told apart by their content. Each has a module with a `read`."""

import re
from importlib import import_module

from factions.base.errors import one_of
from factions.graph.rows import Rows
from factions.io.formats.metis import is_metis
from factions.io.formats.tgf import is_tgf
from factions.io.options import Options

_XML_PROLOG = r"(?:\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*+(?:\[.*?\]\s*)?>)*+"
_OPENINGS = {
    "gml": r'(?:\s+|#[^\n]*|\w++\s+(?:"[^"]*"|[-+.\d]+))*+graph\s*\[\s*(?:#|\]|[a-z_]\w*+\s*[-+\d"\[])',
    "graphml": _XML_PROLOG + r"<(?:\w+:)?graphml[\s>/]",
    "gexf": _XML_PROLOG + r"<(?:\w+:)?gexf[\s>/]",
    "pajek": r"(?:[^\n]*+\n)*?[ \t]*+\*vertices[ \t]+\d",
    "dl": r"\s*dl[\s,:]++(?:(?:n[rcm]?|format)\s*=|(?:n[rcm]?|format|labels|row|col\w*)\s.*?\bdata\s*:)",
    "mtx": r"\s*%%?[ \t]*MatrixMarket[ \t]",
    "gdf": r"\s*nodedef>",
}
FORMATS = (*_OPENINGS, "tgf", "metis")
_HEAD = 1 << 16


def declared_encoding(text: str) -> str | None:
    declared = re.match(r"""\s*<\?xml[^>]*?encoding\s*=\s*["'](?!utf)([\w.-]+)""", text, re.IGNORECASE)
    return declared[1] if declared else None


def recognise(text: str) -> str | None:
    """The format of a file with this text, if it is one of these. The last two have no keyword to go by."""
    for name, opening in _OPENINGS.items():
        if re.match(opening, text[:_HEAD], re.IGNORECASE | re.DOTALL):
            return name
    return "tgf" if is_tgf(text) else "metis" if is_metis(text) else None


def read_format(format: str, text: str, name: str, options: Options) -> Rows:
    one_of("format", format, FORMATS)
    rows: Rows = import_module(f"{__name__}.{format}").read(text, name, options)
    return rows
