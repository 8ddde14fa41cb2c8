"""From the file's units to the model's: standard scores, or radians for places on the Earth."""

import re
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_nb.cli.choosing import Choice
from fastcluster_nb.cli.features import Features
from fastcluster_nb.cli.keeping import spilled
from fastcluster_nb.cli.table import Table
from fastcluster_nb.parts import parts_of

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
    origin = features.parts.take(np.zeros(1, np.intp))[0].astype(np.float64)
    n, shift, squares = features.parts.mapped(partial(_spread, origin)).reduced(_merged)
    deviation = np.sqrt(squares / n)
    if not (is_finite := np.isfinite(deviation)).all():
        raise ValueError(f"Column {features.names[is_finite.argmin()]!r} holds numbers too large to standardize.")
    return Scaling(origin + shift, np.where(deviation > 0, deviation, 1.0))


Spread = tuple[int, Array, Array]
"""The number of points, their mean less an origin, and their squared distances from it."""


def _spread(origin: Array, points: Array) -> Spread:
    with np.errstate(over="ignore", invalid="ignore"):
        centred = points - origin  # A constant column gives exactly 0, which its rounded mean would not.
        centred -= (shift := centred.mean(axis=0))
        return len(points), shift, np.einsum("ij,ij->j", centred, centred)


def _merged(one: Spread, other: Spread) -> Spread:
    (m, mean, squares), (n, other_mean, other_squares) = one, other
    with np.errstate(over="ignore", invalid="ignore"):
        gap = other_mean - mean
        return m + n, mean + gap * (n / (m + n)), squares + other_squares + gap**2 * (m * n / (m + n))


def latitude_first(table: Table, choice: Choice, columns: list[str]) -> Choice:
    """Order two columns by their names if those tell, and otherwise as `--columns` or the file does."""

    def rank(column: int) -> int:
        return bool(LONGITUDE.search(table.title(column))) - bool(LATITUDE.search(table.title(column)))

    order = [column for column in table.find(columns) or choice.forms if column in choice.forms]
    return choice._replace(forms={column: choice.forms[column] for column in sorted(order, key=rank)})


def for_model(features: Features, scaling: Scaling | None, metric: str | None, *, read_once: bool = False) -> Any:
    """What an estimator is given, where the points are. With categories, it holds objects, and they are text."""
    if is_map := metric == "haversine":
        _check_degrees(features)
    convert = partial(_converted, features.categories, scaling, is_map)
    if (parts := parts_of(features.points)) is None or not (is_map or scaling or features.categories):
        return convert(features.points)
    converted = parts.mapped(convert)
    converted.example = convert(np.zeros_like(parts.example))
    if not parts.is_local:
        return converted.joined(converted.example)
    return converted if read_once or features.categories else spilled(converted)  # type: ignore[arg-type]


def _converted(categories: dict[int, Array], scaling: Scaling | None, is_map: bool, points: Array) -> Array:
    X: Array = np.radians(points, dtype=np.float64) if is_map else scaled(points, scaling)
    if categories:
        X = X.astype(object) if len(categories) < X.shape[1] else np.empty(X.shape, object)
        for feature, names in categories.items():
            X[:, feature] = names[points[:, feature].astype(np.intp)]
    return X


def scaled(points: Array, scaling: Scaling | None) -> Array:
    if scaling is None:
        return points
    scores = np.subtract(points, scaling.mean, out=np.empty_like(points))
    scores /= scaling.deviation
    return scores


def _check_degrees(features: Features) -> None:
    if len(features.names) != 2:
        raise ValueError(
            f"haversine takes a latitude and a longitude, but there are {len(features.names)} columns of numbers. "
            "Name the two with --columns."
        )
    parts = features.parts
    for feature, (role, limit) in enumerate([("latitude", 90), ("longitude", 360)]):
        found = parts.mapped(partial(_first_beyond, feature, limit), parts.given(parts.starts.tolist()))
        for point, degrees in filter(None, found.gathered()):
            raise ValueError(
                f"Row {features.row_number(point)} of column {features.names[feature]!r} holds {degrees:g}, which is "
                f"no {role} in degrees. With --columns, name the latitude first."
            )


def _first_beyond(feature: int, limit: int, points: Array, first_point: int) -> tuple[int, float] | None:
    beyond = np.flatnonzero(abs(points[:, feature]) > limit)
    return (first_point + int(beyond[0]), float(points[beyond[0], feature])) if len(beyond) else None
