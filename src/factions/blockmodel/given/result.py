"""The result of `communities` and `sbm` under `given`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from factions.base.arrays import Floats, Ints, largest_first
from factions.base.docstrings import with_shared_parameters
from factions.base.errors import InputError, group_counts
from factions.base.records import require, require_positions
from factions.base.words import counted, figure, listed, series, shown
from factions.blockmodel.given import wording
from factions.blockmodel.given.evidence import Form
from factions.blockmodel.given.model import estimate
from factions.blockmodel.given.moves import Problem, Walk
from factions.blockmodel.given.network import Counted, Network, columns_of
from factions.blockmodel.given.search import MOST_GROUPS, families
from factions.fitting.chance import LEVEL, against_chance, p_in_words
from factions.fitting.fitted import LARGEST_MATRIX_SHOWN
from factions.fitting.options import FitOptions, GroupCount
from factions.fitting.placing.newcomers import Newcomers
from factions.fitting.posterior.sampled import SampledResult, Sampling
from factions.fitting.result import only_value
from factions.fitting.running import Run
from factions.graph.attributes import Attributes
from factions.graph.graph import Graph
from factions.graph.layers import pooling
from factions.models.base import Model


class _Target(NamedTuple):
    """The posterior at the reported number of groups, with the attributes' factors held at their estimates."""

    problem: Problem
    form: Form
    labels: Ints
    family: Ints
    min_size: int
    names_groups: bool = False

    def prepared(self) -> Problem:
        return self.problem

    def chain(self, prepared: Problem, turn: int | None, random: np.random.Generator) -> Walk:
        return Walk(prepared, self.form, self.labels, self.family, self.min_size, random)


@with_shared_parameters
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GivenResult(SampledResult):
    """The groups that remain once some attributes are accounted for, as `communities` and `sbm` find them with `given`.

    `membership` is each node's probability of each group, given their number.

    Attributes
    ----------
    nats_saved : float
        How much more briefly the fitted groups describe the ties than the attributes and degrees alone do.
    p_value : float
        For `communities`, the chance that a network which only the attributes and degrees shape has communities
        as strong. NaN for `sbm`, or if the time limit stopped the test.
    structure : {"assortative", "general"}
        Whether all pairs between groups share one factor.
    stratified : bool
        Whether the groups have other factors among the pairs that the attributes favour.
    strength : {"equal", "ranks"}
        What a tie counted for: one, or the rank of its weight.
    finds_roles, keeps_layers, uses_weights : bool
        Whether it is a fit of `sbm`; whether each relation was modelled apart; whether weights were offered to it.
    min_size : int
        The fewest nodes in a group.
    piece_of, ancestors : numpy.ndarray
        The hierarchy: each node's smallest piece, and each piece's group after each merge. See `levels` and `cut`.
    n_groups : int
        The number of groups that the fit reported.
    recut : int or None
        The number that `cut` put in its place.
    places : numpy.ndarray or None
        After an alignment, the position of each group, taken largest first.
    effect_table : pandas.DataFrame or None
        What `effects` gives a copy of.
    $sampled_attributes $fitted_attributes $result_attributes

    Examples
    --------
    >>> import factions as fx
    >>> club = fx.example("karate")
    >>> result = fx.communities(club, given={"side": club.truth})
    >>> bool(result.effects["low"].iloc[0] > 1)
    True
    """

    _called = "group", "groups"
    _references = wording.REFERENCES
    _evidence_words = "description length"

    nats_saved: Annotated[float, "nats_saved"]
    p_value: Annotated[float, "p_value"]
    structure: Annotated[Literal["assortative", "general"], "structure"]
    stratified: Annotated[bool, "stratified"]
    strength: Annotated[Counted, "strength"]
    finds_roles: Annotated[bool, "finds_roles"]
    keeps_layers: Annotated[bool, "keeps_layers"]
    uses_weights: Annotated[bool, "uses_weights"]
    min_size: Annotated[int, "min_size"]
    piece_of: Annotated[Ints, "piece_of"]
    ancestors: Annotated[Ints, "ancestors"]
    n_groups: Annotated[int, "n_groups"]
    recut: Annotated[int | None, "recut"] = None
    places: Annotated[Ints | None, "places"] = None
    effect_table: Annotated[pd.DataFrame | None, "effect_table"] = None
    _searched: tuple[Network, Problem] | None = None  # from the fit to its finish, which would build it again

    def _check(self) -> None:
        require(self.ancestors.ndim == 2 and 0 < len(self.ancestors) <= self._n_pieces <= 2 * MOST_GROUPS)
        require_positions(self.piece_of + 1, self.graph.n_nodes, self._n_pieces + 1)
        require(np.bincount(self.piece_of + 1, minlength=self._n_pieces + 1)[1:].all() and self.min_size > 0)
        require(self.keeps_layers <= bool(self.graph.layers))
        require(np.array_equal(self.piece_of >= 0, self._network.placed))
        for n_merges, row in enumerate(self.ancestors):
            require_positions(row, self._n_pieces, self._n_pieces - n_merges)
            require(np.bincount(row, minlength=self._n_pieces - n_merges).all())
        count = self.recut or self.n_groups
        require(all(self._fewest <= own <= self._n_pieces for own in (count, self.n_groups)))
        if self.places is not None:
            require_positions(self.places, count, count, distinct=True)
        require(self.effect_table is None or set(wording.COLUMNS) <= set(self.effect_table))
        self._check_posterior(count)
        super()._check()

    @property
    def _given(self) -> Attributes:
        given: Attributes = self.options.attribute_sets["given"]
        return given

    @cached_property
    def _network(self) -> Network:
        if self._searched is not None:
            return self._searched[0]
        return Network(self.graph, self._given, self.finds_roles, self.keeps_layers, self.uses_weights)

    @property
    def _form(self) -> Form:
        return Form(self.structure == "assortative", self.stratified)

    @property
    def _n_pieces(self) -> int:
        return int(self.ancestors.shape[1])

    @property
    def _fewest(self) -> int:
        """The number of groups that means no structure."""
        return self._n_pieces - len(self.ancestors) + 1

    def _labels_at(self, count: int) -> Ints:
        labels = np.append(self.ancestors[self._n_pieces - count], -1)[self.piece_of]
        labels[labels >= 0] = largest_first(labels[labels >= 0])
        return labels

    @cached_property
    def _strongest(self) -> Ints:
        labels = self._labels_at(self.recut or self.n_groups)
        return labels if self.places is None else np.append(self.places, -1)[labels]

    @property
    def _placed_labels(self) -> Ints:
        return np.asarray(self._strongest[self._strongest >= 0])

    def _reordered(self, order: Ints) -> Self:
        places = np.argsort(order)
        return replace(
            self._with_posterior_reordered(order),
            places=places if self.places is None else places[self.places],
        )

    def _options_to_repeat(self, graph: Graph) -> FitOptions:
        options = super()._options_to_repeat(graph)
        if self._fewest == 1:
            return options
        first, second = np.bincount(families(self._placed_labels, self._network.family)).tolist()
        return replace(options, k=(first, second))

    @cached_property
    def _problem(self) -> Problem:
        problem = self._network.problem(self.strength) if self._searched is None else self._searched[1]
        return problem.beside(self._placed_labels, self._form)

    def _sampling(self) -> Sampling | None:
        if self.k == self._fewest:
            return None
        target = _Target(self._problem, self._form, self._placed_labels, self._network.family, self.min_size)
        return Sampling(target, self._network.placed)

    @property
    def _nats_saved(self) -> float:
        return self.nats_saved

    @property
    def _sides_apart(self) -> Ints | None:
        return self.graph.side_of if self._fewest > 1 else None

    def _pooling(self) -> list[str]:
        """The groups may come from each relation apart, although `model` pools them."""
        return pooling(self.graph, self.keeps_layers)

    def _finished(self, run: Run) -> Self:
        return replace(self._sampled(run, self._sampling()), effect_table=self.effects, _searched=None)

    @property
    def effects(self) -> pd.DataFrame:
        """A DataFrame of each attribute's effect, beside the other attributes, the degrees and these groups.

        `effect` is a ratio, with a 95% interval from `low` to `high`. Where `term` is "same", it is for sharing a
        category; where it is "apart", for each `step` of difference in a number. The `outcome` is the chance of a
        "tie", or the "weight" that a pair can expect. It is NaN if the ties cannot tell the effect from the rest.
        """
        if self.effect_table is not None:
            return self.effect_table.copy()
        return self._network.effects(self._placed_labels, self.structure == "assortative")

    @cached_property
    def _factors(self) -> Floats:
        tallies = self._problem.tallies(self._placed_labels)
        ties, expected = (table[tallies.sign == tallies.sign.max()].sum(axis=0) for table in tallies[:2])
        return np.asarray(ties / np.where(expected > 1e-9, expected, np.nan))

    @property
    def blocks(self) -> pd.DataFrame:
        """A DataFrame of groups by groups: their ties, over those that the attributes and degrees would give."""
        return pd.DataFrame(self._factors, list(self.names), list(self.names))

    def _block_figure(self) -> tuple[Floats, str] | None:
        return (self._factors, "Ties over those that the attributes give") if self.finds_roles else None

    @property
    def _ties_leave_groups(self) -> bool:
        return self.structure == "general" and self.k > self._fewest

    @property
    def level_counts(self) -> tuple[int, ...]:
        """A tuple with the number of groups at each of `levels`."""
        return tuple(sorted({self._n_pieces, self.n_groups}, reverse=True))

    @cached_property
    def _levels(self) -> list[Ints]:
        return [self._labels_at(count) for count in self.level_counts]

    @property
    def levels(self) -> pd.DataFrame:
        """A DataFrame of nodes by levels: the groups of the shortest description, and the reported ones if fewer."""
        table = dict(zip(self.level_counts, self._levels, strict=True))
        if self.k in table:
            table[self.k] = self._as_labels(self._strongest)
        return pd.DataFrame(table, self.graph.ids.rename("node")).rename_axis(columns="k")

    def cut(self, k: GroupCount) -> Self:
        """Cut the same hierarchy elsewhere. The probabilities and the effects are estimated anew.

        Parameters
        ----------
        k : int, range or "auto"
            The number of groups, up to that of the finest level. A range takes its value nearest to the reported
            number, and "auto" that number itself.

        Returns
        -------
        GivenResult
            A copy with the new groups, and without the names of any alignment.

        Examples
        --------
        >>> import factions as fx
        >>> club = fx.example("karate")
        >>> fx.communities(club, 3, given={"side": club.truth}).cut(2).k
        2
        """
        allowed = group_counts(k, self.graph.n_nodes) or [self.n_groups]
        if not (counts := [count for count in range(self._fewest, self._n_pieces + 1) if count in allowed]):
            raise InputError(
                f"The hierarchy has at most {counted(self._n_pieces, 'group')}, and at least {self._fewest}. "
                f"For more, fit again with k={allowed[0]}."
            )
        if (count := min(counts, key=lambda value: abs(value - self.n_groups))) == self.k:
            return self
        cut = replace(self._without_posterior(), recut=None if count == self.n_groups else count, places=None)
        with (run := Run(self.seed)).started(self.graph):
            return replace(cut, effect_table=None, group_names=None, group_numbers=None)._finished(run)

    def _adjustments(self) -> dict[str, Any]:
        return {} if self.recut is None else {"cut": self.recut}

    @cached_property
    def model(self) -> Model:
        """The fitted `Model` of whether pairs are tied in any relation, with the attributes and without weights."""
        data = self._observed if self.finds_roles else self._observed.undirected()
        return estimate(
            self.graph.ids, data, columns_of(self._given), self._strongest, self._form
        ).with_sides(self.graph)

    def _place(self, newcomers: Newcomers) -> Floats:
        raise InputError(
            "A fit with given cannot place new nodes, since their ties follow attributes that it lacks. "
            "Add them to the network, with their attributes, and fit again with start= this result."
        )

    @property
    def _n_parameters(self) -> int:
        """Each node's group counts as the nats that state it."""
        k, n_nodes, directed = self.k, self.graph.n_nodes, self.model.directed
        cells = k + (k > 1) if self.structure == "assortative" else k * k if directed else k * (k + 1) // 2
        labels = 2 * n_nodes * math.log(k / self._fewest) / math.log(max(self._observed.n_edges, 2))
        return round(cells * (1 + self.stratified) + labels + n_nodes * (1 + directed) + len(self._given))

    @property
    def _merits(self) -> tuple[float, float]:
        return self.nats_saved, self.bic

    def _facts(self) -> list[tuple[str, str]]:
        return [] if math.isnan(self.p_value) else [("against chance", p_in_words(self.p_value))]

    def _figures(self) -> dict[str, Any]:
        names = (
            "effects",
            "p_value",
            "nats_saved",
            "structure",
            "stratified",
            "strength",
            "level_counts",
            "unassigned",
        )
        return {name: getattr(self, name) for name in names} | super()._figures()

    @property
    def _named(self) -> str:
        return series([repr(name) if "," in name else name for name in map(shown, self._given.names)])

    def _use_of_ties(self) -> list[str]:
        graph, is_ranked = self.graph, self.strength == "ranks"
        twice = ", and a returned tie counted for more" * is_ranked
        lines = [f"Direction was set aside{twice}."] * (graph.directed and not self.finds_roles)
        if graph.weighted:
            lines.append(
                "Weights counted by their ranks."
                if is_ranked
                else "The sizes of the weights did not shape the groups."
            )
        return lines

    def _answer(self) -> list[str]:
        found, has_groups = f"Found {counted(self.k, 'group')}", self.k > self._fewest
        if self.recut or only_value(self.options.k) is not None:
            found += f" beyond {self._named}, {'at the level that you chose' if self.recut else 'as asked'}."
        elif has_groups or self.timed_out:
            found += (
                f" beyond {self._named}: a pattern in the ties that is left after allowing for {self._named}."
            )
        else:
            found += f": no structure remains beyond {self._named}."
        if has_groups and not math.isnan(self.p_value):
            found += f" {against_chance(self.p_value < LEVEL)}"
        return [found, *wording.first_effect_lines(self.effects, has_groups)]

    def _findings(self) -> list[str]:
        lines, p = wording.other_effect_lines(self.effects), self.p_value
        if not math.isnan(p):
            lines.append(
                f"Random networks with as many ties at each node and the same effects of {self._named} "
                f"{'seldom' if p < LEVEL else 'can'} have groups as strong ({p_in_words(p)})."
            )
        if p < LEVEL and self.k == self._fewest:
            lines.append("So the ties are not wholly random. Hubs can cause that, without any groups.")
        lines += [
            *filter(None, (entry.assumption for entry in self._given)),
            *wording.missing_lines(self._given),
        ]
        lines += self._use_of_ties() + self._given_lines()
        if others := [count for count in self.level_counts if count != self.k]:
            lines.append(
                f"Other levels have {listed(others)} groups; see .levels and .cut(k), or --levels and --cut."
            )
        if outsiders := self.unassigned:
            lines.append(
                f"In no group, for lack of ties: {counted(len(outsiders), 'node')}: {listed(outsiders)}."
            )
        if self.finds_roles and self._fewest < self.k <= LARGEST_MATRIX_SHOWN:
            lines.append(
                f"Ties by group, as a multiple of those that {self._named} and each node's number of ties would give:"
            )
            lines += ["  " + row for row in self.blocks.to_string(float_format=figure, na_rep="").split("\n")]
        return lines

    def _doubts(self) -> list[str]:
        doubts, has_groups = super()._doubts(), self.k > self._fewest
        if has_groups and (self.p_value >= LEVEL or (self.finds_roles and self.nats_saved < 0)):
            doubts.append(
                f"The ties are explained as well by {self._named} alone, so these groups may be chance."
            )
        elif has_groups and self.nats_saved < 0:
            doubts.append("The groups are faint: expect some nodes to be misplaced.")
        elif not has_groups and self.options.k == "auto" and not self.recut:
            doubts.append(
                f"Groups too faint to tell from chance may still exist; k={2 * self.k} looks for them."
            )
        if self.k == MOST_GROUPS:
            doubts.append(f"The fit reached its limit of {MOST_GROUPS:,} groups; there may be more.")
        return doubts + self._posterior_doubts()

    def _account(self) -> Iterator[str]:
        yield from wording.model_account(
            self._given, self.structure, self.stratified and self.k > self._fewest
        )
        yield from self._use_of_ties()
        if self.min_size > 1:
            yield f"Groups had at least {self.min_size:,} nodes."
        telling = "the nats that a partition saved, over a power of the entropy of its group sizes"
        yield self._choice_of_k("description length" if self.finds_roles else telling)
        if not math.isnan(self.p_value):
            yield f"Against random networks with the same degrees and the same effects, {p_in_words(self.p_value)}."
        if self.recut:
            yield f"The hierarchy was then cut at {counted(self.recut, 'group')}."
        yield from self._account_of_search()
        yield from wording.effect_account(self.effects)
        yield from self._posterior_account("node moves at that number of groups")
