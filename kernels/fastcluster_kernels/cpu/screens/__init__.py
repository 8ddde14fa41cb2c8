"""Screens: fast arithmetic that brackets squared distances, so that few need computing directly.

Dense rows have three, from the fastest to the finest: 8-bit codes, 16-bit codes and float32.

A screen works in its own units, in which a distance is `scale` times the true one. Inside kernels:

- `encode(centres, c, panel, slot)` writes centre c to a slot of a panel, in the screen's own form.
- `expect(i)` starts fetching what `gather` will read of row i.
- `gather(batch, tile)` takes one vector of rows into a tile, whose `columns` have `height()` rows.
- `score(batch, tile, panel, first, last)` fills `tile.scores` with a *lower* bound on the squared
  distance from each of those rows to each centre in slots `first` to `last`.
- `gap(tile, panel, slots, scores)` is how far above these scores the squared distances to these slots can be.
"""

from .bytes import ByteScreen
from .choice import DenseScreen, Screen, Screens, scale_for
from .encoding import encode_rows
from .floats import FloatScreen
from .shorts import ShortScreen

__all__ = ["ByteScreen", "DenseScreen", "FloatScreen", "Screen", "Screens", "ShortScreen", "encode_rows", "scale_for"]
