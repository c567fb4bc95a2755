"""Resuming inside one long task: its steps are saved as they end, and recalled when it runs again.

A task is deterministic, so a step is known by its place in the order, and by the state that it starts from. A step
that is not found is simply done. Once a step ends, the records of the steps inside it are dropped.
"""

import functools
import itertools
import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast

import numpy as np

from factions.base.arrays import Array
from factions.runtime.scope import current, time_is_up, within

if TYPE_CHECKING:
    from factions.runtime.checkpoint import Checkpoint

_WORTH_SAVING = 0.05  # seconds: a quicker step costs little to repeat
_SECONDS_BETWEEN_STATES = 1.0  # the most work that a kill loses, if states are quick to write

Arguments = ParamSpec("Arguments")
Output = TypeVar("Output")


class Trail:
    """The steps of one task, or of one step."""

    def __init__(self, checkpoint: "Checkpoint", name: str) -> None:
        self.checkpoint, self._name, self._counter = checkpoint, name, itertools.count()

    def next_name(self, state: list[Array]) -> str:
        return f"{self._name}/{next(self._counter)} {self.checkpoint.mark(state)}"


@contextmanager
def on_trail(checkpoint: "Checkpoint", name: str) -> Iterator[None]:
    with within(trail=Trail(checkpoint, name)):
        yield


def _parts(state: Any) -> list[Any]:
    if isinstance(state, tuple):
        return [leaf for part in state for leaf in _parts(part)]
    return [state] if isinstance(state, np.ndarray | np.random.Generator) else []


def _as_array(part: Any) -> Array:
    return (
        part
        if isinstance(part, np.ndarray)
        else np.frombuffer(json.dumps(part.bit_generator.state).encode(), np.uint8)
    )


def _restore(parts: list[Any], saved: list[Any]) -> None:
    for part, values in zip(parts, saved, strict=True):
        if isinstance(part, np.ndarray):
            part[...] = values
        else:
            part.bit_generator.state = json.loads(values.tobytes())


def step(
    work: Callable[[], Output], *changed: Any, reads: Any = (), kept_as: Callable[..., Output] | None = None
) -> Output:
    """Do some work, or recall its output: an array, a number, None, or tuples of arrays that `kept_as` rebuilds.

    `changed` are the arrays and generators that it changes, in nested tuples. `reads` are arrays that tell it from
    other work that might come at the same place.
    """
    if (trail := current().trail) is None:
        return work()
    parts, checkpoint = _parts(changed), trail.checkpoint
    name = trail.next_name([*map(_as_array, parts), *_parts(reads)])
    if name in checkpoint:
        saved = checkpoint.read(name)
        _restore(parts, saved[: len(parts)])
        values = saved[len(parts) :]
        return kept_as(*values) if kept_as else cast(Output, values[0] if values else None)
    began = time.monotonic()
    with on_trail(checkpoint, name):
        output: Any = work()
    # Work that was cut short must be done again.
    if time.monotonic() - began >= _WORTH_SAVING and not time_is_up():
        values = _parts(output) if kept_as else [output] * (output is not None)
        checkpoint.write(name, [*map(_as_array, parts), *values])
    return cast(Output, output)


def resumable(function: Callable[Arguments, Output]) -> Callable[Arguments, Output]:
    """Make each call a step. The function must change nothing but the generator among its positional arguments."""

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **named: Arguments.kwargs) -> Output:
        if current().trail is None:
            return function(*arguments, **named)
        random = tuple(value for value in arguments if isinstance(value, np.random.Generator))
        arrays = tuple(value for value in arguments if isinstance(value, np.ndarray))
        return step(lambda: function(*arguments, **named), random, reads=arrays)

    return call


class Bookmark:
    """The latest state of a loop inside a task, where that is too large to keep for every turn."""

    def __init__(self, random: np.random.Generator) -> None:
        self._trail, self._random = current().trail, random
        self._name = self._trail and self._trail.next_name([_as_array(random)])
        self._began = self._saved = time.monotonic()

    def recalled(self) -> list[Any] | None:
        """The generator goes on from there too."""
        if self._trail is None or self._name not in self._trail.checkpoint:
            return None
        random, *state = self._trail.checkpoint.read(self._name)
        _restore([self._random], [random])
        return list(state)

    def reached(self, state: Callable[[], list[Any]], is_last: bool) -> None:
        if self._trail is None:
            return
        now, checkpoint = time.monotonic(), self._trail.checkpoint
        is_due = (
            now - self._began >= _WORTH_SAVING if is_last else now - self._saved > _SECONDS_BETWEEN_STATES
        )
        if is_due and checkpoint.has_time_to_write() and not time_is_up():
            checkpoint.write(self._name, [_as_array(self._random), *state()])
            self._saved = time.monotonic()


class LoopState:
    """The arrays and generators, in nested tuples, that a long loop changes. They start as they were last saved.

    Without a name or a checkpoint, nothing is kept.
    """

    def __init__(self, name: str | None, *state: Any) -> None:
        self._name, self._parts = name or "", _parts(state)
        self._checkpoint = current().checkpoint if name else None
        self._saved = time.monotonic()
        if self._checkpoint and self._name in self._checkpoint:
            _restore(self._parts, self._checkpoint.read(self._name))

    def reached(self, is_last: bool = False) -> None:
        """Call this wherever the loop could resume."""
        if self._checkpoint is None:
            return
        if is_last or time.monotonic() - self._saved > _SECONDS_BETWEEN_STATES:
            self._checkpoint.write(self._name, list(map(_as_array, self._parts)), is_last)
            self._saved = time.monotonic()
