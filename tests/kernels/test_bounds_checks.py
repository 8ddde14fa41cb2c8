"""NUMBA_BOUNDSCHECK=1, which `make test-checked` sets, catches an overrun by any kind of access."""

import json

from tests.processes import run

PROBE = """
import json
import numpy as np
from fastcluster_kernels.cpu import simd
from fastcluster_kernels.cpu.compiler import inline, kernel

@inline
def element(values, i):
    return values[i]

@kernel
def access(kind, values, offsets, square, i):
    vector, flat = simd.load(square, 0, 4), simd.recast(values, np.int32)
    if kind == 0: element(flat, i)
    if kind == 1: simd.at(values, i)
    if kind == 2: simd.load(values, i, 4)
    if kind == 3: simd.load_first(values, i, 4, 3)
    if kind == 4: simd.store(values, (0, i), vector)
    if kind == 5: simd.store_first(values, i, vector, 9)
    if kind == 6: simd.lookup(values, i, simd.load(offsets, 0, 4))
    if kind == 7: simd.scatter(values, i, simd.load(offsets, 0, 4), vector)
    if kind == 8: simd.swap_if(values, i, 0, 1)
    if kind == 9: simd.add_atomically(values, i, 1)
    if kind == 10: simd.store_transposed(values, i, square, 4)
    if kind == 11: simd.prefetch(values, i)

def allowed(kind, i):
    values = np.zeros((15, 4), "i4")[5:10]  # With room on both sides, in case a check is missing.
    try:
        access(kind, values, np.array([0, 7, 2, 1], "i4"), np.zeros((4, 4), "i4"), i)
    except IndexError:
        return False
    return True

print(json.dumps([[i for i in range(-2, 23) if allowed(kind, i)] for kind in range(12)]))
"""


def test_each_access_reaches_the_ends_of_its_array_and_no_further(tmp_path):
    allowed = json.loads(run(PROBE, NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(tmp_path)))
    indexing, *accesses, prefetch = allowed
    assert indexing == list(range(-2, 20))
    spans = [1, 4, 3, 4, 4, 8, 8, 1, 1, 16]
    assert accesses == [list(range(20 - span + 1)) for span in spans]
    assert prefetch == list(range(-2, 23))
