"""The file formats of network programs, told apart by their content. Each has a module with a `read`."""

import re
from importlib import import_module

from factions.base.errors import one_of
from factions.graph.build import Rows
from factions.io.options import Options

_XML_PROLOG = r"(?:\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*+(?:\[.*?\]\s*)?>)*+"
_OPENINGS = {
    "gml": r'(?:\s+|#[^\n]*|\w++\s+(?:"[^"]*"|[-+.\d]+))*+graph\s*\[\s*(?:#|\]|[a-z_]\w*+\s*[-+\d"\[])',
    "graphml": _XML_PROLOG + r"<(?:\w+:)?graphml[\s>/]",
    "gexf": _XML_PROLOG + r"<(?:\w+:)?gexf[\s>/]",
    "pajek": r"(?:[^\n]*+\n)*?[ \t]*+\*vertices[ \t]+\d",
    "dl": r"\s*dl[\s,:]++(?:(?:n[rcm]?|format)\s*=|(?:n[rcm]?|format|labels|row|col\w*)\s.*?\bdata\s*:)",
    "mtx": r"\s*%%?[ \t]*MatrixMarket[ \t]",
}
FORMATS = tuple(_OPENINGS)


def recognise(head: str) -> str | None:
    """The format of a file that begins with this text, if it is one of these."""
    head = head.lstrip("\ufeff").replace("\r", "\n")
    for name, opening in _OPENINGS.items():
        if re.match(opening, head, re.IGNORECASE | re.DOTALL):
            return name
    return None


def read_format(format: str, data: bytes, name: str, options: Options) -> Rows:
    one_of("format", format, FORMATS)
    rows: Rows = import_module(f"{__name__}.{format}").read(data, name, options)
    return rows
