"""CSV and Parquet, in batches, so that memory does not grow with the rows."""

from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from factions.archive.cells import as_text, as_typed, batches, cells, joined, write_text
from factions.graph.ids import NUMBER


def _fields(column: pd.Series, separator: str) -> pa.Array:
    text = as_text(column)
    if column.dtype.kind in "biuf":
        return text
    # A spreadsheet would run text that starts like a formula. An apostrophe keeps it text, and one more
    # keeps apart an id that already had it.
    runs = pc.match_substring_regex(text, r"^'*[=+\-@\t\r]")
    if pc.any(runs).as_py():
        text = pc.if_else(pc.and_not(runs, pc.match_substring_regex(text, NUMBER)), joined("'", text), text)
    # pyarrow's own writer would quote all text. Unquoted, # and % would start a comment.
    quoted = pc.match_substring_regex(text, f'["\r\n{separator}]|^[#%]')
    if pc.any(quoted).as_py():
        text = pc.if_else(quoted, joined('"', pc.replace_substring(text, '"', '""'), '"'), text)
    return text


def write_delimited(stream: BinaryIO, table: pd.DataFrame, separator: str) -> None:
    header = _fields(pd.Series(list(map(str, table)), dtype=object), separator)
    stream.write((separator.join(header.to_pylist()) + "\n").encode())
    columns = [cells(column, lambda part: _fields(part, separator)) for _, column in table.items()]
    for rows in batches(table):
        parts = [part for column in columns for part in (column(rows).fill_null(""), separator)]
        write_text(stream, joined(*parts[:-1], "\n"))


def write_parquet(stream: BinaryIO, table: pd.DataFrame) -> None:
    from pyarrow import parquet

    # A column's type is settled on all of its values, and not batch by batch.
    columns = [
        cells(column, as_typed)
        if isinstance(column.dtype, pd.CategoricalDtype)
        else as_typed(column).__getitem__
        for _, column in table.items()
    ]

    def batch(rows: slice) -> pa.Table:
        return pa.table([column(rows) for column in columns], list(map(str, table)))

    with parquet.ParquetWriter(stream, batch(slice(0, 0)).schema) as writer:
        for rows in batches(table):
            writer.write_table(batch(rows))
