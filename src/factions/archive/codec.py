"""Values as JSON and plain arrays, and back. Decoding builds only the types that are listed here."""

import datetime
import decimal
import fractions
import math
import os
import uuid
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from factions.archive.cells import as_text
from factions.base.arrays import Array
from factions.base.errors import InputError
from factions.base.records import Recorded, require
from factions.evaluate.tracking.result import Tracking
from factions.fitting.result import Result
from factions.graph.attributes import Attribute, Attributes
from factions.graph.data import Origin, Ties
from factions.graph.graph import Graph
from factions.graph.notes import Note
from factions.graph.unobserved import Unobserved
from factions.methods.registry import method_named
from factions.priors.prior import Prior

_RECORDS: dict[str, type[Recorded]] = {
    kind._tag: kind
    for kind in (Graph, Origin, Note, Ties, Unobserved, Prior, Attribute, Attributes, Tracking)
}
_COLLECTIONS: dict[str, type] = {"tuple": tuple, "frozenset": frozenset, "set": set}
# Subclasses come before their bases.
_BY_TEXT: dict[str, tuple[type, Callable[[str], Any]]] = {
    "float": (float, float),
    "complex": (complex, complex),
    "timestamp": (pd.Timestamp, pd.Timestamp),
    "datetime": (datetime.datetime, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.fromisoformat),
    "timedelta": (datetime.timedelta, pd.Timedelta),
    "decimal": (decimal.Decimal, decimal.Decimal),
    "fraction": (fractions.Fraction, lambda text: fractions.Fraction(*map(int, text.split("/")))),
    "uuid": (uuid.UUID, uuid.UUID),
}
_MISSING = {"NA": pd.NA, "NaT": pd.NaT}


def _text_arrays(column: pd.Index | pd.Series) -> list[Array]:
    """UTF-8 bytes end to end, where each value begins, and which are missing."""
    text = as_text(pd.Series(column))
    _, starts, letters = text.buffers()
    bounds = np.frombuffer(starts, np.int64)[text.offset : text.offset + len(text) + 1]
    return [
        np.frombuffer(letters, np.uint8)[bounds[0] : bounds[-1]],
        bounds - bounds[0],
        np.flatnonzero(column.isna()),
    ]


def _text(dtype: str, letters: Array, bounds: Array, missing: Array) -> pd.Index:
    require(letters.dtype == np.uint8 and bounds.dtype == np.int64 and letters.ndim == bounds.ndim == 1)
    present = np.ones(len(bounds) - 1, bool)
    present[missing] = False
    buffers = [pa.py_buffer(part) for part in (np.packbits(present, bitorder="little"), bounds, letters)]
    text = pa.Array.from_buffers(pa.large_string(), len(present), buffers)
    text.validate(full=True)
    return _index(dtype, pd.arrays.ArrowStringArray(text))


def _index(dtype: str, cells: Any) -> pd.Index:
    """A type of fixed width, such as U999999999, could claim any amount of memory."""
    kind = pd.api.types.pandas_dtype(dtype)
    if isinstance(kind, np.dtype) and kind.kind == "U" and dtype == "str":  # pandas 2 has no such type
        kind = np.dtype(object)
    require(isinstance(cells, list | np.ndarray | pd.arrays.ArrowStringArray))
    require(not isinstance(kind, np.dtype) or kind.kind in "biufcmMO")
    return pd.Index(cells, dtype=kind, tupleize_cols=False, copy=False)


def _frame(columns: list[Any]) -> pd.DataFrame:
    require(all(isinstance(cells, pd.Index) and len(cells) == len(columns[0][1]) for _, cells in columns))
    return pd.DataFrame({name: pd.Series(cells, dtype=cells.dtype) for name, cells in columns}, copy=False)


def encode(value: Any, arrays: list[Array]) -> Any:
    """JSON in which every object has one key, naming a type. Numeric arrays are appended to `arrays`."""

    def each(values: Any) -> list[Any]:
        return [encode(entry, arrays) for entry in values]

    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, list):
        return each(value)
    if isinstance(value, np.ndarray) and value.dtype != object:
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, pd.Index | pd.Series):
        plain = isinstance(value.dtype, np.dtype) and value.dtype != object
        if isinstance(value.dtype, pd.StringDtype) and len(value):
            return {"text": [str(value.dtype), *each(_text_arrays(value))]}
        return {"index": [str(value.dtype), encode(value.to_numpy() if plain else value.tolist(), arrays)]}
    if isinstance(value, pd.DataFrame):
        return {"frame": [each(column) for column in value.items()]}
    if isinstance(value, Mapping):
        return {"dict": [each(entry) for entry in value.items()]}
    if isinstance(value, range):
        return {"range": [value.start, value.stop, value.step]}
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if isinstance(value, Recorded):
        return {value._tag: {key: encode(entry, arrays) for key, entry in value._record().items()}}
    if value is pd.NA or value is pd.NaT:
        return {"missing": "NA" if value is pd.NA else "NaT"}
    for tag, collection in _COLLECTIONS.items():
        if isinstance(value, collection):
            return {tag: each(value)}
    for tag, (kind, _) in _BY_TEXT.items():
        if isinstance(value, kind):
            return {tag: str(value)}
    raise InputError(
        f"Cannot save a value of type {type(value).__name__} without pickle. "
        "Turn such node ids and attributes into text or numbers first."
    )


def _result(record: dict[str, Any]) -> Result:
    method = method_named(record.pop("method"))
    options = method.options(**record.pop("options"))
    kind = method.result_with_given if "given" in options.attribute_sets else None
    result: Result = (kind or method.result)._from_record(record, options=options)
    return result


def decode(data: Any, array: Callable[[int], Array]) -> Any:
    if isinstance(data, list):
        return [decode(entry, array) if isinstance(entry, list | dict) else entry for entry in data]
    if not isinstance(data, dict):
        return data
    ((tag, content),) = data.items()
    if tag in _RECORDS or tag == Result._tag:
        record = {key: decode(entry, array) for key, entry in content.items()}
        return _RECORDS[tag]._from_record(record) if tag in _RECORDS else _result(record)
    if tag in _BY_TEXT:
        return _BY_TEXT[tag][1](content)
    builders: dict[str, Callable[[Any], Any]] = {
        "array": array,
        "index": lambda parts: _index(*parts),
        "text": lambda parts: _text(*parts),
        "frame": _frame,
        "dict": dict,
        "range": lambda bounds: range(*bounds),
        "bytes": bytes.fromhex,
        "missing": _MISSING.__getitem__,
        **_COLLECTIONS,
    }
    return builders[tag](decode(content, array))
