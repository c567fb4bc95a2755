"""Sweeps of node moves, on threads."""

import numpy as np

from factions.base.arrays import Ints
from factions.methods.affiliation.editing import Editor
from factions.methods.affiliation.lists import Communities, Rows, of_rows
from factions.methods.affiliation.node_moves import ROOM, Sweep, Totals, adopt_rows, move_nodes, new_scratch
from factions.runtime.scope import check_for_stop, time_is_up
from factions.runtime.workers import PerThread, in_threads

# Judgements between a sweep's time and memory, and how much it can change.
_SETTLED = 0.02  # the share of the best sweep's rise that ends them
_LARGEST_BLOCK = 2e7  # ties times memberships; a node past that is placed by the moves on communities alone
_BATCHES, _SLOTS_PER_CHUNK = 12, 8000  # fewer batches see staler memberships; smaller chunks cost more calls
_FEWEST_CHUNKS, _AMPLE_CHUNKS, _MOST_JOINED = 2, 8, 16  # in a batch; past an ample number, chunks are joined


def swept(editor: Editor, communities: Communities, most_sweeps: int) -> Communities:
    """Visit every node, then those near a change, until little changes, at the editor's prices and background.

    A large network goes in random batches, each judged against the same state, so that threads can share it.
    """
    network, random, n_nodes, k = editor.network, editor.random, editor.problem.data.n_nodes, communities.k
    rows, (_, members, strengths), owners = communities.rows(n_nodes, ROOM), communities, communities.owners
    proposed, counts = Rows(rows.start, *(part.copy() for part in rows[1:])), rows.n_held
    by_side = np.bincount(2 * owners + network.side[members], strengths, 2 * k).reshape(k, 2)
    typical = by_side.sum(axis=1) / np.maximum(np.bincount(owners, network.scale[members], k), 1e-9)
    totals = Totals(by_side.astype(float), communities.sizes, typical.astype(np.float32))
    slots = network.stop - network.start
    movable = (slots > 0) & (slots * counts.astype(float) <= _LARGEST_BLOCK)
    extents = (
        int(slots[movable].max(initial=0)),
        int(counts[movable].max(initial=0)) + ROOM,
        k,
        len(rows.community),
    )
    scratch, active, first_rise = PerThread(lambda: new_scratch(*extents)), movable.copy(), 0.0
    sweep = Sweep(network, rows, proposed, totals, active, editor.floors)

    def move(nodes: Ints, at_once: bool = False) -> float:
        check_for_stop()
        return move_nodes(sweep, nodes, at_once, scratch.get())

    for _ in range(most_sweeps if k else 0):
        nodes = random.permutation(np.flatnonzero(active & movable)).astype(np.uint32)
        n_chunks = int(slots[nodes].sum()) // (_SLOTS_PER_CHUNK * _BATCHES)
        if n_chunks < _FEWEST_CHUNKS:
            rise = move(nodes, at_once=True)
        else:
            rise, n_chunks = 0.0, min(n_chunks, max(n_chunks // _MOST_JOINED, _AMPLE_CHUNKS))
            for batch in map(np.sort, np.array_split(nodes, _BATCHES)):
                active[batch] = False  # the threads only ever wake a node, so their order cannot matter
                rise += sum(in_threads(move, np.array_split(batch, n_chunks)))
                adopt_rows(sweep, batch)
                if time_is_up():
                    break
        if network.soft:
            totals.typical[:] = np.maximum(totals.strength.sum(axis=1), 1e-9) / np.maximum(totals.size, 1)
        first_rise = max(first_rise, rise)
        if rise <= _SETTLED * first_rise or time_is_up():
            break
    return of_rows(rows, totals.size)
