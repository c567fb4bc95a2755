"""Lists of pairs, of triples and of dicts."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from numbers import Integral, Real
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from factions.base.errors import InputError
from factions.base.words import shown
from factions.graph.rows import Rows
from factions.io.objects.dataframes import attribute_table, read_frame
from factions.io.options import Options


def _are_edge_keys(rows: list[Any]) -> bool:
    """A multigraph's edges end in a count of the earlier edges between the same nodes."""
    seen: Counter[Any] = Counter()
    for row in rows:
        if len(row) != 3 or not isinstance(row[2], Integral) or row[2] != seen[repr(row[:2])]:
            return False
        seen[repr(row[:2])] += 1
    return True


def _check_rows(rows: list[Any]) -> None:
    if set(map(type, rows)) <= {tuple, list} and set(map(len, rows)) <= {2, 3}:
        return
    for number, row in enumerate(rows, 1):
        if isinstance(row, str | bytes) or not hasattr(row, "__len__") or len(row) not in (2, 3):
            raise InputError(
                f"Row {number} is {shown(repr(row))}; expected (source, target) or (source, target, weight)."
            )


def _as_frame(rows: list[tuple[Any, ...]]) -> pd.DataFrame:
    """A third entry is a weight, or a dict of attributes."""
    columns: dict[Any, Any] = {}
    if 3 in map(len, rows):
        thirds: list[Any] = [row[2] if len(row) == 3 else {} for row in rows]
        if any(issubclass(kind, Mapping) for kind in set(map(type, thirds))):
            records = [dict(third) if isinstance(third, Mapping) else {"weight": third} for third in thirds]
            columns = dict(pd.DataFrame(records, dtype=object).items())
        else:
            columns["weight"] = np.fromiter(thirds, object)
    for place, end in enumerate(("source", "target")):
        columns[end] = np.fromiter(map(itemgetter(place), rows), object, len(rows))
    return pd.DataFrame(columns, dtype=object, copy=False)


def from_pairs(pairs: list[Any], options: Options) -> Rows:
    name = "the list of edges"
    if not pairs:
        raise InputError("The list of edges is empty. Give it at least one (source, target) pair.")
    if all(isinstance(pair, Mapping) for pair in pairs):
        return read_frame(attribute_table(pairs), name, options)
    _check_rows(pairs)
    pairs = list(map(tuple, pairs))
    if all(
        len(row) == 2 and isinstance(row[0], tuple) and len(row[0]) == 2 and isinstance(row[1], Real)
        for row in pairs
    ):
        pairs = [(*ends, count) for ends, count in pairs]  # the items of a Counter
    elif _are_edge_keys(pairs):
        pairs = [row[:2] for row in pairs]
    frame = _as_frame(pairs)
    if frame.shape == (3, 3) and set(map(str, frame.to_numpy().flat)) <= {"0", "1", "0.0", "1.0"}:
        raise InputError("The list is a matrix of 0s and 1s, not a list of edges. Pass it as np.array(rows).")
    if values := [title for title in frame.columns if title not in ("source", "target")]:
        with suppress(OverflowError):  # a whole number that no float can hold
            frame[values] = frame[values].infer_objects()
    options = replace(
        options,
        source=options.source or (None if options.target else "source"),
        target=options.target or (None if options.source else "target"),
    )
    rows = read_frame(frame, name, replace(options, split=options.split or False))
    rows.notes = [finding for finding in rows.notes if finding.kind != "columns"]  # their names are ours
    return rows
