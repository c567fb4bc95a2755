"""The options that overrule a reader's guesses, and the limits that every reader keeps."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from factions.base.errors import InputError
from factions.base.words import listed, shown

# A file may list any number of nodes, but a count alone must not claim all of memory.
MOST_DECLARED_NODES = 20_000_000
MOST_PARTS = 5000  # layers, or waves: each is merged and stored apart, at about a millisecond


def as_several(value: Any) -> list[Any]:
    return (
        list(value)
        if isinstance(value, list | tuple | range | np.ndarray | pd.Index)
        else []
        if value is None
        else [value]
    )


@dataclass
class Picker:
    """What `layer=` asks for. It goes to the first that has it: packed files, then sheets or graphs, then relations."""

    wanted: list[Any] = field(default_factory=list)
    taken: list[str] = field(default_factory=list)
    offered: dict[str, list[str]] = field(default_factory=dict)

    def pending(self) -> list[str]:
        return [] if self.taken else [str(wanted).casefold() for wanted in self.wanted]

    def pick(self, titles: Sequence[Any], noun: str, most: int | None = 1) -> list[int]:
        """The positions of the first so many, by name in any case or by number from 1; none unless all are there."""
        names = [str(title) or str(at + 1) for at, title in enumerate(titles)]
        spellings = [
            names,
            [name.casefold() for name in names],
            [str(at + 1) for at in range(len(names))] * (len(names) > 1),
        ]
        self.offered[noun] = names
        found = []
        for wanted, folded in list(zip(self.wanted, self.pending(), strict=False))[:most]:
            keys = zip(spellings, (str(wanted), folded, folded), strict=True)
            if (at := next((known.index(key) for known, key in keys if key in known), None)) is None:
                return []
            found.append(at)
        self.taken += [names[at] for at in found]
        return list(dict.fromkeys(found))

    def require_taken(self, name: str) -> None:
        if self.offered and self.pending() not in ([], ["1"]):
            choices = "; ".join(f"{noun}: {listed(names, 20)}" for noun, names in self.offered.items())
            known = {title.casefold() for names in self.offered.values() for title in names}
            wanted = next((each for each in self.wanted if str(each).casefold() not in known), self.wanted[0])
            raise InputError(
                f"layer: {name} has no {' or '.join(self.offered)} '{shown(wanted)}'. Choose by name, or by number "
                f"from 1, a {choices}."
            )


@dataclass(frozen=True)
class Options:
    source: Any = None
    target: Any = None
    weight: Any = "auto"
    directed: bool | None = None
    format: str | None = None
    separator: str | None = None
    header: bool | None = None
    comments: bool | None = None
    decimal: str | None = None
    encoding: str | None = None
    blanks: str | None = None
    node_id: Any = None
    responded: Any = "auto"
    two_mode: bool | None = None
    split: str | bool | None = None
    relation: Any = None
    time: Any = None
    period: str | None = None
    since: Any = None
    until: Any = None
    day_first: bool | None = None
    picker: Picker = field(default_factory=Picker)

    @property
    def names_ends(self) -> bool:
        return self.source is not None or self.target is not None


# What each option is for. Those that are not here apply to every input.
_PURPOSES = {
    option: purpose
    for options, purpose in {
        "nodes directed": "a file or an object",
        "source target split": "an edge list",
        "weight relation time": "ties that have columns or attributes",
        "period day_first": "ties that have a column of dates",
        "since until": "ties that have a column of dates or waves",
        "repeats": "ties that are listed one by one",
        "format": "a file or a table",
        "layer": "an input with several relations, sheets or packed files",
        "separator": "a table in a text file",
        "header": "an edge list or a table of nodes, in text or Excel",
        "comments decimal": "a table in text or Excel",
        "encoding": "a text file",
        "blanks": "a matrix",
        "node_id": "a roster (nodes=, --nodes) that is a table",
        "responded": "a roster (nodes=, --nodes) that has attributes",
        "two_mode": "a file or an object that has ties",
    }.items()
    for option in options.split()
}
_OPPOSITES = {"directed": "--undirected", "two_mode": "--one-mode", "day_first": "--month-first"}


def shell_words(option: str, value: Any) -> list[str]:
    """How the shell gives an option of `read`."""
    flag = "--" + option.replace("_", "-")
    if option in ("responded", "split", "relation", "time") and (value is None or value is False):
        return [flag, "none"]
    if option == "time" and value is True:
        return [flag, "layers"]
    if isinstance(value, bool | None):
        return [
            "--unweighted" if value is None else flag if value else _OPPOSITES.get(option, f"--no-{option}")
        ]
    return [word for each in as_several(value) for word in (flag, str(each))]


def ambiguous(name: str, cause: str, readings: Mapping[str, Any]) -> InputError:
    """Each plausible reading, with the options that select it."""
    advice = []
    for reading, options in readings.items():
        python = ", ".join(f"{option}={value!r}" for option, value in options.items())
        shell = shlex.join(word for option in options.items() for word in shell_words(*option))
        advice.append(f"For {reading}, pass {shown(python, 1000)} ({shown(shell, 1000)}).")
    return InputError(f"{name}: {cause}. {' '.join(advice)}")


def refuse_unused(given: Mapping[str, Any], takes: Collection[str], name: str) -> None:
    """No option is ever ignored. Each reader says which it `takes`; any input can have its weights ignored."""
    for option, value in given.items():
        if option in _PURPOSES and option not in takes and not (option == "weight" and value is None):
            raise InputError(
                f"{option}= (--{option.replace('_', '-')}) does not apply to {name}: it is for "
                f"{_PURPOSES[option]}. Leave it out."
            )
