"""Merging two groups in just those waves where that pays.

Each wave gains or loses in how well its ties fit, and telling the two apart costs nats: few while they stay
apart, and many when they part. The best set of waves is then a shortest path through two states.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from factions.base.arrays import Flags, Floats, Ints, distinct
from factions.evaluate.tracking.rates import Tally, expected_inside, rates_of, tally_of
from factions.evaluate.tracking.staying import flows_of
from factions.evaluate.tracking.waves import Waves

_EVENT_NATS = 6.0  # about what `staying` charges for an eventful group. It only decides what is proposed
_RATE_NATS = 0.5  # what a free rate gains by chance, on average
_PARTNERS, _FEW_GROUPS = 3, 12  # a group is paired with so many others, or among few groups with all


class Merges(NamedTuple):
    """The best first."""

    kept: Ints
    absorbed: Ints
    waves: Flags  # a row for each merge
    gain: Floats

    def only(self, which: Flags | Ints | slice) -> "Merges":
        return Merges(*(column[which] for column in self))

    def disjoint(self) -> "Merges":
        """Those that gain, and share no group with a better one."""
        taken: set[int] = set()
        chosen = []
        for place in np.flatnonzero(self.gain > 0).tolist():
            if not taken & (pair := {int(self.kept[place]), int(self.absorbed[place])}):
                taken |= pair
                chosen.append(place)
        return self.only(np.array(chosen, np.int64))

    def applied(self, labels: Ints) -> Ints:
        k, n_waves = int(max(labels.max(), self.absorbed.max(initial=0))) + 1, labels.shape[1]
        new = np.tile(np.append(np.arange(k, dtype=np.int32), np.int32(-1)), (n_waves, 1))
        merge, wave = np.nonzero(self.waves)
        new[wave, self.absorbed[merge]] = self.kept[merge]
        return np.asarray(new[np.arange(n_waves), labels])


def surplus(tied: Floats, expected: Floats) -> Floats:
    """The Poisson log-likelihood that a free factor gains."""
    tied = np.maximum(tied, 0)
    return np.asarray(xlogy(tied, tied / np.maximum(expected, 1e-9)) - tied + expected)


def choice_nats(one: Floats, other: Floats) -> Floats:
    """What it costs to say which of two kinds each of so many things is."""
    return np.asarray(xlogy(one + other, one + other) - xlogy(one, one) - xlogy(other, other))


def _ties_between(waves: Waves, labels: Ints, k: int) -> list[sparse.csr_array]:
    """For each sheet, by the lower and the higher group."""
    tables = []
    for wave, _, sources, targets, weights in waves.sheets:
        group = np.ascontiguousarray(labels[:, wave])
        one, other = group[sources], group[targets]
        across = np.flatnonzero(one != other)
        ends = np.minimum(one, other)[across], np.maximum(one, other)[across]
        tables.append(sparse.csr_array((weights[across], ends), (k, k)))
    return tables


def _likely_pairs(waves: Waves, tally: Tally, between: list[sparse.csr_array]) -> tuple[Ints, Ints]:
    """Each group with those to which it has most ties beyond chance."""
    k = tally.size.shape[1]
    if k <= _FEW_GROUPS:
        return np.triu_indices(k, 1)
    entries = []
    for sheet, table in zip(waves.sheets, between, strict=True):
        ties, mass = table.tocoo(), tally.mass[sheet.wave, :, sheet.channel]
        one, other = mass[ties.row], mass[ties.col]
        chance = (
            expected_inside(waves, one + other) - expected_inside(waves, one) - expected_inside(waves, other)
        )
        nats = surplus(ties.data, chance) * (ties.data > chance) * waves.signs[sheet.channel]
        entries.append((nats, ties.row, ties.col))
    nats, rows, columns = map(np.concatenate, zip(*entries, strict=True))
    scores = sparse.csr_array((nats, (rows, columns)), (k, k))
    both = (scores + scores.T).tocoo()
    order = np.lexsort((-both.data, both.row))
    row, column = both.row[order].astype(np.int64), both.col[order]
    best = np.arange(len(row)) - row.searchsorted(row) < _PARTNERS
    return np.divmod(distinct((np.minimum(row, column) * k + np.maximum(row, column))[best]), k)


def _best_waves(gains: Floats, staying: Floats, parting: Floats, coexist: Flags) -> tuple[Flags, Floats]:
    """By wave and pair: the ties' gain if merged, and the labels' cost if apart, after being apart or merged."""
    n_waves, n_pairs = gains.shape
    apart, merged, as_is = np.full(n_pairs, -math.inf), np.zeros(n_pairs), np.zeros(n_pairs)
    was_merged, did_coexist = np.empty((n_waves, 2, n_pairs), bool), np.zeros(n_pairs, bool)
    for wave in range(n_waves):
        to_apart = apart - staying[wave], merged - parting[wave] - _EVENT_NATS
        to_merged = apart - _EVENT_NATS, merged
        was_merged[wave] = to_apart[1] > to_apart[0], to_merged[1] >= to_merged[0]
        apart = np.where(coexist[wave], np.maximum(*to_apart), -math.inf)
        merged = np.maximum(*to_merged) + gains[wave] * coexist[wave]
        as_is -= coexist[wave] * np.where(did_coexist, staying[wave], parting[wave])
        as_is -= _EVENT_NATS * (coexist[wave] != did_coexist)
        did_coexist = coexist[wave]
    chosen, state = np.empty((n_waves, n_pairs), bool), merged >= apart
    for wave in reversed(range(n_waves)):
        chosen[wave], state = state, np.where(state, was_merged[wave, 1], was_merged[wave, 0])
    chosen &= coexist
    return chosen, np.where(chosen.any(axis=0), np.maximum(apart, merged) - as_is, 0.0)


def merges_of(waves: Waves, labels: Ints, pairs: tuple[Ints, Ints] | None = None) -> Merges:
    """Of the given pairs, the lower group first, or else of the likely ones."""
    tally = tally_of(waves, labels)
    k, outside = tally.size.shape[1], rates_of(waves, tally).between[:, None]
    between = _ties_between(waves, labels, k)
    one, other = _likely_pairs(waves, tally, between) if pairs is None else pairs
    if not len(one):
        return Merges(one, other, np.zeros((0, waves.n_waves), bool), np.zeros(0))
    joint = tally.inner[:, one] + tally.inner[:, other]
    for sheet, table in zip(waves.sheets, between, strict=True):
        joint[sheet.wave, :, sheet.channel] += table[one, other]
    alone = surplus(tally.inner, outside * expected_inside(waves, tally.mass))
    together = surplus(joint, outside * expected_inside(waves, tally.mass[:, one] + tally.mass[:, other]))
    gains = (together - alone[:, one] - alone[:, other] + _RATE_NATS * (joint > 0)).sum(axis=2)

    flows, firsts = flows_of(waves, labels, k), k * np.arange(waves.n_waves)[:, None]
    moves = sparse.csr_array((flows.nodes, (flows.row, flows.joined)), (tally.size.size, k))
    left, came = (
        moves[(firsts + source).ravel(), np.tile(target, waves.n_waves)].reshape(gains.shape)
        for source, target in ((one, other), (other, one))
    )
    kept, held = flows.stayed[:, one], flows.stayed[:, other]
    entering = choice_nats(tally.size[:, one] - kept - came, tally.size[:, other] - held - left)
    staying = choice_nats(kept, left) + choice_nats(came, held) + entering
    parting = choice_nats(kept + came, left + held) + entering
    chosen, gain = _best_waves(gains, staying, parting, (tally.size[:, one] > 0) & (tally.size[:, other] > 0))
    return Merges(one, other, chosen.T, gain).only(np.argsort(-gain, kind="stable"))
