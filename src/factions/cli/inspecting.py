"""The subcommand that shows what was read."""

import click

import factions as fx
from factions.cli.options import under
from factions.cli.output import check_outputs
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
    click.option("--plot", metavar="PATH", help="Draw the network: .png, .svg or .pdf."),
    click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a summary."),
)
def info(graph: "fx.Graph", outputs: tuple[str, ...], plot: str | None, as_json: bool) -> None:
    """Show what a file holds, and how it was read."""
    from factions.archive.exporting import NETWORK_FORMATS, to_json

    check_outputs(outputs, NETWORK_FORMATS)
    if plot is not None:
        from factions.display.figures import FIGURE_FORMATS, save_figure

        check_outputs([plot], FIGURE_FORMATS)
    for path in outputs:
        graph.export(path)
    if plot is not None:
        save_figure(graph, plot)
    click.echo(to_json(graph.to_dict()) if as_json else graph.summary())


COMMANDS = (info,)
