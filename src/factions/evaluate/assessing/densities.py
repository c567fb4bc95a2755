"""A grouping's density of ties, for each pair of groups."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from factions.base.arrays import Ints
from factions.blockmodel.estimates import Cells, ratio
from factions.graph.observed import Observed


def densities(data: Observed, blocks: Ints, names: pd.Index, side_names: Sequence[Any]) -> pd.DataFrame:
    """`names` has one for each block, and every block lies on one side."""
    cells, member = Cells(data, blocks, False), np.unique(blocks, return_index=True)[1]
    possible = (
        np.ones((cells.k, cells.k)) if data.side is None else data.side[member, None] != data.side[member]
    )
    cell = np.nonzero(possible if data.directed else np.triu(possible))
    ties, pairs = cells.ties[cell], cells.pairs[cell]
    low, high = (betaincinv(ties + 0.5, pairs - ties + 0.5, tail) for tail in (0.025, 0.975))
    table = pd.DataFrame(
        {
            "from": names.take(cell[0]),
            "to": names.take(cell[1]),
            "ties": ties.astype(np.int64),
            "pairs": pairs.astype(np.int64),
            "density": ratio(ties, pairs, np.nan),
            "low": np.where(ties > 0, low, 0.0),
            "high": np.where(ties < pairs, high, 1.0),
        }
    )
    if data.weights is not None:
        table["mean_weight"] = ratio(cells.sums(data.weights)[cell], ties, np.nan)
    if data.side is not None:
        for place, (end, at) in enumerate(zip(("from_side", "to_side"), cell, strict=True)):
            table.insert(2 * place, end, pd.Index(side_names).take(data.side[member[at]]))
    return table
