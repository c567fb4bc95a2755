"""A table's columns with their titles, whether from a file or from memory."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
import pyarrow as pa

from factions.io import columns as words
from factions.io.cells import as_attribute, as_text, as_values
from factions.io.delimited import Table


@dataclass
class Frame:
    """Columns with their titles. Those of a text file hold text, until they are asked for as values."""

    name: str
    header: list[Any] | None
    cells: list[pd.Series]
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    table: Table | None = None
    strengths: dict[int, pd.Series] = field(default_factory=dict)  # of the ties to a column's targets, by row

    @classmethod
    def of_text(cls, table: Table) -> "Frame":
        return cls(table.name, table.header, list(map(as_text, table.columns)), table.place, table)

    @property
    def titles(self) -> list[Any]:
        return words.distinct_names(self.header or [""] * len(self.cells))

    @property
    def is_named(self) -> bool:
        """R's and pandas's default names say nothing."""
        return not all(
            re.fullmatch(r"([VX]|Var|column_?)?\d+|Unnamed: 0", str(title)) for title in self.titles
        )

    def between(self, start: int, stop: int) -> "Frame":
        def place(row: int) -> str:
            return self.place(row + start)

        table = self.table and replace(
            self.table, columns=[c[start:stop] for c in self.table.columns], place=place
        )
        cells = [column.iloc[start:stop].reset_index(drop=True) for column in self.cells]
        return replace(self, cells=cells, place=place, table=table)

    def with_columns(self, header: list[Any], columns: dict[int, pd.Series]) -> "Frame":
        """With columns of text in these places, which may be past the end."""
        text = {at: column.astype("string[pyarrow]") for at, column in columns.items()}
        table = self.table
        if table is not None:
            raw = {
                at: pa.chunked_array([column.fillna("").tolist()], pa.string()) for at, column in text.items()
            }
            table = replace(table, columns=list((dict(enumerate(table.columns)) | raw).values()))
        return replace(
            self, header=header, cells=list((dict(enumerate(self.cells)) | text).values()), table=table
        )

    def values(self, at: int, decimal: str | None, is_weight: bool) -> pd.Series:
        return self.cells[at] if self.table is None else as_values(self.table, at, decimal, is_weight)

    def attribute(self, at: int, decimal: str | None) -> pd.Series:
        return self.cells[at] if self.table is None else as_attribute(self.table, at, decimal)
