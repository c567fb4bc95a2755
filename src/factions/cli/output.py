"""Printing and writing what a subcommand returns. Destinations are checked before the work starts."""

import functools
from collections.abc import Collection
from pathlib import Path
from typing import Any

import click

from factions.cli.options import Command, together
from factions.core.errors import InputError

_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a summary.")


def _output_option(text: str) -> Any:
    return click.option("-o", "--output", "outputs", multiple=True, metavar="PATH", help=text)


def check_outputs(paths: Collection[str], formats: Collection[str] | None) -> None:
    from factions.archive.exporting import check_format
    from factions.archive.files import check_destination

    given = click.get_current_context().params
    inputs = [
        given[name]
        for name in ("file", "start", "unobserved", "truth", "align")
        if isinstance(given.get(name), str)
    ]
    inputs.append(click.get_current_context().meta.get("prior_file"))
    claimed = click.get_current_context().meta.setdefault("outputs", set())
    for path in paths:
        if Path(path).resolve() in claimed:
            raise InputError(f"Two outputs would both go to {path}. Give each its own file.")
        claimed.add(Path(path).resolve())
        check_destination(path, *inputs)
        if formats is not None:
            check_format(path, formats)


def gives_result(command: Command) -> Command:
    """For a command that returns a Result."""

    @together(
        _output_option("Write the communities, in the format of its extension. May be repeated."),
        click.option(
            "--align", metavar="PATH", help="Order and name groups like a saved result or a file of groups."
        ),
        click.option("--membership", metavar="PATH", help="Write the table of nodes by communities."),
        click.option("--save", metavar="PATH", help="Write an archive of the whole result."),
        _json_option,
    )
    @functools.wraps(command)
    def run(
        *inputs: Any,
        outputs: tuple[str, ...],
        align: str | None,
        membership: str | None,
        save: str | None,
        as_json: bool,
        **options: Any,
    ) -> None:
        from factions.archive.exporting import RESULT_FORMATS, TABLE_FORMATS, to_json, write_table
        from factions.cli.results import groups_in
        from factions.io.groups import read_grouping

        check_outputs(outputs, RESULT_FORMATS)
        check_outputs([membership] if membership else [], TABLE_FORMATS)
        check_outputs([save] if save else [], None)
        reference = align and read_grouping(groups_in(align), "align")
        result = command(*inputs, **options)
        result = result.align(reference) if reference else result
        if save:
            result.save(save)
        if membership:
            write_table(result.membership.reset_index(), membership)
        for path in outputs:
            result.export(path)
        click.echo(to_json(result.to_dict()) if as_json else result.summary())

    return run


def gives_table(command: Command) -> Command:
    """For a command that returns a table for -o, data for --json, and a summary."""

    @together(_output_option("Write the table: .csv, .tsv or .json. May be repeated."), _json_option)
    @functools.wraps(command)
    def run(*inputs: Any, outputs: tuple[str, ...], as_json: bool, **options: Any) -> None:
        from factions.archive.exporting import TABLE_FORMATS, to_json, write_table

        check_outputs(outputs, TABLE_FORMATS)
        table, data, summary = command(*inputs, **options)
        for path in outputs:
            write_table(table, path)
        click.echo(to_json(data) if as_json else summary)

    return run
