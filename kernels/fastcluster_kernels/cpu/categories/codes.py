"""Categories as codes. A column's values are numbered in the order in which they first appear."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ...arrays import Array
from .. import pool
from ..compiler import inline, kernel
from ..pool import claimed
from ..simd import allocate, at, minimum, prefetch
from ..slices import each_slice

STRIP = 128
"""The rows that a kernel takes side by side."""

_GOLDEN = 0x9E3779B97F4A7C15 - 2**64  # Fibonacci hashing: the top bits of a product depend on all below.


class Codes(NamedTuple):
    """Column j has `sizes[j]` codes, whose bytes lie in `planes[starts[j] : starts[j + 1]]`, lowest first.

    So each column is as narrow as it can be, whatever the others hold. A plane is a whole number of strips.
    """

    planes: Array
    starts: Array
    sizes: Array

    def at(self, rows: Array) -> Array:
        """The codes in some rows: one row for all columns, or one for each, along the last axis."""
        widths = np.diff(self.starts)
        codes = np.zeros((len(rows), len(widths)), np.int32)
        for byte in range(widths.max(initial=0)):
            plane = self.starts[:-1] + np.minimum(byte, widths - 1)
            codes |= (self.planes[plane, rows].view(np.uint8) * (byte < widths)).astype(np.int32) << 8 * byte
        return codes

    def column(self, column: int, n: int) -> Array:
        """A column's codes in the first n rows."""
        planes = self.planes[self.starts[column] : self.starts[column + 1], :n].view(np.uint8)
        return np.asarray(256 ** np.arange(len(planes)) @ planes)

    def first_rows(self, column: int) -> Array:
        """The row where each code of a column first appears."""
        rows = np.empty(self.sizes[column], np.int32)
        _find_first_rows(self.planes, self.starts, column, rows)
        return rows


def encode(keys: Iterable[Array], n: int, d: int) -> Codes:
    """Code d columns of n rows, which come a few at a time."""
    length = STRIP * (pool.blocks(n, STRIP) | 1)  # Odd, or the planes could all share a few sets of the cache.
    planes, starts, sizes = np.zeros((d, length), np.int8), [0], list[int]()
    for columns in keys:
        codes, found = number(columns)
        sizes += found.tolist()
        widths = 1 + np.searchsorted([1 << 8, 1 << 16, 1 << 24], found)
        planes.resize((starts[-1] + widths.sum() + d - len(sizes), length), refcheck=False)
        for column, width in zip(codes, widths.tolist(), strict=True):
            for byte in range(width):
                each_slice(_narrow, planes[starts[-1] + byte, :n], column >> 8 * byte if byte else column, cycles=1)
            starts.append(starts[-1] + width)
        del columns, codes, column  # Before the next are made.
    return Codes(planes, np.array(starts, np.int64), np.array(sizes, np.int64))


def _narrow(plane: Array, codes: Array) -> None:
    plane[:] = codes


def number(keys: Array) -> tuple[Array, Array]:
    """Number each column's distinct byte patterns: the codes, of shape (columns, rows), and how many each has."""
    (n, d), word = keys.shape, min(8, keys.itemsize & -keys.itemsize)
    if any(stride < 0 or stride % word for stride in keys.strides):
        keys = keys.copy()
    down, across, width = keys.strides[0] // word, keys.strides[1] // word, keys.itemsize // word
    span = (n - 1) * down + (d - 1) * across + width
    words = as_strided(keys[0, :1].view(f"i{word}"), (span,), (word,), writeable=False)
    codes, sizes = np.empty((d, n), np.int32), np.empty(d, np.int64)
    pool.run(_number, d, codes.size * (8 + 2 * width), words, down, across, width, codes, sizes)
    return codes, sizes


@inline
def code_at(planes: Array, starts: Array, column: int, i: int) -> int:
    code = 0
    for plane in range(at(starts, column + 1) - 1, at(starts, column) - 1, -1):
        code = code << 8 | at(planes, (plane, i)) & 255
    return code


@inline
def _hash(words: Array, key: int, width: int) -> int:
    mixed = 0
    for w in range(width):
        mixed = (mixed ^ at(words, key + w)) * _GOLDEN
        mixed = (mixed ^ mixed >> 32) * _GOLDEN
    return mixed


@inline
def _equal(words: Array, a: int, b: int, width: int) -> bool:
    unlike = 0
    for w in range(width):
        unlike |= at(words, a + w) ^ at(words, b + w)
    return unlike == 0


@kernel
def _number(tickets: Array, words: Array, down: int, across: int, width: int, codes: Array, sizes: Array) -> None:
    """An open hash table holds the first row of each key. It grows when it is half full."""
    n, most_bits = codes.shape[1], 1
    while 1 << most_bits < 2 * n:
        most_bits += 1
    for j in claimed(tickets):
        top, done, size, n_bits = j * across, 0, 0, 10
        while done < n:
            n_bits = minimum(n_bits + 3, most_bits)
            slots, mask = allocate(np.int32, (1 << n_bits,)), (1 << n_bits) - 1
            for slot in range(len(slots)):
                slots[slot] = -1
            size = 0
            for i in range(n):
                if i < done and at(codes, (j, i)) < size:  # Of the rows done, only first ones enter a new table.
                    continue
                key = top + i * down
                prefetch(words, key + 32 * down)
                slot = _hash(words, key, width) >> 64 - n_bits & mask
                while at(slots, slot) >= 0 and not _equal(words, key, top + at(slots, slot) * down, width):
                    slot = slot + 1 & mask
                if at(slots, slot) >= 0:
                    codes[j, i] = at(codes, (j, at(slots, slot)))
                    continue
                slots[slot], codes[j, i] = i, size
                size += 1
                if 2 * size > len(slots):
                    break
            done = i + 1
        sizes[j] = size


@kernel
def _find_first_rows(planes: Array, starts: Array, column: int, rows: Array) -> None:
    i = 0
    for code in range(len(rows)):
        while code_at(planes, starts, column, i) != code:
            i += 1
        rows[code] = i
