"""Options that several subcommands share."""

import functools
import re
from collections.abc import Callable
from typing import Any, Literal, get_args
from weakref import WeakKeyDictionary

import click

from factions.base.errors import InputError
from factions.base.notices import quietly

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]
Heading = Literal["Reading", "Reading: layers and waves", "Reading: the file's form", "Output", "Running"]
HEADINGS = get_args(Heading)
_headings: WeakKeyDictionary[click.Parameter, Heading] = WeakKeyDictionary()


def together(*decorators: Decorator) -> Decorator:
    return lambda command: functools.reduce(
        lambda inner, decorate: decorate(inner), reversed(decorators), command
    )


def under(heading: Heading, *decorators: Decorator) -> Decorator:
    """Like `together`, for options that --help lists under this heading."""

    def parameters(command: Command) -> list[click.Parameter]:
        is_built = isinstance(command, click.Command)
        return list(getattr(command, "params" if is_built else "__click_params__", []))

    def decorate(command: Command) -> Command:
        n_earlier, command = len(parameters(command)), together(*decorators)(command)
        _headings.update(dict.fromkeys(parameters(command)[n_earlier:], heading))
        return command

    return decorate


def heading_of(option: click.Parameter) -> Heading | None:
    return _headings.get(option)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def group_count(text: str) -> int | range | tuple[int, int] | str:
    if match := re.fullmatch(r"(\d+), ?(\d+)", text):
        return int(match[1]), int(match[2])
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
    help="Communities: a number, a range such as 2-8, or auto. For a block model's two sides: 3,4.",
)


def _prior(_: click.Context, __: click.Parameter, path: str | None) -> Any:
    if path is None:
        return None
    from factions.priors.files import read_prior

    return read_prior(path)


prior_option = click.option(
    "--prior", callback=_prior, metavar="PATH", help="What is already known: .toml or .csv."
)
running = under(
    "Running",
    click.option("--seed", default=0, help="Seed for the random choices.  [default: 0]"),
    click.option("--workers", type=int, help="Threads.  [default: the usable cores]"),
    click.option("--scheduler", "executor", metavar="ADDRESS", help="Spread the work over a Dask cluster."),
    click.option("--progress/--no-progress", default=None, help="Show progress.  [default: in a terminal]"),
)


def one_or_all(names: tuple[str, ...]) -> str | tuple[str, ...]:
    return names[0] if len(names) == 1 else names


def _checkpoint(context: click.Context, _: click.Parameter, path: str | None) -> str | None:
    if path is not None:
        context.obj.claim(path)  # so that no result overwrites it
    return path


_TIME_LIMIT = click.option(
    "--time-limit", type=float, metavar="SECONDS", help="Then give the best result so far."
)
time_limited = under("Running", _TIME_LIMIT)
resumable = under(
    "Running",
    click.option(
        "--checkpoint", callback=_checkpoint, metavar="PATH", help="Keep progress here, and resume from it."
    ),
    _TIME_LIMIT,
)


ADJUSTMENTS = {
    "threshold": click.option(
        "--threshold",
        type=click.FloatRange(0, 1),
        metavar="SHARE",
        help="The least membership that makes a node a member.",
    ),
    "cut": click.option("--cut", type=group_count, metavar="K", help="Cut the same hierarchy at another k."),
}


def adjusted(result: Any, threshold: float | None = None, cut: Any = None) -> Any:
    for name, value in (("threshold", threshold), ("cut", cut)):
        if value is not None and name not in result.options.adjustments:
            raise InputError(
                f"--{name} does not apply to a result of {result.options.method.replace('_', '-')}."
            )
    result = result if threshold is None else result.with_threshold(threshold)
    return result if cut is None else result.cut(cut)


def _be_quiet(context: click.Context, _: click.Parameter, quiet: bool) -> None:
    context.with_resource(quietly(quiet))


quiet_option = under(
    "Running",
    click.option(
        "-q",
        "--quiet",
        is_flag=True,
        is_eager=True,
        expose_value=False,
        callback=_be_quiet,
        help="Print nothing on standard error, unless it fails.",
    ),
)
