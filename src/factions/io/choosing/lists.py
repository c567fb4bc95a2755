"""Cells that list several nodes, and the mark between them."""

import re
from collections.abc import Sequence
from dataclasses import replace

from factions.base.errors import InputError
from factions.base.words import shown
from factions.io import columns as words
from factions.io.choosing.profiles import BRACKETS, LISTED, MIXED, PROSE, QUOTES, Profile
from factions.io.options import ambiguous

# The share of the members that must be nodes by themselves. A judgement: the more often that a mark occurs
# within one name, the more it takes.
_LEAST_KNOWN = {MIXED: 0.8, ";": 0.3, "\n": 0.3, "|": 0.3, PROSE: 0.8, ",": 0.3, "/": 0.8, " ": 0.8}


def _members(split: Profile) -> list[tuple[int, str]]:
    """The row and the name of each member of a cell that holds the mark."""
    cells = enumerate(split.cells)
    if split.separator == PROSE:  # it is the names beside "and" that tell a list from Trinidad and Tobago
        return [(at, name) for at, cell in cells if PROSE in cell for name in split.rows[at][-2:]]
    is_divided = re.compile(split.pattern).search
    return [(at, name) for at, cell in cells if is_divided(cell) for name in split.rows[at]]


def _names_nodes(split: Profile, whole: Profile, others: Sequence[Profile]) -> bool:
    """Whether the members are nodes that are named singly, in this column or beside it."""
    mark, is_divided, members = str(split.separator), re.compile(split.pattern).search, _members(split)
    others = [other for other in others if other is not whole and not is_divided(other.text)]
    if not members or not others:
        return False
    least, lengths = _LEAST_KNOWN.get(mark, 0.3), {len(row) for row in split.rows if row}
    singles = {cell for cell in whole.counts if not is_divided(cell)} if mark != " " else set()
    # Names hold spaces and commas, but hardly semicolons. Programs write a target with one id in each cell.
    is_plain = mark in (";", "\n", QUOTES, BRACKETS) and len(lengths) > 1 and whole.name != "target"
    is_plain &= members[0][0] != members[-1][0]  # one such cell may be a slip
    if whole.kind == "fraction":  # 101,102 is a number too, so only a respondent's answer is a list
        is_answer = max(lengths) > 2 or words.is_question(whole.title) or words.names_nominees(whole.title)
        others, least, singles = [other for other in others if is_answer and other.is_unique], 0.9, set()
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
        marks = [mark for mark in _LEAST_KNOWN if mark in text or (mark == MIXED and {",", ";"} <= {*text})]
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
