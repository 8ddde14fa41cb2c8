"""Plans a nearest-centre search: its screen, its groups of centres and its blocks of rows."""

from typing import TYPE_CHECKING

import numpy as np

from ...arrays import Array
from .. import pool
from ..crew import seats_for
from ..queues import STEP
from ..rows import DenseRows
from ..screens import ByteScreen
from ..sieve import bits_for
from ..tile import WIDTH
from .bounds import SPARE, CentreGroups
from .search import Search
from .vicinity import MEMBERS, Vicinities

if TYPE_CHECKING:
    from ..points import Points

_BLOCK_ROWS = 2048
_ROW_STEP = max(STEP, WIDTH)
_BLOCK_CYCLES = 50_000_000  # Short enough for Ctrl-C.
_GROUP_PAYS = 2.5  # A group is worth its own bound once scoring it costs this many times the gathering.
_FORMING_A_GROUP = 100_000  # Cycles of a pass, for ordering the centres to pay within a few.
_FEW_FEATURES = 4  # Up to here, vicinities settle most rows of any data, and leave groups little to do.


def plan_search(
    points: Points, centres: Array, passes: int, *, room: int | None = None, bits: int | None = None
) -> tuple[Search, float]:
    """A search for up to `passes` sets of centres, from these on, and the cost of a pass that skips nothing.

    Bounds take `room` bytes a row at most: by default, a little more than half the row's size.
    """
    n, k = len(points), len(centres)
    affordable = min(64, 8 + points.rows.values.nbytes // n // 8 if room is None else room // 4 - 1)
    if affordable < 1:
        passes, affordable = 1, 64
    screen = points.screens.in_bits(centres, bits or bits_for(points, centres, passes))
    gather, score = screen.costs

    # A single pass gains from groups only with bytes, where each of the many close calls rescores one.
    n_groups = int(k * score / max(_GROUP_PAYS * gather, _FORMING_A_GROUP / n))
    if passes == 1:
        n_groups = n_groups // 4 if isinstance(screen, ByteScreen) else 1
    elif points.n_features <= _FEW_FEATURES and has_vicinities(points, k):
        n_groups //= 8
    size = _round_up(pool.blocks(k, max(1, min(n_groups, affordable))), screen.stride)
    n_groups, order, group_of = pool.blocks(k, size), np.arange(k, dtype=np.int32), np.zeros(k, np.int32)
    if n_groups > 1:
        order = _neighbourly_order(centres, size) if passes > 1 else order
        group_of[order] = np.arange(k) // size
    groups = CentreGroups(size, order, group_of, crowded=size * score / (size * score + gather))

    row_cost = n_groups * gather + k * score
    n_blocks = pool.blocks(n, min(_BLOCK_ROWS, max(_ROW_STEP, int(_BLOCK_CYCLES / row_cost))))
    n_rows = _round_up(pool.blocks(n, _round_up(n_blocks, seats_for(n * row_cost))), _ROW_STEP)
    labels = np.empty((pool.blocks(n, n_rows), n_rows), np.int32)
    bounds = np.empty((len(labels) if passes > 1 else 0, n_groups + 1, n_rows + SPARE), np.float32)
    search = Search(points.rows, n, screen, screen.panel(k), groups, np.empty(k + n_groups, np.float32), bounds, labels)
    return search, n * row_cost


def plan_vicinities(points: Points, search: Search, counts: list[tuple[int, int]]) -> Vicinities | None:
    """After a first pass that gave these counts. None where trying rows in their vicinities could save little."""
    (gather, score), k, n_groups = search.screen.costs, len(search.groups.order), search.bounds.shape[1] - 1
    close_calls = sum(n_direct for _, n_direct in counts) / len(points)
    scoring = (gather + search.groups.size * score) * (1.5 + min(close_calls, 1)) + 4 * (n_groups - 1)
    cost = 19 + 3 * n_groups + 4 * points.n_features
    gain = (scoring + close_calls * points.direct_cost) / cost
    return Vicinities(k, cost, gain) if len(search.bounds) and has_vicinities(points, k) and gain > 1.5 else None


def has_vicinities(points: Points, k: int) -> bool:
    """Whether they leave any centre out, listing them costs little beside a pass, and their offsets fit 32 bits."""
    sized = MEMBERS < k < min(len(points) / 64, 2**31 / (MEMBERS * points.n_features))
    return sized and isinstance(points.rows, DenseRows) and not points.screens.clamps


def reconsidered(search: Search, points: Points, counts: list[tuple[int, int]]) -> Search:
    """The search to go on with after a pass that gave these counts. Its bounds hold under either screen."""
    screen = points.screens.reconsider(search.screen, counts, len(search.groups.order))
    if screen is search.screen:
        return search
    return search._replace(screen=screen, panel=screen.panel(len(search.groups.order)))


def resumed(search: Search, points: Points, first_centres: Array, bits: int) -> Search:
    """The search on its rows prepared anew. The centres that it was planned for give the screen the same units."""
    screen = points.screens.in_bits(first_centres, bits)
    return search._replace(rows=points.rows, screen=screen, panel=screen.panel(len(search.groups.order)))


def _round_up(n: int, step: int) -> int:
    return pool.blocks(n, step) * step


def _neighbourly_order(centres: Array, size: int) -> Array:
    """Order the centres so that each run of `size` lies close together, by halving along the widest direction."""
    order = np.arange(len(centres), dtype=np.int32)
    widest = np.argsort(centres[:: len(centres) // 64 + 1].std(axis=0))[-512:]  # Enough features to sort by.
    sketch = centres[:, widest] - centres[0, widest]
    sketch = (sketch / (np.abs(sketch).max() or 1)).astype(np.float32)
    runs = [order]
    while runs:
        run = runs.pop()
        if len(run) > size:
            part = sketch[run] - sketch[run].mean(axis=0)
            heights = np.einsum("ij,ij->i", part, part)
            for _ in range(4):  # Power iteration. einsum keeps BLAS threads from spinning beside ours.
                heights = np.einsum("ij,j->i", part, np.einsum("i,ij->j", heights / (np.abs(heights).max() or 1), part))
            run[:] = run[np.argsort(heights, kind="stable")]
            runs += np.split(run, [pool.blocks(len(run), size) // 2 * size])
    return order
