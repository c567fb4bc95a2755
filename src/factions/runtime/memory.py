"""Refusing work that cannot fit, before it starts."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from factions.base.address_space import free_bytes
from factions.base.errors import InputError

_ALWAYS_FITS = 50e6
_THREAD_BYTES = 110e6  # the address space of a thread's stack, heap and BLAS buffer
_OWN_CGROUPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller, for versions 2 and 1: the limit, the use, and the part of it that is only cached files.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}


def _room_in_cgroups() -> Iterator[float]:
    """A container's limit may be on this process's group or on any above it."""
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else []:
        _, controller, group = line.split(":", 2)
        if controller not in _CGROUP_FILES:
            continue
        limit, use, cached = _CGROUP_FILES[controller]
        for level in (own := Path(group.lstrip("/")), *own.parents):
            folder = _CGROUPS / controller / level
            with suppress(OSError, ValueError):  # no such file, or no limit
                room = int((folder / limit).read_text()) - int((folder / use).read_text())
                counts = dict(row.split() for row in (folder / "memory.stat").read_text().splitlines())
                yield room + sum(int(counts.get(name, 0)) for name in cached)


def most_threads() -> int | None:
    """As many as half the free address space holds, and at least 1; None for any number."""
    return min((max(int(room / 2 // _THREAD_BYTES), 1) for room in free_bytes()), default=None)


def _tightest(n_bytes: float, untouched: float) -> tuple[float, float]:
    """What is needed and what is free, under the limit that leaves least."""
    import psutil

    limits = [(n_bytes, room) for room in (psutil.virtual_memory().available, *_room_in_cgroups())]
    limits += [(n_bytes + untouched, room) for room in free_bytes()]
    return min(limits, key=lambda limit: limit[1] / limit[0])


def how_many_fit(n_bytes: float, untouched: float = 0.0) -> int | None:
    """How many threads can each take so much, and at least 1; None for any number."""
    if n_bytes + untouched < _ALWAYS_FITS:
        return None
    needed, free = _tightest(n_bytes, untouched + _THREAD_BYTES)
    return max(int(free // needed), 1)


def require_memory(n_bytes: float, work: str, alternative: str, untouched: float = 0.0) -> None:
    """`untouched` bytes are reserved but seldom used, so they count only against a limit on address space."""
    if n_bytes + untouched < _ALWAYS_FITS:
        return
    needed, free = _tightest(n_bytes, untouched)
    if needed > free:
        digits = 1 if needed - free > 1e8 and needed > 1e9 else 2
        raise InputError(
            f"{work} needs about {needed / 1e9:,.{digits}f} GB of memory, and "
            f"{max(free, 0) / 1e9:,.{digits}f} GB is free. {alternative}"
        )
