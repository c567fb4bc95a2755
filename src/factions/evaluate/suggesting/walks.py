"""Short walks from a node, which both find its likely partners and score them.

Direction is set aside. From the third step, a walk goes on only from the nodes where it is densest, within a budget
of ties, so its cost does not grow with the network. On a small network the budget is never met, and walks are exact.
"""

from typing import NamedTuple

import numpy as np

from factions.base.arrays import Flags, Floats, Ints
from factions.evaluate.suggesting.arcs import Arcs
from factions.graph.observed import Observed
from factions.jit.kernel import helper, kernel

# What a walk leaves at a node. Its chance of being there after three steps, after four, and after more; the paths
# of three steps, each over the root of its inner degrees (Kovacs et al. 2019); and all steps, fading with length.
THIRD, FOURTH, LATER, PATHS, NEARNESS = range(5)
N_WALK_SCORES = 4
_FADING = 0.6  # with each step; a judgement, which decides little but the order of a shortlist
_LARGEST_HUB = 5000  # ties; sharing a larger hub says almost nothing, and costs the square of its degree
_LEVEL_SHIFT, _N_LEVELS = 21, 1024  # a float32's leading bits sort it to within a quarter
_WALK_ARCS = (
    300_000_000  # followed from all nodes together; a judgement between exact walks and a second's work
)
_FEWEST_STEPS, _MOST_STEPS = 4, 8  # long walks tell pairs apart only in sparse networks, where they are cheap
_LEAST_BREADTH = 25  # nodes of mean degree from which any step can go on, however large the network


class Reach(NamedTuple):
    """How far walks go. It is the same with and without the hidden ties, so that scores keep their meaning."""

    n_steps: int
    budget: int  # arcs for each step after the second

    @classmethod
    def of(cls, data: Observed) -> "Reach":
        n_arcs, each = max(2 * data.n_edges, 1), _WALK_ARCS // data.n_nodes
        n_steps = int(np.clip(each // n_arcs + 2, _FEWEST_STEPS + (data.side is not None), _MOST_STEPS))
        return cls(n_steps, max(each // (n_steps - 2), _LEAST_BREADTH * -(-n_arcs // data.n_nodes)))


class Work(NamedTuple):
    """Left as it was found after each source."""

    mass: Floats  # by step's parity, node, and whether chance or paths
    totals: Floats
    frontier: Ints  # by step's parity
    reached: Ints
    row: Ints  # by node: 0, or -1 if it is barred, or one more than its row of the output
    priority: Floats
    priority_bits: Ints
    cost: Ints
    cost_by_level: Ints

    @classmethod
    def of(cls, n_nodes: int) -> "Work":
        priority = np.zeros(n_nodes, np.float32)
        return cls(
            np.zeros((2, n_nodes, 2), np.float32),
            np.zeros((n_nodes, NEARNESS + 1), np.float32),
            np.zeros((2, n_nodes), np.int32),
            np.zeros(n_nodes, np.int32),
            np.zeros(n_nodes, np.int32),
            priority,
            priority.view(np.int32),
            np.zeros(n_nodes, np.int32),
            np.zeros(_N_LEVELS, np.int64),
        )


class Found(NamedTuple):
    """A row for each pair."""

    sources: Ints
    targets: Ints
    is_shortlisted: Flags
    scores: Floats  # the walk's, then one for each kind of shared neighbour


@helper
def _afford(work: Work, count: int, budget: int) -> None:
    """Keep the cost of those entries, highest priority first, that fit in the budget. The others get 0."""
    for level in range(_N_LEVELS):
        work.cost_by_level[level] = 0
    for place in range(count):
        work.cost_by_level[work.priority_bits[place] >> _LEVEL_SHIFT] += work.cost[place]
    last, left = _N_LEVELS - 1, budget
    while last > 0 and work.cost_by_level[last] <= left:
        left -= work.cost_by_level[last]
        last -= 1
    for place in range(count):
        level = work.priority_bits[place] >> _LEVEL_SHIFT
        if level == last and work.cost[place] <= left:
            left -= work.cost[place]
        elif level <= last:
            work.cost[place] = 0


@helper
def _walk(arcs: Arcs, reach: Reach, work: Work, source: int) -> int:
    """Fill `totals`, and give the number of nodes in `reached`."""
    mass, frontier, totals = work.mass, work.frontier, work.totals
    frontier[0, 0], mass[0, source, 0], mass[0, source, 1] = source, 1.0, 1.0
    count, n_reached, fading = 1, 0, 1.0
    for step in range(1, reach.n_steps + 1):
        old, new, n_new, needed = (step - 1) & 1, step & 1, 0, 0
        for place in range(count):
            node = frontier[old, place]
            degree = arcs.starts[node + 1] - arcs.starts[node]
            work.cost[place] = 0 if step == 2 and degree > _LARGEST_HUB else degree
            work.priority[place] = mass[old, node, 0] / max(degree, 1)
            needed += degree
        if step > 2 and needed > reach.budget:
            _afford(work, count, reach.budget)
        for place in range(count):
            node, chance = frontier[old, place], work.priority[place]
            if work.cost[place] and chance > 0:
                paths = np.float32(mass[old, node, 1] / np.sqrt(work.cost[place]))
                for arc in range(arcs.starts[node], arcs.starts[node + 1]):
                    end = arcs.ends[arc]
                    if mass[new, end, 0] == 0:
                        frontier[new, n_new] = end
                        n_new += 1
                    mass[new, end, 0] += chance
                    mass[new, end, 1] += paths * arcs.strengths[arc]
            mass[old, node, 0] = mass[old, node, 1] = 0.0
        for place in range(n_new):
            node = frontier[new, place]
            if totals[node, NEARNESS] == 0:
                work.reached[n_reached] = node
                n_reached += 1
            totals[node, NEARNESS] += max(fading * mass[new, node, 0], 1e-30)
            if step >= 3:
                totals[node, min(THIRD + step - 3, LATER)] += mass[new, node, 0]
            if step == 3:
                totals[node, PATHS] = mass[new, node, 1]
        count, fading = n_new, fading * _FADING
    for place in range(count):
        node = frontier[reach.n_steps & 1, place]
        mass[reach.n_steps & 1, node, 0] = mass[reach.n_steps & 1, node, 1] = 0.0
    return n_reached


@helper
def _list(work: Work, found: Found, row: int, target: int) -> int:
    """Give a target the next row, unless it is barred or has one."""
    if work.row[target]:
        return row
    found.targets[row], work.row[target] = target, row + 1
    return row + 1


@kernel
def explore(
    arcs: Arcs,
    reach: Reach,
    work: Work,
    sources: Ints,
    quotas: Ints,
    asked_starts: Ints,
    asked: Ints,
    found: Found,
) -> int:
    """Score a shortlist for each source, and then the targets that were asked for. Gives the number of rows.

    A shortlist has the nearest nodes to which the source could send a new tie, and then the most popular.
    """
    row: int = np.int64(0)  # type: ignore[assignment]  # a literal 0 would compile the helpers twice
    for turn in range(len(sources)):
        source, first_row = sources[turn], row
        n_reached, other_side = _walk(arcs, reach, work, source), arcs.sides_sum - arcs.side[source]
        own_arcs = range(arcs.starts[source], arcs.starts[source + 1])
        work.row[source] = -1
        for arc in own_arcs:
            work.row[arcs.ends[arc]] = -1 if arcs.is_sent[arc] else 0

        for place in range(n_reached):
            node = work.reached[place]
            work.priority[place] = work.totals[node, NEARNESS]
            work.cost[place] = work.row[node] == 0 and arcs.side[node] == other_side
        _afford(work, n_reached, quotas[turn])
        for place in range(n_reached):
            if work.cost[place]:
                row = _list(work, found, row, work.reached[place])
        for place in range(arcs.side_starts[other_side], arcs.side_starts[other_side + 1]):
            if row - first_row >= quotas[turn]:
                break
            row = _list(work, found, row, arcs.popular[place])
        first_asked = row
        for place in range(asked_starts[turn], asked_starts[turn + 1]):
            row = _list(work, found, row, asked[place])

        for arc in own_arcs:
            middle = arcs.ends[arc]
            if arcs.first.shape[1] and arcs.starts[middle + 1] - arcs.starts[middle] <= _LARGEST_HUB:
                for onward in range(arcs.starts[middle], arcs.starts[middle + 1]):
                    at = work.row[arcs.ends[onward]] - 1
                    if at >= 0:
                        for kind in range(arcs.first.shape[1]):
                            value = arcs.first[arc, kind] * arcs.second[onward, kind]
                            found.scores[at, N_WALK_SCORES + kind] += value
        for at in range(first_row, row):
            found.sources[at], found.is_shortlisted[at] = source, at < first_asked
            for column in range(N_WALK_SCORES):
                found.scores[at, column] = work.totals[found.targets[at], column]
            work.row[found.targets[at]] = 0

        work.row[source] = 0
        for arc in own_arcs:
            work.row[arcs.ends[arc]] = 0
        for place in range(n_reached):
            for column in range(NEARNESS + 1):
                work.totals[work.reached[place], column] = 0.0
    return row
