"""Reading the cells of a matrix in text, and pairing its rows with its columns."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from factions.base.arrays import Flags, Floats
from factions.base.errors import InputError
from factions.base.words import shown
from factions.graph.ids import as_index
from factions.graph.notes import note
from factions.graph.rows import Rows
from factions.io.cells import as_attribute, tidy
from factions.io.columns import distinct_names, plain
from factions.io.delimited import Table, table_from
from factions.io.lines import Lines
from factions.io.marks import DASHES, FLAGS, TOTALS
from factions.io.matrices import MARGINS, labelled_rows, unclear_margins
from factions.io.matrix_shapes import UNKNOWN, Shape, is_cell, is_zero, label_key
from factions.io.numbers import parse_numbers
from factions.io.options import Options, ambiguous


def _paired(rows: list[str], columns: list[str]) -> list[str]:
    """The columns under the names of their rows, where they differ only in spelling."""
    if len(rows) == len(columns) and not set(rows) & set(columns):
        for first in (0, 1):
            numbers = [str(first + at) for at in range(len(rows))]
            if list(map(label_key, columns)) == numbers and sorted(map(label_key, rows)) != sorted(numbers):
                return rows
    exact, unmatched = set(rows), set(rows) - set(columns)
    counts = Counter(map(label_key, unmatched))
    by_key = {label_key(row): row for row in unmatched if counts[label_key(row)] == 1}
    return [column if column in exact else by_key.get(label_key(column), column) for column in columns]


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
    for word, number in (FLAGS | dict.fromkeys(DASHES, dash)).items():
        texts = pc.if_else(pc.equal(pc.utf8_lower(texts), word), number, texts)

    def place(code: int) -> str:
        row, column = np.argwhere(codes == code)[0]
        return f"{table.place(int(row))}, column '{shown(columns[column])}'"

    numbers = parse_numbers(replace(table, columns=[pa.chunked_array([texts])], place=place), 0, decimal)
    blank = np.asarray(pc.equal(texts, ""))
    worded = (np.isnan(numbers) & ~blank & ~np.asarray(pc.is_in(texts, pa.array(UNKNOWN))))[codes]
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
    return bool(filled) and not any(map(is_cell, filled))


def _attribute_columns(
    titles: list[str], cells: list[pa.ChunkedArray], rows: list[str], n_before: int
) -> list[int]:
    """The columns that describe a row's node: words, any before the labels, and large numbers beside flags."""
    keys = set(map(label_key, rows))
    others = [at for at, title in enumerate(titles) if label_key(title) not in keys]
    own = sorted(set(range(len(titles))) - set(others))

    def flags_in(at: int) -> list[bool]:
        return [cell in ("", "0", "1") or cell.lower() in FLAGS for cell in cells[at].unique().to_pylist()]

    are_flags = bool(others) and len(own) > 2 and all(all(flags_in(at)) for at in own)
    return [
        at
        for at in others
        if _holds_remarks(cells[at]) or (own and at < n_before) or (are_flags and not any(flags_in(at)))
    ]


def _unlabelled(table: Table, shape: Shape, options: Options) -> bool:
    """Whether a matrix that lacks labels on a margin has two modes, as one that is not square does."""
    n_rows, n_columns = len(table.columns[0]), len(table.columns) - (shape.label_column is not None)
    if options.two_mode is not None or n_rows == n_columns:
        return bool(options.two_mode)
    first = len(table.columns) - n_columns
    diagonal = [table.columns[first + at][at].as_py() for at in range(min(n_rows, n_columns))]
    if len(diagonal) > 4 and n_rows < n_columns and all(map(is_zero, diagonal)):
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
        raise unclear_margins(lines.name)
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
    remarks = [at for at in _attribute_columns(titles, cells, rows, shape.label_column or 0) if at in kept]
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
    if remarks:  # the rows come first among the ids
        described = replace(table, columns=[column[: len(rows)] for column in cells])
        attributes = {
            distinct_names(titles)[at]: as_attribute(described, at, options.decimal) for at in remarks
        }
        found.node_columns = pd.DataFrame(attributes).reindex(range(len(found.ids)))
    if options.header == shape.has_header:
        found.takes.add("header")
    return found
