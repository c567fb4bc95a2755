"""Finding the communities of a network."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, overload

import numpy as np
import pandas as pd

from factions.base.arrays import Flags, Ints
from factions.base.docstrings import with_shared_parameters
from factions.base.errors import InputError
from factions.base.seeds import Seed
from factions.base.words import counted
from factions.blockmodel.given.fit import Wishes, fit_given, refuse_beside_given
from factions.blockmodel.given.result import GivenResult
from factions.fitting.chance import LEVEL
from factions.fitting.driver import run_method
from factions.fitting.method import Data, ModelMethod
from factions.fitting.multilevel.leiden import LARGE_NETWORK
from factions.fitting.multilevel.levels import compact
from factions.fitting.multilevel.merging import Merges
from factions.fitting.multilevel.network import LARGEST_TREE, new_search, placeable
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
from factions.fitting.options import Criterion, GroupCount
from factions.fitting.posterior.budget import MOST_EDGES_DRAWN
from factions.fitting.running import Run
from factions.graph.observed import Observed
from factions.graph.subsets import among
from factions.graph.unobserved import Unobserved
from factions.methods.communities.faint import faint_groups
from factions.methods.communities.guided import refit_communities, tie_model
from factions.methods.communities.hierarchy import Hierarchy, build_hierarchy, down_to_one
from factions.methods.communities.options import CommunitiesOptions
from factions.methods.communities.result import CommunitiesResult, hierarchy_fields
from factions.methods.communities.sampling import CommunityTarget
from factions.methods.communities.significance import p_by_modularity
from factions.priors.prior import Prior
from factions.runtime.files import FilePath
from factions.runtime.memory import require_memory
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


class _Contest:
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

        def does_better(runs: Sequence[Fits], by_chance: float | None = None) -> bool:
            saved, labelling = self._saving(rival, runs), _labelling(runs[0])
            if by_chance is not None and not is_clear(saved - max(by_chance, 0), labelling):
                return False
            return bool(is_clear(saved - max(held, 0), labelling)) if needs_margin else saved > held

        if time_is_up() or (is_screened and held > 0 and not does_better(self.runs)):
            return
        runs = self._restarts(rival, range(1))
        # The test against chance goes by ranks, so the strongest ties must make their own case.
        needs_own_case = rival.strength in ("strongest", "few")
        wins = does_better(runs, 0.0 if needs_own_case else None)
        is_only_sign = needs_own_case and not is_clear(held, _labelling(self.runs[0]))
        if wins and is_only_sign and _could_be_trees(self._shared.derived(_search_of, rival), runs[0]):
            wins = does_better(runs, self._saving_if_shuffled(rival))
        if wins:
            self.counting, self.runs = rival, runs

    def _saving_if_shuffled(self, counting: Counting) -> float:
        """With the weights dealt out at random. In a large, sparse network, chance runs of heavy ties then pay."""
        (ties, min_size), random = self._shared.value, self._run.random(6)
        weights = None if ties.weights is None else random.permutation(ties.weights)
        copy = Shared((replace(ties, weights=weights), min_size))
        fits = _restart(copy, _Job(counting, self._job[0], None, 0, random))
        return _saved_by(copy.derived(_search_of, counting), fits)

    def _restarts(self, counting: Counting, turns: range) -> list[Fits]:
        jobs = [_Job(counting, *self._job, turn, self._run.random(1, turn)) for turn in turns]
        run_bytes = _run_bytes(self._shared.value[0], 0)
        return list(
            self._run.each(
                "Finding communities", _restart, self._shared, jobs, bytes_each=run_bytes, kept_as=Fits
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


def _run_bytes(data: Observed, k: int) -> float:
    return _BYTES_PER_TIE * (data.n_edges + len(data.hidden_sources)) + _BYTES_PER_NODE * data.n_nodes


def _worth_a_community(network: Network, most: int, run: Run) -> Flags:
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


def _fit(data: Data, options: CommunitiesOptions, run: Run) -> CommunitiesResult | GivenResult:
    if options.given is not None:
        return fit_given(data, options, run, Wishes(finds_roles=False, min_size=options.min_size))
    allowed, advice = data.allowed(options.k), "Use a larger machine, or a part of the network."
    require_memory(_run_bytes(data.observed, 0), "Finding the communities of this network", advice)
    ties = undirected_ties(data.observed)
    placed = placeable(ties, options.min_size)
    fields: dict[str, Any] = {"graph": data.graph, "options": options, "seed": run.seed, "converged": True}
    network = Shared((among(ties, placed), options.min_size))
    if allowed is not None and allowed[-1] > 1 and placed.any():
        placed[placed] = is_worthy = _worth_a_community(network, allowed[-1], run)
        network = network if is_worthy.all() else Shared((among(ties, placed), options.min_size))
    if not placed.any() and (allowed is None or allowed[0] == 1):
        nothing = Hierarchy(np.full(len(placed), -1), Merges(*np.empty((3, 0), np.int64)), (0,))
        fields |= hierarchy_fields(nothing, 0) | {"tried": pd.DataFrame({"k": [0]})}
        return CommunitiesResult(**fields, p_value=1.0, nats_saved=0.0, strength="equal")
    chosen = None
    if placed.any():
        contest = _Contest(network, data, placed, options, run)
        p = contest.p_value(run.random(2))
        if p >= LEVEL and contest.finds_missed_groups(allowed, run.random(5)):
            p = contest.p_value(run.random(2))
        chosen = contest.most_telling(allowed, p, run.random(5))
    if chosen is None:
        assert allowed is not None
        raise InputError(
            f"The ties do not make {counted(allowed[0], 'community', 'communities')} of at least "
            f"{counted(options.min_size, 'connected node')}. Lower k or min_size."
        )
    search, is_whole = contest.search, n_groups(chosen) == 1
    # One group is the top of the hierarchy above the components, which keeps every other cut connected.
    bounds = search.components if is_whole else chosen
    hierarchy = build_hierarchy(search, placed, contest.shortest, bounds, run.random(3))
    if is_whole:
        hierarchy = hierarchy._replace(
            counts=(*(count for count in hierarchy.counts if count > 1 and p < LEVEL), 1)
        )
    fields |= hierarchy_fields(hierarchy, n_groups(chosen)) | {"tried": contest.table()}
    if data.graph.n_edges > MOST_EDGES_DRAWN:
        fields["_searched"] = CommunityTarget(search.level, search.objective, chosen, search.components)
    return CommunitiesResult(
        **fields, p_value=p, nats_saved=search.gain(chosen), **contest.counting._asdict()
    )


def _demands(prior: Prior, options: CommunitiesOptions) -> CommunitiesOptions:
    refuse_beside_given(prior, options)
    unusable = ["blocks", "role_coupling"] + ["pattern"] * (prior.pattern != "assortative")
    prior.refuse("A model of dense communities", *unusable)
    return options


COMMUNITIES: ModelMethod[CommunitiesOptions, Any] = ModelMethod(
    options=CommunitiesOptions,
    result=CommunitiesResult,
    fit=_fit,
    demands=_demands,
    refit=refit_communities,
    tie_model=tie_model,
    run_bytes=_run_bytes,
    takes_direction=False,
    finish=lambda result, run: result._finished(run),
    result_with_given=GivenResult,
)


@overload
def communities(
    g: Any,
    k: GroupCount = "auto",
    *,
    min_size: int = 1,
    attributes: Any = None,
    given: None = None,
    prior: Prior | None = None,
    criterion: Criterion = "auto",
    start: Any = None,
    unobserved: Unobserved | None = None,
    restarts: int | None = None,
    seed: Seed = 0,
    workers: int | None = None,
    executor: Any = None,
    checkpoint: FilePath | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> CommunitiesResult: ...
@overload
def communities(g: Any, k: GroupCount = "auto", *, given: object, **options: Any) -> GivenResult: ...
@with_shared_parameters  # type: ignore[misc]  # the second overload abridges the options
def communities(
    g: Any,
    k: GroupCount = "auto",
    *,
    min_size: int = 1,
    attributes: Any = None,
    given: Any = None,
    prior: Prior | None = None,
    criterion: Criterion = "auto",
    start: Any = None,
    unobserved: Unobserved | None = None,
    restarts: int | None = None,
    seed: Seed = 0,
    workers: int | None = None,
    executor: Any = None,
    checkpoint: FilePath | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> CommunitiesResult | GivenResult:
    """Find dense, connected communities, or that the network has none. Start here.

    It fits the degree-corrected assortative block model at every scale, and reports the most telling one. If
    random networks with the same degrees have communities as strong, the answer is one group. Weights are
    strengths, and negative ones push nodes apart. A node without ties is in no community.

    Parameters
    ----------
    $g $k
    min_size : int, default 1
        The fewest nodes in a community. A smaller group joins a neighbour; a smaller component is in none.
    $attributes
    given : str, list of str, DataFrame or array_like, optional
        Node attributes to account for first: categories, or numbers such as age. The groups are then those that
        remain, and the result is a `GivenResult`, with each attribute's effect on ties in `effects`.
    $prior $criterion $start $unobserved $restarts
    $seed $workers $executor $checkpoint $time_limit $progress

    Returns
    -------
    CommunitiesResult
        The communities, their `p_value` against chance, and the other `levels` of the hierarchy.

    References
    ----------
    Zhang & Peixoto (2020), Statistical inference of assortative community structures.

    Traag, Waltman & van Eck (2019), From Louvain to Leiden: guaranteeing well-connected communities.

    Examples
    --------
    >>> import factions as fx
    >>> [len(members) for members in fx.communities(fx.example("karate")).communities]
    [18, 16]
    """
    options = CommunitiesOptions(
        k=k,
        prior=prior,
        criterion=criterion,
        restarts=restarts,
        min_size=min_size,
        attributes=attributes,
        given=given,
    )
    run = Run.of(seed, workers, progress, executor, checkpoint, time_limit)
    result: CommunitiesResult | GivenResult = run_method(COMMUNITIES, g, options, run, start, unobserved)
    return result
