"""What the result of every fitted model adds."""

import math
from abc import abstractmethod
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import pandas as pd

from factions.base.words import counted
from factions.fitting.result import Result
from factions.graph.observed import Observed, observe
from factions.models.base import Model


@dataclass(frozen=True, eq=False, repr=False)
class FittedResult(Result):
    converged: bool
    tried: pd.DataFrame
    prior_notes: tuple[str, ...] = field(default=(), kw_only=True)
    timed_out: bool = field(default=False, kw_only=True)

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
    def _n_columns(self) -> int:
        """The number of groups that were fitted."""
        return self.k

    @property
    @abstractmethod
    def _n_parameters(self) -> int: ...

    @property
    def bic(self) -> float:
        """2 ln L less the number of parameters times ln m. Higher is better."""
        return 2 * self.log_likelihood - self._n_parameters * math.log(max(self._observed.n_edges, 2))

    @property
    def _evidence(self) -> float:
        """In nats, to weigh against a prior over k."""
        return self.bic / 2

    @property
    def selection(self) -> pd.DataFrame:
        """A row for each k that was tried."""
        return self.tried.copy()

    def _figures(self) -> dict[str, Any]:
        return {
            "log_likelihood": self.log_likelihood,
            "converged": self.converged,
            "timed_out": self.timed_out,
            "selection": self.selection,
        }

    def _given_lines(self) -> list[str]:
        lines = []
        if (prior := self.settings.get("prior")) is not None:
            parts = [
                part.name
                for part in fields(prior)
                if part.repr and getattr(prior, part.name) not in (None, {})
            ]
            lines.append(f"Under a prior on: {', '.join(parts)}.")
        if "score" in self.tried:
            basis = {"bic": "BIC", "cv": "held-out pairs"}.get(
                self.settings.get("criterion", ""), "the model's evidence"
            )
            lines.append(f"k was chosen by {basis}, among {len(self.tried)} values.")
        if not self.graph.unobserved:
            return lines
        n_nodes = self.graph.n_nodes
        left_out = n_nodes * (n_nodes - 1) // (1 if self.graph.directed else 2) - round(
            self._observed.n_pairs
        )
        ties = self.graph.n_edges - self._observed.n_edges
        return [
            *lines,
            f"Left out {counted(left_out, 'unobserved pair')}, {ties:,} of them with a recorded tie.",
        ]

    def _doubts(self) -> list[str]:
        doubts, allowed = list(self.prior_notes), self.settings["k"]
        if self.timed_out:
            doubts.append("The fit did not converge: the time limit stopped it, and this is the best so far.")
        elif not self.converged:
            doubts.append("The fit did not converge: it was still improving when it stopped.")
        if isinstance(allowed, range) and len(allowed) > 1:
            at_top = self.k == max(allowed) < self.graph.n_nodes
            if at_top or self.k == min(allowed) > 1:
                beyond = "larger" if at_top else "smaller"
                doubts.append(f"The best k is at the edge of the range given: a {beyond} one may fit better.")
        return doubts
