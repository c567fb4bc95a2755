"""The one rule by which repeated rows become a single tie."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from factions.base.arrays import Flags, Floats, Ints, pair_keys
from factions.graph.notes import Note, note
from factions.runtime.workers import filled


class Merged(NamedTuple):
    """Ties in the order of a Graph's."""

    sources: Ints
    targets: Ints
    weights: Floats | None
    least_weights: Floats | None
    columns: pd.DataFrame | None
    notes: list[Note]
    n_mutual: int  # undirected ties that were listed both ways


def as_arcs(sources: Ints, targets: Ints, n_nodes: int, directed: bool) -> Ints:
    """The lowest bit says which way a row runs, so that one sort also brings mutual ties together."""
    arcs: Ints = 2 * pair_keys(sources, targets, n_nodes, directed) + (sources < targets)
    return arcs


def _least(columns: pd.DataFrame, starts: Ints) -> pd.DataFrame:
    """One row for each run of repeats. The least value is right for a length, and ignores row order."""
    if len(starts) == len(columns):
        return columns.reset_index(drop=True)
    merged = {}
    for name, column in columns.items():
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufmM":
            merged[name] = np.fmin.reduceat(column.to_numpy(), starts)
        elif isinstance(column.dtype, pd.DatetimeTZDtype):
            least = np.fmin.reduceat(column.dt.tz_convert(None).to_numpy(), starts)
            merged[name] = pd.DatetimeIndex(least, tz="UTC").tz_convert(column.dtype.tz)
        else:
            keys = column.map(str, na_action="ignore") if column.dtype == object else column
            ranks, distinct = pd.factorize(keys, sort=True)
            ranks[ranks < 0] = len(distinct)
            example = np.zeros(len(distinct) + 1, np.int64)
            example[ranks] = np.arange(len(ranks))
            merged[name] = column.array.take(example[np.minimum.reduceat(ranks, starts)])
    return pd.DataFrame(merged)


def _run_sums(values: Floats, starts: Ints) -> Floats:
    """Sums that do not depend on the order within a run, to the last bit."""
    if (values != np.rint(values)).any() and np.diff(starts, append=len(values)).max() > 2:
        run = np.searchsorted(starts, np.arange(len(values)), side="right")
        values = values[np.lexsort((values, run))]
    with np.errstate(over="ignore"):
        return np.add.reduceat(values, starts)


def _merge_weights(
    weights: Floats, forward: Flags | None, starts: Ints, counting: bool
) -> tuple[Floats, list[Note]]:
    repeats = len(weights) - len(starts)
    if forward is not None and 2 * forward.sum() == len(forward):
        one_way, other_way = _run_sums(weights * forward, starts), _run_sums(weights * ~forward, starts)
        if np.array_equal(one_way, other_way):
            extra = repeats - len(starts)
            return one_way, [note("both_ways"), *[note("further_repeats", n=extra)] * bool(extra)]
    return _run_sums(weights, starts), [note("repeats_counted" if counting else "repeats_added", n=repeats)]


def merge(
    arcs: Ints,
    n_nodes: int,
    directed: bool,
    weights: Floats | None = None,
    columns: pd.DataFrame | None = None,
    counting: bool = False,
) -> Merged:
    """`arcs` is overwritten, and is -1 for a row that is no tie. `counting` makes weights of the repeats."""
    columns = columns if columns is not None and len(columns.columns) else None
    n_dropped, has_values = np.count_nonzero(arcs < 0), weights is not None or columns is not None
    if has_values:
        kept = np.argsort(arcs)[n_dropped:]
        arcs = arcs[kept]
    else:
        arcs.sort()
        kept, arcs = np.empty(0, np.int64), arcs[n_dropped:]
    is_first = np.ones(len(arcs), bool)
    is_first[1:] = filled(bool, lambda at: arcs[1:][at] ^ arcs[:-1][at] > 1, arcs[1:])
    n_ties = int(np.count_nonzero(is_first))
    repeated = len(arcs) - n_ties
    starts = np.flatnonzero(is_first) if has_values or counting else kept

    least_weights, notes = None, [note("repeats_dropped", n=repeated)] * bool(repeated)
    if weights is not None or counting:
        weights = np.ones(len(arcs)) if weights is None else weights[kept]
        if repeated:
            least_weights = None if counting else np.minimum.reduceat(weights, starts)
            weights, notes = _merge_weights(weights, None if directed else arcs & 1 == 1, starts, counting)
    n_mutual = int(np.count_nonzero(arcs[1:] != arcs[:-1])) + 1 - n_ties if repeated else 0
    keys = arcs[is_first] if repeated else arcs
    return Merged(
        filled(np.int32, lambda at: (keys[at] >> 1) // n_nodes, keys),
        filled(np.int32, lambda at: (keys[at] >> 1) % n_nodes, keys),
        weights,
        least_weights,
        None if columns is None else _least(columns.iloc[kept], starts),
        notes,
        n_mutual,
    )
