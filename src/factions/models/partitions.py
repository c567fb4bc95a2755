"""The forms in which a block model's groups may be given."""

from typing import Any

import numpy as np
import pandas as pd

from factions.base.arrays import Ints
from factions.base.errors import InputError
from factions.base.words import counted
from factions.graph.groupings import Grouping, as_grouping
from factions.graph.ids import as_index, locate


def _is_count(value: Any) -> bool:
    return isinstance(value, int | float | np.integer) and bool(value >= 0) and float(value).is_integer()


def _sizes_as_labels(groups: Any, k: int) -> Any:
    """Labels, if `groups` is a list of k sizes; anything else as it is."""
    is_list = isinstance(groups, list | tuple) or (isinstance(groups, np.ndarray) and groups.ndim == 1)
    if not is_list or not all(map(_is_count, groups)):
        return groups
    if len(groups) == k and (min(groups) > 0 or max(groups) >= k):
        return np.repeat(np.arange(k), np.array(groups, np.int64))
    if max(groups, default=0) > k and len(set(groups)) != k:
        raise InputError(
            f"blocks has {counted(k, 'row')}, but groups holds {counted(len(groups), 'size')} or, read as "
            f"labels, {counted(len(set(groups)), 'group')}. Give a row and a column for each group."
        )
    return groups


def as_partition(groups: Any, blocks: Any) -> tuple[Grouping, Ints, pd.Index]:
    """The nodes, each one's row in the block matrix, and the rows' names."""
    k = len(blocks) if hasattr(blocks, "__len__") and getattr(blocks, "shape", None) != () else 0
    if not k:
        raise InputError("blocks must be a matrix, with a row and a column for each group.")
    grouping = as_grouping(_sizes_as_labels(groups, k), "groups")
    if grouping.labels is None or (grouping.labels < 0).any():
        raise InputError(
            "groups must put each node in exactly one group. For overlap, use the MMSB or the AGM."
        )
    if isinstance(blocks, pd.DataFrame):
        return (
            grouping,
            locate(blocks.index, grouping.names, "groups")[grouping.labels],
            as_index(blocks.index),
        )
    if grouping.names.dtype.kind == "i" and grouping.names.isin(range(k)).all():
        return grouping, grouping.names.to_numpy()[grouping.labels], as_index(np.arange(k))
    return grouping, grouping.labels, grouping.names
