"""Edge betweenness: exact, or estimated from a sample of roots."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from factions.base.arrays import Floats, Ints
from factions.base.docstrings import with_shared_parameters
from factions.base.errors import whole_number
from factions.base.seeds import Seed
from factions.fitting.running import Run
from factions.graph.adjacency import adjacency
from factions.methods.girvan_newman.blocks import Blocks, nearby_order, split_into_blocks
from factions.methods.girvan_newman.hops import TAPERED
from factions.methods.girvan_newman.lengths import new_metric
from factions.methods.girvan_newman.searcher import Searcher, TooManyPaths, pair_demand, scratch_bytes
from factions.runtime.memory import how_many_fit, require_memory
from factions.runtime.progress import Progress
from factions.runtime.workers import Workers

_BYTES_PER_EDGE = 150.0  # at the peak of a scoring pass; more would refuse networks that fit
_MOST_DIGITS = 40  # before the point; a count of pairs of nodes has far fewer


class Edges(NamedTuple):
    n_nodes: int
    sources: Ints
    targets: Ints
    directed: bool
    lengths: Floats | None


def rounded(scores: Floats, digits: int = 13) -> Floats:
    """Without their last bits, equal scores that were summed in different orders compare equal."""
    scale = (10.0 ** (digits - 1 - np.arange(_MOST_DIGITS)))[
        np.log10(np.maximum(scores, 1.0)).astype(np.int64)
    ]
    tidy: Floats = np.rint(np.maximum(scores, 0.0) * scale) / scale
    return tidy


@dataclass
class _Core:
    """The part of a graph that needs searching, with nearby nodes numbered together."""

    edges: Ints  # their numbers in the whole graph
    sources: Ints
    targets: Ints
    weight: Floats
    block: Ints
    block_edges: Ints  # by node: the size of its block
    largest_block: int


def _core_of(graph: Edges) -> tuple[_Core, Floats]:
    """Also returns, for each edge, the traffic between its own two ends: all that a bridge carries."""
    if graph.directed:
        n = graph.n_nodes
        blocks = Blocks(graph.sources, graph.targets, np.ones(n), np.zeros(n, np.int64))
    else:
        blocks = split_into_blocks(graph.n_nodes, graph.sources, graph.targets)
    block_of_edge = blocks.block[blocks.sources]
    block_edges = np.bincount(block_of_edge, minlength=graph.n_nodes)
    edges = np.flatnonzero(block_edges[block_of_edge] > 1)
    sources, targets = blocks.sources[edges], blocks.targets[edges]
    order = nearby_order(len(blocks.weight), sources, targets, by_hops=graph.lengths is None)
    position = np.empty(len(blocks.weight), np.uint32)
    position[order] = np.arange(len(order))
    block = blocks.block[order]
    largest = int(np.bincount(block).max(initial=0))
    core = _Core(
        edges, position[sources], position[targets], blocks.weight[order], block, block_edges[block], largest
    )
    return core, blocks.weight[blocks.sources] * blocks.weight[blocks.targets]


def _searcher(graph: Edges, core: _Core, workers: Workers) -> Searcher:
    metric = None if graph.lengths is None else new_metric(graph.lengths[core.edges])
    return Searcher(len(core.weight), len(core.edges), metric, workers)


def workers_for(graph: Edges, count: int | None) -> Workers:
    """No more threads than have room to search."""
    require_memory(
        _BYTES_PER_EDGE * len(graph.sources), "Betweenness on this network", "Use a part of the network."
    )
    return Workers(count, how_many_fit(*scratch_bytes(graph.n_nodes, len(graph.sources))))


def with_unit_lengths(graph: Edges) -> Edges:
    return graph._replace(lengths=np.ones(len(graph.sources)))


def exact_scores(graph: Edges, workers: Workers, progress: Progress | None = None) -> Floats:
    core, scores = _core_of(graph)
    arcs = adjacency(len(core.weight), core.sources, core.targets, both_ways=not graph.directed)
    roots = np.flatnonzero(arcs.stop > arcs.start).astype(np.uint32)
    demand = pair_demand(core.weight, core.weight)
    try:
        tally = _searcher(graph, core, workers).credit(
            arcs, roots, demand, core.block_edges[roots], core.largest_block, progress=progress
        )
    except TooManyPaths:
        return exact_scores(with_unit_lengths(graph), workers, progress)
    scores[core.edges] = tally.credit if graph.directed else tally.credit / 2
    return scores


def _draw_roots(core: _Core, samples: int, random: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    """In each block, sample the nodes that its own stand for. A small block is taken whole.

    Returns, by node: how often it was drawn, and its block's sample size and population.
    """
    population = np.bincount(core.block, core.weight)
    drawn, sample_size = core.weight.copy(), population.copy()
    for block in np.flatnonzero(np.bincount(core.block) > samples):
        members = np.flatnonzero(core.block == block)
        drawn[members] = random.multivariate_hypergeometric(core.weight[members].astype(np.int64), samples)
        sample_size[block] = samples
    return drawn, sample_size[core.block], population[core.block]


def _sampled_scores(
    graph: Edges, samples: int, seed: int, workers: Workers, progress: Progress
) -> tuple[Floats, Floats]:
    """Estimates and their standard errors, by linear scaling (Geisberger, Sanders & Schultes 2008).

    A pair's credit to an edge is split between the pair's two nodes, the farther taking more. No root
    then gives a huge credit to the edges beside it, which is what makes plain sampling so noisy.
    """
    core, scores = _core_of(graph)
    searcher, random = _searcher(graph, core, workers), np.random.default_rng(seed)
    variance = np.zeros(len(scores))
    if graph.lengths is not None:  # by hops, the traffic between an edge's own ends is known exactly
        scores[core.edges] = 0.0
    for ends in [(core.sources, core.targets), (core.targets, core.sources)][: 1 + graph.directed]:
        arcs = adjacency(len(core.weight), *ends, both_ways=not graph.directed)
        drawn, sample_size, population = _draw_roots(core, samples, random)
        roots, demand = np.flatnonzero(drawn).astype(np.uint32), pair_demand(drawn, core.weight, TAPERED)
        try:
            tally = searcher.credit(
                arcs, roots, demand, core.block_edges[roots], core.largest_block, progress=progress
            )
        except TooManyPaths:
            return _sampled_scores(with_unit_lengths(graph), samples, seed, workers, progress)
        taken, whole = sample_size[core.sources], population[core.sources]
        scores[core.edges] += tally.credit * whole / taken
        spread = np.maximum(tally.squares - tally.credit**2 / taken, 0.0) / (taken - 1)
        variance[core.edges] += spread * whole * (whole - taken) / taken
    return scores, np.sqrt(variance)


@with_shared_parameters
def edge_betweenness(
    g: Any,
    length: str | None = None,
    *,
    samples: int | None = None,
    seed: Seed = 0,
    workers: int | None = None,
    executor: Any = None,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Score each edge by the sum, over pairs of nodes, of the share of their shortest paths that use it.

    Pairs are ordered in a directed graph. Weights play no part.

    Parameters
    ----------
    $g
    length : str, optional
        The column of edge lengths, all above zero, by which to measure paths. By default, hops.
    samples : int, optional
        Search from only so many roots in each biconnected block, at least 2, for an unbiased estimate.
    $seed $workers $executor $progress

    Returns
    -------
    pandas.DataFrame
        A row for each edge: `source`, `target` and `betweenness`, and with `samples` a `standard_error`.
        An estimate has its seed in ``.attrs["seed"]``.

    References
    ----------
    Brandes (2001), A faster algorithm for betweenness centrality.

    Examples
    --------
    >>> import factions as fx
    >>> fx.edge_betweenness(fx.example("textbook")).betweenness.tolist()
    [5.0, 1.0, 5.0, 12.0, 4.5, 4.0, 4.5, 1.5, 1.5]
    """
    run = Run.of(seed, workers, progress, executor)
    with run.started(g) as graph:
        lengths = None if length is None else graph.lengths(length)
        edges = Edges(graph.n_nodes, graph.sources, graph.targets, graph.directed, lengths)
        passes = 2 if samples is not None and graph.directed else 1
        faster = "An estimate from fewer roots is faster: samples=256 (--samples 256)."
        with workers_for(edges, workers) as pool, Progress("Scoring edges", passes, progress, faster) as bar:
            if samples is None:
                return graph.edge_table(slice(None), betweenness=rounded(exact_scores(edges, pool, bar)))
            samples = whole_number("samples", samples, 2)
            scores, errors = _sampled_scores(edges, samples, run.seed, pool, bar)
        table = graph.edge_table(slice(None), betweenness=rounded(scores), standard_error=errors)
        table.attrs["seed"] = run.seed
        return table
