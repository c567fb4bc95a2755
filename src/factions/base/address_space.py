"""Living under `ulimit -v` or `ulimit -d`.

NumPy raises MemoryError at such a limit, but LLVM and OpenBLAS abort or hang. So room for them is checked
before they load or compile. This file imports only the standard library, which lets it run first.
"""

import functools
import importlib
import mmap
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from factions.base.errors import InputError


class Size(NamedTuple):
    """In MB. `ulimit -v` counts all that is mapped, and `ulimit -d` only the writable part."""

    mapped: float
    data: float


# What each library adds as it loads, with one BLAS thread: measured on x86-64 Linux, plus about a tenth.
_LIBRARIES = {
    "numpy": Size(95, 50),
    "pandas": Size(165, 65),
    "numba": Size(195, 20),
    "scipy.linalg": Size(100, 60),
}
_FIRST_WORK = Size(150, 150)  # two BLAS buffers of 32 MB, Arrow's threads, and loading a method
_CORE = 220  # MB for each core: a stack and a buffer in NumPy's BLAS and in SciPy's, and two malloc arenas
_NEARLY_FULL = 64  # MB. More than any library that loads later, or any thread's stack
_M_ARENA_MAX = -8  # from glibc's malloc.h


class _Limit(NamedTuple):
    flag: str
    counts: str  # a field of Size
    total: float
    free: float


def _limits() -> Iterator[_Limit]:
    if sys.platform == "linux":  # elsewhere they are absent or not enforced
        import resource

        for flag, counts, kind, column in (
            ("-v", "mapped", resource.RLIMIT_AS, 0),
            ("-d", "data", resource.RLIMIT_DATA, 5),
        ):
            if (total := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                used = int(Path("/proc/self/statm").read_text().split()[column]) * mmap.PAGESIZE
                yield _Limit(flag, counts, total / 1e6, (total - used) / 1e6)


def free_bytes() -> list[float]:
    """The room under each limit that is set."""
    return [limit.free * 1e6 for limit in _limits()]


def require_room(size: Size, work: str) -> None:
    for limit in _limits():
        if (short := getattr(size, limit.counts) - limit.free) > 0:
            raise InputError(
                f"{work} needs at least {limit.total + short:,.0f} MB of memory in all, and "
                f"`ulimit {limit.flag}` allows {limit.total:,.0f} MB. Raise it: a small network runs in 1 GB."
            )


def _still_to_load() -> Size:
    sizes = [size for name, size in _LIBRARIES.items() if name not in sys.modules]
    return Size(*map(sum, zip(_FIRST_WORK, *sizes, strict=True)))


def spare_address_space() -> None:
    """Keep libraries from reserving what they may never use. It has effect only before they are imported."""
    for limit in _limits():
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # Arrow's own reserves a gigabyte
        room = limit.free - getattr(_still_to_load(), limit.counts)
        if _CORE * (os.cpu_count() or 1) > room / 2:
            os.environ["OPENBLAS_NUM_THREADS"] = "1"
            with suppress(ImportError, AttributeError, MemoryError):  # not glibc, or no room even for this
                import ctypes

                ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


@functools.cache
def load_libraries() -> None:
    """Under a limit, let the libraries that cannot fail cleanly take their share before any network does."""
    if not free_bytes():
        return
    spare_address_space()
    require_room(_still_to_load(), "Starting factions")
    with explaining_shortage():
        modules = {name: importlib.import_module(name) for name in _LIBRARIES}
        square = modules["numpy"].ones((256, 256))  # large enough that BLAS takes its buffer
        modules["scipy.linalg"].blas.dgemm(1.0, square @ square, square)


@contextmanager
def explaining_shortage() -> Iterator[None]:
    """For work that runs out of memory in spite of the estimates.

    Near a limit, that also shows as a library that cannot be mapped or a thread that cannot start.
    """
    try:
        yield
    except (MemoryError, ImportError, OSError, RuntimeError, SystemError) as error:
        if not isinstance(error, MemoryError) and all(limit.free > _NEARLY_FULL for limit in _limits()):
            raise
        remedy = next((f"a higher `ulimit {limit.flag}`" for limit in _limits()), "a larger machine")
        raise InputError(f"The work ran out of memory. Use fewer workers, a lower k or {remedy}.") from error
