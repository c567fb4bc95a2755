"""The subcommands for betweenness and Girvan-Newman."""

from typing import Any

import click

import factions as fx
from factions.base.words import shown
from factions.cli.options import k_option, resumable, running
from factions.cli.output import check_outputs, gives_answer, gives_result, gives_table
from factions.cli.reading import reads_graph

_EDGES_SHOWN = 20
_length_option = click.option("--length", metavar="COLUMN", help="Measure paths by this column, not by hops.")


@click.command("girvan-newman")
@k_option
@click.option(
    "--recompute/--no-recompute", default=True, help="Score again after each removal.  [default: yes]"
)
@click.option("--threshold", type=float, help="Remove the edges that score this or more, instead of -k.")
@click.option("--max-removals", type=int, help="Stop after this many removals.")
@click.option("--removals", metavar="PATH", help="Write the edges in the order removed.")
@click.option("--cuts", metavar="PATH", help="Write the modularity of every cut.")
@_length_option
@running
@resumable
@reads_graph
@gives_result
def girvan_newman(graph: "fx.Graph", removals: str | None, cuts: str | None, **options: Any) -> "fx.Result":
    """Find communities by removing the busiest edges."""
    from factions.archive.exporting import TABLE_FORMATS, write_table

    tables = {name: path for name, path in (("removals", removals), ("cuts", cuts)) if path}
    check_outputs(tables.values(), TABLE_FORMATS)
    result = fx.girvan_newman(graph, **options)
    for name, path in tables.items():
        write_table(getattr(result, name), path)
    return result


@click.command("edge-betweenness")
@_length_option
@click.option("--samples", type=int, help="Estimate from this many roots, with standard errors.")
@running
@reads_graph
@gives_table
def edge_betweenness(graph: "fx.Graph", **options: Any) -> tuple[Any, Any, str]:
    """Score each edge by the shortest paths that use it."""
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
    return table, table, f"{graph.summary()}\n\n{title}\n{rows}"


@click.command("explain-betweenness")
@click.option("--root", required=True, help="The node to search from.")
@reads_graph
@gives_answer()
def explain_betweenness(graph: "fx.Graph", root: str) -> tuple[Any, Any, str]:
    """Work betweenness step by step from one root."""
    explanation = fx.explain_betweenness(graph, root)
    return explanation.edges, explanation, f"{graph.summary()}\n\n{explanation.summary()}"


COMMANDS = (girvan_newman, edge_betweenness, explain_betweenness)
