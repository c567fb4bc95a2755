"""The result of fitting a mixed membership stochastic blockmodel."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from factions.base.arrays import Floats
from factions.base.docstrings import with_shared_parameters
from factions.base.errors import InputError, number
from factions.fitting.references import ASSORTATIVE
from factions.graph.ids import locate
from factions.methods.mmsb import wording
from factions.methods.mmsb.inference import held_shares
from factions.methods.mmsb.intervals import membership_intervals
from factions.methods.mmsb.mixes import FittedMixes
from factions.methods.mmsb.racing import new_fit
from factions.priors.knowledge import resolve

# Nodes, and ties times roles. Larger limits give more summaries their intervals, and make them wait longer.
_QUICK_NODES, _QUICK_CELLS = 500, 50_000
_CELLS_AT_ONCE = 1 << 22  # bounds the table of ties by pairs of roles to 32 MB
_REFERENCES = {
    **FittedMixes._references,
    **ASSORTATIVE,
    "Airoldi et al. 2008": "Airoldi, E. M., Blei, D. M., Fienberg, S. E., & Xing, E. P. (2008). "
    "Mixed membership stochastic blockmodels. Journal of Machine Learning Research, 9, 1981-2014.",
}


@with_shared_parameters
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MMSBResult(FittedMixes):
    """Each node's mix of roles, as `mmsb` finds it.

    The rows of `membership` sum to 1. A community holds the nodes whose strongest role it is, and those whose
    share reaches the threshold. With degree correction, a node without ties has even shares and is in no
    community. A *column* is a role in the fit's own order, even one that has no members.

    Attributes
    ----------
    exact : bool
        Whether the fit visited every pair, instead of using the bound that is linear in the edges.
    family : {"bernoulli", "poisson"}
        Whether it modelled the presence of ties, or their counts.
    propensities : numpy.ndarray or None
        With degree correction, a row for each node: its factor on the rate of its ties, or on those that it
        sends and receives. `model.propensity` has them by id.
    column_side : numpy.ndarray or None
        With two modes, each column's side: 0 or 1.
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
        start = held_shares(self.gamma, self.column_alpha)
        fit = new_fit(self._problem(self.column_alpha, self.column_side), start, np.random.default_rng(0))
        fit.restore(self.gamma, self.tie_chances, self.propensities)
        low, high = membership_intervals(fit.list_likely_pairs(), level)
        if (prior := self.options.prior) is not None:
            is_fixed = ~np.isnan(
                resolve(prior, self.graph.ids, self._n_columns, self.graph.directed).mixes(len(low))[0]
            )
            low[is_fixed] = high[is_fixed] = self.mixes[is_fixed]
        shares = self._shares
        cells = shares.node, self._columns[shares.community]
        return self.graph._node_table(shares.node).assign(
            community=self._numbers[shares.community],
            membership=shares.value,
            low=low[cells],
            high=np.maximum(high[cells], shares.value),
        )

    @cached_property
    def _share_intervals(self) -> tuple[Floats, Floats] | None:
        if self.column_coupling is not None:
            return None
        table = self.intervals(0.9)
        return table["low"].to_numpy(), table["high"].to_numpy()

    @property
    def _member_intervals(self) -> wording.Intervals:
        if (intervals := self._share_intervals) is None:
            return None
        is_member = self._are_members
        return intervals[0][is_member], intervals[1][is_member]

    @property
    def _quick_intervals(self) -> wording.Intervals:
        """The same, if they take so little time that a summary can wait for them."""
        is_quick = self.graph.n_nodes <= _QUICK_NODES and self.graph.n_edges * self._n_columns <= _QUICK_CELLS
        return self._member_intervals if is_quick and self.k > 1 else None

    def _interval_doubts(self) -> list[str]:
        return wording.interval_doubts(self, self._member_intervals)

    def _joint_roles(self, sources: Any, targets: Any) -> Floats:
        mixes = self.mixes[:, self._columns]
        joint = (
            mixes[sources, :, None]
            * (self.model.role_coupling * self.model._rates)[: self.k, : self.k]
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
        if self.graph.side_of is not None and not np.ptp(self.graph.side_of[ends]):
            raise InputError("roles needs one node from each side: two of the same side cannot be tied.")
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
        figures |= {"degree_corrected": self.degree_corrected, "family": self.family, "exact": self.exact}
        return figures | {"membership": self._table_for_file("membership")} | super()._figures()

    def _answer(self) -> list[str]:
        return wording.answer(self, self._quick_intervals)

    def _findings(self) -> list[str]:
        return wording.findings(self, self._quick_intervals)

    def _doubts(self) -> list[str]:
        return super()._doubts() + wording.doubts(self, self._quick_intervals)

    def _account(self) -> Iterator[str]:
        yield from wording.account(self)
        yield from self._account_of_search()
