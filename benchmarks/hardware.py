"""The machine, and the share of it that every contender gets."""

import os
import platform
from importlib.metadata import distributions

from joblib import cpu_count

THREADS = int(os.environ.get("OMP_NUM_THREADS") or cpu_count())

VECTOR_FEATURES = ["avx2", "fma", "avxvnni", "avx512f", "avx512vnni", "neon", "dotprod", "sve"]
PACKAGES = [
    "fastcluster-nb",
    "numba",
    "numpy",
    "scipy",
    "scikit-learn",
    "scikit-learn-intelex",
    "faiss-cpu",
    "superkmeans",
    "dbscan",
    "quitefastmst",
    "mlpack",
]


def level_the_field() -> None:
    """Give child processes the same threads in every runtime, and let OpenBLAS pick its own kernels."""
    for runtime in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "PARLAY_NUM", "FASTCLUSTER_NB"):
        os.environ[f"{runtime}_THREADS"] = str(THREADS)
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)


def hold_to_avx2() -> None:
    """Keep child processes to AVX2 in every library that has a switch for it. Call it after `level_the_field`."""
    os.environ.update(
        NUMBA_CPU_NAME="haswell",
        NUMBA_CPU_FEATURES="+avx,+avx2,+fma,+bmi,+bmi2,+popcnt",
        NPY_DISABLE_CPU_FEATURES="X86_V4 AVX512_ICL AVX512_SPR",
        OPENBLAS_CORETYPE="Haswell",
        MKL_ENABLE_INSTRUCTIONS="AVX2",
        ONEDNN_MAX_CPU_ISA="AVX2",
        FAISS_OPT_LEVEL="avx2",
        FAISS_SIMD_LEVEL="AVX2",
    )


def describe() -> list[str]:
    from cpuinfo import get_cpu_info
    from llvmlite.binding import get_host_cpu_features, get_host_cpu_name

    brand = get_cpu_info().get("brand_raw", platform.machine())
    features = get_host_cpu_features()
    installed = {package.name: package.version for package in distributions()}
    return [
        f"CPU: {brand} ({get_host_cpu_name()}), {THREADS} threads",
        "Vector features: " + ", ".join(name for name in VECTOR_FEATURES if features.get(name)),
        *(f"{name}={value}" for name, value in os.environ.items() if name.startswith("NUMBA_CPU_")),
        f"{platform.system()}, Python {platform.python_version()}, "
        + ", ".join(f"{name} {installed[name]}" for name in PACKAGES if name in installed),
    ]
