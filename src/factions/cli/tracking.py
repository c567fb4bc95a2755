"""The subcommand that follows groups through waves."""

import functools
from typing import Any

import click

import factions as fx
from factions.cli.options import group_count, running, time_limited
from factions.cli.output import gives_result, table_options, table_paths
from factions.cli.reading import reads_graph

TRACKING_TABLES = {
    "labels": "Write each node's group in each wave: nodes by times.",
    "moves": "Write who moved, when, and how surely.",
    "events": "Write the births, ends, splits, merges and reshuffles.",
    "transitions": "Write how many nodes went from each group to each.",
}


@click.command("track")
@click.option(
    "-k",
    type=group_count,
    default="auto",
    metavar="K",
    help="Groups in the wave that has most: a number, a range such as 2-8, or auto.",
)
@table_options(TRACKING_TABLES)
@running
@time_limited
@reads_graph
@functools.partial(gives_result, has_one_grouping=False)
def track(graph: "fx.Graph", **options: Any) -> Any:
    """Follow groups through waves, and test whether they change."""
    from factions.archive.exporting import check_format
    from factions.archive.tracking import TRACKING_FORMATS

    paths = table_paths(TRACKING_TABLES, options)
    for path in click.get_current_context().params["outputs"]:
        check_format(path, TRACKING_FORMATS)
    return fx.track(graph, **options), paths


COMMANDS = (track,)
