"""The result of Girvan-Newman: the removals, and one cut of the dendrogram that they make."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd

from factions.base.arrays import Floats, Ints, largest_first
from factions.base.docstrings import with_shared_parameters
from factions.base.errors import InputError, group_counts
from factions.base.records import require, require_numbers, require_positions
from factions.base.words import counted, shown
from factions.fitting import references
from factions.fitting.chance import Chance, against_chance, as_recorded, chance_modularity
from factions.fitting.dendrogram import Dendrogram, build_dendrogram
from factions.fitting.options import GroupCount
from factions.fitting.result import Result, only_value, range_in_words
from factions.graph.graph import Graph
from factions.graph.overlaps import incidence
from factions.methods.girvan_newman.options import GirvanNewmanOptions
from factions.methods.girvan_newman.scores import rounded

_DIGITS = 12  # a judgement: enough to tell scores apart, and few enough to hide rounding error
_REFERENCES = {
    "Brandes 2001": "Brandes, U. (2001). A faster algorithm for betweenness centrality. "
    "Journal of Mathematical Sociology, 25(2), 163-177.",
    "Girvan & Newman 2002": "Girvan, M., & Newman, M. E. J. (2002). Community structure in social and "
    "biological networks. Proceedings of the National Academy of Sciences, 99(12), 7821-7826.",
    **references.MODULARITY,
    "Leskovec et al. 2014": "Leskovec, J., Rajaraman, A., & Ullman, J. D. (2014). "
    "Mining of Massive Datasets (2nd ed.), chapter 10. Cambridge University Press.",
    "Newman 2004": "Newman, M. E. J. (2004). Analysis of weighted networks. Physical Review E, 70, 056131.",
}


def strengths_beside(graph: Graph, length: str | None) -> Floats | None:
    """A column that is the length is never also the weight."""
    return None if graph.is_weight(length) else graph.strengths("Girvan-Newman")


def reachable_counts(allowed: range, components: int) -> range:
    if allowed[-1] < components:
        raise InputError(
            f"k = {allowed[-1]} is impossible: the network already has {components:,} components. "
            f"Choose k of at least {components}."
        )
    return allowed[next(place for place, k in enumerate(allowed) if k >= components) :]


def best_cut(dendrogram: Dendrogram, allowed: range | None) -> int:
    """The allowed number of communities with the highest modularity; the fewest, if several tie."""
    counts = np.arange(dendrogram.fewest, dendrogram.most + 1)
    if allowed is not None:
        counts = counts[np.isin(counts, allowed)]
    return int(counts[np.argmax(dendrogram.modularity_at(counts))]) if len(counts) else dendrogram.most


@with_shared_parameters
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GirvanNewmanResult(Result):
    """The removals of the Girvan-Newman method, and one cut of the dendrogram that they make.

    Attributes
    ----------
    removed_edges, removed_betweenness : numpy.ndarray
        In the order of removal: each edge's position in the graph as searched, and its betweenness. See `removals`.
    n_groups : int
        The number of communities at this cut.
    places : numpy.ndarray or None
        After an alignment, the position of each community, taken largest first.
    recut : int, range, "auto" or None
        What `cut` was given, if this result came from it.
    $result_attributes

    References
    ----------
    Girvan & Newman (2002), Community structure in social and biological networks.

    Examples
    --------
    >>> import factions as fx
    >>> result = fx.girvan_newman(fx.example("karate"))
    >>> result.k, round(result.modularity, 3)
    (5, 0.401)
    """

    _references = _REFERENCES

    options: GirvanNewmanOptions
    removed_edges: Annotated[Ints, "removed_edges"]
    removed_betweenness: Annotated[Floats, "removed_betweenness"]
    n_groups: Annotated[int, "n_groups"]
    places: Annotated[Ints | None, "places"] = None
    recut: Annotated[GroupCount | None, "recut"] = None

    def _check(self) -> None:
        for k in (self.options.k, self.recut or "auto"):
            group_counts(k, self.graph.n_nodes)
        require_positions(self.removed_edges, len(self.removed_edges), self._network.n_edges, distinct=True)
        require_numbers(self.removed_betweenness, self.removed_edges.shape)
        require(self._dendrogram.fewest <= self.n_groups <= self._dendrogram.most)
        if self.places is not None:
            require_positions(self.places, self.n_groups, self.n_groups, distinct=True)
        super()._check()

    def _cut_short(self) -> Self:
        return self  # the run itself knows whether any removal was left undone

    def _options_to_repeat(self, graph: Graph) -> GirvanNewmanOptions:
        """A component that holds the bulk of no community would count as one, so k grows by each."""
        count = int(graph.components.max()) + 1
        shared = incidence(self._strongest, graph.components, self.k, count)
        n_fragments = count - len(np.unique(shared.argmax(axis=1)))
        return replace(self.options, k=self.k + n_fragments, threshold=None, max_removals=None)

    def _adjustments(self) -> dict[str, Any]:
        return {} if self.recut is None else {"cut": self.recut}

    def _facts(self) -> list[tuple[str, str]]:
        return [("modularity", f"{self.modularity:.3f}")] * (self.graph.n_edges > 0)

    @property
    def converged(self) -> bool:
        """True unless the time limit stopped the removals."""
        return not self.timed_out

    @cached_property
    def _network(self) -> Graph:
        """The graph whose edges were removed."""
        return self.graph if self.options.directed else self.graph.undirected()

    @property
    def _strengths(self) -> Floats | None:
        return strengths_beside(self._network, self.options.length)

    @cached_property
    def _dendrogram(self) -> Dendrogram:
        return build_dendrogram(self._network, self._strengths, self.removed_edges)

    @cached_property
    def _strongest(self) -> Ints:
        labels = largest_first(self._dendrogram.labels(self.n_groups))
        return labels if self.places is None else self.places[labels]

    def _reordered(self, order: Ints) -> Self:
        places = np.argsort(order)
        return replace(self, places=places if self.places is None else places[self.places])

    @property
    def modularity(self) -> float:
        """A float that uses strengths, and direction if paths did. NaN without edges."""
        return float(self._dendrogram.modularity_at(self.n_groups))

    @property
    def removals(self) -> pd.DataFrame:
        """A DataFrame of the edges in the order removed, with their `betweenness`.

        With strengths it also has `score`, which is betweenness over strength.
        """
        betweenness = rounded(self.removed_betweenness, _DIGITS)
        table = self._network.edge_table(self.removed_edges, betweenness=betweenness)
        if self._strengths is not None:
            table["score"] = betweenness / self._strengths[self.removed_edges]
        return table

    @property
    def cuts(self) -> pd.DataFrame:
        """A DataFrame of every cut that was reached: `k`, the `removals` that it took, and its `modularity`."""
        tree = self._dendrogram
        counts = np.arange(tree.fewest, tree.most + 1)
        removals = [tree.removals_for(k) for k in counts.tolist()]
        return pd.DataFrame({"k": counts, "removals": removals, "modularity": tree.modularity_at(counts)})

    def _stopped_early(self) -> InputError:
        return InputError(
            f"The run stopped at {counted(self._dendrogram.most, 'community', 'communities')}. For the whole "
            'dendrogram, run it with k="auto" and no threshold, max_removals or time limit.'
        )

    def cut(self, k: GroupCount) -> "GirvanNewmanResult":
        """Cut the same dendrogram elsewhere, without running anything again.

        Parameters
        ----------
        k : int, range or "auto"
            The number of communities, or the values among which to take the highest modularity. A run that
            stopped early can be cut only as far as it went.

        Returns
        -------
        GirvanNewmanResult
            A copy with the new communities. If they differ, it is without the names of any alignment.

        Examples
        --------
        >>> import factions as fx
        >>> result = fx.girvan_newman(fx.example("textbook"))
        >>> [sorted(group) for group in result.cut(2).communities]
        [['D', 'E', 'F', 'G'], ['A', 'B', 'C']]
        """
        allowed = group_counts(k, self.graph.n_nodes)
        if (
            allowed is not None
            and reachable_counts(allowed, self._dendrogram.fewest)[0] > self._dendrogram.most
        ):
            raise self._stopped_early()
        n_groups = best_cut(self._dendrogram, allowed)
        cut = replace(self, recut=int(k) if isinstance(k, np.integer) else k, n_groups=n_groups)
        is_same = n_groups == self.n_groups
        return cut if is_same else replace(cut, places=None, group_names=None, group_numbers=None)

    @property
    def linkage(self) -> Floats:
        """The whole dendrogram, as an array for `scipy.cluster.hierarchy`. Leaf i is `graph.nodes[i]`.

        A join's height is its rank. A run that stopped early has no linkage.
        """
        if self._dendrogram.most < self.graph.n_nodes:
            raise self._stopped_early()
        return self._dendrogram.linkage()

    def _figures(self) -> dict[str, Any]:
        return {
            "modularity": self.modularity,
            "n_removals": len(self.removed_edges),
            "converged": self.converged,
            "timed_out": self.timed_out,
        }

    def _why_this_cut(self) -> str:
        k, threshold = self.recut or self.options.k, self.options.threshold
        if isinstance(k, int) and k == self.k:
            return "as asked"
        if self.timed_out:
            return "the best cut before the time limit"
        if isinstance(k, range) and self.k in k:
            return f"the highest modularity for k from {min(k)} to {max(k)}"
        if self.recut is None and len(self.removed_edges) == self.options.max_removals:
            return "where the limit on removals stopped the run"
        if self.recut is None and threshold is not None:
            return f"once every edge scoring {threshold:g} or more was gone"
        return "the cut of highest modularity" if self.graph.n_edges else "one for each node"

    def _answer(self) -> list[str]:
        found = f"Found {counted(self.k, *self._called)}"
        if self.k == 1 or not self.graph.n_edges:
            return [f"{found}."]
        chance = against_chance(self._chance.is_beaten_by(self.modularity))
        return [f"{found}, by cutting the ties that bridge them. {chance}"]

    def _findings(self) -> list[str]:
        length, graph = self.options.length, self.graph
        how = "rescoring after each removal" if self.options.recompute else "scoring once"
        paths = "their steps" if length is None else f"'{length}'"
        lines = [
            "The method is Girvan-Newman, which removes the edges that most shortest paths cross (those of highest "
            f"betweenness), {how}. Paths were measured by {paths}."
        ]
        if self._strengths is not None:
            lines.append("Weights are strengths: edges went by betweenness divided by weight.")
        if self.options.directed:
            lines.append("Paths follow direction; a community is a piece connected in either direction.")
        elif graph.directed:
            lines.append("Direction was set aside; directed=True (--follow-arcs) makes paths follow it.")
        lines.append(f"Cut at {counted(self.k, *self._called)}: {self._why_this_cut()}.")
        if not graph.n_edges:
            return [*lines, "Modularity is undefined, because the network has no edges."]
        removals = self._dendrogram.removals_for(self.k)
        basis = f"from the first {counted(removals, 'removal')}" if removals else "with no edge removed"
        return [*lines, f"Modularity {self.modularity:.4f}, {basis}."]

    @cached_property
    def _chance(self) -> Chance:
        """Leiden usually scores a little above Girvan-Newman, so the comparison errs towards doubt."""
        ties = replace(as_recorded(self._network), weights=self._strengths)
        return chance_modularity(ties, self.seed)

    def _doubts(self) -> list[str]:
        removals = counted(len(self.removed_edges), "removal")
        doubts = [f"The run is incomplete: the time limit stopped it after {removals}."] * self.timed_out
        if self.k == 1 or not self.graph.n_edges:
            return doubts
        doubts.append(self._chance.verdict(self.modularity, "this cut"))
        if alone := int((np.bincount(self._strongest) == 1).sum()):
            doubts.append(
                f"{alone:,} of the communities {'is a single node' if alone == 1 else 'are single nodes'}."
            )
        return doubts

    def _where_cut(self) -> str:
        k, is_recut = self.recut or self.options.k, self.recut is not None
        if only_value(k) == self.k:
            return "The number of communities was specified, not estimated."
        if not self.graph.n_edges:
            return "Without edges, each node is a community."
        stopped = len(self.removed_edges) == self.options.max_removals
        if stopped and not is_recut and not (isinstance(k, range) and self.k in k):
            return f"Removal stopped at a set limit of {counted(len(self.removed_edges), 'edge')}."
        if k == "auto" and not is_recut and self.options.threshold is not None:
            return f"Removal stopped once no edge scored {self.options.threshold:g} or more."
        if k == "auto" and not is_recut and self.options.max_removals is not None:
            return "Removal went on until no edge was left."
        tree = self._dendrogram
        among = range_in_words(k) or range_in_words(range(tree.fewest, tree.most + 1)) * (
            tree.most < self.graph.n_nodes
        )
        among = among and f" among those reached with{among} communities"
        return f"We took the cut of highest modularity{among}."

    def _account(self) -> Iterator[str]:
        graph = self.graph
        how = (
            "recomputed after each removal"
            if self.options.recompute
            else "computed once (Leskovec et al. 2014)"
        )
        yield (
            "Communities were found with the Girvan-Newman method (Girvan & Newman 2002), removing edges in "
            f"falling order of betweenness (Brandes 2001), which was {how}."
        )
        length = "their number of edges" if self.options.length is None else f"'{shown(self.options.length)}'"
        yield f"Paths were measured by {length}."
        if self._strengths is not None:
            yield "Weights were taken as strengths: each edge's betweenness was divided by its weight (Newman 2004)."
        if self.options.directed:
            yield "Paths followed the direction of edges, and communities were the weakly connected components."
        elif graph.directed:
            yield "Direction was not used: a tie either way linked a pair."
        if graph.unobserved:
            yield "The method cannot leave out unobserved pairs, so those without a recorded tie counted as untied."
        yield self._where_cut()
        cited = "Leicht & Newman 2008" if self.options.directed else "Newman & Girvan 2004"
        quality = f", with a modularity ({cited}) of {self.modularity:.3f}" if graph.n_edges else ""
        yield f"This gave {counted(self.k, 'community', 'communities')}{quality}."
