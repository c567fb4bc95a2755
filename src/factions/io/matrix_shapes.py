"""Telling a matrix in text from an edge list, and finding its labels."""

import re
from dataclasses import dataclass

import numpy as np

from factions.io.columns import grids, is_header, named_ends, plain
from factions.io.lines import Lines, is_numeric, n_filled
from factions.io.marks import DASHES, FLAGS, MISSING, TOTALS
from factions.io.matrices import is_incidence
from factions.io.options import Options

UNKNOWN = (*MISSING, "?", ".")


@dataclass(frozen=True)
class Shape:
    """Where a matrix has its labels."""

    first_row: int  # among the lines that hold anything
    has_header: bool
    label_column: int | None
    is_clear: bool = True  # and not, for all we know, a roster with numbers in it


def is_cell(cell: str) -> bool:
    return not cell or is_numeric(cell) or cell in UNKNOWN or cell.lower() in FLAGS or cell in DASHES


def label_key(label: str) -> str:
    """R turns the column for '1' into X1 or V1, and the one for 'Ann Lee' into Ann.Lee."""
    return re.sub(r"^[xv](?=\d)", "", plain(label))


def is_zero(cell: str) -> bool:
    return re.fullmatch(r"(0([.,]0*)?(e\+00)?|-|NA)?", cell) is not None


def _is_square(body: list[list[str]], n_rows: int) -> bool:
    """Without labels, a few rows of an edge list can have a matrix's shape. Its diagonal gives it away."""
    if n_rows < 3 or len(body[0]) != n_rows or not all(map(is_cell, body[0] + body[-1])):
        return False
    if n_rows > 4:  # numbered rows may be as many as the columns by chance
        numbers = [int(row[0]) for row in body if row[0].isdecimal()]
        is_numbered = len(numbers) == len(body) and set(np.diff(numbers)) == {1}
        return not is_numbered or len({"".join(row[at : at + 1]) for at, row in enumerate(body)}) == 1
    if any(len(row) != n_rows for row in body):
        return False
    hollow = all(is_zero(row[at]) for at, row in enumerate(body))
    binary = {cell for row in body for cell in row} <= {"0", "1", "", "NA"}
    symmetric = body == [list(column) for column in zip(*body, strict=True)]
    correlations = symmetric and all(
        re.fullmatch(r"1([.,]0*)?(e\+00)?", row[at]) for at, row in enumerate(body)
    )
    return correlations or hollow + binary + symmetric + (hollow and n_rows == 4) >= 2


def _label_column(titles: list[str], body: list[list[str]], n_rows: int) -> int | None:
    """The column whose cells repeat the titles."""
    if len(titles) < 3 or len(body) < 2 or n_rows > 2 * len(titles) or named_ends(titles[:4]):
        return None
    if titles == [f"V{at + 1}" for at in range(len(titles))]:  # R's names for columns, without row names
        return None
    worded = [at for at, cell in enumerate(body[0]) if at < len(titles) and not is_cell(cell)]
    unnumbered = [at for at, title in enumerate(titles) if not is_numeric(title)]
    for at in dict.fromkeys([*worded[:5], *unnumbered[:1], *unnumbered[-1:]]):
        labels = [row[at] for row in body if at < len(row)]
        keys = set(map(label_key, titles[:at] + titles[at + 1 :]))
        matches = len(keys & set(map(label_key, labels)))
        cells = [cell for row in body[:10] for cell in row[:at] + row[at + 1 :]]
        if matches < 2 or 2 * matches <= len(labels) or sum(map(is_cell, cells)) < 0.7 * len(cells):
            continue
        # pandas and R write two ties, or three with weights, under and beside the same numbers.
        numbered = " ".join(titles[1:]) in ("0 1", "0 1 2", "V1 V2", "V1 V2 V3", "X1 X2", "X1 X2 X3")
        if not numbered or all(is_zero("".join(row[n + 1 : n + 2])) for n, row in enumerate(body)):
            return at
    return None


def _flags_or_counts(body: list[list[str]], skip: int) -> bool:
    """Whether the cells, past so many columns, are those of a table of people by events."""
    width = max(map(len, body))
    cells = [row[skip:] + [""] * (width - len(row)) for row in body if plain(row[0]) not in TOTALS]
    if width - skip < 2 or len(cells) < 2 or not all(is_cell(cell) for row in cells for cell in row):
        return False
    texts = ([FLAGS.get(cell.lower(), cell) for cell in row] for row in cells)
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
        is_ample = values.shape[1] > 3 or (not skip and len(values) > 4)
        return is_ample and not is_padded and is_incidence(values)
    return (values.shape[1] > 2 or (bool(skip) and not is_cell(body[0][0]))) and is_incidence(values)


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
        or not all(is_cell(cell) for row in body for cell in row[1:])
        or (titles[0] and all(is_cell(title) for title in titles[1:4]) and len(titles) < 5)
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
            and not any(is_cell(row[0]) for row in rows[start:])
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
    if len(set(map(len, rows))) == 1 and not any(row[-1] for row in rows):  # a separator ends each line
        rows = [row[:-1] for row in rows]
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
        if not is_cell(titles[0]) and _is_square([row[1:] for row in rows[start:]], n_below + 1):
            return Shape(start, False, 0)
        if not insist and grids(titles, {row[0] for row in body if not is_numeric(row[0])}):
            break  # a survey, which asks about each respondent in turn
        if shape := _two_mode_shape(rows, start, insist or bool(options.two_mode)):
            return shape
        if sum(map(bool, titles)) > max(2, widest // 2) or n_filled(titles) == widest:  # too full for a title
            break
    if not insist:
        return None
    has_header = not rows[0][0] or not all(map(is_cell, rows[0]))
    return Shape(0, has_header, 0 if not rows[0][0] or not is_cell(rows[-1][0]) else None)
