"""The passes of k-medoids: scoring candidates, and serving the points anew once a medoid has changed."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...swaps import NO_GAIN
from .. import pool
from ..compiler import inline, kernel
from ..pool import claimed
from ..screens.panel import CHUNK
from ..simd import allocate, at, bits, convert, load, maximum, minimum, store, store_first, where
from ..tile import WIDTH
from .sources import STORED_LANES, Direct, Source, Stored

_SWAPS_AT_ONCE = 200  # So that Ctrl-C gets a turn.


class Service(NamedTuple):
    """Per point: the distances to its nearest and second nearest medoid, and their slots."""

    nearest: Array
    second: Array
    slots: Array
    second_slots: Array


class Scoring(NamedTuple):
    """What to score, and room for the results. With no slots, candidates are added instead of swapped in."""

    points: Array
    candidates: Array
    n_slots: int
    changes: Array
    slots: Array


@kernel
def score(
    tickets: Array,
    source: Source,
    judge: Direct | None,
    service: Service,
    job: Scoring,
    size: int,
    d: int,
    bar: float,
    eager: bool,
) -> None:
    """Each task takes `size` candidates. If `eager`, work ends after the first that would lower the cost.

    With a `judge`, the source gives lower bounds, and those that could be the least so far are made exact.
    """
    lanes = len(source.zero())
    near = allocate(np.int64, (size // lanes, 0 if judge is None else len(job.points)))
    for task in claimed(tickets):
        begin, end = task * size, minimum((task + 1) * size, len(job.candidates))
        _score(source, service, job, begin, end, d, near)
        for c in range(begin, end):
            if judge is not None and job.changes[c] <= bar and job.changes[c] != 0:
                exact = Direct(judge.rows, judge.formula, near[(c - begin) // lanes], (c - begin) % lanes)
                _score(exact, service, job, c, c + 1, 0, near[:0])
                bar = minimum(job.changes[c], bar)
            if eager and job.changes[c] < 0:
                tickets[pool.END] = task  # Earlier tasks still finish.
                return


@kernel
def score_runs(tickets: Array, source: Source, service: Service, job: Scoring, starts: Array, d: int) -> None:
    """Score each run of the candidates on the same run of the points."""
    nowhere = allocate(np.int64, (0, 0))
    for run in claimed(tickets):
        begin, end = starts[run], starts[run + 1]
        some = Scoring(job.points[begin:end], job.candidates, job.n_slots, job.changes, job.slots)
        _score(source, service, some, begin, end, d, nowhere)


@inline
def _score(source: Source, service: Service, job: Scoring, begin: int, end: int, d: int, near: Array) -> None:
    """Schubert and Rousseeuw (2021): one pass gives a candidate's swaps with all the medoids.

    If `near` has room, it notes for each vector and point the candidates that are nearer than its second medoid.
    """
    zero, k = source.zero(), maximum(job.n_slots, 1)
    lanes, n_vectors = len(zero), (end - begin + len(zero) - 1) // len(zero)
    candidates, tiles = (
        allocate(np.uint32, (n_vectors, lanes)),
        allocate(np.float32, (n_vectors, source.lines(), WIDTH)),
    )
    rows, found = allocate(np.float64, (CHUNK, d)), allocate(np.float64, (CHUNK, lanes))
    totals = allocate(np.float64, (n_vectors, k + 1, lanes))  # What each medoid's points would lose, and all gain.
    _admit(source, job.candidates[begin:end], candidates, tiles)
    for line in range(n_vectors * (k + 1)):
        store(totals, line * lanes, zero)

    for first in range(0, len(job.points), CHUNK):
        points = job.points[first : first + CHUNK]
        source.fetch(points, rows)
        for v in range(n_vectors):
            source.distances_of(candidates[v], tiles[v], points, rows, found)
            sums = totals[v]
            gains = load(sums, k * lanes, zero)
            for i in range(len(points)):
                point = at(points, i)
                nearest, line = at(service.nearest, point), minimum(at(service.slots, point), k - 1) * lanes
                change = minimum(load(found, i * lanes, zero), at(service.second, point)) - nearest
                loss = maximum(change, 0)
                gains += loss - change
                store(sums, line, load(sums, line, zero) + loss)
            store(sums, k * lanes, gains)
            for i in range(len(points) if near.size else 0):
                near[v, first + i] = bits(load(found, i * lanes, zero) < at(service.second, first + i))

    for v in range(n_vectors):
        loss, slot, gains = zero + np.inf if job.n_slots else zero, zero, load(totals, (v, k, 0), zero)
        for m in range(job.n_slots):
            losses = load(totals, (v, m, 0), zero)
            loss, slot = minimum(losses, loss), where(losses < loss, m, slot)
        c = begin + v * lanes
        store_first(job.changes, c, where((loss > gains * NO_GAIN) & (loss < gains), 0, loss - gains), end - c)
        store_first(job.slots, c, convert(slot, np.int32), end - c)


@inline
def _admit(source: Source, given: Array, candidates: Array, tiles: Array) -> None:
    """Fill whole vectors: the last candidate repeats."""
    n_vectors, lanes = candidates.shape
    for v in range(n_vectors):
        for lane in range(lanes):
            candidates[v, lane] = at(given, minimum(v * lanes + lane, len(given) - 1))
        source.admit(candidates[v], tiles[v])


@kernel
def serve(tickets: Array, source: Source, service: Service, medoids: Array, slot: int, size: int, d: int) -> None:
    """Take in the medoid that is new in a slot. Points that used its predecessor, or with slot −1 all, look anew."""
    n, points = len(service.nearest), allocate(np.uint32, (size,))
    for block in claimed(tickets):
        begin, end, count = block * size, minimum((block + 1) * size, n), 0
        for point in range(begin, end):
            stays = (slot >= 0) & (service.slots[point] != slot) & (service.second_slots[point] != slot)
            points[count if stays else end - begin - 1 - (point - begin - count)], count = point, count + stays
            if not stays:
                service.nearest[point] = service.second[point] = np.inf
        for anew in range(2):
            first, last = (0, len(medoids)) if anew else (slot, slot + 1)
            some = points[count : end - begin] if anew else points[:count]
            if len(some):
                _offer(source, service, medoids[first:last], first, some, d)


@inline
def _offer(source: Source, service: Service, medoids: Array, first_slot: int, points: Array, d: int) -> None:
    lanes = len(source.zero())
    candidates, tile = allocate(np.uint32, (1, lanes)), allocate(np.float32, (1, source.lines(), WIDTH))
    rows, found = allocate(np.float64, (CHUNK, d)), allocate(np.float64, (CHUNK, lanes))
    for m in range(0, len(medoids), lanes):
        _admit(source, medoids[m:], candidates, tile)
        for first in range(0, len(points), CHUNK):
            some = points[first : first + CHUNK]
            source.fetch(some, rows)
            source.distances_of(candidates[0], tile[0], some, rows, found)
            for i in range(len(some)):
                for lane in range(minimum(lanes, len(medoids) - m)):
                    if at(found, (i, lane)) < at(service.second, at(some, i)):
                        _insert(service, at(some, i), at(found, (i, lane)), first_slot + m + lane)


@inline
def _insert(service: Service, point: int, distance: float, slot: int) -> None:
    if distance < service.nearest[point]:
        service.nearest[point], distance = distance, service.nearest[point]
        service.slots[point], slot = slot, service.slots[point]
    service.second[point], service.second_slots[point] = distance, slot


@kernel
def swap_in_turn(source: Stored, service: Service, medoids: Array, job: Scoring, patience: int) -> int:
    """Make each swap that helps, until `patience` candidates in a row have none. Returns the last's place, or −1."""
    (points, candidates, k, changes, slots), done, last, n_swaps = job, 0, -1, 0
    while done < minimum(last + patience, len(candidates)) and n_swaps < _SWAPS_AT_ONCE:
        some = candidates[done : done + STORED_LANES]
        pool.run(
            score, 1, 0.0, source, None, service, Scoring(points, some, k, changes, slots), STORED_LANES, 0, 0.0, False
        )
        for c in range(len(some)):
            done += 1
            if changes[c] < 0:
                medoids[slots[c]], last, n_swaps = some[c], done - 1, n_swaps + 1
                pool.run(serve, 1, 0.0, source, service, medoids, np.int64(slots[c]), len(points), 0)
                break
    return last
