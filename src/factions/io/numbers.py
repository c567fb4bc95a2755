"""Numbers as people write them: 0.5, 0,5, 1,234.5 or 1.234,5."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from factions.base.arrays import Floats
from factions.base.errors import InputError
from factions.graph.ids import NUMBER
from factions.io.delimited import Table

_GROUPED = r"^[+-]?[1-9]\d{{0,2}}([{0} '’\x{{a0}}\x{{202f}}]\d{{3}})+({1}\d*)?$"  # noqa: RUF001
_MARKS = {".": (r"\.", ","), ",": (",", r"\.")}


def _parse(cells: pa.ChunkedArray, decimal: str) -> Floats:
    """NaN where a cell is no number under this decimal mark."""
    point, grouping = _MARKS[decimal]
    cells = pc.replace_substring(cells, "\u2212", "-")
    grouped = pc.match_substring_regex(cells, _GROUPED.format(grouping, point))
    cells = pc.if_else(grouped, pc.replace_substring_regex(cells, rf"[^\d+\-{point}]", ""), cells)
    valid = pc.match_substring_regex(cells, NUMBER.replace(r"\.", point))
    cells = pc.if_else(valid, pc.replace_substring(cells, decimal, "."), None)
    return np.asarray(cells.cast(pa.float64()).fill_null(np.nan))


def parse_numbers(table: Table, column: int, decimal: str | None) -> Floats:
    """A column under the one decimal mark that fits it. NaN marks the cells that are not numbers."""
    cells = table.columns[column]
    # A dot may group thousands only where the separator suggests a European spreadsheet.
    if decimal == "." or (decimal is None and table.separator != ";"):
        try:
            return np.asarray(cells.cast(pa.float64()))
        except pa.ArrowInvalid:
            pass
    if decimal is not None:
        return _parse(cells, decimal)
    with_point, with_comma = _parse(cells, "."), _parse(cells, ",")
    failures = np.isnan(with_point).sum(), np.isnan(with_comma).sum()
    if failures[0] != failures[1]:
        return with_point if failures[0] < failures[1] else with_comma
    differs = np.abs(with_point - with_comma) > 0
    if differs.any():
        row = int(np.argmax(differs))
        raise InputError(
            f"{table.name}, {table.place(row)}: '{cells[row]}' could be {with_point[row]:g} or "
            f"{with_comma[row]:g}. Pass decimal='.' or decimal=',' (--decimal)."
        )
    return with_point
