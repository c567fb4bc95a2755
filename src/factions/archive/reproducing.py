"""The Python call and the shell command that would repeat a run."""

import inspect
import os
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import factions
from factions.fitting.result import Result
from factions.graph.graph import Graph
from factions.models.mmsb import MEMBER_FROM

_SUPPLIED = {
    "prior": 'the prior, which the result keeps as .settings["prior"]',
    "start": "the groups that the search began from",
    "unobserved": "the pairs that were never measured, which the result keeps as .graph.unobserved",
    "graph": "the network, which the result keeps as .graph",
}
_TRIMMING = ("min_weight", "min_degree", "largest_component")
# In the order in which `read` and the shell apply them.
_STEPS = {
    "weight": ".unweighted()",
    "directed": ".undirected()",
    "min_weight": ".with_min_weight({!r})",
    "min_degree": ".with_min_degree({!r})",
    "largest_component": ".largest_component()",
}


@dataclass
class _Call:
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

    def add(self, name: str, value: Any) -> None:
        value = os.fspath(value) if isinstance(value, os.PathLike) else value
        if not isinstance(value, str | int | float | range | tuple | None):
            return self.supply(name)
        self.python.append(f"{name}={value!r}")
        if (words := _words(name, value)) is None:
            self.shell_notes.append(f"Only Python can give {name}={value!r}; this command leaves it out.")
        self.shell += words or []


def _flag(name: str) -> str:
    return "-k" if name == "k" else "--" + name.replace("_", "-")


def _words(name: str, value: Any) -> list[str] | None:
    if name == "weight" and value is None:
        return ["--unweighted"]
    if name == "responded" and value is None:
        return ["--responded", "none"]
    if isinstance(value, bool):
        return [_flag(name if value else "undirected" if name == "directed" else f"no_{name}")]
    if isinstance(value, range):
        return [_flag(name), f"{min(value)}-{max(value)}"] if abs(value.step) == 1 else None
    return None if isinstance(value, tuple | None) else [_flag(name), str(value)]


def not_default(function: Callable[..., Any], options: Mapping[str, Any]) -> dict[str, Any]:
    defaults = {name: entry.default for name, entry in inspect.signature(function).parameters.items()}
    return {
        name: value
        for name, value in options.items()
        if name in defaults and not (type(value) is type(defaults[name]) and value == defaults[name])
    }


def example_name(graph: Graph) -> str | None:
    match = None if graph.origin.path else re.fullmatch(r"the (\w+) example", graph.origin.name)
    return match[1] if match else None


def reading_options(graph: Graph) -> _Call:
    """One Python expression for the graph, and the shell's words for it."""
    origin, call, example = graph.origin, _Call(), example_name(graph)
    if not (example or origin.path):
        call = _Call(["graph"], ["GRAPH", *["--directed"] * graph.directed])
        call.note_supplied("graph")
        return call
    options = not_default(factions.read, origin.options)
    # From the first step that trims the graph, order matters. Options are kept in the order applied.
    first = next((place for place, name in enumerate(options) if name in _TRIMMING), len(options))
    steps = {name: options.pop(name) for name in list(options)[0 if example else first :] if name in _STEPS}
    if origin.weight_column and not graph.weighted and "weight" not in options:
        steps["weight"] = None
    file = Path(origin.path or "").name
    call.shell = ["--example", example] if example else ["./" * file.startswith("-") + file]
    for name, value in options.items():
        call.add(name, value)
    if "nodes" not in options and any(note.startswith("Roster ") for note in origin.notes):
        call.python_notes.append("If the roster is not part of this file, supply it as nodes=.")
        call.shell_notes.append("If the roster is not part of this file, supply it with --nodes.")
    start = f"fx.example({example!r})" if example else f"fx.read({', '.join([repr(file), *call.python])})"
    call.python = [start + "".join(_STEPS[name].format(value) for name, value in steps.items())]
    call.shell += [word for name, value in steps.items() for word in _words(name, value) or []]
    ordered = [name for name in steps if name != "weight"]
    if ordered != [name for name in _STEPS if name in ordered] or {"weight", "min_weight"} <= set(steps):
        call.shell_notes.append("Only Python can prepare the network in the order that this run did.")
    return call


def reproduce(result: Result) -> tuple[str, str]:
    """Python code and a shell command, to run beside the input. Comments say what must be supplied."""
    settings, call = dict(result.settings), reading_options(result.graph)
    method = settings["method"]
    supplied = {"start": settings.pop("start", False), "prior": settings.pop("prior", None) is not None}
    supplied["unobserved"] = method != "girvan_newman" and bool(result.graph.unobserved)
    for name, value in not_default(getattr(factions, method), settings).items():
        call.add(name, value)
    for name in filter(supplied.get, supplied):
        call.supply(name)
    python = f"fx.{method}({', '.join(call.python)})"
    shell = shlex.join(["factions", method.replace("_", "-"), *call.shell])

    threshold = getattr(result, "threshold", None)
    if method == "bigclam" or (method == "mmsb" and threshold != MEMBER_FROM):
        python += f".with_threshold({threshold!r})"
        shell += f" --threshold {threshold!r}"
    if "cut" in settings:
        python += f".cut({settings['cut']!r})"
        cut = result.k if isinstance(settings["cut"], range) else settings["cut"]
        shell += f" --save run.factions\nfactions load run.factions --cut {cut}"
    if result.group_names is not None and not supplied["prior"]:
        for notes in (call.python_notes, call.shell_notes):
            notes.append("The communities were then aligned with others, which only orders and names them.")
    return (
        "\n".join(
            ["import factions as fx", *(f"# {note}" for note in call.python_notes), f"result = {python}"]
        ),
        "\n".join([*(f"# {note}" for note in call.shell_notes), shell]),
    )
