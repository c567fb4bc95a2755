"""Two modes: nodes of two kinds, with ties only between the kinds."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from factions.base.arrays import Ints
from factions.graph.ids import as_index, as_texts, canonical_order, find

SIDE_NAMES = ("left", "right")  # where the input gives none


class Sides(NamedTuple):
    names: tuple[str, str]
    side_of: Ints  # 0 or 1 for each node
    own_ids: pd.Index | None = None  # the ids as given, if the sides' names had to be put before them

    def order(self, ids: pd.Index) -> Ints:
        """The canonical order. Where the sides' names lead the ids, it is quicker to sort each side alone."""
        if self.own_ids is None:
            return canonical_order(ids)
        members = [np.flatnonzero(self.side_of == side) for side in np.argsort(self.names)]
        return np.concatenate([nodes[canonical_order(self.own_ids[nodes])] for nodes in members])


def _share_ids(first: pd.Index, second: pd.Index) -> bool:
    """Two numberings clash within their first few ids, which spares a look at all of them."""
    return any((find(first[:count], second[:count]) >= 0).any() for count in (1000, None))


def join_sides(
    first: pd.Index, second: pd.Index, names: tuple[str, str], always_lead: bool = False
) -> tuple[pd.Index, Sides]:
    """The nodes of both sides, in that order. If an id is on both, every id gets its side's name before it."""
    # A common type could round large ids.
    ids = as_index(
        first.append(second)
        if first.dtype == second.dtype
        else first.astype(object).append(second.astype(object))
    )
    side_of = np.repeat(np.arange(2, dtype=np.int8), [len(first), len(second)])
    if f"{max(names)} ".startswith(f"{min(names)} "):  # such names would not keep ids apart
        names = SIDE_NAMES
    if not always_lead and not _share_ids(first, second):
        return ids, Sides(names, side_of)
    leads = pa.array(names, pa.large_string()).take(side_of)
    led = pc.binary_join_element_wise(leads, as_texts(ids), pa.scalar(" ", pa.large_string()))
    return pd.Index(pd.arrays.ArrowStringArray(led)), Sides(names, side_of, ids)
