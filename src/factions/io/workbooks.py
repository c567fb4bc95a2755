"""A sheet of an Excel workbook as tab-separated text, a line to a row, so that one table reader serves both."""

import csv
import datetime
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from io import BytesIO, StringIO
from typing import Any

from factions.base.errors import InputError
from factions.graph.notes import note
from factions.io.columns import plain
from factions.io.sources import Source, check_expansion, pick_layer

EDGE_SHEETS = ("edges", "edgelist", "ties", "links", "matrix", "network")
NODE_SHEETS = ("nodes", "nodelist", "vertices", "roster", "people", "attributes")
_EXCEL_ROWS = 1 << 20


@contextmanager
def _workbook(source: Source) -> Iterator[Any]:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which we do not read
            yield openpyxl.load_workbook(BytesIO(source.data), read_only=True, data_only=True)
    except InputError:
        raise
    except Exception:  # openpyxl meets damage with errors of every type
        raise InputError(f"{source.name} is damaged, or not an Excel workbook. Save it again.") from None


def _text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        cell = int(cell)
    elif isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        cell = cell.date()
    return "" if cell is None else " ".join(str(cell).splitlines())


def _rows(sheet: Any, source: Source) -> list[list[str]]:
    sheet.reset_dimensions()  # other programs often write wrong ones
    rows, size, width = [], 0, 0
    for cells in sheet.iter_rows(values_only=True):
        row = [_text(cell) for cell in cells]
        size += len(row) + sum(map(len, row))
        while row and not row[-1]:
            row.pop()
        rows.append(row)
        width = max(width, len(row))
        check_expansion(source, max(size, width * len(rows)), "save it as CSV")
        if len(rows) > _EXCEL_ROWS:
            raise InputError(f"{source.name} has more rows than Excel allows, so it is damaged.")
    margin = min((next(at for at, cell in enumerate(row) if cell) for row in rows if row), default=0)
    return [(row + [""] * (width - len(row)))[margin:] if row else [] for row in rows]


def node_sheet(source: Source) -> str | None:
    """The sheet whose name says that it lists the nodes, beside another."""
    with _workbook(source) as workbook:
        names: list[str] = [sheet.title for sheet in workbook.worksheets]
    return next((name for name in names if plain(name) in NODE_SHEETS and len(names) > 1), None)


def sheet_text(source: Source, layer: str | int | None, preferred: Collection[str]) -> str:
    """Without `layer`: a sheet with a preferred name, else the first that holds a table."""
    with _workbook(source) as workbook:
        names = [sheet.title for sheet in workbook.worksheets]
        if layer is None:
            order = sorted(names, key=lambda name: (plain(name) not in preferred, plain(name) in NODE_SHEETS))
        else:
            order = [pick_layer(names, layer, source.name, "sheet")]
        for chosen in order:
            rows = _rows(workbook[chosen], source)
            if any(len(row) > 1 for row in rows) or (any(rows) and plain(chosen) in preferred):
                break
        else:
            chosen, rows = order[0], _rows(workbook[order[0]], source)
    if others := [name for name in names if name != chosen]:
        source.notes.append(note("sheet", chosen=chosen, others=others))
    source.took_layer = True
    text = StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue()
