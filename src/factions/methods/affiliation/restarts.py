"""Running the climbs of one fit, and keeping the highest."""

import math
from typing import NamedTuple

import numpy as np

from factions.fitting.method import Data
from factions.fitting.running import Run
from factions.graph.observed import Observed
from factions.graph.overlaps import incidence
from factions.methods.affiliation.climbing import Climb, Optimum
from factions.methods.affiliation.editing import Editor
from factions.methods.affiliation.lists import NOTHING, Communities, of_matrix
from factions.methods.affiliation.options import AffiliationOptions
from factions.methods.affiliation.problem import Problem, new_problem
from factions.runtime.memory import require_memory
from factions.runtime.tasks import Shared

_RESTART_EDGES, _MOST_RESTARTS = (
    500,
    4,
)  # splits and merges leave restarts little to gain, except on tiny networks
_BYTES_PER_TIE, _RUN_BYTES_PER_TIE, _RUN_BYTES_PER_NODE = 80.0, 170.0, 300.0  # at the peak of a fit


class Restart(NamedTuple):
    form: tuple[bool, bool | None]  # `new_problem`'s choices
    fewest: int
    most: int | None
    start: Communities | None
    random: np.random.Generator


def _objective_in(problem: Problem, editor: Editor) -> float:
    return Editor(problem, problem.form(editor.form.corrected), editor.random, editor.listed()).objective()


def _restart(shared: Shared[Observed], job: Restart) -> Optimum:
    problem = shared.derived(new_problem, *job.form)
    if job.fewest == job.most:
        problem = problem.for_given_k()

    def climbed(problem: Problem, corrected: bool, start: Communities | None, most: int | None) -> Climb:
        to_beat = -math.inf if job.fewest else empty.nothing
        return Climb(problem, job.fewest, most, job.random, problem.form(corrected), to_beat).run(start)

    def as_agm(graded: Climb, agm: Problem) -> Climb:
        """Where members differ in strength, the AGM would mimic that with extra communities."""
        groups = graded.editor.listed()
        most = max(groups.k, job.fewest) if groups.k else job.most
        is_uneven = graded.editor.form.corrected or graded.editor.members_differ()
        return climbed(agm, agm.forms[-1 if is_uneven else 0].corrected, groups if groups.k else None, most)

    empty, plainest = problem.best_without_communities, problem.forms[0]
    if problem.soft or (job.start is None and job.fewest != job.most):
        graded = problem.graded()
        climb = climbed(graded, empty.corrected, job.start, job.most)
        # Weights as they are may sharpen communities, but are no evidence of any: busy nodes would pass for one.
        net = graded.with_net_weights()
        if climb.editor.background.grading and _objective_in(net, climb.editor) <= empty.nothing:
            climb = climbed(net, empty.corrected, job.start, job.most)
        if climb.trace[-1][1] <= empty.nothing and climb.editor.form.corrected != plainest.corrected:
            # Degrees may be uneven only because of the communities, and then propensities hide those.
            rival = climbed(net.only(net.forms[0]), False, job.start, job.most)
            climb = rival if rival.trace[-1][1] > climb.trace[-1][1] or not climb.trace[-1][0] else climb
        if not problem.soft:
            climb = as_agm(climb, problem)
    else:
        climb = climbed(problem, plainest.corrected, job.start, job.most)
    if job.fewest or climb.trace[-1][1] > empty.nothing:
        return climb.optimum()
    # The AGM is BigCLAM with strengths that follow the propensities. It need not state them, so in a small network
    # its code can prove the communities where BigCLAM's own cannot.
    has_shorter_code = problem.soft and climb.trace[-1][0]
    proof = as_agm(climb, shared.derived(new_problem, False, job.form[1])) if has_shorter_code else climb
    if proof.trace[-1][1] <= empty.nothing or not proof.trace[-1][0]:
        climb.editor.take_form(empty, NOTHING)
        climb.trace.append((0, empty.nothing))
    return climb.optimum()


def run_bytes(data: Observed, k: int) -> float:
    return _RUN_BYTES_PER_TIE * (data.n_edges + len(data.hidden_sources)) + _RUN_BYTES_PER_NODE * data.n_nodes


def best_restart(shared: Shared[Observed], jobs: list[Restart], run: Run) -> Climb:
    data, job = shared.value, jobs[0]
    own_bytes = run_bytes(data, 0)
    require_memory(
        own_bytes + _BYTES_PER_TIE * (data.n_edges + len(data.hidden_sources)),
        "Fitting overlapping communities to this network",
        "Use a larger machine, or a part of the network.",
    )
    optima = run.each("Fitting", _restart, shared, jobs, bytes_each=own_bytes, kept_as=Optimum)
    best = max(optima, key=lambda optimum: (min(len(optimum.sizes), job.fewest or 1), optimum.objective))
    problem = shared.derived(new_problem, *job.form)
    return Climb(problem, job.fewest, job.most, np.random.default_rng(0), problem.forms[0]).restore(best)


def highest_climb(data: Data, options: AffiliationOptions, run: Run, soft: bool) -> Climb:
    shared = Shared(data.observed)
    form = soft, None if options.degree_corrected == "auto" else options.degree_corrected
    allowed, start = data.allowed(options.k), None
    if data.start is not None:
        cover = incidence(data.start.node, data.start.group, shared.value.n_nodes, data.start.k)
        start = of_matrix(cover).at_least(2)

    def best(fewest: int, most: int | None, stage: int) -> Climb:
        turns = range(options.n_restarts(data.observed.n_edges, _RESTART_EDGES, _MOST_RESTARTS))
        jobs = [Restart(form, fewest, most, start, run.random(stage, turn)) for turn in turns]
        return best_restart(shared, jobs, run)

    climb = best(0, None, 0) if allowed is None else best(allowed[0], allowed[-1], 0)
    k = climb.editor.k
    if allowed is not None and k > allowed[0] and k not in allowed:  # a range with gaps
        nearest = min(allowed, key=lambda value: abs(value - k))
        climb = best(nearest, nearest, 1)
    return climb
