"""The Girvan-Newman method."""

from contextlib import suppress
from typing import Any

import numpy as np

from factions.base.docstrings import with_shared_parameters
from factions.base.errors import InputError, group_counts
from factions.base.seeds import Seed
from factions.fitting.dendrogram import build_dendrogram
from factions.fitting.driver import run_method
from factions.fitting.method import Data, Method
from factions.fitting.options import GroupCount
from factions.fitting.running import Run
from factions.methods.girvan_newman.options import GirvanNewmanOptions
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
from factions.runtime.files import FilePath
from factions.runtime.progress import Progress

_REMOVAL_SHARE = 0.02  # of the first scoring: a low guess at what each removal costs, until some are timed
_FASTER = {
    True: "Faster choices: recompute=False (--no-recompute), max_removals, a time limit, or another method.",
    False: "Other methods are far faster on a network of this size.",
}


def _fit(data: Data, options: GirvanNewmanOptions, run: Run) -> GirvanNewmanResult:
    if options.directed and not data.graph.directed:
        raise InputError(
            f"{data.graph.origin.name} has no arcs to follow. Read it with directed=True (--directed)."
        )
    graph = data.graph if options.directed else data.graph.undirected()
    allowed = group_counts(options.k, graph.n_nodes)
    recompute, threshold, max_removals, length = (
        options.recompute,
        options.threshold,
        options.max_removals,
        options.length,
    )
    lengths = None if length is None else graph.lengths(length)
    strengths = strengths_beside(graph, length)
    uncut = build_dendrogram(graph, None, np.empty(0, np.int64))
    if allowed is not None:
        allowed = reachable_counts(allowed, uncut.fewest)

    weakest = 1.0 if strengths is None else float(strengths.min(initial=np.inf))
    weakness = np.ones(graph.n_edges) if strengths is None else weakest / strengths
    limits = Limits(
        most_pieces=graph.n_nodes if allowed is None else allowed[-1],
        most_removals=graph.n_edges if max_removals is None else min(max_removals, graph.n_edges),
        least_priority=threshold * weakest if threshold else 0.0,
    )
    edges = Edges(graph.n_nodes, graph.sources, graph.targets, graph.directed, lengths)
    removed, betweenness, timed_out = np.empty(0, np.int64), np.empty(0), True
    repeats = 1 + recompute * _REMOVAL_SHARE * limits.most_removals
    with workers_for(edges, run.workers) as pool, suppress(OutOfTime):
        with Progress("Scoring edges", 1, run.progress, _FASTER[recompute], repeats) as bar:
            scores = exact_scores(edges, pool, bar)
        if recompute:
            components = np.unique(uncut.labels(uncut.fewest), return_inverse=True)[1]
            rescoring = Rescoring(edges, components, scores, weakness, limits, pool)
            with Progress("Removing edges", limits.most_removals, run.progress, bar.faster) as bar:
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
        graph=data.graph,
        options=options,
        seed=run.seed,
        removed_edges=removed,
        removed_betweenness=betweenness[: len(removed)],
        n_groups=n_groups,
        timed_out=timed_out,
    )


GIRVAN_NEWMAN = Method(options=GirvanNewmanOptions, result=GirvanNewmanResult, fit=_fit, is_random=False)


@with_shared_parameters
def girvan_newman(
    g: Any,
    k: GroupCount = "auto",
    *,
    directed: bool = False,
    recompute: bool = True,
    threshold: float | None = None,
    max_removals: int | None = None,
    length: str | None = None,
    seed: Seed = 0,
    workers: int | None = None,
    executor: Any = None,
    checkpoint: FilePath | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> GirvanNewmanResult:
    """Find communities by removing the edges of highest betweenness.

    Unless told where to stop, it builds the whole dendrogram and takes the cut of highest modularity. The
    method is deterministic: the seed affects only the summary's comparison with random graphs.

    Parameters
    ----------
    $g $k
    directed : bool, default False
        Whether paths follow arcs. By default a directed network's ties count either way, which finds groups
        far more often.
    recompute : bool, default True
        Whether to score the edges again after each removal, as the paper does, or only once.
    threshold : float, optional
        Stop when the top score falls below this, in place of `k`.
    max_removals : int, optional
        Stop after this many removals.
    length : str, optional
        A column of distances by which to measure paths. By default they are measured in hops.
    $seed $workers $executor $checkpoint $time_limit $progress

    Returns
    -------
    GirvanNewmanResult
        The communities, the removals, and every other cut of the dendrogram.

    References
    ----------
    Girvan & Newman (2002), Community structure in social and biological networks.

    Examples
    --------
    >>> import factions as fx
    >>> [sorted(group) for group in fx.girvan_newman(fx.example("textbook")).communities]
    [['D', 'E', 'F', 'G'], ['A', 'B', 'C']]
    """
    options = GirvanNewmanOptions(
        k=k,
        directed=directed,
        recompute=recompute,
        threshold=threshold,
        max_removals=max_removals,
        length=length,
    )
    run = Run.of(seed, workers, progress, executor, checkpoint, time_limit)
    return run_method(GIRVAN_NEWMAN, g, options, run)
