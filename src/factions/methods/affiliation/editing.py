"""A set of communities that can be changed one move at a time."""

import copy
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from factions.base.arrays import Floats, Ints
from factions.fitting.multilevel.leiden import LARGE_NETWORK
from factions.methods.affiliation import community_kernels as kernels
from factions.methods.affiliation.background import Background
from factions.methods.affiliation.network import Community, as_matrix
from factions.methods.affiliation.prices import Cover
from factions.methods.affiliation.problem import Form, Problem
from factions.methods.affiliation.propensities import newton_step, normalised
from factions.methods.affiliation.strengths import learn_law
from factions.runtime.scope import check_for_stop, time_is_up, within
from factions.runtime.workers import by_rows, in_threads

Item = TypeVar("Item")
Output = TypeVar("Output")

_WORTHWHILE = 0.01  # nats, above the rounding in 32-bit gains
_WEAKEST = 1e-4  # a strength that is not yet none
_ALIKE = 0.15  # nats a member; equal planted strengths gave up to 0.06, and real networks 0.4 or more
_COPIES = 4  # of the editor: a judgement between threads and memory, which must not depend on the workers


class Move(NamedTuple):
    gain: float
    removed: tuple[int, ...]
    added: tuple[Community, ...]


def _shaped(community: Community, scale: Floats) -> Community:
    shape = scale[community.nodes]
    return Community(community.nodes, shape * (community.strengths.mean() / shape.mean()))


class Editor:
    """Communities by number, with each tie's rate kept up to date.

    The background and the prices are refitted only by `reset`. At those, every move's gain is exact.
    """

    def __init__(
        self, problem: Problem, form: Form, random: np.random.Generator, communities: Sequence[Community] = ()
    ) -> None:
        self.problem, self.form, self.random = problem, form, random
        self.network = problem.network._replace(scale=form.scale)
        self._work = kernels.new_workspace(problem.data.n_nodes, np.ones(problem.data.n_edges, np.float32))
        self._grown = np.zeros(problem.data.n_nodes + 1, np.uint32)
        self.communities: dict[int, Community] = {}
        self._n_made = 0
        self._members: sparse.csc_array | None = None  # these two last until the communities change
        self._cover: Cover | None = None
        self.rejected: dict[bytes, Move | None] = {}  # splits and merges that did not pay, by their members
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

    def members(self) -> sparse.csc_array:
        """Nodes by communities."""
        if self._members is None:
            self._members = as_matrix(self.listed(), self.problem.data.n_nodes)
        return self._members

    def cover(self) -> Cover:
        if self._cover is None:
            # Propensities that are stated anyway may predict the strengths.
            shapes = [self.network.scale, *[self.form.exposure.propensity] * self.form.corrected]
            law = learn_law(self.members(), self.network, shapes)
            n_covered = int(np.count_nonzero(self._work.memberships))
            self._cover = Cover(np.diff(self.members().indptr), n_covered, law)
        return self._cover

    def members_differ(self) -> bool:
        """Whether strengths vary within communities, beyond chance."""
        return learn_law(self.members(), self.network, [self.network.scale]).excess > _ALIKE

    def shift(self, community: Community, sign: int) -> float:
        return kernels.shift(self.network, self._work, community.nodes, community.strengths, sign)

    def reset(self, communities: Sequence[Community]) -> None:
        distinct = {community.nodes.tobytes(): community for community in communities}
        self.communities, self._n_made = dict(enumerate(distinct.values())), len(distinct)
        self._members = self._cover = None
        self._recount()
        self.background = self.form.exposure.best(self.rates)
        listing, rebate = self.problem.code.prices(self.cover())
        self.network = self.network._replace(listing=listing, rebate=rebate)

    def take_form(self, form: Form, communities: Sequence[Community]) -> None:
        """Reset in another form, in which each community keeps its mean strength."""
        if form.corrected != self.form.corrected:
            self.rejected.clear()
        if form.scale is not self.network.scale:
            communities = [_shaped(community, form.scale) for community in communities]
        self.form, self.network = form, self.network._replace(scale=form.scale)
        self.reset(communities)

    def better_propensities(self) -> tuple[Floats, float]:
        """For the AGM: a step towards the best, and about the nats that the best would gain."""
        exposure, rate = self.form.exposure, self.background.rate
        columns = (
            self.members(),
            math.sqrt(rate) * exposure.propensity[:, None],
        )
        strengths = sparse.hstack(columns, format="csr", dtype=float)
        factor, gain = newton_step(self.problem.data, strengths, self.rates + rate * exposure.product)
        moved, first = exposure.propensity * factor, self.problem.form(corrected=True).exposure.propensity
        # An outsider keeps its first. Fitted, it would rise until the background gave it all its ties, and then
        # it could join nothing.
        inside = self._work.memberships > 0
        moved *= first[inside].sum() / max(moved[inside].sum(), 1e-300)
        return normalised(np.where(inside, moved, first), self.network.side), gain

    def _recount(self) -> None:
        members = self.members().tocsr()
        rows = members.indptr.astype(np.uint32), members.indices.astype(np.uint32), members.data
        sources, targets = self.problem.ends
        by_rows(lambda at: kernels.fill_rates(sources[at], targets[at], *rows, self.rates[at]), self.rates)
        self._work.memberships[:] = np.diff(members.indptr)

    def _fork(self, random: np.random.Generator) -> "Editor":
        fork, data, work = copy.copy(self), self.problem.data, self._work
        kept = {name: getattr(work, name).copy() for name in ("rate", "memberships")}
        fork._work = kernels.new_workspace(data.n_nodes, work.floor)._replace(**kept)
        fork._grown = np.zeros_like(self._grown)
        fork.random, fork.communities = random, dict(self.communities)
        return fork

    def works_on_copies(self, n_items: int) -> bool:
        return self.problem.data.n_edges >= LARGE_NETWORK and n_items > 1

    def each(self, work: Callable[["Editor", Item], Output], items: Sequence[Item]) -> list[Output]:
        """Try something for each item, until time is up. On a large network, copies of the editor share them."""

        def in_turn(editor: Editor, some: Sequence[Item]) -> list[Output]:
            outputs = []
            for item in some:
                check_for_stop()
                if time_is_up():
                    break
                outputs.append(work(editor, item))
            return outputs

        if not self.works_on_copies(len(items)):
            return in_turn(self, items)
        randoms = list(map(np.random.default_rng, self.random.integers(2**63, size=min(_COPIES, len(items)))))
        parts = in_threads(
            lambda part: in_turn(self._fork(randoms[part]), items[part::_COPIES]), range(len(randoms))
        )
        return [output for part in parts for output in part]

    def listed(self) -> list[Community]:
        return list(self.communities.values())

    def refitted(self, communities: list[Community]) -> list[Community]:
        """The given communities, in their order, at the rates that they have here."""
        here = {community.nodes.tobytes(): community for community in self.listed()}
        return [here.get(community.nodes.tobytes(), community) for community in communities]

    def sides(self, community: Community) -> tuple[Floats, float]:
        """Two sides of a counted community, and the share of its ties that stay within one."""
        side = self.random.standard_normal(len(community.nodes))
        within = kernels.bisect(self.network, self._work, *community, side, np.empty(len(side)))
        return side, within

    def _offered(
        self, nodes: Ints, shape: Floats, factor: float, worth: float, n_ties: int
    ) -> tuple[Community, float]:
        community = Community(nodes, shape * np.float32(max(factor, _WEAKEST)))
        return community, worth if self.problem.allows(len(nodes), n_ties) else -math.inf

    def fitted(self, nodes: Ints, shape: Floats | None = None) -> tuple[Community, float]:
        """A community that is not yet counted, at its best rate, and its worth."""
        shape = self.network.scale[nodes] if shape is None else shape
        return self._offered(nodes, shape, *kernels.fit_rate(self.network, self._work, nodes, shape))

    def grown(self, seed: Ints, price_share: float = 1.0) -> tuple[Community, float]:
        size, strength, worth, n_ties = kernels.grow(self.network, self._work, seed, price_share, self._grown)
        nodes = np.sort(self._grown[:size])
        return self._offered(nodes, self.network.scale[nodes], strength, worth, n_ties)

    def _refit_rate(self, number: int) -> tuple[int, Community, float]:
        worth = -self.shift(self.communities[number], -1)
        refitted, new_worth = self.fitted(*self.communities[number])
        if new_worth > worth:
            self.communities[number] = refitted
        worth = max(worth, new_worth) if new_worth > -math.inf else new_worth
        self.shift(self.communities[number], 1)
        return number, self.communities[number], worth

    def refit_rates(self) -> dict[int, float]:
        """Returns what each community is then worth."""
        with within(deadline=None):
            refits = self.each(Editor._refit_rate, list(self.communities))
        self._members = self._cover = None
        if self.works_on_copies(len(refits)):
            self.communities.update((number, community) for number, community, _ in refits)
            self._recount()
        return {number: worth for number, _, worth in refits}

    def _mass(self) -> float:
        """The communities' rates, summed over the observed pairs."""
        data, matrix = self.problem.data, self.members()
        column, strengths = (
            np.repeat(np.arange(matrix.shape[1]), np.diff(matrix.indptr)),
            matrix.data.astype(float),
        )
        totals = np.bincount(column, strengths)
        if data.side is None:
            mass = (totals @ totals - strengths @ strengths) / 2
        else:
            second_side = np.bincount(column, strengths * data.side[matrix.indices])
            mass = second_side @ (totals - second_side)
        if len(data.hidden_sources):
            rows = matrix.tocsr().astype(float)
            mass -= rows[data.hidden_sources].multiply(rows[data.hidden_targets]).sum()
        return float(mass)

    def objective(self) -> float:
        """The log-likelihood, less the nats that describe the model."""
        likelihood = self.form.exposure.log_likelihood(self.background, self.rates) - self._mass()
        return likelihood - self.form.price - self.problem.code.length(self.cover())

    def shift_numbered(self, numbers: tuple[int, ...], sign: int = -1) -> float:
        return sum(self.shift(self.communities[number], sign) for number in numbers)

    def stands(self, move: Move) -> bool:
        return all(number in self.communities for number in move.removed)

    def apply(self, moves: list[Move], bar: float | None = None) -> bool:
        """Make some moves together, if their communities still stand and their true gain is above the bar."""
        removed = tuple(number for move in moves for number in move.removed)
        added = [community for move in moves for community in move.added]
        if len(set(removed)) < len(removed) or not all(map(self.stands, moves)):
            return False
        gain = self.shift_numbered(removed) + sum(self.shift(community, 1) for community in added)
        is_due = any(move.gain == math.inf for move in moves)  # it removes what may not be a community
        if gain <= (_WORTHWHILE if bar is None else bar) and not is_due:
            for community in added:
                self.shift(community, -1)
            self.shift_numbered(removed, 1)
            return False
        for number in removed:
            del self.communities[number]
        self.communities.update(enumerate(added, self._n_made))
        self._n_made += len(added)
        self._members = self._cover = None
        return True
