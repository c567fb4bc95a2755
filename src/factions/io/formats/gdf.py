"""GUESS's GDF: a table of nodes under nodedef>, and one of edges under edgedef>."""

import csv
import re

from factions.base.errors import InputError
from factions.graph.rows import Rows
from factions.io.formats.network import DAMAGED
from factions.io.formats.records import Records
from factions.io.options import Options


def _table(text: str, name: str) -> tuple[list[list[str]], list[list[str]]]:
    """Each column's title and type, and the rows. Values may be in either kind of quotation mark."""
    head, *lines = [line for line in text.split("\n") if line.strip()] or [""]
    try:
        rows = [
            next(
                csv.reader(
                    [line], quotechar="'" if re.search(r"(^|,)\s*'", line) else '"', skipinitialspace=True
                )
            )
            for line in lines
        ]
    except csv.Error:
        raise InputError(f"{name} has a value that is too long to be read. {DAMAGED}") from None
    return [[*column.split()[:2], "", ""][:2] for column in head.split(",")], rows


def read(text: str, name: str, options: Options) -> Rows:
    sections, records = re.split(r"(?im)^\s*(?:node|edge)def>", text), Records(name)
    if len(sections) not in (2, 3) or sections[0].strip():
        raise InputError(
            f"{name} needs a line that begins nodedef>, and then one that begins edgedef>. {DAMAGED}"
        )
    for section, attributes, n_ids in zip(sections[1:], (records.nodes, records.edges), (1, 2), strict=False):
        columns, rows = _table(section, name)
        for title, kind in columns[n_ids:]:
            attributes.declare(title, kind, None)
        for cells in rows:
            if not n_ids <= len(cells) <= len(columns):
                raise InputError(
                    f"{name}: a row has {len(cells)} values under {len(columns)} titles. {DAMAGED}"
                )
            values = {
                title: cell for (title, _), cell in list(zip(columns, cells, strict=False))[n_ids:] if cell
            }
            direction = "directed" if values.pop("directed", "").lower() == "true" else "undirected"
            row = (
                records.add_node(cells[0]) if n_ids == 1 else records.add_edge(cells[0], cells[1], direction)
            )
            for title, value in values.items():
                attributes.values[title][row] = value
    return records.rows(False, options, adds_nodes=True)
