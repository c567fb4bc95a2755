"""Options that several subcommands share."""

import functools
import re
from collections.abc import Callable
from typing import Any

import click

import factions as fx

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


def together(*decorators: Decorator) -> Decorator:
    return lambda command: functools.reduce(
        lambda inner, decorate: decorate(inner), reversed(decorators), command
    )


def group_count(text: str) -> int | range | str:
    if match := re.fullmatch(r"(\d+)(?:-|\.\.|:)(\d+)", text):
        if int(match[1]) > int(match[2]):
            raise fx.InputError(
                f"A range of k starts with its smaller end: {match[2]}-{match[1]}, not {text}."
            )
        return range(int(match[1]), int(match[2]) + 1)
    if text != "auto" and not re.fullmatch(r"-?\d+", text):
        raise fx.InputError(f"k must be a whole number, a range such as 2-8, or auto, not '{text}'.")
    return text if text == "auto" else int(text)


k_option = click.option(
    "-k",
    type=group_count,
    default="auto",
    metavar="K",
    help="Communities: a number, a range such as 2-8, or auto.",
)


def _prior(context: click.Context, _: click.Parameter, path: str | None) -> Any:
    if path is None:
        return None
    from factions.io.priors import read_prior

    context.meta["prior_file"] = path  # so that no output overwrites it
    return read_prior(path)


prior_option = click.option(
    "--prior", callback=_prior, metavar="PATH", help="What is already known: .toml or .csv."
)
running = together(
    click.option("--seed", default=0, help="Seed for the random choices.  [default: 0]"),
    click.option("--workers", type=int, help="Threads.  [default: the usable cores]"),
    click.option("--progress/--no-progress", default=None, help="Show progress.  [default: in a terminal]"),
)
_READING = {
    "directed": ("--directed/--undirected", "Whether ties have a direction."),
    "source": ("--source", "The column of sources: a name, or a number from 1."),
    "target": ("--target", "The column of targets."),
    "weight": ("--weight", "The column of tie strengths."),
    "repeats": ("--repeats", "'count' turns repeated rows into weights."),
    "separator": ("--separator", "One character, 'tab' or 'space'."),
    "header": ("--header/--no-header", "Whether the first row names the columns."),
    "comments": ("--comments/--no-comments", "Whether lines that start with # or % are comments."),
    "decimal": ("--decimal", "The decimal mark: . or ,"),
    "encoding": ("--encoding", "The text encoding, such as cp1251."),
}


def _read_graph(
    file: str | None, example: str | None, unweighted: bool, options: dict[str, Any]
) -> "fx.Graph":
    if (file is None) == (example is None):
        raise fx.InputError("Give either a FILE or --example NAME, such as --example karate.")
    if unweighted and "weight" in options:
        raise fx.InputError("Give --weight or --unweighted, not both.")
    if example is None:
        return fx.read(file, **(options | {"weight": None} if unweighted else options))
    if options:
        raise fx.InputError(f"--{next(iter(options))} applies to a FILE, not to an example.")
    return fx.example(example).unweighted() if unweighted else fx.example(example)


def reads_graph(command: Command) -> Command:
    """Replace FILE, --example and the reading options by one `graph` argument."""

    @together(
        click.argument("file", required=False),
        click.option("--example", metavar="NAME", help="A bundled network, such as karate, instead of FILE."),
        *(click.option(flags, default=None, help=text) for flags, text in _READING.values()),
        click.option("--unweighted", is_flag=True, help="Ignore tie strengths."),
    )
    @functools.wraps(command)
    def run(file: str | None, example: str | None, unweighted: bool, **arguments: Any) -> Any:
        options = {name: value for name in _READING if (value := arguments.pop(name)) is not None}
        return command(_read_graph(file, example, unweighted, options), **arguments)

    return run
