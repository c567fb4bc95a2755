"""Delimited text as a network: an edge list, a matrix or a table of nodes."""

import ast
import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
import pyarrow.compute as pc

from factions.base.errors import InputError
from factions.graph.build import Rows
from factions.io.columns import is_header, lists_choices, named_ends, plain
from factions.io.delimited import Table, as_table
from factions.io.edge_lists import edge_rows, first_row_is_header, refuse_missing_ends
from factions.io.lines import is_numeric, split_lines
from factions.io.matrix_tables import find_matrix, read_matrix
from factions.io.options import Options
from factions.io.repositories import follow_comments, is_konect
from factions.io.rosters import lone_nodes, names_nodes, table_roster

_OTHER_FORMATS = re.compile(
    r"(?i)\s*(?:(?P<XML><\?xml)|(?P<HTML><!doctype html|<html)|(?P<JSON>\{\s*\"|\[\s*[\[{]))"
)
# The separator of a first row that ends in a dict of attributes.
_NETWORKX_START = re.compile(r"(?:#.*\n)*(?!#)[^{\n]+([ \t,;|])\{['}]")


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
    if match := _OTHER_FORMATS.match(text):
        raise InputError(
            f"{name} is {match.lastgroup}, in no network format that is read. Save it as CSV or GraphML."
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


def _lists_nodes(table: Table, options: Options) -> bool:
    """Gephi's node table, and others like it: an Id column that no other column refers to."""
    names = [plain(title) for title in table.header or []]
    if "id" not in names or named_ends(names) or options.source is not None or options.target is not None:
        return False
    if lists_choices(names[:3]):
        return False
    ids = table.columns[names.index("id")]
    return pc.count_distinct(ids).as_py() == len(ids) and (
        "label" in names
        or not any(
            pc.all(pc.is_in(cells, ids.combine_chunks())).as_py()
            for cells in table.columns
            if cells is not ids
        )
    )


def read_text_table(text: str, name: str, options: Options, format: str | None) -> Rows:
    """An edge list, a matrix or a table of nodes: whichever `format` says, or else the text looks like."""
    head = text[:10_000]
    if format is None:
        _refuse_other_formats(head, name)
    if re.match(r"(#.*\n)*.+ (->|--) ", head) and not re.search("[,;\t]", head):
        directed = " -> " in text if options.directed is None else options.directed
        text, options = re.sub(" +(->|--) +", "\t", text), replace(options, directed=directed)
    if networkx := _NETWORKX_START.match(head):
        text = _spell_out_networkx(text, name, networkx[1])
        options = replace(options, separator=",", header=True, decimal=".")
    named = {str(end).casefold() for end in (options.source, options.target) if not str(end).isdecimal()}
    named -= {"none"}
    if format is None and (options.source is not None or options.target is not None or is_konect(head)):
        format = "edges"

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
    if format in (None, "matrix") and (shape := find_matrix(lines, format == "matrix")):
        return read_matrix(lines, shape, options, format == "matrix")
    table = as_table(lines, options.header, known_header).without_empty_rows().without_empty_columns()
    if format == "nodes" or (format is None and _lists_nodes(table, options)):
        rows = lone_nodes(table_roster(table, pd.Index([]), options), name, options)
        rows.notes[:0] = table.notes
        rows.takes.add("header")
        return rows
    rows = edge_rows(table, options)
    if options.header is None and not table.header and first_row_is_header(rows, table):
        rows = edge_rows(
            as_table(lines, True, known_header).without_empty_rows().without_empty_columns(), options
        )
    refuse_missing_ends(rows, text)
    follow_comments(rows, head, options)
    return rows
