"""Operations that numba and LLVM do not find by themselves, in LLVM's portable instructions.

The largest copies the points that pass a test. With AVX2 a step of it is a comparison, a
permutation and a store, with no branch to mispredict.
"""

from collections.abc import Callable
from fractions import Fraction
from math import inf
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bpoe._core.interpreting import STAND_INS

LANES = 4
SCRATCH = 16

_INDEX = ir.IntType(32)
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_HALVES = ir.VectorType(_INDEX, 2 * LANES)  # AVX2 permutes only 32-bit lanes at will


def _order(flags: int) -> int:
    """The permutation that brings the flagged lanes to the front, four bits for each half."""
    lanes = sorted(range(LANES), key=lambda lane: not flags >> lane & 1)
    halves = [2 * lane + half for lane in lanes for half in (0, 1)]
    return sum(half << 4 * place for place, half in enumerate(halves))


class _Vectors:
    """Writes the instructions that work on several numbers at once."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def address(self, kind: Any, array: Any, index: Any) -> Any:
        data = self.context.make_array(kind)(self.context, self.builder, array).data
        vector = ir.VectorType(self.context.get_data_type(kind.dtype), LANES)
        return self.builder.bitcast(self.builder.gep(data, [index]), vector.as_pointer())

    def load(self, kind: Any, array: Any, index: Any) -> Any:
        stored = self.builder.load(self.address(kind, array, index), align=1)
        return self.builder.fpext(stored, _DOUBLES)

    def vector(self, kind: ir.VectorType, items: list[Any]) -> Any:
        vector = kind(ir.Undefined)
        for lane, item in enumerate(items):
            vector = self.builder.insert_element(vector, item, _INDEX(lane))
        return vector

    def least(self, items: Any) -> Any:
        while (half := items.type.count // 2) > 0:
            lanes = (ir.VectorType(_INDEX, half)([*range(k, k + half)]) for k in (0, half))
            a, b = (self.builder.shuffle_vector(items, items, chosen) for chosen in lanes)
            items = self.builder.select(self.builder.fcmp_ordered("<", a, b), a, b)
        return self.builder.extract_element(items, _INDEX(0))

    def order(self, flags: Any) -> Any:
        orders = ir.ArrayType(_INDEX, 2**LANES)([_order(flags) for flags in range(2**LANES)])
        table = self.context.insert_unique_const(self.builder.module, "bpoe_pack_orders", orders)
        word = self.builder.load(self.builder.gep(table, [_INDEX(0), flags]))
        words = self.vector(_HALVES, [word] * _HALVES.count)
        shifted = self.builder.lshr(words, _HALVES([4 * half for half in range(_HALVES.count)]))
        return self.builder.and_(shifted, _HALVES([7] * _HALVES.count))

    def store(self, items: Any, order: Any, address: Any) -> None:
        extract, halves = self.builder.extract_element, self.builder.bitcast(items, _HALVES)
        moved = [extract(halves, extract(order, _INDEX(lane))) for lane in range(2 * LANES)]
        packed = self.builder.bitcast(self.vector(_HALVES, moved), _DOUBLES)
        self.builder.store(packed, address, align=1)


def _pack_between(
    _: Any,
    values: Any,
    weights: Any,
    start: Any,
    low: Any,
    high: Any,
    out: Any,
    out_weights: Any,
    size: Any,
) -> Any:
    """One step of `keep_between`, on `LANES` points; it writes as many, and counts those kept."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = _Vectors(context, builder)
        items = vectors.load(values, args[0], args[2])
        lows, highs = (vectors.vector(_DOUBLES, [end] * LANES) for end in args[3:5])
        kept = builder.and_(
            builder.fcmp_unordered(">", items, lows), builder.fcmp_unordered("<", items, highs)
        )
        kept = builder.and_(kept, builder.fcmp_ordered("ord", items, items))
        if weights != types.none:
            masses = vectors.load(weights, args[1], args[2])
            kept = builder.and_(kept, builder.fcmp_ordered(">", masses, _DOUBLES(None)))
        flags = builder.zext(builder.bitcast(kept, ir.IntType(LANES)), args[7].type)
        order = vectors.order(flags)
        vectors.store(items, order, vectors.address(out, args[5], args[7]))
        if weights != types.none:
            vectors.store(masses, order, vectors.address(out_weights, args[6], args[7]))
        return builder.ctpop(flags)

    index, number = types.intp, types.float64
    return index(values, weights, index, number, number, out, out_weights, index), emit


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading ``array[index]``. It is only a hint, and harmless outside the array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _Vectors(context, builder).address(array, *args)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INDEX, _INDEX, _INDEX])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [builder.bitcast(address, kind.args[0]), *map(_INDEX, (0, 3, 1))])

    return types.none(array, types.intp), emit


def _fma(_: Any, x: Any, y: Any, z: Any) -> Any:
    """``x * y + z``, rounded once."""
    number = types.float64
    return number(number, number, number), lambda _, builder, __, args: builder.fma(*args)


def _pointer(_: Any, array: Any) -> Any:
    """An array's data, which steps can pass on without counting references to it.

    It does not keep the array alive, so take it only from a loop's own argument.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.make_array(array)(context, builder, args[0]).data

    return types.CPointer(array.dtype)(array), emit


def _scratch(_: Any) -> Any:
    """A pointer to `SCRATCH` doubles on the caller's stack, which cost nothing to allocate."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.alloca_once(builder, ir.DoubleType(), SCRATCH)

    return types.CPointer(types.float64)(), emit


def _ranked(_: Any, candidates: Any, rank: Any) -> Any:
    """The least of a `scratch`'s numbers than which at most `rank` are larger."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = _Vectors(context, builder)
        doubles, counts = (ir.VectorType(kind, SCRATCH) for kind in (ir.DoubleType(), args[1].type))
        items = builder.load(builder.bitcast(args[0], doubles.as_pointer()), align=8)
        room = vectors.vector(counts, [args[1]] * SCRATCH)
        for lane in range(SCRATCH):
            other = vectors.vector(
                doubles, [builder.extract_element(items, _INDEX(lane))] * SCRATCH
            )
            room = builder.add(room, builder.sext(builder.fcmp_ordered(">", other, items), counts))
        is_high = builder.icmp_signed(">=", room, counts(None))
        return vectors.least(builder.select(is_high, items, doubles([inf] * SCRATCH)))

    return types.float64(candidates, types.int64), emit


def _plain_pack_between(
    values: Any, weights: Any, start: int, low: float, high: float, out: Any, masses: Any, size: int
) -> int:
    end = size
    for i, value in enumerate(values[start : start + LANES].tolist(), start):
        is_outside = value <= low or value >= high or value != value
        if not is_outside and (weights is None or weights[i] > 0):
            out[end] = value
            if weights is not None:
                masses[end] = weights[i]
            end += 1
    return end - size


def _plain_fma(x: float, y: float, z: float) -> float:
    rounded = x * y + z
    return np.float64(Fraction(x) * Fraction(y) + Fraction(z)) if abs(rounded) < inf else rounded


def _intrinsic(emitter: Callable[..., Any], plain: Callable[..., Any]) -> Callable[..., Any]:
    """An operation, from what writes its instructions and what stands in for it in Python."""
    operation = intrinsic(emitter)
    STAND_INS[operation] = plain
    return operation


ranked = _intrinsic(_ranked, lambda candidates, rank: np.sort(candidates)[-1 - rank])
scratch = _intrinsic(_scratch, lambda: np.empty(SCRATCH))
pointer = _intrinsic(_pointer, lambda array: array)
fma = _intrinsic(_fma, _plain_fma)
pack_between = _intrinsic(_pack_between, _plain_pack_between)
prefetch = _intrinsic(_prefetch, lambda array, index: None)
