"""The subcommands that work on saved results."""

from typing import Any

import click

import factions as fx
from factions.cli.options import group_count
from factions.cli.output import gives_result


@click.command("load")
@click.argument("file")
@click.option("--cut", type=group_count, metavar="K", help="Cut a Girvan-Newman dendrogram elsewhere.")
@gives_result
def load(file: str, cut: Any) -> "fx.Result":
    """Show or export a result that --save wrote."""
    result: Any = fx.load(file)
    if cut is not None and not hasattr(result, "cut"):
        raise fx.InputError("--cut applies only to a Girvan-Newman result.")
    return result if cut is None else result.cut(cut)  # type: ignore[no-any-return]


COMMANDS = (load,)
