"""The communities of new nodes.

Every set of a node's few likeliest communities is weighed. The prior is the fit's own: how many communities a node
has, and how large each is. A node's strengths are those of typical members, times a propensity of its own.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import logsumexp, softmax

from factions.base.arrays import Floats, Ints
from factions.fitting.placing.newcomers import Newcomers
from factions.fitting.placing.slots import Batch, Slots, meetings_of_a_tie
from factions.fitting.propensities import best_shape
from factions.graph.observed import Observed
from factions.models.affiliation import AGM, BigCLAM
from factions.runtime.scope import check_for_stop

# Judgements of precision against time.
_CANDIDATES = 5  # weighed together; a node that is sure of most of them keeps those, and weighs others
_SURE, _FAINT = (
    0.95,
    0.02,
)  # chances from which a community is kept, and below which neighbours are not told of it
_MOST_PASSES = 6  # each reaches the new nodes that are one tie further from the fit's
_STRENGTH_STEPS = 8
_TINY = 1e-100


def _tie_nats(rates: Floats) -> Floats:
    """Against the pair's being untied."""
    return np.asarray(np.log(-np.expm1(-rates)) + rates)


def _count_nats(counts: Ints, shares: Floats) -> Floats:
    """By its size, the log prior of a set of communities, less the logs of their shares of all memberships."""
    most = min(len(shares), int(counts.max(initial=0)) + 4 * _CANDIDATES)
    sets = np.r_[
        0.0, np.full(most, -np.inf)
    ]  # the sum, over sets of each size, of the product of their shares
    for share in np.log(shares):
        sets[1:] = np.logaddexp(sets[1:], sets[:-1] + share)
    imagined = 0.5 ** np.arange(1, most + 2)  # one more node, so that no number is ruled out
    return np.asarray(np.log(np.bincount(counts, minlength=most + 1) + imagined) - sets)


class _Pairs(NamedTuple):
    """The rates of some new nodes at a propensity of 1, from each community and from the background."""

    batch: Batch
    is_tied: Floats  # by slot
    rates: Floats  # by slot and community
    background: Floats  # by slot
    due: Floats  # by node and community, over all its pairs
    background_due: Floats


class _Law:
    """What the fit's nodes lead one to expect of a new one."""

    def __init__(
        self, strengths: sparse.csr_array, known: Observed, slots: Slots, is_free: bool, base: Floats
    ) -> None:
        old, is_member = slice(known.n_nodes), (strengths > 0).astype(float)
        degrees = np.bincount(np.r_[known.sources, known.targets], minlength=known.n_nodes)
        sums, sizes = (slots.side_sums(np.ones(known.n_nodes), rows, old) for rows in (strengths, is_member))
        self.typical = sums / np.maximum(sizes, 1)  # by side
        shares = (sizes + 0.5) / (sizes + 0.5).sum(axis=1, keepdims=True)
        counts, side = np.diff(is_member.indptr), slots.side[old]
        self.share_nats = np.log(shares)
        own = [
            _count_nats(counts[(degrees > 0) & (side == each)], shares[each])
            for each in range(1 + slots.has_sides)
        ]
        self.count_nats = np.array([nats[: min(map(len, own))] for nats in own])
        due = is_member @ (self.typical * sums[np.arange(2) ^ slots.has_sides]).T
        due = due[np.arange(known.n_nodes), side] + np.bincount(side, base, 2)[side ^ slots.has_sides]
        self.shape = best_shape(degrees[degrees > 0], due[degrees > 0] + _TINY) if is_free else None

    def propensity(self, met: Floats, due: Floats) -> tuple[Floats, Floats]:
        """The likeliest, and the nats of it and of all pairs being untied."""
        if self.shape is None:
            return np.ones(due.shape), -due
        own = (met + self.shape) / (due + self.shape)
        return own, self.shape * (np.log(own) - own) - own * due


def _chances(pairs: _Pairs, law: _Law, side: Ints) -> tuple[Floats, Floats]:
    """Of being in each community; and each node's propensity."""
    (_, _, near, _, adder), is_tied = pairs.batch, pairs.is_tied[:, None]
    (n_nodes, k), met = pairs.due.shape, adder @ is_tied
    width, rows = min(_CANDIDATES, k), np.arange(n_nodes)[:, None]
    sets = 1.0 * (np.arange(2**width) >> np.arange(width)[:, None] & 1)
    kept, (slot, column) = np.zeros((n_nodes, k), bool), np.nonzero(pairs.rates)
    while True:
        check_for_stop()
        base = np.einsum("ij,ij->i", pairs.rates, kept[near]) + pairs.background
        base_due = ((pairs.due * kept).sum(axis=1) + pairs.background_due)[:, None]
        gains = (_tie_nats(base[slot] + pairs.rates[slot, column]) - _tie_nats(base)[slot]) * pairs.is_tied[
            slot
        ]
        own, alone = law.propensity(met, base_due + pairs.due)
        alone += np.bincount(near[slot] * k + column, gains, n_nodes * k).reshape(n_nodes, k) + met * np.log(
            own
        )
        alone = np.where(kept, -1e300, alone + law.share_nats[side])
        order = np.argsort(-alone, axis=1, kind="stable")
        best, rest = order[:, :width], order[:, width - 1 :]
        # The last candidate stands for all the rest, in proportion to what each would gain alone.
        odds = np.where(kept[rows, best], -1e100, law.share_nats[side[:, None], best])
        odds[:, -1] += logsumexp(alone[rows, rest] - alone[rows, best[:, -1:]], axis=1)
        own, nats = law.propensity(met, base_due + pairs.due[rows, best] @ sets)
        rates = base[:, None] + np.take_along_axis(pairs.rates, best[near], axis=1) @ sets
        count = np.minimum(
            kept.sum(axis=1)[:, None] + sets.sum(axis=0).astype(int), law.count_nats.shape[1] - 1
        )
        nats += (
            adder @ (_tie_nats(rates * own[near]) * is_tied)
            + odds @ sets
            + law.count_nats[side[:, None], count]
        )
        weights, chances = softmax(nats, axis=1), np.zeros((n_nodes, k))
        chances[rows, best] = weights @ sets.T
        chances[rows, rest] = chances[rows, best[:, -1:]] * softmax(alone[rows, rest], axis=1)
        is_sure = (chances > _SURE) & ~kept
        is_crowded = (is_sure.sum(axis=1) > width // 2) & (k > width)
        if not is_crowded.any():
            return np.where(kept, 1.0, chances.clip(0, 1)), (weights * own).sum(axis=1)
        kept |= is_sure & is_crowded[:, None]


def _factors(pairs: _Pairs, is_member: Floats, own: Floats) -> Floats:
    """The likeliest strengths in these communities, as multiples of typical ones. By EM."""
    factors, near = is_member * own[:, None], pairs.batch.near
    for _ in range(_STRENGTH_STEPS):
        rates = np.einsum("ij,ij->i", pairs.rates, factors[near]) + pairs.background * own[near]
        pull = pairs.batch.adder @ (pairs.rates * (pairs.is_tied * meetings_of_a_tie(rates) / rates)[:, None])
        factors *= pull / (pairs.due + _TINY)
    return np.asarray(factors)


def place(
    newcomers: Newcomers, observed: Observed, model: AGM | BigCLAM, is_graded: bool, corrected: bool
) -> Floats:
    """The chance of being a member; or if graded, 1 - exp(-F^2) where the node is more likely a member than not."""
    known, ties = observed.undirected(), newcomers.ties(observed).undirected()
    slots, n_known = Slots([ties], known.n_nodes), known.n_nodes
    (way,), side, everyone = slots.ways(ties), slots.side[n_known:], slice(None)
    fitted = sparse.csr_array(model._members.multiply(np.sqrt(np.minimum(model._rates, 30.0))))
    rate = max(min(model._background, 30.0), _TINY)
    law = _Law(fitted, known, slots, is_graded or corrected, rate * model._propensity)
    placed, propensity = (
        sparse.csr_array((slots.n_new, model.k)),
        np.r_[model._propensity, np.zeros(slots.n_new)],
    )
    table, batches = np.zeros(placed.shape), slots.batches(max(model.k, 2**_CANDIDATES))
    for _ in range(_MOST_PASSES):
        strengths, base, rows = sparse.vstack([fitted, placed], "csr"), rate * propensity, []
        totals = slots.side_sums(1.0 * way.far_seen, strengths, everyone)
        base_totals = np.bincount(slots.side, base * way.far_seen, 2)
        is_placed = np.r_[np.ones(n_known, bool), propensity[n_known:] > 0]
        for batch in batches:
            at, far_side = batch.nodes, slots.far_side[batch.nodes]
            typical, is_hidden = law.typical[side[at]], way.is_hidden[batch.slots]
            far, is_tied = (
                strengths[batch.far].toarray(),
                1.0 * (way.is_tied[batch.slots] & is_placed[batch.far]),
            )
            due = (
                totals[far_side]
                - batch.adder @ (far * is_hidden[:, None])
                - placed[at].toarray() * (not slots.has_sides)
            )
            due = due.clip(0) * typical * way.near_seen[at, None]
            base_due = (base_totals[far_side] - batch.adder @ (base[batch.far] * is_hidden)).clip(
                0
            ) * way.near_seen[at]
            pairs = _Pairs(batch, is_tied, far * typical[batch.near], base[batch.far] + _TINY, due, base_due)
            chances, own = _chances(pairs, law, side[at])
            table[at] = (
                -np.expm1(-((_factors(pairs, chances > 0.5, own) * typical) ** 2)) if is_graded else chances
            )
            is_heard = batch.adder @ is_tied > 0
            propensity[n_known:][at] = (own if corrected else 1.0) * is_heard
            rows.append(sparse.csr_array(chances * (chances > _FAINT) * typical * (own * is_heard)[:, None]))
        placed = sparse.vstack(rows, "csr")
        # Once every neighbour has been heard, a further pass would only echo a node's own word back to it.
        if is_placed[slots.far[way.is_tied]].all():
            break
    return table
