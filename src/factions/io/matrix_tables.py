"""Telling an adjacency matrix in text from an edge list, and pairing its rows with its columns."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from factions.base.arrays import Flags, Floats
from factions.base.errors import InputError
from factions.base.words import listed, shown
from factions.graph.build import Rows
from factions.graph.ids import as_index
from factions.graph.notes import note
from factions.io.cells import MISSING, TOTALS, tidy
from factions.io.columns import is_header, named_ends, plain
from factions.io.delimited import Table, table_from
from factions.io.lines import Lines, is_numeric
from factions.io.matrices import gappy_matrix_rows
from factions.io.numbers import parse_numbers
from factions.io.options import Options
from factions.runtime.memory import require_memory

_WORDS = {"true": "1", "false": "0", "yes": "1", "no": "0", "x": "1"}
_UNKNOWN = (*MISSING, "?", ".")


@dataclass(frozen=True)
class Shape:
    """Where a matrix has its labels."""

    first_row: int  # among the lines that hold anything
    has_header: bool
    label_column: int | None


def _is_cell(cell: str) -> bool:
    return not cell or is_numeric(cell) or cell in _UNKNOWN or cell.lower() in _WORDS or cell == "-"


def _key(label: str) -> str:
    """R turns the column for '1' into X1 or V1, and the one for 'Ann Lee' into Ann.Lee."""
    return re.sub(r"^[xv](?=\d)", "", plain(label))


def _is_zero(cell: str) -> bool:
    return re.fullmatch(r"(0([.,]0*)?(e\+00)?|-|NA)?", cell) is not None


def _is_square(body: list[list[str]], n_rows: int) -> bool:
    """Without labels, a few rows of an edge list can have a matrix's shape. Its diagonal gives it away."""
    if n_rows < 3 or len(body[0]) != n_rows or not all(map(_is_cell, body[0] + body[-1])):
        return False
    if n_rows > 4:
        return True
    if any(len(row) != n_rows for row in body):
        return False
    hollow = all(_is_zero(row[at]) for at, row in enumerate(body))
    binary = {cell for row in body for cell in row} <= {"0", "1", "", "NA"}
    symmetric = body == [list(column) for column in zip(*body, strict=True)]
    correlations = symmetric and all(
        re.fullmatch(r"1([.,]0*)?(e\+00)?", row[at]) for at, row in enumerate(body)
    )
    return correlations or hollow + binary + symmetric + (hollow and n_rows == 4) >= 2


def _label_column(titles: list[str], body: list[list[str]], n_rows: int) -> int | None:
    """The column whose cells repeat the titles."""
    if len(titles) < 3 or len(body) < 2 or n_rows > 2 * len(titles) or is_header(titles[:4]):
        return None
    if titles == [f"V{at + 1}" for at in range(len(titles))]:  # R's names for columns, without row names
        return None
    worded = [at for at, cell in enumerate(body[0]) if at < len(titles) and not _is_cell(cell)]
    unnumbered = [at for at, title in enumerate(titles) if not is_numeric(title)]
    for at in dict.fromkeys([*worded[:5], *unnumbered[:1], *unnumbered[-1:]]):
        labels = [row[at] for row in body if at < len(row)]
        keys = set(map(_key, titles[:at] + titles[at + 1 :]))
        matches = len(keys & set(map(_key, labels)))
        cells = [cell for row in body[:10] for cell in row[:at] + row[at + 1 :]]
        if matches < 2 or 2 * matches <= len(labels) or sum(map(_is_cell, cells)) < 0.7 * len(cells):
            continue
        # pandas and R write two ties, or three with weights, under and beside the same numbers.
        numbered = " ".join(titles[1:]) in ("0 1", "0 1 2", "V1 V2", "V1 V2 V3", "X1 X2", "X1 X2 X3")
        if not numbered or all(_is_zero("".join(row[n + 1 : n + 2])) for n, row in enumerate(body)):
            return at
    return None


def _is_cross_table(titles: list[str], body: list[list[str]]) -> bool:
    """Distinct names down the side, words along the top, and numbers between them."""
    side = [row[0] for row in body]
    if len(titles) < 4 or len(body) < 2 or named_ends(titles) or len(set(side)) < len(side):
        return False
    if any(map(_is_cell, side)) or (titles[0] and any(map(_is_cell, titles[1:]))) or not all(titles[1:]):
        return False
    return all(_is_cell(cell) for row in body for cell in row[1:])


def _has_numbered_margins(titles: list[str], body: list[list[str]]) -> bool:
    """A file of numbers alone has 0 in its corner. Beside 0s and 1s, distinct numbers can only be labels."""
    labels, side = titles[1:], [row[0] for row in body]
    if len(set(labels)) != len(labels) or len(labels) < 3 or titles[0] != "0" or side != labels[: len(side)]:
        return False
    return len(side) > 2 and all(cell in ("0", "1") for row in body for cell in row[1:])


def find_matrix(lines: Lines, insist: bool) -> Shape | None:
    rows = [cells for _, cells in lines.head]
    # A matrix has about as many rows as columns, so a long file with short rows needs no counting.
    widest = max(map(len, rows))
    if (
        not insist
        and len(rows) > 2 * widest + 20
        and not any(_is_cross_table(rows[at], rows[at + 1 :]) for at in (0, 1))
    ):
        return None
    n_rows = lines.count_rows()
    for start, titles in enumerate(rows[:20]):
        body, n_below = rows[start + 1 :], n_rows - start - 1
        if not body:
            break
        cornered = titles if max(map(len, body)) != len(titles) + 1 else ["", *titles]  # R omits the corner
        if (column := _label_column(cornered, body, n_below)) is not None:
            return Shape(start, True, column)
        sidelined = not cornered[0] and n_below > 3 and _is_square([row[1:] for row in body], n_below)
        if sidelined or _is_cross_table(cornered, body):
            return Shape(start, True, 0)
        named = all(titles) and len(set(titles)) == len(titles) == n_below and not is_header(titles)
        counts = titles == [str(at) for at in range(len(titles))]  # as pandas names columns
        if (
            named
            and _is_square(body, n_below)
            and (n_below > 4 or insist or counts or not is_numeric(titles[0]))
        ):
            return Shape(start, True, None)
        if _has_numbered_margins(titles, body):
            return Shape(start, True, 0)
        if _is_square(rows[start:], n_below + 1):
            return Shape(start, False, None)
        if not _is_cell(titles[0]) and _is_square([row[1:] for row in rows[start:]], n_below + 1):
            return Shape(start, False, 0)
        if sum(map(bool, titles)) > max(2, widest // 2):  # too full for a title
            break
    if not insist:
        return None
    has_header = not rows[0][0] or not all(map(_is_cell, rows[0]))
    return Shape(0, has_header, 0 if not rows[0][0] or not _is_cell(rows[-1][0]) else None)


def _paired(rows: list[str], columns: list[str]) -> list[str]:
    """The columns under the names of their rows, where they differ only in spelling."""
    if len(rows) == len(columns) and not set(rows) & set(columns):
        for first in (0, 1):
            numbers = [str(first + at) for at in range(len(rows))]
            if list(map(_key, columns)) == numbers and sorted(map(_key, rows)) != sorted(numbers):
                return rows
    exact, unmatched = set(rows), set(rows) - set(columns)
    counts = Counter(map(_key, unmatched))
    by_key = {_key(row): row for row in unmatched if counts[_key(row)] == 1}
    return [column if column in exact else by_key.get(_key(column), column) for column in columns]


def _numbers(table: Table, rows: list[str], columns: list[str], decimal: str | None) -> tuple[Floats, Flags]:
    """The cells, NaN where there is no number, and which of them are blank."""
    cells = pa.chunked_array([chunk for column in table.columns for chunk in column.chunks], pa.string())
    coded = cells.dictionary_encode().combine_chunks()
    codes = np.asarray(coded.indices).reshape(len(columns), len(rows)).T
    texts = coded.dictionary
    for word, number in _WORDS.items():
        texts = pc.if_else(pc.equal(pc.ascii_lower(texts), word), number, texts)

    def place(code: int) -> str:
        row, column = np.argwhere(codes == code)[0]
        return f"{table.place(int(row))}, column '{shown(columns[column])}'"

    numbers = parse_numbers(replace(table, columns=[pa.chunked_array([texts])], place=place), 0, decimal)
    blank = np.asarray(pc.equal(texts, ""))
    worded = (np.isnan(numbers) & ~blank & ~np.asarray(pc.is_in(texts, pa.array(_UNKNOWN))))[codes]
    values = numbers[codes]
    position = {label: at for at, label in enumerate(columns)}
    for row, label in enumerate(rows):
        if label in position:  # people fill the diagonal with dashes and crosses
            worded[row, position[label]] = False
    if worded.any():
        row, column = np.argwhere(worded)[0]
        raise InputError(
            f"{table.name}, {table.place(int(row))}, column '{shown(columns[column])}': "
            f"'{shown(texts[codes[row, column]])}' is not a number. Write a number, or NA if it is unknown."
        )
    return values, blank[codes]


def _holds_remarks(cells: pa.ChunkedArray) -> bool:
    filled = [cell for cell in cells.unique().to_pylist() if cell]
    return bool(filled) and not any(map(_is_cell, filled))


def _check_labels(rows: list[str], columns: list[str], name: str, insist: bool) -> None:
    for side, labels in (("rows", rows), ("columns", columns)):
        if repeated := [label for label, count in Counter(labels).items() if count > 1]:
            raise InputError(f"{name} has several {side} labelled '{shown(repeated[0])}'. Give each its own.")
    in_rows, in_columns = set(rows), set(columns)
    if insist or in_rows == in_columns:
        return
    if in_rows.isdisjoint(in_columns):
        raise InputError(
            f"{name} is a table of numbers whose rows and columns have different labels. To tie each row "
            "to its columns, pass format='matrix' (--format matrix); for an edge list, pass source= and "
            "target= (--source, --target)."
        )
    faults = [
        f"no {side} for {listed(missing)}"
        for side, missing in (
            ("row", [label for label in columns if label not in in_rows]),
            ("column", [label for label in rows if label not in in_columns]),
        )
        if missing
    ]
    raise InputError(
        f"{name} is a matrix with {' and '.join(faults)}. Is it truncated, or a label misspelt? To read "
        "the missing cells as unobserved, pass format='matrix' (--format matrix)."
    )


def read_matrix(lines: Lines, shape: Shape, options: Options, insist: bool) -> Rows:
    table = table_from(lines, shape.first_row, shape.has_header, widest=True).without_empty_rows()
    if shape.label_column is None and not shape.has_header:
        table = replace(table, header=[str(at + 1) for at in range(len(table.columns))])
    titles, cells, name = list(table.header or []), list(table.columns), table.name
    if shape.label_column is None:
        rows = titles[: len(cells[0])] + [str(at + 1) for at in range(len(titles), len(cells[0]))]
    else:
        rows = tidy(cells.pop(shape.label_column)).to_pylist()
        del titles[shape.label_column : shape.label_column + 1]
        titles = titles or (rows + [""] * len(cells))[: len(cells)]
    kept = [at for at, column in enumerate(cells) if titles[at] or pc.max(pc.binary_length(column)).as_py()]
    keys = set(map(_key, rows))
    remarks = [at for at in kept if _key(titles[at]) not in keys and _holds_remarks(cells[at])]
    kept = [at for at in kept if at not in remarks]
    columns = _paired(rows, tidy(pa.array([titles[at] for at in kept], pa.string())).to_pylist())
    if not rows or not columns:
        raise InputError(f"{name} has no cells, so it is not a matrix.")
    values, blank = _numbers(
        replace(table, columns=[cells[at] for at in kept]), rows, columns, options.decimal
    )
    if lines.ends_short() and not blank[:, -1].all():
        raise InputError(
            f"{name}, {table.place(len(rows) - 1)}: the last row is short. Is the file truncated?"
        )
    notes = [*table.notes, note("matrix", rows=len(rows), columns=len(columns))]
    if remarks:
        notes.append(note("text_columns", columns=[titles[at] for at in remarks]))
    if plain(rows[-1]) in TOTALS:
        rows, values, blank = rows[:-1], values[:-1], blank[:-1]
        notes.append(note("totals", line="row"))
    if plain(columns[-1]) in TOTALS:
        columns, values, blank = columns[:-1], values[:, :-1], blank[:, :-1]
        notes.append(note("totals", line="column"))
    _check_labels(rows, columns, name, insist)

    ids = as_index(dict.fromkeys(rows + columns))
    require_memory(40.0 * len(ids) ** 2, f"The matrix in {name}", "List its ties a row each.")
    square, square_blank = np.full((len(ids),) * 2, np.nan), np.zeros((len(ids),) * 2, bool)
    if set(rows).isdisjoint(columns):
        options = replace(options, blanks=options.blanks or ("unobserved" if (values == 0).any() else "zero"))
        square[:] = 0
        if not options.directed:
            square[len(rows) :, : len(rows)], square_blank[len(rows) :, : len(rows)] = values.T, blank.T
        notes.append(note("different_margins"))
    places = np.ix_(np.arange(len(rows)), ids.get_indexer(columns))
    square[places], square_blank[places] = values, blank
    found = gappy_matrix_rows(square, square_blank, ids, name, options)
    found.notes[:0] = notes
    if options.header == shape.has_header:
        found.takes.add("header")
    return found
