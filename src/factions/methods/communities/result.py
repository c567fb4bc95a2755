"""The result of `communities`: a hierarchy, and one cut of it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd

from factions.base.arrays import Floats, Ints, largest_first
from factions.base.docstrings import with_shared_parameters
from factions.base.errors import InputError, group_counts
from factions.base.records import require, require_positions
from factions.base.words import counted, listed
from factions.fitting import references
from factions.fitting.chance import LEVEL, against_chance, p_in_words
from factions.fitting.fitted import FittedResult
from factions.fitting.multilevel.merging import Merges
from factions.fitting.multilevel.network import new_search
from factions.fitting.multilevel.strengths import Counting, Strength, as_counted, undirected_ties
from factions.fitting.options import GroupCount
from factions.fitting.placing.newcomers import Newcomers
from factions.fitting.posterior import sampled
from factions.fitting.posterior.sampled import SampledResult, Sampling
from factions.fitting.result import only_value
from factions.fitting.running import Run
from factions.fitting.triangles import with_triangle_check
from factions.graph.subsets import among
from factions.methods.communities.hierarchy import Hierarchy
from factions.methods.communities.model import estimate
from factions.methods.communities.options import CommunitiesOptions
from factions.methods.communities.placing import place
from factions.methods.communities.sampling import CommunityTarget
from factions.models.base import Model
from factions.priors.knowledge import resolve

_REFERENCES = {
    **FittedResult._references,
    **sampled.REFERENCES,
    **references.ASSORTATIVE,
    **references.LEIDEN,
}


def hierarchy_fields(hierarchy: Hierarchy, n_groups: int) -> dict[str, Any]:
    merges = {
        "kept": hierarchy.merges.kept.astype(np.int64),
        "absorbed": hierarchy.merges.absorbed.astype(np.int64),
    }
    return merges | {"piece_of": hierarchy.piece_of, "level_counts": hierarchy.counts, "n_groups": n_groups}


@with_shared_parameters
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CommunitiesResult(SampledResult):
    """Dense, connected communities at one level of a hierarchy, as `communities` finds them.

    `membership` is each node's probability of each community, given their number.

    Attributes
    ----------
    p_value : float
        The chance that a random network with the same degrees and weights has communities as strong. NaN if the
        time limit stopped the test.
    nats_saved : float
        How much more briefly than one group the fitted level describes the ties. A cut does not change it.
    strength : {"ranks", "strongest", "few", "equal"}
        What a tie counted for: the rank of its weight, the fourth or the sixteenth power of that, or one.
    discounts_hubs : bool
        Whether the ties of hubs counted for less.
    piece_of, kept, absorbed : numpy.ndarray
        The hierarchy: each node's smallest piece, and the merges of pieces in order. See `levels` and `cut`.
    level_counts : tuple of int
        The number of communities at each of `levels`.
    n_groups : int
        The number of communities that the fit reported.
    recut : int or None
        The number that `cut` put in its place.
    places : numpy.ndarray or None
        Under a prior or after an alignment, the position of each community, taken largest first.
    prior_groups : numpy.ndarray or None
        Under a prior on members, the position of each community among the prior's groups.
    $sampled_attributes $fitted_attributes $result_attributes

    References
    ----------
    Zhang & Peixoto (2020), Statistical inference of assortative community structures.

    Examples
    --------
    >>> import factions as fx
    >>> result = fx.communities(fx.example("karate"))
    >>> result.k, result.p_value < 0.01
    (2, True)
    """

    _references, _evidence_words = _REFERENCES, "description length"

    options: CommunitiesOptions
    p_value: Annotated[float, "p_value"]
    nats_saved: Annotated[float, "nats_saved"]
    strength: Annotated[Strength, "strength"]
    discounts_hubs: Annotated[bool, "discounts_hubs"] = False
    piece_of: Annotated[Ints, "piece_of"]
    kept: Annotated[Ints, "kept"]
    absorbed: Annotated[Ints, "absorbed"]
    level_counts: Annotated[tuple[int, ...], "level_counts"]
    n_groups: Annotated[int, "n_groups"]
    recut: Annotated[int | None, "recut"] = None
    places: Annotated[Ints | None, "places"] = None
    prior_groups: Annotated[Ints | None, "prior_groups"] = None
    # From the fit of a large network to its finish, where building this again would take longer than sampling.
    _searched: CommunityTarget | None = None

    def _check(self) -> None:
        n_pieces, n_merges = self._n_pieces, max(self._n_pieces - 1, 0)
        require_positions(self.piece_of + 1, self.graph.n_nodes, self.graph.n_nodes + 1)
        require_positions(self.kept + 1, n_merges, n_pieces + 1)
        require_positions(self.absorbed, n_merges, n_pieces, distinct=True)
        # A piece is kept only before it is absorbed, so no chain of merges can close.
        absorbed_at = np.full(n_pieces + 1, n_merges)
        absorbed_at[self.absorbed] = np.arange(n_merges)
        require(
            (absorbed_at[self.kept] > np.arange(n_merges)).all() and np.bincount(self.piece_of + 1)[1:].all()
        )
        counts = *self.level_counts, self.n_groups, self.recut or self.n_groups
        require(self.level_counts and all(min(n_pieces, 1) <= count <= n_pieces for count in counts))
        if self.places is not None:
            require_positions(self.places, counts[-1], counts[-1], distinct=True)
        if self.prior_groups is not None:
            require_positions(self.prior_groups, counts[-1], self.guided_k or 0, distinct=True)
        self._check_posterior(int(self._strongest.max()) + 1)
        super()._check()

    @cached_property
    def _n_pieces(self) -> int:
        return int(self.piece_of.max()) + 1

    def _labels_at(self, count: int) -> Ints:
        """Largest first, and -1 for none. One group holds every node that has any."""
        if count <= 1:
            return np.minimum(self.piece_of, 0)
        owner = Merges(self.kept, self.absorbed, np.empty(0)).labels(self._n_pieces, self._n_pieces - count)
        labels = np.append(owner, -1)[self.piece_of]
        labels[labels >= 0] = largest_first(labels[labels >= 0])
        return labels

    @cached_property
    def _strongest(self) -> Ints:
        labels = self._labels_at(self.recut or self.n_groups)
        return labels if self.places is None else np.append(self.places, -1)[labels]

    def _reordered(self, order: Ints) -> Self:
        places = np.argsort(order)
        return replace(
            self._with_posterior_reordered(order),
            places=places if self.places is None else places[self.places],
            prior_groups=None if self.prior_groups is None else self.prior_groups[order],
        )

    def _sampling(self) -> Sampling | None:
        placed = self._strongest >= 0
        labels = self._strongest[placed]
        if labels.max(initial=0) == 0:
            return None
        if self._searched is not None and len(self._searched.labels) == len(labels):
            return Sampling(self._searched._replace(labels=labels), placed)
        counting = Counting(self.strength, self.discounts_hubs)
        ties = among(as_counted(undirected_ties(self._observed), counting), placed)
        if not ties.n_edges:
            return None
        is_pinned = self.prior_groups is not None and self.options.prior is not None
        if not is_pinned and not self._trusted:
            search = new_search(ties, self.options.min_size)
            return Sampling(
                CommunityTarget(search.level, search.objective, labels, search.components), placed
            )
        search, odds = new_search(ties), self._attribute_odds()[placed]
        if is_pinned:
            assert self.options.prior is not None and self.guided_k is not None
            knowledge = resolve(self.options.prior, self.graph.ids, self.guided_k, self.graph.directed)
            odds += knowledge.odds_by_node()[placed][:, self.prior_groups]
        # Pins and attributes may put several components in one community.
        components = np.zeros(len(labels), np.uint32)
        return Sampling(CommunityTarget(search.level, search.objective, labels, components, odds), placed)

    @property
    def _nats_saved(self) -> float:
        return self.nats_saved

    def _finished(self, run: Run) -> Self:
        return with_triangle_check(replace(self, _searched=None)._sampled(run, self._sampling()), run)

    @cached_property
    def _levels(self) -> list[Ints]:
        return [self._labels_at(count) for count in self.level_counts]

    @property
    def levels(self) -> pd.DataFrame:
        """A DataFrame of nodes by levels, finest first; each column is named by its number of communities.

        Each level merges groups of the one before. -1 is no community.
        """
        table = dict(zip(self.level_counts, self._levels, strict=True))
        if self.k in table:
            table[self.k] = self._as_labels(self._strongest)
        return pd.DataFrame(table, self.graph.ids.rename("node")).rename_axis(columns="k")

    def cut(self, k: GroupCount) -> Self:
        """Cut the same hierarchy elsewhere, without fitting it again. The probabilities are sampled anew.

        Parameters
        ----------
        k : int, range or "auto"
            The number of communities. A range takes its value nearest to the reported number, and "auto" that
            number itself. Where it loses less than a merge would, a small component is left in no community.

        Returns
        -------
        CommunitiesResult
            A copy with the new communities, and without the names of any prior or alignment.

        Examples
        --------
        >>> import factions as fx
        >>> fx.communities(fx.example("karate")).cut(3).k
        3
        """
        allowed = group_counts(k, self.graph.n_nodes)
        count = (
            self.n_groups if allowed is None else min(allowed, key=lambda value: abs(value - self.n_groups))
        )
        if count > self._n_pieces:
            raise InputError(
                f"The hierarchy has at most {counted(self._n_pieces, 'community', 'communities')}. "
                f"For more, fit again with k={count}."
            )
        if count == self.k:
            return self
        recut = None if count == self.n_groups else count
        cut = replace(self._without_posterior(), recut=recut, small_world=None, _searched=None)
        cut = replace(cut, places=None, prior_groups=None, group_names=None, group_numbers=None)
        with (run := Run(self.seed)).started(self.graph):
            return cut._finished(run)

    def _adjustments(self) -> dict[str, Any]:
        return {} if self.recut is None else {"cut": self.recut}

    @cached_property
    def model(self) -> Model:
        """The fitted `Model` of whether pairs are tied, without direction or weights."""
        return estimate(self.graph.ids, self._observed.undirected(), self._strongest).with_sides(self.graph)

    def _place(self, newcomers: Newcomers) -> Floats:
        return place(newcomers, self._observed, self._strongest, self._shares, self.strength != "equal")

    @property
    def _n_parameters(self) -> int:
        """Each node's group counts as the nats that state it."""
        labels = 2 * self.graph.n_nodes * math.log(max(self.k, 1)) / math.log(max(self._observed.n_edges, 2))
        return round(self.k + (self.k > 1) + labels + self.graph.n_nodes)

    @property
    def _merits(self) -> tuple[float, float]:
        return self.nats_saved, self.bic

    def _facts(self) -> list[tuple[str, str]]:
        return [] if math.isnan(self.p_value) else [("against chance", self._p_in_words)]

    def _figures(self) -> dict[str, Any]:
        names = "p_value", "nats_saved", "strength", "discounts_hubs", "level_counts", "unassigned"
        return {name: getattr(self, name) for name in names} | super()._figures()

    @property
    def _p_in_words(self) -> str:
        return p_in_words(self.p_value)

    def _use_of_ties(self) -> list[str]:
        """In the past tense, for the summary and the methods paragraph alike."""
        graph, lines = self.graph, []
        is_signed = graph.weights is not None and bool((graph.weights < 0).any())
        if graph.directed:
            twice = ", and a returned tie counted for more" * (self.strength != "equal")
            lines.append(f"Direction was set aside{twice}.")
        if graph.weighted and self.strength != "equal":
            how = "by their ranks" + " with most say for the strongest" * (self.strength != "ranks")
            lines.append(
                f"Weights were strengths, taken {how}{', net of how busy each node is' * (not is_signed)}."
            )
        elif graph.weighted:
            lines.append(
                f"The {'sizes of the ' * is_signed}weights told nothing about the groups, and were set aside."
            )
        lines += ["The ties of hubs counted for less, which showed the groups better."] * self.discounts_hubs
        return lines + ["Negative ties pushed nodes apart."] * is_signed

    def _answer(self) -> list[str]:
        if not self.k:
            return ["Found no communities: too few nodes are tied to each other."]
        is_asked = only_value(self.options.k) is not None
        if self.k == 1 and not (self.recut or is_asked or self.guided_k or self.chosen_by or self.timed_out):
            return ["Found 1 group: the ties show no structure beyond chance."]
        how = ", at the level that you chose" if self.recut else ", as asked" * is_asked
        found = f"Found {counted(self.k, *self._called)}{' of closely tied nodes' * (self.k > 1)}{how}."
        is_tested = self.k > 1 and not math.isnan(self.p_value)
        return [f"{found} {against_chance(self.p_value < LEVEL)}" if is_tested else found]

    def _findings(self) -> list[str]:
        lines = [
            "The method is a model in which ties are likelier inside communities, with degree correction.",
            *self._use_of_ties(),
            *self._given_lines(),
        ]
        if not self.k:
            return lines
        if not math.isnan(self.p_value):
            lines.append(
                f"Random networks with as many ties at each node {'seldom' if self.p_value < LEVEL else 'can'} "
                f"have communities as strong ({self._p_in_words})."
            )
        is_free = only_value(self.options.k) is None and not (self.recut or self.guided_k or self.chosen_by)
        if is_free and self.k > 1 and len(self.level_counts) > 1:
            lines.append("Smaller communities lie within larger ones, and this is the most telling level.")
        if others := [count for count in self.level_counts if count != self.k]:
            lines.append(
                f"Other levels have {listed(others)} communities; see .levels and .cut(k), or --levels and --cut."
            )
        if outsiders := self.unassigned:
            lines.append(f"In none: {counted(len(outsiders), 'node')}: {listed(outsiders)}.")
        return lines

    def _doubts(self) -> list[str]:
        doubts = super()._doubts()
        if self.k > 1 and self.p_value >= LEVEL:
            doubts.append("Chance does as well, so these communities are no evidence of real groups.")
        elif self.k > 1 and self.nats_saved < 0 and self.recut is None:
            doubts.append("The communities are faint: expect some nodes to be misplaced.")
        if self.k == 1 and self.options.k == "auto" and self._n_pieces > 1 and self.recut is None:
            doubts.append("Groups too faint to tell from chance may still exist; k=2 looks for them.")
        if self.k > 1 and self.recut and self.recut > max(self.level_counts):
            doubts.append("This cut is finer than the ties support.")
        return doubts + self._posterior_doubts()

    def _account(self) -> Iterator[str]:
        yield (
            "We fitted a block model with degree correction (Karrer & Newman 2011) and an assortative structure "
            "(Zhang & Peixoto 2020), by a multilevel search (Traag et al. 2019) for connected communities."
        )
        yield from self._use_of_ties()
        if self.options.min_size > 1:
            yield f"Communities had at least {self.options.min_size:,} nodes."
        yield self._choice_of_k(
            "the nats that a partition saved, over a power of the entropy of its group sizes"
        )
        if not math.isnan(self.p_value):
            yield f"Against random networks with the same degrees, {self._p_in_words}."
        if self.recut:
            yield f"The hierarchy was then cut at {counted(self.recut, 'community', 'communities')}."
        yield from self._account_of_search()
        yield from self._posterior_account("node moves at that number of communities")
