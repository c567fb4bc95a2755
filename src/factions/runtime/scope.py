"""What surrounds the code that is running: its deadline, its cluster, its checkpoint and its stop signal.

A method's entry point sets these once. Loops deep inside ask for them, so no search passes them along.
"""

import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

if TYPE_CHECKING:
    from factions.runtime.checkpoint import Checkpoint

Output = TypeVar("Output")


class Pool(Protocol):
    count: int

    def map(self, function: Callable[[Any], Output], items: Sequence[Any]) -> Iterator[Output]: ...


class Remote(Protocol):
    def map(
        self, function: Callable[..., Any], shared: Any, items: Sequence[Any]
    ) -> Generator[Any, None, None]: ...


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds
        self.was_met = False  # whether any work was told to stop

    @property
    def seconds_left(self) -> float:
        return self._end - time.monotonic()


@dataclass(frozen=True)
class Scope:
    deadline: Deadline | None = None
    cluster: Remote | None = None
    checkpoint: "Checkpoint | None" = None
    trail: Any = None  # a `steps.Trail`, where the running code's steps are saved
    threads: Pool | None = None
    stop: threading.Event | None = None
    is_pooled: bool = False  # other tasks are using the other cores, or the work is too small to share
    advance: Callable[[float], None] | None = None


_scope: ContextVar[Scope] = ContextVar("scope", default=Scope())  # noqa: B039 (it is frozen)
current = _scope.get


@contextmanager
def within(scope: Scope | None = None, **changes: Any) -> Iterator[None]:
    token = _scope.set(replace(scope or current(), **changes))
    try:
        yield
    finally:
        _scope.reset(token)


def time_is_up() -> bool:
    """Inner loops ask this between steps. On True they wrap up, and the result is marked as cut short."""
    deadline = current().deadline
    if deadline is None or deadline.seconds_left > 0:
        return False
    deadline.was_met = True
    return True


def check_for_stop() -> None:
    """Long tasks call this between kernels, so that they end soon after Ctrl-C or another task's error."""
    stop = current().stop
    if stop is not None and stop.is_set():
        raise CancelledError


def advance_task(share: float) -> None:
    """Report that about this share of the running task was just done."""
    if (advance := current().advance) is not None:
        advance(share)
