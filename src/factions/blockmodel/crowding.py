"""Ties that cannot repeat.

The other terms count ties as if any number could fall on one pair, or on a node and itself. That wastes little in
a sparse network. In a dense one it hides groups, as the untied pairs of a crowded cell are evidence too. So each cell
can get back the log chance that its ties fall on different pairs.

Ties collide as if every node had the degree that a tie's end has on average, less that tie. To first order this is
McKay's (1985) count of simple graphs. Only the degree-corrected assortative form has the term: any other would use
it to cut the hubs of a random network from the rest.
"""

import math

import numpy as np

from factions.base.arrays import Ints
from factions.graph.observed import Observed
from factions.jit.kernel import inline

# The shares of tied pairs between which the term is used. A judgement: below, the waste is under a tenth of a nat
# for each tie; above, the ties are all there and only their weights can tell groups apart.
_DENSE, _COMPLETE = 0.2, 0.99


@inline
def crowding_term(ties: float, pairs: float, loops_per_root: float) -> float:
    """Of a cell. So many times the root of its pairs are a node and itself."""
    if ties <= 0 or pairs <= 0:
        return 0.0
    room = max(pairs - loops_per_root * math.sqrt(pairs), ties)
    untied = room - ties
    # Stirling's formula. The sixths are Gosper's, and keep it true down to a cell of one pair.
    fit = untied * math.log(max(untied / room, 1e-300)) + math.log((untied + 1 / 6) / (room + 1 / 6)) / 2
    return -(ties + fit + ties * math.log(max(pairs / room, 1.0)))


@inline
def inner_loops(directed: bool) -> float:
    """A group of n has n * n pairs and n loops, or without direction half of each."""
    return 1.0 if directed else math.sqrt(0.5)


def is_crowded(data: Observed) -> bool:
    return data.side is None and _DENSE * data.n_pairs <= data.n_edges < _COMPLETE * data.n_pairs


def _degrees(data: Observed) -> tuple[Ints, Ints]:
    """As a source and as a target. Without direction, both count all ties."""
    sent, received = (np.bincount(end, minlength=data.n_nodes) for end in (data.sources, data.targets))
    return (sent, received) if data.directed else (sent + received,) * 2


def pairs_per_mass(data: Observed) -> float:
    """What turns the product of two groups' degrees into pairs."""
    sent, received = _degrees(data)
    return 1 / max(float(np.mean((sent[data.sources] - 1) * (received[data.targets] - 1))), 1.0)


def ungrouped_crowding(data: Observed) -> float:
    """The term of one group. Lengths are stated from there, so that no structure costs the same in either form."""
    pairs = pairs_per_mass(data) * data.n_edges**2 * (1 if data.directed else 2)
    loops = inner_loops.py_func(data.directed)  # type: ignore[attr-defined]
    return float(crowding_term.py_func(data.n_edges, pairs, loops))  # type: ignore[attr-defined]
