"""Matrix Market. SciPy's reader refuses the banner with one %, and allocates what the size line claims."""

import re
from collections.abc import Iterator

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.base.errors import InputError
from factions.graph.notes import Note
from factions.graph.rows import Rows
from factions.io.formats.cells import cell_ties, check_count, triangle, two_mode_nodes
from factions.io.formats.network import DAMAGED, Nodes, check_declared, network_rows, serial_ids
from factions.io.formats.scanning import Words, as_count
from factions.io.options import Options

_HEADER = re.compile(
    r"\s*%%?[ \t]*MatrixMarket[ \t]+matrix[ \t]+(coordinate|array)[ \t]+(pattern|real|double|integer|"
    r"unsigned-integer|complex)[ \t]+(general|symmetric|skew-symmetric|hermitian)\b.*+(?:\s+|%.*)*+(.*)",
    re.IGNORECASE | re.ASCII,
)
_BLOCK = 1 << 24

Cells = tuple[Ints, Ints, Floats | None]


def _blocks(text: str, start: int, name: str) -> Iterator[Words]:
    """A piece at a time, since words take several times the room of their numbers."""
    line = text.count("\n", 0, start) + 1
    while start <= len(text):
        stop = text.find("\n", start + _BLOCK) + 1 or len(text) + 1
        yield Words(text[start:stop], name, line)
        line += text.count("\n", start, stop)
        start = stop


def _coordinates(blocks: Iterator[Words], n_rows: int, n_columns: int, valued: bool) -> Cells:
    rows, columns, values = [], [], []
    for words in blocks:
        expected = "a row, a column and a value" if valued else "a row and a column"
        words.refuse_lines(np.flatnonzero(words.counts != 2 + valued), expected)
        rows.append(words.nodes(words.starts[:-1], n_rows))
        columns.append(words.nodes(words.starts[:-1] + 1, n_columns))
        if valued:
            values.append(words.values(words.starts[:-1] + 2))
    return np.concatenate(rows), np.concatenate(columns), np.concatenate(values) if valued else None


def _array(blocks: Iterator[Words], n_rows: int, n_columns: int, symmetry: str, name: str) -> Cells:
    """Values run down the columns, and down those of the lower triangle if there is symmetry."""
    values = np.concatenate([words.values(np.arange(len(words.words))) for words in blocks])
    if symmetry == "general":
        check_count(len(values), n_rows * n_columns, "values", name)
        columns, rows = np.divmod(np.flatnonzero(values), max(n_rows, 1))
        return rows, columns, values[values != 0]
    diagonal = symmetry != "skew-symmetric"
    check_count(len(values), n_rows * (n_rows + (1 if diagonal else -1)) // 2, "values", name)
    columns, rows = triangle(n_rows, True, diagonal)
    return rows, columns, values


def read(text: str, name: str, options: Options) -> Rows:
    header = _HEADER.match(text)
    if header is None:
        raise InputError(
            f"{name} needs a first line such as '%%MatrixMarket matrix coordinate real general'. Correct it."
        )
    storage, field, symmetry = (word.lower() for word in header.groups()[:3])
    if field == "complex":
        raise InputError(f"{name} holds complex numbers, which cannot be weights. Save their moduli instead.")
    sizes = [as_count(word, f"{name}, size line") for word in header[4].split()]
    start, counted = header.end(), re.search(r"(?m)^%\s*(\d+)\s+(\d+)\s+(\d+)\s*$", header[0])
    if counted and storage == "coordinate" and field == "pattern" and len(sizes) == 2:
        # Network Repository puts the counts in a comment, with that of the entries first.
        sizes, start = [as_count(counted[at], name) for at in (2, 3, 1)], header.start(4)
    if len(sizes) != (3 if storage == "coordinate" else 2):
        entries = " and entries" if storage == "coordinate" else ""
        raise InputError(
            f"{name} lacks the line that counts its rows, columns{entries}. Add it, "
            "or pass format='edges' (--format edges)."
        )
    n_rows, n_columns = sizes[:2]
    square = n_rows == n_columns and not (options.two_mode and symmetry == "general")
    check_declared(n_rows if square else n_rows + n_columns, name)
    if not square and symmetry != "general":
        raise InputError(
            f"{name} is {symmetry}, but has {n_rows:,} rows and {n_columns:,} columns. {DAMAGED}"
        )
    notes: list[Note] = []
    options.picker.pick([""], "matrix")

    blocks = _blocks(text, start, name)
    if storage == "coordinate":
        rows, columns, values = _coordinates(blocks, n_rows, n_columns, field != "pattern")
        check_count(len(rows), sizes[2], "entries", name)
    else:
        rows, columns, values = _array(blocks, n_rows, n_columns, symmetry, name)
    if symmetry == "skew-symmetric":
        values = np.ones(len(rows)) if values is None else values
        rows, columns, values = np.r_[rows, columns], np.r_[columns, rows], np.r_[values, -values]
    if square:
        shape = "half" if symmetry in ("symmetric", "hermitian") else "full"
        nodes, ties = Nodes(serial_ids(n_rows)), cell_ties(rows, columns, values, shape, options, notes)
    else:
        nodes = two_mode_nodes(n_rows, n_columns)
        ties = cell_ties(rows, columns + n_rows, values, "two-mode", options, notes)
    return network_rows(name, nodes, ties, options, notes)
