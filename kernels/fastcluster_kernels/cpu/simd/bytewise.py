"""Dot products of bytes, four to a 32-bit lane, and of 16-bit integers: what differs by instruction set.

VNNI sums all four products into the lane. AVX2 sums two into each 16-bit half. Those halves wrap,
which is harmless: a sum is right whenever its *final* value fits. The constants say what fits.
"""

from typing import Any

from llvmlite import ir
from numba import types

from .. import host
from .vector import call, cut, join, primitive, spread

PAIRED = host.BYTE_PRODUCTS == "pairs"

# Codes lie in ±LIMIT. The unsigned side adds LIMIT, and AVX2 saturates past 2 · 180 · 90 < 2¹⁵.
LIMIT = 90 if PAIRED else 127
# A sum may run over SPAN lanes' worth of codes before `widen` takes it.
SPAN = 16 if PAIRED else 8192
# Cauchy-Schwarz keeps a half within 16 bits if the 32 codes of either side have a norm under 181.
# Rounding them adds at most √32 / 2.
HALF_NORM = 178.0

_ISA = "avx512" if host.VECTOR_BYTES == 64 else "avx2"
_BYTES, _HALVES, _LANES = (ir.VectorType(ir.IntType(8 * n), host.VECTOR_BYTES // n) for n in (1, 2, 4))


def _by_register(builder: Any, emit: Any, *vectors: Any) -> Any:
    pieces = [cut(builder, vector, vector.type.count // _LANES.count) for vector in vectors]
    return join(builder, [builder.bitcast(emit(*operands), _LANES) for operands in zip(*pieces, strict=True)])


def _add_products(builder: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    unsigned, signed = builder.bitcast(unsigned, _BYTES), builder.bitcast(signed, _BYTES)
    if not PAIRED:
        return call(builder, f"llvm.x86.avx512.vpdpbusd.{8 * host.VECTOR_BYTES}", _LANES, sums, unsigned, signed)
    name = "llvm.x86.avx512.pmaddubs.w.512" if _ISA == "avx512" else "llvm.x86.avx2.pmadd.ub.sw"
    return builder.add(builder.bitcast(sums, _HALVES), call(builder, name, _HALVES, unsigned, signed))


@primitive
def add_byte_products(_: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    """Each lane of `sums` gains the dot product of its four `unsigned` bytes and the word `signed`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = spread(builder, args[2], _LANES.count)
        return _by_register(builder, lambda s, u: _add_products(builder, s, u, word), *args[:2])

    return sums(sums, unsigned, types.int32), generate


@primitive
def add_short_products(_: Any, sums: Any, pairs: Any, pair: Any) -> Any:
    """Each lane of `sums` gains the dot product of its two 16-bit integers and those in the word `pair`."""
    lanes, name = (16, "avx512.pmaddw.d.512") if "avx512bw" in host.FEATURES else (8, "avx2.pmadd.wd")
    halves = ir.VectorType(ir.IntType(16), 2 * lanes)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word, registers = spread(builder, args[2], lanes), cut(builder, args[1], sums.lanes // lanes)
        operands = [(builder.bitcast(register, halves), builder.bitcast(word, halves)) for register in registers]
        products = [call(builder, f"llvm.x86.{name}", word.type, *both) for both in operands]
        return builder.add(args[0], join(builder, products))  # With VNNI, LLVM fuses the two.

    return sums(sums, pairs, types.int32), generate


@primitive
def widen(_: Any, sums: Any, offset: Any) -> Any:
    """The sums as 32-bit integers, less `offset`, a word in the same halves as they are."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = spread(builder, args[1], _LANES.count)

        def emit(register: Any) -> Any:
            if not PAIRED:
                return builder.sub(register, word)
            halves = builder.sub(builder.bitcast(register, _HALVES), builder.bitcast(word, _HALVES))
            name = "llvm.x86.avx512.pmaddw.d.512" if _ISA == "avx512" else "llvm.x86.avx2.pmadd.wd"
            return call(builder, name, _LANES, halves, _HALVES([1] * _HALVES.count))

        return _by_register(builder, emit, args[0])

    return sums(sums, types.int32), generate
