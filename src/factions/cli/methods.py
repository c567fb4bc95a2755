"""A subcommand for each method in the registry."""

import types
import typing
from dataclasses import Field, fields
from typing import Any

import click

import factions as fx
from factions.cli.options import (
    ADJUSTMENTS,
    Decorator,
    adjusted,
    flag,
    k_option,
    one_or_all,
    prior_option,
    resumable,
    running,
    together,
)
from factions.cli.output import gives_result, table_options, table_paths
from factions.cli.reading import reads_graph
from factions.fitting.options import FitOptions, Options, choices, shell_name
from factions.methods.registry import OPTIONS

_fit_options = together(
    prior_option,
    click.option("--start", metavar="PATH", help="Begin from a saved result or a file of groups."),
    click.option("--unobserved", metavar="PATH", help="A file of pairs that were never measured."),
)


def _own_option(entry: Field[Any]) -> Decorator:
    """An option that is not given stays None, and the function's own default applies."""
    name, allowed, text = flag(shell_name(entry)), choices(entry), entry.metadata["help"]
    if True in allowed:
        return click.option(f"{name}/--no-{name[2:]}", default=None, help=text)
    if entry.metadata.get("holds_attributes"):
        return click.option(
            name,
            multiple=True,
            callback=lambda _context, _option, names: one_or_all(names) or None,
            metavar=entry.metadata["metavar"],
            help=text,
        )
    if entry.default is not None:
        text += f"  [default: {entry.default}]"
    kind = typing.get_args(entry.type)[0] if isinstance(entry.type, types.UnionType) else entry.type
    metavar = "|".join(allowed) or entry.metadata["metavar"]
    return click.option(name, type=str if allowed or kind is Any else kind, metavar=metavar, help=text)


def _command(options: type[Options]) -> click.Command:
    tables = dict(options.tables)

    @click.command(options.method.replace("_", "-"), help=options.purpose)
    @together(
        *[k_option] * any(entry.name == "k" for entry in fields(options)),
        *(_own_option(entry) for entry in fields(options) if entry.metadata),
        *[_fit_options] * issubclass(options, FitOptions),
        *(ADJUSTMENTS[name] for name in options.adjustments),
        table_options(tables),
        running,
        resumable,
        reads_graph,
        gives_result,
    )
    def run(graph: "fx.Graph", **arguments: Any) -> Any:
        from factions.io.groups import read_unobserved

        paths = table_paths(tables, arguments)
        names = {shell_name(entry): entry.name for entry in fields(options)}
        given = {names.get(name, name): value for name, value in arguments.items() if value is not None}
        changes = {name: given.pop(name) for name in options.adjustments if name in given}
        options.check_requests(given, [*paths, *changes])
        if "unobserved" in given:
            given["unobserved"] = read_unobserved(given["unobserved"])
        return adjusted(getattr(fx, options.method)(graph, **given), **changes), paths

    return run


COMMANDS = tuple(map(_command, OPTIONS.values()))
