"""Weighing and making many moves on communities in one call."""

import math
from typing import cast

import numpy as np

from factions.base.arrays import Flags, Floats, Ints
from factions.jit.kernel import helper, inline, kernel
from factions.methods.affiliation.community_kernels import Members, Workspace, bisect, grow, refit, shift
from factions.methods.affiliation.lists import NONE, Communities, Moves, Rows
from factions.methods.affiliation.network import STRONGEST, Network

FIT, DELETE, MERGE, SPLIT, GROW = range(5)
MEMBERS_PER_CALL = 30_000  # read or written: a few hundredths of a second, so that Ctrl-C is heard
# Judgements: laxer ones propose more moves, which finds a few more good ones and takes longer.
_WORTH_MERGING = 0.15  # the ties between two communities, over the geometric mean of those inside them
_AMPLE_MEMBERS = 400  # whose ties tell where those of the rest go
_WORTH_SPLITTING = 0.62  # the share of ties that the two sides must keep
# Two signs and a size, as NumPy values, since Numba would compile a helper again for each literal.
_IN, _OUT, _EMPTY = cast(list[int], list(np.array([1, -1, 0], np.int64)))


@inline
def _members(communities: Communities, number: int) -> Members:
    first, end = communities.bounds[number], communities.bounds[number + 1]
    return communities.nodes[first:end], communities.strengths[first:end]


@inline
def _unite(one: Members, other: Members, free: Members) -> int:
    """Write the members of either, at strengths that keep their own rates. Returns their number."""
    first = second = size = 0
    while first < len(one[0]) or second < len(other[0]):
        own = np.int64(one[0][first]) if first < len(one[0]) else 1 << 40
        others = np.int64(other[0][second]) if second < len(other[0]) else 1 << 40
        square = np.float32(0)
        if own <= others:
            square, first = square + one[1][first] * one[1][first], first + 1
        if others <= own:
            square, second = square + other[1][second] * other[1][second], second + 1
        free[0][size], free[1][size] = min(own, others), math.sqrt(square)
        size += 1
    return size


@helper
def _split(
    network: Network, work: Workspace, whole: Members, side: Floats, free: Members
) -> tuple[float, int, int]:
    """The better of two ways to halve a community that is not counted: its gain, and the halves' sizes.

    Either each side grows by itself, or the undecided nodes are in both, at strengths that keep their rates.
    """
    nodes, strengths = free
    best, best_first, best_size = -math.inf, 0, 0
    for shares in range(1 + network.soft):
        start = middle = end = best_size
        gain = 0.0
        for half in range(2):
            first, size = end, _EMPTY
            for place in range(len(side)):
                leaning = side[place] * (1 - 2 * half)
                nodes[first + size] = whole[0][place]
                strengths[first + size] = min(whole[1][place] * (1 + leaning) / math.sqrt(2), STRONGEST)
                size += leaning + shares > 0
            if not shares:
                size, _ = grow(network, work, (nodes[first:], strengths[first:]), size, 1.0)
            if size < network.least_size:
                gain = -math.inf
                break
            end = first + size
            middle = middle if half else end
            # The first half is counted while the second is weighed.
            gain += shift(network, work, (nodes[first:end], strengths[first:end]), 1 - half)
        shift(network, work, (nodes[start:middle], strengths[start:middle]), _OUT)
        if gain > best:
            best, best_first, best_size = gain, middle - start, end - start
            for place in range(best_size):
                nodes[place], strengths[place] = nodes[start + place], strengths[start + place]
    return best, best_first, best_size - best_first


@kernel
def weigh(
    network: Network,
    work: Workspace,
    given: Communities,
    kind: int,
    price_share: float,
    noise: Floats,
    moves: Moves,
) -> int:
    """Fill in moves of one kind, on the given communities that each names as removed. Returns how many were done.

    To fit or delete one sets its strengths to their best rate. One to fit or grow is not counted, and stays so.
    A split starts from the noise, which is by membership. One kernel does all, as each would compile the same helpers.
    """
    added, spent = moves.added, 0
    for move in range(len(moves.gain)):
        if spent > MEMBERS_PER_CALL:
            return move
        number, end = moves.removed[move, 0], added.bounds[2 * move]
        one, free = _members(given, number), (added.nodes[end:], added.strengths[end:])
        gain, size, second_size = -math.inf, _EMPTY, 0
        side = noise[given.bounds[number] : given.bounds[number + 1]]
        if kind <= DELETE:
            gain = refit(network, work, one, kind == DELETE) * (1 - 2 * kind)
        elif kind != SPLIT or bisect(network, work, one, side) >= _WORTH_SPLITTING:
            n_removed, loss = 2 if kind == MERGE else 1 if kind == SPLIT else 0, 0.0
            for turn in range(n_removed):
                loss += shift(network, work, _members(given, moves.removed[move, turn]), _OUT)
            if kind == SPLIT:
                gain, size, second_size = _split(network, work, one, side, free)
            else:
                other = _members(given, moves.removed[move, 1]) if n_removed else (one[0][:0], one[1][:0])
                size = _unite(one, other, free)
                if kind == MERGE and network.soft:
                    gain = refit(network, work, (free[0][:size], free[1][:size]), kind == DELETE)
                else:
                    size, gain = grow(network, work, free, size, price_share)
            for turn in range(n_removed):
                shift(network, work, _members(given, moves.removed[move, turn]), _IN)
            gain += loss
        moves.gain[move] = gain
        added.bounds[2 * move + 1], added.bounds[2 * move + 2] = end + size, end + size + second_size
        spent += len(one[0]) + size + second_size
    return len(moves.gain)


@inline
def _stands(moves: Moves, move: int, stands: Flags) -> bool:
    first, second = moves.removed[move, 0], moves.removed[move, 1]
    return bool((first == NONE or stands[first]) and (second == NONE or stands[second]))


@helper
def _shift_move(
    network: Network, work: Workspace, given: Communities, stands: Flags, moves: Moves, move: int, sign: int
) -> float:
    """Make a move, or with sign -1 take it back. Returns the objective's rise."""
    gain = 0.0
    for turn in range(4):
        is_removed = turn < 2
        number = moves.removed[move, turn] if is_removed else 2 * move + turn - 2
        if number != NONE:
            members = _members(given if is_removed else moves.added, number)
            gain += shift(network, work, members, -sign if is_removed else sign)
            if is_removed:
                stands[number] = sign < 0
    return gain


@kernel
def make(
    network: Network,
    work: Workspace,
    given: Communities,
    stands: Flags,
    moves: Moves,
    queue: Ints,
    bars: Floats,
    partners: Ints,
    made: Flags,
    most: int,
) -> int:
    """Make moves in turn, up to so many, if their communities stand and their true gain is above their bar.

    With partners, each goes together with the first of them that stands, while the two promise a gain. Returns how
    much of the queue was tried.
    """
    n_spent = 0
    for place in range(len(queue)):
        move = partner = queue[place]
        while n_spent < len(partners) and not _stands(moves, partners[n_spent], stands):
            n_spent += 1
        if n_spent < len(partners):
            partner = partners[n_spent]
        if most == 0 or (len(partners) and (partner == move or moves.gain[move] + moves.gain[partner] <= 0)):
            return place
        gain, n_moves, n_shifted = 0.0, 1 + (partner != move), 0
        while n_shifted < n_moves and _stands(moves, partner if n_shifted else move, stands):
            gain += _shift_move(network, work, given, stands, moves, partner if n_shifted else move, _IN)
            n_shifted += 1
        if n_shifted == n_moves and gain > bars[place]:
            made[move] = made[partner] = True
            most -= 1
        else:
            for turn in range(n_shifted):
                _shift_move(network, work, given, stands, moves, partner if turn else move, _OUT)
    return len(queue)


@kernel
def find_partners(
    ties: tuple[Ints, Ints, Floats],
    communities: Communities,
    rows: Rows,
    span: tuple[int, int],
    scratch: tuple[Floats, Floats, Floats, Ints],
    partner: Ints,
) -> None:
    """For each community, the one that shares most of its ties, if that is enough.

    Each in the span is set against those before it. A node with an empty row has no say, and a sample
    speaks for a large community.
    """
    (bounds, neighbour, weight), (between, scale, best, touched) = ties, scratch
    for own in range(span[0], span[1]):
        n_touched, (nodes, strengths) = 0, _members(communities, own)
        step = 1 + len(nodes) // _AMPLE_MEMBERS
        for place in range(0, len(nodes), step):
            node, strength = nodes[place], strengths[place] * step
            for slot in range(bounds[node], bounds[node + 1] if rows.n_held[node] else 0):
                first = rows.start[neighbour[slot]]
                for entry in range(first, first + rows.n_held[neighbour[slot]]):
                    other = rows.community[entry]
                    touched[np.uint64(n_touched)] = other
                    n_touched += between[other] == 0
                    between[other] += strength * weight[slot] * rows.strength[entry] + 1e-30
        scale[own] = math.sqrt(between[own] + 1e-12)
        for other in touched[:n_touched]:
            affinity = between[other] / (scale[own] * scale[other]) if other < own else 0.0
            between[other] = 0.0
            if affinity > max(best[own], _WORTH_MERGING):
                best[own], partner[own] = affinity, other
            if affinity > max(best[other], _WORTH_MERGING):
                best[other], partner[other] = affinity, own
