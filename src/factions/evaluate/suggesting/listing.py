"""The likeliest pairs without a recorded tie. Nodes are taken a block at a time, and only the best pairs are kept."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from factions.base.arrays import Floats, Ints, contains, distinct, even_spans, offsets, pair_keys, run_starts
from factions.base.docstrings import with_shared_parameters
from factions.base.errors import InputError, number, whole_number
from factions.base.seeds import Seed
from factions.evaluate.suggesting.learning import USUAL_MISSING, Predictor, learn
from factions.fitting.fitted import FittedResult
from factions.fitting.result import Result
from factions.fitting.running import Run
from factions.graph.graph import Graph
from factions.graph.ids import locate
from factions.runtime.memory import require_memory
from factions.runtime.tasks import Shared

_TOP = 20
# Judgements between missing a likely pair and time: the pairs that all nodes may share out, and a shortlist's
# length for each pair that is wanted of its node, and for each tie that the node has.
_PAIRS, _PER_WANTED, _PER_TIE = 2_000_000, 3, 2
_PAIRS_AT_ONCE = 60_000  # a judgement between the cost of a call and keeping their scores in the cache
_BYTES_PER_ROW = 120.0  # of the table, and of the arrays that are sorted to make it


class Pairs(NamedTuple):
    sources: Ints
    targets: Ints
    logits: Floats

    def at(self, places: Ints) -> "Pairs":
        return Pairs(*(column[places] for column in self))


class Request(NamedTuple):
    predictor: Predictor
    nodes: Ints
    quotas: Ints
    most: int
    is_per_node: bool
    unused_ties: Ints  # the keys of ties that were recorded at unobserved pairs


def _best_overall(pairs: Pairs, count: int, n_nodes: int, directed: bool) -> Pairs:
    """An undirected pair may have been found from both of its ends, and is kept once."""
    if len(pairs.logits) > 2 * count:
        pairs = pairs.at(np.flatnonzero(pairs.logits >= np.partition(pairs.logits, -2 * count)[-2 * count]))
    keys = pair_keys(pairs.sources, pairs.targets, n_nodes, directed)
    order = np.argsort(keys, kind="stable")
    order = order[run_starts(keys[order])]
    return pairs.at(order[np.argsort(-pairs.logits[order], kind="stable")[:count]])


def _best_by_node(pairs: Pairs, count: int) -> Pairs:
    """The sources are sorted."""
    order = np.lexsort((-pairs.logits, pairs.sources))
    return pairs.at(order[np.arange(len(order)) - np.searchsorted(pairs.sources, pairs.sources) < count])


def _best_of_block(shared: Shared[Request], block: slice) -> Pairs:
    predictor, nodes, quotas, count, is_per_node, unused_ties = shared.value
    data, found = predictor.scorer.data, predictor.scorer.explore(nodes[block], quotas[block])
    pairs = Pairs(found.sources, found.targets, predictor.logits(found))
    keys = pair_keys(pairs.sources, pairs.targets, data.n_nodes, data.directed)
    pairs = pairs.at(np.flatnonzero(~contains(unused_ties, keys)))
    return (
        _best_by_node(pairs, count)
        if is_per_node
        else _best_overall(pairs, count, data.n_nodes, data.directed)
    )


def _pair_table(graph: Graph, sources: Ints, targets: Ints) -> pd.DataFrame:
    """With two modes, each end has its side and own id."""
    ends = {"source": graph._node_table(sources), "target": graph._node_table(targets)}
    return pd.DataFrame(
        {
            end if column == "node" else f"{end}_{column}": table[column]
            for column in ends["source"]
            for end, table in ends.items()
        }
    )


def _positions(graph: Graph, nodes: Any) -> Ints:
    if nodes is None:
        return np.arange(graph.n_nodes)
    if isinstance(nodes, str | bytes) or not isinstance(nodes, Iterable):
        raise InputError(f"nodes takes a list of ids, such as nodes=[{nodes!r}].")
    if not (nodes := list(nodes)):
        raise InputError("nodes is empty. Name at least one node, or leave it out.")
    return distinct(locate(graph.ids, nodes, "nodes"))


def _suggest(
    graph: Graph,
    result: FittedResult | None,
    named: Any,
    count: int,
    is_per_node: bool,
    missing: float,
    run: Run,
) -> pd.DataFrame:
    nodes, n_nodes = _positions(graph, named), graph.n_nodes
    side = graph.side_of
    partners = (
        np.full(len(nodes), n_nodes) if side is None else np.bincount(side, minlength=2)[1 - side[nodes]]
    )
    count = min(count, max(int(partners.sum()), 1))
    wanted = min(count if is_per_node else max(-(-2 * count // len(nodes)), min(count, _TOP // 2)), n_nodes)
    quotas = np.minimum(
        max(_PAIRS // n_nodes, _PER_WANTED * wanted) + _PER_TIE * graph.degrees[nodes], partners
    )
    blocks = even_spans(offsets(quotas), max(_PAIRS_AT_ONCE, n_nodes // 2))
    n_rows = np.minimum(quotas, count).sum() if is_per_node else min(quotas.sum(), count * len(blocks))
    require_memory(_BYTES_PER_ROW * n_rows, "Listing so many pairs", "Ask for fewer, or for some nodes only.")

    predictor = learn(graph, result, missing, run)
    is_unused = ~predictor.scorer.data.is_observed(graph.sources, graph.targets)
    unused_ties = pair_keys(graph.sources[is_unused], graph.targets[is_unused], n_nodes, graph.directed)
    shared = Shared(Request(predictor, nodes, quotas, count, is_per_node, unused_ties))
    found = run.each("Scoring pairs", _best_of_block, shared, blocks, faster="Naming some nodes is faster.")
    pairs = Pairs(*map(np.concatenate, zip(*found, strict=True)))
    sources, targets, logits = pairs if is_per_node else _best_overall(pairs, count, n_nodes, graph.directed)
    if not (graph.directed or is_per_node or named is not None):
        is_turned = sources > targets if side is None else side[sources] == 1
        sources, targets = np.where(is_turned, targets, sources), np.where(is_turned, sources, targets)
    return _pair_table(graph, sources, targets).assign(probability=special.expit(logits))


@with_shared_parameters
def suggest_edges(
    r: Any,
    top: int = _TOP,
    per_node: int | None = None,
    nodes: Iterable[Any] | None = None,
    *,
    missing: float = USUAL_MISSING,
    seed: Seed = 0,
    workers: int | None = None,
    executor: Any = None,
    progress: bool | None = None,
) -> pd.DataFrame:
    """List the likeliest pairs without a recorded tie, unobserved pairs included.

    A model's rate is blended with scores from shared neighbours, short walks and low-rank approximations. The
    weights are learned by hiding known ties, and fitting the model again without them. Above about 1,400 nodes,
    only a shortlist for each node is scored, so a likely pair far from both its ends can be missed.

    Parameters
    ----------
    r : Result, Graph, path or network
        A result, whose model joins the blend if it has one; or a `Graph`, or anything that `read` takes.
    top : int, default 20
        The most pairs to list.
    per_node : int, optional
        List up to so many pairs for each node, in place of `top` in all.
    nodes : list of node ids, optional
        List only pairs with one of these as the source. In an undirected network, either end can be.
    missing : float, default 0.1
        The share of the true ties that you take to be missing at random, above 0 and below 1. It sets the
        level of the probabilities, and leaves the order of the observed pairs as it is.
    $seed $workers $executor $progress

    Returns
    -------
    pandas.DataFrame
        A row for each pair, likeliest first, and with `per_node` node by node: `source`, `target` and the
        `probability` that it is a missing tie. With two modes it also has each end's side and, if the sides'
        ids clash, its own id.

    Examples
    --------
    >>> import factions as fx
    >>> import itertools
    >>> cliques = [*itertools.combinations(range(8), 2), *itertools.combinations(range(8, 16), 2)]
    >>> fx.suggest_edges(cliques[1:], top=1)[["source", "target"]].to_numpy().tolist()
    [[0, 1]]
    >>> fx.suggest_edges(fx.example("karate"), per_node=2, nodes=[0, 33])["source"].tolist()
    [0, 0, 33, 33]
    """
    count = whole_number("top", top, 1)
    if per_node is not None:
        count = whole_number("per_node", per_node, 1)
        if top != _TOP:
            raise InputError(
                "top counts the pairs in all, and per_node those of each node. Give one of them."
            )
    if not 0 < number("missing", missing) < 1:
        raise InputError(f"missing is a share of the true ties, above 0 and below 1, not {missing!r}.")
    run, result = (
        Run.of(seed, workers, progress, executor),
        r if isinstance(r, FittedResult) and r.k else None,
    )
    with run.started(r.graph if isinstance(r, Result) else r) as graph:
        return _suggest(graph, result, nodes, count, per_node is not None, float(missing), run)
