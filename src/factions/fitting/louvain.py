"""The Louvain method for modularity (Blondel et al. 2008): a yardstick, and a start for fits.

A small level moves its nodes one by one. A large one goes in batches that are each judged against the same
state, so that threads can share them.
"""

import functools
from typing import NamedTuple

import numpy as np
from scipy import sparse

from factions.base.arrays import Flags, Floats, Ints, even_spans, offsets, order_by_label, spans
from factions.jit.kernel import inline, kernel
from factions.jit.vectors import prefetch
from factions.runtime.scope import check_for_stop
from factions.runtime.workers import PerThread, in_threads

LARGE_NETWORK = 250_000  # edges
_VISITS_PER_NODE = 30
_LARGE = 2 * LARGE_NETWORK  # slots
_BATCHES, _SLOTS_PER_CHUNK = 8, 100_000
_RUN = 16  # nodes that go in one batch, because their ties lie together in memory
_FEW_MOVES = 0.01  # of the nodes; the next level can do the rest


class _Level(NamedTuple):
    """One level's graph, with ties both ways, and each node's share of the weight sent and received."""

    start: Ints
    stop: Ints
    neighbour: Ints
    weight: Floats
    sent: Floats
    received: Floats
    resolution: float
    n_slots: int


class _Groups(NamedTuple):
    label: Ints
    volume: Floats  # by group: sent and received


class _Desk(NamedTuple):
    pull: Floats  # the moving node's weight to each group
    touched: Ints
    woken: Flags  # the neighbours of nodes that would move


@inline
def _best_group(level: _Level, groups: _Groups, desk: _Desk, node: int) -> int:
    home, sent, received = groups.label[node], level.sent[node], level.received[node]
    desk.touched[0], n_touched = home, 1
    for slot in range(level.start[node], level.stop[node]):
        group = groups.label[level.neighbour[slot]]
        prefetch(groups.volume, 2 * int(group))
        desk.touched[np.uint64(n_touched)] = group
        n_touched += (desk.pull[group] == 0) & (group != home)
        desk.pull[group] += level.weight[slot]
    best, best_gain = home, -np.inf
    for group in desk.touched[:n_touched]:
        expected = sent * groups.volume[group, 1] + received * groups.volume[group, 0]
        expected -= 2 * sent * received * (group == home)
        gain, desk.pull[group] = desk.pull[group] - level.resolution * expected, 0.0
        if gain > best_gain + 1e-15 * level.resolution:
            best, best_gain = group, gain
    return int(best)


@inline
def _move(level: _Level, groups: _Groups, node: int, group: int) -> None:
    home, groups.label[node] = groups.label[node], group
    groups.volume[home, 0] -= level.sent[node]
    groups.volume[home, 1] -= level.received[node]
    groups.volume[group, 0] += level.sent[node]
    groups.volume[group, 1] += level.received[node]


@kernel
def _move_in_turn(level: _Level, groups: _Groups, desk: _Desk, queue: Ints, queued: Flags) -> None:
    """Move each node to its best group, and look again at the neighbours of those that move."""
    n_nodes, head, n_queued = len(queue), 0, len(queue)
    for _ in range(_VISITS_PER_NODE * n_nodes):
        if n_queued == 0:
            break
        node = queue[head]
        head, n_queued, queued[node] = (head + 1) % n_nodes, n_queued - 1, False
        best = _best_group(level, groups, desk, node)
        if best != groups.label[node]:
            _move(level, groups, node, best)
            for slot in range(level.start[node], level.stop[node]):
                other = level.neighbour[slot]
                if not queued[other] and groups.label[other] != best:
                    queued[other], queue[(head + n_queued) % n_nodes] = True, other
                    n_queued += 1


@kernel
def _propose(level: _Level, groups: _Groups, desk: _Desk, nodes: Ints, best: Ints) -> None:
    for place in range(len(nodes)):
        node = nodes[place]
        best[place] = _best_group(level, groups, desk, node)
        if best[place] != groups.label[node]:
            for slot in range(level.start[node], level.stop[node]):
                other = level.neighbour[slot]
                desk.woken[other] |= groups.label[other] != best[place]


@kernel
def _accept(level: _Level, groups: _Groups, nodes: Ints, best: Ints) -> int:
    n_moves = 0
    for place in range(len(nodes)):
        is_deserted = groups.volume[best[place], 0] + groups.volume[best[place], 1] < 1e-14
        if best[place] != groups.label[nodes[place]] and not is_deserted:  # or two lone nodes would swap
            _move(level, groups, nodes[place], best[place])
            n_moves += 1
    return n_moves


def _move_in_batches(
    level: _Level, groups: _Groups, desks: PerThread[_Desk], random: np.random.Generator
) -> None:
    n_nodes = len(groups.label)
    chunk = _SLOTS_PER_CHUNK * n_nodes // level.n_slots

    def move(batch: Ints) -> int:
        check_for_stop()
        runs = [desk.woken.reshape(-1, _RUN) for desk in desks.made()]
        places = np.flatnonzero(functools.reduce(np.logical_or, (woken[batch] for woken in runs)))
        nodes = (batch[places // _RUN] * _RUN + places % _RUN).astype(np.uint32)
        nodes = nodes[nodes < n_nodes]
        for woken in runs:
            woken[batch] = False
        best = np.empty_like(nodes)
        pieces = spans(len(nodes), min(chunk, max(len(nodes) // 2 + 1, chunk // 8)))
        in_threads(lambda at: _propose(level, groups, desks.get(), nodes[at], best[at]), pieces)
        return _accept(level, groups, nodes, best)

    desks.get().woken[:n_nodes] = True
    for _ in range(_VISITS_PER_NODE):
        batch_of_run = random.integers(_BATCHES, size=-(-n_nodes // _RUN))
        if (
            sum(move(np.flatnonzero(batch_of_run == batch)) for batch in range(_BATCHES))
            <= _FEW_MOVES * n_nodes
        ):
            break


def _move_nodes(level: _Level, desks: PerThread[_Desk], random: np.random.Generator) -> Ints:
    size = len(level.sent)
    groups = _Groups(np.arange(size, dtype=np.uint32), np.column_stack([level.sent, level.received]))
    if level.n_slots < _LARGE:
        _move_in_turn(
            level, groups, desks.get(), random.permutation(size).astype(np.uint32), np.ones(size, bool)
        )
    else:
        _move_in_batches(level, groups, desks, random)
    return groups.label


@kernel
def _gather(level: _Level, group: Ints, members: Ints, coarse: _Level, desk: _Desk) -> float:
    """Fill the slots of some whole groups, whose members come in order. Returns the weight inside them."""
    n_touched, inside = 0, 0.0
    for place in range(len(members)):
        node, own = members[place], group[members[place]]
        for slot in range(level.start[node], level.stop[node]):
            other = group[level.neighbour[slot]]
            desk.touched[np.uint64(n_touched)] = other
            n_touched += desk.pull[other] == 0
            desk.pull[other] += level.weight[slot]
        if place + 1 == len(members) or group[members[place + 1]] != own:
            inside += desk.pull[own]
            for other in desk.touched[:n_touched]:
                if other != own:
                    coarse.neighbour[coarse.stop[own]], coarse.weight[coarse.stop[own]] = (
                        other,
                        desk.pull[other],
                    )
                    coarse.stop[own] += 1
                desk.pull[other] = 0.0
            n_touched = 0
    return inside


def _coarsened(level: _Level, group: Ints, desks: PerThread[_Desk]) -> tuple[_Level, float]:
    """The level whose nodes are these groups, and the weight that now lies inside its nodes."""
    sizes, n_slots = np.bincount(group), np.bincount(group, level.stop - level.start).astype(np.int64)
    room, members, first = (
        offsets(np.minimum(n_slots, len(sizes))),
        order_by_label(group),
        offsets(sizes),
    )
    slots = (
        room[:-1].astype(np.uint32),
        room[:-1].astype(np.uint32),
        np.empty(room[-1], np.uint32),
        np.empty(room[-1]),
    )
    coarse = _Level(
        *slots, np.bincount(group, level.sent), np.bincount(group, level.received), level.resolution, 0
    )
    pieces = [members[first[at.start] : first[at.stop]] for at in even_spans(offsets(n_slots), _LARGE // 2)]
    inside = sum(in_threads(lambda nodes: _gather(level, group, nodes, coarse, desks.get()), pieces))
    return coarse._replace(n_slots=int((coarse.stop - coarse.start).sum())), inside


def first_resolution(n_edges: int, k: int) -> float:
    """In a large sparse network, groups grow so fast at resolution 1 that one swallows several."""
    return 1.0 if n_edges < LARGE_NETWORK else min(max(k / 6, 1.0), 30.0)


def louvain(
    ties: sparse.csr_array, directed: bool, random: np.random.Generator, resolution: float = 1.0
) -> tuple[Ints, float]:
    """Labels and their modularity, for positive weights off the diagonal; an undirected matrix is symmetric."""
    sent = ties.sum(axis=1)
    total = float(sent.sum()) or 1.0
    sent, received = sent / total, (ties.sum(axis=0) if directed else sent) / total
    ties = (ties + ties.T).tocsr() if directed else ties
    bounds, neighbour = (
        ties.indptr.astype(np.uint32),
        ties.indices.astype(np.int32, copy=False).view(np.uint32),
    )
    # Scaling the expected weights up spares scaling every tie down.
    scale = total / (1 if directed else 2)
    level = _Level(
        bounds[:-1], bounds[1:], neighbour, ties.data, sent, received, resolution * scale, ties.nnz
    )
    desks = PerThread(
        lambda: _Desk(
            np.zeros(len(sent)),
            np.zeros(len(sent) + 1, np.uint32),
            np.zeros(-(-len(sent) // _RUN) * _RUN, bool),
        )
    )
    labels, inside = np.arange(len(sent)), 0.0
    while True:
        label = _move_nodes(level, desks, random)
        used = np.bincount(label) > 0
        if used.sum() == len(label):
            return labels, float(inside / scale / 2 - level.sent @ level.received)
        merged = (np.cumsum(used) - 1)[label]
        level, gained = _coarsened(level, merged.astype(np.uint32), desks)
        labels, inside = merged[labels], inside + gained
