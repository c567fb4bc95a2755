"""Shortlisting the groups that a mover might join.

Exact costs are dear, and proposals drawn at random mostly fail. So every group gets a quick score, the
log-likelihood of the mover's ties under that group's rates, from a few vector additions. Only the best few
are costed exactly. The rates are refreshed once a sweep.
"""

import math
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.blockmodel.blocks import GAINS, SCORES, SQUARES, TIES, Blocks, Mover, side_of
from factions.blockmodel.counting import Tables, log_count, log_partitions
from factions.blockmodel.degrees import log_chance_of_total
from factions.blockmodel.ties import COUNTED, ENDS, MEMBERS, SIZE, WEIGHTED, Rules, Ties, as_int64, mirror
from factions.blockmodel.values import typical_score
from factions.jit.kernel import helper, inline, kernel
from factions.jit.singles import WIDTH, load, spread, store

# A rank has 32 bits: 13 for the group, and the rest for gaps of up to 8,000 nats in steps of a sixteenth.
_GROUP_BITS, _WIDEST_GAP, _STEPS_PER_NAT, _STRUCK_OUT = 13, 8000.0, 16, -(2**31)
_LARGE_MOVER = 500  # ends of ties; past about this, gaps are measured per tie, so that most still fit


class Screen(NamedTuple):
    """The last axis runs over groups, padded to whole vectors."""

    rates: Floats  # the score for each tie, each score and each squared score; by column
    prior: Floats  # the score for having each degree class; then, by side, for joining at all
    score: Floats
    rank: Ints  # a score in the high bits and its group in the low, so that one maximum finds both
    side: Ints  # -1 in the padding
    n_groups: Ints  # by side


def new_screen(k: int, n_classes: int, rules: Rules) -> Screen:
    padded = -(-k // WIDTH) * WIDTH
    return Screen(
        np.zeros((3 if rules.weighted else 1, k * rules.n_channels, padded), np.float32),
        np.full((n_classes * rules.by_histogram + 2, padded), -1e9, np.float32),
        np.zeros(padded, np.float32),
        np.zeros(padded, np.int32),
        np.full(padded, -1, np.int8),
        np.zeros(2, np.int64),
    )


@helper
def _degree_prices(
    ties: Ties, rules: Rules, tables: Tables, totals: Ints, channel: int
) -> tuple[float, float]:
    """About what a group's degrees cost in a channel: for each further end of a tie, and for a further node."""
    table, ends, members = tables.log_factorial, totals[ENDS + 2 * channel], totals[MEMBERS + 2 * channel]
    if not rules.degree_corrected:
        return log_count(table, members + 1), ends / (members + 0.5)  # the half allows for no members
    if rules.by_histogram:
        more, widened = 1 + ends // max(members, 1), log_partitions(tables, ends, members + 1)
        crowding = (log_partitions(tables, ends + more, members + 1) - widened) / more
        return crowding, log_count(table, members + 1) + widened - log_partitions(tables, ends, members)
    total, size, side = as_int64(0), totals[SIZE], as_int64(side_of(totals))
    for at in range(rules.n_channels):
        total += totals[ENDS + 2 * at]
    # The slope at the group's mean degree, from a group of twice its size so that the step is gentle.
    step = 1 + total // (4 * size)
    crowding = log_chance_of_total(ties.law, side, 2 * size, 0.0, 2 * total + step)
    crowding = (crowding - log_chance_of_total(ties.law, side, 2 * size, 0.0, 2 * total - step)) / (2 * step)
    joining = (log_chance_of_total(ties.law, side, size, 0.0, total) - crowding * total) / size
    return crowding, joining / rules.n_channels


@kernel
def refresh(ties: Ties, rules: Rules, tables: Tables, blocks: Blocks, screen: Screen) -> None:
    table, k, joining = tables.log_factorial, len(blocks.totals), screen.prior[len(screen.prior) - 2 :]
    screen.n_groups[0] = screen.n_groups[1] = 0
    for group in range(k):
        side = side_of(blocks.totals[group])
        screen.side[group] = side
        screen.n_groups[side] += 1
        joining[side, group] = log_count(table, blocks.totals[group, SIZE] + 1)
    for channel in range(rules.n_channels):
        image, traits = mirror(rules, channel), ties.traits[channel]
        layer, directed = min(channel, image), image != channel
        overall, inside = blocks.overall[layer], blocks.inner[layer]
        between = overall[TIES] - inside[TIES]
        log_between = math.log((1 + between) / max(k * (k - 1) / (1 if directed else 2), 1))
        for group in range(k):
            per_end, per_node = _degree_prices(ties, rules, tables, blocks.totals[group], channel)
            ends = blocks.totals[group, ENDS + 2 * channel]
            screen.score[group] = per_end + rules.degree_corrected * log_count(table, ends + 1 + k // 2)
            joining[screen.side[group], group] -= per_node
        for other in range(k):
            rates, row = screen.rates[0, channel * k + other], blocks.ties[other, image * k :]
            for group in range(k):  # the same cells, read along a row
                rate = log_between if rules.assortative else log_count(table, row[group] + 1)
                rates[group] = (rate - screen.score[group]) * traits[COUNTED]
            inner = (blocks.ties[other, layer * k + other] + 1) * (1 if directed else 2)
            rates[other] = (log_count(table, inner) - screen.score[other]) * traits[COUNTED]

        for other in range(k * traits[WEIGHTED]):
            column = channel * k + other
            for group in range(k):
                place = layer * k + group if other == group else column
                count, sums = float(blocks.ties[group, place]), blocks.sums[group, place]
                scores, squares, gains = sums[SCORES], sums[SQUARES], sums[GAINS]
                if rules.assortative and other != group:
                    count, scores = between, overall[SCORES] - inside[SCORES]
                    squares, gains = overall[SQUARES] - inside[SQUARES], overall[GAINS] - inside[GAINS]
                mean, variance = typical_score(count, scores, squares, gains)
                screen.rates[0, column, group] -= (mean * mean / variance + math.log(variance)) / 2
                screen.rates[1, column, group] = mean / variance
                screen.rates[2, column, group] = -0.5 / variance

    for degree_class in range(len(blocks.histogram)):
        for group in range(k):
            screen.prior[degree_class, group] = log_count(table, blocks.histogram[degree_class, group] + 1)


@inline
def _add(score: Floats, rates: Floats, amount: float) -> None:
    for vector in range(len(score) // WIDTH):
        store(score, vector, load(score, vector) + spread(amount) * load(rates, vector))


@inline
def shortlist(rules: Rules, mover: Mover, screen: Screen, home: int, margin: float, options: Ints) -> int:
    """Fill `options` with the home group and its best rivals, down to a margin below the best. Returns how many."""
    width, side = screen.rates.shape[1], side_of(mover.totals)
    score, rank, joining = screen.score, screen.rank, screen.prior[len(screen.prior) - 2 + side]
    size = np.float32(1 if rules.by_histogram else mover.totals[SIZE])
    for group in range(len(score)):
        score[group] = joining[group] * size
    for entry in range(mover.sizes[1] if mover.totals[SIZE] == 1 else 0):
        _add(score, screen.prior[mover.classes[entry, 0]], 1.0)
    for column in mover.columns[: mover.sizes[0]]:
        _add(score, screen.rates[0, column], float(mover.ties[column]))
        if rules.weighted and mover.sums[column, SQUARES]:
            _add(score, screen.rates[1, column], mover.sums[column, SCORES])
            _add(score, screen.rates[2, column], mover.sums[column, SQUARES])
    n_ends = 0
    for channel in range(rules.n_channels):
        n_ends += mover.totals[ENDS + 2 * channel]
        inner = mover.ties[width + channel]
        if inner:  # a whole group's inner ties, which have both ends in it
            rates = screen.rates[0, channel * (width // rules.n_channels) + home]
            _add(score, rates, inner * (1.0 if channel < rules.n_directed else 2.0))

    scale = np.float32(_STEPS_PER_NAT / (1 + n_ends / _LARGE_MOVER))
    own, widest = score[home], np.float32(_WIDEST_GAP * _STEPS_PER_NAT)
    for group in range(len(score)):
        gap = np.int32(min(max((score[group] - own) * scale, -widest), widest))
        rank[group] = np.int32(np.int32(gap << _GROUP_BITS) | np.int32(group))
    options[0], rank[home], count, bar = home, _STRUCK_OUT, 1, -margin * scale
    while count < min(len(options), screen.n_groups[side]):
        best = np.int32(_STRUCK_OUT)
        for group in range(len(rank)):
            best = max(best, rank[group])
        rival, gap = best & ((1 << _GROUP_BITS) - 1), best >> _GROUP_BITS
        if gap < bar:
            break
        rank[rival] = _STRUCK_OUT
        if screen.side[rival] == side:  # the rest can tie with such a group whose gap was clipped
            options[count], bar, count = rival, max(bar, gap - margin * scale), count + 1
    return count
