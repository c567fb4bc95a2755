"""The options that every fit takes, and running its restarts."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from factions.base.errors import InputError, group_counts, whole_number
from factions.fitting.result import Result
from factions.graph.graph import Graph
from factions.graph.groupings import Grouping
from factions.graph.observed import Observed, observe, with_unobserved
from factions.graph.unobserved import Unobserved
from factions.io.groups import read_grouping
from factions.io.reading import as_graph
from factions.runtime.scope import current

FASTER = "Fewer restarts, a given k or a time limit (time_limit=, --time-limit) would end it sooner."


@dataclass(frozen=True)
class Request:
    """A fit's shared options, checked."""

    graph: Graph
    data: Observed
    allowed: range | None  # the values of k; None leaves it to the fit
    start: Grouping | None
    restarts: int | None
    settings: dict[str, Any]

    def n_restarts(self, edges_worth: int, most: int) -> int:
        """As asked; otherwise as many as fit in the work of one run on so many edges."""
        return self.restarts or int(np.clip(edges_worth // max(self.data.n_edges, 1), 1, most))

    def random(self, *stream: int) -> np.random.Generator:
        """Random numbers that depend on the seed and the stream's name, never on which thread asks."""
        return np.random.default_rng([self.settings["seed"], *stream])


def require_same_start(start: Any) -> None:
    if start is not None and (checkpoint := current().checkpoint):
        checkpoint.require(start=start)


def check_request(
    method: str, g: Any, k: Any, start: Any, unobserved: Unobserved | None, restarts: int | None, seed: int
) -> Request:
    graph = with_unobserved(as_graph(g), unobserved)
    data = observe(graph)
    if not data.receives.any():
        raise InputError("Every node is unobserved, so there is nothing to fit.")
    allowed = group_counts(k, int(data.receives.sum()))
    # An earlier result or a file may be about more nodes than this network has. A typed list should not be.
    where = None if isinstance(start, Result | str | os.PathLike) else "start"
    grouping = None if start is None else read_grouping(start, "start").on(graph.ids, where)
    if grouping is not None and not len(grouping.node):
        raise InputError("start names none of the network's nodes. Check that both use the same ids.")
    require_same_start(grouping)
    settings: dict[str, Any] = {
        "method": method,
        "k": k if isinstance(k, str | range) else int(k),
        "start": start is not None,
        "restarts": None if restarts is None else whole_number("restarts", restarts, 1),
        "seed": whole_number("seed", seed, 0),
    }
    return Request(graph, data, allowed, grouping, settings["restarts"], settings)
