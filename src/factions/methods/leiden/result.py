"""The result of the Leiden algorithm."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np

from factions.base.arrays import Ints
from factions.base.docstrings import with_shared_parameters
from factions.base.records import require, require_positions
from factions.base.words import counted
from factions.fitting import references
from factions.fitting.chance import Chance, against_chance, as_recorded, chance_modularity, level_of
from factions.fitting.multilevel.objectives import modularity
from factions.fitting.result import Result
from factions.methods.leiden.options import LeidenOptions

_REFERENCES = {
    **references.MODULARITY,
    **references.LEIDEN,
    "Barber 2007": "Barber, M. J. (2007). Modularity and community detection in bipartite networks. "
    "Physical Review E, 76, 066102.",
}


@with_shared_parameters
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LeidenResult(Result):
    """Connected communities of high modularity, as `leiden` finds them.

    Attributes
    ----------
    group_of : numpy.ndarray
        The position of each node's community, in the order of `graph.nodes`.
    $result_attributes

    References
    ----------
    Traag, Waltman & van Eck (2019), From Louvain to Leiden: guaranteeing well-connected communities.

    Examples
    --------
    >>> import factions as fx
    >>> round(fx.leiden(fx.example("karate")).modularity, 3)
    0.42
    """

    _references = _REFERENCES

    options: LeidenOptions
    group_of: Annotated[Ints, "group_of"]

    def _check(self) -> None:
        require_positions(self.group_of, self.graph.n_nodes, self.graph.n_nodes)
        require(np.bincount(self.group_of).all())
        self.graph.strengths("Leiden")
        super()._check()

    @property
    def _strongest(self) -> Ints:
        return self.group_of

    def _reordered(self, order: Ints) -> Self:
        return replace(self, group_of=np.argsort(order)[self.group_of])

    @property
    def converged(self) -> bool:
        """True unless the time limit stopped the search."""
        return not self.timed_out

    @cached_property
    def modularity(self) -> float:
        """A float, at the resolution that was asked for. It uses strengths, direction and sides. NaN without edges."""
        return modularity(level_of(as_recorded(self.graph)), self.group_of, self.options.resolution)

    def _facts(self) -> list[tuple[str, str]]:
        return [] if math.isnan(self.modularity) else [("modularity", f"{self.modularity:.3f}")]

    def _figures(self) -> dict[str, Any]:
        return {"modularity": self.modularity, "converged": self.converged, "timed_out": self.timed_out}

    def _answer(self) -> list[str]:
        found = f"Found {counted(self.k, *self._called)}"
        if self.k == 1 or not self.graph.n_edges:
            return [f"{found}."]
        return [
            f"{found} of closely tied nodes. {against_chance(self._chance.is_beaten_by(self.modularity))}"
        ]

    def _findings(self) -> list[str]:
        graph, lines = (
            self.graph,
            [
                "The method is Leiden, which seeks the highest modularity. Its resolution was "
                f"{self.options.resolution:g}; a higher one gives smaller communities."
            ],
        )
        remarks = {
            "Weights are strengths.": graph.weighted,
            "Chance keeps each node's ties sent and received.": graph.directed and graph.side_of is None,
            "Chance ties only one side to the other.": graph.side_of is not None,
            "Unobserved pairs without a recorded tie count as untied.": bool(graph.unobserved),
        }
        quality = (
            f"Modularity {self.modularity:.4f}" if graph.n_edges else "Modularity is undefined without edges"
        )
        return [*lines, *filter(remarks.get, remarks), f"{quality}."]

    @cached_property
    def _chance(self) -> Chance:
        return chance_modularity(as_recorded(self.graph), self.seed, self.options.resolution, iterations=4)

    def _doubts(self) -> list[str]:
        doubts = ["The time limit stopped the search, and this is the best so far."] * self.timed_out
        if self.k > 1 and self.graph.n_edges:
            doubts.append(self._chance.verdict(self.modularity, "this grouping"))
        if alone := int((np.bincount(self.group_of) == 1).sum()):
            doubts.append(
                f"{alone:,} of the communities {'is a single node' if alone == 1 else 'are single nodes'}."
            )
        return doubts

    def _account(self) -> Iterator[str]:
        graph = self.graph
        cited = "Leicht & Newman 2008" if graph.directed else "Newman & Girvan 2004"
        yield (
            "Communities were found with the Leiden algorithm (Traag et al. 2019), maximising modularity "
            f"({cited if graph.side_of is None else 'Barber 2007'}) at a resolution of {self.options.resolution:g}."
        )
        if graph.weighted:
            yield "Weights were taken as strengths."
        if graph.unobserved:
            yield "The method cannot leave out unobserved pairs, so those without a recorded tie counted as untied."
        quality = f", with a modularity of {self.modularity:.3f}" if graph.n_edges else ""
        yield f"This gave {counted(self.k, 'community', 'communities')}{quality}."
