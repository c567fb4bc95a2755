"""The subcommand that makes a report from a saved result."""

from pathlib import Path

import click

import factions as fx
from factions.cli.options import under
from factions.cli.output import check_outputs, say


@click.command("report")
@click.argument("file", metavar="RESULT")
@under(
    "Output",
    click.option(
        "-o", "--output", metavar="PATH", help="Where to write it.  [default: RESULT, ending in .html]"
    ),
)
def report(file: str, output: str | None) -> None:
    """Write an HTML report of a result that --save wrote."""
    from factions.display.report.page import REPORT_FORMATS, is_report

    result = fx.load(file)
    if output is None:
        beside = Path(file).expanduser().with_suffix(".html")
        if beside.is_file() and not is_report(beside):
            raise fx.InputError(f"{beside} exists, and is not an earlier report. Give a file name with -o.")
        output = str(beside)
    check_outputs([output], REPORT_FORMATS)
    result.report(output)
    say(f"Wrote {output}.")


COMMANDS = (report,)
