"""What a result adds if its groups have a posterior: probabilities, draws, and what follows from draws."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from factions.base.arrays import Flags, Floats, Ints, offsets
from factions.base.errors import InputError, number, whole_number
from factions.base.records import require, require_numbers, require_positions
from factions.base.words import counted, joined, listed, percent, shown
from factions.fitting.fitted import FittedResult
from factions.fitting.posterior.alignment import group_counts, narrowed
from factions.fitting.posterior.budget import MOST_EDGES_DRAWN, brief_sweeps, effort
from factions.fitting.posterior.chains import Effort, Target, brief_chances, run_chains
from factions.fitting.posterior.diagnosis import labelling_nats, r_hat, rival_modes
from factions.fitting.posterior.intervals import Measure, block_quantiles
from factions.fitting.result import Members
from factions.fitting.running import Run
from factions.graph.ids import as_index, locate
from factions.runtime.memory import require_memory
from factions.runtime.scope import time_is_up

REFERENCES = {
    "Peixoto 2020": "Peixoto, T. P. (2020). Merge-split Markov chain Monte Carlo for community detection. "
    "Physical Review E, 102, 012305.",
    "Peixoto 2021": "Peixoto, T. P. (2021). Revealing consensus and dissensus between network partitions. "
    "Physical Review X, 11, 021003.",
}
UNSURE = 0.9  # a judgement: higher would flag nearly every node, and lower would hide real doubt
# Of R-hat. The usual 1.1 is for long chains: short ones that agreed on every node were seen to reach 1.7.
_AGREEMENT = 2.0
_RIVALS_SHOWN, _UNSURE_SHOWN = 3, 5  # so that a summary fits on a screen
_USUAL_DRAWS = 100


class Sampling(NamedTuple):
    target: Target
    nodes: Flags  # those that the chains move


def _n_groups(draw: Ints) -> int:
    return int(np.count_nonzero(np.bincount(draw[draw >= 0])))


def _each_by_itself(shares: Members, n_nodes: int, n_draws: int, random: np.random.Generator) -> Ints:
    """By draw and node: a group by that node's probabilities alone, for the nodes that have any."""
    order = np.argsort(shares.node, kind="stable")
    bounds, ends = offsets(np.bincount(shares.node, minlength=n_nodes)), np.cumsum(shares.value[order])
    before, draws = np.append(0.0, ends)[bounds], np.empty((n_draws, n_nodes), np.int32)
    for row in draws:
        places = np.searchsorted(ends, before[:-1] + random.random(n_nodes) * np.diff(before), "right")
        row[:] = shares.community[order[np.minimum(places, bounds[1:] - 1)]]
    return draws


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SampledResult(FittedResult):
    """Its subclasses document these fields."""

    _membership_is = "probability"

    share_nodes: Annotated[Ints | None, "share_nodes"] = None
    share_groups: Annotated[Ints | None, "share_groups"] = None
    share_values: Annotated[Floats | None, "share_values"] = None
    drawn: Annotated[Ints | None, "drawn"] = None
    n_chains: Annotated[int, "n_chains"] = 0
    r_hat: Annotated[float | None, "r_hat"] = None
    rival_draws: Annotated[tuple[int, ...], "rival_draws"] = ()
    rival_shares: Annotated[tuple[float, ...], "rival_shares"] = ()

    @abstractmethod
    def _sampling(self) -> Sampling | None:
        """None if no chain can add to the probabilities. Draws then take each node by itself."""

    @property
    @abstractmethod
    def _nats_saved(self) -> float:
        """Against no structure."""

    @property
    def _clarity(self) -> float:
        return self._nats_saved / max(labelling_nats(self._strongest), 1.0)

    def _effort(self) -> Effort:
        return effort(self.graph.n_nodes, self.graph.n_edges, self._clarity)

    @property
    def _measure(self) -> Measure:
        """What the block matrix holds."""
        return "density"

    @property
    def _sides_apart(self) -> Ints | None:
        """By node, if each group lies on one side."""
        return None

    def _check_posterior(self, k: int) -> None:
        n_nodes, (nodes, groups, values) = self.graph.n_nodes, self._shares
        require_positions(nodes, len(values), n_nodes)
        require_positions(groups, len(values), k)
        require_numbers(values, (len(nodes),), 0, 1)
        require(np.array_equal(self._members.node, np.flatnonzero(self._strongest >= 0)))
        n_draws = 0 if self.drawn is None else len(self.drawn)
        if self.drawn is not None:
            require(self.drawn.dtype.kind == "i" and n_draws and self.drawn.shape == (n_draws, n_nodes))
            require(((self.drawn >= 0) == (self._strongest >= 0)).all() and self.r_hat is not None)
            require(self.drawn.min() >= -1 and self.drawn.max() < k + n_nodes)
        require(len(self.rival_draws) == len(self.rival_shares))
        require(all(0 <= row < n_draws for row in self.rival_draws))

    def _with_posterior_reordered(self, order: Ints) -> Self:
        place, drawn = np.argsort(order), self.drawn
        if drawn is not None:
            drawn = narrowed(np.r_[place, np.arange(len(place), int(drawn.max()) + 1), -1][drawn])
        groups = None if self.share_groups is None else place[self.share_groups]
        return replace(self, share_groups=groups, drawn=drawn)

    def _without_posterior(self) -> Self:
        own = (name for name in SampledResult.__annotations__ if name in self.__dataclass_fields__)
        return replace(self, **{name: getattr(SampledResult, name) for name in own})

    @property
    def _shares(self) -> Members:
        if self.share_nodes is None or self.share_groups is None or self.share_values is None:
            nodes = np.flatnonzero(self._strongest >= 0)
            return Members(nodes, self._strongest[nodes], np.ones(len(nodes)))
        return Members(self.share_nodes, self.share_groups, self.share_values)

    @cached_property
    def _members(self) -> Members:
        nodes, groups, values = self._shares
        own = groups == self._strongest[nodes]
        return Members(nodes[own], groups[own], values[own])

    def _with_chances(self, chances: sparse.csr_array, sampled: Flags) -> Self:
        """Of the sampled nodes, in any unit. The others keep theirs."""
        entries, old = chances.tocoo(), self._shares
        values = entries.data / np.bincount(entries.row, entries.data)[entries.row]
        shares = [np.flatnonzero(sampled)[entries.row], entries.col.astype(np.int64), values]
        if (kept := ~sampled[old.node]).any():
            shares = [np.r_[new, column[kept]] for new, column in zip(shares, old, strict=True)]
            order = np.argsort(shares[0], kind="stable")
            shares = [column[order] for column in shares]
        return replace(self, share_nodes=shares[0], share_groups=shares[1], share_values=shares[2])

    def _over_all_nodes(self, draws: Ints, sampled: Flags) -> Ints:
        whole = np.full(
            (len(draws), len(sampled)), -1, np.promote_types(draws.dtype, narrowed(self._strongest).dtype)
        )
        whole[:, sampled] = draws
        if (rest := ~sampled & (self._strongest >= 0)).any():
            random = Run(self.seed).random(len(draws))
            whole[:, rest] = _each_by_itself(self._shares, len(sampled), len(draws), random)[:, rest]
        return whole

    def _sampled(self, run: Run, sampling: Sampling | None) -> Self:
        """With the draws of several chains and their probabilities; on a large network, with one short chain's."""
        if sampling is None or time_is_up():
            return self
        if self.graph.n_edges > MOST_EDGES_DRAWN:
            chances = brief_chances(sampling.target, brief_sweeps(self._clarity), run)
            result = replace(self._with_chances(chances, sampling.nodes), n_chains=1)
            return result._cut_short() if time_is_up() else result
        (target, nodes), effort, side = sampling, self._effort(), self._sides_apart
        if (chains := run_chains(target, effort, run)) is None:
            return self._cut_short()
        draws = chains.labels.reshape(-1, len(target.labels))
        counts = group_counts(draws, target.labels, 0 * target.labels if side is None else side[nodes])
        rows, shares = rival_modes(draws)
        return replace(
            self._with_chances(counts, nodes),
            drawn=self._over_all_nodes(draws, nodes),
            n_chains=effort.n_chains,
            r_hat=r_hat(chains.log_posterior),
            rival_draws=tuple(rows.tolist()),
            rival_shares=tuple(shares.tolist()),
        )

    def _new_draws(self, n_draws: int, run: Run) -> Ints:
        """At least so many."""
        n_nodes = self.graph.n_nodes
        require_memory(24.0 * n_draws * n_nodes, "This table of draws", "Ask for fewer.")
        with run.started(self.graph):
            if (sampling := self._sampling()) is None:
                return self._over_all_nodes(np.empty((n_draws, 0), np.int8), np.zeros(n_nodes, bool))
            effort = self._effort()
            chains = run_chains(sampling.target, effort._replace(n_draws=-(-n_draws // effort.n_chains)), run)
        assert chains is not None  # there is no time limit
        return self._over_all_nodes(chains.labels.reshape(-1, len(sampling.target.labels)), sampling.nodes)

    @cached_property
    def _draws(self) -> Ints:
        return self._new_draws(_USUAL_DRAWS, Run(self.seed)) if self.drawn is None else self.drawn

    def _as_table(self, draws: Ints, title: str) -> pd.DataFrame:
        first_new = max(self.next_number, int(self._numbers.max(initial=-1)) + 1)
        numbers = np.r_[
            self._numbers, first_new + np.arange(max(int(draws.max(initial=0)) + 1 - self.k, 0)), -1
        ]
        columns = pd.RangeIndex(len(draws), name=title)
        return pd.DataFrame(numbers[draws.T], self.graph.ids.rename("node"), columns, copy=False)

    def draws(
        self,
        n: int = _USUAL_DRAWS,
        *,
        workers: int | None = None,
        executor: Any = None,
        progress: bool | None = None,
    ) -> pd.DataFrame:
        """Draw partitions from the posterior, to carry its doubt into any other analysis.

        Parameters
        ----------
        n : int, default 100
            How many. If the fit kept fewer, chains are run for them, with the fit's seed.
        workers : int, optional
            The threads for those chains. By default, every core.
        executor : str or distributed.Client, optional
            A Dask cluster for those chains.
        progress : bool, optional
            Whether to show a progress bar. By default, only for long work.

        Returns
        -------
        pandas.DataFrame
            Nodes by draws. A group has the number in `labels` of the one that it matches, or else a higher one.
            -1 is no group.

        Examples
        --------
        >>> import factions as fx
        >>> fx.sbm(fx.example("karate"), k=2).draws(50).shape
        (34, 50)
        """
        n, run = whole_number("n", n, 1), Run.of(self.seed, workers, progress, executor)
        draws = self.drawn if self.drawn is not None and n <= len(self.drawn) else self._new_draws(n, run)
        return self._as_table(draws[np.arange(n) * len(draws) // n], "draw")

    @property
    def k_posterior(self) -> pd.Series:
        """A Series by number of groups: the share of the draws that have so many."""
        counts = pd.Series(list(map(_n_groups, self._draws)), name="k")
        return counts.value_counts(normalize=True).sort_index().rename("probability")

    @property
    def rivals(self) -> pd.DataFrame:
        """A DataFrame of nodes by rival explanations: a typical draw of each. It has no columns without rivals."""
        draws = np.empty((0, self.graph.n_nodes), np.int8) if self.drawn is None else self.drawn
        return self._as_table(draws[list(self.rival_draws)], "rival")

    def together(self, nodes: Iterable[Any] | None = None) -> pd.DataFrame:
        """Give the chance that two nodes share a group, which needs no matching of groups between draws.

        Parameters
        ----------
        nodes : list of node ids, optional
            By default all of them, which is refused if the table cannot fit in memory.

        Returns
        -------
        pandas.DataFrame
            Those nodes by those nodes. A node in no group shares none, even with itself.

        Examples
        --------
        >>> import factions as fx
        >>> result = fx.communities(fx.example("karate"))
        >>> bool(result.together(result.graph.nodes[:2]).iloc[0, 1] > 0.5)
        True
        """
        if nodes is not None and (isinstance(nodes, str | bytes) or not isinstance(nodes, Iterable)):
            raise InputError(f"nodes takes a list of node ids, such as [{nodes!r}, ...].")
        ids = self.graph.ids
        places = np.arange(len(ids)) if nodes is None else locate(ids, list(nodes), "nodes")
        require_memory(13.0 * len(places) ** 2, "A table of every pair of nodes", "Name fewer nodes.")
        counts = np.zeros((len(places),) * 2, np.int32)
        for row in self._draws[:, places]:
            counts += row[:, None] == np.where(row >= 0, row, -2)
        return pd.DataFrame(
            counts / len(self._draws), ids[places].rename("node"), ids[places].rename(None), copy=False
        )

    def block_intervals(self, level: float = 0.9) -> pd.DataFrame:
        """Give credible intervals for the block matrix, with the doubt about both the groups and their rates.

        Parameters
        ----------
        level : float, default 0.9
            The probability that each interval holds.

        Returns
        -------
        pandas.DataFrame
            A row for each pair of groups that can be tied: `source` and `target` (their names), and the `median`,
            `low` and `high` of their entry in `blocks`. For `communities`, that is the share of pairs tied.

        Examples
        --------
        >>> import factions as fx
        >>> list(fx.sbm(fx.example("karate"), k=2).block_intervals())
        ['source', 'target', 'median', 'low', 'high']
        """
        if not 0 < (level := number("level", level)) < 1:
            raise InputError(f"level must be between 0 and 1, such as 0.9, not {level:g}.")
        data, shares = self._observed, [0.5, (1 - level) / 2, (1 + level) / 2]
        rows, columns, quantiles = block_quantiles(
            data, self._strongest, self._draws, self._measure, shares, Run(self.seed).random()
        )
        names = as_index(self.names)
        ends = {"source": names.take(rows), "target": names.take(columns)}
        return pd.DataFrame(ends | dict(zip(("median", "low", "high"), quantiles, strict=True)))

    def _figures(self) -> dict[str, Any]:
        if self.drawn is None:
            return super()._figures()
        figures = {"n_draws": len(self.drawn), "n_chains": self.n_chains, "r_hat": self.r_hat}
        figures |= {"k": self.k_posterior.reset_index(), "rival_shares": self.rival_shares}  # type: ignore[dict-item]
        return {"posterior": figures} | super()._figures()

    def _rival_line(self, number: int) -> str:
        assert self.drawn is not None
        draw, labels = self.drawn[self.rival_draws[number]], self._strongest
        moved = np.bincount(labels[draw != labels], minlength=1)
        most = np.argsort(-moved, kind="stable")
        most = most[: np.searchsorted(np.cumsum(moved[most]), moved.sum() / 2, "right") + 1]
        sources = listed([self.names[group] for group in most])
        where = (
            f"{counted(int(moved.sum()), 'node')} placed otherwise, "
            f"mostly from group{'s' * (len(most) > 1)} {sources}"
        )
        k = counted(_n_groups(draw), "group")
        return (
            f"  {percent(self.rival_shares[number])} likely: {k}, {where if moved.any() else 'as reported'}."
        )

    def _posterior_doubts(self) -> list[str]:
        doubts = []
        node, _, chance = self._members
        if len(unsure := np.flatnonzero(chance < UNSURE)):
            unsure = unsure[np.argsort(chance[unsure], kind="stable")]
            names = [
                f"{shown(name)} ({percent(value)})"
                for name, value in zip(self.graph.ids[node[unsure]], chance[unsure].tolist(), strict=True)
            ]
            doubts.append(
                f"{counted(len(names), 'node')} could belong elsewhere: {joined(names, _UNSURE_SHOWN)}. In brackets is "
                f"the chance that the node is in the group shown; any node with under {UNSURE:.0%} counts here."
                + " It can be under half, as the groups shown are one grouping and the chances average many."
                * bool(chance.min().round(2) < 0.5)
            )
        if self.rival_draws:
            doubts.append(
                f"The ties have {len(self.rival_draws)} rival explanations, or ways to group the nodes; "
                "see .rivals, or --rivals."
            )
            doubts += map(self._rival_line, range(min(len(self.rival_draws), _RIVALS_SHOWN)))
        if self.r_hat is not None and self.r_hat > _AGREEMENT:
            doubts.append(
                f"The chances are rough: the {self.n_chains} runs that measured them disagree (R-hat "
                f"{min(self.r_hat, 99):.1f}, where 1 is full agreement), and each was given an equal say."
            )
        return doubts

    def _posterior_account(self, moves: str) -> Iterator[str]:
        if self.drawn is not None:
            yield (
                f"Probabilities came from {len(self.drawn):,} draws of the posterior, by {self.n_chains} Markov chains "
                f"of {moves}, with groups aligned between draws (Peixoto 2021); the split R-hat of the "
                f"log-posterior was {self.r_hat:.2f}."
            )
        elif self.n_chains:
            yield "Probabilities were averaged over one short Markov chain of node moves, begun at the fit."
