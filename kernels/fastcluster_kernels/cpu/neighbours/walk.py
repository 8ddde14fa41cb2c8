"""The one traversal: a packet of queries goes down the tree together, and a *visitor* says what it is after.

A visitor is a named tuple with these methods. Lanes are passed as bits, and it keeps its state in `packet.notes`.

- `note_lines()`: how many lines of notes it needs.
- `begin(space, packet)` sets the notes and `packet.limits`, and may narrow `packet.window`.
- `wanted(space, packet, node, ranks, lanes)` returns which lanes must go into a node that is `ranks` away.
- `take(space, packet, position, ranks, within)` sees a point that is within the limit where `within` holds.
- `end(space, packet, count)` writes the results of the first `count` lanes.
"""

from typing import Any

import numpy as np

from ...arrays import Array
from .. import pool
from ..compiler import inline, kernel
from ..pool import claimed
from ..simd import (
    Vector,
    allocate,
    at,
    bits,
    count_bits,
    greatest,
    least,
    load,
    load_first,
    lookup,
    lowest_bit,
    mask_of,
    maximum,
    minimum,
    on_stack,
    recast,
    reinterpret,
    splat,
    store,
    where,
)
from ..tile import WIDTH
from .spaces import SCREENED_LEAF, Packet, Space, Tags
from .tree import ABSENT, AXIS, BEGIN, END, RIGHT, UNTAGGED

NO_TAGS = Tags(np.empty(0, np.int32), np.empty(0, np.int32))
FAR = np.finfo(np.float64).max
"""The limit of a query that has none. Infinite ranks mark points to skip, so they lie beyond it."""


class _Plain:
    """What a visitor does unless it says otherwise: it wants all within `radius`, and has a line of zeroed notes."""

    radius: float

    @inline
    def note_lines(self) -> int:
        return 1

    @inline
    def begin(self, space: Space, packet: Packet) -> None:
        for line in range(self.note_lines()):
            set_note(packet, line, space.zero())
        store(packet.limits, 0, space.zero() + self.radius)

    @inline
    def wanted(self, space: Space, packet: Packet, node: int, ranks: Vector, lanes: int) -> int:
        return lanes

    @inline
    def end(self, space: Space, packet: Packet, count: int) -> None:
        pass


def visitor[Class: type](cls: Class) -> Class:
    """Give a named tuple the plain methods that it lacks, since it cannot inherit them."""
    for name in ("note_lines", "begin", "wanted", "end"):
        if not hasattr(cls, name):
            setattr(cls, name, getattr(_Plain, name))
    return cls


def walk(
    space: Space,
    visitor: Any,
    positions: Array,
    tags: Tags = NO_TAGS,
    *,
    own_tags: bool = False,
    nearest_first: bool = True,
    repeats: int = 1,
) -> None:
    """Take the queries at these ascending positions through the tree.

    With `own_tags`, each skips points tagged as it is. `repeats` is for a visitor that moves its queries.
    """
    # How much the tree will prune is unknown, so blocks are sized for the worst.
    worst = len(space.tree.order) * space.pair_cost * repeats
    size = space.lanes * max(1, min(16, len(positions) // (32 * space.lanes), int(2e8 / worst / space.lanes)))
    cost = len(positions) * (300 + worst)
    pool.run(
        _walk,
        pool.blocks(len(positions), size),
        cost,
        space,
        visitor,
        positions,
        size,
        tags,
        own_tags,
        nearest_first,
        repeats,
    )


@kernel
def _walk(
    tickets: Array,
    space: Space,
    visitor: Any,
    positions: Array,
    size: int,
    tags: Tags,
    own_tags: bool,
    nearest_first: bool,
    repeats: int,
) -> None:
    lanes = len(space.zero())
    room = allocate(np.float64, (packet_lines(space, visitor), lanes))
    packet = packet_in(space, room, allocate(np.float32, (space.tile_lines(), WIDTH)))
    for block in claimed(tickets):
        end = minimum((block + 1) * size, len(positions))
        for start in range(block * size, end, lanes):
            for _ in range(repeats):
                search(
                    space,
                    visitor,
                    packet,
                    positions[start : minimum(start + lanes, end)],
                    tags,
                    own_tags,
                    nearest_first,
                )


@inline
def packet_lines(space: Space, visitor: Any) -> int:
    return int(5 + SCREENED_LEAF + len(space.tree.columns) + visitor.note_lines())


@inline
def packet_in(space: Space, room: Array, tiles: Array) -> Packet:
    notes = 5 + SCREENED_LEAF + len(space.tree.columns)
    positions, rows, tags = recast(room[0], np.uint32), recast(room[1], np.uint32), recast(room[2], np.int32)
    return Packet(
        positions,
        rows,
        tags,
        recast(room[4], np.int64),
        recast(room[4], np.int64)[2:],
        room[3],
        room[5 + SCREENED_LEAF : notes],
        room[5:],
        room[notes:],
        tiles,
    )


@inline
def search(
    space: Space, visitor: Any, packet: Packet, positions: Array, tags: Tags, own_tags: bool, nearest_first: bool
) -> int:
    """Answer up to one vector of queries. Returns how many pairs were measured."""
    zero, nodes, count = space.zero(), space.tree.nodes, len(positions)
    padded = where(mask_of(~(-2 << count - 1), zero), load_first(positions, 0, zero, count), at(positions, count - 1))
    store(packet.positions, 0, padded)
    packet.is_run[0] = (count == len(zero)) & (at(positions, count - 1) - at(positions, 0) == count - 1)
    store(packet.rows, 0, reinterpret(per_query(space.queries.order, 0, packet, zero), np.uint32))
    store(packet.tags, 0, per_query(tags.points, 0, packet, zero) if own_tags else splat(np.int32(UNTAGGED), zero))
    for j in range(len(packet.columns)):
        store(
            packet.columns, (j, 0), per_query(space.queries.columns, j * space.queries.columns.shape[1], packet, zero)
        )
    packet.window[0], packet.window[1] = 0, len(space.tree.order)
    space.enter(packet)
    visitor.begin(space, packet)

    # A node, the lanes that may need it, and a rank that none of them can beat there.
    stack, floors, n_pairs = on_stack(np.int64, 40, 2), on_stack(np.float64, 1, 40)[0], 0
    depth = _descend(space, packet, ~(-2 << count - 1), nearest_first, stack, floors)
    while depth:
        depth -= 1
        node, limits = at(stack, (depth, 0)), load(packet.limits, 0, zero)
        lanes = at(stack, (depth, 1)) & bits(limits >= at(floors, depth))
        is_outside = (at(nodes, (node, END)) <= at(packet.window, 0)) | (
            at(nodes, (node, BEGIN)) >= at(packet.window, 1)
        )
        if is_outside | (lanes == 0):
            continue
        if len(tags.nodes):
            tag = at(tags.nodes, node)
            lanes &= bits(load(packet.tags, 0, zero) != tag) if tag != ABSENT else 0
        if not lanes:
            continue
        ranks = space.nearest_in(packet, node, lanes)
        lanes &= bits(ranks <= limits)
        lanes = visitor.wanted(space, packet, node, ranks, lanes) if lanes else 0
        if not lanes:
            continue

        right = at(nodes, (node, RIGHT))
        if right:
            axis = at(nodes, (node, AXIS))
            swap = nearest_first & (
                at(packet.columns, (axis, lowest_bit(lanes))) > at(space.tree.boxes, (node + 1, axis, 1))
            )
            stack[depth, 0], stack[depth + 1, 0] = node + 1 if swap else right, right if swap else node + 1
            stack[depth, 1] = stack[depth + 1, 1] = lanes
            store(floors, depth, splat(0.0, 2))
            depth += 2
            continue
        begin, ceiling = at(nodes, (node, BEGIN)), where(mask_of(lanes, zero), zero + FAR, -1)
        lines = space.measure(packet, begin, at(nodes, (node, END)), minimum(limits, ceiling), tags)
        n_pairs += count_bits(lanes) * (at(nodes, (node, END)) - begin)
        while lines:
            line, lines = lowest_bit(lines), lines & lines - 1
            ranks = load(packet.ranks, line * len(zero), zero)
            visitor.take(space, packet, begin + line, ranks, ranks <= minimum(load(packet.limits, 0, zero), ceiling))
    visitor.end(space, packet, count)
    return n_pairs


@inline
def _descend(space: Space, packet: Packet, lanes: int, nearest_first: bool, stack: Array, floors: Array) -> int:
    """Fill the stack, and return its depth: the first query's leaf, over the other side of each cut on the way there.

    Most of those are far off, and the gap along the cut's axis alone tells so at a fraction of the cost of a box.
    """
    zero, nodes, boxes, node, depth = space.zero(), space.tree.nodes, space.tree.boxes, 0, 0
    reach, near = greatest(load(packet.limits, 0, zero)), 0
    first, last = at(packet.window, 0), at(packet.window, 1)
    while at(nodes, (node, RIGHT)) and not first < at(nodes, (node + 1, END)) < last:  # The window is in one child.
        node = at(nodes, (node, RIGHT)) if first >= at(nodes, (node + 1, END)) else node + 1
    while nearest_first & (reach >= 0) & (at(nodes, (node, RIGHT)) > 0) & (at(nodes, (node, END)) > first):
        right, axis = at(nodes, (node, RIGHT)), at(nodes, (node, AXIS))
        x, high, low = (
            load(packet.columns, (axis, 0), zero),
            at(boxes, (node + 1, axis, 1)),
            at(boxes, (right, axis, 0)),
        )
        beyond = at(packet.columns, (axis, 0)) > high
        gap = maximum(least(x * (1.0 if beyond else -1.0)) - (high if beyond else -low), 0.0)
        floor = least(space.gauge.step(splat(0.0, 1), splat(gap, 1), 0.0)) * (1 - 2.0**-36)
        stack[depth, 0], floors[depth] = node + 1 if beyond else right, floor
        node, depth, near = right if beyond else node + 1, depth + 1, near | (floor <= reach) << depth
    depth = 0
    while near:
        level, near = lowest_bit(near), near & near - 1
        stack[depth, 0], stack[depth, 1], floors[depth] = at(stack, (level, 0)), lanes, at(floors, level)
        depth += 1
    stack[depth, 0], stack[depth, 1], floors[depth] = node, lanes, 0.0
    return depth + 1


@inline
def note(packet: Packet, line: int, like: Vector) -> Vector:
    return load(packet.notes, line * len(like), like)


@inline
def set_note(packet: Packet, line: int, vector: Vector) -> None:
    store(packet.notes, line * len(vector), vector)


@inline
def per_query(values: Array, offset: int, packet: Packet, like: Vector) -> Vector:
    """Each lane's element of a line, from a flat offset on, that has one per position."""
    if at(packet.is_run, 0):
        return load(values, offset + at(packet.positions, 0), like)
    return lookup(values, offset, load(packet.positions, 0, like))
