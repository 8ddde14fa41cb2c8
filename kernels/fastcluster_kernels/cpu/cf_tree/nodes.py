"""Nodes, which list their entries, and the search of one: a float32 screen, and then float64 for what it leaves."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline
from ..simd import Vector, at, bits, convert, fma, least, load, lowest_bit, minimum, on_stack, splat, store, total
from .entries import NONE, STEP, Entries, squared_gap

WIDTH = 16
"""The entries of a panel. It is the same on every processor, since fitted models hold panels."""

WORD = 64
"""The scores that are compared at once. Scratch for them has this much room to spare."""


class Nodes(NamedTuple):
    """`panels[node, p, j]` has coordinate j of WIDTH centroids, less the node's origin, in float32.

    Free slots lie at infinity. Node 0 is the first leaf.
    """

    slots: Array
    sizes: Array
    origins: Array
    panels: Array
    next_leaves: Array


@inline
def _centred(nodes: Nodes, node: int, entries: Entries, e: int, j: int) -> Vector:
    anchor = load(entries.anchors, (e, j), STEP) - load(nodes.origins, (node, j), STEP)
    return anchor + load(entries.offsets, (e, j), STEP)


@inline
def encode(nodes: Nodes, node: int, slot: int, entries: Entries) -> None:
    """Bring the screen up to date with the entry in a slot."""
    (_, n_panels, d, _), e, some = nodes.panels.shape, at(nodes.slots, (node, slot)), on_stack(np.float32, 1, STEP)
    first = (node * n_panels + slot // WIDTH) * d * WIDTH + slot % WIDTH
    for j in range(0, d, STEP):
        store(some, 0, convert(_centred(nodes, node, entries, e, j), np.float32))
        for lane in range(STEP):
            store(nodes.panels, first + (j + lane) * WIDTH, load(some, lane, 1))


@inline
def append(nodes: Nodes, node: int, entries: Entries, e: int) -> None:
    slot = at(nodes.sizes, node)
    for j in range(0, 0 if slot else nodes.origins.shape[1], STEP):
        store(nodes.origins, (node, j), load(entries.anchors, (e, j), STEP))
    if slot % WIDTH == 0:
        store(nodes.panels, (node, slot // WIDTH, 0, 0), splat(np.float32(np.inf), WIDTH))
    nodes.slots[node, slot], nodes.sizes[node] = e, slot + 1
    encode(nodes, node, slot, entries)


@inline
def nearest(nodes: Nodes, node: int, entries: Entries, e: int, row: Array, scores: Array) -> tuple[int, float]:
    """The first slot whose centroid is nearest to entry e's, and their squared gap. The arrays are float32 scratch.

    With u = 2⁻²⁴, rounding x and c moves their distance t by at most u (2 |x| + t), and the sum errs by (d + 3) u.
    Since (a + b)² ≤ (1 + ε) a² + (1 + 1/ε) b², the nearest scores below `bar`. Where float32 overflows or underflows,
    all entries do, or score NaN.
    """
    (_, n_panels, d, _), size, lengths = nodes.panels.shape, at(nodes.sizes, node), splat(0.0, STEP)
    for j in range(0, d, STEP):
        x = _centred(nodes, node, entries, e, j)
        store(row, j, convert(x, np.float32))
        lengths = fma(x, x, lengths)
    lows = splat(np.float32(np.inf), WIDTH)
    for slot in range(0, size, WIDTH):
        first = (node * n_panels * WIDTH + slot) * d
        even = odd = splat(np.float32(0), WIDTH)
        for j in range(0, d, 2):
            a = load(nodes.panels, first + j * WIDTH, WIDTH) - at(row, j)
            b = load(nodes.panels, first + (j + 1) * WIDTH, WIDTH) - at(row, j + 1)
            even, odd = fma(a, a, even), fma(b, b, odd)
        store(scores, slot, even + odd)
        lows = minimum(even + odd, lows)

    bar = least(lows) * (1 + 2.0**-10 + d * 2.0**-22) + (total(lengths) * 2.0**-30 + d * 2.0**-120)
    best, low = NONE, np.inf
    for first in range(0, size, WORD):
        hits = ~bits(load(scores, first, WORD) > bar) & ~(-2 << minimum(size - first, WORD) - 1)
        while hits:
            slot, hits = first + lowest_bit(hits), hits & hits - 1
            squared = squared_gap(entries, at(nodes.slots, (node, slot)), e)
            if best == NONE or squared < low:
                best, low = slot, squared
    return best, low
