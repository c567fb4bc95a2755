"""A fit's tables, and the communities and the model that follow from them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self, cast

import numpy as np
import pandas as pd
from scipy.special import entr

from factions.base.arrays import Flags, Floats, Ints
from factions.base.errors import InputError
from factions.base.records import require, require_numbers, require_positions
from factions.blockmodel.naming import name_pattern
from factions.fitting.fitted import FoundPattern
from factions.fitting.options import FitOptions
from factions.fitting.overlapping import OverlappingResult
from factions.fitting.placing.newcomers import Newcomers
from factions.fitting.result import Members
from factions.graph.graph import Graph
from factions.methods.mmsb.options import MMSBOptions
from factions.methods.mmsb.placing import place
from factions.methods.mmsb.problem import Problem, count_ties, n_parameters
from factions.models.mmsb import MEMBER_FROM, MMSB, Family, check_alpha, check_sparsity
from factions.priors.knowledge import Knowledge
from factions.runtime.workers import by_rows


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FittedMixes(OverlappingResult):
    """`MMSBResult` describes the fields."""

    _called = "role", "roles"

    options: MMSBOptions
    mixes: Annotated[Floats, "mixes"]
    gamma: Annotated[Floats, "gamma"]
    tie_chances: Annotated[Floats, "tie_chances"]
    column_alpha: Annotated[Floats, "column_alpha"]
    exact: Annotated[bool, "exact"]
    column_coupling: Annotated[Floats | None, "column_coupling"] = None
    family: Annotated[Family, "family"] = "bernoulli"
    propensities: Annotated[Floats | None, "propensities"] = None
    column_side: Annotated[Ints | None, "column_side"] = None

    def _check(self) -> None:
        k, alpha = self._n_columns, self.options.alpha
        require_numbers(self.column_alpha, (k,), 1e-300)
        require_numbers(self.mixes, (self.graph.n_nodes, k), 0, 1)
        require_numbers(self.gamma, self.mixes.shape, 0)
        require_numbers(self.tie_chances, (k, k), 0, 1 if self.family == "bernoulli" else math.inf)
        require_numbers(self.propensities, (self.graph.n_nodes, 1 + self.graph.directed), 0)
        require(not self.exact if self.degree_corrected else self.family == "bernoulli")
        require(self.family == "bernoulli" or self.graph.weighted)
        require((self.column_side is None) == (self.graph.side_of is None))
        if self.column_side is not None:
            require_positions(self.column_side, k, 2)
            require(
                self.degree_corrected and np.ptp(self.column_side) and not self.mixes[~self._can_play].any()
            )
        require_numbers(self.column_coupling, (k, k), 0)
        require(np.allclose(self.mixes.sum(axis=1), 1, atol=1e-3) and isinstance(alpha, float | tuple | None))
        check_sparsity(self.options.sparsity)
        check_alpha(1.0 if alpha is None else alpha, k)
        super()._check()
        require(self.model.k == k)  # the model checks its matrices

    @property
    def _n_columns(self) -> int:
        return len(self.column_alpha)

    @property
    def _n_parameters(self) -> int:
        is_assortative, directed = self.options.structure == "assortative", self.graph.directed
        own = 0 if self.propensities is None else self.propensities.size
        return own + n_parameters(self._n_columns, is_assortative, directed, self.column_side)

    @property
    def degree_corrected(self) -> bool:
        """Whether each node has its own propensity to have ties, as a bool."""
        return self.propensities is not None

    def _problem(
        self, alpha: Floats | None, role_side: Ints | None, known: Knowledge | None = None
    ) -> Problem:
        """For more work in the form that was fitted."""
        options, has_counts = self.options, self.family == "poisson"
        form = options.sparsity, self.exact, self.degree_corrected, has_counts, role_side
        return Problem(self._observed, options.structure == "assortative", alpha, *form, knowledge=known)

    def _options_to_repeat(self, graph: Graph) -> FitOptions:
        options = replace(
            cast(MMSBOptions, super()._options_to_repeat(graph)), degree_corrected=self.degree_corrected
        )
        if self.column_side is None:
            return options
        first, second = np.bincount(self.column_side).tolist()
        return replace(options, k=(first, second))

    @property
    def _merits(self) -> tuple[float, float]:
        return float(self.tried["bound"].iloc[0]), float(self.tried["bic"].iloc[0])

    @property
    def _k_to_repeat(self) -> int:
        return self._n_columns

    def _adjustments(self) -> dict[str, Any]:
        return {} if self.threshold == MEMBER_FROM else {"threshold": self.threshold}

    @property
    def _ties_leave_groups(self) -> bool:
        return self.column_side is not None or self.pattern in ("disassortative", "mixed")

    def _block_figure(self) -> tuple[Floats, str]:
        blocks, sides = self.blocks.to_numpy(), self._sides_of_communities
        blocks = blocks if sides is None else np.where(sides[:, None] == sides, np.nan, blocks)
        return blocks, "Mean count" if self.family == "poisson" else "Chance of a tie"

    @property
    def _sides_of_communities(self) -> Ints | None:
        return None if self.column_side is None else self.column_side[self._columns]

    @property
    def _can_play(self) -> Flags:
        """Nodes by columns."""
        if self.column_side is None:
            return np.broadcast_to(True, self.mixes.shape)
        return np.asarray(np.asarray(self.graph.side_of)[:, None] == self.column_side)

    @cached_property
    def _is_blank(self) -> Flags:
        """The nodes of whose roles neither a tie nor the prior says anything."""
        data = self._observed
        if not self.degree_corrected or not data.n_edges:
            return np.zeros(data.n_nodes, bool)
        is_blank = count_ties(data) == 0
        mixes, can_play = self.mixes[is_blank], self._can_play[is_blank]
        is_blank[is_blank] = mixes.max(axis=1) < 1 / can_play.sum(axis=1) + 1e-9  # even, but for rounding
        return np.asarray(is_blank)

    @property
    def _role_weights(self) -> Floats:
        return np.ones_like(self.tie_chances) if self.column_coupling is None else self.column_coupling

    @property
    def role_coupling(self) -> pd.DataFrame:
        """A DataFrame of W, the weight of each pair of roles. It is all ones unless the prior coupled them."""
        return self._table(self._role_weights[np.ix_(self._columns, self._columns)])

    @cached_property
    def _fitted(self) -> Members:
        """Only those that make a member: the whole table is in `mixes`."""
        counts = self.mixes >= self.threshold
        counts[np.arange(len(counts)), self.mixes.argmax(axis=1)] = True
        counts[self._is_blank] = False
        if self.column_side is not None:  # even at a threshold of 0
            counts &= self._can_play
        nodes, columns = np.nonzero(counts)
        return Members(nodes, columns, self.mixes[nodes, columns])

    def _counts(self, fitted: Members) -> Flags:
        return np.ones(len(fitted.node), bool)

    @cached_property
    def _kept_share(self) -> Floats:
        """A role that makes no community passes its small shares to the others."""
        return np.asarray(self.mixes.sum(axis=1, where=np.isin(np.arange(self._n_columns), self._columns)))

    @property
    def _shares(self) -> Members:
        nodes, communities = np.indices((self.graph.n_nodes, self.k)).reshape(2, -1)
        return Members(nodes, communities, self._membership_matrix().ravel())

    def _membership_matrix(self) -> Floats:
        matrix: Floats = self.mixes.take(self._columns, axis=1)
        matrix /= self._kept_share[:, None]
        return matrix

    def with_threshold(self, threshold: float) -> Self:
        """Change the share from which a node counts as a member, without fitting again.

        Parameters
        ----------
        threshold : float
            From 0 to 1. A node always stays in its strongest role. A value so low that two roles get the
            same members is refused.

        Returns
        -------
        MMSBResult
            A copy with the new communities.

        Examples
        --------
        >>> import factions as fx
        >>> fx.mmsb(fx.example("sampson"), k=3, restarts=1).with_threshold(0.6).shared
        ()
        """
        changed = super().with_threshold(threshold)
        if changed.k < min(self.k, len(np.unique(self.mixes.argmax(axis=1)[~self._is_blank]))):
            raise InputError(
                f"At a threshold of {threshold:g}, different roles have the same members. Raise it."
            )
        return changed

    def _by_community(self, kept: Flags | bool) -> Members:
        members = super()._by_community(kept)
        return members._replace(value=members.value / self._kept_share[members.node])

    @cached_property
    def model(self) -> MMSB:
        """The fitted distribution, a `factions.models.MMSB`."""
        order, sparsity = self._all_columns(len(self.column_alpha)), self.options.sparsity
        blocks = self.tie_chances[np.ix_(order, order)] / (1 - sparsity)
        blocks = np.minimum(blocks, 1.0) if self.family == "bernoulli" else blocks
        options: dict[str, Any] = {
            "family": self.family,
            "alpha": self.column_alpha[order],
            "sparsity": sparsity,
            "directed": self.graph.directed,
        }
        options["role_coupling"] = self._role_weights[np.ix_(order, order)]
        if self.propensities is not None:
            options |= dict(zip(("propensity", "in_propensity"), self.propensities.T, strict=False))
        return MMSB(self.mixes[:, order], blocks, nodes=self.graph.ids, **options).with_sides(self.graph)

    def _place(self, newcomers: Newcomers) -> Floats:
        sides = None if self.column_side is None else self.column_side[self._all_columns(self._n_columns)]
        mixes = place(newcomers, self._observed, self.model, sides)[:, : self.k]
        return np.asarray(mixes / mixes.sum(axis=1, keepdims=True))

    def _table(self, matrix: Floats) -> pd.DataFrame:
        return pd.DataFrame(matrix[: self.k, : self.k], list(self.names), list(self.names), copy=True)

    @property
    def blocks(self) -> pd.DataFrame:
        """A DataFrame of B: the chance of a tie from the row's role to the column's, before sparsity.

        With degree correction that is for two nodes of average propensity, and with counts it is their mean count.
        """
        return self._table(self.model.blocks)

    @property
    def alpha(self) -> pd.Series:
        """A Series by role: the Dirichlet parameter. The lower it is, the more nodes keep to one role."""
        return pd.Series(self.column_alpha[self._columns], list(self.names), name="alpha")

    @cached_property
    def pattern(self) -> FoundPattern:
        """The shape of the block matrix, as a word.

        It is "assortative", "disassortative", "ordered", "core-periphery", "mixed", or "none" for one role.
        """
        sizes = self.mixes.sum(axis=0, where=~self._is_blank[:, None])[self._columns]
        level = self.tie_chances[np.ix_(self._columns, self._columns)]
        pairs = np.outer(sizes, sizes) / (2 if self.column_side is None else 1)
        error = np.sqrt(level * pairs + 1) / pairs
        return cast(
            FoundPattern,
            name_pattern(level, error, sizes, self._sides_of_communities),
        )

    @property
    def mixedness(self) -> pd.Series:
        """A Series by node: the entropy of its memberships, scaled to 0 for one role and 1 for all alike."""
        spread = np.concatenate(by_rows(lambda at: entr(self.mixes[at]).sum(axis=1), self.mixes))
        spread /= np.log(np.maximum(self._can_play.sum(axis=1), 2))
        return pd.Series(spread, self.graph.ids.rename("node"), name="mixedness")
