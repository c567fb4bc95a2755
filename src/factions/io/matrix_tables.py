"""Telling an adjacency matrix in text from an edge list, and pairing its rows with its columns."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from factions.base.arrays import Flags, Floats
from factions.base.errors import InputError
from factions.base.words import shown
from factions.graph.ids import as_index
from factions.graph.notes import note
from factions.graph.rows import Rows
from factions.io.cells import tidy
from factions.io.columns import is_header, named_ends, plain
from factions.io.delimited import Table, table_from
from factions.io.lines import Lines, is_numeric, n_filled
from factions.io.marks import DASHES, MISSING, TOTALS
from factions.io.matrices import MARGINS, is_incidence, labelled_rows
from factions.io.numbers import parse_numbers
from factions.io.options import Options, ambiguous

_WORDS = {
    **dict.fromkeys(("true", "yes", "y", "x", "+", "\u2713", "\u2714", "present"), "1"),
    **dict.fromkeys(("false", "no", "n", "absent"), "0"),
}
_UNKNOWN = (*MISSING, "?", ".")


@dataclass(frozen=True)
class Shape:
    """Where a matrix has its labels."""

    first_row: int  # among the lines that hold anything
    has_header: bool
    label_column: int | None
    is_clear: bool = True  # and not, for all we know, a roster with numbers in it


def _is_cell(cell: str) -> bool:
    return not cell or is_numeric(cell) or cell in _UNKNOWN or cell.lower() in _WORDS or cell in DASHES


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


def _flags_or_counts(body: list[list[str]], skip: int) -> bool:
    """Whether the cells, past so many columns, are those of a table of people by events."""
    width = max(map(len, body))
    cells = [row[skip:] + [""] * (width - len(row)) for row in body if plain(row[0]) not in TOTALS]
    if width - skip < 2 or len(cells) < 2 or not all(_is_cell(cell) for row in cells for cell in row):
        return False
    texts = ([_WORDS.get(cell.lower(), cell) for cell in row] for row in cells)
    values = np.array(
        [
            [
                float(c) if re.fullmatch(r"[0-9]+", c) else 2 * is_numeric(c) * bool(c.strip("0.,"))
                for c in row
            ]
            for row in texts
        ]
    )
    if values.shape[1] > 3 and (values[:, -1] == values[:, :-1].sum(axis=1)).all():  # totals
        values = values[:, :-1]
    if not skip and values[:, 0].all() and values[:, 0].max() > 1:
        return False  # it begins with ids
    if values.max() > 1 and (not skip or is_numeric(body[0][0])):
        # Neighbours or nominees, padded with blanks, differ within a row. Counts do not.
        named = [row[row > 0] for row in values]
        is_padded = all(
            row[: len(own)].all() and len(set(own)) == len(own)
            for row, own in zip(values, named, strict=True)
        )
        return values.shape[1] > 3 and not is_padded and is_incidence(values)
    return (values.shape[1] > 2 or (bool(skip) and not _is_cell(body[0][0]))) and is_incidence(values)


def _is_cross_table(titles: list[str], body: list[list[str]], insist: bool = False) -> bool:
    """Distinct names down the side, other names along the top, and numbers between them."""
    side = [row[0] for row in body]
    if (
        len(titles) < 3
        or len(body) < 2
        or len(set(side)) < len(side)
        or not all(titles[1:])
        or (titles[0] and named_ends(titles[:3]))
    ):
        return False
    is_titled = (
        not titles[0]
        or not any(is_numeric(title) for title in titles[1:])
        or len(set(titles)) == len(titles) > 4
    )
    if (
        not is_titled
        or not all(_is_cell(cell) for row in body for cell in row[1:])
        or (titles[0] and all(_is_cell(title) for title in titles[1:4]) and len(titles) < 5)
    ):
        return False
    return _flags_or_counts(body, 1) or (
        len(titles) > 3
        and (insist or not any(map(is_numeric, side)))
        and not any(map(is_numeric, titles[1:] if titles[0] else []))
    )


def _has_numbered_margins(titles: list[str], body: list[list[str]]) -> bool:
    """A file of numbers alone has 0 in its corner. Beside 0s and 1s, distinct numbers can only be labels."""
    labels, side = titles[1:], [row[0] for row in body]
    if len(set(labels)) != len(labels) or len(labels) < 3 or titles[0] != "0" or side != labels[: len(side)]:
        return False
    return len(side) > 2 and all(cell in ("0", "1") for row in body for cell in row[1:])


def _two_mode_shape(rows: list[list[str]], start: int, insist: bool) -> Shape | None:
    titles, body = rows[start], rows[start + 1 :]
    cornered = titles if max(map(len, body)) != len(titles) + 1 else ["", *titles]
    is_numbered = titles == [str(at) for at in range(len(titles))]  # as pandas names columns
    if len({len(row) for row in rows[start:]}) == 1 and len(body) > 1:
        if not is_numbered and titles[0] and _flags_or_counts(rows[start:], 0):
            return Shape(start, False, None)
        if (
            titles[0]
            and not any(_is_cell(row[0]) for row in rows[start:])
            and len(titles) > 3
            and len(set(titles[1:])) < len(titles) - 1
            and _flags_or_counts(rows[start:], 1)
            and len({row[0] for row in body}) == len(body)
        ):
            return Shape(start, False, 0)
        if (
            all(titles)
            and (is_numbered or not any(map(is_numeric, titles)))
            and not is_header(titles)
            and _flags_or_counts(body, 0)
        ):
            return Shape(start, True, None)
    if _is_cross_table(cornered, body, insist):
        return Shape(start, True, 0, is_clear=not cornered[0] or _flags_or_counts(body, 1))
    return None


def find_matrix(lines: Lines, options: Options) -> Shape | None:
    rows, insist = [cells for _, cells in lines.head], options.format == "matrix"
    widest = max(map(len, rows))
    # A square matrix has about as many rows as columns, so a long file with short rows needs no counting.
    is_long = not insist and len(rows) > 2 * widest + 20
    n_rows = len(rows) if is_long else lines.count_rows()
    for start, titles in enumerate(rows[:20]):
        body, n_below = rows[start + 1 :], n_rows - start - 1
        if not body:
            break
        cornered = titles if max(map(len, body)) != len(titles) + 1 else ["", *titles]  # R omits the corner
        if (column := _label_column(cornered, body, n_below)) is not None:
            return Shape(start, True, column)
        sidelined = not cornered[0] and n_below > 3 and _is_square([row[1:] for row in body], n_below)
        if sidelined:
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
        if shape := _two_mode_shape(rows, start, insist or bool(options.two_mode)):
            return shape
        if sum(map(bool, titles)) > max(2, widest // 2) or n_filled(titles) == widest:  # too full for a title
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
    written = set(texts.to_pylist())
    # A dash is a blank. Beside a plus it is no tie, or a negative one if there is another way to write none.
    dash = (
        ""
        if "+" not in written
        else "-1"
        if "0" in written or (np.asarray(pc.equal(texts, ""))[codes]).sum() > len(rows)
        else "0"
    )
    for word, number in (_WORDS | dict.fromkeys(DASHES, dash)).items():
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


def _unlabelled(table: Table, shape: Shape, options: Options) -> bool:
    """Whether a matrix that lacks labels on a margin has two modes, as one that is not square does."""
    n_rows, n_columns = len(table.columns[0]), len(table.columns) - (shape.label_column is not None)
    if options.two_mode is not None or n_rows == n_columns:
        return bool(options.two_mode)
    first = len(table.columns) - n_columns
    diagonal = [table.columns[first + at][at].as_py() for at in range(min(n_rows, n_columns))]
    if len(diagonal) > 4 and n_rows < n_columns and all(map(_is_zero, diagonal)):
        readings = {
            "two kinds of node": {"two_mode": True},
            "one, with the missing rows unobserved": {"two_mode": False},
        }
        raise ambiguous(
            table.name,
            "the matrix has fewer rows than columns and an empty diagonal, as if truncated",
            readings,
        )
    return True


def read_matrix(lines: Lines, shape: Shape, options: Options) -> Rows:
    if not shape.is_clear and options.two_mode is None and options.format is None:
        readings = {
            "ties between its rows and its columns": {"two_mode": True},
            "a table of nodes": {"format": "nodes"},
            "an edge list": {"format": "edges"},
        }
        raise ambiguous(
            lines.name, "it is a table of numbers whose rows and columns have different labels", readings
        )
    table = table_from(lines, shape.first_row, shape.has_header, widest=True).without_empty_rows()
    if not shape.has_header or shape.label_column is None:
        table = table.without_empty_columns() if shape.has_header or lines.head[-1][1][-1] == "" else table
        options = replace(options, two_mode=_unlabelled(table, shape, options))
    cells, name, corner = list(table.columns), table.name, ""
    titles = list(table.header or [])
    rows = [str(at + 1) for at in range(len(cells[0]))]
    if shape.label_column is not None:
        rows = tidy(cells.pop(shape.label_column)).to_pylist()
        corner = titles.pop(shape.label_column) if titles else ""
    elif not options.two_mode:
        rows = titles[: len(rows)] + rows[len(titles) :]
    titles = (
        titles
        or [
            *rows * (not options.two_mode),
            *map(str, range(1 + len(rows) * (not options.two_mode), len(cells) + 1)),
        ][: len(cells)]
    )
    kept = [at for at, column in enumerate(cells) if titles[at] or pc.max(pc.binary_length(column)).as_py()]
    keys = set(map(_key, rows))
    remarks = [at for at in kept if _key(titles[at]) not in keys and _holds_remarks(cells[at])]
    kept = [at for at in kept if at not in remarks]
    columns = tidy(pa.array([titles[at] for at in kept], pa.string())).to_pylist()
    columns = columns if options.two_mode else _paired(rows, columns)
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
    names = (corner if corner and corner != MARGINS[1] else MARGINS[0], MARGINS[1])
    found = labelled_rows(values, blank, as_index(rows), as_index(columns), names, name, options)
    found.notes[:0] = notes
    if options.header == shape.has_header:
        found.takes.add("header")
    return found
