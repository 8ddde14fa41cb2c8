"""Threads, forks and signals."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from fastcluster_nb import KMeans
from tests.processes import run
from tests.samples import sample

FIT = """
import os, signal, threading
from fastcluster_nb import KMeans, set_config
from tests.samples import sample
set_config(n_threads=3)
X = sample("blobs", 60_000, 7)
fit = lambda: KMeans(30, random_state=0, max_iter=5).fit(X).inertia_
expected = fit()
"""

posix = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and signals")


def test_fits_from_many_threads():
    X = sample("blobs", 60_000, 7)
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda _: KMeans(30, random_state=0, max_iter=5).fit(X).inertia_, range(8)))
    assert len(set(results)) == 1


@posix
def test_fit_fork_and_fit_in_the_child():
    child = """
if os.fork() == 0:
    os._exit(fit() != expected)
print(os.wait()[1], fit() == expected)
"""
    assert run(FIT + child).endswith("0 True")


def test_a_fit_while_the_interpreter_exits():
    assert run(FIT + "import atexit; atexit.register(lambda: print(fit() == expected))") == "True"


@posix
def test_ctrl_c_ends_a_pass_early_and_leaves_the_pool_usable():
    interrupt = """
import numpy as np
from fastcluster_kernels.cpu import pool
from fastcluster_kernels.cpu.compiler import kernel

@kernel
def endless(tickets, last):
    for block in pool.claimed(tickets):
        last[0] = block

pool.run(endless, 1, 0, np.zeros(1))
threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    pool.run(endless, 2**62, 1e18, np.zeros(1))
except KeyboardInterrupt:
    print(fit() == expected)
"""
    assert run(FIT + interrupt) == "True"
