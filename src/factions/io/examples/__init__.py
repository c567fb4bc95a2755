"""Small networks that ship with the package, each with its credit."""

import json
from dataclasses import replace
from importlib import resources
from typing import Literal, get_args

from factions.base.errors import one_of
from factions.graph.data import Origin
from factions.graph.graph import Graph
from factions.graph.notes import note
from factions.io.reading import read

Example = Literal["karate", "lesmis", "sampson", "textbook"]


def example(name: Example) -> Graph:
    """Load a small network that ships with the package.

    Parameters
    ----------
    name : {"karate", "lesmis", "sampson", "textbook"}
        Zachary's karate club, the characters of Les Miserables, Sampson's monks, or seven nodes to work by hand.

    Returns
    -------
    Graph
        Its summary gives the source. The club and the monks have their published groups as `truth`.

    Examples
    --------
    >>> import factions as fx
    >>> fx.example("karate")
    <Graph: 34 nodes, 78 edges, undirected, unweighted>
    """
    one_of("example", name, get_args(Example))
    record = json.loads((resources.files(__name__) / f"{name}.json").read_text(encoding="utf-8"))
    graph = read(record["edges"], directed=record["directed"])
    credit = note("quoted", text=record["credit"])
    origin = Origin(f"the {name} example", (credit,), weight_column=graph.origin.weight_column, example=name)
    if "groups" not in record:
        return replace(graph, origin=origin)
    group_of = {node: group for group, nodes in record["groups"].items() for node in nodes}
    truth = {node: group_of[node] for node in graph.nodes}
    attributes = graph.attributes.assign(**{record["grouping"]: list(truth.values())}).reset_index(drop=True)
    return replace(graph, origin=origin, known_groups=truth, node_columns=attributes)
