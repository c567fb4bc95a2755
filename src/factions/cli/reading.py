"""FILE, --example and the options that say how to read a network."""

import functools
from collections.abc import Callable
from typing import Any

import click

import factions as fx
from factions.cli.options import Command, Heading, together, under

# By heading, and by their names in `read`: each option's flags, the value that it takes, and its help.
_SECTIONS: dict[Heading, dict[str, tuple[str, str | None, str]]] = {
    "Reading": {
        "nodes": ("--nodes", "PATH", "A roster: a table of nodes and their attributes."),
        "node_id": ("--node-id", "COLUMN", "The roster's column of ids."),
        "responded": ("--responded", "COLUMN|none", "The roster's column that says who answered."),
        "directed": ("--directed/--undirected", None, "Whether ties have a direction."),
        "two_mode": ("--two-mode/--one-mode", None, "Whether sources and targets are two kinds of node."),
        "source": ("--source", "COLUMN", "The column of sources: a name, or a number from 1."),
        "target": ("--target", "COLUMN", "The column of targets. Repeat it for several."),
        "split": ("--split", "MARK|none", "The mark between several targets in one cell."),
        "repeats": ("--repeats", "merge|count", "'count' turns repeated rows into weights."),
        "weight": ("--weight", "COLUMN", "The column of tie strengths."),
    },
    "Reading: layers and waves": {
        "relation": ("--relation", "COLUMN|none", "The column that gives each tie's layer."),
        "layer": (
            "--layer",
            "NAME",
            "A relation, sheet or packed file to read, by name or number. Repeat it for several.",
        ),
        "time": (
            "--time",
            "COLUMN|none|layers",
            "The column of wave numbers or dates. 'layers' makes waves of those.",
        ),
        "period": ("--period", "day|week|month|quarter|year", "The length of a wave."),
        "since": ("--since", "WAVE|DATE", "The first wave or date to keep, such as 2024-03."),
        "until": ("--until", "WAVE|DATE", "The last wave or date to keep."),
        "day_first": ("--day-first/--month-first", None, "How to read a date such as 01/02/2024."),
    },
    "Reading: the file's form": {
        "format": (
            "--format",
            "NAME",
            "edges, matrix, nodes, adjacency, sif, gml, graphml, gexf, pajek, dl, mtx, gdf, tgf, metis.",
        ),
        "separator": ("--separator", "MARK|tab|space", "What lies between columns."),
        "header": ("--header/--no-header", None, "Whether the first row names the columns."),
        "comments": ("--comments/--no-comments", None, "Whether lines that start with # or % are comments."),
        "decimal": ("--decimal", ".|,", "The decimal mark."),
        "encoding": ("--encoding", "NAME", "The text encoding, such as cp1251."),
        "blanks": ("--blanks", "zero|unobserved", "What a matrix's blank cells are."),
    },
}
_READING = [name for section in _SECTIONS.values() for name in section]
_REPEATABLE = ("target", "layer")
_WORDS = {
    ("responded", "none"): None,
    ("split", "none"): False,
    ("relation", "none"): False,
    ("time", "none"): False,
    ("time", "layers"): True,
}


def _read_graph(file: str | None, example: Any, options: dict[str, Any], **trimming: Any) -> "fx.Graph":
    from factions.graph.preparing import prepare
    from factions.io.options import refuse_unused

    if (file is None) == (example is None):
        raise fx.InputError("Give either a FILE or --example NAME, such as --example karate.")
    if example is None:
        return fx.read(file, **options, **trimming)
    graph = fx.example(example)
    refuse_unused(
        options, ["directed"] if graph.directed or not options.get("directed") else [], graph.origin.name
    )
    graph = graph.unweighted() if "weight" in options else graph
    graph = graph.undirected() if options.get("directed") is False else graph
    return prepare(graph, **trimming)


def saved_result(file: str) -> "fx.Result":
    from factions.archive.saving import load_result

    return load_result(file)


def _read_result_or_graph(file: str | None, example: Any, options: dict[str, Any], **trimming: Any) -> Any:
    from factions.io.groups import is_archive

    if file is None or example is not None or not (file.endswith(".factions") or is_archive(file)):
        return _read_graph(file, example, options, **trimming)
    if options or any(value is not None and value is not False for value in trimming.values()):
        raise fx.InputError(
            f"{file} is a saved result, which holds its network. Leave out the reading options."
        )
    return saved_result(file)


def reads_result_or_graph(command: Command) -> Command:
    """Like `reads_graph`, where FILE may also be a saved result."""
    return reads_graph(command, _read_result_or_graph)


_reading_options = together(
    *(
        under(
            heading, click.option(flags, default=None, multiple=name in _REPEATABLE, metavar=value, help=text)
        )
        for heading, section in _SECTIONS.items()
        for name, (flags, value, text) in section.items()
    ),
    under("Reading", click.option("--unweighted", is_flag=True, help="Ignore tie strengths.")),
)


def _take_options(arguments: dict[str, Any]) -> dict[str, Any]:
    """Remove the reading options from a command's arguments, and give those that were set as `read` takes them."""
    options = {name: value for name in _READING if (value := arguments.pop(name)) not in (None, ())}
    options |= {name: value[0] for name, value in options.items() if name in _REPEATABLE and len(value) == 1}
    options |= {name: meaning for (name, word), meaning in _WORDS.items() if options.get(name) == word}
    if (unweighted := arguments.pop("unweighted")) and "weight" in options:
        raise fx.InputError("Give --weight or --unweighted, not both.")
    return options | ({"weight": None} if unweighted else {})


def reads_ties(command: Command) -> Command:
    """Replace TIES and the reading options by one argument, the path and the options, for the library to read."""

    @together(click.argument("ties"), _reading_options)
    @functools.wraps(command)
    def run(ties: str, **arguments: Any) -> Any:
        options = _take_options(arguments)
        return command((ties, options), **arguments)

    return run


def reads_graph(command: Command, read: Callable[..., Any] = _read_graph) -> Command:
    """Replace FILE, --example and the reading options by one `graph` argument."""

    @together(
        click.argument("file", required=False),
        under(
            "Reading",
            click.option(
                "--example",
                metavar="NAME",
                help="A bundled network instead of FILE: karate, lesmis, sampson or textbook.",
            ),
        ),
        _reading_options,
        under(
            "Reading",
            click.option("--min-weight", type=float, help="Drop weaker ties."),
            click.option("--min-degree", type=int, help="Drop nodes until each has so many ties."),
            click.option("--largest-component", is_flag=True, help="Keep only the largest component."),
        ),
    )
    @functools.wraps(command)
    def run(file: str | None, example: str | None, **arguments: Any) -> Any:
        options = _take_options(arguments)
        trimming = {name: arguments.pop(name) for name in ("min_weight", "min_degree", "largest_component")}
        return command(read(file, example, options, **trimming), **arguments)

    return run
