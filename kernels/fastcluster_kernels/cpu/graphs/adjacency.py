"""Finding vertices that a minimum cut need not part. As in `searches`, a kernel takes a ticket per vertex."""

import numpy as np

from ...arrays import Array
from ..compiler import inline, kernel
from ..disjoint_sets import find, unite
from ..pool import claimed
from ..simd import allocate, at, minimum
from .edges import Edges

_DETOURS = 1024  # The most edges to look at for paths of three edges to one vertex.


@kernel
def pair_off(tickets: Array, edges: Edges, degrees: Array, sets: Array) -> None:
    """Unite the ends of edges that hold half the degree of one of them, and use each vertex once.

    Moving that end across a cut makes it no heavier, so only a cut around a single vertex can be lost.
    """
    paired = allocate(np.int8, (len(sets),))
    for i in range(len(sets)):
        paired[i] = False
    for i in claimed(tickets):
        for edge in range(edges.first_edge(i), edges.first_edge(i + 1)):
            j = edges.far_end(i, edge)
            if 2 * at(edges.weights, edge) >= at(degrees, i) and not (paired[i] or paired[j]):
                paired[i] = paired[j] = True
                unite(sets, i, j)


@kernel
def maximum_adjacency(tickets: Array, edges: Edges, degrees: Array, bound: float, sets: Array) -> None:
    """Unite vertices of a connected graph, at least two, that no cut below `bound` parts. No degree is below it.

    Nagamochi and Ibaraki (1992): always visit the vertex that is most attached to those visited. No cut between the
    ends of an edge is below the attachment that the edge brings its far end to. Nor is it below a flow along short
    paths (after Padberg and Rinaldi 1990), which settles cliques and lattices, where the first rule unites few.
    """
    n = len(degrees)
    attached, to_run = allocate(np.float64, (n,)), allocate(np.float64, (n,))
    heap, places, runs = allocate(np.int32, (n,)), allocate(np.int32, (n,)), allocate(np.int32, (n,))
    spare, drawn_for, start = allocate(np.float64, (n,)), allocate(np.int32, (n,)), 0
    for i in range(n):
        attached[i], places[i], runs[i], drawn_for[i] = 0, -1, -1, -1
        start = i if degrees[i] > degrees[start] else start
    heap[0], size, previous = start, 1, start
    run = 0  # Numbers the latest stretch of visits that are all united. `to_run` holds attachments to it.
    for _ in claimed(tickets):
        i, size = at(heap, 0), size - 1
        _sink(heap, places, attached, size)
        places[i] = n
        if find(sets, i) == find(sets, previous) or _flows(edges, i, bound, run, runs, to_run, spare, drawn_for):
            unite(sets, i, previous)
        else:
            run += 1
        runs[i], to_run[i] = run, -np.inf  # A member of the run is no step on a path from it.
        for edge in range(edges.first_edge(i), edges.first_edge(i + 1)):
            j, weight = edges.far_end(i, edge), at(edges.weights, edge)
            to_run[j], runs[j] = weight + (at(to_run, j) if at(runs, j) == run else 0.0), run
            if weight > 0 and at(places, j) < n:
                attached[j] += weight
                if at(attached, j) >= bound:
                    unite(sets, i, j)
                if at(places, j) < 0:
                    places[j], size = size, size + 1
                _rise(heap, places, attached, j)
        if not size:  # The last vertex's degree is the least cut between it and the one before.
            unite(sets, i, previous)
            return
        previous = i


@inline
def _flows(
    edges: Edges, i: int, bound: float, run: int, runs: Array, to_run: Array, spare: Array, drawn_for: Array
) -> bool:
    """Whether a greedy flow from the run to i, along paths of up to three edges, reaches the bound.

    Where `drawn_for[j]` is i, `spare[j]` is what that flow has left of j's attachment to the run.
    """
    flow, budget = to_run[i] if runs[i] == run else 0.0, _DETOURS
    spare[i], drawn_for[i] = 0, i
    for edge in range(edges.first_edge(i), edges.first_edge(i + 1)):
        j = edges.far_end(i, edge)
        if j != i and at(runs, j) == run and at(to_run, j) > 0:
            taken = minimum(at(edges.weights, edge), at(to_run, j))
            spare[j], drawn_for[j], flow = at(to_run, j) - taken, i, flow + taken
    for edge in range(edges.first_edge(i), edges.first_edge(i + 1)):
        if flow >= bound or 3 * flow < bound or budget <= 0:
            break
        j = edges.far_end(i, edge)
        held = at(to_run, j) if at(runs, j) == run else 0.0
        room = at(edges.weights, edge) - held if held >= 0 else 0.0
        for onward in range(edges.first_edge(j), minimum(edges.first_edge(j + 1), edges.first_edge(j) + budget)):
            if room <= 0:
                break
            k, budget = edges.far_end(j, onward), budget - 1
            if at(runs, k) == run and at(to_run, k) > 0:
                left = at(spare, k) if at(drawn_for, k) == i else at(to_run, k)
                taken = minimum(minimum(room, left), at(edges.weights, onward))
                spare[k], drawn_for[k], room, flow = left - taken, i, room - taken, flow + taken
    return flow >= bound


@inline
def _rise(heap: Array, places: Array, keys: Array, item: int) -> None:
    place = at(places, item)
    while place and at(keys, at(heap, (place - 1) >> 1)) < at(keys, item):
        parent = at(heap, (place - 1) >> 1)
        heap[place], places[parent], place = parent, place, (place - 1) >> 1
    heap[place], places[item] = item, place


@inline
def _sink(heap: Array, places: Array, keys: Array, size: int) -> None:
    """Fill the top of a heap with the item that lies just past its end."""
    item, place = at(heap, size), 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        child += child + 1 < size and keys[heap[child + 1]] > keys[heap[child]]
        if keys[heap[child]] <= keys[item]:
            break
        heap[place], places[heap[child]], place = heap[child], place, child
    heap[place], places[item] = item, place
