"""Chooses how a data set is searched, from the data: which coordinates the tree holds, and which screen."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from ...arrays import Array
from ...metrics import Metric
from .. import pool
from ..compiler import inline, kernel
from ..pool import claimed, items_of
from ..rows import DenseRows, factor_of
from ..screens import ByteScreen, DenseScreen, FloatScreen, ShortScreen, encode_rows, scale_for
from ..simd import at, fma, load, on_stack, splat, store
from ..slices import counting, each_slice
from .directions import principal_directions
from .gauges import gauge_for
from .precision import fewest_bits
from .spaces import DIRECT_LEAF, SCREENED_LEAF, DirectSpace, Queries, ScreenedSpace, Space
from .tree import Tree, build, new_columns

if TYPE_CHECKING:
    from ..points import Points

SKETCH = 12
"""The principal directions that the tree of a screened space holds. Up to so many features, nothing is screened.

The two spaces round their sums differently, so the choice does not depend on how many rows are asked about.
"""

_FEW_LEAVES = 8  # So few could not be pruned enough to pay for good directions.
_BLOCK = 2 * SCREENED_LEAF


# What was built over a data set for other queries, for as long as it lives: by name, its recipe and the thing itself.
_built: WeakKeyDictionary[Points, dict[str, tuple[Any, Any]]] = WeakKeyDictionary()


class Geometry:
    """Builds spaces over a data set, for queries among its own rows or among `others`."""

    def __init__(self, points: Points, metric: Metric, others: Points | None, *, direct: bool) -> None:
        self._points, self._metric, d = points, metric, points.n_features
        both = [points] if others is None else [points, others]
        self._built = {} if others is None else _built.setdefault(points, {})
        self._magnitude = max(each.extremes.greatest for each in both)
        self.gauge = gauge_for(metric, d, self._magnitude)
        # Zero rows have no place on the sphere; only a screened space's direct distances know of them.
        self._has_zeros = points.spherical and not all(each.rows.factors.all() for each in both)
        self._screened = metric.is_euclidean and not direct and (d > SKETCH or self._has_zeros)
        # How far rounding can move a coordinate of the tree.
        self.blur = 2.0**-46 * d * np.sqrt(d) * points.extremes.greatest if self._screened else 0.0
        self._narrow = any(each.dtype == np.float32 for each in both)
        self._bits: int | None = None
        self._whole: Tree | None = None
        self._screens: dict[Points, DenseScreen] = {}

    @property
    def origin(self) -> Array:
        return self._points.origin if self._screened else np.empty(0)

    @property
    def basis(self) -> Array:
        """What the tree's coordinates are projected on, if they are a sketch."""
        if not self._screened:
            return np.empty((0, SKETCH))
        return self._once("basis", None, lambda: _basis_for(self._points))

    def whole_tree(self) -> Tree:
        """A tree over the data set, which later queries may share."""
        self._whole = self._once("tree", (self._metric, self._screened), lambda: self.tree(self._points))
        return self._whole

    def tree(self, points: Points, rows: Array | None = None) -> Tree:
        """A tree over all the rows, or over some in ascending order."""
        order = counting(len(points), np.int32) if rows is None else rows.astype(np.int32)
        n, d, dense = len(order), points.n_features, _dense(points)
        if self._metric.name == "haversine":
            columns = new_columns(3, n)
            each_slice(_place_on_sphere, dense.values if rows is None else dense.values[rows], *columns[:, :n])
        else:
            columns = new_columns(SKETCH if self._screened else d, n)
            pool.run(_fill_columns, pool.blocks(n, _BLOCK), 5 * n * d, dense, order, self.origin, self.basis, columns)
        tree = build(columns, order, SCREENED_LEAF if self._screened else DIRECT_LEAF)
        if self._screened:
            tree.boxes[...] += np.array([-self.blur, self.blur])
        return tree

    def space(self, tree: Tree, queries: Tree, query_points: Points) -> Space:
        """For searching a tree over some of the data set's rows, with the points of a tree over `query_points`."""
        asked = Queries(queries.columns, queries.order)
        if not self._screened:
            return DirectSpace(tree, self.gauge, asked)
        points, rows = self._points, _dense(self._points)
        if self._bits is None:
            self._bits = fewest_bits(points, tree.order, len(query_points))
        if query_points not in self._screens:
            scale = scale_for(self._magnitude, np.float32 if self._narrow else np.float64)
            made = (ByteScreen if self._bits == 8 else FloatScreen).of(_dense(query_points), points.origin, scale)
            self._screens[query_points] = (
                ShortScreen.of(made) if self._bits == 16 and isinstance(made, FloatScreen) else made
            )
        screen = self._screens[query_points]
        encode = partial(encode_rows, rows, tree.order, screen)
        panel = (
            self._once("panel", (self._metric, self._bits, screen.scale), encode) if tree is self._whole else encode()
        )
        query_rows, same_rows = _dense(query_points), query_points is points
        return ScreenedSpace(tree, self.gauge, asked, rows, panel, query_rows, screen, same_rows, self._has_zeros)

    def _once[Part](self, name: str, recipe: Any, make: Callable[[], Part]) -> Part:
        kept = self._built.get(name)
        if kept is None or kept[0] != recipe:
            kept = self._built[name] = recipe, make()
        part: Part = kept[1]
        return part


def _dense(points: Points) -> DenseRows:
    assert isinstance(points.rows, DenseRows)
    return points.rows


def _place_on_sphere(angles: Array, x: Array, y: Array, z: Array) -> None:
    latitudes, longitudes = angles.astype(np.float64).T
    across = np.cos(latitudes)
    x[:], y[:], z[:] = across * np.cos(longitudes), across * np.sin(longitudes), np.sin(latitudes)


def _basis_for(points: Points) -> Array:
    """Orthonormal columns, near those of most variance. Any would be right: projecting never lengthens a distance."""
    if len(points) <= _FEW_LEAVES * SCREENED_LEAF:
        return np.eye(points.n_features, SKETCH)
    size = min(max(len(points) ** 2 // 40_000, 2 * SKETCH), 256)  # So that this costs little beside the search.
    sample = points.dense(np.arange(0, len(points), len(points) // size + 1)) - points.origin
    return principal_directions(sample, SKETCH, 3 if size < 256 else 5)


@kernel
def _fill_columns(tickets: Array, rows: DenseRows, order: Array, origin: Array, basis: Array, columns: Array) -> None:
    for block in claimed(tickets):
        for position in items_of(block, _BLOCK, len(order)):
            place_row(rows, at(order, position), origin, basis, columns, position)


@inline
def place_row(rows: DenseRows, i: int, origin: Array, basis: Array, columns: Array, position: int) -> None:
    """Store a row by column: as it is, or centred and projected on a basis if there is one."""
    sketch, factor = on_stack(np.float64, 1, SKETCH), factor_of(rows.factors, i)
    head, tail = splat(0.0, 8), splat(0.0, 4)  # A vector of twelve would be taken apart lane by lane.
    for j in range(len(basis)):
        x = at(rows.values, (i, j)) * factor - at(origin, j)
        head, tail = fma(load(basis, j * SKETCH, head), x, head), fma(load(basis, j * SKETCH + 8, tail), x, tail)
    store(sketch, 0, head)
    store(sketch, 8, tail)
    for j in range(len(columns)):
        columns[j, position] = at(sketch, j) if len(basis) else at(rows.values, (i, j)) * factor
