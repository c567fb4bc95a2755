"""Columns as text, a batch of rows at a time: what the writers share."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from factions.base.errors import InputError
from factions.base.words import shown

Cells = Callable[[slice], pa.Array]

_CELLS_AT_ONCE = 1 << 20
_TYPED = ("integer", "floating", "boolean", "string", "bytes", "date", "datetime", "time", "decimal")


def batches(table: pd.DataFrame) -> Iterator[slice]:
    size = max(_CELLS_AT_ONCE // max(table.shape[1], 1), 1)
    return (slice(start, min(start + size, len(table))) for start in range(0, len(table), size))


def beside(own: pd.DataFrame, users: pd.DataFrame | None, reserved: Iterable[str] = ()) -> pd.DataFrame:
    """Our columns, then the user's. One whose name is taken, in any case, gets a number: `name_2`."""
    if users is None:
        return own
    taken = {str(name).casefold() for name in (*own, *reserved)}
    wanted, names = {str(name).casefold() for name in users}, []
    for name in map(str, users):
        free, number = name, 1
        while free.casefold() in taken or (number > 1 and free.casefold() in wanted):
            number += 1
            free = f"{name}_{number}"
        taken.add(free.casefold())
        names.append(free)
    return pd.concat([own, users.set_axis(names, axis=1).set_axis(own.index)], axis=1)


def _arrow(column: Any, kind: Any = None) -> pa.Array:
    try:
        values = pa.array(column, kind, from_pandas=True)
    except UnicodeEncodeError as error:
        raise InputError(f"'{shown(error.object)}' is not valid Unicode. Correct it first.") from None
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def joined(*parts: pa.Array | str) -> pa.Array:
    """Text joined row by row. It is missing where any part is."""
    pieces = (pa.scalar(part, pa.large_string()) if isinstance(part, str) else part for part in (*parts, ""))
    return pc.binary_join_element_wise(*pieces)


def as_text(column: pd.Series) -> pa.Array:
    """Each value as Python would print it, with all its digits; null where it is missing."""
    if isinstance(column.dtype, pd.StringDtype) or column.dtype.kind in "iu":
        return _arrow(column).cast(pa.large_string())
    if column.dtype.kind == "f":
        text = _arrow(column.astype(np.float64)).cast(pa.large_string())
        is_whole = pc.utf8_is_digit(pc.utf8_ltrim(text, "-"))
        return pc.if_else(is_whole, joined(text, ".0"), text)
    values = zip(column.tolist(), column.isna().tolist(), strict=True)
    return _arrow([None if missing else str(value) for value, missing in values], pa.large_string())


def as_typed(column: pd.Series) -> pa.Array:
    """Values of one simple type keep it. Anything else is text."""
    if column.dtype.kind in "biufmM" or (
        pd.api.types.infer_dtype(column) in _TYPED
        and (column.dtype != object or len(set(map(type, column.dropna()))) == 1)
    ):
        try:
            return _arrow(column)
        except (OverflowError, pa.ArrowException):  # such as a whole number past 64 bits
            pass
    return as_text(column)


def cells(column: pd.Series, convert: Callable[[pd.Series], pa.Array]) -> Cells:
    """A column's converted rows on demand. Each of a categorical's values is converted only once."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return lambda rows: convert(column.iloc[rows])
    values, codes = convert(pd.Series(column.cat.categories)), column.cat.codes.to_numpy()
    return lambda rows: values.take(pa.array(codes[rows], mask=codes[rows] < 0))


def write_text(stream: BinaryIO, lines: pa.Array) -> None:
    """The strings end to end, straight from their buffer."""
    _, bounds, letters = lines.buffers()
    first, last = np.frombuffer(bounds, np.int64)[[lines.offset, lines.offset + len(lines)]]
    stream.write(memoryview(letters)[first:last])


def require_distinct(ids: pd.Index, text: pa.Array) -> None:
    """Two ids that are written alike would come back as one."""
    if pc.count_distinct(text).as_py() < len(ids):
        codes = np.asarray(text.dictionary_encode().indices)
        first, second = ids[codes == np.argmax(np.bincount(codes))].tolist()[:2]
        raise InputError(
            f"{shown(repr(first))} and {shown(repr(second))} would be written alike, and so become one. "
            "Rename one of them, or use .json or .factions."
        )
