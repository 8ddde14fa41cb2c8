"""External indices from information theory (Vinh, Epps and Bailey, 2010).

Each is built from sums of terms that are never negative, so it keeps its digits where nearly all items are alone, or
nearly all together.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.indices import expected_surprises

from ..validation import check_option
from .contingency import MOST_FOR_PRODUCTS, table_of

# How far each average of two entropies lies along the way from the lesser to the greater.
_AVERAGES: dict[str, Callable[[float, float], float]] = {
    "min": lambda less, more: 0.0,
    "geometric": lambda less, more: math.sqrt(less) / (math.sqrt(less) + math.sqrt(more)),
    "arithmetic": lambda less, more: 0.5,
    "max": lambda less, more: 1.0,
}


def normalized_mutual_info_score(
    labels_true: ArrayLike, labels_pred: ArrayLike, *, average_method: str = "arithmetic"
) -> float:
    """The mutual information of two labellings over an average of their entropies, from 0 to 1.

    `average_method` is "min", "geometric", "arithmetic" or "max".
    """
    return _score(labels_true, labels_pred, average_method, adjusted=False)


def adjusted_mutual_info_score(
    labels_true: ArrayLike, labels_pred: ArrayLike, *, average_method: str = "arithmetic"
) -> float:
    """As `normalized_mutual_info_score`, rescaled so that chance gives 0."""
    return _score(labels_true, labels_pred, average_method, adjusted=True)


def _score(labels_true: ArrayLike, labels_pred: ArrayLike, average_method: str, *, adjusted: bool) -> float:
    """(MI − baseline) / (average entropy − baseline), where MI = H(A) − H(A | B), and all is multiplied by n."""
    check_option("average_method", average_method, _AVERAGES)
    table = table_of(labels_true, labels_pred)
    if table.is_matching:
        return 1.0
    if adjusted and table.n > MOST_FOR_PRODUCTS:
        raise ValueError(f"The adjusted score takes up to {MOST_FOR_PRODUCTS:,} items: use the normalized one.")
    margins = [sizes[sizes > 0] for sizes in (table.row_sizes, table.column_sizes)]
    entropies = [_surprise(sizes, table.n) for sizes in margins]
    # Each entropy less the baseline. For chance, that is what is expected to be left of it given the other labels.
    excesses = expected_surprises(*margins)[::-1] if adjusted else entropies
    lesser = int(excesses[1] < excesses[0])
    less, more = excesses[lesser], excesses[1 - lesser]
    if less == 0:  # One labelling is the same partition however it is shuffled.
        return 0.0
    left = _surprise(table.counts, table.row_sizes[table.rows] if lesser else table.column_sizes[table.columns])
    score = (less - left) / (less + _AVERAGES[average_method](*sorted(entropies)) * (more - less))
    return score if adjusted or score > 1e-15 else 0.0


def _surprise(parts: Array, wholes: Array | int) -> float:
    """Σ part · log(whole / part)."""
    return float((parts * np.log1p((wholes - parts) / parts)).sum())
