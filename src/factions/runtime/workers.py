"""The thread pool. Results come back in the order of their inputs, so no answer depends on `workers`."""

import contextvars
import functools
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from types import TracebackType
from typing import Any, Generic, Self, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from factions.base.arrays import Array, Ints, even_spans, spans
from factions.base.errors import whole_number
from factions.runtime.memory import most_threads
from factions.runtime.scope import check_for_stop, current, within

_CELLS_AT_ONCE = 1 << 18

Item = TypeVar("Item")
Output = TypeVar("Output")


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@functools.cache
def _blas(with_scipys: bool) -> ThreadpoolController:
    """It knows the libraries that are loaded by now, and SciPy brings its own."""
    return ThreadpoolController()


class _BlasLimit:
    """BLAS's threads would compete with ours, and could change a sum. The last caller to leave restores them."""

    def __init__(self) -> None:
        self._n_callers = 0
        self.renew_lock()

    def renew_lock(self) -> None:
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        with self._lock:
            if not self._n_callers:
                self._limit = _blas("scipy.linalg" in sys.modules).limit(limits=1, user_api="blas")
            self._n_callers += 1

    def __exit__(self, *failure: object) -> None:
        with self._lock:
            self._n_callers -= 1
            if not self._n_callers:
                self._limit.restore_original_limits()


_blas_limit = _BlasLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_blas_limit.renew_lock)


def one_blas_thread() -> AbstractContextManager[None]:
    return _blas_limit


class Workers:
    """Threads that live for one call of a method, so that a later fork inherits none.

    Inside a task that shares the cores with others, any pool runs its work in the calling thread.
    """

    def __init__(self, count: int | None, most: int | None = None) -> None:
        count = usable_cores() if count is None else whole_number("workers", count, 1)
        self.count = 1 if current().is_pooled else min(count, most or count, most_threads() or count)
        self._stop = threading.Event()
        self._threads = ThreadPoolExecutor(self.count, "factions")

    def _submit(self, function: Callable[..., Output], *arguments: Any) -> Future[Output]:
        def run() -> Output:
            with within(stop=self._stop, is_pooled=True, trail=None):
                return function(*arguments)

        return self._threads.submit(contextvars.copy_context().run, run)

    def map(self, function: Callable[[Item], Output], items: Sequence[Item]) -> Generator[Output, None, None]:
        if self.count == 1 or len(items) == 1 or current().is_pooled:
            yield from map(function, items)
            return
        running: deque[Future[Output]] = deque()
        for item in items:
            check_for_stop()
            running.append(self._submit(function, item))
            if len(running) > 2 * self.count:  # bounds the outputs that wait in memory
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    def __enter__(self) -> Self:
        _blas_limit.__enter__()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._stop.set()
        self._threads.shutdown(wait=kind in (None, GeneratorExit), cancel_futures=True)
        _blas_limit.__exit__()


def as_they_come(function: Callable[[Item], Output], items: Sequence[Item]) -> Iterator[Output]:
    """Map over the threads of the running method, if it has any to spare."""
    threads = current().threads
    return map(function, items) if threads is None else threads.map(function, items)


def in_threads(function: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
    return list(as_they_come(function, items))


def alongside(first: Callable[[], Item], second: Callable[[], Output]) -> tuple[Item, Output]:
    """Run two jobs that each use the threads, so that the serial steps of one hide behind the other."""
    scope = current()
    if scope.threads is None or scope.threads.count == 1 or scope.is_pooled:
        return first(), second()
    driver = ThreadPoolExecutor(1, "factions")
    with within(trail=None):  # steps are known by their order
        pending = driver.submit(contextvars.copy_context().run, second)
    driver.shutdown(wait=False)
    return first(), pending.result()


def by_rows(function: Callable[[slice], Output], table: Array) -> list[Output]:
    """Over pieces of a table that are small enough to stay in the cache."""
    if table.size <= _CELLS_AT_ONCE:
        return [function(slice(0, len(table)))]
    return in_threads(function, spans(len(table), _CELLS_AT_ONCE * len(table) // table.size))


def by_owner(function: Callable[[slice], None], bounds: Ints) -> None:
    """Fill rows that begin at these offsets, where each thread reads all the input and writes only its own rows."""
    threads = current().threads
    n_parts = 1 if threads is None or current().is_pooled else threads.count
    in_threads(function, even_spans(bounds, max(-(-int(bounds[-1]) // n_parts), _CELLS_AT_ONCE)))


def filled(dtype: Any, function: Callable[[slice], Array], like: Array) -> Array:
    """An array as long as another, made piece by piece, which spares large temporaries."""
    values = np.empty(len(like), dtype)
    by_rows(lambda at: np.copyto(values[at], function(at), casting="unsafe"), values)
    return values


def summed_by_rows(function: Callable[[slice], tuple[Any, ...]], table: Array) -> list[Any]:
    """The totals of each of the function's outputs."""
    return [sum(parts[1:], parts[0]) for parts in zip(*by_rows(function, table), strict=True)]


class PerThread(Generic[Output]):
    """Scratch space that each thread makes on first use and then keeps."""

    def __init__(self, make: Callable[[], Output]) -> None:
        self._make = make
        self._made: dict[int, Output] = {}

    def made(self) -> list[Output]:
        return list(self._made.values())

    def get(self) -> Output:
        thread = threading.get_ident()
        if thread not in self._made:
            self._made[thread] = self._make()
        return self._made[thread]
