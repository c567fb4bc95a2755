"""Running tasks on an executor or a Dask cluster.

Shared data is pickled once, into a parcel named by its hash. Dask's workers are each handed the parcel
once, outside Dask's own store: data scattered there is lost with its worker, and spare copies are dropped.
A worker that joins later reports the parcel missing, and gets it then.
"""

import hashlib
import pickle
import secrets
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from factions._version import __version__
from factions.base.errors import InputError
from factions.base.notices import notify, quietly
from factions.base.words import shown
from factions.runtime.scope import Deadline, Scope, current, time_is_up, within
from factions.runtime.workers import one_blas_thread, usable_cores

_CONNECT_SECONDS = 5
_WORKER_SECONDS = 60.0  # that a cluster may be without any worker
_IDLE_SECONDS = 600.0  # after which the parcel of a client that vanished is dropped
_PARCELS_KEPT = 4
_SAME_VERSION = f"Install factions {__version__} on the scheduler and on every worker."


class _Parcel:
    def __init__(self, packed: bytes) -> None:
        self._packed, self._lock, self._value = packed, threading.Lock(), None
        self.stop, self.used = threading.Event(), time.monotonic()

    def opened(self) -> Any:
        with self._lock:
            if self._packed:
                self._value, self._packed = pickle.loads(self._packed), b""
            self.used = time.monotonic()
            return self._value


class _ParcelMissing(Exception):
    pass


_parcels: dict[str, _Parcel] = {}  # on a worker


def _has(name: str) -> bool:
    return name in _parcels


def _receive(name: str, packed: bytes) -> None:
    for other, parcel in list(_parcels.items()):
        if time.monotonic() - parcel.used > _IDLE_SECONDS:
            _parcels.pop(other, None)
    _parcels[name] = _Parcel(packed)


def _forget(names: list[str]) -> None:
    for name in names:
        if parcel := _parcels.pop(name, None):
            parcel.stop.set()


def _work(version: str, name: str, packed: bytes | None, call: bytes, end: float | None, alone: bool) -> Any:
    if version != __version__:
        raise InputError(
            f"A worker has factions {__version__}, and this is {version}. Install the same version on both."
        )
    parcel = _parcels.get(name) if packed is None else _Parcel(packed)
    if parcel is None:
        raise _ParcelMissing
    function, item = pickle.loads(call)
    deadline = None if end is None else Deadline(end - time.time())
    with within(Scope(deadline, stop=parcel.stop, is_pooled=not alone)), one_blas_thread(), quietly():
        return function(parcel.opened(), item)


def _pack(value: Any) -> bytes:
    return pickle.dumps(value, 5)  # this protocol keeps arrays read-only or not, so no kernel compiles again


class Cluster:
    """Any executor. It cannot address its workers, so the parcel goes with every task."""

    def __init__(self, executor: Any) -> None:
        self._executor = executor

    def _prepare(self, packed: bytes) -> tuple[str, int]:
        """The parcel's name, and how many tasks can run at once."""
        return "", getattr(self._executor, "_max_workers", None) or usable_cores()

    def _submit(self, name: str, packed: bytes, *task: Any) -> Any:
        return self._executor.submit(_work, __version__, name, packed, *task)

    def _wait(self, future: Any) -> Any:
        try:
            return future.result()
        except BrokenExecutor as error:
            raise InputError(f"The executor broke, perhaps for lack of memory: {error}") from None

    def map(
        self, function: Callable[..., Any], shared: Any, items: Sequence[Any]
    ) -> Generator[Any, None, None]:
        """`function(shared, item)` for each item, in order."""
        packed, deadline = _pack(shared), current().deadline
        name, width = self._prepare(packed)
        running: deque[tuple[Any, Any]] = deque()

        def submit(item: Any) -> tuple[Any, Any]:
            end = None if deadline is None else time.time() + deadline.seconds_left
            return self._submit(name, packed, _pack((function, item)), end, len(items) == 1), item

        def first_output() -> Any:
            while True:
                try:
                    output = self._wait(running[0][0])
                except _ParcelMissing:
                    self._prepare(packed)
                    running[0] = submit(running[0][1])
                else:
                    running.popleft()
                    return output

        try:
            for item in items:
                running.append(submit(item))
                if len(running) > 3 * width:  # bounds the outputs that wait in memory
                    yield first_output()
            while running:
                yield first_output()
        finally:
            for future, _ in running:
                with suppress(OSError):
                    future.cancel()


class _DaskCluster(Cluster):
    def __init__(self, client: Any) -> None:
        super().__init__(client)
        self._call, self._sent = secrets.token_hex(8), list[str]()

    def _threads(self) -> dict[str, int]:
        """By worker. Waits a while for the first, since a cluster may still be starting."""
        began, has_said = time.monotonic(), False
        while not (threads := self._executor.nthreads()):
            where = f"The scheduler at {self._executor.scheduler.address} has no workers"
            if time.monotonic() - began > _WORKER_SECONDS or time_is_up():
                raise InputError(f"{where}. Start some with: dask worker {self._executor.scheduler.address}")
            if not has_said:
                notify(f"{where}. Waiting up to {_WORKER_SECONDS:g} s for one.")
            has_said = True
            time.sleep(0.2)
        return dict(threads)

    def _ask(self, *call: Any, workers: list[str] | None = None) -> dict[str, Any]:
        """Each worker's answer. One that has just died is no error."""
        answers: dict[str, Any] = self._executor.run(*call, workers=workers, on_error="return")
        for address, answer in answers.items():
            if isinstance(answer, Exception) and not isinstance(answer, OSError):
                raise InputError(
                    f"The worker at {address} cannot take this work: {answer!r}. {_SAME_VERSION}"
                )
        return answers

    def _prepare(self, packed: bytes) -> tuple[str, int]:
        name = self._call + hashlib.sha256(packed).hexdigest()
        with self._failures_explained():
            width = sum(self._threads().values())
            self._sent = [*(other for other in self._sent if other != name), name]
            if lacking := [address for address, has in self._ask(_has, name).items() if has is False]:
                self._ask(_receive, name, packed, workers=lacking)
            self.release(_PARCELS_KEPT)
        return name, width

    def _submit(self, name: str, packed: bytes, *task: Any) -> Any:
        with self._failures_explained():
            return self._executor.submit(_unless_missing, __version__, name, None, *task, pure=False)

    def _wait(self, future: Any) -> Any:
        with self._failures_explained():
            while True:
                try:
                    output = future.result(timeout=2)
                except TimeoutError:
                    self._threads()
                else:
                    break
        if isinstance(output, _ParcelMissing | InputError):
            raise output
        return output

    @contextmanager
    def _failures_explained(self) -> Iterator[None]:
        from distributed import KilledWorker
        from distributed.client import ClosedClientError

        try:
            yield
        except KilledWorker:
            raise InputError(
                "One task killed several workers, most likely for lack of memory. One fit must fit on one "
                "worker: raise `dask worker --memory-limit`, or lower k."
            ) from None
        except (OSError, CancelledError, ClosedClientError) as error:
            raise InputError(f"Lost the Dask scheduler ({shown(error, 200)}). Check that it runs.") from None

    def release(self, n_kept: int = 0) -> None:
        """Drop all but the latest parcels, and stop the tasks that still use them."""
        if names := self._sent[: max(len(self._sent) - n_kept, 0)]:
            del self._sent[: len(names)]
            if self._executor.status == "running":
                with suppress(OSError):
                    self._executor.run(_forget, names, on_error="ignore")


def _unless_missing(*task: Any) -> Any:
    """Dask logs what a task raises, so the expected errors are returned."""
    try:
        return _work(*task)
    except (_ParcelMissing, InputError, CancelledError) as error:
        return error


def _dial(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('A scheduler address needs Dask: pip install "factions[cluster]"') from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError):
        raise InputError(
            f"No Dask scheduler answers at '{shown(address, 200)}'. Start one with `dask scheduler`, and give "
            "the address that it prints, in the form tcp://HOST:PORT."
        ) from None


@contextmanager
def connected(executor: Any) -> Iterator[Cluster]:
    """For an executor, a Dask client or a scheduler's address. Only what is opened here is closed here."""
    with ExitStack() as stack:
        if isinstance(executor, str) and executor.strip():
            executor = _dial(executor)
            stack.callback(executor.close)
        if distributed := sys.modules.get("distributed"):
            if isinstance(executor, distributed.cfexecutor.ClientExecutor):
                executor = executor._client
            if isinstance(executor, distributed.Client):
                cluster = _DaskCluster(executor)
                stack.callback(cluster.release)
                yield cluster
                return
        if not isinstance(executor, Executor):
            raise InputError(
                "executor takes a concurrent.futures.Executor, a Dask client or a scheduler's address, "
                f"not '{shown(executor)}'."
            )
        yield Cluster(executor)
