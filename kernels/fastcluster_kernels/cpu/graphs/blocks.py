"""Products of blocks of vectors. A block has a row per vertex, and whole strips of float64 columns.

A stack of blocks stands for the matrix that has them side by side. Unlike BLAS, these sum in one order on any
number of threads.
"""

import numpy as np

from ...arrays import Array
from .. import pool
from ..compiler import kernel
from ..pool import claimed
from ..simd import allocate, at, fma, load, minimum, splat, store
from ..tile import DEPTH, Product, fold

STRIP = 8
"""The columns in one vector."""

_HEIGHT = 8 * DEPTH  # The rows that are worked on at a time.
_RUN = 1024  # The terms of a long product that are taken at a time, so that their factors stay in cache.
_MOST_STRIPES = 128  # Stretches of rows that each have sums of their own.


def combine(stack: Array, factors: Array, out: Array) -> None:
    """Write `stack @ factors` to the stack `out`, which may be part of `stack`."""
    strips = np.ascontiguousarray(factors.reshape(len(factors), -1, STRIP).swapaxes(0, 1))
    n = stack.shape[1]
    pool.run(_combine, pool.blocks(n, _HEIGHT), n * factors.size / 4, stack, strips, out)


@kernel
def _combine(tickets: Array, stack: Array, strips: Array, out: Array) -> None:
    (n_blocks, n, depth), width, zero = stack.shape, out.shape[2], splat(0.0, STRIP)
    sums = allocate(np.float64, (len(strips), _HEIGHT + DEPTH, STRIP))
    for task in claimed(tickets):
        top, height = task * _HEIGHT, minimum(_HEIGHT, n - task * _HEIGHT)
        for place in range(0, sums.size, STRIP):
            store(sums, place, zero)
        for block in range(n_blocks):
            for begin in range(block * depth, (block + 1) * depth, _RUN):
                end, i = minimum(begin + _RUN, (block + 1) * depth), 0
                while i < height:
                    count = DEPTH if i + DEPTH <= height else 1  # The last few rows go one by one.
                    first, across = (block * n + top + i - block) * depth, depth if count > 1 else 0
                    for s in range(len(strips)):
                        found = fold(Product(DEPTH), zero, strips[s], stack, first, across, 1, begin, end)
                        for q in range(DEPTH):
                            kept = found[q] if q < count else zero
                            store(sums, (s, i + q, 0), load(sums, (s, i + q, 0), zero) + kept)
                    i += count
        for s in range(len(strips)):
            block, column = divmod(s * STRIP, width)
            for i in range(height):
                store(out, (block, top + i, column), load(sums, (s, i, 0), zero))


def inner_products(stack: Array, block: Array, weights: Array) -> Array:
    """`stack.T @ (weights[:, None] * block)`."""
    n, width = block.shape
    sums = np.zeros((min(pool.blocks(n, 16 * width), _MOST_STRIPES), len(stack) * width, width))
    pool.run(_inner_products, len(sums), stack.size * width / 4, stack, block, weights, sums)
    return np.asarray(sums.sum(axis=0))


@kernel
def _inner_products(tickets: Array, stack: Array, block: Array, weights: Array, sums: Array) -> None:
    (n_blocks, n, width), zero = stack.shape, splat(0.0, STRIP)
    columns = allocate(np.float64, (_HEIGHT, STRIP))
    for stripe in claimed(tickets):
        bottom = (stripe + 1) * n // len(sums)
        for top in range(stripe * n // len(sums), bottom, _HEIGHT):
            height = minimum(_HEIGHT, bottom - top)
            for j in range(0, width, STRIP):
                for i in range(height):
                    store(columns, (i, 0), load(block, (top + i, j), zero) * at(weights, top + i))
                for b in range(n_blocks):
                    for done in range(0, width, DEPTH):
                        c = minimum(done, width - DEPTH)  # The last tile overlaps the one before it.
                        first = (b * n + top) * width + c
                        found = fold(Product(DEPTH), zero, columns, stack, first, 1, width, 0, height)
                        for q in range(DEPTH):
                            place, kept = (stripe, b * width + c + q, j), found[q] if c + q >= done else zero
                            store(sums, place, load(sums, place, zero) + kept)


def residuals(vectors: Array, images: Array, masses: Array, values: Array, out: Array) -> Array:
    """Write `images − masses × vectors × values` to `out`, and return its columns' lengths, weighted by 1 / mass."""
    sums = np.zeros((min(pool.blocks(len(out), 1024), _MOST_STRIPES), len(values)))
    pool.run(_residuals, len(sums), 2 * out.size, vectors, images, masses, values, out, sums)
    return np.asarray(np.sqrt(sums.sum(axis=0)))


@kernel
def _residuals(
    tickets: Array, vectors: Array, images: Array, masses: Array, values: Array, out: Array, sums: Array
) -> None:
    n, width = out.shape
    squares = allocate(np.float64, (width,))
    for stripe in claimed(tickets):
        for j in range(width):
            squares[j] = 0
        for i in range(stripe * n // len(sums), (stripe + 1) * n // len(sums)):
            mass = at(masses, i)
            for j in range(0, width, STRIP):
                gap = load(images, (i, j), STRIP) - load(vectors, (i, j), STRIP) * mass * load(values, j, STRIP)
                store(out, (i, j), gap)
                store(squares, j, fma(gap * (1 / mass), gap, load(squares, j, STRIP)))
        for j in range(width):
            sums[stripe, j] = squares[j]
