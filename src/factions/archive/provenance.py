"""How a graph was read: as sentences for a paper, and as the call that reads it again."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path

import numpy as np

from factions.archive.calls import Call, not_default
from factions.base.words import counted, listed, shown
from factions.graph.graph import Graph
from factions.io.options import shell_words
from factions.io.reading import read

_TRIMMING = ("min_weight", "min_degree", "largest_component")
# In the order in which `read` and the shell apply them.
_STEPS = {
    "weight": ".unweighted()",
    "directed": ".undirected()",
    "min_weight": ".with_min_weight({!r})",
    "min_degree": ".with_min_degree({!r})",
    "largest_component": ".largest_component()",
}


def data_account(graph: Graph) -> Iterator[str]:
    origin = graph.origin
    kind = f"{'a directed' if graph.directed else 'an undirected'}, {'' if graph.weighted else 'un'}weighted"
    isolated = int((graph.degrees == 0).sum())
    nodes = counted(graph.n_nodes, "node") + (f" ({isolated:,} isolated)" if isolated else "")
    source = f", read from {shown(origin.name, 200)}" if origin.path or origin.checksum else ""
    if origin.example:
        source = f", the software's {origin.example} example"
    checksum = f" (SHA-256 {origin.checksum})" if origin.checksum else ""
    yield f"We analysed {kind} network of {nodes} and {counted(graph.n_edges, 'edge')}{source}{checksum}."
    if graph.side_of is not None:
        sizes = zip(np.bincount(graph.side_of, minlength=2), graph.side_names, strict=True)
        yield f"It had two modes: {' and '.join(f'{n:,} of {shown(name)!r}' for n, name in sizes)}."
    if graph.layers:
        yield f"Its ties were of {counted(len(graph.layers), 'relation')}: {listed(graph.layers)}."
    if graph.times:
        yield f"They were recorded in {counted(len(graph.times), 'wave')}: {listed(graph.times)}."
    if changes := [finding.change for finding in origin.findings if finding.change]:
        yield f"It was prepared as follows: {'; '.join(changes)}."


def reading_options(graph: Graph) -> Call:
    """One Python expression for the graph, and the shell's words for it."""
    origin, call, example = graph.origin, Call(), graph.origin.example
    if not (example or origin.path):
        call = Call(["graph"], ["GRAPH", *["--directed"] * graph.directed])
        call.note_supplied("graph")
        return call
    options = not_default(read, origin.options)
    # From the first step that trims the graph, order matters. Options are kept in the order applied.
    first = next((place for place, name in enumerate(options) if name in _TRIMMING), len(options))
    steps = {name: options.pop(name) for name in list(options)[0 if example else first :] if name in _STEPS}
    if origin.weight_column and not graph.weighted and "weight" not in options:
        steps["weight"] = None
    file = Path(origin.path or "").name
    call.shell = ["--example", example] if example else ["./" * file.startswith("-") + file]
    for name, value in options.items():
        call.python.append(f"{name}={(str(value) if isinstance(value, date) else value)!r}")
        call.shell += shell_words(name, value)
    if "nodes" not in options and origin.has_roster:
        call.python_notes.append("If the roster is not part of this file, supply it as nodes=.")
        call.shell_notes.append("If the roster is not part of this file, supply it with --nodes.")
    start = f"fx.example({example!r})" if example else f"fx.read({', '.join([repr(file), *call.python])})"
    call.python = [start + "".join(_STEPS[name].format(value) for name, value in steps.items())]
    call.shell += [word for name, value in steps.items() for word in shell_words(name, value)]
    ordered = [name for name in steps if name != "weight"]
    if ordered != [name for name in _STEPS if name in ordered] or {"weight", "min_weight"} <= set(steps):
        call.shell_notes.append("Only Python can prepare the network in the order that this run did.")
    return call
