"""Phrases that summaries and messages share."""

from collections.abc import Collection
from itertools import islice
from typing import Any


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def percent(share: float) -> str:
    """In whole points, but never rounded up to all or down to none."""
    points = int(100 * share + 0.5)
    return "<1%" if points == 0 < share else ">99%" if points == 100 and share < 1 else f"{points}%"


def figure(value: float, digits: int = 3) -> str:
    """To so many digits, but a large value has no exponent, and none is rounded up to 1."""
    if 10 ** (digits - 1) <= abs(value) < 1e12:
        return f"{value:,.0f}"
    text = f"{value:,.{digits}g}"
    return f">0.{'9' * digits}" if text == "1" and value < 1 - 1e-12 else text


def shown(value: Any, width: int = 40) -> str:
    """A user's value on one line, with nothing in it that a terminal would act on."""
    text = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(value))
    return text if len(text) <= width else text[: width - 3] + "..."


def joined(phrases: Collection[str], most: int = 8) -> str:
    """The first few, parted by a mark that none of them holds, so that 'Smith, J.' reads as one name."""
    first = list(islice(phrases, most))
    return _parted(first, len(phrases) - len(first))


def listed(values: Collection[Any], most: int = 8) -> str:
    """The same for a user's values, each cut to fit."""
    names = [shown(value) for value in islice(values, most)]
    return _parted(names, len(values) - len(names))


def _parted(names: list[str], n_more: int) -> str:
    mark = next((mark for mark in ",;" if not any(mark in name for name in names)), " |")
    return f"{mark} ".join(names) + f" and {n_more:,} more" * (n_more > 0)


def series(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
