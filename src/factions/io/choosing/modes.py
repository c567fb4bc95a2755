"""Whether the two ends of a tie are two kinds of node."""

from typing import NoReturn

import numpy as np

from factions.base.words import shown
from factions.io import columns as words
from factions.io.choosing.candidates import ALIKE_TEXT, Ends
from factions.io.choosing.profiles import Profile
from factions.io.options import ambiguous

_LEAST_PAST = 6  # rows. In one numbering, so many high ids fall in the same column one time in 32


def _ask(name: str, titles: tuple[str, str]) -> NoReturn:
    cause = (
        f"'{shown(titles[0])}' and '{shown(titles[1])}' use the same numbers, perhaps for different things"
    )
    raise ambiguous(name, cause, {"two kinds of node": {"two_mode": True}, "one": {"two_mode": False}})


def _are_uneven(source: Profile, target: Profile, ratio: float = 0.7) -> bool:
    """Whether one column's numbers run well past the other's, in more rows than chance would put there."""
    (low, _), (high, longer) = sorted(
        ((max(p.numbers, default=0), p) for p in (source, target)), key=lambda pair: pair[0]
    )
    n_past = sum(n for value, n in longer.counts.items() if value.isdecimal() and float(value) > low)
    return low < ratio * high and n_past >= _LEAST_PAST


def _meet_by_chance(source: Profile, target: Profile) -> bool:
    """Two numberings meet in a row by chance. Within one numbering that would be a self-loop, which is rare."""
    return 3 * target.n_equal(source) > target.n_equal_by_chance(source)


def _are_unrelated(source: Profile, target: Profile) -> bool:
    """Whatever the titles say: uneven numberings that meet in more rows than one."""
    return _are_uneven(source, target) and _meet_by_chance(source, target) and target.n_equal(source) > 1


def _are_ordered(source: Profile, target: Profile) -> bool:
    """Whether the same end is always the lower, beyond chance, as in a sorted list or a tree."""
    rows = [row for row in zip(source.cells, target.cells, strict=True) if all(map(str.isdecimal, row))]
    lower, higher = sorted(np.array(rows, float).reshape(-1, 2).T, key=np.sum)
    if not rows or (lower >= higher).any():
        return False
    return bool((np.searchsorted(np.sort(lower), higher) / len(rows)).prod() < 0.05)


def _may_be_numbered_apart(source: Profile, target: Profile, is_hinted: bool) -> bool:
    if words.named_ends([source.title, target.title]):  # buyer and seller may be either
        return _are_unrelated(source, target)
    if _meet_by_chance(source, target):
        return True
    if target.n_equal_by_chance(source) >= 3 or _are_ordered(source, target):
        return False
    # Too sparse to tell by that. Two numberings seldom end together, but a few rows do not show where they end.
    return (is_hinted and len(source.cells) < 20) or _are_uneven(source, target, 0.9 if is_hinted else 0.7)


def has_two_modes(ends: Ends, name: str, is_named: bool) -> bool | None:
    """Whether sources and targets are two kinds of node. None: they are if the whole columns share no id."""
    source, target = ends.source, ends.targets[0]
    titles = ends.titles
    is_one_mode = words.is_flow(*titles) or (words.are_twins(*titles) and not words.named_ends(titles))
    is_one_mode |= tuple(map(words.plain, titles)) in (("a", "b"), ("x", "y"))
    if is_one_mode and is_named:
        return False
    if words.names_nominees(titles[1]) and (ends.are_several or not words.kind_of_node(titles[1])):
        return False
    are_numbers = source.kind == target.kind == "integer"
    if not is_named:
        if are_numbers and not ends.are_several and _are_unrelated(source, target):
            _ask(name, titles)
        return False
    overlap = max(max(source.share_in(other), other.share_in(source)) for other in ends.targets)
    if words.are_two_kinds(*titles):  # a singer and a film may share a name; genes and proteins share most
        return are_numbers or overlap < ALIKE_TEXT
    has_thing = bool({words.kind_of_node(title) for title in titles} - {None, "person"})
    if not overlap and not words.named_ends(titles) and not words.is_question(titles[1]):
        n_ties = sum(other.counts.total() for other in ends.targets)
        is_ample = n_ties > max(source.n_values, target.n_values, 5)  # one set of nodes would have overlapped
        return None if has_thing or is_ample else False
    is_hinted = has_thing or (source.name.endswith("id") and target.name.endswith("id"))
    is_one_kind = words.kind_of_node(titles[0]) == words.kind_of_node(titles[1]) is not None
    may_clash = overlap and are_numbers and not ends.are_several
    if may_clash and _may_be_numbered_apart(source, target, is_hinted and not is_one_kind):
        _ask(name, titles)
    return False
