"""The same answers from code compiled for other processors."""

import platform

import pytest

from fastcluster_kernels.cpu import host
from tests.processes import finish, run, start

EXERCISE = """
from tests.exercise import exercise
exercise()
"""

# Lay the code out for AVX-512 VNNI, whatever runs it. LLVM splits the vectors, and plain
# arithmetic stands in for the one instruction that it cannot.
AS_IF_VNNI = """
import importlib.util, pathlib, sys
from llvmlite import ir

name, package = "fastcluster_kernels.cpu.host", importlib.util.find_spec("fastcluster_kernels").origin
spec = importlib.util.spec_from_file_location(name, pathlib.Path(package).parent / "cpu" / "host.py")
sys.modules[name] = host = importlib.util.module_from_spec(spec)
spec.loader.exec_module(host)
host.VECTOR_BYTES, host.REGISTERS, host.BYTE_PRODUCTS = 64, 32, "vnni"

from fastcluster_kernels.cpu.simd import bytewise, vector

def add_products(builder, sums, unsigned, signed):
    octets, wide = ir.VectorType(ir.IntType(8), 64), ir.VectorType(ir.IntType(32), 64)
    unsigned, signed = builder.bitcast(unsigned, octets), builder.bitcast(signed, octets)
    products = builder.mul(builder.zext(unsigned, wide), builder.sext(signed, wide))
    for byte in range(4):
        sums = builder.add(sums, builder.shuffle_vector(products, products, vector.indices(range(byte, 64, 4))))
    return sums

bytewise._add_products = add_products
"""

BYTE_ASSEMBLY = """
import numba, numpy as np
from fastcluster_kernels.cpu.assignment.bounds import CentreGroups
from fastcluster_kernels.cpu.assignment.search import Search, reassign
from fastcluster_kernels.cpu.rows import Centres, DenseRows
from fastcluster_kernels.cpu.screens import ByteScreen

screen = ByteScreen(np.zeros((1, 5, 1), "i4"), 1, np.zeros(16), 1.0, 0.0)
rows = DenseRows(np.zeros((1, 4), "f4"), np.zeros(0))
groups = CentreGroups(6, np.zeros(1, "i4"), np.zeros(1, "i4"), 1.0)
shifts, bounds, labels = np.zeros(2, "f4"), np.zeros((1, 2, 64), "f4"), np.zeros((1, 64), "i4")
search = Search(rows, 1, screen, screen.panel(1), groups, shifts, bounds, labels)
types = tuple(map(numba.typeof, (np.zeros(2, "i8"), search, Centres(np.zeros((1, 4)), np.zeros((1, 2))), True)))
reassign.dispatcher.compile(types)
print(reassign.dispatcher.inspect_asm(types))
"""

AVX2 = "+avx,+avx2,+fma,+bmi,+bmi2,+popcnt"
AVX512 = f"{AVX2},+avx512f,+avx512bw,+avx512dq,+avx512vl"


def test_narrower_and_wider_vectors(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    processes = [start(EXERCISE, NUMBA_CPU_NAME="generic", **cache), start(AS_IF_VNNI + EXERCISE, **cache)]
    expected = ["16 None", "64 vnni"]
    if "avx2" in host.FEATURES and (host.VECTOR_BYTES, host.BYTE_PRODUCTS) != (32, "pairs"):
        processes.append(start(EXERCISE, NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES=AVX2, **cache))
        expected.append("32 pairs")
    assert [finish(process) for process in processes] == expected


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="compiles for x86")
@pytest.mark.parametrize(
    ("features", "instruction", "register"),
    [
        (f"{AVX512},+avx512vnni", "vpdpbusd", "zmm"),
        (f"{AVX2},+avxvnni", "vpdpbusd", "ymm"),
        (AVX512, "vpmaddubsw", "zmm"),
    ],
)
def test_the_byte_tile_compiles_to_its_instruction(features, instruction, register, tmp_path):
    assembly = run(BYTE_ASSEMBLY, NUMBA_CPU_NAME="x86-64", NUMBA_CPU_FEATURES=features, NUMBA_CACHE_DIR=str(tmp_path))
    assert sum(instruction in line and register in line for line in assembly.splitlines()) >= 12
