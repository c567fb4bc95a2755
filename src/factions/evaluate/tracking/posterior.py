"""From the best groups to an answer: one group, groups that stay as they are, or groups that change."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from factions.base.arrays import Floats, Ints, spans
from factions.evaluate.tracking.chain import Chain, Evidence
from factions.evaluate.tracking.lineage import commonest, events_of, has_moved, linked, sizes_of
from factions.evaluate.tracking.search import Search
from factions.evaluate.tracking.waves import Waves
from factions.runtime.scope import time_is_up

# Groups need odds of 1,000 to 1, which noise reaches at most once in 1,000 times, as in `communities`.
_LEAST_NATS = math.log(1000)
# As many draws as fit in the work of one sweep over so many ties and cells. 200 give a chance to about 0.03.
_DRAWN_SIZE, FEWEST_DRAWS, _MOST_DRAWS = 40_000_000, 24, 200
# Fixed groups that are so far behind after a few sweeps need no more, which spares a quarter of a large run.
_DECIDED_NATS, _DECIDED_SHARE = 1000.0, 0.05
_CELLS_AT_ONCE = 4_000_000


class Answer(NamedTuple):
    labels: Ints
    confidence: Floats  # by cell, the chance that its label is right
    moving: Floats  # by cell, the chance that its node has just moved
    ever_moving: Floats  # by node
    group_nats: float  # the log Bayes factor of the best groups over none
    change_nats: float  # and of changing groups over fixed ones


def one_group(waves: Waves, group_nats: float = 0.0) -> Answer:
    still = np.zeros(waves.is_present.shape, np.float32)
    sure = waves.is_present.astype(np.float32)
    return Answer(waves.one_group(), sure, still, still[:, 0].copy(), group_nats, 0.0)


def _drawn(chain: Chain, n_draws: int) -> tuple[Ints, Evidence]:
    draws = np.empty((n_draws, *chain.labels.shape), np.min_scalar_type(-int(chain.labels.max()) - 1))
    chain.run(n_draws // 4)
    return draws, chain.run(n_draws, draws)


def _summed_up(search: Search, draws: Ints, chance_of_change: float) -> tuple[Ints, Floats, Floats, Floats]:
    waves, cells = search.waves, draws.reshape(len(draws), -1)
    pieces = spans(cells.shape[1], _CELLS_AT_ONCE // len(draws))
    likeliest = np.concatenate([commonest(cells[:, piece].T) for piece in pieces]).reshape(draws.shape[1:])
    if not search.allows(likeliest):  # a group that only k asks for can be no node's likeliest
        likeliest = max(draws, key=lambda draw: np.count_nonzero(draw == likeliest))
    labels = linked(likeliest, renews=True) if chance_of_change > 0.5 else _by_size(likeliest)
    # The draws take the final numbers. A group that no node is likeliest to be in gets a spare one.
    numbers = np.full((waves.n_waves, int(draws.max()) + 2), labels.max() + 1, np.int32)
    times, events = np.arange(waves.n_waves), events_of(labels)
    numbers[times, likeliest], numbers[:, -1] = labels, -1
    confidence, moving = np.zeros((2, *labels.shape), np.float32)
    ever = np.zeros(len(labels), np.float32)
    for draw in draws:
        confidence += (draw == likeliest) & waves.is_present
        moved = has_moved(numbers[times, draw], events, waves.earlier)
        moving, ever = moving + moved, ever + moved.any(axis=1)
    scale = np.float32(chance_of_change / len(draws))
    return labels, confidence / np.float32(len(draws)), moving * scale, ever * scale


def _by_size(labels: Ints) -> Ints:
    order = np.argsort(-np.bincount(labels[labels >= 0]), kind="stable")
    return np.asarray(np.append(np.argsort(order), -1).astype(np.int32)[labels])


def _steady_starts(labels: Ints) -> Iterator[Ints]:
    """One group for each node: its commonest, or that which it has in the wave with most groups."""
    usual, sizes = commonest(labels), sizes_of(labels)
    fullest = np.count_nonzero(sizes, axis=1).argmax()
    elsewhere = np.where(sizes[fullest, usual] > 0, usual, sizes[fullest].argmax())
    for start in (usual, np.where(labels[:, fullest] >= 0, labels[:, fullest], elsewhere)):
        yield np.where(labels >= 0, start[:, None], -1)


def answer_of(
    search: Search, labels: Ints, random: np.random.Generator, advance: Callable[[float], None]
) -> Answer:
    waves, keeps_groups = search.waves, search.keeps_groups
    if not labels.max():
        return one_group(waves)
    n_draws = min(max(_DRAWN_SIZE // (waves.n_ties + 4 * labels.size), FEWEST_DRAWS), _MOST_DRAWS)
    n_draws = FEWEST_DRAWS if time_is_up() else n_draws
    draws, changing = _drawn(Chain(waves, labels, random, keeps_groups=keeps_groups), n_draws)
    advance(0.5)
    chains = (
        Chain(waves, start, random, keeps_groups=keeps_groups, is_fixed=True)
        for start in _steady_starts(labels)
        if search.allows(start)
    )
    chain = max(chains, key=lambda chain: chain.step())
    chain.run(2)
    fixed_draws, fixed = draws, chain.run(2)
    if changing.nats - fixed.nats < _DECIDED_NATS + _DECIDED_SHARE * abs(changing.nats):
        fixed_draws, fixed = _drawn(chain, n_draws)
    group_nats = max(changing.nats, fixed.nats)
    if group_nats < _LEAST_NATS and search.allows(waves.one_group()):
        return one_group(waves, group_nats)
    # One group is also a way not to change. Sampling error must not pass for change either.
    rival = max(fixed.nats, 0.0) if search.allows(waves.one_group()) else fixed.nats
    change_nats = changing.nats - rival - 2 * math.hypot(changing.error, fixed.error)
    chosen = draws if change_nats > 0 else fixed_draws
    return Answer(*_summed_up(search, chosen, float(expit(change_nats))), group_nats, change_nats)
