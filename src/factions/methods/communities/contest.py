"""The searches for communities: which way of counting ties wins, and which of its partitions."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from factions.base.arrays import Flags, Ints
from factions.base.errors import InputError
from factions.fitting.chance import LEVEL
from factions.fitting.method import Data
from factions.fitting.multilevel.leiden import LARGE_NETWORK
from factions.fitting.multilevel.levels import compact
from factions.fitting.multilevel.network import LARGEST_TREE, new_search
from factions.fitting.multilevel.scales import SPECTRAL_WIDTH, Fits, Search, entropy_of, is_clear, n_groups
from factions.fitting.multilevel.strengths import (
    Counting,
    as_counted,
    has_hubs,
    has_ties_to_spare,
    strengths_to_try,
    undirected_ties,
    with_strength,
)
from factions.fitting.running import Run
from factions.graph.observed import Observed
from factions.graph.subsets import among
from factions.methods.communities.faint import faint_groups
from factions.methods.communities.hierarchy import down_to_one
from factions.methods.communities.options import CommunitiesOptions
from factions.methods.communities.significance import p_by_modularity
from factions.runtime.scope import time_is_up
from factions.runtime.tasks import Shared

_RESTART_EDGES, _MOST_RESTARTS = 60_000, 4  # one for each kind of start, where that takes under a second
_BYTES_PER_TIE, _BYTES_PER_NODE = 70.0, 400.0  # three levels of slots, the ties, and the labels of each scale
# Of weights with lying inside a group: more than a search gets from independent weights, and than noise gives.
_LEAST_CORRELATION, _CLEAR_ERRORS = 0.1, 3.0


Network = Shared[tuple[Observed, int]]  # the ties, and the least size of a community


class _Job(NamedTuple):
    counting: Counting
    allowed: range | None
    start: Ints | None
    turn: int
    random: np.random.Generator


def _search_of(network: tuple[Observed, int], counting: Counting) -> Search:
    ties, min_size = network
    return new_search(as_counted(ties, counting), min_size)


def _splits(search: Search, allowed: range | None) -> range:
    """Whether the components should be split at all is left to the test against chance."""
    if allowed is None:
        fewest = n_groups(search.components) + 1
        # A community needs a tie. Nodes alone cost nothing to label, and would win wherever no split saves.
        return range(fewest, max(search.n_nodes // 2, fewest) + 1)
    return allowed[allowed[0] == 1 :] or allowed


def _restart(shared: Network, job: _Job) -> Fits:
    search, fewest = shared.derived(_search_of, job.counting), job.allowed[0] if job.allowed else 1
    start = None if job.start is None else search.settled(job.start)
    if start is None or n_groups(start) < fewest:
        start = search.first_groups(job.random, job.turn, fewest)
    splits = _splits(search, job.allowed)
    fits = search.fits(start, splits, job.random)
    if (
        job.turn
        or job.start is not None
        or fewest > SPECTRAL_WIDTH
        or search.is_sound(fits.labels[0])  # if it collapsed, a sound split found later may still hide many
        or time_is_up()
    ):
        return fits
    start = search.spectral_groups(job.random, splits)
    more = search.fits(search.unjoined(start, job.random) if len(splits) > 1 else start, splits, job.random)
    return Fits(*map(np.concatenate, zip(fits, more, strict=True)))


def _saved_by(search: Search, fits: Fits) -> float:
    """Of the best split of the components."""
    splits = [labels for labels in fits.labels if n_groups(labels) > n_groups(search.components)]
    return max(map(search.gain, splits), default=-np.inf) - search.floor[0]


def _labelling(fits: Fits) -> float:
    return len(fits.shortest) * entropy_of(fits.shortest)


def _could_be_trees(search: Search, fits: Fits) -> bool:
    """Whether only small groups were cut from the components."""
    n_broad = [np.sum(np.bincount(labels) > LARGEST_TREE) for labels in (fits.shortest, search.components)]
    return bool(n_broad[0] <= n_broad[1])


def _inner_ties_are_heavier(ties: Observed, labels: Ints) -> bool:
    ranks, is_inner = with_strength(ties, "ranks").weights, labels[ties.sources] == labels[ties.targets]
    if ranks is None or is_inner.all() or not is_inner.any():
        return False
    return bool(
        np.corrcoef(ranks, is_inner)[0, 1] > max(_LEAST_CORRELATION, _CLEAR_ERRORS / np.sqrt(ties.n_edges))
    )


class Contest:
    """The searches of one network: one for each way to count a tie, and then more for the way that saves most."""

    def __init__(
        self,
        network: Network,
        data: Data,
        placed: Flags,
        options: CommunitiesOptions,
        run: Run,
    ) -> None:
        self._observed, self._placed = data.observed, placed
        allowed, start = data.allowed(options.k), _starting_labels(data, placed)
        self._shared, self._run, self._job, ties = network, run, (allowed, start), network.value[0]
        first, *rivals = strengths_to_try(ties)
        may_discount, is_large = has_hubs(ties), ties.n_edges >= LARGE_NETWORK
        self._has_choice, self.counting = bool(rivals) or may_discount, Counting(first)
        n_restarts = options.n_restarts(ties.n_edges, _RESTART_EDGES, _MOST_RESTARTS)
        self.runs = self._restarts(self.counting, range(1 if self._has_choice else n_restarts))
        for rival in rivals:
            # Ties alone can save more in a dense network, but weights that mark the groups are kept.
            if rival != "equal" or not _inner_ties_are_heavier(ties, self.runs[0].shortest):
                self._challenge(Counting(rival), is_screened=is_large)
        if (
            rivals
            and has_ties_to_spare(ties)
            and (
                self.counting.strength == "strongest"
                or (not is_large and self._saving(self.counting, self.runs) <= 0)
            )
        ):
            self._challenge(Counting("few"), is_screened=is_large)
        if may_discount:
            self._challenge(self.counting._replace(discounts_hubs=True), is_screened=True)
        if n_restarts > len(self.runs) and not time_is_up():
            self.runs += self._restarts(self.counting, range(len(self.runs), n_restarts))
        self.search = self._shared.derived(_search_of, self.counting)
        self.shortest = max(self.runs, key=lambda fits: fits.gain.max()).shortest
        self._faint: Ints | None = None

    def _challenge(self, rival: Counting, is_screened: bool) -> None:
        """If screened, a rival must first do better on the groups already found, which spares most searches."""
        held = self._saving(self.counting, self.runs)
        # These set much of the network aside, which a slight gain does not justify.
        needs_margin = rival.discounts_hubs or rival.strength == "few"

        def does_better(runs: Sequence[Fits]) -> bool:
            saved = self._saving(rival, runs)
            return bool(is_clear(saved - max(held, 0), _labelling(runs[0]))) if needs_margin else saved > held

        if time_is_up() or (is_screened and held > 0 and not does_better(self.runs)):
            return
        runs = self._restarts(rival, range(1))
        needs_own_case = rival.strength in ("strongest", "few")
        if does_better(runs) and (not needs_own_case or self._makes_own_case(rival, runs[0], held)):
            self.counting, self.runs = rival, runs

    def _makes_own_case(self, rival: Counting, fits: Fits, held: float) -> bool:
        """The test against chance goes by ranks, so it cannot vouch for groups that only their powers show."""
        search = self._shared.derived(_search_of, rival)
        saved, labelling = _saved_by(search, fits), _labelling(fits)
        if not is_clear(saved, labelling):
            return False
        if is_clear(held, _labelling(self.runs[0])) or not _could_be_trees(search, fits):
            return True
        return bool(is_clear(saved - self._saving_if_shuffled(rival), labelling))

    def _saving_if_shuffled(self, counting: Counting) -> float:
        """With the weights dealt out at random. In a large, sparse network, chance runs of heavy ties then pay."""
        (ties, min_size), random = self._shared.value, self._run.random(6)
        weights = None if ties.weights is None else random.permutation(ties.weights)
        copy = Shared((replace(ties, weights=weights), min_size))
        fits = _restart(copy, _Job(counting, self._job[0], None, 0, random))
        return _saved_by(copy.derived(_search_of, counting), fits)

    def _restarts(self, counting: Counting, turns: range) -> list[Fits]:
        jobs = [_Job(counting, *self._job, turn, self._run.random(1, turn)) for turn in turns]
        bytes_each = run_bytes(self._shared.value[0], 0)
        return list(
            self._run.each(
                "Finding communities", _restart, self._shared, jobs, bytes_each=bytes_each, kept_as=Fits
            )
        )

    def _saving(self, counting: Counting, runs: Sequence[Fits]) -> float:
        return _saved_by(self._shared.derived(_search_of, counting), runs[0])

    def _recorded(self) -> Observed:
        """The ties that are set against chance, with their weights unless those do not count."""
        ties = among(undirected_ties(self._observed, keeps_effects=True), self._placed)
        return with_strength(ties, "equal") if self.counting.strength == "equal" else ties

    def p_value(self, random: np.random.Generator) -> float:
        """Corrected for the choice of how ties count. Groups that save much bound it, and need no copies."""
        best = (
            max(self.shortest, self.search.components, key=self.search.gain)
            if self.search.components.any()
            else self.shortest
        )
        if self.search.clearly_pays(best):
            p = max(math.exp(-self.search.gain(best)), 1e-300)
        else:
            p = p_by_modularity(self._recorded(), random)
        return float(np.minimum(p * (1 + self._has_choice), 1.0))

    def finds_missed_groups(self, allowed: range | None, random: np.random.Generator) -> bool:
        """Faint groups of a large network can pay for themselves, though modularity sees no more than in noise."""
        self._faint = faint_groups(self.search, self.shortest, _splits(self.search, allowed), random, True)
        if self._faint is None or not self.search.clearly_pays(self._faint):
            return False
        self.shortest = max(self.shortest, self._faint, key=self.search.gain)
        return True

    def most_telling(self, allowed: range | None, p: float, random: np.random.Generator) -> Ints | None:
        search = self.search
        could_be_chance = not p < LEVEL and not np.isnan(p)
        if allowed == range(1, 2) or (could_be_chance and (allowed is None or allowed[0] == 1)):
            return np.zeros(search.n_nodes, np.uint32)
        splits = _splits(search, allowed)
        labels = search.most_telling(self.runs, splits)
        labels = None if labels is None else self._or_fainter(labels, splits, random)
        if allowed is not None and (labels is not None or allowed[0] > 1):
            return labels
        if labels is not None and search.components.any() and search.gain(labels) <= search.floor[0]:
            # The components alone may be what beat chance, so the largest is tested by itself.
            largest = among(self._recorded(), search.components == np.bincount(search.components).argmax())
            labels = labels if p_by_modularity(largest, random) < LEVEL else None
        return labels if labels is not None else search.components * np.uint32(allowed is None)

    def _or_fainter(self, labels: Ints, splits: range, random: np.random.Generator) -> Ints:
        best = self.shortest if n_groups(self.shortest) in splits else labels
        faint = faint_groups(self.search, best, splits, random) if self._faint is None else self._faint
        if faint is None:
            return labels
        self.runs.append(
            Fits(faint[None], np.array([self.search.gain(faint)]), np.array([entropy_of(faint)]))
        )
        return faint

    def table(self) -> pd.DataFrame:
        gain, entropy = (np.concatenate([fits[column] for fits in self.runs]) for column in (1, 2))
        counts = [n_groups(labels) for fits in self.runs for labels in fits.labels]
        table = pd.DataFrame({"k": counts, "nats_saved": gain, "merit": self.search.merit(gain, entropy)})
        return table.sort_values(["k", "merit"]).drop_duplicates("k", keep="last", ignore_index=True)


def run_bytes(data: Observed, k: int) -> float:
    return _BYTES_PER_TIE * (data.n_edges + len(data.hidden_sources)) + _BYTES_PER_NODE * data.n_nodes


def worth_a_community(network: Network, most: int, run: Run) -> Flags:
    """The nodes of the components that deserve one of so few communities."""
    ties = network.value[0]
    counting = Counting(strengths_to_try(ties)[0])
    if not network.derived(_search_of, counting).components.any():
        return np.ones(ties.n_nodes, bool)
    search = _search_of((ties, 1), counting)
    labels = search.first_groups(run.random(4))
    merges, count = down_to_one(search, labels)[0], n_groups(labels)
    return np.asarray(merges.labels(count, max(count - most, 0))[labels] >= 0)


def _starting_labels(data: Data, placed: Flags) -> Ints | None:
    """A node that the start leaves out begins alone."""
    if data.start is None:
        return None
    if data.start.labels is None:
        raise InputError("start puts a node in several groups, and communities gives each node one.")
    labels = data.start.labels[placed]
    return compact(np.where(labels >= 0, labels, data.start.k + np.arange(len(labels))))
