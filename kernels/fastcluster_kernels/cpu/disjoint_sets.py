"""Union-find that many threads can share. A set's root is its least member, whatever the order of unions."""

import numpy as np

from ..arrays import Array
from . import pool
from .compiler import inline, kernel
from .pool import claimed, items_of
from .simd import at, bits, load_first, lookup, maximum, minimum, store_first, swap_if, where


@inline
def find(parents: Array, member: int) -> int:
    """Halving the path needs no lock: a member that is not a root may point at any of its ancestors."""
    parent = at(parents, member)
    while parent != member:
        grandparent = at(parents, parent)
        if grandparent == parent:
            return int(parent)
        parents[member] = member = grandparent
        parent = at(parents, member)
    return member


@inline
def unite(parents: Array, a: int, b: int) -> int:
    """Join two members' sets, and return the root."""
    while True:
        a, b = find(parents, a), find(parents, b)
        a, b = minimum(a, b), maximum(a, b)
        if a == b or swap_if(parents, b, b, a):
            return int(a)


def joined(roots: Array, a: Array, b: Array) -> Array:
    """Each member's root, once the sets of each a and b are one."""
    parents = roots.astype(np.int32)
    pool.run(_unite_pairs, pool.blocks(len(a), 4096), 10 * len(a), parents, a, b)
    return roots_of(parents)


@kernel
def _unite_pairs(tickets: Array, parents: Array, a: Array, b: Array) -> None:
    for block in claimed(tickets):
        for i in items_of(block, 4096, len(a)):
            unite(parents, at(a, i), at(b, i))


def roots_of(parents: Array) -> Array:
    """A negative parent marks a member of no set, and stays."""
    roots = np.empty_like(parents)
    pool.run(_find_roots, pool.blocks(len(roots), 4096), 5 * len(roots), parents, roots)
    return roots


@kernel
def _find_roots(tickets: Array, parents: Array, roots: Array) -> None:
    """Eight members climb together. Parents come before their children, so most paths have been cut short already."""
    for block in claimed(tickets):
        for i in items_of(block, 4096, len(roots), 8):
            found = load_first(parents, i, 8, len(roots) - i)
            while True:
                above = where(found >= 0, lookup(parents, 0, maximum(found, 0)), found)
                if not bits(above != found) & ~(-1 << minimum(len(roots) - i, 8)):
                    break
                found = above
            store_first(parents, i, found, len(roots) - i)
            store_first(roots, i, found, len(roots) - i)
