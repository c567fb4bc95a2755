"""The subcommands that ask how far to trust a grouping or a fit."""

from typing import Any

import click

import factions as fx
from factions.cli.options import k_option, one_or_all, running
from factions.cli.output import gives_answer, gives_table
from factions.cli.reading import reads_graph, reads_result_or_graph, saved_result

Answer = tuple[Any, Any, str]


@click.command("assess")
@click.option(
    "--groups",
    multiple=True,
    required=True,
    metavar="NAME",
    help="A node attribute, or a file of node and value. Repeat it to rank several. "
    "NAME:number or NAME:category says how to take its numbers.",
)
@click.option(
    "--given",
    multiple=True,
    metavar="NAME",
    help="A node attribute, or a file of them, to account for first. Repeat it for several.",
)
@click.option(
    "--permutations",
    type=int,
    metavar="N",
    help="The most shuffles to try.  [default: 999; more in a long ranking]",
)
@click.option("--methods", is_flag=True, help="Print a paragraph for a paper, in place of the summary.")
@running
@reads_graph
@gives_answer(report=True)
def assess(
    graph: "fx.Graph", groups: tuple[str, ...], given: tuple[str, ...], methods: bool, **options: Any
) -> Answer:
    """Test whether a grouping or a number explains the ties."""
    found = fx.assess(graph, one_or_all(groups), given=one_or_all(given), **options)
    return found.table, found, found.methods() if methods else found.summary()


@click.command("stability")
@click.argument("file", metavar="RESULT")
@click.option("--runs", type=int, help="Refits of each kind.  [default: 10, fewer on large networks]")
@running
@gives_answer()
def stability(file: str, **options: Any) -> Answer:
    """Refit a saved result with other seeds and fewer edges."""
    found = fx.stability(saved_result(file), **options)
    return found.nodes, found, found.summary()


@click.command("compare")
@k_option
@click.option("--criterion", default="auto", metavar="auto|cv|bic", help="How each model chooses k.")
@running
@reads_graph
@gives_answer(report=True)
def compare(graph: "fx.Graph", **options: Any) -> Answer:
    """Score the models on the same held-out pairs."""
    found = fx.compare(graph, **options)
    return found.table, found, found.summary()


@click.command("check-fit")
@click.argument("file", metavar="RESULT")
@click.option("--draws", type=int, help="Networks to draw.  [default: 100, fewer on large networks]")
@running
@gives_answer()
def check_fit(file: str, **options: Any) -> Answer:
    """Check a saved fit against networks drawn from it."""
    found = fx.check_fit(saved_result(file), **options)
    return found.table, found, found.summary()


@click.command("suggest-edges")
@click.option("--top", default=20, help="How many pairs in all.  [default: 20]")
@click.option("--per-node", type=int, help="How many pairs for each node, in place of --top.")
@click.option(
    "--node", "named", multiple=True, metavar="ID", help="Only this node's pairs. Repeat it for several."
)
@click.option("--missing", default=0.1, help="The share of true ties taken to be missing.  [default: 0.1]")
@running
@reads_result_or_graph
@gives_table
def suggest_edges(subject: "fx.Result | fx.Graph", named: tuple[str, ...], **options: Any) -> Answer:
    """List the likeliest missing ties of a network or a saved fit."""
    from factions.base.words import percent, shown
    from factions.evaluate.common import table_lines

    table = fx.suggest_edges(subject, nodes=named or None, **options)
    if not len(table):
        return table, table, "Found no pair without a recorded tie."
    source, target, chance = (
        table[name].iloc[table["probability"].argmax()] for name in ("source", "target", "probability")
    )
    lines = [
        f"The likeliest missing tie is '{shown(source)}' to '{shown(target)}', with a chance of {percent(chance)}.",
        f"The likeliest pairs without a recorded tie, if {100 * options['missing']:g}% of ties are missing. "
        "The probability is the chance that the pair is really tied:",
        *table_lines(table),
    ]
    return table, table, "\n".join(lines)


COMMANDS = (assess, stability, compare, check_fit, suggest_edges)
