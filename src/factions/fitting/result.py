"""What the result of every fitted model adds."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from factions.core.observed import Observed, observe
from factions.core.result import Result
from factions.core.words import counted
from factions.models.base import Model


@dataclass(frozen=True, eq=False, repr=False)
class FittedResult(Result):
    converged: bool
    tried: pd.DataFrame

    @property
    @abstractmethod
    def model(self) -> Model:
        """The fitted distribution."""

    @cached_property
    def _observed(self) -> Observed:
        return observe(self.graph)

    @cached_property
    def log_likelihood(self) -> float:
        """Of the observed pairs under `.model`, in nats."""
        return self.model._log_likelihood(self._observed)

    @property
    def selection(self) -> pd.DataFrame:
        """A row for each k that was tried."""
        return self.tried.copy()

    def _figures(self) -> dict[str, Any]:
        return {
            "log_likelihood": self.log_likelihood,
            "converged": self.converged,
            "selection": self.selection,
        }

    def _unobserved_lines(self) -> list[str]:
        if not self.graph.unobserved:
            return []
        n_nodes = self.graph.n_nodes
        left_out = n_nodes * (n_nodes - 1) // (1 if self.graph.directed else 2) - round(
            self._observed.n_pairs
        )
        ties = self.graph.n_edges - self._observed.n_edges
        return [f"Left out {counted(left_out, 'unobserved pair')}, {ties:,} of them with a recorded tie."]

    def _doubts(self) -> list[str]:
        doubts, allowed = [], self.settings["k"]
        if not self.converged:
            doubts.append("The fit did not converge: it was still improving when it stopped.")
        if isinstance(allowed, range) and len(allowed) > 1:
            at_top = self.k == max(allowed) < self.graph.n_nodes
            if at_top or self.k == min(allowed) > 1:
                beyond = "larger" if at_top else "smaller"
                doubts.append(f"The best k is at the edge of the range given: a {beyond} one may fit better.")
        return doubts
