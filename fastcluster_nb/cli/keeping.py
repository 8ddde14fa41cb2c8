"""Blocks of rows as one array: in memory, or in a temporary file."""

import errno
import os
import tempfile
from collections.abc import Iterable

import numpy as np

from fastcluster_kernels.arrays import Array


def joined(blocks: Iterable[Array], at_most: int) -> Array:
    """As `np.concatenate`, in half the memory."""
    whole, n_rows = np.empty(0), 0
    for block in blocks:
        if not n_rows:
            whole = np.empty((at_most, *block.shape[1:]), block.dtype)
        whole[n_rows : n_rows + len(block)] = block
        n_rows += len(block)
    return whole[:n_rows]


def spilled(blocks: Iterable[Array]) -> Array:
    """The blocks as one memory map. Its file has no name, so it goes with the map or the process, however that ends."""
    folder, n_rows = os.environ.get("TMPDIR") or tempfile.gettempdir(), 0  # Python would pass over a bad TMPDIR.
    try:
        file = tempfile.TemporaryFile(dir=folder, prefix="fastcluster-nb-")  # noqa: SIM115
    except OSError as error:
        raise _no_room(folder, error) from error
    try:
        with file:
            for block in blocks:
                file.write(np.ascontiguousarray(block).reshape(-1).data)
                n_rows += len(block)
            file.flush()
            return np.memmap(file, block.dtype, "r", shape=(n_rows, block.shape[1]))
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise _no_room(folder, error) from error


def _no_room(folder: str, error: OSError) -> ValueError:
    return ValueError(
        f"Cannot keep a temporary copy of the columns in {folder}: {error.strerror}. "
        "Set TMPDIR to a folder with room for them, or use fewer with --columns."
    )
