"""Cells that list several nodes, and the mark between them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from factions.base.errors import InputError
from factions.base.words import shown
from factions.io import columns as words
from factions.io.choosing.profiles import BRACKETS, COMMAS, CONJUNCTION, LISTED, MIXED, QUOTES, Profile
from factions.io.options import ambiguous

# The share of the members that must be nodes by themselves. A judgement: it takes more where the mark also
# occurs within names, as a space or a slash does.
_SOME_KNOWN, _MOST_KNOWN, _NEARLY_ALL_KNOWN = 0.3, 0.6, 0.8
_DIVIDERS = ";\n|"


def _members(split: Profile) -> list[tuple[int, str]]:
    """The row and the name of each member of a cell that holds the mark."""
    cells, mark = enumerate(split.cells), str(split.separator)
    if CONJUNCTION.fullmatch(mark):  # it is the names beside "and" that tell a list from Trinidad and Tobago
        return [(at, name) for at, cell in cells if mark in cell for name in split.rows[at][-2:]]
    is_divided = re.compile(split.pattern).search
    return [(at, name) for at, cell in cells if is_divided(cell) for name in split.rows[at]]


def _names_nodes(split: Profile, whole: Profile, others: Sequence[Profile]) -> bool:
    """Whether the members are nodes that are named singly, in this column or beside it."""
    is_only_target = len(others) == 2
    mark, is_divided, members = str(split.separator), re.compile(split.pattern).search, _members(split)
    others = [other for other in others if other is not whole and not is_divided(other.text)]
    if not members or not others:
        return False
    least = _SOME_KNOWN if mark in (*_DIVIDERS, *COMMAS, QUOTES, BRACKETS) else _NEARLY_ALL_KNOWN
    least = _MOST_KNOWN if CONJUNCTION.fullmatch(mark) else least
    lengths = {len(row) for row in split.rows if row}
    singles = {cell for cell in whole.counts if not is_divided(cell)} if mark != " " else set()
    # Names hold spaces and commas, but hardly semicolons. Programs write a target with one id in each cell.
    is_plain = mark in (";", "\n", QUOTES, BRACKETS) and len(lengths) > 1 and whole.name != "target"
    is_plain &= members[0][0] != members[-1][0]  # one such cell may be a slip
    if whole.kind == "fraction":  # 101,102 is a number too, so only a respondent's answer is a list
        is_answer = max(lengths) > 2 or words.is_question(whole.title) or words.names_nominees(whole.title)
        others = [other for other in others if (is_answer or is_only_target) and other.is_unique]
        least, singles = 0.9, set()
    elif is_plain or (mark != " " and all("@" in name for _, name in members)):
        return True

    def share_known(other: Profile) -> float:
        known = (
            (name in other.counts or name in singles) and name != other.cells[at] for at, name in members
        )
        return sum(known) / len(members)

    return any(share_known(other) >= least for other in others)


def as_list(profile: Profile, others: Sequence[Profile]) -> Profile:
    """The column split into members, if its cells are lists."""
    text = profile.text
    if LISTED in text:
        return replace(profile, separator=LISTED)
    if text[:1] == "[" and all(cell[0] + cell[-1] == "[]" for cell in profile.counts):
        marks = [QUOTES if re.search(r"\[['\"]", text) else BRACKETS]
    else:
        conjunctions = [word for word, _ in Counter(CONJUNCTION.findall(text)).most_common(3)]
        marks = [MIXED] * ("," in text and ";" in text)
        marks += [mark for mark in (*_DIVIDERS, *conjunctions, *COMMAS, "/", " ") if mark in text]
    splits = (replace(profile, separator=mark) for mark in marks if profile.kind != "time")
    return next((split for split in splits if _names_nodes(split, profile, others)), profile)


def refuse_unsplit(source: Profile, target: Profile, name: str) -> None:
    """Cells that may be lists, although their members are named nowhere else."""
    for separator in ",|;":
        most = max((value.count(separator) for value in source.counts), default=0)
        lists = [cell for cell in target.counts if cell.count(separator) > most]
        members = [member.strip() for cell in lists for member in cell.split(separator)]
        if most and any(
            separator.join(cell.split(separator)[: most + 1]) in source.counts for cell in lists[:99]
        ):
            raise InputError(
                f"{name}: '{shown(lists[0])}' seems to list names that hold '{separator}' themselves. Put "
                "semicolons between the names, or read each cell as one id with split=False (--split none)."
            )
        lengths = {cell.count(separator) for cell in target.counts}
        if (
            not most
            and len(lengths) > 1
            and max(lengths) > (separator == ",")
            and len(set(members)) < 0.8 * len(members)
        ):
            readings = {"lists": {"split": separator}, "one id in each cell": {"split": False}}
            raise ambiguous(name, f"'{shown(lists[0])}' could be one id or several", readings)
