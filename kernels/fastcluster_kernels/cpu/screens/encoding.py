"""Rows on the centres' side of a screen."""

import numpy as np

from ...arrays import Array
from .. import pool
from ..compiler import kernel
from ..pool import claimed, items_of
from ..rows import DenseRows
from ..simd import allocate, at
from .choice import DenseScreen
from .panel import CHUNK, Panel

_BLOCK = 8 * CHUNK


def encode_rows(rows: DenseRows, order: Array, screen: DenseScreen) -> Panel:
    """A panel of these rows, in this order."""
    panel, cost = screen.panel(len(order)), 4 * len(order) * rows.values.shape[1]
    pool.run(_fill_panel, pool.blocks(len(order), _BLOCK), cost, rows, order, screen, panel)
    return panel


@kernel
def _fill_panel(tickets: Array, rows: DenseRows, order: Array, screen: DenseScreen, panel: Panel) -> None:
    row = allocate(np.float64, (1, rows.values.shape[1]))
    for block in claimed(tickets):
        for position in items_of(block, _BLOCK, len(order)):
            rows.copy_to(at(order, position), row, 0)
            screen.encode(row, 0, panel, position)
