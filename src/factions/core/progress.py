"""Progress on standard error. Short work stays silent, and never pays for importing rich."""

import sys
import threading
import time
from types import TracebackType
from typing import Any, Self

_SILENT_SECONDS = 1.0
_SECONDS_BETWEEN_LINES = 10.0
_compiling_announced = False


def announce_compiling() -> None:
    global _compiling_announced
    if not _compiling_announced:
        _compiling_announced = True
        print("factions: compiling once for this machine; later runs start at once.", file=sys.stderr)


class Progress:
    """A bar in a terminal or notebook, and an occasional line in a log.

    `show=None` shows progress only where a person is watching.
    """

    def __init__(self, task: str, total: float, show: bool | None) -> None:
        self._watched = (sys.stderr is not None and sys.stderr.isatty()) or "ipykernel" in sys.modules
        self._show = self._watched if show is None else show
        self._task, self._total, self._done = task, max(total, 1), 0.0
        self._due = time.monotonic() + _SILENT_SECONDS
        self._bar: Any = None
        self._lock = threading.Lock()

    def advance(self, amount: float = 1) -> None:
        with self._lock:
            self._advance(amount)

    def _advance(self, amount: float) -> None:
        self._done = min(self._done + amount, self._total)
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
