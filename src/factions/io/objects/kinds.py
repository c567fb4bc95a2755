"""Which kind of object this is, and so which reader takes it."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from factions.base.errors import InputError
from factions.graph.graph import Graph
from factions.graph.rows import Rows
from factions.io.objects.arrays import from_anndata, from_array
from factions.io.objects.dataframes import read_frame
from factions.io.objects.graphs import from_graph, from_igraph, from_networkx
from factions.io.objects.pairs import from_pairs
from factions.io.options import Options


def _comes_from(value: Any, library: str) -> bool:
    return any(kind.__module__.split(".")[0] == library for kind in type(value).__mro__)


def holds_layers(value: Any) -> bool:
    """Whether it is a dict of networks, and not one of counts or of neighbours."""
    if not isinstance(value, Mapping) or _comes_from(value, "networkx") or not value:
        return False
    lists = [entry for entry in value.values() if isinstance(entry, list | tuple | set)]
    are_pairs = all(isinstance(row, tuple | list | Mapping) for entry in lists for row in entry)
    return are_pairs and not any(isinstance(entry, Real | dict) for entry in value.values())


def read_object(value: Any, options: Options) -> Rows:
    if isinstance(value, Graph):
        return from_graph(value, options)
    if _comes_from(value, "networkx") and hasattr(value, "is_directed"):
        return from_networkx(value, options)
    if _comes_from(value, "igraph") and hasattr(value, "get_edgelist"):
        return from_igraph(value, options)
    if hasattr(value, "obs_names") and hasattr(value, "obsp"):
        return from_anndata(value, options)
    if isinstance(value, np.ndarray) or (_comes_from(value, "scipy") and hasattr(value, "tocsr")):
        return from_array(value, options)
    if _comes_from(value, "polars") and hasattr(value, "to_pandas"):
        value = value.to_pandas()
    if isinstance(value, pd.DataFrame):
        return read_frame(value, "the table", options)
    if _comes_from(value, "networkx") and isinstance(value, Mapping) and callable(value):
        value = value()  # uncalled, a multigraph's edges end in keys, which would pass for weights
    if isinstance(value, Mapping) and not _comes_from(value, "networkx"):
        value = value.items() if all(isinstance(key, tuple) for key in value) else value
    if isinstance(value, Iterable) and (
        _comes_from(value, "networkx") or not isinstance(value, Mapping | bytes)
    ):
        return from_pairs(list(value), options)
    raise InputError(
        f"Cannot make a network from a {type(value).__name__}. Pass a path, a networkx or igraph graph, an "
        "adjacency matrix, an edge table, a list of pairs, or a dict of any of these."
    )
