"""How nodes pass from one wave's groups to the next's.

In an ordinary group a node stays with a learned chance, and otherwise joins another in proportion to its size.
Each step has its own chance, drawn towards the others' as far as they agree. Now and then a group is *eventful*:
its members go wherever a Dirichlet law sends them, which is how it can split or merge at a fixed price.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import betaln, expit, gammaln, xlogy

from factions.base.arrays import Floats, Ints, offsets
from factions.evaluate.tracking.waves import Waves, labels_before

_EVENTFUL = (
    0.02  # the prior chance, for a group in a step; from 0.005 to 0.1 it moves a verdict by under 2 nats
)
_STEP_AGREEMENTS = np.geomspace(1, 1e6, 7)[:, None]  # in nodes: from steps that share nothing to equal steps
_ROUNDS = 3  # of finding the eventful groups and the others' chance of moving, each given the other
_NEVER = 1e-200  # not 0, so that no node is left without a possible path
_NEGLIGIBLE = 1e-4


class Flows(NamedTuple):
    """Each node counts in the wave where it is seen again, from the group in which it was last seen."""

    stayed: Floats  # by wave and group
    row: Ints  # of the moves: wave * k + the group left, sorted
    joined: Ints
    nodes: Floats


class Steps(NamedTuple):
    """The chance of going from g to h in a wave is leak[g] * share[h], plus any entry in g's row for h."""

    share: Floats
    leak: Floats
    start: Ints
    heir: Ints
    chance: Floats


def flows_of(waves: Waves, labels: Ints, k: int) -> Flows:
    before = labels_before(labels, waves.earlier)
    rows, is_known = before + k * np.arange(waves.n_waves), waves.is_present & (before >= 0)
    has_moved = is_known & (before != labels)
    stayed = np.bincount(rows[is_known & ~has_moved], minlength=waves.n_waves * k).reshape(-1, k)
    keys, counts = np.unique(rows[has_moved] * k + labels[has_moved], return_counts=True)
    return Flows(stayed.astype(float), keys // k, keys % k, counts.astype(float))


def _naming_cost(size: Ints) -> float:
    """The nats that state each group's share."""
    return float(np.log1p(size.max(axis=0)).sum() - np.log1p(size.max())) / 2


def _steps(share: Floats, leak: Floats, rows: Ints, heirs: Ints, chances: Floats) -> Steps:
    order = np.argsort(rows, kind="stable")
    return Steps(share, leak, offsets(np.bincount(rows, minlength=share.size)), heirs[order], chances[order])


def fixed_steps(waves: Waves, labels: Ints, size: Ints) -> tuple[Steps, float]:
    """Where nobody moves; and the log-probability of the labels."""
    n_waves, k = size.shape
    members = np.bincount(labels[waves.is_present & (waves.earlier < 0)], minlength=k)
    share, rows = np.tile(members / members.sum(), (n_waves, 1)), np.arange(size.size)
    nats = xlogy(members, share[0]).sum() + flows_of(waves, labels, k).nodes.sum() * math.log(_NEVER)
    steps = _steps(share + _NEVER * size, np.full(size.shape, _NEVER), rows, rows % k, np.ones(size.size))
    return steps, float(nats - _naming_cost(size))


def _chances_of_moving(moved: Floats, stayed: Floats) -> tuple[Floats, float]:
    """By step, under a beta law about the overall chance; and the nats that stating them costs."""
    overall = (moved.sum() + 0.5) / (moved.sum() + stayed.sum() + 1)
    moves, stays = _STEP_AGREEMENTS * overall, _STEP_AGREEMENTS * (1 - overall)
    nats = (betaln(moves + moved, stays + stayed) - betaln(moves, stays)).sum(axis=1)
    best = nats.argmax()
    chances = (moves[best] + moved) / (_STEP_AGREEMENTS[best] + moved + stayed)
    fitted = moved @ np.log(chances) + stayed @ np.log1p(-chances)
    return chances, float(fitted - nats[best] + math.log1p(moved.sum()) / 2)


def learned_steps(waves: Waves, labels: Ints, size: Ints, least_moving: float = 0.0) -> tuple[Steps, float]:
    """The posterior means, and the log-probability of the labels."""
    k = size.shape[1]
    stayed, row, joined, count = flows_of(waves, labels, k)

    def by_row(values: Floats) -> Floats:
        return np.bincount(row, values, size.size).reshape(size.shape)

    share, is_alive, moved = size / size.sum(axis=1, keepdims=True), size > 0, by_row(count)
    taken, others = share[row // k, joined], np.maximum(1 - share, _NEVER)
    has_choice, total = is_alive & (share < 1), stayed + moved + 1 + is_alive
    eventful = by_row(gammaln(taken + count) - gammaln(taken)) - gammaln(total) + math.log(_EVENTFUL)
    eventful += gammaln(1 + share + stayed) - gammaln(1 + share)
    destinations = by_row(count * np.log(taken)) - moved * np.log(others) + math.log1p(-_EVENTFUL)
    is_event = np.zeros(size.shape)
    for _ in range(_ROUNDS):
        counts = (has_choice * (1 - is_event) * tally for tally in (moved, stayed))
        moving, cost = _chances_of_moving(*(tally.sum(axis=1) for tally in counts))
        choices = moved * np.log(moving)[:, None] + stayed * np.log1p(-moving)[:, None]
        ordinary = destinations + has_choice * choices
        is_event = expit(eventful - ordinary)
    arrived = size - stayed - np.bincount(row // k * k + joined, count, size.size).reshape(size.shape)
    nats = np.logaddexp(ordinary, eventful).sum() + xlogy(arrived, share).sum() - cost - _naming_cost(size)

    leak = np.where(has_choice, np.minimum(np.maximum(moving, least_moving)[:, None] / others, 1.0), 1.0)
    own = is_alive * ((1 - is_event) * (1 - leak) + is_event * (stayed + 1) / total)
    chances = (is_event / total).ravel()[row] * count
    listed, alive = chances > _NEGLIGIBLE, np.flatnonzero(is_alive)
    entries = (
        np.r_[alive, row[listed]],
        np.r_[alive % k, joined[listed]],
        np.r_[own[is_alive], chances[listed]],
    )
    return _steps(share, (1 - is_event) * leak + is_event / total, *entries), float(nats)
