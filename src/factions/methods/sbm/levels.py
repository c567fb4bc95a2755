"""What a nested fit adds to a result: its levels, and cuts of them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from factions.base.arrays import Ints, largest_first
from factions.base.errors import InputError, group_counts
from factions.base.records import require, require_positions
from factions.base.seam import above
from factions.base.words import counted, listed
from factions.blockmodel.hierarchy import renumbered
from factions.blockmodel.layers import layered_problem
from factions.blockmodel.nested import NestedPartition
from factions.fitting.options import GroupCount
from factions.fitting.running import Run
from factions.graph.subsets import among
from factions.methods.sbm.fitted import BlockFit
from factions.methods.sbm.nesting import coarsened
from factions.methods.sbm.plan import isolated_nats

# What holds only of the groups that were fitted, and what a cut has in its place.
_OF_THE_FIT: dict[str, Any] = {
    "margins": {},
    "labels_are_most_probable": False,
    "next_number": 0,
    "rival_draws": (),
    "rival_shares": (),
    **dict.fromkeys(
        ["guided_blocks", "bin_pieces", "n_communities", "small_world", "group_names", "group_numbers"]
    ),
}


def _merged_draws(draws: Ints, labels: Ints, number: Ints) -> Ints:
    """With each fitted group under its new number. A group that matches none joins that of most of its nodes."""
    merged, k = np.empty_like(draws), int(number.max()) + 1
    for row, draw in zip(merged, draws, strict=True):
        n_groups, is_new = max(int(draw.max()) + 1, len(number)), draw >= len(number)
        votes = np.bincount(
            draw[is_new].astype(np.int64) * k + number[labels[is_new]], minlength=n_groups * k
        )
        row[:] = np.r_[number, votes.reshape(-1, k)[len(number) :].argmax(axis=1), -1][draw]
    return merged


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NestedFit(BlockFit):
    """`SBMResult` documents these fields."""

    arbitrary_levels: Annotated[tuple[int, ...], "arbitrary_levels"] = ()
    uncut: Annotated[Mapping[str, Any] | None, "uncut"] = None

    def _check(self) -> None:
        super()._check()
        require((self.ancestors is not None) == (self.structure == "nested"))
        if self.ancestors is not None:
            require(self.ancestors.ndim == 2)
            roots = np.zeros(self.k, np.int64) if self._group_side is None else self._group_side
            for row, above_it in zip(self.ancestors, [*self.ancestors[1:], roots], strict=False):
                require_positions(row, self.k, self.k)
                require(np.bincount(row).all() and len(np.unique(row * self.k + above_it)) == row.max() + 1)
        if self.uncut is not None:
            require(self.ancestors is not None and self._fit.uncut is None and self._fit.k > self.k)
            require(len(np.unique(self._fit.group_of * self.k + self.group_of)) == self._fit.k)

    def _reordered(self, order: Ints) -> Self:
        reordered = super()._reordered(order)
        return reordered if self.ancestors is None else replace(reordered, ancestors=self.ancestors[:, order])

    @cached_property
    def _fit(self) -> Self:
        """The result before any cut."""
        if self.uncut is None:
            return self
        record = {key: getattr(self, name) for key, (name, _) in self._stored_fields().items()}
        return self._from_record(record | {"uncut": None, **self.uncut}, options=self.options)

    def _require_nested(self, what: str) -> Ints:
        if self._fit.ancestors is None:
            raise InputError(f'A flat fit has no {what}. Fit with structure="nested" (--structure nested).')
        return self._fit.ancestors

    @property
    def _level_counts(self) -> list[int]:
        fit = self._fit
        return [] if fit.ancestors is None else [fit.k, *(fit.ancestors.max(axis=1) + 1).tolist()]

    def _by_size(self, ancestor: Ints) -> Ints:
        """The same groups of this result's groups, numbered largest first."""
        grouped, number = self._strongest[self._strongest >= 0], np.empty(self.k, np.int64)
        number[grouped] = largest_first(ancestor[grouped])
        return number

    @cached_property
    def _levels(self) -> list[Ints]:
        fit = self._fit
        if fit.ancestors is None:
            return []
        return [fit._strongest, *(np.append(fit._by_size(row), -1)[fit._strongest] for row in fit.ancestors)]

    @property
    def levels(self) -> pd.DataFrame:
        """Of a nested fit, a DataFrame of nodes by levels, finest first; each column is named by its number of groups.

        Each level merges groups of the one before. -1 is no group.
        """
        self._require_nested("levels")
        table = dict(zip(self._level_counts, self._levels, strict=True))
        for result in (self._fit, self):
            if result.k in table:
                table[result.k] = result._as_labels(result._strongest)
        return pd.DataFrame(table, self.graph.ids.rename("node")).rename_axis(columns="k")

    def _count_for(self, k: GroupCount) -> int:
        finest, allowed = self._fit.k, group_counts(k, self.graph.n_nodes)
        counts = [
            count for count in range(finest, self._fewest - 1, -1) if allowed is None or count in allowed
        ]
        if not counts:
            raise InputError(
                f"The hierarchy can be cut at {self._fewest} to {counted(finest, 'group')}. "
                "For more, fit again with that k."
            )
        return next((count for count in self._level_counts if count in counts), counts[0])

    def cut(self, k: GroupCount) -> Self:
        """Cut a nested fit's hierarchy at fewer groups, without fitting anything again.

        Parameters
        ----------
        k : int, range or "auto"
            The number of groups. Between two levels, the siblings that cost least to merge go first. A range takes
            its finest level, or else its largest value, and "auto" the finest level of all.

        Returns
        -------
        SBMResult
            A copy with the coarser groups, their block matrix and the same `levels`. A node's probabilities are
            summed over each group's parts.

        Examples
        --------
        >>> import factions as fx
        >>> fx.sbm(fx.example("karate"), k=4, structure="nested").cut(2).k
        2
        """
        ancestors, fit = self._require_nested("hierarchy to cut"), self._fit
        if (count := self._count_for(k)) in (self.k, fit.k):
            return self if count == self.k else fit
        fitted = fit._fitted
        used, labels = np.unique(fit.group_of[fitted], return_inverse=True)
        if len(used) < fit.k:
            raise InputError("A group holds only unobserved nodes, so the hierarchy has no cuts.")
        problem = layered_problem(
            [among(data, fitted) for data in fit._relations], fit._searched_schemes, labels
        )
        rules = problem.rules(fit._correction, False, not fit.options.is_classic)
        partition, owner = coarsened(NestedPartition(problem, rules, labels, ancestors), count)
        number, order = fit._by_size(owner), np.empty(count, np.int64)
        order[number] = owner
        nodes, groups, values = fit._shares
        shares = sparse.csr_array((values, (nodes, number[groups]))).tocoo()
        changes: dict[str, Any] = {
            **_OF_THE_FIT,
            "group_of": number[fit.group_of],
            "share_nodes": shares.row.astype(np.int64),
            "share_groups": shares.col.astype(np.int64),
            "share_values": np.minimum(shares.data, 1.0),
            "drawn": None if fit.drawn is None else _merged_draws(fit.drawn, fit.group_of, number),
            "description_length": partition.description_length() + isolated_nats(fitted, fit._is_ungrouped),
            "ancestors": renumbered(partition.ancestors[:, order]),
        }
        cut = replace(fit, **changes, uncut={key: getattr(fit, key) for key in changes})
        checked: Self = above("methods.sbm.scale:with_checks")(cut, Run(self.seed))
        return checked

    def _new_draws(self, n_draws: int, run: Run) -> Ints:
        if self.uncut is None:
            return super()._new_draws(n_draws, run)
        number = np.empty(self._fit.k, np.int64)
        number[self._fit.group_of] = self.group_of
        return _merged_draws(self._fit._new_draws(n_draws, run), self._fit.group_of, number)

    def _adjustments(self) -> dict[str, Any]:
        return {} if self.uncut is None else {"cut": self.k}

    def _outcome(self) -> str:
        return counted(self._fit.k, "group")

    def _figures(self) -> dict[str, Any]:
        figures = {"level_counts": self._level_counts, "arbitrary_levels": self.arbitrary_levels}
        return ({} if self.ancestors is None else figures) | super()._figures()

    def _level_lines(self) -> list[str]:
        if self.ancestors is None or self._fit.k == self._fewest:
            return []
        if len(counts := self._level_counts) == 1:
            return [
                "The groups form no hierarchy: gathering them into larger ones explains the ties no better."
            ]
        return [f"The levels have {listed(counts)} groups; see .levels and .cut(k), or --levels and --cut."]

    def _doubts(self) -> list[str]:
        which = "level of {} groups is" if len(self.arbitrary_levels) == 1 else "levels of {} groups are"
        doubt = (
            f"The {which.format(listed(self.arbitrary_levels))} arbitrary: other groupings of the level below "
            "explain the ties about as well."
        )
        return super()._doubts() + [doubt] * bool(self.arbitrary_levels)

    def _level_account(self) -> list[str]:
        if not (counts := self._level_counts):
            return []
        lines = [
            f"The hierarchy had {counted(len(counts), 'level')}, of {listed(counts)} groups from the finest up."
        ] * (len(counts) > 1) or ["No level above the finest shortened the description."]
        return lines + [f"It was then cut at {counted(self.k, 'group')}."] * (self.uncut is not None)
