"""Following the groups of a network through its waves."""

from collections.abc import Mapping
from types import GeneratorType
from typing import Any, NamedTuple

import numpy as np

from factions.base.arrays import Array, Ints
from factions.base.docstrings import with_shared_parameters
from factions.base.errors import InputError, group_counts
from factions.base.seeds import Seed
from factions.base.words import counted
from factions.evaluate.tracking.posterior import FEWEST_DRAWS, answer_of
from factions.evaluate.tracking.repeats import Repeats
from factions.evaluate.tracking.result import Tracking
from factions.evaluate.tracking.search import Fit, Search
from factions.evaluate.tracking.waves import Parts, undirected_parts, waves_of
from factions.fitting.multilevel.scales import is_clear
from factions.fitting.multilevel.strengths import Counting, has_hubs, strengths_to_try
from factions.fitting.options import GroupCount
from factions.fitting.running import Run
from factions.graph.graph import Graph
from factions.io.objects.kinds import holds_layers
from factions.io.reading import read
from factions.runtime.memory import require_memory
from factions.runtime.progress import Progress
from factions.runtime.scope import current, time_is_up

# Two weightings of the ties, their slots and a pooled copy; and two sets of draws with the tables of a sweep.
_BYTES_PER_TIE, _BYTES_PER_CELL, _BYTES_PER_CHANNEL = 160.0, 4.0 * FEWEST_DRAWS + 100, 60.0


def _is_network(value: Any) -> bool:
    """As against a single tie, in a list of ties."""
    is_tie = isinstance(value, list | tuple) and any(not isinstance(end, list | tuple) for end in value)
    return not is_tie and not isinstance(value, Mapping | int | float) and getattr(value, "ndim", 2) != 1


def _as_waves(data: Any) -> Any:
    if isinstance(data, GeneratorType) or (isinstance(data, np.ndarray) and data.ndim == 3):
        data = list(data)
    if isinstance(data, list | tuple) and data and all(map(_is_network, data)):
        data = dict(enumerate(data, 1))
    if not holds_layers(data):
        return data
    return read(data, time=True) if len(data) > 1 else next(iter(data.values()))


def _checked_parts(graph: Graph) -> Parts:
    if len(graph.times or ()) < 2:
        remedy = (
            "If its layers are waves, read it with time=True (--time layers)."
            if graph.layers
            else "Name the column of waves or dates with time= (--time), or give a list of networks."
        )
        raise InputError(
            f"track needs ties at two or more times, and {graph.origin.name} has no waves. {remedy}"
        )
    n_cells, n_ties = graph.n_nodes * len(graph.times or ()), sum(len(part.sources) for part in graph.parts)
    require_memory(
        _BYTES_PER_TIE * n_ties
        + n_cells * (_BYTES_PER_CELL + _BYTES_PER_CHANNEL * max(len(graph.layers), 1)),
        "Following the groups of this network",
        "Use fewer waves (period=, since=, until=), or fewer nodes (min_degree=).",
    )
    parts = undirected_parts(graph)
    if (n_filled := len({wave for wave, _ in parts})) < 2:
        raise InputError(
            f"track needs ties at two or more times, and {graph.origin.name} has ties in "
            f"{counted(n_filled, 'wave')}. For a single network, use communities."
        )
    return parts


def _presence(parts: Parts) -> Array:
    """Waves by nodes: whether the node has a tie."""
    is_present: dict[int, Array] = {}
    for (wave, _), ties in parts.items():
        is_present.setdefault(wave, np.zeros(ties.n_nodes, bool))[np.r_[ties.sources, ties.targets]] = True
    return np.array(list(is_present.values()))


def _countings(parts: Parts) -> tuple[Counting, list[dict[str, Any]]]:
    """The way to count a tie that is tried first, and the changes to it that are tried in turn."""
    first, *rivals = max(map(strengths_to_try, parts.values()), key=len)
    may_discount = any(map(has_hubs, parts.values()))
    changes: list[dict[str, Any]] = [{"strength": rival} for rival in rivals]
    return Counting(first, may_discount), changes + [{"discounts_hubs": False}] * may_discount


class _Attempt(NamedTuple):
    counting: Counting
    search: Search
    fit: Fit
    repeated: float  # the share of the ties that only repeat others


def _attempt(
    parts: Parts, counting: Counting, start: Ints | None, allowed: range | None, run: Run
) -> _Attempt:
    waves = waves_of(parts, counting)
    repeats = Repeats(waves)
    if allowed is not None and allowed[-1] == 1:
        start = waves.one_group()
    elif start is None or not start.max():
        start = Search(repeats.discounted(waves.one_group())[0], allowed, run).first_fit().labels
    # Groups explain some of the repeats, so fewer are copies than it seemed without them.
    waves, repeated = repeats.discounted(start)
    search = Search(waves, allowed, run)
    return _Attempt(counting, search, search.settled(start), repeated)


def _best_attempt(parts: Parts, allowed: range | None, run: Run) -> _Attempt:
    """Weights and hubs count in whichever of the ways of `communities` shows the groups most clearly."""
    first, changes = _countings(parts)
    best = _attempt(parts, first, None, allowed, run)
    for change in changes:
        if time_is_up():
            break
        rival = _attempt(parts, best.counting._replace(**change), best.fit.labels, allowed, run)
        held, lead = best.fit.evidence.nats, rival.fit.evidence.nats - best.fit.evidence.nats
        # Discounting hubs sets much of the network aside, which a slight gain does not justify.
        if lead > 0 or ("discounts_hubs" in change and not is_clear(-lead, held)):
            best = rival
    return best


@with_shared_parameters
def track(
    g: Any,
    k: GroupCount = "auto",
    *,
    seed: Seed = 0,
    workers: int | None = None,
    executor: Any = None,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> Tracking:
    """Follow dense groups through the waves of a network, and test whether they change.

    It fits a dynamic degree-corrected block model, in which a node stays in its group with a learned chance, so
    that the waves lend each other strength. Groups may be born, end, split and merge. If the ties show no groups,
    the answer is one group; and if they show no change, nobody moves.

    Parameters
    ----------
    g : Graph, path, table, or list or dict of networks
        A network with `times`, or anything that `read` makes one from. A list holds a network for each wave, and
        a dict names them too.
    k : int, range or "auto", default "auto"
        The number of groups in the wave that has most, or the values to choose among.
    $seed $workers $executor
    time_limit : float, optional
        Seconds after which the search stops, and the best groups so far are returned, marked as `timed_out`.
    $progress

    Returns
    -------
    Tracking
        The `labels` of each wave, the `transitions`, `events` and `moves`, and the `p_value` of change.

    References
    ----------
    Matias & Miele (2017), Statistical clustering of temporal networks through a dynamic stochastic block model.

    Examples
    --------
    >>> import factions as fx
    >>> g = fx.models.planted_waves(90, 2, mean_degree=16, n_waves=3, events={3: "split"}).sample()
    >>> fx.track(g).events[["time", "event"]].values.tolist()
    [[3, 'split']]
    """
    run = Run.of(seed, workers, progress, executor, time_limit=time_limit)
    with run.started(_as_waves(g)) as graph:
        parts = _checked_parts(graph)
        is_present = _presence(parts)
        allowed, most = group_counts(k, graph.n_nodes), int(is_present.sum(axis=1).max())
        if allowed is not None and len(allowed) > 1 and allowed.step > 1:
            raise InputError(
                "track merges and splits groups one at a time, so a range of k cannot have a step."
            )
        if allowed is not None and allowed[0] > most:
            raise InputError(
                f"k = {allowed[0]} is more than the {most} nodes of the fullest wave. Choose a smaller k."
            )
        if is_present.sum(axis=0).max() < 2:
            raise InputError(
                "No node has ties in more than one wave, so no group can be followed. "
                "Check that the waves use the same ids."
            )
        counting, search, fit, repeated = _best_attempt(parts, allowed, run)
        with Progress("Following the groups", 2, run.progress) as bar:
            answer = answer_of(search, search.improved(fit, bar.advance).labels, run.random(2), bar.advance)
        timed_out = (deadline := current().deadline) is not None and deadline.was_met

    def by_time(values: Array, blank: int) -> Array:
        table = np.full((graph.n_nodes, len(graph.times or ())), blank, values.dtype)
        table[:, search.waves.places] = values
        return table

    return Tracking(
        graph=graph,
        seed=run.seed,
        timed_out=timed_out,
        _k_asked=k if isinstance(k, str | range) else int(k),  # type: ignore[arg-type]
        _groups=by_time(answer.labels, -1),
        _confidence=by_time(answer.confidence, 0),
        _moving=by_time(answer.moving, 0),
        _ever_moving=answer.ever_moving,
        _group_nats=answer.group_nats,
        _change_nats=answer.change_nats,
        _repeated=repeated,
        _strength=counting.strength,
        _discounts_hubs=counting.discounts_hubs,
    )
