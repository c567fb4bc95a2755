"""The result of fitting a stochastic block model."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from factions.base.arrays import Floats
from factions.base.docstrings import with_shared_parameters
from factions.base.seam import above
from factions.base.words import counted, figure, listed, series, shown
from factions.blockmodel.layers import Scheme
from factions.blockmodel.naming import MEANINGS, TWO_MODE_MEANINGS, WEIGHT_MEANINGS, pattern_line
from factions.fitting.fitted import LARGEST_MATRIX_SHOWN
from factions.fitting.result import only_value
from factions.methods.sbm.levels import NestedFit
from factions.methods.sbm.search import MOST_GROUPS
from factions.methods.sbm.wording import DECISIVE, REFERENCES, form_account, form_lines, margin_line

_MOST_TABLES = 6  # so that a summary fits on a screen or two


@with_shared_parameters
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SBMResult(NestedFit):
    """Groups with the same pattern of ties, as `sbm` finds them.

    `membership` is each node's probability of each group.

    Attributes
    ----------
    family : {"bernoulli", "poisson", "normal", "lognormal"}
        The model of ties and weights that was fitted; among several relations, the most general.
    degree_corrected : bool
        Whether each node has a propensity of its own.
    structure : {"general", "assortative", "nested"}
        The form of the block matrix that was fitted.
    description_length : float
        The nats that state the partition in `labels`, the model and the network. Lower is better.
    one_group_length : float
        The same with all nodes in one group, or with two modes in one for each side.
    margins : mapping of str to float
        For each choice that was made, how many nats longer the best description without it is.
    labels_are_most_probable : bool
        Whether `labels` is each node's most probable group, instead of the single best grouping.
    group_of : numpy.ndarray
        By node, the position of its group in `communities`. The model also places the `ungrouped` nodes.
    guided_blocks : numpy.ndarray or None
        The densities or mean counts, if a prior shaped them.
    schemes : tuple of tuple
        For each relation: its family, and whether it has layers by sign, has layers by return, follows activity,
        and is described after the earlier relations.
    maximum_likelihood : bool
        Whether `model` holds those estimates, as in a fit that 0.1.0 saved, and not posterior means.
    crowded : bool
        Whether the length counts ties that cannot repeat, which is tried where a dense network shows no groups.
    ungrouped : numpy.ndarray or None
        The positions of the nodes that are in no group because they have no ties.
    bin_pieces : numpy.ndarray or None
        By group, its number of unconnected pieces if it is a bin of them, and otherwise 0. None without bins.
    n_communities : int or None
        About how many communities the groups of the largest component merge into, if that is clearly fewer.
    ancestors : numpy.ndarray or None
        Of a nested fit: a row for each level above these groups, with each group's ancestor on it. See `levels`.
    arbitrary_levels : tuple of int
        The numbers of groups on those levels that other groupings of the level below would replace about as well.
    uncut : mapping or None
        After `cut`, the fitted values of the attributes that it changed.
    $sampled_attributes $result_attributes $fitted_attributes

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

    _evidence_words = "description length"
    _called = "group", "groups"
    _references = REFERENCES

    @cached_property
    def assortative_alternative(self) -> "SBMResult":
        """The best degree-corrected `SBMResult` with two or more groups that are denser inside.

        It is a second fit, made on first use.
        """
        k = range(2, min(int(self._observed.receives.sum()), MOST_GROUPS) + 1)
        form: dict[str, Any] = {
            name: getattr(self.options, name) for name in ("family", "layered", "reciprocity", "activity")
        }
        form |= {"degree_corrected": True, "structure": "assortative"}
        found: SBMResult = above("methods.sbm.fit:sbm")(self.graph, k, **form, seed=self.seed, progress=False)
        return found

    @property
    def _ties_leave_groups(self) -> bool:
        return self.pattern in ("disassortative", "mixed")

    def _block_figure(self) -> tuple[Floats, str]:
        if self.guided_blocks is not None and not self._whole.has_values:
            title = (
                "Mean count for a pair" if self.family == "poisson" else "Chance of a tie, under the prior"
            )
            return self.guided_blocks, title
        return self._whole.figure()

    def _layer_figures(self) -> dict[Any, tuple[Floats, str]]:
        shown_layers = self._by_relation if self._keeps_layers else self._whole.parts
        return {name: tables.figure() for name, tables in shown_layers.items()}

    def _figures(self) -> dict[str, Any]:
        names = "description_length", "family", "degree_corrected", "structure", "reciprocity", "activity"
        figures = {name: getattr(self, name) for name in (*names, "pattern", "margins")}
        layers = {str(name): tables.blocks for name, tables in self._layers.items()}
        return figures | {"blocks": self.blocks.to_numpy(), "layer_blocks": layers} | super()._figures()

    def _matrix_lines(self) -> list[str]:
        if self.k > LARGEST_MATRIX_SHOWN:
            return []
        whole, several = self._whole, self._keeps_layers
        if several or whole.scheme.signed:
            parts = self._by_relation if several else whole.parts
            tables = [
                (f"{title} ({shown(name)})", matrix, directed)
                for name, own in parts.items()
                for title, matrix, directed in own.titled()
            ]
        else:
            tables = list(whole.titled())
            tables += (
                [("Density of mutual ties", whole.parts["mutual"].density, False)] if whole.parts else []
            )
        if self.guided_blocks is not None:
            tables.append(("Under the prior", self.guided_blocks, self.graph.directed))
        lines, side = [], self._group_side
        for title, matrix, directed in tables[:_MOST_TABLES]:
            table = self._table(matrix)
            table = table if side is None or directed else table.loc[side == 0, side == 1]
            lines.append(f"{title}, {'from row to column' if directed else 'by group'}:")
            lines += ["  " + row for row in table.to_string(float_format=figure, na_rep="-").split("\n")]
        return lines + ["The other tables are in .layer_blocks and .layer_density."] * (
            len(tables) > _MOST_TABLES
        )

    def _count_words(self, k: int) -> str:
        return "one group on each side" if k == self._fewest == 2 else counted(k, "group")

    def _answer(self) -> list[str]:
        rival, margin = self.runner_up or (self.k, math.inf)
        verb = "Found" if self.uncut is None else "Cut at"
        found, side = f"{verb} {self._count_words(self.k)}", self._group_side
        if self.k == self._fewest:
            if self.uncut is not None or only_value(self.options.k) is not None:
                return [f"{found}{', as asked' * (self.uncut is None)}."]
            if margin >= DECISIVE or not self.graph.n_edges:
                return [f"{found}: the ties show no structure beyond chance."]
            return [
                f"{found}, but the evidence is inconclusive: {rival:,} groups fit almost as well; k={rival} shows them."
            ]
        meanings = WEIGHT_MEANINGS if self._whole.weights_lead else MEANINGS
        if side is not None:
            counts = (
                f"{n:,} of {shown(name)!r}"
                for n, name in zip(np.bincount(side), self.graph.side_names, strict=True)
            )
            found, meanings = f"{found} ({' and '.join(counts)})", TWO_MODE_MEANINGS
        among = "going by the positive ties, " * (self._whole.scheme.signed and not self._whole.weights_lead)
        doubt = " They are faint, and may be chance." * (self.description_length > self.one_group_length)
        lines = [f"{found}, whose members have similar ties: {among}{meanings[self.pattern]}.{doubt}"]
        lines += ["The groups differ mainly in how many ties their nodes have."] * self._only_ranks_degrees
        if margin < DECISIVE:
            lines.append(
                f"The number of groups is inconclusive: the ties fit {self._count_words(rival)} almost as well."
            )
        return lines

    @property
    def _only_ranks_degrees(self) -> bool:
        return bool(self.separates_degrees) and self.structure != "assortative" and self.guided_k is None

    def _pattern_lines(self) -> list[str]:
        if self.k == self._fewest:
            return []
        basis = " by weight" if self._whole.weights_lead else " in positive ties" * self._whole.scheme.signed
        lines = [pattern_line(self.pattern, self._group_side is not None, basis)]
        if len(set(self._patterns.values())) > 1:
            meanings = MEANINGS if self._group_side is None else TWO_MODE_MEANINGS
            for word in dict.fromkeys(self._patterns.values()):
                names = [name for name, own in self._patterns.items() if own == word]
                is_by_weight = any(self._by_relation[name].weights_lead for name in names)
                meaning = (WEIGHT_MEANINGS if is_by_weight else meanings)[word]
                lines.append(f"In {series([repr(shown(name)) for name in names])} it is {word}: {meaning}.")
        return lines

    def _sets_weights_aside(self) -> bool:
        return self.graph.weighted and self._schemes == (Scheme("bernoulli", reciprocal=self.reciprocity),)

    def _findings(self) -> list[str]:
        lines = form_lines(self.structure, self.degree_corrected, self._relation_names, self._schemes)
        lines += (
            ["Weights were set aside."] * self._sets_weights_aside()
            + self._given_lines()
            + self._pattern_lines()
            + self._level_lines()
        )
        if self.ungrouped is not None:
            lines.append(f"In no group, for lack of ties: {counted(len(self.ungrouped), 'node')}.")
        gain, none = (
            self.one_group_length - self.description_length,
            "one group's" if self._fewest == 1 else "with one group on each side",
        )
        versus = f", {abs(gain):,.1f} {'shorter' if gain > 0 else 'longer'} than {none}" * (
            self.k > self._fewest
        )
        lines.append(f"The description length is {self.description_length:,.1f} nats{versus}.")
        if self.margins:
            lines.append(margin_line(self.margins))
        rival, margin = self.runner_up or (self.k, math.inf)
        if margin < DECISIVE and f"k = {self.k}" not in self.margins:
            lines.append(f"The runner-up, {self._count_words(rival)}, takes only {margin:,.1f} nats more.")
        if self.labels_are_most_probable:
            lines.append(
                "Labels are each node's most probable group, which here beats the single best grouping."
            )
        return lines + self._matrix_lines()

    def _doubts(self) -> list[str]:
        doubts, fewest = super()._doubts(), self._fewest
        if self._fit.k == fewest and only_value(self.options.k) is None and self.graph.n_edges:
            more = "k=2" if fewest == 1 else "k=(2, 2)"
            doubts.append(f"Groups too faint to tell from chance may still exist; {more} looks for them.")
        if self.k > fewest and self.description_length > self.one_group_length:
            none = "One group" + " on each side" * (fewest == 2)
            doubts.append(
                f"{none} describes the network more briefly: these groups are faint, or are chance."
            )
        rival, margin = self.runner_up or (self.k, math.inf)
        if self.k > fewest and margin < DECISIVE:
            doubts.append(f"The number of groups is a close call; k={rival} shows the runner-up.")
        if self.k == MOST_GROUPS:
            doubts.append(f"The fit reached its limit of {MOST_GROUPS:,} groups; there may be more.")
        doubts += self._posterior_doubts()
        if self._only_ranks_degrees:
            advice = (
                'For groups that are dense inside, pass structure="assortative" and degree_corrected=True.'
            )
            advice = (
                advice if fewest == 1 else "For groups that join the two sides, use the method 'communities'."
            )
            doubts.append(f"These groups only separate nodes with many ties from those with few. {advice}")
        if self.bin_pieces is not None:
            bins = np.flatnonzero(self.bin_pieces)
            which = "Group {} is a bin" if len(bins) == 1 else "Groups {} are bins"
            doubts.append(
                f"{which.format(listed([self.names[group] for group in bins], 40))} of unconnected pieces, "
                f"{self.bin_pieces.sum():,} in all. For connected groups, use the method 'communities'."
            )
        if self.n_communities is not None:
            doubts.append(
                "These groups are finer than the communities of closely tied nodes: "
                f"they merge into about {self.n_communities:,}. "
                "For those, use the method 'communities'."
            )
        return doubts

    def _account(self) -> Iterator[str]:
        options = self.options
        yield from form_account(
            self.structure, self.degree_corrected, options, self._relation_names, self._schemes
        )
        if self._group_side is not None:
            yield "Each group lay on one of the two sides, and pairs within a side were not counted."
        if self._sets_weights_aside():
            yield "Weights were not used."
        if self.ungrouped is not None:
            yield f"We left {counted(len(self.ungrouped), 'node')} without ties out of the groups."
        yield self._choice_of_k("description length")
        choices = {"degree_corrected": "degree correction"}
        choices |= {"structure": "the form of the block matrix"} if self._group_side is None else {}
        choices |= {"family": "the model of weights"} if self.family != "bernoulli" else {}
        choices |= {"activity": "the use of activity"} if "normal" in self.family else {}
        choices |= {"reciprocity": "the treatment of returned ties"} if self.graph.directed else {}
        if chosen := [words for name, words in choices.items() if getattr(options, name) == "auto"]:
            yield f"The software chose {series(chosen)} from the data."
        if self.labels_are_most_probable or self.guided_k is not None:
            yield "Nodes were assigned to groups by belief propagation (Decelle et al. 2011)."
        yield from self._account_of_search()
        yield from self._level_account()
        moves = "node moves, each with its number of groups and its upper levels held fixed"
        yield from self._posterior_account(
            "node moves, merges and splits (Peixoto 2020)" if self.ancestors is None else moves
        )
