"""Splitting the nodes into classes within which none is tied to another.

Nodes of one class do not see each other's updates, so threads can share a class and still give exactly what
one thread would, visiting its nodes in turn.
"""

import numpy as np

from factions.base.arrays import Ints, members_by_label
from factions.jit.kernel import kernel
from factions.methods.mmsb.updates import Pairs


@kernel
def _colour(start: Ints, stop: Ints, neighbour: Ints, colour: Ints, barred_by: Ints) -> None:
    """Give each node the first colour, from 1, that no neighbour has."""
    for node in range(len(colour)):
        for slot in range(start[node], stop[node]):
            barred_by[colour[neighbour[slot]]] = node
        free = 1
        while barred_by[free] == node:
            free += 1
        colour[node] = free


def independent_classes(pairs: Pairs) -> list[Ints]:
    """Of the nodes that are in any observed pair."""
    colour = np.zeros(len(pairs.draws), np.uint32)
    _colour(pairs.start, pairs.stop, pairs.neighbour, colour, np.full(len(colour) + 2, -1))
    classes = (nodes[pairs.draws[nodes] > 0] for nodes in members_by_label(colour))
    return [nodes for nodes in classes if len(nodes)]
