"""How much is held at a time, and refusing a matrix that cannot fit before it is allocated."""

import psutil

BLOCK_SIZE = 1 << 20
"""The distances computed at a time."""


def free_bytes() -> int:
    return int(psutil.virtual_memory().available)


def check_room(n_bytes: int, what: str, way_out: str) -> None:
    if n_bytes > (available := free_bytes()):
        raise MemoryError(f"{what} would take {n_bytes / 1e9:.1f} GB, and {available / 1e9:.1f} GB is free. {way_out}")
