"""Operations on several floats at once, in float32 or float64, for compiled loops to call."""

import math
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from svmrepro.compute.jit import emitted

LEAST_EXPONENT = -80.0  # 2**-80 stands for 0, so that no subnormal number follows
VECTOR_BYTES = 128 if binding.get_host_cpu_features().get("avx512f") else 64  # two of the processor's registers
LANES = VECTOR_BYTES  # four vectors of float32. Rows are padded to a multiple, so that no loop has a remainder
SQUARE = 8  # the side of what `mirror_square` copies
_FUSED = ["contract"]  # and never reordered


class _Vector(types.Type):
    """Several floats that compiled code treats as one. LLVM's own vectoriser cannot keep sums in registers."""

    def __init__(self, dtype: Any) -> None:
        super().__init__(f"Vector({dtype})")
        element = ir.FloatType() if dtype.bitwidth == 32 else ir.DoubleType()
        self.dtype, self.llvm = dtype, ir.VectorType(element, 8 * VECTOR_BYTES // dtype.bitwidth)


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _address(context: Any, b: Any, array_type: Any, array: Any, index: Any) -> Any:
    element = b.gep(context.make_array(array_type)(context, b, array).data, [index])
    return b.bitcast(element, _Vector(array_type.dtype).llvm.as_pointer())


@emitted
def load(typer: Any, array: Any, index: Any) -> Any:
    """The vector that starts at array.flat[index]."""

    def build(context: Any, b: Any, signature: Any, arguments: Any) -> Any:
        return b.load(_address(context, b, array, *arguments), align=1)

    return _Vector(array.dtype)(array, types.intp), build


@emitted
def store(typer: Any, array: Any, index: Any, *vectors: Any) -> Any:
    """Write vectors one after another, from array.flat[index] on."""

    def build(context: Any, b: Any, signature: Any, arguments: Any) -> None:
        first = _address(context, b, array, *arguments[:2])
        for number, vector in enumerate(cgutils.unpack_tuple(b, arguments[2])):
            b.store(vector, b.gep(first, [ir.IntType(32)(number)]), align=1)

    return types.void(array, types.intp, types.StarArgTuple.from_types(vectors)), build


@emitted
def prefetch(typer: Any, array: Any, index: Any) -> Any:
    """Ask for an entry ahead of its use. An index past the end is harmless."""

    def build(context: Any, b: Any, signature: Any, arguments: Any) -> None:
        data, flag = context.make_array(signature.args[0])(context, b, arguments[0]).data, ir.IntType(32)
        address = b.bitcast(b.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        b.call(b.module.declare_intrinsic("llvm.prefetch", [address.type], kind), [address, flag(0), flag(3), flag(1)])

    return types.void(array, types.int64), build


@emitted
def repeated(typer: Any, value: Any) -> Any:
    def build(context: Any, b: Any, signature: Any, arguments: Any) -> Any:
        vector, whole = signature.return_type.llvm, ir.IntType(32)
        first = b.insert_element(vector(None), arguments[0], whole(0))
        return b.shuffle_vector(first, first, ir.VectorType(whole, vector.count)(None))

    return _Vector(value)(value), build


@emitted
def sum_of(typer: Any, vector: Any) -> Any:
    def build(context: Any, b: Any, signature: Any, arguments: Any) -> Any:
        sums, whole = arguments[0], ir.IntType(32)
        while half := sums.type.count // 2:
            halves = (ir.VectorType(whole, half)(list(range(first, first + half))) for first in (0, half))
            sums = b.fadd(*(b.shuffle_vector(sums, sums, places) for places in halves))
        return b.extract_element(sums, whole(0))

    return vector.dtype(vector), build


@emitted
def plus_product(typer: Any, total: Any, x: Any, z: Any) -> Any:
    def build(context: Any, b: Any, signature: Any, arguments: Any) -> Any:
        return b.fadd(arguments[0], b.fmul(*arguments[1:], flags=_FUSED), flags=_FUSED)

    return total(total, x, z), build


@emitted
def plus_squared_difference(typer: Any, total: Any, x: Any, z: Any) -> Any:
    def build(context: Any, b: Any, signature: Any, arguments: Any) -> Any:
        difference = b.fsub(*arguments[1:], flags=_FUSED)
        return b.fadd(arguments[0], b.fmul(difference, difference, flags=_FUSED), flags=_FUSED)

    return total(total, x, z), build


@emitted
def mirror_square(typer: Any, matrix: Any, top: Any, left: Any) -> Any:
    """Copy the square whose corner is matrix[top, left] to its mirror image across the diagonal."""

    def build(context: Any, b: Any, signature: Any, arguments: Any) -> None:
        array, (row, column) = context.make_array(matrix)(context, b, arguments[0]), arguments[1:]
        width, line = b.extract_value(array.shape, 1), ir.VectorType(array.data.type.pointee, SQUARE)

        def address(i: Any, down: int, j: Any) -> Any:
            return b.bitcast(b.gep(array.data, [b.add(b.mul(b.add(i, i.type(down)), width), j)]), line.as_pointer())

        half, lines = SQUARE // 2, [b.load(address(row, down, column), align=1) for down in range(SQUARE)]
        order = ir.VectorType(ir.IntType(32), SQUARE)
        riffles = [order([first + t // 2 + SQUARE * (t % 2) for t in range(SQUARE)]) for first in (0, half)]
        for _ in range(half.bit_length()):  # so many riffles make a transpose
            lines = [b.shuffle_vector(lines[t], lines[t + half], riffle) for t in range(half) for riffle in riffles]
        for down, values in enumerate(lines):
            b.store(values, address(column, down, row), align=1)

    return types.void(matrix, types.intp, types.intp), build


def _exp2_series(terms: int) -> list[float]:
    """The coefficients of 2**x on [−½, ½]: Taylor's, with the last two folded in by Chebyshev economisation."""
    series = np.array([math.log(2) ** n / math.factorial(n) for n in range(1, terms + 2)])
    for degree in (terms, terms - 1):
        chebyshev = np.polynomial.chebyshev.cheb2poly([0] * degree + [1]) * 2.0 ** np.arange(degree + 1)
        series = (series - series[-1] / chebyshev[-1] * chebyshev)[:-1]
    return [1.0, *series.tolist()]


@emitted
def exp2(typer: Any, values: Any, rate: Any) -> Any:
    """2**(rate · value) for each of a tuple, where that product is not above 0, to the last bit or two.

    Unlike np.exp, it vectorises. NaN counts as −∞. The values advance in step, so that none waits for itself.
    """
    width = getattr(rate, "dtype", rate).bitwidth
    mantissa, terms = {32: (23, 6), 64: (52, 12)}[width]

    def build(context: Any, b: Any, signature: Any, arguments: Any) -> Any:
        real = arguments[1].type
        whole = ir.VectorType(ir.IntType(width), real.count) if isinstance(rate, _Vector) else ir.IntType(width)
        least, rounder = real(LEAST_EXPONENT), real(1.5 * 2.0**mantissa)
        exponents = [b.fmul(value, arguments[1], flags=_FUSED) for value in cgutils.unpack_tuple(b, arguments[0])]
        exponents = [b.select(b.fcmp_ordered(">", x, least, flags=_FUSED), x, least) for x in exponents]
        # Adding the rounder rounds to an integer, and leaves that integer in the low bits.
        rounded = [b.fadd(x, rounder, flags=_FUSED) for x in exponents]
        rests = [
            b.fsub(x, b.fsub(n, rounder, flags=_FUSED), flags=_FUSED) for x, n in zip(exponents, rounded, strict=True)
        ]
        *lower_terms, highest = map(real, _exp2_series(terms))
        sums = [highest] * len(rests)
        for term in reversed(lower_terms):
            sums = [b.fadd(b.fmul(*pair, flags=_FUSED), term, flags=_FUSED) for pair in zip(sums, rests, strict=True)]
        shifts = [b.shl(b.bitcast(n, whole), whole(mantissa)) for n in rounded]
        powers = [b.add(b.bitcast(series, whole), shift) for series, shift in zip(sums, shifts, strict=True)]
        return context.make_tuple(b, values, [b.bitcast(power, real) for power in powers])

    return values(values, rate), build
