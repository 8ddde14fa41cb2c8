"""Data that is not in memory: arrays on disk and Dask collections, taken a part at a time."""

from .datasets import dataset, rows_or_parts
from .local import Local
from .parts import Parts
from .points import PartedPoints
from .sources import parts_of, row_by_row

__all__ = ["Local", "PartedPoints", "Parts", "dataset", "parts_of", "row_by_row", "rows_or_parts"]
