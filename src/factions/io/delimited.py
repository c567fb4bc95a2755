"""Delimited text as a table of strings: finding the title rows and the header."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from io import StringIO
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from factions.base.address_space import Size, require_room
from factions.base.errors import InputError
from factions.graph.notes import Note, note
from factions.io.columns import is_question, restates
from factions.io.lines import SEPARATOR_NAMES, IsHeader, Lines, first_lines, is_numeric, n_filled
from factions.io.marks import is_mark, is_time
from factions.runtime.workers import in_threads

_PIECE = 1 << 22
# Arrow aborts if it cannot start its reader's threads. This covers their stacks and one piece's buffers.
_PARSING = Size(64, 64)


def has_blanks(cells: pa.ChunkedArray) -> bool:
    return any(in_threads(lambda chunk: pc.min(pc.binary_length(chunk)).as_py() == 0, cells.chunks))


@dataclass
class Table:
    name: str
    header: list[str] | None
    columns: list[pa.ChunkedArray]
    separator: str
    notes: list[Note]
    place: Callable[[int], str]  # from a row's position to its line in the file
    text: str = ""

    def quotes_all_but_na(self) -> bool:
        """R quotes all text, and writes a missing value as a bare NA."""
        first = first_lines(self.text[:10_000])[1:20]
        return (
            bool(first)
            and all(line.startswith(('"', "NA")) for line in first if line)
            and '"' in "".join(first)
            and '"NA"' not in self.text
        )

    def without_empty_rows(self) -> "Table":
        if len(self.columns[0]) and not has_blanks(self.columns[0]):
            return self
        filled = reduce(pc.or_, (pc.not_equal(column, "") for column in self.columns))
        rows = np.flatnonzero(np.asarray(filled))
        columns = [column.filter(filled) for column in self.columns]
        return replace(self, columns=columns, place=lambda row: self.place(int(rows[row])))

    def without_empty_columns(self) -> "Table":
        titles = self.header or [""] * len(self.columns)
        kept = [
            at
            for at, column in enumerate(self.columns)
            if titles[at]
            or pc.max(pc.binary_length(column[:1000])).as_py()
            or pc.max(pc.binary_length(column)).as_py()
        ]
        header = self.header and [self.header[at] for at in kept]
        return replace(self, header=header, columns=[self.columns[at] for at in kept])


def records(text: str, name: str, separator: str, first_line: int) -> Iterator[tuple[int, list[str]]]:
    """Each record that is not an empty line, with the line that it starts on."""
    reader = csv.reader(StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    line = first_line
    try:
        for cells in reader:
            if cells:
                yield line, cells
            line = first_line + reader.line_num
    except csv.Error:
        raise InputError(
            f"{name}, line {line}: a quotation mark is not closed. Is the file truncated?"
        ) from None


def _pieces(text: str, start: int) -> list[slice]:
    """Whole records, some megabytes at a time, so that a large text is never copied whole."""
    pieces: list[slice] = []
    end = start
    while end < len(text) or not pieces:
        end = text.find("\n", start + _PIECE) + 1 or len(text)
        n_quotes = text.count('"', start, end) if text.find('"', start, end) >= 0 else 0
        while n_quotes % 2 and end < len(text):  # the line break is inside a cell
            line, end = end, text.find("\n", max(text.find('"', end), end)) + 1 or len(text)
            n_quotes += text.count('"', line, end)
        pieces.append(slice(start, end))
        start = end
    return pieces


def _parse(lines: Lines, width: int, piece: slice) -> list[pa.ChunkedArray]:
    text, name, separator = lines.text[piece], lines.name, lines.separator
    names = [str(position) for position in range(width)]
    quoted = '"' in text
    if not quoted or (text.count('"') % 2 == 0 and f'{separator} "' not in text):
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(text.encode(errors="replace")),
                pyarrow.csv.ReadOptions(
                    column_names=names, use_threads=False, block_size=4 * len(text) + 1024
                ),
                pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=quoted),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
            return list(table.columns)
        except pa.ArrowInvalid:
            pass  # rows of uneven length: the slower parser pads them, or names the line
    rows = []
    for line, cells in records(text, name, separator, lines.text.count("\n", 0, piece.start) + 1):
        if any(cell.strip() for cell in cells[width:]):
            raise InputError(
                f"{name}, line {line}: found {len(cells)} columns where other rows have {width}. "
                "Put quotes around values that hold the separator, or pass separator= (--separator). If each "
                "line lists a node and its neighbours, pass format='adjacency' (--format adjacency)."
            )
        rows.append(cells + [""] * (width - len(cells)))
    return [pa.chunked_array([[row[column] for row in rows]], pa.string()) for column in range(width)]


def _are_figures(cells: list[str]) -> bool:
    stated = [cell for cell in cells if not is_mark(cell)]
    return bool(stated) and all(is_numeric(cell) or is_time(cell) for cell in stated)


def _looks_like_header(first: list[str], rest: list[list[str]]) -> bool:
    """Words above a column of numbers, or of times."""
    if not rest or any(is_numeric(cell) or is_time(cell) for cell in first):
        return False
    below = ([row[column] for row in rest if any(row[column : column + 1])] for column in range(len(first)))
    recurs = any(cell and cell in row[:2] for cell in first[:2] for row in rest)
    return not recurs and any(
        name and not is_mark(name) and name.casefold() != "inf" and _are_figures(cells)
        for name, cells in zip(first, below, strict=True)
    )


def _is_written_header(line: str, first: list[str], rest: list[list[str]]) -> bool:
    """What R and pandas put above a table, whatever its columns are called."""
    if not rest or len(first) < 2:
        return False
    row_names = {cells[0] for cells in rest}
    if len(row_names) == len(rest) and "" not in row_names:
        words = all(first[1:]) and not any(map(is_numeric, first)) and row_names.isdisjoint(first)
        if len(first) > 2 and not first[0] and (words or first[1:3] == ["0", "1"]):
            return True
        if (
            line[0] == '"'
            and all(first)
            and all(len(cells) == len(first) + 1 and cells[-1] for cells in rest)
        ):
            return True
    ids = [cell for cells in rest for cell in cells[:2]]
    return any(
        first == [f"{prefix}{start + place}" for place in range(len(first))]
        and not any(re.fullmatch(rf"{prefix}\d+", cell) for cell in ids)
        for prefix, start in (("V", 1), ("X", 1), ("", 0))
    )


def _count_title_rows(rows: list[list[str]], is_header: IsHeader) -> int:
    width = Counter(map(n_filled, rows)).most_common(1)[0][0]
    for position, cells in enumerate(rows[:20]):
        if is_header(cells) and len(cells) >= width - 1:
            return position
    numeric_ids = len(rows) > 2 and all(is_numeric(cells[0]) for cells in rows[len(rows) // 2 :])
    for position, cells in enumerate(rows):
        stands_out = n_filled(cells) != width and (numeric_ids or n_filled(cells) == 1)
        stands_out &= (
            not all(cells) or len(cells) != len(rows[-1]) or len(cells) < width
        )  # above sparse rows, a header
        recurs = any(cells[0] in row for row in rows[position + 1 :])
        if not stands_out or not cells[0] or is_numeric(cells[0]) or recurs:  # data, even if damaged
            return position
    return 0


def _line_start(text: str, number: int) -> int:
    start = 0
    for _ in range(number):
        start = text.find("\n", start) + 1 or len(text)
    return start


def table_from(lines: Lines, n_titles: int, header: bool, widest: bool = False) -> Table:
    """The table below so many title rows. It is as wide as most rows are, or as the `widest` is."""
    name, separator = lines.name, lines.separator
    (skipped, first), rest = lines.head[n_titles], [cells for _, cells in lines.head[n_titles + 1 :]]
    widths = Counter(map(len, rest or [first]))
    width = max(len(first), max(widths) if widest else widths.most_common(1)[0][0])
    last_cells = [cells[-1] if len(cells) == width else "" for cells in rest]
    if header and width == len(first) + 1 and (any if widest else all)(last_cells):
        first = ["", *first]  # R leaves out the cell above its row names
    skipped += header * (1 + "".join(first).count("\n"))

    def trimmed(piece: slice) -> list[list[pa.Array]]:
        return [pc.utf8_trim_whitespace(column).chunks for column in _parse(lines, width, piece)]

    require_room(_PARSING, f"Reading {name}")
    pieces = in_threads(trimmed, _pieces(lines.text, _line_start(lines.text, skipped)))
    columns = [
        pa.chunked_array(chain.from_iterable(parts), pa.string()) for parts in zip(*pieces, strict=True)
    ]

    form = SEPARATOR_NAMES.get(separator, repr(separator)).capitalize()
    notes = [note("text_table", separator=form, header="a" if header else "no")]
    if lines.n_comments:
        notes.append(note("comments", n=lines.n_comments))
    if n_titles:
        notes.append(note("titles", n=n_titles, first=" ".join(lines.head[0][1]).strip()))

    def place(row: int) -> str:
        body = lines.text[_line_start(lines.text, skipped) :]
        return f"line {next(islice(records(body, name, separator, skipped + 1), row, None))[0]}"

    names = first + [""] * (width - len(first)) if header else None
    return Table(name, names, columns, separator, notes, place, lines.text)


def as_table(lines: Lines, header: bool | None, is_header: IsHeader) -> Table:
    rows = [cells for _, cells in lines.head]
    first_line = first_lines(lines.text)[lines.head[0][0]]
    written_header = not any(map(is_header, rows[1:20])) and _is_written_header(first_line, rows[0], rows[1:])
    n_titles = 0 if written_header else _count_title_rows(rows, is_header)
    first, rest = rows[n_titles], rows[n_titles + 1 :]
    if header is None and not rest and n_filled(first) > 2 and (not first[0] or any(map(is_question, first))):
        header = True  # all that is left of a matrix, or of a form
    if header is None:
        header = (
            written_header
            or is_header(first)
            or any(restates(first, row) for row in rest[:2])
            or _looks_like_header(first, rest)
        )
    return table_from(lines, n_titles, header)
