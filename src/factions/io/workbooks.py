"""A sheet of an Excel workbook as tab-separated text, a line to a row, so that one table reader serves both."""

import csv
import datetime
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO, StringIO
from typing import Any

from factions.base.errors import InputError
from factions.io.manifest import KEY, from_cells
from factions.io.sources import Source, check_expansion

EDGE_SHEETS = ("edges", "edgelist", "ties", "links", "matrix", "network", "connections")
NODE_SHEETS = ("nodes", "nodelist", "vertices", "roster", "people", "attributes", "elements")
_EXCEL_ROWS = 1 << 20
_ESCAPE = re.compile(
    "_x(00[01][0-9A-F]|005F|FFF[EF])_"
)  # of a character that XML cannot hold, or of a _ before one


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
    return (
        ""
        if cell is None
        else _ESCAPE.sub(lambda code: chr(int(code[1], 16)), "\n".join(str(cell).splitlines()))
    )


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


def sheet_names(source: Source) -> list[str]:
    with _workbook(source) as workbook:
        return [
            sheet.title
            for sheet in workbook.worksheets
            if sheet.title != KEY or sheet.sheet_state == "visible"
        ]


def manifest_in(source: Source) -> str | None:
    with _workbook(source) as workbook:
        if KEY not in workbook or workbook[KEY].sheet_state == "visible":
            return None
        return from_cells(row[0] for row in _rows(workbook[KEY], source)[1:] if row)


def sheet_text(source: Source, name: str) -> str:
    with _workbook(source) as workbook:
        rows = _rows(workbook[name], source)
    text = StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue()
