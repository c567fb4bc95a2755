"""The modularity that a network's degrees and weights allow by chance alone."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from factions.base.arrays import Floats
from factions.fitting.multilevel.leiden import leiden
from factions.fitting.multilevel.levels import Level, first_level
from factions.fitting.multilevel.objectives import modularity
from factions.graph.graph import Graph
from factions.graph.observed import Observed, observe
from factions.graph.rewiring import rewired
from factions.graph.unobserved import Unobserved
from factions.runtime.scope import check_for_stop, time_is_up

LEVEL = 0.001  # noise then passes very seldom, while the smallest networks with known groups still do

_FEWEST_TESTED, _MOST_TESTED = 3, 40  # copies
_UNDECIDED = 1e-4, 0.1  # within these p-values, more copies could change the answer
_SMALLEST_P_SHOWN = 1e-4  # the tail of the test is a fitted curve, which says little beyond this
_EDGES_TO_REWIRE = 100_000  # over all the copies for a summary, which then takes about a tenth of a second
_FEWEST_COPIES, _MOST_COPIES = 4, 20  # enough for a spread; more would not change the two digits shown


def as_recorded(graph: Graph) -> Observed:
    """Modularity cannot leave out unobserved pairs, so it takes the ties as they stand."""
    return observe(replace(graph, unobserved=Unobserved()) if graph.unobserved else graph)


def level_of(data: Observed) -> Level:
    """Weights are scaled to at most 1, so that single precision holds them."""
    weights = None if data.weights is None else data.weights / abs(data.weights).max(initial=1e-300)
    return first_level(data.n_nodes, data.sources, data.targets, weights, data.directed, data.side)


def best_modularity(
    level: Level, random: np.random.Generator, resolution: float = 1.0, iterations: int = 1
) -> float:
    return modularity(level, leiden(level, random, resolution, iterations), resolution)


def on_copies(
    data: Observed, n_copies: int, random: np.random.Generator, measure: Callable[[Observed], float]
) -> Floats:
    """Some measure of rewired copies, in which the weights are dealt out at random."""
    found = []
    for sources, targets in zip(*rewired(data, n_copies, random), strict=True):
        check_for_stop()
        weights = None if data.weights is None else random.permutation(data.weights)
        found.append(measure(replace(data, sources=sources, targets=targets, weights=weights)))
    return np.array(found)


def upper_tail(real: float, copies: Floats) -> float:
    """The chance that one more copy would reach the real value, by Student's law for a new draw."""
    spread = copies.std(ddof=1) * np.sqrt(1 + 1 / len(copies))
    tail = stdtr(len(copies) - 1, (copies.mean() - real) / max(spread, 1e-9))
    n_as_high = np.count_nonzero(copies >= real - 1e-9)  # a tiny network has few values, and no bell curve
    return float(max(tail, n_as_high / len(copies)))


def tested(real: float, more_copies: Callable[[], Sequence[float] | Floats]) -> float:
    """A p-value, from as many copies as could change the answer. NaN if time ran out."""
    copies = np.empty(0)
    while len(copies) < _MOST_TESTED and not time_is_up():
        copies = np.append(copies, more_copies())
        if len(copies) >= _FEWEST_TESTED and not _UNDECIDED[0] < upper_tail(real, copies) < _UNDECIDED[1]:
            break
    return upper_tail(real, copies) if len(copies) >= _FEWEST_TESTED else math.nan


def p_in_words(p_value: float) -> str:
    return f"p < {_SMALLEST_P_SHOWN:g}" if p_value < _SMALLEST_P_SHOWN else f"p = {p_value:.2g}"


def against_chance(is_stronger: bool) -> str:
    """What an answer says of its groups, once they have been set against random networks."""
    if is_stronger:
        return "They are clearer than chance would make them."
    return "They may not be real: random ties give groups as clear."


def _thinned(data: Observed, n_edges: int, random: np.random.Generator) -> Observed:
    """A smaller random network with the same law of degrees. What chance reaches hardly depends on size."""
    is_kept = random.random(data.n_nodes) < n_edges / data.n_edges
    ends = [end[is_kept[end]] for end in (data.sources, data.targets)]
    if data.side is not None and not data.directed:
        both = np.concatenate(ends)
        ends = [both[data.side[both] == side] for side in (0, 1)]
    count = min(*map(len, ends), n_edges)
    sources, targets = (random.permutation(end)[:count] for end in ends)
    used, places = np.unique(np.stack([sources, targets])[:, sources != targets], return_inverse=True)
    sources, targets = places.reshape(2, -1)
    if not len(used):  # one side is a few hubs, none of which was drawn
        return data
    weights = None if data.weights is None else random.choice(data.weights, len(sources))
    side = None if data.side is None else data.side[used]
    return replace(data, n_nodes=len(used), sources=sources, targets=targets, weights=weights, side=side)


class Chance(NamedTuple):
    mean: float
    ceiling: float  # about the most that chance reaches: two standard deviations above the mean
    copies: int

    def is_beaten_by(self, real: float) -> bool:
        return real > self.ceiling + 1e-9

    def verdict(self, real: float, found: str) -> str:
        evidence = (
            f"Random networks with as many ties at each node reach a modularity of about {self.mean:.2f}, "
            f"and seldom over {self.ceiling:.2f} ({self.copies} tried), against {real:.2f} here"
        )
        if self.is_beaten_by(real):
            return f"{evidence}: these communities are stronger than chance."
        return f"{evidence}: chance does as well, so {found} is no evidence of real groups."


def chance_modularity(data: Observed, seed: int, resolution: float = 1.0, iterations: int = 1) -> Chance:
    """Leiden's modularity on random copies. The work is bounded, whatever the size of the network."""
    random, most_edges = np.random.default_rng(seed), _EDGES_TO_REWIRE // _FEWEST_COPIES

    def measure(copy: Observed) -> float:
        return best_modularity(level_of(copy), random, resolution, iterations)

    if data.n_edges <= most_edges:
        found = on_copies(data, min(_EDGES_TO_REWIRE // data.n_edges, _MOST_COPIES), random, measure)
    else:
        found = np.array([measure(_thinned(data, most_edges, random)) for _ in range(_FEWEST_COPIES)])
    return Chance(float(found.mean()), float(found.mean() + 2 * found.std(ddof=1)), len(found))
