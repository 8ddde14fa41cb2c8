"""What the pictures share: their axes, their labels, and a colour per cluster."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb
from numpy.typing import ArrayLike

from fastcluster_kernels.arrays import Array, Matrix
from fastcluster_kernels.inputs import refuse_lazy

NOISE = (0.62, 0.62, 0.62)
INK = (0.15, 0.15, 0.15)

_FIRST = np.delete(colormaps["tab10"](np.arange(10))[:, :3], 7, axis=0)  # Without its grey, which is for noise.


def axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def colours(labels: Array) -> Array:
    """RGB for each label, the same in every picture. Later clusters step round the hues by the golden angle."""
    shades = np.column_stack([labels * 0.381966 % 1, 0.45 + labels % 3 * 0.2, 0.9 - labels % 2 * 0.25])
    found = np.where((labels < len(_FIRST))[:, None], _FIRST[labels % len(_FIRST)], hsv_to_rgb(shades))
    return np.where((labels < 0)[:, None], NOISE, found)


def labels_for(X: Matrix, labels: ArrayLike) -> Array:
    refuse_lazy(labels, "labels")
    given = np.asarray(labels)
    if given.shape != X.shape[:1]:
        raise ValueError(f"X has {X.shape[0]} rows, but labels has the shape {given.shape}.")
    return given


def numbered(labels: Array) -> tuple[Array, Array, Array]:
    """The distinct labels, the colour of each, and each row's place among them. Negative numbers are noise."""
    is_number = labels.dtype.kind in "iu" or (labels.dtype.kind == "f" and bool((labels % 1 == 0).all()))
    labels = labels.astype(str) if labels.dtype == object else labels
    names, places = np.unique(np.maximum(labels.astype(np.intp), -1) if is_number else labels, return_inverse=True)
    return names, colours(names if is_number else np.arange(len(names))), places


def is_noise(names: Array) -> Array:
    return names < 0 if names.dtype.kind == "i" else np.zeros(len(names), bool)


def plain(text: object) -> str:
    """Users' text, which matplotlib must not read as mathematics."""
    return str(text).replace("$", r"\$")
