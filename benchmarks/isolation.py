"""Run each contender in a process of its own, clear of the others' spinning threads, runtimes and heaps."""

import copy
import ctypes
import gc
import math
import multiprocessing
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from joblib.externals.loky import get_reusable_executor

from benchmarks.registry import WORKLOADS
from benchmarks.workload import OURS, Call, Contender, Problem, Workload

M_MMAP_THRESHOLD = -3

call: Call  # In a contender's process, what it was prepared to run.


@contextmanager
def isolated(workload: Workload, contender: Contender, problem: Problem) -> Iterator[Callable[..., Any]]:
    """Start the contender's process. Yields a function that runs one of the steps below in it."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])  # The server only imports: it has started no thread pool.
    with ProcessPoolExecutor(1, context) as process:
        try:
            process.submit(prepare, workload.name, contender.name, problem).result()
            yield lambda step: process.submit(step).result()
        finally:
            process.submit(dismiss_workers).result()


def dismiss_workers() -> None:
    """joblib keeps its worker processes for minutes, and the contender's process would wait for them."""
    if multiprocessing.active_children():
        get_reusable_executor(reuse=True).shutdown()


def prepare(workload_name: str, contender_name: str, problem: Problem) -> None:
    global call
    (workload,) = (each for each in WORKLOADS if each.name == workload_name)
    (contender,) = (each for each in workload.contenders if each.name == contender_name)
    if contender.name != OURS:  # A peer's first full call may be its only one, so it must not be a cold one.
        contender.prepare(small_slice(problem))()
    call = contender.prepare(copy.deepcopy(problem))  # Unpickled arrays lack NumPy's huge pages; copies do not.


def small_slice(problem: Problem) -> Problem:
    n_rows = 500 + 2 * problem.options.get("n_clusters", 0)
    rows = slice(n_rows if problem.X.ndim > 1 else math.comb(n_rows, 2))  # A flat X may be condensed distances.
    has_labels = problem.Y is not None and problem.Y.shape == problem.X.shape[:1]
    return replace(problem, X=problem.X[rows].copy(), Y=problem.Y[rows] if has_labels else problem.Y)


def answer_and_seconds() -> tuple[Any, float]:
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def seconds() -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def peak_bytes() -> int:
    """How far a warm call lifts the resident size, its answer included. Needs Linux and glibc."""
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_THRESHOLD, 1 << 16)  # Or the warm-up's freed arrays stay resident and hide the peak.
    call()
    gc.collect()
    libc.malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak to the present size.
    before = resident_peak()
    call()
    return resident_peak() - before


def resident_peak() -> int:
    (kibibytes,) = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    return 1024 * int(kibibytes)
