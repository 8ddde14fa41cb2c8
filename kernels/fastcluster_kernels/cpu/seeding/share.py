"""One block's share in k-means++ on many blocks."""

from typing import TYPE_CHECKING

import numpy as np

from ...arrays import Array
from .. import pool
from ..rows import DenseRows, as_exact, read_only
from .passes import Cover, accept, cover_of, draw, encode, find_safe_radii, measure, trials_for

if TYPE_CHECKING:
    from ..points import Points


class Share:
    """How near the centres are to a block's rows, in about ten bytes a row. It does not hold the rows.

    Each method takes the block's points, the `centres` so far, and which of the last trials `won`. It first takes in
    the newest centre if it has not yet, so that a step can do with one reading of the block.
    """

    def __init__(self) -> None:
        self._kept: tuple[Array, Array, Array] | None = None
        self._n_centres = 0

    def mass(self, points: Points, centres: Array, won: int) -> float:
        """The weighted sum of the squared distances to the centres."""
        return float(self._cover(points, centres, won).mass.sum())

    def draw(self, points: Points, centres: Array, won: int, uniforms: Array) -> tuple[Array, Array]:
        """The rows that these numbers draw within the block: their indices, and themselves as centres."""
        cover, screen = self._cover(points, centres, won), points.screens.get(None, in_bytes=False)
        trials, _ = trials_for(cover, screen, np.empty((len(uniforms), points.n_features)))
        draw(points.rows, cover, uniforms, trials)
        return trials.rows, trials.centres.values

    def gains(self, points: Points, centres: Array, won: int, rivals: Array) -> tuple[float, Array]:
        """The mass, and how much each of these trials would lower it."""
        cover, screen = self._cover(points, centres, won), points.screens.get(None, in_bytes=False)
        trials, cost = trials_for(cover, screen, rivals)
        safe = np.empty(len(centres) if 64 * len(centres) < len(points) else 0)
        encode(points.rows, screen, trials)
        find_safe_radii(DenseRows(read_only(centres), np.empty(0)), np.arange(len(safe)), trials.centres, safe)
        pool.run(measure, len(cover.mass), cost, points.rows, screen, trials, safe, cover)
        self._keep(cover, len(rivals))
        return float(cover.mass.sum()), trials.gains.sum(axis=0)

    def _cover(self, points: Points, centres: Array, won: int) -> Cover:
        kept = self._kept and (self._kept[0], self._kept[1].astype(np.uint32), self._kept[2].astype(np.int32))
        cover, number = cover_of(points, kept), len(centres) - 1
        if number >= 0:  # Accepting a centre clears the marks, so doing it again only sums the mass.
            newest = as_exact(points.rows, np.repeat(centres[-1:], won + 1, axis=0))
            cost = len(points) * (2 + points.direct_cost / len(centres))
            pool.run(accept, len(cover.mass), cost, points.rows, newest, won, number, cover)
        if len(centres) > self._n_centres:
            self._n_centres = len(centres)
            self._keep(cover, 1)
        return cover

    def _keep(self, cover: Cover, n_trials: int) -> None:
        owner = cover.owner.astype(np.min_scalar_type(self._n_centres))
        self._kept = cover.closest, owner, cover.marks.astype(np.uint8 if n_trials <= 8 else np.uint32)
