"""What the result of every fitted model adds."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from factions.base.arrays import Floats
from factions.base.docstrings import with_shared_parameters
from factions.base.errors import InputError, group_counts, side_counts
from factions.base.records import require, require_numbers
from factions.base.words import counted, listed, series, shown
from factions.fitting.informing.tokens import Tokens
from factions.fitting.informing.traits import trait_lines, traits, trust_lines
from factions.fitting.options import FitOptions
from factions.fitting.placing.newcomers import Newcomers, read_newcomers
from factions.fitting.result import Result, only_value, range_in_words
from factions.graph.attributes import Attribute
from factions.graph.graph import Graph
from factions.graph.ids import as_index
from factions.graph.observed import Observed, observe
from factions.graph.overlaps import incidence
from factions.io.attributes import attributes_of_new
from factions.models.base import Model
from factions.priors.prior import Pattern, Prior
from factions.runtime.memory import require_memory

Rule = Literal["bic", "cv", "evidence", "guarded"]  # how the chooser picked k
FoundPattern = Literal[Pattern, "mixed", "none"]
LARGEST_MATRIX_SHOWN = 8  # groups; a wider table would wrap in a terminal
_TRAITS_SHOWN = 6  # communities; so that a summary fits on a screen
_BIC = "the Bayesian information criterion (Schwarz 1978)"
_HELD_OUT = "the likelihood of held-out pairs of nodes"


@with_shared_parameters
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FittedResult(Result):
    """Communities that come with a fitted model, which can be sampled, checked and asked for likely ties.

    Attributes
    ----------
    $result_attributes $fitted_attributes

    Examples
    --------
    >>> import factions as fx
    >>> result = fx.sbm(fx.example("karate"), k=2)
    >>> isinstance(result, fx.FittedResult), result.model.sample().n_nodes
    (True, 34)
    """

    _references: ClassVar[Mapping[str, str]] = {
        "Schwarz 1978": "Schwarz, G. (1978). Estimating the dimension of a model. "
        "Annals of Statistics, 6(2), 461-464.",
        "Newman & Clauset 2016": "Newman, M. E. J., & Clauset, A. (2016). Structure and inference in annotated "
        "networks. Nature Communications, 7, 11863.",
    }
    _evidence_words: ClassVar[str] = _BIC
    _evidence_column: ClassVar[str | None] = None  # in `.selection`

    options: FitOptions
    converged: Annotated[bool, "converged"]
    tried: Annotated[pd.DataFrame, "tried"]
    chosen_by: Annotated[Rule | None, "chosen_by"] = None
    guided_k: Annotated[int | None, "guided_k"] = None
    trust: Annotated[Floats | None, "trust"] = None
    prior_notes: Annotated[tuple[str, ...], "prior_notes"] = ()
    small_world: Annotated[Mapping[str, float] | None, "small_world"] = None

    def _check(self) -> None:
        if isinstance(self.options.k, tuple):
            side_counts(self.options.k, self._observed.side_sizes)
        else:
            group_counts(self.options.k, self.graph.n_nodes)
        require(isinstance(self.options.prior, Prior | None) and self.tried["k"].dtype.kind == "i")
        require(len(self.tried) and (self.guided_k is None or self.guided_k > 0))
        require(self.small_world is None or set(self.small_world) == {"clustering", "modularity", "drawn"})
        require_numbers(self.trust, (len(self.options.attribute_sets.get("attributes", ())),), 0, 1)
        super()._check()

    def _cut_short(self) -> Self:
        return replace(self, converged=False, timed_out=True)

    @property
    def _k_to_repeat(self) -> int:
        return self.k

    def _options_to_repeat(self, graph: Graph) -> FitOptions:
        k = self.options.k if isinstance(self.options.k, tuple) else self.guided_k or self._k_to_repeat
        return replace(self.options, k=k, criterion="auto", start=False)

    @property
    @abstractmethod
    def model(self) -> Model:
        """The fitted distribution, a `factions.models.Model`."""

    def edge_probability(self, pairs: Any) -> Floats:
        """Give the chance of a tie in each pair under `model`, from its first node to its second.

        Parameters
        ----------
        pairs : iterable of pairs, or DataFrame
            Ids of the network's nodes.

        Returns
        -------
        numpy.ndarray
            A probability for each pair, in their order. It is above 0 for every pair that can be tied.

        Examples
        --------
        >>> import factions as fx
        >>> near, far = fx.communities(fx.example("karate")).edge_probability([(0, 1), (16, 26)])
        >>> bool(near > far > 0)
        True
        """
        return self.model.edge_probability(pairs)

    @abstractmethod
    def _place(self, newcomers: Newcomers) -> Floats:
        """New nodes by communities."""

    def predict(self, ties: Any, attributes: Any = None, **reading: Any) -> pd.DataFrame:
        """Give the memberships of new nodes from their ties. The fit stays as it is.

        Parameters
        ----------
        ties : Graph, path, table or list of pairs
            Anything that `read` takes, with all the ties of the new nodes: a pair that is not listed has no tie.
            An id that the fit lacks is a new node. Ties between two of the fit's nodes are not used.
        attributes : DataFrame, path or matrix, optional
            For a fit that attributes informed, those of the new nodes: a table by node, or a matrix with a row for
            each row of the answer. By default, any that came with the ties, as by `nodes=`.
        **reading
            Options of `read`. By default the ties have the direction and the sides of the fit's network.

        Returns
        -------
        pandas.DataFrame
            New nodes by communities, with the columns of `membership`.

        Raises
        ------
        InputError
            If no node is new, if no path of ties leads from a new node to a known one, or if the model could
            not give a tie: for its count, its sign, its layer or its sides.

        Examples
        --------
        >>> import factions as fx
        >>> result = fx.communities(fx.example("karate"))
        >>> placed = result.predict([("ann", 0), ("ann", 1), ("ann", 3)])
        >>> bool(placed.loc["ann"].idxmax() == result.labels[0])
        True
        """
        newcomers = read_newcomers(ties, self.graph, reading)
        shape = len(newcomers.ids), self.k
        require_memory(32.0 * shape[0] * shape[1], "The table of memberships", "Place fewer nodes at once.")
        if attributes is not None and self.trust is None:
            raise InputError("The fit was made without attributes, so it cannot use any.")
        if self._trusted:
            newcomers = replace(newcomers, odds=self._odds_of_new(newcomers, attributes))
        matrix = self._place(newcomers) if self.k else np.zeros(shape)
        return pd.DataFrame(matrix, newcomers.ids.rename("node"), list(self.names), copy=False)

    @cached_property
    def _trusted(self) -> list[tuple[Attribute, float]]:
        attributes = self.options.attribute_sets.get("attributes", ())
        pairs = zip(attributes, () if self.trust is None else self.trust.tolist(), strict=False)
        return [(attribute, trust) for attribute, trust in pairs if trust]

    def _attribute_odds(self) -> Floats:
        """Nodes by communities: what the attributes add to each log-probability."""
        members = self._membership_matrix()
        return sum((trust * Tokens(known).scores(members) for known, trust in self._trusted), 0 * members)

    def _odds_of_new(self, newcomers: Newcomers, attributes: Any) -> Floats:
        """An attribute that the new nodes lack is missing for them."""
        fitted, members = self.options.attribute_sets["attributes"], self._membership_matrix()
        new = attributes_of_new(attributes, fitted, newcomers.given, newcomers.position - self.graph.n_nodes)
        odds = np.zeros((len(newcomers.ids), self.k))
        for known, trust in self._trusted:
            odds += trust * Tokens(known).scores_of(new[known.name], members) if known.name in new else 0.0
        return odds

    @property
    def attribute_trust(self) -> pd.DataFrame:
        """A DataFrame with a row for each of `attributes=`: its `kind`, and its `trust` from 0 (ignored) to 1.

        At 1, what its values say of a node's group is taken at face value. Attributes that repeat each other
        share their trust. It is empty for a fit without attributes.
        """
        known = list(self.options.attribute_sets.get("attributes", ()))
        columns = {"attribute": [each.name for each in known], "kind": [each.kind for each in known]}
        return pd.DataFrame(columns | {"trust": () if self.trust is None else self.trust})

    @property
    def traits(self) -> pd.DataFrame:
        """A DataFrame of the values of trusted attributes that mark each `community`, the clearest first.

        It has the `attribute`, the `value` (a category or a feature), its share or mean `in_group` and
        `elsewhere`, and the gap between them in standard errors, `z`.
        """
        members = incidence(*self._members[:2], self.graph.n_nodes, self.k)
        table = traits([attribute for attribute, _ in self._trusted], members)
        return table.assign(community=as_index(self.names).take(table["community"]))

    @cached_property
    def _observed(self) -> Observed:
        return observe(self.graph)

    @cached_property
    def log_likelihood(self) -> float:
        """The log-likelihood of the observed pairs under `model`, a float in nats."""
        return self.model._log_likelihood(self._observed)

    @property
    def _n_columns(self) -> int:
        """The number of groups that were fitted."""
        return self.k

    @property
    @abstractmethod
    def _n_parameters(self) -> int: ...

    @property
    def bic(self) -> float:
        """The BIC, a float: 2 ln L less the number of parameters times ln m, for m ties. Higher is better."""
        return 2 * self.log_likelihood - self._n_parameters * math.log(max(self._observed.n_edges, 2))

    @property
    def _merits(self) -> tuple[float, float]:
        """For the chooser of k: the evidence in nats, and the BIC."""
        return self.bic / 2, self.bic

    @property
    def selection(self) -> pd.DataFrame:
        """A DataFrame with a row for each k that was tried, and the criteria by which it was judged."""
        return self.tried.copy()

    def _figures(self) -> dict[str, Any]:
        return {
            "log_likelihood": self.log_likelihood,
            "converged": self.converged,
            "timed_out": self.timed_out,
            "selection": self.selection,
        } | ({} if self.trust is None else {"attribute_trust": self.attribute_trust, "traits": self.traits})

    def _lead(self) -> list[str]:
        lines, prior = super()._lead(), self.options.prior
        if self._trusted:
            names = listed([attribute.name for attribute, _ in self._trusted])
            lines.append(f"Beside the ties, these attributes helped to place the nodes: {names}.")
        elif self.trust is not None:
            lines.append("The attributes did not help to place the nodes, so only the ties did.")
        if prior is not None and any(prior.described()):
            lines.append("The answer rests on what you said you knew, as well as on the ties.")
        if self.small_world is not None:
            lines.append(
                "The groups may have no real borders: ties among friends of friends could mimic them."
            )
        return lines

    def _given_lines(self) -> list[str]:
        lines, prior, data = [], self.options.prior, self._observed
        if prior is not None and (stated := list(prior.described())):
            lines.append(f"The prior, which is what you stated beforehand, covers {series(stated)}.")
        if self.trust is not None:
            attributes = self.options.attribute_sets["attributes"]
            lines += [
                *trust_lines(attributes, self.trust),
                *trait_lines(self.traits, attributes, _TRAITS_SHOWN),
            ]
        if self.chosen_by not in (None, "guarded"):
            basis = {"bic": "the BIC", "cv": "held-out pairs"}.get(
                self.chosen_by, "how well the ties support it"
            )
            lines.append(
                f"The number of groups was chosen by {basis}, among {counted(len(self.tried), 'value')}."
            )
        if self.graph.unobserved:
            pairs, ties = (
                counted(data.n_unobserved_pairs, "unobserved pair"),
                self.graph.n_edges - data.n_edges,
            )
            lines.append(f"Left out {pairs}, {ties:,} of them with a recorded tie.")
        return lines

    def _choice_of_k(self, own_rule: str) -> str:
        """For the methods paragraph. `own_rule` is what the method's search goes by."""
        k, prior = self.options.k, self.options.prior
        if isinstance(k, tuple):
            return f"The numbers of groups on the two sides were fixed at {k[0]:,} and {k[1]:,}."
        if (fixed := only_value(k)) is not None:
            return f"The number of groups was fixed at {fixed:,}."
        guarded = (
            f"{_BIC}, among values up to the smallest within one standard error of the best on {_HELD_OUT}"
        )
        rules = {None: own_rule, "bic": _BIC, "cv": _HELD_OUT, "guarded": guarded}
        rule = rules.get(self.chosen_by, self._evidence_words)
        if self.chosen_by and prior is not None and prior.k_weights:
            rule += f", combined with prior weights on the values {listed(sorted(prior.k_weights))}"
        at_top = isinstance(k, range) and self.k == max(k) < self.graph.n_nodes
        edge = "; the choice fell on the largest value allowed" * at_top
        return f"The number of groups was chosen{range_in_words(k)} by {rule}{edge}."

    def _outcome(self) -> str:
        return counted(self.k, "group")

    def _account_of_search(self) -> Iterator[str]:
        """The sentences with which every model's account ends."""
        options, data = self.options, self._observed
        if self.graph.unobserved:
            yield f"We left {counted(data.n_unobserved_pairs, 'unobserved pair')} out of the likelihood."
            if silent := int((data.receives & ~data.sends).sum()):
                yield (
                    f"Ties from {counted(silent, 'non-respondent')} were treated as unknown, not as absent, "
                    "and ties to them were kept."
                )
        if options.prior is not None and (parts := list(options.prior.described())):
            yield f"Prior knowledge was supplied on {series(parts)}."
        if self.trust is not None:
            used = [f"{shown(attribute.name)} ({trust:.2f})" for attribute, trust in self._trusted]
            yield (
                f"Node attributes ({listed(self.options.attribute_sets['attributes'].names)}) could set each node's "
                "prior over the groups, each with a weight learned from the ties (Newman & Clauset 2016); "
                + (f"the weights above zero were for {series(used)}." if used else "none had any weight.")
            )
        if self.guided_k is not None:
            known = ["under the prior"] * (options.prior is not None) + ["with the attributes"] * bool(
                self._trusted
            )
            yield f"The model was first fitted freely, and then refitted {series(known)}."
        if options.start:
            yield "The search began from groups that we supplied."
        if options.restarts is None:
            yield "The number of restarts was the software's default for a network of this size."
        elif options.restarts == 1:
            yield "One search was run, without restarts."
        else:
            yield f"The best of {options.restarts:,} restarts was kept."
        yield f"The fit {'converged' if self.converged else 'did not converge'}, and gave {self._outcome()}."

    def _doubts(self) -> list[str]:
        doubts, allowed = list(self.prior_notes), self.options.k
        if self.timed_out:
            doubts.append(
                "The fit did not converge on an answer: the time limit stopped it, and this is the best so far."
            )
        elif not self.converged:
            doubts.append("The fit did not converge on an answer: it was still improving when it stopped.")
        if isinstance(allowed, range) and len(allowed) > 1:
            at_top = self.k == max(allowed) < self.graph.n_nodes
            if at_top or self.k == min(allowed) > 1:
                beyond = "larger" if at_top else "smaller"
                doubts.append(
                    f"The best number of groups is at the edge of the range given: a {beyond} one may fit better."
                )
        elif self.chosen_by == "guarded" and 1 < self.k == self.tried["k"].max() < self.graph.n_nodes:
            doubts.append(
                "The best number of groups is the most that was tried: give a range of k to try more."
            )
        if self.small_world is not None:
            doubts.append(
                "Closed triangles alone (friends of friends being tied) could give groups this strong, so they may "
                "be patches of a continuum. Networks drawn without groups, but with as many ties at each node and "
                "as large a share of triangles closed ({clustering:.2f}), have a modularity of {drawn:.2f} against "
                "{modularity:.2f} here.".format(**self.small_world)
            )
        return doubts
