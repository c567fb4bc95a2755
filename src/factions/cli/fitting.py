"""The subcommands that fit models."""

import functools
from typing import Any

import click

import factions as fx
from factions.cli.options import Command, k_option, reads_graph, running, together
from factions.cli.output import gives_result
from factions.cli.results import groups_in, threshold_option


def fits_model(command: Command) -> Command:
    """The options that every fit takes."""

    @together(
        k_option,
        click.option("--start", metavar="PATH", help="Begin from a saved result or a file of groups."),
        click.option("--unobserved", metavar="PATH", help="A file of pairs that were never measured."),
        click.option("--restarts", type=int, help="Independent searches.  [default: more on small networks]"),
        running,
        reads_graph,
        gives_result,
    )
    @functools.wraps(command)
    def run(graph: "fx.Graph", start: str | None, unobserved: str | None, **options: Any) -> Any:
        from factions.io.groups import read_unobserved

        missing = read_unobserved(unobserved) if unobserved else None
        return command(graph, start=groups_in(start) if start else None, unobserved=missing, **options)

    return run


@click.command("sbm")
@click.option("--family", default="auto", help="bernoulli, poisson, normal, lognormal or auto.")
@click.option("--degree-corrected/--no-degree-corrected", default=None, help="[default: auto]")
@click.option("--structure", default="auto", help="general, assortative or auto.")
@fits_model
def sbm(graph: "fx.Graph", degree_corrected: bool | None, **options: Any) -> "fx.Result":
    """Find groups with the same pattern of ties."""
    return fx.sbm(graph, degree_corrected="auto" if degree_corrected is None else degree_corrected, **options)


@click.command("agm")
@fits_model
def agm(graph: "fx.Graph", **options: Any) -> "fx.Result":
    """Find overlapping communities, with yes-or-no members."""
    return fx.agm(graph, **options)


@click.command("bigclam")
@threshold_option
@fits_model
def bigclam(graph: "fx.Graph", threshold: float | None, **options: Any) -> "fx.Result":
    """Find overlapping communities, with graded members."""
    result = fx.bigclam(graph, **options)
    return result if threshold is None else result.with_threshold(threshold)


COMMANDS = (sbm, agm, bigclam)
