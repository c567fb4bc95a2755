"""The fit of `communities` and `sbm` under `given`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from factions.base.arrays import Ints, largest_first
from factions.base.errors import InputError
from factions.base.words import counted
from factions.blockmodel.given.chance import p_value
from factions.blockmodel.given.evidence import label_nats
from factions.blockmodel.given.network import Counted, Network
from factions.blockmodel.given.result import GivenResult
from factions.blockmodel.given.search import MOST_GROUPS, N_STARTS, Found, Search, best_by_count, compacted
from factions.fitting.chance import LEVEL
from factions.fitting.method import Data
from factions.fitting.multilevel.scales import Fits, entropy_of, is_clear, merit_of, n_groups
from factions.fitting.options import FitOptions
from factions.fitting.running import Run
from factions.priors.prior import Prior
from factions.runtime.memory import require_memory
from factions.runtime.scope import time_is_up
from factions.runtime.tasks import Shared

_RESTART_EDGES = (
    500_000  # every kind of start is tried up to a quarter of this, and at least the first two always
)
_POLISHED_EDGES, _FEWEST_POLISHED, _MOST_POLISHED = 100_000, 2, 4  # so many edges' worth of values of k
_BYTES_PER_TIE, _BYTES_PER_TERM, _TABLES_HELD = 200.0, 32.0, 4  # the tables are of nodes by groups


class Wishes(NamedTuple):
    """What a method's options ask of the fit."""

    finds_roles: bool  # by the shortest description; or else communities, at their most telling level
    structures: tuple[bool, ...] = (True,)  # whether assortative
    keeps_layers: bool = False
    uses_weights: bool = True
    min_size: int = 1


def refuse_beside_given(prior: Prior, options: FitOptions) -> None:
    if "given" not in options.attribute_sets:
        return
    if prior.needs_refit:
        raise InputError(
            "With given, a prior can only be on k, as numbers. Leave out its names and other parts, or given."
        )
    if len(options.attribute_sets) > 1:
        raise InputError("given and attributes cannot be used in one fit. Leave one of them out.")


def _allowed(
    data: Data, options: FitOptions, network: Network, min_size: int
) -> tuple[range, tuple[int, ...]]:
    """The numbers of groups, and the fewest of each family."""
    sizes = np.bincount(network.family)
    floors, most = data.side_k or (1,) * len(sizes), min(int((sizes // min_size).sum()), MOST_GROUPS)
    asked = data.allowed(options.k) or range(1, max(min(most, int(sizes.sum()) // 2), len(sizes)) + 1)
    counts = [k for k in asked[: MOST_GROUPS + 1] if len(sizes) <= k <= most]
    if not counts or (sizes < floors).any():
        raise InputError(
            f"With two modes, k counts the groups of both sides and must be at least 2, not {asked[-1]}."
            if asked and asked[-1] < len(sizes)
            else f"With given, the tied nodes make at most {counted(most, 'group')}"
            + (f" of {min_size:,} or more. Lower k or min_size." if min_size > 1 else ". Lower k.")
        )
    return range(counts[0], counts[-1] + 1, asked.step), floors


def _descend(shared: Shared[Search], job: tuple[int, Ints | None, np.random.Generator]) -> Fits:
    return shared.value.fits(*job)


def _start(data: Data, network: Network) -> Ints | None:
    if data.start is None:
        return None
    if data.start.labels is None:
        raise InputError("start puts a node in several groups, and this method gives each node one.")
    return np.minimum(largest_first(compacted(data.start.labels[network.placed])), MOST_GROUPS // 2 - 1)


def _merits(steps: Sequence[tuple[float, Ints]], finds_roles: bool) -> list[float]:
    gains, entropies = np.array([(gain, entropy_of(labels)) for gain, labels in steps]).T
    return list(gains if finds_roles else merit_of(gains, entropies, len(steps[0][1])))


def _candidates(search: Search, runs: Sequence[Fits], finds_roles: bool, run: Run) -> dict[int, Found]:
    """By number of groups. The best are polished, and the next fewer too, which gain most from that."""
    steps = {
        k: step for k, step in best_by_count(runs).items() if k in search.allowed and k > len(search.floors)
    }
    if len(search.floors) in search.allowed and all(gain < 0 for gain, _ in steps.values()):
        # No group may empty during the search. One that loses, and has shrunk to that bound, is held open by it.
        steps = {k: step for k, step in steps.items() if np.bincount(step[1]).min() > search.min_size}
    if not steps:
        return {}
    merits = dict(zip(steps, _merits(list(steps.values()), finds_roles), strict=True))
    best, shortest = max(merits, key=merits.__getitem__), max(steps, key=lambda k: steps[k][0])
    if steps[shortest][0] < 0 and len(steps) > 1:
        return {best: search.polished(steps[best][1], run.random(3))}
    n_polished = min(max(_POLISHED_EDGES // search.problem.n_edges, _FEWEST_POLISHED), _MOST_POLISHED)
    counts = {shortest, *sorted((k for k in steps if k <= best), key=merits.__getitem__)[-n_polished:]}
    return {k: search.polished(steps[k][1], run.random(3, k)) for k in sorted(counts)}


def _against_chance(search: Search, shortest: Found, n_countings: int, run: Run) -> float:
    """Where the groups save much, that bounds p, and no copies are needed."""
    if is_clear(shortest.gain, label_nats(np.bincount(shortest.labels))):
        return min(max(math.exp(-shortest.gain), 1e-300) * n_countings, 1.0)
    if search.problem.signs[0] < 0:
        return 1.0
    return float(np.minimum(p_value(search.problem.rates[0], run.random(2)) * n_countings, 1.0))


def fit_given(data: Data, options: FitOptions, run: Run, wishes: Wishes) -> GivenResult:
    given, finds_roles = options.attribute_sets["given"], wishes.finds_roles
    keeps_layers = wishes.keeps_layers and bool(data.graph.layers)
    network = Network(data.graph, given, finds_roles, keeps_layers, wishes.uses_weights)
    allowed, floors = _allowed(data, options, network, wishes.min_size)
    n_edges, start = sum(ties.n_edges for ties in network.relations), _start(data, network)
    run_bytes = (
        8.0
        * _TABLES_HELD
        * len(network.family)
        * min(MOST_GROUPS, len(network.family))
        * len(network.relations)
    )
    shared_bytes = (_BYTES_PER_TIE + _BYTES_PER_TERM * len(given) * (len(given) + 3)) * n_edges
    require_memory(
        run_bytes + shared_bytes, "This fit with given", "Use a larger machine, or fewer attributes."
    )

    n_starts = options.restarts or (
        1 if start is not None else max(options.n_restarts(n_edges, _RESTART_EDGES, N_STARTS), 2)
    )
    entries: list[tuple[float, Counted, Search, list[Fits]]] = []
    for counting in network.countings:
        if entries and time_is_up():
            break
        search = Search(
            network.problem(counting), wishes.structures, network.family, allowed, floors, wishes.min_size
        )
        jobs = [(turn, start, run.random(1, turn)) for turn in range(n_starts * (allowed[-1] > len(floors)))]
        runs = list(
            run.each(
                "Finding the groups that remain",
                _descend,
                Shared(search),
                jobs,
                bytes_each=run_bytes,
                kept_as=Fits,
            )
        )
        splits = [gain for k, (gain, _) in best_by_count(runs).items() if k > len(floors)]
        entries.append((max(splits, default=0.0), counting, search, runs))
    _, counting, search, runs = max(entries, key=lambda entry: entry[0])

    candidates, nothing = (
        _candidates(search, runs, finds_roles, run),
        search.judged(network.family)._replace(gain=0.0),
    )
    found = list(candidates.values()) or [nothing]
    shortest = max(found, key=lambda fit: fit.gain)
    chosen = found[int(np.argmax(_merits([(fit.gain, fit.labels) for fit in found], finds_roles)))]
    p = math.nan if finds_roles else _against_chance(search, shortest, len(entries), run)
    if len(floors) in allowed and (chosen.gain <= 0 if math.isnan(p) else p >= LEVEL):
        chosen = nothing
    if n_groups(chosen.labels) not in allowed:
        raise InputError(
            f"The ties do not make {counted(allowed[0], 'group')} of at least "
            f"{counted(wishes.min_size, 'node')}. Lower k or min_size."
        )
    chosen = search.unpacked(chosen, run.random(4))
    pieces, ancestors = search.ancestors(
        chosen, shortest.labels if shortest.gain > 0 else chosen.labels, run.random(5)
    )

    gains = {len(floors): 0.0} | {k: gain for k, (gain, _) in best_by_count(runs).items() if k > len(floors)}
    gains |= {n_groups(fit.labels): fit.gain for fit in (*found, chosen)}
    piece_of = np.full(data.graph.n_nodes, -1)
    piece_of[network.placed] = pieces
    result = GivenResult(
        graph=data.graph,
        options=options,
        seed=run.seed,
        converged=True,
        tried=pd.DataFrame(sorted(gains.items()), columns=["k", "nats_saved"]),
        piece_of=piece_of,
        ancestors=ancestors,
        n_groups=n_groups(chosen.labels),
        nats_saved=chosen.gain,
        p_value=p,
        structure="assortative" if chosen.form.assortative else "general",
        stratified=chosen.form.stratified,
        strength=counting,
        finds_roles=finds_roles,
        keeps_layers=keeps_layers,
        uses_weights=wishes.uses_weights,
        min_size=wishes.min_size,
    )
    return replace(result, _searched=(network, search.problem))
