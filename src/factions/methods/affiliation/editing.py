"""A set of communities that can be changed one move at a time."""

import copy
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from factions.base.arrays import Floats, Ints
from factions.fitting.multilevel.leiden import LARGE_NETWORK
from factions.methods.affiliation import community_kernels as kernels
from factions.methods.affiliation.network import Community, Problem, as_matrix
from factions.runtime.scope import check_for_stop, time_is_up, within
from factions.runtime.workers import by_rows, in_threads

Item = TypeVar("Item")
Output = TypeVar("Output")

_ONE = np.ones(1, np.float32)
_WORTHWHILE, _WEAKEST = (
    0.01,
    1e-4,
)  # nats, above the rounding in 32-bit gains; a strength that is not yet none
_COPIES = 4  # of the editor: a judgement between threads and memory, which must not depend on the workers


class Move(NamedTuple):
    gain: float
    removed: tuple[int, ...]
    added: tuple[Community, ...]


class Editor:
    """Communities by number, with each tie's rate kept up to date, so that every move's gain is exact."""

    def __init__(self, problem: Problem, random: np.random.Generator) -> None:
        self.problem, self.random = problem, random
        self._work = kernels.new_workspace(problem.data.n_nodes, problem.data.n_edges)
        self._arrays = problem.network, self._work
        self._grown = np.zeros(problem.data.n_nodes + 1, np.uint32)
        self.communities: dict[int, Community] = {}
        self._n_made = 0
        self.reset([])

    @property
    def background(self) -> float:
        return float(self._work.background[0])

    @background.setter
    def background(self, rate: float) -> None:
        self._work.background[0] = rate

    @property
    def rates(self) -> Floats:
        return self._work.rate

    def shift(self, community: Community, sign: int) -> float:
        return kernels.shift(*self._arrays, community.nodes, community.strengths, sign)

    def reset(self, communities: list[Community]) -> None:
        distinct = {community.nodes.tobytes(): community for community in communities}
        self.communities, self._n_made = dict(enumerate(distinct.values())), len(distinct)
        self._recount()
        self._refit_background()

    def _recount(self) -> None:
        members = as_matrix(self.listed(), self.problem.data.n_nodes).tocsr()
        rows = members.indptr.astype(np.uint32), members.indices.astype(np.uint32), members.data
        sources, targets = self.problem.ends
        by_rows(lambda at: kernels.fill_rates(sources[at], targets[at], *rows, self.rates[at]), self.rates)
        self._work.memberships[:] = np.diff(members.indptr)

    def _fork(self, random: np.random.Generator) -> "Editor":
        fork, data, work = copy.copy(self), self.problem.data, self._work
        kept = {name: getattr(work, name).copy() for name in ("rate", "background", "memberships")}
        fork._work = kernels.new_workspace(data.n_nodes, data.n_edges)._replace(**kept)
        fork._arrays, fork._grown = (self.problem.network, fork._work), np.zeros_like(self._grown)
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

    def _summed(self, term: Callable[[Floats, Floats], Floats]) -> float:
        """Over the ties, of a term in their rates and weight."""
        rates, weight = self.rates, self.problem.weight
        return sum(by_rows(lambda at: float(term(rates[at], weight[at]).sum()), rates))

    def listed(self) -> list[Community]:
        return list(self.communities.values())

    def refitted(self, communities: list[Community]) -> list[Community]:
        """The given communities, in their order, at the rates that they have here."""
        here = {community.nodes.tobytes(): community for community in self.listed()}
        return [here.get(community.nodes.tobytes(), community) for community in communities]

    def sides(self, community: Community) -> tuple[Floats, float]:
        """Two sides of a counted community, and the share of its ties that stay within one."""
        side = self.random.standard_normal(len(community.nodes))
        within = kernels.bisect(*self._arrays, *community, side, np.empty(len(side)))
        return side, within

    def fitted(self, nodes: Ints, shape: Floats | None = None) -> tuple[Community, float]:
        """A community that is not yet counted, at its best rate, and its worth."""
        shape = np.ones(len(nodes), np.float32) if shape is None else shape
        factor, worth = kernels.fit_rate(*self._arrays, nodes, shape)
        return Community(nodes, shape * np.float32(max(factor, _WEAKEST))), worth

    def grown(self, seed: Ints, price_share: float = 1.0) -> tuple[Community, float]:
        size, strength, worth = kernels.grow(*self._arrays, seed, _ONE, price_share, self._grown)
        strengths = np.full(size, max(strength, _WEAKEST), np.float32)
        return Community(np.sort(self._grown[:size]), strengths), worth

    def _refit_background(self) -> None:
        """Two steps of EM, from the rate that the ties in no community imply. Half a tie keeps it above 0."""
        weight, n_pairs = self.problem.weight, max(self.problem.n_pairs, 1)
        if not self.communities:  # exact, because this is the fit that communities must beat
            self.background = -math.log1p(-min(max(weight.sum(dtype=float), 0.5), n_pairs - 0.5) / n_pairs)
            return
        self.background = (self._summed(lambda rates, weight: weight * (rates == 0)) + 0.5) / n_pairs
        for _ in range(2):
            pull = self._summed(lambda rates, weight: weight / -np.expm1(-rates - self.background))
            self.background = max(self.background * pull, 0.5) / n_pairs

    def _refit_rate(self, number: int) -> tuple[int, Community, float]:
        worth = -self.shift(self.communities[number], -1)
        refitted, new_worth = self.fitted(*self.communities[number])
        if new_worth > worth:
            self.communities[number], worth = refitted, new_worth
        self.shift(self.communities[number], 1)
        return number, self.communities[number], worth

    def refit_rates(self) -> dict[int, float]:
        """Returns what each community is then worth."""
        with within(deadline=None):
            refits = self.each(Editor._refit_rate, list(self.communities))
        if self.works_on_copies(len(refits)):
            self.communities.update((number, community) for number, community, _ in refits)
            self._recount()
        return {number: worth for number, _, worth in refits}

    def objective(self) -> float:
        data, communities = self.problem.data, self.listed()
        matrix = as_matrix(communities, data.n_nodes).astype(float)
        mass = ((matrix.sum(axis=0) ** 2).sum() - (matrix.data**2).sum()) / 2
        if len(data.hidden_sources):
            mass -= matrix.tocsr()[data.hidden_sources].multiply(matrix.tocsr()[data.hidden_targets]).sum()
        base = self.background
        ties = self._summed(lambda rates, weight: weight * (rates + base + np.log(-np.expm1(-rates - base))))
        listing = self.problem.network.listing[np.diff(matrix.indptr)].sum()
        listing -= self.problem.network.rebate * np.count_nonzero(self._work.memberships)
        return float(ties - mass - self.background * self.problem.n_pairs - listing)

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
        if gain <= (_WORTHWHILE if bar is None else bar):
            for community in added:
                self.shift(community, -1)
            self.shift_numbered(removed, 1)
            return False
        for number in removed:
            del self.communities[number]
        self.communities.update(enumerate(added, self._n_made))
        self._n_made += len(added)
        return True
