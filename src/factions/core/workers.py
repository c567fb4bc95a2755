"""The thread pool. Results come back in the order of their inputs, so no answer depends on `workers`."""

import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from types import TracebackType
from typing import Generic, Self, TypeVar

from threadpoolctl import ThreadpoolController

from factions.core.errors import whole_number

Item = TypeVar("Item")
Output = TypeVar("Output")

_this_thread = threading.local()


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def check_for_stop() -> None:
    """Long tasks call this between kernels, so that they end soon after Ctrl-C or another task's error."""
    if getattr(_this_thread, "stop", None) is not None and _this_thread.stop.is_set():
        raise CancelledError


@functools.cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()


class Workers:
    """Threads that live for one call of a method, so that a later fork inherits none.

    BLAS gets one thread meanwhile: its own would compete with these, and could change a sum.
    """

    def __init__(self, count: int | None) -> None:
        self.count = usable_cores() if count is None else whole_number("workers", count, 1)
        self._stop = threading.Event()
        self._threads = ThreadPoolExecutor(
            self.count, "factions", setattr, (_this_thread, "stop", self._stop)
        )

    def map(self, function: Callable[[Item], Output], items: Sequence[Item]) -> Iterator[Output]:
        if self.count == 1 or len(items) == 1:
            yield from map(function, items)
            return
        running: deque[Future[Output]] = deque()
        for item in items:
            running.append(self._threads.submit(function, item))
            if len(running) > 2 * self.count:  # bounds the outputs that wait in memory
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    def __enter__(self) -> Self:
        self._blas_limit = _blas().limit(limits=1, user_api="blas")
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._stop.set()
        self._threads.shutdown(wait=error is None, cancel_futures=True)
        self._blas_limit.restore_original_limits()


class PerThread(Generic[Output]):
    """Scratch space that each thread makes on first use and then keeps."""

    def __init__(self, make: Callable[[], Output]) -> None:
        self._make = make
        self._made: dict[int, Output] = {}

    def get(self) -> Output:
        thread = threading.get_ident()
        if thread not in self._made:
            self._made[thread] = self._make()
        return self._made[thread]
