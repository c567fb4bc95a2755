"""The loop of removals by hops. It stays compiled while each step is small, and hands large ones back."""

from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.jit.doubles import LANES
from factions.jit.kernel import kernel
from factions.methods.girvan_newman.detours import Probe, explore, list_side, withdraw
from factions.methods.girvan_newman.hops import FAR, REROUTED, Demand, Search, Tally, credit_by_hops
from factions.methods.girvan_newman.pieces import Pieces, next_edge, nominate, split, unlink

# Why the loop returned.
FINISHED, PAUSED, REROUTE, RESCORE, OVERFLOW = range(5)

ROUNDING, ROUNDINGS_PER_REMOVAL = 2.3e-16, 8  # just over a double's epsilon; besides those of its searches
# Judgements, in edges times roots: the overhead of Python, against idle threads and the wait for Ctrl-C.
_WORTH_THREADS, _WORK_BETWEEN_PAUSES = 2.5e6, 1e8

STEP = np.dtype(
    [
        ("n_removed", np.int64),
        ("open", np.bool_),  # the last removal's detours are searched, but its old paths not yet withdrawn
        ("side", np.int64),  # the probe whose side is the smaller
        ("n_roots", np.int64),
        ("n_targets", np.int64),
        ("n_waiting", np.int64),
    ]
)


class Limits(NamedTuple):
    most_pieces: int
    most_removals: int
    least_priority: float


class Log(NamedTuple):
    edge: Ints
    betweenness: Floats
    waiting: Ints  # a stack of the pieces that have no edge in the tournament
    step: Ints  # one STEP record


@kernel
def choose(graph: Pieces, limits: Limits, log: Log) -> int:
    """Log the next edge to remove and return it, or return -1 at a limit."""
    step = log.step[0]
    if graph.n_pieces[0] >= limits.most_pieces or step.n_removed >= limits.most_removals:
        return -1
    edge = next_edge(graph.tournament, limits.least_priority)
    if edge >= 0:
        log.edge[step.n_removed], log.betweenness[step.n_removed] = edge, graph.scores[edge]
        step.n_removed += 1
        log.waiting[step.n_waiting] = graph.piece_of[graph.sources[edge]]
        step.n_waiting += 1
    return edge


@kernel
def part(graph: Pieces, edge: int, log: Log) -> bool:
    """Split the piece of an unlinked edge if it has come apart, and queue the new piece."""
    if not split(graph, edge):
        return False
    step = log.step[0]
    log.waiting[step.n_waiting] = graph.n_pieces[0] - 1
    step.n_waiting += 1
    return True


@kernel
def peel(
    graph: Pieces, limits: Limits, log: Log, probes: tuple[Probe, ...], search: Search, every_pair: Demand
) -> int:
    """Remove edges until a limit, a pause for Ctrl-C, or a step that the caller should run on threads."""
    step, work = log.step[0], 0.0
    before, after, spare = probes
    unused = graph.scores[:0]
    while work < _WORK_BETWEEN_PAUSES:
        if step.open:
            withdraw(graph.inward, before, graph.scores)
            withdraw(graph.outward, after, graph.scores)
            step.open = False

        if step.n_waiting:
            number = log.waiting[step.n_waiting - 1]
            if nominate(graph, number):
                step.n_waiting -= 1
                continue
            piece = graph.piece[number]
            n_nodes, n_edges = piece.end_node - piece.first_node, piece.end_edge - piece.first_edge
            if n_nodes * n_edges > _WORTH_THREADS:
                return RESCORE
            for place in range(piece.first_edge, piece.end_edge):
                graph.scores[graph.edges[place]] = 0.0
            piece.drift = 0.0  # so the piece's next nomination stands
            arcs, targets = graph.outward, spare.side[:0]
            roots = graph.nodes[piece.first_node : piece.end_node]
            demand, tally = every_pair, Tally(graph.scores, unused, unused, unused)
        else:
            edge = choose(graph, limits, log)
            if edge < 0:
                return FINISHED
            source, target = graph.sources[edge], graph.targets[edge]
            piece = graph.piece[graph.piece_of[source]]
            n_nodes, n_edges = piece.end_node - piece.first_node, piece.end_edge - piece.first_edge
            unlink(graph, edge)
            explore(graph.inward, source, n_nodes, before)
            explore(graph.outward, target, n_nodes, after)
            if graph.directed:
                explore(graph.inward, target, n_nodes, spare)
            n_before = list_side(before, spare.depth if graph.directed else after.depth)
            if graph.directed:
                explore(graph.outward, source, n_nodes, spare)
            n_after = list_side(after, spare.depth if graph.directed else before.depth)
            piece.drift += (
                ROUNDING * piece.peak * (ROUNDINGS_PER_REMOVAL + 4 * min(n_before, n_after) / LANES)
            )
            parted = before.depth[target] == FAR and part(graph, edge, log)
            if n_before < 0 or n_after < 0:
                return OVERFLOW

            step.open, step.side = True, n_after < n_before
            step.n_roots, step.n_targets = min(n_before, n_after), max(n_before, n_after)
            near, far = (after, before) if step.side else (before, after)
            roots, targets = near.side[: step.n_roots], far.side[: step.n_targets]
            if parted:  # no pair has a detour
                for root in roots:
                    near.traffic[root] = len(targets)
                for target in targets:
                    far.traffic[target] = len(roots)
                work += LANES * n_edges
                continue
            if len(roots) > LANES and len(roots) * n_edges > _WORTH_THREADS:
                return REROUTE
            arcs = graph.inward if step.side else graph.outward
            targets = targets[: len(targets) * graph.directed]
            demand = Demand(REROUTED, near.path_count, far.path_count, near.depth, far.depth)
            tally = Tally(graph.scores, unused, near.traffic, far.traffic)

        if not credit_by_hops(arcs, roots, targets, n_nodes, demand, search, tally):
            return OVERFLOW
        work += (len(roots) + 2 * LANES) * n_edges
    return PAUSED
