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
from factions.jit.kernel import helper, inline

_GROUP_BITS = 13
_STEPS_PER_NAT = 16
_WIDEST_GAP = 8000.0
_STRUCK_OUT = -(2**31)
_PADDING = 16


class Screen(NamedTuple):
    """The last axis runs over groups, padded to whole vectors."""

    rates: Floats  # the score for each tie, each score and each squared score; by column
    welcome: Floats  # the score for having each degree class; then, for joining at all
    score: Floats
    rank: Ints  # a score in the high bits and its group in the low, so that one maximum finds both


def new_screen(k: int, n_classes: int, rules: Rules) -> Screen:
    padded = -(-k // _PADDING) * _PADDING
    return Screen(
        np.zeros((3 if rules.weighted else 1, k * (1 + rules.directed), padded), np.float32),
        np.full(((n_classes if rules.degree_corrected else 0) + 1, padded), -1e9, np.float32),
        np.zeros(padded, np.float32),
        np.zeros(padded, np.int32),
    )


@helper
def refresh(rules: Rules, tables: Tables, blocks: Blocks, screen: Screen) -> None:
    table, k, width = tables.log_factorial, len(blocks.totals), blocks.ties.shape[1]
    between = blocks.overall[TIES] - blocks.inner[TIES]
    log_between = math.log((1 + between) / max(k * (k - 1) / (1 if rules.directed else 2), 1))
    for way in range(1 + rules.directed):
        for group in range(k):
            degree, members = blocks.totals[group, SENT + way], blocks.totals[group, SENDERS + way]
            if rules.degree_corrected:
                more = 1 + degree // max(members, 1)
                spread = log_partitions(tables, degree + more, members + 1)
                spread -= log_partitions(tables, degree, members + 1)
                screen.score[group] = log_count(table, degree + 1 + k // 2) + spread / more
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
            mean, variance = typical_score(
                float(blocks.ties[group, place]),
                blocks.sums[group, place, SCORES],
                blocks.sums[group, place, SQUARES],
            )
            if rules.assortative and place != group:
                scores = blocks.overall[SCORES] - blocks.inner[SCORES]
                mean, variance = typical_score(
                    between, scores, blocks.overall[SQUARES] - blocks.inner[SQUARES]
                )
            screen.rates[0, column, group] -= (mean * mean / variance + math.log(variance)) / 2
            screen.rates[1, column, group], screen.rates[2, column, group] = mean / variance, -0.5 / variance

    last = len(screen.welcome) - 1
    for group in range(k):
        totals = blocks.totals[group]
        if rules.degree_corrected:
            screen.welcome[last, group] = -log_count(table, totals[SIZE] + 1) * rules.directed
            for way in range(1 + rules.directed):
                degree, members = totals[SENT + way], totals[SENDERS + way]
                crowding = log_partitions(tables, degree, members + 1) - log_partitions(
                    tables, degree, members
                )
                screen.welcome[last, group] -= crowding
        else:
            expected = totals[SENT] / (totals[SENDERS] + 0.5) + rules.directed * totals[RECEIVED] / (
                totals[SIZE] + 0.5
            )
            screen.welcome[last, group] = log_count(table, totals[SIZE] + 1) - expected
    for degree_class in range(last):
        for group in range(k):
            screen.welcome[degree_class, group] = log_count(table, blocks.histogram[degree_class, group] + 1)


@inline
def _add(score: Floats, rates: Floats, amount: float) -> None:
    factor = np.float32(amount)
    for group in range(len(score)):
        score[group] += factor * rates[group]


@inline
def shortlist(
    rules: Rules, mover: Mover, screen: Screen, home: int, k: int, margin: float, options: Ints
) -> int:
    """Fill `options` with the home group and its best rivals, down to a margin below the best. Returns how many."""
    score, rank, last = screen.score, screen.rank, len(screen.welcome) - 1
    welcome = screen.welcome[last]
    size = np.float32(1 if rules.degree_corrected else mover.totals[SIZE])
    for group in range(len(score)):
        score[group] = welcome[group] * size
    for entry in range(mover.sizes[1] if rules.degree_corrected and mover.totals[SIZE] == 1 else 0):
        _add(score, screen.welcome[mover.classes[entry, 0]], 1)
    for column in mover.columns[: mover.sizes[0]]:
        _add(score, screen.rates[0, column], mover.ties[column])
        if rules.weighted:
            _add(score, screen.rates[1, column], mover.sums[column, SCORES])
            _add(score, screen.rates[2, column], mover.sums[column, SQUARES])
    if mover.ties[len(mover.ties) - 1]:  # a whole group's inner ties, which have both ends in it
        _add(score, screen.rates[0, home], mover.ties[len(mover.ties) - 1] * (1 if rules.directed else 2))

    # Gaps are measured per tie for a large mover, so that they fit the bits that a rank has for them.
    own, scale = (
        score[home],
        np.float32(_STEPS_PER_NAT / (1 + (mover.totals[SENT] + mover.totals[RECEIVED]) / 1000)),
    )
    widest = np.float32(_WIDEST_GAP * _STEPS_PER_NAT)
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
