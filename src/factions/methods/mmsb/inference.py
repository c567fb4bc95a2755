"""Variational EM for one number of roles, from one start: all that the two forms of the model share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import digamma, gammaln, xlogy

from factions.base.arrays import Floats, Ints, spans
from factions.jit.lines import padded, padded_zeros
from factions.methods.mmsb.problem import Problem, n_parameters
from factions.methods.mmsb.updates import Beliefs, Field, Pairs, new_scratch, restate, sweep
from factions.models.untied import moments
from factions.priors.knowledge import with_fixed_shares
from factions.runtime.memory import require_memory
from factions.runtime.scope import advance_task, check_for_stop, time_is_up
from factions.runtime.steps import Bookmark
from factions.runtime.workers import PerThread, by_rows, in_threads, summed_by_rows

# All judgements. These trade a closer fit against time:
MOST_SWEEPS = 150
_TYPICAL_SWEEPS = 80  # only paces the progress bar
_SETTLED_SHARES, _SETTLED_NATS = 1.5e-3, 2e-4  # in one sweep: mean total variation, and gain for each tie
_STILL_SHARES = 3e-4  # likewise, for the climb
_PLATEAU_SWEEPS, _PLATEAU = 4, 10  # a warm-up ends when so many bounds lie within so many times that gain
# These trade finding mixed nodes against mixing that only fits noise:
_FIRST_ALPHA, _LEAST_ALPHA, _MOST_ALPHA, _ROLE_NATS = 0.1, 0.005, 1.0, 2.0
_MOST_IMAGINED = 0.1  # ties in all blocks for each real one: more would blur the predictions of many roles
# These trade the overhead of calls against the wait for Ctrl-C, and against idle threads:
_SLOTS_PER_CALL = 2_000_000
_LARGE_SWEEP, _WORK_PER_CHUNK, _SLOT_OVERHEAD = 20_000_000, 1_000_000, 20  # in slots times roles
_FEWEST_PAIRS = 1e-9  # in a block; fewer are rounding error, as within a role that one node holds
_NO_IMAGE, _NO_MEMORY = np.empty((0, 0, 0, 0)), np.empty(0)


def held_shares(gamma: Floats, alpha: Floats) -> Floats:
    """A start at an earlier fit, in which each node has only the roles that it held there."""
    shares = gamma - alpha + 1e-12 * (gamma == alpha).all(axis=1, keepdims=True)
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


class Parameters(NamedTuple):
    """All of a fit but its memberships."""

    blocks: Floats
    alpha: Floats
    propensity: Floats  # by node and way; no columns without correction


class Fit(ABC):
    """The memberships and alpha. Each form adds its likelihood, and the step for its blocks."""

    _first_block_steps: ClassVar[int] = 3  # before the first sweep; a judgement between a fair start and time

    def __init__(
        self, problem: Problem, start: Any, random: np.random.Generator, known: Parameters | None = None
    ) -> None:
        """`start` is a table of memberships, dense or sparse."""
        n_nodes, self.k = start.shape
        n_bytes = 8.0 * n_nodes * self.k * (3 + problem.data.directed)  # gamma, p and its images
        require_memory(n_bytes, "The MMSB with this k", "Lower k.")
        start = np.asarray(start.toarray(), float) if sparse.issparse(start) else np.array(start, order="C")
        self.problem, self._random = problem, random
        self._fixed, self._imagined = np.full((1, self.k), np.nan), np.zeros((1, self.k))
        if problem.knowledge is not None:
            self._fixed, self._imagined = problem.knowledge.mixes(n_nodes)
            start = with_fixed_shares(start, self._fixed)
        first_alpha = known.alpha if known else _FIRST_ALPHA
        self.alpha = np.full(self.k, first_alpha if problem.alpha is None else problem.alpha)
        self._sides, self._side = problem.sides(self.k), np.zeros(self.k, np.uint8)
        self._can_meet: Any = True
        if problem.role_side is not None:
            self._side[:], self._can_meet = problem.role_side, problem.role_side[:, None] != problem.role_side
        self.blocks = known.blocks if known else self._first_blocks() * self._can_meet
        self.beliefs = Beliefs(np.zeros(start.shape), np.ascontiguousarray(start), _NO_IMAGE)
        self._n_fitted = max(n_nodes - int(problem.is_set_aside.sum()), 1)
        self.trace: list[float] = []
        self._parked: tuple[Ints, Floats, Field] | None = None
        self.bound, self.converged, self.n_sweeps, self._moved = -math.inf, False, 0, math.inf
        self._restate(self.field(), from_shares=True)
        for _ in range(1 if known else self._first_block_steps):
            self.likelihood = self._refit_blocks(is_warming=True)
            if time_is_up():
                break

    @abstractmethod
    def _first_blocks(self) -> Floats: ...

    @abstractmethod
    def field(self) -> Field: ...

    @abstractmethod
    def log_likelihood(self, share: Floats) -> tuple[float, Floats, Floats]:
        """Also, for each two roles, the expected number of ties, and that of pairs less that of ties."""

    @abstractmethod
    def _refit_blocks(self, is_warming: bool) -> float:
        """One step of EM. Returns the log-likelihood from before it."""

    @abstractmethod
    def chances(self, sources: Ints, targets: Ints) -> Floats: ...

    @property
    def _kinds_of_image(self) -> int:
        return 1

    def as_chances(self, blocks: Floats) -> Floats:
        """The blocks as a user sees them: chances of a recorded tie, or mean counts."""
        return blocks

    def from_chances(self, chances: Floats) -> Floats:
        return chances

    def final_likelihood(self) -> float:
        """Of the network given the memberships and the blocks."""
        return self.log_likelihood(self.beliefs.share)[0]

    def bic(self) -> float:
        problem = self.problem
        count = n_parameters(self.k, problem.assortative, problem.data.directed, problem.role_side)
        return 2 * self.final_likelihood() - count * math.log(max(problem.data.n_edges, 2))

    def parameters(self) -> Parameters:
        return Parameters(self.blocks, self.alpha, np.empty((self.problem.data.n_nodes, 0)))

    def propensities(self) -> Floats | None:
        return None

    def list_likely_pairs(self) -> Self:
        """For a form that only approximates the pairs without a tie."""
        return self

    def leeway(self, mixes: Floats, nodes: slice, shares: Floats) -> Floats | float:
        """By node, role and share in it: the nats to be gained by refitting the node's other parameters."""
        return 0.0

    def restore(self, gamma: Floats, chances: Floats, propensity: Floats | None) -> Self:
        """Take up the state in which an earlier fit ended."""
        self.beliefs.gamma[:], self.blocks = gamma, np.array(self.from_chances(chances))
        self._restate(self.field(), from_shares=False)
        return self

    def _restate(self, field: Field, from_shares: bool) -> float:
        given = self.problem.pairs, self.beliefs, field, from_shares
        return sum(by_rows(lambda at: restate(*given, at.start, at.stop), self.beliefs.share))

    def park(self) -> Self:
        """Give up the dense tables while other starts run. Most of gamma rests at alpha."""
        if self._parked is None:
            self._parked = *self._held(), self._field
            del self.beliefs
        return self

    def _held(self) -> tuple[Ints, Floats]:
        """The cells of gamma that are not at rest, and their values."""
        gamma = self.beliefs.gamma
        parts = by_rows(lambda at: np.flatnonzero(gamma[at] != self.alpha) + at.start * self.k, gamma)
        cells = np.concatenate(parts)
        return cells, gamma.ravel()[cells]

    def resume(self) -> Self:
        if self._parked is None:
            return self
        (cells, values, field), shape = self._parked, (self.problem.data.n_nodes, self.k)
        self.beliefs = Beliefs(np.full(shape, self.alpha), np.empty(shape), _NO_IMAGE)
        self.beliefs.gamma.ravel()[cells] = values
        self._restate(field, from_shares=False)
        self._parked = None
        return self

    def rank(self) -> tuple[bool, float]:
        """Higher is better: the log-likelihood, less a price for each role that a node holds.

        The bound's own price grows with the number of pairs, and would favour fits that lump roles together.
        One chance between roles can also be the highest, which is not assortative.
        """
        gamma, share, _ = self.beliefs
        sizes, n_held = summed_by_rows(
            lambda at: (share[at].sum(axis=0), np.count_nonzero(gamma[at] > self.alpha)), share
        )
        sizes = sizes**2
        keeps_structure = bool(sizes @ self.blocks.diagonal() >= sizes.sum() * self.blocks[0, -1])
        return keeps_structure or not self.problem.assortative, self.likelihood - _ROLE_NATS * n_held

    def _keep_field(self, matrices: Floats, summed: Floats, curvature: Floats, quadratic: float) -> Field:
        tables = padded(matrices), padded(summed), padded(curvature)
        self._field = Field(self.alpha, self._at_rest(), self._side, *tables, quadratic)
        return self._field

    def pairs(self) -> Pairs:
        return self.problem.pairs._replace(fixed=self._fixed, imagined=self._imagined)

    def refresh_images(self, field: Field) -> None:
        shape = self.problem.data.n_nodes, len(field.matrices), self._kinds_of_image, field.matrices.shape[3]
        if self.beliefs.image.shape != shape:
            self.beliefs = self.beliefs._replace(image=padded_zeros(*shape))
        image = self.beliefs.image
        matrices = field.matrices[:, : image.shape[2]].transpose(2, 0, 1, 3).reshape(self.k, -1)
        share, rows = self.beliefs.share, image.reshape(len(image), -1)
        by_rows(lambda at: np.matmul(share[at], matrices, out=rows[at]), share)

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
        pairs = np.maximum(counts.sum(axis=0), _FEWEST_PAIRS)
        chances = self.as_chances(counts[0] / pairs)
        if problem.knowledge is not None:
            chances = recorded * problem.knowledge.constrain(chances * pairs, recorded * pairs)
        # A floor of about a tenth of a tie in a block, far below the density, keeps every tie possible.
        floor = min(0.1 * self.k**2 / problem.n_pairs, problem.density / 100)
        chances = np.clip(chances, floor, np.inf if problem.has_counts else min(recorded, 1 - 1e-6))
        return np.asarray(self.from_chances(chances) * self._can_meet)

    def hedge(self) -> Self:
        """Move the blocks to their posterior mean, for predicting, under a prior at the network's mean.

        In a small network many blocks have no tie, and one held-out tie in such a block would outweigh all else.
        """
        problem, counts = self.problem, np.array(self.log_likelihood(self.beliefs.share)[1:])
        imagined = min(1.0, _MOST_IMAGINED * problem.data.n_edges / self.k**2)  # ties in each block
        imagined *= 1 if problem.data.directed else (1 + np.eye(self.k)) / 2
        pairs_per_tie = problem.n_pairs / max(counts[0].sum(), 0.5)
        counts[0] += imagined
        counts[1] += imagined * (pairs_per_tie - 1)
        self.blocks = self.blocks_from(counts)
        return self

    def _refit_alpha(self) -> None:
        """Match the memberships' first two moments, on each side.

        The bound's own optimum is far too low, since it is least tight for mixed nodes.
        """
        (gamma, share, _), before = self.beliefs, self.alpha
        if self.problem.alpha is not None or self.k == 1:
            return
        self.alpha = before.copy()
        for nodes, roles in self._sides:
            if roles.sum() > 1 and (is_seen := nodes & (self.problem.pairs.draws > 0)).any():
                means, squares = (total / is_seen.sum() for total in moments(share, is_seen))
                mixing = (1 - squares.trace()) / max(1 - means @ means, 1e-9)
                matched = means[roles] * mixing / max(1 - mixing, 1e-9)
                self.alpha[roles] = np.clip(matched, _LEAST_ALPHA, _MOST_ALPHA)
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
        pairs, field, alpha = self.pairs(), self.field(), self.alpha
        moved = 0.0
        if not time_is_up():
            self.refresh_images(field)
            moved = self._sweep(pairs, field, monotone)
        prior = sum(
            nodes.sum() * (gammaln(alpha[roles].sum()) - gammaln(alpha[roles]).sum())
            for nodes, roles in self._sides
        )
        self.bound = self._restate(field, from_shares=False) + prior
        if self.problem.knowledge is not None:
            self.bound += float(xlogy(self._imagined, self.beliefs.share).sum())
        self.likelihood = self._refit_blocks(is_warming=not monotone)
        self.bound += self.likelihood
        self._moved, self.n_sweeps = moved / self._n_fitted, self.n_sweeps + 1
        advance_task(1 / _TYPICAL_SWEEPS)

    @abstractmethod
    def _own_state(self) -> list[Any]:
        """What a step changes in this form alone, as arrays and numbers."""

    @abstractmethod
    def _take_own_state(self, state: list[Any]) -> None: ...

    def _repeat(self, turn: Callable[[], bool], bounds: list[float], memory: Floats = _NO_MEMORY) -> None:
        """Until a turn returns False. With a checkpoint, from where an earlier run got to."""
        bookmark, goes_on = Bookmark(self._random), True

        def state() -> list[Any]:
            figures = self.bound, self.likelihood, self._moved, self.n_sweeps, self.converged
            return [
                goes_on,
                bounds,
                memory,
                self.blocks,
                *figures,
                *self._held(),
                *self._field,
                *self._own_state(),
            ]

        if (saved := bookmark.recalled()) is not None:
            goes_on, earlier, memory[:], self.blocks, self.bound, self.likelihood, *rest = saved
            self._moved, self.n_sweeps, self.converged, cells, values, *rest = rest
            self._field, bounds[:] = Field(*rest[: len(Field._fields)]), earlier.tolist()
            self._take_own_state(rest[len(Field._fields) :])
            self.alpha, self._parked = self._field.alpha, (cells, values, self._field)
            del self.beliefs
            self.resume()
        while goes_on:
            goes_on = turn()
            bookmark.reached(state, not goes_on)

    def warm_up(
        self,
        until_sweep: int = MOST_SWEEPS,
        gives_up: Callable[[], bool] = lambda: False,
        memory: Floats = _NO_MEMORY,
    ) -> Self:
        """Learn alpha, while nodes may cross the small barriers that the bound has around each role.

        `memory` is what `gives_up` keeps between sweeps.
        """
        bounds, plateau = [self.bound], _PLATEAU * _SETTLED_NATS * self.problem.data.n_edges

        def is_unsettled() -> bool:
            is_moving = self.n_sweeps < until_sweep and (self._moved > _SETTLED_SHARES or self.n_sweeps < 2)
            return is_moving and not (self.n_sweeps and time_is_up())

        def turn() -> bool:
            if self.n_sweeps:
                self._refit_alpha()
            self._step(monotone=False)
            bounds.append(self.bound)
            is_level = len(bounds) > _PLATEAU_SWEEPS and np.ptp(bounds[-_PLATEAU_SWEEPS:]) < plateau
            return not gives_up() and not is_level and is_unsettled()

        if is_unsettled():
            self._repeat(turn, bounds, memory)
        return self

    def climb(self, most_sweeps: float = math.inf) -> Self:
        """With alpha fixed, take only steps that raise the bound."""
        self.trace, settled = [self.bound], _SETTLED_NATS * max(self.problem.data.n_edges, 1)

        def is_unsettled() -> bool:
            return (
                not self.converged and len(self.trace) <= min(most_sweeps, MOST_SWEEPS) and not time_is_up()
            )

        def turn() -> bool:
            before = self.likelihood
            self._step(monotone=True)
            # Long after all else is still, the bound gains a little from each trifling share that is dropped.
            is_still = self._moved <= _STILL_SHARES and self.likelihood - before <= settled
            self.converged = bool(is_still or self.bound - self.trace[-1] <= settled)
            self.trace.append(self.bound)
            return is_unsettled()

        if is_unsettled():
            self._repeat(turn, self.trace)
        return self

    def membership(self) -> Floats:
        """p, with the prior's share of it restored: a node's few ties cannot rule a role out."""
        problem, share, is_seen = self.problem, self.beliefs.share, self.problem.pairs.draws > 0
        looks = ((problem.degrees + problem.degrees.mean() * (not problem.corrected)) * is_seen)[:, None]
        mixes, imagined = np.empty_like(share), np.broadcast_to(self._imagined, share.shape)
        is_blank = (~is_seen & problem.corrected)[:, None]

        def fill(at: slice) -> None:
            # A node without ties is evenly unsure, where the prior would lean to the larger roles.
            prior = np.where(is_blank[at], self.alpha.mean(), self.alpha)
            counts = looks[at] * share[at] + prior + imagined[at] * (looks[at] == 0)
            counts *= problem.pairs.side[at, None] == self._side
            mixes[at] = counts / counts.sum(axis=1, keepdims=True)

        by_rows(fill, mixes)
        return mixes if problem.knowledge is None else with_fixed_shares(mixes, self._fixed)
