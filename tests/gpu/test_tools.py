"""Every kernel compiles for real devices; the emulator catches faults; CuPy has all that its stand-in allows."""

import json
import re
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pytest

from benchmarks import gpu
from tests import processes
from tests.gpu import emulator, standin

FILES = sorted(path.name for path in (processes.ROOT / "kernels/fastcluster_kernels/gpu/cuda").glob("*.cu"))


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
@pytest.mark.parametrize("file", FILES)
def test_nvrtc_compiles_every_kernel_with_no_spills(file, architecture, cupy):
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc")
    for module in ("neighbours", "medoids"):
        import_module(f"fastcluster_kernels.gpu.{module}")
    device = import_module("fastcluster_kernels.gpu.device")
    names = [kernel.name for kernel in device.Kernel.every if kernel.file == file]

    program = nvrtc.nvrtcCreateProgram(device.source(file).encode("ascii"), file.encode(), 0, [], [])[1]
    for name in names:
        nvrtc.nvrtcAddNameExpression(program, name.encode())
    options = [f"-arch={architecture}", *device.OPTIONS, "-ftz=true", "--ptxas-options=-v"]  # CuPy adds -ftz.
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])
    log = b" " * nvrtc.nvrtcGetProgramLogSize(program)[1]
    nvrtc.nvrtcGetProgramLog(program, log)
    report = log.decode()
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, report
    assert "warning" not in report, report
    assert report.count("Compiling entry function") >= len(names) > 0
    assert set(re.findall(r"(\d+) bytes spill", report)) == {"0"}, report


FAULTY = """
__global__ void faulty(double* x, long long fault) {
    __shared__ double shared[128];
    const int t = threadIdx.x;
    if (fault == 0 && t < 5) __syncthreads();
    if (fault == 1) x[t] = shared[t + 1];
    if (fault == 2) x[t] = *reinterpret_cast<double*>(reinterpret_cast<char*>(x) + 2 * fault);
    if (fault == 3) x[t + 1] = 0;
    shared[t] = t;
    if (fault != 4) __syncthreads();
    x[t] = shared[127 - t];
}
"""


def test_the_emulator_catches_faults(meter):
    kernel = standin.RawModule(code=FAULTY, options=(), name_expressions=["faulty"]).get_function("faulty")

    def run(fault, dtype=np.float64):
        x = standin.empty(128, dtype)
        try:
            kernel((1,), (128,), (x, np.int64(fault)))
            return x.get()
        finally:
            standin._fenced.clear()

    for fault, message in enumerate(["divergent barrier", "out of bounds", "misaligned", "outside an array"]):
        with pytest.raises((RuntimeError, AssertionError), match=message):
            run(fault)
    with pytest.raises(TypeError, match="expected f8"):
        run(5, np.float32)
    assert np.isnan(run(4)).any()
    assert run(5).tolist() == list(range(127, -1, -1))
    with pytest.raises(AssertionError, match="atomicAdd"):
        emulator.launch("__global__ void add(float* x) { atomicAdd(x, 1); }", "add", (1,), (1,), [None])


def test_the_stand_in_refuses_mix_ups():
    on_device = standin.zeros(3)
    for mix_up in (np.asarray, np.ones(3).__add__, np.median, lambda x: x[np.arange(2)], lambda x: np.ones(3).take(x)):
        with pytest.raises(TypeError):
            mix_up(on_device)


@pytest.mark.skipif(not find_spec("cupy"), reason="needs CuPy, though no device")
def test_cupy_has_all_that_the_stand_in_allows():
    names = [*standin.FUNCTIONS, *standin.UFUNCS, "empty", "zeros", "asarray", "asnumpy", "from_dlpack"]
    names += [f"ndarray.{name}" for name in [*standin.METHODS, *standin.ATTRIBUTES, "data", "flags", "get", "set"]]
    names += [f"cuda.runtime.{name}" for name in vars(standin.cuda.runtime)]
    names += [f"cuda.MemoryPool.{name}" for name in vars(standin.get_default_memory_pool())]
    names += ["get_default_memory_pool", "RawModule.get_function", "cuda.Device.id", "cuda.memory.OutOfMemoryError"]
    code = f"import cupy, operator; print(len(operator.attrgetter(*{json.dumps(names)})(cupy)))"
    assert processes.run(code) == str(len(names))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_benchmark_runs_and_its_peers_agree(cupy):
    assert len(list(gpu.report(["numpy"], lambda: None, scale=1e-5, rounds=1))) == 9
