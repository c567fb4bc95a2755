"""Running chains: several for draws from the posterior, or a short one for a large network's probabilities."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats, Ints, spans
from factions.fitting.posterior.alignment import aligned, narrowed
from factions.fitting.posterior.visits import Visits, new_visits
from factions.fitting.running import Run
from factions.runtime.scope import advance_task, check_for_stop, time_is_up
from factions.runtime.tasks import Shared

_STREAM = 19  # of the run's random numbers
_VISITS_PER_CALL = 100_000  # Python's overhead, against the wait for Ctrl-C
_GROUPS_TALLIED = 6  # for each node; the rest seldom hold a hundredth between them
_EARLY_WEIGHT = 1e-3  # of visits during the warm-up, so that they count only for a node that has no others


class Chain(Protocol):
    @property
    def labels(self) -> Ints: ...

    @property
    def log_posterior(self) -> float: ...

    def move_nodes(self, visits: Visits, nodes: slice) -> None: ...

    def move_groups(self, visits: Visits) -> None: ...


class Target(Protocol):
    """A posterior over the groups of some nodes. It is pickled for a cluster, so it holds only plain data."""

    @property
    def labels(self) -> Ints:
        """The fit's groups of those nodes."""

    @property
    def names_groups(self) -> bool:
        """Whether a prior tells the groups apart, so that draws keep their own numbers."""

    def prepared(self) -> Any:
        """What all the chains of one process share."""

    def chain(self, prepared: Any, turn: int | None, random: np.random.Generator) -> Chain:
        """As a rule the first begins at the fit, and each later one at an optimum of its own. None is the fit."""


class Effort(NamedTuple):
    """For each chain, in sweeps over the nodes."""

    n_chains: int
    warm_up: int
    n_draws: int
    spacing: int


class Drawn(NamedTuple):
    labels: Ints  # by draw and node, aligned with the fit
    log_posterior: Floats


def _move_nodes(chain: Chain, visits: Visits) -> None:
    for nodes in spans(len(visits.rate), _VISITS_PER_CALL):
        check_for_stop()
        chain.move_nodes(visits, nodes)


def states(chain: Chain, warm_up: int, spacing: int, random: np.random.Generator) -> Iterator[Chain]:
    """The chain after every so many sweeps, until time is up."""
    visits, n_sweeps = new_visits(len(chain.labels), random), 0
    while not time_is_up():
        _move_nodes(chain, visits)
        chain.move_groups(visits)
        n_sweeps += 1
        if n_sweeps == warm_up:
            visits.focus()
        elif n_sweeps > warm_up and (n_sweeps - warm_up) % spacing == 0:
            yield chain


def _prepared(target: Target) -> Any:
    return target.prepared()


def _run_chain(shared: Shared[Target], job: tuple[int, Effort, np.random.Generator]) -> Drawn:
    (turn, effort, random), target, rows, trace = job, shared.value, [], []
    chain = target.chain(shared.derived(_prepared), turn, random)
    for _, state in zip(
        range(effort.n_draws), states(chain, effort.warm_up, effort.spacing, random), strict=False
    ):
        rows.append(narrowed(state.labels if target.names_groups else aligned(state.labels, target.labels)))
        trace.append(state.log_posterior)
        advance_task(1 / effort.n_draws)
    return Drawn(np.array(rows), np.array(trace))


def run_chains(target: Target, effort: Effort, run: Run) -> Drawn | None:
    """With a first axis for the chains. None if time ran out."""
    jobs = [(turn, effort, run.random(_STREAM, turn)) for turn in range(effort.n_chains)]
    faster = "A time limit (time_limit=, --time-limit) would end it sooner."
    chains = list(
        run.each("Sampling the posterior", _run_chain, Shared(target), jobs, faster=faster, kept_as=Drawn)
    )
    if sum(len(chain.labels) for chain in chains) < effort.n_chains * effort.n_draws:
        return None
    return Drawn(*map(np.array, zip(*chains, strict=True)))


def mean_chances(chain: Chain, n_sweeps: float, random: np.random.Generator) -> sparse.csr_array:
    """By node and group, the mean chance at its visits in a short run of node moves.

    The work is that of so many whole sweeps. Sure nodes are soon left alone, so the rest get many more.
    """
    labels = chain.labels.astype(np.int64)
    n_nodes, k = len(labels), int(labels.max()) + 1
    visits = new_visits(n_nodes, random).tallying(min(_GROUPS_TALLIED, k))
    _move_nodes(chain, visits)
    visits.focus(least=0.0)
    n_left = min(math.ceil((n_sweeps - 1) / max(visits.rate.mean(), 1e-9)), round(4 * n_sweeps))
    for turn in range(n_left):
        if time_is_up():
            break
        if turn == n_left // 4:
            visits.share[:] *= _EARLY_WEIGHT
        _move_nodes(chain, visits)
    nodes, places = np.nonzero(visits.share)
    chances = sparse.csr_array(
        (visits.share[nodes, places], (nodes, visits.group[nodes, places])), (n_nodes, k)
    )
    fit = sparse.csr_array((np.full(n_nodes, _EARLY_WEIGHT**2), labels, np.arange(n_nodes + 1)), (n_nodes, k))
    return chances + fit


def brief_chances(target: Target, n_sweeps: float, run: Run) -> sparse.csr_array:
    """Those of one chain from the fit."""
    random = run.random(_STREAM)
    return mean_chances(target.chain(target.prepared(), None, random), n_sweeps, random)
