"""Printing and writing what a subcommand returns. Destinations are checked before the work starts."""

import functools
import shutil
import sys
from collections.abc import Callable, Collection
from typing import Any

import click

from factions.base.errors import InputError, one_of
from factions.base.showing import for_terminal
from factions.cli.options import Command, Decorator, groups_in, together

_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a summary.")
_report_option = click.option(
    "--report", metavar="PATH", help="Write a report: one HTML file that works offline."
)
_plot_options = together(
    click.option(
        "--plot",
        "plots",
        multiple=True,
        metavar="FILE",
        help="Draw a figure: .png, .svg or .pdf. May be repeated.",
    ),
    click.option(
        "--plot-kind",
        "plot_kinds",
        multiple=True,
        metavar="KIND",
        help="What each --plot shows, in the same order.  [default: the most telling figure]",
    ),
)


def _output_option(text: str) -> Any:
    return click.option("-o", "--output", "outputs", multiple=True, metavar="PATH", help=text)


def check_outputs(paths: Collection[str], formats: Collection[str] | None) -> None:
    from factions.archive.exporting import check_format

    for path in paths:
        click.get_current_context().obj.claim(path)
        if formats is not None:
            check_format(path, formats)


def say(summary: str) -> None:
    """Print a summary: wrapped and harmless in a terminal, and as it is in a pipe."""
    click.echo(for_terminal(summary, shutil.get_terminal_size().columns) if sys.stdout.isatty() else summary)


def _planned_display(options: dict[str, Any]) -> Callable[[Any], None]:
    """Take --report and the plot options from a command's, and check them. The function returned writes them."""
    report, plots, kinds = options.pop("report", None), options.pop("plots"), options.pop("plot_kinds")
    if kinds and len(kinds) != len(plots):
        raise InputError(
            "Give a --plot FILE for each --plot-kind, and a --plot-kind for each --plot or for none."
        )
    if plots:
        from factions.display.figures import FIGURE_FORMATS, KINDS

        check_outputs(plots, FIGURE_FORMATS)
        for kind in kinds:
            one_of("--plot-kind", kind, KINDS)
    if report is not None:
        from factions.display.report.page import REPORT_FORMATS

        check_outputs([report], REPORT_FORMATS)

    def write(subject: Any) -> None:
        if report is not None:
            subject.report(report)
        for path, kind in zip(plots, kinds or [None] * len(plots), strict=True):
            from factions.display.figures import save_figure

            save_figure(subject, path, kind)

    return write


def gives_result(command: Command) -> Command:
    """For a command that returns a Result, and the paths to which to write its own tables, by name."""

    @together(
        _output_option("Write the communities, in the format of its extension. May be repeated."),
        click.option(
            "--align", metavar="PATH", help="Order and name groups like a saved result or a file of groups."
        ),
        click.option("--membership", metavar="PATH", help="Write the table of nodes by communities."),
        click.option("--save", metavar="PATH", help="Write an archive of the whole result."),
        _report_option,
        _plot_options,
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
        from factions.io.groups import read_grouping

        check_outputs(outputs, RESULT_FORMATS)
        check_outputs([membership] if membership else [], TABLE_FORMATS)
        check_outputs([save] if save else [], None)
        display = _planned_display(options)
        reference = align and read_grouping(groups_in(align), "align")
        result, tables = command(*inputs, **options)
        result = result.align(reference) if reference else result
        if save:
            result._also_from(click.get_current_context().obj.inputs).save(save)
        for name, path in tables.items():
            write_table(table() if callable(table := getattr(result, name)) else table, path)
        if membership:
            write_table(result.membership.reset_index(), membership)
        for path in outputs:
            result.export(path)
        display(result)
        if as_json:
            click.echo(to_json(result.to_dict()))
        else:
            say(result.summary())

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
        if as_json:
            click.echo(to_json(data))
        else:
            say(summary)

    return run


def gives_answer(*, report: bool = False) -> Decorator:
    """Like `gives_table`, for a command whose data is an answer that can be drawn, and perhaps reported."""

    def decorate(command: Command) -> Command:
        @together(*[_report_option] * report, _plot_options, gives_table)
        @functools.wraps(command)
        def run(*inputs: Any, **options: Any) -> tuple[Any, Any, str]:
            display = _planned_display(options)
            table, answer, summary = command(*inputs, **options)
            display(answer)
            return table, answer.to_dict(), summary

        return run

    return decorate
