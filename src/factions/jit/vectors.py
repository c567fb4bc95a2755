"""Vector values for kernels, held in registers. LLVM lowers them for any processor.

This file is the machinery; `doubles` and `singles` are the two kinds that kernels use.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_INDEX = ir.IntType(32)
_ARITHMETIC = {operator.add: "fadd", operator.sub: "fsub", operator.mul: "fmul", operator.truediv: "fdiv"}


class VectorType(types.Type):  # type: ignore[misc]
    """Values of one such type support + - * and /."""

    def __init__(self, bits: int, width: int) -> None:
        self.bits, self.width = bits, width
        super().__init__(f"Vector({width} x float{bits})")

    @property
    def llvm(self) -> Any:
        return ir.VectorType(ir.DoubleType() if self.bits == 64 else ir.FloatType(), self.width)


def _define(operation: Any, instruction: str) -> None:
    type_callable(operation)(
        lambda _: lambda left, right: left if isinstance(left, VectorType) and left == right else None
    )
    lower_builtin(operation, VectorType, VectorType)(
        lambda context, builder, signature, values: getattr(builder, instruction)(*values)
    )


register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))
for _operation, _instruction in _ARITHMETIC.items():
    _define(_operation, _instruction)


def instruction(returns: Any, *takes: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn a function that emits LLVM code into one that kernels can call. An array arrives as its address."""

    def declare(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            arguments = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(takes, values, strict=True)
            ]
            return emit(builder, *arguments) or context.get_dummy_value()

        typed = returns(*takes), generate
        # Numba reads the number of arguments from the signature of the function that it is given.
        typers = (lambda _, a: typed, lambda _, a, b: typed, lambda _, a, b, c: typed)
        return intrinsic(typers[len(takes) - 1])

    return declare


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, position: Any) -> Any:
    """Start to load the cache line of an array's nth number. A position out of bounds does no harm."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        byte = ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [byte, _INDEX, _INDEX, _INDEX])
        line = builder.bitcast(builder.gep(data, [values[1]]), byte)
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [byte], kind), [line, *map(_INDEX, (0, 3, 1))]
        )
        return context.get_dummy_value()

    return types.none(array, types.int64), generate


def address(builder: Any, kind: VectorType, array: Any, vector: Any) -> Any:
    """Of the array's nth whole vector."""
    first = builder.gep(array, [builder.mul(vector, vector.type(kind.width))])
    return builder.bitcast(first, kind.llvm.as_pointer())


def _pick(builder: Any, values: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(values, values, ir.Constant(ir.VectorType(_INDEX, len(places)), places))


def emit_spread(builder: Any, kind: VectorType, value: Any) -> Any:
    return _pick(builder, builder.insert_element(kind.llvm(ir.Undefined), value, _INDEX(0)), [0] * kind.width)


def emit_total(builder: Any, values: Any) -> Any:
    """The sum by halves: the same order, and so the same bits, on every processor."""
    width = values.type.count
    while width > 1:
        width //= 2
        halves = (_pick(builder, values, list(range(first, first + width))) for first in (0, width))
        values = builder.fadd(*halves)
    return builder.extract_element(values, _INDEX(0))
