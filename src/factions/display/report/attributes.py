"""The nodes' attributes, with a legend for each way in which one can be read."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex

from factions.base.arrays import Floats, Ints
from factions.display.palette import NO_GROUP, group_colours
from factions.display.profiles import measures
from factions.graph.attributes import texts

_BINS = 6


def _legend(keys: Ints, titles: list[str], colours: list[str]) -> dict[str, Any]:
    """Each node's entry, and the entries' titles and colours. A key of -1 becomes a last entry."""
    entries = [*zip(titles, colours, strict=True), *[("Missing", NO_GROUP)] * bool((keys < 0).any())]
    return {"keys": np.where(keys < 0, len(titles), keys).tolist(), "entries": entries}


def _ranges(numbers: Floats) -> dict[str, Any]:
    known = np.isfinite(numbers)
    lows = np.unique(np.quantile(numbers[known], np.arange(_BINS) / _BINS, method="lower"))
    keys = np.where(known, np.searchsorted(lows, numbers, "right") - 1, -1)
    highs = [numbers[keys == key].max() for key in range(len(lows))]
    titles = [f"{low:g}" + f" to {high:g}" * bool(high > low) for low, high in zip(lows, highs, strict=True)]
    return _legend(keys, titles, list(map(to_hex, colormaps["viridis"](np.linspace(0.95, 0, len(lows))))))


def _categories(codes: Ints, values: list[str]) -> dict[str, Any]:
    commonest = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")
    titles = [values[code] for code in commonest]
    return _legend(pd.Index(commonest).get_indexer(codes), titles, group_colours(range(len(titles))))


def attribute_data(name: Any, column: pd.Series) -> dict[str, Any]:
    """Numbers can be read as categories or as ranges. Text that no two nodes share is a name, with no legend."""
    codes, distinct = pd.factorize(texts(column))
    attribute = {"name": str(name), "values": distinct.tolist(), "codes": codes.tolist()}
    numbers = pd.to_numeric(pd.Series(distinct), errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if are_numbers := len(numbers) > 0 and np.isfinite(numbers).all():
        attribute |= {"numbers": numbers.tolist(), "ranges": _ranges(np.append(numbers, np.nan)[codes])}
        attribute["isQuantity"] = measures(column) is not None
    if are_numbers or len(distinct) < column.count():
        attribute["categories"] = _categories(codes, distinct.tolist())
    return attribute
