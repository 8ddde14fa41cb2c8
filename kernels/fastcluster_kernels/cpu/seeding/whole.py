"""k-means++ on rows that are all at hand."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ...arrays import Array
from ...draws import AS_GOOD
from ..compiler import kernel
from ..crew import lead, share, steps_at_once
from ..rows import DenseRows, Rows
from ..screens import Screen
from ..simd import maximum
from .passes import Cover, Trials, accept, cover_of, draw, encode, find_safe_radii, measure, trials_for

if TYPE_CHECKING:
    from ..points import Points

# The first trials win so many rows that a screen rules out little.
_FEW_CENTRES, _FEW_FEATURES = 16, 24


class Seeding:
    """Only on a small input does a call add more than one centre."""

    def __init__(self, points: Points, k: int, n_trials: int) -> None:
        is_plain = isinstance(points.rows, DenseRows) and not points.spherical
        in_lanes = points.is_narrow or (is_plain and k <= _FEW_CENTRES and points.n_features <= _FEW_FEATURES)
        self._points, self._cover = points, cover_of(points)._replace(in_lanes=in_lanes)
        in_bytes = not in_lanes and points.screens.bytes_may_pay(k * n_trials, n_trials)
        self._screen = points.screens.get(None, in_bytes=in_bytes, k=n_trials)
        self._trials, self._cost = trials_for(self._cover, self._screen, np.empty((n_trials, points.n_features)))
        self._chosen, self._safe = np.empty(k, np.intp), np.empty(k)
        self.chosen = self._chosen[:0]

    def extend(self, uniforms: Array) -> None:
        points, screen = self._points, self._screen
        uniforms, done = uniforms[: steps_at_once(self._cost)], len(self.chosen)
        counts = lead(
            _extend,
            self._cost,
            len(uniforms),
            points.rows,
            screen,
            self._cover,
            self._trials,
            uniforms,
            self._chosen,
            self._safe,
            done,
            self._cost,
            float(points.direct_cost),
        )
        self.chosen = self._chosen[: done + len(uniforms)]
        self._screen = points.screens.reconsider(screen, counts, len(self._trials.rows))
        if self._screen is not screen:
            self._trials = self._trials._replace(panel=self._screen.panel(len(self._trials.rows)))


@kernel
def _extend(
    crew: Array,
    rows: Rows,
    screen: Screen,
    cover: Cover,
    trials: Trials,
    uniforms: Array,
    chosen: Array,
    safe: Array,
    done: int,
    cost: float,
    direct_cost: float,
) -> Any:
    n, n_blocks = len(cover.closest), len(cover.mass)
    for number in range(done, done + len(uniforms)):
        draw(rows, cover, uniforms[number - done], trials)
        if not cover.in_lanes:
            encode(rows, screen, trials)
        # Measuring the trials against the centres lets rows be skipped, which pays while centres are few.
        n_landmarks = number if 64 * number < n else 0
        find_safe_radii(rows, chosen[:n_landmarks], trials.centres, safe)
        counts = share(crew, measure, n_blocks if number else 0, cost, rows, screen, trials, safe[:n_landmarks], cover)
        best = _best(trials.gains)
        share(crew, accept, n_blocks, n * (2 + direct_cost / (number + 1)), rows, trials.centres, best, number, cover)
        chosen[number] = trials.rows[best]
    return counts


@kernel
def _best(gains: Array) -> int:
    """The gains per block are spent: the first block's become the sums."""
    sums, most, best = gains[0], 0.0, 0
    for t in range(len(sums)):
        for block in range(1, len(gains)):
            sums[t] += gains[block, t]
        most = maximum(most, sums[t])
    while sums[best] < most * AS_GOOD:
        best += 1
    return best
