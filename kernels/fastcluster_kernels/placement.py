"""Whether an array is on the host or on a CUDA device, and moving it. CuPy is imported only for one that is."""

import sys
from typing import Any

import numpy as np

from .arrays import Array

_CUDA, _CUDA_MANAGED = 2, 13  # DLPack's kinds of device.
_LARGE = 1 << 20  # Bytes.


def why_no_gpu() -> str | None:
    """What the GPU backend lacks, and what to install; None if it can run."""
    try:
        import cupy
    except ImportError as error:
        return (
            f"CuPy cannot be imported ({str(error).strip().splitlines()[0]}). Install fastcluster-nb with its extra "
            "gpu-cuda12 or gpu-cuda13, for the CUDA version that nvidia-smi shows"
        )
    if int(cupy.__version__.partition(".")[0]) < 14:  # Earlier ones do not pass None as a null pointer.
        return f"CuPy {cupy.__version__} is too old: install version 14 or later"
    try:
        return None if cupy.cuda.runtime.getDeviceCount() else "there is no CUDA device"
    except RuntimeError as error:
        return f"no CUDA device can be used ({error}). It takes an NVIDIA GPU, and a driver for CuPy's CUDA version"


def on_device(values: Any) -> bool:
    if type(values) is np.ndarray or not (hasattr(values, "__dlpack_device__") and hasattr(values, "shape")):
        return False
    return values.__dlpack_device__()[0] in (_CUDA, _CUDA_MANAGED)


def to_device(values: Any) -> Array:
    """A CuPy array. One that is on a device already shares its memory."""
    import cupy

    if isinstance(values, np.ndarray) and values.nbytes >= _LARGE:  # `asarray` would first pin a copy on the host.
        array: Array = cupy.empty(values.shape, values.dtype)
        array.set(np.ascontiguousarray(values))  # type: ignore[attr-defined]
    elif on_device(values) and not isinstance(values, cupy.ndarray):
        array = cupy.from_dlpack(_detached(values))
    else:
        array = cupy.asarray(values)
    return array


def to_host(values: Any) -> Any:
    """A NumPy copy of a device array; anything else as it is."""
    if not on_device(values):
        return values
    if why_no_gpu():
        return np.from_dlpack(_detached(values), device="cpu")
    array: Any = to_device(values)
    return array.get()


def _detached(values: Any) -> Any:
    """PyTorch will not export a tensor that records gradients."""
    return values.detach() if hasattr(values, "detach") else values


def like(model: Any, values: Any) -> Any:
    """An array, or each in a tuple, on the same side as `model`, and on a device in its library's type."""
    if isinstance(values, tuple):
        return getattr(type(values), "_make", tuple)(like(model, each) for each in values)
    if not on_device(model) or why_no_gpu():
        return to_host(values)
    if not (on_device(values) or (isinstance(values, np.ndarray) and values.dtype.kind in "biuf")):
        return values
    array = to_device(values)
    if isinstance(model, type(array)):
        return array
    root: Any = sys.modules.get(type(model).__module__.partition(".")[0])
    library = model.__array_namespace__() if hasattr(model, "__array_namespace__") else root
    return library.from_dlpack(array) if hasattr(library, "from_dlpack") else array


def take_rows(X: Any, rows: Any) -> Any:
    """`X[rows]` for a sparse matrix, or a NumPy or CuPy array, wherever the row numbers are."""
    return X.take(like(X, rows), axis=0) if hasattr(X, "take") else X[to_host(rows)]
