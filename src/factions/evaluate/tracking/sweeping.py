"""Gibbs sampling in which a node draws its whole path through the waves at once, given the others' paths.

The path is filtered forwards and drawn backwards, as in a hidden Markov model. Among many groups a node weighs
only those of its neighbours and those that it may well come from, so a sweep is linear in the ties whatever k is.
"""

import math
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints, even_spans
from factions.evaluate.tracking.rates import SQUARES, Rates, Tally
from factions.evaluate.tracking.staying import Steps
from factions.evaluate.tracking.waves import Slots, Waves
from factions.jit.chance import uniform
from factions.jit.kernel import inline, kernel
from factions.runtime.scope import check_for_stop

_MOST_WEIGHED = 16  # up to so many groups in a wave, every node weighs them all, and the draw is exact
_LEAST_CARRIED = 1e-4  # a less likely group is not carried into a wave where nothing else speaks for it
_SLOTS_AT_ONCE = 2_000_000  # about a tenth of a second, for Ctrl-C


class _Model(NamedTuple):
    propensity: Floats
    own_side: Ints
    far_side: Ints
    tie_nats: Floats  # by wave, group and channel: what a tie inside gains over one between groups
    excess: Floats  # and how much higher the rate is there
    common: Ints  # by wave, the groups that every node weighs, padded with -1


class _Paths(NamedTuple):
    """One node's possible groups. `place` and `nats` are for the wave at hand, and the rest by wave."""

    place: Ints
    nats: Floats
    n_groups: Ints
    group: Ints
    belief: Floats


@inline
def _place(paths: _Paths, wave: int, group: int | np.int64) -> int:
    if paths.place[group] < 0:
        at = paths.place[group] = paths.n_groups[wave]
        paths.group[wave, at], paths.belief[wave, at], paths.nats[at] = group, 0.0, 0.0
        paths.n_groups[wave] += 1
    return int(paths.place[group])


@kernel
def _redraw(
    first: int,
    last: int,
    labels: Ints,
    slots: Slots,
    model: _Model,
    steps: Steps,
    tally: Tally,
    paths: _Paths,
    seed: Ints,
    is_greedy: bool,
    fewest_members: int,
) -> float:
    """Of the nodes from first to last. Returns minus the log-probability of what was drawn."""
    n_waves, k, n_channels = model.excess.shape
    surprise = 0.0
    for node in range(first, last):
        cells, earlier, is_held = node * n_waves, -1, False
        for wave in range(n_waves):
            own, paths.n_groups[wave] = labels[cells + wave], 0
            if own < 0:
                continue
            is_held |= tally.size[wave, own] <= fewest_members
            _place(paths, wave, np.int64(own))
            if wave + 1 < n_waves and labels[cells + wave + 1] >= 0:
                _place(paths, wave, np.int64(labels[cells + wave + 1]))
            for at in range(model.common.shape[1]):
                if model.common[wave, at] >= 0:
                    _place(paths, wave, model.common[wave, at])
            for channel in range(n_channels):
                row = (cells + wave) * n_channels + channel
                for slot in range(slots.start[row], slots.start[row + 1]):
                    group = np.int64(labels[slots.cell[slot]])
                    at = _place(paths, wave, group)
                    paths.nats[at] += slots.weight[slot] * model.tie_nats[wave, group, channel]
            leak = 1.0 * (earlier < 0)
            for at in range(paths.n_groups[earlier] if earlier >= 0 else 0):
                group, belief = paths.group[earlier, at], paths.belief[earlier, at]
                leak += belief * steps.leak[wave, group]
                for entry in range(steps.start[wave * k + group], steps.start[wave * k + group + 1]):
                    heir, chance = steps.heir[entry], belief * steps.chance[entry]
                    if chance > _LEAST_CARRIED or paths.place[heir] >= 0:
                        paths.belief[wave, _place(paths, wave, heir)] += chance
            most, total = -1e300, 0.0
            for at in range(paths.n_groups[wave]):
                group = paths.group[wave, at]
                paths.place[group] = -1
                for channel in range(n_channels):
                    propensity = model.propensity[node, wave, channel]
                    partners = tally.mass[wave, group, channel, model.far_side[node]]
                    partners -= propensity * ((group == own) & (model.far_side[node] == model.own_side[node]))
                    paths.nats[at] -= propensity * partners * model.excess[wave, group, channel]
                paths.belief[wave, at] += leak * steps.share[wave, group]
                if paths.belief[wave, at] > 0 and paths.nats[at] > most:
                    most = paths.nats[at]
            for at in range(paths.n_groups[wave]):
                if paths.belief[wave, at] > 0:
                    paths.belief[wave, at] *= math.exp(paths.nats[at] - most)
                    total += paths.belief[wave, at]
            for at in range(paths.n_groups[wave]):
                paths.belief[wave, at] /= total
            earlier = wave

        later = -1
        for wave in range(-1 if is_held else earlier, -1, -1):
            own = labels[cells + wave]
            if own < 0:
                continue
            total, pick = 0.0, 0
            for at in range(paths.n_groups[wave]):
                if later >= 0:
                    group, heir = paths.group[wave, at], labels[cells + later]
                    chance = steps.leak[later, group] * steps.share[later, heir]
                    for entry in range(steps.start[later * k + group], steps.start[later * k + group + 1]):
                        chance += steps.chance[entry] * (steps.heir[entry] == heir)
                    paths.belief[wave, at] *= chance
                total += paths.belief[wave, at]
                if paths.belief[wave, at] > paths.belief[wave, pick]:
                    pick = at
            left = uniform(seed) * total
            for at in range(0 if is_greedy else paths.n_groups[wave]):
                left -= paths.belief[wave, at]
                if left < 0:
                    pick = at
                    break
            surprise -= math.log(paths.belief[wave, pick] / total)
            new, later = paths.group[wave, pick], wave
            for turn in range(2 * (new != own)):
                group, sign = (new, 1) if turn else (np.int64(own), -1)
                labels[cells + wave] = new
                tally.size[wave, group] += sign
                for channel in range(n_channels):
                    propensity, row = (
                        model.propensity[node, wave, channel],
                        (cells + wave) * n_channels + channel,
                    )
                    tally.mass[wave, group, channel, model.own_side[node]] += sign * propensity
                    tally.mass[wave, group, channel, SQUARES] += sign * propensity * propensity
                    for slot in range(slots.start[row], slots.start[row + 1]):
                        if labels[slots.cell[slot]] == group:
                            tally.inner[wave, group, channel] += sign * slots.weight[slot]
    return surprise


def _common_groups(share: Floats) -> Ints:
    """All of a wave's groups if they are few. Otherwise the largest, which can take in a stray component."""
    order = np.argsort(-share, axis=1, kind="stable")[:, :_MOST_WEIGHED]
    is_few = np.count_nonzero(share, axis=1)[:, None] <= _MOST_WEIGHED
    is_weighed = (np.take_along_axis(share, order, 1) > 0) & (is_few | (np.arange(order.shape[1]) == 0))
    return np.ascontiguousarray(np.where(is_weighed, order, -1))


def sweep(
    waves: Waves,
    labels: Ints,
    tally: Tally,
    rates: Rates,
    steps: Steps,
    seed: Ints,
    *,
    is_greedy: bool = False,
    keeps_groups: bool = False,
) -> float:
    """Redraw every path, changing the labels and the tally. Returns minus the log-probability of the draws."""
    between, (n_waves, k) = rates.between[:, None], tally.size.shape
    far_side = waves.own_side if waves.side is None else 1 - waves.own_side
    gains = np.log(rates.inside / between), rates.inside - between
    model = _Model(waves.propensity, waves.own_side, far_side, *gains, _common_groups(steps.share))
    by_wave = np.zeros(n_waves, np.int64), np.zeros((n_waves, k), np.int64), np.zeros((n_waves, k))
    state = (
        labels.reshape(-1),
        waves.slots,
        model,
        steps,
        tally,
        _Paths(np.full(k, -1), np.zeros(k), *by_wave),
    )
    surprise = 0.0
    for nodes in even_spans(waves.slots.start[:: n_waves * waves.n_channels], _SLOTS_AT_ONCE):
        check_for_stop()
        surprise += _redraw(nodes.start, nodes.stop, *state, seed, is_greedy, int(keeps_groups))
    return surprise
