"""One call, written both in Python and for the shell."""

import inspect
import os
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

_SUPPLIED = {
    "prior": 'the prior, which the result keeps as .settings["prior"]',
    "start": "the groups that the search began from",
    "unobserved": "the pairs that were never measured, which the result keeps as .graph.unobserved",
    "attributes": "the attributes that informed the groups, a table by node",
    "given": "the attributes that were accounted for, a table by node",
    "graph": "the network, which the result keeps as .graph",
}


@dataclass
class Call:
    """The same arguments in both languages, and notes on what the reader has to supply."""

    python: list[str] = field(default_factory=list)
    shell: list[str] = field(default_factory=list)
    python_notes: list[str] = field(default_factory=list)
    shell_notes: list[str] = field(default_factory=list)

    def note_supplied(self, name: str) -> None:
        what = _SUPPLIED.get(name, "the value that was given")
        self.python_notes.append(f"Supply {name}: {what}.")
        self.shell_notes.append(f"Supply {name.upper()}: a file of {what.partition(',')[0]}.")

    def supply(self, name: str) -> None:
        self.python.append(f"{name}={name}")
        self.shell += [_flag(name), name.upper()]
        self.note_supplied(name)

    def add(self, name: str, value: Any, shell_name: str | None = None) -> None:
        value = os.fspath(value) if isinstance(value, os.PathLike) else value
        if not isinstance(value, str | int | float | range | tuple | None):
            return self.supply(name)
        self.python.append(f"{name}={value!r}")
        if (words := shell_words(shell_name or name, value)) is None:
            self.shell_notes.append(f"Only Python can give {name}={value!r}; this command leaves it out.")
        self.shell += words or []

    def written(self, function: str, python_tail: str = "", shell_tail: str = "") -> tuple[str, str]:
        """As code and as a command, to run beside the input. Comments say what must be supplied."""
        python = f"result = fx.{function}({', '.join(self.python)}){python_tail}"
        shell = shlex.join(["factions", function.replace("_", "-"), *self.shell]) + shell_tail
        return (
            "\n".join(["import factions as fx", *(f"# {note}" for note in self.python_notes), python]),
            "\n".join([*(f"# {note}" for note in self.shell_notes), shell]),
        )


def _flag(name: str) -> str:
    return "-k" if name == "k" else "--" + name.replace("_", "-")


def shell_words(name: str, value: Any) -> list[str] | None:
    if name == "weight" and value is None:
        return ["--unweighted"]
    if name == "responded" and value is None:
        return ["--responded", "none"]
    if isinstance(value, bool):
        return [_flag(name if value else "undirected" if name == "directed" else f"no_{name}")]
    if isinstance(value, range):
        return [_flag(name), f"{min(value)}-{max(value)}"] if abs(value.step) == 1 else None
    if name == "k" and isinstance(value, tuple):
        return ["-k", ",".join(map(str, value))]
    return None if isinstance(value, tuple | None) else [_flag(name), str(value)]


def not_default(function: Callable[..., Any], options: Mapping[str, Any]) -> dict[str, Any]:
    defaults = {name: entry.default for name, entry in inspect.signature(function).parameters.items()}
    return {
        name: value
        for name, value in options.items()
        if name in defaults and not (type(value) is type(defaults[name]) and value == defaults[name])
    }
