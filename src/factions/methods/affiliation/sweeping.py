"""Sweeps of node moves, on threads."""

import numpy as np
from scipy import sparse

from factions.base.arrays import Ints, offsets
from factions.methods.affiliation.network import Community, Problem, as_matrix
from factions.methods.affiliation.node_moves import Rows, Totals, adopt_rows, move_nodes, new_desk
from factions.runtime.scope import check_for_stop, time_is_up
from factions.runtime.workers import PerThread, in_threads

_ROOM = 4  # for new memberships of each node
_LARGEST_BLOCK = 2e7  # ties times memberships; a node past that is placed by the moves on communities alone
_SLOTS_PER_CHUNK = 8000
_BATCHES, _FEWEST_CHUNKS = 12, 2


def sweep_matrix(
    problem: Problem,
    communities: list[Community],
    background: float,
    most_sweeps: int,
    random: np.random.Generator,
) -> sparse.csr_array:
    """Visit every node, then those near a change, until little changes.

    A large network goes in random batches, each judged against the same state, so that threads can share it.
    """
    network, soft, n_nodes, k = problem.network, problem.soft, problem.data.n_nodes, len(communities)
    matrix = as_matrix(communities, n_nodes).tocsr()
    counts = np.diff(matrix.indptr)
    start = offsets(counts + _ROOM).astype(np.uint32)
    rows, proposed = (
        Rows(start, counts.astype(np.uint32), np.zeros(start[-1], np.uint32), np.zeros(start[-1], np.float32))
        for _ in range(2)
    )

    def entries() -> Ints:
        bounds = offsets(rows.n_held)
        return np.asarray(np.arange(bounds[-1]) + np.repeat(start[:-1] - bounds[:-1], rows.n_held))

    rows.community[entries()], rows.strength[entries()] = matrix.indices, matrix.data
    sizes, strengths = np.bincount(matrix.indices, minlength=k), np.bincount(matrix.indices, matrix.data, k)
    totals = Totals(strengths.astype(float), sizes, (strengths / np.maximum(sizes, 1)).astype(np.float32))
    slots = network.stop - network.start
    movable = (slots > 0) & (slots * counts.astype(float) <= _LARGEST_BLOCK)
    desks = PerThread(
        lambda: new_desk(int(slots[movable].max(initial=0)), int(counts[movable].max(initial=0)) + _ROOM, k)
    )
    active, first_rise = movable.copy(), 0.0

    def move(nodes: Ints, at_once: bool = False) -> float:
        check_for_stop()
        return move_nodes(
            nodes, network, rows, proposed, totals, active, background, soft, at_once, desks.get()
        )

    for _ in range(most_sweeps if k else 0):
        nodes = random.permutation(np.flatnonzero(active & movable)).astype(np.uint32)
        n_chunks = int(slots[nodes].sum()) // (_SLOTS_PER_CHUNK * _BATCHES)
        if n_chunks < _FEWEST_CHUNKS:
            rise = move(nodes, at_once=True)
        else:
            rise = 0.0
            for batch in map(np.sort, np.array_split(nodes, _BATCHES)):
                rise += sum(in_threads(move, np.array_split(batch, min(n_chunks, max(n_chunks // 16, 8)))))
                adopt_rows(batch, network, proposed, rows, totals, active)
                if time_is_up():
                    break
        if soft:
            totals.typical[:] = np.maximum(totals.strength, 1e-9) / np.maximum(totals.size, 1)
        first_rise = max(first_rise, rise)
        if rise <= 0.02 * first_rise or time_is_up():
            break
    used = entries()
    return sparse.csr_array(
        (rows.strength[used], rows.community[used].astype(np.int64), offsets(rows.n_held)), (n_nodes, k)
    )
