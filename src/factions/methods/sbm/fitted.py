"""What a block model's fit stores, and the tables and the model that follow from it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self, cast

import numpy as np
import pandas as pd

from factions.base.arrays import Flags, Floats, Ints
from factions.base.errors import group_counts
from factions.base.families import Family
from factions.base.records import require, require_numbers, require_positions
from factions.blockmodel.estimates import Estimator
from factions.blockmodel.layers import Scheme, relations_of
from factions.blockmodel.naming import only_separates_degrees
from factions.blockmodel.sampling.chain import Counts
from factions.blockmodel.ties import Correction
from factions.fitting.fitted import FoundPattern
from factions.fitting.options import FitOptions
from factions.fitting.placing.newcomers import Newcomers
from factions.fitting.posterior.intervals import Measure
from factions.fitting.posterior.sampled import SampledResult, Sampling
from factions.graph.graph import Graph
from factions.graph.observed import Observed
from factions.graph.subsets import among, by_sign, with_nodes
from factions.methods.sbm.options import SBMOptions, Structure
from factions.methods.sbm.placing import place
from factions.methods.sbm.plan import seen_and_tied
from factions.methods.sbm.sampling import BlockTarget
from factions.methods.sbm.search import MOST_GROUPS
from factions.methods.sbm.tables import BlockTables
from factions.models.layers import LayeredSBM, SignedSBM
from factions.models.sbm import FAMILIES, SBM, check_weights

# Of the nats saved. Another seed can choose the other structure if it came this close, so it gets chains too.
_CLOSE = 0.2


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BlockFit(SampledResult):
    """`SBMResult` documents these fields, and puts them into words."""

    options: SBMOptions
    group_of: Annotated[Ints, "group_of"]
    description_length: Annotated[float, "description_length"]
    family: Annotated[Family, "family"]
    degree_corrected: Annotated[bool, "degree_corrected"]
    structure: Annotated[Structure, "structure"]
    margins: Annotated[Mapping[str, float], "margins"]
    one_group_length: Annotated[float, "one_group_length"]
    labels_are_most_probable: Annotated[bool, "labels_are_most_probable"]
    guided_blocks: Annotated[Floats | None, "guided_blocks"] = None
    schemes: Annotated[tuple[tuple[Any, ...], ...], "schemes"] = ()
    maximum_likelihood: Annotated[bool, "maximum_likelihood"] = False
    crowded: Annotated[bool, "crowded"] = False
    ungrouped: Annotated[Ints | None, "ungrouped"] = None
    bin_pieces: Annotated[Ints | None, "bin_pieces"] = None
    n_communities: Annotated[int | None, "n_communities"] = None
    ancestors: Annotated[Ints | None, "ancestors"] = None

    def _check(self) -> None:
        n_nodes, side = self.graph.n_nodes, self.graph.side_of
        require_positions(self.group_of, n_nodes, n_nodes)
        if self.ungrouped is not None:
            require_positions(self.ungrouped, len(self.ungrouped), n_nodes, distinct=True)
        k = int(self.group_of.max()) + 1
        self._check_posterior(k)
        require_numbers(self.guided_blocks, (k, k), 0)
        if self.bin_pieces is not None:
            require_positions(self.bin_pieces, k, n_nodes + 1)
        require(self.k == k and self._sizes.all())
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
            "bin_pieces": None if self.bin_pieces is None else self.bin_pieces[order],
        }
        return replace(self._with_posterior_reordered(order), **renumbered, guided_blocks=blocks)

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
    def _fitted(self) -> Flags:
        """The nodes whose ties were described."""
        return seen_and_tied(self._relations)[0] & ~self._is_ungrouped

    @property
    def _searched_schemes(self) -> list[Scheme]:
        """A search sees only the order of the weights, not their scale."""
        return [scheme._replace(family=scheme.family.removeprefix("log")) for scheme in self._schemes]

    @property
    def _correction(self) -> Correction:
        return self.options.correction if self.degree_corrected else False

    def _counts(self) -> Counts:
        """A k that another criterion chose is kept, since the posterior would go its own way."""
        k, prior = self.k if self.chosen_by in ("bic", "cv") else self.options.k, self.options.prior
        if isinstance(k, tuple):
            return Counts(range(self.k, self.k + 1), k)
        asked = group_counts(k, self.graph.n_nodes) or range(1, self.graph.n_nodes + 1)
        asked = asked[len(range(asked[0], self._fewest, asked.step)) :]
        allowed = range(asked[0], min(asked[-1], MOST_GROUPS) + 1, asked.step)
        return Counts(allowed, (1, self._fewest - 1), (prior and prior.k_weights) or None)

    def _sampling(self) -> Sampling | None:
        """Under a prior on members or blocks, belief propagation alone knows the posterior."""
        if self.guided_k is not None or not any(data.n_edges for data in self._relations):
            return None
        fitted, is_assortative = self._fitted, self.structure == "assortative"
        is_close = self.margins.get(f"{self.structure} structure", math.inf) < _CLOSE * self._nats_saved
        target = BlockTarget(
            [among(data, fitted) for data in self._relations],
            self._searched_schemes,
            self._correction,
            (is_assortative, not is_assortative)[: 1 + (is_close and not self.crowded)],
            self.group_of[fitted].astype(np.int64),
            self._counts(),
            self.seed,
            has_other_optima=not self.labels_are_most_probable,  # near the limit, optima are mostly noise
            crowded=self.crowded,
            ancestors=self.ancestors,
        )
        return Sampling(target, fitted)

    @property
    def _nats_saved(self) -> float:
        return self.one_group_length - self.description_length

    @property
    def _measure(self) -> Measure:
        whole = self._whole
        return "weight" if whole.has_values else "count" if whole.scheme.family == "poisson" else "density"

    @property
    def _sides_apart(self) -> Ints | None:
        return self.graph.side_of

    @cached_property
    def model(self) -> SBM | SignedSBM | LayeredSBM:
        """The fitted distribution: a `factions.models.SBM`, or with signs or relations a stack of them."""
        inert = self._is_ungrouped
        if inert.any() and not self.degree_corrected:
            # If chance leaves about so many nodes without ties, they are like any other.
            degrees = np.bincount(self.group_of, self.graph.degrees) / self._sizes
            by_chance = np.exp(-degrees) @ np.bincount(self.group_of)
            inert = inert & (inert.sum() > by_chance + 3 * math.sqrt(by_chance) + 1)
        keeps_zeros = self.options.prior is not None and 0 in (self.options.prior.blocks or {}).values()
        estimator = Estimator(
            self.graph.ids,
            self.group_of,
            self.degree_corrected,
            self.structure == "assortative",
            inert,
            keeps_zeros,
            not self.maximum_likelihood,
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

    def _place(self, newcomers: Newcomers) -> Floats:
        return place(
            newcomers, self.model, self._relations, self._shares, self.degree_corrected, self._group_side
        )

    def _tables_of(self, data: Observed, scheme: Scheme) -> BlockTables:
        return BlockTables(with_nodes(data, ~self._is_ungrouped), self.group_of, scheme)

    @cached_property
    def _by_relation(self) -> dict[Any, BlockTables]:
        return dict(
            zip(self._relation_names, map(self._tables_of, self._relations, self._schemes), strict=True)
        )

    @cached_property
    def _whole(self) -> BlockTables:
        if not self._keeps_layers:
            return self._by_relation["ties"]
        return self._tables_of(self._observed, Scheme("bernoulli"))

    @cached_property
    def _layers(self) -> dict[Any, BlockTables]:
        if not self._keeps_layers:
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
        sizes, several = self._sizes, self._keeps_layers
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
