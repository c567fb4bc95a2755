"""Each new node's chance of each group, under a block model.

A node's pairs with the fit's nodes count by those nodes' own chances. Ties among new nodes carry belief
propagation. Where the far node's group is unsure, a tie follows the law with the same mean and variance as the
mixture over its groups, so that a sweep is a few matrix products. A new node's propensity has a gamma prior, which
is learned from the fit's nodes, and is integrated out by Laplace's method.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import gammaln, softmax

from factions.base.arrays import Floats
from factions.fitting.placing.slots import Batch, Slots, Way, unsettled
from factions.fitting.propensities import best_shape
from factions.graph.observed import Observed
from factions.runtime.memory import require_memory

_MOST_SWEEPS, _SETTLED = 30, 2e-3  # judgements between the wait and a chance's third decimal
_TINY = 1e-100  # a rate whose square still fits in a float

# From far nodes' chances, a row for each, to the mean of a table's cells for each group of the near node.
Mean = Callable[[Floats], Floats]


class Values(NamedTuple):
    """Normal weights. The tables are from the sender's group to the receiver's."""

    rates: Floats
    means: Floats
    spreads: Floats
    activity: tuple[Floats, Floats]  # of the known nodes, as senders and as receivers


class Layer(NamedTuple):
    """What a model says of one kind of tie. Each pair of entries is for sending, and for receiving."""

    ties: Observed
    rates: tuple[Mean, Mean]
    propensity: tuple[Floats, Floats]  # of the known nodes
    corrected: bool  # whether a new node has a propensity of its own
    counted: bool = False  # whether a tie's weight is its number of meetings; if not, it has one or more
    squares: tuple[Mean, Mean] | None = None  # of the rates, for counts
    values: Values | None = None
    mutual: "Layer | None" = None  # meetings that tie a pair both ways at once


def by_table(table: Floats) -> tuple[Mean, Mean]:
    return (lambda far: far @ table.T), (lambda far: far @ table)


class _Process:
    """The meetings of one layer in one direction."""

    def __init__(self, layer: Layer, end: int, way: Way, slots: Slots, known: sparse.csr_array) -> None:
        self.layer, self.end, self.way, self._slots, self._rates = layer, end, way, slots, layer.rates[end]
        old, own, far = slice(slots.n_known), layer.propensity[end], layer.propensity[1 - end]
        self._known_mass = slots.side_sums(far * way.far_seen[old], known, old)
        self.shape, self.usual = np.inf, np.ones((2, known.shape[1]))
        if layer.corrected:
            sums, sizes = (slots.side_sums(values, known, old) for values in (own, np.ones(len(own))))
            self.usual = (sums + own.mean()) / (sizes + 1)  # with an imagined member
            rates = self._rates(self._known_mass)[np.arange(2) ^ slots.has_sides]
            exposed, due = (
                (known @ each.T)[np.arange(len(own)), slots.side[old]] for each in (rates, rates * self.usual)
            )
            self.shape = best_shape((own * exposed)[due > 0], due[due > 0])
        self.own = self.usual[slots.side[slots.n_known :]]  # by new node and group
        self.far = np.r_[far, np.zeros(slots.n_new)]  # a new node is no partner until it has been placed
        self.level = np.zeros(slots.n_nodes)  # of far nodes' weights
        if layer.values is not None:
            self.level[old] = layer.values.activity[1 - end]
        self.partners = self._known_mass

    def recount(self, batch: Batch, before: Floats, after: Floats, opposite: "_Process") -> None:
        """Count these nodes as partners, with their new chances."""
        nodes = self._slots.of(batch)
        self.partners = self.partners - self._slots.side_sums(self._itself(batch), before, nodes)
        self.far[nodes] = (after * opposite.own[batch.nodes]).sum(axis=1)
        self.partners += self._slots.side_sums(self._itself(batch), after, nodes)

    def unit_rates(self, batch: Batch, far: Floats) -> Floats:
        """By slot, at a propensity of 1."""
        rates = self._rates(far)
        rates *= self.far[batch.far, None]
        rates += _TINY
        return rates

    def exposure(self, batch: Batch, chances: Floats, unit: Floats) -> Floats:
        """By node: the sum of its unit rates over its observed pairs."""
        slots, way = self._slots, self.way
        total = self._rates(self.partners)[slots.far_side[batch.nodes]]
        if not slots.has_sides:
            total -= self._itself(batch)[:, None] * self._rates(chances)
        if (hidden := way.is_hidden[batch.slots]).any():
            total -= batch.adder @ (unit * hidden[:, None])
        return np.asarray(total.clip(0) * way.near_seen[batch.nodes, None])

    def _itself(self, batch: Batch) -> Floats:
        nodes = self._slots.of(batch)
        return np.asarray(self.far[nodes] * self.way.far_seen[nodes])

    def refit(self, batch: Batch, meetings: Floats, exposure: Floats) -> Floats:
        """The nats of all pairs being untied, and of the propensity; which then takes a step of EM."""
        own = self.own[batch.nodes]
        nats: Floats = -own * exposure
        if self.layer.corrected:
            usual = self.usual[self._slots.side[self._slots.n_known :][batch.nodes]]
            met, due = batch.adder @ meetings + self.shape, exposure + self.shape / usual
            # The last term is what that step gains, which makes this exact for counts.
            nats += self.shape * (np.log(own / usual) - own / usual) - np.log(met) / 2
            nats += met * np.log(met / due / own) - met + own * due
            self.own[batch.nodes] = met / due
        return nats

    def count_nats(self, batch: Batch, far: Floats, rates: Floats, counts: Floats) -> Floats:
        """Against a count of 0 at the mean rate. Over the far node's groups, a count is negative binomial."""
        if self.layer.squares is None:
            return np.asarray(counts * np.log(rates))
        excess = self.layer.squares[self.end](far) / (self._rates(far) + _TINY) ** 2 - 1
        shape = 1 / excess.clip(1e-7)
        nats = gammaln(counts + shape) - gammaln(shape) + counts * np.log(rates / (shape + rates))
        return np.asarray((nats - shape * np.log1p(rates / shape) + rates) * (counts > 0))

    def weight_nats(self, batch: Batch, far: Floats) -> tuple[Floats, Floats]:
        """By slot; and by node, what it gains from an activity of its own, integrated out."""
        assert self.layer.values is not None
        rates, means, spreads, activity = self.layer.values
        centre, unit = means.mean(), spreads.max()  # so that squares neither overflow nor cancel
        means, spreads = (means - centre) / unit, spreads / unit
        total, first, second = (
            by_table((rates + _TINY) * moment)[self.end](far)
            for moment in (1.0, means, means**2 + spreads**2)
        )
        mean = first / total
        variance = np.maximum(second / total - mean**2, spreads.min() ** 2)
        variance += np.var(activity[1 - self.end] / unit) * (batch.far >= self._slots.n_known)[:, None]
        is_tied = self.way.is_tied[batch.slots, None]
        gap = ((self.way.weight[batch.slots] - self.level[batch.far] - centre) / unit)[:, None] - mean
        precision, spread = is_tied / variance, np.var(activity[self.end] / unit)
        pull, firmness = batch.adder @ (gap * precision), 1 + spread * (batch.adder @ precision)
        nats = -(gap**2 * precision + np.log(variance) * is_tied) / 2
        return nats, (spread * pull**2 / firmness - np.log(firmness)) / 2


class _Evidence:
    """All that one layer says."""

    def __init__(self, layer: Layer, slots: Slots, known: sparse.csr_array) -> None:
        ways = slots.ways(layer.ties)
        self._ways = [_Process(layer, end, way, slots, known) for end, way in enumerate(ways)]
        self._joint = None
        if layer.mutual is not None:
            sent, received = ways
            either = sent._replace(
                is_hidden=sent.is_hidden & received.is_hidden, near_seen=sent.near_seen | received.near_seen
            )
            self._joint = _Process(layer.mutual, 0, either, slots, known)

    def recount(self, batch: Batch, before: Floats, after: Floats) -> None:
        for process, opposite in zip(self._ways, self._ways[::-1], strict=True):
            process.recount(batch, before, after, opposite)
        if self._joint is not None:
            self._joint.recount(batch, before, after, self._joint)

    def score(self, batch: Batch, far: Floats, chances: Floats) -> tuple[Floats, Floats]:
        """The nats for each group, by slot and by node."""
        processes = self._ways + ([] if self._joint is None else [self._joint])
        units = [process.unit_rates(batch, far) for process in processes]
        rates = [
            unit * process.own[batch.nodes][batch.near]
            for process, unit in zip(processes, units, strict=True)
        ]
        nats, meetings, by_node = [], [], np.zeros(chances.shape)
        for process, rate in zip(self._ways, rates, strict=False):
            if process.layer.counted:
                meetings.append(process.way.weight[batch.slots, None])
                nats.append(process.count_nats(batch, far, rate, meetings[-1]))
            else:
                is_tied, chance = process.way.is_tied[batch.slots, None], -np.expm1(-rate)
                meetings.append(is_tied * rate / chance)
                nats.append(is_tied * (np.log(chance) + rate))
        by_slot = sum(nats[1:], nats[0])
        if self._joint is not None:
            by_slot, meetings = self._with_returns(batch, by_slot, rates, meetings)
        for process, unit, met in zip(processes, units, meetings, strict=True):
            by_node += process.refit(batch, met, process.exposure(batch, chances, unit))
            if process.layer.values is not None:
                of_weights, of_activity = process.weight_nats(batch, far)
                by_slot, by_node = by_slot + of_weights, by_node + of_activity
        return by_slot, by_node

    def _with_returns(
        self, batch: Batch, apart: Floats, rates: list[Floats], meetings: list[Floats]
    ) -> tuple[Floats, list[Floats]]:
        """A pair that refuses neither direction may also have been tied both ways at once."""
        is_tied = [process.way.is_tied[batch.slots, None] for process in self._ways]
        is_unseen = [
            (way.is_hidden[batch.slots] | ~way.near_seen[batch.nodes][batch.near] | ~way.far_seen[batch.far])[
                :, None
            ]
            for way in (process.way for process in self._ways)
        ]
        could = (is_tied[0] | is_tied[1]) & (is_tied[0] | is_unseen[0]) & (is_tied[1] | is_unseen[1])
        chance = -np.expm1(-rates[2])
        at_once = np.log(chance) + rates[2] + rates[0] * is_tied[0] + rates[1] * is_tied[1]
        total = np.where(could, np.logaddexp(apart, at_once), apart)
        share = -np.expm1(apart - total)
        own = [
            (1 - share) * met + share * rate * tied
            for met, rate, tied in zip(meetings, rates, is_tied, strict=False)
        ]
        return total, [*own, share * rates[2] / chance]


def place_in_groups(
    layers: Sequence[Layer], known: sparse.csr_array, allowed: Floats, odds: Floats | None
) -> Floats:
    """`known` holds the chances of the fit's nodes, and `allowed` is 1 for each side's groups and otherwise 0."""
    n_known, k = known.shape
    slots = Slots([layer.ties for layer in layers], n_known)
    inner = np.flatnonzero(slots.far >= n_known)
    require_memory(
        8.0 * k * (len(inner) + slots.n_new * (3 * len(layers) + 2)),
        "Placing the new nodes",
        "Place fewer at once.",
    )
    evidence = [_Evidence(layer, slots, known) for layer in layers]
    sizes = (slots.side_sums(np.ones(n_known), known, slice(n_known)) + 1) * allowed
    with np.errstate(divide="ignore"):
        prior = np.log(sizes)[slots.side[n_known:]] + (0.0 if odds is None else odds)
    chances, batches = softmax(prior, axis=1), slots.batches(k)
    # What the far node of each inner slot believes, apart from that pair.
    heard = chances[slots.far[inner] - n_known]
    back = np.searchsorted(inner, slots.find(slots.far[inner], slots.near[inner] + n_known))
    change = np.r_[np.zeros(n_known), np.ones(slots.n_new)]
    for sweep in range(_MOST_SWEEPS):
        for batch in unsettled(batches, change, _SETTLED):
            own = slice(*np.searchsorted(inner, [batch.slots.start, batch.slots.stop]))
            at = inner[own] - batch.slots.start
            far = known[np.minimum(batch.far, n_known - 1)].toarray()
            far[at] = heard[own]
            scores = [each.score(batch, far, chances[batch.nodes]) for each in evidence]
            by_slot, by_node = (sum(parts[1:], parts[0]) for parts in zip(*scores, strict=True))
            if not sweep:  # the known nodes speak first
                by_slot[at] = 0.0
            nats = prior[batch.nodes] + by_node + batch.adder @ by_slot
            placed, told = softmax(nats, axis=1), softmax(nats[batch.near[at]] - by_slot[at], axis=1)
            change[n_known:][batch.nodes] = abs(placed - chances[batch.nodes]).max(axis=1) + (not sweep)
            # After the first few sweeps, half steps calm the loops that would swing.
            step = 1.0 if sweep < 3 else 0.5
            heard[back[own]] += step * (told - heard[back[own]])
            for each in evidence if sweep and slots.are_linked else ():
                each.recount(batch, chances[batch.nodes], placed)
            chances[batch.nodes] = placed
        if change.max() <= _SETTLED:
            break
        for each, batch in itertools.product(evidence, batches if not sweep and slots.are_linked else ()):
            each.recount(batch, chances[batch.nodes], chances[batch.nodes])
    return np.asarray(chances)
