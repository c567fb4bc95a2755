"""The mixes of new nodes, by collapsed variational updates (Teh et al. 2007) with the fit held still.

Each tie is shared among the new node's roles by what its other ties say. Its pairs without a tie push it from the
roles that would have had them; they are summed by the far node's role, so the time is linear in the ties.
"""

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.fitting.placing.newcomers import Newcomers
from factions.fitting.placing.slots import Batch, Slots, Way, meetings_of_a_tie, unsettled
from factions.fitting.propensities import best_shape, posterior_mean
from factions.graph.observed import Observed
from factions.models.mmsb import MMSB
from factions.priors.knowledge import attribute_ties
from factions.runtime.memory import require_memory

_MOST_SWEEPS, _SETTLED = 40, 5e-3  # judgements between the wait and a share's second decimal
_NEWTON_STEPS, _TINY = 6, 1e-100


def _best_mixes(counts: Floats, push: Floats) -> tuple[Floats, Floats]:
    """Those that maximise counts . ln p - push . p, and the divisors that turn the counts into them."""
    push = push - np.where(counts > 0, push, np.inf).min(axis=1, keepdims=True)
    push = np.where(counts > 0, push, 1.0)
    level = (counts - push).max(axis=1, keepdims=True)  # below the root, from where Newton's steps are safe
    for _ in range(_NEWTON_STEPS):
        mixes = counts / (push + level)
        total = mixes.sum(axis=1, keepdims=True)
        level += total * (total - 1) / (mixes / (push + level)).sum(axis=1, keepdims=True)
    mixes = counts / (push + level)
    return mixes / mixes.sum(axis=1, keepdims=True), push + level


class _Direction:
    """The ties that new nodes send, or those that they receive."""

    def __init__(self, model: MMSB, known: Observed, slots: Slots, way: Way, end: int) -> None:
        self._model, self._slots, self.way = model, slots, way
        self._coupling = model.role_coupling.T if end else model.role_coupling
        self._rates = (model._rates.T if end else model._rates) * self._coupling
        own, far = (model._outward, model._inward)[:: -1 if end else 1]
        self.own, self.far = np.ones(slots.n_new), np.r_[far, np.zeros(slots.n_new)]
        self.roles = np.zeros((len(slots.far), model.k))  # by slot: its meetings, by the near node's role
        self._partners = self._mass(model._rows, slice(known.n_nodes))
        by_side = model._rows @ (self._rates / self._coupling.clip(_TINY)) @ self._partners.T
        due = by_side[np.arange(known.n_nodes), slots.side[: known.n_nodes] ^ slots.has_sides]
        ends = (known.sources, known.targets)
        met = sum(
            np.bincount(each, known.weights if model.family == "poisson" else None, known.n_nodes)
            for each in (ends[end : end + 1] if known.directed else ends)
        )
        self._shape = best_shape(np.maximum(met, own * due), due) if model.degree_corrected else None

    def _mass(self, mixes: Floats, nodes: slice) -> Floats:
        return self._slots.side_sums(self.far[nodes] * self.way.far_seen[nodes], mixes, nodes)

    def recount(self, batch: Batch, before: Floats, after: Floats, opposite: "_Direction") -> None:
        """Count these nodes as partners, with their new mixes."""
        nodes = self._slots.of(batch)
        self._partners -= self._mass(before, nodes)
        self.far[nodes] = opposite.own[batch.nodes]
        self._partners += self._mass(after, nodes)

    def variances(self, batch: Batch) -> Floats:
        """Of each node's number of meetings in each role."""
        roles = self.roles[batch.slots]
        return np.asarray(batch.adder @ (roles * (1 - roles / (roles.sum(axis=1, keepdims=True) + _TINY))))

    def step(
        self, batch: Batch, mixes: Floats, counts: Floats, variances: Floats, divisors: Floats
    ) -> tuple[Floats, Floats]:
        """By node and role: its meetings, and the push from its pairs."""
        model, slots, way = self._model, self._slots, self.way
        nodes = slots.of(batch)
        own, far, factor = mixes[nodes], mixes[batch.far], self.far[batch.far]
        is_tied = way.is_tied[batch.slots] & (factor > 0)
        by_role, near, roles = far @ self._rates.T + _TINY, own[batch.near], self.roles[batch.slots]
        weights = far @ self._coupling.T if model._is_coupled else None
        scale = 1.0 if weights is None else np.einsum("ij,ij->i", near, weights) + _TINY
        met = way.weight[batch.slots] * is_tied if model.family == "poisson" else 1.0 * is_tied
        if model.degree_corrected and model.family == "bernoulli":
            rates = np.einsum("ij,ij->i", near, by_role) / scale * factor * self.own[batch.nodes][batch.near]
            met *= meetings_of_a_tie(rates + _TINY)
        share = roles / np.maximum(met, 1)[:, None]  # of one meeting
        others = (counts[batch.near] - share).clip(_TINY)
        unsure = (variances[batch.near] - share * (1 - share)).clip(0, others)
        by_role *= others * np.exp(-unsure / (2 * others**2)) / divisors[batch.near]
        roles[:] = by_role * (met / (by_role.sum(axis=1) + _TINY**2))[:, None]

        # The partners at risk of a meeting or, in the paper's form, those without a tie.
        is_out = way.is_hidden[batch.slots] | (is_tied & (not model._counts_meetings))
        partners = self._partners[slots.far_side[batch.nodes]] - batch.adder @ (
            far * (factor * is_out)[:, None]
        )
        partners -= own * (self.far[nodes] * way.far_seen[nodes] * (not slots.has_sides))[:, None]
        partners = partners.clip(0) * way.near_seen[batch.nodes, None]
        norms = own @ self._coupling + _TINY
        means = own @ self._rates / norms
        if self._shape is not None:
            self.own[batch.nodes] = posterior_mean(
                batch.adder @ met, (partners * means).sum(axis=1), self._shape
            )
        partners *= self.own[batch.nodes, None] if model._counts_meetings else 1 / (1 - means).clip(1e-6)
        push = (partners / norms) @ self._rates.T - (partners * means / norms) @ self._coupling.T
        if weights is not None:
            push += batch.adder @ (weights * (met / scale)[:, None])
        return batch.adder @ roles, push


def place(newcomers: Newcomers, known: Observed, model: MMSB, role_side: Ints | None) -> Floats:
    ties, n_known = newcomers.ties(known), known.n_nodes
    newcomers.check_weights(ties, model.family)
    slots = Slots([ties], n_known)
    require_memory(16.0 * len(slots.far) * model.k, "Placing the new nodes", "Place fewer at once.")
    directions = [_Direction(model, known, slots, way, end) for end, way in enumerate(slots.ways(ties))]
    assert model.alpha is not None
    alpha = model.alpha * (
        np.ones((slots.n_new, 1)) if role_side is None else slots.side[n_known:, None] == role_side
    )
    if newcomers.odds is not None:
        alpha[:, : newcomers.odds.shape[1]] += attribute_ties(newcomers.odds)
        alpha *= 1 if role_side is None else slots.side[n_known:, None] == role_side
    counts, divisors, batches = alpha.copy(), np.ones(alpha.shape), slots.batches(model.k)
    mixes = np.r_[model._rows, alpha / alpha.sum(axis=1, keepdims=True)]
    change = np.r_[np.zeros(n_known), np.ones(slots.n_new)]

    def recount(batch: Batch, moved: Floats) -> None:
        for way, opposite in zip(directions, directions[::-1], strict=True) if slots.are_linked else ():
            way.recount(batch, mixes[slots.of(batch)], moved, opposite)

    for sweep in range(_MOST_SWEEPS):
        for batch in unsettled(batches, change, _SETTLED):
            at = batch.nodes
            variances = np.sum([way.variances(batch) for way in directions], axis=0)
            steps = [way.step(batch, mixes, counts[at], variances, divisors[at]) for way in directions]
            met, push = np.sum(steps, axis=0)
            counts[at] = alpha[at] + met
            best, divisors[at] = _best_mixes(counts[at], push)
            gap = best - mixes[n_known:][at]
            change[n_known:][at] = abs(gap).max(axis=1) + (not sweep)
            moved = best - gap * (0.3 if sweep else 0.0)  # a full step swings where ties are dense
            if sweep:
                recount(batch, moved)
            mixes[n_known:][at] = moved
        if change.max() <= _SETTLED:
            break
        for batch in () if sweep else batches:  # the known nodes spoke first
            recount(batch, mixes[slots.of(batch)])
    return np.asarray(mixes[n_known:])
