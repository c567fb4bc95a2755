"""Moving the nodes of one level to their best groups, refining those groups, and merging them.

A small level moves its nodes one by one. Under modularity, a large one goes in batches that are each judged
against one state, so that threads can share them and their number changes nothing.
"""

import functools
import math
from typing import NamedTuple, cast

import numpy as np

from factions.base.arrays import Flags, Floats, Ints, even_spans, offsets, order_by_label, spans
from factions.fitting.multilevel.levels import (
    INNER,
    LOOPS,
    NEGATIVE,
    RECEIVED,
    SENT,
    SIZE,
    SLOTS_PER_CHUNK,
    Level,
    Scratch,
    compact,
    is_tie,
    look_ahead,
    n_slots,
    whole_groups,
)
from factions.fitting.multilevel.objectives import (
    COUNT,
    EXPECTED,
    TIED,
    Departure,
    Groups,
    Objective,
    chance,
    cross,
    model_gain,
    new_groups,
    tally,
)
from factions.jit.kernel import helper, inline, kernel
from factions.jit.vectors import prefetch
from factions.runtime.scope import check_for_stop, time_is_up
from factions.runtime.steps import resumable, step
from factions.runtime.workers import PerThread, in_threads

_MOST_SWEEPS = 30  # nodes settle in under ten; this only ends a cycle of rounding errors or of swaps
_SLOTS_WORTH_BATCHES = 500_000  # below this, a level takes milliseconds, and threads gain nothing
_BATCHES = (
    8  # fewer would let more neighbours move at once and undo each other; more would starve the threads
)
_RUN = 16  # nodes that are visited together, because their ties share cache lines
_SWEEPS_PER_STEP = 6  # a checkpoint is saved between steps
_FEW_MOVES = 0.01  # of the nodes; the next level can do the rest
_VISITS_PER_CALL = 200_000  # keeps a kernel call short enough for Ctrl-C
_LEAST_GAIN = 1e-9  # of the node's weight: anything less is rounding


# As NumPy values, since Numba would compile a helper again for each literal.
_MAY_STAY, _MUST_MOVE = cast(tuple[bool, bool], (np.False_, np.True_))


class Choice(NamedTuple):
    group: int
    gain: float
    ties: tuple[float, float]  # the node's positive and negative weight with that group
    home_ties: tuple[float, float]


@inline
def sum_ties(level: Level, groups: Groups, scratch: Scratch, node: int) -> int:
    """Returns the number of groups touched, of which the first is the node's own."""
    home, width = groups.label[node], groups.totals.shape[1]
    scratch.touched[0], n_touched = home, 1
    for slot in range(level.start[node], level.stop[node]):
        group = groups.label[level.neighbour[slot]]
        prefetch(groups.totals, width * int(group))
        scratch.touched[np.uint64(n_touched)] = group
        n_touched += (scratch.weight[group] == 0) & (group != home)
        scratch.weight[group] += level.weight[slot]
    for slot in range(level.start[node], level.stop[node] if width > NEGATIVE else level.start[node]):
        scratch.negative[groups.label[level.neighbour[slot]]] += level.negative[slot]
    return n_touched


@inline
def _best_by_modularity(level: Level, groups: Groups, resolution: float, scratch: Scratch, node: int) -> int:
    """The best of the node's group, its neighbours' groups, and a group of its own."""
    n_touched, home, moving = sum_ties(level, groups, scratch, node), groups.label[node], level.totals[node]
    best, best_gain = home, -math.inf
    for place in range(n_touched):
        group = scratch.touched[place]
        tie, totals, scratch.weight[group] = scratch.weight[group], groups.totals[group], 0.0
        gain = tie - resolution * chance(totals, moving, 0)
        if len(moving) > NEGATIVE:
            gain -= scratch.negative[group] - cross(totals, moving, place == 0, NEGATIVE)
            gain, scratch.negative[group] = gain if place == 0 or is_tie(tie) else -math.inf, 0.0
        if place == 0:
            gain += resolution * chance(moving, moving, 0)
            gain += _LEAST_GAIN * (abs(gain) + tie)
        best, best_gain = group if gain > best_gain else best, max(gain, best_gain)
    return node if best_gain < 0 and groups.totals[node, SIZE] == 0 else best


@inline
def _relabel(level: Level, groups: Groups, node: int, group: int) -> None:
    """A move under modularity, which needs no sums over groups."""
    for column in range(level.totals.shape[1]):
        groups.totals[groups.label[node], column] -= level.totals[node, column]
        groups.totals[group, column] += level.totals[node, column]
    groups.label[node] = group


@inline
def departure(groups: Groups, moving: Floats, home: int, home_ties: tuple[float, float]) -> Departure:
    overall, totals, is_signed = groups.overall, groups.totals[home], len(moving) > NEGATIVE
    return Departure(
        overall[TIED] - home_ties[0],
        overall[EXPECTED] - cross(totals, moving, True, 0),
        overall[NEGATIVE + TIED] - home_ties[1] if is_signed else 0.0,
        overall[NEGATIVE + EXPECTED] - cross(totals, moving, True, NEGATIVE) if is_signed else 0.0,
        overall[COUNT] - (totals[SIZE] == moving[SIZE]),
    )


@inline
def _choose(
    level: Level, groups: Groups, objective: Objective, scratch: Scratch, node: int, must_move: bool
) -> Choice:
    """The same choice under the model."""
    n_touched, home, moving = sum_ties(level, groups, scratch, node), groups.label[node], level.totals[node]
    overall, is_signed = groups.overall, len(moving) > NEGATIVE
    left = groups.totals[home, SIZE] - moving[SIZE]
    home_ties = scratch.weight[home], scratch.negative[home] if is_signed else 0.0
    alone = departure(groups, moving, home, home_ties)
    may_leave = must_move or left >= objective.min_size or (left == 0 and not objective.keeps_count)
    is_enclosed = (
        n_touched == 1 and moving[SIZE] == 1 and not is_signed
    )  # such a node never does better alone
    if home != node and not objective.keeps_count and moving[SIZE] >= objective.min_size and not is_enclosed:
        scratch.touched[np.uint64(n_touched)] = node
        n_touched += groups.totals[node, SIZE] == 0
    best, best_gain, best_ties, staying = home, -math.inf, home_ties, 0.0
    for group in scratch.touched[:n_touched]:
        ties = scratch.weight[group], scratch.negative[group] if is_signed else 0.0
        totals, gain, scratch.weight[group] = groups.totals[group], 0.0, 0.0
        if n_touched > 1:
            gain = model_gain(objective, overall, alone, totals, moving, group == home, ties)
        if is_signed:
            scratch.negative[group] = 0.0
        if group == home:
            staying, best_gain = gain, -math.inf if must_move else gain + _LEAST_GAIN * (abs(gain) + ties[0])
        elif gain > best_gain and may_leave and (is_tie(ties[0]) or totals[SIZE] == 0):
            best, best_gain, best_ties = group, gain, ties
    return Choice(int(best), best_gain - staying, best_ties, home_ties)


@helper
def shift(groups: Groups, moving: Floats, group: int, ties: tuple[float, float], sign: float) -> None:
    """Add a node to a group's totals, or with sign -1 take it out."""
    totals, overall = groups.totals[group], groups.overall
    overall[COUNT] -= totals[SIZE] > 0
    totals[SIZE] += sign * moving[SIZE]
    overall[COUNT] += totals[SIZE] > 0
    if len(moving) > LOOPS:
        totals[LOOPS] += sign * moving[LOOPS]
    for layer in range(0, len(moving), NEGATIVE):
        weight = ties[1] if layer else ties[0]
        overall[layer + TIED] += sign * weight
        overall[layer + EXPECTED] += sign * cross(totals, moving, sign < 0, layer)
        totals[layer + INNER] += sign * (moving[layer + INNER] + weight)
        totals[layer + SENT] += sign * moving[layer + SENT]
        totals[layer + RECEIVED] += sign * moving[layer + RECEIVED]


@inline
def _move(level: Level, groups: Groups, node: int, choice: Choice) -> None:
    shift(groups, level.totals[node], int(groups.label[node]), choice.home_ties, -1.0)
    shift(groups, level.totals[node], choice.group, choice.ties, 1.0)
    groups.label[node] = choice.group


class _Queue(NamedTuple):
    nodes: Ints  # a ring
    holds: Flags
    span: Ints  # its head and its length


@kernel
def _move_in_turn(
    level: Level, groups: Groups, objective: Objective, scratch: Scratch, queue: _Queue, visits: int
) -> None:
    """Move each node to its best group, and look again at the neighbours of those that move."""
    head, n_queued, room = queue.span[0], queue.span[1], len(queue.nodes)
    while n_queued and visits:
        node = queue.nodes[head]
        head, n_queued, visits, queue.holds[node] = (
            (head + 1) * (head + 1 < room),
            n_queued - 1,
            visits - 1,
            False,
        )
        look_ahead(level, queue.nodes, head)
        home = groups.label[node]
        if objective.is_model:
            choice = _choose(level, groups, objective, scratch, int(node), _MAY_STAY)
            if choice.group != home:
                _move(level, groups, node, choice)
        else:
            best = _best_by_modularity(level, groups, objective.resolution, scratch, node)
            if best != home:
                _relabel(level, groups, node, best)
        group = groups.label[node]
        if group != home:
            for slot in range(level.start[node], level.stop[node]):
                other = level.neighbour[slot]
                tail, joins = head + n_queued, ~queue.holds[other] & (groups.label[other] != group)
                queue.nodes[np.uint64(tail - room * (tail >= room))] = other  # the place of a node not queued
                queue.holds[other] |= joins
                n_queued += joins
    queue.span[0], queue.span[1] = head, n_queued


class Proposals(NamedTuple):
    nodes: Ints
    group: Ints
    gain: Floats


@kernel
def _propose_moves(
    level: Level, groups: Groups, resolution: float, scratch: Scratch, found: Proposals, woken: Flags
) -> None:
    """Judge some nodes by modularity without moving any, and wake the neighbours of those that would move."""
    for place in range(len(found.nodes)):
        look_ahead(level, found.nodes, place)
        node = found.nodes[place]
        found.group[place] = best = _best_by_modularity(level, groups, resolution, scratch, node)
        if best != groups.label[node]:
            for slot in range(level.start[node], level.stop[node]):
                other = level.neighbour[slot]
                woken[other] |= groups.label[other] != best


@kernel
def _accept(level: Level, groups: Groups, found: Proposals) -> int:
    n_moves = 0
    for place in range(len(found.nodes)):
        node, group = found.nodes[place], found.group[place]
        # A group that was deserted meanwhile is not joined, or two lone nodes would swap.
        if group != groups.label[node] and (groups.totals[group, SIZE] > 0 or group == node):
            _relabel(level, groups, node, group)
            n_moves += 1
    return n_moves


@helper
def _best_move(
    level: Level, groups: Groups, objective: Objective, scratch: Scratch, node: int, must_move: bool
) -> Choice:
    return _choose(level, groups, objective, scratch, node, must_move)


@kernel
def propose(
    level: Level, groups: Groups, objective: Objective, scratch: Scratch, found: Proposals, must_move: bool
) -> None:
    """Judge some nodes under the model, without moving any."""
    for place in range(len(found.nodes)):
        choice = _best_move(level, groups, objective, scratch, found.nodes[place], must_move)
        found.group[place], found.gain[place] = choice.group, choice.gain


@kernel
def merge_in_turn(
    level: Level, groups: Groups, objective: Objective, scratch: Scratch, found: Proposals, bar: float
) -> None:
    """Merge each listed node that is still alone into its best neighbour, if that gains at least the bar."""
    for place in range(len(found.nodes)):
        node = found.nodes[place]
        found.group[place] = node
        if groups.totals[node, SIZE] == level.totals[node, SIZE]:
            choice = _best_move(level, groups, objective, scratch, node, _MUST_MOVE)
            if choice.group != node and (choice.gain >= bar or place == 0):
                _move(level, groups, node, choice)
                found.group[place], found.gain[place] = choice.group, choice.gain


def _shuffled_runs(n_nodes: int, random: np.random.Generator) -> Ints:
    if n_nodes < SLOTS_PER_CHUNK // _RUN:  # the whole level is in the cache
        return random.permutation(n_nodes).astype(np.uint32)
    firsts = random.permutation(-(-n_nodes // _RUN)).astype(np.uint32) * _RUN
    nodes = (firsts[:, None] + random.permutation(_RUN).astype(np.uint32)).ravel()
    return np.asarray(nodes[nodes < n_nodes])


def _move_in_batches(
    level: Level,
    groups: Groups,
    objective: Objective,
    scratch: PerThread[Scratch],
    random: np.random.Generator,
) -> None:
    n_nodes = len(groups.label)
    n_runs, chunk = -(-n_nodes // _RUN), SLOTS_PER_CHUNK * n_nodes // n_slots(level)
    woken = PerThread(lambda: np.zeros(n_runs * _RUN, bool))

    def move(batch: Ints) -> int:
        check_for_stop()
        runs = [flags.reshape(-1, _RUN) for flags in woken.made()]
        places = np.flatnonzero(functools.reduce(np.logical_or, (flags[batch] for flags in runs)))
        nodes = (batch[places // _RUN] * _RUN + places % _RUN).astype(np.uint32)
        for flags in runs:
            flags[batch] = False
        found = Proposals(nodes, np.empty_like(nodes), np.empty(len(nodes)))

        def judge(at: slice) -> None:
            part = Proposals(*(column[at] for column in found))
            _propose_moves(level, groups, objective.resolution, scratch.get(), part, woken.get())

        in_threads(judge, spans(len(nodes), min(chunk, max(len(nodes) // 2 + 1, chunk // _BATCHES))))
        return _accept(level, groups, found)

    def settles(is_tallied: bool) -> bool:
        """Totals are counted afresh, so that a step needs only the labels and the nodes that are awake."""
        if not is_tallied:
            groups.totals[:] = 0.0
            tally(level, groups, False, 0, n_nodes)
        for _ in range(_SWEEPS_PER_STEP):
            batch_of_run = random.integers(_BATCHES, size=n_runs)
            n_moves = sum(move(np.flatnonzero(batch_of_run == batch)) for batch in range(_BATCHES))
            if n_moves <= few_moves or time_is_up():
                return True
        for flags in woken.made():
            if flags is not awake:
                awake[:], flags[:] = awake | flags, False
        return False

    awake, few_moves = woken.get(), _FEW_MOVES * np.count_nonzero(level.stop > level.start)
    awake[:n_nodes] = True
    for turn in range(_MOST_SWEEPS // _SWEEPS_PER_STEP):
        if step(functools.partial(settles, not turn), groups.label, awake, random):
            break


def _would_move(level: Level, groups: Groups, objective: Objective, scratch: PerThread[Scratch]) -> Flags:
    """Under the model, moves are made one by one. But most nodes stay, and threads can tell which."""

    def judge(at: slice) -> Flags:
        nodes = np.arange(at.start, at.stop, dtype=np.uint32)
        found = Proposals(nodes, np.empty_like(nodes), np.empty(len(nodes)))
        propose(level, groups, objective, scratch.get(), found, False)
        return np.asarray(found.group != groups.label[at])

    return np.concatenate(in_threads(judge, even_spans(offsets(level.stop - level.start), SLOTS_PER_CHUNK)))


@resumable
def moved(
    level: Level, labels: Ints, objective: Objective, scratch: PerThread[Scratch], random: np.random.Generator
) -> Ints:
    """The labels once no node gains by moving."""
    groups, n_nodes = new_groups(level, labels, objective.is_model), len(labels)
    is_large = len(level.neighbour) >= _SLOTS_WORTH_BATCHES <= n_slots(level)
    if is_large and not objective.is_model:
        _move_in_batches(level, groups, objective, scratch, random)
        return compact(groups.label)
    queue = _Queue(_shuffled_runs(n_nodes, random), np.ones(n_nodes, bool), np.array([0, n_nodes]))
    if is_large:
        queue.holds[:] = _would_move(level, groups, objective, scratch)
        restless = queue.nodes[queue.holds[queue.nodes]]
        queue.nodes[: len(restless)], queue.span[1] = restless, len(restless)
    for at in spans(_MOST_SWEEPS * n_nodes, _VISITS_PER_CALL):
        _move_in_turn(level, groups, objective, scratch.get(), queue, at.stop - at.start)
        check_for_stop()
        if not queue.span[1] or time_is_up():
            break
    return compact(groups.label)


@kernel
def _refine(
    level: Level, group: Ints, members: Ints, pieces: Groups, resolution: float, scratch: Scratch
) -> None:
    """Each node that is still alone joins its best piece within its own group, so every piece is connected."""
    for place in range(len(members)):
        look_ahead(level, members, place)
        node = members[place]
        moving, own, n_touched = level.totals[node], group[node], 0
        if pieces.totals[node, SIZE] != moving[SIZE]:
            continue
        for slot in range(level.start[node], level.stop[node]):
            other = level.neighbour[slot]
            # Ties that leave the group are summed under the node itself, which spares a branch.
            piece = pieces.label[other] if group[other] == own else node
            scratch.touched[np.uint64(n_touched)] = piece
            n_touched += scratch.weight[piece] == 0
            scratch.weight[piece] += level.weight[slot]
        best, best_gain = node, 0.0
        for piece in scratch.touched[:n_touched]:
            gain = scratch.weight[piece] - resolution * chance(pieces.totals[piece], moving, 0)
            is_best = (gain > best_gain) & is_tie(scratch.weight[piece]) & (piece != node)
            best, best_gain = piece if is_best else best, gain if is_best else best_gain
            scratch.weight[piece] = 0.0
        if best != node:
            pieces.label[node] = best
            for column in range(LOOPS):
                pieces.totals[best, column] += moving[column]


@resumable
def refined(
    level: Level, group: Ints, resolution: float, scratch: PerThread[Scratch], random: np.random.Generator
) -> Ints:
    """Connected pieces of each group. Threads share the groups, which do not affect each other."""
    order = _shuffled_runs(len(group), random)
    pieces = Groups(np.arange(len(group), dtype=np.uint32), level.totals.copy(), np.empty(0))
    slots = np.bincount(group, level.stop - level.start).astype(np.int64)
    chunks = whole_groups(order[order_by_label(group[order])], np.bincount(group), slots)
    in_threads(lambda members: _refine(level, group, members, pieces, resolution, scratch.get()), chunks)
    return compact(pieces.label)
