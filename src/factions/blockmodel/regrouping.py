"""A sweep over the upper levels: each group is offered other parents, and then partners to merge with."""

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.blockmodel.moves import GREEDY, choose
from factions.blockmodel.ties import Rules, as_int64
from factions.blockmodel.upper import Upper, carry, drop_carried, joining_cost, shift_upper
from factions.jit.chance import uniform
from factions.jit.kernel import inline, kernel


@inline
def _pick_up(upper: Upper, level: int, group: int, is_merge: int) -> None:
    """A group's ties, as the level on which it moves sees them."""
    start = upper.first[level]
    drop_carried(upper)
    for channel in range(len(upper.inner)):
        row = upper.ends[group, channel]
        upper.inner[channel] = row[group - start]
        for place in range(upper.first[level + 1] - start):
            if row[np.uint64(place)] and start + place != group:
                other = start + place if is_merge else upper.parent[start + place]
                carry(upper, level + 1 - is_merge, other, channel, as_int64(row[place]))


@inline
def _neighbour(upper: Upper, level: int, group: int, seed: Ints) -> int:
    """The far end of a random tie of the group's; or any group, if it has none."""
    start, width, total = upper.first[level], upper.first[level + 1] - upper.first[level], 0
    for channel in range(len(upper.inner)):
        for place in range(width):
            total += upper.ends[group, channel, np.uint64(place)]
    draw = uniform(seed)
    left = int(draw * total)
    for channel in range(len(upper.inner)):
        for place in range(width):
            left -= upper.ends[group, channel, np.uint64(place)]
            if left < 0:
                return int(start + place)
    return int(start + int(draw * width))


@inline
def _propose(upper: Upper, level: int, home: int, is_merge: int, options: Ints, seed: Ints) -> int:
    """Groups to which the mover is tied, groups with the same neighbours, and a new one. Returns how many."""
    start, end, n_reached, count = upper.first[level], upper.first[level + 1], upper.n_reached[level], 1
    options[0] = home
    for turn in range(2, len(options)):
        group = start + int(uniform(seed) * (end - start))
        most = 0
        for _ in range(2 if n_reached else 0):  # of two, the one with more ties
            other, ends = upper.reached[start + int(uniform(seed) * n_reached)], 0
            for channel in range(len(upper.inner)):
                ends += upper.carried[channel, other]
            if ends > most:
                group, most = other, ends
        if turn % 2 or upper.side[group] != upper.side[home]:
            group = _neighbour(upper, level, group, seed)
        is_new = upper.size[group] > 0 and upper.side[group] == upper.side[home]
        for option in range(count):
            is_new &= options[option] != group
        options[count] = group
        count += is_new
    for group in range(start, start if is_merge or not upper.size[home] else end):
        if not upper.size[group]:
            options[count], upper.parent[group], upper.side[group] = (
                group,
                upper.parent[home],
                upper.side[home],
            )
            return count + 1
    return count


@kernel
def regroup(
    upper: Upper,
    rules: Rules,
    level: int,
    inverse_temperature: float,
    options: Ints,
    costs: Floats,
    seed: Ints,
) -> float:
    """Move each of a level's children; if greedy, then merge its groups. Returns the change in cost."""
    change = 0.0
    for is_merge in range(1 + (inverse_temperature >= GREEDY)):
        own_level = level - 1 + is_merge
        for mover in range(upper.first[own_level], upper.first[own_level + 1]):
            if not upper.size[mover]:
                continue
            home, children = (mover, upper.size[mover]) if is_merge else (upper.parent[mover], as_int64(1))
            _pick_up(upper, own_level, mover, is_merge)
            shift_upper(upper, rules, level, home, children, as_int64(-1))
            count = _propose(upper, level, home, is_merge, options, seed)
            for option in range(count):
                costs[option] = joining_cost(upper, rules, level, options[option], children)
            chosen = choose(costs[:count], inverse_temperature, seed)
            shift_upper(upper, rules, level, options[chosen], children, as_int64(1))
            change += costs[chosen] - costs[0]
            if not is_merge:
                upper.parent[mover] = options[chosen]
            for child in range(upper.first[level - 1], upper.first[level] if is_merge and chosen else 0):
                if upper.parent[child] == home:
                    upper.parent[child] = options[chosen]
    return change
