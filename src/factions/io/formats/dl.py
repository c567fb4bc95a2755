"""UCINET's DL. Every form describes a matrix, so a network is directed unless that matrix is symmetric."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from factions.base.arrays import Floats, Ints, offsets
from factions.base.errors import InputError
from factions.base.words import counted, shown
from factions.graph.notes import Note, note
from factions.graph.rows import Rows
from factions.io.dividing import read_layers
from factions.io.formats.cells import cell_ties, check_count, triangle, two_mode_nodes
from factions.io.formats.dl_header import Header, read_header
from factions.io.formats.network import (
    DAMAGED,
    Nodes,
    as_ids,
    check_declared,
    network_rows,
    serial_ids,
)
from factions.io.formats.scanning import Words, protect_quoted, spans, unquoted
from factions.io.options import MOST_DECLARED_NODES, Options

_LEAST_MISSING = 1e37  # UCINET stores a missing value as 1E38
_DATA = re.compile(r"(?<![^\s,])data[ \t]*+:|^[ \t]*+data[ \t]*+\n(?=[ \t]*[-.0-9])", re.I | re.MULTILINE)


class _Side(NamedTuple):
    """The rows, or the columns."""

    size: int
    labels: pd.Index | None
    places: Ints  # of each cell


def _matrix(words: Words, header: Header, chosen: int, notes: list[Note]) -> tuple[_Side, _Side, Floats]:
    n_rows, n_columns, name = header.size("row"), header.size("col"), header.name
    if not n_rows or not n_columns:
        raise InputError(f"{name} does not give its size. Add N=, or NR= and NC=, after DL.")
    full = header.form == "fullmatrix"
    if n_rows != n_columns and not (full and header.diagonal):
        raise InputError(f"{name} is not square, so it has no diagonal or halves. Correct its FORMAT.")
    n_cells = (n_rows * n_columns if full else n_rows * (n_rows + 1) // 2) - n_rows * (not header.diagonal)
    n_above, beside = n_columns * ("col" in header.embedded), "row" in header.embedded
    each = n_above + n_rows * beside + n_cells
    check_count(
        len(words.words), max(each, 1) * header.sizes.get("nm", 1), "values and labels in its data", name
    )
    start = each * chosen
    if full:
        rows, columns = np.divmod(np.arange(n_rows * n_columns), n_columns)
        if not header.diagonal:
            rows, columns = rows[rows != columns], columns[rows != columns]
    else:
        rows, columns = triangle(n_rows, header.form == "upperhalf", header.diagonal)
    values = words.values(start + n_above + np.arange(n_cells) + (rows + 1) * beside)
    row_labels, column_labels = header.labels("row", n_rows), header.labels("col", n_columns)
    if beside:
        row_starts = offsets(np.bincount(rows, minlength=n_rows) + 1)[:-1]
        row_labels = as_ids(words.texts(start + n_above + row_starts))
    if n_above:
        column_labels = as_ids(words.texts(start + np.arange(n_above)))
    return _Side(n_rows, row_labels, rows), _Side(n_columns, column_labels, columns), values


def _numbered(words: Words, at: Ints, size: int | None, labels: pd.Index | None) -> _Side:
    size = len(labels) if size is None and labels is not None else size
    places = words.nodes(at, MOST_DECLARED_NODES if size is None else size)
    return _Side(int(places.max(initial=-1)) + 1 if size is None else size, labels, places)


def _labelled(words: Words, at: Ints, size: int | None, labels: pd.Index | None, notes: list[Note]) -> _Side:
    """Embedded labels are numbered as they appear, after any that the header lists."""
    coded = words.words.take(at).dictionary_encode()
    codes, used = np.asarray(coded.indices), as_ids([unquoted(word) for word in coded.dictionary.to_pylist()])
    words.refuse_words(at[used.isna()[codes]], "a label")
    spellings = used if labels is None else labels.dropna().append(used)
    keys = spellings
    if size is not None and keys.nunique() > size:  # UCINET ignores case
        keys = keys.str.upper()
    numbers, _ = pd.factorize(keys)
    labels = spellings[~keys.duplicated()]
    if size is not None and len(labels) > size:
        raise InputError(
            f"{words.name} declares {counted(size, 'node')}, and '{shown(labels[size])}' is one more. "
            "Correct the label or the count."
        )
    if size is not None and (unnamed := size - len(labels)):
        notes.append(note("unnamed_nodes", n=unnamed))
        labels = labels.append(serial_ids(unnamed, prefix="unnamed"))
    return _Side(len(labels), labels, numbers[len(spellings) - len(used) :][codes])


def _lists(words: Words, header: Header, layer: int, notes: list[Note]) -> tuple[_Side, _Side, Floats | None]:
    is_break = (words.counts == 1) & words.matching(words.starts[:-1], r"^[!|]$")
    n_matrices, n_found = header.sizes.get("nm", 1), int(is_break.sum()) + 1
    if not (n_found == n_matrices + 1 and is_break[-1]):
        check_count(n_found, n_matrices, "lists divided by '!'", header.name)
    lines = np.flatnonzero(~is_break)
    starts, counts = words.starts[lines], words.counts[lines]
    chosen = np.cumsum(is_break)[lines] == layer
    values, lengths = None, counts - 1
    if header.form.startswith("edgelist"):
        words.refuse_lines(lines[counts > 3], "two nodes and at most one value")
        if "row" not in header.embedded:  # a label alone names an isolated node
            words.refuse_lines(lines[counts < 2], "two nodes")
        lengths = np.minimum(lengths, 1)
        if (valued := chosen & (counts == 3)).any():
            values = np.ones(len(lines))
            values[valued] = words.values(starts[valued] + 2)
            values = values[chosen & (lengths > 0)]

    def side(owner: str, at: Ints) -> _Side:
        size = header.size(owner)
        labels = header.labels(owner, None if owner in header.embedded else size)
        if owner in header.embedded:
            return _labelled(words, at, size, labels, notes)
        return _numbered(words, at, size, labels)

    # Every matrix names nodes, so that each layer has them all.
    others = spans(starts + 1, lengths)
    if header.form == "nodelist1b":  # a line for each row, which begins with its count of ties
        words.refuse_lines(lines[words.values(starts) != lengths], "a count, then that many nodes")
        columns = side("col", others)
        check_count(len(lines), columns.size * n_matrices, "rows", header.name)
        rows = columns._replace(places=np.arange(len(lines)) % max(columns.size, 1))
    elif header.form.endswith("2"):
        rows, columns = side("row", starts), side("col", others)
    else:
        both = side("row" if "row" in header.label_texts or header.embedded else "col", np.r_[starts, others])
        rows, columns = (both._replace(places=places) for places in np.split(both.places, [len(starts)]))
    kept = np.repeat(chosen, lengths)
    sources = np.repeat(rows.places, lengths)
    return rows._replace(places=sources[kept]), columns._replace(places=columns.places[kept]), values


def _as_rows(columns: _Side, rows: _Side) -> Ints | None:
    """The columns' places among the rows, or None if they are other nodes."""
    if rows.size != columns.size:
        return None
    if rows.labels is None or columns.labels is None:
        return columns.places
    row_keys, column_keys = rows.labels.fillna("").str.upper(), columns.labels.fillna("").str.upper()
    if row_keys.equals(column_keys):
        return columns.places
    if row_keys.is_unique and set(row_keys) == set(column_keys):
        places: Ints = row_keys.get_indexer(column_keys)[columns.places]
        return places
    return None


def read(text: str, name: str, options: Options) -> Rows:
    text = protect_quoted(text, "\"'")
    opening, divide = re.match(r"\s*dl\b:?", text, re.IGNORECASE), _DATA.search(text)
    if opening is None or divide is None:
        raise InputError(f"{name} must begin with DL, and have DATA: before its values. {DAMAGED}")
    header = read_header(text[opening.end() : divide.start()], name)
    n_rows, n_columns = header.size("row") or 0, header.size("col") or 0
    two_mode = header.form.endswith("2")
    check_declared(n_rows + n_columns if two_mode or n_rows != n_columns else n_rows, name)
    words = Words(text[divide.end() :].replace(",", " "), name, text.count("\n", 0, divide.end()) + 1)
    count = header.sizes.get("nm", 1)
    if count > len(words.words) + 1:
        check_count(len(words.words), count, "matrices", name)
    labels = header.labels("level", count)
    titles = [""] * count if labels is None else labels.fillna("").tolist()
    return read_layers(titles, lambda at: _layer(words, header, at, options), name, options)


def _layer(words: Words, header: Header, layer: int, options: Options) -> Rows:
    name, two_mode = header.name, header.form.endswith("2") or bool(options.two_mode)
    notes: list[Note] = []
    rows, columns, values = (_lists if "list" in header.form else _matrix)(words, header, layer, notes)
    if values is not None:
        values[values >= _LEAST_MISSING] = np.nan
    half = header.form.endswith("half")
    targets = None if two_mode else _as_rows(columns, rows)
    if targets is not None:
        nodes = Nodes(serial_ids(rows.size), columns.labels if rows.labels is None else rows.labels)
        ties = cell_ties(rows.places, targets, values, "half" if half else "full", options, notes)
        return network_rows(name, nodes, ties, options, notes)
    if half or ("n" in header.sizes and not two_mode and rows.size == columns.size):
        raise InputError(
            f"{name} has row labels that differ from its column labels. Make them agree, or for two kinds of "
            "node give NR= and NC= with a full matrix."
        )
    check_declared(rows.size + columns.size, name)
    nodes = two_mode_nodes(rows.size, columns.size)
    if rows.labels is not None or columns.labels is not None:
        first = nodes.ids[: rows.size] if rows.labels is None else rows.labels
        nodes.labels = first.append(nodes.ids[rows.size :] if columns.labels is None else columns.labels)
    ties = cell_ties(rows.places, columns.places + rows.size, values, "two-mode", options, notes)
    return network_rows(name, nodes, ties, options, notes)
