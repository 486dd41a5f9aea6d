"""What Numba's vectoriser cannot find for itself, written as portable LLVM vector code.

The kernels index raw pointers, which spares them reference counts and the check for negative
indices. Nothing checks bounds, so `sifting` alone allocates what they point to.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import extending, types

from siftcore.numba_viper import tied_to_sources
from siftnode.compiling import compiled

Pointer = Any
LANES = 8
"""Samples that `store_polynomial` writes at once."""
WORD = 32
"""Samples that `exceeds` compares at once."""

_compiled: Any = partial(
    compiled, error_model="numpy", fastmath={"contract"}, no_cfunc_wrapper=True
)
# Only kernels call these, and a kernel's cache holds its own copy of them.
step = _compiled(cache=False, no_cpython_wrapper=True)
inlined = _compiled(cache=False, inline="always")
intrinsic: Any = extending.intrinsic


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function`, which Python calls, and which may call the steps of this package."""
    return _compiled()(tied_to_sources(function, __file__))


def _spread(builder: Any, value: Any, lanes: int) -> Any:
    vector = ir.Constant(ir.VectorType(value.type, lanes), ir.Undefined)
    first = builder.insert_element(vector, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, vector, ir.VectorType(ir.IntType(32), lanes)(None))


def _vector_at(builder: Any, address: Any, index: Any, lanes: int) -> Any:
    vector = ir.VectorType(ir.DoubleType(), lanes)
    return builder.bitcast(builder.gep(address, [index]), vector.as_pointer())


@intrinsic
def pointer(typing_context: Any, array: Any) -> Any:
    """The address of a contiguous array's first item."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return types.CPointer(array.dtype)(array), build


@intrinsic
def advanced(typing_context: Any, address: Any, items: Any) -> Any:
    """The address so many items further on."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [arguments[1]])

    return address(address, types.int64), build


@intrinsic
def lowest_bit(typing_context: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.int64), build


@intrinsic
def exceeds(typing_context: Any, left: Any, right: Any, index: Any, margin: Any) -> Any:
    """Bit k is set where `left[index + k] - right[index + k] > margin`, for k below WORD."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        *addresses, start, least = arguments
        ours, theirs = (
            builder.load(_vector_at(builder, address, start, WORD), align=8)
            for address in addresses
        )
        flags = builder.fcmp_ordered(">", builder.fsub(ours, theirs), _spread(builder, least, WORD))
        return builder.zext(builder.bitcast(flags, ir.IntType(WORD)), ir.IntType(64))

    return types.int64(left, right, types.int64, types.float64), build


@intrinsic
def store_polynomial(typing_context: Any, curve: Any, index: Any, u: Any, coefficients: Any) -> Any:
    """Set `curve[index + k]` to a polynomial (highest power first) of u + k, for k below LANES."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, start, first, packed = arguments
        ramp = ir.VectorType(ir.DoubleType(), LANES)([float(lane) for lane in range(LANES)])
        points = builder.fadd(_spread(builder, first, LANES), ramp)
        total, *others = (
            _spread(builder, builder.extract_value(packed, power), LANES)
            for power in range(len(coefficients))
        )
        for coefficient in others:
            product = builder.fmul(total, points, flags=["contract"])
            total = builder.fadd(product, coefficient, flags=["contract"])
        builder.store(total, _vector_at(builder, address, start, LANES), align=8)
        return context.get_dummy_value()

    return types.none(curve, types.int64, types.float64, coefficients), build
