"""Delimited text as a network: an edge list, a matrix or a table of nodes."""

import ast
import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from factions.base.errors import InputError
from factions.graph.rows import Rows
from factions.io.columns import is_header
from factions.io.delimited import as_table
from factions.io.edge_tables import frame_rows
from factions.io.frames import Frame
from factions.io.headers import starts_with_titles
from factions.io.lines import is_numeric, split_lines
from factions.io.listings import listing_format, neighbour_rows, without_colons
from factions.io.matrix_shapes import find_matrix
from factions.io.matrix_tables import read_matrix
from factions.io.options import Options, as_several
from factions.io.repositories import follow_comments, konect_options
from factions.io.rosters import lone_nodes, names_nodes, table_roster

# How the formats begin that would otherwise pass for a table.
_OTHER_FORMATS = {
    "XML": r"<\?xml",
    "HTML": r"<!doctype html|<html",
    "DOT": r"(strict\s+)?(di)?graph\b[^\n,]*\{",
    "JSON": r"\{\s*\"|\[\s*[\[{]",
    "DIMACS": r"(c( .*)?\n+)*p [a-z]+ +\d+ +\d+ *\n",
    "LEDA": r"(#.*\n)*LEDA\.GRAPH",
    "VNA": r"\*(node|tie) data",
    "Tulip": r"\(tlp ",
}
# The separator of a first row that ends in a dict of attributes.
_NETWORKX_START = re.compile(r"(?:#.*\n)*(?!#)[^{\n]+([ \t,;|])\{['}]")
_TUPLE = r"""\('?([^',()\n]+)'?, ?'?([^',()\n]+)'?(, ?[\d.e+-]+)?\),?"""  # as Python prints a tie
# A node on a line of its own, with its neighbours on the lines below: LGL, and networkx's multiline list.
_NEIGHBOUR_LINES = re.compile(
    r"(?:# \S+\n(?:[^#\s]+(?: [\d.e+-]+)?\n)+){2}|(?:#.*\n)*(?:\S+ 0\n)*\S+ \d+\n\S+ \{['}]"
)


def _refuse_other_formats(text: str, name: str) -> None:
    if _NEIGHBOUR_LINES.match(text):
        raise InputError(
            f"{name} seems to list each node's neighbours on the lines below it, as LGL does. Save it as an "
            "edge list or GraphML. If it is an edge list, pass format='edges' (--format edges)."
        )
    for format, start in _OTHER_FORMATS.items():
        if re.match(start, text.lstrip(), re.IGNORECASE):
            raise InputError(
                f"{name} is {format}, in no network format that is read. Save it as CSV or GraphML."
            )


def _spell_out_networkx(text: str, name: str, separator: str) -> str:
    """networkx ends each row with a dict of attributes. Give each attribute a column."""
    mark = re.escape(separator)
    row = rf"^([^{mark}\n]+){mark}([^{mark}\n]+){mark}(\{{.*\}})$"
    try:
        rows = [
            (source, target, dict(ast.literal_eval(data)))
            for source, target, data in re.findall(row, text, re.MULTILINE)
        ]
    except (ValueError, TypeError, SyntaxError):
        rows = []
    if len(rows) != len(re.findall(r"^[^#\n]", text, re.MULTILINE)):
        raise InputError(
            f"{name} starts as a networkx edge list, but not every row is one. Is it truncated? If ids hold "
            "the separator or values are NumPy's, write nx.to_pandas_edgelist(g) as CSV instead."
        )
    default = {"weight": 1} if any("weight" in data for _, _, data in rows) else {}  # networkx's own
    frame = pd.DataFrame(
        [default | data | {"source": source, "target": target} for source, target, data in rows]
    )
    return str(frame.to_csv(index=False, lineterminator="\n"))


def read_text_table(text: str, name: str, options: Options) -> Rows:
    """An edge list, a matrix or a table of nodes: whichever `format` says, or else the text looks like."""
    head, format = text[:10_000], options.format
    if format is None:
        _refuse_other_formats(head, name)
    if re.match(r"(#.*\n)*.+ (->|--) ", head) and not re.search("[,;\t]", head):
        directed = " -> " in text if options.directed is None else options.directed
        text, options = re.sub(" +(->|--) +", "\t", text), replace(options, directed=directed)
    if options.separator is None and re.match(r"([\w.]+(::[\w.]+)+\n){2}", head):  # as MovieLens has it
        text = text.replace("::", "\t")
    if re.match(rf"({_TUPLE}\n){{2}}", head):
        text = re.sub(f"(?m)^{_TUPLE}$", r"\1,\2\3", text)
    if networkx := _NETWORKX_START.match(head):
        text = _spell_out_networkx(text, name, networkx[1])
        options = replace(options, separator=",", header=True, decimal=".")
    elif format in (None, "adjacency") and (listing := without_colons(text)):
        text, options = listing, replace(options, format="adjacency")
    named = {
        str(end).casefold()
        for end in (options.source, *as_several(options.target))
        if not str(end).isdecimal()
    }
    named -= {"none"}
    options = konect_options(head, options)

    def known_header(cells: Sequence[str]) -> bool:
        names = {cell.casefold() for cell in cells}
        if format == "nodes":
            return names_nodes(cells)
        return (
            is_header(cells)
            or (bool(named) and named <= names)
            or (len(names) > 1 and "id" in names and not any(map(is_numeric, names)))
        )

    lines = split_lines(text, name, options, known_header)
    if (
        options.format in (None, "matrix")
        and not options.names_ends
        and (shape := find_matrix(lines, options))
    ):
        return read_matrix(lines, shape, options)
    if listing := listing_format(lines, options):
        return neighbour_rows(lines, listing, options)
    table = as_table(lines, options.header, known_header).without_empty_rows().without_empty_columns()
    if options.header is None and not table.header and table.columns and starts_with_titles(table):
        table = as_table(lines, True, known_header).without_empty_rows().without_empty_columns()
    rows = None if format == "nodes" else frame_rows(Frame.of_text(table), options)
    if rows is None:
        rows = lone_nodes(table_roster(table, pd.Index([]), options), name, options)
    else:
        follow_comments(rows, head, options)
    rows.notes[:0] = table.notes
    rows.takes.add("header")
    return rows
