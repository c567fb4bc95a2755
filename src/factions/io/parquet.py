"""A Parquet file, or a folder of them, as a table whose columns keep their types."""

import re
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from factions.base.errors import InputError
from factions.base.words import shown
from factions.io.sources import Source, check_expansion
from factions.runtime.memory import require_memory

_TEXT = dict.fromkeys([pa.string(), pa.large_string()], pd.StringDtype("pyarrow"))
_SMALL_FILE = 1 << 22


def _unpacked_size(file: "pa.parquet.ParquetFile") -> float:
    layout = file.metadata
    groups = [layout.row_group(number) for number in range(layout.num_row_groups)]
    cells = sum(group.column(at).num_values for group in groups for at in range(group.num_columns))
    return float(4 * cells + sum(group.total_byte_size for group in groups))


def _with_partitions(table: pa.Table, path: str) -> pa.Table:
    """Folders called `column=value` hold a column that the files within them leave out."""
    for folder in path.split("/")[:-1]:
        name, is_partition, value = map(unquote, folder.partition("="))
        if is_partition and name not in table.column_names:
            cell = pa.scalar(None if value == "__HIVE_DEFAULT_PARTITION__" else value, pa.string())
            table = table.append_column(name, pa.repeat(cell, len(table)))
    return table


def _joined(tables: dict[str, pa.Table], source: Source) -> pa.Table:
    first, *others = tables
    for path in others:
        if set(tables[path].column_names) != set(tables[first].column_names):
            raise InputError(
                f"{source.name}: '{shown(first)}' and '{shown(path)}' have different columns. "
                "Name one file, or a folder that holds only the parts of one table."
            )
    try:
        return pa.concat_tables(tables.values(), promote_options="permissive") if others else tables[first]
    except pa.ArrowException as error:
        raise InputError(f"{source.name}: its files differ in type ({error}). Save them alike.") from None


def _with_numbers(frame: pd.DataFrame, stored: list[str]) -> pd.DataFrame:
    """A folder's name has no type. Whole numbers in it are numbers, unless a stored column has them as text."""
    for name in frame.columns.difference(stored, sort=False):
        values = frame[name].unique().tolist()
        if all(
            re.fullmatch("0|-?[1-9][0-9]{0,18}", str(value)) and abs(int(value)) < 2**63 for value in values
        ):
            texts = frame.drop(columns=name).select_dtypes(["string", "category"])
            if not texts.isin(values).any(axis=None):
                frame[name] = frame[name].astype("int64")
    return frame


def read_parquet(source: Source) -> pd.DataFrame:
    from pyarrow import parquet

    def opened(data: bytes, **options: list[str]) -> parquet.ParquetFile:
        # In nanoseconds, the old 96-bit times wrap round after the year 2262.
        return parquet.ParquetFile(pa.BufferReader(data), coerce_int96_timestamp_unit="us", **options)

    parts, is_small = source.parts or {"": source.data}, source.stored_size < _SMALL_FILE
    try:
        files = {path: opened(data) for path, data in parts.items()}
        size = sum(map(_unpacked_size, files.values()))
        check_expansion(source, size, "save it as CSV")
        require_memory(2 * size, f"Reading {source.name}", "Save only the columns that you need.")
        tables = {}
        for path, file in files.items():
            if is_small:  # One long text, repeated, takes no room in the file. As a category, none here.
                coded = [field.name for field in file.schema_arrow if field.type in _TEXT]
                file = opened(parts[path], read_dictionary=coded)
            tables[path] = _with_partitions(file.read(), path)
            tables[path].validate(full=is_small)
        frame = _joined(tables, source).to_pandas(types_mapper=_TEXT.get, split_blocks=True)
        return _with_numbers(frame, file.schema_arrow.names) if source.parts else frame
    except InputError:
        raise
    except Exception:  # damaged metadata also fails inside pandas, with errors of every type
        raise InputError(f"{source.name} is truncated or damaged. Copy or download it again.") from None
