"""The options that overrule a reader's guesses, and the limits that every reader keeps."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from factions.base.errors import InputError

# A file may list any number of nodes, but a count alone must not claim all of memory.
MOST_DECLARED_NODES = 20_000_000


@dataclass(frozen=True)
class Options:
    source: Any = None
    target: Any = None
    weight: Any = "auto"
    directed: bool | None = None
    separator: str | None = None
    header: bool | None = None
    comments: bool | None = None
    decimal: str | None = None
    encoding: str | None = None
    layer: str | int | None = None  # which sheet, relation or matrix of a file that holds several
    blanks: str | None = None
    node_id: Any = None
    responded: Any = "auto"
    two_mode: bool | None = None


# What each option is for. Those that are not here apply to every input.
_PURPOSES = {
    "nodes": "a file or an object",
    "directed": "a file or an object",
    "source": "an edge list",
    "target": "an edge list",
    "weight": "ties that have columns or attributes",
    "repeats": "ties that are listed one by one",
    "format": "a file or a table",
    "layer": "a file with several sheets, relations or packed files",
    "separator": "a table in a text file",
    "header": "an edge list or a table of nodes, in text or Excel",
    "comments": "a table in text or Excel",
    "decimal": "a table in text or Excel",
    "encoding": "a text file",
    "blanks": "a matrix in a table",
    "node_id": "a roster (nodes=, --nodes) that is a table",
    "responded": "a roster (nodes=, --nodes) that has attributes",
    "two_mode": "an edge list",
}


def refuse_unused(given: Mapping[str, Any], takes: Collection[str], name: str) -> None:
    """No option is ever ignored. Each reader says which it `takes`; any input can have its weights ignored."""
    for option, value in given.items():
        if option in _PURPOSES and option not in takes and (option, value) != ("weight", None):
            raise InputError(
                f"{option}= (--{option.replace('_', '-')}) does not apply to {name}: it is for "
                f"{_PURPOSES[option]}. Leave it out."
            )
