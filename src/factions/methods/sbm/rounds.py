"""The rounds of a fit: a search under the likeliest layers, and then under those that its groups make likelier."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Ints
from factions.blockmodel.layers import Scheme, layered_problem
from factions.blockmodel.multiplex import MANY_REPEATS, earlier_of
from factions.blockmodel.schemes import Judge, as_counts, first_schemes
from factions.blockmodel.ties import Correction, Problem
from factions.blockmodel.values import normal_scores
from factions.fitting.embedding import Smoother
from factions.fitting.posterior.diagnosis import labelling_nats
from factions.fitting.running import Run
from factions.graph.activity import activity_effects
from factions.methods.sbm.contest import Contest, Standings, smoothers
from factions.methods.sbm.plan import Plan
from factions.methods.sbm.search import MOST_GROUPS, Search, split_groups
from factions.runtime.scope import time_is_up
from factions.runtime.tasks import Shared

BYTES_PER_NODE = 700.0  # of a restart at its peak, for each layer
# Judgements between a missed optimum and time. Other layers get a round of their own if, on the leader's groups,
# the Poisson family is within this factor of the leader, or weights without activity within this share of its gain.
_POISSON_IN_REACH, _IN_REACH = 1.03, 0.05
# Groups are faint if they save less than this share of the nats that state them; the same judgement.
_FAINT = 0.25
# The one form that can count ties without repeats, as `Problem.rules` takes it.
_CROWDED_FORM: tuple[Correction, bool, bool] = "shared", True, True


class Entry(NamedTuple):
    search: Search
    schemes: tuple[Scheme, ...]


class _Layers(NamedTuple):
    """From which any worker builds the same problem."""

    schemes: tuple[Scheme, ...]
    labels: bytes | None  # those beside which activity is fitted; as bytes, to serve as a key
    crowded: bool = False


def _problem(plan: Plan, layers: _Layers) -> Problem:
    labels = None if layers.labels is None else np.frombuffer(layers.labels, np.int64)
    return layered_problem(plan.relations, layers.schemes, labels)


def _contest(shared: Shared[Plan], layers: _Layers, start: Ints | None) -> Contest:
    plan, problem = shared.value, shared.derived(_problem, layers)
    forms = [problem.rules(*form) for form in plan.forms]
    if layers.crowded:
        forms = [problem.rules(*_CROWDED_FORM)._replace(crowded=True)]
    return Contest(problem, forms, plan.allowed, plan.floors, start, plan.nested)


def _views(_: Plan, problem: Problem) -> list[Smoother]:
    return smoothers(problem)


class _Restart(NamedTuple):
    layers: _Layers
    n_forms: int
    start: Ints | None
    random: np.random.Generator
    is_broad: bool = False  # whether the start is known to explain the network's short cycles


def _restart(shared: Shared[Plan], job: _Restart) -> Standings:
    contest = _contest(shared, job.layers, job.start)
    if job.is_broad:
        return contest.finish(lambda: shared.derived(_views, contest.problem)[0], job.random)
    views = shared.derived(_views, contest.problem)
    return replace(contest, forms=contest.forms[: job.n_forms]).run(views, job.random)


@dataclass
class Rounds:
    shared: Shared[Plan]
    run: Run
    entries: list[Entry] = field(default_factory=list)
    n_rounds: int = 0

    @property
    def leader(self) -> Entry:
        return min(self.entries, key=lambda entry: entry.search.best.rank())

    def _layers(self, schemes: Sequence[Scheme]) -> _Layers:
        is_guided = self.entries and any(scheme.activity for scheme in schemes)
        return _Layers(tuple(schemes), self.leader.search.best.labels.tobytes() if is_guided else None)

    def _search(
        self, layers: _Layers, starts: Sequence[Ints | None], n_restarts: int, is_broad: bool = False
    ) -> None:
        """The first start gets every restart, and any other half as many."""
        plan, run = self.shared.value, self.run
        # Every other restart is enough for the simpler forms.
        jobs = [
            _Restart(
                layers, 1 if turn % 2 else len(plan.forms), start, run.random(*self._stream, turn), is_broad
            )
            for place, start in enumerate(starts)
            for turn in range(-(-n_restarts // 2) if place else n_restarts)
        ]
        contest = _contest(self.shared, layers, None)
        own_bytes = BYTES_PER_NODE * contest.problem.n_nodes * len(contest.problem.layers)  # ties are shared
        found = run.each(
            "Fitting the block model", _restart, self.shared, jobs, bytes_each=own_bytes, kept_as=Standings
        )
        searches = [search for standings in found for search in standings.searches(contest, run.random(4))]
        self.entries += [Entry(search, layers.schemes) for search in searches]
        self.n_rounds += 1

    @property
    def _stream(self) -> tuple[int, ...]:
        return (1, self.n_rounds) if self.n_rounds else (0,)

    def _trial(self, schemes: Sequence[Scheme]) -> Search:
        """Other layers, under the leader's form and on its groups."""
        leader = self.leader.search
        contest = _contest(self.shared, self._layers(schemes), None)
        rules = contest.problem.rules(
            leader.rules.correction, leader.rules.assortative, leader.rules.unordered
        )
        trial = contest.search(rules, np.empty((0, 0)), self.run.random(5, len(self.entries)))
        trial.consider(trial.partition(leader.best.labels, leader.best))
        self.entries.append(Entry(trial, tuple(schemes)))
        return trial

    def _by_activity(self, entry: Entry) -> Ints:
        """The entry's groups, halved twice by how heavy their nodes' ties are."""
        labels, relations = entry.search.best.labels, self.shared.value.relations
        effects = np.zeros(len(labels))
        for data, scheme in zip(relations, entry.schemes, strict=True):
            if scheme.activity and data.weights is not None:
                scores = normal_scores(abs(data.weights) if scheme.signed else data.weights)[0][:, 0]
                effects += np.add(*activity_effects(data, scores))
        for _ in range(2):
            labels = split_groups(labels, effects, MOST_GROUPS, entry.search.random)
        return labels

    def _follow_the_groups(self) -> None:
        """Groups can explain what looked like reciprocity or activity, and activity is best fitted beside them."""
        plan, (leader, schemes) = self.shared.value, self.leader
        labels = leader.best.labels
        if leader.best.k > len(np.unique(leader.problem.side)):
            judge = Judge(plan.wishes, labels, leader.rules.correction, leader.rules.assortative)
            chosen = judge.best(plan.relations, schemes)
            if chosen != schemes or any(scheme.activity for scheme in chosen):
                self._search(self._layers(chosen), [labels], 1)

    def _try_without_activity(self) -> None:
        """Activity also takes up groups that differ only in how heavy their ties are."""
        leader = self.leader
        if self.shared.value.wishes.activity == "auto" and any(scheme.activity for scheme in leader.schemes):
            best, schemes = leader.search.best, [scheme._replace(activity=False) for scheme in leader.schemes]
            gain = leader.search.partition(best.problem.side).cost - best.cost
            trial = self._trial(schemes)
            trial.descend(self._by_activity(leader))
            if trial.best.cost - best.cost < _IN_REACH * max(gain, 0.0):
                self._search(self._layers(schemes), [trial.best.labels], 1)

    def _try_counts(self, starts: Sequence[Ints | None], n_restarts: int) -> None:
        plan, (leader, schemes) = self.shared.value, self.leader
        judge = Judge(plan.wishes, leader.best.labels, leader.rules.correction, leader.rules.assortative)
        counted = [as_counts(*entry, plan.wishes) for entry in zip(plan.relations, schemes, strict=True)]
        if len(schemes) > 1:  # each relation has its own family
            counted = [
                min({own, rival}, key=lambda scheme: (judge.nats(data, scheme, earlier), scheme))
                if own != rival
                else own
                for data, own, rival, earlier in zip(
                    plan.relations, schemes, counted, earlier_of(plan.relations), strict=True
                )
            ]
        if tuple(counted) != schemes:
            trial = self._trial(counted)
            if trial.best.cost < leader.best.cost * _POISSON_IN_REACH:
                trial.settle(leader.best.labels)
                self._search(self._layers(counted), starts, n_restarts)

    def _try_without_repeats(self, starts: Sequence[Ints | None]) -> None:
        """In a dense network, the closer count may prove groups that no other form could.

        It is no rival to those that did: they have no such count, and would lose for that alone.
        """
        leader, schemes = self.leader
        if _CROWDED_FORM in self.shared.value.forms and leader.problem.ties.pair_scale.any():
            no_groups = min(search.partition(leader.problem.side).cost for search, _ in self.entries)
            if leader.best.cost > no_groups - 1e-6:
                self._search(self._layers(schemes)._replace(crowded=True), starts[:1], 2)

    def may_be_stuck(self) -> bool:
        """Forced down to a given k, a descent among faint groups can join two of them and leave another split."""
        plan, leader = self.shared.value, self.leader.search
        if leader.best.k != plan.allowed[0] or leader.best.k < 3 or leader.problem.side.any() or time_is_up():
            return False
        gain = leader.partition(leader.problem.side).cost - leader.best.cost
        return gain < _FAINT * labelling_nats(leader.best.labels)

    def try_start(self, start: Ints) -> None:
        self._search(self._layers(self.leader.schemes), [start], 1)

    def play(self, starts: Sequence[Ints | None], n_restarts: int, is_broad: bool = False) -> None:
        plan = self.shared.value
        wishes = plan.wishes._replace(repeats=MANY_REPEATS)  # fewer are judged once there are groups
        self._search(
            _Layers(first_schemes(plan.relations, wishes, plan.forms[0][0]), None),
            starts,
            n_restarts,
            is_broad,
        )
        for step in (
            self._follow_the_groups,
            self._try_without_activity,
            lambda: self._try_counts(starts, n_restarts),
            lambda: self._try_without_repeats(starts),
        ):
            if not time_is_up():
                step()
