"""From the file's units to the model's: standard scores, or radians for places on the Earth."""

import re
from typing import NamedTuple

import numpy as np

from fastcluster_nb.cli.choosing import Choice
from fastcluster_nb.cli.features import Features
from fastcluster_nb.cli.table import Array, Table

EARTH_RADIUS = 6_371_008.8  # the mean, in metres
LATITUDE = re.compile(r"(?<![a-z])lat|latitude|^y$", re.IGNORECASE)
LONGITUDE = re.compile(r"(?<![a-z])(lon|lng)|longitude|^x$", re.IGNORECASE)


class Scaling(NamedTuple):
    """A feature's standard score is (its value − mean) / deviation."""

    mean: Array
    deviation: Array


def standard_scaling(features: Features, metric: str | None) -> Scaling:
    """A constant feature becomes 0."""
    if metric in ("haversine", "precomputed"):
        raise ValueError(f"--standardize would spoil {metric} distances. Drop one of the two options.")
    points, origin = features.points, features.points[0].astype(np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        centred = points - origin  # A constant column gives exactly 0, which its rounded mean would not.
        centred -= (shift := centred.mean(axis=0))
        deviation = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(points))
    if not (is_finite := np.isfinite(deviation)).all():
        raise ValueError(f"Column {features.names[is_finite.argmin()]!r} holds numbers too large to standardize.")
    return Scaling(origin + shift, np.where(deviation > 0, deviation, 1.0))


def latitude_first(table: Table, choice: Choice, columns: list[str]) -> Choice:
    """Order two columns by their names if those tell, and otherwise as `--columns` or the file does."""

    def rank(column: int) -> int:
        return bool(LONGITUDE.search(table.title(column))) - bool(LATITUDE.search(table.title(column)))

    order = [column for column in table.find(columns) or choice.values if column in choice.values]
    return choice._replace(values={column: choice.values[column] for column in sorted(order, key=rank)})


def for_model(features: Features, scaling: Scaling | None, metric: str | None) -> Array:
    """What an estimator is given. With categories, that is an array of objects in which they are text."""
    X = _radians(features) if metric == "haversine" else scaled(features.points, scaling)
    if features.categories:
        X = X.astype(object) if len(features.categories) < X.shape[1] else np.empty(X.shape, object)
        for feature, names in features.categories.items():
            X[:, feature] = names[features.points[:, feature].astype(np.intp)]
    return X


def scaled(points: Array, scaling: Scaling | None) -> Array:
    if scaling is None:
        return points
    scores = np.subtract(points, scaling.mean, out=np.empty_like(points))
    scores /= scaling.deviation
    return scores


def _radians(features: Features) -> Array:
    if len(features.names) != 2:
        raise ValueError(
            f"haversine takes a latitude and a longitude, but there are {len(features.names)} columns of numbers. "
            "Name the two with --columns."
        )
    for degrees, name, role, limit in zip(
        features.points.T, features.names, ("latitude", "longitude"), (90, 360), strict=True
    ):
        if (is_beyond := abs(degrees) > limit).any():
            point = int(is_beyond.argmax())
            raise ValueError(
                f"Row {features.row_number(point)} of column {name!r} holds {degrees[point]:g}, which is no {role} in "
                "degrees. With --columns, name the latitude first."
            )
    return np.asarray(np.radians(features.points, dtype=np.float64))
