"""The result of fitting a mixed membership stochastic blockmodel."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Self, cast

import numpy as np
import pandas as pd
from scipy.special import entr

from factions.base.arrays import Flags, Floats
from factions.base.docstrings import with_shared_parameters
from factions.base.errors import InputError, number
from factions.base.records import require, require_numbers
from factions.base.words import counted, listed, shown
from factions.blockmodel.naming import MEANINGS, name_pattern
from factions.fitting.fitted import LARGEST_MATRIX_SHOWN, FoundPattern
from factions.fitting.overlapping import OverlappingResult
from factions.fitting.result import Members, only_value
from factions.graph.ids import locate
from factions.methods.mmsb.inference import Fit
from factions.methods.mmsb.intervals import membership_intervals
from factions.methods.mmsb.options import MMSBOptions
from factions.methods.mmsb.problem import Problem, n_parameters
from factions.models.mmsb import MEMBER_FROM, MMSB, check_alpha, check_sparsity
from factions.priors.knowledge import resolve
from factions.runtime.workers import by_rows

_CELLS_AT_ONCE = 1 << 22  # bounds the table of ties by pairs of roles to 32 MB
_NEARLY_ALL = 0.9  # of the nodes; a judgement between missing a catch-all role and doubting a large group
_MOST_MIXED_SHOWN = 3  # as many as fit on a line
_REFERENCES = {
    **OverlappingResult._references,
    "Airoldi et al. 2008": "Airoldi, E. M., Blei, D. M., Fienberg, S. E., & Xing, E. P. (2008). "
    "Mixed membership stochastic blockmodels. Journal of Machine Learning Research, 9, 1981-2014.",
}


@with_shared_parameters
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MMSBResult(OverlappingResult):
    """Each node's mix of roles, as `mmsb` finds it.

    The rows of `membership` sum to 1. A community holds the nodes whose strongest role it is, and those whose
    share reaches the threshold. A *column* is a role in the fit's own order, even one that has no members.

    Attributes
    ----------
    exact : bool
        Whether the fit visited every pair, instead of using the bound that is linear in the edges.
    mixes, gamma : numpy.ndarray
        Nodes by columns: the shares, and the parameters of their variational Dirichlet posterior.
    tie_chances : numpy.ndarray
        Columns by columns: the block matrix times (1 - sparsity).
    column_alpha : numpy.ndarray
        The Dirichlet parameter, by column.
    column_coupling : numpy.ndarray or None
        Columns by columns: the weights of pairs of roles, if a prior coupled them.
    $result_attributes $fitted_attributes $overlapping_attributes

    References
    ----------
    Airoldi, Blei, Fienberg & Xing (2008), Mixed membership stochastic blockmodels.

    Examples
    --------
    >>> import factions as fx
    >>> result = fx.mmsb(fx.example("sampson"), k=3, restarts=1)
    >>> result.membership.shape, result.pattern
    ((18, 3), 'assortative')
    """

    _membership_is, _references = "mix", _REFERENCES
    _evidence_words, _evidence_column = "the variational bound", "bound"

    options: MMSBOptions
    mixes: Annotated[Floats, "mixes"]
    gamma: Annotated[Floats, "gamma"]
    tie_chances: Annotated[Floats, "tie_chances"]
    column_alpha: Annotated[Floats, "column_alpha"]
    exact: Annotated[bool, "exact"]
    column_coupling: Annotated[Floats | None, "column_coupling"] = None

    def _check(self) -> None:
        k, alpha = self._n_columns, self.options.alpha
        require_numbers(self.column_alpha, (k,), 1e-300)
        require_numbers(self.mixes, (self.graph.n_nodes, k), 0, 1)
        require_numbers(self.gamma, self.mixes.shape, 0)
        require_numbers(self.tie_chances, (k, k), 0, 1)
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
        return n_parameters(self._n_columns, self.options.structure == "assortative", self.graph.directed)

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
        return self.pattern in ("disassortative", "mixed")

    def _block_figure(self) -> tuple[Floats, str]:
        return self.blocks.to_numpy(), "Chance of a tie"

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
        if changed.k < min(self.k, len(np.unique(self.mixes.argmax(axis=1)))):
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
        blocks = np.minimum(self.tie_chances[np.ix_(order, order)] / (1 - sparsity), 1.0)
        options: dict[str, Any] = {
            "alpha": self.column_alpha[order],
            "sparsity": sparsity,
            "directed": self.graph.directed,
        }
        options["role_coupling"] = self._role_weights[np.ix_(order, order)]
        return MMSB(self.mixes[:, order], blocks, nodes=self.graph.ids, **options)

    def _table(self, matrix: Floats) -> pd.DataFrame:
        return pd.DataFrame(matrix[: self.k, : self.k], list(self.names), list(self.names), copy=True)

    @property
    def blocks(self) -> pd.DataFrame:
        """A DataFrame of B: the chance of a tie from the row's role to the column's, before sparsity."""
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
        sizes = self.mixes.sum(axis=0)[self._columns]
        level = self.tie_chances[np.ix_(self._columns, self._columns)]
        pairs = np.outer(sizes, sizes) / 2
        return cast(FoundPattern, name_pattern(level, np.sqrt(level * pairs + 1) / pairs, sizes))

    @property
    def mixedness(self) -> pd.Series:
        """A Series by node: the entropy of its memberships, scaled to 0 for one role and 1 for all alike."""
        spread = np.concatenate(by_rows(lambda at: entr(self.mixes[at]).sum(axis=1), self.mixes))
        spread /= math.log(max(self._n_columns, 2))
        return pd.Series(spread, self.graph.ids.rename("node"), name="mixedness")

    def intervals(self, level: float = 0.9) -> pd.DataFrame:
        """Give a credible interval for every membership. A fit with coupled roles has none.

        Parameters
        ----------
        level : float, default 0.9
            The probability that each interval holds, between 0 and 1.

        Returns
        -------
        pandas.DataFrame
            A row for each `node` and `community`, with `membership` and the interval's `low` and `high` ends.

        Examples
        --------
        >>> import factions as fx
        >>> fx.mmsb(fx.example("sampson"), k=3, restarts=1).intervals(0.8).shape
        (54, 5)
        """
        if not 0 < number("level", level) < 1:
            raise InputError(f"level must be between 0 and 1, such as 0.9, not {level!r}.")
        if self.column_coupling is not None:
            raise InputError(
                "Intervals assume that roles are chosen independently. Fit without role_coupling."
            )
        problem = Problem(self._observed, False, self.column_alpha, self.options.sparsity, self.exact)
        low, high = membership_intervals(
            Fit.restored(problem, self.gamma, self.tie_chances).list_likely_pairs(), level
        )
        if (prior := self.options.prior) is not None:
            is_fixed = ~np.isnan(
                resolve(prior, self.graph.ids, self._n_columns, self.graph.directed).mixes(len(low))[0]
            )
            low[is_fixed] = high[is_fixed] = self.mixes[is_fixed]
        shares = self._shares
        cells = shares.node, self._columns[shares.community]
        table = {
            "node": self.graph.ids.take(shares.node),
            "community": self._numbers[shares.community],
            "membership": shares.value,
        }
        return pd.DataFrame(table | {"low": low[cells], "high": np.maximum(high[cells], shares.value)})

    def _joint_roles(self, sources: Any, targets: Any) -> Floats:
        mixes, columns = self.mixes[:, self._columns], self._columns
        joint = (
            mixes[sources, :, None]
            * (self._role_weights * self.tie_chances)[np.ix_(columns, columns)]
            * mixes[targets, None, :]
        )
        return np.asarray(joint / joint.sum(axis=(1, 2), keepdims=True))

    def roles(self, source: Any, target: Any) -> pd.DataFrame:
        """Give the chance of each pair of roles, supposing that there is a tie from one node to another.

        Parameters
        ----------
        source, target : node id
            The tie's two ends. It need not be in the network.

        Returns
        -------
        pandas.DataFrame
            The source's roles by the target's. The cells sum to 1.

        Examples
        --------
        >>> import factions as fx
        >>> fx.mmsb(fx.example("sampson"), k=3, restarts=1).roles("Amand", "Basil").shape
        (3, 3)
        """
        ends = locate(self.graph.ids, [source, target], "roles")
        return self._table(self._joint_roles(ends[:1], ends[1:])[0]).rename_axis(
            index="source", columns="target"
        )

    @property
    def tie_roles(self) -> pd.DataFrame:
        """A DataFrame of every tie, with its likeliest `source_role` and `target_role` and their `probability`."""
        graph, step = self.graph, max(_CELLS_AT_ONCE // self.k**2, 1)
        cells, chances = np.zeros(graph.n_edges, np.int64), np.zeros(graph.n_edges)
        for first in range(0, graph.n_edges, step):
            ties = slice(first, first + step)
            joint = self._joint_roles(graph.sources[ties], graph.targets[ties]).reshape(-1, self.k**2)
            cells[ties], chances[ties] = joint.argmax(axis=1), joint.max(axis=1)
        return graph.edge_table(
            slice(None),
            source_role=self._numbers[cells // self.k],
            target_role=self._numbers[cells % self.k],
            probability=chances,
        )

    def _figures(self) -> dict[str, Any]:
        figures = {"blocks": self.blocks.to_numpy(), "alpha": self.alpha.tolist(), "pattern": self.pattern}
        return (
            figures | {"exact": self.exact, "membership": self.membership.reset_index()} | super()._figures()
        )

    def _findings(self) -> list[str]:
        form = "the exact bound" if self.exact else "a bound that is linear in the edges"
        lines = [f"Mixed membership stochastic blockmodel, {self.options.structure}, fitted by {form}."]
        lines += ["Weights were set aside."] * self.graph.weighted + self._given_lines()
        was_chosen = len(self.tried) > 1
        if self.k == 1:
            lines.append("Found 1 role: no structure." if was_chosen else "Found 1 role.")
        else:
            lines.append(f"Found {counted(self.k, 'role')}, {self.pattern}: {MEANINGS[self.pattern]}.")
        if self.chosen_by == "guarded":
            lines.append(
                f"Of {len(self.tried)} values of k tried, that is the best BIC among those that held-out pairs support."
            )
        lines.append(f"Log-likelihood {self.log_likelihood:,.1f}; alpha averages {self.alpha.mean():.2g}.")
        if self.k == 1:
            return lines
        if self.column_coupling is not None:
            logs = np.log(self.column_coupling)
            kappa = logs.diagonal().mean() - logs[~np.eye(len(logs), dtype=bool)].mean()
            lines.append(
                f"Roles are coupled: a shared role is {math.exp(kappa):.3g} times as likely (kappa {kappa:.2f})."
            )
        most_mixed = ", ".join(
            f"{shown(node)} ({value:.2f})"
            for node, value in self.mixedness[self.graph.degrees > 0].nlargest(_MOST_MIXED_SHOWN).items()
        )
        lines += [
            f"A node is a member of its strongest role, and of any from {self.threshold:g}.",
            self._overlap_lines()[0],
        ]
        lines.append(f"Most mixed: {most_mixed}.")
        if self.k <= LARGEST_MATRIX_SHOWN:
            lines.append(f"Chance of a tie, {'from row to column' if self.graph.directed else 'by role'}:")
            lines += ["  " + row for row in self.blocks.to_string(float_format="{:.3g}".format).split("\n")]
        return lines

    def _role_doubts(self) -> list[str]:
        """Roles that a reader would take for groups, though they only hold whoever is left."""
        doubts, data = [], self._observed
        sizes = np.bincount(self._strongest[data.receives])
        if sizes.max() >= _NEARLY_ALL * sizes.sum():
            doubts.append(
                f"Role {shown(self.names[sizes.argmax()])} is the strongest for {sizes.max():,} of "
                f"{sizes.sum():,} nodes: the others may only mark a few unusual nodes. Try one role to a node."
            )
        chances = self.tie_chances[np.ix_(self._columns, self._columns)]
        density = data.n_edges / max(data.n_pairs, 1)
        stated = self.options.prior.members if self.options.prior else {}
        for role in np.flatnonzero(np.maximum(chances, chances.T).max(axis=1) < density):
            name = self.names[role]
            doubt = (
                f"Role {shown(name)} ties with every role, itself included, less than an average pair does "
                f"({density:.2g}): a share in it may only mean few ties."
            )
            if pinned := [node for node, shares in stated.items() if shares.get(name)]:
                doubt += f" The prior puts {listed(pinned)} there; to name a group, pin one of its well-tied members."
            doubts.append(doubt)
        return doubts

    def _doubts(self) -> list[str]:
        doubts = super()._doubts() + (self._role_doubts() if self.k > 1 else [])
        if unused := len(self.column_alpha) - self.k:
            doubts.append(
                f"{unused:,} of the {len(self.column_alpha):,} roles fitted made no distinct community."
            )
        if self.options.sparsity and (self.model.blocks > 1 - 1e-9).any():
            doubts.append(
                "A block is at the most that this sparsity allows, which distorts the fit. Lower sparsity."
            )
        if self.k > 1 and (isolated := int(((self.graph.degrees == 0) & self._observed.receives).sum())):
            doubts.append(
                f"{counted(isolated, 'node')} without ties went to the sparsest role, and lowered its blocks."
            )
        if "degree_only" in self.tried and self.k > 1:
            row = self.tried.set_index("k").loc[len(self.column_alpha)]
            if row["degree_only"] >= row["held_out"]:
                doubts.append(
                    "Degrees alone predict held-out pairs as well: the roles may only reflect them. "
                    "Try a model with degree correction."
                )
        return doubts

    def _account(self) -> Iterator[str]:
        alpha = self.options.alpha
        bound = "the exact bound" if self.exact else "an approximate bound whose cost is linear in the edges"
        yield (
            "We fitted a mixed membership stochastic blockmodel (Airoldi et al. 2008) with "
            f"{'an assortative' if self.options.structure == 'assortative' else 'a general'} block matrix, "
            f"by variational expectation-maximisation on {bound}."
        )
        values = alpha if isinstance(alpha, tuple) else (alpha,)
        concentration = "estimated" if alpha is None else f"fixed at {', '.join(f'{a:g}' for a in values)}"
        yield f"The Dirichlet parameter was {concentration}, and the sparsity was fixed at {self.options.sparsity:g}."
        if self.graph.weighted:
            yield "Weights were not used."
        if len(self.tried) == 1 and only_value(self.options.k) is None:
            why = "was that of the starting point" if self.options.start else "had only one admissible value"
            yield f"The number of groups {why}."
        else:
            yield self._choice_of_k(self._evidence_words)
        yield (
            "A node counted as a member of its strongest group, and of any in which its membership "
            f"reached {self.threshold:.3g}."
        )
        yield from self._account_of_search()
