"""Compiles CUDA sources with g++ against `emulator.h`, and launches their kernels on NumPy arrays."""

import ctypes
import functools
import itertools
import subprocess
import tempfile
from pathlib import Path

import numpy as np

_COMPILE = [
    *["g++", "-std=c++17", "-O1", "-shared", "-fPIC", "-fvisibility=hidden", "-fno-gnu-unique", "-Wl,-Bsymbolic"],
    *["-ffp-contract=off", "-fno-strict-aliasing", "-U_FORTIFY_SOURCE", "-fcf-protection=none"],
    *["-fsanitize=bounds,alignment,null", "-fno-sanitize-recover=all"],
    *["-include", str(Path(__file__).with_suffix(".h")), "-x", "c++", "-"],
]
_EXPORTS = """
extern "C" __global__ int signature(int* out) {{ return emulator::signature(::{name}, out); }}
extern "C" __global__ const char* launch(dim3* shapes, void** values, unsigned seed) {{
    return emulator::launch<::{name}>(shapes, values, seed);
}}
"""

_seeds = itertools.count()  # Each launch takes its threads in a new order.


@functools.cache
def _library(code, name):
    with tempfile.TemporaryDirectory() as folder:
        command = [*_COMPILE, "-o", f"{folder}/kernel.so"]
        result = subprocess.run(command, input=code + _EXPORTS.format(name=name), text=True, capture_output=True)
        assert result.returncode == 0, result.stderr
        library = ctypes.PyDLL(f"{folder}/kernel.so")  # It keeps the GIL, since the scheduler is global.
    library.launch.restype = ctypes.c_char_p
    return library


def launch(code, name, grid, block, args):
    """Arrays are pointers, None is a null one, and NumPy scalars are values. Each must have its parameter's type."""
    library, table = _library(code, name), np.zeros((32, 3), np.int32)
    shapes = np.array([(*grid, 1, 1)[:3], (*block, 1, 1)[:3]], np.uint32)
    if not shapes.all() or (shapes > [[2**31 - 1, 65535, 1], [128, 1, 1]]).any():
        raise ValueError(f"{name}: invalid launch shape {grid}, {block}")
    parameters = table[: library.signature(table.ctypes)]
    values = [_value(name, arg, *parameter) for arg, parameter in zip(args, parameters, strict=True)]
    addresses = np.array([value.ctypes.data for value in values], np.uintp)
    if error := library.launch(shapes.ctypes, addresses.ctypes, next(_seeds)):
        raise RuntimeError(f"{name}: {error.decode()}")


def _value(name, arg, is_pointer, kind, size):
    if is_pointer and arg is None:
        return np.zeros(1, np.uintp)
    if (isinstance(arg, np.ndarray), arg.dtype.kind, arg.itemsize) != (is_pointer, chr(kind), size):
        raise TypeError(f"{name}: expected {chr(kind)}{size}{'*' * is_pointer}, got {type(arg).__name__} {arg.dtype}")
    return np.array(arg.ctypes.data, np.uintp) if is_pointer else np.array(arg)
