"""Whether a first row of unknown words, above a table of text, is its header."""

import re
from collections import Counter
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from factions.base.words import shown
from factions.graph.notes import note
from factions.io.choosing.profiles import COMMAS, CONJUNCTION
from factions.io.columns import are_twins, grids, is_question, is_title_word
from factions.io.delimited import Table
from factions.io.marks import is_mark, is_time
from factions.io.options import ambiguous

_HEAD_ROWS = 2000  # looked at in Python; a whole column is searched only if these leave it open
_FORMS = (
    r".*\d\d.*|\W*\w\d+",
    r"[^a-z]+",
    r"[^a-z].*",
    r".+@.+",
)  # of ids: codes, capitals, names, addresses
_BETWEEN_NAMES = re.compile(rf"[{COMMAS};|/\n\[\]']|{CONJUNCTION.pattern}")

Row = tuple[str, ...]


def _read_as_titles(titles: list[str], others: set[str]) -> bool:
    """Known words, a question, or Bird A and Bird B above birds that are called otherwise."""
    if (
        sum(map(is_title_word, titles)) > 1
        or grids(titles, others)
        or (any(map(is_question, titles)) and not any(map(is_question, others)))
    ):
        return True
    return any(
        are_twins(one, other)
        and not any(
            id_.startswith(one[:-1]) or (id_[-1] in one[-1] + other[-1] and len(id_) == len(one))
            for id_ in others
        )
        for one, other in pairwise(titles)
    )


def _stands_out(first: Row, body: list[Row]) -> bool:
    """A word of another form than all the ids below it, or above a few categories that each repeat."""
    columns = [Counter(filter(None, cells)) for cells in zip(*body, strict=True)]
    by_form = [
        any(not re.fullmatch(form, word) and all(re.fullmatch(form, id_) for id_ in ids) for form in _FORMS)
        for word, ids in zip(first, columns, strict=True)
        if word and ids
    ]
    if len(first) == 2:
        return bool(by_form) and (all(by_form) or (any(by_form) and any(map(is_title_word, first))))
    return any(by_form) or any(
        ids and 3 * len(ids) <= ids.total() and 1 not in ids.values() for ids in columns
    )


def starts_with_titles(table: Table) -> bool:
    """Titles occur nowhere else. That alone is too little, since a tie may stand apart from the rest too."""
    first, *body = zip(*(column[:_HEAD_ROWS].to_pylist() for column in table.columns), strict=True)
    titles, others = [cell for cell in first if cell], {cell for row in body for cell in row if cell}
    members = Counter(name.strip() for row in body for cell in row for name in _BETWEEN_NAMES.split(cell))
    are_words = all(re.match(r"[^\W\d]", word) and not is_time(word) and not is_mark(word) for word in titles)
    if len(body) < 2 or not are_words or not 1 < len(set(titles)) == len(titles) or members.keys() & titles:
        return False

    def occur_once() -> bool:
        return not any(pc.any(pc.is_in(column[1:], pa.array(titles))).as_py() for column in table.columns)

    is_wordy = len(body) > 2 and all(
        re.fullmatch(r"[^\W\d][\w ]{2,}|[\u3040-\ud7af]{2}", word) for word in titles[:2]
    )
    if _read_as_titles(titles, others) or (is_wordy and _stands_out(first, body)):
        return occur_once()
    is_alone = not any(all(members[cell] == 1 for cell in row if cell) for row in body)
    if not is_wordy or (not is_alone and len(table.columns[0]) > _HEAD_ROWS) or not occur_once():
        return False
    has_lists = not others.issubset(members)
    if is_alone and (len(titles) > 2 or has_lists or any(map(is_title_word, titles))):
        return True
    if is_alone and not any(re.search(r"\d\d", word) for word in titles):
        cause = f"'{shown(titles[0])}' and '{shown(titles[1])}' occur nowhere else, and could be a header or a tie"
        readings = {"a header": {"header": True}, "a tie": {"header": False}}
        raise ambiguous(f"{table.name}, {table.place(0)}", cause, readings)
    table.notes.append(note("doubtful_header", first=titles[0], second=titles[1]))
    return False
