"""Every block is done once, by the pool and by a crew."""

import numpy as np
import pytest

from fastcluster_kernels import config_context
from fastcluster_kernels.cpu import pool
from fastcluster_kernels.cpu.compiler import kernel
from fastcluster_kernels.cpu.crew import lead, share
from fastcluster_kernels.cpu.pool import claimed
from fastcluster_kernels.cpu.simd import allocate


@kernel
def visit(tickets, visits, number, room):
    """Counts the blocks, and those that an earlier pass has missed or done twice."""
    scratch, n_blocks, n_wrong = allocate(np.float64, (room,)), 0, 0
    for block in claimed(tickets):
        for i in range(200):
            scratch[i] = i * block
        n_blocks, n_wrong = n_blocks + 1, n_wrong + (visits[block] != number) + (scratch[block % 200] < 0)
        visits[block] += 1
    return n_blocks, n_wrong


@kernel
def passes(crew, visits, count, room):
    n_blocks = n_wrong = 0
    for number in range(count):
        for blocks, wrong in share(crew, visit, len(visits), 1e6, visits, number, room):
            n_blocks, n_wrong = n_blocks + blocks, n_wrong + wrong
    return n_blocks, n_wrong


@pytest.mark.parametrize("n_threads", [1, 2, 5])
@pytest.mark.parametrize("n_blocks", [0, 1, 3, 1000])
class TestEachBlockOnce:
    @pytest.mark.parametrize("in_order", [False, True])
    def test_in_the_pool(self, n_blocks, n_threads, in_order):
        visits = np.zeros(n_blocks, np.int64)
        with config_context(n_threads=n_threads):
            counts = pool.run(visit, n_blocks, np.float64(3e8), visits, 0, 200, in_order=in_order)
        assert np.sum(counts, axis=0).tolist() == [n_blocks, 0]
        assert np.all(visits == 1)

    @pytest.mark.parametrize("cost", [1e6, 1e9])
    def test_in_many_passes(self, n_blocks, n_threads, cost):
        visits = np.zeros(n_blocks, np.int64)
        with config_context(n_threads=n_threads):
            assert lead(passes, cost, 300, visits, 300, 200) == (300 * n_blocks, 0)
        assert np.all(visits == 300)


@pytest.mark.parametrize("n_threads", [1, 3])
def test_a_failure_in_a_crew_reaches_the_caller(n_threads):
    with config_context(n_threads=n_threads), pytest.raises((MemoryError, IndexError), match="out of memory"):
        lead(passes, 1e6, 50, np.zeros(100, np.int64), 50, 2**55)
