"""Union-find that many threads can share. A set's root is its least member, whatever the order of unions."""

from ..arrays import Array
from .compiler import inline
from .simd import at, maximum, minimum, swap_if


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
