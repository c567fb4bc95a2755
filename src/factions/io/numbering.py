"""Columns of ids or labels as positions among their distinct values."""

from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from factions.base.arrays import Flags, Ints, offsets
from factions.graph.ids import as_index, canonical_order
from factions.runtime.workers import filled

_MANY_ROWS = 10_000


def _as_serial_numbers(column: pd.Series) -> Ints | None:
    """Ids that merely count the nodes need no hash table, which in a large file outgrows the cache."""
    if isinstance(column.dtype, pd.StringDtype) and not column.hasnans and column.iloc[0].isdecimal():
        text = pa.array(column)
        lengths = pc.binary_length(text)
        is_padded = pc.and_(pc.starts_with(text, "0"), pc.greater(lengths, 1))
        if (
            not pc.all(pc.ascii_is_decimal(text)).as_py()
            or pc.any(is_padded).as_py()
            or pc.max(lengths).as_py() > 9
        ):
            return None
        numbers = np.asarray(text.cast(pa.int32()))
    elif isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu":
        numbers = column.to_numpy()
    else:
        return None
    return numbers if numbers.min() >= 0 and numbers.max() < 4 * len(numbers) else None


def looked_up(table: Ints, codes: Ints) -> Ints:
    return filled(np.int32, lambda at: table[codes[at]], codes)


def numbered(column: pd.Series) -> tuple[Ints, pd.Index]:
    """Each cell's position among the distinct values; -1 for a missing one."""
    if len(column) > _MANY_ROWS and (numbers := _as_serial_numbers(column)) is not None:
        is_used = np.zeros(numbers.max() + 1, bool)
        is_used[numbers] = True
        used = np.flatnonzero(is_used)
        if column.dtype.kind not in "iu":
            used = pd.arrays.ArrowStringArray(pa.array(used).cast(pa.large_string()))
        return looked_up(np.cumsum(is_used, dtype=np.int32) - 1, numbers), pd.Index(used, column.dtype)
    codes, distinct = pd.factorize(column)
    if isinstance(distinct, pd.CategoricalIndex):
        distinct = distinct.astype(distinct.categories.dtype)
    return codes, distinct


def united(parts: Sequence[pd.Index]) -> tuple[pd.Index, list[Ints]]:
    """The distinct ids of all the parts, and where each part's are among them."""
    present = [part for part in parts if len(part)] or [parts[0]]
    if len({part.dtype for part in present}) > 1:  # a common type could round large ids
        present = [part.astype(object) for part in present]
    codes, ids = pd.factorize(pd.concat(map(pd.Series, present), ignore_index=True))
    return as_index(ids), np.split(codes.astype(np.int32), offsets(np.array(list(map(len, parts))))[1:-1])


def without(codes: Ints, ids: pd.Index, dropped: Flags) -> tuple[Ints, pd.Index]:
    """The cells that held a dropped id become -1."""
    if not dropped.any():
        return codes, ids
    return np.where(dropped, -1, np.cumsum(~dropped) - 1)[codes], ids[~dropped]


def typed_like(new: pd.Index, ids: pd.Index) -> pd.Index:
    """Ids in the type of those that they join, where that loses nothing."""
    if new.dtype.kind == "f" and ids.dtype.kind != "f" and (new % 1 == 0).all():
        new = new.astype(np.int64)  # blanks turn a column of whole numbers into fractions
    if isinstance(ids.dtype, pd.StringDtype) or ids.inferred_type == "string":
        return new.astype(str).astype(ids.dtype)
    if ids.dtype.kind in "iu" and new.astype(str).str.fullmatch(r"0|-?[1-9]\d{0,17}").all():
        return as_index(np.array(new.astype(str), np.int64))
    return new


def labelled(column: pd.Series, known: Sequence[Any] = ()) -> tuple[Ints, list[Any]]:
    """Each row's position among the column's labels, or -1. The `known` come first, the rest in canonical order."""
    try:
        codes, values = pd.factorize(column)
    except TypeError:  # lists and the like go by their text
        codes, values = pd.factorize(column.map(str, na_action="ignore"))
    composed = [normalize("NFC", value) if isinstance(value, str) else value for value in values.tolist()]
    labels = typed_like(as_index(composed), as_index([0]))
    order = np.argsort(values.codes) if getattr(values, "ordered", False) else canonical_order(labels)
    names = {str(name): name for name in (*labels[order].tolist(), *known)}
    position = {text: at for at, text in enumerate(dict.fromkeys([*map(str, known), *names]))}
    of_value = np.array([*(position[str(label)] for label in labels), -1], np.int32)
    return of_value[codes], [names[text] for text in position]
