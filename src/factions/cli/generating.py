"""The subcommands that draw networks from models."""

import functools
from pathlib import Path
from typing import Any

import click

import factions as fx
from factions.cli.options import Command, prior_option, together, under
from factions.cli.output import check_outputs


@click.group()
def generate() -> None:
    """Draw a network with known groups from a model."""


def draws_network(command: Command, takes_prior: bool = True) -> Command:
    """For a command that returns a model."""

    @together(
        click.option("-n", "--nodes", "n", default=1000, show_default=True, help="The number of nodes."),
        click.option("-k", default=4, show_default=True, help="The number of groups."),
        click.option(
            "--mean-degree", default=20.0, show_default=True, help="Ties per node; if directed, sent."
        ),
        *[prior_option] * takes_prior,
        under(
            "Running",
            click.option("--seed", default=0, show_default=True, help="Seed for the random choices."),
        ),
        under(
            "Output",
            click.option(
                "-o",
                "--output",
                required=True,
                metavar="PATH",
                help="The network, in the format of its extension.",
            ),
            click.option(
                "--truth",
                "truth_file",
                metavar="PATH",
                help="The groups.  [default: beside it, as NAME-truth]",
            ),
            click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a summary."),
        ),
    )
    @functools.wraps(command)
    def run(seed: int, output: str, truth_file: str | None, as_json: bool, **options: Any) -> None:
        from factions.archive.exporting import (
            NETWORK_FORMATS,
            TABLE_FORMATS,
            to_json,
            write_network,
            write_table,
        )

        check_outputs([output], NETWORK_FORMATS)
        suffix = Path(output).suffix if Path(output).suffix in TABLE_FORMATS else ".csv"
        truth_file = truth_file or str(Path(output).with_name(f"{Path(output).stem}-truth{suffix}"))
        check_outputs([truth_file], TABLE_FORMATS)
        stated = options.get("prior") and (options["prior"].matrix_size or options["prior"].k)
        if (
            stated
            and click.get_current_context().get_parameter_source("k") == click.core.ParameterSource.DEFAULT
        ):
            options["k"] = (
                len(stated)
                if isinstance(stated, list)
                else stated
                if isinstance(stated, int)
                else max(stated)
            )
        model = command(**options, seed=seed)
        graph = model.sample(seed)
        write_network(graph, output)
        write_table(model.truth_table(), truth_file)
        facts = {"n_nodes": graph.n_nodes, "n_edges": graph.n_edges, "notes": graph.origin.notes}
        text = f"Drew {graph.summary().removeprefix('Read ')}\nWrote {output} and {truth_file}."
        click.echo(to_json(facts | {"network": output, "truth": truth_file}) if as_json else text)

    return run


_pattern_options = together(
    click.option(
        "--pattern",
        default="assortative",
        metavar="assortative|disassortative|ordered|core-periphery",
        show_default=True,
        help="Which groups are most closely tied.",
    ),
    click.option("--contrast", default=10.0, show_default=True, help="The highest block over the lowest."),
    click.option("--directed", is_flag=True, help="Give ties a direction."),
)


@generate.command("sbm")
@_pattern_options
@click.option("--gap", type=float, help="c_in - c_out, in place of a pattern and a contrast.")
@click.option(
    "--family",
    default="bernoulli",
    metavar="bernoulli|poisson|normal|lognormal",
    show_default=True,
    help="How ties and their weights are drawn.",
)
@click.option(
    "--degree-spread", default=0.0, help="The standard deviation of log propensities.  [default: 0]"
)
@draws_network
def generate_sbm(gap: float | None, pattern: Any, contrast: float, **options: Any) -> Any:
    """Equal groups with a block pattern."""
    if gap is None:
        return fx.models.planted_sbm(pattern=pattern, contrast=contrast, **options)
    source = click.get_current_context().get_parameter_source
    if any(source(name) != click.core.ParameterSource.DEFAULT for name in ("pattern", "contrast")):
        raise fx.InputError("--gap sets the pattern and the contrast, so leave those out.")
    return fx.models.planted_partition(gap=gap, **options)


@generate.command("mmsb")
@_pattern_options
@click.option(
    "--alpha", default=0.1, show_default=True, help="The Dirichlet parameter: higher is more mixed."
)
@click.option("--sparsity", default=0.0, help="The share of ties that go unrecorded.  [default: 0]")
@draws_network
def generate_mmsb(**options: Any) -> Any:
    """Nodes that mix roles, with a block pattern."""
    return fx.models.planted_mmsb(**options)


_cover_options = together(
    click.option(
        "--overlap", default=0.3, show_default=True, help="A node's mean memberships beyond its first."
    ),
    click.option(
        "--size-spread", default=0.3, show_default=True, help="The standard deviation of log sizes."
    ),
    click.option("--background", default=0.05, show_default=True, help="The share of ties in no community."),
)


@generate.command("agm")
@_cover_options
@draws_network
def generate_agm(**options: Any) -> Any:
    """Overlapping communities with yes-or-no members."""
    return fx.models.planted_agm(**options)


@generate.command("bigclam")
@_cover_options
@draws_network
def generate_bigclam(**options: Any) -> Any:
    """Overlapping communities with graded members."""
    return fx.models.planted_bigclam(**options)


@generate.command("waves")
@click.option("--waves", "n_waves", default=6, show_default=True, help="The number of waves.")
@click.option("--moving", default=0.05, show_default=True, help="The chance that a node moves, at each step.")
@click.option(
    "--event",
    "events",
    type=(int, str),
    multiple=True,
    metavar="WAVE KIND",
    help="A split, merge, birth, end or reshuffle at that wave. May be repeated.",
)
@click.option("--absent", default=0.0, show_default=True, help="The chance that a node misses a wave.")
@click.option("--lasting", default=0.0, show_default=True, help="The chance that a tie is carried over.")
@click.option("--contrast", default=10.0, show_default=True, help="The rate inside groups over that between.")
@click.option("--directed", is_flag=True, help="Give ties a direction.")
@click.option(
    "--degree-spread", default=0.0, show_default=True, help="The standard deviation of log propensities."
)
@functools.partial(draws_network, takes_prior=False)
def generate_waves(events: tuple[tuple[int, Any], ...], **options: Any) -> Any:
    """Waves in which nodes move between dense groups."""
    if len(dict(events)) < len(events):
        raise fx.InputError("Give at most one --event for each wave.")
    return fx.models.planted_waves(events=dict(events), **options)


COMMANDS = (generate,)
