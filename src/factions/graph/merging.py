"""The one rule by which repeated rows become a single tie."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from factions.base.arrays import Flags, Floats, Ints, pair_keys
from factions.graph.data import Ties
from factions.runtime.workers import filled


class Listed(NamedTuple):
    """Rows that may repeat a tie."""

    arcs: Ints  # from `as_arcs`, or -1 for a row that is no tie
    weights: Floats | None = None
    columns: pd.DataFrame | None = None
    least_weights: Floats | None = None


class Merged(NamedTuple):
    ties: Ties
    n_repeats: int
    n_mutual: int  # undirected ties that were listed both ways
    is_halved: bool  # every tie was listed both ways with equal weights, and one copy was kept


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


def _merge_weights(weights: Floats, forward: Flags | None, starts: Ints) -> tuple[Floats, bool]:
    if forward is not None and 2 * forward.sum() == len(forward):
        one_way, other_way = _run_sums(weights * forward, starts), _run_sums(weights * ~forward, starts)
        if np.array_equal(one_way, other_way):
            return one_way, True
    return _run_sums(weights, starts), False


def merge(rows: Listed, n_nodes: int, directed: bool, counting: bool = False, halving: bool = True) -> Merged:
    """`counting` makes weights of the repeats. To spare memory, the arcs may be sorted in place."""
    arcs, weights, columns, least = rows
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

    least, is_halved = None if least is None else least[kept], False
    if weights is not None or counting:
        weights = np.ones(len(arcs)) if weights is None else weights[kept]
        if repeated:
            least = None if counting else np.minimum.reduceat(weights if least is None else least, starts)
            forward = arcs & 1 == 1 if halving and not directed else None
            weights, is_halved = _merge_weights(weights, forward, starts)
    n_mutual = int(np.count_nonzero(arcs[1:] != arcs[:-1])) + 1 - n_ties if repeated else 0
    keys = arcs[is_first] if repeated else arcs
    ties = Ties(
        filled(np.int32, lambda at: (keys[at] >> 1) // n_nodes, keys),
        filled(np.int32, lambda at: (keys[at] >> 1) % n_nodes, keys),
        directed,
        weights,
        least,
        None if columns is None else _least(columns.iloc[kept], starts),
    )
    return Merged(ties, repeated, n_mutual, is_halved)


def merge_waves(waves: list[Listed], n_nodes: int, directed: bool, counting: bool = False) -> list[Merged]:
    """The waves of a layer share the rule: a small one that happens to be symmetric is not halved alone."""
    merged = [merge(rows, n_nodes, directed, counting) for rows in waves]
    if all(wave.is_halved or not len(wave.ties.sources) for wave in merged):
        return merged
    return [
        merge(rows, n_nodes, directed, counting, halving=False) if wave.is_halved else wave
        for rows, wave in zip(waves, merged, strict=True)
    ]
