"""Progress on standard error. Short work stays silent, and never pays for importing rich."""

import sys
import threading
import time
from types import TracebackType
from typing import Any, Self

from factions.base.notices import is_quiet, notify
from factions.base.words import counted
from factions.runtime.scope import current

_SILENT_SECONDS = 1.0  # a bar on shorter work would only flicker
_SECONDS_BETWEEN_LINES = 10.0  # keeps a log short
_SECONDS_TO_FORECAST, _LONG_SECONDS = 5.0, 3600.0  # enough to know the pace; and a wait worth a warning


def _duration(seconds: float) -> str:
    hours = max(round(seconds / 3600), 1)
    return counted(hours, "hour") if hours < 48 else counted(round(hours / 24), "day")


class Progress:
    """A bar in a terminal or notebook, and an occasional line in a log.

    `show=None` shows progress only where a person is watching. Unless the call is quiet, work that would take an
    hour or more says so once, and names the `faster` choice. `repeats` is the whole run over this part of it.
    """

    def __init__(
        self, task: str, total: float, show: bool | None, faster: str = "", repeats: float = 1.0
    ) -> None:
        self._watched = (sys.stderr is not None and sys.stderr.isatty()) or "ipykernel" in sys.modules
        self._show = (self._watched if show is None else show) and not is_quiet()
        self._task, self._total, self._done = task, max(total, 1), 0.0
        self._due = time.monotonic() + _SILENT_SECONDS
        self._bar: Any = None
        self._lock = threading.Lock()
        deadline = current().deadline
        ends_soon = deadline is not None and deadline.seconds_left < _LONG_SECONDS
        self.faster, self._repeats = "" if ends_soon or current().is_pooled else faster, repeats
        self._timed_from: tuple[float, float] | None = None

    def skip(self, amount: float) -> None:
        """Count work that an earlier run did, which says nothing about the pace."""
        with self._lock:
            self._done += amount
            if self._timed_from is not None:
                self._timed_from = self._timed_from[0], self._timed_from[1] + amount

    def _forecast(self) -> None:
        if self._timed_from is None:  # the first step may have included compiling
            self._timed_from = time.monotonic(), self._done
        seconds, done = time.monotonic() - self._timed_from[0], self._done - self._timed_from[1]
        if seconds < _SECONDS_TO_FORECAST or done <= 0:
            return
        left = (self._total * self._repeats - self._done) * seconds / done
        if left >= _LONG_SECONDS:
            notify(f"at this pace the run may take about {_duration(left)}. {self.faster}")
            self.faster = ""

    def advance(self, amount: float = 1) -> None:
        with self._lock:
            self._advance(amount)

    def _advance(self, amount: float) -> None:
        self._done = min(self._done + amount, self._total)
        if self.faster:
            self._forecast()
        if not self._show or time.monotonic() < self._due:
            return
        if not self._watched:
            print(f"{self._task}: {self._done / self._total:.0%}", file=sys.stderr, flush=True)
            self._due = time.monotonic() + _SECONDS_BETWEEN_LINES
            return
        if self._bar is None:
            from rich import console, progress

            self._bar = progress.Progress(console=console.Console(stderr=True), transient=True)
            self._bar.add_task(self._task, total=self._total)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=self._done)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._bar is not None:
            self._bar.stop()
