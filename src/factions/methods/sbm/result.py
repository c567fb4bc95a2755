"""The result of fitting a stochastic block model."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self, cast

import numpy as np
import pandas as pd

from factions.base.arrays import Floats, Ints
from factions.base.docstrings import with_shared_parameters
from factions.base.records import require, require_numbers, require_positions
from factions.base.seam import above
from factions.base.words import counted, series
from factions.blockmodel.estimates import Cells, estimate, ratio
from factions.blockmodel.naming import (
    MEANINGS,
    WEIGHT_MEANINGS,
    levels_differ,
    name_pattern,
    only_separates_degrees,
)
from factions.blockmodel.values import normal_scores
from factions.fitting.fitted import LARGEST_MATRIX_SHOWN, FittedResult, FoundPattern
from factions.fitting.result import Members
from factions.methods.sbm.options import Family, SBMOptions, Structure
from factions.methods.sbm.search import MOST_GROUPS
from factions.models.sbm import SBM, check_weights

_UNSURE = 0.9  # a judgement: higher would flag nearly every node, and lower would hide real doubt
_NOTICEABLE_NATS = 0.5  # a judgement: a smaller lead of rejected groups is not worth a sentence
_CLEAR_CHI_SQUARE = 10  # for each cell; chance gives about 1, so by judgement ties then outrank weights
_REFERENCES = {
    **FittedResult._references,
    "Decelle et al. 2011": "Decelle, A., Krzakala, F., Moore, C., & Zdeborová, L. (2011). "
    "Asymptotic analysis of the stochastic block model for modular networks and its algorithmic "
    "applications. Physical Review E, 84, 066106.",
    "Holland et al. 1983": "Holland, P. W., Laskey, K. B., & Leinhardt, S. (1983). "
    "Stochastic blockmodels: first steps. Social Networks, 5(2), 109-137.",
    "Karrer & Newman 2011": "Karrer, B., & Newman, M. E. J. (2011). "
    "Stochastic blockmodels and community structure in networks. Physical Review E, 83, 016107.",
    "Peixoto 2017": "Peixoto, T. P. (2017). Nonparametric Bayesian inference of the microcanonical "
    "stochastic block model. Physical Review E, 95, 012317.",
    "Zhang & Peixoto 2020": "Zhang, L., & Peixoto, T. P. (2020). "
    "Statistical inference of assortative community structures. Physical Review Research, 2, 043271.",
}
_FAMILY_ACCOUNTS = {
    "bernoulli": "ties as present or absent",
    "poisson": "weights as Poisson counts",
    "normal": "the presence of a tie apart from its normally distributed weight",
    "lognormal": "the presence of a tie apart from its log-normally distributed weight",
}
_FAMILY_WORDS = {
    "bernoulli": "ties present or absent",
    "poisson": "weights as Poisson counts",
    "normal": "whether a tie exists apart from its weight",
    "lognormal": "whether a tie exists apart from its (log-normal) weight",
}


@with_shared_parameters
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SBMResult(FittedResult):
    """Groups with the same pattern of ties, as `sbm` finds them.

    `membership` is each node's probability of each group.

    Attributes
    ----------
    family : {"bernoulli", "poisson", "normal", "lognormal"}
        The model of ties and weights that was fitted.
    degree_corrected : bool
        Whether each node has a propensity of its own.
    structure : {"general", "assortative"}
        The form of the block matrix that was fitted.
    description_length : float
        The nats that state the partition in `labels`, the model and the network. Lower is better.
    one_group_length : float
        The same with all nodes in one group.
    margins : mapping of str to float
        For each choice that was made, how many nats longer the best description without it is.
    labels_are_most_probable : bool
        Whether `labels` is each node's most probable group, instead of the single best partition.
    group_of : numpy.ndarray
        By node, the position of its group in `communities`.
    share_nodes, share_groups, share_values : numpy.ndarray
        The rows, columns and values of the entries of `membership` above zero.
    guided_blocks : numpy.ndarray or None
        The densities or mean counts, if a prior shaped them.
    $result_attributes $fitted_attributes

    References
    ----------
    Peixoto (2017), Nonparametric Bayesian inference of the microcanonical stochastic block model.

    Examples
    --------
    >>> import factions as fx
    >>> result = fx.sbm([(a, b) for a in range(10) for b in range(10, 20)])
    >>> result.density.to_numpy().tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """

    _membership_is, _evidence_words = "probability", "description length"
    _references = _REFERENCES

    options: SBMOptions
    group_of: Annotated[Ints, "group_of"]
    share_nodes: Annotated[Ints, "share_nodes"]
    share_groups: Annotated[Ints, "share_groups"]
    share_values: Annotated[Floats, "share_values"]
    description_length: Annotated[float, "description_length"]
    family: Annotated[Family, "family"]
    degree_corrected: Annotated[bool, "degree_corrected"]
    structure: Annotated[Structure, "structure"]
    margins: Annotated[Mapping[str, float], "margins"]
    one_group_length: Annotated[float, "one_group_length"]
    labels_are_most_probable: Annotated[bool, "labels_are_most_probable"]
    guided_blocks: Annotated[Floats | None, "guided_blocks"] = None

    def _check(self) -> None:
        n_nodes, n_shares = self.graph.n_nodes, len(self.share_nodes)
        require_positions(self.group_of, n_nodes, n_nodes)
        k = len(sizes := np.bincount(self.group_of))
        require_positions(self.share_nodes, n_shares, n_nodes)
        require_positions(self.share_groups, n_shares, k)
        require_numbers(self.share_values, (n_shares,), 0, 1)
        require_numbers(self.guided_blocks, (k, k), 0)
        require(sizes.all() and np.array_equal(self._members.node, np.arange(n_nodes)))
        check_weights(self._observed.weights, self.family)
        super()._check()

    def _reordered(self, order: Ints) -> Self:
        place = np.argsort(order)
        blocks = None if self.guided_blocks is None else self.guided_blocks[np.ix_(order, order)]
        renumbered: dict[str, Any] = {
            "group_of": place[self.group_of],
            "share_groups": place[self.share_groups],
        }
        return replace(self, **renumbered, guided_blocks=blocks)

    @property
    def _n_parameters(self) -> int:
        """Each node's group counts as the nats that state it."""
        k, n_nodes = self.k, self.graph.n_nodes
        cells = (
            k + (k > 1)
            if self.structure == "assortative"
            else k * k
            if self.graph.directed
            else k * (k + 1) // 2
        )
        labels = 2 * n_nodes * math.log(k) / math.log(max(self._observed.n_edges, 2))
        return round(cells * (3 if "normal" in self.family else 1) + labels + n_nodes * self.degree_corrected)

    @property
    def _merits(self) -> tuple[float, float]:
        return -self.description_length, self.bic

    @property
    def _strongest(self) -> Ints:
        return self.group_of

    @property
    def _shares(self) -> Members:
        return Members(self.share_nodes, self.share_groups, self.share_values)

    @cached_property
    def _members(self) -> Members:
        own = self.share_groups == self.group_of[self.share_nodes]
        return Members(self.share_nodes[own], self.share_groups[own], self.share_values[own])

    @cached_property
    def _cells(self) -> Cells:
        return Cells(self._observed, self.group_of, assortative=False)

    @cached_property
    def model(self) -> SBM:
        """The fitted distribution, a `factions.models.SBM`."""
        cells = Cells(self._observed, self.group_of, self.structure == "assortative")
        return estimate(self.graph.ids, cells, self.family, self.degree_corrected, self.guided_blocks)

    def _table(self, matrix: Floats) -> pd.DataFrame:
        return pd.DataFrame(matrix, list(self.names), list(self.names))

    @property
    def density(self) -> pd.DataFrame:
        """A DataFrame of the share of observed pairs that are tied, from the row's group to the column's."""
        return self._table(ratio(self._cells.ties, self._cells.pairs))

    @property
    def blocks(self) -> pd.DataFrame:
        """The block matrix, a DataFrame: by family, the density, a pair's mean count or a tie's mean weight.

        It is as observed, except where a prior shaped the densities or counts.
        """
        cells, weights = self._cells, self._observed.weights
        if self.guided_blocks is not None and "normal" not in self.family:
            return self._table(self.guided_blocks.copy())
        if self.family == "bernoulli" or weights is None:
            return self.density
        return self._table(
            ratio(cells.sums(weights), cells.pairs if self.family == "poisson" else cells.ties)
        )

    @cached_property
    def _scores(self) -> tuple[Floats, Floats]:
        """Each cell's mean and variance of the weights' normal scores, which overall are 0 and 1."""
        cells, weights = self._cells, self._observed.weights
        assert weights is not None
        totals, squares = (cells.sums(moment) for moment in normal_scores(weights)[0].T)
        means = ratio(totals, cells.ties)
        return means, (squares - totals * means + 1) / (cells.ties + 1)

    @cached_property
    def _weights_lead(self) -> bool:
        """Whether the groups differ more clearly in their ties' weights than in how many ties they have."""
        if self.family in ("bernoulli", "poisson") or self.k == 1:
            return False
        cells = self._cells
        by_weights = -(cells.ties * np.log(self._scores[1])).sum()
        expected = cells.pairs * ratio(cells.ties.sum(), cells.pairs.sum())
        by_ties = ratio((cells.ties - expected) ** 2, expected).sum()
        return bool(by_weights > by_ties and by_ties < _CLEAR_CHI_SQUARE * self.k**2)

    @cached_property
    def pattern(self) -> FoundPattern:
        """The shape of the block matrix, as a word.

        It is "assortative", "disassortative", "ordered", "core-periphery", "mixed", or "none" for one group.
        If the groups differ mainly in their ties' weights, it describes those.
        """
        cells, weights = self._cells, self._observed.weights
        if self._weights_lead:
            means, variances = self._scores
            level, error = means - means.min(), np.sqrt(variances / (cells.ties + 1))
            if not levels_differ(level, error):
                return "mixed"  # the weights may differ only in their spread
        else:
            counts = cells.sums(weights) if self.family == "poisson" else cells.ties
            level, error = ratio(counts, cells.pairs), ratio(np.sqrt(counts + 1), cells.pairs, 1.0)
        return cast(FoundPattern, name_pattern(level, error, np.bincount(self.group_of)))

    @cached_property
    def separates_degrees(self) -> bool:
        """True if the groups do little more than separate high degrees from low."""
        ends = self._cells.ties + np.diag(self._cells.ties.diagonal()) * (not self.graph.directed)
        return not self._weights_lead and only_separates_degrees(self.group_of, self.graph.degrees, ends)

    @cached_property
    def assortative_alternative(self) -> "SBMResult":
        """The best degree-corrected `SBMResult` with two or more groups that are denser inside.

        It is a second fit, made on first use.
        """
        k = range(2, min(int(self._observed.receives.sum()), MOST_GROUPS) + 1)
        form: dict[str, Any] = {"family": self.family, "degree_corrected": True, "structure": "assortative"}
        found: SBMResult = above("methods.sbm.fit:sbm")(self.graph, k, **form, seed=self.seed, progress=False)
        return found

    @property
    def _ties_leave_groups(self) -> bool:
        return self.pattern in ("disassortative", "mixed")

    def _block_figure(self) -> tuple[Floats, str]:
        if "normal" in self.family:
            return self.blocks.where(self.density > 0).to_numpy(), "Mean weight of a tie"
        if self.family == "poisson":
            return self.blocks.to_numpy(), "Mean count for a pair"
        if self.guided_blocks is not None:
            return self.guided_blocks, "Chance of a tie, under the prior"
        return ratio(self._cells.ties, self._cells.pairs, np.nan), "Share of pairs tied"

    def _figures(self) -> dict[str, Any]:
        names = "description_length", "family", "degree_corrected", "structure", "pattern", "margins"
        return (
            {name: getattr(self, name) for name in names}
            | {"blocks": self.blocks.to_numpy()}
            | super()._figures()
        )

    def _matrix_lines(self) -> list[str]:
        if self.k > LARGEST_MATRIX_SHOWN:
            return []
        tables = (
            {"Mean count per pair": self.blocks}
            if self.family == "poisson"
            else {"Density of ties": self.density}
        )
        if self.family in ("normal", "lognormal"):
            tables["Mean weight of a tie"] = self.blocks
        if self.guided_blocks is not None:
            tables["Under the prior"] = self._table(self.guided_blocks)
        lines = []
        for title, table in tables.items():
            lines.append(f"{title}, {'from row to column' if self.graph.directed else 'by group'}:")
            lines += ["  " + row for row in table.to_string(float_format="{:.3g}".format).split("\n")]
        return lines

    def _findings(self) -> list[str]:
        correction = f"with{'' if self.degree_corrected else 'out'} degree correction"
        lines = [f"Stochastic block model, {self.structure}, {correction}; {_FAMILY_WORDS[self.family]}."]
        if self.graph.weighted and self.family == "bernoulli":
            lines.append("Weights were set aside.")
        lines += self._given_lines()
        if self.k == 1:
            lines.append("Found 1 group" + (", as asked." if self.options.k == 1 else ": no structure."))
        else:
            basis, meanings = (" by weight", WEIGHT_MEANINGS) if self._weights_lead else ("", MEANINGS)
            lines.append(f"Found {self.k:,} groups, {self.pattern}{basis}: {meanings[self.pattern]}.")
        gain = self.one_group_length - self.description_length
        versus = (
            f", {abs(gain):,.1f} {'shorter' if gain > 0 else 'longer'} than one group's" if self.k > 1 else ""
        )
        lines.append(f"Description length {self.description_length:,.1f} nats{versus}.")
        if min(self.margins.values(), default=0.0) < -_NOTICEABLE_NATS and self.k == 1:
            lines.append(
                "Groups by degree would be a little shorter, but a smooth spread of degrees does as well."
            )
        elif self.margins:
            choices = "; ".join(f"{choice} by {max(nats, 0):,.1f}" for choice, nats in self.margins.items())
            lines.append(f"Picked by description length, with the margin in nats: {choices}.")
        if self.labels_are_most_probable:
            lines.append(
                "Labels are each node's most probable group, which here beats the single best partition."
            )
        return lines + self._matrix_lines()

    def _doubts(self) -> list[str]:
        doubts = super()._doubts()
        if self.k == 1 and not isinstance(self.options.k, int) and self.graph.n_edges:
            doubts.append(
                "Groups too faint to pay for their description may still exist; k=2 looks for them."
            )
        if self.k > 1 and self.description_length > self.one_group_length:
            doubts.append(
                "One group describes the network more briefly: these groups are faint, or are chance."
            )
        if self.k == MOST_GROUPS:
            doubts.append(f"The fit reached its limit of {MOST_GROUPS:,} groups; there may be more.")
        if unsure := int((self._members.value < _UNSURE).sum()):
            doubts.append(
                f"Under {_UNSURE:.0%} sure of the group of {counted(unsure, 'node')}; see the memberships."
            )
        if self.separates_degrees and self.structure == "general" and self.guided_k is None:
            doubts.append(
                "These groups only separate high degrees from low. For groups that are dense inside, "
                'pass structure="assortative" and degree_corrected=True.'
            )
        return doubts

    def _account(self) -> Iterator[str]:
        correction = "with degree correction (Karrer & Newman 2011)"
        blocks = "an assortative block matrix (Zhang & Peixoto 2020)"
        yield (
            "We fitted a stochastic block model (Holland et al. 1983) "
            f"{correction if self.degree_corrected else 'without degree correction'} and with "
            f"{blocks if self.structure == 'assortative' else 'a general block matrix'}, modelling "
            f"{_FAMILY_ACCOUNTS[self.family]}, by minimising the description length (Peixoto 2017)."
        )
        if self.graph.weighted and self.family == "bernoulli":
            yield "Weights were not used."
        yield self._choice_of_k("description length")
        choices = {"degree_corrected": "degree correction", "structure": "the form of the block matrix"}
        choices |= {"family": "the model of weights"} if self.family != "bernoulli" else {}
        if chosen := [words for name, words in choices.items() if getattr(self.options, name) == "auto"]:
            yield f"The software chose {series(chosen)} from the data."
        if self.k == 1 and min(self.margins.values(), default=0.0) < -_NOTICEABLE_NATS:
            yield "Groups with a slightly shorter description were rejected, as they only separated degrees."
        if self.labels_are_most_probable or self.guided_k is not None:
            yield "Nodes were assigned to groups by belief propagation (Decelle et al. 2011)."
        yield from self._account_of_search()
