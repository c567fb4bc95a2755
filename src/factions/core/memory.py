"""Refusing work that cannot fit, before it starts."""

from factions.core.errors import InputError

_ALWAYS_FITS = 200e6


def require_memory(n_bytes: float, work: str, alternative: str) -> None:
    if n_bytes < _ALWAYS_FITS:
        return
    import psutil

    available = psutil.virtual_memory().available
    if n_bytes > available:
        raise InputError(
            f"{work} needs about {n_bytes / 1e9:,.1f} GB of memory, and {available / 1e9:,.1f} GB is free. "
            + alternative
        )
