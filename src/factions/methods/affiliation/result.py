"""The results of the affiliation graph model and of BigCLAM."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, cast

import numpy as np
import pandas as pd
from scipy import sparse

from factions.base.arrays import Floats, Ints
from factions.base.docstrings import with_shared_parameters
from factions.base.errors import number
from factions.base.records import require_numbers, require_positions, require_sorted_pairs
from factions.base.words import counted, percent
from factions.fitting import references
from factions.fitting.overlapping import OverlappingResult
from factions.fitting.placing.newcomers import Newcomers
from factions.fitting.result import Members, only_value
from factions.graph.graph import Graph
from factions.graph.groupings import Grouping
from factions.graph.ids import as_index
from factions.graph.matrices import tie_matrix
from factions.graph.overlaps import incidence
from factions.methods.affiliation.options import AffiliationOptions
from factions.methods.affiliation.placing import place
from factions.models.affiliation import AGM, BigCLAM

_MOST_STRENGTH = 1e100  # far above any fit's, and its square still fits in a float
_FROM_LEIDEN = "Leiden communities (Traag et al. 2019)"
_REFERENCES = {
    **OverlappingResult._references,
    **references.LEIDEN,
    "Blondel et al. 2008": "Blondel, V. D., Guillaume, J.-L., Lambiotte, R., & Lefebvre, E. (2008). "
    "Fast unfolding of communities in large networks. Journal of Statistical Mechanics, P10008.",
    "Yang & Leskovec 2012": "Yang, J., & Leskovec, J. (2012). Community-affiliation graph model for "
    "overlapping network community detection. IEEE International Conference on Data Mining, 1170-1175.",
    "Yang & Leskovec 2013": "Yang, J., & Leskovec, J. (2013). Overlapping community detection at scale: "
    "a nonnegative matrix factorization approach. ACM Conference on Web Search and Data Mining, 587-596.",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _AffiliationResult(OverlappingResult):
    _references = _REFERENCES
    _propensity_scope: ClassVar[str]

    member_nodes: Annotated[Ints, "member_nodes"]
    member_columns: Annotated[Ints, "member_columns"]
    member_strengths: Annotated[Floats, "member_strengths"]
    epsilon: Annotated[float, "epsilon"]
    n_unsupported: Annotated[int, "n_unsupported"]
    degree_corrected: Annotated[bool, "degree_corrected"] = False
    node_propensities: Annotated[Floats | None, "node_propensities"] = None
    weight_effect: Annotated[float, "weight_effect"] = 0.0

    def _check(self) -> None:
        n_nodes, n_members = self.graph.n_nodes, len(self.member_nodes)
        require_positions(self.member_nodes, n_members, n_nodes)
        require_positions(self.member_columns, n_members, n_nodes + n_members)
        require_sorted_pairs(self.member_nodes, self.member_columns, n_nodes + n_members)
        require_numbers(self.member_strengths, (n_members,), 0, _MOST_STRENGTH)
        number("epsilon", self.epsilon, 0, 1)
        require_numbers(self.node_propensities, (n_nodes,), 0, _MOST_STRENGTH)
        number("weight_effect", self.weight_effect, 0)
        super()._check()

    @property
    def _is_of_format_2(self) -> bool:
        """Such a fit began from Louvain's groups, had fixed prices, and took a weak tie for part of one."""
        return self.node_propensities is None

    @property
    def _propensity(self) -> Floats | None:
        """For the model; None if all nodes are alike."""
        values = self.node_propensities
        return None if values is None or (values == 1).all() else values

    def _options_to_repeat(self, graph: Graph) -> AffiliationOptions:
        options = cast(AffiliationOptions, super()._options_to_repeat(graph))
        return replace(options, degree_corrected=self.degree_corrected)

    def _account_of(
        self, model: str, weights: str, start: str = _FROM_LEIDEN, cap: str = ""
    ) -> Iterator[str]:
        aim, rule = "for the shortest description of the network", "that description length"
        if self._is_of_format_2:
            aim, rule = "on the likelihood with a penalty for memberships", f"that penalised likelihood{cap}"
            start = "Louvain communities (Blondel et al. 2008)"
        yield f"We fitted {model} by a local search {aim}{f', starting from {start}' * (not self.options.start)}."
        if not self._is_of_format_2:
            is_chosen = cast(AffiliationOptions, self.options).degree_corrected == "auto"
            form = "Each node had its own" if self.degree_corrected else "All nodes with ties had the same"
            yield f"{form} propensity for {self._propensity_scope}{', as chosen from the data' * is_chosen}."
        if self.graph.side_of is not None:
            yield "Only pairs between the two sides were counted, and communities joined the sides."
        if self.graph.directed:
            yield "Direction was not used: a tie either way linked a pair."
        if self.graph.weighted:
            yield weights
        yield self._choice_of_k(rule)

    @property
    def _n_columns(self) -> int:
        return int(self.member_columns.max(initial=-1)) + 1

    @property
    def _n_parameters(self) -> int:
        n_propensities = self.degree_corrected * np.count_nonzero(self._observed.receives)
        return self._n_columns + len(self.member_nodes) + int(n_propensities)

    def _place(self, newcomers: Newcomers) -> Floats:
        is_graded = isinstance(self, BigCLAMResult)
        model = cast(AGM | BigCLAM, self.model)
        return place(newcomers, self._observed, model, is_graded, self.degree_corrected)[:, : self.k]

    def _figures(self) -> dict[str, Any]:
        return {"epsilon": self.epsilon, "degree_corrected": self.degree_corrected} | super()._figures()

    def _answer(self) -> list[str]:
        if not self._n_columns:
            return ["Found no communities: the ties show no structure beyond chance."]
        overlap = (
            f"{counted(len(self.shared), 'node is', 'nodes are')} in several"
            if self.shared
            else "no node is in several"
        )
        outside = f", and {len(self.unassigned):,} in none" * bool(self.unassigned)
        return [f"Found {counted(self.k, *self._called)}, which may overlap: {overlap}{outside}."]

    def _describe(self, title: str, weights: str) -> list[str]:
        lines = [title, *self._given_lines()]
        if self.degree_corrected:
            lines.append(
                f"Some nodes are more active than others, so each has its own propensity for {self._propensity_scope}."
            )
        if self.graph.directed:
            lines.append("Direction was set aside: a tie either way links a pair.")
        if self.graph.weighted:
            lines.append(weights)
        if not self._n_columns:
            return lines
        if not (isinstance(self.options.k, int) or self.chosen_by or self.k < self._n_columns):
            lines.append(
                "A community was kept only if it explains enough ties to be worth listing its members."
            )
        return [
            *lines,
            f"Two {'average ' * self.degree_corrected}nodes that share no community are tied with a chance of "
            f"{self.epsilon:.2g}. The log-likelihood is {self.log_likelihood:,.1f}.",
            *self._overlap_lines(),
        ]

    def _doubts(self) -> list[str]:
        doubts, asked = super()._doubts(), self.options.k
        if self.n_unsupported:
            doubts.append(
                f"The data do not support {self.n_unsupported:,} of the communities, "
                "kept only to reach the number asked for."
            )
        if asked != "auto" and self._n_columns < (fewest := asked if isinstance(asked, int) else min(asked)):
            doubts.append(
                f"The ties suggest only {self._n_columns:,} distinct communities, not the {fewest:,} asked for."
            )
        if asked == "auto" and not self._n_columns and self.graph.n_edges:
            doubts.append(
                "Communities too faint to tell from chance may still exist; giving their number (k) looks for them."
            )
        return doubts


@with_shared_parameters
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AGMResult(_AffiliationResult):
    """Overlapping communities with yes-or-no members, as `agm` finds them.

    A node's label is the community of its own that holds most of its neighbours.

    Attributes
    ----------
    $affiliation_attributes $result_attributes $fitted_attributes $overlapping_attributes

    References
    ----------
    Yang & Leskovec (2012), Community-affiliation graph model for overlapping network community detection.

    Examples
    --------
    >>> import factions as fx
    >>> cliques = [(a, b) for low in (0, 9) for a in range(low, low + 10) for b in range(low, a)]
    >>> result = fx.agm(cliques, k=2)
    >>> result.shared, result.p.round(2).tolist()
    ((9,), [1.0, 1.0])
    """

    _propensity_scope = "ties"

    @property
    def _fitted(self) -> Members:
        return Members(self.member_nodes, self.member_columns, np.ones(len(self.member_nodes)))

    def _preference(self, members: Members) -> Floats:
        """The community that holds most of the node's neighbours."""
        cover = incidence(members.node, members.community, self.graph.n_nodes, self.k)
        neighbours = (tie_matrix(self._observed.undirected()) @ cover).multiply(cover) + cover
        return np.asarray(neighbours.tocsr().sorted_indices().data)

    @property
    def p(self) -> pd.Series:
        """A Series by community: the chance that it ties two of its members, of its mean propensity."""
        sizes = np.maximum(np.bincount(self.member_columns), 1)
        rates = (np.bincount(self.member_columns, self.member_strengths) / sizes) ** 2
        return pd.Series(-np.expm1(-rates[self._columns]), list(self.names), name="p")

    @cached_property
    def model(self) -> AGM:
        """The fitted distribution, a `factions.models.AGM`."""
        members = self._members
        cover = Grouping(
            self.graph.ids, members.node, members.community, as_index(np.arange(self.k)), None, True
        )
        model = AGM(cover, self.p.to_numpy(), epsilon=self.epsilon, propensity=self._propensity)
        return model.with_sides(self.graph)

    def _findings(self) -> list[str]:
        return self._describe(
            "The method is the affiliation graph model (AGM), in which each community that two nodes share "
            "is another chance of a tie.",
            "Weights were set aside; BigCLAM uses them.",
        )

    def _account(self) -> Iterator[str]:
        is_free = self.options.k == "auto" and self.options.prior is None
        cap = ", and capped by the number in a BigCLAM fit (Yang & Leskovec 2013) if that fitted better"
        model = "the community-affiliation graph model (Yang & Leskovec 2012)"
        start = _FROM_LEIDEN
        if only_value(self.options.k) is None and self.chosen_by is None:
            start = f"a BigCLAM fit (Yang & Leskovec 2013), which began from {start}"
        yield from self._account_of(model, "Weights were not used.", start, cap * is_free)
        yield from self._account_of_search()

    def _remarks(self) -> list[str]:
        return [f", tied to each other with a chance of {percent(chance)}" for chance in self.p]

    def _figures(self) -> dict[str, Any]:
        return {"p": self.p.tolist()} | super()._figures()


@with_shared_parameters
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BigCLAMResult(_AffiliationResult):
    """Overlapping communities with graded members, as `bigclam` finds them.

    For a strength F, `membership` is 1 - exp(-F^2): the chance that the community ties two such members.

    Attributes
    ----------
    $affiliation_attributes $result_attributes $fitted_attributes $overlapping_attributes

    References
    ----------
    Yang & Leskovec (2013), Overlapping community detection at scale: a nonnegative matrix factorization
    approach.

    Examples
    --------
    >>> import factions as fx
    >>> fx.bigclam(fx.example("karate"), k=2).model.strengths.shape
    (34, 2)
    """

    _propensity_scope = "ties outside communities"

    @cached_property
    def _fitted(self) -> Members:
        return Members(self.member_nodes, self.member_columns, -np.expm1(-(self.member_strengths**2)))

    @cached_property
    def model(self) -> BigCLAM:
        """The fitted distribution, a `factions.models.BigCLAM`. Its `strengths` are F."""
        columns = np.argsort(self._all_columns(self._n_columns))[self.member_columns]
        shape = self.graph.n_nodes, self._n_columns
        strengths = sparse.csr_array((self.member_strengths, (self.member_nodes, columns)), shape)
        model = BigCLAM(strengths, epsilon=self.epsilon, nodes=self.graph.ids, propensity=self._propensity)
        return model.with_sides(self.graph)

    def _findings(self) -> list[str]:
        n_weak, title = (
            np.count_nonzero(~self._counts(self._fitted)),
            "The method is BigCLAM, in which members belong weakly or strongly, "
            "and strong ones are likelier to be tied.",
        )
        if n_weak:
            title += f" The threshold of {self.threshold:.2g} leaves out {counted(int(n_weak), 'weaker membership')}."
        elif self.k:
            title += " Every fitted membership counts, however weak."
        weights = "Weights were set aside: heavier ties are no likelier to lie inside a community."
        if self._is_of_format_2:
            weights = "Weights are strengths: a weaker tie counts as part of one."
        elif self.weight_effect:
            weights = "Weights were used: heavier ties are likelier to lie inside a community."
        return self._describe(title, weights)

    def _figures(self) -> dict[str, Any]:
        return {"weight_effect": self.weight_effect} | super()._figures()

    def _adjustments(self) -> dict[str, Any]:
        return {"threshold": self.threshold}

    def _account(self) -> Iterator[str]:
        weights = "Weights did not shorten the description, and were not used."
        if self._is_of_format_2:
            weights = "Weights were strengths: a weaker tie counted as part of one."
        elif self.weight_effect:
            weights = (
                "The rank of a tie's weight, as it was or net of its two ends' activity, counted as evidence "
                "that a community made it, by a logistic curve that was fitted."
            )
        yield from self._account_of("BigCLAM (Yang & Leskovec 2013)", weights)
        if self.k:
            yield f"A node counted as a member where 1 - exp(-F^2), for its strength F, reached {self.threshold:.3g}."
        yield from self._account_of_search()
