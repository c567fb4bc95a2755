"""The subcommands for edge betweenness."""

from typing import Any

import click

import factions as fx
from factions.base.words import shown
from factions.cli.options import running
from factions.cli.output import gives_answer, gives_table
from factions.cli.reading import reads_graph

_EDGES_SHOWN = 20  # so that they fit on a screen
_length_option = click.option("--length", metavar="COLUMN", help="Measure paths by this column, not by hops.")


@click.command("edge-betweenness")
@_length_option
@click.option("--samples", type=int, help="Estimate from this many roots, with standard errors.")
@running
@reads_graph
@gives_table
def edge_betweenness(graph: "fx.Graph", **options: Any) -> tuple[Any, Any, str]:
    """Score each edge by the shortest paths that use it."""
    from factions.graph.layers import pooling

    table = fx.edge_betweenness(graph, **options)
    top = table.nlargest(_EDGES_SHOWN, "betweenness")
    paths = (
        f"'{options['length']}'"
        if options["length"]
        else "hops, setting aside weights"
        if graph.weighted
        else "hops"
    )
    title = f"Edge betweenness by {paths}: the top {len(top)} of {len(table):,}. -o writes them all."
    rows = top.to_string(index=False, formatters={"source": shown, "target": shown}) if len(top) else ""
    return table, table, "\n".join([graph.summary(), "", *pooling(graph), title, rows])


@click.command("explain-betweenness")
@click.option("--root", required=True, metavar="ID", help="The node to search from.")
@reads_graph
@gives_answer()
def explain_betweenness(graph: "fx.Graph", root: str) -> tuple[Any, Any, str]:
    """Work betweenness step by step from one root."""
    explanation = fx.explain_betweenness(graph, root)
    return explanation.edges, explanation, f"{graph.summary()}\n\n{explanation.summary()}"


COMMANDS = (edge_betweenness, explain_betweenness)
