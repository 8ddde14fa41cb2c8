"""NumPy passes on every thread of the host, whatever backend is configured."""

from .cpu.slices import each_slice, gathered, in_slices, in_threads

__all__ = ["each_slice", "gathered", "in_slices", "in_threads"]
