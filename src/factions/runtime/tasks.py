"""Spreading independent tasks over the threads or the cluster, and recalling those already done."""

import functools
import threading
from collections.abc import Callable, Generator, Hashable, Sequence
from contextlib import closing, nullcontext
from typing import Any, Generic, TypeVar

from factions.runtime.memory import how_many_fit
from factions.runtime.progress import Progress
from factions.runtime.scope import current, time_is_up, within
from factions.runtime.steps import on_trail
from factions.runtime.workers import Workers

Value = TypeVar("Value")
Item = TypeVar("Item")
Output = TypeVar("Output")


class Shared(Generic[Value]):
    """What all the tasks read. Only the value travels: each process derives the rest from it, once."""

    def __init__(self, value: Value) -> None:
        self.value = value
        self._derived: dict[Hashable, Any] = {}
        self._lock = threading.RLock()

    def derived(self, make: Callable[..., Output], *arguments: Hashable) -> Output:
        with self._lock:
            if (make, arguments) not in self._derived:
                self._derived[make, arguments] = make(self.value, *arguments)
            made: Output = self._derived[make, arguments]
            return made

    def __reduce__(self) -> tuple[Any, ...]:
        return Shared, (self.value,)


def _unless_late(task: Callable[..., Output], shared: Any, job: tuple[bool, Any]) -> Output | None:
    is_needed, item = job
    return task(shared, item) if is_needed or not time_is_up() else None


def spread(
    task: Callable[[Shared[Value], Item], Output],
    shared: Shared[Value],
    items: Sequence[Item],
    workers: int | None,
    progress: Progress,
    *,
    bytes_each: float = 0.0,
    kept_as: Callable[..., Output] | None = None,
) -> Generator[Output, None, None]:
    """Each item's output, in order. A task is worth 1 of `progress`, and is pickled if there is a cluster.

    Once time is up the outputs end early, though never before the first. No more tasks run at once than
    fit in memory. With `kept_as`, outputs go to the checkpoint: it is their type, a named tuple of arrays
    and numbers. Its last fields are left out if they have defaults.
    """
    cluster, checkpoint = current().cluster, current().checkpoint if kept_as else None
    batch = checkpoint.next_batch() if checkpoint else ""
    known = {place for place in range(len(items)) if checkpoint and f"{batch} {place}" in checkpoint}
    places = [place for place in range(len(items)) if place not in known]
    jobs, reported = [(place == 0, items[place]) for place in places], [0.0] * len(items)

    def advance(place: int, share: float) -> None:
        share = min(share, 1 - reported[place])
        reported[place] += share
        progress.advance(share)

    def run_here(place: int) -> Output | None:
        with (
            within(cluster=None, checkpoint=None, advance=functools.partial(advance, place)),
            on_trail(checkpoint, f"{batch} {place}") if checkpoint else nullcontext(),
        ):
            return _unless_late(task, shared, (place == 0, items[place]))

    progress.skip(len(known))
    with (
        Workers(workers, how_many_fit(bytes_each)) as pool,
        closing(
            cluster.map(functools.partial(_unless_late, task), shared, jobs)
            if cluster
            else pool.map(run_here, places)
        ) as outputs,
    ):
        for place in range(len(items)):
            if checkpoint and kept_as and place in known:
                yield kept_as(*checkpoint.read(f"{batch} {place}"))
                continue
            output: Any = next(outputs)
            if not time_is_up() and checkpoint:  # a task that was cut short must run again
                checkpoint.write(f"{batch} {place}", output[: len(output) - len(output._field_defaults)])
            if output is None:
                return
            advance(place, 1.0)
            yield output
