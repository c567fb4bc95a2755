"""A table of text cells as an edge list."""

import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from factions.base.errors import InputError
from factions.base.words import shown
from factions.graph.build import Rows
from factions.graph.notes import note
from factions.io.cells import as_text, as_values, mostly_numeric, tidy
from factions.io.columns import TITLE_WORDS, Roles, assign_roles, is_header, plain
from factions.io.delimited import Table
from factions.io.frames import distinct_names, frame_rows, refuse_indicator_table, refuse_other_layouts
from factions.io.lines import is_numeric
from factions.io.options import Options

_YEARS = range(1900, 2101)
_TIMESTAMPS = 3e8  # Unix times have been larger since 1979


def _third_column_is_weight(table: Table) -> bool:
    if len(table.columns) < 3:
        return False
    sample = table.columns[2][:100].to_pylist()
    if all(cell.isdecimal() and int(cell[:20]) > _TIMESTAMPS for cell in sample):
        return False
    if all(re.fullmatch(r"\d+\.\d+\.\d\d(\d\d)?", cell) for cell in sample):  # dates
        return False
    if len(sample) > 2 and all(re.fullmatch(r"[0-9]{4}", cell) and int(cell) in _YEARS for cell in sample):
        raise InputError(
            f"{table.name}: the third column could hold years or weights. Pass weight=None or weight=3 "
            "(--unweighted, --weight 3)."
        )
    return mostly_numeric(table.columns[2]) or all(
        re.fullmatch("(?i)[+-]?(nan|inf)", cell) for cell in sample
    )


def _refuse_second_header(table: Table, roles: Roles, ids: pd.Index) -> None:
    """Joining files end to end leaves their headers among the rows."""
    if table.header and is_header(table.header) and (ids == table.header[roles.source]).any():
        again = pc.and_(*(pc.equal(table.columns[at], table.header[at]) for at in roles[:2]))
        if (row := pc.index(again, True).as_py()) >= 0:
            raise InputError(f"{table.name}, {table.place(row)}: the header is repeated. Delete that line.")


def refuse_missing_ends(rows: Rows, text: str) -> None:
    """R writes a missing end as NA. Bare among quoted ids, or repeated among numbers, that is no node's name."""
    if not (is_na := np.asarray(rows.ids == "NA")).any():
        return
    others = rows.ids[~is_na][:1000].tolist()
    quoted = '"NA"' not in text and all(f'"{id_}"' in text for id_ in others[:20])
    numbered, has_na = all(map(is_numeric, others)), is_na[rows.sources] | is_na[rows.targets]
    if len(others) > 1 and (quoted or (numbered and has_na.sum() > 1)):
        row = int(np.argmax(has_na))
        raise InputError(
            f"{rows.name}, {rows.place(row)}: an end of the tie is NA, a missing value. Delete such rows, and "
            "list the nodes that have no tie in a roster (nodes=, --nodes)."
        )
    if numbered:
        rows.notes.append(note("na_node"))


def first_row_is_header(rows: Rows, table: Table) -> bool:
    """Unknown words above text ids show only by being tied to nothing else, and by their form."""
    first = [rows.sources[0], rows.targets[0]]
    words = [str(rows.ids[end]) for end in first]
    if len(rows.sources) < 3 or not all(re.fullmatch(r"[^\W\d][\w ]{2,}", word) for word in words):
        return False
    degrees = np.bincount(rows.sources, minlength=len(rows.ids)) + np.bincount(
        rows.targets, minlength=len(rows.ids)
    )
    if degrees[first].max() > 1:
        return False
    if all(plain(word) in TITLE_WORDS for word in words):
        return True
    others = rows.ids.delete(first)[:1000].tolist()
    stem = words[0][:-1]
    if words in ([f"{stem}1", f"{stem}2"], [f"{stem}A", f"{stem}B"], [f"{stem}a", f"{stem}b"]) and not any(
        id_.startswith(stem) or (id_[-1:] in (words[0][-1], words[1][-1]) and len(id_) == len(words[0]))
        for id_ in others
    ):
        return True  # Bird A and Bird B, above birds that are called otherwise
    if len(rows.sources) < 4:
        return False
    for form in (r".*\d\d.*|\W*\w\d+", r"[^a-z]+", r".+@.+"):
        if all(re.fullmatch(form, id_) for id_ in others) and not any(
            re.fullmatch(form, word) for word in words
        ):
            return True
    lone_pairs = np.count_nonzero((degrees[rows.sources] == 1) & (degrees[rows.targets] == 1))
    if lone_pairs == 1 and len(rows.sources) >= 8 and not any(re.search(r"\d\d", word) for word in words):
        raise InputError(
            f"{table.name}, {table.place(0)}: '{shown(words[0])}' and '{shown(words[1])}' occur nowhere else, so "
            "they could be a header or a tie. Pass header=True or False (--header, --no-header)."
        )
    rows.notes.append(note("doubtful_header", first=words[0], second=words[1]))
    return False


def edge_rows(table: Table, options: Options) -> Rows:
    name = table.name
    if not table.columns or not len(table.columns[0]):
        raise InputError(f"{name} has a header but no rows. It needs a source and a target in each row.")
    titles = table.header or [f"column{at + 1}" for at in range(len(table.columns))]
    roles = assign_roles(titles, name, options.source, options.target, options.weight)
    if (
        not table.header
        and options.weight == "auto"
        and 2 not in roles[:2]
        and _third_column_is_weight(table)
    ):
        roles = Roles(roles.source, roles.target, 2)
    frame = pd.DataFrame(
        {
            title: as_text(table.columns[at])
            if at in roles[:2]
            else as_values(table, at, options.decimal, at == roles.weight)
            for at, title in enumerate(distinct_names(titles))
        },
        copy=False,
    )
    if options.source is None and options.target is None:
        refuse_indicator_table(frame, name)
    rows = frame_rows(frame, roles, name, options, table.place, tidy)
    _refuse_second_header(table, roles, rows.ids)
    refuse_other_layouts(frame, roles, rows, options)
    rows.takes.add("header")
    rows.notes[:0] = table.notes
    return rows
