"""Lists of pairs, of triples and of dicts."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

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


def from_pairs(pairs: list[Any], options: Options) -> Rows:
    name = "the list of edges"
    if not pairs:
        raise InputError("The list of edges is empty. Give it at least one (source, target) pair.")
    if all(isinstance(pair, Mapping) for pair in pairs):
        return read_frame(attribute_table(pairs), name, options)
    for number, pair in enumerate(pairs, 1):
        if isinstance(pair, str | bytes) or not hasattr(pair, "__len__") or len(pair) not in (2, 3):
            raise InputError(
                f"Row {number} is {shown(repr(pair))}; expected (source, target) or (source, target, weight)."
            )
    pairs = list(map(tuple, pairs))
    if all(
        len(row) == 2 and isinstance(row[0], tuple) and len(row[0]) == 2 and isinstance(row[1], Real)
        for row in pairs
    ):
        pairs = [(*ends, count) for ends, count in pairs]  # the items of a Counter
    elif _are_edge_keys(pairs):
        pairs = [row[:2] for row in pairs]
    records = []
    for source, target, *rest in pairs:
        data = {} if not rest else rest[0] if isinstance(rest[0], Mapping) else {"weight": rest[0]}
        records.append({**data, "source": source, "target": target})
    frame = pd.DataFrame(records, dtype=object)
    if frame.shape == (3, 3) and set(map(str, frame.to_numpy().flat)) <= {"0", "1", "0.0", "1.0"}:
        raise InputError("The list is a matrix of 0s and 1s, not a list of edges. Pass it as np.array(rows).")
    values = frame.columns.drop(["source", "target"])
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
