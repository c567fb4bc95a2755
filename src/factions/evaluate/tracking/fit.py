"""Following the groups of a network through its waves."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from factions.base.arrays import Array
from factions.base.docstrings import with_shared_parameters
from factions.base.errors import InputError, group_counts
from factions.base.seeds import Seed
from factions.base.words import counted
from factions.evaluate.tracking.posterior import FEWEST_DRAWS, Answer, answer_of, one_group
from factions.evaluate.tracking.repeats import Repeats
from factions.evaluate.tracking.result import Tracking
from factions.evaluate.tracking.search import Search
from factions.evaluate.tracking.waves import Waves, waves_of
from factions.fitting.options import GroupCount
from factions.fitting.running import Run
from factions.graph.graph import Graph
from factions.io.objects.kinds import holds_layers
from factions.io.reading import read
from factions.runtime.memory import require_memory
from factions.runtime.progress import Progress

# Two weightings of the ties, their slots and a pooled copy; and two sets of draws with the tables of a sweep.
_BYTES_PER_TIE, _BYTES_PER_CELL, _BYTES_PER_CHANNEL = 160.0, 4.0 * FEWEST_DRAWS + 100, 60.0


def _is_network(value: Any) -> bool:
    """As against a single tie, in a list of ties."""
    is_tie = isinstance(value, list | tuple) and any(not isinstance(end, list | tuple) for end in value)
    return not is_tie and not isinstance(value, Mapping | int | float) and getattr(value, "ndim", 2) != 1


def _as_waves(data: Any) -> Any:
    if isinstance(data, list | tuple) and data and all(map(_is_network, data)):
        data = dict(enumerate(data, 1))
    if not holds_layers(data):
        return data
    return read(data, time=True) if len(data) > 1 else next(iter(data.values()))


def _counted_waves(graph: Graph) -> Waves:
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
    waves = waves_of(graph)
    if waves.n_waves < 2:
        raise InputError(
            f"track needs ties at two or more times, and {graph.origin.name} has ties in "
            f"{counted(waves.n_waves, 'wave')}. For a single network, use communities."
        )
    return waves


def _answer(waves: Waves, allowed: range | None, run: Run) -> tuple[Answer, float]:
    """And the share of the ties that only repeat others."""
    repeats = Repeats(waves)
    search = Search(repeats.discounted(waves.one_group())[0], allowed, run)
    if allowed is not None and allowed[-1] == 1:
        return one_group(waves), float(1 - search.waves.whole.sum() / waves.whole.sum())
    labels = search.first_fit().labels
    with Progress("Following the groups", 2, run.progress) as bar:
        # Groups explain some of the repeats, so fewer are copies than it seemed without them.
        waves, repeated = repeats.discounted(labels)
        search = Search(waves, allowed, run)
        labels = search.improved(search.settled(labels), bar.advance).labels
        return answer_of(search, labels, run.random(2), bar.advance), repeated


@with_shared_parameters
def track(
    g: Any,
    k: GroupCount = "auto",
    *,
    seed: Seed = 0,
    workers: int | None = None,
    executor: Any = None,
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
    $seed $workers $executor $progress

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
    run = Run.of(seed, workers, progress, executor)
    with run.started(_as_waves(g)) as graph:
        waves = _counted_waves(graph)
        allowed, most = group_counts(k, graph.n_nodes), int(waves.is_present.sum(axis=0).max())
        if allowed is not None and allowed[0] > most:
            raise InputError(
                f"k = {allowed[0]} is more than the {most} nodes of the fullest wave. Choose a smaller k."
            )
        answer, repeated = _answer(waves, allowed, run)

    def by_time(values: Array, blank: int) -> Array:
        table = np.full((graph.n_nodes, len(graph.times or ())), blank, values.dtype)
        table[:, waves.places] = values
        return table

    return Tracking(
        graph=graph,
        seed=run.seed,
        _k_asked=k if isinstance(k, str | range) else int(k),  # type: ignore[arg-type]
        _groups=by_time(answer.labels, -1),
        _confidence=by_time(answer.confidence, 0),
        _moving=by_time(answer.moving, 0),
        _ever_moving=answer.ever_moving,
        _group_nats=answer.group_nats,
        _change_nats=answer.change_nats,
        _repeated=repeated,
    )
