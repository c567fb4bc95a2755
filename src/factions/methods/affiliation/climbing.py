"""Climbing the objective: rounds of node moves and community moves, each kept only if it helps."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from factions.base.arrays import Floats, Ints, offsets
from factions.fitting.multilevel.leiden import first_resolution, leiden
from factions.fitting.multilevel.levels import level_of_matrix
from factions.methods.affiliation.background import Background
from factions.methods.affiliation.editing import Editor
from factions.methods.affiliation.lists import NONE, NOTHING, Communities, Moves, adding, of_labels, together
from factions.methods.affiliation.problem import Form, Problem
from factions.methods.affiliation.proposals import deletions, merges, splits_and_additions
from factions.methods.affiliation.sweeping import swept
from factions.runtime.scope import advance_task, time_is_up, within
from factions.runtime.steps import step

# Judgements: a longer search reaches a higher objective.
MOST_ROUNDS, _TYPICAL_ROUNDS, _SWEEPS = 30, 10, 4  # the typical number only paces the progress bar
_SETTLED, _PATIENCE = 0.003, 2  # a round is idle below this share of the whole gain; so many end the climb
_SMALL_NETWORK = 40_000  # edges, below which a finer start or one more round costs little
_COMMUNITIES_PER_SEED, _FEWEST_SEEDS, _OVERSHOOT = 3, 12, 1.3  # after an idle round, k is forced up so far
_GROWN, _BOLD_OVERSHOOT = 1.05, 2.0  # if k stayed up by the first factor, it is forced again by the second
_FIRM = 0.25  # of the mean worth: if the weakest of a given k has so much, a large network forces nothing
_PRICE_SHARES = (0.7, 0.7, 0.35, 0.35, 0.0, 0.0, 0.0)  # of listing, as we try harder to reach a given k
_DELETION_SLACK, _ADDITION_SLACK = 2, 1.3  # a forced move may lose so many times its estimate, and a nat
# And for the start, from Leiden's groups at so many resolutions:
_TRIES, _SMALLEST_GROUP, _UNEXPLAINED = 4, 3, 10  # the last: they should leave about 1 / this of the ties
_SURPLUS, _NEAR_ENOUGH = 1.5, 1.25  # groups for each community asked for, as merging is easier; to a factor
_RESOLUTION_POWER, _LARGEST_STEP = 1.3, 30  # groups multiply more slowly than the resolution
_SLOW, _BOLD_POWER = 1.15, 5  # if a step multiplied them by less than the first, the next takes this power
# With k free, so much finer a start wins while it keeps a share of the gain. Merging it back takes time, so a
# large network asks for the higher share.
_FINER, _FINER_KEEPS, _FINER_KEEPS_IF_LARGE = 3, 0.33, 0.85
_SLIGHT = 0.25  # of the median worth; a community below it must earn its place again
_PROMISING = 0.5  # of their price, which one step must promise before propensities are fitted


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
    to_beat: float = -math.inf  # the objective below which the communities will be dropped
    trace: list[tuple[int, float]] = field(default_factory=list)  # k and the objective, after each round
    converged: bool = False
    n_forced: int = 0

    def __post_init__(self) -> None:
        self.editor = Editor(self.problem, self.first_form, self.random)
        self._kept: tuple[Form, Communities] = self.editor.form, NOTHING
        self._last_swept = NOTHING
        self._is_swept = False  # whether a sweep has been tried on the communities that are kept
        self._is_spent = False  # whether k is given, and the last splits and additions came to nothing
        self._least_loss = 0.0  # from giving up a community, if none of those would even pay by itself

    def optimum(self) -> Optimum:
        editor, communities = self.editor, self.editor.listed()
        propensity = editor.form.exposure.propensity if editor.form.corrected else np.empty(0)
        ending = np.array(self.trace), self.converged, self.n_forced
        return Optimum(
            communities.sizes,
            communities.nodes,
            communities.strengths,
            propensity,
            editor.objective(),
            *ending,
        )

    def restore(self, optimum: Optimum) -> "Climb":
        problem, propensity = self.problem, optimum.propensity
        form = problem.with_propensity(propensity) if len(propensity) else problem.form(corrected=False)
        self.editor.take_form(form, Communities(offsets(optimum.sizes), optimum.nodes, optimum.strengths))
        self.trace = [(int(k), objective) for k, objective in optimum.trace.tolist()]
        self.converged, self.n_forced = optimum.converged, optimum.n_forced
        return self

    def _begin(self, groups: Communities) -> float:
        editor = self.editor
        if editor.k:
            editor.reset(NOTHING)
        editor.background = Background(editor.form.exposure.alone.rate / _UNEXPLAINED)
        fits, worths = editor.fitted(groups._replace(strengths=editor.network.scale[groups.nodes]))
        editor.reset(fits.taken((worths > -math.inf).nonzero()[0]))
        return editor.objective()

    def _first_groups(self, nothing: float) -> Communities:
        """Leiden's groups, at finer resolutions until there are enough or the objective falls."""
        best, level = NOTHING, level_of_matrix(self.problem.ties, False)
        resolution, best_gain = first_resolution(self.problem.data.n_edges, self.fewest), -math.inf
        for _ in range(_TRIES):
            if best.k and time_is_up():
                break
            labels = leiden(level, self.random, resolution)
            groups = of_labels(labels, _SMALLEST_GROUP)
            if self.most == self.fewest:
                shortfall = _SURPLUS * self.fewest / max(groups.k, 1)
                # In a large network, splitting a few groups later costs less than another start.
                will_do = groups.k >= self.fewest and (groups.k == best.k or self.editor.works_on_copies)
                # Many small components stay whole at any resolution, which hides how coarse the rest are.
                is_slow = self.fewest <= groups.k < _SLOW * best.k
                best = groups if groups.k >= best.k else best
                if shortfall < _NEAR_ENOUGH or best is not groups or will_do:
                    break
                resolution *= min(shortfall ** (_BOLD_POWER if is_slow else _RESOLUTION_POWER), _LARGEST_STEP)
            else:
                gain = self._begin(groups) - nothing
                is_small = self.problem.data.n_edges < _SMALL_NETWORK
                if best.k and gain <= (_FINER_KEEPS if is_small else _FINER_KEEPS_IF_LARGE) * max(
                    best_gain, 0
                ):
                    break
                best, best_gain, resolution = groups, max(gain, best_gain), resolution * _FINER
        return best

    def _sweep(self) -> None:
        if time_is_up():
            return
        editor = self.editor
        before = editor.listed()
        after = step(lambda: swept(editor, before, _SWEEPS), editor.random, reads=before, kept_as=Communities)
        editor.reset(after.at_least(editor.network.least_size))
        self._last_swept = editor.listed()
        if editor.form.corrected and not self.problem.soft:
            editor.take_form(self.problem.with_propensity(editor.better_propensities()[0]), editor.listed())

    @property
    def _room(self) -> float:
        """For more communities. Below 0, there are too many."""
        return math.inf if self.most is None else self.most - self.editor.k

    def _edit(self, may_add: bool) -> None:
        editor, self._least_loss = self.editor, 0.0
        fewer = together(deletions(editor), merges(editor))
        spare = editor.apply(fewer, fewer.best_first(), -self._room, _DELETION_SLACK)
        editor.apply(fewer, spare[fewer.gain[spare] > 0])
        if may_add:
            self._add(fewer, spare[fewer.gain[spare] <= 0])
        if self._room < 0:
            fewer = deletions(editor)
            editor.apply(fewer, fewer.best_first(), -self._room, math.inf)

    def _add(self, fewer: Moves, spare: Ints) -> None:
        """Make the splits and additions that pay, alone or in exchange for spare moves among `fewer`."""
        editor, n_numbered = self.editor, self.editor.numbered.k
        n_seeds = max(editor.k // _COMMUNITIES_PER_SEED, self.fewest - editor.k, _FEWEST_SEEDS)
        more = splits_and_additions(editor, n_seeds)
        queue = more.best_first()
        n_gaining = np.count_nonzero(more.gain > 0)
        queue = queue[n_gaining - len(editor.apply(more, queue[:n_gaining], self._room)) :]
        if len(queue) and len(spare) and more.gain[queue[0]] + fewer.gain[spare[0]] > 0:
            # No room: exchange one for another.
            editor.apply(together(more, fewer), queue, partners=spare + len(more.gain))
        self._is_spent = self.fewest == self.most and editor.numbered.k == n_numbered
        if self._is_spent and len(spare) and not (n_gaining or self._room):
            self._least_loss = -float(fewer.gain[spare[0]])

    def _force(self, target: int, price_share: float, splits_first: bool = False) -> None:
        """Split and add up to a number of communities, ranking moves as if listing cost a share of its price."""
        editor, listing = self.editor, self.editor.network.listing
        moves = splits_and_additions(editor, max(2 * (target - editor.k), _FEWEST_SEEDS), price_share)
        sizes, is_split = moves.added.sizes, moves.removed[:, 0] != NONE
        price = (listing[sizes] * (sizes > 0)).reshape(-1, 2).sum(axis=1)
        price[is_split] -= listing[editor.numbered.sizes[moves.removed[is_split, 0]]]
        queue = np.lexsort((-moves.gain - (1 - price_share) * price, ~(is_split & splits_first)))
        editor.apply(moves, queue[moves.gain[queue] > -math.inf], target - editor.k, _ADDITION_SLACK)
        editor.reset(editor.listed())

    def _fill(self) -> None:
        """Reach the k that was asked for. Parts of real communities come before groups of stray ties."""
        supported = self.editor.k
        for price_share in _PRICE_SHARES:
            if self.editor.k < self.fewest:
                self._force(self.fewest, price_share, splits_first=True)
        if supported < self.fewest:
            self.n_forced = int(np.count_nonzero(deletions(self.editor).gain > 0))

    def _prune(self) -> None:
        """A slight community may only stand in for memberships of others. Let those form, then offer it again."""
        editor = self.editor
        worths = -editor.refit_rates().gain
        is_slight = worths < _SLIGHT * (np.median(worths) if editor.k else 0)
        if not is_slight.any() or np.count_nonzero(~is_slight) < self.fewest:
            return
        slight, kept = (editor.listed().taken(which.nonzero()[0]) for which in (is_slight, ~is_slight))
        editor.reset(kept)
        self._sweep()
        editor.apply(adding(editor.fitted(slight)[0]), np.arange(slight.k))
        editor.reset(editor.listed())
        self._keep_if_better()

    def _keep_if_better(self) -> float:
        """Returns the objective's rise."""
        editor, objective = self.editor, self.editor.objective()
        if self.trace and objective <= self.trace[-1][1]:
            editor.take_form(*self._kept)
            return 0.0
        self._kept = editor.form, editor.listed()
        self._is_swept = np.array_equal(editor.listed().nodes, self._last_swept.nodes)
        self.trace.append((editor.k, objective))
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

    def _is_futile(self, gain: float, is_idle: bool, reach: float) -> bool:
        """Whether a large network can be spared further rounds, which might rise by as much as `reach`."""
        if self.problem.data.n_edges < _SMALL_NETWORK:
            return False
        # A forced community that does not pay by itself will not displace one that is worth much.
        is_firm = is_idle and self._least_loss * self.editor.k > _FIRM * gain
        return is_firm or self.trace[-1][1] + reach < self.to_beat

    def _rounds(self) -> None:
        editor, n_idle, overshoot = self.editor, 0, 1.0
        for turn in range(MOST_ROUNDS):
            k, was_forced = editor.k, overshoot > 1
            if was_forced:  # a move may pay only once nodes and prices have followed it, so force some
                self._force(int(k * overshoot) + 1, _PRICE_SHARES[0])
            self._sweep()
            self._edit(may_add=not (was_forced and self._is_spent))
            if was_forced:
                self._sweep()
            rise, gain = self._keep_if_better(), abs(self.trace[-1][1] - self.problem.baseline)
            has_risen = rise > _SETTLED * gain
            self._is_swept |= not (rise or was_forced)
            n_idle = 0 if has_risen else n_idle + 1
            has_grown = was_forced and has_risen and editor.k > k * _GROWN
            overshoot = _BOLD_OVERSHOOT if has_grown else _OVERSHOOT if n_idle else 1.0
            reach = (MOST_ROUNDS - turn) * rise if was_forced else math.inf
            is_futile, was_corrected = self._is_futile(gain, n_idle > 0, reach), editor.form.corrected
            if turn == 0 or (n_idle == 1 and not self.problem.soft):
                self._try_other_form()
            self.converged = n_idle == _PATIENCE or (is_futile and editor.form.corrected == was_corrected)
            advance_task(1 / _TYPICAL_ROUNDS)
            if self.converged or time_is_up():
                break

    def run(self, start: Communities | None) -> "Climb":
        if not self.problem.data.n_edges:
            self.trace, self.converged = [(0, self.problem.baseline)], True
            return self
        self._begin(self._first_groups(self.first_form.nothing) if start is None else start)
        if self._room >= 0:
            self._keep_if_better()
        self._rounds()
        if self.most != self.fewest and not time_is_up():
            self._prune()
        if not self._is_swept:
            self._sweep()  # so that the last move's community gets its members too
            self._keep_if_better()
        with within(deadline=None):  # even a late fit has the k that was asked for
            self._fill()
        return self
