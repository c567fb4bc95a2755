"""A value of 8 doubles, one cache line, for rows so short that a loop's own setting up would outlast it."""

import math
from typing import Any

import numpy as np
from numba import types

from factions.base.arrays import Floats
from factions.jit.kernel import inline
from factions.jit.vectors import VectorType, address, emit_spread, emit_total, instruction

LINE = 8

_LINE, _ROW = VectorType(64, LINE), types.float64[::1]


def padded_zeros(*shape: int) -> Floats:
    """With the last axis widened to whole lines, and each row at the start of one."""
    shape = *shape[:-1], -(-shape[-1] // LINE) * LINE
    spare = np.zeros(math.prod(shape) + LINE)
    skip = -spare.ctypes.data // 8 % LINE
    return spare[skip : skip + math.prod(shape)].reshape(shape)


def padded(values: Floats) -> Floats:
    wider = padded_zeros(*values.shape)
    wider[..., : values.shape[-1]] = values
    return wider


@instruction(_LINE, _ROW, types.int64)
def load(builder: Any, row: Any, line: Any) -> Any:
    return builder.load(address(builder, _LINE, row, line), align=8)


@instruction(types.none, _ROW, types.int64, _LINE)
def store(builder: Any, row: Any, line: Any, values: Any) -> None:
    builder.store(values, address(builder, _LINE, row, line), align=8)


@instruction(_LINE, types.float64)
def spread(builder: Any, value: Any) -> Any:
    return emit_spread(builder, _LINE, value)


@instruction(_LINE, _LINE, _LINE)
def least(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


total = instruction(types.float64, _LINE)(emit_total)


@inline
def dot(one: Floats, other: Floats) -> float:
    """Over the whole lines of the first."""
    sums = spread(0.0)
    for line in range(len(one) // LINE):
        sums = sums + load(one, line) * load(other, line)
    return total(sums)  # type: ignore[no-any-return]


@inline
def add(sums: Floats, part: Floats, factor: float) -> None:
    for line in range(len(sums) // LINE):
        store(sums, line, load(sums, line) + spread(factor) * load(part, line))
