"""Fitting the paper's form, in which a tie has the chance p_i' B p_j, and every pair draws two roles."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats, Ints, pair_keys
from factions.methods.mmsb.inference import Fit
from factions.methods.mmsb.updates import Field
from factions.models.untied import moments, pair_dots, series_terms
from factions.runtime.scope import time_is_up

# Judgements, which trade a closer fit against time.
_DENSE, _NOTABLE_SHARE, _LISTED_PER_TIE = 0.2, 0.05, 30  # pairs with such shares of such a block are listed
_SPARSE, _TYPICAL_SHARE = 0.01, 0.55  # for the series: blocks below which it is linear; where it is fitted


class PlainFit(Fit):
    """`blocks` here is the chance of a tie, (1 - sparsity) B."""

    _quadratic = 0.5  # the series' coefficient of the squared chance

    def _first_blocks(self) -> Floats:
        return np.full((self.k, self.k), min(self.problem.density, 0.5))

    def field(self) -> Field:
        data, share, quadratic = self.problem.data, self.beliefs.share, self._quadratic
        both = np.stack([self.blocks, series_terms(self.blocks, quadratic, self.problem.listed_blocks)])
        matrices = np.ascontiguousarray([both.transpose(0, 2, 1), both][: 1 + data.directed])
        partners = [moments(share, flags) for flags in (data.receives, data.sends)[: len(matrices)]]
        ways = list(zip(partners, matrices, strict=True))
        summed = np.array([sums.first @ way[1] for sums, way in ways])
        curvature = np.array([way[0].T @ sums.second @ way[0] for sums, way in ways])
        return self._keep_field(matrices, summed, 2 * quadratic * curvature, quadratic)

    @property
    def _kinds_of_image(self) -> int:
        return 1 if self.problem.exact or self.blocks.max() < _SPARSE else 2

    def log_likelihood(self, share: Floats) -> tuple[float, Floats, Floats]:
        problem, blocks = self.problem, self.blocks
        if problem.exact:
            tied, untied = problem.untied.tied(share, blocks), problem.untied.exact(share, blocks)
        else:
            tied, untied = problem.untied.by_series(share, blocks, self._quadratic)
        return tied.value + untied.value, -blocks * tied.slope, (1 - blocks) * np.maximum(untied.slope, 0)

    def _refit_blocks(self, is_warming: bool) -> float:
        likelihood, *counts = self.log_likelihood(self.beliefs.share)
        self.blocks = self.blocks_from(np.array(counts))
        return likelihood

    def _step(self, monotone: bool) -> None:
        if not monotone:
            # Half the curvature of ln(1 - x), for a node half inside a typical tie's block.
            unlisted = np.minimum(self.blocks, _DENSE if len(self.problem.listed) else 1.0)
            self._quadratic = 0.5 / (1 - _TYPICAL_SHARE * float((unlisted**2).sum() / unlisted.sum())) ** 2
        super()._step(monotone)

    def _own_state(self) -> list[Any]:
        return [self._quadratic]

    def _take_own_state(self, state: list[Any]) -> None:
        (self._quadratic,) = state

    def list_likely_pairs(self) -> "PlainFit":
        """The series strays between mixed nodes of a dense block. Such pairs are few, like the ties, so list them."""
        data, dense = self.problem.data, self.blocks > _DENSE
        if self.problem.exact or not dense.any() or time_is_up():
            return self
        holds = sparse.csr_array(self.beliefs.share > _NOTABLE_SHARE, dtype=np.float32)
        sizes = holds.sum(axis=0)
        if sizes @ dense @ sizes > _LISTED_PER_TIE * data.n_edges:
            return self
        sources, targets = (holds @ sparse.csr_array(dense, dtype=np.float32) @ holds.T).nonzero()
        if not data.directed:  # each pair came both ways
            sources, targets = sources[sources < targets], targets[sources < targets]
        listed = data.untied_among(pair_keys(sources, targets, data.n_nodes, data.directed))
        self.problem, self._moved = replace(self.problem, listed=listed, listed_blocks=dense), math.inf
        return self

    def chances(self, sources: Ints, targets: Ints) -> Floats:
        membership = self.membership()
        return pair_dots(membership @ self.blocks, membership, sources, targets)
