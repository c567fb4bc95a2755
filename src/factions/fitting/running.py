"""Where a call runs, for how long, and with which random numbers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from factions.base.address_space import explaining_shortage
from factions.base.errors import InputError, number, one_of
from factions.base.notices import quietly
from factions.base.seeds import Seed, drawn_seed
from factions.graph.graph import Graph
from factions.io.reading import as_graph
from factions.runtime.files import FilePath
from factions.runtime.progress import Progress
from factions.runtime.scope import Deadline, current, within
from factions.runtime.tasks import Item, Output, Shared, Value, spread
from factions.runtime.workers import Workers

FASTER = "Fewer restarts, a given k or a time limit (time_limit=, --time-limit) would end it sooner."
_EDGES_WORTH_THREADS = 2000  # below this, kernel calls are so short that threads only queue for Python's lock


@dataclass(frozen=True)
class Run:
    seed: int = 0
    workers: int | None = None
    progress: bool | None = None
    executor: Any = None
    checkpoint: FilePath | None = None
    time_limit: float | None = None

    @classmethod
    def of(
        cls,
        seed: Seed,
        workers: int | None,
        progress: bool | None,
        executor: Any = None,
        checkpoint: FilePath | None = None,
        time_limit: float | None = None,
    ) -> Self:
        """From the options as a user gave them."""
        one_of("progress", progress, (None, True, False))
        if checkpoint is not None and seed is None:
            raise InputError(
                "A checkpoint resumes only with the same seed, and seed=None draws a new one. Give a seed."
            )
        limit = None if time_limit is None else number("time_limit", time_limit, 0)
        return cls(drawn_seed(seed), workers, progress, executor, checkpoint, limit)

    def inner(self, seed: int | None = None) -> "Run":
        """For a fit that is one step of this run. It can be sent to a cluster, and shows no bar of its own."""
        return Run(self.seed if seed is None else seed, self.workers, False)

    def random(self, *stream: int) -> np.random.Generator:
        """Random numbers that depend on the seed and the stream's name, never on which thread asks."""
        return np.random.default_rng([self.seed, *stream])

    @contextmanager
    def started(self, network: Any) -> Iterator[Graph]:
        """Read the network, with the threads, deadline and cluster in effect for all that is called inside."""
        with ExitStack() as stack:
            stack.enter_context(quietly(self.progress is False))
            if self.time_limit is not None:
                stack.enter_context(within(deadline=Deadline(self.time_limit)))
            stack.enter_context(within(threads=stack.enter_context(Workers(self.workers))))
            stack.enter_context(explaining_shortage())
            graph = as_graph(network)
            stack.enter_context(within(is_pooled=graph.n_edges < _EDGES_WORTH_THREADS or current().is_pooled))
            if self.executor is not None:
                from factions.runtime.cluster import connected

                stack.enter_context(within(cluster=stack.enter_context(connected(self.executor))))
            yield graph

    def each(
        self,
        title: str,
        task: Callable[[Shared[Value], Item], Output],
        shared: Shared[Value],
        jobs: Sequence[Item],
        *,
        faster: str = FASTER,
        bytes_each: float = 0.0,
        kept_as: Callable[..., Output] | None = None,
    ) -> Iterator[Output]:
        """Independent jobs, such as restarts, spread over the threads or the cluster under one progress bar."""
        with Progress(title, len(jobs), self.progress, faster) as bar:
            yield from spread(task, shared, jobs, self.workers, bar, bytes_each=bytes_each, kept_as=kept_as)
