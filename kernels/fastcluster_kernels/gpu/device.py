"""Compiling and launching CUDA kernels, and the device's memory."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import cupy
import numpy as np

from ..placement import on_device

THREADS = 128
"""In every block, as in rows.cuh."""

OPTIONS = ("-std=c++17", "--fmad=false")


def source(file: str, seen: set[str] | None = None) -> str:
    """A file of `cuda/` with its headers in place, each once. CuPy's cache would miss an edit to an included file."""
    if file in (seen := set() if seen is None else seen):
        return ""
    seen.add(file)
    text = Path(__file__).with_name("cuda").joinpath(file).read_text("utf-8")
    text = re.sub(r"//.*", "", text)  # CuPy writes sources in the locale's encoding, and only comments need more.
    return re.sub(r'#include "(.*)"', lambda include: source(include[1], seen), text)


class Kernel:
    """A kernel, or an instance of a template. It compiles when it is first launched."""

    every: ClassVar[list[Kernel]] = []

    def __init__(self, file: str, name: str) -> None:
        self.file, self.name = file, name
        self.every.append(self)

    @cached_property
    def _module(self) -> Any:
        return cupy.RawModule(code=source(self.file), options=OPTIONS, name_expressions=[self.name])

    def __call__(self, n_threads: int, *args: Any, parts: int = 1) -> None:
        """Launch at least so many threads, `parts` times. Ints are i64, floats double, and tuples structs."""
        if n_threads:
            grid = -(-n_threads // THREADS), parts
            self._module.get_function(self.name)(grid, (THREADS,), tuple(map(_argument, args)))


def _argument(value: Any) -> Any:
    if isinstance(value, tuple):  # CuPy passes a NumPy array of one element by value.
        words = np.frombuffer(_packed(value), np.uint64)
        return words.view([("words", np.uint64, words.shape)])
    if isinstance(value, cupy.ndarray):
        assert value.flags.c_contiguous
        return value
    return None if value is None else np.float64(value) if isinstance(value, float) else np.int64(value.__index__())


def _packed(value: Any) -> bytes:
    if isinstance(value, tuple):
        return b"".join(map(_packed, value))
    word = _argument(value)
    return (
        bytes(8) if word is None else (np.uint64(word.data.ptr) if isinstance(word, cupy.ndarray) else word).tobytes()
    )


def free_bytes() -> int:
    """What can still be allocated, within any limit on CuPy's pool."""
    pool = cupy.get_default_memory_pool()
    free = cupy.cuda.runtime.memGetInfo()[0] + pool.free_bytes()
    return int(min(free, pool.get_limit() - pool.used_bytes()) if pool.get_limit() else free)


@contextmanager
def running(X: Any) -> Iterator[None]:
    """Work on the device that holds X, or else on the current one."""
    try:
        with cupy.cuda.Device(X.__dlpack_device__()[1] if on_device(X) else None):
            yield
    except cupy.cuda.memory.OutOfMemoryError as error:
        raise MemoryError(
            f"The GPU has too little free memory for this call ({error}). k-means and Gaussian mixtures stream "
            "rows from the host, but results must fit on the device. Use backend='cpu', fewer rows, or float32."
        ) from None


def describe() -> str:
    """The current device."""
    device = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)
    return (
        f"{device['name'].decode()}, compute capability {device['major']}.{device['minor']}, "
        f"{free_bytes() / 1e9:.1f} of {device['totalGlobalMem'] / 1e9:.1f} GB free, CuPy {cupy.__version__}"
    )
