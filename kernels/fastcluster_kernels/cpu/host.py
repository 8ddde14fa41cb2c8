"""What the processor offers: vector width, register count, byte products and cores."""

import math
import os
from functools import cache
from pathlib import Path

from numba import config
from numba.core.codegen import get_host_cpu_features

# These are the features that Numba compiles for, so NUMBA_CPU_FEATURES narrows both at once.
_flags: str = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
FEATURES = frozenset(flag[1:] for flag in _flags.split(",") if flag.startswith("+"))

VECTOR_BYTES = 64 if "avx512bw" in FEATURES else 32 if FEATURES & {"avx", "avx2"} else 16
REGISTERS = 32 if FEATURES & {"avx512bw", "neon"} else 16
MASKED_LOADS = VECTOR_BYTES > 16

# How bytes multiply: "vnni" sums four products into 32 bits, "pairs" sums two into 16 bits.
BYTE_PRODUCTS = "vnni" if FEATURES & {"avx512vnni", "avxvnni"} else "pairs" if "avx2" in FEATURES else None


def usable_cores() -> int:
    """The cores that affinity, the cgroup quota and OMP_NUM_THREADS allow."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    openmp = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if openmp.isdecimal() and int(openmp) > 0:
        cores = min(cores, int(openmp))
    return min(cores, cgroup_cores() or cores)


@cache
def cgroup_cores(root: Path = Path("/")) -> int | None:
    """The tightest CPU quota on this process's cgroup and its ancestors, rounded up to whole cores."""

    def words(path: Path) -> list[str]:
        try:
            return path.read_text().split()
        except OSError:
            return []

    mount = root / "sys/fs/cgroup"
    own = next((Path(line[4:]) for line in words(root / "proc/self/cgroup") if line[:4] == "0::/"), Path())
    quotas = [words(mount / group / "cpu.max") for group in (own, *own.parents)]
    quotas.append(words(mount / "cpu/cpu.cfs_quota_us") + words(mount / "cpu/cpu.cfs_period_us"))
    limits = [math.ceil(int(q[0]) / int(q[1])) for q in quotas if len(q) == 2 and q[0].isdecimal()]
    return min(limits, default=None)
