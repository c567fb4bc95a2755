"""The subcommands that work on saved results."""

from typing import Any

import click

import factions as fx
from factions.cli.options import ADJUSTMENTS, adjusted, flag, together, under
from factions.cli.output import check_outputs, gives_result, gives_table, say, table_options, table_paths
from factions.cli.reading import reads_ties, saved_result
from factions.cli.tracking import TRACKING_TABLES
from factions.methods.registry import OPTIONS

_TABLES = {name: text for options in OPTIONS.values() for name, text in options.tables} | TRACKING_TABLES
_OF_ONE_GROUPING = ("cut", "threshold", "listing", "align", "membership")
_ROWS_SHOWN = 20  # so that a table fits on a screen


def _load_fit(path: str) -> "fx.FittedResult":
    result = saved_result(path)
    if not isinstance(result, fx.FittedResult):
        raise fx.InputError(
            f"{path} holds no fitted model. Save a result of communities, sbm, mmsb, agm or bigclam."
        )
    return result


@click.command("load")
@click.argument("file", metavar="RESULT")
@together(*ADJUSTMENTS.values(), table_options(_TABLES))
@under(
    "Output",
    click.option("--methods", is_flag=True, help="Print a methods paragraph and its references instead."),
    click.option(
        "--list",
        "listing",
        type=click.Choice(["shared", "unassigned"]),
        help="Print the nodes in several communities, or in none, instead: one to a line.",
    ),
)
@gives_result
def load(
    file: str, cut: Any, threshold: float | None, methods: bool, listing: str | None, **tables: Any
) -> Any:
    """Show or export a result that --save wrote."""
    context = click.get_current_context()
    given = {name for name, value in context.params.items() if value not in (None, False, ())}
    if methods and given - {"file", "cut", "threshold", "methods"}:
        raise fx.InputError("--methods only prints the paragraph. Ask for other output in another command.")
    if listing and given - {"file", "cut", "threshold", "listing"}:
        raise fx.InputError("--list only prints the nodes. Ask for other output in another command.")
    paths, result = table_paths(_TABLES, tables), fx.load(file)
    if isinstance(result, fx.Tracking):
        method, unusable = "track", given & {*_TABLES, *_OF_ONE_GROUPING} - {*TRACKING_TABLES}
    else:
        method, unusable = result.options.method, set(paths).difference(dict(result.options.tables))
        for table, option in (
            ("effects", "given"),
            ("traits", "attributes"),
            ("attribute_trust", "attributes"),
        ):
            if table in paths and option not in result.options.attribute_sets:
                raise fx.InputError(f"{flag(table)} applies only to a fit with {flag(option)}.")
        result = adjusted(result, threshold, cut)
    for name in sorted(unusable):
        raise fx.InputError(
            f"{flag(name).replace('listing', 'list')} does not apply to a result of {flag(method)[2:]}."
        )
    if listing == "shared" and not isinstance(result, fx.OverlappingResult):
        raise fx.InputError("--list shared applies only to overlapping communities.")
    if methods:
        click.echo(result.methods())
        context.exit()
    if listing:
        if nodes := getattr(result, listing):
            say("\n".join(map(str, nodes)))
        context.exit()
    return result, paths


@click.command("score")
@click.argument("file", metavar="FOUND")
@click.argument("truth")
@click.option(
    "--covered-only/--all-nodes",
    default=None,
    help="Score only the nodes in a known group, or every node.  [default: those that the truth mentions]",
)
@under(
    "Output",
    click.option("--matches", metavar="PATH", help="Write each known and found group beside its best match."),
)
@gives_table
def score(file: str, truth: str, covered_only: bool | None, matches: str | None) -> tuple[Any, Any, str]:
    """Compare found groups with known ones.

    Each is a saved result, a table of node and group, or a file with one community to a line.
    """
    import pandas as pd

    from factions.archive.exporting import TABLE_FORMATS, write_table

    check_outputs([matches], TABLE_FORMATS)
    scores = fx.score(file, truth, covered_only=covered_only)
    if matches is not None:
        write_table(scores.matches, matches)
    return pd.DataFrame([scores.to_dict()]), scores, scores.summary()


@click.command("posterior")
@click.argument("file", metavar="RESULT")
@click.option("--draws", metavar="PATH", help="Write partitions drawn from the posterior: nodes by draws.")
@click.option("-n", type=int, help="The number of draws to write.  [default: 100]")
@click.option("--rivals", metavar="PATH", help="Write each node's group under each rival explanation.")
@click.option("--together", metavar="PATH", help="Write the chance that two nodes share a group.")
@click.option(
    "--node", "nodes", multiple=True, metavar="ID", help="Limit --together to these. May be repeated."
)
@click.option("--block-intervals", metavar="PATH", help="Write credible intervals for the block matrix.")
@click.option("--level", type=float, help="The probability that each interval holds.  [default: 0.9]")
@under(
    "Running",
    click.option("--workers", type=int, help="Threads for more draws.  [default: the usable cores]"),
    click.option("--scheduler", "executor", metavar="ADDRESS", help="A Dask cluster for more draws."),
)
@gives_table
def posterior(file: str, **options: Any) -> tuple[Any, Any, str]:
    """Show the posterior over k of a saved sbm or communities.

    Its options write the other things that follow from the posterior.
    """
    from factions.archive.exporting import TABLE_FORMATS, write_table
    from factions.fitting.posterior.sampled import SampledResult

    given = {name: value for name, value in options.items() if value not in (None, ())}
    settings = {
        "draws": ("n", "workers", "executor"),
        "together": ("nodes",),
        "block_intervals": ("level",),
        "rivals": (),
    }
    for table, names in settings.items():
        for name in (name for name in names if name in given and table not in given):
            flag = {"n": "-n", "nodes": "--node", "executor": "--scheduler"}.get(name, f"--{name}")
            raise fx.InputError(f"{flag} applies only to --{table.replace('_', '-')}.")
    check_outputs(map(given.get, settings), TABLE_FORMATS)
    result = saved_result(file)
    if not isinstance(result, SampledResult):
        raise fx.InputError(
            f"{result.options.method} has no posterior over partitions. Use sbm or communities."
        )
    for table, names in settings.items():
        if table in given:
            own = {name: given[name] for name in names if name in given}
            write_table(result._table_for_file(table, **own), given[table])
    shares = result.k_posterior.reset_index()
    return shares, shares, shares.to_string(index=False, float_format="{:.3f}".format)


@click.command("predict")
@click.argument("saved", metavar="RESULT")
@click.option("--attributes", metavar="PATH", help="Those of the new nodes, if attributes informed the fit.")
@reads_ties
@gives_table
def predict(ties: tuple[str, dict[str, Any]], saved: str, attributes: str | None) -> tuple[Any, Any, str]:
    """Place new nodes in a saved fit's groups, from their ties."""
    from factions.base.words import counted

    placed = _load_fit(saved).predict(ties[0], attributes, **ties[1])
    table = placed.reset_index()
    shown = placed.iloc[:_ROWS_SHOWN].to_string(float_format="{:.3f}".format, max_cols=_ROWS_SHOWN)
    rest = ["Write them all with -o."] * (max(placed.shape) > _ROWS_SHOWN)
    return table, table, "\n".join([f"Memberships of {counted(len(placed), 'new node')}:", shown, *rest])


@click.command("edge-probability")
@click.argument("saved", metavar="RESULT")
@click.option(
    "--pair",
    "pairs",
    nargs=2,
    multiple=True,
    required=True,
    metavar="ID ID",
    help="Two nodes. May be repeated.",
)
@gives_table
def edge_probability(saved: str, pairs: tuple[tuple[str, str], ...]) -> tuple[Any, Any, str]:
    """Give the chance of a tie in some pairs, under a saved fit."""
    import pandas as pd

    table = pd.DataFrame(pairs, columns=["source", "target"])
    table["probability"] = _load_fit(saved).edge_probability(pairs)
    return table, table, table.to_string(index=False, float_format="{:.3g}".format)


COMMANDS = (load, posterior, score, predict, edge_probability)
