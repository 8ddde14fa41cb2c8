"""The passes of k-means++ over parts on one machine. It draws the rows that it would draw in memory."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fastcluster_kernels import config_context
from fastcluster_kernels.arrays import Array
from fastcluster_kernels.dispatch import seeding_share
from fastcluster_kernels.draws import AS_GOOD

from .sampling import drawn_parts
from .tasks import Part

if TYPE_CHECKING:
    from .points import PartedPoints

_LEFT = 1e-4  # Where less than this share of a part's mass is left, subtracting the gain would lose its digits.


class PartedSeeding:
    """A centre takes one pass, and a second look at the few parts that its trials are drawn from."""

    def __init__(self, data: PartedPoints) -> None:
        self._parts, self._shares = data.parts, data.parts.slots(seeding_share)
        self._weights = np.array(data.each(lambda points: float(points.eligibility.sum())).gathered())
        self._masses, self._centres, self._won = np.zeros(len(self._weights)), np.empty((0, data.n_features)), 0
        self.chosen = np.empty(0, np.intp)

    def extend(self, uniforms: Array) -> None:
        is_first = not len(self.chosen)
        owners, within = drawn_parts(self._masses if self._masses.any() else self._weights, uniforms[0])
        rows, trials = self._parts.asked(self._call("draw"), owners, within, self._shares)
        stale = np.ones(len(self._masses), bool)
        if not is_first:
            answers = self._parts.mapped(self._call("gains", trials), self._shares).gathered()
            masses, gains = map(np.array, zip(*answers, strict=True))
            totals = gains.sum(axis=0)
            self._won = int(np.argmax(totals >= totals.max() * AS_GOOD))
            self._masses = masses - gains[:, self._won]
            stale = self._masses < _LEFT * masses
        self.chosen = np.append(self.chosen, self._parts.starts[owners[self._won]] + rows[self._won])
        self._centres = np.vstack([self._centres, trials[self._won]])
        if stale.any():
            sums = self._parts.mapped(self._call("mass"), self._shares)
            self._masses[stale] = sums.only(np.flatnonzero(stale)).gathered()

    def _call(self, method: str, *arguments: Any) -> Callable[..., Any]:
        return partial(_ask_share, method, (self._centres, self._won, *arguments))


def _ask_share(method: str, arguments: tuple[Any, ...], part: Part, share: Any, *rest: Any) -> Any:
    with config_context(backend="cpu"):  # A pass does too little with a row to pay for its trip to a GPU.
        return getattr(share, method)(part.points(), *arguments, *rest)
