"""Whether other seeds and resampled edges find the same groups."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from factions.base.arrays import Floats, Ints
from factions.base.docstrings import with_shared_parameters
from factions.base.errors import InputError, whole_number
from factions.base.seeds import Seed
from factions.base.showing import Plottable
from factions.base.words import counted, listed
from factions.evaluate.common import as_result, table_lines
from factions.fitting.driver import fit_within
from factions.fitting.method import Data
from factions.fitting.overlapping import OverlappingResult
from factions.fitting.result import Result
from factions.fitting.running import Run
from factions.graph.agreement import omega_index
from factions.graph.graph import Graph
from factions.graph.matching import match_groups
from factions.graph.overlaps import incidence
from factions.graph.preparing import keep_edges
from factions.methods.registry import method_named
from factions.runtime.memory import require_memory
from factions.runtime.scope import within
from factions.runtime.tasks import Shared

_DROPPED = 0.1  # of the edges; a judgement: enough to upset chance groups, and too few to erase real ones
_RUN_BYTES_PER_EDGE, _KEPT_BYTES_PER_EDGE = 250.0, 16.0  # allowances; more would refuse networks that fit
_RUN_EDGES, _FEWEST_RUNS, _MOST_RUNS = 30_000, 3, 10  # judgements between time and a steady mean
_SAME, _PARTLY = 0.9, 0.6  # agreement; judgements that let a few nodes move, or a minority of them
_SHAKY = 0.75  # a judgement: a node that moves in over a quarter of the runs is worth naming
_FRAGMENT, _BULK = 2, 0.75  # by judgement, a lone node or a pair is no group, and this share is the whole
_COMMUNITIES_SHOWN = 10  # so that a summary fits on a screen


@dataclass(frozen=True, eq=False)
class Stability(Plottable):
    """Whether other seeds and resampled edges find the same groups, as `stability` gives it.

    Stable is not the same as real: the degrees of a random graph can give the same split each time.

    Attributes
    ----------
    agreement : float
        The lower of the next two: 1 if every refit finds the same groups, and about 0 if they match only by
        chance. From 0.9 the groups count as stable, and below 0.6 as unstable.
    restart_agreement : float or None
        The mean omega index between the result and refits with other seeds. None for a deterministic method.
    resample_agreement : float
        The same for refits with a tenth of the edges dropped.
    only_crumbs : bool
        Whether one community holds at least 75% of the members and no other has more than two. A random
        network sheds such fragments just as reliably, so `agreement` is then 0.
    runs : pandas.DataFrame
        Each refit's `kind`, `seed`, `k` and `agreement`.
    nodes : pandas.DataFrame
        For each `node`: its `community`, the mean Jaccard `agreement` of its memberships, its `consensus`,
        and the share of runs in `support` of that.
    communities : pandas.DataFrame
        For each `community`: its `size`, and the mean Jaccard `agreement` with its match.
    consensus_communities : tuple of frozenset
        For each community, the nodes that at least half of the runs put in it.
    rivals : tuple of Result
        Refits with other seeds that agree below 0.9 with the result and with each other.
    seed : int
        The seed that was given or drawn.

    Examples
    --------
    >>> import factions as fx
    >>> result = fx.sbm(fx.example("karate"), k=2)
    >>> fx.stability(result, runs=1).runs["kind"].tolist()
    ['restart', 'resample']
    """

    agreement: float
    restart_agreement: float | None
    resample_agreement: float
    only_crumbs: bool
    runs: pd.DataFrame = field(repr=False)
    nodes: pd.DataFrame = field(repr=False)
    communities: pd.DataFrame = field(repr=False)
    consensus_communities: tuple[frozenset[Any], ...] = field(repr=False)
    rivals: tuple[Result, ...] = field(repr=False)
    seed: int = field(repr=False)
    _numbers: Ints = field(repr=False)
    _by_strongest_role: bool = field(default=False, repr=False)
    _pooling: tuple[str, ...] = field(default=(), repr=False)

    @property
    def consensus(self) -> pd.Series:
        """A Series by node: the label of the community that the runs put it in most often, or -1 for none."""
        return self.nodes.set_index("node")["consensus"].rename("community")

    @property
    def verdict(self) -> str:
        """A sentence that calls the groups stable, partly stable or unstable."""
        if self.only_crumbs:
            return (
                "The groups count as unstable: they are one large group and a few lone nodes "
                "or pairs, which fall off a random network just as reliably."
            )
        printed = round(self.agreement, 2)  # so that the word never contradicts the figure
        if printed >= _SAME:
            return "The groups are stable: repeating the fit finds much the same ones."
        if printed >= _PARTLY:
            return "The groups are partly stable: some nodes change group when the fit is repeated."
        return "The groups are unstable: repeating the fit finds quite different ones."

    @property
    def _overview(self) -> pd.DataFrame:
        return self.communities.rename(columns={"agreement": "in common"})

    def to_dict(self) -> dict[str, Any]:
        """Give the answer as plain data: what `--json` prints.

        Returns
        -------
        dict
            The verdict and the figures, each table as a list of rows, and each rival as lists of members.

        Examples
        --------
        >>> import factions as fx
        >>> result = fx.sbm(fx.example("karate"), k=2)
        >>> len(fx.stability(result, runs=1).to_dict()["nodes"])
        34
        """
        figures = "verdict", "agreement", "restart_agreement", "resample_agreement", "only_crumbs"
        tables = {name: getattr(self, name).to_dict("records") for name in ("runs", "communities", "nodes")}
        rivals = {"rivals": [rival._member_lists() for rival in self.rivals]}
        return {name: getattr(self, name) for name in figures} | tables | rivals

    def summary(self) -> str:
        """Set out the answer in words.

        Returns
        -------
        str
            The verdict, the least stable communities, and the nodes that often move.

        Examples
        --------
        >>> import factions as fx
        >>> result = fx.sbm(fx.example("karate"), k=2)
        >>> "10% of the edges dropped" in fx.stability(result, runs=1).summary()
        True
        """
        runs = counted(int((self.runs["kind"] == "resample").sum()), "run")
        lines = [
            self.verdict,
            f"Their agreement is {self.agreement:.2f}, where 1 is the same groups every time and 0 is no more "
            "alike than chance. Stable groups need not be real ones.",
            "The method involves no chance, so other random starts (seeds) were not tried."
            if self.restart_agreement is None
            else f"From other random starts (seeds): {self.restart_agreement:.2f} over {runs}.",
            f"With {_DROPPED:.0%} of the edges dropped: {self.resample_agreement:.2f} over {runs}.",
            *self._pooling,
        ]
        if len(self.communities) == 1:
            lines.append("There is only one group, so agreement says little.")
        if self._by_strongest_role:
            lines.append("Each node counts in its strongest role alone.")
        lines.append(
            "The share of members that each community has in common with its match in a run, least first:"
        )
        lines += table_lines(self._overview.nsmallest(_COMMUNITIES_SHOWN, "in common"))
        shaky = self.nodes[self.nodes["agreement"] < _SHAKY].sort_values("agreement", kind="stable")
        if len(shaky):
            lines.append(f"Often placed elsewhere: {counted(len(shaky), 'node')}: {listed(shaky['node'])}.")
        if self.rivals:
            lines.append(f"Other starts found {counted(len(self.rivals), 'distinct rival grouping')}.")
        return "\n  ".join(lines)


def _thinned(graph: Graph, random: np.random.Generator) -> Graph:
    kept = np.ones(graph.n_edges, bool)
    kept[random.permutation(graph.n_edges)[: round(_DROPPED * graph.n_edges)]] = False
    return keep_edges(graph, kept)


def _cover(result: Result) -> sparse.csr_array:
    """Nodes by communities. A small share of a role crosses the threshold at random, so only the largest counts."""
    n_nodes = result.graph.n_nodes
    if result._membership_is == "mix":
        placed = np.flatnonzero(result._strongest >= 0)
        return incidence(placed, result._strongest[placed], n_nodes, result.k)
    return incidence(result._members.node, result._members.community, n_nodes, result.k)


def _refit(result: Result, graph: Graph, seed: int) -> Result:
    method, options = method_named(result.options.method), result._options_to_repeat(graph)
    with within(is_pooled=True):
        refit = fit_within(method, Data(graph), options, Run(seed, workers=1, progress=False))
    found: Result = refit.with_threshold(result.threshold) if isinstance(result, OverlappingResult) else refit
    return found


def _run(shared: Shared[Result], job: tuple[str, np.random.Generator]) -> Result:
    result, (kind, random) = shared.value, job
    network = result.graph if kind == "restart" else _thinned(result.graph, random)
    return _refit(result, network, int(random.integers(2**31)))


def _jaccard(both: Floats, one: Floats, other: Floats) -> Floats:
    either = one + other - both
    return np.where(either > 0, both / np.maximum(either, 1), 1.0)


def _tally(
    reference: sparse.csr_array, covers: list[sparse.csr_array]
) -> tuple[Floats, Floats, sparse.csr_array]:
    """Agreement by node and by community, and the share of runs, the first included, behind each membership."""
    by_node, by_community, votes = [], [], reference
    for cover in covers:
        partners = match_groups(cover, reference)
        paired = np.flatnonzero(partners >= 0)
        aligned = cover @ incidence(paired, partners[paired], cover.shape[1], reference.shape[1])
        both, votes = aligned.multiply(reference), votes + aligned
        by_node.append(_jaccard(*(side.sum(axis=1) for side in (both, reference, cover))))
        by_community.append(_jaccard(*(side.sum(axis=0) for side in (both, reference, aligned))))
    return np.mean(by_node, axis=0), np.mean(by_community, axis=0), votes / (len(covers) + 1)


def _agreement(one: sparse.csr_array, other: sparse.csr_array, side: Ints | None) -> float:
    """With two modes, it is the mean over the sides that either divides, so the sides themselves earn nothing."""
    if side is None:
        return omega_index(one, other)
    parts = [(one[side == own], other[side == own]) for own in (0, 1)]
    divided = [part for part in parts if any((cover.sum(axis=0) % cover.shape[0]).any() for cover in part)]
    return float(np.mean([omega_index(*part) for part in divided])) if divided else 1.0


def _rivals(result: Result, restarts: list[Result]) -> tuple[Result, ...]:
    distinct = [result]
    for refit in restarts:
        if all(_agreement(_cover(refit), _cover(other), result.graph.side_of) < _SAME for other in distinct):
            distinct.append(refit)
    return tuple(distinct[1:])


def _stability(result: Result, runs: int | None, run: Run) -> Stability:
    if not result.k:
        raise InputError("This result has no communities, so there is nothing whose stability to test.")
    graph, has_seeds = result.graph, method_named(result.options.method).is_random
    affordable = int(np.clip(_RUN_EDGES // max(graph.n_edges, 1), _FEWEST_RUNS, _MOST_RUNS))
    runs = affordable if runs is None else whole_number("runs", runs, 1)
    kinds = ["restart"] * (runs * has_seeds) + ["resample"] * runs
    jobs = [(kind, run.random(place)) for place, kind in enumerate(kinds)]
    run_bytes, faster = _RUN_BYTES_PER_EDGE * graph.n_edges, "Ask for fewer runs (runs=, --runs)."
    require_memory(run_bytes + _KEPT_BYTES_PER_EDGE * graph.n_edges * runs, "Refitting this result", faster)
    refits = list(run.each("Refitting", _run, Shared(result), jobs, faster=faster, bytes_each=run_bytes))
    reference, covers = _cover(result), [_cover(refit) for refit in refits]
    table = pd.DataFrame(
        {
            "kind": kinds,
            "seed": [refit.seed for refit in refits],
            "k": [refit.k for refit in refits],
            "agreement": [_agreement(reference, cover, graph.side_of) for cover in covers],
        }
    )
    means = table.groupby("kind")["agreement"].mean().to_dict()
    by_node, by_community, votes = _tally(reference, covers)
    support = votes.max(axis=1).toarray().ravel()
    placed = (support >= 0.5) | (reference.sum(axis=1) > 0)
    nodes = {
        "community": result._as_labels(result._strongest),
        "agreement": by_node,
        "consensus": result._as_labels(np.where(placed, votes.argmax(axis=1), -1)),
        "support": support,
    }
    sizes = reference.sum(axis=0).astype(np.int64)
    is_one_group = result.k > 1 and np.sort(sizes)[-2] <= _FRAGMENT and sizes.max() >= _BULK * sizes.sum()
    majority = (votes >= 0.5).T.tocsr()
    return Stability(
        0.0 if is_one_group else min(means.values()),
        means.get("restart"),
        means["resample"],
        bool(is_one_group),
        table,
        graph._node_table().assign(**nodes),
        pd.DataFrame({"community": list(result.names), "size": sizes, "agreement": by_community}),
        tuple(
            frozenset(graph.ids[row].tolist()) for row in np.split(majority.indices, majority.indptr[1:-1])
        ),
        _rivals(result, refits[: runs * has_seeds]),
        run.seed,
        result._numbers,
        result._membership_is == "mix",
        tuple(result._pooling()),
    )


@with_shared_parameters
def stability(
    r: Result,
    *,
    runs: int | None = None,
    seed: Seed = 0,
    workers: int | None = None,
    executor: Any = None,
    progress: bool | None = None,
) -> Stability:
    """Refit a result at its own k, with other seeds and with a tenth of the edges dropped.

    Parameters
    ----------
    $r
    runs : int, optional
        The number of refits of each kind. By default 10 up to 3,000 edges, falling to 3.
    $seed $workers $executor $progress

    Returns
    -------
    Stability
        How well the refits agree with the result: overall, by community and by node.

    Examples
    --------
    >>> import factions as fx
    >>> planted = fx.models.planted_sbm(90, 3, mean_degree=20, contrast=30).sample()
    >>> fx.stability(fx.sbm(planted), runs=2).agreement
    1.0
    """
    result, run = as_result(r, "stability"), Run.of(seed, workers, progress, executor)
    with run.started(result.graph):
        return _stability(result, runs, run)
