"""Names for array types, and small array operations that several methods use."""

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


def run_starts(ordered: Array) -> Ints:
    """The positions at which a sorted array takes a new value."""
    changes = np.ones(len(ordered), bool)
    changes[1:] = ordered[1:] != ordered[:-1]
    return np.flatnonzero(changes)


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
    _, first, dense, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    return np.argsort(np.lexsort((first, -sizes)))[dense]
