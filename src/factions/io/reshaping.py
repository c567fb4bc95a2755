"""Tables as other programs export them, made plain: one header, no totals, and nodes named in the cells."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from factions.base.errors import InputError
from factions.base.words import listed, shown
from factions.graph.build import as_numbers
from factions.graph.notes import Note, note
from factions.io import columns as words
from factions.io.choosing.profiles import profiled
from factions.io.frames import Frame
from factions.io.marks import FLAGS, TOTALS, is_mark
from factions.io.options import Options

_CYTOSCAPE_NAME = r"(?P<source>.+?) \((?P<interaction>[^()]+)\) (?P<target>.+)"
_MOST_RESPONDENTS = 5000  # of a survey that is reshaped; a longer table is taken as it is


def _ends_in_totals(frame: Frame) -> bool:
    """The last row lacks an end, and is called a total or holds the sum of a column."""
    last = [column.iloc[-1] for column in frame.cells]
    if len(frame.cells[0]) < 3 or len(last) < 3:
        return False
    if not any(pd.isna(cell) is True for cell in last[:2]):
        return words.plain(last[0]) in TOTALS and words.plain(last[1]) in ("", *TOTALS)
    numbers = map(as_numbers, frame.cells[2:])
    return any(words.plain(cell) in TOTALS for cell in last[:2]) or any(
        column[-1]
        and np.count_nonzero(column[:-1] > 0) > 2
        and np.isclose(np.nansum(column[:-1]), column[-1])
        for column in numbers
    )


def _with_cytoscape_ends(frame: Frame) -> Frame:
    """Cytoscape's table of edges has their ends only in their names: "A (pp) B"."""
    titles = frame.titles
    for title, column in zip(titles, frame.cells, strict=True):
        is_name = words.plain(title) in ("name", "sharedname") and not words.named_ends(titles)
        if is_name and all(re.fullmatch(_CYTOSCAPE_NAME, str(cell)) for cell in column.iloc[:100]):
            parts = column.astype(str).str.extract(f"^{_CYTOSCAPE_NAME}$")
            added = [part for part in parts if part not in titles]
            return frame.with_columns(
                titles + added, {at: parts[part] for at, part in enumerate(added, len(titles))}
            )
    return frame


def _strengths(cells: pd.DataFrame, question: str, name: str) -> pd.DataFrame:
    """A grid's answers as numbers. If there is only one answer, it is a tick, whatever it says."""
    texts = cells.astype("string").fillna("")
    answers = [answer for answer in pd.unique(texts.to_numpy().ravel()) if answer and not is_mark(answer)]
    numbers = as_numbers(pd.Series([FLAGS.get(answer.lower(), answer) for answer in answers], dtype=object))
    if len(answers) > 1 and np.isnan(numbers).any():
        raise InputError(
            f"{name}: the answers to '{shown(question)}' are words: {listed(answers)}. Replace each with the "
            "strength of a tie, or 0 for none."
        )
    meaning = dict(zip(answers, np.nan_to_num(numbers, nan=1), strict=True))
    return texts.apply(lambda column: column.map(meaning)).astype(float).fillna(0)


def _with_named_grid(frame: Frame, questions: Sequence[Any]) -> Frame:
    """Where a survey has a column for each person, put that person's name in the cells that report a tie."""
    # Numbers would match the numbers of questions.
    people = (p for p in profiled(frame.titles, frame.cells) if p.is_unique and p.kind == "text")
    grids = next(filter(None, (words.grids(questions, profile.counts) for profile in people)), {})
    header, columns, strengths = frame.titles, {}, {}
    for question, names in grids.items():
        cells = pd.DataFrame({at: frame.cells[at].reset_index(drop=True) for at in names})
        if all(set(column.dropna()) <= {names[at]} for at, column in cells.items()):
            continue
        for number, (at, values) in enumerate(_strengths(cells, question, frame.name).items(), 1):
            header[at], strengths[at] = f"{question} {number}", values
            columns[at] = pd.Series(names[at], values.index).where(values != 0)
    return replace(frame.with_columns(header, columns), strengths=strengths) if columns else frame


def _with_full_names(frame: Frame) -> Frame:
    """Respondents may give their first and last names apart, and name others in full."""
    texts = [p for p in profiled(frame.titles, frame.cells) if p.kind == "text"]
    named = {
        name.strip() for p in texts for cell in p.counts if " " in cell for name in re.split("[,;|\n]", cell)
    }
    neighbours = [pair for pair in pairwise(texts) if named and pair[0].at + 1 == pair[1].at]
    for first, last in (*neighbours, *(pair[::-1] for pair in neighbours)):
        full = [f"{one} {other}".strip() for one, other in zip(first.cells, last.cells, strict=True)]
        n_named = len(named.intersection(full) - {*first.cells, *last.cells})
        if n_named >= max(3, len(full) / 2) and not any(p.cells == full for p in texts):
            column = pd.Series([name or None for name in full], first.column.index)
            return frame.with_columns([*frame.titles, "Full name"], {len(frame.cells): column})
    return frame


def _without_points(frame: Frame) -> Frame:
    """pandas writes a column with gaps as floats, so that respondent 7 is named as 7.0."""
    numbers = [p for p in profiled(frame.titles, frame.cells) if p.kind == "integer"]
    pointed = [p for p in numbers if all(value.endswith(".0") for value in p.counts)]
    columns = {
        p.at: p.column.str.removesuffix(".0")
        for p in pointed
        if any(
            (p.is_unique or other.is_unique) and any(value[:-2] in other.counts for value in p.counts)
            for other in numbers
        )
    }
    return frame.with_columns(frame.titles, columns) if columns else frame


def _starts_with_counts(frame: Frame) -> bool:
    """A first line that counts the nodes and the ties. As a tie, it would end in a number past all the others."""
    if frame.header or frame.table is None or len(frame.cells) != 2 or len(frame.cells[0]) < 6:
        return False
    if str(frame.cells[1].iloc[0]) != str(len(frame.cells[1]) - 1):
        return False
    first, second = map(as_numbers, frame.cells)
    return bool(np.r_[first[1:], second[1:]].max() <= first[0] < second[0])


def reshaped(frame: Frame, options: Options) -> tuple[Frame, list[Note]]:
    n_rows = len(frame.cells[0]) if frame.cells else 0
    above = [[str(column.iloc[row]) for column in frame.cells] for row in range(min(n_rows, 2))]
    start = max(
        (at + 1 for at, row in enumerate(above) if words.restates(frame.header or [], row[:4])), default=0
    )
    if start == n_rows:
        raise InputError(
            f"{frame.name} has a header but no rows. It needs a source and a target in each row."
        )
    has_totals = _ends_in_totals(frame)
    notes = [note("header_rows", n=start)] * bool(start) + [note("totals", line="row")] * has_totals
    if options.header is None and _starts_with_counts(frame):
        start, notes = 1, [note("count_line")]
    if notes:
        frame = frame.between(start, n_rows - has_totals)
    may_be_survey = frame.header and len(frame.cells) > 2 and n_rows <= _MOST_RESPONDENTS
    if may_be_survey and frame.table is not None:
        frame = _without_points(frame)
    if may_be_survey and options.target is None and not words.has_flow(frame.titles):
        questions = above[0] if start else frame.titles  # Qualtrics words them in its second row
        frame = _with_named_grid(_with_full_names(frame), questions)
    return frame if options.names_ends else _with_cytoscape_ends(frame), notes
