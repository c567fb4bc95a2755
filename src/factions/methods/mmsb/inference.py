"""Variational EM for one number of roles, from one start."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import digamma, gammaln, xlogy

from factions.base.arrays import Floats, Ints, pair_keys, spans
from factions.methods.mmsb.problem import Problem
from factions.methods.mmsb.updates import Beliefs, Field, Pairs, new_scratch, restate, sweep
from factions.models.untied import moments, pair_dots, series_terms
from factions.priors.knowledge import with_fixed_shares
from factions.runtime.memory import require_memory
from factions.runtime.scope import advance_task, check_for_stop, time_is_up
from factions.runtime.workers import PerThread, by_rows, in_threads

# All judgements. These trade a closer fit against time:
MOST_SWEEPS, _TYPICAL_SWEEPS, _FIRST_BLOCK_STEPS = (
    150,
    80,
    3,
)  # the typical number only paces the progress bar
_SETTLED_SHARES, _SETTLED_NATS = 1.5e-3, 2e-4  # in one sweep: mean total variation, and gain for each tie
_PLATEAU_SWEEPS, _PLATEAU = 4, 10  # a warm-up ends when so many bounds lie within so many times that gain
_DENSE, _NOTABLE_SHARE, _LISTED_PER_TIE = 0.2, 0.05, 30  # pairs with such shares of such a block are listed
_SPARSE, _TYPICAL_SHARE = 0.01, 0.55  # for the series: blocks below which it is linear; where it is fitted
# These trade finding mixed nodes against mixing that only fits noise:
_FIRST_ALPHA, _LEAST_ALPHA, _MOST_ALPHA, _ROLE_NATS = 0.1, 0.005, 1.0, 2.0
# These trade the overhead of calls against the wait for Ctrl-C, and against idle threads:
_SLOTS_PER_CALL = 2_000_000
_LARGE_SWEEP, _WORK_PER_CHUNK, _SLOT_OVERHEAD = 20_000_000, 1_000_000, 20  # in slots times roles
_NO_IMAGE = np.empty((0, 0, 0, 0))


class Fit:
    """`blocks` here is the chance of a tie, (1 - sparsity) B."""

    def __init__(self, problem: Problem, start: Any, random: np.random.Generator) -> None:
        """`start` is a table of memberships, dense or sparse."""
        n_nodes, self.k = start.shape
        n_bytes = 8.0 * n_nodes * self.k * (3 + problem.data.directed)  # gamma, p and its images
        require_memory(n_bytes, "The MMSB with this k", "Lower k, or use bigclam.")
        start = np.asarray(start.toarray(), float) if sparse.issparse(start) else np.array(start, order="C")
        self.problem, self._random = problem, random
        self._fixed, self._imagined = np.full((1, self.k), np.nan), np.zeros((1, self.k))
        if problem.knowledge is not None:
            self._fixed, self._imagined = problem.knowledge.mixes(n_nodes)
            start = with_fixed_shares(start, self._fixed)
        self.alpha = np.full(self.k, _FIRST_ALPHA if problem.alpha is None else problem.alpha)
        self.blocks, self._quadratic = np.full((self.k, self.k), min(problem.density, 0.5)), 0.5
        self.beliefs = Beliefs(np.zeros(start.shape), np.ascontiguousarray(start), _NO_IMAGE)
        self.trace: list[float] = []
        self.bound, self.converged, self.n_sweeps, self._moved = -math.inf, False, 0, math.inf
        self._restate(self.field(), from_shares=True)
        for _ in range(_FIRST_BLOCK_STEPS):
            self._likelihood = self._refit_blocks()

    @classmethod
    def restored(cls, problem: Problem, gamma: Floats, blocks: Floats) -> "Fit":
        fit = cls(problem, gamma / gamma.sum(axis=1, keepdims=True), np.random.default_rng(0))
        fit.beliefs.gamma[:], fit.blocks = gamma, np.array(blocks)
        fit._restate(fit.field(), from_shares=False)
        return fit

    def _restate(self, field: Field, from_shares: bool) -> float:
        given = self.problem.pairs, self.beliefs, field, from_shares
        return sum(by_rows(lambda at: restate(*given, at.start, at.stop), self.beliefs.share))

    def park(self) -> "Fit":
        """Give up the dense tables while other starts run. Most of gamma rests at alpha."""
        gamma = self.beliefs.gamma
        parts = by_rows(lambda at: np.flatnonzero(gamma[at] != self.alpha) + at.start * self.k, gamma)
        cells = np.concatenate(parts)
        self._parked = cells, gamma.ravel()[cells], self._field
        del self.beliefs
        return self

    def resume(self) -> "Fit":
        (cells, values, field), shape = self._parked, (self.problem.data.n_nodes, self.k)
        self.beliefs = Beliefs(np.full(shape, self.alpha), np.empty(shape), _NO_IMAGE)
        self.beliefs.gamma.ravel()[cells] = values
        self._restate(field, from_shares=False)
        del self._parked
        return self

    def rank(self) -> tuple[bool, float]:
        """Higher is better: the log-likelihood, less a price for each role that a node holds.

        The bound's own price grows with the number of pairs, and would favour fits that lump roles together.
        One chance between roles can also be the highest, which is not assortative.
        """
        sizes = self.beliefs.share.sum(axis=0) ** 2
        keeps_structure = bool(sizes @ self.blocks.diagonal() >= sizes.sum() * self.blocks[0, -1])
        n_held = np.count_nonzero(self.beliefs.gamma > self.alpha)
        return keeps_structure or not self.problem.assortative, self._likelihood - _ROLE_NATS * n_held

    def field(self) -> Field:
        data, share, alpha = self.problem.data, self.beliefs.share, self.alpha
        both = np.stack([self.blocks, series_terms(self.blocks, self._quadratic, self.problem.listed_blocks)])
        matrices = np.ascontiguousarray([both.transpose(0, 2, 1), both][: 1 + data.directed])
        partners = [moments(share, flags) for flags in (data.receives, data.sends)[: len(matrices)]]
        ways, quadratic = list(zip(partners, matrices, strict=True)), self._quadratic
        summed = np.array([sums.first @ way[1] for sums, way in ways])
        curvature = np.array([way[0].T @ sums.second @ way[0] for sums, way in ways])
        self._field = Field(alpha, self._at_rest(), matrices, summed, 2 * quadratic * curvature, quadratic)
        return self._field

    def refresh_images(self, field: Field) -> None:
        n_kinds = 1 if self.problem.exact or self.blocks.max() < _SPARSE else 2
        shape = self.problem.data.n_nodes, len(field.matrices), n_kinds, self.k
        if self.beliefs.image.shape != shape:
            self.beliefs = self.beliefs._replace(image=np.empty(shape))
        image = self.beliefs.image
        matrices = field.matrices[:, : image.shape[2]].transpose(2, 0, 1, 3).reshape(self.k, -1)
        share, rows = self.beliefs.share, image.reshape(len(image), -1)
        by_rows(lambda at: np.matmul(share[at], matrices, out=rows[at]), share)

    def log_likelihood(self, share: Floats) -> tuple[float, Floats, Floats]:
        """Also the expected numbers of pairs with and without a tie, for each two roles."""
        problem, blocks = self.problem, self.blocks
        if problem.exact:
            tied, untied = problem.untied.tied(share, blocks), problem.untied.exact(share, blocks)
        else:
            tied, untied = problem.untied.by_series(share, blocks, self._quadratic)
        return tied.value + untied.value, -blocks * tied.slope, (1 - blocks) * np.maximum(untied.slope, 0)

    def cell_counts(self, counts: Floats) -> Floats:
        """Expected pairs with and without a tie, with each undirected pair in its cell and the mirror image."""
        if self.problem.data.directed:
            return counts
        return np.asarray((counts + counts.transpose(0, 2, 1)) / (1 + np.eye(self.k)))

    def blocks_from(self, counts: Floats) -> Floats:
        problem, counts, recorded = self.problem, self.cell_counts(counts), 1 - self.problem.sparsity
        if problem.assortative and self.k > 1:
            between = ~np.eye(self.k, dtype=bool)
            counts[:, between] = counts[:, between].mean(axis=1, keepdims=True)
        blocks = counts[0] / np.maximum(counts.sum(axis=0), 1e-100)
        if problem.knowledge is not None:
            blocks = recorded * problem.knowledge.constrain(counts[0], recorded * counts.sum(axis=0))
        # A floor of about a tenth of a tie in a block, far below the density, keeps every tie possible.
        floor = min(0.1 * self.k**2 / problem.n_pairs, problem.density / 100)
        return np.asarray(np.clip(blocks, floor, min(recorded, 1 - 1e-6)))

    def _refit_blocks(self) -> float:
        """One step of EM. Returns the log-likelihood from before it."""
        likelihood, *counts = self.log_likelihood(self.beliefs.share)
        self.blocks = self.blocks_from(np.array(counts))
        return likelihood

    def _refit_alpha(self) -> None:
        """Match the memberships' first two moments.

        The bound's own optimum is far too low: it counts each pair without a tie as a full look at a role.
        """
        (gamma, share, _), is_seen, before = self.beliefs, self.problem.pairs.draws > 0, self.alpha
        if self.problem.alpha is not None or self.k == 1 or not is_seen.any():
            return
        means, squares = (total / is_seen.sum() for total in moments(share, is_seen))
        mixing = (1 - squares.trace()) / max(1 - means @ means, 1e-9)
        self.alpha = np.clip(means * mixing / max(1 - mixing, 1e-9), _LEAST_ALPHA, _MOST_ALPHA)
        is_kept = self.alpha >= 0.5  # from there, the prior itself favours a share
        by_rows(lambda at: np.multiply(share[at], (gamma[at] > before) | is_kept, out=share[at]), share)
        self._restate(self._field._replace(alpha=self.alpha, at_rest=self._at_rest()), from_shares=True)

    def _at_rest(self) -> Floats:
        return np.array([np.exp(np.maximum(digamma(self.alpha), -600)), gammaln(self.alpha)])  # no underflow

    def _sweep(self, pairs: Pairs, field: Field, monotone: bool) -> float:
        """Update every node's memberships. Returns the total variation that they moved by."""
        scratch = PerThread(lambda: new_scratch(self.k, int((pairs.stop - pairs.start).max())))

        def update(nodes: Ints) -> float:
            check_for_stop()
            return 0.0 if time_is_up() else sweep(nodes, pairs, self.beliefs, field, monotone, scratch.get())

        n_nodes, work = len(pairs.draws), len(pairs.kind) * (self.k + _SLOT_OVERHEAD)
        if pairs.exact or work < _LARGE_SWEEP:
            nodes = self._random.permutation(np.flatnonzero(pairs.draws > 0)).astype(np.uint32)
            calls = spans(len(nodes), _SLOTS_PER_CALL * n_nodes // (len(pairs.kind) + 1))
            return sum(update(nodes[at]) for at in calls)
        moved, classes = 0.0, self.problem.classes
        for nodes in (classes[turn] for turn in self._random.permutation(len(classes))):
            chunks = spans(len(nodes), _WORK_PER_CHUNK * n_nodes // work)
            moved += sum(in_threads(update, [nodes[at] for at in chunks]))
        return moved

    def _step(self, monotone: bool) -> None:
        """Update the memberships, note the bound, then update the blocks."""
        pairs = self.problem.pairs._replace(fixed=self._fixed, imagined=self._imagined)
        field, alpha = self.field(), self.alpha
        self.refresh_images(field)
        moved = self._sweep(pairs, field, monotone)
        prior = len(pairs.draws) * (gammaln(alpha.sum()) - gammaln(alpha).sum())
        self.bound = self._restate(field, from_shares=False) + prior
        if self.problem.knowledge is not None:
            self.bound += float(xlogy(self._imagined, self.beliefs.share).sum())
        self._likelihood = self._refit_blocks()
        self.bound += self._likelihood
        self._moved, self.n_sweeps = moved / len(pairs.draws), self.n_sweeps + 1
        advance_task(1 / _TYPICAL_SWEEPS)

    def list_likely_pairs(self) -> "Fit":
        """The series strays between mixed nodes of a dense block. Such pairs are few, like the ties, so list them."""
        data, dense = self.problem.data, self.blocks > _DENSE
        if self.problem.exact or not dense.any() or time_is_up():
            return self
        holds = sparse.csr_array(self.beliefs.share > _NOTABLE_SHARE, dtype=np.float32)
        sizes = holds.sum(axis=0)
        if sizes @ dense @ sizes > _LISTED_PER_TIE * data.n_edges:
            return self
        sources, targets = (holds @ sparse.csr_array(dense, dtype=np.float32) @ holds.T).nonzero()
        listed = data.untied_among(pair_keys(sources, targets, data.n_nodes, data.directed))
        self.problem, self._moved = replace(self.problem, listed=listed, listed_blocks=dense), math.inf
        return self

    def warm_up(self, until_sweep: int = MOST_SWEEPS) -> "Fit":
        """Learn alpha, while nodes may cross the small barriers that the bound has around each role."""
        bounds, plateau = [self.bound], _PLATEAU * _SETTLED_NATS * self.problem.data.n_edges
        while self.n_sweeps < until_sweep and (self._moved > _SETTLED_SHARES or self.n_sweeps < 2):
            if self.n_sweeps and time_is_up():
                break
            # Half the curvature of ln(1 - x), for a node half inside a typical tie's block.
            unlisted = np.minimum(self.blocks, _DENSE if len(self.problem.listed) else 1.0)
            self._quadratic = 0.5 / (1 - _TYPICAL_SHARE * float((unlisted**2).sum() / unlisted.sum())) ** 2
            if self.n_sweeps:
                self._refit_alpha()
            self._step(monotone=False)
            bounds.append(self.bound)
            if len(bounds) > _PLATEAU_SWEEPS and np.ptp(bounds[-_PLATEAU_SWEEPS:]) < plateau:
                break
        return self

    def climb(self) -> "Fit":
        """With alpha fixed, take only steps that raise the bound."""
        self.trace, settled = [self.bound], _SETTLED_NATS * max(self.problem.data.n_edges, 1)
        while not self.converged and len(self.trace) <= MOST_SWEEPS and not time_is_up():
            self._step(monotone=True)
            self.converged = bool(self.bound - self.trace[-1] <= settled)
            self.trace.append(self.bound)
        return self

    def membership(self) -> Floats:
        """p, with the prior's share of it restored: a node's few ties cannot rule a role out."""
        problem = self.problem
        looks = (problem.degrees + problem.degrees.mean())[:, None] * (problem.pairs.draws > 0)[:, None]
        share = self.beliefs.share
        mixes, imagined = np.empty_like(share), np.broadcast_to(self._imagined, share.shape)

        def fill(at: slice) -> None:
            counts = looks[at] * share[at] + self.alpha + imagined[at] * (looks[at] == 0)
            mixes[at] = counts / counts.sum(axis=1, keepdims=True)

        by_rows(fill, mixes)
        return mixes if problem.knowledge is None else with_fixed_shares(mixes, self._fixed)

    def chances(self, sources: Floats, targets: Floats) -> Floats:
        membership = self.membership()
        return pair_dots(membership @ self.blocks, membership, sources, targets)
