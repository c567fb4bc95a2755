"""Climbing the objective: rounds of node moves and community moves, each kept only if it helps."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints, members_by_label
from factions.fitting.multilevel.leiden import first_resolution, leiden_of_matrix
from factions.methods.affiliation.background import Background
from factions.methods.affiliation.editing import Editor, Move
from factions.methods.affiliation.network import Community, as_communities, as_matrix
from factions.methods.affiliation.problem import Form, Problem
from factions.methods.affiliation.proposals import deletions, merges, splits_and_additions
from factions.methods.affiliation.sweeping import sweep_matrix
from factions.runtime.scope import advance_task, time_is_up, within

# Judgements: a longer search reaches a higher objective.
MOST_ROUNDS, _TYPICAL_ROUNDS, _SWEEPS = 30, 10, 4  # the typical number only paces the progress bar
_SETTLED, _PATIENCE = 0.003, 2  # a round is idle below this share of the whole gain; so many end the climb
_SMALL_NETWORK = 40_000  # edges, below which a finer start or one more sweep costs little
_COMMUNITIES_PER_SEED, _FEWEST_SEEDS, _OVERSHOOT = 3, 12, 1.3  # after an idle round, k is forced up so far
_GROWN, _BOLD_OVERSHOOT = 1.05, 2.0  # if k stayed up by the first factor, it is forced again by the second
_PRICE_SHARES = (0.7, 0.7, 0.35, 0.35, 0.0, 0.0, 0.0)  # of listing, as we try harder to reach a given k
_DELETION_SLACK, _ADDITION_SLACK = 2, 1.3  # a forced move may lose so many times its estimate, and a nat
# And for the start, from Leiden's groups at so many resolutions:
_TRIES, _SMALLEST_GROUP, _UNEXPLAINED = 4, 3, 10  # the last: they should leave about 1 / this of the ties
_SURPLUS, _NEAR_ENOUGH = 1.5, 1.25  # groups for each community asked for, as merging is easier; to a factor
_RESOLUTION_POWER, _LARGEST_STEP = 1.3, 30  # groups multiply more slowly than the resolution
# With k free, so much finer a start wins while it keeps a share of the gain. Merging it back takes time, so a
# large network asks for the higher share.
_FINER, _FINER_KEEPS, _FINER_KEEPS_IF_LARGE = 3, 0.33, 0.85
_SLIGHT = 0.25  # of the median worth; a community below it must earn its place again
_PROMISING = 0.5  # of their price, which one step must promise before propensities are fitted


def _best_first(moves: list[Move]) -> list[Move]:
    return sorted(moves, key=lambda move: -move.gain)


class Optimum(NamedTuple):
    """Where a climb ended, as plain arrays."""

    sizes: Ints
    nodes: Ints
    strengths: Floats
    propensity: Floats  # empty in the uniform form
    objective: float
    trace: Floats
    converged: bool
    n_forced: int


@dataclass
class Climb:
    problem: Problem
    fewest: int
    most: int | None
    random: np.random.Generator
    first_form: Form
    trace: list[tuple[int, float]] = field(default_factory=list)  # k and the objective, after each round
    converged: bool = False
    n_forced: int = 0

    def __post_init__(self) -> None:
        self.editor = Editor(self.problem, self.first_form, self.random)
        self._kept: tuple[Form, list[Community]] = self.editor.form, []

    def optimum(self) -> Optimum:
        editor = self.editor
        matrix = as_matrix(editor.listed(), self.problem.data.n_nodes)
        communities = np.diff(matrix.indptr), matrix.indices.astype(np.uint32), matrix.data
        propensity = editor.form.exposure.propensity if editor.form.corrected else np.empty(0)
        ending = np.array(self.trace), self.converged, self.n_forced
        return Optimum(*communities, propensity, editor.objective(), *ending)

    def restore(self, optimum: Optimum) -> "Climb":
        ends = np.cumsum(optimum.sizes)
        parts = np.split(optimum.nodes, ends)[:-1], np.split(optimum.strengths, ends)[:-1]
        problem, propensity = self.problem, optimum.propensity
        form = problem.with_propensity(propensity) if len(propensity) else problem.form(corrected=False)
        self.editor.take_form(form, list(map(Community, *parts)))
        self.trace = [(int(k), objective) for k, objective in optimum.trace.tolist()]
        self.converged, self.n_forced = optimum.converged, optimum.n_forced
        return self

    def _begin(self, groups: list[Ints]) -> float:
        editor = self.editor
        editor.reset([])
        editor.background = Background(editor.background.rate / _UNEXPLAINED)
        with within(deadline=None):
            fits = editor.each(Editor.fitted, groups)
        editor.reset([community for community, worth in fits if worth > -math.inf])
        return editor.objective()

    def _first_groups(self, nothing: float) -> list[Ints]:
        """Leiden's groups, at finer resolutions until there are enough or the objective falls."""
        best: list[Ints] = []
        resolution, best_gain = first_resolution(self.problem.data.n_edges, self.fewest), -math.inf
        for _ in range(_TRIES):
            if best and time_is_up():
                break
            labels = leiden_of_matrix(self.problem.ties, False, self.random, resolution)
            groups = members_by_label(labels, _SMALLEST_GROUP)
            if self.most == self.fewest:
                shortfall = _SURPLUS * self.fewest / max(len(groups), 1)
                is_stable = len(groups) == len(best) >= self.fewest
                best = groups if len(groups) >= len(best) else best
                if shortfall < _NEAR_ENOUGH or best is not groups or is_stable:
                    break
                resolution *= min(shortfall**_RESOLUTION_POWER, _LARGEST_STEP)
            else:
                gain = self._begin(groups) - nothing
                is_small = self.problem.data.n_edges < _SMALL_NETWORK
                if best and gain <= (_FINER_KEEPS if is_small else _FINER_KEEPS_IF_LARGE) * max(best_gain, 0):
                    break
                best, best_gain, resolution = groups, max(gain, best_gain), resolution * _FINER
        return best

    def _sweep(self) -> None:
        if time_is_up():
            return
        editor = self.editor
        moved = sweep_matrix(editor, editor.listed(), _SWEEPS)
        editor.reset(as_communities(moved, self.problem.least_size))
        if editor.form.corrected and not self.problem.soft:
            editor.take_form(self.problem.with_propensity(editor.better_propensities()[0]), editor.listed())

    def _has_room(self, extra: int) -> bool:
        return self.most is None or len(self.editor.communities) + extra <= self.most

    def _edit(self) -> None:
        editor = self.editor
        fewer = _best_first([*deletions(editor), *merges(editor)])
        while fewer and (fewer[0].gain > 0 or not self._has_room(0)):
            move = fewer.pop(0)
            editor.apply([move], None if self._has_room(0) else _DELETION_SLACK * min(move.gain, 0) - 1)
        k = len(editor.communities)
        n_seeds = max(k // _COMMUNITIES_PER_SEED, self.fewest - k, _FEWEST_SEEDS)
        more = _best_first(splits_and_additions(editor, n_seeds))
        while more and more[0].gain > 0 and self._has_room(1):
            editor.apply([more.pop(0)])
        while more and fewer and more[0].gain + fewer[0].gain > 0:  # no room: exchange one for another
            if not editor.stands(fewer[0]) or editor.apply([more.pop(0), fewer[0]]):
                fewer.pop(0)
        for move in [] if self._has_room(0) else _best_first(deletions(editor)):
            if not self._has_room(0):
                editor.apply([move], -math.inf)

    def _force(self, target: int, price_share: float, splits_first: bool = False) -> None:
        """Split and add up to a number of communities, ranking moves as if listing cost a share of its price."""
        editor, listing = self.editor, self.editor.network.listing

        def appeal(move: Move) -> tuple[bool, float]:
            price = sum(listing[len(community.nodes)] for community in move.added)
            price -= sum(listing[len(editor.communities[number].nodes)] for number in move.removed)
            return splits_first and bool(move.removed), float(move.gain + (1 - price_share) * price)

        n_seeds = max(2 * (target - len(editor.communities)), _FEWEST_SEEDS)
        for move in sorted(splits_and_additions(editor, n_seeds, price_share), key=appeal, reverse=True):
            if len(editor.communities) < target:
                editor.apply([move], _ADDITION_SLACK * min(move.gain, 0) - 1)
        editor.reset(editor.listed())

    def _fill(self) -> None:
        """Reach the k that was asked for. Parts of real communities come before groups of stray ties."""
        supported = len(self.editor.communities)
        for price_share in _PRICE_SHARES:
            if len(self.editor.communities) < self.fewest:
                self._force(self.fewest, price_share, splits_first=True)
        if supported < self.fewest:
            self.n_forced = sum(move.gain > 0 for move in deletions(self.editor))

    def _prune(self) -> None:
        """A slight community may only stand in for memberships of others. Let those form, then offer it again."""
        editor = self.editor
        worths = editor.refit_rates()
        bar = _SLIGHT * np.median(list(worths.values()) or [0])
        slight = [editor.communities[number] for number, worth in worths.items() if worth < bar]
        if not slight or len(worths) - len(slight) < self.fewest:
            return
        editor.reset([editor.communities[number] for number, worth in worths.items() if worth >= bar])
        self._sweep()
        for community in slight:
            editor.apply([Move(0.0, (), (editor.fitted(*community)[0],))])
        editor.reset(editor.listed())
        self._keep_if_better()

    def _keep_if_better(self) -> float:
        """Returns the objective's rise."""
        editor, objective = self.editor, self.editor.objective()
        if self.trace and objective <= self.trace[-1][1]:
            editor.take_form(*self._kept)
            return 0.0
        self._kept = editor.form, editor.listed()
        self.trace.append((len(editor.communities), objective))
        return objective - self.trace[-2][1] if len(self.trace) > 1 else math.inf

    def _try_other_form(self) -> None:
        """The same communities, with propensities or without, if that is better."""
        editor, problem = self.editor, self.problem
        if len(problem.forms) == 1 or time_is_up():
            return
        form = problem.form(not editor.form.corrected)
        if problem.soft:
            # Where members differ, so do nodes, and a uniform background would leave a hub's stray ties to weak
            # memberships. That can be the shorter description, but its overlaps are false.
            if form.corrected or editor.members_differ():
                return
        elif form.corrected:
            propensity, gain = editor.better_propensities()
            if gain < form.price * _PROMISING:
                return
            editor.take_form(problem.with_propensity(propensity), editor.listed())
            form = problem.with_propensity(editor.better_propensities()[0])
        editor.take_form(form, editor.listed())
        if not problem.soft:
            editor.refit_rates()
        may_sweep = not form.corrected and problem.data.n_edges < _SMALL_NETWORK
        if may_sweep and editor.objective() <= self.trace[-1][1]:
            self._sweep()  # memberships must take over the ties that propensities explained
        self._keep_if_better()

    def _rounds(self) -> None:
        editor, n_idle, overshoot = self.editor, 0, 1.0
        for turn in range(MOST_ROUNDS):
            k = len(editor.communities)
            if overshoot > 1:  # a move may pay only once nodes and prices have followed it, so force some
                self._force(int(k * overshoot) + 1, _PRICE_SHARES[0])
            self._sweep()
            self._edit()
            if overshoot > 1:
                self._sweep()
            has_risen = self._keep_if_better() > _SETTLED * abs(self.trace[-1][1] - self.problem.baseline)
            n_idle = 0 if has_risen else n_idle + 1
            has_grown = overshoot > 1 and has_risen and len(editor.communities) > k * _GROWN
            overshoot = _BOLD_OVERSHOOT if has_grown else _OVERSHOOT if n_idle else 1.0
            if turn == 0 or (n_idle == 1 and not self.problem.soft):
                self._try_other_form()
            self.converged = n_idle == _PATIENCE
            advance_task(1 / _TYPICAL_ROUNDS)
            if self.converged or time_is_up():
                break

    def run(self, start: list[Ints] | None) -> "Climb":
        if not self.problem.data.n_edges:
            self.trace, self.converged = [(0, self.problem.baseline)], True
            return self
        self._begin(self._first_groups(self.first_form.nothing) if start is None else start)
        if self._has_room(0):
            self._keep_if_better()
        self._rounds()
        if self.most != self.fewest and not time_is_up():
            self._prune()
        self._sweep()  # so that the last move's community gets its members too
        self._keep_if_better()
        with within(deadline=None):  # even a late fit has the k that was asked for
            self._fill()
        return self
