"""What is known about the nodes, typed for a model: categories, quantities, or many features at once.

The rule that tells codes from quantities looks at the values and the title, never at the ties, so that it
cannot sway a test.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from factions.base.arrays import Array, Flags, Floats, Ints
from factions.base.errors import InputError
from factions.base.records import Recorded, require, require_numbers, require_positions
from factions.base.words import shown
from factions.graph.ids import as_index, canonical_order, find

Kind = Literal["categories", "quantity", "features"]
SUFFIXES: dict[str, Kind] = {"category": "categories", "number": "quantity"}  # as in "age:number"
_HOLDERS = (list, set, frozenset, dict, np.ndarray)  # a tuple is one category
FEW_VALUES = 8  # so few lose little as categories, even if they are ordered
_MOSTLY_FILLED, _MOSTLY_GAPS = 0.9, 0.3  # of the steps from the least value to the greatest
MOSTLY_SET = 0.5  # of the entries: such features are measurements, not counts
_HOLDERS_OF_A_CODE = 4  # on average; measurements on a scale with so many gaps seldom repeat
_CODE_WORDS = frozenset(
    "id code class group cluster community category type label department dept team unit zip postcode".split()  # noqa: SIM905
)
_QUANTITY_WORDS = frozenset(
    "age year years income salary score count size height weight tenure seniority rank days months".split()  # noqa: SIM905
)


@dataclass(frozen=True, eq=False)
class Attribute(Recorded):
    """One attribute, with an entry for each node in the graph's order."""

    _tag = "attribute"

    name: Annotated[str, "name"]
    kind: Annotated[Kind, "kind"]
    # Positions in `names` or -1; numbers or NaN; or the entries of `matrix`.
    values: Annotated[Array, "values"]
    names: Annotated[tuple[Any, ...], "names"] = ()  # of the categories or the features
    is_assumed: Annotated[bool, "is_assumed"] = False  # whole numbers, which could be of either kind
    row_starts: Annotated[Array | None, "row_starts"] = None
    columns: Annotated[Array | None, "columns"] = None
    is_date: Annotated[bool, "is_date"] = False  # a quantity in days since 1970

    def _check(self) -> None:
        if self.kind == "categories":
            require_positions(self.values + 1, len(self.values), len(self.names) + 1)
        elif self.kind == "quantity":
            require_numbers(self.values[self.known], (int(self.known.sum()),))
        else:
            self.matrix.check_format()
            require_numbers(self.values, (self.matrix.nnz,))

    @property
    def n_nodes(self) -> int:
        return len(self.values) if self.row_starts is None else len(self.row_starts) - 1

    @cached_property
    def known(self) -> Flags:
        if self.row_starts is not None:
            return np.diff(self.row_starts) > 0
        return np.asarray(self.values >= 0 if self.kind == "categories" else ~np.isnan(self.values))

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """Nodes by features or by categories; a quantity is one column."""
        if self.row_starts is None:
            nodes, is_number = np.flatnonzero(self.known), self.kind == "quantity"
            values, columns = (
                (self.values[nodes], 0 * nodes) if is_number else (1.0 + 0 * nodes, self.values[nodes])
            )
            return sparse.csr_array((values, (nodes, columns)), (self.n_nodes, len(self.names) or 1))
        return sparse.csr_array((self.values, self.columns, self.row_starts), (self.n_nodes, len(self.names)))

    def take(self, nodes: Ints) -> "Attribute":
        if self.kind == "features":
            return features(self.name, self.matrix[nodes], self.names)
        return replace(self, values=self.values[nodes])

    @property
    def numbers(self) -> Floats:
        """As a quantity, even if its few values were taken for codes."""
        if self.kind == "quantity":
            return self.values
        if self.kind == "features" or (numbers := _numbers(pd.Series(self.names, dtype=object))) is None:
            raise InputError(
                f"'{shown(self.name)}' is a quantity in the fit, and these values are not numbers."
            )
        return np.append(numbers, np.nan)[self.values]

    @property
    def assumption(self) -> str | None:
        """A sentence for a summary, if the values could have been meant otherwise."""
        name, is_code = shown(self.name), self.kind == "categories"
        if self.is_date:
            return f"The dates in '{name}' were counted in days, from 1970."
        if is_code and (spellings := _two_spellings(self.names)):
            one, other = map(shown, spellings)
            return f"In '{name}', '{one}' and '{other}' were taken as different categories."
        if not self.is_assumed:
            return None
        taken, other = ("codes for categories", "number") if is_code else ("a quantity", "category")
        return f"The numbers in '{name}' were taken as {taken}; write '{name}:{other}' if they are not."


@dataclass(frozen=True, eq=False, repr=False)
class Attributes(Recorded):
    """What `attributes=` or `given=` stood for, once read."""

    _tag = "attributes"

    entries: Annotated[tuple[Attribute, ...], "entries"]
    asked: Annotated[tuple[str, ...] | None, "asked"] = None  # the names and paths, unless objects were given
    input_paths: Annotated[tuple[str, ...], "input_paths"] = ()

    def _check(self) -> None:
        require(len({entry.n_nodes for entry in self.entries}) == 1)

    def __iter__(self) -> Iterator[Attribute]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(entry.name for entry in self.entries)

    def __repr__(self) -> str:
        return f"<attributes: {', '.join(map(shown, self.names))}>"


def _two_spellings(names: tuple[Any, ...]) -> tuple[str, str] | None:
    """The first two names that differ only in case, in the form of their letters, or by a full stop."""
    seen: dict[str, str] = {}
    for name in (name for name in names if isinstance(name, str)):
        first = seen.setdefault(unicodedata.normalize("NFKC", name).casefold().strip(". "), name)
        if first != name:
            return first, name
    return None


def texts(column: pd.Series) -> pd.Series:
    text = column.astype("string")
    return text.str.removesuffix(".0") if column.dtype.kind == "f" else text


def days(column: pd.Series) -> Floats | None:
    """Dates as days since 1970, so that those of new nodes compare with a fit's; and spans in days. Else None."""
    if column.dtype.kind in "OUT" and not isinstance(column.dtype, pd.CategoricalDtype):
        if not texts(column.dropna().iloc[:1]).str.match(r"\d{4}-\d\d-\d\d").any():
            return None
        dates = pd.to_datetime(texts(column), format="ISO8601", errors="coerce", utc=True)
        column = dates if dates.count() == column.count() else column
    if column.dtype.kind == "M":
        column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
    if column.dtype.kind != "m":
        return None
    return np.asarray((column / pd.Timedelta(days=1)).to_numpy(np.float64, na_value=np.nan))


def _numbers(column: pd.Series) -> Floats | None:
    """NaN where a value is missing; None if any is no number."""
    if (counted := days(column)) is not None:
        return counted
    cells = column if column.dtype.kind in "iufb" else pd.to_numeric(texts(column), errors="coerce")
    numbers: Floats = cells.to_numpy(np.float64, na_value=np.nan)
    return numbers if np.isfinite(numbers).sum() == column.count() else None


def kind_by_title(title: str) -> Kind | None:
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", title).lower())
    if telling := [word for word in words if word in _CODE_WORDS | _QUANTITY_WORDS]:
        return "categories" if telling[-1] in _CODE_WORDS else "quantity"
    return None


def _are_codes(whole_numbers: Floats, title: str) -> bool:
    """Codes count up from 0 or 1 and are shared, or lie far apart and are much repeated, as postcodes do."""
    distinct = np.unique(whole_numbers)
    if kind := kind_by_title(title):
        return kind == "categories"
    if len(distinct) <= FEW_VALUES:
        return True
    steps = np.minimum(np.diff(distinct), 2.0**62).astype(np.int64)
    filled = len(distinct) / (np.ptp(distinct) / np.gcd.reduce(steps) + 1)
    holders = len(whole_numbers) / len(distinct)
    counts_up = distinct[0] in (-1, 0, 1) and steps.min() == 1 and filled >= _MOSTLY_FILLED
    return bool(holders >= 2 if counts_up else filled < _MOSTLY_GAPS and holders >= _HOLDERS_OF_A_CODE)


def quantities(column: pd.Series) -> Floats | None:
    """A column as numbers, if it measures something. None if it names categories."""
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind in "bc":
        return None
    if (numbers := _numbers(column)) is None:
        return None
    known = numbers[~np.isnan(numbers)]
    if len(np.unique(known)) <= 2:
        return None
    if days(column) is not None or (known != np.round(known)).any():
        return numbers
    is_padded = column.dtype.kind not in "iuf" and texts(column).str.match(r"0\d").any()
    return None if is_padded or _are_codes(known, str(column.name)) else numbers


def stray_value(name: str, column: pd.Series) -> str | None:
    """A cell, such as "unknown", that keeps a column of measurements from being numbers."""
    if column.dtype.kind not in "fOUT" or isinstance(column.dtype, pd.CategoricalDtype):
        return None
    cells = column.dropna()
    numbers = cells if cells.dtype.kind == "f" else pd.to_numeric(texts(cells), errors="coerce")
    is_number = np.isfinite(numbers.to_numpy(np.float64, na_value=np.nan))
    if (
        is_number.all()
        or 2 * is_number.sum() <= len(cells)
        or quantities(cells[is_number].rename(name)) is None
    ):
        return None
    return str(cells[~is_number].iloc[0])


def _fill_gaps(matrix: sparse.csr_array) -> None:
    """A missing measurement takes its column's mean, which says nothing, where 0 could be far out. A count takes 0."""
    if not (is_gap := np.isnan(matrix.data)).any():
        return
    (n_rows, width), columns = matrix.shape, matrix.indices
    rows = np.repeat(np.arange(n_rows), np.diff(matrix.indptr))
    matrix.data[is_gap] = 0
    n_known = n_rows - np.bincount(columns[is_gap], minlength=width)
    if np.count_nonzero(matrix.data) > MOSTLY_SET * n_known.sum():
        is_gap &= (np.bincount(rows[is_gap], minlength=n_rows) < width)[rows]
        matrix.data[is_gap] = (matrix.sum(axis=0) / np.maximum(n_known, 1))[columns[is_gap]]


def features(name: str, matrix: Any, names: tuple[Any, ...]) -> Attribute:
    """Columns that each node has exactly one of are the categories of one attribute."""
    matrix = sparse.csr_array(matrix, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    _fill_gaps(matrix)
    matrix.eliminate_zeros()
    if not np.isfinite(matrix.data).all():
        raise InputError(f"'{shown(name)}' holds an infinite number.")
    starts, columns = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
    if len(names) > 1 and np.diff(starts).max(initial=0) <= 1 and (matrix.data == 1).all():
        codes = np.full(matrix.shape[0], -1)
        used, codes[np.diff(starts) > 0] = np.unique(columns, return_inverse=True)
        return Attribute(name, "categories", codes, tuple(names[column] for column in used))
    return Attribute(name, "features", matrix.data, names, row_starts=starts, columns=columns)


def _coded(values: pd.Series) -> tuple[Array, tuple[Any, ...]]:
    """In the categories' canonical order, so that the order of rows cannot matter."""
    codes, found = pd.factorize(values)
    names = as_index(int(name) if isinstance(name, float) and name.is_integer() else name for name in found)
    order = canonical_order(names)
    return np.append(np.argsort(order), -1)[codes], tuple(names.take(order).tolist())


def listed_features(name: str, n_nodes: int, nodes: Array, held: pd.Series, amounts: Any = 1.0) -> Attribute:
    """From a row for each feature that a node has."""
    codes, names = _coded(held)
    kept = (codes >= 0) & (nodes >= 0)
    entries = np.broadcast_to(amounts, len(codes))[kept], (nodes[kept], codes[kept])
    return features(name, sparse.coo_array(entries, (n_nodes, len(names))), names)


def typed(name: str, column: pd.Series, kind: Kind | None = None) -> Attribute:
    """A column in the order of the nodes. A cell that holds a list or a set lists the node's features."""
    if column.dtype == object and any(isinstance(cell, _HOLDERS) for cell in column):
        held = column.reset_index(drop=True).explode()
        return listed_features(name, len(column), held.index.to_numpy(), held)
    if kind != "categories" and (counted := days(column)) is not None:
        return Attribute(name, "quantity", counted, is_date=column.dtype.kind != "m")
    guess = None if kind else quantities(column.rename(name))
    numbers = None if kind == "categories" else _numbers(column)
    if kind == "quantity" and numbers is None:
        raise InputError(f"'{shown(name)}' cannot be a number: some of its values are text, or infinite.")
    distinct = np.empty(0) if numbers is None else np.unique(numbers[~np.isnan(numbers)])
    is_assumed = bool(
        kind is None
        and len(distinct) > 2
        and (distinct == np.round(distinct)).all()
        and not isinstance(column.dtype, pd.CategoricalDtype)
    )
    if numbers is not None and (kind == "quantity" or guess is not None):
        return Attribute(name, "quantity", numbers, is_assumed=is_assumed)
    return Attribute(name, "categories", *_coded(column), is_assumed)


def with_names(attribute: Attribute, names: tuple[Any, ...]) -> sparse.csr_array:
    """Nodes by these categories or features. Any others are left out."""
    if attribute.kind == "quantity":
        attribute = Attribute(attribute.name, "categories", *_coded(pd.Series(attribute.values)))
    if attribute.names == names:
        return attribute.matrix
    places = find(as_index(names), attribute.names)
    own = np.flatnonzero(places >= 0)
    shape = attribute.matrix.shape[1], len(names)
    return attribute.matrix @ sparse.csr_array((np.ones(len(own)), (own, places[own])), shape)
