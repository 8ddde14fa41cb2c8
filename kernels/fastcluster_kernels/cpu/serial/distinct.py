"""Sets of equal rows, by hashing."""

import numpy as np

from ...arrays import Array
from ..compiler import kernel
from ..rows import read_only
from ..simd import at


def distinct_rows(X: Array) -> tuple[Array, Array]:
    """The first row of each set of rows with equal bits, ascending, and each row's set."""
    firsts, sets = np.empty(len(X), np.intp), np.empty(len(X), np.intp)
    table = np.zeros(1 << (2 * len(X)).bit_length(), np.uint32)
    return firsts[: _number_rows(read_only(np.ascontiguousarray(X).view(np.uint32)), table, firsts, sets)], sets


@kernel
def _number_rows(words: Array, table: Array, firsts: Array, sets: Array) -> int:
    """A slot of the table holds a set's number plus 1, or 0."""
    count, width = 0, words.shape[1]
    for i in range(len(words)):
        slot = 0
        for j in range(width):
            slot = (slot ^ slot >> 32 ^ at(words, (i, j))) * 0x2545F4914F6CDD1D
        slot = (slot ^ slot >> 32) * 0x2545F4914F6CDD1D >> 30
        while True:
            slot = slot + 1 & len(table) - 1
            if not at(table, slot):
                table[slot], firsts[count], count = count + 1, i, count + 1
            other, differences = at(firsts, at(table, slot) - 1), 0
            for j in range(width):
                differences |= at(words, (i, j)) ^ at(words, (other, j))
            if not differences:
                break
        sets[i] = at(table, slot) - 1
    return count
