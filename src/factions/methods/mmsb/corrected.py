"""Fitting the degree-corrected form, in which two nodes meet at the rate t_i t_j p_i' B p_j.

With counts, a weight is a number of meetings. Otherwise a tie is one meeting or more, and EM fills in how many.
Only meetings draw roles, so no step has a term for each pair without a tie.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln

from factions.base.arrays import Floats, Ints
from factions.fitting.propensities import (
    better_shape,
    first_shape,
    fitted_nats,
    most_nats,
    pays,
    posterior_mean,
    spread_nats,
)
from factions.jit.kernel import summing_kernel
from factions.jit.vectors import prefetch
from factions.methods.mmsb.inference import Fit, Parameters
from factions.methods.mmsb.problem import Problem
from factions.methods.mmsb.updates import Field, Pairs
from factions.models.sampling import rate_of
from factions.models.untied import pair_dots
from factions.runtime.workers import by_rows, summed_by_rows

_AHEAD, _LINE = 4, 8  # ties whose rows are fetched in advance; doubles in a cache line


class _Ties(NamedTuple):
    """Sorted by source."""

    bounds: Ints
    targets: Ints
    meetings: Floats
    are_counted: bool  # if not, the meetings are to be filled in


@summing_kernel
def _share_out(
    ties: _Ties, first: int, sent: Floats, share: Floats, propensity: Floats, sums: Floats, rates: Floats
) -> None:
    """The E step for the sources from the first on: each tie's rate and meetings, and their targets' roles."""
    k, last_way = share.shape[1], propensity.shape[1] - 1
    for place in range(len(sent)):
        source, own, summed = first + place, sent[place], sums[place]
        for tie in range(ties.bounds[source], ties.bounds[source + 1]):
            coming = int(ties.targets[min(tie + _AHEAD, len(ties.targets) - 1)]) * k
            for line in range(0, k, _LINE):
                prefetch(share, coming + line)
            other, by_roles = share[ties.targets[tie]], 1e-300
            for role in range(k):
                by_roles += own[role] * other[role]
            rate = by_roles * propensity[source, 0] * propensity[ties.targets[tie], last_way]
            rates[tie - ties.bounds[first]] = rate
            if not ties.are_counted:
                ties.meetings[tie] = -rate / math.expm1(-rate)
            factor = ties.meetings[tie] / by_roles
            for role in range(k):
                summed[role] += factor * other[role]


class CorrectedFit(Fit):
    """`blocks` here holds the rates of recorded meetings between nodes of propensity 1."""

    _first_block_steps = 2  # one for the blocks, and one for the propensities too

    def __init__(
        self, problem: Problem, start: Any, random: np.random.Generator, known: Parameters | None = None
    ) -> None:
        data, ties = problem.data, problem.ties
        meetings = np.ones(data.n_edges) if data.weights is None else data.weights[ties.order].astype(float)
        self._ties = _Ties(ties.bounds, ties.targets, meetings, problem.has_counts)
        self._orders = float(gammaln(meetings + 1).sum()) if problem.has_counts else 0.0
        self.propensity = (
            np.array(known.propensity, order="C") if known else np.ones((data.n_nodes, 1 + data.directed))
        )
        # Each side, and each way, has a prior of its own.
        self._kinds = [
            (np.flatnonzero(nodes & takes_part), way)
            for nodes, _ in problem.sides(start.shape[1])
            for way, takes_part in enumerate([data.sends, data.receives][: 1 + data.directed])
        ]
        self._shapes: list[float] = []
        self._has_blocks = known is not None
        super().__init__(problem, start, random, known)

    def _first_blocks(self) -> Floats:
        mean = max(self._ties.meetings.sum(), 0.5) / (self.problem.n_pairs + 0.5)  # kept off 0 and 1
        return self.from_chances(np.full((self.k, self.k), mean))

    def as_chances(self, blocks: Floats) -> Floats:
        return blocks if self.problem.has_counts else -np.expm1(-blocks)

    def from_chances(self, chances: Floats) -> Floats:
        return chances if self.problem.has_counts else rate_of(chances)

    def restore(self, gamma: Floats, chances: Floats, propensity: Floats | None) -> "CorrectedFit":
        super().restore(gamma, chances, propensity)
        self.propensity = np.array(propensity)
        self._expect(self.beliefs.share, self._sent(self.beliefs.share))
        return self

    def _own_state(self) -> list[Any]:
        return [self.propensity, self._shapes, self._ties.meetings]

    def _take_own_state(self, state: list[Any]) -> None:
        self.propensity[:], self._shapes, self._ties.meetings[:] = state[0], state[1].tolist(), state[2]

    def pairs(self) -> Pairs:
        return super().pairs()._replace(propensity=self.propensity, meetings=self._ties.meetings)

    def field(self) -> Field:
        data, share = self.problem.data, self.beliefs.share
        matrices = np.ascontiguousarray([[self.blocks.T], [self.blocks]][: 1 + data.directed])
        partners = [self.propensity[:, -1] * data.receives, self.propensity[:, 0] * data.sends]
        summed = np.array([factor @ share @ way[0] for factor, way in zip(partners, matrices, strict=False)])
        return self._keep_field(matrices, summed, np.empty((0, 0, 0)), 0.0)

    def _sent(self, share: Floats) -> Floats:
        sent = np.empty_like(share)
        by_rows(lambda at: np.matmul(share[at], self.blocks, out=sent[at]), share)
        return sent

    def _expect(self, share: Floats, sent: Floats) -> tuple[float, Floats]:
        """The ties' log-likelihood but for their total rate, and their meetings by the roles at the two ends."""
        ties = self._ties

        def of(rows: slice) -> tuple[float, Floats]:
            span = slice(ties.bounds[rows.start], ties.bounds[rows.stop])
            sums, rates = np.zeros(sent[rows].shape), np.empty(span.stop - span.start)
            _share_out(ties, rows.start, sent[rows], share, self.propensity, sums, rates)
            meetings = ties.meetings[span]
            # ln(1 - exp(-rate)) is ln(rate / meetings), and the total rate counts this pair too.
            value = meetings @ np.log(rates) if ties.are_counted else (np.log(rates / meetings) + rates).sum()
            return float(value), share[rows].T @ sums

        value, by_roles = summed_by_rows(of, share)
        return value - self._orders, by_roles * self.blocks

    def log_likelihood(self, share: Floats) -> tuple[float, Floats, Floats]:
        value, meetings = self._expect(share, self._sent(share))
        pairs = self.problem.exposure.by_roles(share, self.propensity)
        return value - float((pairs * self.blocks).sum()), meetings, pairs - meetings

    def _met(self) -> Floats:
        """Each node's meetings, by way."""
        ties, met = self.problem.ties, np.zeros(self.propensity.shape)
        met[:, 0] += np.bincount(ties.sources, self._ties.meetings, len(met))
        met[:, -1] += np.bincount(ties.targets, self._ties.meetings, len(met))
        return met

    def _refit_blocks(self, is_warming: bool) -> float:
        """The propensities too. The likelihood is charged for them, by integrating them out."""
        share, exposure = self.beliefs.share, self.problem.exposure
        sent = self._sent(share)
        likelihood, meetings = self._expect(share, sent)
        met, expected = self._met(), exposure.by_nodes(share, sent, self.propensity)
        likelihood -= float((expected * self.propensity).sum()) / 2
        if self._has_blocks:
            likelihood -= fitted_nats(met, expected, self.propensity)
            likelihood += self._refit_propensities(met, expected, is_warming)
        self.blocks = self.blocks_from(
            np.array([meetings, exposure.by_roles(share, self.propensity) - meetings])
        )
        self._has_blocks = True
        return likelihood

    def _refit_propensities(self, met: Floats, expected: Floats, is_warming: bool) -> float:
        """Returns the nats that they gain, integrated out."""
        kinds = [(met[kind], expected[kind]) for kind in self._kinds]
        self._shapes = self._shapes or [first_shape(*kind) for kind in kinds]
        if is_warming:
            self._shapes = [
                better_shape(*kind, shape) for kind, shape in zip(kinds, self._shapes, strict=True)
            ]
        nats = 0.0
        for (nodes, way), (own, due), shape in zip(self._kinds, kinds, self._shapes, strict=True):
            nats += spread_nats(own, due, shape)
            self.propensity[nodes, way] = posterior_mean(own, due, shape)
            if is_warming:
                # A role's blocks and its members' propensities can trade a factor. EM would only creep to
                # where the prior puts it, at a mean propensity of 1 in every role.
                self.propensity[nodes, way] /= self._usual_ratio(nodes, self.propensity[nodes, way], 1.0)
        return nats

    def _usual_ratio(self, nodes: Ints, above: Floats, below: Floats | float) -> Floats:
        """For each of these nodes, the ratio of two sums over the members of its roles."""
        values, share = np.zeros((2, len(self.propensity))), self.beliefs.share
        values[0, nodes], values[1, nodes] = above, below
        sums = values @ share + 1e-9
        return np.asarray((share @ (sums[0] / sums[1]))[nodes])

    def final_likelihood(self) -> float:
        return self.likelihood

    def parameters(self) -> Parameters:
        return Parameters(self.blocks, self.alpha, self.propensity)

    def propensities_pay(self) -> bool:
        """Whether degrees vary among the members of a role. How they differ between roles is for the blocks."""
        share, met, nats = self.beliefs.share, self._met(), 0.0
        expected = self.problem.exposure.by_nodes(share, self._sent(share), self.propensity)
        for nodes, way in self._kinds:
            own, due = met[nodes, way], expected[nodes, way]
            nats += most_nats(own, due * self._usual_ratio(nodes, own, due))
        return pays(nats, self.problem.data)

    def propensities(self) -> Floats:
        """With those of the nodes that the fit set aside for having no ties.

        By Robbins's estimate, such a node expects as many ties as there are nodes with one tie for each with none.
        """
        problem, propensity = self.problem, self.propensity.copy()
        for nodes, _ in problem.sides(self.k):
            if (lone := nodes & problem.is_set_aside).any():
                degrees = problem.degrees[nodes & ~lone]
                ties = min((np.count_nonzero(degrees == 1) + 0.5) / lone.sum(), 1.0)
                propensity[lone] = ties / max(degrees.sum() / max(np.count_nonzero(degrees), 1), 1.0)
        return propensity

    def rates(self, sources: Ints, targets: Ints) -> Floats:
        """A node without ties is taken for a typical one: even shares would favour a small, dense role."""
        membership, propensity, is_set_aside = (
            self.membership(),
            self.propensities(),
            self.problem.is_set_aside,
        )
        for nodes, _ in self._sides:
            if (nodes & is_set_aside).any() and (nodes & ~is_set_aside).any():
                membership[nodes & is_set_aside] = membership.mean(
                    axis=0, where=(nodes & ~is_set_aside)[:, None]
                )
        by_roles = pair_dots(membership @ self.blocks, membership, sources, targets)
        return np.asarray(by_roles * propensity[sources, 0] * propensity[targets, -1])

    def chances(self, sources: Ints, targets: Ints) -> Floats:
        return -np.expm1(-self.rates(sources, targets))

    def dispersion(self) -> float:
        """The counts' squared errors over their sum, which is 1 for Poisson counts."""
        share, ties, counts = self.beliefs.share, self.problem.ties, self._ties.meetings
        rates = pair_dots(self._sent(share), share, ties.sources, ties.targets)
        rates *= self.propensity[ties.sources, 0] * self.propensity[ties.targets, -1]
        squares = self.problem.exposure.squared_rates(share, self.blocks, self.propensity)
        return float((counts @ (counts - 2 * rates) + squares) / counts.sum())

    def leeway(self, mixes: Floats, nodes: slice, shares: Floats) -> Floats | float:
        """A propensity would follow a change in the meetings that its node's roles lead one to expect."""
        met, shapes = self._met()[nodes], np.full(self.propensity.shape, np.inf)
        for kind, own in zip(self._kinds, self._shapes, strict=True):
            shapes[kind] = own
        gain, mixes = np.zeros((len(met), self.k, len(shares))), mixes[nodes]
        for way, by_role in enumerate(self._field.summed[:, : self.k]):
            now = (mixes @ by_role)[:, None]
            others = (now - mixes * by_role) / np.maximum(1 - mixes, 1e-12)
            moved = others[:, :, None] + (by_role - others)[:, :, None] * shares
            shape = shapes[nodes, way, None, None]
            change = np.maximum((moved - now[:, :, None]) / (now[:, :, None] + shape), -1 + 1e-9)
            weight = np.where(np.isfinite(shape), met[:, way, None, None] + shape, 0.0)
            gain += weight * (change - np.log1p(change))
        return gain
