"""One step of a force layout: ties are springs, nodes repel, and each component is drawn to its origin.

Repulsion grows with degree, which parts dense groups (Noack 2007). Far nodes act as one through a
quadtree (Barnes & Hut 1986). A step is the force over its stiffness, so it needs no cooling schedule.
"""

from typing import NamedTuple

from factions.base.arrays import Floats, Ints
from factions.jit.kernel import helper, summing_kernel

_GRAVITY, _MOMENTUM = 0.07, 0.6  # judgements: more packs a component tighter; more settles sooner, but swings
_SMALLEST_CELL = 1e-7  # bounds the tree's depth where nodes coincide
STACK = 256  # three cells wait at each depth of the tree


class Springs(NamedTuple):
    """A symmetric sparse matrix. The nodes of a component lie between two entries of `components`."""

    bounds: Ints
    neighbour: Ints
    weight: Floats
    mass: Floats
    components: Ints


class Tree(NamedTuple):
    child: Ints  # for each cell and quarter: 0 for nothing, a cell, or -1 - node
    cell: Floats  # the sums of mass times x and y, mass, and width
    stack: Ints


@helper
def _build_tree(points: Floats, mass: Floats, first: int, stop: int, tree: Tree) -> None:
    child, cell, reach, n_cells = tree.child, tree.cell, _SMALLEST_CELL, 1
    for node in range(first, stop):
        reach = max(reach, abs(points[node, 0]), abs(points[node, 1]))
    for column in range(4):
        child[0, column], cell[0, column] = 0, 0.0
    for node in range(first, stop):
        x, y, at, middle_x, middle_y, half = points[node, 0], points[node, 1], 0, 0.0, 0.0, reach
        while True:
            cell[at, 0] += mass[node] * x
            cell[at, 1] += mass[node] * y
            cell[at, 2] += mass[node]
            cell[at, 3] = 2 * half
            quarter, half = (x > middle_x) + 2 * (y > middle_y), half / 2
            middle_x += half if x > middle_x else -half
            middle_y += half if y > middle_y else -half
            below = child[at, quarter]
            if below == 0 or (below < 0 and (n_cells == len(child) or half < _SMALLEST_CELL)):
                child[at, quarter] = -1 - node
                break
            if below < 0:
                other, below = -1 - below, n_cells
                child[at, quarter], n_cells = below, n_cells + 1
                for column in range(4):
                    child[below, column] = 0
                child[below, (points[other, 0] > middle_x) + 2 * (points[other, 1] > middle_y)] = -1 - other
                cell[below, 0] = mass[other] * points[other, 0]
                cell[below, 1] = mass[other] * points[other, 1]
                cell[below, 2] = mass[other]
            at = below


@summing_kernel
def step(springs: Springs, points: Floats, velocity: Floats, tree: Tree) -> None:
    mass, cell, stack = springs.mass, tree.cell, tree.stack
    for component in range(len(springs.components) - 1):
        first, stop = springs.components[component], springs.components[component + 1]
        _build_tree(points, mass, first, stop, tree)
        for node in range(first, stop):
            x, y = points[node, 0], points[node, 1]
            force_x = force_y = stiffness = 0.0
            stack[0], n_waiting = 0, 1
            while n_waiting:
                n_waiting -= 1
                at = stack[n_waiting]
                for quarter in range(4):
                    below = tree.child[at, quarter]
                    if below == 0 or below == -1 - node:
                        continue
                    if below < 0:
                        weight, width = mass[-1 - below], 0.0
                        dx, dy = x - points[-1 - below, 0], y - points[-1 - below, 1]
                    else:
                        weight, width = cell[below, 2], cell[below, 3]
                        dx, dy = x - cell[below, 0] / weight, y - cell[below, 1] / weight
                    square = dx * dx + dy * dy + 1e-12
                    if width * width > square:
                        stack[n_waiting], n_waiting = below, n_waiting + 1
                    else:
                        push = weight / square
                        force_x, force_y = force_x + push * dx, force_y + push * dy
                        stiffness += push
            share, pull = mass[node] / cell[0, 2], _GRAVITY * mass[node]
            force_x, force_y = share * force_x - pull * x, share * force_y - pull * y
            stiffness = share * stiffness + pull
            for slot in range(springs.bounds[node], springs.bounds[node + 1]):
                other, weight = springs.neighbour[slot], springs.weight[slot]
                force_x += weight * (points[other, 0] - x)
                force_y += weight * (points[other, 1] - y)
                stiffness += weight
            velocity[node, 0] = _MOMENTUM * velocity[node, 0] + force_x / stiffness
            velocity[node, 1] = _MOMENTUM * velocity[node, 1] + force_y / stiffness
        for node in range(first, stop):
            points[node, 0] += velocity[node, 0]
            points[node, 1] += velocity[node, 1]
