"""Explicit vectors for kernels. Vectors also take `+ - * / & |` and comparisons, which give masks."""

from .. import host
from .arithmetic import (
    absolute,
    bits,
    convert,
    count_bits,
    exact_fma,
    fma,
    greatest,
    lowest_bit,
    maximum,
    minimum,
    power,
    reinterpret,
    rint,
    splat,
    sqrt,
    total,
    where,
    zeros,
)
from .memory import (
    allocate,
    at,
    load,
    load_first,
    lookup,
    on_stack,
    prefetch,
    scatter,
    store,
    store_first,
    store_transposed,
)
from .vector import Vector

LANES = host.VECTOR_BYTES // 4
"""The float32 values in one register."""

__all__ = [
    "LANES",
    "Vector",
    "absolute",
    "allocate",
    "at",
    "bits",
    "convert",
    "count_bits",
    "exact_fma",
    "fma",
    "greatest",
    "load",
    "load_first",
    "lookup",
    "lowest_bit",
    "maximum",
    "minimum",
    "on_stack",
    "power",
    "prefetch",
    "reinterpret",
    "rint",
    "scatter",
    "splat",
    "sqrt",
    "store",
    "store_first",
    "store_transposed",
    "total",
    "where",
    "zeros",
]
