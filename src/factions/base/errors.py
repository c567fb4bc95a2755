"""The one error that bad input raises, and the checks on options that raise it."""

import math
from collections.abc import Collection, Sequence
from numbers import Integral, Real
from typing import Any


class InputError(ValueError):
    """A file, value or option cannot be used. The message names the cause and the remedy.

    It is a `ValueError`. The shell prints the message, and exits with status 2.

    Examples
    --------
    >>> import factions as fx
    >>> try:
    ...     fx.sbm([("a", "b"), ("b", "c")], k=5)
    ... except fx.InputError as error:
    ...     print(error)
    k = 5 is more than the network's 3 nodes. Choose a smaller k.
    """


def whole_number(name: str, value: Any, minimum: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")
    return int(value)


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    if not low <= float(value) <= high:
        bounds = f"at least {low:g}" if high == math.inf else f"between {low:g} and {high:g}"
        raise InputError(f"{name} must be {bounds}, not {value!r}.")
    return float(value)


def one_of(name: str, value: Any, choices: Collection[Any]) -> None:
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def group_counts(k: Any, n_nodes: int) -> range | None:
    """The values of k that the user allows, in rising order; None for "auto"."""
    if isinstance(k, str) and k == "auto":
        return None
    if isinstance(k, Integral) and not isinstance(k, bool):
        k = range(int(k), int(k) + 1)
    if isinstance(k, tuple) and len(k) == 2:
        raise InputError(
            f"k={k!r} counts the groups on each of two sides, which only a block model keeps apart. "
            "Give one number, or a range."
        )
    if not isinstance(k, range) or not k:
        raise InputError(f'k must be a whole number, a range that is not empty, or "auto", not {k!r}.')
    allowed = k if k.step > 0 else k[::-1]
    if allowed[0] < 1:
        raise InputError(f"k must be at least 1, not {allowed[0]}.")
    if allowed[-1] > n_nodes:
        raise InputError(f"k = {allowed[-1]} is more than the network's {n_nodes} nodes. Choose a smaller k.")
    return allowed


def side_counts(k: tuple[Any, ...], sizes: Sequence[int] | None) -> tuple[int, int]:
    """The number of groups for each side. `sizes` counts the sides' nodes, if there are two modes."""
    if sizes is None:
        raise InputError(
            f"k={k!r} counts the groups on each of two sides, and this network has one mode. "
            "Give one number or a range, or read it with two_mode=True (--two-mode)."
        )
    if len(k) != 2:
        raise InputError(f"k takes one number for each of the two sides, not {k!r}.")
    first, second = (whole_number("Each side's k", count, 1) for count in k)
    if first > sizes[0] or second > sizes[1]:
        raise InputError(
            f"k={k!r} is more than the sides' {sizes[0]} and {sizes[1]} nodes. Choose a smaller k."
        )
    return first, second
