"""What a reader hands on: ties as they were listed, before nodes are ordered and repeats merged."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from factions.base.arrays import Flags, Ints
from factions.graph.notes import Note
from factions.graph.sides import Sides
from factions.graph.unobserved import Unobserved


class Layer(NamedTuple):
    name: Any
    directed: bool | None
    weighted: bool
    unobserved: Unobserved = Unobserved()


@dataclass
class Rows:
    """What a reader found. `sources` and `targets` are positions in `ids`, which may be in any order."""

    name: str
    ids: pd.Index
    sources: Ints
    targets: Ints
    columns: pd.DataFrame = field(default_factory=pd.DataFrame)
    weight_column: str | None = None
    directed: bool | None = None  # None where the input cannot say
    node_columns: pd.DataFrame | None = None
    notes: list[Note] = field(default_factory=list)
    unobserved: Unobserved = field(default_factory=Unobserved)
    path: str | None = None
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    takes: set[str] = field(default_factory=set)  # the options of `read` that apply to this input
    sides: Sides | None = None
    evidence: int = (
        2  # that this is a network at all: 2 from titles or form, 1 from values, 0 from order alone
    )
    checksum: "Future[str] | None" = None  # of the file, worked out meanwhile
    roster: Any = None  # one that came with the ties, as a workbook's sheet of nodes does
    manifest: str | None = None  # what one of our own exports says of itself
    direction_column: Any = None
    relation_column: Any = None
    layers: list[Layer] = field(default_factory=list)
    layer_of: Ints | None = None  # for each row, a position among the layers
    time_column: Any = None
    times: tuple[Any, ...] | None = None
    wave_of: Ints | None = None  # for each row, a position among the times

    def keep(self, rows: Ints) -> None:
        """Drop the other rows. Their nodes stay."""
        place = self.place
        self.place = lambda row: place(int(rows[row]))
        for name in ("sources", "targets", "layer_of", "wave_of"):
            if getattr(self, name) is not None:
                setattr(self, name, getattr(self, name)[rows])
        if len(self.columns.columns):
            self.columns = self.columns.iloc[rows].reset_index(drop=True)

    def tied_nodes(self) -> Flags:
        is_tied = np.zeros(len(self.ids), bool)
        is_tied[self.sources] = is_tied[self.targets] = True
        return is_tied

    def keep_nodes(self, kept: Flags) -> None:
        """Drop the other nodes, which must have no ties."""
        position, self.ids = np.cumsum(kept) - 1, self.ids[kept]
        self.sources, self.targets = position[self.sources], position[self.targets]
        self.unobserved = self.unobserved._among(self.ids)
        self.layers = [layer._replace(unobserved=layer.unobserved._among(self.ids)) for layer in self.layers]
        if self.node_columns is not None:
            self.node_columns = self.node_columns[kept].reset_index(drop=True)
        if self.sides is not None:
            names, side_of, own_ids = self.sides
            self.sides = Sides(names, side_of[kept], None if own_ids is None else own_ids[kept])
