"""Shortlisting the groups that a mover might join.

Exact costs are dear, and proposals drawn at random mostly fail. So every group gets a quick score, the
log-likelihood of the mover's ties under that group's rates, from a few vector additions. Only the best few
are costed exactly. The rates are refreshed once a sweep.
"""

import math
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.blockmodel.blocks import SCORES, SQUARES, TIES, Blocks, Mover
from factions.blockmodel.counting import Tables, log_count, log_partitions
from factions.blockmodel.ties import RECEIVED, SENDERS, SENT, SIZE, Rules
from factions.blockmodel.values import typical_score
from factions.jit.kernel import inline, kernel
from factions.jit.singles import WIDTH, load, spread, store

# A rank has 32 bits: 13 for the group, and the rest for gaps of up to 8,000 nats in steps of a sixteenth.
_GROUP_BITS, _WIDEST_GAP, _STEPS_PER_NAT, _STRUCK_OUT = 13, 8000.0, 16, -(2**31)
_LARGE_MOVER = 1000  # ends of ties; past about this, gaps are measured per tie, so that most still fit


class Screen(NamedTuple):
    """The last axis runs over groups, padded to whole vectors."""

    rates: Floats  # the score for each tie, each score and each squared score; by column
    prior: Floats  # the score for having each degree class; then, for joining at all
    score: Floats
    rank: Ints  # a score in the high bits and its group in the low, so that one maximum finds both


def new_screen(k: int, n_classes: int, rules: Rules) -> Screen:
    padded = -(-k // WIDTH) * WIDTH
    return Screen(
        np.zeros((3 if rules.weighted else 1, k * (1 + rules.directed), padded), np.float32),
        np.full(((n_classes if rules.degree_corrected else 0) + 1, padded), -1e9, np.float32),
        np.zeros(padded, np.float32),
        np.zeros(padded, np.int32),
    )


@kernel
def refresh(rules: Rules, tables: Tables, blocks: Blocks, screen: Screen) -> None:
    table, k, width = tables.log_factorial, len(blocks.totals), blocks.ties.shape[1]
    between = blocks.overall[TIES] - blocks.inner[TIES]
    log_between = math.log((1 + between) / max(k * (k - 1) / (1 if rules.directed else 2), 1))
    for way in range(1 + rules.directed):
        for group in range(k):
            degree, members = blocks.totals[group, SENT + way], blocks.totals[group, SENDERS + way]
            if rules.degree_corrected:
                more = 1 + degree // max(members, 1)
                crowding = log_partitions(tables, degree + more, members + 1)
                crowding -= log_partitions(tables, degree, members + 1)
                screen.score[group] = log_count(table, degree + 1 + k // 2) + crowding / more
            else:
                screen.score[group] = log_count(table, members + 1)
        for other in range(k):
            column, mirror = other + k * way, k * (rules.directed and way == 0)
            for group in range(k):
                ties = blocks.ties[other, group + mirror]  # the same cell, read along a row
                rate = log_between if rules.assortative else log_count(table, ties + 1)
                screen.rates[0, column, group] = rate - screen.score[group]
            inner = (blocks.ties[other, other] + 1) * (1 if rules.directed else 2)
            screen.rates[0, column, other] = log_count(table, inner) - screen.score[other]

    for column in range(width * rules.weighted):
        for group in range(k):
            place = group if column % k == group else column
            count, sums = float(blocks.ties[group, place]), blocks.sums[group, place]
            scores, squares = sums[SCORES], sums[SQUARES]
            if rules.assortative and place != group:
                count, scores = between, blocks.overall[SCORES] - blocks.inner[SCORES]
                squares = blocks.overall[SQUARES] - blocks.inner[SQUARES]
            mean, variance = typical_score(count, scores, squares)
            screen.rates[0, column, group] -= (mean * mean / variance + math.log(variance)) / 2
            screen.rates[1, column, group], screen.rates[2, column, group] = mean / variance, -0.5 / variance

    last = len(screen.prior) - 1
    for group in range(k):
        totals = blocks.totals[group]
        if rules.degree_corrected:
            screen.prior[last, group] = -log_count(table, totals[SIZE] + 1) * rules.directed
            for way in range(1 + rules.directed):
                degree, members = totals[SENT + way], totals[SENDERS + way]
                crowding = log_partitions(tables, degree, members + 1)
                screen.prior[last, group] -= crowding - log_partitions(tables, degree, members)
        else:
            expected = totals[SENT] / (totals[SENDERS] + 0.5)  # the half allows for a group without senders
            expected += rules.directed * totals[RECEIVED] / (totals[SIZE] + 0.5)
            screen.prior[last, group] = log_count(table, totals[SIZE] + 1) - expected
    for degree_class in range(last):
        for group in range(k):
            screen.prior[degree_class, group] = log_count(table, blocks.histogram[degree_class, group] + 1)


@inline
def _add(score: Floats, rates: Floats, amount: float) -> None:
    for vector in range(len(score) // WIDTH):
        store(score, vector, load(score, vector) + spread(amount) * load(rates, vector))


@inline
def shortlist(rules: Rules, mover: Mover, screen: Screen, home: int, margin: float, options: Ints) -> int:
    """Fill `options` with the home group and its best rivals, down to a margin below the best. Returns how many."""
    k = screen.rates.shape[1] >> rules.directed
    score, rank, last = screen.score, screen.rank, len(screen.prior) - 1
    joining = screen.prior[last]
    size = np.float32(1 if rules.degree_corrected else mover.totals[SIZE])
    for group in range(len(score)):
        score[group] = joining[group] * size
    for entry in range(mover.sizes[1] if rules.degree_corrected and mover.totals[SIZE] == 1 else 0):
        _add(score, screen.prior[mover.classes[entry, 0]], 1.0)
    for column in mover.columns[: mover.sizes[0]]:
        _add(score, screen.rates[0, column], float(mover.ties[column]))
        if rules.weighted:
            _add(score, screen.rates[1, column], mover.sums[column, SCORES])
            _add(score, screen.rates[2, column], mover.sums[column, SQUARES])
    if mover.ties[len(mover.ties) - 1]:  # a whole group's inner ties, which have both ends in it
        _add(score, screen.rates[0, home], mover.ties[len(mover.ties) - 1] * (1.0 if rules.directed else 2.0))

    scale = np.float32(_STEPS_PER_NAT / (1 + (mover.totals[SENT] + mover.totals[RECEIVED]) / _LARGE_MOVER))
    own, widest = score[home], np.float32(_WIDEST_GAP * _STEPS_PER_NAT)
    for group in range(len(score)):
        gap = np.int32(min(max((score[group] - own) * scale, -widest), widest))
        rank[group] = np.int32(np.int32(gap << _GROUP_BITS) | np.int32(group))
    options[0], rank[home], count, bar = home, _STRUCK_OUT, 1, -margin * scale
    while count < min(len(options), k):
        best = np.int32(_STRUCK_OUT)
        for group in range(len(rank)):
            best = max(best, rank[group])
        rival, gap = best & ((1 << _GROUP_BITS) - 1), best >> _GROUP_BITS
        if gap < bar:
            break
        rank[rival] = _STRUCK_OUT
        if rival < k:  # the padding can tie with a real group whose gap was clipped
            options[count], bar, count = rival, max(bar, gap - margin * scale), count + 1
    return count
