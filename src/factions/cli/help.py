"""The pages of --help: subcommands and options under headings, and an example to end with."""

import inspect
from collections.abc import Iterable
from typing import Any

import click

from factions.cli.options import HEADINGS, heading_of
from factions.methods.registry import OPTIONS

_METHODS = {name.replace("_", "-"): "--example karate -o groups.csv" for name in OPTIONS}
_FIRST, *_OTHERS = _METHODS
_SAVED = "club.factions"

# Each subcommand, under its heading and in its place, with what follows its name in its example.
SUBCOMMANDS = {
    "Start here": {_FIRST: "--example karate --report club.html", "info": "--example lesmis"},
    "Find groups in other ways": {name: _METHODS[name] for name in _OTHERS},
    "Follow groups through time": {"track": "waves.csv -k 2 --moves moves.csv"},
    "Ask how far to trust them": {
        "assess": "--example karate --groups club",
        "stability": f"{_SAVED} --runs 2",
        "check-fit": f"{_SAVED} --draws 20",
        "posterior": f"{_SAVED} --draws draws.csv",
        "compare": "--example sampson -k 2",
        "score": f"{_SAVED} other.csv",
    },
    "Use a saved result": {
        "load": f"{_SAVED} -o groups.xlsx",
        "report": _SAVED,
        "predict": f"{_SAVED} newcomers.csv",
    },
    "Look at ties": {
        "suggest-edges": "--example karate --top 5",
        "edge-probability": f"{_SAVED} --pair 0 33",
        "edge-betweenness": "--example karate -o scores.csv",
        "explain-betweenness": "--example textbook --root E",
    },
    "Make a network to test on": {"generate": "sbm -n 200 -k 4 -o planted.csv"},
}
# The commands that make the files which examples read.
_SOURCES = {
    _SAVED: f"factions sbm --example karate --save {_SAVED}",
    "waves.csv": "factions generate waves -n 100 -k 2 -o waves.csv",
    "other.csv": "factions leiden --example karate -o other.csv",
    "newcomers.csv": "echo Ann,33 > newcomers.csv",
}
_EXAMPLES = {name: words for section in SUBCOMMANDS.values() for name, words in section.items()}
_VALUES = {"INTEGER": "N", "FLOAT": "X", "FLOAT RANGE": "X", "INTEGER RANGE": "N"}
_WIDEST_TERM = 34  # characters; a longer option has its help on the next line


def example(path: list[str]) -> list[str]:
    """The lines of the example for the subcommand that these words name."""
    name, *below = path or [_FIRST]
    if name not in _EXAMPLES:
        return []
    words = _EXAMPLES[name].split()
    words[: len(below)] = below
    return [*(_SOURCES[word] for word in words if word in _SOURCES), " ".join(["factions", name, *words])]


def _described(option: click.Option, context: click.Context) -> Any:
    if option.metavar is None and not option.is_flag:
        kind = option.type.name.upper()
        option.metavar = option.opts[-1].lstrip("-").upper() if kind == "TEXT" else _VALUES.get(kind)
    return option.get_help_record(context)


def option_sections(context: click.Context) -> dict[str, list[tuple[str, str]]]:
    """Those under no heading are the command's own, and come first."""
    command, path = context.command, _path(context)
    own = "Model" if len(path) > 1 or {*path} & {*_METHODS} else "Options"
    sections: dict[str, list[tuple[str, str]]] = {heading: [] for heading in (own, *HEADINGS)}
    for option in command.get_params(context):
        if isinstance(option, click.Option) and (record := _described(option, context)):
            heading = "Running" if option is command.get_help_option(context) else heading_of(option)
            sections[own if isinstance(command, click.Group) else heading or own].append(record)
    return sections


def _path(context: click.Context) -> list[str]:
    return [] if context.parent is None else [*_path(context.parent), str(context.command.name)]


def _subcommands(group: click.Group, is_main: bool) -> dict[str, list[tuple[str, str]]]:
    def rows(names: Iterable[str]) -> list[tuple[str, str]]:
        return [(name, inspect.cleandoc(group.commands[name].help or "").split("\n")[0]) for name in names]

    if not is_main:
        return {"Models": rows(group.commands)}
    width, rest = max(map(len, group.commands)), [name for name in group.commands if name not in _EXAMPLES]
    return {
        heading: [(name.ljust(width), text) for name, text in rows(names)]
        for heading, names in (SUBCOMMANDS | {"More": rest}).items()
    }


class HelpfulContext(click.Context):
    def get_help(self) -> str:
        page, command, path = self.make_formatter(), self.command, _path(self)
        command.format_usage(self, page)
        command.format_help_text(self, page)
        listed = _subcommands(command, not path) if isinstance(command, click.Group) else {}
        for heading, rows in (*listed.items(), *option_sections(self).items()):
            if rows:
                with page.section(heading):
                    page.write_dl(rows, _WIDEST_TERM)
        if lines := example(path):
            with page.section("Example"):
                page.write("".join(f"  {line}\n" for line in lines))  # unwrapped, so that it can be copied
        return page.getvalue().rstrip("\n")
