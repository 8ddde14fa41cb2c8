"""The Parquet files in a folder, as Spark, Dask and Hive write them."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

SUFFIXES = (".parquet", ".parq", ".pq")
NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}


def files_in(folder: Path) -> tuple[list[Path], int]:
    """The Parquet files, with part.2 before part.10, and how many others there are that might have held data."""
    for log, system in LOGS.items():
        if any(folder.glob(log)):
            raise ValueError(
                f"{folder} is a table of {system}, whose files may hold rows that were since changed or deleted. "
                "Export it as plain Parquet."
            )
    found = list(_walk(folder))
    if not (files := [path for path in found if _is_parquet(path)]):
        raise ValueError(f"The folder {folder} holds no Parquet file. Name a file, or a folder of Parquet.")
    return files, len(found) - len(files)


def keys_of(folder: Path, files: list[Path]) -> dict[str, list[str | None]]:
    """For each key among the subfolders called key=value, the value of each file."""
    names = [path.relative_to(folder) for path in files]
    found = [dict(_key_and_value(part) for part in name.parent.parts if "=" in part) for name in names]
    for name, keys in zip(names, found, strict=True):
        if keys.keys() != found[0].keys():
            raise ValueError(f"{names[0]} and {name} in {folder} do not lie in subfolders of the same keys.")
    return {key: [keys[key] for keys in found] for key in found[0]}


def _key_and_value(name: str) -> tuple[str, str | None]:
    key, _, value = name.partition("=")
    return unquote(key), None if value == NO_VALUE else unquote(value)


def _walk(folder: Path) -> Iterator[Path]:
    """Names such as _SUCCESS, _temporary and .part-0.crc are their writers' own."""
    for path in sorted(folder.iterdir(), key=_natural):
        if not path.name.startswith(("_", ".")) or ("=" in path.name and path.is_dir()):
            yield from _walk(path) if path.is_dir() else [path]


def _natural(path: Path) -> tuple[list[str | int], str]:
    pieces = re.split(r"([0-9]+)", path.name)
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], path.name


def _is_parquet(path: Path) -> bool:
    """Hive gives its files no suffix."""
    if path.suffix or not path.is_file():
        return path.suffix.lower() in SUFFIXES
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"
