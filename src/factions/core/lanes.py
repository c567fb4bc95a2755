"""A value of 32 floats for kernels, held in vector registers. LLVM lowers it for any processor.

Lanes support + * and /. A mask is an integer with one bit for each lane.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from factions.core.arrays import Floats

LANES = 32
Lanes = Any

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_BITS = ir.IntType(LANES)
_INDEX = ir.IntType(32)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def lane_rows(count: int) -> Floats:
    """Zeroed rows that each begin a cache line."""
    spare = np.zeros(count * LANES + 8)
    skip = -spare.ctypes.data % 64 // 8
    return spare[skip : skip + count * LANES].reshape(count, LANES)


def _instruction(returns: Any, *takes: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn a function that emits LLVM code into one that kernels can call."""

    def declare(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            arguments = [
                context.make_array(kind)(context, builder, value).data if kind is _ROWS else value
                for kind, value in zip(takes, values, strict=True)
            ]
            return emit(builder, *arguments) or context.get_dummy_value()

        typed = returns(*takes), generate
        # Numba reads the number of arguments from the signature of the function that it is given.
        typers = (lambda _, a: typed, lambda _, a, b: typed, lambda _, a, b, c: typed)
        return intrinsic(typers[len(takes) - 1])

    return declare


_ROWS = types.float64[:, ::1]


def _row_address(builder: Any, rows: Any, row: Any) -> Any:
    first = builder.gep(rows, [builder.mul(row, row.type(LANES))])
    return builder.bitcast(first, _VECTOR.as_pointer())


def _pick(builder: Any, values: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(values, values, ir.Constant(ir.VectorType(_INDEX, len(lanes)), lanes))


@_instruction(_lanes, _ROWS, types.int64)
def load(builder: Any, rows: Any, row: Any) -> Any:
    return builder.load(_row_address(builder, rows, row), align=8)


@_instruction(types.none, _ROWS, types.int64, _lanes)
def store(builder: Any, rows: Any, row: Any, values: Any) -> None:
    builder.store(values, _row_address(builder, rows, row), align=8)


@_instruction(_lanes, types.float64)
def spread(builder: Any, value: Any) -> Any:
    """The same number in every lane."""
    return _pick(builder, builder.insert_element(_VECTOR(ir.Undefined), value, _INDEX(0)), [0] * LANES)


@_instruction(_lanes, types.int64, _lanes, _lanes)
def where(builder: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    flags = builder.bitcast(builder.trunc(mask, _BITS), ir.VectorType(ir.IntType(1), LANES))
    return builder.select(flags, chosen, otherwise)


@_instruction(types.int64, _lanes, _lanes)
def below(builder: Any, left: Any, right: Any) -> Any:
    """The mask of the lanes in which the first value is the smaller."""
    return builder.zext(builder.bitcast(builder.fcmp_ordered("<", left, right), _BITS), ir.IntType(64))


@_instruction(types.float64, _lanes)
def total(builder: Any, values: Any) -> Any:
    """The sum of the lanes, by halves: the same order, and so the same bits, on every processor."""
    width = LANES
    while width > 1:
        width //= 2
        halves = (_pick(builder, values, list(range(first, first + width))) for first in (0, width))
        values = builder.fadd(*halves)
    return builder.extract_element(values, _INDEX(0))


@_instruction(types.int64, types.int64)
def lanes_in(builder: Any, mask: Any) -> Any:
    count = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(mask.type, [mask.type]), "llvm.ctpop.i64"
    )
    return builder.call(count, [mask])


def _define(operation: Any, instruction: str) -> None:
    type_callable(operation)(lambda _: lambda left, right: _lanes if left == right == _lanes else None)
    lower_builtin(operation, _LanesType, _LanesType)(
        lambda context, builder, signature, values: getattr(builder, instruction)(*values)
    )


_define(operator.add, "fadd")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
