"""Node ids: their canonical order, and finding the nodes that a user names."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from factions.base.arrays import Ints, offsets
from factions.base.errors import InputError
from factions.base.words import shown

NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_FEW = 1000  # ids, for which the index's own table is quicker than making one
_ZERO = ord("0")


def as_index(ids: Iterable[Any]) -> pd.Index:
    """An index in which every id keeps its type: a tuple stays one id, and 1 beside 2.5 stays whole."""
    if isinstance(ids, pd.Index | pd.Series | np.ndarray) and getattr(ids, "ndim", 1) == 1:
        if isinstance(ids.dtype, np.dtype) and ids.dtype.kind in "if":
            return pd.Index(np.asarray(ids, f"{ids.dtype.kind}8"))
        if isinstance(ids.dtype, pd.StringDtype):
            return pd.Index(ids).rename(None)
    values = np.fromiter((id_.item() if isinstance(id_, np.number | np.str_) else id_ for id_ in ids), object)
    index = pd.Index(values, dtype=object, tupleize_cols=False)
    return index.infer_objects() if index.inferred_type in ("integer", "string") else index


def as_texts(ids: pd.Index) -> pa.Array:
    if isinstance(ids.dtype, pd.StringDtype):
        return pa.table({"ids": pa.array(ids, pa.large_string())})["ids"].combine_chunks()
    if ids.dtype.kind in "iu":
        return pa.array(ids.to_numpy()).cast(pa.large_string())
    # A set prints its members in an order that changes between runs.
    texts = [str(sorted(map(str, id_)) if isinstance(id_, frozenset) else id_) for id_ in ids]
    return pa.array(texts, pa.large_string())


def _natural_keys(text: pa.Array) -> pa.Array:
    """Bytes that sort each run of digits by value: it becomes '0', its length, and its significant digits."""
    bounds = np.frombuffer(text.buffers()[1], np.int64)[text.offset : text.offset + len(text) + 1]
    data, bounds = np.frombuffer(text.buffers()[2], np.uint8)[bounds[0] : bounds[-1]], bounds - bounds[0]
    is_digit = data - np.uint8(_ZERO) < 10
    continues = np.zeros(len(data) + 1, bool)
    continues[1:-1] = is_digit[1:] & is_digit[:-1]
    continues[bounds] = False
    starts, ends = np.flatnonzero(is_digit & ~continues[:-1]), np.flatnonzero(is_digit & ~continues[1:]) + 1
    copies, lengths = np.ones(len(data), np.uint8), ends - starts
    runs = np.flatnonzero(data[starts] == _ZERO)
    while len(runs):  # drop leading zeros
        copies[ends[runs] - lengths[runs]] = 0
        lengths[runs] -= 1
        runs = runs[lengths[runs] > 0]
        runs = runs[data[ends[runs] - lengths[runs]] == _ZERO]
    copies[starts] += 2
    keys, growth = np.repeat(data, copies), offsets(2 + lengths - (ends - starts))
    keys[starts + growth[:-1]], keys[starts + growth[:-1] + 1] = _ZERO, np.minimum(lengths, 255)
    bounds += growth[np.searchsorted(starts, bounds)]
    return pa.Array.from_buffers(
        pa.large_binary(), len(text), [None, pa.py_buffer(bounds), pa.py_buffer(keys)]
    )


def canonical_order(ids: pd.Index) -> Ints:
    """Numbers first, by value; then text, with the numbers in it by value (n2 before n10)."""
    if ids.dtype.kind in "iuf" or not len(ids):
        return np.argsort(ids.to_numpy())
    text = as_texts(ids)
    numbers = pc.if_else(pc.match_substring_regex(text, NUMBER), text, None).cast(pa.float64())
    keys = {"number": numbers} if numbers.null_count < len(ids) else {}
    if numbers.null_count or pc.count_distinct(numbers).as_py() < len(ids):
        keys |= {"natural": _natural_keys(text), "text": text}
        if ids.dtype == object:
            keys["type"] = pa.array([type(id_).__name__ for id_ in ids])
    order = pc.sort_indices(pa.table(keys), [(key, "ascending") for key in keys])
    return np.asarray(order, np.int64)


def find_lookalikes(ids: pd.Index) -> list[Any]:
    """Ids that may be one node typed in two ways, each beside its doubles."""
    if ids.dtype.kind in "iuf":
        return []
    folded = pc.replace_substring_regex(pc.utf8_lower(pc.utf8_normalize(as_texts(ids), "NFKC")), r"\.0*$", "")
    is_scientific = pc.match_substring_regex(
        folded, r"^\d(\.\d+)?e\+(0\d|1[0-5])$"
    )  # R writes 100000 as 1e+05
    if pc.any(is_scientific).as_py():
        whole = pc.if_else(is_scientific, folded, None).cast(pa.float64()).cast(pa.int64(), safe=False)
        folded = pc.coalesce(whole.cast(folded.type), folded)
    kinds = np.asarray(folded.dictionary_encode().indices)
    doubled = np.flatnonzero(np.bincount(kinds)[kinds] > 1)
    return list(ids.take(doubled[np.argsort(kinds[doubled], kind="stable")]))


def find_respellings(ids: pd.Index) -> list[Any]:
    """R turns the spaces of a name into dots when it heads a column. Each such pair of ids, side by side."""
    if not isinstance(ids.dtype, pd.StringDtype) and ids.dtype != object:
        return []
    texts = as_texts(ids)
    spaced = np.flatnonzero(np.asarray(pc.match_substring(texts, " ")))
    dotted = pc.index_in(
        pc.replace_substring(texts.take(spaced), " ", "."), texts if len(spaced) else texts[:0]
    )
    pairs = np.column_stack([spaced, np.asarray(dotted.fill_null(-1))])
    return list(ids.take(pairs[pairs[:, 1] >= 0].ravel()))


def find(nodes: pd.Index, wanted: Iterable[Any]) -> Ints:
    """The position of each wanted id among the nodes, or -1. An id with no equal is matched by its text."""
    asked = as_index(wanted)
    if asked.equals(nodes):
        return np.arange(len(nodes))
    go_by_text = all(
        isinstance(ids.dtype, pd.StringDtype) or ids.dtype.kind in "iu" for ids in (nodes, asked)
    )
    if go_by_text and "O" in (nodes.dtype.kind, asked.dtype.kind) and len(asked) > _FEW:
        return np.array(pc.index_in(as_texts(asked), as_texts(nodes)).fill_null(-1), np.int64)
    positions = np.array(nodes.get_indexer(asked), np.int64)
    missing = positions < 0
    if missing.any() and (nodes.dtype != asked.dtype or nodes.dtype == object):
        matches = pc.index_in(as_texts(asked[missing]), as_texts(nodes))
        positions[missing] = np.asarray(matches.fill_null(-1))
    return positions


def locate(nodes: pd.Index, wanted: Iterable[Any], where: str) -> Ints:
    """Like `find`, for ids that must all be nodes."""
    asked = as_index(wanted)
    positions = find(nodes, asked)
    if (positions < 0).any():
        unknown = asked[np.argmin(positions)]
        raise InputError(f"{where} names '{shown(unknown)}', which is not a node of the network.")
    return positions
