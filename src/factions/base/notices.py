"""Remarks on standard error, which `progress=False` and `--quiet` silence."""

import functools
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_is_quiet = ContextVar("is_quiet", default=False)
is_quiet = _is_quiet.get


@contextmanager
def quietly(quiet: bool = True) -> Iterator[None]:
    token = _is_quiet.set(quiet or is_quiet())
    try:
        yield
    finally:
        _is_quiet.reset(token)


def notify(remark: str) -> None:
    if not is_quiet():
        print(f"factions: {remark}", file=sys.stderr, flush=True)


@functools.cache
def announce_compiling() -> None:
    notify("compiling once for this machine; later runs start at once.")
