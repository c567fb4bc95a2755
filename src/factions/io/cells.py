"""A table's columns of text as ids, numbers or labels."""

import re
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from factions.base.errors import InputError
from factions.io.delimited import Table, has_blanks
from factions.io.lines import is_numeric
from factions.io.marks import MISSING, NO_NUMBER, is_mark
from factions.io.numbers import parse_numbers


def as_text(cells: pa.ChunkedArray) -> pd.Series:
    """Blank cells are missing."""
    if has_blanks(cells):
        cells = pc.if_else(pc.equal(cells, ""), None, cells)
    return pd.Series(pd.arrays.ArrowStringArray(cells))


def tidy(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Ids in NFC, without the apostrophe that guards a formula in a spreadsheet."""
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        # Older versions of Arrow's own utf8_normalize take letters apart, and do not put them together again.
        texts = [text and unicodedata.normalize("NFC", text) for text in cells.to_pylist()]
        cells = pa.chunked_array([texts], cells.type)
    if pc.any(pc.starts_with(cells, "'")).as_py():
        cells = pc.replace_substring_regex(cells, r"^'([=+\-@])", r"\1")
    return cells


def as_ids(cells: pa.ChunkedArray) -> pd.Series:
    return as_text(tidy(cells))


def as_labels(cells: pa.ChunkedArray) -> pd.Series:
    """NA is a missing label, except among codes like itself: EU, AS, NA."""
    labels = as_ids(cells)
    missing = labels.isin(MISSING)
    if missing.any() and labels[~missing].dropna().str.fullmatch("[A-Z]{2}").all():
        missing &= (labels != "NA").fillna(False)
    return labels.mask(missing)


def mostly_numeric(cells: pa.ChunkedArray) -> bool:
    sample = [cell for cell in cells[:100].to_pylist() if cell and not is_mark(cell)]
    return 2 * sum(is_numeric(re.sub(r"[\s'\u2212]", "", cell)) for cell in sample) >= len(sample) > 0


def as_values(table: Table, column: int, decimal: str | None, is_weight: bool) -> pd.Series:
    """Numbers where the column holds them. A cell that is neither number nor blank keeps its text."""
    cells = table.columns[column]
    if not is_weight and not mostly_numeric(cells):
        return as_text(cells)
    try:
        numbers = parse_numbers(table, column, decimal)
    except InputError:
        if is_weight:
            raise
        return as_text(cells).where(np.asarray(pc.utf8_is_digit(cells)), as_text(cells) + " (pass decimal=)")
    words = np.isnan(numbers)
    if words.any():
        words &= ~np.asarray(pc.is_in(cells, pa.array(["", *NO_NUMBER])))
    return (
        pd.Series(numbers).astype(object).mask(words, as_text(cells)) if words.any() else pd.Series(numbers)
    )


def as_attribute(table: Table, column: int, decimal: str | None) -> pd.Series:
    """Numbers if every cell is one and loses nothing by it, unlike 007; otherwise labels."""
    cells, labels = table.columns[column], as_labels(table.columns[column])
    if not mostly_numeric(cells) or pc.any(pc.match_substring_regex(cells, r"^0\d|^\d{16,}$")).as_py():
        return labels
    numbers = pd.Series(parse_numbers(table, column, decimal))
    if numbers.count() < labels.mask(labels.isin(NO_NUMBER)).count():
        return labels
    whole = (numbers.dropna() % 1 == 0).all() and numbers.abs().max() < 2**53
    return numbers.astype("Int64" if numbers.hasnans else np.int64) if whole else numbers
