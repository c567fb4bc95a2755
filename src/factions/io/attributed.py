"""A graph whose nodes and edges are listed apart, each with its attributes, as rows."""

from typing import Any

import numpy as np
import pandas as pd

from factions.base.words import shown
from factions.graph.build import Rows
from factions.io.columns import find_column
from factions.io.frames import unused_numbers_note
from factions.io.options import Options


def attributed_rows(
    name: str,
    ids: pd.Index,
    ends: Any,
    edges: pd.DataFrame,
    nodes: pd.DataFrame,
    directed: bool,
    options: Options,
) -> Rows:
    sources, targets = np.array(ends, np.int64).reshape(-1, 2).T
    weight = "weight" if "weight" in edges else None
    if options.weight not in ("auto", None):
        weight = edges.columns[find_column(list(edges), options.weight, "weight", name)]
    rows = Rows(
        name,
        ids,
        sources,
        targets,
        edges.rename(columns={"source": "source (unused)", "target": "target (unused)"}),
    )
    rows.weight_column = None if options.weight is None else weight
    if rows.weight_column is None:
        rows.notes += unused_numbers_note(rows.columns)
    rows.directed = directed if options.directed is None else options.directed
    rows.takes = {"weight", "repeats"}
    rows.node_columns = nodes if len(nodes.columns) else None
    rows.place = lambda row: f"edge {shown(ids[sources[row]])} - {shown(ids[targets[row]])}"
    return rows
