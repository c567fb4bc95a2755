"""Options that several subcommands share."""

import functools
import re
from collections.abc import Callable
from typing import Any

import click

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


def together(*decorators: Decorator) -> Decorator:
    return lambda command: functools.reduce(
        lambda inner, decorate: decorate(inner), reversed(decorators), command
    )


def group_count(text: str) -> int | range | str:
    if match := re.fullmatch(r"(\d+)(?:-|\.\.|:)(\d+)", text):
        if int(match[1]) > int(match[2]):
            raise click.BadParameter(
                f"A range of k starts with its smaller end: {match[2]}-{match[1]}, not {text}."
            )
        return range(int(match[1]), int(match[2]) + 1)
    if text != "auto" and not re.fullmatch(r"-?\d+", text):
        raise click.BadParameter(f"k must be a whole number, a range such as 2-8, or auto, not '{text}'.")
    return text if text == "auto" else int(text)


k_option = click.option(
    "-k",
    type=group_count,
    default="auto",
    metavar="K",
    help="Communities: a number, a range such as 2-8, or auto.",
)


def _prior(_: click.Context, __: click.Parameter, path: str | None) -> Any:
    if path is None:
        return None
    from factions.fitting.prior_files import read_prior

    return read_prior(path)


prior_option = click.option(
    "--prior", callback=_prior, metavar="PATH", help="What is already known: .toml or .csv."
)
running = together(
    click.option("--seed", default=0, help="Seed for the random choices.  [default: 0]"),
    click.option("--workers", type=int, help="Threads.  [default: the usable cores]"),
    click.option("--scheduler", "executor", metavar="ADDRESS", help="Spread the work over a Dask cluster."),
    click.option("--progress/--no-progress", default=None, help="Show progress.  [default: in a terminal]"),
)


def _checkpoint(_: click.Context, __: click.Parameter, path: str | None) -> str | None:
    if path is not None:
        from factions.cli.output import check_outputs

        check_outputs([path], None)  # so that no result overwrites it
    return path


resumable = together(
    click.option(
        "--checkpoint", callback=_checkpoint, metavar="PATH", help="Keep progress here, and resume from it."
    ),
    click.option("--time-limit", type=float, metavar="SECONDS", help="Then give the best result so far."),
)
