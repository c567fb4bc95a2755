"""Which columns say something about a tie: its weight, its sign, its relation and its time."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from factions.base.words import shown
from factions.io import columns as words
from factions.io.choosing.candidates import Ends
from factions.io.choosing.profiles import Profile
from factions.io.frames import Frame
from factions.io.options import Options, ambiguous

SIGNS = {
    **dict.fromkeys(("+", "+1", "1", "1.0", "positive", "pos"), 1.0),
    **dict.fromkeys(("-", "\u2212", "\u2013", "-1", "-1.0", "\u22121", "negative", "neg"), -1.0),
    **dict.fromkeys(("0", "0.0", "neutral"), 0.0),
}
_MOST_KINDS = 30  # a judgement: a column called "type" with more values than this is a description


class Roles(NamedTuple):
    """The titles of the columns that say something about a tie."""

    weight: Any = None
    sign: Any = None
    relation: Any = None
    time: Any = None


def named(profiles: Sequence[Profile], wanted: Any, option: str, name: str) -> Profile:
    return profiles[words.find_column([profile.title for profile in profiles], wanted, option, name)]


def _titled(profiles: Sequence[Profile], names: Sequence[str]) -> list[Profile]:
    return [profile for name in names for profile in profiles if profile.name == name]


def _holds_signs(profile: Profile) -> bool:
    """A few words among them are faults, which are named later."""
    n_signs = sum(cell.casefold() in SIGNS for cell in profile.cells)
    return n_signs == len(profile.cells) or (profile.kind == "text" and 2 * n_signs > len(profile.cells))


def states_direction(profile: Profile) -> bool:
    """As Gephi's Type column does."""
    return profile.name == "type" and set(map(words.plain, profile.counts)) <= {"directed", "undirected"}


def is_category(profile: Profile) -> bool:
    is_few = 1 < profile.n_values <= min(_MOST_KINDS, len(profile.cells) / 2)
    return profile.kind == "text" and is_few and not states_direction(profile)


def _unnamed_weight(profile: Profile, name: str) -> bool:
    """Whether a column without a title, after the two ends, holds weights."""
    if all(re.fullmatch("(?i)[+-]?(nan|inf)", cell) for cell in profile.cells):
        return True
    numbers, n_rows = profile.numbers, len(profile.cells)
    if profile.is_stamp or (numbers and min(numbers) > 3e8) or (profile.is_counter and n_rows > 9):
        return False
    if profile.are_years and n_rows > 2:
        readings = {"weights": {"weight": profile.at + 1}, "years": {"weight": None}}
        raise ambiguous(name, f"column {profile.at + 1} could hold years or weights", readings)
    # A few words among numbers are faults, which are named later.
    return profile.kind in ("integer", "fraction") or (
        2 * sum(profile.counts[c] for c in profile.counts if re.fullmatch(r"[+-]?[\d.,]+", c)) >= n_rows
        and profile.kind == "text"
    )


def _weight(others: list[Profile], names: Sequence[str]) -> Profile | None:
    """A score that most rows lack, as in BioGRID, is a remark and not the weight."""
    found = (p for p in _titled(others, names) if p.name in words.WEIGHTS[:3] or p.filled > 0.5)
    return next(found, None)


def _relation(others: list[Profile], layers: Collection[str]) -> Profile | None:
    titled = [
        p for p in _titled(others, words.RELATIONS) if p.kind in ("text", "integer") and p.n_values <= 1000
    ]
    titled += [p for p in _titled(others, words.KINDS) if p.filled == 1 and is_category(p)]
    holding = [
        p
        for p in (*titled, *others)
        if layers and p.kind == "text" and {c.casefold() for c in p.counts}.issuperset(layers)
    ]
    return next(iter(holding + titled), None)


def _time(others: list[Profile], name: str, options: Options) -> Profile | None:
    if options.period is None and options.since is None and options.until is None:
        return next(
            (p for p in _titled(others, words.WAVES) if p.filled == 1 and 1 < p.n_values <= 1000), None
        )
    times = [p for p in others if p.kind == "time" or p.is_stamp or p.name in (*words.WAVES, *words.TIMES)]
    if len(times) > 1:
        raise ambiguous(
            name, "it has several columns of times", {f"'{shown(p.title)}'": {"time": p.title} for p in times}
        )
    return next(iter(times), None)


def choose_roles(
    profiles: list[Profile], ends: Collection[int], name: str, options: Options, weights: Sequence[str]
) -> Roles:
    """`weights` are the titles that make a column the weight."""
    chosen: dict[str, Profile | None] = {
        role: None if isinstance(wanted, bool | None) else named(profiles, wanted, role, name)
        for role, unset in (("weight", "auto"), ("relation", None), ("time", None))
        if (wanted := getattr(options, role)) != unset
    }

    def others() -> list[Profile]:
        return [p for p in profiles if p.at not in ends and p not in chosen.values() and len(p.column)]

    if "weight" not in chosen:
        chosen["sign"] = next(filter(_holds_signs, _titled(others(), words.SIGNS)), None)
        # Under such a title, numbers other than 1 and -1 are signed strengths.
        signed = [p for p in _titled(others(), words.SIGNS) if p.kind in ("integer", "fraction")]
        chosen["weight"] = _weight(others(), weights) or next(iter(signed), None)
    elif (weight := chosen["weight"]) and weight.kind == "text" and _holds_signs(weight):
        chosen |= {"weight": None, "sign": weight}
    if "time" not in chosen:
        chosen["time"] = _time(others(), name, options)
    if "relation" not in chosen:
        chosen["relation"] = _relation(others(), options.picker.pending())
    return Roles(**{role: profile.title for role, profile in chosen.items() if profile})


def _roles_by_place(
    roles: Roles, profiles: list[Profile], used: list[int], name: str, options: Options
) -> Roles:
    """Without titles, a weight or a sign follows the ends."""
    following = profiles[used[-1] + 1 :]
    if options.weight == "auto" and following:
        after = following[0]
        if {"+", "-"} & {*after.cells} and _holds_signs(after):
            return roles._replace(sign=after.title)
        if (
            (used == [0, 1] or len(following) == 1)
            and after.title not in roles
            and _unnamed_weight(after, name)
        ):
            roles = roles._replace(weight=after.title)
    return roles


def _is_verb(profiles: list[Profile], used: list[int]) -> bool:
    """Whether a few words stand between the ends, as in "ann likes bo", and say more than who one of them is."""
    if used[1] - used[0] != 2 or not is_category(between := profiles[used[0] + 1]):
        return False
    ends = (profiles[at].cells for at in used)
    return not any(len({*zip(cells, between.cells, strict=True)}) == len({*cells}) for cells in ends)


def table_roles(frame: Frame, profiles: list[Profile], ends: Ends, options: Options) -> Roles:
    used = sorted(profile.at for profile in (ends.source, *ends.targets))
    if ends.are_several and frame.is_named and ends.may_be_answers and ends.source.is_unique:
        # In a respondent's row, a score or a type describes the respondent.
        weight = None if options.weight == "auto" else options.weight
        options = replace(options, weight=weight, relation=options.relation or False)
    roles = choose_roles(profiles, used, frame.name, options, words.WEIGHTS + words.STRENGTHS)
    if ends.are_several:
        return roles
    if options.relation is None and roles.relation is None and _is_verb(profiles, used):
        between = profiles[used[0] + 1]
        is_free = between.title not in roles and between.filled == 1
        roles = roles._replace(relation=between.title) if is_free else roles
    return roles if frame.header else _roles_by_place(roles, profiles, used, frame.name, options)
