"""Refusing a matrix that cannot fit, before it is allocated."""

import psutil


def check_room(n_bytes: int, what: str, way_out: str) -> None:
    if n_bytes > (available := psutil.virtual_memory().available):
        raise MemoryError(f"{what} would take {n_bytes / 1e9:.1f} GB, and {available / 1e9:.1f} GB is free. {way_out}")
