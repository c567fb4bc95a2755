"""Standard output and error that fail plainly: on a full disk, in a closed pipe, or when they are closed."""

import errno
import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

from factions.base.errors import InputError

_BROKEN_PIPE = 141  # what a shell reports for a program that SIGPIPE ended


class _Watched(io.BufferedIOBase):
    """Passes bytes on at once, and hands any failure to `on_failure`. `target` is None for a closed stream."""

    def __init__(self, target: Any, on_failure: Callable[[OSError], None]) -> None:
        self._target, self._on_failure = target, on_failure

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._target is not None and bool(self._target.isatty())

    def fileno(self) -> int:
        return super().fileno() if self._target is None else int(self._target.fileno())

    def write(self, data: Any) -> int:
        left = memoryview(data)
        try:
            while left:  # an unbuffered stream may take only a part
                if self._target is None:
                    raise OSError(errno.EBADF, "it is closed")
                left = left[self._target.write(left) :]
                self._target.flush()
        except OSError as error:
            if self._target is not None:
                # Python tries the unwritten bytes again as it exits, and would report the failure twice.
                os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
            self._on_failure(error)
        return len(data)


def _watched(stream: TextIO | None, on_failure: Callable[[OSError], None]) -> TextIO:
    if stream is not None and not isinstance(stream, io.TextIOWrapper):
        return stream
    return io.TextIOWrapper(
        _Watched(stream and stream.buffer, on_failure),  # type: ignore[type-var]
        stream.encoding if stream else None,
        errors="backslashreplace",  # an old console cannot show every id
        write_through=True,
    )


def _stop(error: OSError) -> None:
    if isinstance(error, BrokenPipeError):  # the reader has all that it wants, as with `| head`
        sys.exit(_BROKEN_PIPE)
    raise InputError(f"Cannot write to standard output: {error.strerror}.")


@contextmanager
def watching_streams() -> Iterator[None]:
    """A failed write to standard output stops the run. One to standard error loses only that message."""
    with redirect_stdout(_watched(sys.stdout, _stop)), redirect_stderr(_watched(sys.stderr, lambda _: None)):
        yield
