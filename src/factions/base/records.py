"""Dataclasses that an archive can hold.

A field is stored under the key in its annotation, as in `labels: Annotated[Ints, "labels"]`. The keys are the
format, so a field or a class can be renamed freely. Compiled loops trust their indices, so a record checks
itself when it is read.
"""

import dataclasses
import math
import types
import typing
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np

from factions.base.arrays import Array, pair_keys

_ROWS_AT_ONCE = 1 << 20  # bounds the temporaries of a check to some tens of megabytes


def require(condition: Any) -> None:
    if not condition:
        raise ValueError("the archive contradicts itself")


def require_positions(values: Array, length: int, limit: int, distinct: bool = False) -> None:
    require(values.dtype in (np.int32, np.int64) and values.shape == (length,))
    require(not length or (values.min() >= 0 and values.max() < limit))
    require(not distinct or np.bincount(values).max(initial=0) <= 1)


def require_numbers(
    values: Array | None, shape: tuple[int, ...], low: float = -math.inf, high: float = math.inf
) -> None:
    if values is not None:
        require(values.dtype in (np.float32, np.float64) and values.shape == shape)
        require(np.isfinite(values).all() and ((values >= low) & (values <= high + 1e-6)).all())


def require_sorted_pairs(first: Array, second: Array, n_second: int) -> None:
    for start in range(0, len(first), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE + 1)
        require((np.diff(pair_keys(first[rows], second[rows], n_second, directed=True)) > 0).all())


def _is_a(value: Any, hint: Any) -> bool:
    kind, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if kind in (typing.Union, types.UnionType):
        return any(_is_a(value, part) for part in parts)
    if kind is Literal:
        return value in parts
    if hint == Array:
        return isinstance(value, np.ndarray)
    if kind is tuple and parts[-1] is ...:
        return isinstance(value, tuple) and all(_is_a(entry, parts[0]) for entry in value)
    if kind is Mapping:
        return isinstance(value, Mapping) and all(_is_a(entry, parts[1]) for entry in value.values())
    return kind is Any or isinstance(value, (int, float) if kind is float else kind)


class Recorded:
    """A base for dataclasses. `_tag` names the type in an archive."""

    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]
    _tag: ClassVar[str]

    @classmethod
    def _stored_fields(cls) -> dict[str, tuple[str, Any]]:
        """By key, the field's name and type."""
        hints = {field.name: field.type for field in dataclasses.fields(cls)}
        annotated = {name: hint for name, hint in hints.items() if typing.get_origin(hint) is Annotated}
        return {
            typing.get_args(hint)[1]: (name, typing.get_args(hint)[0]) for name, hint in annotated.items()
        }

    def _record(self) -> dict[str, Any]:
        return {key: getattr(self, name) for key, (name, _) in self._stored_fields().items()}

    @classmethod
    def _from_record(cls, record: Mapping[str, Any], **others: Any) -> Self:
        """A key that an older archive lacks leaves its field at the default."""
        stored = cls._stored_fields()
        require(all(_is_a(value, stored[key][1]) for key, value in record.items()))
        built = cls(**{stored[key][0]: value for key, value in record.items()}, **others)
        built._check()
        return built

    def _check(self) -> None:
        """Raise if the fields do not fit together."""
