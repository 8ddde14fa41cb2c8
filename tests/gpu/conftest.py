"""These tests take a real device if there is one, and otherwise the stand-in for CuPy over the emulator."""

import shutil
import sys

import pytest

from fastcluster_kernels import config_context
from fastcluster_kernels.placement import why_no_gpu
from tests.gpu import standin

HAS_DEVICE = why_no_gpu() is None


@pytest.fixture
def cupy(monkeypatch):
    if not HAS_DEVICE:
        if sys.platform != "linux" or not shutil.which("g++"):
            pytest.skip("the emulator needs Linux and g++")
        monkeypatch.setitem(sys.modules, "cupy", standin)
    return sys.modules["cupy"]


@pytest.fixture
def meter(cupy, monkeypatch):
    if HAS_DEVICE:
        pytest.skip("only the stand-in counts transfers and waits")
    for name in ("waits", "uploaded", "downloaded"):
        setattr(standin.meter, name, 0)
    monkeypatch.setattr(standin.meter, "capacity", standin.meter.capacity)
    return standin.meter


@pytest.fixture
def limit_memory(cupy, monkeypatch):
    """Call it with the bytes that may still be allocated."""
    pool = cupy.get_default_memory_pool()

    def limit(n_bytes):
        if HAS_DEVICE:
            pool.free_all_blocks()
            pool.set_limit(pool.total_bytes() + n_bytes)
        else:
            monkeypatch.setattr(standin.meter, "capacity", pool.used_bytes() + n_bytes)

    yield limit
    if HAS_DEVICE:
        pool.set_limit(0)


@pytest.fixture(params=["cpu", "gpu"])
def backend(request):
    if request.param == "gpu":
        request.getfixturevalue("cupy")
    with config_context(backend=request.param):
        yield request.param
