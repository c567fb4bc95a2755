"""What a page can hold. Each limit trades what a reader can look up against a file that can be sent by mail."""

from factions.display.drawing.network import MOST_NODES
from factions.fitting.result import Result
from factions.graph.graph import Graph

MOST_GROUPS, MOST_LINKS_DRAWN, _MOST_EDGES_DRAWN = 5000, 20_000, 500_000
# A packed tie takes about 3 bytes, and a weight as much again, so these are some 5 MB and 1 MB.
_MOST_TIE_NUMBERS, _MOST_ATTRIBUTE_CELLS = 1_500_000, 200_000


def is_large(result: Result) -> bool:
    """Whether its groups are drawn in place of its nodes."""
    return result.graph.n_nodes > MOST_NODES or result.graph.n_edges > _MOST_EDGES_DRAWN


def holds_ties(graph: Graph) -> bool:
    return graph.n_edges * (1 + graph.weighted) <= _MOST_TIE_NUMBERS


def holds_parts(graph: Graph) -> bool:
    """Whether the ties of each layer and wave are held apart."""
    return 0 < sum(len(part.sources) for part in graph.parts) <= _MOST_EDGES_DRAWN


def holds_attributes(result: Result) -> bool:
    return not is_large(result) or result.graph.attributes.size <= _MOST_ATTRIBUTE_CELLS
