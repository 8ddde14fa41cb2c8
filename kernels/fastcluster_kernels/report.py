"""What the engine finds on this machine."""

import numba

from .config import get_config
from .cpu import allowed_threads, host
from .placement import why_no_gpu

_NOTABLE = ("sse2", "avx", "avx2", "fma", "avxvnni", "avx512f", "avx512bw", "avx512vnni", "neon")


def describe() -> dict[str, str]:
    """The processor, the threads, the configured backend, and the GPU or why there is none."""
    features = " ".join(name for name in _NOTABLE if name in host.FEATURES) or "generic"
    found = {
        "numba": numba.__version__,
        "CPU": f"{features}; {8 * host.VECTOR_BYTES}-bit vectors",
        "Threads": str(allowed_threads()),
        "Backend": get_config()["backend"],
    }
    if trouble := why_no_gpu():
        return found | {"GPU": f"unavailable: {trouble}."}
    from . import gpu

    return found | {"GPU": gpu.describe()}
