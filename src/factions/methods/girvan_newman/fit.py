"""The Girvan-Newman method."""

import os
from contextlib import suppress
from typing import Any

import numpy as np

from factions.base.errors import InputError, group_counts, number, one_of, whole_number
from factions.fitting.running import long_running
from factions.io.reading import as_graph
from factions.methods.girvan_newman.dendrogram import build_dendrogram
from factions.methods.girvan_newman.peeling import Limits
from factions.methods.girvan_newman.removal import Rescoring, order_scored_once
from factions.methods.girvan_newman.result import (
    GirvanNewmanResult,
    best_cut,
    reachable_counts,
    strengths_beside,
)
from factions.methods.girvan_newman.scores import Edges, exact_scores, workers_for
from factions.methods.girvan_newman.searcher import OutOfTime
from factions.runtime.progress import Progress

_REMOVAL_SHARE = 0.02  # of the first scoring: a low guess at what each removal costs, until some are timed
_FASTER = {
    True: "Faster choices: recompute=False (--no-recompute), max_removals, a time limit, or sbm.",
    False: "sbm is far faster on a network of this size.",
}


@long_running
def girvan_newman(
    g: Any,
    k: int | range | str = "auto",
    *,
    recompute: bool = True,
    threshold: float | None = None,
    max_removals: int | None = None,
    length: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Any = None,
    checkpoint: str | os.PathLike[str] | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> GirvanNewmanResult:
    """Find communities by removing the edges of highest betweenness.

    The run stops at `k` communities, when the top score falls below `threshold`, or after `max_removals`.
    Otherwise it builds the whole dendrogram and takes the cut of highest modularity. `recompute=False`
    scores the edges only once. `length` names a column of distances. `seed` affects only the summary's
    comparison with random graphs.

    >>> import factions as fx
    >>> [sorted(group) for group in fx.girvan_newman(fx.example("textbook")).communities]
    [['D', 'E', 'F', 'G'], ['A', 'B', 'C']]

    Girvan & Newman (2002), Community structure in social and biological networks.
    """
    graph = as_graph(g)
    allowed = group_counts(k, graph.n_nodes)
    one_of("recompute", recompute, (True, False))
    if threshold is not None and allowed is not None:
        raise InputError("Give k or threshold, not both: each says where to stop.")
    settings: dict[str, Any] = {
        "method": "girvan_newman",
        "k": k if isinstance(k, str | range) else int(k),
        "recompute": recompute,
        "threshold": None if threshold is None else number("threshold", threshold, 0),
        "max_removals": None if max_removals is None else whole_number("max_removals", max_removals, 0),
        "length": length,
        "seed": whole_number("seed", seed, 0),
    }
    lengths = None if length is None else graph.lengths(length)
    strengths = strengths_beside(graph, length)
    uncut = build_dendrogram(graph, None, np.empty(0, np.int64))
    if allowed is not None:
        allowed = reachable_counts(allowed, uncut.fewest)

    weakest = 1.0 if strengths is None else float(strengths.min(initial=np.inf))
    weakness = np.ones(graph.n_edges) if strengths is None else weakest / strengths
    limits = Limits(
        most_pieces=graph.n_nodes if allowed is None else allowed[-1],
        most_removals=graph.n_edges if max_removals is None else min(settings["max_removals"], graph.n_edges),
        least_priority=settings["threshold"] * weakest if threshold else 0.0,
    )
    edges = Edges(graph.n_nodes, graph.sources, graph.targets, graph.directed, lengths)
    removed, betweenness, timed_out = np.empty(0, np.int64), np.empty(0), True
    repeats = 1 + recompute * _REMOVAL_SHARE * limits.most_removals
    with workers_for(edges, workers) as pool, suppress(OutOfTime):
        with Progress("Scoring edges", 1, progress, _FASTER[recompute], repeats) as bar:
            scores = exact_scores(edges, pool, bar)
        if recompute:
            components = np.unique(uncut.labels(uncut.fewest), return_inverse=True)[1]
            rescoring = Rescoring(edges, components, scores, weakness, limits, pool)
            with Progress("Removing edges", limits.most_removals, progress, bar.faster) as bar:
                removed, betweenness = rescoring.run(bar)
            timed_out = rescoring.timed_out
        else:
            removed, timed_out = order_scored_once(scores, weakness, limits), False
            betweenness = scores[removed]

    dendrogram = build_dendrogram(graph, strengths, removed)
    if allowed is not None and dendrogram.most > allowed[-1]:  # scoring once orders every edge
        removed = removed[: dendrogram.removals_for(allowed[-1])]
    stops_by_rule = allowed is None and (threshold is not None or max_removals is not None)
    n_groups = dendrogram.most if stops_by_rule else best_cut(dendrogram, allowed)
    return GirvanNewmanResult(
        graph, settings, removed, betweenness[: len(removed)], n_groups, timed_out=timed_out
    )
