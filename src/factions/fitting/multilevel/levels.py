"""A network at one level of coarseness. Each node stands for a set of the original ones."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from factions.base.arrays import Flags, Floats, Ints, even_spans, offsets, order_by_label
from factions.jit.kernel import inline, kernel
from factions.jit.vectors import prefetch
from factions.runtime.workers import PerThread, by_owner, in_threads

# The columns of a node's or a group's totals. Volumes are scaled so that sets x and y expect ties of weight
# sent_x * received_y + sent_y * received_x by chance.
# Modularity needs only the first four. LOOPS is what nodes would expect with themselves, which the model leaves
# out. Negative ties repeat the first three from NEGATIVE on.
SENT, RECEIVED, INNER, SIZE, LOOPS, NEGATIVE = range(6)
NO_TIE = np.float32(1e-30)  # the weight of a pair that is listed only for its negative tie
_LOOP_ROUNDS = 8  # half steps, each of which at least halves the error unless one hub has half of all ties
_AHEAD = 4  # nodes, which take about as long as a fetch from memory
SLOTS_PER_CHUNK = 100_000  # about a millisecond of work: enough to outweigh handing it to a thread


class Level(NamedTuple):
    """A node's ties, both ways, fill the slots from `start[node]` up to `stop[node]`."""

    start: Ints
    stop: Ints
    neighbour: Ints
    weight: Floats
    negative: Floats  # by slot; empty if no tie is negative
    totals: Floats


class Scratch(NamedTuple):
    """One node's ties, summed by the group at the other end."""

    weight: Floats
    negative: Floats
    touched: Ints


@inline
def is_tie(weight: float) -> bool:
    """False for any sum of NO_TIE that a network can hold."""
    return bool(weight > 1e10 * NO_TIE)


@inline
def look_ahead(level: Level, nodes: Ints, place: int) -> None:
    """Fetch what the next nodes of a shuffled list need: first where their ties are, and later the ties."""
    far, near = nodes[min(place + 2 * _AHEAD, len(nodes) - 1)], nodes[min(place + _AHEAD, len(nodes) - 1)]
    prefetch(level.start, int(far))
    prefetch(level.stop, int(far))
    prefetch(level.totals, level.totals.shape[1] * int(far))
    prefetch(level.neighbour, int(level.start[near]))
    prefetch(level.weight, int(level.start[near]))


def new_scratch(level: Level) -> PerThread[Scratch]:
    n_nodes = len(level.start)
    return PerThread(lambda: Scratch(np.zeros(n_nodes), np.zeros(n_nodes), np.zeros(n_nodes + 1, np.uint32)))


def n_slots(level: Level) -> int:
    return int((level.stop - level.start).sum())


@kernel
def _fill(sources: Ints, targets: Ints, weights: Floats, level: Level, first: int, end: int) -> None:
    for edge in range(len(sources)):
        node, other = sources[edge], targets[edge]
        for _ in range(2):
            if first <= node < end:
                slot = level.stop[node]
                level.neighbour[slot], level.stop[node] = other, slot + 1
                if len(weights):
                    level.weight[slot] = max(weights[edge], NO_TIE)
                if len(level.negative):
                    level.negative[slot] = max(-weights[edge], 0.0)
            node, other = other, node


def _empty_level(room: Ints, is_signed: bool, totals: Floats) -> Level:
    bounds = offsets(room)
    start, length = bounds[:-1].astype(np.uint32), int(bounds[-1])
    by_slot = (
        np.empty(length, np.uint32),
        np.empty(length, np.float32),
        np.empty(length * is_signed, np.float32),
    )
    return Level(start, start.copy(), *by_slot, totals)


def first_level(
    n_nodes: int,
    sources: Ints,
    targets: Ints,
    weights: Floats | None,
    directed: bool = False,
    side: Ints | None = None,
) -> Level:
    """Chance keeps each node's weight sent and received; with two modes, it ties only one side to the other."""
    sent, received = np.bincount(sources, minlength=n_nodes), np.bincount(targets, minlength=n_nodes)
    is_signed = weights is not None and bool((weights < 0).any())
    level = _empty_level(
        sent + received, is_signed, np.zeros((n_nodes, NEGATIVE + 3 if is_signed else LOOPS))
    )
    level.totals[:, SIZE] = 1.0
    for first, sign in ((0, 1.0), (NEGATIVE, -1.0))[: 1 + is_signed]:
        if weights is not None:
            sent, received = (
                np.bincount(end, np.maximum(sign * weights, 0), n_nodes) for end in (sources, targets)
            )
        root, both = math.sqrt(sent.sum()) or 1.0, sent + received
        if side is not None:
            sent, received = both * (side == 0), both * (side != 0)
        elif not directed:
            sent = received = both / 2
        level.totals[:, first + SENT], level.totals[:, first + RECEIVED] = sent / root, received / root
    if weights is None:
        level.weight[:], weights = 1.0, np.empty(0)
    ties = sources.astype(np.uint32), targets.astype(np.uint32), weights.astype(np.float32)
    by_owner(lambda at: _fill(*ties, level, at.start, at.stop), np.append(level.start, len(level.neighbour)))
    return level


def level_of_matrix(ties: sparse.csr_array, directed: bool) -> Level:
    if directed:
        arcs = ties.tocoo()
        return first_level(ties.shape[0], arcs.row, arcs.col, arcs.data, directed)
    totals, bounds, by_node = (
        np.zeros((ties.shape[0], LOOPS)),
        ties.indptr.astype(np.uint32),
        ties.sum(axis=1),
    )
    totals[:, SENT] = totals[:, RECEIVED] = by_node / (math.sqrt(2 * by_node.sum()) or 1.0)
    totals[:, SIZE], weight = 1.0, np.maximum(ties.data, NO_TIE, dtype=np.float32)
    return Level(
        bounds[:-1], bounds[1:], ties.indices.astype(np.uint32), weight, np.empty(0, np.float32), totals
    )


def without_loops(level: Level, has_sides: bool) -> Level:
    """With volumes such that each node expects its own weight from the other nodes alone."""
    totals = np.zeros((len(level.totals), max(level.totals.shape[1], NEGATIVE)))
    totals[:, : level.totals.shape[1]] = level.totals
    if not has_sides:  # a node on one side never expects itself
        volume = totals[:, SENT].copy()
        wanted = volume * volume.sum()
        for _ in range(_LOOP_ROUNDS):
            volume = np.sqrt(volume * wanted / (volume.sum() - volume))
        volume *= math.sqrt(wanted.sum() / (volume.sum() ** 2 - volume @ volume))
        totals[:, SENT], totals[:, RECEIVED], totals[:, LOOPS] = volume, volume, volume**2
    return level._replace(totals=totals)


@kernel
def _gather(level: Level, group: Ints, members: Ints, coarse: Level, scratch: Scratch) -> None:
    """Fill the slots and totals of some whole groups, whose members come together."""
    n_touched, is_signed = 0, len(level.negative) > 0
    for place in range(len(members)):
        look_ahead(level, members, place)
        node, own = members[place], group[members[place]]
        for column in range(level.totals.shape[1]):
            coarse.totals[own, column] += level.totals[node, column]
        for slot in range(level.start[node], level.stop[node]):
            other = group[level.neighbour[slot]]
            scratch.touched[np.uint64(n_touched)] = other
            n_touched += scratch.weight[other] == 0
            scratch.weight[other] += level.weight[slot]
            if is_signed:
                scratch.negative[other] += level.negative[slot]
        if place + 1 == len(members) or group[members[place + 1]] != own:
            coarse.totals[own, INNER] += scratch.weight[own] / 2
            if is_signed:
                coarse.totals[own, NEGATIVE + INNER] += scratch.negative[own] / 2
            for other in scratch.touched[:n_touched]:
                if other != own:
                    slot = coarse.stop[own]
                    coarse.neighbour[slot], coarse.weight[slot], coarse.stop[own] = (
                        other,
                        scratch.weight[other],
                        slot + 1,
                    )
                    if is_signed:
                        coarse.negative[slot] = scratch.negative[other]
                scratch.weight[other] = 0.0
                if is_signed:
                    scratch.negative[other] = 0.0
            n_touched = 0


def whole_groups(members: Ints, sizes: Ints, slots: Ints) -> list[Ints]:
    """Members in order of their group, cut between groups into chunks for the threads."""
    first = offsets(sizes)
    return [
        members[first[at.start] : first[at.stop]] for at in even_spans(offsets(slots), 2 * SLOTS_PER_CHUNK)
    ]


def coarsened(level: Level, group: Ints, scratch: PerThread[Scratch]) -> Level:
    """The level whose nodes are these groups, which are numbered from 0 without gaps."""
    sizes, slots = np.bincount(group), np.bincount(group, level.stop - level.start).astype(np.int64)
    totals = np.zeros((len(sizes), level.totals.shape[1]))
    coarse = _empty_level(np.minimum(slots, len(sizes)), len(level.negative) > 0, totals)
    chunks = whole_groups(order_by_label(group), sizes, slots)
    in_threads(lambda members: _gather(level, group, members, coarse, scratch.get()), chunks)
    return coarse


@kernel
def _keep_inner(level: Level, group: Ints, inner: Level) -> None:
    for node in range(len(group)):
        kept = level.start[node]
        for slot in range(level.start[node], level.stop[node]):
            inner.neighbour[kept], inner.weight[kept] = level.neighbour[slot], level.weight[slot]
            if len(level.negative):
                inner.negative[kept] = level.negative[slot]
            kept += np.uint32(group[level.neighbour[slot]] == group[node])
        inner.stop[node] = kept


def within(level: Level, group: Ints) -> Level:
    """Without the ties between groups, so that no move or merge crosses them. The totals stay."""
    inner = level._replace(**{name: np.empty_like(getattr(level, name)) for name in Level._fields[1:-1]})
    _keep_inner(level, group, inner)
    return inner


@inline
def _root(parent: Ints, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@kernel
def _join_pieces(level: Level, group: Ints, parent: Ints) -> None:
    """Union and find, which reads the ties in order where a search would jump about. Roots are least members."""
    for node in range(len(group)):
        root = parent[node]
        for slot in range(level.start[node], level.stop[node]):
            other = level.neighbour[slot]
            if (
                (other < node)
                & (group[other] == group[node])
                & (parent[other] != root)
                & is_tie(level.weight[slot])
            ):
                theirs = _root(parent, other)
                root, absorbed = min(root, theirs), max(root, theirs)
                parent[absorbed] = root
    for node in range(len(group)):
        parent[node] = parent[parent[node]]


def connected_pieces(level: Level, group: Ints) -> Ints:
    """Labels for the parts of each group that positive ties hold together."""
    parent = np.arange(len(group), dtype=np.uint32)
    _join_pieces(level, group, parent)
    return compact(parent)


@kernel
def _spread(level: Level, labels: Ints, queue: Ints, n_queued: int, is_reached: Flags) -> None:
    head = 0
    while head < n_queued < len(queue):
        look_ahead(level, queue, head)
        node, head = queue[head], head + 1
        for slot in range(level.start[node], level.stop[node]):
            other = level.neighbour[slot]
            if not is_reached[other] and n_queued < len(queue):
                is_reached[other], labels[other], queue[n_queued] = True, labels[node], other
                n_queued += 1


def spread(level: Level, labels: Ints, seeds: Ints, n_reached: int) -> Ints:
    """With the labels of some seeds handed on breadth first, until so many nodes have one of them."""
    labels, queue = labels.astype(np.uint32), np.zeros(max(n_reached, len(seeds)), np.uint32)
    is_reached = np.zeros(len(labels), bool)
    queue[: len(seeds)], is_reached[seeds] = seeds, True
    _spread(level, labels, queue, len(seeds), is_reached)
    return labels


def compact(labels: Ints) -> Ints:
    """Numbered from 0 without gaps, in the same order."""
    return (np.cumsum(np.bincount(labels) > 0, dtype=np.uint32) - np.uint32(1))[labels]


def homes(pieces: Ints, groups: Ints) -> Ints:
    """By piece, the group that it lies in."""
    home = np.empty(pieces.max() + 1, np.uint32)
    home[pieces] = groups
    return home
