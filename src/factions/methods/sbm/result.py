"""The result of fitting a stochastic block model."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self, cast

import numpy as np
import pandas as pd

from factions.base.arrays import Flags, Floats, Ints
from factions.base.docstrings import with_shared_parameters
from factions.base.records import require, require_numbers, require_positions
from factions.base.seam import above
from factions.base.words import counted, listed, series, shown
from factions.blockmodel.estimates import Estimator
from factions.blockmodel.layers import Scheme, relations_of
from factions.blockmodel.naming import MEANINGS, TWO_MODE_MEANINGS, WEIGHT_MEANINGS, only_separates_degrees
from factions.fitting.fitted import LARGEST_MATRIX_SHOWN, FittedResult, FoundPattern
from factions.fitting.options import FitOptions
from factions.fitting.result import Members, only_value
from factions.graph.graph import Graph
from factions.graph.observed import Observed
from factions.graph.subsets import by_sign, with_nodes
from factions.methods.sbm.options import Family, SBMOptions, Structure
from factions.methods.sbm.search import MOST_GROUPS
from factions.methods.sbm.tables import BlockTables
from factions.methods.sbm.wording import REFERENCES, form_account, form_lines
from factions.models.layers import LayeredSBM, SignedSBM
from factions.models.sbm import FAMILIES, SBM, check_weights

_UNSURE = 0.9  # a judgement: higher would flag nearly every node, and lower would hide real doubt
_DECISIVE = math.log(100)  # nats: odds of 100 to 1, the customary bar for decisive evidence
_MOST_TABLES = 6  # so that a summary fits on a screen or two


@with_shared_parameters
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SBMResult(FittedResult):
    """Groups with the same pattern of ties, as `sbm` finds them.

    `membership` is each node's probability of each group.

    Attributes
    ----------
    family : {"bernoulli", "poisson", "normal", "lognormal"}
        The model of ties and weights that was fitted; among several relations, the most general.
    degree_corrected : bool
        Whether each node has a propensity of its own.
    structure : {"general", "assortative"}
        The form of the block matrix that was fitted.
    description_length : float
        The nats that state the partition in `labels`, the model and the network. Lower is better.
    one_group_length : float
        The same with all nodes in one group, or with two modes in one for each side.
    margins : mapping of str to float
        For each choice that was made, how many nats longer the best description without it is.
    labels_are_most_probable : bool
        Whether `labels` is each node's most probable group, instead of the single best partition.
    group_of : numpy.ndarray
        By node, the position of its group in `communities`. The model also places the `ungrouped` nodes.
    share_nodes, share_groups, share_values : numpy.ndarray
        The rows, columns and values of the entries of `membership` above zero.
    guided_blocks : numpy.ndarray or None
        The densities or mean counts, if a prior shaped them.
    schemes : tuple of tuple
        For each relation: its family, and whether it has layers by sign, has layers by return, follows activity,
        and is described after the earlier relations.
    ungrouped : numpy.ndarray or None
        The positions of the nodes that are in no group because they have no ties.
    bin_pieces : numpy.ndarray or None
        By group, its number of unconnected pieces if it is a bin of them, and otherwise 0. None without bins.
    n_communities : int or None
        About how many communities the groups of the largest component merge into, if that is clearly fewer.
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
    _references = REFERENCES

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
    schemes: Annotated[tuple[tuple[Any, ...], ...], "schemes"] = ()
    ungrouped: Annotated[Ints | None, "ungrouped"] = None
    bin_pieces: Annotated[Ints | None, "bin_pieces"] = None
    n_communities: Annotated[int | None, "n_communities"] = None

    def _check(self) -> None:
        n_nodes, n_shares, side = self.graph.n_nodes, len(self.share_nodes), self.graph.side_of
        require_positions(self.group_of, n_nodes, n_nodes)
        if self.ungrouped is not None:
            require_positions(self.ungrouped, len(self.ungrouped), n_nodes, distinct=True)
        k = int(self.group_of.max()) + 1
        require_positions(self.share_nodes, n_shares, n_nodes)
        require_positions(self.share_groups, n_shares, k)
        require_numbers(self.share_values, (n_shares,), 0, 1)
        require_numbers(self.guided_blocks, (k, k), 0)
        if self.bin_pieces is not None:
            require_positions(self.bin_pieces, k, n_nodes + 1)
        require(self.k == k and self._sizes.all())
        require(np.array_equal(self._members.node, np.flatnonzero(~self._is_ungrouped)))
        require(side is None or self._group_side is None or (self._group_side[self.group_of] == side).all())
        require(all(len(scheme) == len(Scheme._fields) and scheme[0] in FAMILIES for scheme in self.schemes))
        require(len(self._relations) == len(self._schemes))
        for data, scheme in zip(self._relations, self._schemes, strict=True):
            require(
                all(isinstance(flag, bool) for flag in scheme[1:])
                and (data.directed or not scheme.reciprocal)
            )
            require(
                not scheme.signed
                or (data.weights is not None and scheme.family in ("bernoulli", "lognormal"))
            )
            check_weights((by_sign(data)[1] if scheme.signed else data).weights, scheme.family)
        super()._check()

    def _reordered(self, order: Ints) -> Self:
        place = np.argsort(order)
        blocks = None if self.guided_blocks is None else self.guided_blocks[np.ix_(order, order)]
        renumbered: dict[str, Any] = {
            "group_of": place[self.group_of],
            "share_groups": place[self.share_groups],
            "bin_pieces": None if self.bin_pieces is None else self.bin_pieces[order],
        }
        return replace(self, **renumbered, guided_blocks=blocks)

    @cached_property
    def _schemes(self) -> tuple[Scheme, ...]:
        return tuple(Scheme(*scheme) for scheme in self.schemes or [(self.family,)])

    @property
    def _keeps_layers(self) -> bool:
        return len(self.schemes) > 1

    @cached_property
    def _relations(self) -> list[Observed]:
        return relations_of(self.graph) if self._keeps_layers else [self._observed]

    @property
    def _relation_names(self) -> tuple[Any, ...]:
        return self.graph.layers if self._keeps_layers else ("ties",)

    @cached_property
    def _is_ungrouped(self) -> Flags:
        return np.isin(np.arange(self.graph.n_nodes), () if self.ungrouped is None else self.ungrouped)

    @property
    def _sizes(self) -> Ints:
        return np.bincount(self.group_of[~self._is_ungrouped])

    @cached_property
    def _group_side(self) -> Ints | None:
        side = self.graph.side_of
        return None if side is None else (np.bincount(self.group_of, side) > 0).astype(np.int8)

    @property
    def _fewest(self) -> int:
        """The number of groups that means no structure."""
        return 1 if self._group_side is None else 2

    def _options_to_repeat(self, graph: Graph) -> FitOptions:
        options = super()._options_to_repeat(graph)
        if self._group_side is None or options.k != self.k or options.prior is not None:
            return options
        return replace(options, k=(self.k - int(self._group_side.sum()), int(self._group_side.sum())))

    @property
    def _n_parameters(self) -> int:
        """Each node's group counts as the nats that state it."""
        k, n_nodes, side, count = self.k, self.graph.n_nodes, self._group_side, 0
        for data, scheme in zip(self._relations, self._schemes, strict=True):
            either_way = k * (k + 1) // 2 if side is None else int(side.sum()) * (k - int(side.sum()))
            cells = either_way if not data.directed else k * k if side is None else 2 * either_way
            if self.structure == "assortative":
                cells = either_way = k + (k > 1)
            own = cells * (3 if "normal" in scheme.family else 1) + either_way * scheme.reciprocal
            own += n_nodes * (self.degree_corrected * (1 + scheme.reciprocal) + scheme.activity)
            count += own * (1 + scheme.signed)
        return round(
            count + 2 * n_nodes * math.log(k / self._fewest) / math.log(max(self._observed.n_edges, 2))
        )

    @property
    def _merits(self) -> tuple[float, float]:
        return -self.description_length, self.bic

    @cached_property
    def _strongest(self) -> Ints:
        return np.where(self._is_ungrouped, -1, self.group_of)

    @property
    def _shares(self) -> Members:
        return Members(self.share_nodes, self.share_groups, self.share_values)

    @cached_property
    def _members(self) -> Members:
        own = self.share_groups == self._strongest[self.share_nodes]
        return Members(self.share_nodes[own], self.share_groups[own], self.share_values[own])

    @cached_property
    def model(self) -> SBM | SignedSBM | LayeredSBM:
        """The fitted distribution: a `factions.models.SBM`, or with signs or relations a stack of them."""
        inert = self._is_ungrouped
        if inert.any() and not self.degree_corrected:
            # If chance leaves about so many nodes without ties, they are like any other.
            degrees = np.bincount(self.group_of, self.graph.degrees) / self._sizes
            by_chance = np.exp(-degrees) @ np.bincount(self.group_of)
            inert = inert & (inert.sum() > by_chance + 3 * math.sqrt(by_chance) + 1)
        estimator = Estimator(
            self.graph.ids, self.group_of, self.degree_corrected, self.structure == "assortative", inert
        )
        models = [
            estimator.model(*entry, self.guided_blocks)
            for entry in zip(self._relations, self._schemes, strict=True)
        ]
        model = (
            models[0]
            if len(models) == 1
            else LayeredSBM(dict(zip(self._relation_names, models, strict=True)))
        )
        return model.with_sides(self.graph)

    @cached_property
    def log_likelihood(self) -> float:
        """Of the observed pairs under `model`, in nats."""
        models = self.model.layers.values() if isinstance(self.model, LayeredSBM) else [self.model]
        return sum(model._log_likelihood(data) for model, data in zip(models, self._relations, strict=True))

    def _tables_of(self, data: Observed, scheme: Scheme) -> BlockTables:
        return BlockTables(with_nodes(data, ~self._is_ungrouped), self.group_of, scheme)

    @cached_property
    def _by_relation(self) -> dict[Any, BlockTables]:
        return dict(
            zip(self._relation_names, map(self._tables_of, self._relations, self._schemes), strict=True)
        )

    @cached_property
    def _whole(self) -> BlockTables:
        if len(self._schemes) == 1:
            return self._by_relation["ties"]
        return self._tables_of(self._observed, Scheme("bernoulli"))

    @cached_property
    def _layers(self) -> dict[Any, BlockTables]:
        if len(self._schemes) == 1:
            return dict(self._whole.below()) or self._by_relation
        return dict(
            entry for name, own in self._by_relation.items() for entry in [(name, own), *own.below(name)]
        )

    def _table(self, matrix: Floats) -> pd.DataFrame:
        return pd.DataFrame(matrix, list(self.names), list(self.names))

    @property
    def density(self) -> pd.DataFrame:
        """A DataFrame of the share of observed pairs that are tied, from the row's group to the column's."""
        return self._table(self._whole.density)

    @property
    def blocks(self) -> pd.DataFrame:
        """The block matrix, a DataFrame: by family, the density, a pair's mean count or a tie's mean weight.

        It is as observed, except where a prior shaped the densities or counts. With several relations, it is
        the density of ties of any kind.
        """
        is_shaped = self.guided_blocks is not None and not self._whole.has_values
        return self._table(np.array(self.guided_blocks) if is_shaped else self._whole.blocks)

    @property
    def layer_blocks(self) -> dict[Any, pd.DataFrame]:
        """A dict of `blocks` for each relation and each layer, such as "advice", "negative" or "advice, mutual"."""
        return {name: self._table(tables.blocks) for name, tables in self._layers.items()}

    @property
    def layer_density(self) -> dict[Any, pd.DataFrame]:
        """A dict of `density` for each relation and each layer."""
        return {name: self._table(tables.density) for name, tables in self._layers.items()}

    @property
    def reciprocity(self) -> bool:
        """True if mutual ties were modelled apart from one-way ties, in any relation."""
        return any(scheme.reciprocal for scheme in self._schemes)

    @property
    def activity(self) -> bool:
        """True if weights were modelled as following their ends' activity, in any relation."""
        return any(scheme.activity for scheme in self._schemes)

    @property
    def runner_up(self) -> tuple[int, float] | None:
        """The next best number of groups that the search saw, and how many nats longer its description is."""
        margin, others = self.margins.get(f"k = {self.k}"), self.tried[self.tried["k"] != self.k]
        if margin is None or "description_length" not in others or others.empty:
            return None
        return int(others["k"].iloc[others["description_length"].argmin()]), max(margin, 0.0)

    @cached_property
    def _patterns(self) -> dict[Any, str]:
        sizes, several = self._sizes, len(self._schemes) > 1
        return {
            name: own.pattern(sizes, self._group_side, several) for name, own in self._by_relation.items()
        }

    @cached_property
    def pattern(self) -> FoundPattern:
        """The shape of the block matrix, as a word.

        It is "assortative", "disassortative", "ordered", "core-periphery", "mixed", or "none" for no structure.
        If the groups differ mainly in their ties' weights, it describes those; with signs, the positive ties.
        Relations that differ in their patterns give "mixed".
        """
        if self.k == self._fewest:
            return "none"
        found = set(self._patterns.values())
        return cast(FoundPattern, found.pop() if len(found) == 1 else "mixed")

    @cached_property
    def separates_degrees(self) -> bool:
        """True if the groups do little more than separate high degrees from low."""
        grouped, side = ~self._is_ungrouped, self.graph.side_of

        def does_so(tables: BlockTables) -> bool:
            data, ties = tables.data, tables.cells.ties
            degrees = np.bincount(np.r_[data.sources, data.targets], minlength=data.n_nodes)[grouped]
            ends = ties + np.diag(ties.diagonal()) * (not data.directed)
            own_side = None if side is None else side[grouped]
            return not tables.weights_lead and only_separates_degrees(
                self.group_of[grouped], degrees, ends, own_side
            )

        signs = [own.parts.values() if own.scheme.signed else [own] for own in self._by_relation.values()]
        return all(does_so(tables) for parts in signs for tables in parts)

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
        whole, several = self._whole, len(self._schemes) > 1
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
            lines += ["  " + row for row in table.to_string(float_format="{:.3g}".format).split("\n")]
        return lines + ["The other tables are in layer_blocks and layer_density."] * (
            len(tables) > _MOST_TABLES
        )

    def _count_words(self, k: int) -> str:
        return "one group on each side" if k == self._fewest == 2 else counted(k, "group")

    def _found_lines(self) -> list[str]:
        rival, margin = self.runner_up or (self.k, math.inf)
        if self.k == self._fewest:
            found = f"Found {self._count_words(self.k)}"
            if only_value(self.options.k) is not None:
                return [f"{found}, as asked."]
            if margin >= _DECISIVE or not self.graph.n_edges:
                return [f"{found}: no structure."]
            return [
                f"{found}, but the evidence is inconclusive: "
                f"{rival:,} groups take only {margin:,.1f} nats more; k={rival} shows them."
            ]
        found, side = f"{self.k:,} groups", self._group_side
        basis, meanings = (" by weight", WEIGHT_MEANINGS) if self._whole.weights_lead else ("", MEANINGS)
        if side is not None:
            counts = (
                f"{n:,} of {shown(name)!r}"
                for n, name in zip(np.bincount(side), self.graph.side_names, strict=True)
            )
            found, meanings = f"{found} ({' and '.join(counts)})", TWO_MODE_MEANINGS
        basis = " in positive ties" if self._whole.scheme.signed and not basis else basis
        lines = [f"Found {found}, {self.pattern}{basis}: {meanings[self.pattern]}."]
        if len(set(self._patterns.values())) > 1:
            lines.append(
                f"By relation: {'; '.join(f'{shown(name)} is {word}' for name, word in self._patterns.items())}."
            )
        if margin < _DECISIVE:
            lines.append(
                f"The number of groups is inconclusive: the runner-up, {self._count_words(rival)}, "
                f"takes only {margin:,.1f} nats more."
            )
        return lines

    def _sets_weights_aside(self) -> bool:
        return self.graph.weighted and self._schemes == (Scheme("bernoulli", reciprocal=self.reciprocity),)

    def _findings(self) -> list[str]:
        lines = form_lines(self.structure, self.degree_corrected, self._relation_names, self._schemes)
        lines += (
            ["Weights were set aside."] * self._sets_weights_aside()
            + self._given_lines()
            + self._found_lines()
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
        lines.append(f"Description length {self.description_length:,.1f} nats{versus}.")
        if self.margins:
            choices = "; ".join(f"{choice} by {max(nats, 0):,.1f}" for choice, nats in self.margins.items())
            lines.append(f"Picked by description length, with the margin in nats: {choices}.")
        if self.labels_are_most_probable:
            lines.append(
                "Labels are each node's most probable group, which here beats the single best partition."
            )
        return lines + self._matrix_lines()

    def _doubts(self) -> list[str]:
        doubts, fewest = super()._doubts(), self._fewest
        if self.k == fewest and only_value(self.options.k) is None and self.graph.n_edges:
            more = "k=2" if fewest == 1 else "k=(2, 2)"
            doubts.append(
                f"Groups too faint to pay for their description may still exist; {more} looks for them."
            )
        if self.k > fewest and self.description_length > self.one_group_length:
            none = "One group" + " on each side" * (fewest == 2)
            doubts.append(
                f"{none} describes the network more briefly: these groups are faint, or are chance."
            )
        if self.k == MOST_GROUPS:
            doubts.append(f"The fit reached its limit of {MOST_GROUPS:,} groups; there may be more.")
        if unsure := int((self._members.value < _UNSURE).sum()):
            doubts.append(
                f"Under {_UNSURE:.0%} sure of the group of {counted(unsure, 'node')}; see the memberships."
            )
        if self.separates_degrees and self.structure == "general" and self.guided_k is None:
            advice = (
                'For groups that are dense inside, pass structure="assortative" and degree_corrected=True.'
            )
            advice = advice if fewest == 1 else "For groups that join the two sides, use communities."
            doubts.append(f"These groups only separate high degrees from low. {advice}")
        if self.bin_pieces is not None:
            bins = np.flatnonzero(self.bin_pieces)
            which = "Group {} is a bin" if len(bins) == 1 else "Groups {} are bins"
            doubts.append(
                f"{which.format(listed([self.names[group] for group in bins]))} of unconnected pieces, "
                f"{self.bin_pieces.sum():,} in all. For connected groups, use communities."
            )
        if self.n_communities is not None:
            doubts.append(
                f"These groups are finer than the communities: they merge into about {self.n_communities:,}. "
                "For those, use communities."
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
