"""Printing and writing what a subcommand returns. Destinations are checked before the work starts."""

import functools
import shutil
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, get_args

import click

from factions.base.errors import InputError, one_of
from factions.base.showing import FigureKind, for_terminal
from factions.cli.options import Command, Decorator, flag, under

_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a summary.")
_report_option = click.option(
    "--report", metavar="PATH", help="Write a report: one HTML file that works offline."
)
plot_options = under(
    "Output",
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
        help=f"What each --plot shows, in the same order: {', '.join(get_args(FigureKind))}. Not all apply to "
        "every answer.  [default: the most telling figure]",
    ),
    click.option(
        "--plot-pos",
        metavar="PATH",
        help="Where to draw the nodes: node, x and y, as 'info --layout' writes.",
    ),
    click.option(
        "--plot-labels",
        metavar="all|none|ATTRIBUTE",
        help="Which nodes figures name, or by what attribute.  [default: those that fit]",
    ),
    click.option(
        "--plot-node",
        "plot_nodes",
        multiple=True,
        metavar="ID",
        help="Name only this node. Repeat it for several.",
    ),
)


def _output_option(text: str) -> Any:
    return click.option("-o", "--output", "outputs", multiple=True, metavar="PATH", help=text)


def check_outputs(paths: Iterable[str | None], formats: Collection[str] | None) -> None:
    """None stands for an option that was not given."""
    from factions.archive.exporting import check_format

    for path in (path for path in paths if path is not None):
        click.get_current_context().obj.claim(path)
        if formats is not None:
            check_format(path, formats)


def say(summary: str) -> None:
    """Print a summary: wrapped and harmless in a terminal, and as it is in a pipe."""
    click.echo(for_terminal(summary, shutil.get_terminal_size().columns) if sys.stdout.isatty() else summary)


def _print(answer: Any) -> None:
    """A summary as it is, and anything else as JSON."""
    from factions.archive.exporting import to_json

    if isinstance(answer, str):
        say(answer)
    else:
        click.echo(to_json(answer))


def _figure_options(options: dict[str, Any]) -> dict[str, Any]:
    """Take them from a command's, and give those that were set as `plot` takes them."""
    path, labels, nodes = (options.pop(f"plot_{name}") for name in ("pos", "labels", "nodes"))
    if nodes and labels is not None:
        raise InputError("Give --plot-labels or --plot-node, not both.")
    given = {"labels": list(nodes) or {"all": True, "none": False}.get(labels, labels), "pos": path}
    return {name: value for name, value in given.items() if value is not None}


def planned_display(options: dict[str, Any]) -> Callable[[Any], None]:
    """Take --report and the plot options from a command's, and check them. The function returned writes them."""
    report, plots, kinds = options.pop("report", None), options.pop("plots"), options.pop("plot_kinds")
    if kinds and len(kinds) != len(plots):
        raise InputError(
            "Give a --plot FILE for each --plot-kind, and a --plot-kind for each --plot or for none."
        )
    if (looks := _figure_options(options)) and not plots:
        raise InputError("--plot-pos, --plot-labels and --plot-node need a --plot FILE.")
    if "pos" in looks:
        from factions.io.positions import read_positions

        looks["pos"] = read_positions(looks["pos"])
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
        if plots:
            from factions.display.figures import save_figures

            save_figures(subject, dict(zip(plots, kinds or [None] * len(plots), strict=True)), **looks)

    return write


def table_options(tables: Mapping[str, str]) -> Decorator:
    """An option for each of a result's own tables, given with its help."""
    return under(
        "Output", *(click.option(flag(name), metavar="PATH", help=text) for name, text in tables.items())
    )


def table_paths(tables: Iterable[str], arguments: dict[str, Any]) -> dict[str, str]:
    """Take those options from a command's, and check them."""
    from factions.archive.exporting import TABLE_FORMATS

    paths = {name: path for name in tables if (path := arguments.pop(name)) is not None}
    check_outputs(paths.values(), TABLE_FORMATS)
    return paths


_GROUPING_OPTIONS = (
    click.option(
        "--align", metavar="PATH", help="Order and name groups like a saved result or a file of groups."
    ),
    click.option("--membership", metavar="PATH", help="Write the table of nodes by communities."),
)


def gives_result(command: Command, has_one_grouping: bool = True) -> Command:
    """For a command that returns a Result, and the paths to which to write its own tables, by name."""

    @under(
        "Output",
        _output_option("Write the communities, in the format of its extension. May be repeated."),
        *_GROUPING_OPTIONS * has_one_grouping,
        click.option("--save", metavar="PATH", help="Write an archive of the whole result."),
        _report_option,
        plot_options,
        _json_option,
    )
    @functools.wraps(command)
    def run(
        *inputs: Any,
        outputs: tuple[str, ...],
        save: str | None,
        as_json: bool,
        align: str | None = None,
        membership: str | None = None,
        **options: Any,
    ) -> None:
        from factions.archive.exporting import RESULT_FORMATS, TABLE_FORMATS, write_table
        from factions.io.groups import read_grouping

        check_outputs(outputs, RESULT_FORMATS)
        check_outputs([membership], TABLE_FORMATS)
        check_outputs([save], None)
        display = planned_display(options)
        reference = None if align is None else read_grouping(align, "align")
        result, tables = command(*inputs, **options)
        result = result if reference is None else result.align(reference)
        result = result._also_from(click.get_current_context().obj.inputs)
        if save is not None:
            result.save(save)
        for name, path in (tables | ({} if membership is None else {"membership": membership})).items():
            write_table(result._table_for_file(name), path)
        for path in outputs:
            result.export(path)
        _print(result.to_dict() if as_json else result.summary())
        display(result)  # last, so that a figure which this result lacks costs nothing else

    return run


def gives_table(command: Command) -> Command:
    """For a command that returns a table for -o, the answer for --json, and a summary."""

    @under("Output", _output_option("Write the table: .csv, .tsv or .json. May be repeated."), _json_option)
    @functools.wraps(command)
    def run(*inputs: Any, outputs: tuple[str, ...], as_json: bool, **options: Any) -> Any:
        from factions.archive.exporting import TABLE_FORMATS, write_table

        check_outputs(outputs, TABLE_FORMATS)
        table, answer, summary = command(*inputs, **options)
        for path in outputs:
            write_table(table, path)
        _print(summary if not as_json else table if answer is table else answer.to_dict())
        return answer

    return run


def gives_answer(*, report: bool = False) -> Decorator:
    """Like `gives_table`, for a command whose answer can be drawn, and perhaps reported."""

    def decorate(command: Command) -> Command:
        tabulate = gives_table(command)

        @under("Output", *[_report_option] * report, plot_options)
        @functools.wraps(tabulate)
        def run(*inputs: Any, **options: Any) -> None:
            display = planned_display(options)
            display(tabulate(*inputs, **options))

        return run

    return decorate
