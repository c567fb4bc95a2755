"""A set of communities that can be changed by moves."""

import math

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats, Ints
from factions.fitting.multilevel.leiden import LARGE_NETWORK
from factions.methods.affiliation import move_kernels
from factions.methods.affiliation.background import Background
from factions.methods.affiliation.community_kernels import Workspace, fill_rates, new_workspace
from factions.methods.affiliation.lists import (
    NONE,
    NOTHING,
    Communities,
    Moves,
    alone,
    both_of,
    joined,
    together,
)
from factions.methods.affiliation.move_kernels import DELETE, FIT, GROW, MEMBERS_PER_CALL, SPLIT
from factions.methods.affiliation.prices import Cover
from factions.methods.affiliation.problem import Form, Problem
from factions.methods.affiliation.propensities import newton_step, normalised
from factions.methods.affiliation.strengths import learn_law
from factions.runtime.scope import check_for_stop, time_is_up, within
from factions.runtime.workers import by_rows, in_threads

_WORTHWHILE = 0.01  # nats, above the rounding in 32-bit gains
_ALIKE = 0.15  # nats a member; equal planted strengths gave up to 0.06, and real networks 0.4 or more
_COPIES = 4  # of the rates: a judgement between threads and memory, which must not depend on the workers
_NO_PARTNERS = np.empty(0, np.int64)


def _shaped(communities: Communities, scale: Floats) -> Communities:
    shape, owners = scale[communities.nodes], communities.owners
    factor = np.bincount(owners, communities.strengths) / np.bincount(owners, shape)
    return communities._replace(strengths=shape * factor.astype(np.float32)[owners])


class Editor:
    """Communities by number, with each tie's rate kept up to date.

    The background and the prices are refitted only by `reset`. At those, every move's gain is exact, and until the
    next one a community keeps its number.
    """

    def __init__(
        self, problem: Problem, form: Form, random: np.random.Generator, communities: Communities = NOTHING
    ) -> None:
        self.problem, self.form, self.random = problem, form, random
        self.network = problem.network._replace(scale=form.scale)
        self._work = new_workspace(problem.data.n_nodes, np.ones(problem.data.n_edges, np.float32))
        # By kind: the splits and merges that did not pay, and their places by the keys of their members.
        self.rejected: dict[int, tuple[dict[int, int], Moves]] = {}
        self.reset(communities)

    @property
    def background(self) -> Background:
        return self._background

    @background.setter
    def background(self, background: Background) -> None:
        self._background, floors = background, self.floors
        by_rows(lambda at: np.copyto(floors[at], self.form.exposure.floors(background, at)), floors)

    @property
    def rates(self) -> Floats:
        return self._work.rate

    @property
    def floors(self) -> Floats:
        return self._work.floor

    @property
    def k(self) -> int:
        return len(self.numbers)

    def _changed(self) -> None:
        self.numbers = self._stands.nonzero()[0]
        self._listed: Communities | None = self.numbered if self.k == self.numbered.k else None
        self._cover: Cover | None = None

    def listed(self) -> Communities:
        """Those that stand, in the order of `numbers`."""
        if self._listed is None:
            self._listed = self.numbered.taken(self.numbers)
        return self._listed

    def keys(self, communities: Communities) -> Ints:
        """Equal for those with the same members."""
        return communities.summed(self.problem.node_keys)

    def cover(self) -> Cover:
        if self._cover is None:
            # Propensities that are stated anyway may predict the strengths.
            shapes = [self.network.scale, *[self.form.exposure.propensity] * self.form.corrected]
            law = learn_law(self.listed(), self.network, shapes)
            self._cover = Cover(self.listed().sizes, int(np.count_nonzero(self._work.memberships)), law)
        return self._cover

    def members_differ(self) -> bool:
        """Whether strengths vary within communities, beyond chance."""
        return learn_law(self.listed(), self.network, [self.network.scale]).excess > _ALIKE

    def reset(self, communities: Communities) -> None:
        keys = self.keys(communities).tolist()
        distinct = dict(zip(keys, range(len(keys)), strict=True))
        if len(distinct) < len(keys):
            communities = communities.taken(np.array(list(distinct.values())))
        self.numbered, self._stands = communities, np.ones(communities.k, bool)
        self._changed()
        self._recount()
        self.background = self.form.exposure.best(self.rates) if communities.k else self.form.exposure.alone
        listing, rebate = self.problem.code.prices(self.cover())
        self.network = self.network._replace(listing=listing, rebate=rebate)

    def take_form(self, form: Form, communities: Communities) -> None:
        """Reset in another form, in which each community keeps its mean strength."""
        if form.corrected != self.form.corrected:
            self.rejected.clear()
        if form.scale is not self.network.scale:
            communities = _shaped(communities, form.scale)
        self.form, self.network = form, self.network._replace(scale=form.scale)
        self.reset(communities)

    def better_propensities(self) -> tuple[Floats, float]:
        """For the AGM: a step towards the best, and about the nats that the best would gain."""
        exposure, rate = self.form.exposure, self.background.rate
        columns = (
            self.listed().matrix(self.problem.data.n_nodes),
            math.sqrt(rate) * exposure.propensity[:, None],
        )
        strengths = sparse.hstack(columns, format="csr", dtype=float)
        factor, gain = newton_step(
            self.problem.data, self.problem.degrees, strengths, self.rates + rate * exposure.product
        )
        moved, first = exposure.propensity * factor, self.problem.form(corrected=True).exposure.propensity
        # An outsider keeps its first. Fitted, it would rise until the background gave it all its ties, and then
        # it could join nothing.
        inside = self._work.memberships > 0
        moved *= first[inside].sum() / max(moved[inside].sum(), 1e-300)
        return normalised(np.where(inside, moved, first), self.network.side), gain

    def _recount(self) -> None:
        if not self.k:
            self.rates[:] = self._work.memberships[:] = 0
            return
        rows, (sources, targets) = self.listed().rows(self.problem.data.n_nodes), self.problem.ends
        by_rows(lambda at: fill_rates(sources[at], targets[at], rows, self.rates[at]), self.rates)
        self._work.memberships[:] = rows.n_held

    def _fork(self, changes_rates: bool) -> Workspace:
        work = self._work
        kept = {name: np.array(getattr(work, name), copy=changes_rates) for name in ("rate", "memberships")}
        return new_workspace(self.problem.data.n_nodes, work.floor)._replace(**kept)

    @property
    def works_on_copies(self) -> bool:
        return self.problem.data.n_edges >= LARGE_NETWORK

    def weighed(self, kind: int, given: Communities, pairs: Ints, price_share: float = 1.0) -> Moves:
        """A move on each pair of the given communities, until time is up. On a large network, threads share them."""
        noise = np.empty(len(given.nodes) * (kind == SPLIT))
        if kind == SPLIT:
            places = given.places(pairs[:, 0])[1]
            noise[places] = self.random.standard_normal(len(places))
        room = MEMBERS_PER_CALL + 4 * (self.problem.data.n_nodes + 1)  # a split tries four halves

        def in_turn(work: Workspace, left: Ints) -> Moves:
            parts, nodes, strengths = [], np.empty(room, np.uint32), np.empty(room, np.float32)
            while len(left) and not time_is_up():
                check_for_stop()
                gain, bounds = np.empty(len(left)), np.zeros(2 * len(left) + 1, np.int64)
                moves = Moves(gain, left, Communities(bounds, nodes, strengths))
                done = move_kernels.weigh(self.network, work, given, kind, price_share, noise, moves)
                end = bounds[2 * done]
                added = Communities(bounds[: 2 * done + 1], nodes[:end].copy(), strengths[:end].copy())
                parts.append(Moves(gain[:done], left[:done], added))
                left = left[done:]
            return together(*parts)

        if not self.works_on_copies:
            return in_turn(self._work, pairs)
        shares = [pairs[part::_COPIES].copy() for part in range(min(_COPIES, len(pairs)))]
        return together(*in_threads(lambda some: in_turn(self._fork(kind not in (FIT, GROW)), some), shares))

    def _at_best_rates(self, kind: int, given: Communities, numbers: Ints) -> tuple[Communities, Moves]:
        given = given._replace(strengths=given.strengths.copy())
        with within(deadline=None):
            moves = self.weighed(kind, given, alone(numbers))
        return given, moves.taken(moves.removed[:, 0].argsort()) if self.works_on_copies else moves

    def fitted(self, communities: Communities) -> tuple[Communities, Floats]:
        """Communities that are not yet counted, each at its best rate, and their worths."""
        communities, moves = self._at_best_rates(FIT, communities, np.arange(communities.k))
        return communities, moves.gain

    def grown(self, seeds: Communities, price_share: float = 1.0) -> Moves:
        """The addition of the best community near each seed."""
        moves = self.weighed(GROW, seeds, alone(np.arange(seeds.k)), price_share)
        return moves._replace(removed=np.full_like(moves.removed, NONE))

    def refit_rates(self) -> Moves:
        """Returns the deletion of each community, in their order, which loses what it is then worth."""
        self.numbered, deletions = self._at_best_rates(DELETE, self.numbered, self.numbers)
        self._changed()
        if self.works_on_copies:
            self._recount()
        return deletions

    def numbers_of(self, communities: Communities) -> Ints:
        """For each, the number of the one that stands here with the same members, or NONE."""
        here = dict(zip(self.keys(self.listed()).tolist(), self.numbers.tolist(), strict=True))
        return np.array([here.get(key, NONE) for key in self.keys(communities).tolist()], np.int64)

    def refitted(self, communities: Communities) -> Communities:
        """The given communities, in their order, at the rates that they have here."""
        numbers = self.numbers_of(communities)
        own = self.numbered.k + np.arange(communities.k)
        return joined(self.numbered, communities).taken(np.where(numbers == NONE, own, numbers))

    def _mass(self) -> float:
        """The communities' rates, summed over the observed pairs."""
        data, communities = self.problem.data, self.listed()
        owners, strengths = communities.owners, communities.strengths.astype(float)
        totals = np.bincount(owners, strengths)
        if data.side is None:
            mass = (totals @ totals - strengths @ strengths) / 2
        else:
            second_side = np.bincount(owners, strengths * data.side[communities.nodes])
            mass = second_side @ (totals - second_side)
        if len(data.hidden_sources):
            rows = communities.matrix(data.n_nodes).astype(float)
            mass -= rows[data.hidden_sources].multiply(rows[data.hidden_targets]).sum()
        return float(mass)

    def objective(self) -> float:
        """The log-likelihood, less the nats that describe the model."""
        likelihood = self.form.exposure.log_likelihood(self.background, self.rates) - self._mass()
        return likelihood - self.form.price - self.problem.code.length(self.cover())

    def apply(
        self,
        moves: Moves,
        queue: Ints,
        most: float = math.inf,
        slack: float | None = None,
        partners: Ints = _NO_PARTNERS,
    ) -> Ints:
        """Make up to so many of the queued moves, each if its communities still stand and it truly gains.

        With slack, one may lose so many times its estimate, and a nat. With partners, each move goes together with
        one of those. Returns the rest of the queue.
        """
        if most <= 0 or not len(queue):
            return queue
        gain, made = moves.gain[queue], np.zeros(len(moves.gain), bool)
        bars = np.full(len(queue), _WORTHWHILE) if slack is None else slack * np.minimum(gain, -1e-9) - 1
        bars[gain == math.inf] = -math.inf  # it removes what may not be a community
        state = self.network, self._work, self.numbered, self._stands
        n_tried = move_kernels.make(*state, moves, queue, bars, partners, made, int(min(most, len(queue))))
        if made.any():
            order = np.concatenate([queue, partners])
            added = moves.added.taken(both_of(order[made[order]])).at_least(1)
            if added.k:
                self.numbered = joined(self.numbered, added.in_order())
                self._stands = np.concatenate([self._stands, np.ones(added.k, bool)])
            self._changed()
        return queue[n_tried:]
