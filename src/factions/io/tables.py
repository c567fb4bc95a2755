"""The one table reader, for ties, rosters, groups and priors, whether in text, Excel or Parquet."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from factions.io.columns import plain
from factions.io.delimited import Table, as_table
from factions.io.lines import IsHeader, split_lines
from factions.io.options import Options
from factions.io.parquet import read_parquet
from factions.io.sources import Source, open_source
from factions.io.text import decode
from factions.io.workbooks import NODE_SHEETS, sheet_names, sheet_text


def source_takes(source: Source) -> set[str]:
    """The options that say how to read the cells of a table in this file."""
    if source.is_parquet:
        return set()
    return {"comments", "decimal"} | (set() if source.is_workbook else {"separator", "encoding"})


def table_text(source: Source, options: Options, sheets: Collection[str] = ()) -> tuple[str, Options]:
    """A table as text, and the options with all that is known of that text. `sheets` are likely names."""
    if source.is_workbook:
        names = sorted(
            sheet_names(source), key=lambda name: (plain(name) not in sheets, plain(name) in NODE_SHEETS)
        )
        texts = ((name, sheet_text(source, name)) for name in names)
        text = next((text for name, text in texts if "\t" in text or plain(name) in sheets), None)
        text = sheet_text(source, names[0]) if text is None else text
        return text, replace(options, separator="\t")
    if source.is_parquet:
        frame = read_parquet(source)
        frame = frame.reset_index() if frame.index.name else frame
        text = frame.convert_dtypes().to_csv(index=False, sep="\t", lineterminator="\n")
        return text, replace(options, separator="\t", header=True, comments=False, decimal=".")
    return decode(source.data, source.name, options.encoding, source.notes), options


def read_table(file: Any, is_header: IsHeader, sheets: Collection[str] = ()) -> Table:
    source = open_source(file)
    text, options = table_text(source, Options(), sheets)
    return as_table(split_lines(text, source.name, options, is_header), options.header, is_header)
