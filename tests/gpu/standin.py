"""A strict stand-in for CuPy, over NumPy and the emulator. `test_tools.py` checks that CuPy has all that it allows.

Host and device arrays do not mix. Fresh memory is poisoned and fenced, and `meter` counts transfers and waits.
"""

import sys
import weakref
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from tests.gpu import emulator

__version__ = "14.stand-in"

FUNCTIONS = [
    *["arange", "array_equal", "bincount", "concatenate", "copyto", "count_nonzero", "flatnonzero", "full"],
    *["sort", "stack", "where"],
]
UFUNCS = [
    *["abs", "absolute", "add", "bitwise_and", "bitwise_or", "cos", "divide", "equal", "exp", "greater"],
    *["greater_equal", "invert", "isfinite", "isinf", "isnan", "less", "less_equal", "maximum", "minimum", "multiply"],
    *["not_equal", "rint", "sin", "sqrt", "subtract"],
]
METHODS = [
    *["all", "any", "argmax", "argmin", "argsort", "astype", "copy", "cumsum", "max", "mean", "min", "ravel"],
    *["reshape", "searchsorted", "sum", "take"],
]
ATTRIBUTES = ["T", "dtype", "itemsize", "nbytes", "ndim", "shape", "size"]
KEYWORDS = {"minlength", "axis", "copy", "dtype", "order", "out", "side"}
_WAITING = {"bincount", "flatnonzero", "__bool__", "__int__", "__float__"}
_FENCE = 256


@dataclass
class Meter:
    capacity: int = 1 << 32
    in_use: int = 0
    waits: int = 0
    uploaded: int = 0
    downloaded: int = 0


meter = Meter()
_fenced = weakref.WeakValueDictionary()


class OutOfMemoryError(MemoryError):
    pass


class ndarray(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, host):
        self._host = host

    @property
    def data(self):
        return SimpleNamespace(ptr=self._host.ctypes.data if self._host.size else 0)

    @property
    def flags(self):
        return SimpleNamespace(c_contiguous=self._host.flags.c_contiguous)

    def get(self):
        meter.waits, meter.downloaded = meter.waits + 1, meter.downloaded + self._host.nbytes
        return self._host.copy()

    def set(self, arr):
        assert (type(arr), arr.shape, arr.dtype) == (np.ndarray, self._host.shape, self._host.dtype)
        self._host[...], meter.uploaded = arr, meter.uploaded + arr.nbytes

    def __len__(self):
        return len(self._host)

    def __dlpack_device__(self):
        return 2, 0

    def __array__(self, *args, **kwargs):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __reduce__(self):
        raise TypeError("This pickle would need CuPy and a GPU to load.")

    def __array_ufunc__(self, ufunc, method, *args, **kwargs):
        return globals()[ufunc.__name__](*args, **kwargs) if method == "__call__" else NotImplemented

    def __array_function__(self, function, types, args, kwargs):
        return globals()[function.__name__](*args, **kwargs) if function.__name__ in FUNCTIONS else NotImplemented


def _unwrapped(value):
    if isinstance(value, np.ndarray):
        raise TypeError("A host array was mixed with device arrays.")
    if isinstance(value, tuple | list):
        return type(value)(map(_unwrapped, value))
    return value._host if isinstance(value, ndarray) else value


def _wrapped(value):
    """As in CuPy, a reduction gives an array of no dimensions, and not a number."""
    if not isinstance(value, np.ndarray | np.generic):
        return value
    owner = host = np.asarray(value)
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    if _owners.get(id(owner)) is not owner:
        if meter.in_use + owner.nbytes > meter.capacity:
            raise OutOfMemoryError(f"Out of memory allocating {owner.nbytes:,} bytes")
        _owners[id(owner)], meter.in_use = owner, meter.in_use + owner.nbytes
        weakref.finalize(owner, _release, owner.nbytes)
    return ndarray(host)


_owners = weakref.WeakValueDictionary()


def _release(n_bytes):
    meter.in_use -= n_bytes


def _lifted(function, name):
    def call(*args, **kwargs):
        assert set(kwargs) <= KEYWORDS | ({"where"} if name == "copyto" else set()), (name, kwargs)
        args = _unwrapped(args)
        has_mask = name.endswith("etitem__") and getattr(args[1], "dtype", None) == np.bool_
        meter.waits += name in _WAITING or has_mask
        with np.errstate(all="ignore"):
            options = {"kind": "stable"} if name == "argsort" else {}
            result = function(*args, **options, **{key: _unwrapped(value) for key, value in kwargs.items()})
        return _wrapped(np.asarray(result) if name in ("array_equal", "count_nonzero") else result)

    return call


for _name in FUNCTIONS + UFUNCS:
    setattr(sys.modules[__name__], _name, _lifted(getattr(np, _name), _name))
for _name in [*METHODS, "__getitem__", "__setitem__", "__bool__", "__int__", "__float__"]:
    setattr(ndarray, _name, _lifted(getattr(np.ndarray, _name), _name))
for _name in ATTRIBUTES:
    setattr(ndarray, _name, property(lambda self, name=_name: _wrapped(getattr(self._host, name))))


def empty(shape, dtype=float):
    n_bytes = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.full(n_bytes + 2 * _FENCE, 0xFF, np.uint8)
    _fenced[id(memory)] = memory
    return _wrapped(memory[_FENCE : _FENCE + n_bytes].view(dtype).reshape(shape))


def zeros(shape, dtype=float):
    array = empty(shape, dtype)
    array[...] = 0
    return array


def asarray(a, dtype=None, order=None):
    if isinstance(a, ndarray):
        return _wrapped(np.asarray(a._host, dtype, order))
    host = np.array(a, dtype, order=order or "K")
    meter.uploaded += host.nbytes
    return _wrapped(host)


def asnumpy(a):
    return a.get()


def from_dlpack(array):
    """The tests' foreign tensors export a stand-in array."""
    return array.__dlpack__()


class RawModule:
    def __init__(self, *, code, options, name_expressions):
        self._code, self._names = code, name_expressions

    def get_function(self, name):
        assert name in self._names

        def kernel(grid, block, args):
            emulator.launch(self._code, name, grid, block, [_kernel_argument(arg) for arg in args])
            for memory in list(_fenced.values()):
                assert memory[:_FENCE].min() == memory[-_FENCE:].min() == 0xFF, f"{name} wrote outside an array"

        return kernel


def _kernel_argument(arg):
    if isinstance(arg, np.ndarray):
        assert arg.size == 1, "CuPy takes a NumPy array only if it has one element, which it passes by value."
        return arg[0]
    return _unwrapped(arg)


class Device:
    id = 0

    def __init__(self, device=None):
        assert device in (None, 0)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        pass


def get_default_memory_pool():
    return SimpleNamespace(free_bytes=lambda: 0, used_bytes=lambda: meter.in_use, get_limit=lambda: 0)


cuda = SimpleNamespace(
    Device=Device,
    memory=SimpleNamespace(OutOfMemoryError=OutOfMemoryError),
    runtime=SimpleNamespace(
        getDeviceCount=lambda: 1,
        getDeviceProperties=lambda _: {"name": b"Emulator", "major": 8, "minor": 0, "totalGlobalMem": meter.capacity},
        memGetInfo=lambda: (meter.capacity - meter.in_use, meter.capacity),
    ),
)
