"""A value of 16 single-precision floats for kernels, with the logarithm and exponential that Numba runs singly."""

import math
from typing import Any

from llvmlite import ir
from numba import types

from factions.jit.kernel import inline
from factions.jit.vectors import VectorType, address, emit_spread, emit_total, instruction

WIDTH = 16  # one cache line
Singles = Any

_SINGLES, _ARRAY = VectorType(32, WIDTH), types.float32[::1]
_WORDS = ir.VectorType(ir.IntType(32), WIDTH)
_ROOT_HALF_BITS, _MANTISSA_BITS = 0x3F3504F3, 23  # of a 32-bit float


@instruction(_SINGLES, _ARRAY, types.int64)
def load(builder: Any, array: Any, vector: Any) -> Any:
    return builder.load(address(builder, _SINGLES, array, vector), align=4)


@instruction(types.none, _ARRAY, types.int64, _SINGLES)
def store(builder: Any, array: Any, vector: Any, values: Any) -> None:
    builder.store(values, address(builder, _SINGLES, array, vector), align=4)


@instruction(_SINGLES, types.float32)
def spread(builder: Any, value: Any) -> Any:
    return emit_spread(builder, _SINGLES, value)


@instruction(_SINGLES, _SINGLES, _SINGLES)
def least(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


@instruction(_SINGLES, _SINGLES, _SINGLES)
def greatest(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@instruction(types.float64, _SINGLES)
def total(builder: Any, values: Any) -> Any:
    return builder.fpext(emit_total(builder, values), ir.DoubleType())


def _emit_exponent(builder: Any, values: Any) -> Any:
    shifted = builder.sub(builder.bitcast(values, _WORDS), _WORDS([_ROOT_HALF_BITS] * WIDTH))
    return builder.ashr(shifted, _WORDS([_MANTISSA_BITS] * WIDTH))


@instruction(_SINGLES, _SINGLES)
def _exponent(builder: Any, values: Any) -> Any:
    """The power of two that leaves a mantissa between the roots of a half and of two."""
    return builder.sitofp(_emit_exponent(builder, values), _SINGLES.llvm)


@instruction(_SINGLES, _SINGLES)
def _mantissa(builder: Any, values: Any) -> Any:
    power = builder.shl(_emit_exponent(builder, values), _WORDS([_MANTISSA_BITS] * WIDTH))
    return builder.bitcast(builder.sub(builder.bitcast(values, _WORDS), power), _SINGLES.llvm)


@instruction(types.float32, types.float32)
def rough_log(builder: Any, value: Any) -> Any:
    """Of one number of at least 1, and up to 0.06 too low: a float's bits are nearly its logarithm."""
    bits = builder.sub(builder.bitcast(value, ir.IntType(32)), ir.IntType(32)(127 << _MANTISSA_BITS))
    return builder.fmul(builder.sitofp(bits, ir.FloatType()), ir.FloatType()(math.log(2) / 2**_MANTISSA_BITS))


@inline
def log(values: Singles) -> Singles:
    """Of positive numbers, by the series for the inverse hyperbolic tangent."""
    mantissa = _mantissa(values)
    ratio = (mantissa - spread(1)) / (mantissa + spread(1))
    square = ratio * ratio
    series = spread(2) + square * (spread(2 / 3) + square * (spread(2 / 5) + square * spread(2 / 7)))
    return _exponent(values) * spread(math.log(2)) + ratio * series


@inline
def expm1(values: Singles) -> Singles:
    """Of numbers from 0 to 16: a short series at a sixteenth of the argument, doubled four times."""
    small = values * spread(1 / 16)
    # The last coefficient is above Taylor's 1 / 720, to make up for the terms left out.
    tail = spread(1 / 6) + small * (spread(1 / 24) + small * (spread(1 / 120) + small * spread(1 / 650)))
    grown = small + small * small * (spread(0.5) + small * tail)
    for _ in range(4):
        grown = grown * (grown + spread(2))
    return grown
