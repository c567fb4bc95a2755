"""The Leiden algorithm (Traag, Waltman & van Eck 2019).

Nodes move to their best groups; each group is refined into connected pieces; the pieces become the nodes of
the next level, and start in the groups that they came from. So whole parts of a group can move, which a
search by single nodes never finds, and every group ends connected.
"""

import numpy as np
from scipy import sparse

from factions.base.arrays import Ints
from factions.fitting.multilevel.levels import (
    Level,
    Scratch,
    coarsened,
    connected_pieces,
    homes,
    level_of_matrix,
    new_scratch,
)
from factions.fitting.multilevel.moves import moved, refined
from factions.fitting.multilevel.objectives import Objective
from factions.runtime.scope import time_is_up
from factions.runtime.steps import resumable
from factions.runtime.workers import PerThread

LARGE_NETWORK = 250_000  # edges, from which searches trade their last refinements for speed
_ITERATED_EDGES, _FEWEST_ITERATIONS, _MOST_ITERATIONS = (
    100_000,
    3,
    8,
)  # more only where they take milliseconds


@resumable
def improved(
    level: Level, labels: Ints, objective: Objective, scratch: PerThread[Scratch], random: np.random.Generator
) -> Ints:
    """One iteration from some labels. Every level has fewer nodes than the one before, so it ends."""
    steps = []
    while True:
        labels = moved(level, labels, objective, scratch, random)
        if labels.max() + 1 == len(labels):
            break
        pieces = labels if time_is_up() else refined(level, labels, objective.resolution, scratch, random)
        if pieces is labels or pieces.max() + 1 == len(pieces):
            pieces = connected_pieces(level, labels)
        if pieces.max() + 1 == len(pieces) or time_is_up():
            labels = labels if objective.keeps_count else pieces
            break
        level, labels = coarsened(level, pieces, scratch), homes(pieces, labels)
        steps.append(pieces)
    for pieces in reversed(steps):
        labels = labels[pieces]
    return labels


def leiden(level: Level, random: np.random.Generator, resolution: float = 1.0, iterations: int = 1) -> Ints:
    """Connected groups of high modularity."""
    labels, scratch = np.arange(len(level.start), dtype=np.uint32), new_scratch(level)
    for left in range(iterations, 0, -1):
        # A finer beginning keeps hubs from swallowing their neighbours' groups. It takes two more to settle.
        finer = 2.0 if left == iterations > 2 else 1.0
        labels = improved(level, labels, Objective(finer * resolution), scratch, random)
        if time_is_up():
            break
    return labels


def usual_iterations(n_edges: int) -> int:
    """The second and third add about a hundredth of modularity, and later ones a few thousandths in all."""
    return min(max(_ITERATED_EDGES // max(n_edges, 1), _FEWEST_ITERATIONS), _MOST_ITERATIONS)


def first_resolution(n_edges: int, k: int) -> float:
    """In a large sparse network, groups grow so fast at resolution 1 that one swallows several."""
    return 1.0 if n_edges < LARGE_NETWORK else min(max(k / 6, 1.0), 30.0)


def leiden_of_matrix(
    ties: sparse.csr_array, directed: bool, random: np.random.Generator, resolution: float
) -> Ints:
    """As a start for a fit. The weights are positive and off the diagonal, and symmetric unless directed."""
    return leiden(level_of_matrix(ties, directed), random, resolution).astype(np.int64)
