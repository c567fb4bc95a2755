"""Adjacency lists and SIF, in which a line has as many cells as its node has neighbours."""

import re
import unicodedata
from collections import Counter
from dataclasses import replace

import pandas as pd

from factions.base.errors import InputError
from factions.graph.notes import note
from factions.graph.rows import Rows
from factions.io.columns import is_header, names_neighbours
from factions.io.delimited import records
from factions.io.edge_tables import frame_rows
from factions.io.frames import Frame
from factions.io.lines import Lines, is_numeric
from factions.io.marks import is_time
from factions.io.options import Options, ambiguous

_SIF_KINDS = {"pp", "pd", "pr", "rc", "cr", "gl", "pm", "mp"}  # Cytoscape's usual kinds of tie
_COLON = re.compile(r"(?m)^([^:,;\t\n]+):(?= |$)")

Cells = list[list[str]]


def without_colons(text: str) -> str | None:
    """Lines such as "ann: bo, cy" as plain lists."""
    head = [line for line in text[:10_000].split("\n")[:100] if line.strip() and line[0] != "#"]
    if (
        len(head) < 2
        or not all(_COLON.match(line) and line.count(":") == 1 for line in head[:-1])
        or "\t" in head[0]
    ):
        return None
    return _COLON.sub(r"\1," if "," in "".join(head) else r"\1", text)


def _has_header(cells: list[str]) -> bool:
    return is_header(cells) or (len(cells) == 2 and names_neighbours(cells[1]))


def _share_known(cells: list[str], known: set[str]) -> float:
    return sum(cell in known for cell in cells) / max(len(cells), 1)


def _is_sif(rows: Cells, is_ragged: bool, name: str) -> bool:
    """The second word is one of a few kinds of tie, and all that follow are nodes."""
    kinds, sources = Counter(row[1] for row in rows if len(row) > 1), {row[0] for row in rows}
    targets = [cell for row in rows for cell in row[2:]]
    if (
        not kinds
        or any(len(row) == 2 for row in rows)
        or kinds.keys() & {*sources, *targets}
        or is_header(rows[0])
    ):
        return False
    if name.lower().endswith(".sif") or (kinds.keys() <= _SIF_KINDS and len(rows) > 1):
        return True
    is_few = 2 * len(kinds) <= len(rows) + 1 and (len(rows) < 5 or kinds[next(iter(kinds))] > 1)
    if not is_few or any(map(is_numeric, kinds)) or max(map(len, rows)) < 4:
        return False
    if is_ragged:
        return _share_known(targets, sources) > 0.3 or len({len(row) for row in rows}) > 3
    return not any(map(is_numeric, targets)) and all(
        _share_known(list(cells), sources | {row[2] for row in rows} if at else sources) > 0.3
        for at, cells in enumerate(zip(*(row[2:] for row in rows), strict=False))
    )


def _is_adjacency(rows: Cells, lines: Lines) -> bool:
    """Each node has one line, and the cells past the second are nodes too, not weights or remarks."""
    further, widths = [cell for row in rows for cell in row[2:]], {len(row) for row in rows}
    if (
        not further
        or len({row[0] for row in rows}) < len(rows)
        or any(len({*row[1:]}) < len(row) - 1 for row in rows)
    ):
        return False
    if any(re.fullmatch(r"[+-]?\d*[.,]\d+", cell) or is_time(cell) for cell in further):
        return False
    is_partition = len({cell for row in rows for cell in row}) == sum(map(len, rows)) and len(widths) > 2
    is_title = all(len(row) < len(rows[0]) and {*rows[0]}.isdisjoint(row) for row in rows[1:])
    if is_title and not is_partition:
        return False
    are_known = _share_known(further, {cell for row in rows for cell in row[:2]}) > 0.3
    # Lists of communities, baskets and prose are ragged too, but few of their members begin a line.
    starts = re.findall(rf'(?m)^ *"?([^"\n{re.escape(lines.separator)}]+)', lines.text)
    have_lines = _share_known([*{cell for row in rows for cell in row[1:]}], {*map(str.strip, starts)}) >= 0.4
    if have_lines and (len(widths) > 2 or (are_known and not is_numeric(further[0]))):
        return True
    if is_partition or len(widths) > 4 or (are_known and len(further) > 1):
        readings = {
            "a node and its neighbours on each line": {"format": "adjacency"},
            "a tie on each": {"format": "edges", "weight": None},
        }
        raise ambiguous(lines.name, "its lines differ in length", readings)
    return False


def listing_format(lines: Lines, options: Options) -> str | None:
    """Lines that are padded to one length are left to the reader of tables."""
    if options.format is not None:
        return options.format if options.format in ("adjacency", "sif") else None
    head = [cells for _, cells in lines.head]
    if options.header or options.weight not in ("auto", None) or any(map(is_header, head[1:20])):
        return None
    head = head[len(head[0]) == 2 and names_neighbours(head[0][1]) :] or head
    rows = [[cell for cell in cells if cell] for cells in head]
    # Titles, and R's header without its corner, differ in length from the rows below.
    below = (
        head[3:]
        if len(head) > 6
        else head[1:]
        if len(head) > 2 and len(head[0]) + 1 == len(head[1])
        else head
    )
    is_ragged = len({len(cells) for cells in below}) > 1
    has_gaps = any(cells[: len(row)] != row for cells, row in zip(head, rows, strict=True))
    if has_gaps or (str(options.source), str(options.target)) not in (("None", "None"), ("1", "3")):
        return None
    if (is_ragged or len({len(row) for row in rows}) == 1) and _is_sif(rows, is_ragged, lines.name):
        return "sif"
    is_plain = is_ragged and not options.names_ends and not is_header(rows[0])
    return "adjacency" if is_plain and _is_adjacency(rows, lines) else None


def neighbour_rows(lines: Lines, format: str, options: Options) -> Rows:
    """A hub's line is as long as the hub is large, so the targets of a line are kept as one list."""
    text, first = unicodedata.normalize("NFC", lines.text), 1 + (format == "sif")
    found = [
        (line, list(map(str.strip, cells))) for line, cells in records(text, lines.name, lines.separator, 1)
    ]
    found = [(line, cells) for line, cells in found if any(cells)]
    found = found[_has_header(found[0][1]) if options.header is None else options.header :]
    if not found:
        raise InputError(f"{lines.name} has a header but no rows. It needs a line for each node.")
    columns = {
        "node": pd.Series([cells[0] or None for _, cells in found], dtype="string[pyarrow]"),
        "neighbours": pd.Series([list(filter(None, cells[first:])) for _, cells in found], dtype=object),
    }
    if format == "sif":
        kinds = pd.Series([cells[1] if any(cells[2:]) else None for _, cells in found])
        columns["relation"] = kinds.ffill().bfill()  # a lone node has no kind of tie
    frame = Frame(lines.name, list(columns), list(columns.values()), lambda row: f"line {found[row][0]}")
    own = replace(options, source="node", target="neighbours", split=None, two_mode=bool(options.two_mode))
    rows = frame_rows(frame, own)
    assert rows is not None
    said = note("neighbour_lists", between="a kind of tie" if format == "sif" else None)
    rows.notes = [said, *(finding for finding in rows.notes if finding.kind != "columns")]
    rows.takes = {"header", *rows.takes} - {"split", *("source", "target") * (options.format is not None)}
    return rows
