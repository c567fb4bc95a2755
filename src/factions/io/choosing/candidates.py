"""The columns that could hold the ends of a tie, and the refusal that lists their plausible readings."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, NoReturn

from factions.base.errors import InputError
from factions.base.words import listed, shown
from factions.io import columns as words
from factions.io.choosing.profiles import Profile
from factions.io.options import ambiguous

# Judgements, between asking too often and guessing wrongly. Text seldom overlaps by chance; small numbers do.
ALIKE_TEXT, ALIKE_NUMBERS = 0.25, 0.5
FEW_ROWS = 5  # below this the values prove little, and the first two columns are the ends
_MOST_COMPARED = 60  # columns, since every two are compared
_NO_ENDS = {
    *words.WEIGHTS,
    *words.STRENGTHS,
    *words.SIGNS,
    *words.RELATIONS,
    *words.WAVES,
    *words.TIMES,
    *words.MEASURES,
}

Pair = tuple[Profile, Profile]


class Ends(NamedTuple):
    source: Profile
    targets: list[Profile]
    evidence: int = 1  # 2 from titles, 1 from values, 0 from order alone

    @property
    def are_several(self) -> bool:
        """Whether a row may hold several ties."""
        return len(self.targets) > 1 or self.targets[0].separator is not None

    @property
    def titles(self) -> tuple[str, str]:
        """A word for each end."""
        target = self.targets[0].title
        return str(self.source.title), words.stem(target) if len(self.targets) > 1 else str(target)

    @property
    def may_be_answers(self) -> bool:
        """The titles are not those of messages, nor of a list of neighbours."""
        target = self.targets[0].title
        return not words.is_flow(self.source.title, target) and not words.names_neighbours(target)


@dataclass
class Candidates:
    profiles: list[Profile]  # without those that an option gave another role
    name: str
    is_named: bool  # the titles are the user's own

    @property
    def n_rows(self) -> int:
        return len(self.profiles[0].column)

    @cached_property
    def flags(self) -> list[Profile]:
        """Columns of 0 and 1, but not a last choice in which only node 1 happens to be named."""
        continued = [
            p
            for before, p in pairwise(self.profiles)
            if self.is_named
            and p.filled < before.filled
            and before.n_values > 2
            and words.stem(p.title) == words.stem(before.title)
        ]
        return [
            p
            for p in self.profiles
            if self.n_rows >= FEW_ROWS
            and p not in continued
            and p.counts
            and p.counts.keys() <= {"0", "1", "True", "False"}
            and p.n_values + (p.filled < 1) > 1
        ]

    @cached_property
    def ids(self) -> list[Profile]:
        """Not times, fractions or flags, nor what a title gives another role."""
        if len(self.profiles) == 2:
            return [profile for profile in self.profiles if profile.name not in words.WEIGHTS[:3]]
        first, second = self.profiles[:2]
        has_row_names = first.name == "unnamed0" or (first.title == "column1" and second.title != "column2")
        ids = [
            profile
            for profile in self.profiles[has_row_names:]
            if profile.kind in ("text", "integer")
            and profile.name not in _NO_ENDS
            and profile not in self.flags
        ]
        # Long ids may look like Unix times, but another column then shares them.
        unstamped = [p for p in ids if not p.is_stamp or any(p.share_in(q) for q in ids if q is not p)]
        return unstamped if len(unstamped) > 1 else ids

    @property
    def compared(self) -> list[Profile]:
        """Of a very wide table, those that vary most."""
        kept = set(sorted(self.ids, key=lambda profile: -profile.n_values)[:_MOST_COMPARED])
        return [profile for profile in self.ids if profile in kept]

    def telling(self, profiles: Iterable[Profile]) -> list[Profile]:
        """Without counters, constants and sparse remarks."""
        return [
            p for p in profiles if not p.is_counter and p.filled > 0.9 and (p.n_values > 1 or self.n_rows < 2)
        ]

    def refuse_missing(self) -> NoReturn:
        raise InputError(
            f"{self.name} has no target column. Its columns are: {listed([p.title for p in self.profiles])}. "
            "Name the two ends with source= and target= (--source, --target)."
        )

    def refuse(self, pairs: Iterable[Pair], *several: Ends, **formats: str) -> NoReturn:
        """`formats` says what the table is under each of some values of `format=`."""

        def key(profile: Profile) -> Any:
            return profile.title if self.is_named else profile.at + 1

        if not self.is_named and len(self.profiles) > 3 and all(p.kind == "integer" for p in self.profiles):
            formats["matrix"] = "ties between its rows and its columns"
            if self.profiles[0].is_unique:
                formats["adjacency"] = "a node and its neighbours on each line"
        readings: dict[str, dict[str, Any]] = {
            reading: {"format": format} for format, reading in formats.items()
        }
        for source, targets, _ in several:
            reading = f"several ties in a row, from '{shown(source.title)}'"
            readings[reading] = {"source": key(source), "target": list(map(key, targets))}
        for source, target in list(pairs)[:6]:
            reading = f"ties between '{shown(source.title)}' and '{shown(target.title)}'"
            readings[reading] = {"source": key(source), "target": key(target)}
        raise ambiguous(self.name, "it is not clear which columns are the ends of a tie", readings)
