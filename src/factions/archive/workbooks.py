"""Excel workbooks, in which users' text stays text."""

import re
from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from factions.archive.cells import as_text
from factions.base.errors import InputError
from factions.base.words import shown

MOST_ROWS, MOST_COLUMNS, MOST_LETTERS = 1_048_576, 16_384, 32_767
_EXACT_BELOW = 10**15  # Excel keeps 15 digits
_ID_COLUMNS = ("node", "source", "target")
# The format writes such a character as _x0001_, so text that looks like that needs its _ escaped too.
_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def require_room(n_rows: int, n_columns: int) -> None:
    for count, most, what in ((n_rows + 1, MOST_ROWS, "rows"), (n_columns, MOST_COLUMNS, "columns")):
        if count > most:
            raise InputError(
                f"An Excel sheet holds {most:,} {what}, and this one needs {count:,}. Use .csv or .parquet."
            )


def _escaped(text: str) -> str:
    escaped = _ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
    if len(escaped) > MOST_LETTERS:
        raise InputError(
            f"An Excel cell holds {MOST_LETTERS:,} characters, and '{shown(text)}' is longer. "
            "Use .csv or .parquet."
        )
    return escaped


def _values(column: pd.Series) -> list[Any]:
    """Numbers where Excel would keep them all as they are, and otherwise text."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        values = np.fromiter([*_values(pd.Series(column.cat.categories, name=column.name)), None], object)
        return list(values[column.cat.codes.to_numpy()])
    kind, present = column.dtype.kind, column.dropna()
    if (
        kind == "b"
        or (kind in "iu" and (present.astype(float).abs() < _EXACT_BELOW).all())
        or (kind == "f" and column.name not in _ID_COLUMNS and np.isfinite(present).all())
    ):
        return list(column.astype(object).where(column.notna(), None))
    return [text and _escaped(text) for text in as_text(column).to_pylist()]


def write_workbook(stream: BinaryIO, tables: Mapping[str, pd.DataFrame], hidden: str | None = None) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def inert(value: Any) -> Any:
        """openpyxl would store =1+1 as a formula and #N/A as an error."""
        if not (isinstance(value, str) and value.startswith(("=", "#", "+", "-", "@"))):
            return value
        cell = WriteOnlyCell(sheet, value)
        cell.data_type, cell.quotePrefix = "s", True  # so that it stays text when edited, too
        return cell

    for table in tables.values():
        require_room(*table.shape)
    sheets = {
        title: [[_escaped(str(name)), *_values(column)] for name, column in table.items()]
        for title, table in tables.items()
    }
    book = Workbook(write_only=True)
    for title, columns in sheets.items():
        sheet = book.create_sheet(title)
        sheet.freeze_panes, sheet.sheet_state = "A2", "hidden" if title == hidden else "visible"
        for row in zip(*columns, strict=True):
            sheet.append(list(map(inert, row)))
    book.save(stream)
