"""Running the climbs of one fit, and keeping the highest."""

from typing import NamedTuple

import numpy as np

from factions.base.arrays import Ints
from factions.fitting.restarts import FASTER, Request
from factions.graph.observed import Observed
from factions.graph.overlaps import incidence
from factions.methods.affiliation.climbing import Climb, Optimum
from factions.methods.affiliation.network import (
    Prices,
    as_communities,
    new_problem,
)
from factions.runtime.memory import require_memory
from factions.runtime.progress import Progress
from factions.runtime.tasks import Shared, spread

_RESTART_EDGES, _MOST_RESTARTS = 500, 4
_BYTES_PER_TIE, _RUN_BYTES_PER_TIE, _RUN_BYTES_PER_NODE = 80.0, 170.0, 300.0


class Restart(NamedTuple):
    form: tuple[bool, Prices]
    fewest: int
    most: int | None
    start: list[Ints] | None
    random: np.random.Generator
    workers: int | None


def _restart(shared: Shared[Observed], job: Restart) -> Optimum:
    problem = shared.derived(new_problem, *job.form)
    return Climb(problem, job.fewest, job.most, job.random).run(job.start).optimum()


def best_restart(shared: Shared[Observed], jobs: list[Restart], progress: bool | None) -> Climb:
    data, job = shared.value, jobs[0]
    n_ties = data.n_edges + len(data.hidden_sources)
    run_bytes = _RUN_BYTES_PER_TIE * n_ties + _RUN_BYTES_PER_NODE * data.n_nodes
    require_memory(
        run_bytes + _BYTES_PER_TIE * n_ties,
        "Fitting overlapping communities to this network",
        "Use sbm, a larger machine, or a part of the network.",
    )
    with Progress("Fitting", len(jobs), progress, FASTER) as bar:
        optima = spread(
            _restart, shared, jobs, job.workers, bar, bytes_each=run_bytes, kept_as=lambda _: Optimum
        )
        best = max(optima, key=lambda optimum: (min(len(optimum.sizes), job.fewest), optimum.objective))
    problem = shared.derived(new_problem, *job.form)
    return Climb(problem, job.fewest, job.most, np.random.default_rng(0)).restore(best)


def highest_climb(
    request: Request,
    shared: Shared[Observed],
    form: tuple[bool, Prices],
    workers: int | None,
    progress: bool | None,
) -> Climb:
    allowed, start = request.allowed, None
    if request.start is not None:
        cover = incidence(request.start.node, request.start.group, shared.value.n_nodes, request.start.k)
        start = [community.nodes for community in as_communities(cover)]

    def best(fewest: int, most: int | None, stage: int) -> Climb:
        turns = range(request.n_restarts(_RESTART_EDGES, _MOST_RESTARTS))
        jobs = [Restart(form, fewest, most, start, request.random(stage, turn), workers) for turn in turns]
        return best_restart(shared, jobs, progress)

    climb = best(0, None, 0) if allowed is None else best(allowed[0], allowed[-1], 0)
    k = len(climb.editor.communities)
    if allowed is not None and k > allowed[0] and k not in allowed:  # a range with gaps
        nearest = min(allowed, key=lambda value: abs(value - k))
        climb = best(nearest, nearest, 1)
    return climb
