"""The cluster in hand, which loses one splinter group after another until a single point is left.

Clusters are runs of `Splits.order`. A point that moves trades places with the last of the rest, so the splinter
group grows from the end of the run, and what is known of the rest stays valid from one split to the next.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..compiler import inline, kernel
from ..crew import share
from ..pool import claimed, items_of
from ..screens.panel import CHUNK
from ..selection import precedes, sift
from ..simd import Vector, at, bits, fma, greatest, load, lowest_bit, maximum, on_stack, splat, sqrt, store, where

STEP = 16
"""The members that a pass takes at a time. Arrays have that much room after the last."""

STRETCH = 512
"""The members that have one peak."""

TOTAL, TO_SPLINTER, FARTHEST, ROWS, LINES = 0, 1, 2, 3, 3 + CHUNK
BEGIN, SIZE, REST, N_WANTED = range(4)

_NO_LINE = -1
_TAKING_IN = 8  # Cycles a member, with the wait for a line that another core wrote.
_WORN = 2.0**-10  # Totals only ever lose terms. Once they shrink by this much, they are added up afresh.


class Splits(NamedTuple):
    """The split at place p parted `order[begins[p]:p]` from `order[p:ends[p]]`, at most `spans[p]` apart."""

    order: Array
    begins: Array
    ends: Array
    spans: Array


class Party(NamedTuple):
    """`table` has a column per member of the rest, and a total of −∞ after those.

    Its lines are the sum of distances to the whole cluster, the sum and the greatest of those to the splinter group,
    and the distances to each of the points in `held`, which are likely to move soon.
    """

    table: Array
    held: Array
    wanted: Array  # Points whose distances are yet to be measured,
    lines: Array  # and where they go.
    counts: Array
    scale: Array  # The greatest total when they were last added up, which bounds their error; −1 if that is due.
    peaks: Array  # The greatest gain in each stretch.


@kernel
def take_up(party: Party, begin: int, end: int) -> None:
    size = end - begin
    party.counts[BEGIN], party.counts[SIZE], party.counts[REST], party.counts[N_WANTED] = begin, size, size, 0
    for p in range(0, size, STEP):
        store(party.table, (TO_SPLINTER, p), splat(0.0, STEP))
        store(party.table, (FARTHEST, p), splat(0.0, STEP))
    for slot in range(CHUNK):
        party.held[slot] = -1
    party.scale[0] = -1


@kernel
def advance(crew: Array, party: Party, splits: Splits) -> None:
    """Move points and end splits, until one point is left or more distances have to be measured.

    A member's gain is its mean distance to the rest less that to the splinter group, times the number of others in
    the rest. With no splinter group yet, that is its total. Gains that differ by no more than their rounding are tied.
    """
    table, counts = party.table, party.counts
    begin, size, rest = counts[BEGIN], counts[SIZE], counts[REST]
    members, weight = splits.order[begin:], (size - 1) / maximum(size - rest, 1)
    store(table, (TOTAL, rest), splat(-np.inf, STEP))
    best, counts[N_WANTED] = _take_in(crew, party, rest, _NO_LINE, weight), 0
    if party.scale[0] < 0:
        party.scale[0] = best
    while size > 1:
        slack = party.scale[0] * 2.0**-53 * (16 + sqrt(1.0 * size))
        if rest < size and (best <= slack or rest == 1):
            span = _part(table, rest)
            best = _take_in(crew, party, rest, _NO_LINE, 0.0)
            splits.begins[begin + rest], splits.ends[begin + rest] = begin, begin + size
            splits.spans[begin + rest], size = span, rest
            if best < party.scale[0] * _WORN:
                party.scale[0] = -1
                break
            continue
        mover, slot = _first_above(party, members, rest, weight, best - slack), 0
        while slot < CHUNK and at(party.held, slot) != at(members, mover):
            slot += 1
        if slot == CHUNK:
            _look_ahead(party, members, rest, weight, best - slack)
            break
        rest -= 1
        members[mover], members[rest] = members[rest], members[mover]
        for line in range(LINES):
            store(table, (line, mover), load(table, (line, rest), 1))
        table[TOTAL, rest], party.held[slot], weight = -np.inf, -1, (size - 1) / (size - rest)
        best = _take_in(crew, party, rest, ROWS + slot, weight)
    counts[SIZE], counts[REST] = size, rest


@inline
def _gains(table: Array, p: int, weight: float) -> Vector:
    return fma(load(table, (TO_SPLINTER, p), STEP), -weight, load(table, (TOTAL, p), STEP))


@inline
def _take_in(crew: Array, party: Party, rest: int, line: int, weight: float) -> float:
    """Count a line of distances, if any, as the splinter group's. Sets the peaks, and returns the greatest gain."""
    n_stretches, best = (rest + STRETCH - 1) // STRETCH, -np.inf
    share(crew, _find_peaks, n_stretches, _TAKING_IN * rest, party.table, party.peaks, rest, line, weight)
    for stretch in range(n_stretches):
        best = maximum(at(party.peaks, stretch), best)
    return best


@kernel
def _find_peaks(tickets: Array, table: Array, peaks: Array, rest: int, line: int, weight: float) -> None:
    for stretch in claimed(tickets):
        best = splat(-np.inf, STEP)
        for p in items_of(stretch, STRETCH, rest, STEP):
            if line != _NO_LINE:
                distances = load(table, (line, p), STEP)
                store(table, (TO_SPLINTER, p), load(table, (TO_SPLINTER, p), STEP) + distances)
                store(table, (FARTHEST, p), maximum(distances, load(table, (FARTHEST, p), STEP)))
            best = maximum(_gains(table, p, weight), best)
        peaks[stretch] = greatest(best)


@inline
def _part(table: Array, rest: int) -> float:
    """Let the splinter group go. Returns its greatest distance from the rest."""
    farthest = zero = splat(0.0, STEP)
    for p in range(0, rest, STEP):
        totals = _gains(table, p, 1.0)
        farthest = maximum(where(totals > -np.inf, load(table, (FARTHEST, p), STEP), 0), farthest)
        store(table, (TOTAL, p), totals)
        store(table, (TO_SPLINTER, p), zero)
        store(table, (FARTHEST, p), zero)
    return float(greatest(farthest))


@inline
def _first_above(party: Party, members: Array, rest: int, weight: float, bar: float) -> int:
    """The place of the lowest-numbered member whose gain reaches the bar."""
    place, lowest = 0, 2**31 - 1
    for stretch in range((rest + STRETCH - 1) // STRETCH):
        for p in items_of(stretch, STRETCH, rest if at(party.peaks, stretch) >= bar else 0, STEP):
            hits = bits(_gains(party.table, p, weight) >= bar)
            if hits:
                hits &= bits(load(members, p, STEP) < lowest)
            while hits:
                q, hits = p + lowest_bit(hits), hits & hits - 1
                if at(members, q) < lowest:
                    place, lowest = q, at(members, q)
    return place


@inline
def _look_ahead(party: Party, members: Array, rest: int, weight: float, bar: float) -> None:
    """Ask for the distances of the members with the greatest gains. This guess affects only speed."""
    keys, ids, gains = on_stack(np.float64, 1, CHUNK)[0], on_stack(np.int64, 1, CHUNK)[0], on_stack(np.float64, 1, STEP)
    for k in range(CHUNK):
        keys[k], ids[k] = np.inf, -1
    for p in range(0, rest, STEP):
        store(gains, 0, _gains(party.table, p, weight))
        hits = bits((load(gains, 0, STEP) >= -keys[0]) & (load(gains, 0, STEP) > -np.inf))
        while hits:
            lane, hits = lowest_bit(hits), hits & hits - 1
            key = maximum(-at(gains, lane), -bar)  # So the next to move comes first.
            if precedes(key, at(members, p + lane), at(keys, 0), at(ids, 0)):
                sift(keys, ids, 0, CHUNK, 0, key, at(members, p + lane))

    kept, count = 0, 0
    for k in range(CHUNK):
        slots = bits(load(party.held, 0, CHUNK) == ids[k]) if ids[k] >= 0 else 0
        kept, party.wanted[count] = kept | slots, ids[k]
        count += (ids[k] >= 0) & (slots == 0)
    for k in range(count):
        slot = lowest_bit(~kept)
        party.held[slot], party.lines[k], kept = party.wanted[k], ROWS + slot, kept | 1 << slot
    party.counts[N_WANTED] = count
