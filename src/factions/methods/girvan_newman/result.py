"""The result of Girvan-Newman: the removals, and one cut of the dendrogram that they make."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from factions.base.arrays import Floats, Ints, largest_first
from factions.base.errors import InputError, group_counts
from factions.base.words import counted
from factions.fitting.result import Result
from factions.graph.graph import Graph
from factions.methods.girvan_newman.dendrogram import Dendrogram, build_dendrogram
from factions.methods.girvan_newman.scores import rounded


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


@dataclass(frozen=True, eq=False, repr=False)
class GirvanNewmanResult(Result):
    removed_edges: Ints
    removed_betweenness: Floats
    n_groups: int
    places: Ints | None = None  # of the communities, taken largest first
    timed_out: bool = False

    @property
    def converged(self) -> bool:
        """False if the time limit stopped the removals."""
        return not self.timed_out

    @property
    def _strengths(self) -> Floats | None:
        return strengths_beside(self.graph, self.settings["length"])

    @cached_property
    def _dendrogram(self) -> Dendrogram:
        return build_dendrogram(self.graph, self._strengths, self.removed_edges)

    @cached_property
    def _strongest(self) -> Ints:
        labels = largest_first(self._dendrogram.labels(self.n_groups))
        return labels if self.places is None else self.places[labels]

    def _reordered(self, order: Ints, names: tuple[Any, ...]) -> Self:
        places = np.argsort(order)
        return replace(self, places=places if self.places is None else places[self.places], group_names=names)

    @property
    def modularity(self) -> float:
        """Of these communities, using strengths and direction. NaN if the graph has no edges."""
        return float(self._dendrogram.modularity_at(self.n_groups))

    @property
    def removals(self) -> pd.DataFrame:
        """Edges in the order removed. With strengths, `score` is betweenness over strength."""
        betweenness = rounded(self.removed_betweenness, 12)
        table = self.graph.edge_table(self.removed_edges, betweenness=betweenness)
        if self._strengths is not None:
            table["score"] = betweenness / self._strengths[self.removed_edges]
        return table

    @property
    def cuts(self) -> pd.DataFrame:
        """Every cut that was reached: k, the removals that it took, and its modularity."""
        tree = self._dendrogram
        counts = np.arange(tree.fewest, tree.most + 1)
        removals = [tree.removals_for(k) for k in counts.tolist()]
        return pd.DataFrame({"k": counts, "removals": removals, "modularity": tree.modularity_at(counts)})

    def _stopped_early(self) -> InputError:
        return InputError(
            f"The run stopped at {counted(self._dendrogram.most, 'community', 'communities')}. For the whole "
            'dendrogram, run it with k="auto" and no threshold, max_removals or time limit.'
        )

    def cut(self, k: int | range | str) -> "GirvanNewmanResult":
        """The same dendrogram cut into k communities, without running anything again."""
        allowed = group_counts(k, self.graph.n_nodes)
        if (
            allowed is not None
            and reachable_counts(allowed, self._dendrogram.fewest)[0] > self._dendrogram.most
        ):
            raise self._stopped_early()
        n_groups = best_cut(self._dendrogram, allowed)
        return replace(
            self, settings={**self.settings, "cut": k}, n_groups=n_groups, places=None, group_names=None
        )

    @property
    def linkage(self) -> Floats:
        """The whole dendrogram for `scipy.cluster.hierarchy`. Leaf i is `graph.nodes[i]`."""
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
        k, threshold = self.settings.get("cut", self.settings["k"]), self.settings["threshold"]
        if isinstance(k, int) and k == self.k:
            return "as asked"
        if self.timed_out:
            return "the best cut before the time limit"
        if isinstance(k, range) and self.k in k:
            return f"the highest modularity for k from {min(k)} to {max(k)}"
        if "cut" not in self.settings and len(self.removed_edges) == self.settings["max_removals"]:
            return "where max_removals stopped the run"
        if "cut" not in self.settings and threshold is not None:
            return f"once every edge scoring {threshold:g} or more was gone"
        return "the cut of highest modularity" if self.graph.n_edges else "one for each node"

    def _findings(self) -> list[str]:
        length, graph = self.settings["length"], self.graph
        how = "rescoring after each removal" if self.settings["recompute"] else "scoring once"
        paths = "hops" if length is None else f"'{length}'"
        lines = [f"Girvan-Newman, {how}, with paths measured by {paths}."]
        if self._strengths is not None:
            lines.append("Weights are strengths: edges went by betweenness divided by weight.")
        if graph.directed:
            lines.append("Paths follow direction; a community is a piece connected in either direction.")
        lines.append(f"Found {counted(self.k, 'community', 'communities')}: {self._why_this_cut()}.")
        if not graph.n_edges:
            return [*lines, "Modularity is undefined, because the network has no edges."]
        removals = self._dendrogram.removals_for(self.k)
        basis = f"from the first {counted(removals, 'removal')}" if removals else "with no edge removed"
        return [*lines, f"Modularity {self.modularity:.4f}, {basis}."]

    @cached_property
    def _against_chance(self) -> str:
        from factions.methods.girvan_newman.chance import chance_modularity

        chance = chance_modularity(self.graph, self._strengths, self.settings["seed"])
        evidence = (
            f"Random graphs with the same degrees reach a modularity of about {chance.mean:.2f}, "
            f"and seldom over {chance.ceiling:.2f} ({chance.copies} tried)"
        )
        if self.modularity > chance.ceiling + 1e-9:
            return f"{evidence}: these communities are stronger than chance."
        return f"{evidence}: chance does as well, so this cut is no evidence of real groups."

    def _doubts(self) -> list[str]:
        removals = counted(len(self.removed_edges), "removal")
        doubts = [f"The run is incomplete: the time limit stopped it after {removals}."] * self.timed_out
        if self.k == 1 or not self.graph.n_edges:
            return doubts
        doubts.append(self._against_chance)
        if alone := int((np.bincount(self._strongest) == 1).sum()):
            doubts.append(
                f"{alone:,} of the communities {'is a single node' if alone == 1 else 'are single nodes'}."
            )
        return doubts
