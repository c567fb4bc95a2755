"""Running the Leiden algorithm."""

from typing import Any, NamedTuple

import numpy as np

from factions.base.arrays import Ints, largest_first
from factions.base.docstrings import with_shared_parameters
from factions.base.seeds import Seed
from factions.fitting.chance import as_recorded, level_of
from factions.fitting.driver import run_method
from factions.fitting.method import Data, Method
from factions.fitting.multilevel import leiden as multilevel
from factions.fitting.running import Run
from factions.graph.observed import Observed
from factions.methods.leiden.options import LeidenOptions
from factions.methods.leiden.result import LeidenResult
from factions.runtime.files import FilePath
from factions.runtime.memory import require_memory
from factions.runtime.tasks import Shared

_BYTES_PER_EDGE, _BYTES_PER_NODE = 60.0, 200.0  # two levels of slots, and their totals


class _Found(NamedTuple):
    labels: Ints


def _search(shared: Shared[Observed], job: tuple[float, np.random.Generator]) -> _Found:
    data, (resolution, random) = shared.value, job
    return _Found(
        multilevel.leiden(level_of(data), random, resolution, multilevel.usual_iterations(data.n_edges))
    )


def _fit(data: Data, options: LeidenOptions, run: Run) -> LeidenResult:
    graph = data.graph
    graph.strengths("Leiden")
    n_bytes = _BYTES_PER_EDGE * graph.n_edges + _BYTES_PER_NODE * graph.n_nodes
    require_memory(n_bytes, "Leiden on this network", "Use a larger machine, or a part of the network.")
    jobs = [(options.resolution, run.random())]
    (found,) = run.each("Maximising modularity", _search, Shared(as_recorded(graph)), jobs, kept_as=_Found)
    return LeidenResult(graph=graph, options=options, seed=run.seed, group_of=largest_first(found.labels))


LEIDEN = Method(options=LeidenOptions, result=LeidenResult, fit=_fit)


@with_shared_parameters
def leiden(
    g: Any,
    resolution: float = 1.0,
    *,
    seed: Seed = 0,
    workers: int | None = None,
    executor: Any = None,
    checkpoint: FilePath | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> LeidenResult:
    """Find connected communities of high modularity, by the Leiden algorithm.

    It finds communities in any network, a random one too, so the summary compares them with chance. Weights
    are strengths, and must be positive. A node without ties is a community of its own.

    Parameters
    ----------
    $g
    resolution : float, default 1
        How much the ties expected by chance count against a community. Higher gives more and smaller ones.
    $seed $workers $executor $checkpoint $time_limit $progress

    Returns
    -------
    LeidenResult
        The communities and their modularity.

    References
    ----------
    Traag, Waltman & van Eck (2019), From Louvain to Leiden: guaranteeing well-connected communities.

    Examples
    --------
    >>> import factions as fx
    >>> fx.leiden(fx.example("karate")).k
    4
    """
    run = Run.of(seed, workers, progress, executor, checkpoint, time_limit)
    return run_method(LEIDEN, g, LeidenOptions(resolution=resolution), run)
