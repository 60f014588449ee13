"""Short vectors of float32 for Numba's loops, on which a processor works in one instruction (SIMD).

Numba vectorises long loops by itself, but not those over a handful of classes. These functions work only inside a
compiled function. A vector has a fixed number of lanes, and takes `+`, `-` and `*` with another of the same width.
LLVM turns it into whatever the processor has, so the same code serves x86 and ARM. Arrays are flat and contiguous,
and nothing checks their bounds.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

FLAT = types.Array(types.float32, 1, "C")


class Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        super().__init__(f"Vector({lanes})")
        self.lanes = lanes


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(ir.FloatType(), vector.lanes))


def _address(context: Any, builder: Any, array: Any, start: Any, vector: Vector) -> Any:
    data = context.make_array(FLAT)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start]), context.get_value_type(vector).as_pointer())


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(cgutils.int32_t, len(order)), order))


def _lower(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", first, second), first, second)


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    """`array[start : start + lanes]`, where `lanes` is a constant."""
    vector = Vector(lanes.literal_value)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, values[0], values[1], vector), align=4)

    return vector(FLAT, types.intp, lanes), generate


@intrinsic
def store(typing: Any, array: Any, start: Any, vector: Any) -> Any:
    """`array[start : start + lanes] = vector`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, values[0], values[1], vector), align=4)

    return types.void(FLAT, types.intp, vector), generate


@intrinsic(prefer_literal=True)
def full(typing: Any, value: Any, lanes: Any) -> Any:
    """A vector with `value` in each of its `lanes`, which is a constant."""
    vector = Vector(lanes.literal_value)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(context.get_value_type(vector)(None), values[0], cgutils.int32_t(0))
        return _shuffled(builder, first, [0] * vector.lanes)

    return vector(types.float32, lanes), generate


@intrinsic
def where_less(typing: Any, first: Any, second: Any, chosen: Any, otherwise: Any) -> Any:
    """As `np.where(first < second, chosen, otherwise)`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *values[:2]), *values[2:])

    return first(first, first, first, first), generate


@intrinsic
def minimum(typing: Any, first: Any, second: Any) -> Any:
    """As `np.minimum`."""
    return first(first, first), lambda context, builder, signature, values: _lower(builder, *values)


@intrinsic
def least(typing: Any, vector: Any) -> Any:
    """The lowest lane of a vector whose width is a power of 2."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (lowest,) = values
        for power in range(vector.lanes.bit_length() - 1):
            lowest = _lower(builder, lowest, _shuffled(builder, lowest, [i ^ 2**power for i in range(vector.lanes)]))
        return builder.extract_element(lowest, cgutils.int32_t(0))

    return types.float32(vector), generate


def _define(sign: Callable[[Any, Any], Any], instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, first: Any, second: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return getattr(builder, instruction)(*values, flags=["contract"])

        return first(first, first), generate

    @overload(sign)
    def for_vectors(first: Any, second: Any) -> Any:
        def implementation(first: Any, second: Any) -> Any:
            return apply(first, second)

        return implementation if isinstance(first, Vector) and first == second else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
