"""A part's rows as the engine's points, for the length of one task."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.dispatch import Points, following, prepare_part
from fastcluster_kernels.placement import like
from fastcluster_kernels.points import Extremes


class Part(NamedTuple):
    """Checked rows, their weights and their place, with what was found out about the whole data set."""

    extremes: Extremes
    spherical: bool
    rows: Matrix
    first_row: int
    weights: Array | None = None

    def points(self) -> Points:
        weights = None if self.weights is None else np.require(self.weights, requirements=["C", "A", "W"])
        points = prepare_part(self.rows, weights, self.extremes, spherical=self.spherical)
        points.first_row = int(self.first_row)
        return points


def on_points(function: Callable[..., Any], part: Part, *values: Any) -> Any:
    """`function(points, *values)`, on the backend that the rows call for."""
    with following(part.rows, "a part") as rows:
        return function(part._replace(rows=rows).points(), *values)


def beside_rows(function: Callable[..., Array], part: Part, *values: Any) -> Any:
    """As `on_points`, for a value per row, which ends up on the host or the device as the rows are."""
    return like(part.rows, on_points(function, part, *values))
