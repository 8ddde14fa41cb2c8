"""How much of a call runs on one thread alone. The step runs in the process that `isolation` prepared."""

import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple
from unittest import mock

from benchmarks.isolation import seconds


class ThreadTimes(NamedTuple):
    """In seconds: on one thread, on all, and the part of that in which no pass was being shared."""

    alone: float
    together: float
    serial: float


def thread_times() -> ThreadTimes:
    """Each is the best of two. The time of a crew counts as shared, although its leader takes some steps alone."""
    from fastcluster_kernels import config_context
    from fastcluster_kernels.cpu import pool

    run, caller, shared = pool.run, threading.get_ident(), []

    def timed(kernel: Callable[..., Any], n_blocks: int, cost: float, *args: Any, **options: Any) -> list[Any]:
        # Within a shared pass, the configuration allows one thread, so nothing is counted twice.
        is_shared = threading.get_ident() == caller and min(n_blocks, pool.threads_for(cost)) > 1
        start, results = time.perf_counter(), run(kernel, n_blocks, cost, *args, **options)
        shared.append(is_shared * (time.perf_counter() - start))
        return results

    def on_all() -> tuple[float, float]:
        shared.clear()
        return (whole := seconds()), whole - sum(shared)

    seconds()  # Kernels have to compile before `pool.run` is replaced.
    with config_context(n_threads=1):
        alone = min(seconds(), seconds())
    with mock.patch.object(pool, "run", timed):
        return ThreadTimes(alone, *min(on_all(), on_all()))
