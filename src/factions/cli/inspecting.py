"""The subcommand that shows what was read."""

from typing import Any

import click

import factions as fx
from factions.cli.options import under
from factions.cli.output import check_outputs, planned_display, plot_options
from factions.cli.reading import reads_graph


@click.command("info")
@reads_graph
@under(
    "Output",
    click.option(
        "-o",
        "--output",
        "outputs",
        multiple=True,
        metavar="PATH",
        help="Write the network in another format.",
    ),
    click.option("--layout", metavar="PATH", help="Write where figures draw each node, for --plot-pos."),
    plot_options,
    click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a summary."),
)
def info(
    graph: "fx.Graph", outputs: tuple[str, ...], layout: str | None, as_json: bool, **options: Any
) -> None:
    """Show what a file holds, and how it was read."""
    from factions.archive.exporting import NETWORK_FORMATS, TABLE_FORMATS, to_json, write_table

    check_outputs(outputs, NETWORK_FORMATS)
    check_outputs([layout], TABLE_FORMATS)
    display = planned_display(options)
    for path in outputs:
        graph.export(path)
    if layout is not None:
        write_table(graph._node_table().join(graph.layout().reset_index(drop=True)), layout)
    display(graph)
    click.echo(to_json(graph.to_dict()) if as_json else graph.summary())


COMMANDS = (info,)
