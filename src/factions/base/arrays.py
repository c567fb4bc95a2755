"""Names for array types, and small array operations that several methods use."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[Any]
Ints = NDArray[Any]
Flags = NDArray[Any]


def frozen(values: Array) -> Array:
    """A view that cannot be written to."""
    view = values.view()
    view.flags.writeable = False
    return view


def offsets(counts: Ints) -> Ints:
    """Where each run begins, for runs of the given lengths laid end to end; then where the last ends."""
    starts = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts


def spans(count: int, longest: int) -> list[slice]:
    """The positions up to a count, in equal pieces: an even number of them if several, for threads to share."""
    n_pieces = max(-(-count // max(longest, 1)), 1)
    n_pieces = min(n_pieces + n_pieces % 2 * (n_pieces > 1), max(count, 1))
    return [slice(count * piece // n_pieces, count * (piece + 1) // n_pieces) for piece in range(n_pieces)]


def even_spans(bounds: Ints, most: int) -> list[slice]:
    """Runs of rows with about `most` entries each, for rows that begin at these offsets."""
    if bounds[-1] <= most:
        return [slice(0, len(bounds) - 1)]
    firsts = np.searchsorted(bounds[:-1], [piece.start for piece in spans(int(bounds[-1]), most)])
    return [slice(*ends) for ends in itertools.pairwise(sorted({*firsts.tolist(), len(bounds) - 1}))]


def order_by_label(labels: Ints) -> Ints:
    """A stable argsort of labels from 0, by NumPy's vectorised sort, which is several times as fast."""
    keys = labels.astype(np.uint64) << np.uint64(32) | np.arange(len(labels), dtype=np.uint64)
    keys.sort()
    return keys.astype(np.uint32)


def members_by_label(labels: Ints, least: int = 1) -> list[Ints]:
    """The sorted positions of each label that has at least so many."""
    order, bounds = order_by_label(labels), offsets(np.bincount(labels))
    return [order[bounds[group] : bounds[group + 1]] for group in np.flatnonzero(np.diff(bounds) >= least)]


def run_starts(ordered: Array) -> Ints:
    """The positions at which a sorted array takes a new value."""
    changes = np.ones(len(ordered), bool)
    changes[1:] = ordered[1:] != ordered[:-1]
    return np.flatnonzero(changes)


def distinct(values: Ints) -> Ints:
    """Sorted. `np.unique` hashes integers, which is many times slower on millions, and deaf to Ctrl-C."""
    ordered = np.sort(values, axis=None)
    return ordered[run_starts(ordered)]


def contains(ordered: Array, values: Array) -> Flags:
    """Which of the values occur in a sorted array."""
    if not len(ordered):
        return np.zeros(len(values), bool)
    found: Flags = ordered[np.minimum(np.searchsorted(ordered, values), len(ordered) - 1)] == values
    return found


def pair_keys(sources: Ints, targets: Ints, n_nodes: int, directed: bool) -> Ints:
    """One integer for each pair of nodes. Keys sort as the pairs do; `divmod(key, n_nodes)` undoes them."""
    if not directed:
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
    return sources.astype(np.int64) * n_nodes + targets


def largest_first(labels: Ints) -> Ints:
    """Renumber groups from 0 by falling size. Equal sizes go by their first member."""
    labels = labels - labels.min(initial=0)
    sizes, first = np.bincount(labels), np.zeros(int(labels.max(initial=0)) + 1, np.int64)
    first[labels[::-1]] = np.arange(len(labels))[::-1]
    return np.asarray(np.argsort(np.lexsort((first[: len(sizes)], -sizes)))[labels])
