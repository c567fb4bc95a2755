"""A value of 32 doubles for kernels. A mask is an integer with one bit for each lane."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from factions.base.arrays import Floats
from factions.jit.vectors import VectorType, address, emit_spread, emit_total, instruction

LANES = 32  # the bits of a mask; more would share more of a search, and spill from the registers
Lanes = Any

_LANES, _ROWS, _BITS = VectorType(64, LANES), types.float64[:, ::1], ir.IntType(LANES)


def lane_rows(count: int) -> Floats:
    """Zeroed rows that each begin a cache line."""
    spare = np.zeros(count * LANES + 8)
    skip = -spare.ctypes.data % 64 // 8
    return spare[skip : skip + count * LANES].reshape(count, LANES)


@instruction(_LANES, _ROWS, types.int64)
def load(builder: Any, rows: Any, row: Any) -> Any:
    return builder.load(address(builder, _LANES, rows, row), align=8)


@instruction(types.none, _ROWS, types.int64, _LANES)
def store(builder: Any, rows: Any, row: Any, values: Any) -> None:
    builder.store(values, address(builder, _LANES, rows, row), align=8)


@instruction(_LANES, types.float64)
def spread(builder: Any, value: Any) -> Any:
    """The same number in every lane."""
    return emit_spread(builder, _LANES, value)


@instruction(_LANES, types.int64, _LANES, _LANES)
def where(builder: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    flags = builder.bitcast(builder.trunc(mask, _BITS), ir.VectorType(ir.IntType(1), LANES))
    return builder.select(flags, chosen, otherwise)


@instruction(types.int64, _LANES, _LANES)
def below(builder: Any, left: Any, right: Any) -> Any:
    """The mask of the lanes in which the first value is the smaller."""
    return builder.zext(builder.bitcast(builder.fcmp_ordered("<", left, right), _BITS), ir.IntType(64))


@instruction(types.int64, types.int64)
def lanes_in(builder: Any, mask: Any) -> Any:
    return builder.ctpop(mask)


total = instruction(types.float64, _LANES)(emit_total)
