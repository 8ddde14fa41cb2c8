"""Model files: arrays and a JSON header in a zip archive. Opening one runs no code."""

from .archive import load, load_with_metadata, save

__all__ = ["load", "load_with_metadata", "save"]
