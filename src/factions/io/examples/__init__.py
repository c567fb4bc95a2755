"""Small networks that ship with the package, each with its credit."""

import json
from dataclasses import replace
from importlib import resources

from factions.base.errors import one_of
from factions.graph.graph import Graph, Origin
from factions.io.reading import read

_FOLDER = resources.files(__name__)


def example(name: str) -> Graph:
    """A bundled network: "textbook", "karate", "lesmis" or "sampson". Its summary gives the source.

    >>> import factions as fx
    >>> fx.example("karate")
    <Graph: 34 nodes, 78 edges, undirected, unweighted>
    """
    one_of(
        "example", name, sorted(file.name[:-5] for file in _FOLDER.iterdir() if file.name.endswith(".json"))
    )
    record = json.loads((_FOLDER / f"{name}.json").read_text(encoding="utf-8"))
    graph = read(record["edges"], directed=record["directed"])
    origin = Origin(f"the {name} example", (record["credit"],), weight_column=graph.origin.weight_column)
    if "groups" not in record:
        return replace(graph, origin=origin)
    group_of = {node: group for group, nodes in record["groups"].items() for node in nodes}
    truth = {node: group_of[node] for node in graph.nodes}
    attributes = graph.attributes.assign(**{record["grouping"]: list(truth.values())}).reset_index(drop=True)
    return replace(graph, origin=origin, known_groups=truth, node_columns=attributes)
