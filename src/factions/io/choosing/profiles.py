"""What a column holds, judged once, from a sample: ids, a counter, times, categories, numbers or lists."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, Literal

import numpy as np
import pandas as pd

from factions.io.columns import plain
from factions.io.marks import is_mark, is_time

# A long table is sampled in evenly spaced runs of rows, which keep a counter's steps. The size is a judgement:
# two columns over a million ids still share hundreds of them, and a column takes some milliseconds.
_RUNS, _RUN_LENGTH = 20, 1000
_CELLS_FOR_KIND = 300
_NUMBER = re.compile(
    r"[+\-\u2212]?(\d+|\d{1,3}([., ']\d{3})+|(?=[.,]\d))([.,]\d*)?([eE][+-]?\d+)?|[+-]?inf", re.I
)
LISTED = "\x1f"  # stands between the members of a cell that is a list already
# Lists that are typed by hand, and as Python and JSON write them, have more than one mark.
MIXED, QUOTES, BRACKETS = ", or ;", "['a', 'b']", "[a, b]"
COMMAS = ",\uff0c\u3001\uff1b\u060c"  # also as Chinese, Japanese and Arabic write them
CONJUNCTION = re.compile(r" (?:[&+]|[a-z\u0430-\u044f]{1,3}) ")  # and, und, et, y
_PATTERNS = {
    MIXED: "[,;]",
    QUOTES: r"""['"], ?['"]|^\[['"]?|['"]?\]$""",
    BRACKETS: r",|^\[|\]$",
}

Kind = Literal["empty", "time", "integer", "fraction", "text"]


def _text(cell: Any) -> str:
    if isinstance(cell, list | set | np.ndarray):
        return "".join(f"{_text(member)}{LISTED}" for member in cell)
    if pd.isna(cell) is True:
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


@dataclass(frozen=True, eq=False)
class Profile:
    at: int
    title: Any
    column: pd.Series
    separator: str | None = None  # if each cell is a list; the values are then its members

    @cached_property
    def name(self) -> str:
        return plain(self.title)

    @property
    def pattern(self) -> str:
        """Of what stands between the members of a list."""
        mark = str(self.separator)
        pattern = _PATTERNS.get(mark) or re.sub(r"([\\.^$*+?()\[\]{}|])", r"\\\1", mark)
        return f",?{pattern}|," if CONJUNCTION.fullmatch(mark) else pattern

    @property
    def is_whole(self) -> bool:
        return len(self.column) <= _RUNS * _RUN_LENGTH

    @cached_property
    def cells(self) -> list[str]:
        """The sample as text, from the same rows in every column. A blank is empty."""
        starts = np.linspace(0, len(self.column) - _RUN_LENGTH, _RUNS).astype(int)
        runs = [self.column] if self.is_whole else [self.column.iloc[at : at + _RUN_LENGTH] for at in starts]
        return [cell if type(cell) is str else _text(cell) for run in runs for cell in run.tolist()]

    @cached_property
    def rows(self) -> list[list[str]]:
        """The values in each sampled cell."""
        if self.separator is None:
            return [[cell] if cell in self.counts else [] for cell in self.cells]
        split = re.compile(self.pattern).split
        pieces = ([piece.strip() for piece in split(cell)] for cell in self.cells)
        return [[piece for piece in row if piece and not is_mark(piece)] for row in pieces]

    @cached_property
    def counts(self) -> Counter[str]:
        """Without blanks, and without the marks that may stand for a missing value."""
        if self.separator is not None:
            return Counter(value for row in self.rows for value in row)
        return Counter({cell: n for cell, n in Counter(self.cells).items() if cell and not is_mark(cell)})

    @cached_property
    def text(self) -> str:
        """The values end to end, to look for a separator in."""
        return "".join(self.counts) if self.column.dtype.kind == "O" else ""

    @cached_property
    def kind(self) -> Kind:
        values = list(self.counts)[:_CELLS_FOR_KIND]
        if not values:
            return "text" if any(self.cells) else "empty"
        if self.column.dtype.kind in "mM" or np.mean([is_time(value) for value in values]) >= 0.9:
            return "time"
        numbers = [value for value in values if _NUMBER.fullmatch(value)]
        if len(numbers) < 0.9 * len(values):
            return "text"
        return (
            "integer" if all(re.fullmatch(r"[+-]?\d+(\.0*)?", number) for number in numbers) else "fraction"
        )

    @cached_property
    def numbers(self) -> list[float]:
        return [float(value) for value in self.counts if re.fullmatch(r"[+-]?\d+\.?\d*", value, re.ASCII)]

    @property
    def n_values(self) -> int:
        return len(self.counts)

    @cached_property
    def filled(self) -> float:
        return (
            self.counts.total() / len(self.cells)
            if self.separator is None
            else np.mean(list(map(bool, self.rows))).item()
        )

    @property
    def is_unique(self) -> bool:
        """A row for each value. A few repeats are allowed for, since people submit a form twice."""
        return self.separator is None and self.n_values >= (0.9 if self.is_whole else 1) * len(self.cells)

    @cached_property
    def is_counter(self) -> bool:
        if self.kind != "integer" or self.n_values < max(len(self.cells), 3):
            return False
        steps = [later - earlier for earlier, later in pairwise(self.numbers)]
        return min(steps, default=0) > 0 and steps.count(1) >= 0.75 * len(steps)  # rows may have been deleted

    @property
    def are_years(self) -> bool:
        return self.kind == "integer" and bool(self.numbers) and all(1900 <= n <= 2100 for n in self.numbers)

    @cached_property
    def is_clock(self) -> bool:
        """Seconds that rise in steps of an instrument's interval, such as 20."""
        if self.kind != "integer" or len(self.numbers) < 4:
            return False
        steps = [int(later - earlier) for earlier, later in pairwise(self.numbers)]
        return min(steps) > 0 and math.gcd(*steps) >= 5

    @cached_property
    def is_stamp(self) -> bool:
        """Unix times from 1979 to 2103, in seconds or their thousandths, or dates such as 20240131."""
        if self.kind not in ("integer", "fraction") or not self.numbers:
            return False
        low, high = min(self.numbers), max(self.numbers)
        is_unix = any(low >= 3e8 * 1000**power and high <= 4.2e9 * 1000**power for power in range(4))
        return is_unix or all(re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d", value) for value in self.counts)

    @cached_property
    def coverage(self) -> float:
        """The share of the whole column's cells whose value is in the sample, by Good and Turing's estimate.

        In a sorted column a value repeats within a run, so it is the runs that count as draws.
        """
        if self.is_whole:
            return 1.0
        runs = (self.rows[at : at + _RUN_LENGTH] for at in range(0, len(self.rows), _RUN_LENGTH))
        n_runs = Counter(value for run in runs for value in set(chain.from_iterable(run)))
        n_once = sum(n for value, n in self.counts.items() if n_runs[value] == 1)
        return max(1 - n_once / max(self.counts.total(), 1), len(self.cells) / len(self.column))

    def share_in(self, other: "Profile") -> float:
        """The share of this column's values that the other one has too."""
        return min(
            len(self.counts.keys() & other.counts.keys()) / max(self.n_values, 1) / other.coverage, 1.0
        )

    def n_equal(self, other: "Profile") -> int:
        """The rows in which both columns hold the same value."""
        return sum(cell in row for cell, row in zip(other.cells, self.rows, strict=True))

    def n_equal_by_chance(self, other: "Profile") -> float:
        return sum(n * other.counts[value] for value, n in self.counts.items()) / len(self.cells)

    def is_copy(self, other: "Profile") -> bool:
        return 2 * self.n_equal(other) >= max(self.filled * len(self.cells), 3)


def profiled(titles: Sequence[Any], columns: Sequence[pd.Series]) -> list[Profile]:
    """Nothing is computed until it is asked for."""
    return [
        Profile(at, title, column) for at, (title, column) in enumerate(zip(titles, columns, strict=True))
    ]


def likeness(first: Profile, second: Profile) -> float:
    """From 0 to 1, how much two columns look like the ends of ties among one set of nodes.

    Unrelated numbers overlap too, but then they also meet in a row by chance, as the ends of a tie seldom do.
    """
    shares = first.share_in(second), second.share_in(first)
    if not max(shares) or first.is_copy(second):
        return 0.0
    if "text" in (first.kind, second.kind):
        return max(shares)
    n_equal = first.n_equal(second)
    return math.sqrt(math.prod(shares)) / (2 if 3 * n_equal > first.n_equal_by_chance(second) else 1)
